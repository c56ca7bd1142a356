"""Holds a user's searcher, at run time, to the contract that tests hold ours to."""

from collections.abc import Generator, Iterable
from contextlib import closing
from numbers import Integral
from typing import Any

from metasearch.engine.context import Context, Proposals, Rank
from metasearch.searchers.base import Searcher, is_built_in
from metasearch.support.errors import MetasearchError


def checked_proposals(searcher: Searcher, run: Context) -> Proposals:
    """Start the searcher's `propose`. If it is a user's, check and repair what it yields."""
    proposals = searcher.propose(run)
    if not isinstance(proposals, Generator):
        raise MetasearchError(f"{type(searcher).__name__}.propose must yield lists of masks.")
    return proposals if is_built_in(type(searcher)) else _repair_masks(proposals, searcher, run)


def _repair_masks(proposals: Proposals, searcher: Searcher, run: Context) -> Proposals:
    """Pass on the proposals, with each invalid mask replaced by a valid one near it."""
    answer = None
    with closing(proposals):
        while True:
            try:
                batch = proposals.send(answer)
            except StopIteration:
                return
            if not isinstance(batch, Rank):  # A subclass of one of ours may ask for a ranking.
                batch = [
                    run.space.repair(mask, run.rng)
                    for mask in _validate_masks(batch, searcher, run)
                ]
            answer = yield batch


def _validate_masks(batch: Any, searcher: Searcher, run: Context) -> list[int]:
    """Return the batch as a list of integers, or raise if it is not a list of masks."""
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
