"""Interval type-2 terms, and Karnik and Mendel's reduction of their numeric conclusions to an interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rulelang.stdlib.fuzzy.precision import by_precision
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.fuzzy.shapes.base import FAR, Interval, Requirements
from rulelang.stdlib.graph import Number, Truth, divide, loop, over, select, total

SAMPLES = 33  # between two joints, where two curves are compared


@dataclass(frozen=True)
class Band(Shape):
    """An interval type-2 term, whose degree is anywhere from that of `lower` to that of `upper`.

    Where one shape must stand for it, as in asking whether a rule can fire, that is `upper`.
    """

    lower: Shape
    upper: Shape

    def membership(self, x: Number) -> Number:
        return self.upper.membership(x)

    def requirements(self) -> Requirements:
        marks = [float(x) for shape in (self.lower, self.upper) for x in shape.joints() + shape.landmarks()]
        places = sorted({-FAR, FAR, *(x for x in marks if abs(x) < FAR)})
        xs = np.concatenate([np.linspace(*pair, SAMPLES) for pair in pairwise(places)])
        is_below = over(self.lower.membership, xs) <= over(self.upper.membership, xs) + 1e-9
        yield bool(is_below.all()), f"its lower shape is above its upper one at {xs[is_below.argmin()]:.6g}"

    def core(self) -> tuple[Number, Number]:
        return self.upper.core()

    def joints(self) -> list[Number]:
        return self.upper.joints()

    def support(self) -> list[Interval]:
        return self.upper.support()


def bound(shape: Shape, is_upper: bool) -> Shape:
    """One side of a band. An ordinary term is its own."""
    return (shape.upper if is_upper else shape.lower) if isinstance(shape, Band) else shape


def mean_interval(rules: Sequence[tuple[Number, Number, Number]]) -> tuple[Number, Number]:
    """The least and greatest weighted mean, for rules given as (conclusion, least weight, greatest weight)."""
    return _least_mean(rules), -_least_mean([(-place, least, most) for place, least, most in rules])


def _least_mean(rules: Sequence[tuple[Number, Number, Number]]) -> Number:
    def mean(weights: Sequence[Number]) -> Number:
        mass = total(weights)
        pairs = zip(weights, rules, strict=True)
        return total(select(weight > 0, divide(weight, mass) * place, 0.0) for weight, (place, _, _) in pairs)

    def lower(_: Number, switch: Number, __: Truth) -> tuple[Number, Truth]:
        """Give all the weight that can be given to the left of the mean so far, and the least to its right."""
        left_of = switch - abs(switch) * by_precision(1e-13, 1e-6)  # a conclusion at the mean may round to its left
        weights = [select(place < left_of, most, least) for place, least, most in rules]
        is_lower = (total(weights) > 0) & (mean(weights) < switch)
        return select(is_lower, mean(weights), switch), is_lower

    start = mean([most for _, _, most in rules])
    return loop(len(rules) + 1, lower, (start, True), lambda _, __, is_lower: is_lower)[0]
