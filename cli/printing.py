"""What the commands that fit models print when they end."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

if TYPE_CHECKING:
    import pandas as pd

    from hazardlab.analysis.declared import Declaration
    from hazardlab.analysis.results import Results

MOST_FITS_SHOWN = 30


def print_table(table: "pd.DataFrame", number: str = "{:.3g}", most_rows: int | None = None) -> None:
    print(table.to_string(index=False, float_format=number.format, max_rows=most_rows), end="\n\n")


def finish(results: "Results", written: Path, show_fits: bool = True) -> NoReturn:
    """Exits with status 1 if anything failed."""
    if results.populations:
        _print_effects(results)
    elif show_fits:
        _print_fits(results)
    if results.declaration:
        _print_declared(results, results.declaration)
    for note in results.notes:
        print(f"Note: {note}")
    print(f"Wrote {written}")
    for failure in results.failures:
        print(f"Failed: {failure}", file=sys.stderr)
    raise typer.Exit(1 if results.failures else 0)


def _print_declared(results: "Results", declaration: "Declaration") -> None:
    from hazardlab.analysis.report.terms import describe_held_variables

    primary = declaration.primary
    if primary and primary.model in results.populations:
        effects = results.populations[primary.model].effects
        test = effects[(effects["parameter"] == primary.parameter) & (effects["term"] == primary.term)].iloc[
            0
        ]
        held = describe_held_variables(primary.term, results.populations[primary.model], primary.parameter)
        print(
            f"The declared primary test: {primary.term} on {primary.parameter}{held and held + ','} is "
            f"{test['mean']:.3f} "
            f"(95% interval {test['lower']:.3f} to {test['upper']:.3f})."
        )
    for row in declaration.exclusions.to_dict("records"):
        session = f", session {row['session']}," if row["session"] else ""
        print(f"Excluded: {row['participant']}{session} {row['reason']}")
    for sentence in (*declaration.changes, *declaration.departures):
        print(f"Note: {sentence}")


def _print_fits(results: "Results") -> None:
    fits = results.fits
    shown = [*results.per, "model", "log_likelihood", "log_likelihood_se", results.task.criterion]
    shown += [flag for flag in ("at_bound", "unidentified") if (fits[flag] != "").any()]
    print_table(fits[shown], "{:.2f}", MOST_FITS_SHOWN)


def _print_effects(results: "Results") -> None:
    """Only the terms of the formulas. The rest is in effects.csv."""
    from hazardlab.analysis.report.terms import describe_held_variables

    for population in results.populations.values():
        for formula in population.formulas:
            parameter = formula.partition("~")[0].strip()
            effects = population.effects[population.effects["parameter"] == parameter]
            effects = effects[~effects["term"].str.startswith("correlation[")]
            held = [describe_held_variables(term, population, parameter) for term in effects["term"]]
            effects = effects.assign(term=effects["term"] + held)
            link = population.links[parameter]
            scale = "" if link == "none" else f", on the {link} scale"
            print(f"{population.model}: {formula}{scale}, with 95% intervals")
            print_table(effects[["term", "mean", "lower", "upper", "p_positive"]], "{:.3f}")
    if len(results.evidence) > 1:
        print("The evidence for each model, in nats")
        print_table(results.evidence.dropna(axis="columns", how="all"), "{:.1f}")
