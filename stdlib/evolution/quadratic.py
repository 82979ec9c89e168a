"""A trust region on a quadratic model of the values so far, after Powell's BOBYQA (2009).

SciPy's COBYQA keeps its loop to itself, so it could be neither checkpointed nor shared among workers.
"""

import math

import numpy as np
from numpy.random import Generator

from rulelang.stdlib.evolution.genes import Array
from rulelang.stdlib.evolution.memory import Remembering
from rulelang.stdlib.evolution.scores import TOLERANCE, Scores

LEAST_RADIUS, MOST_RADIUS = 1e-12, 1.0
POINTS = 6  # that the model is fitted to, for each gene
CUBIC = 0.002  # the variance of what a quadratic leaves out at one radius, beside that of a change in curvature
RESCALING = 3.0  # how much more readily the whole Hessian grows or shrinks than one of its entries, for each gene
BENDING, FLATTEST = 0.2, 1e-3  # how fast the region takes the Hessian's shape, and the least share of a curvature
MOST_STRETCH = 1e7  # beyond which rounding spoils the region's shape
REACH, COVERED = 1.5, 0.1  # Points within so many radii must spread this far each way before the model is trusted.
SHRINKING, DOUBTING = 0.65, 0.97  # of the radius after a failed step, if the model was trusted and if it was not
MOST_BLOCKED = 6
CLIFF = 100.0  # how many times the range of the other values a penalty lies above them
HUGE = 1e90  # A larger value is as good as none, and would overflow the fit.


def star(centre: Array, radius: float) -> Array:
    """The centre, a step along each axis, and then another along each: the other way, if there is room."""
    step = np.where(centre > 0.5, -radius, radius)
    other = np.where(np.abs(centre - step - 0.5) <= 0.5, -step, 2 * step)
    return np.vstack([centre, centre + np.diag(step), centre + np.diag(other)])


def _penalty(values: Array) -> float | None:
    """A value that recurs far above all others. A simulator often gives one when it fails, and no quadratic fits it."""
    worst = values.max(initial=-HUGE)
    others = values[values < worst]
    is_cliff = 2 <= len(others) <= len(values) - 2 and worst - others.max() > CLIFF * np.ptp(others) > 0
    return float(worst) if is_cliff else None


def _fitted(offsets: Array, rises: Array, hessian: Array) -> tuple[Array, Array]:
    """The gradient and Hessian that explain the rises with the least change to `hessian`.

    A far point counts for less, as if its cubic terms were noise. So the system is regular however the points lie.
    """
    count, width = offsets.shape
    squares = np.square(offsets).sum(axis=1)
    directions, size = offsets / np.sqrt(squares)[:, None], np.linalg.norm(hessian)
    shape = hessian / (size or 1.0)
    along = (directions.dot(shape) * directions).sum(axis=1)
    system = np.zeros((count + width, count + width))
    system[:count, :count] = np.square(directions.dot(directions.T)) + RESCALING * width * np.outer(along, along)
    system[:count, count:] = offsets / squares[:, None]
    system[count:, :count] = system[:count, count:].T
    system.flat[:: count + width + 1] += np.append(CUBIC * squares + 1e-10, np.full(width, -1e-10))
    sides = np.append(rises / squares - along * size / 2, np.zeros(width))
    try:
        solution = np.linalg.solve(system, sides)
    except np.linalg.LinAlgError:  # Beside points that all but coincide, what makes it regular is lost in rounding.
        solution = np.linalg.lstsq(system, sides)[0]
    weights, gradient = solution[:count], solution[count:]
    change = (directions.T * weights).dot(directions) + RESCALING * width * weights.dot(along) * shape
    return gradient, hessian + 2 * change


def damped(slopes: Array, curvatures: Array) -> Array:
    """Along a quadratic's axes, the positive curvatures raised just so far that its least point is in the unit ball.

    It is Newton's method for the multiplier (Moré and Sorensen, 1983).
    """
    for _ in range(20):
        step = slopes / curvatures
        if not (length := math.sqrt(step.dot(step))) >= 1.02:
            break
        curvatures = curvatures + (length - 1) * length**2 / step.dot(step / curvatures)
    return curvatures


def _least_in_ball(gradient: Array, hessian: Array) -> Array:
    unit = np.abs(gradient).max() + np.abs(hessian).max() or 1.0
    curvatures, axes = np.linalg.eigh(hessian / unit)
    slopes = gradient.dot(axes) / unit
    curvatures = curvatures + max(0.0, (np.abs(slopes) - curvatures).max()) + 1e-14
    return np.asarray(-axes.dot(slopes / damped(slopes, curvatures)))


