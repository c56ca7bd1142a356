"""The inner loops of branch and bound for best-subset selection.

`bound` is for least squares on single columns. `branching` is the general search, and the other
modules are its parts. A subset's misfit is its residual sum of squares, or its deviance.
"""
