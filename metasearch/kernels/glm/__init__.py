"""Generalised linear models: each family's loss, and the optimisers."""
