"""CMA-ES with active updates and diagonal acceleration (Akimoto and Hansen, 2020)."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator

from rulelang.stdlib.evolution.genes import Array, lie_within
from rulelang.stdlib.evolution.memory import Remembering
from rulelang.stdlib.evolution.scores import TOLERANCE, Scores

ASTRAY = 0.3  # a spread that covers the cube
MARGIN = 0.05  # how far inside a bound the fold begins to bend
MOST_CORRELATED = 200  # with more numbers than this, only their scales are learned
MOST_SHRINKING = 0.75  # the share of a variance that one decomposition may take away
PULL = 0.4  # the correlation between rank and violation that the price of violation aims at


def least_population(width: int) -> int:
    return 4 + int(3 * math.log(width))


def levels_off(values: list[float], count: int, share: float, best: float) -> bool:
    """Whether the latest so many values of a run differ by less than this share of what they lag the best by."""
    latest = values[-count:]
    return len(latest) == count and max(latest) - min(latest) < share * (min(latest) - best)


def _deviation(values: Array) -> Any:
    """NumPy's `std` takes three times as long for so few."""
    return np.sqrt(np.square(values - values.sum() / len(values)).sum() / len(values))


def _mirrored(points: Array) -> Array:
    period, shifted = 2 + 4 * MARGIN, points + MARGIN
    return np.asarray(np.abs(shifted - period * np.rint(shifted / period)) - MARGIN)


def fold(points: Array) -> Array:
    """Into the unit cube, by mirrors with rounded corners, so that an optimum on a bound is a smooth valley."""
    least, most = points.item(points.argmin()), points.item(points.argmax())
    if least >= MARGIN and most <= 1 - MARGIN:
        return points
    if least < -MARGIN or most > 1 + MARGIN:
        points = _mirrored(points)
    beyond = points - np.minimum(np.maximum(points, MARGIN), 1 - MARGIN)
    return np.asarray(points - beyond * np.abs(beyond) / (4 * MARGIN))


def unfold(point: Array) -> Array:
    low, high = (2 * np.sqrt(MARGIN * np.maximum(gap, 0)) - MARGIN for gap in (point, 1 - point))
    return np.where(point < MARGIN, low, np.where(point > 1 - MARGIN, 1 - high, point))


def _shrinking(change: Array) -> float:
    """Minus the least eigenvalue, or `MOST_SHRINKING` if that is more. The norm of a high power mostly shows that it is."""
    square = change.dot(change)
    fourth = square.dot(square)
    if np.vdot(fourth, fourth) < MOST_SHRINKING**8:
        return MOST_SHRINKING
    return max(MOST_SHRINKING, -np.linalg.eigvalsh(change).item(0))


@lru_cache(maxsize=8)
class _Rates:
    """The paper's constants. Pairs hold one for the correlations and one for the scales."""

    def __init__(self, width: int, size: int) -> None:
        raw = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
        good, bad = np.maximum(raw, 0), np.maximum(-raw, 0)
        self.weights = good / good.sum()
        self.mass, bad_mass = float(good.sum() ** 2 / (good @ good)), bad.sum() ** 2 / (bad @ bad)
        step = (self.mass + 2) / (width + self.mass + 5)
        self.step = step / (1 + step + 2 * max(0, math.sqrt((self.mass - 1) / (width + 1)) - 1))
        self.usual_length = math.sqrt(width) * (1 - 1 / (4 * width) + 1 / (21 * width**2))
        freedom = np.array([(width + 1) / 2, 1])
        rank_one = 1 / (2 * (freedom + 1) * (width + 1) ** 0.75 + self.mass / 2)
        rank_many = np.minimum((self.mass + 1 / self.mass - 2 + size / (2 * size + 10)) * rank_one, 1 - rank_one)
        against = np.minimum(1 + rank_one / rank_many, 1 + 2 * bad_mass / (self.mass + 2))
        signed = rank_many[:, None] * (self.weights - against[:, None] * bad / bad.sum())
        self.signed = np.hstack([signed, np.diag(rank_one)])  # of the ranked samples, and then of the two paths
        self.total = self.signed.sum(axis=1).tolist()
        fading = np.array([*np.sqrt(self.mass * rank_one) / 2, step])[:, None]
        self.kept, self.gain = np.tile(1 - fading, width), np.tile(np.sqrt(fading * (2 - fading) * self.mass), width)
        self.sigma_kept = float(1 - step)
        self.interval = 1 + math.ceil(0.2 / (rank_one[0] + rank_many[0]))  # generations between decompositions
        self.ones = np.ones(width)
        self.forgotten = self.total[0] * np.eye(width if width <= MOST_CORRELATED else 0)


