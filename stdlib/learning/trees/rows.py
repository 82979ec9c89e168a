"""Weighted rows on their way down a tree, and the tree while it is still being made.

Most nodes are small, so each step serves many nodes at once.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.table import Table

Floats: TypeAlias = NDArray[np.float64]
Indexes: TypeAlias = NDArray[np.intp]
T = TypeVar("T")
Recursion: TypeAlias = Generator[Any, Any, T]


def recurse(call: Recursion[T]) -> T:
    """Run a function that calls itself with `yield`. A tree may be deeper than Python's own stack."""
    calls, result = [call], None
    while True:
        try:
            calls.append(calls[-1].send(result))
            result = None
        except StopIteration as returned:
            calls.pop()
            result = returned.value
            if not calls:
                answer: T = result
                return answer


def runs(starts: Indexes, lengths: Indexes) -> Indexes:
    """The whole numbers from each start, one run after another."""
    numbers = (starts - lengths.cumsum() + lengths).repeat(lengths)
    numbers += np.arange(len(numbers))
    return np.asarray(numbers)


def order_by(nodes: Indexes) -> Indexes:
    """NumPy sorts narrow integers by radix, which is far quicker."""
    return nodes.astype(np.min_scalar_type(nodes.max(initial=0))).argsort(kind="stable")


class NodeRows(NamedTuple):
    """Each row with the node that it has come to. One with gaps may be in several."""

    nodes: Indexes
    places: Indexes  # in the table
    weights: Floats

    def take(self, chosen: Indexes | slice) -> NodeRows:
        return NodeRows(self.nodes[chosen], self.places[chosen], self.weights[chosen])

    def where(self, is_chosen: NDArray[np.bool_]) -> NodeRows:
        return self if is_chosen.all() else self.take(is_chosen.nonzero()[0])

    def by_node(self) -> NodeRows:
        return self.take(order_by(self.nodes))

    @staticmethod
    def joined(parts: Sequence[NodeRows]) -> NodeRows:
        return NodeRows(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(eq=False)
class Draft:
    """Nodes that pruning may yet change. Each array has an entry for each node, and the roots are first."""

    counts: Floats  # the weight of each class, or of all rows if the target is a number
    mean: Floats
    error: Floats  # squared, about the mean
    column: Indexes
    cut: Floats  # a greater value takes the second branch; NaN if each label has a branch
    above: Floats  # the least value that took the second branch
    first: Indexes  # of its children, which lie side by side
    branches: Indexes  # 0 for a leaf

    def __len__(self) -> int:
        return len(self.counts)

    def splits(self, nodes: Indexes) -> Indexes:
        return nodes[self.branches[nodes] > 0]

    def children(self, nodes: Indexes) -> Indexes:
        return runs(self.first[nodes], self.branches[nodes])

    def over_children(self, splits: Indexes, values: NDArray[Any], combine: np.ufunc = np.add) -> NDArray[Any]:
        """For each split, the sum of its children's values, which are listed as `children` lists them."""
        branches = self.branches[splits]
        if (branches == 2).all():  # `reduceat` is slow on lines of values.
            return np.asarray(combine(values[::2], values[1::2]))
        return np.asarray(combine.reduceat(values, branches.cumsum() - branches))

    def levels(self, roots: int = 1) -> list[Indexes]:
        """The nodes at each depth."""
        levels: list[Indexes] = [np.arange(roots)]
        while len(children := self.children(levels[-1])):
            levels.append(children)
        return levels

    @staticmethod
    def joined(parts: Sequence[Draft]) -> Draft:
        return Draft(*(np.concatenate([getattr(each, field.name) for each in parts]) for field in fields(Draft)))


class TreeExamples:
    """A table to learn from. `values` has a line for each feature."""

    def __init__(self, table: Table) -> None:
        assert table.target is not None
        self.features = table.features
        self.values = np.array([column.values for column in self.features]).reshape(len(self.features), len(table))
        self.is_nominal = np.array([x.labels is not None and x.scale != "ordinal" for x in self.features], bool)
        self.class_count = len(table[table.target].labels or ())
        target = table[table.target].values
        weights = table.row_weights
        usable = np.flatnonzero(~np.isnan(target) & (weights > 0))
        # A weight is a count of rows. Weights that sum to less than the rows can only be proportions.
        self.rows = NodeRows(np.zeros_like(usable), usable, weights[usable] / min(1.0, weights[usable].mean()))
        self.target: NDArray[Any] = np.nan_to_num(target).astype(np.intp) if self.class_count else target
        self.is_complete = not np.isnan(self.values).any()

    def class_counts(self, rows: NodeRows, nodes: Indexes) -> Floats:
        """A line for each of these nodes. All the rows are in them."""
        lines = np.zeros(nodes.max(initial=0) + 1, np.intp)
        lines[nodes] = np.arange(len(nodes))
        cells = (lines * self.class_count)[rows.nodes]
        cells += self.target[rows.places]
        return sums(cells, rows.weights, len(nodes) * self.class_count).reshape(-1, self.class_count)

    def squared_errors(self, rows: NodeRows, means: Floats) -> Floats:
        return sums(rows.nodes, rows.weights * (self.target[rows.places] - means[rows.nodes]) ** 2, len(means))

    def leaves(self, rows: NodeRows, means: Floats) -> Draft:
        """One for each of `means`, which a leaf keeps if it has no rows."""
        size, errors = len(means), np.zeros(len(means))
        if self.class_count:
            counts = self.class_counts(rows, np.arange(size))
        else:  # A mean is measured from one of its targets, so that equal targets have an error of exactly 0.
            targets, counts = self.target[rows.places], sums(rows.nodes, rows.weights, size)
            means[rows.nodes] = targets
            shifts = sums(rows.nodes, rows.weights * (targets - means[rows.nodes]), size)
            means += shifts / np.where(counts > 0, counts, 1)
            counts, errors = counts[:, None], self.squared_errors(rows, means)
        column, first, branches = np.zeros((3, size), np.intp)
        cut, above = np.full((2, size), np.nan)
        return Draft(counts, means, errors, column, cut, above, first, branches)


def sums(groups: Indexes, amounts: Floats, count: int) -> Floats:
    """Of at least `count` groups. NumPy gives integers if there is nothing to add."""
    return np.bincount(groups, amounts, count).astype(float, copy=False)
