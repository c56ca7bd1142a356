"""`help()` is enough to use every public name: its numpydoc docstring is complete and true."""

import dataclasses
import doctest
import inspect
import re
from functools import cached_property

import numpy as np
import pandas as pd
import pydantic
import pytest
from numpydoc.docscrape import NumpyDocString

import metasearch as ms
from metasearch.engine.problem import Constraints
from metasearch.engine.result import Baseline, Subset, Weighted
from metasearch.searchers import SEARCHERS

#: The public names, and the classes that users only get back.
PUBLIC = {name: getattr(ms, name) for name in ms.__all__} | {
    cls.__name__: cls for cls in (Baseline, Subset, Weighted)
}
CLASSES = {name: thing for name, thing in PUBLIC.items() if inspect.isclass(thing)}


def our_bases(cls):
    return [base for base in cls.__mro__ if base.__module__.startswith("metasearch")]


def public_members(cls):
    """Return the public methods and properties that our own classes define on `cls`, by name."""
    return {
        name: getattr(cls, name)
        for base in our_bases(cls)
        for name, member in vars(base).items()
        if name == "__call__" or not name.startswith("_")
        if inspect.isfunction(member)
        or isinstance(member, classmethod | staticmethod | property | cached_property)
        if not hasattr(pydantic.BaseModel, name) or name == "__call__"
    }


DOCUMENTED = PUBLIC | {
    f"{owner}.{name}": member
    for owner, cls in CLASSES.items()
    for name, member in public_members(cls).items()
}
CALLABLES = [name for name, thing in DOCUMENTED.items() if callable(thing)]
FUNCTIONS = [name for name in CALLABLES if name not in CLASSES]


def docstring(name):
    """Return what `help()` shows. A method may inherit its docstring, but a class may not."""
    thing = DOCUMENTED[name]
    text = thing.__doc__ if name in CLASSES else inspect.getdoc(thing)
    return inspect.cleandoc(text or "")


def entries(name, *sections):
    """Return the entries of these sections by name. An entry `X, y` counts for both."""
    parsed = NumpyDocString(docstring(name))
    return {
        entry_name.strip().lstrip("\\*"): entry
        for section in sections
        for entry in parsed[section]
        for entry_name in entry.name.split(",")
    }


def has_fields(thing):
    return inspect.isclass(thing) and (
        dataclasses.is_dataclass(thing) or issubclass(thing, pydantic.BaseModel)
    )


def arguments(thing):
    """Return the names of the public arguments or fields."""
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return set()
    if inspect.isclass(thing) and issubclass(thing, pydantic.BaseModel):
        names = thing.model_fields
    else:
        names = inspect.signature(thing).parameters
    return {name for name in names if name != "self" and not name.startswith("_")}


def declared_attributes(cls):
    """Return the names that the class has, annotates, or gives to its instances."""
    names = set(dir(cls))
    for base in our_bases(cls):
        names |= set(inspect.get_annotations(base))
        names |= set(re.findall(r"\bself\.(\w+)", inspect.getsource(base)))
    return names


@pytest.fixture(scope="module")
def fitted_attributes():
    """The names that end in `_` on each fitted estimator, by the estimator's name."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["a", "b", "c"])
    y = X["a"] + np.random.default_rng(1).normal(size=60)
    estimators = (
        ms.SearchSelector().fit(X, y),
        ms.SubsetRegressor(cv=2).fit(X, y),
        ms.SubsetClassifier(cv=2).fit(X, y > 0),
    )
    return {
        type(estimator).__name__: {name for name in dir(estimator) if re.match(r"[^_].*_$", name)}
        for estimator in estimators
    }


@pytest.mark.parametrize("name", DOCUMENTED)
def test_there_is_a_summary(name):
    assert "".join(NumpyDocString(docstring(name))["Summary"])


@pytest.mark.parametrize("name", CALLABLES)
def test_every_argument_is_described(name):
    thing = DOCUMENTED[name]
    sections = ["Parameters", "Other Parameters"]
    if has_fields(thing):
        sections.append("Attributes")
    described = {key for key, entry in entries(name, *sections).items() if entry.desc}
    assert arguments(thing) - described == set()


@pytest.mark.parametrize("name", CALLABLES)
def test_every_described_argument_exists(name):
    accepted = arguments(DOCUMENTED[name])
    if "constraints" in accepted:
        accepted |= Constraints.__optional_keys__
    assert set(entries(name, "Parameters", "Other Parameters")) - accepted == set()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_what_a_function_returns_is_described(name):
    returns_something = inspect.signature(DOCUMENTED[name]).return_annotation not in (None, "None")
    assert bool(entries(name, "Returns", "Yields")) == returns_something


@pytest.mark.parametrize("name", CLASSES)
def test_the_described_attributes_exist_and_include_the_fitted_ones(name, fitted_attributes):
    described = {key for key, entry in entries(name, "Attributes").items() if entry.desc}
    fitted = fitted_attributes.get(name, set())
    assert fitted - described == set()
    assert set(entries(name, "Attributes")) - fitted - declared_attributes(CLASSES[name]) == set()


@pytest.mark.parametrize("searcher", SEARCHERS.values())
def test_a_searchers_stated_defaults_are_its_defaults(searcher):
    for setting, entry in entries(searcher.__name__, "Parameters").items():
        if "default=" in entry.type:
            stated = eval(entry.type.partition("default=")[2])
            assert stated == searcher.model_fields[setting].default, setting


@pytest.mark.parametrize("name", PUBLIC)
def test_there_are_examples(name):
    assert any(">>>" in line for line in NumpyDocString(docstring(name))["Examples"])


@pytest.mark.parametrize(
    "name", [name for name, thing in DOCUMENTED.items() if ">>>" in (thing.__doc__ or "")]
)
def test_docstring_examples(name, tmp_path, monkeypatch):
    """They run in an empty folder, and make their own imports."""
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(docstring(name), {}, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0
