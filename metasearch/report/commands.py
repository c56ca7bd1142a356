"""What to paste to use a study's config. Quoted, so that a user's names stay text."""

import shlex

from metasearch.records.study import Study


def command(*words: object) -> str:
    return shlex.join(["metasearch", *map(str, words)])


def reuse(study: Study, storage: str) -> str:
    """A search of the first problem as the study posed it. It works from any folder."""
    usage = study.plan.usage
    if usage.words is None and study.plan.spaces:
        arguments = ", ".join(["objective", "config", f"seed={study.plan.seed}", *usage.keywords])
        return (
            "import metasearch as ms\n"
            f"config = ms.load_study({study.name!r}, {storage!r}).config\n"
            f"ms.search({arguments})  # The objective that you tuned on."
        )
    words = usage.words or ["TABLE", "--target", "COLUMN"]
    export = command("export", study.name, "--storage", storage, "--out", "config.json")
    return f"{export}\n{command('select', *words, '--config', 'config.json')}"
