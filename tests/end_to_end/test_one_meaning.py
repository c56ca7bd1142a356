"""An argument has its effect or is warned of, and one problem has one answer."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers.commands import answer, run
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold

import metasearch as ms


def table(rows=150):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 8)).round(2)).add_prefix("x")
    return X, X.x0 + X.x1 + rng.normal(size=rows)


X, Y = table()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("select --objective bic --scoring r2", "--scoring has no effect"),
        ("exhaustive --objective projection --scoring r2 --jobs 1", "--scoring has no effect"),
        ("select --sheet first", "--sheet has no effect"),
        ("select --group-by g", "--group-by has no effect"),
        ("select --time-by g", "--time-by has no effect"),
        ("select --cv 3 --time-by g --shuffle", "--shuffle has no effect"),
        ("select --objective projection --model ridge", "'ridge' has no effect"),
        ("select --cache scores.db", "cache has no effect"),
        ("select --cv 3 --model tree --cache scores.db --no-cache", "--cache has no effect"),
        ("exhaustive --cv 3 --effort 2 --jobs 1", "sets no limit"),
        ("tune --objective aic --scoring r2 --trials 1 --budget 9 --jobs 1", "has no effect"),
        ("fit --model ridge --cv 2 --out model.json", "'ridge' has no effect"),
        ("fit --shuffle --cv 2 --out model.json", "--shuffle has no effect"),
        ("select --objective bic --scoring r2 --group-by g --test-size 0.3", None),
        ("select --cv 3 --shuffle --scoring r2 --group-by g", None),
        ("fit --scoring r2 --time-by g --cv 2 --out model.json", None),
    ],
)
def test_a_flag_without_effect_is_warned_of_and_one_with_effect_is_not(line, message, folder):
    X.assign(y=Y, g=np.arange(len(Y)) % 11).to_csv("table.csv", index=False)
    line += " table.csv --target y"
    notes = answer(line)["notes"]
    if message is None:
        assert notes == []
    else:
        assert message in notes[0] and f"Warning: {notes[0]}" in run(line).stderr


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: ms.SearchSelector(cv=10).fit(X, Y), "cv has no effect"),
        (lambda: ms.SearchSelector(criterion="bic", cv=-3).fit(X, Y), "cv has no effect"),
        (lambda: ms.SearchSelector(criterion="aic", cv=KFold()).fit(X, Y), "cv has no effect"),
        (lambda: ms.SearchSelector().fit(X, Y, groups=X.index % 9), "groups has no effect"),
        (lambda: ms.SubsetRegressor("ridge", cv=2).fit(X, Y), "'ridge' has no effect"),
        (lambda: ms.SubsetClassifier("logistic", cv=2).fit(X, Y > 0), "'logistic' has no effect"),
        (lambda: ms.search(ms.OLS(X, Y), cache="unused.db"), "cache has no effect"),
        (lambda: ms.exhaustive(ms.Function(np.sum, 3), effort=2), "sets no limit"),
    ],
)
def test_an_argument_without_effect_is_warned_of_where_it_was_passed(use, message):
    with pytest.warns(UserWarning, match=message) as caught:
        use()
    assert caught[0].filename == __file__


def test_arguments_that_are_used_are_not_warned_of():
    with warnings.catch_warnings(action="error"):
        assert ms.SearchSelector(criterion="bic").fit(X, Y).support_.sum() == 2
        ms.SearchSelector(cv=3).fit(X, Y > 0)
        ms.SearchSelector(criterion="projection", cv=3).fit(X, Y, groups=X.index % 9)


@pytest.mark.filterwarnings("ignore")
def test_a_logistic_regression_has_one_answer_however_it_is_asked_for():
    cancer, y = load_breast_cancer(return_X_y=True)
    cancer = cancer[:, :14]
    ways = ms.Logistic(cancer, y), ms.GLM(cancer, y, "binomial"), ms.GLM(cancer, y, "multinomial")
    results = [ms.search(objective) for objective in ways]
    results.append(ms.SearchSelector(criterion="bic").fit(cancer, y).result_)
    assert len({(result.calls, result.score) for result in results}) == 1


@pytest.mark.parametrize("scoring", ["recall", "precision", "f1", "average_precision"])
@pytest.mark.parametrize("labels", [(1, 2), (2, 1), (1, -1), (True, False), (1.0, 3.0)])
def test_a_scorer_has_the_positive_class_of_scikit_learn(scoring, labels):
    y = np.where(Y > 1.2, *labels)
    train, test = np.arange(100), np.arange(100, 150)
    settings = {"scoring": scoring, "keep": ["x0"], "max_features": 1}
    estimate = ms.SubsetClassifier("lda", cv=[(train, test)], **settings).fit(X, y).held_out_
    model = LinearDiscriminantAnalysis().fit(X[["x0"]][:100], y[train])
    assert estimate.selected == pytest.approx(get_scorer(scoring)(model, X[["x0"]][100:], y[test]))


def test_without_a_class_1_the_positive_class_is_named():
    with pytest.warns(UserWarning, match="recall takes 'yes' as positive"):
        ms.SubsetClassifier(scoring="recall", cv=2).fit(X, np.where(Y > 0, "yes", "no"))


def test_size_is_charged_also_where_losses_are_negative(monkeypatch):
    monkeypatch.setattr("metasearch.fitting.choice.WORTH_OF_SPARSITY", 50)
    model = ms.SubsetClassifier(scoring="positive_likelihood_ratio", cv=3).fit(X, Y > 0)
    assert len(model.front_) > 1 and max(point.loss for point in model.front_) < 0
    assert model.support_.sum() == model.front_[0].size


@pytest.mark.parametrize("flags", ["", "--family poisson", "--objective adj-r2 --penalty 0.1"])
@pytest.mark.parametrize("command", ["select", "exhaustive --jobs 1"])
def test_it_is_said_when_no_features_are_better(command, flags, folder):
    noise = np.random.default_rng(3).poisson(5, len(X))
    for y, is_noise in (noise, True), (np.exp(Y / 2).round(), False):
        X.assign(y=y).to_csv("table.csv", index=False)
        notes = answer(f"{command} table.csv --target y --task regression {flags}")["notes"]
        assert any("no features is better" in note for note in notes) == is_noise


@pytest.mark.parametrize("command", ["select", "exhaustive --jobs 1"])
def test_the_best_subsets_show_the_score_that_ranks_them(command, folder):
    X.assign(y=Y).to_csv("table.csv", index=False)
    line = f"{command} table.csv --target y --objective aic --penalty 4 --top 10"
    top = answer(line)["top"]
    ranked = [subset["score"] + 4 * len(subset["features"]) for subset in top]
    assert [subset["penalised_score"] for subset in top] == ranked == sorted(ranked)
    assert f"{ranked[4]:.6g}"[:6] in run(line).stdout


@pytest.mark.parametrize("seed", range(4))
def test_the_best_subsets_are_the_best_of_all_calls_with_the_front(seed):
    weights, scores = np.random.default_rng(seed).normal(size=14), {}

    def score(mask):
        return scores.setdefault(mask.tobytes(), float(mask @ weights))

    result = ms.search(ms.Function(score, 14), budget=30, front=60, top=10, seed=seed)
    assert [subset.score for subset in result.top] == sorted(scores.values())[:10]


def test_a_guess_about_a_column_is_in_the_notes(folder):
    X.assign(y=Y, share=[f"{n % 40}%" for n in X.index]).to_csv("table.csv", index=False)
    for line in "select", "exhaustive --jobs 1", "fit --cv 2 --out model.json":
        assert "Percentages" in answer(f"{line} table.csv --target y")["notes"][0]


def test_long_codes_in_a_category_with_a_gap_stay_apart():
    codes = pd.Categorical([10**17 + n % 3 if n else None for n in X.index])
    frame, y = X.assign(code=codes), Y + 5 * (X.index % 3)
    model = ms.SubsetRegressor(cv=2).fit(frame, y)
    assert "code=100000000000000001" in model.coef_names_ and model.score(frame, y) > 0.9
