"""How much the server takes from anyone. docs/online.md states the same numbers."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    sessions: int = 300  # open at once; each holds a connection and a lock, of a usual 1,024 open files
    spare_connections: int = 200  # for those who are arriving
    participants: int = 10_000  # in a data directory
    newcomers_per_s: float = 2  # on average, after a rush of as many as there may be sessions
    connections_per_s: float = 100  # from everybody together
    connection_burst: int = 1000
    runs_per_s: float = 0.1  # reloads by one participant, each of which plans their session anew
    run_burst: int = 20
    message_bytes: int = 256 * 1024
    messages_per_s: float = 20  # on average, from one participant
    message_burst: int = 200
    first_message_s: float = 10  # from connecting
    idle_s: float = 30 * 60  # from a screen to its answer
    reconnect_s: float = 120  # for which a session waits for its page to reconnect
    inactive_s: float = 120  # without a message, after which a first session's place counts as free


class TokenBucket:
    """Allows `burst` events at once, and then `per_s` a second."""

    def __init__(self, per_s: float, burst: int) -> None:
        self._per_s, self._burst = per_s, burst
        self._tokens, self._refilled_at = float(burst), time.monotonic()

    def consume_token(self) -> bool:
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._refilled_at) * self._per_s)
        self._refilled_at = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True
