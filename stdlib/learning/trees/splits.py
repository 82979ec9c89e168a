"""The best way to split some nodes on each column.

Most nodes are small, so many are tried at once. Arrays are indexed by column, then node, then row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.learning.trees.information import TINY, bits
from rulelang.stdlib.learning.trees.rows import Draft, Floats, Indexes, NodeRows, TreeExamples, order_by

ROUNDING = 1e-9  # gains or weights that differ by less are equal
CELLS_AT_ONCE = 16_000  # keeps the work within the processor's cache
CELLS_SHARING = 1_000_000  # for columns that share their sums of weights, which spares more than the cache does
LARGEST_SIDE_DEMANDED = 25


class Candidates(NamedTuple):
    """An entry for each column and node. A split that can't be made has a gain of -inf."""

    gain: Floats
    information: Floats  # of the split itself, with the missing values as one more branch
    cost: Floats  # the bits for each row that name the threshold among those tried
    below: Floats  # the ranks of the values on either side of the best cut
    above: Floats


@dataclass(frozen=True)
class _Impurity:
    """A group's impurity is the sum of `term(amount, weight)`, over the amounts that its rows add up to."""

    amounts: Callable[[Floats], Iterator[Any]]  # from the rows' weights
    term: Callable[[Any, Any], Any]
    # Its fall at a cut after each row, from the rows' order, their weights in that order, and those on either side.
    falls: Callable[[Indexes, Floats, Floats, Floats], Floats]


