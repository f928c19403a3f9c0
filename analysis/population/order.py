"""The order of sessions: an adjustment where it is unbalanced, and a note where it is confounded."""

import numpy as np
import pandas as pd

from hazardlab.analysis.model import Floats
from hazardlab.analysis.tables.labels import natural_key

MAX_SESSION_TERMS = 5  # more sessions get one linear term
TOLERANCE = 1e-8


def encode_order(sessions: pd.DataFrame) -> pd.DataFrame:
    """The terms of `session`, for rows that have `participant` and `session`."""
    labels = sessions["session"]
    levels = sorted(labels.unique(), key=natural_key)
    rank = labels.map({label: index for index, label in enumerate(levels)})
    own_rank = rank.groupby(sessions["participant"]).rank(method="dense").astype(int)
    if len(levels) > own_rank.max() + 1:  # labels such as dates, which participants do not share
        labels, levels = own_rank.astype("str"), [str(number + 1) for number in range(own_rank.max())]
        rank = own_rank
    if len(levels) > MAX_SESSION_TERMS + 1:
        return pd.DataFrame({"session": rank}, dtype=float)
    columns = {f"session[T.{level}]": labels == level for level in levels[1:]}
    return pd.DataFrame(columns, index=sessions.index, dtype=float)


def select_order_terms(
    matrix: pd.DataFrame, order: pd.DataFrame, participants: pd.Series, conditions: pd.Series
) -> pd.DataFrame:
    """The columns of `order` to add to a design matrix, centred so that the other terms keep their meaning.

    There are none if, within participants, order is uncorrelated with every term. A column that follows
    from the terms is not estimable, and is omitted.
    """
    within, order_within = _centre_within(matrix, participants), _centre_within(order, participants)
    selected = []
    if _are_correlated(within, order_within) and not is_order_fixed(order, participants, conditions):
        for name, column in zip(order, order_within.T, strict=True):
            if _find_rank(within, column[:, None]) > _find_rank(within):
                selected.append(name)
                within = np.column_stack([within, column])
    # A condition that always has the same session, such as a baseline, needs no adjustment.
    varying = order[selected].where(order[selected].groupby(conditions).transform("nunique") > 1)
    return (varying - varying.mean()).fillna(0)


def is_order_confounded(
    matrix: pd.DataFrame, order: pd.DataFrame, participants: pd.Series, conditions: pd.Series
) -> bool:
    """Whether some effect cannot be told from one of practice."""
    within, order_within = _centre_within(matrix, participants), _centre_within(order, participants)
    is_shared = _find_rank(within, order_within) < _find_rank(within) + _find_rank(order_within)
    return is_shared or (
        _are_correlated(within, order_within) and is_order_fixed(order, participants, conditions)
    )


def is_order_fixed(order: pd.DataFrame, participants: pd.Series, conditions: pd.Series) -> bool:
    """Whether no two conditions were met in both orders. Only missed sessions would then tell their effects
    from that of practice."""
    positions = order @ np.arange(1, order.shape[1] + 1)
    table = positions.groupby([participants, conditions]).mean().unstack().to_numpy()
    is_ever_earlier = (table[:, :, None] < table[:, None, :] - TOLERANCE).any(axis=0)
    return not (is_ever_earlier & is_ever_earlier.T).any()


def _centre_within(table: pd.DataFrame, participants: pd.Series) -> Floats:
    return (table - table.groupby(participants).transform("mean")).to_numpy(float)


def _are_correlated(first: Floats, second: Floats) -> bool:
    return bool((np.abs(first.T @ second) > TOLERANCE).any())


def _find_rank(*blocks: Floats) -> int:
    return int(np.linalg.matrix_rank(np.hstack(blocks), tol=TOLERANCE**0.5))
