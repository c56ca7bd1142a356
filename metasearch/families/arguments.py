"""Checking a family against the arguments that come with it, for every front end."""

from collections.abc import Collection
from typing import NamedTuple

from metasearch.families import all_families
from metasearch.families.base import Family
from metasearch.support.errors import MetasearchError


class ArgumentNames(NamedTuple):
    """How a front end spells the arguments, for its messages."""

    #: With a place for the family's name.
    family: str
    target: str
    #: With a place for the name of any other argument.
    other: str


AS_FLAGS = ArgumentNames("--family {}", "--target", "--{}")
IN_PYTHON = ArgumentNames('family="{}"', "`y`", "`{}`")
#: The arguments that only some families take, and the attribute of `Family` that says which.
_TAKEN_IF = {
    "event": "needs_event",
    "strata": "needs_event",
    "exposure": "takes_exposure",
    "offset": "takes_offset",
}


def _families_taking(argument: str) -> list[Family]:
    return [family for family in all_families() if getattr(family, _TAKEN_IF[argument])]


def implied_family(given: Collection[str]) -> Family | None:
    """Return the family that is the only one to take one of these arguments."""
    takers = (_families_taking(argument) for argument in _TAKEN_IF if argument in given)
    return next((families[0] for families in takers if len(families) == 1), None)


def given_arguments(**arguments: object) -> list[str]:
    return [name for name, value in arguments.items() if value is not None]


def check_arguments(family: Family, names: ArgumentNames, given: Collection[str]) -> None:
    """Refuse a missing event column, or any of the `given` arguments that the family cannot use."""
    spell = names.other.format
    for argument, ability in _TAKEN_IF.items():
        if argument in given and not getattr(family, ability):
            takers = " or ".join(
                names.family.format(one.name) for one in _families_taking(argument)
            )
            raise MetasearchError(
                f"{spell(argument)} is for {takers}, not {family.name}. No "
                "other family takes it: leave out one of them."
            )
    if family.needs_event and "event" not in given:
        raise MetasearchError(
            f"{names.family.format(family.name)} needs {spell('event')}: the column that is 1 "
            f"where the time ({names.target}) ended in the event, and 0 where it was censored."
        )
    if "scoring" in given and not family.takes_scoring:
        raise MetasearchError(
            f"A {family.regression_name} model is judged by its own scores. Leave out "
            f"{spell('scoring')}."
        )
