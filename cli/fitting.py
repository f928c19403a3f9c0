"""Commands that fit models: demo, fit, analyze and recover."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from hazardlab.analysis.keywords import with_keywords_of
from hazardlab.cli.options import alternatives, assignments, numbers, translations
from hazardlab.cli.printing import finish, print_table
from hazardlab.cli.sessions import ProtocolArgument

app = typer.Typer()


def _repeated(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} Can be repeated.")


Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Data folders, logs or trial tables.")]
Models = Annotated[
    list[str] | None,
    _repeated(
        "--model",
        "NAME",
        "The task's default set unless given. FILE.py:CLASS is a model of your own, and NAME+bias or "
        "NAME+stickiness adds that term.",
    ),
]
Formulas = Annotated[
    list[str] | None, _repeated("--formula", "FORMULA", 'Test effects, as in "adaptivity ~ group * drug".')
]
Per = Annotated[
    list[str] | None, _repeated("--per", "CONDITION", "Fit each participant once for each level.")
]
Fix = Annotated[list[str] | None, _repeated("--fix", "NAME=VALUE", "Hold a parameter.")]
Likelihood = Annotated[str, typer.Option(metavar="sequential|paper", help="For the models that have two.")]
Runs = Annotated[int | None, typer.Option(metavar="N", help="Simulated runs behind a reported likelihood.")]
Effort = Annotated[
    float, typer.Option(metavar="N", help="Multiply the search's budget, to check an optimum.")
]
Practice = Annotated[bool, typer.Option("--practice", help="Fit the practice trials too.")]
Exclude = Annotated[list[str] | None, _repeated("--exclude", "ID[/SESSION]", "Leave out, on the record.")]
Where = Annotated[list[str] | None, _repeated("--where", "COLUMN=VALUE", "Read only these rows of a table.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of text files that are not Unicode, such as cp1250.")
]
Columns = Annotated[list[str] | None, _repeated("--column", "NAME=THEIRS", "A table's name for a column.")]
Values = Annotated[list[str] | None, _repeated("--value", "NAME=CONSTANT", "A column that a table lacks.")]
Recode = Annotated[list[str] | None, _repeated("--recode", "NAME:THEIRS=OURS", "Translate a table's code.")]
Right = Annotated[str | None, typer.Option(metavar="CODE", help="Which of a table's two codes means right.")]
Task = Annotated[str | None, typer.Option(metavar="NAME", help="If a folder holds more than one.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="All cores unless given.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Seed = Annotated[int, typer.Option(metavar="N", help="One seed gives one result.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")]


@app.command()
def demo(
    out: Out = Path("demo"),
    participants: Annotated[int, typer.Option(metavar="N", help="Half of them in each group.")] = 8,
    sessions: Annotated[
        int | None, typer.Option(metavar="N", help="Of 2,000 trials each. Unless given, one of 400.")
    ] = None,
    jobs: Jobs = None,
    seed: Seed = 0,
) -> None:
    """Simulate a small study of two groups, fit the default models and write a report."""
    from hazardlab.cli.demo import run_demo

    with _resumable(out):
        results = run_demo(out, participants, sessions, seed, jobs)
        finish(results, Path(results.options.out or out) / "report.html", show_fits=False)


@app.command()
def fit(
    context: typer.Context,
    paths: Paths,
    *,
    models: Models = None,
    formulas: Formulas = None,
    per: Per = None,
    fix: Fix = None,
    likelihood: Likelihood = "sequential",
    runs: Runs = None,
    effort: Effort = 1,
    practice: Practice = False,
    declared: Annotated[bool, typer.Option(help="Apply a study's exclusion rules to its logs.")] = True,
    exclude: Exclude = None,
    where: Where = None,
    columns: Columns = None,
    values: Values = None,
    recode: Recode = None,
    right: Right = None,
    task: Task = None,
    encoding: Encoding = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    out: Out = Path("results"),
) -> None:
    """Fit models to each participant, and write fits.csv, trials.csv and provenance.json."""
    from hazardlab import analysis

    with _resumable(out):
        results = analysis.fit(paths, **_settings(context))
        finish(results, Path(results.options.out or out) / "fits.csv")


@app.command()
@with_keywords_of(fit)
def analyze(
    context: typer.Context,
    paths: Paths,
    full: Annotated[bool, typer.Option("--full", help="Add the analyses that need many more fits.")] = False,
    cross_validate: Annotated[
        bool, typer.Option("--cross-validate", help="Compare models on each left-out session too.")
    ] = False,
    declared: Annotated[
        bool, typer.Option(help="Run a study's declared analysis and exclusion rules on its logs.")
    ] = True,
    **options_of_fit: Any,
) -> None:
    """Fit, then write the statistics, the figures and report.html."""
    from hazardlab import analysis

    with _resumable(options_of_fit["out"]):
        report = analysis.analyze(paths, **_settings(context))
        finish(report.results, report.path)


@app.command()
def recover(
    context: typer.Context,
    protocol: ProtocolArgument,
    models: Models = None,
    participants: Annotated[int, typer.Option(metavar="N", help="Simulated from each model.")] = 20,
    sessions: Annotated[int, typer.Option(metavar="N", help="For each participant.")] = 4,
    likelihood: Likelihood = "sequential",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    out: Out = Path("recovery"),
) -> None:
    """Simulate a design, and see how well its parameters and models are recovered."""
    from hazardlab import analysis

    with _resumable(out):
        recovery = analysis.recover(**context.params, progress=True)
    print_table(recovery.summary)
    print_table(recovery.confusion)
    finish(recovery.results, out / "report.html", show_fits=False)


def _settings(context: typer.Context) -> dict[str, Any]:
    """The options, under the names that the Python functions give them."""
    given = {name: value for name, value in context.params.items() if name != "paths"}
    parsers = {"columns": assignments, "values": assignments, "recode": translations, "fix": numbers}
    parsed = {name: parse(given[name]) for name, parse in (parsers | {"where": alternatives}).items()}
    return given | parsed | {"progress": True}


@contextmanager
def _resumable(out: Path) -> Iterator[None]:
    gc.set_threshold(100_000)  # collecting while the libraries load is a tenth of a small fit
    try:
        yield
    except KeyboardInterrupt:
        print(f"Stopped. Finished fits are kept in {out}: run the same command to go on.", file=sys.stderr)
        raise typer.Exit(130) from None
