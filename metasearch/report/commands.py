"""What to paste to use a study's config. Quoted, so that a user's names stay text."""

import shlex
from collections.abc import Sequence

from metasearch.records.outcome import DEFAULT
from metasearch.records.study import Study
from metasearch.records.study_state import outcome_of


def command(*words: object) -> str:
    return shlex.join(["metasearch", *map(str, words)])


def of_study(name: str, verb: str, *flags: object) -> str:
    """A name that begins with a dash would be taken for a flag, unless it follows `--`."""
    return (
        command(verb, *flags, "--", name) if name.startswith("-") else command(verb, name, *flags)
    )


def as_argument(path: str) -> str:
    """So that it cannot be taken for a flag."""
    return f"./{path}" if path.startswith("-") else path


def with_config(study: Study, config: str) -> list[str]:
    """A search of the first problem as the study posed it, and a check of the config on it."""
    words = list(study.plan.usage.words or ["TABLE", "--target", "COLUMN"])
    select = command("select", *words, "--config", config)
    if "--test-size" in words:  # A check estimates nothing, so it sets no rows aside.
        del words[(at := words.index("--test-size")) : at + 2]
    return [select, command("check", as_argument(config), *words)]


def next_steps(study: Study, config: str, storage_flags: Sequence[str]) -> list[str]:
    steps = with_config(study, config)
    if DEFAULT in outcome_of(study).better_rows:
        steps.append(
            command("select", *study.plan.usage.words or [], "--budget", study.plan.budget)
        )
    report = of_study(study.name, "report", *storage_flags, "--out", "report.html")
    return [*steps, command("dashboard", *storage_flags), report]


def reuse(study: Study, storage: str) -> str:
    """From the stored study to a search. It works from any folder."""
    usage = study.plan.usage
    if usage.words is None and study.plan.spaces:
        arguments = ", ".join(["objective", "config", f"seed={study.plan.seed}", *usage.keywords])
        return (
            "import metasearch as ms\n"
            f"config = ms.load_study({study.name!r}, {storage!r}).config\n"
            f"ms.search({arguments})  # The objective that you tuned on."
        )
    export = of_study(study.name, "export", "--storage", storage, "--out", "config.json")
    return f"{export}\n{with_config(study, 'config.json')[0]}"
