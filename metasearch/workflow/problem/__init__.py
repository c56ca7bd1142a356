"""From what the user gave to a problem that can be searched.

A table passes through three stages:

1. `dataset.py` reads it: its features with their constraints, and its observations;
2. `scoring.py` chooses a task, which says how subsets are scored;
3. `table_subject.py` sets rows aside, and makes the problem.

`own_objective.py` does the same for `--function`, and `from_objective.py` for a Python caller.
"""
