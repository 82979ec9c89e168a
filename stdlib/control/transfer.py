"""Transfer functions: ratios of polynomials in s with a dead time, and their forms in time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import zip_longest
from typing import Self

import numpy as np

from rulelang.stdlib.control.linear import held_integral
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.graph import Buffer, Node, Number, divide, floor, fold, indexable, maximum, power, select, total


def _product(p: Vector, q: Vector) -> list[Number]:
    return [
        total(_times(x, q[k - i]) for i, x in enumerate(p) if 0 <= k - i < len(q)) for k in range(len(p) + len(q) - 1)
    ]


def _expanded(factors: Sequence[Vector]) -> Vector:
    return reduce(_product, factors) if factors else [1.0]


def _gathered(factors: Sequence[Vector]) -> list[Vector]:
    """With the constants as one factor, so that there are never many more factors than powers of s."""
    return [_expanded([each for each in factors if len(each) == 1]), *(each for each in factors if len(each) > 1)]


def _unshared(first: Sequence[Vector], second: Sequence[Vector]) -> tuple[list[Vector], list[Vector]]:
    kept, rest = list[Vector](), list(second)
    for factor in first:
        if places := [place for place, each in enumerate(rest) if each is factor]:
            del rest[places[0]]
        else:
            kept.append(factor)
    return kept, rest


def _times(x: Number, y: Number) -> Number:
    return 0.0 if x == 0 or y == 0 else x * y


def _over(x: Number, y: Number) -> Number:
    return 0.0 if x == 0 else divide(x, y)


def _trimmed(p: Vector) -> Vector:
    return _trimmed(p[:-1]) if len(p) > 1 and p[-1] == 0 else p


def dot(weights: Vector, values: Vector) -> Number:
    return total(_times(*pair) for pair in zip(weights, values, strict=True))


@dataclass(frozen=True)
class Ratio:
    """numerator / denominator × exp(-delay s), by their factors. A factor's coefficients start with that of s⁰.

    The very same factor above and below cancels. Otherwise G / (1 + G) would keep the poles of G as hidden states, and
    rounding would set off an unstable one. Equal values don't count, so that the order is the same for all params.
    """

    above: Sequence[Vector]
    below: Sequence[Vector] = ()
    delay: Number | None = None

    @cached_property
    def numerator(self) -> Vector:
        return _expanded(self.above)

    @cached_property
    def denominator(self) -> Vector:
        return _expanded(self.below)

    def __mul__(self, other: Ratio) -> Ratio:
        delays = [each.delay for each in (self, other) if each.delay is not None]
        above, below = _unshared([*self.above, *other.above], [*self.below, *other.below])
        return Ratio(_gathered(above), _gathered(below), total(delays) if delays else None)

    def __truediv__(self, other: Ratio) -> Ratio:
        return self * Ratio(other.below, other.above, None if other.delay is None else -other.delay)

    def __neg__(self) -> Ratio:
        return self * Ratio([[-1.0]])

    def __add__(self, other: Ratio) -> Ratio:
        """Neither has a delay."""
        mine, theirs = _unshared(self.below, other.below)
        sides = _expanded([self.numerator, *theirs]), _expanded([other.numerator, *mine])
        return Ratio([[x + y for x, y in zip_longest(*sides, fillvalue=0.0)]], [*self.below, *theirs])

    @property
    def order(self) -> int:
        return len(self.denominator) - 1

    @property
    def pace(self) -> Number:
        """About the size of the fastest pole, or 1 if all are at 0."""
        highest, *rest = self.denominator[::-1]
        pace = fold(maximum, [power(abs(_over(x, highest)), 1 / (k + 1)) for k, x in enumerate(rest)])
        return select(pace > 0, pace, 1.0)

    def trimmed(self) -> Ratio:
        """Without the highest powers that are known to be multiplied by 0."""
        return Ratio([_trimmed(self.numerator)], [_trimmed(self.denominator)], self.delay)

    def of_order(self, order: int) -> Ratio:
        """The same function, with stable poles that zeros cancel."""
        spare = [[self.pace, 1.0] for _ in range(order - self.order)]
        return Ratio([*self.above, *spare], [*self.below, *spare], self.delay)


class StateSpace:
    """x' = A x + b u and y = x[0] + d u: the observable form, scaled so that every state has the units of y."""

    def __init__(self, ratio: Ratio) -> None:
        n = self.order = ratio.order
        padded = [*ratio.numerator, *[0.0] * (n + 1 - len(ratio.numerator))]
        (self.d, *above), (_, *below) = (
            [_over(x, ratio.denominator[-1]) for x in each[::-1]] for each in (padded, ratio.denominator)
        )
        pace = ratio.pace
        scales = [power(pace, -float(k)) if k else 1.0 for k in range(n)]
        self.a = [
            [-_times(below[i], scales[i]) if j == 0 else pace if j == i + 1 else 0.0 for j in range(n)]
            for i in range(n)
        ]
        self.b = [_times(above[i] - _times(self.d, below[i]), scales[i]) for i in range(n)]

    def rates(self, state: Vector, u: Number) -> list[Number]:
        return [dot([*row, gain], [*state, u]) for row, gain in zip(self.a, self.b, strict=True)]

    def output(self, state: Vector, u: Number) -> Number:
        return (state[0] if state else 0.0) + _times(self.d, u)


