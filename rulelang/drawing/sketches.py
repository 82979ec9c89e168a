"""Fuzzy sets as points to draw, from the shapes' own formulas."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulelang.errors import Error
from rulelang.stdlib.fuzzy.bands import Band, bound
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.fuzzy.system import Variable
from rulelang.stdlib.graph import over
from rulelang.stdlib.limits import LARGEST_ON_AXIS

Array: TypeAlias = NDArray[np.float64]

EVEN_POINTS = 301


def verify_drawable(name: str, numbers: ArrayLike) -> None:
    sizes = np.abs(numbers)
    if np.any((sizes > LARGEST_ON_AXIS) & np.isfinite(sizes)):
        raise Error(f"`{name}` has a number beyond {LARGEST_ON_AXIS:g}, which is too large for an axis.")


class Sketch(NamedTuple):
    """A curve, or a spike at each place. Only in a type-2 set is `lower` below `upper`."""

    x: Array
    upper: Array
    lower: Array
    is_spikes: bool = False

    @property
    def is_band(self) -> bool:
        return not np.array_equal(self.lower, self.upper, equal_nan=True)


def spikes(rows: Sequence[tuple[Any, Any, Any]]) -> Sketch:
    """Each row is a place, its greatest height and its least."""
    x, upper, lower = np.array([row for row in rows if np.isfinite(row[0])], float).reshape(-1, 3).T
    return Sketch(x, upper, lower, is_spikes=True)


def term_sketch(term: Any, x: Array) -> Sketch:
    """`term` is a shape or a number."""
    if not isinstance(term, Shape):
        return spikes([(term, 1, 1)])
    return Sketch(x, over(term.membership, x), over(bound(term, is_upper=False).membership, x))


def fixed_terms(variable: Variable) -> dict[str, Any]:
    """The terms that are the same for all inputs."""
    return {name: term for name, term in variable.terms.items() if not callable(term)}


def _corners(terms: Iterable[Any]) -> Array:
    sides = [side for term in terms for side in ((term.lower, term.upper) if isinstance(term, Band) else (term,))]
    places = [x for side in sides for x in (side.joints() + side.landmarks() if isinstance(side, Shape) else [side])]
    numbers = np.array(places, float)
    return np.extract(np.isfinite(numbers), numbers)


def extent(variable: Variable, terms: Iterable[Any] = ()) -> tuple[float, float] | None:
    """Its range, or else a little more than its fixed terms and these span."""
    if variable.labels:
        return -0.5, len(variable.labels) - 0.5
    if variable.range and np.isfinite(variable.range).all():
        verify_drawable(variable.name, variable.range)
        return variable.range
    if not (places := _corners([*fixed_terms(variable).values(), *terms])).size:
        return None
    verify_drawable(variable.name, places)
    margin = np.ptp(places) / 10 or 1.0
    low, high = variable.range or (-np.inf, np.inf)
    low, high = max(low, float(places.min() - margin)), min(high, float(places.max() + margin))
    return (low, high) if low < high else None


def places_for(terms: Iterable[Any], low: float, high: float) -> Array:
    """Even steps, and both sides of every corner, so that narrow peaks and upright edges are kept."""
    corners, nudge = _corners(terms), (high - low) * 1e-9
    near = np.concatenate([corners - nudge, corners, corners + nudge])
    return np.union1d(np.linspace(low, high, EVEN_POINTS), near[(low <= near) & (near <= high)])
