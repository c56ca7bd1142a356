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
_MISMATCH_FACTOR = 3


class TunedOn(BaseModel):
    """The study, problems and objectives that a config was tuned on."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    study: str
    problems: tuple[str, ...]
    objectives: tuple[str, ...]
    #: The number of searched features (the median, for several problems). Rates refer to it.
    width: PositiveInt


class _ConfigFile(BaseModel):
    """The JSON object in a config's file, as docs/formats.md describes it."""

    model_config = ConfigDict(extra="forbid", strict=True)

    format_version: PositiveInt
    searcher: str
    parameters: dict[str, Any]
    budget: PositiveInt
    tuned_on: dict[str, Any] | None = None


@dataclass(frozen=True)
class Config:
    """A searcher with all its settings, its budget, and what it was tuned on.

    A study's `config` is one. Pass it to `search` in place of a searcher, or to an estimator as
    `config`. Its file is plain, versioned JSON, with no code, import path or pickle.

    Parameters
    ----------
    searcher : Searcher
        The searcher, with its settings.
    budget : int
        The number of calls that a search with this config gets, unless it is given another budget.
    tuned_on : TunedOn, default=None
        What it was tuned on, which `tune` fills in: the name of the `study`, the names of its
        `problems` and `objectives`, and their `width` in searched features. With it, rates per bit
        are rescaled to the problem at hand, and a very different problem brings a warning.

    Attributes
    ----------
    searcher, budget, tuned_on
        As given. They cannot be changed.

    Examples
    --------
    >>> import metasearch as ms
    >>> ms.Config(ms.Genetic(population_size=20), budget=100).save("config.json")
    >>> config = ms.Config.load("config.json")
    >>> config.searcher.population_size
    20
    >>> ms.search(ms.Function(sum, 30), config).calls
    100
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
        if not isinstance(self.tuned_on, TunedOn | None):
            object.__setattr__(self, "tuned_on", TunedOn.model_validate(self.tuned_on))

    def to_dict(self) -> dict[str, Any]:
        """Return the config as the JSON object that `save` writes.

        Returns
        -------
        dict
            With the keys "format_version", "searcher" (its name), "parameters" (its settings),
            "budget" and "tuned_on".

        Examples
        --------
        >>> import metasearch as ms
        >>> content = ms.Config(ms.RFE(), budget=50).to_dict()
        >>> content["searcher"], content["parameters"]
        ('rfe', {'step': 0.2})
        """
        return {
            "format_version": FORMAT_VERSION,
            "searcher": self.searcher.name,
            "parameters": self.searcher.model_dump(mode="json"),
            "budget": int(self.budget),
            "tuned_on": self.tuned_on.model_dump(mode="json") if self.tuned_on else None,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the config to a JSON file, for `Config.load` and the commands' `--config`.

        Parameters
        ----------
        path : str or path-like
            The file to write. One that exists is replaced.

        Examples
        --------
        >>> import metasearch as ms
        >>> ms.Config(ms.Anneal(), budget=500).save("config.json")
        """
        write_text(path, json.dumps(self.to_dict(), indent=2) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Config":
        """Read a config from a file that `save` or a command wrote.

        If it names a searcher of your own, define that class first.

        Parameters
        ----------
        path : str or path-like
            The JSON file.

        Returns
        -------
        Config
            The config in the file.

        Raises
        ------
        MetasearchError
            If the file cannot be read, or `from_dict` refuses its content.

        Examples
        --------
        >>> import metasearch as ms
        >>> ms.Config(ms.RFE(), budget=50).save("config.json")
        >>> ms.Config.load("config.json")
        Config(searcher=RFE(step=0.2), budget=50, tuned_on=None)
        """
        try:
            return cls.from_dict(json.loads(Path(path).expanduser().read_bytes()))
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
        """Build a config from its JSON object.

        Parameters
        ----------
        content : dict
            What `to_dict` returns. A setting that is left out gets its default.

        Returns
        -------
        Config
            The config that `content` describes.

        Raises
        ------
        MetasearchError
            If a key or the searcher is unknown, a value is out of range, or the format is newer
            than this release.

        Examples
        --------
        >>> import metasearch as ms
        >>> content = {"format_version": 1, "searcher": "rfe", "parameters": {}, "budget": 50}
        >>> ms.Config.from_dict(content).searcher
        RFE(step=0.2)
        """
        if not isinstance(content, dict):
            raise MetasearchError("The config is damaged, or is none: it is not a JSON object.")
        version = content.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise MetasearchError(
                f"The config has format version {version}, from a newer metasearch. Upgrade to use "
                "it."
            )
        try:
            stored = _ConfigFile.model_validate(content)
            searcher = kind_named(stored.searcher).model_validate(stored.parameters)
            tuned_on = None if stored.tuned_on is None else TunedOn.model_validate(stored.tuned_on)
        except ValidationError as error:
            first_error = error.errors()[0]
            where = ".".join(map(str, first_error["loc"])) or "the top level"
            raise MetasearchError(
                f"The config is damaged at {where}: {first_error['msg']}. Mend it, or export it "
                "again."
            ) from error
        return cls(searcher, stored.budget, tuned_on)


def searcher_for(config: Config, n_bits: int) -> Searcher:
    """Return the config's searcher, with its rates rescaled to a space of this width."""
    return rescaled(config.searcher, config.tuned_on.width if config.tuned_on else None, n_bits)


def mismatch_notes(config: Config, n_bits: int, budget: int, objective: str) -> list[str]:
    """Return a warning for each way in which a config is used far from what it was tuned for."""
    if config.tuned_on is None:
        return []
    sizes = ("features", config.tuned_on.width, max(n_bits, 1)), ("calls", config.budget, budget)
    differences = [
        f"{tuned:,} {what} and is used with {used:,}"
        for what, tuned, used in sizes
        if not 1 / _MISMATCH_FACTOR < used / tuned < _MISMATCH_FACTOR
    ]
    if objective not in config.tuned_on.objectives:
        differences.append(
            f"{' and '.join(config.tuned_on.objectives)} and is used for {objective}"
        )
    return [f"The config was tuned for {text}; the default may do better." for text in differences]


def default_searcher(problems: Sequence[Problem], budget: int) -> Searcher:
    """Choose the searcher to use when none is named, for one problem or for several at once.

    studies/default_recipe.py measures the alternatives to each line.
    """
    width = median_low(problem.space.n_bits for problem in problems)
    if all(problem.can_rank for problem in problems):
        if any(problem.space.cost_limit for problem in problems):
            return Linkage(warm_start="rfe")  # It weighs what a feature gives against its cost.
        return Anneal(warm_start="rfe")
    few_calls = min(max(500, 5 * width), 20 * width, 1000)
    return Bayesian() if budget <= few_calls else Linkage()
