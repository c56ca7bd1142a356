"""Numbers as messages show them."""

import math


def spell_count(count: int) -> str:
    """Large counts in powers of ten; they can be too large for a float."""
    if count < 10**12:
        return f"{count:,}"
    power = math.log10(count)
    return f"{10 ** (power % 1):.2f}e{int(power)}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 trial" and "1,200 trials"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def spell_setting(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def spell_seconds(seconds: float) -> str:
    if seconds == math.inf:
        return "forever"
    for unit, length in ("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * length:
            return f"{spell_count(round(seconds / length))} {unit}"
    if seconds >= 1:
        return f"{seconds:.{seconds < 10:d}f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"


def spell_score(score: float | None) -> str:
    """Enough digits to tell near-optimal subsets apart, whether accuracies or criteria."""
    if score is None or not math.isfinite(score):
        return "-"
    if 1e7 <= abs(score) < 1e13:
        return f"{score:,.0f}"
    return f"{score:.2f}" if 100 <= abs(score) < 1e7 else f"{score:.4g}"
