"""A user's own function: in batches, by ask and tell, with noise, and on the command line."""

import json
import math
import shlex

import numpy as np
import pytest

import metasearch as ms
from metasearch.report.study.page import study_page
from metasearch.searchers import SEARCHERS

COUPLINGS = np.random.default_rng(0).integers(-9, 10, (16, 16))
MODULE = """
import numpy as np, metasearch as ms
def worth(mask): return np.arange(-3, 9) @ mask
objective = ms.Function(worth, 12, "maximize", feature_names=list("abcdefghijkl"))
"""


def energy(mask):
    return float(mask @ COUPLINGS @ mask)


def summary(result):
    return result.features, result.score, result.trace, result.calls, result.stop_reason


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("searcher", [None, *(name for name in SEARCHERS if name != "rfe")])
@pytest.mark.parametrize("holed", [False, True])
def test_batches_and_ask_and_tell_repeat_the_plain_search(searcher, holed):
    def score(mask):
        return math.nan if holed and mask.sum() > 5 else energy(mask)

    given = {"budget": 70, "seed": 3, "apart": [(0, 1)], "keep": [2]}
    if holed and searcher == "backward":
        given["max_features"] = 6
    plain = ms.search(ms.Function(score, 16), searcher, **given)
    batched = ms.Function(lambda masks: list(map(score, masks)), 16, batch=True)
    run, asked = ms.AskTell(16, searcher, **given), []
    while len(masks := run.ask()):
        assert (run.ask() == masks).all()
        asked += map(tuple, masks)
        run.tell(map(score, masks))
    assert summary(plain) == summary(run.result()) == summary(ms.search(batched, searcher, **given))
    assert len(set(asked)) == len(asked) == plain.calls


def test_a_mistake_in_telling_loses_nothing():
    run = ms.AskTell(16, "genetic", budget=40)
    for call, message in (run.result, "No subset has a score"), (lambda: run.tell([]), "`ask`"):
        with pytest.raises(ms.MetasearchError, match=message):
            call()
    masks = run.ask()
    for scores in [1.0], ["high"] * len(masks):
        with pytest.raises(ms.MetasearchError, match=r"one for each mask|must be numbers"):
            run.tell(scores)
    run.tell([None, *map(energy, masks[1:])])
    with pytest.warns(UserWarning, match="1 of"):
        so_far = run.result()
    assert (so_far.score, so_far.stop_reason) == (min(map(energy, masks[1:])), "running")


def test_an_enumeration_is_batched_and_a_wrong_length_is_explained():
    sizes = []
    batched = ms.Function(lambda masks: sizes.append(len(masks)) or masks.sum(1), 12, batch=True)
    assert ms.exhaustive(batched).score == 1 and np.median(sizes) > 10
    with pytest.raises(ms.MetasearchError, match="one for each mask"):
        ms.search(ms.Function(np.sum, 12, batch=True))


def test_several_starts_seed_a_population_and_other_searchers_take_the_best():
    starts = np.random.default_rng(1).random((3, 16)) < 0.5
    scored = []
    objective = ms.Function(lambda mask: scored.append(mask) or energy(mask), 16)
    bred = ms.search(objective, ms.Genetic(population_size=3), start=list(starts), budget=30)
    assert (np.array(scored[:3]) == starts).all()
    assert bred.shares[0] == pytest.approx(starts.mean(axis=0))
    scored.clear()
    spellings = [starts[0], np.flatnonzero(starts[1]).tolist(), starts[2].astype(int)]
    ms.search(objective, ms.HillClimb(p_mutate=1e-6), start=spellings, budget=4)
    assert (scored[3] != min(starts, key=energy)).sum() == 1


def noisy(log):
    rng = np.random.default_rng(0)
    return ms.Function(lambda mask: log.append(mask.sum() + rng.normal()) or log[-1], 8, name="n")


