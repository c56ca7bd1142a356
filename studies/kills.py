"""Kill `metasearch tune` outright at random points, run it again, and compare with a calm run.

    python studies/kills.py [--rounds 50] [--seed 0]

The rounds take turns at the four stages, and every fifth uses worker processes. Commands are forked
from this process, so that a kill falls in the study and not in its imports.
"""

import argparse
import multiprocessing
import os
import random
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil

import metasearch as ms
from metasearch.cli import main as metasearch

STAGES = ("baseline", "trials", "confirmation", "export")
TRIALS = 16
PATIENCE = 300


def write_table(path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 6)) @ rng.normal(size=(6, 30)) + rng.normal(size=(100, 30))
    table = np.c_[X, X[:, :10].sum(axis=1) + 4 * rng.normal(size=100)]
    header = ",".join([*(f"x{k}" for k in range(30)), "y"])
    np.savetxt(path, table, delimiter=",", header=header, comments="")


def tune(folder, jobs):
    words = f"--target y --budget 100 --trials {TRIALS} --jobs {jobs} --study s --out best.json"
    os.setsid()
    os.chdir(folder)
    log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    sys.argv = ["metasearch", "tune", "../table.csv", "--storage", "s.db", *words.split()]
    metasearch()


def start(folder, jobs):
    folder.mkdir(exist_ok=True)
    process = multiprocessing.get_context("fork").Process(target=tune, args=(folder, jobs))
    process.start()
    return process


def count(folder, rows):
    """Read-only, so that recovering from the kill is left to the command."""
    # A journal is there only while a new file is switched to WAL, and a reader cannot undo it.
    if not (folder / "s.db").exists() or (folder / "s.db-journal").exists():
        return 0
    uri = f"{(folder / 's.db').as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True, timeout=PATIENCE)) as database:
        return database.execute(f"SELECT COUNT(*) FROM {rows}").fetchone()[0]


def stage_of(folder):
    if not count(folder, "studies"):
        return 0
    if count(folder, "trials") < TRIALS:
        return 1
    return 2 + count(folder, "study_system_attributes WHERE key = 'metasearch:outcome'")


def await_stage(process, folder, stage):
    while process.is_alive() and stage_of(folder) < stage:
        time.sleep(0.01)
    return time.monotonic()


def answer(process, folder):
    process.join(PATIENCE)
    if process.exitcode != 0:
        process.kill()
        sys.exit(f"The command failed:\n{(folder / 'log').read_text()}")
    study = ms.load_study("s", folder / "s.db")
    return study.trials, study.comparison, (folder / "best.json").read_bytes()


def undisturbed(folder, jobs):
    """The answer, and the seconds of each stage."""
    process = start(folder, jobs)
    times = [await_stage(process, folder, stage) for stage in range(len(STAGES))]
    process.join(PATIENCE)
    seconds = [end - began for began, end in pairwise([*times, time.monotonic()])]
    return answer(process, folder), seconds


def in_session(leader):
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == leader and process.status() != psutil.STATUS_ZOMBIE:
                yield process


def left_behind(leader):
    give_up = time.monotonic() + 60
    while (living := list(in_session(leader))) and time.monotonic() < give_up:
        time.sleep(0.05)
    for process in living:
        process.kill()
    return len(living)


def killed(root, jobs, stage, delay):
    """The folder and process of a run that was killed, not one that ended first."""
    while True:
        folder = Path(tempfile.mkdtemp(dir=root))
        process = start(folder, jobs)
        await_stage(process, folder, stage)
        time.sleep(delay)
        process.kill()
        process.join()
        if process.exitcode < 0:
            return folder, process
        delay /= 2


def run_rounds(root, rounds, rng):
    write_table(root / "table.csv")
    table = np.loadtxt(root / "table.csv", delimiter=",", skiprows=1)
    for module in "tuning.tables", "report.study.text":
        __import__(f"metasearch.{module}")
    ms.tune(ms.OLS(table[:, :-1], table[:, -1]), budget=10, trials=2, storage=root / "warm.db")

    plan = [(2 if number % 5 == 4 else 1, number % len(STAGES)) for number in range(rounds)]
    calm = {jobs: undisturbed(root / f"calm-{jobs}", jobs) for jobs in {jobs for jobs, _ in plan}}
    kills, matches, running, orphans = Counter(), Counter(), 0, 0
    for jobs, aim in plan:
        folder, process = killed(root, jobs, aim, rng.uniform(0, calm[jobs][1][aim]))
        stage = STAGES[stage_of(folder)]
        orphans += left_behind(process.pid)
        running += count(folder, "trials WHERE state != 'COMPLETE'")
        kills[stage] += 1
        matches[stage] += answer(start(folder, jobs), folder) == calm[1][0]

    print("| Stage | Kills | Same trials and config |\n|---|---:|---:|")
    for stage in STAGES:
        print(f"| {stage} | {kills[stage]} | {matches[stage]} |")
    print(f"\n{matches.total()} of {rounds} matched the undisturbed run.")
    print(f"Trials left running: {running}. Processes left behind: {orphans}.")
    return matches.total() == rounds and not running and not orphans


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not run_rounds(Path(scratch), arguments.rounds, random.Random(arguments.seed)))
