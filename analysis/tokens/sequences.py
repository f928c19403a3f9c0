"""The distinct jump sequences among some trials, so that a model works each one out only once."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hazardlab.protocols.tokens import TOKENS

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sorted, and mirrored where needed to start with a jump to the right: no model prefers a side."""

    rights: Integers  # by sequence and jumps seen: how many went right
    shared: Integers  # by sequence: how many opening jumps it has in common with the one before
    of_trial: Integers  # by trial: its sequence
    mirrored: Integers  # by trial: 1 if its left and right are swapped here


def distinct_sequences(jumps: Iterable[str]) -> Sequences:
    went_right = np.frombuffer("".join(jumps).encode(), np.uint8).reshape(-1, TOKENS) == ord("R")
    mirrored = ~went_right[:, 0]
    went_right ^= mirrored[:, None]
    codes = went_right @ (1 << np.arange(TOKENS)[::-1])
    _, first, of_trial = np.unique(codes, return_index=True, return_inverse=True)
    distinct = went_right[first]
    shared = np.append(0, (distinct[1:] != distinct[:-1]).argmax(axis=1))
    rights = np.pad(distinct.cumsum(axis=1), ((0, 0), (1, 0)))
    return Sequences(*(np.ascontiguousarray(a, np.int64) for a in (rights, shared, of_trial, mirrored)))
