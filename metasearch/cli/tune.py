"""The `tune` command, which runs a study and writes its config."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metasearch.cli.flags import STORAGE, AsJson, FunctionName, Jobs, Seed, Storage, flag
from metasearch.cli.refusals import check_outputs, problem_files
from metasearch.cli.stopping import say_when_stopped
from metasearch.support.errors import MetasearchError
from metasearch.support.files import check_destination
from metasearch.workflow.problem.options import (
    CallOptions,
    ProblemOptions,
    ValidationOptions,
    split_names,
)

if TYPE_CHECKING:
    from metasearch.records.study import Study

_RESUMABLE = "Stopped. Finished trials and cached scores are kept. Run the same command to resume."
_NOTHING_STORED = (
    "Stopped before the trials began, so no study or trial was stored. Run the same command to "
    "start again."
)


def tune(
    problem: ProblemOptions,
    validation: ValidationOptions,
    call_options: CallOptions,
    data: Annotated[
        list[str] | None,
        typer.Argument(help="One or more tables, or the built-in digits or demo.", metavar="TABLE"),
    ] = None,
    function: FunctionName = None,
    optimum: Annotated[
        list[float] | None,
        flag("The best score that there is, if you know it; one for each table.", metavar="SCORE"),
    ] = None,
    searchers: Annotated[
        list[str] | None,
        flag(
            "Tune and export only these. By default anneal,genetic,hill-climb are tuned.",
            metavar="A,B",
        ),
    ] = None,
    fixed: Annotated[
        list[str] | None,
        flag("Fix a setting, such as p_mutate or genetic.p_mutate.", "--set", metavar="NAME=VALUE"),
    ] = None,
    ranges: Annotated[
        list[str] | None,
        flag("Tune a setting in this range, or over a,b.", "--range", metavar="NAME=LOW:HIGH"),
    ] = None,
    warm_start: Annotated[
        bool, flag("Let trials start from another method's answer.", "--warm-start")
    ] = False,
    budget: Annotated[
        int | None, flag("Calls (subsets scored) that one search may make.", metavar="CALLS")
    ] = None,
    trials: Annotated[int | None, flag("The study's total number of trials.")] = None,
    timeout: Annotated[
        float | None, flag("End with a config within this time.", metavar="SECONDS")
    ] = None,
    max_calls: Annotated[
        int | None, flag("End with a config within this many calls in all.")
    ] = None,
    held_out: Annotated[
        list[str] | None, flag("A table only to report on; repeatable.", metavar="FILE")
    ] = None,
    stand_in: Annotated[
        str | None,
        flag(
            "Make the trials cheaper: score them by a linear model, or on N of the rows.",
            metavar="linear|N",
        ),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Annotated[
        str | None, flag("Run on this Dask scheduler.", metavar="tcp://HOST:PORT")
    ] = None,
    in_flight: Annotated[
        int | None, flag("Trials at a time; by default 4, or twice a cluster's slots.")
    ] = None,
    storage: Storage = STORAGE,
    study: Annotated[
        str | None, flag("The study's name; by default from the data.", metavar="NAME")
    ] = None,
    out: Annotated[
        str | None, flag("The config to write; by default beside the storage.", metavar="FILE")
    ] = None,
    verbose: Annotated[
        bool, flag("Print every row, and the intervals behind the answer.", "--verbose")
    ] = False,
    as_json: AsJson = False,
) -> dict[str, Any]:
    """Find the best search settings for your data, and write them as a config.

    Example: metasearch tune houses.csv --target price --out best.json
    """
    say_when_stopped(_NOTHING_STORED)
    from metasearch.report.study.commands import next_steps
    from metasearch.report.study.text import print_study
    from metasearch.report.terminal import showing_progress
    from metasearch.storage.location import Location
    from metasearch.tuning.api import cache_beside
    from metasearch.tuning.tables import tune_function, tune_tables
    from metasearch.workflow.problem.examples import DEMO, example_named

    if function is not None and (data or held_out or stand_in):
        raise MetasearchError("--function takes the place of tables, --held-out and --stand-in.")
    is_demo = not data and function is None
    if is_demo and problem.target:
        raise MetasearchError("Name the table to tune on: metasearch tune TABLE --target COLUMN.")
    tables = [*(data or [DEMO]), *(held_out or [])]
    location, cache = Location.parse(storage), cache_beside(storage)
    inputs = [*tables, *problem_files(problem, function, call_options)]
    check_outputs({"--out": out or None}, [*inputs, location.path, cache])

    with showing_progress() as progress:
        if is_demo:
            progress.note(
                "No table was named, so this is a demo on scikit-learn's diabetes data with its 45 "
                "pairwise products. To see tuning at work, run: metasearch tune digits"
            )
        if budget is None and len(tables) == 1 and (example := example_named(tables[0])):
            budget = example.budget
        run: Any = partial(tune_tables, data or [DEMO], held_out or [], stand_in=stand_in)
        if function is not None:
            run = partial(tune_function, function)
        finished = run(
            problem,
            validation,
            call_options,
            optimum=optimum or None,
            storage=storage,
            study=study,
            searchers=split_names(searchers) if searchers else None,
            fixed=_parse_assignments("--set", "VALUE", fixed),
            ranges=_parse_assignments("--range", "LOW:HIGH", ranges),
            warm_start=warm_start,
            budget=budget,
            trials=trials,
            timeout=timeout,
            max_calls=max_calls,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            in_flight=in_flight,
            progress=progress,
            on_stored=partial(say_when_stopped, _RESUMABLE),
        )

    out = out or _default_config_path(finished.name, location.shown if location.path else STORAGE)
    check_destination(out, [location.path or cache])
    finished.config.save(out)
    storage_flags = [] if storage == STORAGE else ["--storage", location.shown]
    print_study(finished, out, next_steps(finished, out, storage_flags), verbose)
    return _as_json(finished, out, progress.notes)


def _default_config_path(study_name: str, storage_file: str) -> str:
    """Return the path of a JSON file that is named after the study, beside its storage."""
    stem = re.sub(r"[^\w.-]+", "-", study_name).strip(".-")[:100]
    return str(Path(storage_file).expanduser().with_name(f"{stem}.json"))


def _parse_assignments(flag_name: str, shape: str, given: list[str] | None) -> dict[str, str]:
    """Read the NAME=VALUE words of a repeatable flag. `shape` shows their form in an error."""
    values: dict[str, str] = {}
    for words in given or []:
        setting, _, value = (part.strip() for part in words.partition("="))
        if not setting or not value:
            raise MetasearchError(f"{flag_name} takes NAME={shape}, not {words!r}.")
        if values.setdefault(setting, value) != value:
            raise MetasearchError(f"{flag_name} gives {setting} twice. Give it once.")
    return values


def _exported_json(study: "Study") -> dict[str, Any]:
    from metasearch.records.study_state import outcome_of

    config = outcome_of(study).config
    named = {key: config[key] for key in ("searcher", "parameters")}
    return named | {"median": study.comparison[0].median}


def _as_json(study: "Study", path: str, notes: list[str]) -> dict[str, Any]:
    from metasearch.records.study_state import outcome_of

    outcome = outcome_of(study)
    curves = {"comparison": {"__all__": {"curve"}}}
    answer = outcome.model_dump(
        include={"comparison", "improved", "gain", "ablation", "cost", "cut_short"},
        exclude=curves,
    )
    problems = [
        findings.model_dump(
            include={"problem", "held_out", "baseline", "comparison", "gain"}, exclude=curves
        )
        for findings in outcome.findings
    ]
    return {
        "study": study.name,
        "config": path,
        "recommended": _exported_json(study),
        "baseline": study.baseline.model_dump(),
        **answer,
        "notes": notes + outcome.notes,
        # A study of format 1 has no winners.
        "searchers": [winner.model_dump() for winner in outcome.winners] or [_exported_json(study)],
        "problems": problems,
        "held_out": outcome.estimate and outcome.estimate.model_dump(),
    }
