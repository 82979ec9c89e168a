"""A loop's margins and its stability, from one walk along its Nyquist curve, in steps that shorten where it matters."""

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from rulelang.stdlib.control.network import ONE, Network, Phasor
from rulelang.stdlib.graph import (
    Number,
    Truth,
    atan2,
    carrying,
    clamp,
    divide,
    fold,
    maximum,
    minimum,
    negation,
    select,
    sqrt,
    total,
)

MARGINS = ("gain_margin", "phase_margin", "peak_sensitivity")

SHIFT = 1e-5  # The path passes this far right of the axis, times 1 / duration, and so round the poles on it.
MOST_POINTS = 20_000
MOST_FOLLOWED = 6_000  # points. Only a dead time far longer than the lags winds a curve so often.
WIDEST_COIL = 0.97  # Within this size, no stride can hide half a turn about -1.
COARSE, FINE = 0.4, 0.01  # the change in one step: anywhere, and where a margin is read
FAINTEST, STRONGEST = 1e-6, 1e4  # a loop gain beyond these sets no gain margin


class Verdict(IntEnum):
    """Of several, the last counts."""

    STABLE = 0
    UNSTABLE = 1
    OPEN = 2
    UNSETTLED = 3
    NO_LOOP = 4
    TOO_LARGE = 5


class Margins(NamedTuple):
    gain_margin: Number
    phase_margin: Number
    peak_sensitivity: Number
    verdict: Number

    def unless(self, holds: Truth, verdict: Verdict) -> "Margins":
        values = (0.0, 0.0, math.inf) if verdict == Verdict.UNSTABLE else (math.nan,) * 3
        applies = holds & (self.verdict <= float(verdict))
        return Margins(*(select(applies, *pair) for pair in zip((*values, float(verdict)), self, strict=True)))


def no_margins(verdict: Verdict) -> Margins:
    return Margins(math.nan, math.nan, math.nan, float(verdict))


class _Walk(NamedTuple):
    frequency: Number = 0.0
    stride: Number = 0.0
    loop: tuple[Number, Number] = (0.0, 0.0)
    direction: tuple[Number, Number] = (1.0, 0.0)  # of the characteristic function
    turned: Number = 0.0  # by that direction, in radians
    gain: Number = math.inf
    phase: Number = math.inf
    nearest: Number = math.inf  # to -1
    largest: Number = 0.0
    coil: Number = 0.0  # the largest size in the later half of the points that are followed


def margins(network: Network, cuts: Sequence[int], duration: float, is_wanted: Truth = True) -> Margins:
    """The worst of one loop at a time. The `duration` of the run says what is slow."""
    walks = [_walked(network, cut, duration, is_wanted) for cut in cuts]
    gain, phase, nearest = (
        fold(minimum, each) for each in zip(*((x.gain, x.phase, x.nearest) for x in walks), strict=True)
    )
    found = Margins(gain, phase * (180 / math.pi), divide(1.0, nearest), float(Verdict.STABLE))
    for each in walks:
        # By the argument principle, each unstable pole of the closed loop turns the direction back by half a turn.
        found = found.unless(negation(abs(each.turned) < math.pi / 2), Verdict.UNSTABLE)
        found = found.unless(negation(each.largest > 1e-12), Verdict.OPEN)
    return found


def highest_frequency(network: Network, duration: float) -> Number:
    """That of Nyquist, or else one beyond all that the loop does."""
    if network.step:
        return math.pi / network.step
    rate: Number = total([1 / duration, *(1 / each for each in network.periods if each)])
    gain: Number = 1e3
    for each in network.elements.values():
        size = total(map(abs, each.weights.values()))
        if each.integrates:
            rate += size
        else:
            gain *= maximum(size, 1.0)
            rate += select(each.delay > 0, divide(1.0, each.delay), 0.0)
    return minimum(rate * gain, 1e15 / duration)


def _with_gain(so_far: Number, real: Number, counts: Truth) -> Number:
    """The curve crosses the real axis here. The factor that moves this point to -1 may raise the gain or lower it."""
    counts &= (real < -FAINTEST) & (real > -STRONGEST)
    return select(counts, minimum(so_far, maximum(-real, divide(-1.0, real))), so_far)