class Quadratic(Remembering):
    """Searches the unit cube, within `centre + radius * root @ ball`. The centre is the best point, which comes first.

    Each generation has the model's least point, and probes in the directions of which the model knows least.
    """

    remembered = ("centre", "points", "values", "hessian", "root", "radius", "penalty", "blocked", "is_finished")

    def __init__(self, width: int) -> None:
        self.width, self.penalty = width, HUGE
        self.begin(np.zeros(width), MOST_RADIUS)

    def begin(self, centre: Array, radius: float) -> None:
        """Its first generation is a star about the centre, unless it is first told of one with `keep`."""
        self.points, self.values, self.radius, self.is_finished = centre[None][:0], np.zeros(0), radius, False
        self.hessian, self.root = np.zeros((self.width, self.width)), np.eye(self.width)
        self.centre, self.blocked = centre, 0

    @property
    def is_blocked(self) -> bool:
        """Whether its steps keep ending where there is no value. It can't follow the edge of such a region."""
        return self.blocked >= MOST_BLOCKED

    def is_sound(self) -> bool:
        are_finite = all(np.isfinite(each).all() for each in (self.values, self.hessian, self.root))
        are_inside = all((np.abs(each - 0.5) <= 0.5).all() for each in (self.points, self.centre))
        are_distinct = len(self.points) == len(self.values) and (self.points[1:] != self.points[:1]).any(axis=1).all()
        has_region = are_finite and 0 < self.radius <= MOST_RADIUS and np.linalg.det(self.root) != 0
        return bool(are_inside and are_distinct and has_region)

    def _has_value(self, values: Array) -> Array:
        return np.asarray((np.abs(values) < HUGE) & (values != self.penalty))

    def keep(self, points: Array, values: Array) -> None:
        """Add these to what is known, of which only the nearest to the best stay."""
        points, values = np.vstack([self.points, points]), np.append(self.values, values)
        if (penalty := _penalty(values[self._has_value(values)])) is not None:
            self.penalty, self.hessian, self.root = penalty, np.zeros_like(self.hessian), np.eye(self.width)
        has_value = self._has_value(values)
        points, values = points[has_value], values[has_value]
        if len(values):
            best = values.argmin()
            distances = np.square(np.linalg.solve(self.root, (points - points[best]).T)).sum(axis=0)
            order = distances.argsort(kind="stable")
            kept = np.append(best, order[distances[order] > 1e-40][: POINTS * self.width])
            self.points, self.values = points[kept], values[kept]
        self.is_finished = len(self.values) < 2

    def propose(self, generator: Generator) -> Array:
        if not len(self.points):
            self._trials: Array = star(self.centre, self.radius)
            return self._trials
        centre, axes = self.points[0], self.radius * self.root
        inverse = np.linalg.inv(axes)
        offsets = (self.points[1:] - centre).dot(inverse.T)
        gradient, self._hessian = _fitted(offsets, self.values[1:] - self.values[0], axes.T.dot(self.hessian).dot(axes))
        self.hessian = inverse.T.dot(self._hessian).dot(inverse)
        step = inverse.dot(self._move(gradient, axes, inverse))
        self._length, self._promise = math.sqrt(step.dot(step)), -step.dot(gradient + self._hessian.dot(step) / 2)
        near = offsets / (1 + (np.square(offsets).sum(axis=1) / REACH**2) ** 2)[:, None]
        coverage, directions = np.linalg.eigh(near.T.dot(near))
        self._is_trusted = coverage[0] > COVERED
        probes = directions.T[: max(1, self.width // 3)]
        probes = (probes * np.where(probes.dot(gradient) > 0, -1, 1)[:, None]).dot(axes.T)
        probes[(np.abs(centre + probes - 0.5) > 0.5).any(axis=1)] *= -1
        self._trials = np.clip(centre + np.vstack([axes.dot(step), probes]), 0, 1)
        return np.asarray(self._trials)

    def _move(self, gradient: Array, axes: Array, inverse: Array) -> Array:
        """To the model's least point. The first gene to meet a bound is held there, and the others are solved anew."""
        centre, hessian, is_free = self.points[0], self._hessian, np.ones(self.width, bool)
        move = axes.dot(_least_in_ball(gradient, hessian))
        while (is_out := is_free & (np.abs(centre + move - 0.5) > 0.5)).any():
            inside = np.clip(move, -centre, 1 - centre)
            shares = np.divide(inside, move, out=np.full(self.width, np.inf), where=is_out)
            is_free &= shares > shares.min()
            move = np.where(is_free, 0.0, inside)
            if is_free.any():
                basis, triangle = np.linalg.qr(inverse[:, is_free])
                slopes = (gradient + hessian.dot(inverse.dot(move))).dot(basis)
                move[is_free] = np.linalg.solve(triangle, _least_in_ball(slopes, basis.T.dot(hessian).dot(basis)))
        return np.asarray(move)

    def learn(self, scores: Scores) -> None:
        if not len(self.points):
            return self.keep(self._trials, scores.values)
        self.blocked += not self._has_value(scores.values)[0]
        gain = self.values[0] - scores.values[0]
        if gain > 0.1 * self._promise > 0:
            factor = max(SHRINKING, self._length * (2 if gain > 0.7 * self._promise else 1))
        else:  # Points that have no value add nothing to the model, so waiting for them would not help.
            factor = SHRINKING if self._is_trusted or not self._has_value(scores.values).all() else DOUBTING
        self.radius = min(self.radius * factor, MOST_RADIUS)
        curvatures, axes = np.linalg.eigh(self._hessian)
        if (sizes := np.abs(curvatures)).any():  # The region grows long where the valley is flat.
            logs = np.log(sizes / sizes.max() + FLATTEST * (sizes / sizes.max()).mean())
            self.root = self.root.dot(axes * np.exp(-BENDING / max(self.width, 5) * (logs - logs.mean())))
        self.keep(self._trials, scores.values)
        is_level = np.ptp(self.values[: 2 * self.width + 1]) <= TOLERANCE * abs(self.values[0])
        is_spent = self.radius < LEAST_RADIUS or np.abs(self.root).max() > MOST_STRETCH
        self.is_finished = bool(self.is_finished or self.is_blocked or is_level or is_spent)
