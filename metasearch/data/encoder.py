"""The path under which pickled estimators name these classes."""

from metasearch.data.fitted_columns import Column, Spelling

__all__ = ["Column", "Spelling"]
