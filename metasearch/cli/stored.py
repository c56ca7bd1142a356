"""The commands that read stored studies."""

from typing import Annotated, Any

from metasearch.cli.flags import STORAGE, AsJson, Storage, StudyName, flag
from metasearch.support.errors import MetasearchError
from metasearch.support.files import check_destination, write_text


def dashboard(
    storage: Storage = STORAGE, port: Annotated[int, flag("The port on 127.0.0.1.")] = 8080
) -> None:
    """Browse the studies in optuna-dashboard."""
    from metasearch.report.server import serve
    from metasearch.storage.database import opened
    from metasearch.storage.location import Location

    with opened(Location.parse(storage)) as database:
        serve(database.storage, port)


def studies(storage: Storage = STORAGE, as_json: AsJson = False) -> dict[str, Any]:
    """List the stored studies."""
    from metasearch.report.terminal import Screen
    from metasearch.storage.database import opened
    from metasearch.storage.location import Location
    from metasearch.storage.studies import StoredStudy, names

    listed: list[dict[str, Any]] = []
    screen = Screen()
    with opened(Location.parse(storage)) as database:
        for name in names(database):
            try:
                study = StoredStudy(database, name).load()
            except MetasearchError as error:  # One unreadable study does not hide the rest.
                screen.say(str(error))
                continue
            if study:
                done = study.outcome and study.outcome.cost.trials == len(study.trials)
                listed.append(
                    {
                        "study": name,
                        "objective": study.references[0].objective,
                        "budget": study.plan.budget,
                        "trials": len(study.trials),
                        "state": "finished" if done else "unfinished",
                    }
                )
    if listed:
        screen.table(
            list(listed[0]), [list(map(str, row.values())) for row in listed], left=(0, 1, 4)
        )
    else:
        screen.say("There are no metasearch studies in this storage.")
    return {"studies": listed}


def export(
    study: StudyName,
    out: Annotated[str, flag("The file to write.", metavar="FILE")],
    storage: Storage = STORAGE,
    best_trial: Annotated[
        bool, flag("The best trial's, even if the default is as good.", "--best-trial")
    ] = False,
) -> None:
    """Write a study's config."""
    from metasearch.report.terminal import written

    loaded = _loaded(study, storage, out)
    (loaded.best_trial_config if best_trial else loaded.config).save(out)
    written(out)


def report(
    study: StudyName,
    out: Annotated[str, flag("The file to write.", metavar="FILE")] = "report.html",
    storage: Storage = STORAGE,
) -> None:
    """Write a study's report: one HTML file that opens offline."""
    from metasearch.report.page import study_page
    from metasearch.report.terminal import written

    write_text(out, study_page(_loaded(study, storage, out)))
    written(out)


def _loaded(study: str, storage: str, out: str) -> Any:
    from metasearch.storage.location import Location
    from metasearch.storage.studies import load_study

    check_destination(out, filter(None, [Location.parse(storage).path]))
    return load_study(study, storage)
