import gc
import os
from pathlib import Path

import pytest

from metasearch.kernels.allowance import ALLOWANCE

gc.set_threshold(50_000)  # Collecting seldom makes the imports and the tests quicker.
ALLOWANCE.end()  # Otherwise chance would decide which form of the kernels a test meets.

pytest_plugins = ["helpers.commands", "helpers.studies", "helpers.postgres"]

#: The public tables that tests ask for by name.
TABLES = "dna house_prices_213 house_prices_raw ionosphere musk saheart sonar spambase"


def pytest_collection_finish():
    """Spare each later collection of garbage a walk through all that the libraries hold."""
    gc.freeze()


@pytest.fixture(scope="session")
def public_data():
    """The folder of public reference tables; tests that need it skip without it."""
    folder = Path(os.environ.get("METASEARCH_DATA", "no-such-folder")).resolve()
    if not (folder / "optima.json").exists():
        pytest.skip("set METASEARCH_DATA to the folder of reference tables to run this test")
    if absent := [name for name in TABLES.split() if not (folder / f"{name}.csv").exists()]:
        pytest.skip(f"run studies/fetch_tables.py to add {', '.join(absent)} to METASEARCH_DATA")
    return folder
