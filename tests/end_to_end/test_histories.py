"""A seed gives the history that it always gave."""

import json

import pytest
from helpers import histories

from metasearch.searchers import SEARCHERS

RECORDED = json.loads(histories.RECORDED.read_text())


def test_every_searcher_has_a_history():
    assert SEARCHERS.keys() <= histories.SEARCHERS.keys()


@pytest.mark.parametrize("name", histories.SEARCHERS)
def test_a_search_repeats_its_history(name):
    assert histories.searches(histories.SEARCHERS[name]) == RECORDED[name]


def test_a_study_repeats_its_history():
    assert histories.study() == RECORDED["study"]
