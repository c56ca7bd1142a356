"""What was asked of a table, for the reader of its result."""

from importlib.metadata import version

from metasearch.config import Config
from metasearch.data.names import listed
from metasearch.records.selection import About
from metasearch.support.spelling import counted
from metasearch.workflow.dataset import Dataset
from metasearch.workflow.families import regression_name
from metasearch.workflow.scoring import shares_of


def about(dataset: Dataset, config: Config | None) -> About:
    task = dataset.task
    regression = regression_name(task.family, task.classes)
    own = f"shrunk {regression}" if task.criterion == "projection" else regression
    return About(
        table=dataset.name,
        target=dataset.table.target,
        classes=shares_of(dataset.whole),
        model=task.model_name or own,
        constraints=_constraints(dataset),
        config=config.to_dict() if config else {},
        seed=task.seed,
        version=version("metasearch"),
    )


def _constraints(dataset: Dataset) -> list[str]:
    given: dict = dict(dataset.constraints)
    said = [f"keeps {listed(given['keep'], 20)}"] if given["keep"] else []
    said += [f"drops {listed(dataset.dropped, 20)}"] if dataset.dropped else []
    said += [f"{listed(group, 20)} together" for group in given["feature_groups"]]
    said += ["a product a:b only with both a and b"] * bool(dataset.terms)
    sizes = {"at least": given["min_features"], "at most": given["max_features"]}
    said += [f"{end} {counted(size, 'feature')}" for end, size in sizes.items() if size is not None]
    limits = {
        "penalty": "a penalty of {:g} for each feature",
        "max_cost": "a cost of at most {:,.12g}",
    }
    return said + [
        text.format(given[key]) for key, text in limits.items() if given[key] is not None
    ]