def _entropy(classes: NDArray[Any], level: Draft, nodes: Indexes) -> _Impurity:
    def amounts(weights: Floats) -> Iterator[Floats]:
        return (weights * (classes == each) for each in np.flatnonzero(level.counts[nodes].any(axis=0)))

    def of_cut(left: Floats, right: Floats) -> Any:
        return bits(left, whole := left + right) + bits(right, whole)

    def falls(order: Indexes, weights: Floats, left: Floats, right: Floats) -> Floats:
        """What a side tells of the class equals what the class tells of the side: the cut's bits, less each class's.

        A row that crosses the cut changes only the bits of its own class, so the work does not grow with the classes.
        """
        rising, by_class = _sorted(classes.take(order), level.counts.shape[1])
        # Every column has the same rows, so its classes end at the same places.
        is_last = _is_last(rising[0])
        is_last[:, -1] = True
        lengths = np.diff(ends := np.flatnonzero(is_last), prepend=-1)
        by_class += np.arange(0, order.size, order[0].size)[:, None, None]
        sums = weights.take(by_class[: len(weights)]).cumsum(axis=-1)
        totals = sums.reshape(len(sums), -1)[:, ends]
        earlier = np.where((ends - lengths + 1) % sums.shape[-1], totals[:, np.arange(-1, len(ends) - 1)], 0.0)
        start, end = (each.repeat(lengths, axis=1).reshape(sums.shape) for each in (earlier, totals))
        within = of_cut(sums - start, end - sums).ravel()  # It is 0 where a class ends.
        within[1:] -= within[:-1].copy()
        changes = np.empty(order.size)
        changes[by_class.ravel()] = np.tile(within, order.size // within.size)
        changes = changes.reshape(order.shape).cumsum(axis=-1)
        return np.asarray(np.subtract(of_cut(left, right), changes, out=changes))

    return _Impurity(amounts, bits, falls)


def _variance(targets: NDArray[Any], level: Draft, nodes: Indexes) -> _Impurity:
    """In units of each node's own variance, less the sum of squares, which no split changes."""
    scores = (targets - level.mean[nodes, None]) / np.sqrt(level.error[nodes, None] / level.counts[nodes])

    def term(amount: Floats, weight: Floats) -> Floats:
        return amount**2 * (-1 / np.maximum(weight, TINY))

    def falls(order: Indexes, weights: Floats, left: Floats, right: Floats) -> Floats:
        """The square of what the left side has beyond its share of the sum, divided by the weight of each side."""
        sums: Floats = scores.take(order)
        np.multiply(sums, weights, out=sums).cumsum(axis=-1, out=sums)
        sums -= left * (sums[: len(left), :, -1:] / np.maximum(left[..., -1:], TINY))
        sums *= sums
        sums *= 1 / np.maximum(left, ROUNDING) + 1 / np.maximum(right, ROUNDING)
        return sums

    return _Impurity(lambda weights: iter([scores * weights]), term, falls)


class Splitter:
    def __init__(self, examples: TreeExamples, least_rows: float, wants_wide_sides: bool) -> None:
        self.examples = examples
        self.least_rows = least_rows
        self.wants_wide_sides = wants_wide_sides
        features = examples.features
        self.ordered, self.nominal = np.flatnonzero(~examples.is_nominal), np.flatnonzero(examples.is_nominal)
        # Each label of each nominal column has a slot, and so has its missing value.
        self.label_counts = np.array([len(features[each].labels or ()) for each in self.nominal], np.intp)
        self.branch_counts = np.full(len(features), 2)
        self.branch_counts[self.nominal] = self.label_counts
        self.slot_count = int((self.label_counts + 1).sum())
        self.missing_slots = np.cumsum(self.label_counts + 1) - 1
        self.first_slots = self.missing_slots - self.label_counts
        codes = examples.values[self.nominal] + self.first_slots[:, None]
        self.slots = np.where(np.isnan(codes), self.missing_slots[:, None], codes).astype(np.intp)
        # Ranks sort sooner than numbers do. A missing value has the last, and so has one more row that fills out lines.
        self.rising: dict[int, Floats] = {}
        self.ranks = np.full((len(examples.target) + 1, len(self.ordered)), -1, np.int32)
        for place, column in enumerate(self.ordered.tolist()):
            known = np.flatnonzero(~np.isnan(examples.values[column]))
            values = examples.values[column, known] + 0.0  # No threshold is to be -0.
            self.rising[column], self.ranks[known, place] = np.unique(values, return_inverse=True)
        self.missing_rank = max(map(len, self.rising.values()), default=0)
        self.ranks[self.ranks < 0] = self.missing_rank
        # If all rows weigh the same, the weight up to a cut is the same in every column.
        self.is_even = examples.is_complete and len(np.unique(examples.rows.weights)) == 1
        narrowest = np.int32 if examples.class_count else np.float64
        self.target = examples.target.astype(narrowest)

    def candidates(self, level: Draft, rows: NodeRows) -> Iterator[tuple[Indexes, Candidates]]:
        """Groups of nodes of like size, each with its candidates."""
        lengths, order = np.bincount(rows.nodes), order_by(rows.nodes)
        starts, waiting = lengths.cumsum() - lengths, (-lengths).argsort(kind="stable")[: np.count_nonzero(lengths)]
        while len(waiting):
            longest = int(lengths[waiting[0]])
            at_once = max(1, CELLS_AT_ONCE // max(4 * longest, self.slot_count))
            nodes, waiting = waiting[:at_once], waiting[at_once:]
            # A short line is filled out with its last row, which then has no weight.
            lines = rows.take(order[starts[nodes, None] + np.minimum(np.arange(longest), lengths[nodes, None] - 1)])
            lines.weights[np.arange(longest) >= lengths[nodes, None]] = 0.0
            impurity = _entropy if self.examples.class_count else _variance
            yield nodes, self._best(lines, impurity(self.target[lines.places], level, nodes))

    def _best(self, rows: NodeRows, impurity: _Impurity) -> Candidates:
        found = np.zeros((len(Candidates._fields), len(self.branch_counts), len(rows.places)))
        count = max(1, (CELLS_SHARING if self.is_even else CELLS_AT_ONCE) // rows.places.size)
        ranks = self.ranks.take(np.where(rows.weights > 0, rows.places, -1), axis=0).transpose(2, 0, 1)
        for start in range(0, len(self.ordered), count):
            some = slice(start, start + count)
            for field, each in zip(found, self._by_threshold(ranks[some], rows.weights, impurity), strict=True):
                field[self.ordered[some]] = each
        if len(self.nominal):
            found[:2, self.nominal] = self._by_label(rows, impurity)
        return Candidates(*found)

    def place_cuts(self, level: Draft, ranks: Indexes) -> None:
        """As in C4.5, a threshold is a value that occurs: the largest in the table that is not past the middle.

        `ranks` has those of the values on either side of each node's cut.
        """
        splits = np.flatnonzero(level.branches)
        for column in self.rising.keys() & level.column[splits].tolist():
            nodes, rising = splits[level.column[splits] == column], self.rising[column]
            below, above = rising[ranks[:, nodes]]
            middle = below / 2 + above / 2 + (above / 2 - below / 2) * ROUNDING
            middle = np.where((below < middle) & (middle < above), middle, below)
            level.cut[nodes] = rising[rising.searchsorted(middle, "right") - 1]

    def _by_threshold(self, ranks: NDArray[Any], weights: Floats, impurity: _Impurity) -> tuple[Floats, ...]:
        weight = weights.sum(axis=-1)
        ranks, order = _sorted(ranks, self.missing_rank)
        weighed = slice(1 if self.is_even else None)
        weights = weights.take(order[weighed]) * (ranks[weighed] < self.missing_rank)
        left = weights.cumsum(axis=-1)
        known = left[..., -1:]
        right = known - left

        least: Any = self.least_rows
        if self.wants_wide_sides:
            least = np.maximum(least, np.minimum(0.1 * known / self.examples.class_count, LARGEST_SIDE_DEMANDED))
        is_allowed = _is_last(ranks) & (np.minimum(left, right) >= np.maximum(least - ROUNDING, ROUNDING))
        falls = impurity.falls(order, weights, left, right)
        # No fall is below 0, so this puts the cuts that are allowed above all others. It is quicker than `where`.
        falls += weight.repeat(falls.shape[-1]).reshape(falls.shape[1:])
        falls *= is_allowed
        best = first_best(falls, -1, ROUNDING * weight[:, None])
        best += np.arange(0, order.size, order.shape[-1]).reshape(best.shape)

        gain = np.where(is_allowed.take(best), falls.take(best) / weight - 1, -np.inf)
        sizes = left.take(best % left.size), right.take(best % left.size), weight - known[..., 0]
        information = sum(bits(each, weight) for each in sizes) / weight
        tried = np.add.reduce(is_allowed.view(np.uint8), -1, np.uint32) if self.wants_wide_sides else 1
        return (
            gain,
            information,
            np.log2(np.maximum(tried, 1)) / weight,
            ranks.take(best),
            ranks.take(best + 1, mode="clip"),
        )

    def _by_label(self, rows: NodeRows, impurity: _Impurity) -> tuple[Floats, Floats]:
        weight, node_count = rows.weights.sum(axis=-1), len(rows.places)
        cells = (self.slots.take(rows.places, axis=1) * node_count + np.arange(node_count)[:, None]).ravel()

        def by_slot(amounts: Floats) -> Any:
            repeated = np.tile(amounts.ravel(), len(self.nominal))
            return np.bincount(cells, repeated, self.slot_count * node_count).reshape(-1, node_count)

        def by_column(each_slot: Any) -> Any:
            return np.add.reduceat(each_slot, self.first_slots, dtype=float)

        sizes = by_slot(rows.weights)
        information = by_column(bits(sizes, weight)) / weight
        sizes[self.missing_slots] = 0.0
        known = by_column(sizes)
        gains = np.zeros(known.shape)
        for amounts in impurity.amounts(rows.weights):
            sums = by_slot(amounts)
            sums[self.missing_slots] = 0.0
            gains += impurity.term(by_column(sums), known) - by_column(impurity.term(sums, sizes))
        is_allowed = by_column(sizes >= self.least_rows - ROUNDING) >= 2
        return np.where(is_allowed, gains / weight, -np.inf), information


def first_best(scores: Floats, axis: int, rounding: Any = ROUNDING) -> Indexes:
    return np.asarray((scores >= scores.max(axis=axis, keepdims=True) - rounding).argmax(axis=axis))


def _sorted(ranks: NDArray[Any], highest: int) -> tuple[NDArray[Any], Indexes]:
    """Each line in order, and the place of each rank among its column's. One sort of both together is the quickest."""
    shift = (ranks[0].size - 1).bit_length()
    keys: NDArray[Any] = ranks.astype(np.uint32 if highest << shift < 2**32 else np.int64, order="C")
    keys <<= shift
    keys |= np.arange(ranks[0].size, dtype=keys.dtype).reshape(ranks[0].shape)
    keys.sort()
    places = keys.astype(np.intp)
    places &= 2**shift - 1
    keys >>= shift
    return keys, places


def _is_last(rising: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each differs from the next. At the end of a line that means nothing."""
    is_last = np.ones(rising.shape, bool)
    np.not_equal(rising.ravel()[:-1], rising.ravel()[1:], out=is_last.ravel()[:-1])
    return is_last
