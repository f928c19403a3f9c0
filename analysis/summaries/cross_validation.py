"""Leave-one-session-out cross-validation."""

import pandas as pd

from hazardlab.analysis.fitting.batch import make_job
from hazardlab.analysis.results import Results, Unsupported
from hazardlab.analysis.summaries.comparison import require_complete_fits
from hazardlab.analysis.summaries.further import FailedFitsError, fit_further, with_failures


def cross_validation(results: Results) -> pd.DataFrame:
    """Score each session under parameters fitted to the participant's other sessions.

    Parameters
    ----------
    results
        What `fit` returned, for participants with at least two sessions.

    Returns
    -------
    DataFrame
        A row per fit and left-out session, with its `log_likelihood`. A session that one model could not
        score has no rows, so sums are comparable between models.

    Examples
    --------
    >>> analysis.cross_validation(results).groupby("model")["log_likelihood"].sum()
    """
    require_complete_fits(results)
    task, options = results.task, results.options
    splits = {
        (unit, name, str(session)): trials["session"] == session
        for unit, trials in results.units.items()
        for session in trials["session"].unique()
        for name, model in results.models.items()
        if trials["session"].nunique() > 1 and (unit, name) in results.found
        if len(results.found[unit, name].values) == len(model.parameters)  # no parameter belongs to one block
    }
    if not splits:
        raise Unsupported("It needs at least two sessions in each fit.")
    training = {
        key: make_job(task, results.models[key[1]], results.units[key[0]][~left_out], options)
        for key, left_out in splits.items()
    }
    trained, failures = fit_further(training, options, "Cross-validation")
    testing = {
        key: make_job(task, results.models[key[1]], results.units[key[0]][splits[key]], options, fit.values)
        for key, fit in trained.items()
    }
    tested, failed = fit_further(testing, options, "Left-out sessions")
    unscored = {(unit, session) for unit, _, session in splits.keys() - tested.keys()}
    tested = {key: fit for key, fit in tested.items() if (key[0], key[2]) not in unscored}
    if not tested:
        raise FailedFitsError("No left-out session could be scored by every model.", [*failures, *failed])
    table = pd.DataFrame(
        results.identify(unit)
        | {"model": name, "session": session, "n_trials": fit.n_trials}
        | {"log_likelihood": fit.log_likelihood, "log_likelihood_se": fit.log_likelihood_se}
        for (unit, name, session), fit in tested.items()
    )
    return with_failures(table, [*failures, *failed])
