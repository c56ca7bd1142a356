"""Weights, groups, fit parameters and targets, against scikit-learn's own cross-validation."""

from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import polars
import pytest
from catboost import CatBoostRegressor
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, StackingRegressor, VotingRegressor
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.metrics import get_scorer, make_scorer, r2_score, silhouette_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import metasearch as ms

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
N = 90
X = pd.DataFrame(rng.normal(size=(N + 40, 4)) * [1, 5, 1, 9], columns=list("abcd"))
y = (X.b / 5 + X.d / 9 + rng.normal(size=len(X))).to_numpy()
X, X_val, y, y_val = X[:N], X[N:], y[:N], y[N:]
WEIGHTS, GROUPS = rng.exponential(size=N) ** 3, np.arange(N) % 9
MASK, CHOSEN, FOLDS = [0, 1, 0, 1], ["b", "d"], KFold(2)
GRID = [0.1, 30, 3000]
either_way = pytest.mark.parametrize("routing", [False, True])


def weighted(model):
    return model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)


def scorer(name="r2"):
    return get_scorer(name).set_score_request(sample_weight=True)


def scaled(model, weigh=False):
    return Pipeline([("s", StandardScaler().set_fit_request(sample_weight=weigh)), ("m", model)])


def plainly_scaled(model):
    return Pipeline([("s", StandardScaler()), ("m", model)])


def expected(model, target=y, cv=FOLDS, scoring=None, **params):
    scores = cross_val_score(
        model, X[CHOSEN], target, cv=cv, scoring=scoring, params=params, error_score="raise"
    )
    return pytest.approx(scores.mean(), abs=1e-9)


NESTED = {
    "search": lambda ridge, _: GridSearchCV(ridge, {"alpha": GRID}, cv=2),
    "search of a pipeline": lambda ridge, scale: GridSearchCV(
        scale(ridge), {"m__alpha": GRID}, cv=2
    ),
    "pipeline of a search": lambda ridge, scale: scale(GridSearchCV(ridge, {"alpha": GRID}, cv=2)),
    "vote": lambda ridge, scale: VotingRegressor([("one", scale(ridge)), ("two", ridge)]),
    "stack": lambda ridge, scale: StackingRegressor([("one", scale(ridge))], ridge, cv=2),
    "target": lambda ridge, scale: TransformedTargetRegressor(scale(ridge)),
}


@either_way
@pytest.mark.parametrize("make", NESTED.values(), ids=NESTED)
def test_weights_reach_nested_models_and_their_scorers(make, routing):
    # From scikit-learn 1.10, a scaler requests the weights of a user who turns routing on.
    scale = partial(scaled, weigh=routing and "enable_metadata_auto_requests" in get_config())
    with config_context(enable_metadata_routing=True):
        truth = expected(make(weighted(Ridge()), scale), scoring=scorer(), sample_weight=WEIGHTS)
    with config_context(enable_metadata_routing=routing):
        objective = ms.CrossValidated(
            make(Ridge(), plainly_scaled), X, y, FOLDS, sample_weight=WEIGHTS, error_score="raise"
        )
    assert objective(MASK) == truth


@pytest.mark.parametrize("wrap", [OneVsRestClassifier, partial(CalibratedClassifierCV, cv=2)])
def test_weights_reach_wrapped_classifiers(wrap):
    with config_context(enable_metadata_routing=True):
        model = wrap(scaled(weighted(LogisticRegression())))
        if isinstance(model, CalibratedClassifierCV):
            model.set_fit_request(sample_weight=True)
        truth = expected(model, y > 0, scoring=scorer("neg_log_loss"), sample_weight=WEIGHTS)
    model = wrap(plainly_scaled(LogisticRegression()))
    objective = ms.CrossValidated(model, X, y > 0, FOLDS, "neg_log_loss", sample_weight=WEIGHTS)
    assert objective(MASK) == truth


def test_weights_reach_a_model_that_knows_no_routing():
    model = CatBoostRegressor(4, depth=2, thread_count=1, verbose=0, allow_writing_files=False)
    search = GridSearchCV(model, {"depth": [2]}, cv=2, scoring="r2")
    scores = []
    for train, test in FOLDS.split(X):
        model.fit(X[CHOSEN].iloc[train], y[train], sample_weight=WEIGHTS[train])
        predicted = model.predict(X[CHOSEN].iloc[test])
        scores.append(r2_score(y[test], predicted, sample_weight=WEIGHTS[test]))
    objective = ms.CrossValidated(search, X, y, FOLDS, sample_weight=WEIGHTS, error_score="raise")
    assert objective(MASK) == pytest.approx(np.mean(scores))


