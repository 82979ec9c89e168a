"""Where a union of known triangles, trapezoids and ramps is highest, in closed form.

Cut at the greatest strength, each of the strongest terms is one plateau. If the terms are in order, so are those.
"""

import math
from itertools import pairwise

from rulelang.stdlib.fuzzy.defuzzify.output import OutputSet, rounding
from rulelang.stdlib.fuzzy.defuzzify.trapezoids import MOST_UNROLLED, Corners, corners_of, in_known_order
from rulelang.stdlib.graph import (
    Number,
    Truth,
    divide,
    fold,
    fused_total,
    maximum,
    minimum,
    multiply_add,
    select,
    total,
)

POINT = 2.0**-70  # A peak counts as a plateau this share of the range wide, so it matters only where all are peaks.


def highest(method: str, output: OutputSet) -> tuple[Number, Truth] | None:
    """The value and whether it exists, or None if the set is not of this kind."""
    found = [corners_of(each.shape, output) for each in output.conclusions] if output.is_known else [None]
    terms = [each for each in found if each and each.left_top <= output.high and each.right_top >= output.low]
    if len(terms) < len(found) or output.aggregation.name != "max" or output.implications not in ({"min"}, {"product"}):
        return None
    order = in_known_order(terms, output) if len(terms) <= MOST_UNROLLED else None
    if not order or any(_share_a_peak(terms[i], terms[j], output) for i, j in pairwise(order)):
        return None

    is_clipped = output.implications == {"min"}
    strengths = [output.conclusions[i].strength for i in order]
    strengths = [minimum(1.0, each) for each in strengths] if is_clipped and output.highest > 1 else strengths
    height = fold(maximum, strengths)
    tied = height * (1 - rounding())
    drop = select(height < 1 - rounding(), 1 - height, 0.0) if is_clipped else 0.0
    plateaus = [(each >= tied, *_plateau(terms[i], drop, output)) for i, each in zip(order, strengths, strict=True)]
    if method == "smallest_of_max":
        return fold(minimum, (select(counts, start, math.inf) for counts, start, _ in plateaus)), height > 0
    if method == "largest_of_max":
        return fold(maximum, (select(counts, end, -math.inf) for counts, _, end in plateaus)), height > 0

    reached, lengths, moments = None, [], []
    for counts, start, end in plateaus:
        start = start if reached is None else maximum(start, reached)  # An overlap counts once.
        lengths.append(select(counts, maximum(end - start, POINT * output.span), 0.0))
        moments.append(lengths[-1] * (start + end))
        reached = select(counts, end, output.low if reached is None else reached)
    return divide(fused_total(moments), 2 * total(lengths)), height > 0


def _plateau(term: Corners, drop: Number, output: OutputSet) -> tuple[Number, Number]:
    """The ends of a term at this far below 1. Measuring from the top keeps a peak's two ends equal."""

    def side(top: Number, foot: Number) -> Number:
        return top if top == foot or drop == 0 else multiply_add(drop, foot - top, top)

    start, end = side(term.left_top, term.left), side(term.right_top, term.right)
    return (
        maximum(output.low, start) if term.left < output.low else start,
        minimum(output.high, end) if term.right > output.high else end,
    )


def _share_a_peak(term: Corners, later: Corners, output: OutputSet) -> bool:
    (start, _), (_, end) = _plateau(term, 0.0, output), _plateau(later, 0.0, output)
    return bool(end - start <= rounding() * output.span)
