"""Storing studies, cached scores and models. No other part of the package speaks SQL."""