def test_the_users_own_requests_are_honoured_and_told_apart():
    with config_context(enable_metadata_routing=True):
        unweighted = get_scorer("r2").set_score_request(sample_weight=False)
        cases = [
            (scaled(weighted(Ridge(30))), scorer()),
            (scaled(weighted(Ridge(30)), weigh=True), scorer()),
            (scaled(Ridge(30).set_fit_request(sample_weight=False)), scorer()),
            (scaled(weighted(Ridge(30))), unweighted),
            (weighted(Ridge(30)).set_score_request(sample_weight=False), None),
        ]
        prints = set()
        for model, scoring in cases:
            objective = ms.CrossValidated(model, X, y, FOLDS, scoring, sample_weight=WEIGHTS)
            assert objective(MASK) == expected(model, scoring=scoring, sample_weight=WEIGHTS)
            prints.add(objective._fingerprint())
    assert len(prints) == len(cases)


def test_metadata_under_other_names_pass_through_a_pipeline_and_the_selector():
    with config_context(enable_metadata_routing=True):
        model = Ridge(30).set_fit_request(sample_weight="fitting")
        scoring = get_scorer("r2").set_score_request(sample_weight="testing")
        given = {"fitting": WEIGHTS, "testing": WEIGHTS[::-1]}
        selector = ms.SearchSelector(model, cv=FOLDS, scoring=scoring, keep=CHOSEN, max_features=2)
        make_pipeline(selector, Ridge()).fit(X, y, **given)
        assert selector.result_.score == expected(model, scoring=scoring, **given)


@either_way
@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(Ridge(), {"alpha": GRID}, cv=GroupKFold(2)),
        make_pipeline(StandardScaler(), LassoCV(alphas=[0.01, 0.1, 0.3], cv=GroupKFold(2))),
    ],
)
def test_groups_reach_an_inner_splitter(model, routing):
    with config_context(enable_metadata_routing=True):
        truth = expected(model, cv=GroupKFold(2), groups=GROUPS)
    with config_context(enable_metadata_routing=routing):
        selector = ms.SearchSelector(model, cv=2, keep=CHOSEN, max_features=2)
        assert selector.fit(X, y, groups=GROUPS).result_.score == truth


@either_way
def test_a_scorer_gets_what_it_names(routing):
    def worst_group(truth, predicted, groups, price):
        return -pd.Series(price * (truth - predicted) ** 2).groupby(groups).mean().max()

    def function(model, X, y, groups, price):
        return worst_group(y, model.predict(X), groups, price)

    with config_context(enable_metadata_routing=True):
        requesting = make_scorer(worst_group).set_score_request(groups=True, price=True)
        truth = expected(Ridge(), y, GroupKFold(2), requesting, groups=GROUPS, price=WEIGHTS)
    for scoring in function, make_scorer(worst_group), requesting:
        with config_context(enable_metadata_routing=routing):
            objective = ms.CrossValidated(
                Ridge(), X, y, 2, scoring, groups=GROUPS, params={"price": WEIGHTS}
            )
        assert objective(MASK) == truth


def test_a_scorer_without_weights_earns_a_warning():
    selector = ms.SearchSelector(Ridge(), scoring="neg_max_error", budget=2)
    with pytest.warns(UserWarning, match="weights reach only the fits"):
        selector.fit(X, y, sample_weight=WEIGHTS)


@either_way
def test_lightgbm_stops_early_on_the_subsets_columns(routing):
    model = lightgbm.LGBMRegressor(
        n_estimators=60, learning_rate=0.6, min_child_samples=3, n_jobs=1, verbose=-1
    )
    usual = {"callbacks": [lightgbm.early_stopping(2, verbose=False)], "init_score": WEIGHTS / 99}
    truth = expected(model, eval_set=[(X_val[CHOSEN], y_val)], **usual)
    assert truth != expected(model, init_score=usual["init_score"])
    selector = ms.SearchSelector(model, cv=FOLDS, keep=CHOSEN, max_features=2)
    with config_context(enable_metadata_routing=routing):
        for given in {"eval_set": [(X_val, y_val)]}, {"eval_X": X_val.to_numpy(), "eval_y": y_val}:
            assert selector.fit(X, y, **given, **usual).result_.score == truth


def test_a_pipeline_transforms_the_validation_rows_if_asked_to():
    with config_context(enable_metadata_routing=True):
        model = HistGradientBoostingRegressor(
            learning_rate=0.9, early_stopping=True, n_iter_no_change=1, min_samples_leaf=3
        ).set_fit_request(X_val=True, y_val=True)
        model = make_pipeline(StandardScaler(), model, transform_input=["X_val"])
        objective = ms.CrossValidated(model, X, y, FOLDS, params={"X_val": X_val, "y_val": y_val})
        assert objective(MASK) == expected(model, X_val=X_val[CHOSEN], y_val=y_val)


