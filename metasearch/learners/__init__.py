"""Users' estimators on a subset: their column settings, weights, groups and fit parameters."""
