"""What a program's rows imply of its variables' ranges, and whether the solver's tolerance is harmless within them."""

from typing import NamedTuple

import numpy as np

from rulelang.stdlib.evolution.genes import Array

PASSES = 10
SPARE, ROUNDING = 1e-3, 1e-12  # A range is left this much wider than a row implies: in its units, and as a share.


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

    def narrowed(self, ranges: Ranges) -> Ranges:
        """No term can exceed its least by more than the room that its row has when all terms are least."""
        low, high = ranges.low.copy(), ranges.high.copy()
        columns, is_rising = self._columns, self._entries > 0
        for _ in range(PASSES):
            terms = self._least_terms(low, high)
            room = np.maximum(self._limits[self._rows] - self._sums(terms), 0) + ROUNDING * self._sums(abs(terms))
            reach = (room + SPARE) / abs(self._entries)
            np.minimum.at(high, columns[is_rising], (low[columns] + reach)[is_rising])
            np.maximum.at(low, columns[~is_rising], (high[columns] - reach)[~is_rising])
            low, high = np.where(self._is_whole, [np.ceil(low - SPARE), np.floor(high + SPARE)], [low, high])
        return Ranges(low, high)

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
