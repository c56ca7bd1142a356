"""How well a study fills a Dask cluster, and how many trials a second its one writer can take.

    python studies/scaling.py [--slots 1 4 16 32] [--run-seconds 1] [--trials-per-slot 6]

The objective sleeps, so a small machine can stand for a large cluster. Efficiency is the share of
the slots' time that is spent inside the objective. The study grows with the cluster.
"""

import argparse
import logging
import math
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

import metasearch as ms
from metasearch.engine.problem import Problem
from metasearch.support.progress import Progress
from metasearch.tuning.request import ProblemEntry, Request
from metasearch.tuning.study import run_study

BUDGET, FEATURES, SLOTS_PER_PROCESS = 10, 60, 8


class Sleeper:
    """Writes down when it slept."""

    def __init__(self, seconds, log):
        self.seconds, self.log = seconds, log

    def __call__(self, mask):
        if self.seconds:
            began = time.time()
            time.sleep(self.seconds)
            with self.log.open("a") as log:
                log.write(f"{began} {time.time()}\n")
        return np.sin(np.flatnonzero(mask) ** 2.0).sum() + np.sum(mask[1:] & mask[:-1])


class Uncached(ms.Function):
    """Every call sleeps: remembered scores would make most of these short runs free."""

    _cheap = True


class Stopwatch(Progress):
    def __init__(self):
        self.label, self.trials_began, self.trials_ended = None, math.nan, math.nan

    def begin(self, label, total, done=0):
        self.label = label
        if label == "Trials":
            self.trials_began = time.time()

    def advance(self, amount=1):
        if self.label == "Trials":
            self.trials_ended = time.time()


def timed_study(client, folder, storage, call_seconds, trials, in_flight):
    """The times at which the objective slept, and the spans of the trials and the whole study."""
    name, watch = uuid.uuid4().hex, Stopwatch()
    objective = Uncached(Sleeper(call_seconds, folder / name), FEATURES)
    request = Request(
        [ProblemEntry("sleeper", "tuning", Problem(objective))],
        storage or folder / f"{name}.db",
        study=name,
        budget=BUDGET,
        trials=trials,
        scheduler=client,
        in_flight=in_flight,
        progress=watch,
    )
    began = time.time()
    run_study(request)
    spans = (watch.trials_began, watch.trials_ended), (began, time.time())
    return np.loadtxt(folder / name) if call_seconds else None, *spans


def efficiency(sleeps, span, slots):
    return np.diff(np.clip(sleeps, *span)).sum() / (slots * (span[1] - span[0]))


def local_cluster(slots):
    processes = max(n for n in range(1, math.ceil(slots / SLOTS_PER_PROCESS) + 1) if not slots % n)
    return LocalCluster(
        n_workers=processes,
        threads_per_worker=slots // processes,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )


def main(arguments, folder):
    storage = arguments.storage
    ms.tune(ms.Function(np.sum, FEATURES), budget=BUDGET, trials=2, storage=folder / "warm.db")
    print("| Slots | Trials | Run, s | Study, s | Efficiency of trials | Of the whole study |")
    print("|---:|---:|---:|---:|---:|---:|")
    for slots in arguments.slots:
        trials = max(8, arguments.trials_per_slot * slots)
        # The stages around the trials do not shrink with the cluster, so small ones sleep less.
        run_seconds = arguments.run_seconds * min(1, slots / 8)
        with local_cluster(slots) as cluster, Client(cluster) as client:
            client.run(lambda: __import__("metasearch.tuning.cases") and None)
            in_flight = arguments.in_flight_per_slot and arguments.in_flight_per_slot * slots
            sleeps, *spans = timed_study(
                client, folder, storage, run_seconds / BUDGET, trials, in_flight
            )
            shares = " | ".join(f"{efficiency(sleeps, span, slots):.0%}" for span in spans)
            seconds = spans[1][1] - spans[1][0]
            print(f"| {slots} | {trials} | {run_seconds:.2f} | {seconds:.0f} | {shares} |")
            if slots == arguments.slots[-1]:
                _, (began, ended), _ = timed_study(client, folder, storage, 0, trials, in_flight)
    print(
        f"\nWith a free objective the writer takes {trials / (ended - began):.1f} trials a second."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--slots", type=int, nargs="+", default=[1, 4, 16, 32])
    parser.add_argument("--run-seconds", type=float, default=1.0, help="of one search")
    parser.add_argument("--trials-per-slot", type=int, default=6)
    parser.add_argument("--in-flight-per-slot", type=int, help="by default as `tune` chooses")
    parser.add_argument("--storage", help="a PostgreSQL URL; by default a temporary file")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
