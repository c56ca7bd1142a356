"""Offsets, exposures, strata and AICc, from the objective to `predict`, against statsmodels."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers.commands import answer, run
from helpers.enumerated import Enumeration, assert_that_the_tree_loses_no_subset, scored_by_itself
from helpers.exact_oracle import FAMILIES, objective_of, outcome
from statsmodels.tools.eval_measures import aicc

import metasearch as ms
from metasearch.families import family_named, survival
from metasearch.families.target import Target
from metasearch.fitting.dataset_fit import load_for_fit
from metasearch.models.folds import EncodedTable, Fold
from metasearch.support.progress import Progress
from metasearch.workflow.problem.options import ProblemOptions, ValidationOptions

pytestmark = pytest.mark.filterwarnings("ignore")
FEATURES = ["a", "b", "c", "tracker"]
#: A family, and the flags beside it.
KINDS = [
    ("gaussian", "--offset known"),
    ("binomial", "--offset known"),
    ("poisson", "--offset known"),
    ("poisson", "--exposure years"),
    ("poisson", "--offset known --exposure years"),
    ("cox", "--offset known"),
    ("cox", "--strata site"),
    ("cox", "--strata site --offset known"),
]
every_kind = pytest.mark.parametrize(("family", "flags"), KINDS)


def table(family, flags, seed=2, rows=240, sites=4):
    """The target depends on a and b. The tracker only follows the offsets and the sites."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(2), columns=list("abc"))
    site = rng.integers(sites, size=rows)
    known = {"known": rng.normal(1, 1, rows).round(2), "years": rng.lognormal(1, 1, rows).round(2)}
    known["site"] = np.char.add("s", site.astype(str))
    frame = frame.assign(**{name: values for name, values in known.items() if name in flags})
    hidden = offsets(frame) + (np.linspace(-2, 2, sites)[site] if "site" in frame else 0)
    frame["tracker"] = (hidden + rng.normal(size=rows) / 2).round(2)
    linear = (0.8 * frame.a - 0.7 * frame.b + hidden - 1).to_numpy()
    if family == "poisson":
        return frame.assign(y=rng.poisson(np.exp(linear)))
    if family == "cox":  # Some times tie. If most did, Breslow's rule would bias the effects.
        times = np.ceil(300 * rng.exponential(np.exp(-linear)))
        return frame.assign(y=times, event=1 * (rng.random(rows) < 0.7))
    return frame.assign(y=outcome(family, linear, rng)[0])


def offsets(frame):
    return np.zeros(len(frame)) + frame.get("known", 0) + np.log(frame.get("years", 1))


def by_statsmodels(family, frame, features):
    X, offset = frame[list(features)], np.asarray(offsets(frame))
    if family == "cox":
        strata = frame.get("site")
        return sm.PHReg(frame.y, X, frame.event, strata=strata, offset=offset, ties="breslow").fit()
    if family == "gaussian":
        return sm.OLS(frame.y - offset, sm.add_constant(X)).fit()
    kind = sm.families.Binomial if family == "binomial" else sm.families.Poisson
    return sm.GLM(frame.y, sm.add_constant(X), kind(), offset=offset).fit(tol=1e-12)


def bics(family, frame):
    size = frame.event.sum() if family == "cox" else len(frame)
    subsets = [one for count in range(1, 5) for one in combinations(FEATURES, count)]
    fits = {subset: by_statsmodels(family, frame, subset) for subset in subsets}
    return {subset: len(fit.params) * np.log(size) - 2 * fit.llf for subset, fit in fits.items()}


def problem(family, flags, frame):
    frame.to_csv("table.csv", index=False)
    return f"table.csv --target y --family {family} {flags} {'--event event' * (family == 'cox')}"


@every_kind
def test_every_subset_has_the_bic_of_statsmodels(family, flags, folder):
    frame = table(family, flags)
    found = answer(f"exhaustive {problem(family, flags, frame)} --top 15 --jobs 1")
    scores = {tuple(subset["features"]): subset["score"] for subset in found["top"]}
    assert scores == pytest.approx(bics(family, frame), abs=1e-5)
    assert found["proven"] and found["features"] == ["a", "b"]


@every_kind
def test_without_the_flag_the_tracker_is_chosen(family, flags, folder):
    frame = table(family, flags).drop(columns=["known", "years", "site"], errors="ignore")
    assert "tracker" in answer(f"select {problem(family, '', frame)}")["features"]


