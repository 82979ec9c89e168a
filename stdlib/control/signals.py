"""The times of a run's samples, and signals to drive it with."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from fractions import Fraction
from math import gcd, lcm
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.graph import LookupTable, Node, Number, clamp, divide, equal, floor, is_nan, loop, minimum, select
from rulelang.stdlib.graph.nodes import active_graph
from rulelang.stdlib.graph.unrolling import IS_WRITTEN_OUT

MOST_WRITTEN_OUT = 256  # points of a recording
SLACK = 1e-12  # an instant that rounding has put this little early, relative to its size, has come


@dataclass(frozen=True)
class Clock:
    start: float
    step: float
    samples: int

    def time(self, index: Number) -> Number:
        """The number that a person would write for it: the third step of 0.1 is 0.3, where 3 * 0.1 is above 0.3."""
        start, step = _meant(self.start), _meant(self.step)
        ticks = lcm(start.denominator, step.denominator)
        if (abs(start) + self.samples * step) * ticks > 2**53 or ticks > 2**53:
            return self.start + index * self.step
        return (float(start * ticks) + index * float(step * ticks)) / float(ticks)


def _meant(number: float) -> Fraction:
    """The simple fraction, such as 1/60, or else the decimal, that this number was rounded from."""
    simple = Fraction(number).limit_denominator(10**6)
    return simple if abs(simple - number) <= 4e-16 * abs(number) else Fraction(repr(number))


def common_step(periods: Collection[float]) -> float:
    """The longest step of which each period is a whole number."""
    if all(whole_steps(each, min(periods)) for each in periods):
        return min(periods)
    meant = [_meant(each) for each in periods]
    return gcd(*(each.numerator for each in meant)) / lcm(*(each.denominator for each in meant))


def whole_steps(length: float, step: float) -> int | None:
    """How many steps make up this length, if a whole number does."""
    count = length / step
    return round(count) if 0.5 < count < 2**53 and abs(count - round(count)) <= 1e-9 * min(count, 1e6) else None


def step_at(t: Number, time: Number) -> Number:
    return select(t + SLACK * abs(t) >= time, 1.0, 0.0)


def ramp_between(t: Number, start: Number, end: Number) -> Number:
    return select(start < end, clamp(divide(t - start, end - start), 0.0, 1.0), step_at(t, start))


def square_wave(t: Number, period: Number) -> Number:
    halves = divide(2 * t, period)
    halves = floor(halves + SLACK * abs(halves))
    return 1 - (halves - 2 * floor(halves / 2))


class Recording:
    """Values at rising times. Two values at one time make a jump, and the first and last go on for ever."""

    def __init__(self, times: NDArray[np.float64], values: NDArray[np.float64], is_held: bool) -> None:
        self.times, self.values, self.is_held = LookupTable(times), LookupTable(values), is_held

    def at(self, t: Number) -> Number:
        if isinstance(t, Node) and IS_WRITTEN_OUT.get() and len(self.times) <= MOST_WRITTEN_OUT:
            return self._piece(t, 0, len(self.times))
        place = self._latest(t + SLACK * abs(t))
        (time, next_time), (value, next_value) = (_pair(each, place) for each in (self.times, self.values))
        width = next_time - time
        part = 0.0 if self.is_held else select(width > 0, clamp(divide(t - time, width), 0.0, 1.0), 0.0)
        return select(is_nan(t), t, value + part * (next_value - value))

    def _piece(self, t: Number, start: int, stop: int) -> Number:
        """The value at t, where the latest time before it is in this stretch. Each choice halves the stretch."""
        if (middle := (start + stop) // 2) > start:
            is_early = t < float(self.times.values[middle])
            return select(is_early, self._piece(t, start, middle), self._piece(t, middle, stop))
        (time, next_time), (value, next_value) = (map(float, _pair(x, start)) for x in (self.times, self.values))
        if self.is_held or next_time == time:
            return value
        return value + (clamp(t, time, next_time) - time) * ((next_value - value) / (next_time - time))

    def _latest(self, t: Number) -> Any:
        if not isinstance(t, Node):
            return np.maximum(np.searchsorted(self.times.values, t, "right") - 1, 0)
        times = self.times.values
        if len(times) <= MOST_WRITTEN_OUT or active_graph().is_printed or not 1e-200 < times[-1] - times[0] < 1e200:
            return self._searched(t, 0.0, len(times))

        # A simulation looks many times for each point. Even slots of time leave only a few points to search among.
        def slot(time: Any) -> Any:
            return floor((time - float(times[0])) * float(len(times) / (times[-1] - times[0])))

        counts = np.bincount(slot(times).astype(np.intp))
        before = LookupTable(np.maximum(np.cumsum(counts) - counts - 1, 0))
        # This loop of one turn keeps the slots out of sight, so that their borders are not taken for events.
        return loop(1, lambda _, time: [self._searched(time, before[slot(time)], int(counts.max()))], [t])[0]

    def _searched(self, t: Number, start: Number, reach: int) -> Number:
        """The place of the latest time up to t, which is at most so far after the start."""

        def narrowed(_: Number, place: Number, stride: Number) -> tuple[Number, Number]:
            return select(self.times[place + stride] <= t, place + stride, place), stride / 2

        turns = reach.bit_length()
        return loop(turns, narrowed, [start, 2.0 ** (turns - 1)])[0]


def _pair(table: LookupTable, place: Any) -> tuple[Any, Any]:
    """The elements at a traced place, or at known places, and those after them."""
    if isinstance(place, Node):
        return table[place], table[place + 1]
    return table.values[place], table.values.take(place + 1, mode="clip")


def bilinear(
    element: Callable[[Number, Number], Number], row: Number, column: Number, shape: tuple[int, ...]
) -> Number:
    """A table's value at a place between its rows and columns."""

    def between(place: Number, size: int, at: Callable[[Number], Number]) -> Number:
        low = floor(place)
        first, second = at(low), at(minimum(low + 1, size - 1.0))
        return select(equal(place, low), first, first + (place - low) * (second - first))

    return between(row, shape[0], lambda i: between(column, shape[1], lambda j: element(i, j)))


def white_noise(seed: int, stream: str, samples: int) -> LookupTable:
    """A standard normal number for each sample. A stream is the same whatever others there are."""
    return LookupTable(np.random.default_rng([seed, *stream.encode()]).standard_normal(samples))
