"""Levenberg-Marquardt within the genes' ranges. Importing SciPy's, and each of its steps, takes longer than this does."""

import math
from contextlib import suppress

import numpy as np

from rulelang.stdlib.evolution.genes import Array
from rulelang.stdlib.evolution.quadratic import damped
from rulelang.stdlib.evolution.solvers import HUGE, ROUNDING, Solver, Spent

LEAST_GAIN = 1e-13  # as a share of the sum of squares
EXACT = 1e-11  # as a share of the data
REACH = 0.995  # the share of the way to a bound that one step may go. On the bound, a term of the fit often vanishes.
FIRST_RADIUS = 0.1  # as a share of the ranges
MOST_BEND = 0.5  # as a share of the step's length
POOR, GOOD = 0.25, 0.75  # shares of the gain that a step promised


class Marquardt(Solver):
    """The trust region is Moré's (1978), and it narrows toward the bounds as Coleman and Li's does (1996).

    A step that falls short is bent by the curvature that it has shown, which follows a narrow valley much further
    (Transtrum and Sethna, 2012).
    """

    name = "Levenberg-Marquardt"
    description = "in a trust region that keeps to the ranges"

    def _solve(self, start: Array) -> tuple[list[Array], bool, bool]:
        self._point, (self._residuals, self._jacobian) = start, self._at(start)
        if not np.abs(self._residuals).max() < HUGE:
            return [start], True, False
        self._norms, self._radius, is_finished = np.zeros(len(start)), 0.0, True
        try:
            with suppress(np.linalg.LinAlgError):
                while self._has_stepped():
                    pass
        except Spent:
            is_finished = False
        return [self._on_bounds(self._point), self._point], is_finished, self._is_exact()

    def _is_exact(self) -> bool:
        """Huge genes that cancel, or a huge angle, pass any miss off as rounding. So the residuals must also be next
        to nothing beside the data, whose size shows in the residuals of the smallest genes."""
        misses = np.abs(self._residuals)
        if not (misses <= ROUNDING * (np.abs(self._jacobian) @ np.abs(self._point))).all():
            return False
        return bool(misses.max() <= EXACT * (self._size_at(0.0) or self._size_at(1.0)))  # 0 / 0 shows nothing.

    def _size_at(self, value: float) -> float:
        """The largest residual, with every gene as near to this value as it can be."""
        residuals = self._evaluated(np.clip(value, self.low, self.high))[0]
        return float(np.abs(residuals[np.isfinite(residuals)]).max(initial=0.0))

    def _has_stepped(self) -> bool:
        """Shrinks the region until a step gains, or none could gain more than rounding."""
        point, residuals, jacobian = self._point, self._residuals, self._jacobian
        cost, gradient = residuals.dot(residuals), residuals.dot(jacobian)
        self._norms = np.maximum(self._norms, np.sqrt(np.square(jacobian).sum(axis=0)))
        norms, down, up = np.where(self._norms > 0, self._norms, 1.0), self.low - point, self.high - point
        units = np.sqrt(np.where(gradient > 0, -down, up) / norms)
        system = np.vstack([jacobian * units, np.diag(np.sqrt(np.abs(gradient) / norms))])
        if not np.isfinite(system).all():
            return False
        left, sizes, right = np.linalg.svd(system, full_matrices=False)
        # Genes that change nothing must not drift, as the rounding in a size of 0 would make them.
        left, right = left[: len(residuals)] * np.where(sizes > ROUNDING * sizes[0], sizes, 0.0), right * units
        slopes, curvatures = residuals.dot(left), sizes**2 + (ROUNDING * sizes[0]) ** 2
        self._radius = self._radius or math.sqrt(self.span.dot(norms)) * FIRST_RADIUS

        while True:
            stiffness = damped(slopes / self._radius, curvatures)
            scaled = slopes / stiffness
            length = math.sqrt(scaled.dot(scaled))
            if not scaled.dot(slopes) > LEAST_GAIN * cost:
                return False
            step = np.minimum(np.maximum(-scaled.dot(right), REACH * down), REACH * up)
            if ((trial := point + step) == point).all():
                return False
            expected = residuals + jacobian.dot(step)
            promise, gain = cost - expected.dot(expected), -math.inf
            if promise > 0:
                found = self._at(trial)
                gain = cost - found[0].dot(found[0])
                if gain < GOOD * promise:
                    bend = (found[0] - expected).dot(left) / stiffness
                    if bend.dot(bend) < (MOST_BEND * length) ** 2 and self._left:
                        other = point + np.minimum(np.maximum(step - bend.dot(right), REACH * down), REACH * up)
                        bent = self._at(other)
                        if (more := cost - bent[0].dot(bent[0])) > gain:
                            trial, found, gain = other, bent, more
            if not gain > POOR * abs(promise):
                self._radius = length / 3
            elif gain > GOOD * promise:
                self._radius = max(self._radius, 2 * length)
            if gain > 0:
                self._point, (self._residuals, self._jacobian) = trial, found
                return True
