"""A real Dask cluster on loopback, started through Dask's own commands."""

import importlib
import json
import os
import signal
import socket
from functools import partial
from pathlib import Path

import pytest
from helpers.processes import wait_for
from helpers.studies import TUNE, answer, command, puzzle, tune_puzzle

import metasearch as ms

distributed = pytest.importorskip("distributed", reason="needs the `cluster` extra")


def _dask(program, *words):
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    importlib.import_module(f"distributed.cli.dask_{program}").main([*words, *common])


class Cluster:
    def __init__(self, site):
        self._site, self.workers, found = site, {}, site / "scheduler.json"
        words = "--port", "0", "--scheduler-file", str(found)
        self.scheduler = site.start(partial(_dask, "scheduler", *words))
        self.scheduler.until(lambda: found.exists() and found.read_text().rstrip().endswith("}"))
        self.address = json.loads(found.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def add_worker(self):
        words = self.address, "--nthreads", "2", "--no-nanny", "--local-directory", "dask"
        before = set(self.client.nthreads())
        worker = self._site.start(partial(_dask, "worker", *words))
        self.workers[worker.pid] = worker.until(lambda: set(self.client.nthreads()) - before)

    def holds_a_table(self):
        plugins = self.client.run(lambda dask_worker: list(dask_worker.plugins))
        return "metasearch" in str(plugins)


@pytest.fixture
def cluster(site):
    started = Cluster(site)
    with started.client:
        started.add_worker()
        started.add_worker()
        yield started


def hanging_study(site, cluster, *steps):
    child = site.paused(*steps, puzzle(scheduler=cluster.address))
    (site / "hang").touch()
    site.go_on()
    return child.until(site.hanging)


def arrivals(site):
    return sorted(map(int, (site / "arrivals").read_text().split()))


def test_processes_get_the_table_once_and_agree_with_one_core(site, undisturbed):
    site.start(puzzle(jobs=2)).ends()
    assert answer(site.study()) == undisturbed["puzzle"]
    assert len(arrivals(site)) == len(set(arrivals(site))) <= 2


def test_a_client_gets_the_table_once_and_agrees_with_one_core(site, cluster, undisturbed):
    assert answer(tune_puzzle(site.folder, scheduler=cluster.client)) == undisturbed["puzzle"]
    assert arrivals(site) == sorted(cluster.workers)
    assert not cluster.holds_a_table()
    assert cluster.client.submit(abs, -1).result() == 1


def test_the_command_line_agrees_with_one_core(site, cluster, undisturbed):
    site.run(TUNE, "--scheduler", cluster.address).ends()
    assert answer(site.study()) == undisturbed["table"]


def test_a_busy_worker_is_killed_and_another_joins(site, cluster, undisturbed):
    child = hanging_study(site, cluster)
    cluster.workers[site.hanging()[0]].kill()
    cluster.add_worker()
    (site / "hang").unlink()
    assert child.ends().err == ""
    assert answer(site.study()) == undisturbed["puzzle"]
    assert len(arrivals(site)) == len(set(arrivals(site)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_study_frees_the_cluster_and_resumes(site, cluster, undisturbed, number):
    child = hanging_study(site, cluster)
    assert cluster.holds_a_table()
    os.kill(child.pid, number)
    assert child.ends(130 if number == signal.SIGINT else -number).err.count("\n") <= 1
    (site / "hang").unlink()
    wait_for(lambda: not cluster.holds_a_table())
    site.start(puzzle(scheduler=cluster.address)).ends()
    assert answer(site.study()) == undisturbed["puzzle"]


def test_a_lost_scheduler_is_named(site, cluster, undisturbed):
    child = hanging_study(site, cluster)
    cluster.client.close()
    cluster.scheduler.kill()
    child.refuses("scheduler was lost")
    (site / "hang").unlink()
    site.start(puzzle()).ends()
    assert answer(site.study()) == undisturbed["puzzle"]


def _be_impatient():
    from metasearch.parallel import cluster

    cluster.SECONDS_WITHOUT_WORKERS = cluster.SECONDS_TO_CONNECT = 2


def test_a_cluster_that_loses_every_worker_is_named(site, cluster):
    child = hanging_study(site, cluster, _be_impatient)
    for worker in cluster.workers.values():
        worker.kill()
    child.refuses("no worker for 2 s")


def test_an_objective_that_raises_on_the_cluster_is_named(site, cluster):
    child = site.paused(puzzle(scheduler=cluster.address))
    (site / "raise").touch()
    site.go_on()
    child.refuses("The objective failed", "ZeroDivisionError: no luck")


def test_an_absent_scheduler_is_named(site):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        site.start(_be_impatient, command(TUNE, "--scheduler", address)).refuses("Cannot reach")


def test_a_closed_client_is_named(site, cluster):
    cluster.client.close()
    with pytest.raises(ms.MetasearchError, match="client is closed"):
        tune_puzzle(site.folder, scheduler=cluster.client)


def _on_an_adaptive_cluster():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}
    cluster = distributed.LocalCluster(n_workers=0, protocol="tcp", **local)
    with cluster, cluster.get_client() as client:
        cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=50)
        tune_puzzle(Path.cwd(), scheduler=client)


def test_an_adaptive_cluster_starts_a_worker_for_the_study(site, undisturbed):
    site.start(_on_an_adaptive_cluster).ends()
    assert answer(site.study()) == undisturbed["puzzle"]
