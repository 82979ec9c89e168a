"""Shapes made by changing the degrees of another."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from rulelang.stdlib.fuzzy.hedges import HEDGES, INVERSE_HEDGES
from rulelang.stdlib.fuzzy.shapes.base import Interval, Outline, Requirements, Shape
from rulelang.stdlib.fuzzy.shapes.tailed import Sigmoid
from rulelang.stdlib.graph import Number, Truth, divide, is_finite, minimum, power


@dataclass(frozen=True)
class _Modified(Shape):
    shape: Shape

    @abstractmethod
    def _change(self, degree: Number) -> Number: ...

    @abstractmethod
    def _undo(self, degree: Number) -> Number: ...

    def _changed_outline(self) -> Outline | None:
        outline = self.shape.outline()
        return outline and [(x, self._change(degree)) for x, degree in outline]

    def membership(self, x: Number) -> Number:
        return self._change(self.shape.membership(x))

    def requirements(self) -> Requirements:
        return self.shape.requirements()

    def core(self) -> tuple[Number, Number]:
        return self.shape.core()

    def joints(self) -> list[Number]:
        return self.shape.joints()

    def landmarks(self) -> list[Number]:
        return self.shape.landmarks()

    @property
    def has_tails(self) -> bool:
        return self.shape.has_tails

    def is_surely_positive(self, x: Number) -> Truth:
        return self.shape.is_surely_positive(x) & (self._change(1.0) > 0)

    @property
    def is_monotonic(self) -> bool:
        return self.shape.is_monotonic

    def inverse(self, degree: Number) -> Number:
        return self.shape.inverse(minimum(1.0, self._undo(degree)))

    def place_of(self, degree: Number, start: Number, end: Number) -> Number:
        return self.shape.place_of(minimum(1.0, self._undo(degree)), start, end)

    def shifted(self, shift: Callable[[Number], Number]) -> Self:
        return replace(self, shape=self.shape.shifted(shift))

    def cut(self, level: float) -> list[Interval]:
        return super().cut(level) if self.outline() else self.shape.cut(float(self._undo(max(0.0, level))))

    def support(self) -> list[Interval]:
        return self.shape.support() if self._change(1.0) > 0 else []


@dataclass(frozen=True)
class Scaled(_Modified):
    """A shape whose degrees are multiplied by `height`."""

    height: Number

    def _change(self, degree: Number) -> Number:
        return self.height * degree

    def _undo(self, degree: Number) -> Number:
        return divide(degree, self.height)

    def requirements(self) -> Requirements:
        yield from self.shape.requirements()
        yield (self.height >= 0) & (self.height <= 1), "its height must be between 0 and 1"

    def outline(self) -> Outline | None:
        return self._changed_outline()


@dataclass(frozen=True)
class Powered(_Modified):
    """A shape whose degrees are raised to the power `exponent`."""

    exponent: Number

    def _change(self, degree: Number) -> Number:
        return power(degree, self.exponent)

    def _undo(self, degree: Number) -> Number:
        return power(degree, divide(1.0, self.exponent))

    def requirements(self) -> Requirements:
        yield from self.shape.requirements()
        yield (self.exponent > 0) & is_finite(self.exponent), "its exponent must be more than 0"


@dataclass(frozen=True)
class Hedged(_Modified):
    """A shape whose degrees are changed by one of the `HEDGES`."""

    hedge_name: str

    def _change(self, degree: Number) -> Number:
        return HEDGES[self.hedge_name](degree)

    def _undo(self, degree: Number) -> Number:
        return HEDGES[INVERSE_HEDGES[self.hedge_name]](degree)

    @property
    def _is_complement(self) -> bool:
        return self.hedge_name == "not"

    def membership(self, x: Number) -> Number:
        return self.shape.shortfall(x) if self._is_complement else super().membership(x)

    def place_of(self, degree: Number, start: Number, end: Number) -> Number:
        if self._is_complement:  # Taking a faint degree from 1 would lose its digits.
            return self.shape.place_of_shortfall(degree, start, end)
        return super().place_of(degree, start, end)

    def is_surely_positive(self, x: Number) -> Truth:
        return isinstance(self.shape, Sigmoid) if self._is_complement else super().is_surely_positive(x)

    def core(self) -> tuple[Number, Number]:
        return (-math.inf, math.inf) if self._is_complement else self.shape.core()

    def outline(self) -> Outline | None:
        return self._changed_outline() if self._is_complement else None

    def cut(self, level: float) -> list[Interval]:
        return Shape.cut(self, level) if self._is_complement else super().cut(level)

    def support(self) -> list[Interval]:
        if not self._is_complement:
            return super().support()
        return Shape.support(self) if self.outline() else self._stretches(lambda degree: degree > 0)
