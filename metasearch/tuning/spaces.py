"""One searcher's space of settings, checked against the fields that it declares."""

import hashlib
import inspect
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError

from metasearch.records.settings import SettingSpace, Span
from metasearch.records.study import Plan
from metasearch.searchers import Searcher, Tune, kind_named
from metasearch.searchers.base import is_built_in, parts_of, rescaled, tunable_settings
from metasearch.support.errors import MetasearchError


def space_of(
    kind: type[Searcher], fixed: Mapping[str, Any], ranges: Mapping[str, Any], width: int
) -> SettingSpace:
    """Build a searcher's space from the settings that the user fixed and the ranges given.

    The other settings get their declared ranges, but for the warm start.
    """
    values = {name: _validate_setting(kind, name, value) for name, value in fixed.items()}
    try:
        defaults = rescaled(kind.model_validate(values), None, width)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join([kind.name, *map(str, first["loc"][:1])])
        raise MetasearchError(f"{where}: {first['msg']}. Give it a valid default.") from None
    declared = {
        name: tune
        for name, tune in tunable_settings(kind).items()
        if name not in fixed and name != "warm_start"
    }
    wanted = declared | dict(ranges)
    return SettingSpace(
        searcher=kind.name,
        defaults=defaults.model_dump(mode="json"),
        spans={
            name: _span(kind, name, wanted[name], width)
            for name in kind.model_fields
            if name in wanted
        },
        steered=sorted({*fixed, *ranges}),
        source=None if is_built_in(kind) else _source_digest(kind),
    )


def searcher_of(name: str, settings: Mapping[str, Any]) -> Searcher:
    return kind_named(name).model_validate(settings)


def searcher_if_valid(name: str, settings: Mapping[str, Any]) -> Searcher | None:
    """Build the searcher, or return None if it rules out these settings by raising."""
    kind = kind_named(name)
    with suppress(Exception):
        return kind.model_validate(settings)
    return None


def untuned_searcher(plan: Plan, name: str) -> Searcher:
    """Return a searcher with its own defaults, and the settings that the user fixed."""
    return searcher_of(name, plan.space(name).defaults)


def _validate_setting(kind: type[Searcher], name: str, value: Any) -> Any:
    """Return the value as it is stored. Text from the command line is read as the field's type."""
    field = kind.model_fields[name]
    typed: Any = Annotated[field.annotation, field]
    adapter, readings = TypeAdapter(typed, config=kind.model_config), [value]
    if isinstance(value, str):
        word = value.strip().casefold()
        readings.append(word)
        if word in ("none", "null"):
            readings.append(None)
    reasons = []
    for reading in readings:
        try:
            return adapter.dump_python(adapter.validate_python(reading), mode="json")
        except ValidationError as error:
            reasons.append(error.errors()[0]["msg"])
    raise MetasearchError(f"{kind.name}.{name} cannot be {value!r}: {reasons[0]}.")


def _span(kind: type[Searcher], name: str, given: Any, width: int) -> Span:
    """Turn a declared or given range into a `Span`. Two numbers are ends; other lists, choices."""
    declared = tunable_settings(kind).get(name, Tune())
    if isinstance(given, Tune):
        log, ends, choices = given.log, _declared_ends(given, width), list(given.choices)
    else:
        log = declared.log
        ends, choices = _read_range(f"{kind.name}.{name}", given)
    if choices:
        values = [_validate_setting(kind, name, choice) for choice in choices]
        return Span(choices=[value for k, value in enumerate(values) if value not in values[:k]])
    types = list(parts_of(kind.model_fields[name].annotation))
    if int not in types and float not in types:
        raise MetasearchError(f"{kind.name}.{name} is not a number. Give it choices, such as a,b.")
    low, high = (_validate_setting(kind, name, end) for end in ends)
    if low is None or high is None or not low < high:
        raise MetasearchError(
            f"The range of {kind.name}.{name} needs its low end below its high end, not {low} to "
            f"{high}. For one value, fix the setting."
        )
    return Span(low=low, high=high, log=log and low > 0, whole=float not in types)


def _declared_ends(tune: Tune, width: int) -> list[Any]:
    """Return the ends of a declared range, with a per-bit rate scaled to this width."""
    if tune.per_bit:  # Wide enough for the presets at any width.
        return [min(tune.low / width, 0.02), min(max(tune.high / width, 0.05), 0.5)]
    return [tune.low, tune.high]


def _read_range(name: str, given: Any) -> tuple[list[Any], list[Any]]:
    """Return a user's range as its two ends and its choices, of which one list is empty."""
    if isinstance(given, str):
        if len(ends := given.split(":")) == 2:
            return ends, []
        if len(ends) == 1 and "," in given:
            return [], [choice.strip() for choice in given.split(",")]
    elif isinstance(given, Iterable) and not isinstance(given, Mapping | set):
        values = list(given)
        if len(values) == 2 and all(isinstance(v, Real) and type(v) is not bool for v in values):
            return values, []
        if values:
            return [], values
    spelling = "LOW:HIGH, or choices as a,b" if isinstance(given, str) else "(low, high), or a list"
    raise MetasearchError(f"The range of {name} must be {spelling}; not {given!r}.")


def _source_digest(kind: type[Searcher]) -> str:
    """Digest a user's searcher's settings and `propose`, so that an edit starts a new study."""
    text = repr(
        [tunable_settings(kind), {name: field.default for name, field in kind.model_fields.items()}]
    )
    with suppress(OSError, TypeError):  # Code typed at a prompt has no source.
        text += inspect.getsource(kind.propose)
    return hashlib.sha256(text.encode()).hexdigest()[:12]
