"""A user's own objective, which `--function MODULE:NAME` names in place of a table."""

import importlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType

from metasearch.data.names import own_spelling
from metasearch.engine.objective import Objective
from metasearch.engine.problem import Problem
from metasearch.support.errors import MetasearchError, require_whole, unknown
from metasearch.workflow.problem.making import make_problem
from metasearch.workflow.problem.options import (
    CallOptions,
    ProblemOptions,
    ValidationOptions,
    flags_for_tables,
    split,
)
from metasearch.workflow.problem.subject import Subject, constraints_of


@dataclass(frozen=True)
class OwnObjective(Subject):
    objective: Objective
    #: MODULE:NAME, as it can be typed in any folder.
    address: str

    def problem(self) -> Problem:
        return make_problem(self.objective, self.cache, self.call_timeout, **self.constraints)

    def features_named(self, names: Sequence[str]) -> list[str]:
        return _features_named(self.objective, names)


def load_objective(
    address: str, options: ProblemOptions, honesty: ValidationOptions, cost: CallOptions, seed: int
) -> OwnObjective:
    """Its scores are kept on disk only if `--cache` asks for that, as its code may change."""
    if unused := flags_for_tables(options, honesty):
        raise MetasearchError(f"{unused[0]} is for a table, and --function has none. Leave it out.")
    require_whole("The seed", seed, 0)
    objective, address = _imported(address)
    features = partial(_features_named, objective)
    constraints = constraints_of(options, features)
    constraints["drop"] = dropped = features(split(options.drop))
    if options.costs:
        from metasearch.io.costs import read_costs

        names = dict.fromkeys(objective.feature_names)
        constraints["costs"] = read_costs(options.costs, names, options.encoding)
    return OwnObjective(
        name=address.rpartition(":")[2],
        constraints=constraints,
        columns={name: name for name in objective.feature_names},
        cache=None if cost.no_cache else cost.cache,
        call_timeout=cost.call_timeout,
        dropped=tuple(dropped),
        seed=seed,
        objective=objective,
        address=address,
    )


def _features_named(objective: Objective, names: Sequence[str]) -> list[str]:
    return [own_spelling(name, objective.feature_names, "feature") for name in names]


def _imported(address: str) -> tuple[Objective, str]:
    """Also its address for any folder."""
    where, _, name = (part.strip() for part in address.rpartition(":"))
    if not where or not name:
        raise MetasearchError(
            f"--function takes MODULE:NAME, such as mine:objective; not {address!r}."
        )
    # Like `python -m`, and unlike an installed command, it looks in the working folder first.
    file = Path(where).expanduser().absolute() if where.endswith(".py") else None
    if file and not file.is_file():
        raise MetasearchError(f"The file {where} is missing.")
    if file and "." in file.stem:
        raise MetasearchError(f"Python cannot import {where}, for the dot in its name. Rename it.")
    module = _module(file.stem if file else where, file.parent if file else Path.cwd())
    found = Path(getattr(module, "__file__", None) or "").absolute()
    if file and found != file:
        raise MetasearchError(
            f"{where} has the name of a module that is loaded already. Rename it."
        )
    if not hasattr(module, name):
        objectives = [key for key, one in vars(module).items() if isinstance(one, Objective)]
        if not objectives:
            raise MetasearchError(f"{where} has no {name!r}, nor any other objective.")
        raise unknown(f"objective in {where} named", name, objectives)
    if not isinstance(objective := getattr(module, name), Objective):
        raise MetasearchError(
            f"{address} is a {type(objective).__name__}, not an objective. Wrap a function there, "
            f"as in: objective = metasearch.Function({name}, n_features=20)"
        )
    beside_us = file or found == Path.cwd() / f"{where}.py"
    return objective, f"{found if beside_us else where}:{name}"


def _module(name: str, folder: Path) -> ModuleType:
    sys.path.insert(0, str(folder))  # It stays, for the workers.
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise MetasearchError(
                f"There is no module {name!r} in {folder}, nor among the installed ones."
            ) from None
        raise MetasearchError(
            f"Importing {name} failed: {type(error).__name__}: {error}"
        ) from error
