"""Formatting numbers for messages."""

import math
from decimal import Decimal


def spell_count(count: int) -> str:
    """Format a count, in powers of ten if it is large. It may be too large for a float."""
    if count < 10**12:
        return f"{count:,}"
    return f"{Decimal(count):.2e}".replace("+", "")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Format a count with its noun, such as "1 trial" and "1,200 trials"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def spell_setting(value: object) -> str:
    """Format a setting's value; a float gets three significant digits."""
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def spell_seconds(seconds: float) -> str:
    """Format a duration in a unit that suits it, from microseconds to years."""
    if seconds == math.inf:
        return "forever"
    for unit, length in ("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * length:
            return f"{spell_count(round(seconds / length))} {unit}"
    if seconds >= 0.9995:  # Or it would round to 1e+03 ms.
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"


def spell_score(score: float | None) -> str:
    """Format a score with enough digits to tell near-optimal accuracies or criteria apart."""
    if score is None or not math.isfinite(score):
        return "-"
    if 1e7 <= abs(score) < 1e13:
        return f"{score:,.0f}"
    return f"{score:.2f}" if 100 <= abs(score) < 1e7 else f"{score:.4g}"
