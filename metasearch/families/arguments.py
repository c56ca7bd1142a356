"""Checking a family against the arguments that come with it, for every front end."""

from typing import NamedTuple

from metasearch.families import all_families
from metasearch.families.base import Family
from metasearch.support.errors import MetasearchError


class ArgumentNames(NamedTuple):
    """How a front end spells the arguments, for its messages."""

    #: With a place for the family's name.
    family: str
    target: str
    event: str
    scoring: str


AS_FLAGS = ArgumentNames("--family {}", "--target", "--event", "--scoring")
IN_PYTHON = ArgumentNames('family="{}"', "`y`", "`event`", "`scoring`")


def survival_family() -> Family:
    """Return the family that an event column implies."""
    return next(family for family in all_families() if family.needs_event)


def check_arguments(
    family: Family, names: ArgumentNames, has_event: bool, has_scoring: bool = False
) -> None:
    """Refuse an event column that is missing or unwanted, or a scorer that cannot apply."""
    if family.needs_event and not has_event:
        raise MetasearchError(
            f"{names.family.format(family.name)} needs {names.event}: the column that is 1 where "
            f"the time ({names.target}) ended in the event, and 0 where it was censored."
        )
    if has_event and not family.needs_event:
        raise MetasearchError(
            f"{names.event} is for {names.family.format(survival_family().name)}, not "
            f"{family.name}. No other family takes it: leave out one of them."
        )
    if has_scoring and not family.takes_scoring:
        raise MetasearchError(
            f"A {family.regression_name} model is judged by its own scores. Leave out "
            f"{names.scoring}."
        )
