"""Curves that reach 0 at a finite place."""

import math
from dataclasses import dataclass

from rulelang.stdlib.fuzzy.hedges import HEDGES
from rulelang.stdlib.fuzzy.shapes.base import Requirements, Shape, aside, edge, finite, onward
from rulelang.stdlib.fuzzy.shapes.straight import Ramp, one_unless_nan
from rulelang.stdlib.graph import Number, acos, clamp, divide, maximum, minimum, select, sin, sqrt


def _s_curve(x: Number, start: Number, end: Number) -> Number:
    """Two parabolas. Where the ends meet or are swapped, a step halfway between them, as in MATLAB."""
    step = select(x < (start + end) / 2, 0.0, one_unless_nan(x))
    return select(start < end, HEDGES["extremely"](Ramp(start, end).membership(x)), step)


def _s_steepness(x: Number, start: Number, end: Number) -> Number:
    """A quarter of the curve's derivative."""
    return select(start < end, divide(maximum(0.0, minimum(x - start, end - x)), (end - start) * (end - start)), 0.0)


@dataclass(frozen=True)
class _Spline(Shape):
    start: Number
    end: Number

    def joints(self) -> list[Number]:
        return [self.start, (self.start + self.end) / 2, self.end]

    def _along(self, fraction: Number) -> Number:
        return select(self.start < self.end, self.start + fraction * (self.end - self.start), self.joints()[1])


class SShape(_Spline):
    """Rises smoothly from 0 at `start` to 1 at `end`."""

    def membership(self, x: Number) -> Number:
        return _s_curve(x, self.start, self.end)

    def core(self) -> tuple[Number, Number]:
        return self._along(1.0), math.inf

    def inverse(self, degree: Number) -> Number:
        return self._along(HEDGES["seldom"](degree))


class ZShape(_Spline):
    """Falls smoothly from 1 at `start` to 0 at `end`."""

    def membership(self, x: Number) -> Number:
        return _s_curve(-x, -self.end, -self.start)

    def core(self) -> tuple[Number, Number]:
        return -math.inf, self._along(0.0)

    def inverse(self, degree: Number) -> Number:
        return self._along(1 - HEDGES["seldom"](degree))


@dataclass(frozen=True)
class PiShape(Shape):
    """Rises smoothly from 0 at `left`, is 1 from `left_top` to `right_top`, and falls smoothly to 0 at `right`."""

    left: Number
    left_top: Number
    right_top: Number
    right: Number

    def _sides(self) -> tuple[SShape, ZShape]:
        return SShape(self.left, self.left_top), ZShape(self.right_top, self.right)

    def membership(self, x: Number) -> Number:
        rising, falling = self._sides()
        return rising.membership(x) * falling.membership(x)

    def core(self) -> tuple[Number, Number]:
        return minimum(self.left_top, self.right_top), maximum(self.left_top, self.right_top)

    def joints(self) -> list[Number]:
        rising, falling = self._sides()
        joints = rising.joints() + falling.joints()
        if self.is_known and self.left_top <= self.right_top:
            return joints
        peak = edge(  # of sides that overlap
            lambda x: (
                _s_steepness(x, self.left, self.left_top) * falling.membership(x)
                > _s_steepness(x, self.right_top, self.right) * rising.membership(x)
            ),
            maximum(self.left, self.right_top),
            minimum(self.left_top, self.right),
        )
        return [*joints, peak]

    def place_of(self, degree: Number, start: Number, end: Number) -> Number:
        middle = (start + end) / 2
        place = select(middle < self.left_top, *(side.inverse(degree) for side in self._sides()))
        return self._searched_within((self.right_top, self.left_top), place, degree, start, end)


@dataclass(frozen=True)
class Cosine(Shape):
    """One wave of a cosine: 1 at `centre`, and 0 from half the `width` away."""

    centre: Number
    width: Number
    positions = ("centre",)

    def membership(self, x: Number) -> Number:
        left, _, right = self.joints()
        wave = sin(math.pi * clamp(divide(minimum(x - left, right - x), right - left), 0.0, 0.5))
        return wave * wave

    def requirements(self) -> Requirements:
        yield finite(self)
        yield self.width > 0, "its width must be more than 0"

    def core(self) -> tuple[Number, Number]:
        return self.centre, self.centre

    def joints(self) -> list[Number]:
        return [self.centre - self.width / 2, self.centre, self.centre + self.width / 2]

    def place_of(self, degree: Number, start: Number, end: Number) -> Number:
        return aside(self.centre, self.width * acos(sqrt(degree)) / math.pi, start, end)


@dataclass(frozen=True)
class _Elliptic(Shape):
    start: Number
    end: Number

    def requirements(self) -> Requirements:
        return Ramp(self.start, self.end).requirements()


class Arc(_Elliptic):
    """A quarter of an ellipse from 0 at `start` to 1 at `end`, rising or falling, and level beyond them."""

    def membership(self, x: Number) -> Number:
        along = Ramp(self.start, self.end).membership(x)
        return sqrt(along * (2 - along))

    def core(self) -> tuple[Number, Number]:
        return onward(self.end, self.start < self.end)

    def joints(self) -> list[Number]:
        return [self.start, self.end]

    def inverse(self, degree: Number) -> Number:
        return self.end - (self.end - self.start) * sqrt(1 - degree * degree)


class SemiEllipse(_Elliptic):
    """Half an ellipse: 0 at `start` and at `end`, and 1 halfway between them."""

    def membership(self, x: Number) -> Number:
        along = minimum(Ramp(self.start, self.end).membership(x), Ramp(self.end, self.start).membership(x))
        return sqrt(4 * along * (1 - along))

    def core(self) -> tuple[Number, Number]:
        middle = (self.start + self.end) / 2
        return middle, middle

    def joints(self) -> list[Number]:
        return [self.start, self.core()[0], self.end]

    def place_of(self, degree: Number, start: Number, end: Number) -> Number:
        return aside(self.core()[0], abs(self.end - self.start) / 2 * sqrt(1 - degree * degree), start, end)