class Covariance(Remembering):
    """Searches the unit cube, by samples of `mean + sigma * scales * (root @ normal)`."""

    remembered = (
        *("mean", "sigma", "scales", "root", "inverse_root", "pending", "damping", "paths"),
        *("size", "age", "price", "recent", "is_finished"),
    )

    def __init__(self, steps: Array) -> None:
        """`steps` is the distance between a whole number's values, and 0 for a real number."""
        self.steps, self.width, self._has_steps = steps, len(steps), bool(steps.any())
        self.is_accelerated = True  # Scales then adapt quickly, which on rugged land may settle them too soon.
        self.begin(np.zeros(self.width), np.ones(self.width), 2)

    def begin(self, centre: Array, spread: Array, size: int) -> None:
        self.mean, self.sigma, self.scales, self.size = unfold(centre), 1.0, spread, size
        self.root = self.inverse_root = np.eye(self.width if self.width <= MOST_CORRELATED else 0)
        self.pending = np.zeros_like(self.root)  # changes to the correlations, since they were last decomposed
        self.paths = np.zeros((3, self.width))  # of the mean: for the correlations, the scales and sigma
        self.age, self.damping, self.price, self.is_finished = 0, 1.0, 0.0, False
        self.recent: list[float] = []  # each generation's best merit

    def hasten(self, left: int, least: int) -> bool:
        """Thins the population if the run would not converge within the evaluations that are left."""
        if is_late := left < self.size * (20 + self.width):
            self.size = max(least, self.size * 2 // 3)
        return is_late

    def is_sound(self) -> bool:
        numbers = self.mean, self.sigma, self.scales, self.root, self.inverse_root, self.pending, self.paths
        side = self.width if self.width <= MOST_CORRELATED else 0
        are_square = self.root.shape == self.inverse_root.shape == self.pending.shape == (side, side)
        are_positive = self.sigma > 0 and self.damping >= 1 and self.size >= 2 and (self.scales > 0).all()
        are_finite = all(np.isfinite(each).all() for each in numbers)
        return bool(are_square and are_positive and are_finite and self.age <= len(self.recent))

    def propose(self, generator: Generator) -> Array:
        self._normal = generator.standard_normal((self.size, self.width))
        return fold(self.mean + self._correlated(self._normal) * (self.sigma * self.scales))

    def _correlated(self, normal: Array) -> Array:
        return normal.dot(self.root) if self.root.size else normal

    def learn(self, scores: Scores) -> None:
        rates = _Rates(self.width, self.size)
        if scores.are_feasible:
            order = (merits := scores.values).argsort(kind="stable")
        else:
            order = np.lexsort((scores.values, merits := self._merits(scores)))
        normal = self._normal.take(order, 0)
        self.age += 1
        self._move(rates.weights.dot(normal), rates)
        self._reshape(normal, rates)
        if self.root.size and self.age % rates.interval == 0:
            self._decompose()
        if self._has_steps:  # a whole number must go on trying its neighbours
            self.scales = np.maximum(self.scales, self.steps * (min(0.2, rates.mass / self.width) / self.sigma))
        self.scales = np.minimum(self.scales, 0.6 / self.sigma)  # a spread wider than the cube tells nothing
        self.recent.append(merits.item(order[0]))
        self.is_finished = self.is_finished or self._has_settled(scores)

    def _move(self, normal: Array, rates: _Rates) -> None:
        """The mean, its paths and sigma, by the weighted mean of the better samples."""
        move = self._correlated(normal) * self.scales
        self.mean = self.mean + self.sigma * move
        faded = self.paths * rates.kept
        self.paths = faded + rates.gain * np.array([move, move, normal])
        sigma_path = self.paths[2]
        length = math.sqrt(float(sigma_path.dot(sigma_path)) / (1 - rates.sigma_kept ** (2 * self.age)))
        self.sigma *= math.exp(min(1, rates.step * (length / rates.usual_length - 1)))
        if length**2 >= (2 + 4 / (self.width + 1)) * self.width:  # while sigma is far too small, moves mislead
            self.paths[:2] = faded[:2]
        if not lie_within(self.mean, -MARGIN, 1 + MARGIN):  # behind a mirror, the correlations would be the wrong way
            is_behind = np.abs(self.mean - 0.5) > 0.5 + MARGIN
            self.mean = np.where(is_behind, _mirrored(self.mean), self.mean)
            self.paths[:, is_behind] *= -1

    def _reshape(self, ranked: Array, rates: _Rates) -> None:
        """The correlations and the scales. A worse sample counts by its direction alone."""
        paths = self.paths[:2] / self.scales
        samples = np.concatenate([ranked, paths.dot(self.inverse_root) if self.root.size else paths])
        squares, weights, worse = samples * samples, rates.signed.copy(), slice(self.size // 2, self.size)
        weights[:, worse] *= self.width / squares[worse].dot(rates.ones)
        if self.root.size:
            self.pending += (samples.T * weights[0]).dot(samples)
            self.pending -= rates.forgotten
        if self.is_accelerated:
            growth = (weights[1].dot(squares) - rates.total[1]) / (2 * self.damping)
            self.scales = self.scales * np.exp(np.minimum(growth, 1.0))

    def _merits(self, scores: Scores) -> Array:
        """Violation has a price, just high enough to draw the samples in: ranking by feasibility first would stall
        them on a curved boundary. The result is still chosen by feasibility first."""
        has_score = np.isfinite(scores.violation)
        values, misses = scores.values[has_score], scores.violation[has_score]
        with np.errstate(all="ignore"):
            if not misses.any():
                return scores.values
            fair = _deviation(values) / (scatter := _deviation(misses))
            if not 0 < fair < math.inf:
                return scores.violation
            self.price = self.price or 30 * float(fair)  # too low a start can lure them to where it is all flat
            merits = np.asarray(scores.values + self.price * scores.violation)
            ranks = [each.argsort().argsort() - (len(each) - 1) / 2 for each in (merits[has_score], misses)]
            pull = ranks[0] @ ranks[1] / (ranks[0] @ ranks[0])
            are_settling_short = misses.min() > 2 * scatter
            are_astray = misses.all() and self.sigma * self.scales.min() > ASTRAY
            if (are_settling_short or are_astray) and self.price < 10 * fair:
                self.price *= 1.5
            elif 2 * np.count_nonzero(misses) > len(misses):
                self.price *= math.exp((PULL - pull) / math.sqrt(self.width))
        return merits

    def _decompose(self) -> None:
        change = self.pending
        if np.vdot(change, change) > MOST_SHRINKING**2:  # the result must stay positive definite
            change = change * MOST_SHRINKING / _shrinking(change)
        covariance = (self.root + self.root.dot(change)).dot(self.root)
        deviations = np.sqrt(covariance.diagonal())
        variances, axes = np.linalg.eigh(covariance / deviations / deviations[:, None])
        if not variances[0] > 1e-15 * variances[-1]:
            self.is_finished = True
            return
        lengths = np.sqrt(variances)
        self.root, self.inverse_root = (axes * lengths).dot(axes.T), (axes / lengths).dot(axes.T)
        self.scales, self.pending = self.scales * deviations, np.zeros(change.shape)
        self.damping = max(1.0, float(lengths[-1] / lengths[0]) - 1)

    def _has_settled(self, scores: Scores) -> bool:
        if self.age % 5:
            return False
        misses = () if scores.are_feasible else scores.violation[np.isfinite(scores.violation)]
        is_closing_in = len(misses) > 0 and 0 < np.min(misses) < np.ptp(misses)  # an equality needs the last digit
        if self.sigma * self.scales.max() < (1e-16 if is_closing_in else 1e-14) or not 1e-100 < self.sigma < 1e100:
            return True
        if is_closing_in:
            return False
        brief, long = 5 + 5 * self.width // self.size, 60 + 30 * self.width // self.size + self.age // 5
        latest = self.recent[-brief:]
        if self.age >= brief and not max(latest) - min(latest) > TOLERANCE * abs(min(latest)):
            return True
        if self.age < 2 * long or scores.violation.all():
            return False
        return sorted(self.recent[-long:])[long // 2] >= sorted(self.recent[-2 * long : -long])[long // 2]
