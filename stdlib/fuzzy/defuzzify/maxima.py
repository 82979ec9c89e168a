"""Where a set is highest. Under `max` that is found term by term, so a flat-topped curve still has one peak."""

import math
from collections.abc import Callable
from typing import NamedTuple

from rulelang.stdlib.fuzzy.defuzzify.aggregate import Aggregate
from rulelang.stdlib.fuzzy.defuzzify.output import Conclusion, OutputSet, just_inside, rounding
from rulelang.stdlib.fuzzy.defuzzify.pieces import State
from rulelang.stdlib.fuzzy.defuzzify.sides import Side, joints_of, sides_of
from rulelang.stdlib.fuzzy.precision import by_precision, is_single
from rulelang.stdlib.fuzzy.shapes.base import edge
from rulelang.stdlib.graph import (
    LookupTable,
    Number,
    TracingError,
    Truth,
    as_number,
    clamp,
    divide,
    floor,
    fold,
    loop,
    maximum,
    minimum,
    negation,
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


def maxima_of_union(output: OutputSet) -> Maxima | None:
    """None if the set is not of this kind."""
    if output.aggregation.name != "max":
        return None
    if sum(len(joints_of(shape)) for shape in output.shapes) > MOST_JOINTS:
        return None
    terms = [(each, sides_of(each.shape, output)) for each in output.conclusions]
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

    def is_promising(ceiling: Number, height: Number = 0.0) -> Truth:
        return (ceiling > 0) & (ceiling >= maximum(attained, height) * (1 - rounding()))

    def ceiling(start: Number, end: Number) -> Number:
        return aggregate.bound(maximum, *just_inside(start, end))

    def line(start: Number, end: Number, state: State) -> State:
        # The slope is judged from within, since a bend may lie a last digit inside either end.
        early, late = (aggregate.degree(start + (end - start) * share) for share in (0.25, 0.75))
        is_level = abs(late - early) <= maximum(early, late) * (rounding() / 2)
        peak, near_peak = select(early < late, end, start), select(early < late, *just_inside(start, end)[::-1])
        height = select(is_level, maximum(early, late), aggregate.degree(near_peak))
        return including(state, height, select(is_level, start, peak), select(is_level, end, peak))

    def curve(start: Number, end: Number, state: State) -> State:
        """It is searched in parts, unless it is level."""
        count = clamp(-floor(-PARTS * aggregate.share_of_cell(start, end)), 1.0, PARTS)
        count = select(_is_level(aggregate, start, end), 1.0, count)

        def part(index: Number) -> tuple[Number, Number]:
            left, right = (start + (end - start) * (each / count) for each in (index, index + 1))
            return left, right

        def next_promising(index: Number, height: Number) -> Number:
            def is_hopeless(_: Number, index: Number) -> Truth:
                return (index < count) & negation(is_promising(ceiling(*part(index)), height))

            return loop(PARTS, lambda _, index: [index + 1], [index], is_hopeless)[0]

        def search(_: Number, index: Number, *state: Number) -> State:
            found = including(state, *_top(aggregate, *part(index)))
            return next_promising(index + 1, found[0]), *found

        return loop(PARTS, search, (next_promising(0.0, state[0]), *state), lambda _, index, *__: index < count)[1:]

    def is_wanted(start: Number, end: Number, state: State) -> Truth:
        return is_promising(maximum(ceiling(start, end), aggregate.degree(start)), state[0])

    def cell(start: Number, end: Number, state: State) -> State:
        state = including(state, aggregate.degree(start), start, start)
        return aggregate.over_stretches(start, end, 1e-16, line if output.is_straight else curve, state)

    state = aggregate.over_cells(cell, Maxima(), is_wanted=is_wanted)
    return Maxima(*including(state, aggregate.degree(output.high), output.high, output.high))


def _is_level(aggregate: Aggregate, start: Number, end: Number) -> Truth:
    inside = just_inside(start, end)
    return aggregate.bound(minimum, *inside) >= aggregate.bound(maximum, *inside)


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
    is_level = _is_level(aggregate, start, end)
    ends = select(rises > falls, end, start), select((rises > falls) | is_level, end, start)
    is_unclear = (maximum(rises, falls) < len(shares) - 1) & negation(is_level)
    return when(is_unclear, lambda: _searched_top(aggregate, start, end), height, *ends)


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
