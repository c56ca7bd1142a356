"""The Optuna study: cases, racing, confirmation and storage."""
