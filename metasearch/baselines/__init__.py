"""The exhaustive baseline: enumeration for any objective, branch and bound for OLS."""