def test_noise_is_named_and_nothing_is_proven(tmp_path):
    for _ in range(2):  # The second time, from the cache.
        with pytest.warns(UserWarning, match="noisy.*nothing is proven"):
            best = ms.exhaustive(noisy([]), cache=tmp_path / "scores.db")
        assert not best.proven and best.bound == -math.inf
    with pytest.warns(UserWarning, match="noisy"):
        study = ms.tune(noisy([]), budget=30, trials=3, storage=tmp_path / "s.db", cache=False)
    assert not study.baseline.proven


def test_a_batch_that_rounds_in_single_precision_is_not_noisy():
    rounding = ms.Function(
        lambda masks: masks.sum(1) * (1 + 1e-7 * (len(masks) > 1)), 12, batch=True
    )
    assert ms.exhaustive(rounding).proven


def test_a_noisy_winner_is_reported_with_its_fresh_score():
    log = []
    with pytest.warns(UserWarning, match="noisy"):
        found = ms.search(noisy(log), budget=60)
    assert len(log) == 61 and found.score == log[-1] > min(log[:60]) == found.trace[-1][1]


def test_a_function_may_refuse_the_repeat():
    allowance = iter(range(20))
    assert (
        ms.search(ms.Function(lambda m: [next(allowance), energy(m)][1], 16), budget=20).calls == 20
    )


def test_a_known_optimum_is_the_baseline(tmp_path):
    objective = ms.Function(lambda mask: np.arange(-10, 20) @ mask, 30, "maximize")
    given = {"searchers": ["hill-climb"], "budget": 600, "trials": 4, "storage": tmp_path / "s.db"}
    study = ms.tune(objective, optimum=190, **given)
    assert (study.baseline.score, study.baseline.proven) == (190, False)
    assert study.plan.baseline_calls < 10 and "finds the optimum" in str(study)
    assert set(study.baseline.features) - {"x10"} == {f"x{k}" for k in range(11, 30)}
    beyond = ms.tune(objective, optimum=200, **given)
    assert beyond.comparison[0].gap == 10 and "given optimum" in study_page(beyond)
    with pytest.warns(UserWarning, match="better than the given optimum of 170"):
        assert str(ms.tune(objective, optimum=170, **given)).startswith("No verdict")
    for wrong, message in (0, "and the direction"), ([1, 2], "each problem"), (math.nan, "finite"):
        with pytest.raises(ms.MetasearchError, match=message):
            ms.tune(objective, optimum=wrong, **given)


def test_every_command_takes_a_function(site):
    (site / "mine.py").write_text(MODULE)
    (site / "costs.csv").write_text("".join(f"{name},1\n" for name in "abcdefghijkl"))
    problem = "--function mine:objective --apart K,l --drop j --costs costs.csv --max-cost 3"
    for line in "exhaustive --report r.html", "select --start a,b --jobs 2 --report r.html":
        done = site.run(f"{line} {problem} --json").ends()
        assert json.loads(done.out)["features"] == ["h", "i", "l"]
        assert "new rows" not in done.err + (site / "r.html").read_text()
    tuned = site.run(f"tune {problem} --optimum 17 --budget 20 --trials 3 --jobs 2").ends().out
    for line in tuned.splitlines():
        if "--function" in line:
            assert "17" in site.run("", *shlex.split(line)[1:], "--jobs", "1").ends().out
    assert tuned.count("--function") == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--function mine", "MODULE:NAME"),
        ("--function yours:objective", "no module 'yours'"),
        ("--function mine:objectiv", "Did you mean 'objective'"),
        ("--function mine:worth", "metasearch.Function(worth"),
        ("--function broken:objective", "No module named 'absent'"),
        ("--function absent/mine.py:objective", "missing"),
        ("--function mine:objective --target y", "--target is for a table"),
        ("--function mine:objective --out o.csv", "for a table"),
        ("--function mine:objective --apart a", "two or more"),
        ("--function mine:objective t.csv", "either a table"),
        ("", "either a table"),
    ],
)
def test_a_mistake_gets_one_message(site, words, message):
    (site / "mine.py").write_text(MODULE)
    (site / "broken.py").write_text("import absent")
    site.run(f"select {words}").refuses(message)
