import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from studies import table

from hazardlab import analysis
from hazardlab.analysis.fitting import cluster as cluster_module
from hazardlab.analysis.fitting.job import Job
from hazardlab.protocols.errors import UserError

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
dask = pytest.importorskip("dask")
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}


def test_a_cluster_gives_the_local_results_even_when_a_worker_is_killed(tmp_path):
    trials, models = table(values=[{}] * 8, trials=500), ["noisy-fixed", "delta"]
    local = analysis.fit(trials, models, jobs=1)
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        ThreadPoolExecutor() as thread,
    ):
        remote = thread.submit(
            analysis.fit, trials, models, scheduler=cluster.scheduler_address, out=tmp_path
        )
        while not remote.done() and not list(tmp_path.glob("cache/*.npz")):
            time.sleep(0.01)
        victim = cluster.workers[0].process.process._process
        victim.kill()
        assert not remote.done()
        remote = remote.result(timeout=300)
    assert remote.failures == []
    pd.testing.assert_frame_equal(remote.fits, local.fits, check_exact=True)
    pd.testing.assert_frame_equal(remote.trials, local.trials, check_exact=True)


def start_threaded_cluster(worker_count):
    return distributed.LocalCluster(
        n_workers=worker_count, threads_per_worker=1, processes=False, protocol="tcp", **LOOPBACK
    )


@pytest.mark.parametrize(
    ("timeout", "message"),
    [("0.1s", r"Timed out after 0\.1 s waiting for a worker"), ("soon", "Give a duration")],
)
def test_a_scheduler_without_workers_times_out(timeout, message):
    with (
        start_threaded_cluster(0) as cluster,
        dask.config.set({"hazardlab.worker-timeout": timeout}),
        pytest.raises(UserError, match=message),
    ):
        analysis.fit(table(trials=50), "memoryless", scheduler=cluster.scheduler_address)


@pytest.mark.parametrize("failure", ["scheduler closes", "scheduler hangs", "workers exit"])
def test_a_cluster_failure_is_reported_and_finished_fits_are_reused(failure, tmp_path, monkeypatch):
    trials, run, started, released = table(values=[{}] * 3, trials=50), Job.run, [], threading.Event()

    def block_after_first_fit(job):
        started.append(job)
        if len(started) > 1:
            released.wait()
        return run(job)

    block_after_first_fit.__name__ = "run"  # a bound method is pickled by name
    monkeypatch.setattr(Job, "run", block_after_first_fit)
    if failure != "workers exit":
        monkeypatch.setattr(cluster_module, "SCHEDULER_TIMEOUT_S", 2)
    with (
        # Without the second setting, closing the cluster waits 30 s for its closed scheduler.
        dask.config.set({"hazardlab.worker-timeout": "0.1s", "distributed.comm.timeouts.connect": "3s"}),
        start_threaded_cluster(1) as cluster,
        ThreadPoolExecutor() as thread,
    ):
        remote = thread.submit(
            analysis.fit, trials, "memoryless", scheduler=cluster.scheduler_address, out=tmp_path
        )
        while not remote.done() and not list(tmp_path.glob("cache/" + "?" * 32 + ".npz")):
            time.sleep(0.01)
        if failure == "scheduler hangs":
            cluster.scheduler.handlers["ncores"] = lambda **_: cluster.scheduler.finished()
        elif failure == "scheduler closes":
            cluster.sync(cluster.scheduler.close)
        else:
            cluster.sync(cluster.workers[0].close, executor_wait=False)
        try:
            with pytest.raises(
                UserError, match="Timed out" if failure == "workers exit" else "Lost the conn"
            ):
                remote.result(timeout=300)
        finally:
            released.set()
    rerun = []
    monkeypatch.setattr(Job, "run", lambda job: rerun.append(job) or run(job))
    assert len(analysis.fit(trials, "memoryless", jobs=1, out=tmp_path).fits) == 3
    assert len(rerun) == 2
