"""What the commands refuse before they read the table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from metasearch.support.errors import MetasearchError, require_whole
from metasearch.support.files import check_destination
from metasearch.workflow.problem.options import CallOptions, ProblemOptions

if TYPE_CHECKING:
    from metasearch.workflow.method import Method


def method_of(config: str | None, searcher: str | None, budget: int | None) -> "Method":
    """Return the config or searcher that the flags name, or None for the default."""
    from metasearch.config import Config
    from metasearch.searchers import searcher_named

    if config and searcher:
        raise MetasearchError("Pass --config or --searcher, not both.")
    if budget is not None:
        require_whole("The budget", budget, 1)
    return Config.load(config) if config else searcher_named(searcher) if searcher else None


def check_outputs(by_flag: Mapping[str, str | None], inputs: Sequence[str | Path | None]) -> None:
    """Refuse output files that cannot be written, or would overwrite an input or each other."""
    outputs = [path for path in by_flag.values() if path is not None]
    if len({Path(path).expanduser().resolve() for path in outputs}) < len(outputs):
        *others, last = by_flag
        raise MetasearchError(f"{', '.join(others)} and {last} each need a file of their own.")
    for path in outputs:
        check_destination(path, filter(None, inputs))


def problem_files(
    problem: ProblemOptions, function: str | None, call_options: CallOptions
) -> list[str | None]:
    """List the inputs other than tables: the costs, the file of `--function`, and the cache."""
    module = (function or "").rpartition(":")[0].strip()
    source = f"{module.removesuffix('.py')}.py" if module else None
    return [problem.costs, source, call_options.cache]
