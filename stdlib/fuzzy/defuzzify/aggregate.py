"""Any output set, known or traced, as a function that can be sampled and cut into smooth stretches."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from rulelang.stdlib.fuzzy.defuzzify.output import Conclusion, OutputSet, just_inside, rounding
from rulelang.stdlib.fuzzy.defuzzify.pieces import State
from rulelang.stdlib.fuzzy.defuzzify.terms import Fired, Terms, kind_of
from rulelang.stdlib.fuzzy.norms import Norm
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.graph import (
    Buffer,
    LookupTable,
    Number,
    Truth,
    equal,
    indexable,
    loop,
    maximum,
    minimum,
    negation,
    select,
    total,
)

MOST_UNROLLED = 24
CROWD = 48  # fired conclusions

CLIPPING = {"min", "nilpotent_min", "hamacher_product"}  # these turn, more or less sharply, at the rule's strength
VANISHING = {"bounded_difference", "drastic_product", "nilpotent_min"}  # these give 0 for degrees above 0
CHOOSING = {"max", "nilpotent_max"}
SATURATING = {"bounded_sum", "normalized_sum", "nilpotent_max"}

Step: TypeAlias = Callable[[Number, Conclusion, State], State]
VisitStretch: TypeAlias = Callable[[Number, Number, State], State]


class AggregatePoint(NamedTuple):
    degree: Number
    form: Number  # a signature of the branches that the norms took: the set is smooth while it stays the same
    margin: Number  # how far the aggregation is from taking another branch


class _Batch:
    """Conclusions that differ only in their numbers, of which a loop visits those that fired."""

    def __init__(self, conclusions: Sequence[Conclusion], first_number: int) -> None:
        self._implication, self._first_number = conclusions[0].implication, first_number
        self._terms = Terms(*(conclusion.shape for conclusion in conclusions))
        self.fired = Fired([conclusion.strength for conclusion in conclusions])

    def fold(self, step: Step, state: State) -> State:
        def visit(index: Number, strength: Number, state: State) -> State:
            (shape,) = self._terms[index].candidates
            return step(self._first_number + index, Conclusion(shape, strength, self._implication), state)

        return self.fired.fold(visit, state)


class Aggregate:
    def __init__(self, output: OutputSet, every_bend: bool, is_coarse: bool = False) -> None:
        """Without `every_bend`, stretches of a crowded set may hold slight bends: to find each would take too long.

        One that `is_coarse` serves only for the centroid, and may have longer cells.
        """
        self.output = output
        self._batches: list[_Batch] = []
        if len(output.conclusions) > MOST_UNROLLED:
            kinds = {shape: kind_of(shape) for shape in output.shapes}
            alike: dict[tuple[Shape, Norm], list[Conclusion]] = defaultdict(list)
            for conclusion in output.conclusions:
                alike[kinds[conclusion.shape], conclusion.implication].append(conclusion)
            self._batches = [_Batch(each, i * len(output.conclusions)) for i, each in enumerate(alike.values())]
        self._is_detailed = every_bend | (total(batch.fired.count for batch in self._batches) < CROWD)
        self._places = LookupTable(_known_places(output)) if output.is_known else _traced_places(output, is_coarse)
        self.most_cells = len(self._places) + 1

    def _fold(self, step: Step, state: State) -> State:
        for batch in self._batches:
            state = batch.fold(step, state)
        if not self._batches:
            for number, conclusion in enumerate(self.output.conclusions):
                state = step(number, conclusion, state)
        return state

    def ceiling(self, start: Number, end: Number) -> Number:
        """No degree between two places in one cell is more than this, since each term only rises or only falls."""

        def add(_: Number, conclusion: Conclusion, state: State) -> State:
            shape, strength, implication = conclusion
            implied = implication(strength, maximum(shape.membership(start), shape.membership(end)))
            return [self.output.aggregation(state[0], implied)]

        return self._fold(add, [0.0])[0]

    def degree(self, x: Number) -> Number:
        return self.ceiling(x, x)

    def sample(self, x: Number) -> AggregatePoint:
        aggregation = self.output.aggregation

        def add(number: Number, conclusion: Conclusion, state: State) -> State:
            so_far, form, leader, first, second, whole = state
            shape, strength, implication = conclusion
            degree = shape.membership(x)
            implied = implication(strength, degree)
            mark = 1 / (number + math.pi)  # no sum of these equals another
            own: Number = 0.0
            if implication.name in CLIPPING:
                own += select((degree > strength) & (strength > 0), mark, 0.0)
            if implication.name in VANISHING or aggregation.name == "drastic_sum":
                own += select(implied > 0, mark * math.e, 0.0)
            form += own
            leader = select(implied > first * (1 + rounding()), mark + own, leader)
            first, second = maximum(first, implied), maximum(second, minimum(first, implied))
            return aggregation(so_far, implied), form, leader, first, second, whole + implied

        degree, form, leader, first, second, whole = self._fold(add, [0.0] * 6)
        form = select(self._is_detailed, form, 0.0)
        margin: Number = math.inf
        if aggregation.name in CHOOSING:
            form, margin = form + leader * math.sqrt(2), first - second
        if aggregation.name in SATURATING:
            form = select(degree < 1 - rounding(), form, -1 - form)
            margin = minimum(margin, abs((first + second if aggregation.name in CHOOSING else whole) - 1))
        return AggregatePoint(degree, form, margin)

    def over_cells(
        self, visit: VisitStretch, state: State, proceed: Callable[[State], Truth] = lambda _: True
    ) -> State:
        """Trace `state = visit(start, end, state)` between each of the terms' joints and landmarks and the next."""
        high = self.output.high

        def advance(turn: Number, start: Number, *state: Number) -> State:
            def nearer(index: Number, end: Number) -> State:
                place = self._places[index]
                return [select((place > start) & (place < end), place, end)]

            end = self._places[turn] if self.output.is_known else loop(len(self._places), nearer, [high])[0]
            return end, *visit(start, end, state)

        initial = (self.output.low, *state)
        return loop(self.most_cells, advance, initial, lambda _, x, *state: (x < high) & proceed(state))[1:]

    def over_stretches(self, start: Number, end: Number, precision: float, visit: VisitStretch, state: State) -> State:
        """The same, over the smooth stretches of one cell. A bend is found to `precision` of the way to it."""
        limit = 4 * len(self.output.conclusions) + 16

        def advance(turn: Number, here: Number, *state: Number) -> State:
            first, last = just_inside(here, end)
            form = self.sample(first).form

            def halve(turn: Number, inside: Number, outside: Number) -> State:
                probe = select(turn > 0, (inside + outside) / 2, last)
                same = equal(self.sample(probe).form, form)
                return select(same, select(turn > 0, probe, end), inside), select(same, outside, probe)

            def is_rough(_: Number, inside: Number, outside: Number) -> Truth:
                middle = (inside + outside) / 2
                return (outside - inside > precision * (inside - here)) & (inside < middle) & (middle < outside)

            _, outside = loop(100, halve, (first, end), is_rough)
            is_last = negation((turn < limit - 1) & (outside > here) & (outside < last))
            there = select(is_last, end, outside)
            return there, *visit(here, there, state)

        return loop(limit, advance, (start, *state), lambda _, here, *__: here < end)[1:]


def _known_places(output: OutputSet) -> list[float]:
    """The right ends of the cells. A landmark is left out if another place is near enough to stand for it."""
    joints = {shape: list(map(float, shape.joints())) for shape in output.shapes}
    places = sorted({output.low, output.high, *(x for each in joints.values() for x in each)})
    for shape, own in joints.items():
        landmarks = list(map(float, shape.landmarks()))
        for mark in landmarks:
            near = min((abs(mark - other) for other in own + landmarks if other != mark), default=0.0) / 3
            if bisect_left(places, mark - near) == bisect_left(places, mark + near):
                places.insert(bisect_left(places, mark), mark)
    return [x for x in places if output.low < x <= output.high]


def _traced_places(output: OutputSet, is_coarse: bool) -> LookupTable | Buffer:
    if is_coarse and output.is_clipped_union:  # The search for bends finds each hump's scale, so joints are enough.
        fired = (select(each.strength > 0, x, output.high) for each in output.conclusions for x in each.shape.joints())
        return indexable(list(dict.fromkeys(fired)))
    return indexable(list(dict.fromkeys(x for shape in output.shapes for x in shape.joints() + shape.landmarks())))
