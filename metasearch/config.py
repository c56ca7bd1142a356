"""A tuned searcher as plain, versioned JSON, and the default that ships with the package."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from typing import Any

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError

from metasearch.engine.problem import Problem
from metasearch.searchers import Anneal, Bayesian, Linkage, Searcher, kind_named
from metasearch.searchers.base import check_name, rescaled
from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.files import write_text

FORMAT_VERSION = 1
#: A width or budget this many times off the tuned one earns a warning.
_FAR = 3


class TunedOn(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    study: str
    problems: tuple[str, ...]
    objectives: tuple[str, ...]
    #: The number of searched features (the median, for several problems). Rates refer to it.
    width: PositiveInt


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    format_version: PositiveInt
    searcher: str
    parameters: dict[str, Any]
    budget: PositiveInt
    tuned_on: dict[str, Any] | None = None


@dataclass(frozen=True)
class Config:
    """A searcher with all its settings, its budget, and what it was tuned on.

    >>> from metasearch import Genetic
    >>> Config(Genetic(population_size=50), budget=5000).to_dict()["searcher"]
    'genetic'
    """

    searcher: Searcher
    budget: int
    tuned_on: TunedOn | None = None

    def __post_init__(self) -> None:
        require_whole("The budget", self.budget, 1)
        if not isinstance(self.searcher, Searcher):
            raise MetasearchError(
                f"A config needs a searcher such as Genetic(), not {self.searcher!r}."
            )
        check_name(type(self.searcher))

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "searcher": self.searcher.name,
            "parameters": self.searcher.model_dump(mode="json"),
            "budget": int(self.budget),
            "tuned_on": self.tuned_on and self.tuned_on.model_dump(mode="json"),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(path, json.dumps(self.to_dict(), indent=2) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Config":
        try:
            return cls.from_dict(json.loads(Path(path).read_bytes()))
        except OSError as error:
            raise MetasearchError(f"Cannot read the config {path}: {error.strerror}.") from error
        except MetasearchError as error:
            raise MetasearchError(f"{path}: {error}") from error
        except ValueError as error:
            raise MetasearchError(
                f"The config {path} is damaged: it is not JSON ({error}). Export it again."
            ) from error

    @classmethod
    def from_dict(cls, content: Any) -> "Config":
        if not isinstance(content, dict):
            raise MetasearchError("The config is damaged, or is none: it is not a JSON object.")
        version = content.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise MetasearchError(
                f"The config has format version {version}, from a newer metasearch. Upgrade to use "
                "it."
            )
        try:
            stored = _File.model_validate(content)
            searcher = kind_named(stored.searcher).model_validate(stored.parameters)
            tuned_on = None if stored.tuned_on is None else TunedOn.model_validate(stored.tuned_on)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the top level"
            raise MetasearchError(
                f"The config is damaged at {where}: {first['msg']}. Mend it, or export it again."
            ) from error
        return cls(searcher, stored.budget, tuned_on)


def searcher_for(config: Config, n_bits: int) -> Searcher:
    """Return the config's searcher, with its rates rescaled to a space of this width."""
    return rescaled(config.searcher, config.tuned_on.width if config.tuned_on else None, n_bits)


def mismatch_notes(config: Config, n_bits: int, budget: int, objective: str) -> list[str]:
    """Warn where a config is used far from what it was tuned for."""
    if config.tuned_on is None:
        return []
    sizes = ("features", config.tuned_on.width, max(n_bits, 1)), ("calls", config.budget, budget)
    differences = [
        f"{tuned:,} {what} and is used with {used:,}"
        for what, tuned, used in sizes
        if not 1 / _FAR < used / tuned < _FAR
    ]
    if objective not in config.tuned_on.objectives:
        differences.append(
            f"{' and '.join(config.tuned_on.objectives)} and is used for {objective}"
        )
    return [f"The config was tuned for {text}; the default may do better." for text in differences]


def default_searcher(problems: Sequence[Problem], budget: int) -> Searcher:
    """The shipped default, for one problem or for several at once.

    studies/default_recipe.py measures the alternatives to each line.
    """
    width = median_low(problem.space.n_bits for problem in problems)
    if all(problem.can_rank for problem in problems):
        if any(problem.space.cost_limit for problem in problems):
            return Linkage(warm_start="rfe")  # It weighs what a feature gives against its cost.
        return Anneal(warm_start="rfe")
    few_calls = min(max(500, 5 * width), 20 * width, 1000)
    return Bayesian() if budget <= few_calls else Linkage()
