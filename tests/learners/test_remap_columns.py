"""What an estimator says about columns, against one that is built by hand for the subset."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingRegressor, StackingRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor

import metasearch as ms

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
N = 120
FRAME = pd.DataFrame(
    {
        "a": 50 * rng.normal(size=N),
        "b": rng.integers(0, 6, N),
        "c": rng.integers(0, 5, N),
        "d": rng.integers(0, 4, N),
    }
)
y = (FRAME.a / 50 + FRAME.b % 2 + 2 * (FRAME.c % 2) - FRAME.d + rng.normal(size=N) / 4).to_numpy()
WORDS = FRAME.assign(c=np.array(list("pqrst"))[FRAME.c])
SUBSETS = [list(one) for size in (1, 2, 3, 4) for one in itertools.combinations("abcd", size)]
SOME = [list(one) for one in ("acd", "bd", "bc")]
FOLDS = KFold(2)
Boosting = partial(HistGradientBoostingRegressor, max_iter=3, min_samples_leaf=5, max_depth=2)
LightGBM = partial(
    LGBMRegressor, n_estimators=4, min_child_samples=5, min_data_per_group=5, n_jobs=1, verbose=-1
)
CatBoost = partial(
    CatBoostRegressor, 4, depth=2, thread_count=1, verbose=0, allow_writing_files=False
)


def positions(subset, names):
    """Return where those of the one-letter `names` that the subset has are in it."""
    return [subset.index(name) for name in names if name in subset]


def values_for(subset, values):
    """Take the subset's entries from `values`, which has one for each column of the table."""
    return [values["abcd".index(name)] for name in subset]


def assert_agrees(
    model, by_hand, table=FRAME, subsets=SOME, array=False, params=None, own_params=lambda _: {}
):
    """Check that `model` scores each subset as the model `by_hand(subset)` does."""

    def given(columns):
        return table[columns].to_numpy(float) if array else table[columns]

    objective = ms.CrossValidated(
        model, given(list(table)), y, FOLDS, params=params, error_score="raise"
    )
    for subset in subsets:
        X, scores = given(subset), []
        for train, test in FOLDS.split(X):
            rows = X if array else X.iloc
            fitted = by_hand(subset).fit(rows[train], y[train], **own_params(subset))
            scores.append(fitted.score(rows[test], y[test]))
        assert objective(table.columns.isin(subset)) == pytest.approx(np.mean(scores)), subset


def scaled_and_encoded(scaled, encoded, remainder="passthrough"):
    steps = [("scale", StandardScaler(), scaled), ("encode", OneHotEncoder(), encoded)]
    return make_pipeline(ColumnTransformer(steps, remainder=remainder), Ridge(30))


@pytest.mark.parametrize(
    "scaled, encoded, array",
    [
        ([0], [2], True),
        (["a"], ["c"], False),
        (slice(0, 1), [-2], False),
        (slice("a", "a"), np.array([False, False, True, False]), False),
        (lambda X: [0], pd.Index(["c"]), False),
    ],
)
def test_a_column_transformer_selects_from_the_whole_table(scaled, encoded, array):
    assert_agrees(
        scaled_and_encoded(scaled, encoded),
        lambda subset: scaled_and_encoded(positions(subset, "a"), positions(subset, "c")),
        subsets=SUBSETS if array else SOME,
        array=array,
    )


def test_a_subset_that_leaves_the_model_no_column_has_no_score():
    objective = ms.CrossValidated(scaled_and_encoded([0], [2], "drop"), FRAME, y, FOLDS)
    assert np.isnan(objective([0, 1, 0, 1]))
    assert ms.search(objective).features == ["a", "c"]


