"""Sets of small numbers held in Python integers, which are quick to hash, flip and count.

A *subset* has one bit per feature of an objective. A *mask* has one bit per choice of a space.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

_DIGITS_AS_BYTES = bytes.maketrans(b"01", b"\0\1")


def to_switches(bits: int, width: int) -> bytes:
    """Return a byte of 0 or 1 for each bit: `to_flags` without numpy's overhead."""
    return bin(bits | 1 << width)[:2:-1].encode().translate(_DIGITS_AS_BYTES)


def to_flags(bits: int, width: int) -> NDArray[np.bool_]:
    """Return a boolean for each of `width` bits, the lowest bit first."""
    packed = np.frombuffer(bits.to_bytes((width + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=width, bitorder="little").view(np.bool_)


def from_flags(flags: ArrayLike) -> int:
    """Return the integer whose bits are these booleans, the lowest bit first."""
    return int.from_bytes(np.packbits(np.asarray(flags), bitorder="little").tobytes(), "little")


def to_indices(bits: int) -> list[int]:
    """Return the positions of the set bits, in ascending order."""
    return to_flags(bits, bits.bit_length()).nonzero()[0].tolist()


def from_indices(indices: Iterable[int]) -> int:
    """Return the integer that has the bits at these positions set."""
    return sum(1 << int(index) for index in set(indices))
