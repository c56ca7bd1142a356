import pytest
from faults.studies import site

__all__ = ["site"]


@pytest.fixture
def storage(tmp_path):
    return tmp_path / "studies.db"
