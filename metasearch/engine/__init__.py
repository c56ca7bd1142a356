"""Spaces, the run loop and its result. Imports no other part of the package."""
