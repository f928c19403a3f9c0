"""The tables behind the tokens sections of the report. Each takes the `Results` of a fit."""

import numpy as np
import pandas as pd

from hazardlab.analysis.results import Results, Unit, Unsupported
from hazardlab.analysis.summaries.comparison import ranked_models, require_complete_fits
from hazardlab.analysis.summaries.limits import unexplained
from hazardlab.analysis.thresholds.tokens import JUMPS
from hazardlab.analysis.tokens.curves import curve_for
from hazardlab.analysis.tokens.models import Normative, Observer
from hazardlab.analysis.tokens.trials import prepare

OBSERVED = "observed"
TIES = {"aicc": 0.3, "rmse": 0.005}  # differences that the search for the best fit could make


def response_times(results: Results) -> pd.DataFrame:
    """The share of choices at each decision token: observed, and as each model expects on the same trials."""
    parts = []
    for unit, observers in _observers(results).items():
        data = prepare(results.units[unit])
        tokens = data.token[data.answered]
        shares = {OBSERVED: np.bincount(tokens, minlength=len(JUMPS)) / len(tokens)}
        for name, model in observers.items():
            responses = model.responses(data, results.found[unit, name].values)
            shares[name] = responses[data.answered].sum(axis=2).mean(axis=0)
        for name, share in shares.items():
            columns = {"model": name, "decision_token": JUMPS, "share": share, "n": len(tokens)}
            parts.append(pd.DataFrame(results.identify(unit) | columns))
    return pd.concat(parts, ignore_index=True)


def fitted_thresholds(results: Results) -> pd.DataFrame:
    """The chance of being right at which each fitted observer would commit without noise, by jumps seen."""
    parts = []
    for unit, observers in _observers(results).items():
        data = prepare(results.units[unit])
        for name, model in observers.items():
            values = results.found[unit, name].values
            columns = {
                "model": name,
                "jumps_seen": JUMPS,
                "threshold": model.threshold(data, values),
                "motif": curve_for(values["waiting_cost"]).motif if isinstance(model, Normative) else "",
            }
            parts.append(pd.DataFrame(results.identify(unit) | columns))
    return pd.concat(parts, ignore_index=True)


def goodness_of_fit(results: Results) -> pd.DataFrame:
    """AICc, and the RMSE in tokens between each decision and the model's mean for that trial's sequence."""
    require_complete_fits(results)
    keys, errors = list(results.per), []
    for (unit, _), fit in results.found.items():
        trials = results.units[unit]
        tokens = trials["decision_token"].where(trials["choice"].notna()).astype(float).to_numpy()
        errors.append(np.sqrt(np.nanmean((tokens - fit.predictions.get("expected_token", np.nan)) ** 2)))
    table = results.fits[[*keys, "model", "n_trials", "aicc"]].assign(rmse=errors)
    useless, ranked = unexplained(results), ranked_models(results)
    table = table[[unit not in useless and model in ranked for unit, model in results.found]]
    if table.empty:
        raise Unsupported("It needs a participant whose choices follow the tokens.")
    return _with_distance_from_best(table.reset_index(drop=True), keys)


def per_participant(goodness: pd.DataFrame) -> pd.DataFrame:
    """A row per participant, condition and model, over any further conditions that were fitted apart."""
    unit = list(goodness.columns[: list(goodness.columns).index("model")])
    models = goodness["model"].nunique()
    complete = goodness.groupby(unit).filter(lambda fits: len(fits) == models)
    keys = ["participant", "condition"]
    table = complete.groupby([*keys, "model"], sort=False, as_index=False).agg(
        {"aicc": "sum", "rmse": "mean"}
    )
    return _with_distance_from_best(table, keys)


def _with_distance_from_best(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    best = table.groupby(keys)[list(TIES)].transform("min")
    return table.assign(**{f"{measure}_above_best": table[measure] - best[measure] for measure in TIES})


def wins(goodness: pd.DataFrame) -> pd.DataFrame:
    """How many participants each model fits best, by condition and measure. A tie counts for both.

    Only those who have every model count, and each counts once in a condition.
    """
    marked = per_participant(goodness)
    for measure, tie in TIES.items():
        marked[f"best_by_{measure}"] = marked[f"{measure}_above_best"] <= tie
    return marked.groupby(["condition", "model"], sort=False, as_index=False).agg(
        participants=("participant", "size"),
        best_by_aicc=("best_by_aicc", "sum"),
        best_by_rmse=("best_by_rmse", "sum"),
        median_aicc_above_best=("aicc_above_best", "median"),
        median_rmse=("rmse", "median"),
    )


def _observers(results: Results) -> dict[Unit, dict[str, Observer]]:
    fitted: dict[Unit, dict[str, Observer]] = {}
    for unit, name in results.found:
        if isinstance(model := results.models[name], Observer):
            fitted.setdefault(unit, {})[name] = model
    if not fitted:
        raise Unsupported("It needs one of the normative, constant and urgency models.")
    return fitted
