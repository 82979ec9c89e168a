"""Where a set is highest. Under `max` that is found term by term, so a flat-topped curve still has one peak."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.fuzzy.defuzzify.aggregate import Aggregate
from rulelang.stdlib.fuzzy.defuzzify.output import Conclusion, OutputSet, just_inside, rounding
from rulelang.stdlib.fuzzy.defuzzify.pieces import State
from rulelang.stdlib.fuzzy.precision import by_precision, is_single
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.fuzzy.shapes.base import edge
from rulelang.stdlib.graph import (
    LookupTable,
    Number,
    TracingError,
    Truth,
    as_number,
    clamp,
    divide,
    fold,
    hoisted,
    is_traced,
    loop,
    maximum,
    minimum,
    over,
    select,
    when,
)

MOST_JOINTS = 200
PARTS = 16  # of a smooth stretch, each taken to have at most one peak
GOLDEN = (math.sqrt(5) - 1) / 2
NOISE = 2e-15  # in a sum of degrees


class Maxima(NamedTuple):
    """The highest points met so far, from left to right."""

    height: Number = 0.0
    first: Number = 0.0
    last: Number = -math.inf
    length: Number = 0.0  # of the plateaus
    moment: Number = 0.0
    peaks: Number = 0.0  # how many separate places or plateaus
    middles: Number = 0.0  # the sum of their middles

    @property
    def mean(self) -> Number:
        has_plateau = self.length > by_precision(1e-14, 2e-6) * (abs(self.first) + abs(self.last))
        return select(has_plateau, divide(self.moment, self.length), divide(self.middles, self.peaks))

    def including(self, height: Number, start: Number, end: Number, tie: float, nearness: float) -> "Maxima":
        """With one more level stretch. Places within `nearness` of each other belong to one peak."""
        old = _either(height > self.height * (1 + tie), Maxima(height, start), self)
        is_apart = start > old.last + nearness
        start, end = maximum(start, old.last), maximum(end, old.last)
        new = Maxima(
            maximum(height, old.height),
            old.first,
            end,
            old.length + (end - start),
            old.moment + (end - start) * (start + end) / 2,
            old.peaks + select(is_apart, 1.0, 0.0),
            old.middles + select(is_apart, start + end, end - old.last) / 2,
        )
        return _either((height >= old.height * (1 - tie)) & (height > 0), new, old)


def _either(condition: Truth, chosen: Maxima, otherwise: Maxima) -> Maxima:
    return Maxima(*(select(condition, *pair) for pair in zip(chosen, otherwise, strict=True)))


class Side(NamedTuple):
    """A stretch or a single place where a term only rises or only falls, and its degrees at the two ends."""

    start: Number
    end: Number
    first: Number
    last: Number


def maxima_of_union(output: OutputSet) -> Maxima | None:
    """None if the set is not of this kind."""
    if output.aggregation.name != "max":
        return None
    joints = {shape: hoisted(type(shape).joints, shape, needs=shape.parameters()) for shape in output.shapes}
    if sum(map(len, joints.values())) > MOST_JOINTS:
        return None
    terms = [(each, list(_sides(each.shape, joints[each.shape], output))) for each in output.conclusions]
    summits = [fold(maximum, (maximum(side.first, side.last) for side in sides)) for _, sides in terms]
    heights = [each.implication(each.strength, top) for (each, _), top in zip(terms, summits, strict=True)]
    height = fold(maximum, heights)
    spans = [
        _span(conclusion, side, summit, own >= height * (1 - rounding()))
        for (conclusion, sides), summit, own in zip(terms, summits, heights, strict=True)
        for side in sides
    ]
    nearness = rounding() * output.span

    def following(last: Number) -> Number:
        result: Number = fold(minimum, (select(end > last, start, math.inf) for start, end in spans), math.inf)
        return result

    def advance(_: Number, start: Number, *state: Number) -> State:
        reached = maximum(start, Maxima(*state).last)
        end = fold(maximum, (select(begin <= reached, end, -math.inf) for begin, end in spans), reached)
        return following(end), *Maxima(*state).including(height, start, end, rounding(), nearness)

    initial = (following(-math.inf), *Maxima())
    return Maxima(*loop(len(spans), advance, initial, lambda _, start, *__: (start < math.inf) & (height > 0))[1:])


def _sides(shape: Shape, joints: list[Number], output: OutputSet) -> Iterator[Side]:
    places = [output.low, *(clamp(x, output.low, output.high) for x in joints), output.high]
    if not any(map(is_traced, places)):
        places = [*sorted(set(map(float, places)))]
    elif not shape.outline():  # an outline is in order already
        for top in range(len(places) - 2, 1, -1):
            for i in range(1, top):
                places[i : i + 2] = minimum(places[i], places[i + 1]), maximum(places[i], places[i + 1])
    stretches = [*((x, x) for x in places), *(just_inside(*pair) for pair in pairwise(places))]
    if shape.is_known:
        degrees = over(shape.membership, np.array(stretches)).tolist()
    else:
        degrees = [list(map(shape.membership, ends)) for ends in stretches]
    sides = (Side(*ends, *pair) for ends, pair in zip(stretches, degrees, strict=True))
    return (side for side in sides if (side.first, side.last) != (0, 0))


def _span(conclusion: Conclusion, side: Side, summit: Number, is_highest: Truth) -> tuple[Number, Number]:
    """The part of a side where the implied term is at its highest; empty, with its ends swapped, if there is none."""
    shape, strength, implication = conclusion
    level = top = summit * (1 - rounding())
    if implication.name in ("min", "nilpotent_min"):
        level = minimum(top, strength if implication.name == "min" else maximum(strength, 1 - strength))
    at_start, at_end = side.first >= level, side.last >= level
    knee = upper = select(side.first < side.last, side.end, side.start)
    if level is not top and side.first != side.last:
        knee = select(level < top, clamp(shape.place_of(level, side.start, side.end), side.start, side.end), upper)
    exists = is_highest & (at_start | at_end)
    start, end = select(at_start, side.start, knee), select(at_end, side.end, knee)
    return select(exists, start, math.inf), select(exists, end, -math.inf)


def searched_maxima(output: OutputSet) -> Maxima:
    """For any set. Terms that add up may peak where none of them does."""
    if is_single() and not output.is_straight:
        raise TracingError("single precision is too coarse to find the highest point of curves that add up")
    aggregate = Aggregate(output, every_bend=True)
    nearness = output.span * (rounding() if output.is_straight else 5e-7)

    def including(state: State, height: Number, start: Number, end: Number) -> State:
        if not output.is_straight:  # a place on the slope of a peak is no maximum, however nearly it ties
            beside = (clamp(x, output.low, output.high) for x in (start - nearness, end + nearness))
            height = select(maximum(*map(aggregate.degree, beside)) > height * (1 + 4 * NOISE), 0.0, height)
        return Maxima(*state).including(height, start, end, rounding(), nearness)

    def highest(start: Number, end: Number, state: State) -> State:
        return [maximum(state[0], aggregate.degree((start + end) / 2))]

    (attained,) = aggregate.over_cells(highest, [0.0])

    def if_promising(start: Number, end: Number, search: Callable[[State], State], state: State) -> State:
        ceiling = aggregate.ceiling(*just_inside(start, end))
        promising = (ceiling > 0) & (ceiling >= maximum(attained, state[0]) * (1 - rounding()))
        return loop(1, lambda _, *state: search(state), state, lambda *_: promising)

    def line(start: Number, end: Number, state: State) -> State:
        first, last = map(aggregate.degree, just_inside(start, end))
        height = maximum(first, last)
        level = height * (1 - rounding())
        return including(state, height, select(first >= level, start, end), select(last >= level, end, start))

    def curve(start: Number, end: Number, state: State) -> State:
        def part(index: Number, *state: Number) -> State:
            left, right = (start + (end - start) * (each / PARTS) for each in (index, index + 1))
            return if_promising(left, right, lambda state: including(state, *_top(aggregate, left, right)), state)

        return loop(PARTS, part, state)

    def cell(start: Number, end: Number, state: State) -> State:
        def search(state: State) -> State:
            return aggregate.over_stretches(start, end, 1e-16, line if output.is_straight else curve, state)

        return if_promising(start, end, search, including(state, aggregate.degree(start), start, start))

    state = aggregate.over_cells(cell, Maxima())
    return Maxima(*including(state, aggregate.degree(output.high), output.high, output.high))


def _top(aggregate: Aggregate, start: Number, end: Number) -> State:
    """The greatest degree between two places, and the ends of the plateau or peak that has it."""
    first, last = just_inside(start, end)
    shares = LookupTable([0, 1e-6, 0.25, 0.5, 0.75, 1 - 1e-6, 1])

    def compare(index: Number, before: Number, height: Number, rises: Number, falls: Number) -> State:
        degree = aggregate.degree(first + (last - first) * shares[index])
        change = select(index > 0, degree - before, 0.0)
        clear = 2000 * NOISE * degree
        return degree, maximum(degree, height), rises + as_number(change > clear), falls + as_number(change < -clear)

    # Most often it rises or falls all the way, and no search is needed.
    _, height, rises, falls = loop(len(shares), compare, [0.0] * 4)
    place = select(rises > falls, end, start)
    return when(
        maximum(rises, falls) < len(shares) - 1, lambda: _searched_top(aggregate, start, end), height, place, place
    )


def _searched_top(aggregate: Aggregate, start: Number, end: Number) -> State:
    first, last = just_inside(start, end)

    def narrow(turn: Number, near: Number, far: Number, best: Number, height: Number) -> State:
        """Golden-section search. `best` is nearer to `near`, and the probe goes on its other side."""
        probe = select(turn > 0, best + (far - best) * (1 - GOLDEN), best)
        degree = aggregate.degree(probe)
        better = (degree > height) | (turn < 1)
        ends = select(better, select(turn > 0, best, near), probe), select(better, far, near)
        return *ends, select(better, probe, best), maximum(degree, height)

    found: State = loop(45, narrow, (first, last, first + (last - first) * (1 - GOLDEN), 0.0))
    *_, best, height = found
    for place in (first, last):
        degree = aggregate.degree(place)
        best, height = select(degree > height, place, best), maximum(degree, height)

    def within(noise: float) -> Callable[[Number], Truth]:
        return lambda x: aggregate.degree(x) >= height * (1 - noise)

    (left, right), (far_left, far_right) = (
        [edge(within(noise), best, place, 30) for place in (first, last)] for noise in (NOISE, 1000 * NOISE)
    )
    # Rounding makes any smooth peak look level. Unlike a plateau, it widens when more rounding is allowed.
    is_peak = right - left < maximum(0.75 * (far_right - far_left), 1e-7 * (end - start))
    peak = select(within(NOISE)(first), start, select(within(NOISE)(last), end, (left + right) / 2))
    return height, select(is_peak, peak, left), select(is_peak, peak, right)
