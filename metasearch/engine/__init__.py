"""The search engine: the space of subsets, the loop that runs a searcher, and the result.

Start with `loop.py`. A `Problem` joins an `Objective`, which a `Scorer` calls, to a `Space`. The
loop shows the searcher a `Context`, and fills in a `History`, from which the `Result` is made.

These words have one meaning throughout:

- A *subset* is an integer with a bit for each feature of the objective.
- A *mask* is an integer with a bit for each choice of the space: a free feature or a group. Only
  in the public API is a mask an array, with a boolean for each feature.
- A *score* is what the objective returns. A *loss* is the score with the sign that makes lower
  better, plus the penalty per feature. It is infinite if the score is not a finite number.
- A *call* scores one new subset, and counts against the budget. A *proposal* may be a free repeat.
"""
