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
    """Declared ranges apply to the other settings, but for the warm start."""
    values = {name: _checked(kind, name, value) for name, value in fixed.items()}
    try:
        defaults = rescaled(kind.model_validate(values), None, width)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join([kind.name, *map(str, first["loc"][:1])])
        raise MetasearchError(f"{where}: {first['msg']}. Give it a valid default.") from None
    declared = {
        n: t for n, t in tunable_settings(kind).items() if n not in fixed and n != "warm_start"
    }
    wanted = declared | dict(ranges)
    return SettingSpace(
        searcher=kind.name,
        defaults=defaults.model_dump(mode="json"),
        spans={n: _span(kind, n, wanted[n], width) for n in kind.model_fields if n in wanted},
        steered=sorted({*fixed, *ranges}),
        source=None if is_built_in(kind) else _digest(kind),
    )


def searcher_of(name: str, settings: Mapping[str, Any]) -> Searcher:
    return kind_named(name).model_validate(settings)


def if_allowed(name: str, settings: Mapping[str, Any]) -> Searcher | None:
    """None if a user's searcher rules out this combination, by raising as it is built."""
    kind = kind_named(name)
    with suppress(Exception):
        return kind.model_validate(settings)
    return None


def untuned(plan: Plan, name: str) -> Searcher:
    """A searcher's own defaults, with the settings that the user fixed."""
    return searcher_of(name, plan.space(name).defaults)


def _checked(kind: type[Searcher], name: str, value: Any) -> Any:
    """The value as it is stored. Text, as typed on the command line, is read as its type."""
    field = kind.model_fields[name]
    typed: Any = Annotated[field.annotation, field]
    adapter, readings = TypeAdapter(typed, config=kind.model_config), [value]
    if isinstance(value, str):
        word = value.strip().casefold()
        readings += [word, *[None] * (word in ("none", "null"))]
    reasons = []
    for reading in readings:
        try:
            return adapter.dump_python(adapter.validate_python(reading), mode="json")
        except ValidationError as error:
            reasons.append(error.errors()[0]["msg"])
    raise MetasearchError(f"{kind.name}.{name} cannot be {value!r}: {reasons[0]}.")


def _span(kind: type[Searcher], name: str, given: Any, width: int) -> Span:
    """Two numbers are a range, and any other list is of choices."""
    declared = tunable_settings(kind).get(name, Tune())
    if isinstance(given, Tune):
        log, ends, choices = given.log, _ends(given, width), list(given.choices)
    else:
        log = declared.log
        ends, choices = _read_range(f"{kind.name}.{name}", given)
    if choices:
        values = [_checked(kind, name, choice) for choice in choices]
        return Span(choices=[one for k, one in enumerate(values) if one not in values[:k]])
    types = list(parts_of(kind.model_fields[name].annotation))
    if int not in types and float not in types:
        raise MetasearchError(f"{kind.name}.{name} is not a number. Give it choices, such as a,b.")
    low, high = (_checked(kind, name, end) for end in ends)
    if low is None or high is None or not low < high:
        raise MetasearchError(
            f"The range of {kind.name}.{name} needs its low end below its high end, not {low} to "
            f"{high}. For one value, fix the setting."
        )
    return Span(low=low, high=high, log=log and low > 0, whole=float not in types)


def _ends(tune: Tune, width: int) -> list[Any]:
    if tune.per_bit:  # Wide enough for the presets at any width.
        return [min(tune.low / width, 0.02), min(max(tune.high / width, 0.05), 0.5)]
    return [tune.low, tune.high]


def _read_range(name: str, given: Any) -> tuple[list[Any], list[Any]]:
    """Its two ends, or else its choices."""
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


def _digest(kind: type[Searcher]) -> str:
    """So that a searcher that was edited does not resume the study of its earlier self."""
    text = repr(
        [tunable_settings(kind), {name: field.default for name, field in kind.model_fields.items()}]
    )
    with suppress(OSError, TypeError):  # Code typed at a prompt has no source.
        text += inspect.getsource(kind.propose)
    return hashlib.sha256(text.encode()).hexdigest()[:12]
