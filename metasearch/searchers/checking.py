"""Holding a user's searcher to the contract that tests hold ours to."""

from collections.abc import Generator, Iterable
from contextlib import closing
from numbers import Integral
from typing import Any

from metasearch.engine.context import Context, Proposals, Rank
from metasearch.searchers.base import Searcher, is_built_in
from metasearch.support.errors import MetasearchError


def checked(searcher: Searcher, run: Context) -> Proposals:
    proposals = searcher.propose(run)
    if not isinstance(proposals, Generator):
        raise MetasearchError(f"{type(searcher).__name__}.propose must yield lists of masks.")
    return proposals if is_built_in(type(searcher)) else _repaired(proposals, searcher, run)


def _repaired(proposals: Proposals, searcher: Searcher, run: Context) -> Proposals:
    """A mask outside the size limits is scored as a valid one near it."""
    answer = None
    with closing(proposals):
        while True:
            try:
                batch = proposals.send(answer)
            except StopIteration:
                return
            if not isinstance(batch, Rank):  # A subclass of one of ours may ask for a ranking.
                batch = [run.space.repair(mask, run.rng) for mask in _masks(batch, searcher, run)]
            answer = yield batch


def _masks(batch: Any, searcher: Searcher, run: Context) -> list[int]:
    masks = list(batch) if isinstance(batch, Iterable) else []
    if not masks or not all(_is_mask(mask, run) for mask in masks):
        raise MetasearchError(
            f"{type(searcher).__name__}.propose must yield lists of one or more masks, each an "
            f"integer of up to {run.space.n_bits} bits, not {batch!r:.80}."
        )
    return list(map(int, masks))


def _is_mask(mask: Any, run: Context) -> bool:
    whole = isinstance(mask, Integral) and not isinstance(mask, bool)
    return whole and 0 <= int(mask) <= run.space.full
