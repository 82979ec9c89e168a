"""What a program's rows imply of its variables' ranges, and whether the solver's tolerance is harmless within them."""

import time
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.evolution.genes import Array

PASSES = 10
SPARE, ROUNDING = 1e-3, 1e-12  # A range is left this much wider than a row implies: in its units, and as a share.
SLIGHT, MOVE = 1e-10, 1e-6  # In settling: the spare, and the least change of a range that is followed up.
# The passes after each variable is fixed: at most, and in a row that raise none of those that are still to be fixed.
MOST_PASSES, IDLE_PASSES = 200, 6


class Ranges(NamedTuple):
    low: Array
    high: Array


class Sparse(NamedTuple):
    """A matrix, as its entries and their places. Importing SciPy's would take longer than most problems do."""

    rows: Array
    columns: Array
    entries: Array

    def joined(self, *others: "Sparse") -> "Sparse":
        return Sparse(*map(np.concatenate, zip(self, *others, strict=True)))


class Inequalities:
    """`matrix @ x <= limits`."""

    def __init__(self, matrix: Sparse, limits: Array, is_whole: Array) -> None:
        self._rows, self._columns, self._entries = matrix
        self._limits, self._is_whole = limits, is_whole

    def _sums(self, terms: Array) -> Array:
        """For each entry, the sum of the terms in its row."""
        return np.asarray(np.bincount(self._rows, terms, len(self._limits))[self._rows])

    def _least_terms(self, low: Array, high: Array) -> Array:
        return np.asarray(self._entries * np.where(self._entries > 0, low[self._columns], high[self._columns]))

    def narrowed(self, ranges: Ranges, passes: int = PASSES, spare: float = SPARE) -> Ranges:
        """No term can exceed its least by more than the room that its row has when all terms are least."""
        low, high = ranges.low.copy(), ranges.high.copy()
        columns, is_rising = self._columns, self._entries > 0
        for _ in range(passes):
            terms = self._least_terms(low, high)
            room = np.maximum(self._limits[self._rows] - self._sums(terms), 0) + ROUNDING * self._sums(abs(terms))
            reach = (room + spare) / abs(self._entries)
            np.minimum.at(high, columns[is_rising], (low[columns] + reach)[is_rising])
            np.maximum.at(low, columns[~is_rising], (high[columns] - reach)[~is_rising])
            whole = columns[self._is_whole[columns]]
            low[whole], high[whole] = np.ceil(low[whole] - spare), np.floor(high[whole] + spare)
        return Ranges(low, high)

    def settled(self, ranges: Ranges, count: int, end: float) -> Ranges | None:
        """Fixes the first so many variables one by one, each at the least value that the earlier ones have left it.

        The lowest goes first, and of equals the one with the least room. For start times, that books the next step
        that can begin, with the longest job first. It gives None if the clock reaches `end`.
        """
        is_moved = np.ones(len(ranges.low), bool)
        for _ in range(count):
            idle = 0
            for _ in range(MOST_PASSES):
                if idle == IDLE_PASSES or not is_moved.any():
                    break
                (low, high), ranges = ranges, self._touching(is_moved).narrowed(ranges, 1, SLIGHT)
                has_risen = ranges.low > low + MOVE
                is_moved = has_risen | (ranges.high < high - MOVE)
                idle = 0 if has_risen[:count].any() else idle + 1
            if time.monotonic() > end:
                return None
            low, high = ranges
            if not len(free := np.flatnonzero(low[:count] < high[:count])):
                break
            lowest = free[low[free] <= low[free].min() + MOVE]
            chosen = lowest[high[lowest].argmin()]
            high[chosen], is_moved[chosen] = low[chosen], True
        return ranges

    def _touching(self, is_chosen: Array) -> "Inequalities":
        """The rows in which any of these variables stand."""
        is_touched = np.zeros(len(self._limits), bool)
        is_touched[self._rows[is_chosen[self._columns]]] = True
        kept = np.flatnonzero(is_touched[self._rows])
        return Inequalities(
            Sparse(self._rows[kept], self._columns[kept], self._entries[kept]), self._limits, self._is_whole
        )

    def steepness(self, ranges: Ranges, grain: float = 1.0) -> float:
        """The most that a whole variable outweighs another in one row, as a "big M" does.

        The solver first cuts such a coefficient down to the most by which its row can be broken. A real
        variable is counted in units of `grain`.
        """
        sizes, least = abs(self._entries), np.full(len(self._limits), np.inf)
        np.minimum.at(least, self._rows, sizes * np.where(self._is_whole[self._columns], 1.0, grain))
        excess = self._sums(self._least_terms(ranges.high, ranges.low)) - self._limits[self._rows]
        is_free = (self._is_whole & (ranges.low < ranges.high))[self._columns]
        return float((np.minimum(sizes, excess) / least[self._rows])[is_free].max(initial=0))
