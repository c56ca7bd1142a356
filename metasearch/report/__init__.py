"""What people read: terminal summaries, figures, HTML reports and the dashboard.

`study/`, `search/` and `fit/` each present one kind of result. The modules beside them hold what
they share, but for `figures.py`, which is the public way to their figures.
"""
