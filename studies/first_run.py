"""Whole commands on small tables: with no compiled kernel, run again, and after `compile`.

The unit is the time to start Python and import pandas and scikit-learn, taken before each command.
"""

import json
import os
import subprocess
import sys
import tempfile
from statistics import median

from common import arguments, header, row, timed

ROUNDS = 3
COMMANDS = [
    "select hitters.csv --target Salary",
    "exhaustive hitters.csv --target Salary --by-size",
    "exhaustive saheart.csv --target chd --objective bic",
    "select saheart.csv --target chd",
    "fit hitters.csv --target Salary --out model.json",
]


def python(words, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    command = [sys.executable, *words]
    return timed(
        lambda: subprocess.check_output(
            command, cwd=folder, env=environment, stderr=subprocess.DEVNULL
        )
    )


def words_of(line):
    words = [
        str(given.data.resolve() / word) if word.endswith(".csv") else word for word in line.split()
    ]
    return ["-m", "metasearch", *words]


def in_units(line, cache):
    """The command's time in units and in seconds."""
    unit = python(["-c", "import pandas, sklearn"], cache)[0]
    seconds = python(words_of(line), cache)[0]
    return seconds / unit, seconds


def answer(line, cache):
    return json.loads(python(words_of(f"{line} --json"), cache)[1]) | {"seconds": 0}


if __name__ == "__main__":
    given = arguments(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        compiled = f"{folder}/compiled"
        print(f"`compile` takes {python(['-m', 'metasearch', 'compile'], compiled)[0]:.0f} s.")
        header("command", "first, s", "first", "again", "after `compile`")
        for place, line in enumerate(COMMANDS):
            caches = (f"{folder}/{place}-{turn}" for turn in range(ROUNDS))
            rounds = [[in_units(line, one) for one in (new, new, compiled)] for new in caches]
            assert answer(line, f"{folder}/{place}") == answer(line, compiled)
            units = (median(units for units, _ in runs) for runs in zip(*rounds, strict=True))
            first = median(runs[0][1] for runs in rounds)
            row(f"`{line}`", f"{first:.1f}", *(f"{one:.1f}" for one in units))
