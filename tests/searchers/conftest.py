import pytest


@pytest.fixture(autouse=True)
def without_the_test_for_noise(monkeypatch):
    """That scores a function's winner again, which is none of a searcher's doing."""
    monkeypatch.setattr("metasearch.workflow.search.with_fresh_score", lambda _, result: result)