def test_the_steps_of_a_column_transformer_and_its_remainder_follow():
    def model(encoded, levels, bins):
        encoder = ("encode", OneHotEncoder(categories=levels), encoded)
        return make_pipeline(
            ColumnTransformer([encoder], remainder=KBinsDiscretizer(bins)), Ridge()
        )

    levels, bins = {"c": list(range(5)), "b": list(range(6))}, {"a": 7, "d": 2}
    assert_agrees(
        model(["c", "b"], list(levels.values()), list(bins.values())),
        lambda s: model(
            positions(s, "cb"),
            [levels[n] for n in "cb" if n in s],
            [bins[n] for n in "ad" if n in s] or 2,
        ),
    )


def test_a_single_column_stays_a_vector():
    from sklearn.feature_extraction.text import CountVectorizer

    def model(column):
        counts = ("counts", CountVectorizer(analyzer="char"), column)
        return make_pipeline(ColumnTransformer([counts], remainder="passthrough"), Ridge())

    assert_agrees(model(2), lambda subset: model("c" if "c" in subset else []), WORDS)


@pytest.mark.parametrize(
    "categorical, table",
    [([2], FRAME), (["c"], FRAME), ([False, False, True, False], FRAME), (["c"], WORDS)],
)
def test_categorical_features_follow(categorical, table):
    assert_agrees(
        Boosting(categorical_features=categorical),
        lambda subset: Boosting(categorical_features=positions(subset, "c") or None),
        table,
    )


def test_constraints_follow():
    assert_agrees(
        Boosting(monotonic_cst={"a": -1, "d": 1}, interaction_cst=[{0, 2}, {1}]),
        lambda s: Boosting(
            monotonic_cst=values_for(s, [-1, 0, 0, 1]),
            interaction_cst=[group for group in (positions(s, "ac"), positions(s, "b")) if group],
        ),
    )
    tree = partial(DecisionTreeRegressor, max_depth=3, random_state=0)
    signs = [-1, 0, 0, 1]
    assert_agrees(
        tree(monotonic_cst=signs), lambda s: tree(monotonic_cst=values_for(s, signs)), array=True
    )


@pytest.mark.parametrize("array", [False, True])
def test_a_later_step_means_the_columns_that_it_would_get_from_the_whole_table(array):
    def model(encoded, categorical):
        first = ColumnTransformer([("order", OrdinalEncoder(), encoded)], remainder="passthrough")
        last = Boosting(categorical_features=categorical or None)
        return make_pipeline(first, FunctionTransformer(np.abs), last)

    by_dtype = [2, 1] if array else make_column_selector("[bc]")
    assert_agrees(
        model(by_dtype, [0 if array else 1]),
        lambda s: model(
            positions(s, "cb" if array else "bc"), [int("b" in s and not array)] * ("c" in s)
        ),
        array=array,
    )


def test_settings_follow_inside_searches_and_ensembles():
    def model(scaled, encoded, categorical):
        grid = {"model__categorical_features": [categorical or None]}
        searched = GridSearchCV(Pipeline([("model", Boosting())]), grid, cv=2)
        voters = [("linear", scaled_and_encoded(scaled, encoded)), ("searched", searched)]
        return VotingRegressor(voters)

    assert_agrees(
        model([0], [2], [1]),
        lambda s: model(positions(s, "a"), positions(s, "c"), positions(s, "b")),
        FRAME,
        SOME[1:],
    )


@pytest.mark.parametrize("categorical", [[2], ["c"]])
def test_catboost_follows(categorical):
    assert_agrees(
        CatBoost(cat_features=categorical, monotone_constraints="0:-1,3:1"),
        lambda s: CatBoost(
            cat_features=positions(s, "c"), monotone_constraints=values_for(s, [-1, 0, 0, 1])
        ),
        WORDS,
    )


def test_catboost_follows_in_a_pipeline_and_by_fit_parameters():
    assert_agrees(
        Pipeline([("model", CatBoost(monotone_constraints=[-1]))]),
        lambda s: CatBoost(
            cat_features=positions(s, "c"), monotone_constraints=values_for(s, [-1, 0, 0, 0])
        ),
        WORDS,
        params={"model__cat_features": [2]},
    )


