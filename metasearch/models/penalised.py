"""The path and name under which pickled estimators know `Coefficients`."""

from metasearch.families.coefficients import Coefficients

Line = Coefficients
