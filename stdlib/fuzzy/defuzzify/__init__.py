"""From the rules' conclusions to one number, exactly: there is no grid and no resolution.

A closed form or a fitted table is used where one holds, and otherwise a walk over the set that works for any terms and norms.
"""

from collections.abc import Iterable
from dataclasses import replace

from rulelang.stdlib.fuzzy.defuzzify import curves, envelope, gaussians, layers, plateaus, scaled, tabulated, trapezoids
from rulelang.stdlib.fuzzy.defuzzify.maxima import maxima_of_union, searched_maxima
from rulelang.stdlib.fuzzy.defuzzify.output import Conclusion, Mass, OutputSet
from rulelang.stdlib.fuzzy.defuzzify.pieces import Walk
from rulelang.stdlib.fuzzy.defuzzify.polygon import Polygon
from rulelang.stdlib.fuzzy.defuzzify.quadrature import Quadrature, mass_of_scaled_sum
from rulelang.stdlib.fuzzy.norms import Norm
from rulelang.stdlib.graph import Number, Truth, divide

__all__ = ["METHODS", "Conclusion", "defuzzify"]

FEW_CURVES = 9  # For more Gaussians than this, the closed form is quicker than the tables.

METHODS = {
    "centroid": "the centre of gravity of the output set",
    "bisector": "the first point with half of the output set's area to its left",
    "mean_of_max": "the mean of all the points where the output set is highest",
    "smallest_of_max": "the first point where the output set is highest",
    "largest_of_max": "the last point where the output set is highest",
}


def defuzzify(
    method: str,
    conclusions: Iterable[Conclusion],
    aggregation: Norm,
    low: float,
    high: float,
    *,
    ordered: bool = False,
    capped: bool = False,
) -> tuple[Number, Truth]:
    """The value, and whether the set has anything between `low` and `high`; if not, the value means nothing.

    Call it inside `trace`. With `ordered`, the caller vouches that traced triangles and trapezoids can be lined up
    so that no corner is left of the same corner of the term before. That is fastest if the conclusions first mention
    the terms in that order. With `capped`, the caller vouches that no strength is above 1.
    """
    output = OutputSet.of(conclusions, aggregation, low, high, as_typed=method != "centroid")
    if not output.conclusions:
        return low, False
    if capped and output.is_clipped_union:
        output = replace(output, highest=1.0)
    if method == "centroid":
        area, moment = _mass(output, ordered)
        value, exists = divide(moment, area), area > 0
    elif method == "bisector":
        value, exists = curves.bisector(output) or _walk(output, fine=True).bisector()
    elif found := plateaus.highest(method, output):
        value, exists = found
    else:
        maxima = maxima_of_union(output) or searched_maxima(output)
        value = {"mean_of_max": maxima.mean, "smallest_of_max": maxima.first, "largest_of_max": maxima.last}[method]
        exists = maxima.height > 0
    return output.origin + value, exists


def _mass(output: OutputSet, ordered: bool) -> Mass:
    first, second = (tabulated.mass, gaussians.mass)[:: 1 if len(output.shapes) <= FEW_CURVES else -1]
    return (
        trapezoids.mass(output, ordered)
        or layers.mass(output)
        or scaled.mass(output)
        or first(output)
        or second(output)
        or envelope.mass(output)
        or mass_of_scaled_sum(output)
        or curves.mass(output)
        or _walk(output, fine=False).mass()
    )


def _walk(output: OutputSet, fine: bool) -> Walk:
    return Polygon.of(output) or Quadrature(output, fine)
