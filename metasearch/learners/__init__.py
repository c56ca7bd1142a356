"""Fitting a user's estimator on a subset, with its column settings, weights and fit parameters.

`learner.Learner` is the way in. `routing` finds how metadata reach the estimator. `remap_columns`
rewrites settings that refer to columns: `settings` knows which do, `remap_values` how, and `views`
what the columns are at each step of a pipeline.
"""
