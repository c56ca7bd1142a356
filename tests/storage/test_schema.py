"""What we write into Optuna's tables is what Optuna itself reads, and can go on with."""

import optuna
import pytest
from helpers.tuning_problems import rugged

import metasearch as ms


@pytest.fixture(params=["sqlite", "postgresql"])
def storage(request, tmp_path):
    in_file = request.param == "sqlite"
    return f"sqlite:///{tmp_path}/s.db" if in_file else request.getfixturevalue("url")


def test_optuna_reads_every_trial_and_can_add_its_own(storage):
    ours = ms.tune(rugged(), budget=8, trials=15, storage=storage, study="s")
    theirs = optuna.load_study(study_name="s", storage=storage)
    assert theirs.direction == optuna.study.StudyDirection.MINIMIZE
    for read, trial in zip(theirs.trials, ours.trials, strict=True):
        assert (read.number, read.value) == (trial.number, trial.value)
        assert read.state == optuna.trial.TrialState.COMPLETE
        assert read.datetime_start <= read.datetime_complete
        assert read.params.pop("searcher") == trial.searcher
        assert {name: str(one) for name, one in read.params.items()} == {
            f"{trial.searcher}.{name}": str(trial.parameters[name])
            for name in ours.plan.space(trial.searcher).spans
        }
    assert theirs.best_value == min(trial.value for trial in ours.trials)

    theirs.optimize(lambda trial: trial.suggest_float("other", 0, 1), n_trials=1)
    longer = ms.tune(rugged(), trials=16, storage=storage, study="s")
    assert longer.trials[:15] == ours.trials
    assert [trial.number for trial in theirs.get_trials()] == list(range(17))


def test_a_deleted_studys_id_is_never_given_out_again(storage):
    ids = []
    for _ in range(2):
        ms.tune(rugged(), budget=5, trials=1, storage=storage, study="s")
        ids.append(optuna.storages.RDBStorage(storage).get_study_id_from_name("s"))
        optuna.delete_study(study_name="s", storage=storage)
    assert ids[0] != ids[1]