class Ring(float):
    """A line of earlier inputs in a buffer, for one traced loop.

    It stands in a state as the line's first number, so that it finds its way to the part that owns the line. The second
    number then counts the inputs so far, and the others are unused. One that `is_kept` goes on from the program's last
    call, in a workspace that started as zeros.
    """

    def __new__(cls, length: int, is_kept: bool) -> Self:
        return super().__new__(cls, length)

    def __init__(self, length: int, is_kept: bool) -> None:
        self.length, self.inputs = length, Buffer(length + 1, None if is_kept else 0.0)

    def _place(self, count: Number) -> Number:
        return count - (self.length + 1) * floor((count + 0.5) / (self.length + 1))

    def earlier(self, count: Number, steps: Number) -> Number:
        return self.inputs[self._place(count - steps)]

    def after(self, count: Number, u: Number) -> list[Number]:
        """The spare place is written, so nothing changes unless the caller keeps the new count."""
        self.inputs.store(self._place(count), u)
        return [0.0, count + 1, *[0.0] * (self.length - 2)]


class Sampled:
    """A plant behind a zero-order hold. Its state is the plant's, and then its earlier inputs, the latest first.

    A delay of `whole` periods and a part of one lets an older input act for that part, and a newer one for the rest.
    """

    def __init__(self, plant: StateSpace, period: float, delay: Number, remembered: int) -> None:
        self._plant, self.size = plant, plant.order + remembered
        periods = floor(divide(delay, period) * 1e9 + 0.5) / 1e9  # It is rounded, since 0.3 / 0.1 is a hair under 3.
        self._whole, self._late = floor(periods), -floor(-periods)
        self._hold = held_integral(plant.a, period)
        rest = held_integral(plant.a, (1 + self._whole) * period - delay)  # Rounding would leave it no slope.
        self._newer = [dot(row, plant.b) for row in rest]

    def output(self, state: Vector, u: Number) -> Number:
        n = self._plant.order
        return self._plant.output(state[:n], _earlier(u, state[n:], self._late))

    def after(self, state: Vector, u: Number) -> list[Number]:
        n = self._plant.order
        line = state[n:]
        newer, older = _earlier(u, line, self._whole), _earlier(u, line, self._late)
        moved = line[0].after(line[1], u) if line and isinstance(line[0], Ring) else [u, *line][:-1]
        rates, jump = self._plant.rates(state[:n], older), 0.0 if newer is older else newer - older
        moves = (dot([*row, gain], [*rates, jump]) for row, gain in zip(self._hold, self._newer, strict=True))
        return [*(x + dx for x, dx in zip(state, moves, strict=False)), *moved]


def _earlier(u: Number, line: Vector, steps: Number) -> Number:
    """The input of so many steps ago."""
    if line and isinstance(line[0], Ring):
        return select(steps < 0.5, u, line[0].earlier(line[1], steps))
    inputs = [u, *line]
    return indexable(inputs)[steps] if isinstance(steps, Node) else inputs[int(np.clip(steps, 0, len(line)))]
