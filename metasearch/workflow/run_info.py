"""What was asked of a table or a function, for the reader of its result."""

from importlib.metadata import version

from metasearch.config import Config
from metasearch.data.names import listed
from metasearch.records.selection import RunInfo
from metasearch.support.spelling import counted
from metasearch.workflow.problem.dataset import Dataset
from metasearch.workflow.problem.families import regression_name
from metasearch.workflow.problem.scoring import shares_of
from metasearch.workflow.problem.subject import Subject


def about(subject: Subject, config: Config | None) -> RunInfo:
    target, classes, model = None, None, subject.name
    if isinstance(subject, Dataset):
        task = subject.whole
        regression = regression_name(task.family, task.classes)
        own = f"shrunk {regression}" if task.criterion == "projection" else regression
        target, classes, model = subject.table.target, shares_of(task), task.model_name or own
    return RunInfo(
        table=subject.name,
        target=target,
        classes=classes,
        model=model,
        constraints=_constraints(subject),
        config=config.to_dict() if config else {},
        seed=subject.seed,
        version=version("metasearch"),
    )


def _constraints(subject: Subject) -> list[str]:
    given: dict = dict(subject.constraints)
    said = [f"keeps {listed(given['keep'], 20)}"] if given["keep"] else []
    said += [f"drops {listed(subject.dropped, 20)}"] if subject.dropped else []
    said += [f"{listed(group, 20)} together" for group in given["feature_groups"]]
    if given["apart"]:
        said.append(f"never both of {listed((' and '.join(pair) for pair in given['apart']), 20)}")
    if given.get("requires"):
        said.append("a product a:b only with both a and b")
    sizes = {"at least": given["min_features"], "at most": given["max_features"]}
    said += [f"{end} {counted(size, 'feature')}" for end, size in sizes.items() if size is not None]
    limits = {
        "penalty": "a penalty of {:g} for each feature",
        "max_cost": "a cost of at most {:,.12g}",
    }
    return said + [
        text.format(given[key]) for key, text in limits.items() if given[key] is not None
    ]
