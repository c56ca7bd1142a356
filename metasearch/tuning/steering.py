"""From the searchers, settings and ranges that a user names to the space of each searcher."""

from collections.abc import Iterable, Mapping
from typing import Any

from metasearch.records.outcome import (
    ALL_FEATURES,
    BEST_KNOWN,
    DEFAULT,
    GIVEN_OPTIMUM,
    OPTIMUM,
    TUNED,
)
from metasearch.records.settings import SettingSpace
from metasearch.searchers import Searcher, kind_named
from metasearch.searchers.base import check_name, tunable_settings
from metasearch.support.errors import MetasearchError, unknown
from metasearch.tuning.spaces import space_of

DEFAULT_SEARCHERS = ("anneal", "genetic", "hill-climb")
#: Names, classes or instances; or names with the settings to fix.
Searchers = Iterable[str | Searcher | type[Searcher]] | Mapping[str, Mapping[str, Any]] | Searcher
_Kinds = Mapping[str, type[Searcher]]


def steered_spaces(
    searchers: Searchers | None,
    fixed: Mapping[str, Any],
    ranges: Mapping[str, Any],
    warm_start: bool,
    width: int,
    can_rank: bool,
) -> list[SettingSpace]:
    """Return each searcher's space in order of name, as the user's values and ranges steer it."""
    kinds, own_settings = _read_searchers(DEFAULT_SEARCHERS if searchers is None else searchers)
    settings, spans = _by_searcher(own_settings | dict(fixed), kinds), _by_searcher(ranges, kinds)
    if "rfe" in kinds and not can_rank:
        raise MetasearchError("rfe needs a model with importances or coefficients. Leave it out.")
    if warm_start:
        _allow_warm_starts(kinds, settings, spans, can_rank)
    spaces = []
    for name in sorted(kinds):
        if both := sorted(settings[name].keys() & spans[name].keys()):
            raise MetasearchError(f"{name}.{both[0]} has both a value and a range. Give one.")
        space = space_of(kinds[name], settings[name], spans[name], width)
        if not can_rank and space.nearest({"warm_start": "rfe"}).get("warm_start") == "rfe":
            raise MetasearchError(
                "A warm start by rfe needs a model with importances or coefficients. Try forward."
            )
        spaces.append(space)
    return spaces


def _read_searchers(searchers: Searchers) -> tuple[_Kinds, dict[str, Any]]:
    """Return each searcher's class by name, and the settings given, as "searcher.setting"."""
    given: Any = searchers.split(",") if isinstance(searchers, str) else searchers
    if isinstance(given, Searcher | type) or not isinstance(given, Iterable):
        given = [given]
    pairs: Iterable[tuple[Any, Any]]
    pairs = given.items() if isinstance(given, Mapping) else ((searcher, {}) for searcher in given)
    kinds: dict[str, type[Searcher]] = {}
    fixed: dict[str, Any] = {}
    for searcher, settings in pairs:
        kind = _kind_of(searcher)
        if isinstance(searcher, Searcher):
            settings = {name: getattr(searcher, name) for name in searcher.model_fields_set}
        if not isinstance(settings, Mapping):
            raise MetasearchError(f"The settings of {kind.name} must be a dict, not {settings!r}.")
        settings = {f"{kind.name}.{name}": value for name, value in settings.items()}
        earlier = {name: value for name, value in fixed.items() if name.startswith(f"{kind.name}.")}
        if kind.name in kinds and (kinds[kind.name], earlier) != (kind, settings):
            raise MetasearchError(f"{kind.name} is named twice. A study has one of each searcher.")
        kinds[kind.name] = kind
        fixed |= settings
    if not kinds:
        raise MetasearchError("Name at least one searcher.")
    return kinds, fixed


def _kind_of(searcher: Any) -> type[Searcher]:
    """Return the class of a searcher that is given by name, class or instance."""
    if isinstance(searcher, str):
        return kind_named(searcher.strip())
    kind = searcher if isinstance(searcher, type) else type(searcher)
    if not issubclass(kind, Searcher) or kind is Searcher:
        raise MetasearchError(
            "A searcher is a name, a class, or an instance with the settings to fix, such as "
            f"Genetic(population_size=20); not {searcher!r}."
        )
    check_name(kind)
    if kind.name in (TUNED, DEFAULT, ALL_FEATURES, OPTIMUM, GIVEN_OPTIMUM, BEST_KNOWN):
        raise MetasearchError(f"The name {kind.name!r} is taken. Give your searcher another.")
    return kind


def _by_searcher(given: Mapping[str, Any], kinds: _Kinds) -> dict[str, dict[str, Any]]:
    """Group values or ranges by searcher, and then by setting.

    A plain name is for every searcher that has it, unless that one has its own value.
    """
    if not isinstance(given, Mapping):
        raise MetasearchError(f"Expected a dict from settings' names to ranges, not {given!r}.")
    fields = [(name, field) for name, kind in kinds.items() for field in kind.model_fields]
    by_searcher: dict[str, dict[str, Any]] = {name: {} for name in kinds}
    for key in sorted(given, key=lambda key: "." in str(key)):
        meant = [
            (s, f)
            for s, f in fields
            if _normalise_name(key) in (_normalise_name(f), _normalise_name(f"{s}.{f}"))
        ]
        if not meant:
            known = [f"{s}.{f}" if "." in str(key) else f for s, f in fields]
            error = unknown("setting", str(key), known)
            raise MetasearchError(f"{error} The searchers are {', '.join(sorted(kinds))}.")
        for searcher, field in meant:
            by_searcher[searcher][field] = given[key]
    return by_searcher


def _normalise_name(name: object) -> str:
    return str(name).strip().casefold().replace("-", "_")


def _allow_warm_starts(
    kinds: _Kinds,
    settings: Mapping[str, Mapping[str, Any]],
    spans: Mapping[str, dict[str, Any]],
    can_rank: bool,
) -> None:
    """Add the warm start to `spans`, for each searcher that has one which is not fixed."""
    able = [name for name, kind in kinds.items() if "warm_start" in tunable_settings(kind)]
    if not (free := [name for name in able if "warm_start" not in settings[name]]):
        raise MetasearchError("None of these searchers has a warm start to tune. Leave that out.")
    for name in free:
        methods = tunable_settings(kinds[name])["warm_start"].choices
        spans[name].setdefault("warm_start", [m for m in methods if can_rank or m != "rfe"])