@every_kind
def test_the_printed_coefficients_and_held_out_scores_have_them_too(family, flags, folder):
    frame = table(family, flags)
    printed = run(f"select {problem(family, flags, frame)}").stdout
    assert f"{np.asarray(by_statsmodels(family, frame, 'ab').params)[-1]:.4f}" in printed
    estimate = answer(f"select {problem(family, flags, frame)} --outer-folds 3")["held_out"]
    scores = estimate["scores"][estimate["metric"]]
    assert scores["selected"] > scores["constant"]
    assert scores["selected"] == pytest.approx(scores["regularised"], rel=0.1)


@pytest.mark.parametrize("seed", range(12))
def test_a_proof_loses_no_subset(seed):
    """Some tables are tall or have equal rows, which the proof thins or merges."""
    rng, family = np.random.default_rng(seed), ["binomial", "poisson", "cox"][seed % 3]
    rows = 1200 if seed >= 9 else 150
    X = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 6))
    X = 1.0 * (X > 0) if seed % 2 else X
    offset = rng.choice([-2.0, 0, 3], rows) * (4 if seed == 9 else 1)
    y, event = outcome(family, X @ rng.normal(size=6) / 3 + offset, rng)
    strata = rng.integers(3 + 5 * seed, size=rows) if family == "cox" else None
    criterion, weights = ["bic", "aicc"][seed // 3 % 2], rng.integers(1, 3, rows)
    objective = ms.GLM(
        X, y, family, criterion, event=event, offset=offset, strata=strata, freq_weights=weights
    )
    assert_that_the_tree_loses_no_subset(Enumeration(scored_by_itself(objective)), 2)


def test_matched_pairs_and_strata_without_events():
    frame = table("cox", "site", rows=300, sites=120)
    assert not frame.groupby("site").event.max().all()
    frame["per_site"] = frame.groupby("site").a.transform("mean")
    objective = ms.GLM(
        frame[["a", "b", "per_site"]], frame.y, "cox", "aic", event=frame.event, strata=frame.site
    )
    expected = 4 - 2 * by_statsmodels("cox", frame, "ab").llf
    assert objective([1, 1, 0]) == pytest.approx(expected, abs=1e-6)
    assert objective([1, 1, 1]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "flags", ["--strata code", "--strata left,right", "--strata left --strata right"]
)
def test_strata_are_labels_as_written_and_several_columns_are_crossed(flags, folder):
    frame = table("cox", "site")
    number = frame.site.str[1].astype(int)
    labels = {
        "code": np.array(["1.1", "1.10", "1.2", "1.20"])[number],
        "left": number // 2,
        "right": number % 2,
    }
    named = frame.drop(columns="site").assign(**{k: v for k, v in labels.items() if k in flags})
    found = answer(f"select {problem('cox', flags, named)}")
    assert found["score"] == pytest.approx(min(bics("cox", frame).values()))


def test_a_missing_stratum_is_refused(folder):
    frame = table("cox", "").assign(site=["NA", *[1, 2] * 119, 1])
    assert "missing in 1 row" in run(f"select {problem('cox', '--strata site', frame)}", 2).stderr
    with pytest.raises(ms.MetasearchError, match="stratum is missing"):
        ms.GLM(frame[["a"]], frame.y, "cox", event=frame.event, strata=[np.nan, *"a" * 239])


def test_rows_that_are_set_aside_are_whole_pairs(folder):
    frame = table("cox", "").assign(site=np.arange(240) // 2)
    frame.to_csv("table.csv", index=False)
    options = ProblemOptions(target=["y"], event="event", strata=["site"])
    _, holdout = load_for_fit("table.csv", options, ValidationOptions(0.2), 0, Progress())
    [(train, test)] = holdout.splits
    assert len(test) == 48 and not set(train // 2) & set(test // 2)


def test_an_offset_must_be_a_number_only_in_the_rows_that_count():
    frame = table("poisson", "known")
    X, y, weights = frame[["a"]], frame.y, 1 * (frame.index > 0)
    with_row = ms.GLM(
        X, y, "poisson", offset=frame.known.where(weights > 0, -np.inf), freq_weights=weights
    )
    assert with_row([1]) == ms.GLM(X[1:], y[1:], "poisson", offset=frame.known[1:])([1])
    for offset in pd.to_timedelta(frame.known, "D"), np.ma.masked_less(frame.known, 0):
        with pytest.raises(ms.MetasearchError, match="The offset"):
            ms.GLM(X, y, "poisson", offset=offset)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_a_constant_in_the_offset_changes_nothing(family):
    frame = table(family, "known")
    X, event = frame[FEATURES], frame.get("event")
    near, far = (ms.GLM(X, frame.y, family, event=event, offset=frame.known + c) for c in (0, 900))
    assert far([1, 1, 0, 1]) == pytest.approx(near([1, 1, 0, 1]), abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_aicc_is_that_of_statsmodels(family):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(40, 3))
    y, event = outcome(family, X[:, 0], rng)
    count = {"cox": 3, "multinomial": 8}.get(family, 4)
    log_likelihood = count - objective_of(family, X, y, event, "aic")([1, 1, 1]) / 2
    expected = aicc(log_likelihood, 40 if event is None else event.sum(), count)
    assert objective_of(family, X, y, event, "aicc")([1, 1, 1]) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(6))
def test_aicc_is_proven_on_few_rows_where_large_models_have_none(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(12 + seed, 10))
    objective = ms.OLS(X, X[:, :5].sum(axis=1) + rng.normal(size=len(X)) / 3, "aicc")
    scores = [objective([mask >> bit & 1 for bit in range(10)]) for mask in range(1, 1024)]
    proof = ms.exhaustive(objective)
    assert proof.proven and proof.score == pytest.approx(np.nanmin(scores))


@every_kind
def test_fit_finds_the_effects_and_its_saved_model_predicts_with_them(family, flags, folder):
    frame = table(family, flags, rows=600)
    found = answer(f"fit {problem(family, flags, frame)} --cv 3 --out model.json")
    assert found["features"] == ["a", "b"]
    expected, slopes = (
        by_statsmodels(family, frame, "ab"),
        [t["coefficient"] for t in found["coefficients"]],
    )
    assert slopes == pytest.approx(np.asarray(expected.params)[-2:], rel=0.15)

    new = table(family, flags, seed=1, rows=20).drop(columns=["y", "site"], errors="ignore")
    new.to_csv("new.csv", index=False)
    run("predict model.json new.csv --out predictions.csv")
    predicted = pd.read_csv("predictions.csv").iloc[:, -1]
    linear = found["intercept"] + new[["a", "b"]] @ slopes + offsets(new)
    links = {"gaussian": linear, "binomial": 1 / (1 + np.exp(-linear))}
    assert predicted.tolist() == pytest.approx(links.get(family, np.exp(linear)).tolist())
    model = ms.load_model("model.json")
    method = model.predict if model.classes is None else lambda X: model.predict_proba(X)[:, 1]
    assert method(new[model.features]) == pytest.approx(predicted.to_numpy())
    if family != "cox":
        assert found["intercept"] == pytest.approx(expected.params.iloc[0], abs=0.15)


def fold_of(family, frame):
    """A fold that trains and tests on every row."""
    kind, rows = family_named(family), np.arange(len(frame))
    y = kind.encode_target(
        Target(frame.y, frame.get("event"), frame.get("site")).checked(len(rows))
    )
    return Fold(
        EncodedTable.of(frame[FEATURES], y, kind, offsets=np.asarray(offsets(frame))), rows, rows
    )


@every_kind
def test_the_regression_and_its_projections_are_those_of_statsmodels(family, flags):
    frame = table(family, flags)
    fold, exact = fold_of(family, frame), {"ridge": 1e-12, "gain": 1e-13}
    regression = fold.regression
    whole = regression.fit(regression.null_fit(), **exact)
    expected = np.asarray(by_statsmodels(family, frame, FEATURES).params)[-4:]
    assert fold.in_table_units(whole, slice(None)).coef[:, 0] == pytest.approx(expected, abs=1e-5)

    # Under a canonical link, projecting the full fit gives the subset's own fit. For Cox the
    # baseline hazard is held fixed, and it is the fit of a Poisson regression with that offset.
    linear = whole.linear_predictors(regression.X)
    projection = regression.projection_onto(linear, [0, 3])
    part = projection.fit(projection.null_fit(), **exact)
    if family == "cox":
        at_risk = regression.mean(linear + regression.offsets)[:, 0] / np.exp(linear[:, 0])
        used, X = at_risk > 0, sm.add_constant(regression.X[:, [0, 3]])
        fit = sm.GLM(
            frame.event[used], X[used], sm.families.Poisson(), exposure=at_risk[used]
        ).fit()
        assert part.coef[:, 0] == pytest.approx(fit.params.to_numpy()[1:], abs=1e-5)
    else:
        expected = by_statsmodels(family, frame, ["a", "tracker"]).params.to_numpy()[1:]
        assert fold.in_table_units(part, [0, 3]).coef[:, 0] == pytest.approx(expected, abs=1e-5)


@every_kind
def test_the_strongest_lasso_is_the_least_that_leaves_every_column_out(family, flags):
    regression = fold_of(family, table(family, flags)).regression
    null, penalty = regression.null_fit(), regression.strongest_lasso()
    above, below = (regression.fit(null, lasso=penalty * factor) for factor in (1.01, 0.99))
    assert not above.coef.any() and below.coef.any()


def test_what_a_feature_has_in_common_within_a_stratum_changes_no_fit(folder):
    frame = table("cox", "site")
    shifted = frame.assign(a=frame.a + frame.site.map({"s0": 9, "s1": -4}).fillna(0))
    fits = [
        answer(f"fit {problem('cox', '--strata site', one)} --cv 3 --out model.json")
        for one in (frame, shifted)
    ]
    plain, moved = ([point["loss"] for point in fit["front"][:2]] for fit in fits)
    assert moved == pytest.approx(plain, rel=1e-6)


def test_the_model_without_features_has_the_exposure(folder):
    frame = table("poisson", "years").assign(y=lambda frame: (frame.years * 40).round())
    line = f"fit {problem('poisson', '--exposure years', frame)} --test-size 0.3 --out model.json"
    assert -answer(line)["held_out"]["scores"]["neg_mean_poisson_deviance"]["constant"] < 0.05


def test_predict_needs_each_exposure_and_takes_zero(folder):
    frame = table("poisson", "years")
    run(f"fit {problem('poisson', '--exposure years', frame)} --cv 3 --out model.json")
    assert json.loads(Path("model.json").read_text())["exposure"]["name"] == "years"
    model, new = ms.load_model("model.json"), frame.iloc[[0, 0, 0]]
    zero, one, two = model.predict(new.assign(years=[0, 1, 2]))
    assert zero == 0 and two == pytest.approx(2 * one)
    for rows, message in [
        (new.drop(columns="years"), "lacks years"),
        (new.assign(years=[1, None, 1]), "years is missing in 1 row, first in row 2"),
        (new.assign(years=[1, 1, -1]), "years is negative"),
    ]:
        rows.to_csv("new.csv", index=False)
        assert message in run("predict model.json new.csv --out out.csv", code=2).stderr
    Path("new.csv").write_text(new.head(1).to_csv(index=False) + "," * (new.shape[1] - 1))
    found = answer("predict model.json new.csv --out out.csv")
    assert found["rows"] == 2 and "every cell is empty" in found["notes"][0]


def test_a_study_and_its_check_keep_the_flags(folder):
    flags = "--strata site --offset known"
    frame = table("cox", flags)
    line = f"tune {problem('cox', flags, frame)} --budget 8 --trials 2 --jobs 1"
    assert answer(line)["baseline"]["score"] == pytest.approx(min(bics("cox", frame).values()))
    assert flags in run(line).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--exposure known", "is 0 or less in"),
        ("--exposure years --family gaussian", "--exposure is for --family poisson"),
        ("--strata site", "needs --event"),
        ("--strata site --family poisson", "--strata is for --family cox"),
        ("--offset known --family multinomial", "not multinomial"),
        ("--offset known --task classification", "classes"),
        ("--offset site", "must be numbers"),
        ("--offset known --offset years", "--offset takes one column"),
        ("--offset y", "different columns"),
        ("--offset known --objective cv", "with an offset or exposure is scored by"),
        ("--offset known --model forest", "forest takes neither"),
    ],
)
def test_flags_that_cannot_apply_are_refused(flags, message, folder):
    table("poisson", "known years site").to_csv("table.csv", index=False)
    assert message in run(f"select table.csv --target y {flags}", code=2).stderr


