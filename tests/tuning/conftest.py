import pytest

import metasearch as ms


@pytest.fixture
def storage(tmp_path):
    return tmp_path / "studies.db"


@pytest.fixture
def annealing_default(monkeypatch):
    """A default that is quick, and easy to beat where good subsets are nearly full."""
    for module in "tuning.runner", "tuning.check", "workflow.method":
        monkeypatch.setattr(f"metasearch.{module}.default_searcher", lambda *_: ms.Anneal())
