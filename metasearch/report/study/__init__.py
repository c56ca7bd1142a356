"""A study in the terminal, as an HTML page and in optuna-dashboard."""
