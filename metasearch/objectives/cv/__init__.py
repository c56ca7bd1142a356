"""The `CrossValidated` objective, and its parts: folds, their data, the scorer and fast paths."""
