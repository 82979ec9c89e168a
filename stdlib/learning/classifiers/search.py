"""Finds the cases nearest to a point: the k nearest, and any that are as near as the last of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.graph import (
    Buffer,
    LookupTable,
    Number,
    Truth,
    is_nan,
    loop,
    maximum,
    minimum,
    select,
    sqrt,
    times,
    total,
    when,
)

Array = NDArray[np.float64]
Indexes = NDArray[np.intp]

MOST_IN_LEAF = 48
FIRST_TRIED = 4  # cases around the point for each neighbour, to bound the search
LEVELS_AT_ONCE = 3  # that the search goes down in one loop
PAIRS_AT_ONCE = 100_000
MOST_COMPILED_COLUMNS = 200
FEWEST_PAIRS_FOR_INDEX = 10_000_000  # with fewer, importing SciPy takes longer than trying them all


def _reach(cost: Any) -> Any:
    """Costs that differ only by rounding are a tie."""
    return cost * (1 + 1e-9)


@dataclass(frozen=True)
class _Tree:
    """A balanced k-d tree. The root is node 1, the children of n are 2n and 2n + 1, and the leaves come last."""

    depth: int
    order: Indexes  # of the cases, leaf by leaf
    starts: Indexes  # of each leaf in `order`, and then its end
    boxes: Array  # for each node, the lowest and the highest value of each column

    @staticmethod
    def of(cases: Array) -> "_Tree":
        depth = ((len(cases) - 1) // MOST_IN_LEAF).bit_length()
        groups = [np.arange(len(cases))] * 2
        boxes = np.zeros((2 << depth, 2, cases.shape[1]))
        for node in range(1, 2 << depth):
            inside = cases[groups[node]]
            boxes[node] = inside.min(axis=0), inside.max(axis=0)
            if node < 1 << depth:
                groups += np.array_split(groups[node][inside[:, inside.var(axis=0).argmax()].argsort()], 2)
        leaves = groups[1 << depth :]
        return _Tree(depth, np.concatenate(leaves), np.cumsum([0, *map(len, leaves)]), boxes)


@dataclass(frozen=True, eq=False)
class NeighbourSearch:
    """A *cost* is a distance before its root is taken. A column that the point lacks adds nothing to it."""

    cases: Array
    has_labels: tuple[bool, ...]  # for each column; two labels differ by 0 or 1
    k: int
    power: int  # 1 for Manhattan, 2 for Euclidean

    def _cost(self, differences: Iterable[Number], presences: Sequence[Number]) -> Number:
        """A presence is 1, or 0 for a column that the point lacks."""
        parts = zip(differences, presences, self.has_labels, strict=True)
        gaps = [minimum(abs(each), presence) if has_labels else each * presence for each, presence, has_labels in parts]
        return total(gap * gap if self.power == 2 else abs(gap) for gap in gaps)

    def _distance(self, cost: Any) -> Any:
        return sqrt(cost) if self.power == 2 else cost

    @cached_property
    def _tree(self) -> _Tree:
        return _Tree.of(self.cases)

    def trace(self, point: Sequence[Number], visit: Callable[[Number, Number], None]) -> Number:
        """Traces `visit(case, distance)` for each neighbour. Gives the farthest's distance.

        The leaves around the point come first, and then all that are near enough, in one fixed order. So the rows of
        a batch read the same case at the same time.
        """
        tree, presences = self._tree, [select(is_nan(x), 0.0, 1.0) for x in point]
        point = [select(is_nan(x), 0.0, x) for x in point]
        order, starts = LookupTable(tree.order), LookupTable(tree.starts)
        # With a table for each column, a whole row is read at one index.
        cases, lows, highs = (
            [*map(LookupTable, each.T)] for each in (self.cases[tree.order], *tree.boxes.swapaxes(0, 1))
        )
        leaves = 1 << tree.depth
        best = Buffer(self.k, np.inf)  # the lowest costs so far, rising
        # The leaves that may hold a neighbour, each with its lowest cost.
        useful, lowest = Buffer(leaves, None), Buffer(leaves, None)

        def each_case(leaf: Number, step: Callable[[Number, Number, Number], Number], initial: Number) -> Number:
            first, end = starts[leaf], starts[leaf + 1]

            def measure(offset: Number, carried: Number) -> list[Number]:
                cost = self._cost((x - each[first + offset] for x, each in zip(point, cases, strict=True)), presences)
                return [step(first + offset, cost, carried)]

            return loop(MOST_IN_LEAF, measure, [initial], lambda offset, _: first + offset < end)[0]

        def rank(_: Number, cost: Number, least: Number) -> Number:
            def insert(turn: Number, _: Truth) -> list[Truth]:
                place = self.k - 1 - turn
                before = select(place > 0, best[place - 1], 0.0)
                best.store(place, maximum(before, cost))
                return [cost < before]

            loop(self.k, insert, [cost < best[self.k - 1]], lambda _, goes_on: goes_on)
            return minimum(cost, least)

        def scan(leaf: Number, found: Number) -> list[Number]:
            least = each_case(leaf, rank, np.inf)
            useful.store(found, leaf)
            lowest.store(found, least)
            return [found + select(least <= _reach(best[self.k - 1]), 1.0, 0.0)]

        def bound(node: Number) -> Number:
            outside = (maximum(low[node] - x, x - high[node]) for x, low, high in zip(point, lows, highs, strict=True))
            return self._cost([maximum(each, 0.0) for each in outside], presences)

        def nearer_child(_: Number, node: Number) -> list[Number]:
            return [2 * node + select(bound(2 * node + 1) < bound(2 * node), 1.0, 0.0)]

        def search(node: Number, height: int, found: Number) -> Sequence[Number]:
            """Of the leaves this many levels below the node."""
            if not height:
                return when((node < own) | (node >= own + near), lambda: scan(node - leaves, found), found)
            levels = (height - 1) % LEVELS_AT_ONCE + 1

            def descend(index: Number, found: Number) -> Sequence[Number]:
                below = 2**levels * node + index
                return when(
                    bound(below) <= _reach(best[self.k - 1]), lambda: search(below, height - levels, found), found
                )

            return loop(2**levels, descend, [found])

        def report(place: Number, cost: Number, reach: Number) -> Number:
            when(cost <= reach, lambda: visit(order[place], self._distance(cost)))
            return reach

        def review(at: Number) -> None:
            when(lowest[at] <= _reach(last), lambda: [each_case(useful[at], report, _reach(last))], 0.0)

        rise = min(tree.depth, (FIRST_TRIED * self.k // MOST_IN_LEAF).bit_length())
        near = 2**rise
        own = near * loop(tree.depth - rise, nearer_child, [1.0])[0]
        [found] = search(1.0, tree.depth, *loop(near, lambda at, found: scan(own + at - leaves, found), [0.0]))
        last = best[self.k - 1]
        times(found, leaves, review)
        farthest: Number = self._distance(last)
        return farthest

    def repays_compiling(self, points: Array) -> bool:
        """SciPy's index takes no labels or gaps, so `pairs` tries every case for such a point. The trace does not."""
        unindexed = len(points) if any(self.has_labels) else int(np.isnan(points).any(axis=1).sum())
        return unindexed * len(self.cases) > FEWEST_PAIRS_FOR_INDEX and len(self.has_labels) <= MOST_COMPILED_COLUMNS

    def pairs(self, points: Array) -> Iterator[tuple[Indexes, Indexes, Array]]:
        """Points, their neighbours and the distances between them, in pieces. A point is in only one piece."""
        left = np.arange(len(points))
        if len(points) * len(self.cases) >= FEWEST_PAIRS_FOR_INDEX and not any(self.has_labels):
            from scipy.spatial import KDTree

            whole = left[np.isfinite(points).all(axis=1)]
            distances, near = map(np.asarray, KDTree(self.cases).query(points[whole], self.k + 1, p=self.power))
            is_clear = distances[:, -1] ** self.power > _reach(distances[:, -2] ** self.power)
            yield whole[is_clear].repeat(self.k), near[is_clear, :-1].ravel(), distances[is_clear, :-1].ravel()
            left = np.setdiff1d(left, whole[is_clear])
        columns, size = np.ascontiguousarray(self.cases.T), max(1, PAIRS_AT_ONCE // len(self.cases))
        for start in range(0, len(left), size):
            chosen = left[start : start + size]
            costs = np.zeros((len(chosen), len(self.cases)))
            for x, column, has_labels in zip(points[chosen].T, columns, self.has_labels, strict=True):
                gaps = x[:, None] != column if has_labels else abs(x[:, None] - column) ** self.power
                gaps[np.isnan(x)] = 0
                costs += gaps
            point, case = np.nonzero(costs <= _reach(np.partition(costs, self.k - 1)[:, self.k - 1, None]))
            yield chosen[point], case, self._distance(costs[point, case])
