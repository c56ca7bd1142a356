"""What the engine needs to know about anything that scores subsets."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metasearch.engine.bits import from_flags
from metasearch.engine.errors import MetasearchError


class Objective(ABC):
    """A deterministic score for each subset of `feature_names`.

    Members with a leading underscore are the contract between the package's parts.
    """

    name: str
    feature_names: tuple[str, ...]
    direction: str

    #: Scores closer than this are a tie.
    _resolution = 0.0
    #: A call costs less than remembering it would.
    _cheap = False
    #: The fingerprint covers all that the scores depend on, so they may be kept on disk.
    _cacheable = True
    #: It is a black box, which only its scores identify.
    _opaque = False
    #: The score is the mean of this many parts (folds), which can be computed side by side.
    _n_parts = 1
    _has_importances = False
    #: A ranking costs less than remembering it would.
    _ranks_cheaply = False
    _scores_empty_subset = True
    #: The most features that a subset may have unless the user sets another limit.
    _size_cap: int | None = None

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

    def _scores_together(self, subsets: Sequence[int]) -> dict[int, float]:
        """Scores for any of these subsets that cost far less together than one by one."""
        return {}

    def _part(self, subset: int, index: int) -> float:
        return self._score(subset)

    def _parts(self, subset: int) -> list[float]:
        return [self._part(subset, index) for index in range(self._n_parts)]

    def _ranking(self, subset: int) -> tuple[list[float], NDArray[np.float64]]:
        """The parts of the score and each feature's importance, from the same fits."""
        raise NotImplementedError

    def _importances(self, subset: int) -> NDArray[np.float64]:
        """For a subset that is too large to be chosen, whose score nobody needs."""
        return self._ranking(subset)[1]

    def _margin(self, parts: Sequence[float]) -> tuple[float, str] | None:
        """How much worse a score may be and still count as just as good, and that rule's name."""
        return None

    def _cautions(self, subset: int) -> list[str]:
        """What the user should be told when this subset is the answer."""
        return []
