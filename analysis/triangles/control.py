"""Whether it is sampling that makes the sampling model fit, and with how many samples."""

import pandas as pd

from hazardlab.analysis.fits import with_models
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.summaries.comparison import model_comparison, require_complete_fits, scores
from hazardlab.analysis.summaries.further import FailedFitsError, with_failures


def sampling_against_control(results: Results) -> pd.DataFrame:
    """For whom the sampling model beats noisy-fixed, which shares its noise, and every other model too.

    Parameters
    ----------
    results
        What `fit` returned, with the sampling and noisy-fixed models.

    Returns
    -------
    DataFrame
        A row per participant. `credited` is true if sampling is ahead of all the others by more than a tie.

    Examples
    --------
    >>> triangles.sampling_against_control(results)["credited"].sum()
    """
    participants = list(dict.fromkeys(unit[0] for unit in results.of("sampling")))
    results.of("noisy-fixed")
    require_complete_fits(results)
    found = scores(results)
    if "sampling" not in found.values:
        raise Unsupported("It needs the sampling model to score the same responses as the first model.")
    others = [name for name in found.values if not str(name).startswith("sampling")]
    gains = found.values[others].sub(found.values["sampling"], axis="index").reindex(participants)
    beats = found.behind("sampling")[others].reindex(participants) > 0
    columns = {
        "bic_gain_over_control": gains["noisy-fixed"],
        "bic_gain_over_others": gains.drop(columns="noisy-fixed").min(axis="columns"),
        "beats_control": beats["noisy-fixed"],
        "credited": beats.all(axis="columns"),
    }
    return pd.DataFrame(columns).rename_axis("participant").reset_index()


def bank_sizes(results: Results) -> pd.DataFrame:
    """Compare sampling models with 5, 10 and 20 samples, fitting those that are missing.

    Parameters
    ----------
    results
        What `fit` returned, with the sampling model.

    Returns
    -------
    DataFrame
        The table of `model_comparison`.

    Examples
    --------
    >>> triangles.bank_sizes(results)[["model", "best"]]
    """
    results.of("sampling")
    refitted = with_models(results, ["sampling-5", "sampling-10", "sampling"])
    failures = refitted.failures[len(results.failures) :]
    try:
        return with_failures(model_comparison(refitted), failures)
    except Unsupported as reason:
        raise FailedFitsError(str(reason), failures) from None
