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
from metasearch.support.errors import MetasearchError, require_whole, unknown
from metasearch.workflow.problem.features import FeatureSet, constraints_from_flags
from metasearch.workflow.problem.options import (
    CallOptions,
    ProblemOptions,
    ValidationOptions,
    flags_for_tables,
    split_names,
)
from metasearch.workflow.problem.subject import Subject


@dataclass(frozen=True)
class OwnObjective(Subject):
    """A user's objective as the subject of a search."""

    imported: Objective
    #: MODULE:NAME, as it can be typed in any folder.
    address: str

    def objective(self) -> Objective:
        return self.imported

    def features_named(self, names: Sequence[str]) -> list[str]:
        return _features_named(self.imported, names)


def load_objective(
    address: str,
    options: ProblemOptions,
    validation: ValidationOptions,
    call_options: CallOptions,
    seed: int,
) -> OwnObjective:
    """Import the objective at MODULE:NAME, and put it under the flags' constraints.

    Its scores are kept on disk only if `--cache` asks for that, since its code may change.
    """
    if unused := flags_for_tables(options, validation):
        raise MetasearchError(f"{unused[0]} is for a table, and --function has none. Leave it out.")
    require_whole("The seed", seed, 0)
    objective, address = _import_objective(address)
    features = partial(_features_named, objective)
    constraints = constraints_from_flags(options, features)
    constraints["drop"] = dropped = features(split_names(options.drop))
    if options.costs:
        from metasearch.io.costs import read_costs

        names = dict.fromkeys(objective.feature_names)
        constraints["costs"] = read_costs(options.costs, names, options.encoding)
    columns = {name: name for name in objective.feature_names}
    return OwnObjective(
        name=address.rpartition(":")[2],
        features=FeatureSet(columns, constraints, tuple(dropped)),
        cache=None if call_options.no_cache else call_options.cache,
        call_options=call_options,
        seed=seed,
        imported=objective,
        address=address,
    )


def _features_named(objective: Objective, names: Sequence[str]) -> list[str]:
    return [own_spelling(name, objective.feature_names, "feature") for name in names]


def _import_objective(address: str) -> tuple[Objective, str]:
    """Return the objective, and an address that finds it from any folder."""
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
    module = _import_module(file.stem if file else where, file.parent if file else Path.cwd())
    location = Path(getattr(module, "__file__", None) or "").absolute()
    if file and location != file:
        raise MetasearchError(
            f"{where} has the name of a module that is loaded already. Rename it."
        )
    if not hasattr(module, name):
        objectives = [key for key, value in vars(module).items() if isinstance(value, Objective)]
        if not objectives:
            raise MetasearchError(f"{where} has no {name!r}, nor any other objective.")
        raise unknown(f"objective in {where} named", name, objectives)
    if not isinstance(objective := getattr(module, name), Objective):
        raise MetasearchError(
            f"{address} is a {type(objective).__name__}, not an objective. Wrap a function there, "
            f"as in: objective = metasearch.Function({name}, n_features=20)"
        )
    is_local = file or location == Path.cwd() / f"{where}.py"
    return objective, f"{location if is_local else where}:{name}"


def _import_module(name: str, folder: Path) -> ModuleType:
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
