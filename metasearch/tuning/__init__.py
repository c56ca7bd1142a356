"""Tuning the searchers' settings in a study, and checking a config.

`study.run_study` lists the stages, each of which has a module: baseline, trials, confirm, compare,
recommend, ablate and outcome. A *case* is one search, and a *trial* is one set of settings on
several cases. A searcher's *winner* is its best settings, and a *row* is a method in the final
comparison.
"""
