"""Fuzzy c-means (Bezdek): each row belongs to every cluster, to a degree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.graph import Number, divide, fold, minimum, power, select, total
from rulelang.stdlib.learning import LearningError, Predictor
from rulelang.stdlib.learning.clusters.centres import Array, Centres, squared_distances
from rulelang.stdlib.learning.clusters.clusterer import Clusterer, grouped, verify_enough, verify_work
from rulelang.stdlib.learning.limits import verify_size
from rulelang.stdlib.limits import MOST_DEGREES
from rulelang.stdlib.progress import counting

MOST_ROUNDS = 1000
SETTLED = 1e-6  # the largest change of a degree
FUZZINESSES = (2.0, 1.5, 1.25, 1.1, 1.05, 1.02, 1.01, 1.001)  # the usual one, and then those to fall back on
ALIKE = 0.05  # Two clusters are one if no row's degrees in them differ by this share of their greatest.


def fuzzy_centres(
    points: Array, k: int, generator: np.random.Generator, fuzziness: float, weights: Array
) -> tuple[Array, Array]:
    """The centres, a row each, and the degrees, with a row for each point and a column for each centre."""
    verify_size("The rows times the clusters", len(points) * k, MOST_DEGREES, "Use fewer clusters.")
    # Random degrees would put every centre at the mean, which in many dimensions they never leave.
    distinct = np.unique(points, axis=0)
    centres = distinct[generator.choice(len(distinct), k, replace=len(distinct) < k)]
    degrees = _degrees(squared_distances(centres, points), fuzziness)
    for _ in range(MOST_ROUNDS):
        peaks = degrees.max(axis=1, keepdims=True)
        with np.errstate(invalid="ignore"):  # Near a fuzziness of 1, a centre may have no rows. It stays put.
            pull = (degrees / peaks) ** fuzziness * weights
            centres = np.where(peaks > 0, pull @ points / pull.sum(axis=1, keepdims=True), centres)
        before, degrees = degrees, _degrees(squared_distances(centres, points), fuzziness)
        if np.abs(degrees - before).max() < SETTLED:
            break
    return centres, degrees.T


def merged(centres: Array, degrees: Array) -> NDArray[np.bool_]:
    """Which centres have run into another.

    Above some fuzziness, which falls as the dimensions grow, they all end at the mean (Yu, Cheng and Huang, 2004).
    """
    squares = squared_distances(centres, centres)
    np.fill_diagonal(squares, np.inf)
    gaps = np.abs(degrees - degrees[:, squares.argmin(axis=1)]).max(axis=0)
    return np.asarray(gaps < ALIKE * degrees.max(axis=0))


def _degrees(squares: Array, fuzziness: float) -> Array:
    """Distances are taken relative to the least, so that no power overflows and a point on a centre is all its own."""
    least = squares.min(axis=0)
    closeness = np.divide(least, squares, out=np.ones_like(squares), where=squares > least) ** (1 / (fuzziness - 1))
    return np.asarray(closeness / closeness.sum(axis=0))


@dataclass(frozen=True)
class CMeans(Clusterer):
    k: int
    fuzziness: float | None = None  # If None, it is one of `FUZZINESSES` that keeps the centres apart.
    restarts: int = 3

    def cluster(self, points: Array, weights: Array, generator: np.random.Generator) -> Centres:
        verify_enough(points, self.k)
        verify_work(points, self.k * self.restarts, "Lower `k` or `restarts`.")

        def attempt(fuzziness: float) -> tuple[float, Array, Array]:
            centres, degrees = fuzzy_centres(points, self.k, generator, fuzziness, weights)
            squares = (degrees**fuzziness * squared_distances(points, centres)).sum(axis=1)
            return float(weights @ squares), centres, degrees

        for fuzziness in (self.fuzziness,) if self.fuzziness else FUZZINESSES:
            attempts = (attempt(fuzziness) for _ in counting("start", range(self.restarts)))
            cost, centres, degrees = min(attempts, key=lambda each: each[0])
            count = int(merged(centres, degrees).sum())
            crispness = float(np.average(np.square(degrees).sum(axis=1), weights=weights))
            # Centres that have only just parted are still poor, so it is lowered until the rows are half way to crisp.
            if not count and (fuzziness == FUZZINESSES[0] or crispness >= (1 + 1 / self.k) / 2):
                break
        if count:
            hint = "Lower `fuzziness`, or leave it out to have one chosen." if self.fuzziness else "Use `kmeans`."
            message = f"With a fuzziness of {fuzziness:g}, {count:,} of the {self.k:,} centres run into another."
            raise LearningError(message, hint)
        grouping = grouped(points, weights, centres)
        findings = {"cost": cost, "partition_coefficient": crispness, "fuzziness": fuzziness}
        return Centres(grouping.centres, None, grouping, findings)


@dataclass(frozen=True, eq=False)
class Degrees(Predictor):
    """How much one row belongs to each cluster."""

    centres: Array
    fuzziness: float

    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        gaps = ([x - each for x, each in zip(inputs, centre, strict=True)] for centre in self.centres.tolist())
        squares = [total(gap * gap for gap in each) for each in gaps]
        least = fold(minimum, squares)
        ratios = [select(each <= 0.0, 1.0, divide(least, each)) for each in squares]
        closeness = [power(each, 1 / (self.fuzziness - 1)) for each in ratios]
        whole = total(closeness)
        return [divide(each, whole) for each in closeness]
