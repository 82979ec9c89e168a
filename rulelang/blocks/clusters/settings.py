"""The settings of the blocks that find groups."""

from typing import Any

import numpy as np

from rulelang.check.scope import Scope
from rulelang.check.settings import Reader, Setting, choice, constant
from rulelang.ir import accepts
from rulelang.ir.types import Accepts, BadValue
from rulelang.stdlib.learning.clusters.centres import Array
from rulelang.stdlib.learning.clusters.cmeans import FUZZINESSES, CMeans
from rulelang.stdlib.learning.clusters.competitive import Competitive
from rulelang.stdlib.learning.clusters.som import SelfOrganising
from rulelang.stdlib.limits import MOST_CLUSTERS, MOST_UNITS
from rulelang.syntax import tree

MOST_SCANNED = 100


def _counts(value: Any) -> range | None:
    low, high = map(accepts.whole_in(1, MOST_CLUSTERS).convert, accepts.INTERVAL.convert(value) or (value, value))
    return range(low, high + 1) if low and high and (low == high or high <= MOST_SCANNED) else None


def _finite(value: Any, dimensions: int) -> Array | None:
    array = accepts.ARRAY.convert(value)
    return array if array is not None and array.ndim == dimensions and array.size and np.isfinite(array).all() else None


def _numbers(value: Any) -> Array | None:
    array = _finite(value, 1)
    return array if array is not None and not (array % 1).any() else None


def _grid(setting: tree.Entry, scope: Scope) -> tuple[int, int] | None:
    if len(setting.values) != 2:
        raise BadValue("`grid` takes the numbers of rows and of columns.", "Write `grid: 8, 8`.")
    rows, columns = (
        scope.constant(each, accepts.whole_in(1, MOST_UNITS), "A side of `grid`") for each in setting.values
    )
    if not (rows and columns):
        return None
    if not 2 <= rows * columns <= MOST_UNITS:
        raise BadValue(f"A map has from 2 to {MOST_UNITS:,} units, but this has {rows * columns:,}.")
    return rows, columns


def _restarts(default: int) -> Setting[int]:
    return Setting("restarts", constant(accepts.whole_in(1, 1000)), default, "The starts to try. The least cost wins.")


_COUNTS = Accepts(f"a whole number from 1 to {MOST_CLUSTERS:,}, or a range within 1..{MOST_SCANNED}", None, _counts)
_CENTRES = Accepts(
    "a matrix of finite numbers, with a row for each", accepts.ARRAY.types, lambda value: _finite(value, 2)
)
_EPOCHS: Reader[Any] = constant(accepts.whole_in(1, 10_000))

CENTRES: Setting[Any] = Setting("centres", constant(_CENTRES), None, "Of a written block, in prepared units.")
COUNTS: Setting[Any] = Setting("k", constant(_COUNTS), None, "How many clusters. In a range, the best silhouette wins.")
K: Setting[Any] = Setting("k", constant(accepts.whole_in(2, MOST_CLUSTERS)), None, "How many clusters.")
START = Setting(
    "start",
    choice({"plus_plus": "k-means++", "random": "random", "farthest": "farthest"}),
    "k-means++",
    "How the first centres are chosen: by k-means++, at random, or farthest first.",
)
RESTARTS = _restarts(Competitive.restarts)
FUZZY_RESTARTS = _restarts(CMeans.restarts)
FUZZINESS: Setting[float | None] = Setting(
    "fuzziness",
    constant(accepts.number_in(FUZZINESSES[-1], 10)),
    None,
    "Near 1, degrees are crisp. Default: 2, or less if centres would run together.",
)
LINKAGE = Setting(
    "linkage",
    choice({each: each for each in ("single", "complete", "average", "ward")}),
    "ward",
    "How far apart two clusters are.",
)
HEIGHT: Setting[float | None] = Setting(
    "height", constant(accepts.number_in(0)), None, "In place of `k`: clusters farther apart stay apart."
)
CLUSTERS: Setting[Any] = Setting(
    "clusters",
    constant(Accepts("a vector of whole numbers", accepts.VECTOR.types, _numbers)),
    None,
    "Of a written block: the cluster of each row of `centres`.",
)
RATE = Setting("rate", constant(accepts.number_in(1e-6, 1)), Competitive.rate, "How far the winner moves, at first.")
EPOCHS: Setting[int | None] = Setting("epochs", _EPOCHS, None, "Passes over the rows. Default: 5,000 steps or more.")
GRID: Setting[Any] = Setting("grid", Reader("rows, columns", _grid), None, "The size of the map.")
SHAPE = Setting("shape", choice({"square": False, "hexagonal": True}), False, "How the units are packed.")
MAP_EPOCHS = Setting("epochs", _EPOCHS, SelfOrganising.epochs, "How often the units move.")
RADIUS = Setting(
    "radius", constant(accepts.number_in(0.1, 100)), SelfOrganising.radius, "The neighbourhood at the end, in units."
)
