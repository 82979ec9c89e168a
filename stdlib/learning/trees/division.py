"""Moves rows from splits down to their children.

A row with no value goes down all branches, so the children may hold hundreds of times the table. Their rows are
therefore made one piece at a time.
"""

import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.learning.trees.rows import Draft, Floats, Indexes, NodeRows, TreeExamples, runs, sums

ROWS_IN_PIECE = 100_000  # beyond those of its first node


class _Copies(NamedTuple):
    """Each child takes a run of the rows that have no value, with a share of their weights."""

    children: Indexes
    starts: Indexes
    lengths: Indexes
    shares: Floats


class Division:
    """A row with no value is shared in proportion to the children's `sizes`, or else to the other rows.

    Each of the `spans` is the numbers of the nodes in one piece. The largest piece is first, so that a stack gives it
    last, and lets go of this division before going down it.
    """

    def __init__(self, examples: TreeExamples, draft: Draft, rows: NodeRows, sizes: Floats | None = None) -> None:
        values = examples.values.take((draft.column[rows.nodes] * examples.values.shape[1]) + rows.places)
        self._unknown = None
        if not examples.is_complete and (is_missing := np.isnan(values)).any():
            self._unknown, rows, values = rows.where(is_missing).by_node(), rows.where(~is_missing), values[~is_missing]
        cuts = draft.cut[rows.nodes]
        branches = np.where(np.isnan(cuts), values, values > cuts) if examples.is_nominal.any() else values > cuts
        self.known = NodeRows(draft.first[rows.nodes] + branches.astype(np.intp), rows.places, rows.weights)
        self.spans, count = [range(sys.maxsize)], len(rows.nodes)
        if self._unknown is not None:
            sizes = sums(self.known.nodes, rows.weights, 0) if sizes is None else sizes
            self._copies = _copies(draft, self._unknown.nodes, sizes)
            count += int(self._copies.lengths.sum())
        if count > ROWS_IN_PIECE:
            self.known = self.known.by_node()
            self.spans = self._spans()

    def _spans(self) -> list[range]:
        counts = np.bincount(self.known.nodes)
        if self._unknown is not None:
            counts = np.pad(counts, (0, max(0, self._copies.children.max(initial=0) + 1 - len(counts))))
            counts[self._copies.children] += self._copies.lengths
        firsts = np.unique(counts.cumsum() // ROWS_IN_PIECE, return_index=True)[1]
        spans = list(map(range, firsts, [*firsts[1:], sys.maxsize]))
        return [spans[each] for each in np.argsort(-np.add.reduceat(counts, firsts), kind="stable")]

    def piece(self, span: range) -> NodeRows:
        """All the rows that come to the nodes of one of the `spans`."""
        known, is_whole = self.known, len(self.spans) == 1
        if not is_whole:
            known = known.take(slice(*known.nodes.searchsorted([span.start, span.stop])))
        if self._unknown is None:
            return known
        copies = self._copies
        if not is_whole:
            copies = _Copies._make(each[is_within(copies.children, span)] for each in copies)
        picks = runs(copies.starts, copies.lengths)
        weights = self._unknown.weights[picks] * copies.shares.repeat(copies.lengths)
        return NodeRows.joined(
            [known, NodeRows(copies.children.repeat(copies.lengths), self._unknown.places[picks], weights)]
        )


def _copies(draft: Draft, nodes: Indexes, sizes: Floats) -> _Copies:
    """`nodes` are those of the rows that have no value, in order."""
    splits, starts, lengths = np.unique(nodes, return_index=True, return_counts=True)
    children, owners = draft.children(splits), np.arange(len(splits)).repeat(draft.branches[splits])
    is_used = np.append(sizes, 0.0).take(children, mode="clip") > 0
    children, owners = children[is_used], owners[is_used]
    shares = sizes[children] / sums(owners, sizes[children], 0)[owners]
    return _Copies(children, starts[owners], lengths[owners], shares)


def is_within(nodes: Indexes, span: range) -> NDArray[np.bool_]:
    return (nodes >= span.start) & (nodes < span.stop)


def descent(examples: TreeExamples, draft: Draft, rows: NodeRows, sizes: Floats | None = None) -> Iterator[NodeRows]:
    """These rows, and then pieces of them at each node below that they come to. A node's rows are all in one piece."""
    waiting: list[tuple[Division, range]] = []
    while True:
        yield rows
        if len((rows := rows.where(draft.branches[rows.nodes] > 0)).nodes):
            division = Division(examples, draft, rows, sizes)
            waiting += [(division, span) for span in division.spans]
        if not waiting:
            return
        rows = Division.piece(*waiting.pop())


def gathered(pieces: Iterable[NodeRows]) -> Iterator[NodeRows]:
    """Small pieces are joined, since a step of work on one takes about as long as on many."""
    held, count = list[NodeRows](), 0
    for piece in pieces:
        held.append(piece)
        if (count := count + len(piece.nodes)) > ROWS_IN_PIECE:
            yield NodeRows.joined(held)
            held, count = [], 0
    if held:
        yield NodeRows.joined(held)
