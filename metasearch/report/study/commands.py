"""The commands and Python code that a user can paste to use a study's config."""

from collections.abc import Sequence

from metasearch.records.outcome import DEFAULT
from metasearch.records.study import Study
from metasearch.records.study_state import outcome_of
from metasearch.report.commands import as_argument, command


def next_steps(study: Study, config: str, storage_flags: Sequence[str]) -> list[str]:
    """List the commands that `tune` suggests when it ends."""
    steps = _select_and_check(study, config)
    if DEFAULT in outcome_of(study).better_rows:
        steps.append(
            command("select", *study.plan.usage.words or [], "--budget", study.plan.budget)
        )
    report = _study_command(study.name, "report", *storage_flags, "--out", "report.html")
    return [*steps, command("dashboard", *storage_flags), report]


def reuse_snippet(study: Study, storage: str) -> str:
    """Return the code or commands that search with the stored study's config, from any folder."""
    usage = study.plan.usage
    if usage.words is None and study.plan.spaces:
        arguments = ", ".join(["objective", "config", f"seed={study.plan.seed}", *usage.keywords])
        return (
            "import metasearch as ms\n"
            f"config = ms.load_study({study.name!r}, {storage!r}).config\n"
            f"ms.search({arguments})  # The objective that you tuned on."
        )
    export = _study_command(study.name, "export", "--storage", storage, "--out", "config.json")
    return f"{export}\n{_select_and_check(study, 'config.json')[0]}"


def _select_and_check(study: Study, config: str) -> list[str]:
    """Return the `select` and `check` commands that use the config on the study's first problem."""
    words = list(study.plan.usage.words or ["TABLE", "--target", "COLUMN"])
    select = command("select", *words, "--config", config)
    if "--test-size" in words:  # A check estimates nothing, so it sets no rows aside.
        position = words.index("--test-size")
        del words[position : position + 2]
    return [select, command("check", as_argument(config), *words)]


def _study_command(name: str, verb: str, *flags: object) -> str:
    """Return a command that takes a study's name.

    A name that begins with a dash would be taken for a flag, unless it follows `--`.
    """
    return (
        command(verb, *flags, "--", name) if name.startswith("-") else command(verb, name, *flags)
    )
