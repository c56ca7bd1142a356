"""Recording what a command was asked, for whoever reads its result later."""

from importlib.metadata import version

from metasearch.config import Config
from metasearch.data.names import listed
from metasearch.records.selection import RunInfo
from metasearch.support.formatting import counted
from metasearch.workflow.problem.dataset import Dataset
from metasearch.workflow.problem.features import FeatureSet
from metasearch.workflow.problem.subject import Subject
from metasearch.workflow.problem.table_subject import TableSubject

_MOST_NAMES = 20


def subject_info(subject: Subject, config: Config | None) -> RunInfo:
    if isinstance(subject, TableSubject):
        return dataset_info(subject.dataset, subject.task.describe_model(), config, subject.seed)
    return _run_info(subject.name, subject.features, subject.name, config, subject.seed)


def dataset_info(dataset: Dataset, model: str, config: Config | None, seed: int) -> RunInfo:
    target = {"target": dataset.table.target, "classes": dataset.observations.class_shares()}
    model += dataset.describe_roles()
    return _run_info(dataset.name, dataset.features, model, config, seed).model_copy(update=target)


def _run_info(
    name: str, features: FeatureSet, model: str, config: Config | None, seed: int
) -> RunInfo:
    return RunInfo(
        table=name,
        target=None,
        classes=None,
        model=model,
        constraints=_describe_constraints(features),
        config=config.to_dict() if config else {},
        seed=seed,
        version=version("metasearch"),
    )


def _describe_constraints(features: FeatureSet) -> list[str]:
    given: dict = dict(features.constraints)
    phrases = []
    if given["keep"]:
        phrases.append(f"keeps {listed(given['keep'], _MOST_NAMES)}")
    if features.dropped:
        phrases.append(f"drops {listed(features.dropped, _MOST_NAMES)}")
    phrases += [f"{listed(group, _MOST_NAMES)} together" for group in given["feature_groups"]]
    if given["apart"]:
        pairs = (" and ".join(pair) for pair in given["apart"])
        phrases.append(f"never both of {listed(pairs, _MOST_NAMES)}")
    if given.get("requires"):
        phrases.append("a product a:b only with both a and b")
    for bound, size in ("at least", given["min_features"]), ("at most", given["max_features"]):
        if size is not None:
            phrases.append(f"{bound} {counted(size, 'feature')}")
    if given["penalty"] is not None:
        phrases.append(f"a penalty of {given['penalty']:g} for each feature")
    if given["max_cost"] is not None:
        phrases.append(f"a cost of at most {given['max_cost']:,.12g}")
    return phrases
