"""Commands that make sessions: check, calibrate, run and simulate."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hazardlab.cli.options import assignments, numbers
from hazardlab.protocols.errors import UserError, quoted

if TYPE_CHECKING:
    from hazardlab.protocols import Protocol
    from hazardlab.protocols.study import Study

app = typer.Typer()

ProtocolArgument = Annotated[
    str,
    typer.Argument(
        metavar="PROTOCOL", help="A YAML file, or a bundled name such as triangles-2x1000 or tokens."
    ),
]
ProtocolOrStudy = Annotated[
    str,
    typer.Argument(
        metavar="PROTOCOL|STUDY",
        help="A YAML file, or a bundled name: triangles-short, triangles-efficient, tokens, crossover...",
    ),
]
Conditions = Annotated[
    list[str] | None,
    typer.Option(
        "--condition",
        metavar="NAME=LEVEL",
        help="The session's condition or, in a study, a newcomer's group.",
    ),
]
NewParticipant = Annotated[
    bool, typer.Option("--new-participant", help="Accept an ID such as 7 although there is a 007.")
]
Data = Annotated[Path, typer.Option(metavar="DIR", help="The BIDS folder that holds the logs.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Fresh unless given, and always recorded.")]


@app.command()
def check(
    protocol: ProtocolOrStudy,
    pictures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each kind of screen there as a picture.")
    ] = None,
) -> None:
    """Validate a protocol or a study, and print its plan, duration and expected payout."""
    from hazardlab import experiment
    from hazardlab.protocols.study import Study, load_protocol_or_study

    loaded = load_protocol_or_study(protocol)
    lines = experiment.check(loaded, pictures=pictures)
    if isinstance(loaded, Study):
        from hazardlab import analysis

        lines |= analysis.check_study(loaded)
    print_lines(lines)


@app.command()
def calibrate(
    name: Annotated[str, typer.Option(help="Of the profile. `run` uses the default one.")] = "default",
    screen: Annotated[int, typer.Option(metavar="N", help="The participant's screen, from 0.")] = 0,
    ruler_cm: Annotated[float, typer.Option(help="The length to match; a bank card's unless given.")] = 8.56,
    protocol: Annotated[str | None, typer.Option(help="Check its response keys, not the arrows.")] = None,
    photometer: Annotated[bool, typer.Option("--photometer", help="Take readings for a gamma.")] = False,
    vsync: Annotated[bool, typer.Option(help="A virtual display has none.")] = True,
) -> None:
    """Measure this rig's screen, check its keys, and save a display profile."""
    from hazardlab import experiment

    path = experiment.calibrate(
        name, screen=screen, ruler_cm=ruler_cm, protocol=protocol, photometer=photometer, vsync=vsync
    )
    print(f"Saved {path}")


@app.command()
def run(
    protocol: ProtocolOrStudy,
    participant: Annotated[str | None, typer.Option(metavar="ID", help="Asked for if left out.")] = None,
    session: Annotated[int | None, typer.Option(metavar="N", help="The next one unless given.")] = None,
    data: Data = Path("data"),
    display: Annotated[str | None, typer.Option(metavar="FILE", help="A profile's file or name.")] = None,
    seed: Seed = None,
    preview: Annotated[bool, typer.Option("--preview", help="Play in a window, uncalibrated.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on an unfinished session.")] = False,
    conditions: Conditions = None,
    new_participant: NewParticipant = False,
) -> None:
    """Run a session with a participant."""
    from hazardlab import experiment
    from hazardlab.cli.status_line import status_line
    from hazardlab.experiment.rig.hardware import require_psychopy
    from hazardlab.protocols.study import load_protocol_or_study

    require_psychopy()
    loaded, levels = load_protocol_or_study(protocol), assignments(conditions)
    label = typer.prompt("Participant").strip() if participant is None else participant
    if not resume:
        label, new_participant, levels = ask_about_newcomer(loaded, label, data, new_participant, levels)
    with status_line() as show:
        summary = experiment.run(
            loaded,
            label,
            session=session,
            data=data,
            display=display,
            seed=seed,
            preview=preview,
            resume=resume,
            conditions=levels,
            new_participant=new_participant,
            on_trial=lambda progress: show(progress.describe()),
        )
    print_lines(summary.lines())
    if summary.complete and summary.payout_cents and not summary.is_preview:
        directory = quoted(str(data / f"sub-{label}" / f"ses-{summary.session}"))
        print(f"When you have paid, record it: hazardlab payout {directory} --record")
    raise typer.Exit(0 if summary.complete else 1)


