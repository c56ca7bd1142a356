"""`tune`: the study."""

import dataclasses
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metasearch.cli.flags import (
    STORAGE,
    AsJson,
    CostFlags,
    HonestyFlags,
    Jobs,
    ProblemFlags,
    Seed,
    Storage,
    flag,
    split,
)
from metasearch.engine.errors import MetasearchError
from metasearch.engine.files import check_destination

if TYPE_CHECKING:
    from metasearch.cli.loading import Loaded
    from metasearch.engine.problem import Problem
    from metasearch.study import Study


def tune(
    problem: ProblemFlags,
    honesty: HonestyFlags,
    cost: CostFlags,
    data: Annotated[
        list[str] | None, typer.Argument(help="One or more tables; none runs a demo.")
    ] = None,
    searchers: Annotated[
        list[str] | None, flag("By default anneal,genetic,hill-climb.", metavar="A,B")
    ] = None,
    budget: Annotated[int | None, flag("Calls that one search may make.")] = None,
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
        str | None, flag("Run the trials on a linear model, or on N rows.", metavar="linear|N")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Annotated[
        str | None, flag("Run on this Dask scheduler.", metavar="tcp://HOST:PORT")
    ] = None,
    in_flight: Annotated[int | None, flag("Trials at a time; 4, or a cluster's slots.")] = None,
    storage: Storage = STORAGE,
    study: Annotated[str | None, flag("The study's name; by default from the data.")] = None,
    out: Annotated[
        str | None, flag("The config to write; by default beside the storage.", metavar="FILE")
    ] = None,
    as_json: AsJson = False,
) -> dict[str, Any]:
    """Tune the searchers on your data, and write the best config."""
    from metasearch.cli import showing
    from metasearch.cli.loading import DEMO, load
    from metasearch.report.terminal import showing_progress
    from metasearch.report.words import command
    from metasearch.searching import solve
    from metasearch.tuning.api import cache_beside, distinctly_named
    from metasearch.tuning.conductor import conduct
    from metasearch.tuning.location import Location
    from metasearch.tuning.request import Request

    if not data and problem.target:
        raise MetasearchError("Name the table to tune on: metasearch tune TABLE --target COLUMN.")
    tables = [(path, "tuning") for path in data or [DEMO]] + [
        (path, "held-out") for path in held_out or []
    ]
    location, cache = Location.parse(storage), cache_beside(storage)
    if out:
        check_destination(out, [*(path for path, _ in tables), location.path or cache, cache])
    if len(tables) > 1 and honesty != HonestyFlags():
        raise MetasearchError(
            "--test-size and --outer-folds take one table. For several, use --held-out."
        )
    per_table = _flags_per_table(problem, len(tables))

    with showing_progress() as progress:
        if not data:
            progress.note(
                "No table was named, so this is a demo on scikit-learn's diabetes data with its 45 "
                "pairwise products."
            )
        loads = [
            load(path, flags, honesty, cost, seed, progress, cache)
            for (path, _), flags in zip(tables, per_table, strict=True)
        ]
        entries = [
            (one.name, role, one.problem()) for one, (_, role) in zip(loads, tables, strict=True)
        ]
        if stand_in:
            tuned = loads[: len(data or [DEMO])]
            entries += [
                (f"{one.name} stand-in", "stand-in", _stand_in(one, stand_in)) for one in tuned
            ]
        first = loads[0]
        request = Request(
            distinctly_named(entries),
            storage,
            study=study,
            searchers=split(searchers) if searchers else None,
            budget=budget,
            trials=trials,
            timeout=timeout,
            max_calls=max_calls,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            in_flight=in_flight,
            progress=progress,
        )
        request.assess = lambda config, best: first.estimate(
            honesty,
            best.features,
            lambda part: solve(first.problem(part), config, None, seed, progress=progress).mask,
        )
        finished = conduct(request)

    file_name = re.sub(r"[^\w.-]+", "-", finished.name).strip(".-")[:100] + ".json"
    out = out or str(
        Path(location.shown if location.path else STORAGE).expanduser().with_name(file_name)
    )
    check_destination(out, [location.path or cache])
    finished.config.save(out)
    where = [] if storage == STORAGE else ["--storage", location.shown]
    showing.study(
        finished,
        out,
        [
            command("select", tables[0][0], *per_table[0].as_words(), "--config", out),
            command("dashboard", *where),
            command("report", finished.name, *where, "--out", "report.html"),
        ],
    )
    return _as_json(finished, out)


def _flags_per_table(flags: ProblemFlags, count: int) -> list[ProblemFlags]:
    targets = list(flags.target or [])
    if count > 1 and len(split(targets)) == count:
        targets = list(split(targets))
    if len(targets) != count:
        return [flags] * count
    return [dataclasses.replace(flags, target=[target]) for target in targets]


def _stand_in(loaded: "Loaded", kind: str) -> "Problem":
    from metasearch.objectives.models import named_model

    task = loaded.task
    if kind == "linear":
        model = named_model("lda" if task.classes else "ridge", task.classes)
        return loaded.problem(
            dataclasses.replace(task, criterion=None, estimator=model, scoring=None, weights=None)
        )
    if not (kind.isdecimal() and 10 <= int(kind) < len(task.y) - 1):
        raise MetasearchError(
            f"--stand-in is `linear`, or a number of rows from 10 to {len(task.y) - 2}."
        )
    return loaded.problem(task.on(task.split(int(kind) / len(task.y), task.seed)[1]))


def _as_json(study: "Study", path: str) -> dict[str, Any]:
    outcome = study._finished()
    rows = {"comparison": {"__all__": {"curve"}}}
    answer = outcome.model_dump(
        include={"comparison", "improved", "gain", "ablation", "cost", "cut_short", "notes"},
        exclude=rows,
    )
    problems = [
        found.model_dump(
            include={"problem", "held_out", "baseline", "comparison", "gain"}, exclude=rows
        )
        for found in outcome.findings
    ]
    return {
        "study": study.name,
        "config": path,
        "baseline": study.baseline.model_dump(),
        **answer,
        "problems": problems,
        "held_out": outcome.estimate and outcome.estimate.model_dump(),
    }
