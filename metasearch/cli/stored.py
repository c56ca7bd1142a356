"""The commands that read stored studies."""

import json
from typing import TYPE_CHECKING, Annotated, Any

from metasearch.cli.flags import STORAGE, AsJson, Storage, StudyName, flag
from metasearch.support.errors import MetasearchError, unknown
from metasearch.support.files import check_destination, write_text

if TYPE_CHECKING:
    from metasearch.records.study import Study


def dashboard(
    storage: Storage = STORAGE,
    port: Annotated[int, flag("The port on 127.0.0.1; 0 takes any free one.")] = 8080,
) -> None:
    """Browse the studies in optuna-dashboard.

    Example: metasearch dashboard --port 8080
    """
    from metasearch.report.study.server import serve
    from metasearch.storage.database import open_database
    from metasearch.storage.location import Location

    with open_database(Location.parse(storage)) as database:
        serve(database, port)


def studies(storage: Storage = STORAGE, as_json: AsJson = False) -> dict[str, Any]:
    """List the stored studies.

    Example: metasearch studies --storage studies/metasearch.db
    """
    from metasearch.report.terminal import Screen
    from metasearch.storage.database import open_database
    from metasearch.storage.location import Location
    from metasearch.storage.studies import StoredStudy, study_names

    rows: list[dict[str, Any]] = []
    screen = Screen()
    with open_database(Location.parse(storage)) as database:
        for name in study_names(database):
            try:
                study = StoredStudy(database, name).load()
            except MetasearchError as error:  # One unreadable study does not hide the rest.
                screen.say(str(error))
                continue
            if study:
                rows.append(_listing_row(name, study))
    if rows:
        screen.table(list(rows[0]), [list(map(str, row.values())) for row in rows], left=(0, 1, 4))
    else:
        screen.say("There are no metasearch studies in this storage.")
    return {"studies": rows}


def _listing_row(name: str, study: "Study") -> dict[str, Any]:
    from metasearch.records.study_state import outcome_is_current

    return {
        "study": name,
        "objective": study.references[0].objective,
        "budget": study.plan.budget,
        "trials": len(study.trials),
        "state": "finished" if outcome_is_current(study) and study.trials else "unfinished",
    }


def export(
    study: StudyName,
    out: Annotated[str, flag("The file to write.", metavar="FILE")],
    storage: Storage = STORAGE,
    searcher: Annotated[
        str | None,
        flag("This searcher's own best settings, not the config to run.", metavar="NAME"),
    ] = None,
    best_trial: Annotated[
        bool, flag("The best searcher's settings, even if the default is better.", "--best-trial")
    ] = False,
) -> None:
    """Write a study's config.

    Example: metasearch export my-study --searcher genetic --out ga.json
    """
    from metasearch.records.rows import was_tried
    from metasearch.records.study_state import outcome_of
    from metasearch.report.terminal import Screen, print_written

    loaded = _load_before_writing(study, storage, out)
    outcome = outcome_of(loaded)
    config = (best_trial and outcome.best_trial) or outcome.config
    if searcher is not None:
        config = _config_of(loaded, searcher, config)
        if outcome.winners and not was_tried(loaded, searcher):
            Screen(stderr=True).say(f"Warning: {searcher} had no trial, so these are its defaults.")
    # As it is stored, since a user's own searcher is not defined in this process.
    write_text(out, json.dumps(config, indent=2) + "\n")
    print_written(out)


def _config_of(study: Any, searcher: str, preferred: dict[str, Any]) -> dict[str, Any]:
    """Return one searcher's best config from the study, or raise with the reason it has none."""
    configs = study.outcome.configs
    if not study.outcome.winners:  # In format 1, the default and the best trial may share a name.
        configs[preferred["searcher"]] = preferred
    if searcher in configs:
        return configs[searcher]
    if searcher in study.plan.searchers and study.outcome.winners:
        raise MetasearchError(f"{searcher} failed with all the settings that were tried.")
    if searcher in study.plan.searchers:
        raise MetasearchError(
            f"This study is of format 1, which confirmed no winner for {searcher}. Run its tune "
            "command with more --trials to get one."
        )
    raise unknown(f"searcher in the study {study.name!r} named", searcher, configs)


def report(
    study: StudyName,
    out: Annotated[str, flag("The file to write.", metavar="FILE")] = "report.html",
    storage: Storage = STORAGE,
) -> None:
    """Write a study's report: one HTML file that opens offline.

    Example: metasearch report my-study --out report.html
    """
    from metasearch.report.study.page import study_page
    from metasearch.report.terminal import print_written
    from metasearch.storage.location import Location

    write_text(
        out, study_page(_load_before_writing(study, storage, out), Location.parse(storage).absolute)
    )
    print_written(out)


def _load_before_writing(study: str, storage: str, out: str) -> "Study":
    """Check that `out` can be written and is not the storage, and then load the study."""
    from metasearch.storage.location import Location
    from metasearch.storage.studies import load_study

    check_destination(out, filter(None, [Location.parse(storage).path]))
    return load_study(study, storage)
