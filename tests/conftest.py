import gc
import os
from pathlib import Path

import pytest

from metasearch.kernels.allowance import ALLOWANCE

ALLOWANCE.end()  # Otherwise chance would decide which form of the kernels a test meets.

pytest_plugins = ["helpers.commands", "helpers.studies", "helpers.postgres"]


def pytest_collection_finish():
    """Spare each later collection of garbage a walk through all that the libraries hold."""
    gc.freeze()


@pytest.fixture(scope="session")
def public_data():
    """The folder of public reference tables; tests that need it skip without it."""
    folder = Path(os.environ.get("METASEARCH_DATA", "no-such-folder")).resolve()
    if not (folder / "optima.json").exists():
        pytest.skip("set METASEARCH_DATA to the folder of reference tables to run this test")
    return folder
