import json

import numpy as np
import pytest

import metasearch as ms
from metasearch.config import TunedOn, searcher_for
from metasearch.searchers import SEARCHERS

TUNED = ms.Config(
    ms.HillClimb(p_mutate=0.02),
    1000,
    TunedOn(study="s", problems=("p",), objectives=("sum",), width=100),
)


@pytest.mark.parametrize("kind", SEARCHERS.values())
def test_a_config_round_trips_with_every_parameter(kind, tmp_path):
    config = ms.Config(kind(), 50)
    config.save(tmp_path / "config.json")
    assert ms.Config.load(tmp_path / "config.json") == config
    assert set(json.loads((tmp_path / "config.json").read_text())["parameters"]) == set(
        kind.model_fields
    )


def test_rates_keep_the_expected_flips_and_distant_use_is_mentioned(recwarn):
    assert searcher_for(TUNED, 400).p_mutate == pytest.approx(0.005)
    ms.search(ms.Function(np.sum, 120), TUNED)
    assert not recwarn
    ms.search(ms.Function(np.mean, 400), TUNED, budget=10)
    said = " ".join(str(warning.message) for warning in recwarn)
    assert all(words in said for words in ("100 features", "1,000 calls", "used for mean"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not JSON"),
        (json.dumps(TUNED.to_dict())[:40], "not JSON"),
        ("[]", "damaged"),
        (json.dumps(TUNED.to_dict() | {"format_version": 2}), "newer"),
        (json.dumps(TUNED.to_dict() | {"searcher": "os.system"}), "no searcher"),
        (json.dumps(TUNED.to_dict() | {"parameters": {"p_mutate": 7}}), "p_mutate"),
        (json.dumps(TUNED.to_dict() | {"parameters": {"p_mutat": 0.1}}), "p_mutat"),
        (json.dumps(TUNED.to_dict() | {"budget": 0}), "budget"),
    ],
)
def test_a_damaged_config_is_named(tmp_path, text, message):
    (tmp_path / "best.json").write_text(text)
    with pytest.raises(ms.MetasearchError, match=rf"best\.json.*{message}"):
        ms.Config.load(tmp_path / "best.json")


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    TUNED.save("~/config.json")
    assert ms.Config.load("~/config.json") == ms.Config.load(tmp_path / "config.json") == TUNED
