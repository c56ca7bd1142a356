"""Which settings of a searcher a study may try."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from metasearch.records.base import Record


class Span(Record):
    """The range of one setting: `choices`, or else the numbers from `low` to `high`."""

    choices: list[Any] = []
    low: float = 0.0
    high: float = 0.0
    log: bool = False
    #: Only whole numbers.
    whole: bool = False

    @property
    def values(self) -> Sequence[Any] | None:
        """All values in the range, or None for real numbers."""
        return self.choices or (range(int(self.low), int(self.high) + 1) if self.whole else None)

    def nearest(self, value: Any) -> Any:
        """Return the value in the range that is nearest to this one.

        An unknown choice becomes the first choice, and what is no number becomes the middle.
        """
        if self.choices:
            return value if value in self.choices else self.choices[0]
        if not isinstance(value, int | float):
            value = math.sqrt(self.low * self.high) if self.log else (self.low + self.high) / 2
        inside = min(max(value, self.low), self.high)
        return round(inside) if self.whole else inside

    def position(self, value: Any) -> float:
        """Return where the value lies in the range, from 0 to 1 on the range's own scale."""
        value = self.nearest(value)
        if self.choices:
            return (self.choices.index(value) + 0.5) / len(self.choices)
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def at(self, position: float) -> Any:
        """Return the value at a position from 0 to 1: the inverse of `position`.

        It is rounded to the digits that are shown, so that a setting can be typed again.
        """
        position = min(max(position, 0.0), 1.0)
        if self.choices:
            return self.choices[min(int(position * len(self.choices)), len(self.choices) - 1)]
        if self.log:
            value = self.low * (self.high / self.low) ** position
        else:
            value = self.low + (self.high - self.low) * position
        digits = 3 + max(0, int(math.log10(abs(value) / (self.high - self.low) or 1)))
        return self.nearest(value if self.whole else float(f"{value:.{digits}g}"))

    def __str__(self) -> str:
        return ",".join(map(str, self.choices)) or f"{self.low:g}:{self.high:g}"


class SettingSpace(Record):
    """The settings of one searcher that a study may try."""

    searcher: str
    #: Every setting before tuning: as the user fixed it, or else the searcher's default.
    defaults: dict[str, Any]
    #: The range of each setting that is tuned.
    spans: dict[str, Span]
    #: The settings that the user fixed, or gave a range.
    steered: list[str]
    #: A digest of a user's own searcher.
    source: str | None = None

    @property
    def size(self) -> float:
        """The number of different settings; infinite if any range is of real numbers."""
        counts = (len(span.values or ()) or math.inf for span in self.spans.values())
        return math.prod(counts)

    def nearest(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return the point of this space that is most like the defaults with these changes."""
        wanted = self.defaults | dict(settings)
        return self.defaults | {
            name: span.nearest(wanted[name]) for name, span in self.spans.items()
        }

    def steering(self) -> dict[str, str]:
        """Return what the user fixed or gave a range, as text that is equal for equal choices."""
        source = {self.searcher: self.source} if self.source else {}
        return source | {
            f"{self.searcher}.{name}": str(self.spans.get(name) or self.defaults[name])
            for name in self.steered
        }
