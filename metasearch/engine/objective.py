"""The base class of objectives: all that the engine needs to know about what scores subsets."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from metasearch.engine.bits import from_flags
from metasearch.support.errors import MetasearchError


class Objective(ABC):
    """A deterministic score for each subset of `feature_names`.

    Members with a leading underscore are the contract between the package's parts. What only
    some objectives can do is in `capabilities`.
    """

    name: str
    feature_names: tuple[str, ...]
    direction: str
    #: How scores are computed and, if that is the slow way, why.
    route = "the objective's own code"

    #: Scores closer than this are a tie.
    _resolution = 0.0
    #: A call is too quick to be worth caching.
    _cheap = False
    #: Half the difference of two scores is the log of the odds between their models.
    _weighs_evidence = False
    #: The features that are known to change no score, as a subset.
    _constant = 0

    @property
    def n_features(self) -> int:
        """The number of features, which is the length of a mask."""
        return len(self.feature_names)

    def __call__(self, mask: ArrayLike) -> float:
        """Score one subset.

        Parameters
        ----------
        mask : array-like of shape (n_features,)
            True or 1 for each feature that is in the subset, and False or 0 for the others.

        Returns
        -------
        float
            The score, without any penalty. `direction` says whether lower or higher is better.

        Examples
        --------
        >>> import metasearch as ms
        >>> objective = ms.Function(lambda mask: mask @ [3, 1, 4], 3)
        >>> objective([True, False, True])
        7.0
        """
        flags = np.asarray(mask)
        if flags.shape != (self.n_features,) or (
            flags.dtype != bool and not np.isin(flags, (0, 1)).all()
        ):
            raise MetasearchError(
                f"A mask needs one True or False for each of the {self.n_features} features."
            )
        return self._score(from_flags(flags.astype(bool)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.name}, {self.n_features} features>"

    @abstractmethod
    def _score(self, subset: int) -> float:
        """Return the score of a subset, given as an integer with a bit for each feature."""

    @abstractmethod
    def _fingerprint(self) -> str:
        """Return a digest of the data and settings that is the same in every process."""

    def _cache_key(self) -> str:
        """Return what cached scores are found by. It may tell more apart than a study needs."""
        return self._fingerprint()
