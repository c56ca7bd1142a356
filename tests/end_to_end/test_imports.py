import subprocess
import sys

import pytest

HELP = """
from metasearch.cli import app
for words in ["--help"], ["tune", "--help"]:
    app(words, standalone_mode=False)
"""
SELECT = """
import numpy, metasearch as ms
ms.Config(ms.Genetic(), 30).save("config.json")
X = numpy.random.default_rng(0).normal(size=(30, 6))
ms.SearchSelector(config="config.json").fit(X[:, 1:], X[:, 0])
"""


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [(HELP, {"numpy", "pandas", "optuna", "numba"}), (SELECT, {"optuna", "plotly"})],
    ids=["help", "select"],
)
def test_heavy_libraries_load_only_when_needed(code, unwanted, tmp_path):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not unwanted & set(done.stdout.splitlines()[-1].split())
