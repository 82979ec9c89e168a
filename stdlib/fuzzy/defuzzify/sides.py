"""A term's sides, and the places where a rule's strength clips them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.fuzzy.defuzzify.output import Conclusion, OutputSet, just_inside
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.graph import Number, clamp, hoisted, is_traced, maximum, minimum, over, select


class Side(NamedTuple):
    """A stretch or a single place where a term only rises or only falls, and its degrees at the two ends."""

    start: Number
    end: Number
    first: Number
    last: Number


def joints_of(shape: Shape) -> list[Number]:
    return hoisted(type(shape).joints, shape, needs=shape.parameters())


def sides_of(shape: Shape, output: OutputSet) -> list[Side]:
    """Those within the range, without any where the degree is known to be 0."""
    places = [output.low, *(clamp(x, output.low, output.high) for x in joints_of(shape)), output.high]
    if not any(map(is_traced, places)):
        places = [*sorted(set(map(float, places)))]
    elif not shape.outline():  # an outline is in order already
        for top in range(len(places) - 2, 1, -1):
            for i in range(1, top):
                places[i : i + 2] = minimum(places[i], places[i + 1]), maximum(places[i], places[i + 1])
    stretches = [*((x, x) for x in places), *(just_inside(*pair) for pair in pairwise(places))]
    if shape.is_known:
        degrees = over(shape.membership, np.array(stretches)).tolist()
    else:
        degrees = [list(map(shape.membership, ends)) for ends in stretches]
    sides = (Side(*ends, *pair) for ends, pair in zip(stretches, degrees, strict=True))
    return [side for side in sides if (side.first, side.last) != (0, 0)]


def knees(conclusion: Conclusion, output: OutputSet) -> Iterator[Number]:
    """For each side that slopes, the place where it reaches the strength, or else the end of the range."""
    shape, strength, implication = conclusion
    for start, end, first, last in sides_of(shape, output) if implication.name == "min" else ():
        if first != last:
            is_clipped = (minimum(first, last) < strength) & (strength < maximum(first, last))
            # A level that the side does not have could make a derivative NaN.
            place = shape.place_of(select(is_clipped, strength, (first + last) / 2), start, end)
            yield select(is_clipped, place, output.high)
