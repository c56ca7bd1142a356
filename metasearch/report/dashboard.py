def publish(optuna_study, study, storage):
    pass
