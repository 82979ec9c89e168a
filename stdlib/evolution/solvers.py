"""What solvers share. Each follows the graph's derivatives from one row down to the nearest optimum."""

import math
import time
import warnings
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Genome, Real
from rulelang.stdlib.evolution.slopes import Slopes

ROUNDING = 1e-14  # as a share of the terms that make a value
NEAR_BOUND = 1e-9  # as a share of the range
STEPS = 20  # the evaluations of a descent at first, beside two for each gene
HUGE = 1e100  # It stands for what is not finite, so that a solver steps back.


class Descent(NamedTuple):
    rows: Array  # where it ended, in one version or several, of which the score picks the best
    evaluations: int
    is_finished: bool
    is_exact: bool = False  # Nothing but rounding is left of the objective, so no other row can be better.
    good_enough: float = -math.inf  # The problem is convex, and no feasible row is much better than this value.


class Spent(Exception):
    """A descent has had all of its evaluations, or of its time."""


class Solver(ABC):
    """It moves the real genes, and leaves the others as they are."""

    name: str
    description: str
    is_resumable = True  # Little is lost if a descent is cut short, and another starts where it ended.

    def __init__(self, genome: Genome, slopes: Slopes) -> None:
        box = genome.box(Real)
        is_free = box.high > box.low
        self.columns, self.low, self.high = genome.columns(Real)[is_free], box.low[is_free], box.high[is_free]
        self.span, self.slopes = self.high - self.low, slopes
        self.first_steps = STEPS + 2 * len(self.columns)

    @property
    def successor(self) -> "Solver":
        """For the descents after the first."""
        return self

    def descend(self, row: Array, most: int, seconds: float) -> Descent:
        """In at most so many evaluations, each of which gives the derivatives too."""
        self._row, self._left, self._end = row.copy(), most, time.monotonic() + seconds
        self._latest: tuple[Array, Array, Array] | None = None
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # SciPy warns of the overflows that a wild start meets.
            points, is_finished, is_exact = self._solve(row[self.columns])
        rows = np.tile(row, (len(points), 1))
        rows[:, self.columns] = np.clip(points, self.low, self.high)
        return Descent(rows, most - self._left, is_finished, is_exact)

    @abstractmethod
    def _solve(self, start: Array) -> tuple[list[Array], bool, bool]:
        """The points where it ended, whether it had finished, and whether it is exact."""

    def _at(self, point: Array) -> tuple[Array, Array]:
        """The values and their Jacobian. A solver asks for each in turn, so the latest are kept."""
        if self._latest is None or (self._latest[0] != point).any():
            if not self._left or (self._latest and time.monotonic() > self._end):
                raise Spent
            self._left -= 1
            values, jacobian = self._evaluated(point)
            if not np.isfinite(jacobian).all():  # A root is infinitely steep at 0, so its slope is taken close by.
                inside = np.clip(point, self.low + NEAR_BOUND * self.span, self.high - NEAR_BOUND * self.span)
                jacobian = np.nan_to_num(self._evaluated(inside)[1], posinf=0.0, neginf=0.0)
            self._latest = point.copy(), values, jacobian
        return self._latest[1:]

    def _evaluated(self, point: Array) -> tuple[Array, Array]:
        self._row[self.columns] = point
        values, jacobian = self.slopes(self._row)
        return values, jacobian[:, self.columns]

    def _on_bounds(self, point: Array, share: float = NEAR_BOUND) -> Array:
        """With each gene that all but touches a bound on it."""
        near = share * self.span
        return np.where(point < self.low + near, self.low, np.where(point > self.high - near, self.high, point))