def _walked(network: Network, cut: int, duration: float, is_wanted: Truth) -> _Walk:
    shift, end = SHIFT / duration, highest_frequency(network, duration)
    period = network.elements[cut].period
    last = math.pi / period * (1 + 1e-9) if period else math.inf  # Beyond it are only images of the curve.
    dead_time = total([0.0, *(each.delay for each in network.elements.values())])

    def step(index: Number, at: _Walk) -> _Walk:
        is_first, frequency = index < 1, minimum(at.frequency + at.stride, end)
        frequency = select(at.frequency < last * (1 - 2e-9), minimum(frequency, last * (1 - 1e-9)), frequency)
        loop, direction = network.response(cut, Phasor(shift, frequency), 10 / duration)
        before, counts = Phasor(*at.loop), frequency <= last
        turn = direction * Phasor(at.direction[0], -at.direction[1])
        angle, move = atan2(turn.im, turn.re), loop - before
        size, was, distance, length = (sqrt(each.square) for each in (loop, before, ONE + loop, move))

        # The rest of a long coil is taken many turns at a stride. It can't go round -1, and only a wider turn counts.
        is_coil = (index > MOST_FOLLOWED) & (maximum(size, was) < WIDEST_COIL)
        is_wider = counts & is_coil & (size > at.coil)
        open_turn = turn * Phasor(1 + loop.re, -loop.im) * (ONE + before)

        audible = clamp(divide(0.3, at.gain), FAINTEST, 1.0)  # A smaller loop gain can't lower the gain margin.
        is_real = counts & (before.im * loop.im < 0) & (minimum(before.re, loop.re) < 0) & (size > audible)
        is_unit = counts & negation(is_first) & ((was - 1) * (size - 1) <= 0)
        is_near = counts & (minimum(distance, sqrt((ONE + before).square)) < 1.1 * minimum(at.nearest, 1.0))
        allowed = select(is_real | is_unit, FINE, COARSE) * maximum(size, audible)
        allowed = select(is_near, minimum(allowed, 2 * FINE * distance), allowed)
        # Dead time could turn the curve once round in a step, unseen.
        spin = select(size > audible, (frequency - at.frequency) * dead_time / 3, 0.0)
        excess = fold(maximum, [divide(length, allowed), abs(angle) / COARSE, spin])
        excess = select(is_coil, abs(atan2(open_turn.im, open_turn.re)) / (COARSE / 4), excess)
        fits = is_first | negation(excess > 1) | (at.stride < 1e-9 * frequency)

        on_axis = before.re + move.re * divide(before.im, -move.im)
        on_circle = before + move * Phasor(select(length > 0, divide(1 - was, size - was), 0.0))
        is_end = is_first | (frequency >= minimum(end, last * (1 - 2e-9))) & (size > 1e3 * FAINTEST)
        gain = _with_gain(at.gain, select(is_wider, -size, on_axis), is_wider | is_real & negation(is_coil))
        reached = _Walk(
            frequency,
            0.0,
            (loop.re, loop.im),
            (direction.re, direction.im),
            select(is_first, select(direction.re > 0, 0.0, math.inf), at.turned + angle),
            _with_gain(gain, loop.re, counts & is_end & (abs(loop.im) < 1e-2 * size)),
            select(is_unit, minimum(at.phase, abs(atan2(on_circle.im, -on_circle.re))), at.phase),
            select(counts, minimum(at.nearest, select(is_wider, 1 - size, distance)), at.nearest),
            maximum(at.largest, size),
            select((index > MOST_FOLLOWED / 2) & negation(is_coil), maximum(at.coil, size), at.coil),
        )
        stride = (frequency - at.frequency) * clamp(divide(0.8, excess), 0.3, 2.0)
        stride = select(is_first, shift / 4, minimum(stride, maximum(frequency, shift) / 2))
        return _chosen(fits, reached, at)._replace(stride=stride)

    return carrying(MOST_POINTS, step, _Walk(), lambda at: is_wanted & (at.frequency < end))


def _chosen(holds: Truth, first: _Walk, second: _Walk) -> _Walk:
    fields: Iterable[tuple[Any, Any]] = zip(first, second, strict=True)
    return _Walk._make(
        tuple(select(holds, *pair) for pair in zip(x, y, strict=True)) if isinstance(x, tuple) else select(holds, x, y)
        for x, y in fields
    )
