"""Parameter estimates with their intervals."""

import pandas as pd

from hazardlab.analysis.fits import with_intervals
from hazardlab.analysis.results import Results
from hazardlab.analysis.summaries.limits import judged_estimates


def parameter_estimates(results: Results) -> pd.DataFrame:
    """Every estimate with its 95% profile-likelihood interval.

    Parameters
    ----------
    results
        What `fit` returned.

    Returns
    -------
    DataFrame
        A row per fit and parameter. `low` and `high` are the interval, and `open` names an end that reaches
        the parameter's bound. `wide_interval` marks an interval that covers over half of the allowed range.
        The `informative` estimates enter medians and tests. They are all of a parameter's estimates, or none
        if over 25% have a wide interval. Participants who guessed or used one key are excluded.

    Examples
    --------
    >>> analysis.parameter_estimates(results).query("informative")
    """
    return results.with_groups(judged_estimates(with_intervals(results)))
