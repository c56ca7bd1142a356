"""The public names, arguments, flags and JSON keys. Add to surface.txt; never remove from it."""

import dataclasses
import inspect
import json
from pathlib import Path

import pydantic
import typer
from helpers.processes import Child
from helpers.studies import command

import metasearch as ms
from metasearch.cli import app
from metasearch.engine.problem import Constraints

COMMANDS = {
    "select": ["demo", "--budget", "50", "--test-size", "0.3", "--top", "2"],
    "exhaustive": ["demo", "--max-features", "2", "--top", "2"],
    "tune": ["--max-features", "2", "--budget", "20", "--trials", "3", "--jobs", "1"],
    "studies": [],
    "check": ["config.json", "demo", "--jobs", "1"],
    "fit": ["demo", "--max-features", "2", "--cv", "2", "--out", "model.json"],
    "predict": ["model.json", "demo", "--out", "predictions.csv"],
}


def members(thing):
    if inspect.isfunction(thing):
        return list(inspect.signature(thing).parameters)
    own = [base for base in thing.__mro__ if base.__module__.startswith("metasearch")]
    names = [name for base in own for name in vars(base) if not name.startswith(("model_", "set_"))]
    if issubclass(thing, pydantic.BaseModel):
        return [*names, *thing.model_fields]
    if dataclasses.is_dataclass(thing):
        return names + [field.name for field in dataclasses.fields(thing)]
    return names + (
        [] if issubclass(thing, Exception) else list(inspect.signature(thing).parameters)
    )


def keys(value, prefix=""):
    if isinstance(value, list):
        return keys(value[0], prefix) if value else []
    items = value.items() if isinstance(value, dict) else ()
    return [
        name for key, inner in items for name in [prefix + key, *keys(inner, f"{prefix}{key}.")]
    ]


def surface(folder):
    found = {name: members(getattr(ms, name)) for name in ms.__all__}
    found["constraints"] = Constraints.__optional_keys__
    for name, known in typer.main.get_command(app).commands.items():
        found[f"metasearch {name}"] = [
            flag for one in known.params for flag in one.opts + one.secondary_opts
        ]
    ms.Config(ms.Anneal(warm_start="rfe"), 20).save(folder / "config.json")
    for name, words in COMMANDS.items():
        answer = json.loads(Child(folder, command(name, *words, "--json")).ends().out)
        answer |= {"inclusion": {}} if "inclusion" in answer else {}  # Its keys are features.
        found[f"JSON of {name}"] = keys(answer | {"ablation": []} if name == "tune" else answer)
    return [
        f"{owner}: {' '.join(sorted({name for name in names if not name.startswith('_')}))}".strip()
        for owner, names in found.items()
    ]


def test_the_public_surface_is_the_promised_one(tmp_path):
    promised = Path(__file__).with_name("surface.txt").read_text().splitlines()
    assert sorted(surface(tmp_path)) == sorted(promised)
