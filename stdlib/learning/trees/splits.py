"""The best way to split some nodes on each column.

Most nodes are small, so many are tried at once. Arrays have a line for each column, and along it an entry for
each node, or else for each row, with the rows of a node in one run.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.learning.trees.information import TINY, bits
from rulelang.stdlib.learning.trees.rows import Draft, Floats, Indexes, NodeRows, TreeExamples, order_by, runs

ROUNDING = 1e-9  # gains or weights that differ by less are equal
CELLS_AT_ONCE = 16_000  # keeps the work within the processor's cache
CELLS_SHARING = 1_000_000  # for columns that share their sums of weights, which spares more than the cache does
LARGEST_SIDE_DEMANDED = 25


class Candidates(NamedTuple):
    """An entry for each column and node. A split that can't be made has a gain of -inf."""

    gain: Floats
    information: Floats  # of the split itself, with the missing values as one more branch
    cost: Floats  # the bits for each row that name the threshold among those tried
    below: Floats  # the places in the table of the rows on either side of the best cut
    above: Floats


class _Runs:
    """Cuts each line of an array into runs of the same `lengths`, none of which is empty."""

    def __init__(self, lengths: Indexes) -> None:
        self.lengths, self.lasts = lengths, lengths.cumsum() - 1
        self.starts = self.lasts - lengths + 1

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each run's value, for all its entries."""
        return values.repeat(self.lengths, axis=-1)

    def totals(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.starts, axis=-1)

    def sides(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weight within its run up to each entry, and after it."""
        sums = weights.cumsum(axis=-1)
        ends = np.zeros((len(sums), len(self.lengths) + 1))
        ends[:, 1:] = sums[:, self.lasts]
        return sums - self.spread(ends[:, :-1]), self.spread(ends[:, 1:]) - sums

    def first_best(self, scores: Floats, rounding: Floats) -> Indexes:
        """In each run of each line, as a place in the whole array."""
        least = np.maximum.reduceat(scores, self.starts, axis=-1) - rounding
        best = np.flatnonzero(scores >= self.spread(least))
        starts = self.starts + np.arange(0, scores.size, scores.shape[1])[:, None]
        return np.asarray(best[best.searchsorted(starts)])

    def sorted(self, ranks: NDArray[Any], highest: int) -> tuple[NDArray[Any], Indexes]:
        """Each run in order, and each rank's place in its line. One sort of the runs, ranks and places is quickest."""
        firsts, numbers = self._firsts_and_numbers
        place_bits, rank_bits = int(self.lengths.max() - 1).bit_length(), highest.bit_length()
        is_narrow = len(self.lengths) << rank_bits + place_bits <= 2**32
        keys: NDArray[Any] = ranks.astype(np.uint32 if is_narrow else np.int64, order="C")
        keys <<= place_bits
        keys |= (numbers << rank_bits + place_bits | np.arange(len(firsts)) - firsts).astype(keys.dtype)
        keys.sort()
        places = keys.astype(np.intp)
        places &= 2**place_bits - 1
        places += firsts
        keys >>= place_bits
        keys &= 2**rank_bits - 1
        return keys, places

    @cached_property
    def _firsts_and_numbers(self) -> tuple[Indexes, Indexes]:
        return self.spread(self.starts), self.spread(np.arange(len(self.lengths)))


@dataclass(frozen=True)
class _Impurity:
    """A group's impurity is the sum of `term(amount, weight)`, over the amounts that its rows add up to."""

    amounts: Callable[[Floats], Iterator[Any]]  # from the rows' weights
    term: Callable[[Any, Any], Any]
    # Its fall at a cut after each row, from the rows' order, their weights in that order, and those on either side.
    falls: Callable[[Indexes, Floats, Floats, Floats], Floats]


def _entropy(classes: NDArray[Any], level: Draft, nodes: Indexes, by_node: _Runs) -> _Impurity:
    def amounts(weights: Floats) -> Iterator[Floats]:
        return (weights * (classes == each) for each in np.flatnonzero(level.counts[nodes].any(axis=0)))

    def of_cut(left: Floats, right: Floats) -> Any:
        return bits(left, whole := left + right) + bits(right, whole)

    def falls(order: Indexes, weights: Floats, left: Floats, right: Floats) -> Floats:
        """What a side tells of the class equals what the class tells of the side: the cut's bits, less each class's.

        A row that crosses the cut changes only the bits of its own class, so the work does not grow with the classes.
        """
        rising, by_class = by_node.sorted(classes.take(order), level.counts.shape[1] - 1)
        # Every column has the same rows, so its classes end at the same places.
        is_last = _is_last(rising[0])
        is_last[by_node.lasts] = True
        lengths = np.flatnonzero(is_last) + 1
        lengths[1:] -= lengths[:-1].copy()
        by_class += np.arange(0, order.size, order.shape[1])[:, None]
        within = of_cut(*_Runs(lengths).sides(weights.take(by_class[: len(weights)])))  # It is 0 where a class ends.
        within[:, 1:] -= within[:, :-1].copy()
        changes = np.empty(order.shape)
        changes.ravel()[by_class] = within
        changes.cumsum(axis=-1, out=changes)
        return np.asarray(np.subtract(of_cut(left, right), changes, out=changes))

    return _Impurity(amounts, bits, falls)


def _variance(targets: NDArray[Any], level: Draft, nodes: Indexes, by_node: _Runs) -> _Impurity:
    """In units of each node's own variance, less the sum of squares, which no split changes."""
    deviations = np.sqrt(level.error[nodes]) / np.sqrt(level.counts[nodes, 0])
    scores = (targets - by_node.spread(level.mean[nodes])) / by_node.spread(deviations)
    # NumPy's running sums are ten times quicker in integers. No sum of a node's scores is beyond its weight.
    units = by_node.spread(level.counts[nodes, 0] / 2**60)

    def term(amount: Floats, weight: Floats) -> Floats:
        return amount**2 * (-1 / np.maximum(weight, TINY))

    def falls(order: Indexes, weights: Floats, left: Floats, right: Floats) -> Floats:
        """The square of what the left side has beyond its share of the sum, divided by the weight of each side.

        Scores are measured from the mean of the rows that have a value, so a line's sum is back at 0 after each node.
        """
        sums: Floats = scores.take(order)
        sums -= by_node.spread(
            by_node.totals(sums[: len(weights)] * weights) / np.maximum(left[:, by_node.lasts], TINY)
        )
        whole = np.multiply(sums, weights / units, out=sums).astype(np.int64)
        sums[:] = whole.cumsum(axis=-1, out=whole)
        sums *= sums
        sums *= (units / np.maximum(left, ROUNDING) + units / np.maximum(right, ROUNDING)) * units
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
        # Ranks sort sooner than numbers do. A missing value has the last.
        self.rising: dict[int, Floats] = {}
        self.ranks = np.full((len(examples.target), len(self.ordered)), -1, np.int32)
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
        """Groups of nodes, each with its candidates."""
        lengths, order = np.bincount(rows.nodes), order_by(rows.nodes)
        starts, waiting = lengths.cumsum() - lengths, np.flatnonzero(lengths)
        # Sums run on from node to node, so the light ones go first, where no heavy one's rounding can swamp them.
        waiting = waiting[level.counts[waiting].sum(axis=1).argsort(kind="stable")]
        groups = np.maximum(4 * lengths[waiting], self.slot_count).cumsum() // CELLS_AT_ONCE
        for nodes in np.split(waiting, np.flatnonzero(_is_last(groups))[:-1] + 1):
            by_node, some = _Runs(lengths[nodes]), rows.take(order[runs(starts[nodes], lengths[nodes])])
            impurity = _entropy if self.examples.class_count else _variance
            yield nodes, self._best(some, by_node, impurity(self.target[some.places], level, nodes, by_node))

    def _best(self, rows: NodeRows, by_node: _Runs, impurity: _Impurity) -> Candidates:
        found = np.zeros((len(Candidates._fields), len(self.branch_counts), len(by_node.lengths)))
        count = max(1, (CELLS_SHARING if self.is_even else CELLS_AT_ONCE) // len(rows.places))
        ranks = self.ranks.take(rows.places, axis=0).T
        for start in range(0, len(self.ordered), count):
            some = slice(start, start + count)
            for field, each in zip(found, self._by_threshold(ranks[some], rows, by_node, impurity), strict=True):
                field[self.ordered[some]] = each
        if len(self.nominal):
            found[:2, self.nominal] = self._by_label(rows, by_node, impurity)
        return Candidates(*found)

    def place_cuts(self, draft: Draft) -> None:
        """As in C4.5, a threshold is a value that occurs: the largest in the table that is not past the middle."""
        splits = np.flatnonzero(draft.branches)
        for column in self.rising.keys() & draft.column[splits].tolist():
            nodes, rising = splits[draft.column[splits] == column], self.rising[column]
            below, above = draft.cut[nodes], draft.above[nodes]
            middle = below / 2 + above / 2 + (above / 2 - below / 2) * ROUNDING
            middle = np.where((below < middle) & (middle < above), middle, below)
            draft.cut[nodes] = rising[rising.searchsorted(middle, "right") - 1]

    def _by_threshold(
        self, ranks: NDArray[Any], rows: NodeRows, by_node: _Runs, impurity: _Impurity
    ) -> tuple[Any, ...]:
        weight = by_node.totals(rows.weights)
        ranks, order = by_node.sorted(ranks, self.missing_rank)
        weighed = slice(1 if self.is_even else None)
        weights = rows.weights.take(order[weighed]) * (ranks[weighed] < self.missing_rank)
        left, right = by_node.sides(weights)
        known = left[:, by_node.lasts]

        least: Any = max(self.least_rows - ROUNDING, ROUNDING)
        if self.wants_wide_sides:
            wide = np.minimum(0.1 * known / self.examples.class_count, LARGEST_SIDE_DEMANDED)
            least = by_node.spread(np.maximum(least, wide - ROUNDING))
        is_allowed = _is_last(ranks) & (np.minimum(left, right) >= least)
        falls = impurity.falls(order, weights, left, right)
        # No fall is below 0, so this puts the cuts that are allowed above all others. It is quicker than `where`.
        falls += by_node.spread(weight)
        falls *= is_allowed
        best = by_node.first_best(falls, ROUNDING * weight)

        gain = np.where(is_allowed.take(best), falls.take(best) / weight - 1, -np.inf)
        lower = left.take(best % left.size)
        information = (bits(lower, weight) + bits(known - lower, weight) + bits(weight - known, weight)) / weight
        cost = np.log2(np.maximum(by_node.totals(is_allowed), 1)) / weight if self.wants_wide_sides else 0.0
        return gain, information, cost, rows.places[order.take(best)], rows.places[order.take(best + 1, mode="clip")]

    def _by_label(self, rows: NodeRows, by_node: _Runs, impurity: _Impurity) -> tuple[Floats, Floats]:
        weight, node_count = by_node.totals(rows.weights), len(by_node.lengths)
        cells = (self.slots.take(rows.places, axis=1) * node_count + by_node.spread(np.arange(node_count))).ravel()

        def by_slot(amounts: Floats) -> Any:
            repeated = np.tile(amounts, len(self.nominal))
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


def _is_last(rising: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each differs from the next. At the end of a line that means nothing."""
    is_last = np.ones(rising.shape, bool)
    np.not_equal(rising.ravel()[:-1], rising.ravel()[1:], out=is_last.ravel()[:-1])
    return is_last
