"""`fit` and `select` for LightGBM beside the top k by gain, RFE, RFECV and Boruta.

Needs `lightgbm` and `boruta`; set OMP_NUM_THREADS=1. On each split, a peer may take as much CPU
time as the slowest of our commands. Each result is kept in --cache. `--budget 0` gives `select` its
own default. The manual uses three runs: --splits 1; then fit; then
select --budget 0 --splits 1 --tables ozone44,ionosphere,sonar.
"""

import contextlib
import io
import json
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from boosting_peers import PEERS, held_out_loss
from common import FRESH, arguments, header, row, table
from sklearn.model_selection import train_test_split

from metasearch.cli import app

#: The most training rows; at least 30% are for testing. `fit` was developed on none of the tables.
TABLES = {
    "diabetes64": 400,
    "ozone44": 400,
    "house_prices_213": 500,
    "ibk_temperature": 500,
    "sonar": 400,
    "ionosphere": 400,
    "musk": 400,
    "spambase": 2000,
    "dna": 300,
    "generated number": 500,
    "generated classes": 1000,
}
#: Ours are compared with these at the same size, and with the others at those peers' own.
RANKINGS, CHOOSERS = ("gain", "RFE"), ("gain", "RFECV", "Boruta")


def generated(classes):
    """Friedman's first function, a step and a switch, with 8 noisy copies and 24 noise columns."""
    rng = np.random.default_rng(FRESH + classes)
    X = rng.uniform(size=(5000, 32))
    X[:, 6] = X[:, 6] > 0.5
    a, b, c, d, e, step, switch, switched = X.T[:8]
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + 3 * (step > 0.7)
    y += 10 * (switch - 0.5) * (switched - 0.5) + rng.normal(0, 1.5, len(y))
    copies = X[:, [0, 0, 1, 2, 3, 3, 3, 4]] + rng.normal(0, 0.1, (len(y), 8))
    return rng.permutation(np.hstack([X, copies]), axis=1), y > np.median(y) if classes else y


@cache
def split(name, number, folder):
    """Training rows, test rows, and whether the target holds classes."""
    X, y = generated("classes" in name) if name.startswith("generated") else table(folder, name)
    if classes := len(np.unique(y)) <= 3:
        y = np.unique(y, return_inverse=True)[1]
    X, X_test, y, y_test = train_test_split(
        np.asarray(X),
        y,
        train_size=min(TABLES[name], int(0.7 * len(y))),
        random_state=FRESH + number,
        stratify=y if classes else None,
    )
    return X, y, X_test, y_test, classes


def command(words, X, y, classes):
    """Run a command on a file of these rows. It is told to judge by the loss, as the peers are."""
    with tempfile.TemporaryDirectory() as folder:
        path, printed = f"{folder}/table.csv", io.StringIO()
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False)
        flags = ["--target", "y", "--model", "lightgbm", "--json"]
        flags += ["--task", "classification" if classes else "regression"]
        if words.startswith("fit"):
            flags += ["--out", f"{folder}/model.json"]
        elif classes:
            flags += ["--scoring", "neg_log_loss"]
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(io.StringIO()):
            app([*words.split(), path, *flags], standalone_mode=False)
    return {"columns": [int(name[1:]) for name in json.loads(printed.getvalue())["features"]]}


def measure(path, method):
    if not path.exists():
        began = time.process_time()
        found = method() | {"seconds": time.process_time() - began}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(found))
    return json.loads(path.read_text())


def run(name, number, commands, given):
    """Each method's size and seconds on one split, and the log of our losses over the peers'."""
    X, y, _, _, classes = rows = split(name, number, given.data)

    def path(method):
        return given.cache / method / f"{name}-{number}.json"

    found = {
        words: measure(path(words), partial(command, words, X, y, classes)) for words in commands
    }
    seconds = max(one["seconds"] for one in found.values())
    for peer, method in PEERS.items():
        found[peer] = measure(path(peer), partial(method, X, y, classes, seconds))

    log_loss_of = cache(lambda *columns: np.log(held_out_loss(columns, *rows)))
    for words in commands:
        ours = found[words]["columns"]
        rivals = [found[peer]["order"][: len(ours)] for peer in RANKINGS]
        rivals += [found[peer]["columns"] for peer in CHOOSERS]
        found[words]["excess"] = [log_loss_of(*ours) - log_loss_of(*other) for other in rivals]
    return found


def report(runs, commands):
    """`runs` has each table's splits. A standard error is over the tables' paired means."""

    def means(method, measured):
        return np.array(
            [np.mean([measured(one[method]) for one in own], axis=0) for own in runs.values()]
        )

    def size(found):
        return len(found.get("columns", ()))

    rivals = [f"{peer}, same size" for peer in RANKINGS] + [
        f"{peer}, own size" for peer in CHOOSERS
    ]
    excess = {words: 100 * means(words, lambda found: found["excess"]) for words in commands}
    header("Method", "Features", "Seconds", *rivals)
    for method in [*commands, *PEERS]:
        cells = [
            f"{by_table.mean():+.1f} ± {by_table.std(ddof=1) / len(by_table) ** 0.5:.1f}"
            for by_table in (excess[method].T if method in excess else ())
        ]
        seconds = means(method, lambda found: found["seconds"]).mean()
        count = means(method, size).mean()  # A mere ranking has none.
        row(method, f"{count:.0f}" if count else "", f"{seconds:.0f}", *cells)
    for words in commands:
        header(words, "Features", *rivals)
        for name, count, cells in zip(runs, means(words, size), excess[words], strict=True):
            row(name, f"{count:.0f}", *(f"{cell:+.1f}" for cell in cells))


def main():
    given = arguments(
        __doc__,
        ["fit", "select"],
        cache=Path(tempfile.gettempdir(), "boosting"),
        tables=",".join(TABLES),
        splits=2,
        max_features=8,
        budget=80,
    )
    plain = {
        "fit": "fit",
        "select": f"select --budget {given.budget}" if given.budget else "select",
    }
    limits = "", f" --max-features {given.max_features}"
    commands = [plain[part] + limit for part in given.parts for limit in limits]
    X = np.random.default_rng(0).normal(size=(60, 3))
    for classes in False, True:  # Libraries and kernels load before any clock runs.
        for part in given.parts:
            command(f"{part} --cv 2", X, (X[:, 0] > 0) * 1 if classes else X.sum(axis=1), classes)
    runs = {name: [] for name in given.tables.split(",")}
    for number in range(given.splits):
        for name, own in runs.items():
            own.append(run(name, number, commands, given))
    report(runs, commands)


if __name__ == "__main__":
    main()
