"""Errors, atomic files, thread limits, progress and the spelling of numbers."""
