"""For a smooth convex problem: Newton's method takes some twenty steps, however many genes there are."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Genome
from rulelang.stdlib.evolution.slopes import Curvatures
from rulelang.stdlib.evolution.solvers import Solver, Spent
from rulelang.stdlib.evolution.sqp import Sqp
from rulelang.stdlib.evolution.task import Constraint

MOST_STEPS = 150
INSIDE = 0.1  # how far from its bounds a gene starts, as a share of its range
REACH = 0.995  # the share of the way to 0 that a slack or a multiplier may go in one step
SETTLED = 1e-13  # the duality gap, and the misses, at which it ends: as a share of the terms that make them
UNPUSHED = 3e-6  # A gene ends this near to a bound on which it belongs, if nothing pushes it there.
NUDGE, LEAST_NUDGE = 1e-7, 1e-11  # for differences of slopes: as a share of the way to a bound, and of a gene


class Interior(Sqp):
    """Mehrotra's primal-dual method (1992), in shares of the ranges.

    It takes much the same path from any start, so if it proves nothing, `then` gives the solver for later descents.
    """

    name = "an interior-point method"
    description = "Newton's steps"
    is_resumable = False
    slopes: Curvatures

    def __init__(
        self, genome: Genome, slopes: Curvatures, constraints: Sequence[Constraint], then: Callable[[], Solver | None]
    ) -> None:
        super().__init__(genome, slopes, constraints, is_convex=True)
        self.first_steps, self._then = MOST_STEPS, then

    @cached_property
    def successor(self) -> Solver:
        return self._then() or self

    def _minima(self, start: Array) -> tuple[list[Array], bool]:
        self._point = np.clip(start, self.low + INSIDE * self.span, self.high - INSIDE * self.span)
        with suppress(Spent, np.linalg.LinAlgError):
            self._newton()
        point = self._point
        versions = self._on_bounds(point), self._on_bounds(point, UNPUSHED), point
        return list({each.tobytes(): each for each in versions}.values()), True

    def _prove(self, point: Array) -> None:
        """Its own multipliers never quite reach 0, as they must for a least value of 0 in a corner."""
        self._bound(point, np.zeros(len(self._places)))

    def _newton(self) -> None:
        is_equality, is_limit, point = self._is_equality, ~self._is_equality, self._point
        units, width, shares = self._units(point), len(point), (point - self.low) / self.span
        scale = 1 / units[self._places]
        slacks = np.concatenate([np.maximum(abs(self._excess(point)[0] * scale)[is_limit], INSIDE), shares, 1 - shares])
        now, before = _Iterate(slacks, 1 / slacks, np.zeros(is_equality.sum())), math.inf
        for _ in range(self._left):
            (excess, slopes), (values, jacobian) = self._excess(point), self._at(point)
            if not math.isfinite(now.gap + values.sum()):
                return
            gradient, sizes = jacobian[0] * self.span / units[0], abs(point) / self.span
            excess, slopes = excess * scale, slopes * scale[:, None] * self.span
            multipliers = np.zeros(len(excess))
            multipliers[is_limit], multipliers[is_equality] = now.prices[: -2 * width], now.ties
            multipliers *= scale * units[0]
            least_gap = SETTLED * max(abs(gradient) @ sizes, SETTLED * abs(values[0]) / units[0], SETTLED**4)
            if now.gap <= least_gap:
                self._bound(point, multipliers)
                is_met = np.where(is_equality, abs(excess), excess) <= SETTLED * (abs(slopes) @ sizes + SETTLED)
                is_still = math.isclose(values[0], before, rel_tol=SETTLED)
                if values[0] <= self._good_enough and (is_met.all() or is_still):
                    return
            hessian, before = self._hessian(point, multipliers) / units[0], values[0]
            sides = excess[is_limit], slopes[is_limit], excess[is_equality], slopes[is_equality]
            step, now = now.stepped(gradient, hessian, *sides, least_gap)
            if not np.isfinite(step).all():
                return
            self._point = point = np.clip(point + step * self.span, self.low, self.high)

    def _hessian(self, point: Array, multipliers: Array) -> Array:
        """Of the Lagrangian."""
        weights = np.bincount(self._places, multipliers * self._signs)
        weights[0] = 1.0
        below, above = point - self.low, self.high - point
        sizes = np.minimum(self.span, max(1.0, abs(point).max()))  # A range may be far wider than its gene's scale.
        nudges = np.maximum(NUDGE * np.minimum(np.minimum(below, above), sizes), LEAST_NUDGE * sizes)
        nudges = np.copysign(nudges + np.spacing(abs(point)), above - below)
        return np.asarray(
            self.slopes.hessian(self._row, weights, self.columns, nudges) * np.outer(self.span, self.span)
        )


class _Iterate(NamedTuple):
    """The slacks and prices are of each inequality, and then of each lower and each upper bound."""

    slacks: Array
    prices: Array
    ties: Array  # the multipliers of the equalities

    @property
    def gap(self) -> float:
        return float(self.slacks @ self.prices)

    def stepped(
        self, gradient: Array, hessian: Array, excess: Array, limits: Array, offsets: Array, levels: Array, least: float
    ) -> tuple[Array, "_Iterate"]:
        """The genes' step, for `excess + limits @ step <= 0` and `offsets + levels @ step == 0`, toward a `least` gap."""
        (slacks, prices, ties), count, width = self, len(excess), len(gradient)
        stiffness, misses = prices / slacks, np.append(excess + slacks[:count], np.zeros(2 * width))
        walls = (limits.T * stiffness[:count]) @ limits + np.diag(stiffness[count:-width] + stiffness[-width:])
        # Equalities may repeat each other, and a little give keeps the system regular.
        system = np.block([[hessian + walls, levels.T], [levels, -SETTLED * np.eye(len(ties))]])

        def toward(aims: Array | float) -> tuple[Array, _Iterate]:
            """Newton's step, to where each slack times its price is its aim."""
            forces = aims / slacks + stiffness * misses
            force = gradient + ties @ levels + forces[:count] @ limits - forces[count:-width] + forces[-width:]
            step, tying = np.split(np.linalg.solve(system, -np.append(force, offsets)), [width])
            opening = -misses - np.concatenate([limits @ step, -step, step])
            rise = aims / slacks - prices - stiffness * opening
            reach, climb = (REACH / max(REACH, (-each).max()) for each in (opening / slacks, rise / prices))
            return reach * step, _Iterate(slacks + reach * opening, prices + climb * rise, ties + climb * tying)

        # A step straight for the optimum shows how near it is safe to aim, and what a linear step leaves out.
        bold = toward(0.0)[1]
        gap = max(self.gap * min(1.0, bold.gap / self.gap) ** 3, least / 2)
        return toward(gap / len(slacks) - (bold.slacks - slacks) * (bold.prices - prices))
