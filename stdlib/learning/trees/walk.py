"""A tree's prediction as tables and two loops, so that the traced graph does not grow with the tree."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, pairwise, zip_longest
from typing import Any

import numpy as np

from rulelang.stdlib.graph import (
    Buffer,
    LookupTable,
    Number,
    indexable,
    is_nan,
    less_equal,
    loop,
    select,
    total,
    when,
)
from rulelang.stdlib.graph.unrolling import IS_WRITTEN_OUT
from rulelang.stdlib.learning.trees.rows import Floats, Indexes, runs, sums
from rulelang.stdlib.learning.trees.tree import Tree

NONE = -1.0
LEAVES_AT_ONCE = 2_000_000  # that the rows of one piece of a table may come to


class TreeWalk:
    """On its way down, a case is at a *stage*: a split's number, or their count plus the node where it has stopped.

    Each split has a run of `destinations`: the stage for a missing value, and then one for each segment.
    """

    def __init__(self, tree: Tree) -> None:
        self._splits, self.size, self.depth = tree.splits(), len(tree.nodes), tree.depth
        self.stopped, tests = len(self._splits), [split.test for _, split in self._splits]
        stages = list(range(self.stopped, self.stopped + self.size))
        for number, (place, _) in enumerate(self._splits):
            stages[place] = number
        first_child, sibling, destinations = [NONE] * self.size, [NONE] * self.size, []
        for place, split in self._splits:
            first_child[place] = split.children[0]
            destinations += [self.stopped + place, *(stages[split.children[branch]] for branch in split.test.routes)]
            for child, following in pairwise(split.children):
                sibling[child] = following
        self.stage, self.destinations = LookupTable(stages), LookupTable(destinations)
        self.first_child, self.sibling = LookupTable(first_child), LookupTable(sibling)
        self.column, self.is_labelled = (
            LookupTable([x.column for x in tests]),
            LookupTable([x.cuts is None for x in tests]),
        )
        self.start = LookupTable(np.cumsum([0, *(1 + len(each.routes) for each in tests[:-1])]))
        self._is_binary = all(len(each.routes) == 2 for each in tests)
        self.cuts = [
            LookupTable(np.array(x)) for x in zip_longest(*(each.cuts or () for each in tests), fillvalue=math.inf)
        ]
        self.share, self.outputs = LookupTable(tree.shares), [LookupTable(each) for each in tree.outputs.T]

    def outputs_for(self, inputs: Sequence[Number]) -> Sequence[Number]:
        """The leaves' outputs, weighted by the share of the case that comes to each. This must be traced.

        Each step descends to a leaf, or to a missing value, which goes down the first branch. A stack holds the next
        branch to take, and its parent's share.
        """
        if self.size == 1:
            return [output[0] for output in self.outputs]
        if IS_WRITTEN_OUT.get():
            leaf = self._leaf(inputs)
            return [output[leaf] for output in self.outputs]
        values = indexable(inputs)
        waiting, parent_shares = Buffer(self.depth), Buffer(self.depth)

        def descend(_: Number, stage: Number) -> Sequence[Number]:
            return [self._next(stage, values[self.column[stage]], LookupTable.__getitem__)]

        def next_branch(node: Number, share: Number, height: Number) -> Sequence[Number]:
            is_leaf = self.first_child[node] < 0
            height = select(is_leaf, height - 1, height)
            branch = select(is_leaf, waiting[height], self.first_child[node])
            parent_share, has_more = select(is_leaf, parent_shares[height], share), self.sibling[branch] >= 0
            waiting.store(height, self.sibling[branch], has_more)
            parent_shares.store(height, parent_share, has_more)
            return self.stage[branch], parent_share * self.share[branch], select(has_more, height + 1, height)

        def step(_: Number, stage: Number, share: Number, height: Number, *totals: Number) -> Sequence[Number]:
            node = loop(self.depth, descend, [stage], lambda _, stage: stage < self.stopped)[0] - self.stopped
            goes_on = (self.first_child[node] >= 0) | (height > 0)
            return (
                *when(goes_on, lambda: next_branch(node, share, height), NONE, 0.0, 0.0),
                *(so_far + share * output[node] for so_far, output in zip(totals, self.outputs, strict=True)),
            )

        return loop(self.size, step, [0.0, 1.0, 0.0, *[0.0] * len(self.outputs)], lambda _, stage, *__: stage >= 0)[3:]

    def _leaf(self, inputs: Sequence[Number]) -> Number:
        reached: list[Number] = [float(place) for place in range(self.size)]
        for place, split in reversed(self._splits):
            test = split.test
            *earlier, found = (reached[split.children[branch]] for branch in test.routes)
            for cut, child in reversed(list(zip(test.cuts or range(len(earlier)), earlier, strict=True))):
                found = select(less_equal(inputs[test.column], float(cut)), child, found)
            reached[place] = found
        return reached[0]

    def _next(self, stage: Any, value: Any, read: Callable[[LookupTable, Any], Any]) -> Any:
        """For one traced case, or for arrays of them."""
        segment = total(select(value > read(cut, stage), 1.0, 0.0) for cut in self.cuts)
        if self.is_labelled.values.any():
            segment = select(read(self.is_labelled, stage) > 0, value, segment)
        start = 3 * stage if self._is_binary else read(self.start, stage)
        return read(self.destinations, start + select(is_nan(value), 0.0, 1.0 + segment))

    def outputs_of_rows(self, values: Floats) -> Floats:
        """As `outputs_for` each row, but without compiling: an evaluation asks each of many trees just once."""
        most_leaves = np.where(np.isnan(values).any(axis=1), self.size - self.stopped, 1)
        firsts = np.unique(most_leaves.cumsum() // LEAVES_AT_ONCE, return_index=True)[1]
        return np.vstack([self._outputs_of_piece(each) for each in np.split(values, firsts[1:])])

    def _outputs_of_piece(self, values: Floats) -> Floats:
        """A row that goes down several branches has its copies side by side, so they add up in the traced order."""

        def read(table: LookupTable, indexes: Any) -> Any:
            return table.values[np.asarray(indexes, np.intp)]

        rows, shares = np.arange(len(values)), np.ones(len(values))
        stages = np.full(len(values), self.stage[0])
        while len(moving := np.flatnonzero(stages < self.stopped)):
            at = stages[moving].astype(np.intp)
            tested = values[rows[moving], read(self.column, at).astype(np.intp)]
            stages[moving] = self._next(at, tested, read)
            if len(gaps := np.flatnonzero(np.isnan(tested))):
                starts, children = self._children
                copies, first = np.ones(len(rows), np.intp), starts[at[gaps]]
                copies[moving[gaps]] = counts = starts[at[gaps] + 1] - first
                places, branches = runs((copies.cumsum() - copies)[moving[gaps]], counts), children[runs(first, counts)]
                rows, shares, stages = rows.repeat(copies), shares.repeat(copies), stages.repeat(copies)
                stages[places], shares[places] = read(self.stage, branches), shares[places] * read(self.share, branches)
        return np.transpose([sums(rows, shares * read(x, stages - self.stopped), len(values)) for x in self.outputs])

    @cached_property
    def _children(self) -> tuple[Indexes, Indexes]:
        """Where each split's children start, in a list of them all."""
        children = [split.children for _, split in self._splits]
        return np.cumsum([0, *map(len, children)]), np.fromiter(chain(*children), np.intp)
