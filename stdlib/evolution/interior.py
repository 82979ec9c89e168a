"""For a smooth convex problem: Newton's method takes some twenty steps, however many genes there are."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.evolution.genes import Array, Genome
from rulelang.stdlib.evolution.slopes import Curvatures
from rulelang.stdlib.evolution.solvers import Spent
from rulelang.stdlib.evolution.sqp import MOST_GENES, Sqp
from rulelang.stdlib.evolution.task import Constraint

MOST_STEPS = 80
INSIDE = 0.1  # how far from its bounds a gene starts, as a share of its range
REACH = 0.995  # the share of the way to 0 that a slack or a multiplier may go in one step
SETTLED = 1e-13  # the duality gap, and the misses, at which it ends: as a share of the terms that make them
UNPUSHED = 3e-6  # A gene ends this near to a bound on which it belongs, if nothing pushes it there.
NUDGE, LEAST_NUDGE = 1e-7, 1e-11  # for differences of slopes: as a share of the way to a bound, and of the range


class Interior(Sqp):
    """Mehrotra's primal-dual method (1992), in shares of the ranges. Where it proves nothing, SLSQP starts afresh."""

    name = "an interior-point method"
    description = "Newton's steps"
    slopes: Curvatures

    def __init__(self, genome: Genome, slopes: Curvatures, constraints: Sequence[Constraint]) -> None:
        super().__init__(genome, slopes, constraints, is_convex=True)
        self.first_steps += MOST_STEPS

    def _minima(self, start: Array) -> tuple[list[Array], bool]:
        point, is_settled = start, False
        with suppress(Spent, np.linalg.LinAlgError):
            point = self._newton(np.clip((start - self.low) / self.span, INSIDE, 1 - INSIDE))
            is_settled = self._is_least(point, *self._at(point))
        if is_settled or len(start) > MOST_GENES or self._left < 2:
            return [self._on_bounds(point), self._on_bounds(point, UNPUSHED)], is_settled or self._left > 1
        others, is_finished = super()._minima(start)
        return [*others, point], is_finished

    def _newton(self, shares: Array) -> Array:
        is_equality, is_limit, point = self._is_equality, ~self._is_equality, self.low + shares * self.span
        units, width = self._units(point), len(shares)
        scale = 1 / units[self._places]
        slacks = np.concatenate([np.maximum(abs(self._excess(point)[0] * scale)[is_limit], INSIDE), shares, 1 - shares])
        now = _Iterate(slacks, 1 / slacks, np.zeros(is_equality.sum()))
        for _ in range(MOST_STEPS):
            (excess, slopes), gradient = self._excess(point), self._at(point)[1][0] * self.span / units[0]
            excess, slopes, sizes = excess * scale, slopes * scale[:, None] * self.span, abs(point) / self.span
            multipliers = np.zeros(len(excess))
            multipliers[is_limit], multipliers[is_equality] = now.prices[: -2 * width], now.ties
            self._multipliers = multipliers * scale * units[0]
            least_gap = SETTLED * max(abs(gradient) @ sizes, SETTLED)
            is_met = np.where(is_equality, abs(excess), excess) <= SETTLED * (abs(slopes) @ sizes + SETTLED)
            if (now.gap <= least_gap and is_met.all()) or not (self._left and math.isfinite(now.gap + excess.sum())):
                break
            hessian = self._hessian(point, self._multipliers) / units[0]
            sides = excess[is_limit], slopes[is_limit], excess[is_equality], slopes[is_equality]
            step, now = now.stepped(gradient, hessian, *sides, least_gap)
            if not np.isfinite(step).all():
                break
            point = np.clip(point + step * self.span, self.low, self.high)
        return np.asarray(point)

    def _hessian(self, point: Array, multipliers: Array) -> Array:
        """Of the Lagrangian."""
        weights = np.bincount(self._places, multipliers * self._signs)
        weights[0] = 1.0
        below, above = point - self.low, self.high - point
        nudges = np.copysign(np.maximum(NUDGE * np.minimum(below, above), LEAST_NUDGE * self.span), above - below)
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
