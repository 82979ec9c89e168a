"""An output's fuzzy set, as the rules leave it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Self

from rulelang.stdlib.fuzzy.norms import Norm
from rulelang.stdlib.fuzzy.precision import by_precision
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.graph import Number, add, fold, fused_total, indexable, loop, maximum, minimum

TYPED_DIGITS = 14  # a number that has more was probably computed
BOUNDED_SUMS = ("bounded_sum", "normalized_sum")  # They are one function.


def rounding() -> float:
    """Degrees that differ by less than this fraction are equal."""
    return by_precision(1e-13, 2e-6)


class Conclusion(NamedTuple):
    shape: Shape
    strength: Number
    implication: Norm


class Mass(NamedTuple):
    """The integrals of the degree, and of place × degree."""

    area: Number
    moment: Number

    @classmethod
    def sum(cls, parts: Iterable[Sequence[Number]]) -> Self:
        listed = list(parts)
        return cls(fused_total(part[0] for part in listed), fused_total(part[1] for part in listed))

    @classmethod
    def sum_over(cls, rows: Sequence[Sequence[Number]], formula: Callable[..., "Mass"], most_unrolled: int) -> "Mass":
        """The sum of `formula(*row)`, as a loop if there are many rows."""
        if len(rows) <= most_unrolled:
            return cls.sum(formula(*row) for row in rows)
        columns = [indexable(column) for column in zip(*rows, strict=True)]

        def add(index: Number, *so_far: Number) -> Mass:
            return cls.sum([so_far, formula(*(column[index] for column in columns))])

        return cls(*loop(len(rows), add, (0.0, 0.0)))

    def minus(self, other: "Mass") -> "Mass":
        return Mass(self.area - other.area, self.moment - other.moment)

    def times(self, factor: Number) -> "Mass":
        return Mass(factor * self.area, factor * self.moment)


@dataclass(frozen=True)
class OutputSet:
    """Every place in it is measured from `origin`, or a range like 1e6..1e6+1 would lose its digits."""

    conclusions: tuple[Conclusion, ...]
    aggregation: Norm
    low: float
    high: float
    origin: float
    tie: float  # the fraction by which areas may differ only because the terms' places were rounded
    highest: float = math.inf  # No conclusion is stronger.

    @classmethod
    def of(
        cls, conclusions: Iterable[Conclusion], aggregation: Norm, low: float, high: float, as_typed: bool = False
    ) -> Self:
        """Conclusions with the same term become one, where that leaves the set as it is.

        With `as_typed`, a place like 1000000.1 gets back the digits that a float lost, so rounding decides no tie.
        """
        origin = (low + high) / 2 if high - low < min(abs(low), abs(high)) else 0.0
        tie = rounding()

        def shift(place: Number) -> Number:
            nonlocal tie
            if not origin or place in (-math.inf, math.inf):
                return place
            if as_typed and isinstance(place, float) and float(typed := f"{place:.{TYPED_DIGITS}g}") == place:
                return float(Fraction(typed) - Fraction(origin))
            tie = rounding() + 8 * math.ulp(origin) / (high - low)
            return place - origin

        groups: dict[tuple[Shape, Norm], list[Number]] = defaultdict(list)
        for shape, strength, implication in conclusions:
            if strength != 0:
                groups[shape, implication].append(strength)
        merged = []
        for (shape, implication), strengths in groups.items():
            if aggregation.name == "max":
                strengths = [fold(maximum, strengths)]
            elif aggregation.name in ("sum", *BOUNDED_SUMS) and implication.name == "product":
                strengths = [fold(add, strengths)]
            moved = shape.shifted(shift)
            merged += [Conclusion(moved, strength, implication) for strength in strengths]
        low, high = float(shift(low)), float(shift(high))
        return cls(tuple(merged), aggregation, low, high, origin, tie)

    @property
    def span(self) -> float:
        return self.high - self.low

    @cached_property
    def shapes(self) -> list[Shape]:
        return list(dict.fromkeys(conclusion.shape for conclusion in self.conclusions))

    @cached_property
    def parameters(self) -> list[Number]:
        return [number for shape in self.shapes for number in shape.parameters()]

    @cached_property
    def is_known(self) -> bool:
        return all(shape.is_known for shape in self.shapes)

    @cached_property
    def implications(self) -> set[str]:
        return {conclusion.implication.name for conclusion in self.conclusions}

    @property
    def is_clipped_union(self) -> bool:
        """Then each conclusion has a term of its own."""
        return (self.aggregation.name, *self.implications) == ("max", "min")

    @property
    def is_scaled(self) -> bool:
        return self.implications == {"product"}

    @cached_property
    def is_straight(self) -> bool:
        """Whether the whole set is made of straight lines."""
        return (
            self.implications <= {"min", "product"}
            and self.aggregation.name in ("max", "sum", *BOUNDED_SUMS)
            and all(shape.outline() for shape in self.shapes)
        )


def just_inside(start: Number, end: Number) -> tuple[Number, Number]:
    """The ends of a stretch, moved in by a few last digits, so that a vertical edge there is seen from within."""
    nudge = minimum((end - start) / 2, maximum(abs(start), abs(end)) * by_precision(2**-51, 2**-22))
    return start + nudge, end - nudge
