"""Where work runs: in this process, on local cores or on a Dask cluster, all behind `concurrent.futures`."""

import hashlib
import importlib
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import closing
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import loky
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from threadpoolctl import threadpool_limits

from hazardlab.analysis.fitting.cluster import ClusterConnection
from hazardlab.analysis.options import Options
from hazardlab.protocols.errors import UserError

Key = TypeVar("Key")
Value = TypeVar("Value")
WORKER_START_SECONDS = 2
CLUSTER_QUEUE = 1000
HEALTH_CHECK_INTERVAL_S = 1
FITTING_PACKAGES = ("analysis", "stimuli", "protocols")  # analysis, and all that it may import


@cache
def code_version() -> str:
    """The release, and a digest of every file that can change a fit."""
    packages = [Path(importlib.import_module(f"hazardlab.{name}").__path__[0]) for name in FITTING_PACKAGES]
    digest = hashlib.sha256()
    for package in packages:
        files = {path.relative_to(package).as_posix(): path for path in package.rglob("*")}
        for name in sorted(files):
            if name.endswith((".py", ".yaml")) and not name.startswith("report/"):
                digest.update(f"{name}\0{files[name].read_text(encoding='utf-8')}\0".encode())
    return f"{version('hazardlab')}+{digest.hexdigest()[:12]}"


def run_all(
    work: Mapping[Key, Callable[[], Value]], options: Options, title: str, seconds: float
) -> Generator[tuple[Key, Value | Exception], None, None]:
    """Each result, or the error in its place, as soon as it is ready. `seconds` is a rough total cost.

    Work without a title shows no progress.
    """
    workers = min(options.jobs or loky.cpu_count(), len(work), round(seconds / WORKER_START_SECONDS))
    if work and options.scheduler:
        results = _on_cluster(work, options.scheduler)
    else:
        results = _on_cores(work, workers) if workers > 1 else _here(work)
    with progress_bars(shown=bool(options.progress and work and title)) as progress:
        bar = progress.add_task(title, total=len(work))
        for result in results:
            yield result
            progress.advance(bar)


def every_result(
    work: Mapping[Key, Callable[[], Value]], options: Options, title: str, seconds: float
) -> dict[Key, Value]:
    """As `run_all`, but in the order of the work, and the first error stops it."""
    results = {}
    with closing(run_all(work, options, title, seconds)) as finished:
        for key, result in finished:
            if isinstance(result, Exception):
                raise result
            results[key] = result
    return {key: results[key] for key in work}


def progress_bars(shown: bool) -> Progress:
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), disable=not shown, refresh_per_second=2)


def failure_reason(error: Exception) -> str:
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


def _here(work: Mapping[Key, Callable[[], Value]]) -> Iterator[tuple[Key, Value | Exception]]:
    with threadpool_limits(1):
        for key, function in work.items():
            try:
                yield key, function()
            except Exception as error:
                yield key, error


def _on_cores(
    work: Mapping[Key, Callable[[], Value]], workers: int
) -> Iterator[tuple[Key, Value | Exception]]:
    def pool() -> Executor:
        one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        executor: Executor = loky.get_reusable_executor(
            workers, timeout=60, initializer=_leave_ctrl_c_to_parent, env=one_thread
        )
        return executor

    try:
        yield from _submit(work, pool, 2 * workers)
    except BaseException:
        pool().shutdown(kill_workers=True)  # type: ignore[call-arg]
        raise


def _leave_ctrl_c_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _on_cluster(
    work: Mapping[Key, Callable[[], Value]], address: str
) -> Iterator[tuple[Key, Value | Exception]]:
    with closing(ClusterConnection(address)) as cluster:
        try:
            yield from _submit(
                work, cluster.get_executor, CLUSTER_QUEUE, code_version(), cluster.check_health
            )
        except CancelledError:  # Dask cancels every pending future when its connection closes
            raise cluster.make_disconnection_error() from None


def _submit(
    work: Mapping[Key, Callable[[], Value]],
    executor: Callable[[], Executor],
    queue: int,
    needed: str | None = None,
    check_health: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Key, Value | Exception]]:
    """A worker that dies breaks its whole pool, so what was running is tried again, one piece at a time."""
    waiting, suspects = deque(work), set[Key]()
    running: dict[Future[Value], Key] = {}
    while waiting or running:
        while waiting and len(running) < queue:
            must_run_alone = suspects & {waiting[0], *running.values()}
            if running and must_run_alone:
                break
            key = waiting.popleft()
            running[executor().submit(_in_worker, work[key], needed)] = key
        done = wait(running, HEALTH_CHECK_INTERVAL_S, FIRST_COMPLETED).done
        if not done:
            check_health()
        for future in sorted(done, key=Future.cancelled):  # a cancelled future raises, so results go first
            key, error = running.pop(future), future.exception()
            if isinstance(error, BrokenExecutor) and key not in suspects:
                suspects.add(key)
                waiting.append(key)
            else:
                yield key, error if isinstance(error, Exception) else future.result()


def _in_worker(function: Callable[[], Value], needed: str | None) -> Value:
    if needed and needed != code_version():
        raise UserError(f"a worker has hazardlab {code_version()}, not {needed}. Install the same on all.")
    _use_one_thread()
    return function()


@cache
def _use_one_thread() -> None:
    """Sums split over threads round differently, and one seed must give one result."""
    threadpool_limits(1)
