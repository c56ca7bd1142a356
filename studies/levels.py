"""`select` on 15 numbers and categoricals of 1,000 levels: CPU time and memory of the command."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import arguments, header, row

#: Rows, categoricals, whether the target holds classes, and flags.
CASES = {
    "bic": (5000, 1, False, ""),
    "bic-tall": (50_000, 1, False, ""),
    "bic-three": (5000, 3, False, ""),
    "bic-too-tall": (200_000, 1, False, ""),
    "lda": (5000, 1, True, ""),
    "linear": (5000, 1, False, "--model linear"),
    "logistic": (5000, 1, True, "--model logistic"),
    "logit-bic": (5000, 1, True, "--objective bic"),
}


def made(n_rows, n_categoricals, classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 15)).round(4)).add_prefix("x")
    levels = [rng.permutation(np.arange(n_rows) % 1000) for _ in range(n_categoricals)]
    y = frame.x0 + frame.x1 + 2 * rng.normal(size=1000)[levels[0]] + rng.normal(size=n_rows)
    words = {f"z{k}": np.char.add("L", own.astype(str)) for k, own in enumerate(levels)}
    return frame.assign(**words, y=np.where(y > 0, "p", "q") if classes else y.round(4))


if __name__ == "__main__":
    header("case", "rows", "categoricals", "exit", "CPU seconds", "peak MB")
    for name in arguments(__doc__, CASES, data=False).parts:
        *shape, flags = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            made(*shape).to_csv(Path(folder) / "t.csv", index=False)
            words = f"-m metasearch select t.csv --target y {flags}".split()
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            child = subprocess.Popen([sys.executable, *words], cwd=folder, **quiet)
            _, status, used = os.wait4(child.pid, 0)
        seconds, code = used.ru_utime + used.ru_stime, os.waitstatus_to_exitcode(status)
        row(name, f"{shape[0]:,}", shape[1], code, f"{seconds:.0f}", used.ru_maxrss // 1024)