def test_fit_parameters_are_part_of_the_fingerprint():
    model = lightgbm.LGBMRegressor()
    cases = [None, {"eval_set": [(X_val, y_val)]}, {"eval_set": [(X_val, -y_val)]}]
    assert len({ms.CrossValidated(model, X, y, params=one)._fingerprint() for one in cases}) == 3


@pytest.mark.parametrize(
    "model, given, message",
    [
        (None, {"eval_set": 1}, "no fit parameter 'eval_set'"),
        (Ridge(), {"sample_weights": WEIGHTS}, "Did you mean 'sample_weight'"),
        (plainly_scaled(lightgbm.LGBMRegressor()), {"eval_set": []}, "Write m__eval_set"),
        (lightgbm.LGBMRegressor(), {"eval_X": X_val[CHOSEN]}, "eval_X .* 2 columns, not 4"),
        (
            GridSearchCV(KNeighborsRegressor(), {"p": [1]}),
            {"sample_weight": WEIGHTS},
            "KNeighborsRegressor takes no sample weights",
        ),
    ],
)
def test_what_cannot_arrive_is_refused(model, given, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.SearchSelector(model).fit(X, y, **given)


class Survival(BaseEstimator):
    """Ranks rows by a regression on the times of those with an event."""

    def fit(self, X, y):
        self.line_ = Ridge().fit(X[y["event"]], y["time"][y["event"]])
        return self

    def score(self, X, y):
        return np.corrcoef(self.line_.predict(X), y["time"])[0, 1]


@pytest.mark.parametrize("as_frame", [False, True])
def test_survival_records_arrive_as_given(as_frame):
    records = np.array(list(zip(GROUPS > 1, y, strict=True)), [("event", "?"), ("time", "f8")])
    records = pd.DataFrame(records) if as_frame else records
    selector = ms.SearchSelector(Survival(), cv=FOLDS, max_features=2).fit(X, records)
    assert selector.result_.features == CHOSEN
    assert selector.result_.score == expected(Survival(), records)


def test_a_scorer_sees_the_targets_index():
    def scoring(model, X, y):
        return float(y.name == "price" and y.index.equals(X.index))

    table = X.set_axis(X.index + 500)
    target = pd.Series(y, table.index, name="price")
    model = make_pipeline(StandardScaler(), Ridge())
    assert ms.CrossValidated(model, table, target, scoring=scoring)(MASK) == 1


@pytest.mark.parametrize("insists", [False, True])
def test_clustering_needs_no_target(insists):
    def silhouette(model, X):
        return silhouette_score(X, model.predict(X))

    table, model = X.assign(c=X.c + 99 * (GROUPS % 2)), KMeans(2, n_init=1, random_state=0)
    scoring = (lambda model, X, y: silhouette(model, X)) if insists else silhouette
    result = ms.SearchSelector(model, cv=2, scoring=scoring, max_features=1).fit(table).result_
    truth = cross_val_score(model, table[["c"]], cv=2, scoring=silhouette).mean()
    assert (result.features, result.score) == (["c"], pytest.approx(truth))


def test_a_clustering_is_scored_against_words():
    words, model = np.where(X.d > 0, "high", "low"), KMeans(2, n_init=1, random_state=0)
    objective = ms.CrossValidated(model, X, words, FOLDS, "adjusted_rand_score")
    assert objective(MASK) == expected(model, words, scoring="adjusted_rand_score")


@pytest.mark.parametrize(
    "model, scoring, message",
    [(Ridge(), None, "Ridge requires y"), (KMeans(), "r2", "r2 needs a target")],
)
def test_a_missing_target_is_named(model, scoring, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.SearchSelector(model, scoring=scoring).fit(X)


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("estimator", [None, Ridge()])
def test_a_polars_frame_keeps_its_names(estimator, text):
    table = X.assign(d=np.where(X.d > 0, "high", "low")) if text else X
    frame = polars.from_pandas(table)
    selector = ms.SearchSelector(estimator, keep=["b"], max_features=2)
    selector.set_output(transform="polars").fit(frame, polars.Series("y", y))
    assert selector.result_.features == selector.get_feature_names_out().tolist() == CHOSEN
    assert selector.transform(frame).equals(frame.select(CHOSEN))
    with pytest.raises(ValueError, match="same order"):
        selector.transform(frame.select(list("dcba")))
