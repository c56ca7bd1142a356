"""What only some objectives can do, as a protocol each. Subsets have one bit per feature."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray


@runtime_checkable
class Folded(Protocol):
    """The score is the mean of parts, one per fold, which can be computed side by side."""

    _n_parts: int
    #: A part costs so much that a search should stop scoring a subset that cannot win.
    _races: bool

    def _part(self, subset: int, index: int) -> float: ...

    def _parts(self, subset: int) -> list[float]: ...

    def _detours(self, subset: int) -> list[str]:
        """Where the chosen subset's parts were not computed as `route` says."""


@runtime_checkable
class Fallible(Protocol):
    """It runs a user's model, which may fail on a subset without ending the search."""

    def _check(self) -> None:
        """Refuse, with the cause, if it is plain that no subset can have a score."""

    def _failure(self, subset: int) -> str | None:
        """Why this subset has no finite score, found by scoring it again."""


@runtime_checkable
class Ranking(Protocol):
    def _ranking(self, subset: int) -> tuple[list[float], NDArray[np.float64]]:
        """The parts of the score and each feature's importance, from the same fits."""


@runtime_checkable
class RankingUnscored(Protocol):
    def _importances(self, subset: int) -> NDArray[np.float64]:
        """For a subset that is too large to be chosen, whose score nobody needs."""


@runtime_checkable
class Batched(Protocol):
    def _scores_together(self, subsets: Sequence[int]) -> dict[int, float]:
        """Scores for any of these subsets that cost far less together than one by one."""


@runtime_checkable
class Compiled(Protocol):
    def _warm_up(self) -> None:
        """Have each kernel that a call may need compiled or loaded, by a trivial use of it."""


@runtime_checkable
class SizeLimited(Protocol):
    #: The fewest features that it can score, and the most that make sense unless the user differs.
    _size_limits: tuple[int, int | None]


@runtime_checkable
class Explaining(Protocol):
    """It can say how far to trust an answer."""

    def _margin(self, parts: Sequence[float]) -> tuple[float, str] | None:
        """How much worse a score may be and still count as just as good, and that rule's name."""

    def _cautions(self, subset: int) -> list[str]:
        """What the user should be told when this subset is the answer."""


@runtime_checkable
class BlackBox(Protocol):
    """A user's function. Only its scores identify it, and they may be noisy or NaN by design."""

    #: The user vouches for it with a name, so its scores may be kept on disk.
    _named: bool
    #: It wants many subsets in one call of `_scores`.
    _batch: bool

    def _scores(self, subsets: Sequence[int]) -> list[float]: ...


def cacheable(objective: object) -> bool:
    return not isinstance(objective, BlackBox) or objective._named
