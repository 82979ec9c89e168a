"""What both learners of rule lists need: the rows that meet conditions, and thresholds that are easy to read."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.rules.rule_list import Condition

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.intp]
Body: TypeAlias = tuple[Condition, ...]

_SLACK = 0.004  # A rounder threshold may give up this share of what the best one gains.


def meets(body: Iterable[Condition], columns: Floats) -> Mask:
    """Which rows meet all the conditions. `columns` has a line for each input."""
    mask = np.ones(columns.shape[1], bool)
    for condition in body:
        mask &= condition.holds(columns)  # type: ignore[arg-type]
    return mask


def as_evidence(weights: Floats) -> Floats:
    """The weights, scaled so that their sum is the number of rows that they are worth (Kish's effective size).

    A rare row that is given a great weight matters more, but it is still one row, and may be noise.
    Where even the lightest row weighs more than 1, that weight is a count.
    """
    shares = weights / weights.max()
    return np.asarray(shares * (shares.sum() / (shares @ shares) * max(1.0, weights.min())))


def merged(body: Sequence[Condition]) -> Body:
    """Drops the conditions that another implies. Those on one column stand together, with the lower limit first."""
    kept = [each for each in dict.fromkeys(body) if not any(_implies(other, each) for other in body)]
    order = [each.column for each in kept]
    return tuple(sorted(kept, key=lambda each: (order.index(each.column), each.operator != ">")))


def _implies(first: Condition, second: Condition) -> bool:
    if first.column != second.column or first == second:
        return False
    if first.operator == second.operator and first.operator in ("<=", ">"):
        return (first.value < second.value) == (first.operator == "<=")
    return first.operator == "==" and bool(replace(second, column=0).holds([first.value]))


def placed(condition: Condition, values: Floats, gains: Floats) -> Condition:
    """The condition with its best threshold, rounded. A row that meets it brings its share of `gains`."""
    if condition.operator not in ("<=", ">"):
        return condition
    counts = np.isfinite(values) & (gains != 0)
    distinct, places = np.unique(values[counts], return_inverse=True)
    if len(distinct) < 2:
        return condition
    sums = np.bincount(places, gains[counts])
    below = np.cumsum(sums)[:-1]  # for each gap between two values
    gained = below if condition.operator == "<=" else sums.sum() - below
    ties = np.flatnonzero(gained >= gained.max() - 1e-12 * abs(sums).sum())
    best = ties[abs(ties + 1 - np.searchsorted(distinct, condition.value, "right")).argmin()]
    worse = np.flatnonzero(gained < gained[best] - _SLACK * abs(gained[best]))
    first, last = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(gained)) - 1
    return replace(condition, value=roundest(float(distinct[first]), float(distinct[last + 1]), distinct))


def roundest(low: float, high: float, values: Floats) -> float:
    """A number with few digits, from `low` up to but not including `high`.

    In a wide gap it keeps to the middle, since new rows will fall there. It has no more digits than the sorted `values`.
    """
    middle, half = low / 2 + high / 2, high / 2 - low / 2
    reach = max(0.6 * half, float(values[-1] / 2 - values[0] / 2) / 50)
    coarsest = -math.floor(math.log10(max(abs(low), abs(high))))
    for digits in range(coarsest, min(coarsest + 17, 300)):
        near = round(middle, digits)
        if abs(near - middle) <= reach and low <= near < high:
            return near + 0.0
        if round(low, digits) == low and (values.round(digits) == values).all():
            return near + 0.0 if low <= near < high else low
    return low
