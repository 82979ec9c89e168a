"""What every shape can do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any, ClassVar, Self, TypeAlias

from rulelang.stdlib.fuzzy.precision import by_precision
from rulelang.stdlib.graph import (
    Number,
    Truth,
    divide,
    equal,
    fold,
    is_finite,
    is_traced,
    log,
    loop,
    negation,
    select,
    when,
)

Interval: TypeAlias = tuple[float, float]
Requirements: TypeAlias = Iterator[tuple[Truth, str]]
Outline: TypeAlias = list[tuple[Number, Number]]

FAR = 1e150  # stands for infinity in a search; its square is still finite


@dataclass(frozen=True)
class Shape(ABC):
    """A fuzzy set of numbers. Its parameters may be traced, unless a method says that they must be known."""

    positions: ClassVar[tuple[str, ...]] = ()  # the parameters that are places on the axis; all of them if empty

    @abstractmethod
    def membership(self, x: Number) -> Number: ...

    def requirements(self) -> Requirements:
        """What the parameters must satisfy, each with a clause that says so."""
        yield finite(self)

    @abstractmethod
    def core(self) -> tuple[Number, Number]:
        """About where the degree is highest. The ends may be infinite."""

    @abstractmethod
    def joints(self) -> list[Number]:
        """Places, in any order, between which the degree is smooth and only rises, only falls or is level."""

    def membership_within(self, x: Number, low: float, high: float) -> Number:
        """As `membership`, for an x that is sure to lie between these ends, which may save some operations."""
        return self.membership(x)

    def landmarks(self) -> list[Number]:
        """More places, which give the scale of a curve to a search that could step over it."""
        return []

    def outline(self) -> Outline | None:
        """If the sides are straight, the corners (x, degree) from left to right. It is level beyond both ends."""
        return None

    @property
    def has_tails(self) -> bool:
        """Whether a degree that rounds to 0 is really above it."""
        return False

    def is_surely_positive(self, x: Number) -> Truth:
        """Whether a tail covers this place, so that the degree is above 0 even if it rounds to 0."""
        return self.has_tails

    @property
    def is_monotonic(self) -> bool:
        """Whether it only rises or only falls, as a shape that has an `inverse` does."""
        return type(self).inverse is not Shape.inverse

    def inverse(self, degree: Number) -> Number:
        """Where a monotonic shape has this degree."""
        raise ValueError(f"{self} is not monotonic")

    def place_of(self, degree: Number, start: Number, end: Number) -> Number:
        """Where it has this degree, between two places that have no joint between them. Call it inside `trace`.

        If it has that degree nowhere there, the answer means nothing.
        """
        if self.outline():
            first, last = self.membership(start), self.membership(end)
            return start + (end - start) * divide(degree - first, last - first)
        return self.inverse(degree) if self.is_monotonic else self._searched_place(degree, start, end)

    def _searched_place(self, degree: Number, start: Number, end: Number) -> Number:
        def excess(x: Number) -> Number:
            """A tail is nearly straight in logarithms."""
            return log(divide(self.membership(x), degree))

        return zero_between(excess, (start, excess(start)), (end, excess(end)), by_precision(2e-15, 2e-7))

    def _searched_within(
        self, span: tuple[Number, Number], otherwise: Number, degree: Number, start: Number, end: Number
    ) -> Number:
        """`place_of`, for a shape whose formula for it fails in one span, which is most often empty."""
        middle = (start + end) / 2
        if (is_within := (span[0] < middle) & (middle < span[1])) is False:
            return otherwise
        place: Number = when(is_within, lambda: [self._searched_place(degree, start, end)], otherwise)[0]
        return place

    def shortfall(self, x: Number) -> Number:
        """1 less the degree. A curve with a flat top keeps the digits that subtracting would lose."""
        return 1 - self.membership(x)

    def place_of_shortfall(self, shortfall: Number, start: Number, end: Number) -> Number:
        """As `place_of`, where `shortfall` has this value."""
        return self.place_of(1 - shortfall, start, end)

    def inverse_given(self, degree: Number, shortfall: Number) -> Number:
        """As `inverse`, where 1 less the degree is known more exactly."""
        return self.inverse(degree)

    def parameters(self) -> list[Number]:
        """Every number in the shape, and in the shapes that it is made of."""
        numbers: list[Number] = []
        for value in (getattr(self, field.name) for field in fields(self)):
            if isinstance(value, Shape):
                numbers += value.parameters()
            elif not isinstance(value, str):
                numbers += value if isinstance(value, tuple) else [value]
        return numbers

    @property
    def is_known(self) -> bool:
        return not any(map(is_traced, self.parameters()))

    def with_parameters(self, values: Iterator[Number]) -> Self:
        """The same kind of shape, with numbers taken in the order of `parameters`."""

        def like(old: Any) -> Any:
            if isinstance(old, Shape):
                return old.with_parameters(values)
            return tuple(map(like, old)) if isinstance(old, tuple) else old if isinstance(old, str) else next(values)

        return type(self)(*(like(getattr(self, field.name)) for field in fields(self)))

    def shifted(self, shift: Callable[[Number], Number]) -> Self:
        """With `shift` applied to each parameter that is a place. It must move them all equally far."""
        names = self.positions or [field.name for field in fields(self)]
        moved: dict[str, Any] = {name: shift(getattr(self, name)) for name in names}
        return replace(self, **moved)

    def cut(self, level: float) -> list[Interval]:
        """The intervals where the degree is at least `level`. The parameters must be known."""
        if level <= 0:
            return [(-math.inf, math.inf)]
        if outline := self.outline():
            return _straight_cut(outline, level, lambda degree: degree >= level)
        if level >= 1:  # a curve rounds to 1 some way short of its top
            return self._stretches(lambda degree: degree >= level)
        return self._searched_cut(level)

    def support(self) -> list[Interval]:
        """The intervals, with their ends, where the degree is above 0. The parameters must be known."""
        if outline := self.outline():
            return _straight_cut(outline, 0.0, lambda degree: degree > 0)
        return [(-math.inf, math.inf)] if self.has_tails else self._stretches(lambda degree: degree > 0)

    def _places(self) -> list[float]:
        return sorted({-FAR, FAR, *(float(x) for x in self.joints() if abs(float(x)) < FAR)})

    def _stretches(self, holds: Callable[[float], bool]) -> list[Interval]:
        """The joints, and the whole stretches between them, where a condition on the degree holds."""
        places = self._places()
        found = [(x, x) for x in places[1:-1] if holds(float(self.membership(x)))]
        marks = sorted({*places, *map(float, self.landmarks())})
        for start, end in pairwise(places):
            inside = [x for x in marks if start < x < end] or [(start + end) / 2]
            if all(holds(float(self.membership(x))) for x in inside):
                found.append((start, end))
        return _merged(found)

    def _searched_cut(self, level: float) -> list[Interval]:
        def holds(x: Number) -> bool:
            return float(self.membership(x)) >= level

        found = []
        for start, end in pairwise(self._places()):
            if holds(start) and holds(end):
                found.append((start, end))
            elif holds(start):
                found.append((start, float(edge(holds, start, end, 2000))))
            elif holds(end):
                found.append((float(edge(holds, end, start, 2000)), end))
        return _merged(found)


def edge(holds: Callable[[Number], Truth], inside: Number, outside: Number, halvings: int = 60) -> Number:
    """By bisection, the last place on the way from `inside` to `outside` where a condition holds."""

    def halve(_: Number, inside: Number, outside: Number) -> tuple[Number, Number]:
        middle = (inside + outside) / 2
        good = holds(middle)
        return select(good, middle, inside), select(good, outside, middle)

    if any(map(is_traced, (inside, outside, holds(inside)))):
        return loop(halvings, halve, (inside, outside))[0]
    for _ in range(halvings):
        if (inside + outside) / 2 in (inside, outside):
            break
        inside, outside = halve(0, inside, outside)
    return inside


def zero_between(
    function: Callable[[Number], Number], first: tuple[Number, Number], last: tuple[Number, Number], tolerance: Number
) -> Number:
    """By Anderson and Björck's false position, where a function is within `tolerance` of 0.

    Each end is a place and the value there, which may be infinite. If they have one sign, the answer means nothing.
    """
    finest = by_precision(2**-51, 2**-22) * (abs(first[0]) + abs(last[0]))

    def step(turn: Number, far: Number, at_far: Number, near: Number, at_near: Number, is_quick: Truth) -> list[Any]:
        share = divide(at_near, at_near - at_far)
        share = select(is_quick & (share > 0) & (share < 1), share, 0.5)
        # The first guess falls short on purpose. By symmetry it could be the root, but with the wrong derivative.
        x = near + (far - near) * share * select(turn > 0, 1.0, 0.999)
        value = function(x)
        left = divide(value, at_near)
        is_same_side = equal(select(value > 0, 1.0, 0.0), select(at_near > 0, 1.0, 0.0))
        at_far = select(is_same_side, at_far * select(left < 1, 1 - left, 0.5), at_near)
        return [select(is_same_side, far, near), at_far, x, value, negation(is_quick & (abs(left) > 0.5))]

    def is_open(_: Number, far: Number, at_far: Number, near: Number, at_near: Number, __: Truth) -> Truth:
        return (at_far * at_near < 0) & (abs(at_near) > tolerance) & (abs(far - near) > finest)

    is_first_nearer = abs(first[1]) < abs(last[1])
    ends = [select(is_first_nearer, *either) for either in zip((*last, *first), (*first, *last), strict=True)]
    return loop(200, step, [*ends, True], is_open)[2]


def every(*conditions: Truth) -> Truth:
    result: Truth = fold(lambda a, b: a & b, conditions, True)
    return result


def finite(shape: Shape) -> tuple[Truth, str]:
    return every(*map(is_finite, shape.parameters())), "its parameters must be finite numbers"


def onward(start: Number, rightward: Truth) -> tuple[Number, Number]:
    """The half of the axis on one side of `start`."""
    return select(rightward, start, -math.inf), select(rightward, math.inf, start)


def aside(centre: Number, distance: Number, start: Number, end: Number) -> Number:
    """The place at this distance from a centre, on the same side of it as a stretch."""
    return centre + select(start + end < 2 * centre, -distance, distance)


def _straight_cut(outline: Outline, level: float, holds: Callable[[float], bool]) -> list[Interval]:
    corners = [(float(x), float(degree)) for x, degree in outline]
    found = []
    for (x0, y0), (x1, y1) in pairwise([(-math.inf, corners[0][1]), *corners, (math.inf, corners[-1][1])]):
        if holds(y0) and holds(y1):
            found.append((x0, x1))
        elif holds(y0) or holds(y1):
            crossing = x1 if level == y1 else x0 + (level - y0) / (y1 - y0) * (x1 - x0)
            found.append((x0, crossing) if holds(y0) else (crossing, x1))
    return _merged(found)


def _merged(intervals: list[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return [(-math.inf if start <= -FAR else start, math.inf if end >= FAR else end) for start, end in merged]
