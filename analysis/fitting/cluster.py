"""A connection to a Dask scheduler that raises an error when the cluster can no longer make progress."""

import time
from concurrent.futures import Executor

from hazardlab.protocols.errors import UserError, how_to_install

SCHEDULER_TIMEOUT_S = 30
WORKER_TIMEOUT_KEY, DEFAULT_WORKER_TIMEOUT = "hazardlab.worker-timeout", "60s"  # in Dask's configuration
RESUME_HINT = "Finished fits are kept in the output directory's cache, if there is one, and are reused."


class ClusterConnection:
    def __init__(self, address: str) -> None:
        try:
            import dask.config
            from dask.utils import parse_timedelta
            from distributed import Client
        except ImportError:
            raise UserError(f"--scheduler needs Dask. {how_to_install('cluster')}") from None
        timeout = dask.config.get(WORKER_TIMEOUT_KEY, DEFAULT_WORKER_TIMEOUT)
        try:
            self._worker_timeout_s = float(parse_timedelta(timeout))
        except (KeyError, ValueError, IndexError, TypeError):
            raise UserError(
                f"{WORKER_TIMEOUT_KEY} is {timeout!r}. Give a duration such as 90s or 2h."
            ) from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask scheduler answers at {address} ({error}). Check its address.") from None
        self._address = address
        self._worker_deadline: float | None = None
        self._executor: Executor = self._client.get_executor(pure=False)  # type: ignore[no-untyped-call]

    def get_executor(self) -> Executor:
        if self._client.status != "running":
            raise self.make_disconnection_error()
        return self._executor

    def check_health(self) -> None:
        """Raises UserError if the scheduler does not respond, or has had no worker for the timeout."""
        self.get_executor()
        try:
            workers = self._client.nthreads(callback_timeout=SCHEDULER_TIMEOUT_S)  # type: ignore[no-untyped-call]
        except OSError as error:  # includes TimeoutError
            raise self.make_disconnection_error() from error
        if workers:
            self._worker_deadline = None
        elif self._worker_deadline is None:
            self._worker_deadline = time.monotonic() + self._worker_timeout_s
        elif time.monotonic() > self._worker_deadline:
            raise UserError(
                f"Timed out after {self._worker_timeout_s:g} s waiting for a worker on the Dask scheduler at "
                f"{self._address}. Start one with `dask worker {self._address}`, or set a longer timeout, "
                f"as in DASK_HAZARDLAB__WORKER_TIMEOUT=2h, and run the command again. {RESUME_HINT}"
            )

    def make_disconnection_error(self) -> UserError:
        return UserError(
            f"Lost the connection to the Dask scheduler at {self._address}. Restart it and run the command "
            f"again. {RESUME_HINT}"
        )

    def close(self) -> None:
        self._client.close()  # type: ignore[no-untyped-call]
