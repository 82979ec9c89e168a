"""SciPy's SLSQP, and what takes its answer inside the requirements and proves it the least."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Genome
from rulelang.stdlib.evolution.slopes import Slopes
from rulelang.stdlib.evolution.solvers import HUGE, ROUNDING, Descent, Solver, Spent
from rulelang.stdlib.evolution.task import Constraint

MOST_GENES = 200  # A step takes time as the cube of the genes.
MOST_CORRECTIONS = 8
NEARLY_LEAST = 1e-5  # as a share of the objective. This bound is loose: the true gap is about its square.


class Sqp(Solver):
    """Each requirement becomes `signs * gaps <= tolerances`, or `gaps == 0`. An equality with a tolerance is a band,
    and so two inequalities."""

    name = "sequential quadratic programming"
    description = "SLSQP"

    def __init__(self, genome: Genome, slopes: Slopes, constraints: Sequence[Constraint], is_convex: bool) -> None:
        super().__init__(genome, slopes)
        self._is_convex = is_convex
        sides = [
            (place, sign, each.tolerance, each.is_equality and not each.tolerance)
            for place, each in enumerate(constraints, 1)
            for sign in ((1.0, -1.0) if each.is_equality and each.tolerance else (1.0,))
        ]
        self._places, self._signs, self._tolerances, self._is_equality = map(np.array, zip(*sides, strict=True))

    def descend(self, row: Array, most: int, seconds: float) -> Descent:
        self._good_enough = -math.inf
        descent = super().descend(row, most, seconds)
        return descent._replace(good_enough=self._good_enough)

    def _solve(self, start: Array) -> tuple[list[Array], bool, bool]:
        self._first_value = self._at(start)[0][0]
        if not np.isfinite(self._at(start)[0]).all():
            return [start], True, False
        kept = min(MOST_CORRECTIONS, self._left // 3)
        self._left -= kept
        points, is_finished = self._minima(start)
        self._left, self._end = self._left + kept, math.inf
        points = [self._corrected(each) for each in points]
        if self._is_convex and is_finished:
            self._prove(points[0])
        return points, is_finished, False

    def _prove(self, point: Array) -> None:
        """With the multipliers that come nearest to the Karush-Kuhn-Tucker conditions."""
        from scipy.optimize import nnls

        _, gradient, sides = self._tangents(point)
        shares, unit, opposites = (point - self.low) / self.span, np.eye(len(point)), -sides[self._is_equality]
        ends = np.column_stack([-unit, shares]), np.column_stack([unit, 1 - shares])
        with suppress(ValueError, RuntimeError):  # A slope is not finite, or it did not settle.
            found = nnls(np.vstack([sides, opposites, *ends]).T, -gradient)[0]
            multipliers = found[: len(sides)]
            multipliers[self._is_equality] -= found[len(sides) :][: len(opposites)]
            self._bound(point, multipliers)

    def _tangents(self, point: Array) -> tuple[float, Array, Array]:
        """The objective, its slopes and those of the sides, in shares of the ranges. A last column has the slacks."""
        values, jacobian = self._evaluated(point)
        slack = self._tolerances - self._signs * values[self._places]
        sides = np.column_stack([self._signs[:, None] * jacobian[self._places] * self.span, slack])
        return values[0], np.append(jacobian[0] * self.span, 0.0), sides

    def _bound(self, point: Array, multipliers: Array) -> None:
        """Convex functions lie above their tangents, so any multipliers bound the least feasible value from below."""
        value, gradient, sides = self._tangents(point)
        shares, rest = (point - self.low) / self.span, gradient + multipliers @ sides
        # What is left of a slope may be only rounding, of which a vast range would make a vast gain.
        slopes = np.where(abs(rest) <= ROUNDING * abs(gradient), 0.0, rest)[:-1]
        least = value - rest[-1] - np.maximum(slopes * shares, slopes * (shares - 1)).sum()
        if math.isfinite(least):
            scale = min(abs(least), abs(self._first_value - least))  # A large constant term must not loosen it.
            self._good_enough = max(self._good_enough, float(least + NEARLY_LEAST * scale))

    def _units(self, point: Array) -> Array:
        """How much each value changes across the ranges, by its slopes here."""
        steepness = np.linalg.norm(self._at(point)[1] * self.span, axis=1)
        return np.where((steepness > 0) & (steepness < np.inf), steepness, 1.0)

    def _excess(self, point: Array) -> tuple[Array, Array]:
        """By how much each side is over its limit, and the slopes of that."""
        values, jacobian = self._at(point)
        return self._signs * values[self._places] - self._tolerances, self._signs[:, None] * jacobian[self._places]

    def _minima(self, start: Array) -> tuple[list[Array], bool]:
        """SLSQP's tests and first steps presume numbers near 1, so the genes and all values are scaled to that."""
        from scipy.optimize import minimize

        reached, units = [start], self._units(start)

        def point(shares: Array) -> Array:
            return np.asarray(np.minimum(np.maximum(self.low + shares * self.span, self.low), self.high))

        def objective(shares: Array) -> tuple[float, Array]:
            values, jacobian = self._at(point(shares))
            return values[0] / units[0] if np.isfinite(values).all() else HUGE, jacobian[0] * self.span / units[0]

        def constraint(kind: str, chosen: Array) -> dict[str, object]:
            scale = -1 / units[self._places[chosen]]
            return {
                "type": kind,
                "fun": lambda shares: np.fmax(self._excess(point(shares))[0][chosen] * scale, -HUGE),
                "jac": lambda shares: self._excess(point(shares))[1][chosen] * scale[:, None] * self.span,
            }

        kinds = ("eq", self._is_equality), ("ineq", ~self._is_equality)
        try:
            found = minimize(
                objective,
                (start - self.low) / self.span,
                method="SLSQP",
                jac=True,
                bounds=[(0.0, 1.0)] * len(start),
                constraints=[constraint(*each) for each in kinds if each[1].any()],
                callback=lambda shares: reached.append(point(shares)),
                options={"ftol": 1e-13, "maxiter": self._left},
            )
        except Spent:
            return [self._on_bounds(reached[-1] if np.isfinite(reached[-1]).all() else start)], False
        return [self._on_bounds(point(found.x) if np.isfinite(found.x).all() else start)], True

    def _corrected(self, point: Array) -> Array:
        """SLSQP ends to either side of a limit. Newton's method takes it inside by more than rounding can undo."""
        is_held = self._is_equality.copy()
        with suppress(Spent):
            for turn in range(MOST_CORRECTIONS):
                excess, slopes = self._excess(point)
                rounding = ROUNDING * (np.abs(slopes) @ np.abs(point) + self._tolerances) * 2**turn
                is_missed = np.where(self._is_equality, np.abs(excess) > rounding / 10, excess > -rounding / 2)
                if not (is_missed.any() and np.isfinite(excess).all()):
                    break
                is_held |= is_missed
                change = (np.where(self._is_equality, 0.0, -rounding) - excess)[is_held]
                point = self._stepped(point, slopes[is_held] * self.span, change)
        return point

    def _stepped(self, point: Array, slopes: Array, change: Array) -> Array:
        """By the shortest step that makes this change. Genes on their bounds stay there."""
        slopes = slopes * ((self.low < point) & (point < self.high))
        sizes = np.linalg.norm(slopes, axis=1)
        is_usable = (sizes > 0) & (sizes < np.inf)
        step = np.linalg.lstsq(slopes[is_usable] / sizes[is_usable, None], (change / sizes)[is_usable], rcond=None)[0]
        return np.asarray(np.clip(point + np.nan_to_num(step) * self.span, self.low, self.high))
