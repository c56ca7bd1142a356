"""Tiny studies to disturb, and the steps that a child process takes to run them."""

import itertools
import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy
from helpers.processes import Child, wait_for

import metasearch as ms

TRIALS, PAUSED_AFTER = 14, 3
STORAGE = "studies/metasearch.db"
TUNE = f"tune t.csv --target y --budget 12 --trials {TRIALS} --jobs 1 --in-flight 4 --study s"


class Puzzle:
    """An objective that misbehaves once a file in its folder says how."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def __setstate__(self, state):
        self.__dict__.update(state)
        with (self.folder / "arrivals").open("a") as arrivals:
            print(os.getpid(), file=arrivals)

    def __call__(self, mask):
        if (self.folder / "raise").exists():
            raise ZeroDivisionError("no luck")
        if (self.folder / "crash").exists():
            os._exit(1)
        while (self.folder / "hang").exists():
            (self.folder / f"hanging-{os.getpid()}").touch()
            time.sleep(0.02)
        return float(np.sin(np.flatnonzero(mask) ** 2.0).sum() + np.sum(mask[1:] & mask[:-1]))


def tune_puzzle(folder, **settings):
    objective = ms.Function(Puzzle(folder), n_features=30)
    usual = {"budget": 12, "trials": TRIALS, "in_flight": 4, "study": "s"}
    return ms.tune(objective, storage=Path(folder) / STORAGE, **usual | settings)


def puzzle(**settings):
    return partial(_puzzle_as_command, settings)


def _puzzle_as_command(settings):
    from metasearch.cli.running import as_command

    as_command(lambda: tune_puzzle(Path.cwd(), **settings))()


def command(line, *words):
    return partial(_command, [*line.split(), *map(str, words)])


def _command(words):
    from metasearch.cli import main

    sys.argv = ["metasearch", *words]
    main()


def in_mid_study(action):
    """Act when `PAUSED_AFTER` trials are stored and the next is about to be."""
    inserts = itertools.count()

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "before_cursor_execute")
    def watch(_connection, _cursor, statement, *_):
        if statement.startswith("INSERT INTO trials ") and next(inserts) == PAUSED_AFTER:
            action()


def _pause():
    Path("paused").touch()
    wait_for(lambda: not Path("paused").exists())


def answer(study):
    """All that a disturbance must not change."""
    return study.trials, study.config.to_dict(), study.comparison


class Site:
    """A folder with a table in it, and the processes that were started there."""

    def __init__(self, folder):
        self.folder, self.database, self._children = folder, folder / STORAGE, []
        folder.mkdir()
        rng = np.random.default_rng(0)
        X = rng.normal(size=(60, 20))
        table = np.c_[X, X[:, :5].sum(axis=1) + 2 * rng.normal(size=60)]
        header = ",".join([*(f"x{k}" for k in range(20)), "y"])
        np.savetxt(folder / "t.csv", table, delimiter=",", header=header, comments="")

    def __truediv__(self, name):
        return self.folder / name

    def start(self, *steps):
        self._children.append(Child(self.folder, *steps))
        return self._children[-1]

    def run(self, line, *words):
        return self.start(command(line, *words))

    def paused(self, *steps):
        child = self.start(partial(in_mid_study, _pause), *steps)
        return child.until((self / "paused").exists)

    def go_on(self):
        (self / "paused").unlink()

    def hanging(self):
        return [int(path.name.partition("-")[2]) for path in self.folder.glob("hanging-*")]

    def study(self, name="s"):
        return ms.load_study(name, self.database)

    def close(self):
        for child in self._children:
            child.clear_away()


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path / "site")
    yield made
    made.close()


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The answers of `TUNE` and of the puzzle on one core."""
    answers = {}
    for name, step in ("table", command(TUNE)), ("puzzle", puzzle()):
        calm = Site(tmp_path_factory.mktemp("undisturbed") / "site")
        calm.start(step).ends()
        answers[name] = answer(calm.study())
    return answers