@pytest.mark.parametrize("signs", [[-1, 0, 0, 1], "-1,0,0,1"])
def test_lightgbm_follows(signs):
    assert_agrees(
        LightGBM(monotone_constraints=signs, interaction_constraints="[0,2],[1,3]"),
        lambda s: LightGBM(
            monotone_constraints=values_for(s, [-1, 0, 0, 1]),
            interaction_constraints=[
                group for group in (positions(s, "ac"), positions(s, "bd")) if group
            ],
        ),
        params={"categorical_feature": ["c"]},
        own_params=lambda subset: {"categorical_feature": positions(subset, "c")},
    )


@pytest.mark.parametrize(
    "model, message",
    [
        (scaled_and_encoded(["aa"], [2]), "'scale' of ColumnTransformer.*Did you mean 'a'"),
        (Boosting(categorical_features=[4]), "no position 4 among 4 columns"),
        (Boosting(monotonic_cst=[1, 0]), "monotonic_cst.* 2 values for 4 columns"),
        (
            make_pipeline(
                FunctionTransformer(lambda X: np.c_[X, X]), Boosting(categorical_features=[2])
            ),
            "FunctionTransformer.* does not say which columns",
        ),
        (
            StackingRegressor([("r", Ridge())], Boosting(monotonic_cst=[1] * 5), passthrough=True),
            "passthrough=True",
        ),
    ],
)
def test_a_setting_that_cannot_follow_is_refused(model, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.CrossValidated(model, FRAME, y)


def test_the_users_estimator_is_left_as_it_was():
    model = scaled_and_encoded([0], [2])
    before = repr(clone(model))
    selector = ms.SearchSelector(model, cv=FOLDS, budget=4, drop=["b"]).fit(FRAME, y)
    subset = selector.get_feature_names_out().tolist()
    by_hand = scaled_and_encoded(positions(subset, "a"), positions(subset, "c"))
    assert repr(model) == before
    assert selector.result_.score == pytest.approx(
        cross_val_score(by_hand, FRAME[subset], y, cv=FOLDS).mean()
    )


def test_only_problems_with_positions_lose_their_old_scores():
    """The fingerprints hold nothing further unless the estimator gives positions."""
    from metasearch.learners.learner import Learner

    def further(model):
        return Learner(model, FRAME, {"sample_weight": np.ones(N)}).identity()

    assert further(scaled_and_encoded([0], ["c"])) and further(Boosting(categorical_features=[2]))
    assert not further(scaled_and_encoded(["a"], make_column_selector("c")))
    assert not further(Boosting()) and not further(make_pipeline(StandardScaler(), Ridge()))


@pytest.mark.parametrize("table", [FRAME, WORDS])
def test_the_final_model_of_a_subset_regressor_follows(table):
    model = Boosting(categorical_features=[2], monotonic_cst=[0, 0, 0, 1])
    fitted = ms.SubsetRegressor(model, cv=2, keep=["c", "d"], max_features=2).fit(table, y)
    X = pd.get_dummies(table[["c"]], dtype=float).assign(d=table.d)
    by_hand = Boosting(
        categorical_features=[0] if table is FRAME else None,
        monotonic_cst=[0] * (X.shape[1] - 1) + [1],
    )
    assert fitted.predict(table) == pytest.approx(by_hand.fit(X, y).predict(X))


@pytest.mark.parametrize("table", [FRAME, FRAME.to_numpy()])
def test_catboosts_categories_become_levels_in_a_subset_regressor(table):
    fitted = ms.SubsetRegressor(CatBoost(cat_features=[2]), cv=2, keep=[2, 3], max_features=2)
    X = np.c_[np.eye(5)[FRAME.c], FRAME.d]
    assert fitted.fit(table, y).predict(table) == pytest.approx(CatBoost().fit(X, y).predict(X))