@app.command()
def simulate(
    protocol: ProtocolOrStudy,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The observer that plays. A study can name its own.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="One of its parameters.")
    ] = None,
    participants: Annotated[
        int | None, typer.Option(metavar="N", help="1 unless given. For a study, the number in each cell.")
    ] = None,
    sessions: Annotated[int | None, typer.Option(metavar="N", help="For each participant.")] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option("--participant", metavar="ID", help="Add sessions to this participant."),
    ] = None,
    conditions: Annotated[
        list[str] | None, typer.Option("--condition", metavar="NAME=LEVEL", help="The sessions' condition.")
    ] = None,
    data: Data = Path("data"),
    seed: Seed = None,
) -> None:
    """Let a model play a protocol or a whole study, and write logs that are marked as simulated."""
    from hazardlab import analysis, experiment
    from hazardlab.protocols.study import Study, load_protocol_or_study

    loaded = load_protocol_or_study(protocol)
    if isinstance(loaded, Study):
        if sessions is not None or labels or conditions:
            raise UserError(
                "A study sets these itself, so leave out --sessions, --participant and --condition."
            )
        _simulate_study(loaded, model, numbers(settings), participants, data, seed)
        return
    if model is None:
        raise UserError("Say which observer plays, as in --model ideal.")
    player = analysis.make_player(model, numbers(settings), loaded.task)
    logs = experiment.simulate(
        loaded,
        player,
        participants=1 if participants is None else participants,
        sessions=1 if sessions is None else sessions,
        data=data,
        seed=seed,
        labels=labels or None,
        description=player.description,
        conditions=assignments(conditions),
    )
    print(
        f"Wrote {len(logs):,} simulated session{'s' if len(logs) > 1 else ''} to {data}: {player.description}"
    )


def _simulate_study(
    study: "Study",
    model: str | None,
    values: dict[str, float],
    participants: int | None,
    data: Path,
    seed: int | None,
) -> None:
    from hazardlab import analysis, experiment
    from hazardlab.analysis.words import count
    from hazardlab.protocols.study_folder import TRUE_PARAMETERS

    people = analysis.expected_people(study, model, values)
    truth = experiment.simulate_study(study, people, data=data, participants=participants, seed=seed)
    sessions, persons = count(len(truth), "simulated session"), truth["participant"].nunique()
    print(f"Wrote {sessions} of {count(persons, 'participant')} to {data}, played by {people.model.name}.")
    print(f"Their true parameters are in {data / TRUE_PARAMETERS}.")


def ask_about_newcomer(
    loaded: "Protocol | Study", label: str, data: Path, is_new: bool, levels: dict[str, str]
) -> tuple[str, bool, dict[str, str]]:
    """At a terminal, settle a doubtful ID and any missing group. A script gets a refusal later instead."""
    from hazardlab.experiment.records.lookalikes import lookalike
    from hazardlab.experiment.studies.enrolment import groups_to_ask
    from hazardlab.protocols.study import Study

    if not (sys.stdin and sys.stdin.isatty()):
        return label, is_new, levels
    if not is_new and (other := lookalike(data, label)):
        print(f"{label} would be a new participant, but looks like {other}, who is in {data} already.")
        if typer.confirm(f"Is this {other}?", default=None):
            label = other
        else:
            is_new = True
    if isinstance(loaded, Study):
        for name in groups_to_ask(loaded, label, data):
            while name not in levels:
                answer = typer.prompt(f"The {name} of {label} ({', '.join(loaded.between[name])})").strip()
                levels = levels | ({name: answer} if answer in loaded.between[name] else {})
    return label, is_new, levels


def print_lines(lines: dict[str, str]) -> None:
    width = max(map(len, lines)) + 2
    for name, value in lines.items():
        print(name.ljust(width) + value.replace("\n", "\n" + " " * width))
