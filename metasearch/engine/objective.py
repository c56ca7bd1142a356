"""What the engine needs to know about anything that scores subsets."""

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
    #: A call costs less than remembering it would.
    _cheap = False
    #: Half the difference of two scores is the log of the odds between their models.
    _weighs_evidence = False
    #: The features that are known to change no score, as a subset.
    _constant = 0

    @property
    def n_features(self) -> int:
        return len(self.feature_names)

    def __call__(self, mask: ArrayLike) -> float:
        """The score of one subset, given as one boolean per feature."""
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
    def _score(self, subset: int) -> float: ...

    @abstractmethod
    def _fingerprint(self) -> str:
        """A digest of the data and settings that is the same in every process."""
