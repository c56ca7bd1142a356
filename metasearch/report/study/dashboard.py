"""What optuna-dashboard shows of a study: a figure and remarks on its first page, and a note."""

from metasearch.records.rows import exported_row, label
from metasearch.records.study import Study
from metasearch.records.study_state import outcome_is_current
from metasearch.report.drawing import Spec, for_either_theme
from metasearch.report.layout import phone_layout
from metasearch.report.study import note
from metasearch.report.study.convergence import convergence_figure
from metasearch.storage import dashboard
from metasearch.storage.studies import StoredStudy

_HALF_A_PAGE: Spec = {
    "height": 450,  # The dashboard cuts off the rest.
    "margin": {"l": 60, "r": 12, "t": 112, "b": 56},
    "legend": {"font": {"size": 11}, "tracegroupgap": 0},
    "dragmode": False,  # Or a finger could not scroll past it.
}
_BEST_TRIAL_REMARK = (
    "“Best Trial” has the lowest value on the seeds that all trials share, which is partly luck. "
    "The winners are chosen on fresh seeds."
)


def publish(stored: StoredStudy, study: Study, running: bool = False) -> None:
    """Write the study's figure, note and remarks to the storage, where the dashboard reads them."""
    publish_figures(stored, study)
    publish_note(stored, study, running)
    on_study, on_trials = {"Best Trial": _BEST_TRIAL_REMARK}, []
    if study.outcome and study.outcome.winners:
        roles = {winner.trial: f"best {winner.searcher}" for winner in study.outcome.winners}
        on_trials = [roles.get(trial.number, "not chosen") for trial in study.trials]
        on_study["Exported"] = label(study, exported_row(study))
        on_study["Winners"] = "; ".join(
            f"{winner.searcher}: {'untried' if winner.trial is None else f'trial {winner.trial}'}"
            for winner in study.outcome.winners
        )
    dashboard.show_remarks(stored, on_study, "On fresh seeds", on_trials)


def publish_note(stored: StoredStudy, study: Study, running: bool = False) -> None:
    """Rewrite our block of the study's note."""
    block = note.block(study, stored.database.location.absolute, running)
    dashboard.show_note(stored, block, note.with_block)


def publish_figures(stored: StoredStudy, study: Study) -> None:
    """Write the convergence figure: of the outcome if that is current, otherwise of the trials."""
    if not outcome_is_current(study):
        study = study.model_copy(update={"outcome": None})
    if spec := convergence_figure(study):
        # Its card may be narrow, and has a toolbar on top.
        title = phone_layout(spec)["title"] | {"y": 1 - 36 / _HALF_A_PAGE["height"]}
        spec["layout"] |= _HALF_A_PAGE | {"title": title}
        dashboard.show_figures(stored, {"convergence": for_either_theme(spec)})


def repair(stored: StoredStudy, study: Study) -> None:
    """Restore what a Rename dropped, and the verdict that a stale editor wrote over."""
    block = note.block(study, stored.database.location.absolute)
    if stored.was_renamed() or (
        outcome_is_current(study) and block not in dashboard.read_note(stored)
    ):
        stored.sync_spare_copy()
        publish(stored, study)
