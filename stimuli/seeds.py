"""Seeds, and random streams that stay the same across NumPy releases."""

import secrets

import numpy as np

from hazardlab.protocols.common import MAX_SEED
from hazardlab.protocols.errors import UserError


def given_or_fresh(seed: int | None) -> int:
    if seed is None:
        return secrets.randbits(32)
    if not 0 <= seed <= MAX_SEED:
        raise UserError(f"The seed {seed} is out of range. Give a whole number from 0 to {MAX_SEED}.")
    return int(seed)


def stream(seed: int, purpose: str) -> np.random.RandomState:
    """An independent stream for each purpose, so that a longer practice leaves the main trials alone.

    NumPy promises never to change RandomState's draws, and makes no such promise for Generator.
    """
    return np.random.RandomState(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=[*purpose.encode()])))


def session_seed(study_seed: int, session: int, participant: str = "") -> int:
    """The seed of one session of a simulated study. The first is the study's own, as `run --seed` uses it."""
    if session == 1 and not participant:
        return study_seed
    return int(stream(study_seed, f"{participant}/{session}").randint(2**48, dtype=np.int64))
