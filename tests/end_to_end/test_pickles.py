"""Users' pickles name our classes by module, so those classes can never move."""

import io
import pickle

import numpy as np
import pytest
from helpers.tables import shops

import metasearch as ms

#: Add to this; never remove from it.
PINNED = {
    "config": ["Config", "TunedOn"],
    "data.encoder": ["Column", "Spelling"],
    "data.fitted_columns": ["Column", "Spelling"],
    "engine.result": ["Baseline", "Result", "Subset", "Weighted"],
    "estimators": ["SubsetClassifier", "SubsetRegressor"],
    "families.coefficients": ["Coefficients"],
    "models.encoder": ["Encoder"],
    "models.model": ["Model"],
    "models.penalised": ["Line"],
    "records.check": ["Check", "CheckResult"],
    "records.fitting": ["Point"],
    "records.outcome": ["Best", "BestSubset", "Change", "ComparisonRow", "Row", "SettingChange"],
    "records.selection": ["Estimate", "Scores"],
    "searchers.genetic": ["Genetic"],
    "selector": ["SearchSelector"],
}
NAMES = {(f"metasearch.{module}", name) for module, names in PINNED.items() for name in names}


def classes_in(thing):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(thing))).load()
    return {(module, name) for module, name in named if module.startswith("metasearch")}


@pytest.mark.parametrize("module, name", sorted(NAMES))
def test_a_pinned_class_is_still_found(module, name):
    assert isinstance(pickle.Unpickler(io.BytesIO()).find_class(module, name), type)


@pytest.mark.filterwarnings("ignore")
def test_todays_pickles_name_only_pinned_classes():
    frame = shops(60)
    X, y = frame.drop(columns="sales"), frame.sales
    fitted = [
        ms.SearchSelector(config=ms.Config(ms.Genetic(), 20)).fit(X, y),
        ms.SubsetRegressor(cv=2, interactions=True, keep=["area:region"]).fit(X, y),
        ms.SubsetRegressor(cv=2, family="poisson").fit(X, np.abs(y).round()),
        ms.SubsetClassifier("tree", cv=2).fit(X, y > y.median()),
    ]
    named = classes_in(fitted)
    assert len(named) > 10 and named <= NAMES
