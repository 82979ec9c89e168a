"""A finished tree. It is a flat list, so that nothing that reads it needs to recurse."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class SplitTest:
    """Sends a column's value to the branch `routes[segment]`.

    A label's segment is its index, and it has no `cuts`. A number's segment is how many of the cuts it exceeds.
    """

    column: int
    routes: tuple[int, ...]
    cuts: tuple[float, ...] | None = None

    @property
    def branch_count(self) -> int:
        return max(self.routes) + 1


@dataclass(frozen=True)
class Split:
    test: SplitTest
    children: tuple[int, ...]  # places in the tree's list, one for each branch


@dataclass(frozen=True)
class Leaf:
    """`answer` is a number, or a class's index. `counts` has the weight of each class, or of all rows if numeric."""

    answer: float
    counts: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Tree:
    """The root is first, and each node is before its children. `class_count` is 0 for a numeric target."""

    nodes: tuple[Split | Leaf, ...]
    class_count: int

    @property
    def leaf_count(self) -> int:
        return sum(isinstance(node, Leaf) for node in self.nodes)

    def splits(self) -> list[tuple[int, Split]]:
        return [(place, node) for place, node in enumerate(self.nodes) if isinstance(node, Split)]

    @cached_property
    def _levels(self) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """For each depth below the root: the nodes' parents, and the nodes."""
        branches, levels, places = {place: split.children for place, split in self.splits()}, [], [0]
        while parents := [place for place in places for _ in branches.get(place, ())]:
            places = [child for place in places for child in branches.get(place, ())]
            levels.append((np.array(parents), np.array(places)))
        return levels

    @property
    def depth(self) -> int:
        """The most splits on the way to a leaf."""
        return len(self._levels)

    @cached_property
    def counts(self) -> NDArray[np.float64]:
        """For each node, the sum of its leaves' counts."""
        nothing = (0.0,) * max(1, self.class_count)
        counts = np.array([node.counts if isinstance(node, Leaf) else nothing for node in self.nodes], float)
        for parents, children in reversed(self._levels):
            np.add.at(counts, parents, counts[children])
        return counts

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        """For each node, the part of its parent's rows that came to it."""
        weights, shares = self.counts.sum(axis=1), np.ones(len(self.nodes))
        for parents, children in self._levels:
            even = 1 / np.bincount(parents)[parents]
            shares[children] = np.divide(weights[children], weights[parents], out=even, where=weights[parents] != 0)
        return shares

    @cached_property
    def outputs(self) -> NDArray[np.float64]:
        """For each leaf, its number or its classes' probabilities; zeros for a split.

        A leaf that no row came to has its parent's probabilities, if they agree with its answer.
        """
        is_leaf = np.array([[isinstance(node, Leaf)] for node in self.nodes])
        answers = np.array([[node.answer if isinstance(node, Leaf) else 0.0] for node in self.nodes], float)
        if not self.class_count:
            return answers
        counts = self.counts.copy()
        for parents, children in self._levels:
            is_empty = ~counts[children].any(axis=1)
            counts[children[is_empty]] = counts[parents[is_empty]]
        sums, certain = counts.sum(axis=1, keepdims=True), (is_leaf & (answers == np.arange(self.class_count))) * 1.0
        agrees = is_leaf & (sums > 0) & (counts.argmax(axis=1, keepdims=True) == answers)
        return np.asarray(np.divide(counts, sums, out=certain, where=agrees))
