"""Commands that look after a study and its data folder."""

from pathlib import Path
from typing import Annotated

import typer

from hazardlab.cli.fitting import Jobs, Out, Scheduler, Seed
from hazardlab.cli.options import assignments, numbers
from hazardlab.cli.payments import SessionNumber, Unfinished, print_issued_bonuses
from hazardlab.cli.sessions import Conditions, Data, NewParticipant, ask_about_newcomer, print_lines
from hazardlab.protocols.errors import UserError

app = typer.Typer()

Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")]
STUDY_HELP = "A study file, or crossover or glaze2018."
StudyArgument = Annotated[str, typer.Argument(metavar="STUDY", help=STUDY_HELP)]


@app.command()
def enrol(
    study: StudyArgument,
    participant: Annotated[str, typer.Option(metavar="ID", prompt=True, help="Asked for if left out.")],
    conditions: Conditions = None,
    data: Data = Path("data"),
    new_participant: NewParticipant = False,
) -> None:
    """Give someone their place in a study before their first session, and print their schedule."""
    from hazardlab import experiment
    from hazardlab.experiment.studies.attendance import bids_cells
    from hazardlab.protocols.study import load_study
    from hazardlab.protocols.study_variables import in_words

    loaded = load_study(study)
    label, is_new, levels = ask_about_newcomer(
        loaded, participant, data, new_participant, assignments(conditions)
    )
    person = experiment.enrol(loaded, label, data=data, conditions=levels, new_participant=is_new)
    sessions = {f"Session {number}": in_words(each) for number, each in enumerate(person.schedule, 1) if each}
    print_lines({"Participant": label, **bids_cells(person.assignment), **sessions})


@app.command()
def dropout(
    participant: Annotated[str, typer.Argument(metavar="ID")],
    data: Data = Path("data"),
    reason: Reason = "",
    undo: Annotated[bool, typer.Option("--undo", help="They are back, and keep their assignment.")] = False,
) -> None:
    """Free the place of someone who will not finish a study. Their sessions stay."""
    from hazardlab import experiment

    experiment.dropout(participant, data=data, reason=reason, undo=undo)
    print(f"{participant} is in the study again." if undo else f"The place of {participant} is free again.")


@app.command()
def amend(study: StudyArgument, data: Data = Path("data")) -> None:
    """Put an edited study file in force. The change is recorded, and reports will mention it."""
    from hazardlab import experiment

    changed = experiment.amend(study, data=data)
    print(f"Recorded a change of: {', '.join(changed)}" if changed else "The study has not changed.")


@app.command()
def status(
    study: Annotated[
        str | None, typer.Argument(metavar="[STUDY]", help="The data folder's own unless given.")
    ] = None,
    data: Data = Path("data"),
    bonuses: Annotated[
        bool,
        typer.Option("--bonuses", help="Print the unpaid bonuses for Prolific, and record them as paid."),
    ] = False,
    session: SessionNumber = None,
    currency: Annotated[
        str | None, typer.Option(metavar="SIGN", help="Only bonuses in this currency.")
    ] = None,
    unfinished: Unfinished = False,
    legacy: Annotated[bool, typer.Option("--legacy", help="Include bonuses from 0.2.0 or earlier.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the bonuses, and record nothing.")
    ] = False,
) -> None:
    """Show who has done what, who is due, the balance of the cells, anything suspect, and what is owed."""
    from hazardlab import experiment
    from hazardlab.cli.status_text import status_text

    if study and Path(study).is_dir():
        raise UserError(f"{study} is a folder, not a study file. Give it as --data {study}.")
    if bonuses:
        issued = experiment.issue_bonuses(
            data, session=session, currency=currency, unfinished=unfinished, legacy=legacy, dry_run=dry_run
        )
        print_issued_bonuses(issued, data)
    elif session or currency or unfinished or legacy or dry_run:
        raise UserError("--session, --currency, --unfinished, --legacy and --dry-run need --bonuses.")
    else:
        print(status_text(experiment.status(study, data=data)))


@app.command()
def relabel(
    old: Annotated[str | None, typer.Argument(help="A participant such as 7, or a session: 7/2.")] = None,
    new: Annotated[str | None, typer.Argument(help="What it becomes, such as 007 or 007/3.")] = None,
    data: Data = Path("data"),
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", help="Copy from another data folder: OLD, or else everyone."),
    ] = None,
    renumber: Annotated[
        bool, typer.Option("--renumber", help="If a session's number is taken, use the next free ones.")
    ] = False,
    reason: Reason = "",
) -> None:
    """Correct a participant's ID or a session's number, or merge another rig's data folder."""
    from hazardlab import experiment

    done = experiment.relabel(old, new, data=data, source=source, renumber=renumber, reason=reason)
    for before, after in done.moved:
        print(f"{before} -> {after}")
    print(
        f"{'Copied' if source else 'Moved'} {done.files:,} files." if done.moved else "Nothing had to move."
    )
    for note in done.notes:
        print(note)


@app.command()
def power(
    study: StudyArgument,
    participants: Annotated[
        list[int] | None, typer.Option(metavar="N", help="A number in each cell to try. Can be repeated.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="The same for all simulated people."),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    out: Out = Path("power"),
) -> None:
    """Simulate how often a study finds its primary effect, and how many people 80% and 90% take."""
    from hazardlab import analysis
    from hazardlab.protocols.study import load_study

    values, loaded = numbers(settings), load_study(study)
    each = {0: "people", 1: "in each group"}.get(len(loaded.groups), "in each combination of groups")
    found = analysis.power(
        loaded, participants, values=values, jobs=jobs, scheduler=scheduler, seed=seed, out=out, progress=True
    )
    expected = "" if found.true_effect is None else f"expected to be {found.true_effect:.3g}, and "
    lines = {
        "Primary test": f"{found.primary.term} of {found.primary.parameter} ({found.primary.model})",
        "Effect": f"{expected}estimated at {found.estimated_effect:.3g} on average, in the units of `expect`",
        "Power": "\n".join(
            f"{share:.0%} (SE {se:.1%}) with {size:,.0f} {each}" for size, share, se in found.curve.to_numpy()
        ),
    }
    for target, size, lower, upper in found.needed.dropna().to_numpy(float):
        lines[f"For {target:.0%}"] = (
            f"{size:,.0f} {each} ({lower:,.0f} to {upper:,.0f}, allowing for the simulation's error)"
        )
    print_lines(lines | ({"Notes": "\n".join(found.notes)} if found.notes else {}))
    print(f"Wrote {out / 'power.csv'} and {out / 'power.png'}")