def test_an_exposure_given_as_an_offset_is_noticed(folder):
    frame = table("poisson", "years").eval("years = 12 * years")
    notes = answer(f"select {problem('poisson', '--offset years', frame)}")["notes"]
    assert any("Pass an exposure as --exposure" in note for note in notes)


@pytest.mark.parametrize("seed", range(5))
def test_scores_of_risks_compare_rows_only_within_a_stratum(seed):
    rng = np.random.default_rng(seed)
    times, risks, strata = rng.integers(9, size=(3, 60)) + 1
    events, weights = rng.random(60) < 0.6, rng.random(60)
    outcomes = survival.as_outcomes(times, events, strata)
    together = strata[:, None] == strata
    later = (times[:, None] < times) | (times[:, None] == times) & ~events
    pairs = np.outer(weights * events, weights) * together * later
    right = (np.sign(risks[:, None] - risks) + 1) / 2
    concordance = survival.concordance(outcomes, risks, weights)
    assert concordance == pytest.approx((pairs * right).sum() / pairs.sum())
    parts = [
        survival.RiskSets(survival.as_outcomes(times[own], events[own]), weights[own]).deviance(
            risks[own]
        )
        for own in np.unique(together, axis=0)
    ]
    assert survival.RiskSets(outcomes, weights).deviance(risks) == pytest.approx(sum(parts))
