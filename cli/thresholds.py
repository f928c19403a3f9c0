"""The thresholds command."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def thresholds(
    scenario: Annotated[
        str,
        typer.Argument(
            metavar="SCENARIO",
            help="A YAML file, or a bundled name such as reward-rise, inferred-reward or tokens-slow.",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="thresholds/ and the scenario's name, unless given.")
    ] = None,
) -> None:
    """Solve for the decision thresholds that maximise reward rate, with tables and figures."""
    from hazardlab.protocols.scenario import load_scenario

    load_scenario(scenario)  # so that a mistake is reported before the slow imports

    from hazardlab.analysis.thresholds import solve

    solution = solve(scenario)
    out = out or Path("thresholds") / Path(scenario).stem
    solution.save(out)
    print(f"Reward rate: {solution.reward_rate:.5f} per s")
    if solution.summary["motif"]:
        print(f"Motif {solution.summary['motif']}: {solution.summary['motif_description']}")
    print(f"Wrote {', '.join(f'{name}.csv' for name in solution.tables)}, summary.json and figures to {out}")
