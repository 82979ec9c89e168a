"""Any output set, known or traced, as a function that can be sampled and cut into smooth stretches."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from rulelang.stdlib.fuzzy.defuzzify.output import BOUNDED_SUMS, Conclusion, OutputSet, just_inside, rounding
from rulelang.stdlib.fuzzy.defuzzify.pieces import State, VisitStretch
from rulelang.stdlib.fuzzy.defuzzify.sides import joints_of, knees
from rulelang.stdlib.fuzzy.defuzzify.terms import Fired, Terms, kind_of
from rulelang.stdlib.fuzzy.norms import Norm
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.fuzzy.shapes.base import zero_between
from rulelang.stdlib.graph import (
    Buffer,
    LookupTable,
    Number,
    Truth,
    add,
    divide,
    equal,
    fold,
    indexable,
    loop,
    maximum,
    minimum,
    negation,
    select,
    times,
    total,
    when,
)
from rulelang.stdlib.graph.nodes import active_graph

MOST_UNROLLED = 24
MOST_JOINTS = 8  # of a term whose knees are worked out
CROWD = 48  # fired conclusions whose bends are searched for
GREAT_CROWD = 500  # and whose bends are worked out

CLIPPING = {"min", "nilpotent_min", "hamacher_product"}  # these turn, more or less sharply, at the rule's strength
VANISHING = {"bounded_difference", "drastic_product", "nilpotent_min"}  # these give 0 for degrees above 0
CHOOSING = {"max", "nilpotent_max"}
SATURATING = {*BOUNDED_SUMS, "nilpotent_max"}

Step: TypeAlias = Callable[[Number, Conclusion, State], State]
Combine: TypeAlias = Callable[[Number, Number], Number]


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
            # A loop for each term is longer code than one for each kind, but works out the term's degree only once.
            is_by_term = len(output.shapes) <= MOST_UNROLLED and not active_graph().is_printed
            kinds = {shape: shape if is_by_term else kind_of(shape) for shape in output.shapes}
            alike: dict[tuple[Shape, Norm], list[Conclusion]] = defaultdict(list)
            for conclusion in output.conclusions:
                alike[kinds[conclusion.shape], conclusion.implication].append(conclusion)
            self._batches = [_Batch(each, i * len(output.conclusions)) for i, each in enumerate(alike.values())]
        self._places = LookupTable(_known_places(output)) if output.is_known else _traced_places(output, is_coarse)
        self._is_bounded_sum = output.aggregation.name in BOUNDED_SUMS
        self._knows_bends = (
            output.implications <= {"min", "product"}
            and output.aggregation.name not in (*CHOOSING, "drastic_sum")
            and all(len(joints_of(shape)) <= MOST_JOINTS for shape in output.shapes)
        )
        fired = total(batch.fired.count for batch in self._batches)
        self._is_detailed = every_bend | (fired < (GREAT_CROWD if self._knows_bends else CROWD))
        self._knees = self._found_knees() if self._knows_bends and "min" in output.implications else None
        self.most_cells = len(self._places) + (len(self._knees[0]) if self._knees else 0) + 1

    def _found_knees(self) -> tuple[Buffer, Number]:
        """The places where the conclusions are clipped, and how many those are."""
        places = Buffer(sum(len(joints_of(each.shape)) + 1 for each in self.output.conclusions), None)

        def note(_: Number, conclusion: Conclusion, state: State) -> State:
            (count,) = state
            for place in knees(conclusion, self.output):
                places.store(count, place)
                count += 1
            return [count]

        return places, select(self._is_detailed, self._fold(note, [0.0])[0], 0.0)

    def _fold(self, step: Step, state: State) -> State:
        for batch in self._batches:
            state = batch.fold(step, state)
        if not self._batches:
            for number, conclusion in enumerate(self.output.conclusions):
                state = step(number, conclusion, state)
        return state

    def _combined(self, degree_of: Callable[[Shape], Number], combine: Combine) -> Number:
        def implied(conclusion: Conclusion) -> Number:
            return conclusion.implication(conclusion.strength, degree_of(conclusion.shape))

        if self._batches:
            return self._fold(lambda _, conclusion, so_far: [combine(so_far[0], implied(conclusion))], [0.0])[0]
        degree: Number = fold(combine, map(implied, self.output.conclusions))  # In pairs, no step waits for the last.
        return degree

    def _aggregated(self, degree_of: Callable[[Shape], Number]) -> Number:
        if self._is_bounded_sum:
            return minimum(1.0, self._combined(degree_of, add))
        return self.output.aggregation(0.0, self._combined(degree_of, self.output.aggregation))

    def _sum(self, x: Number) -> Number:
        return self._combined(lambda shape: shape.membership(x), add)

    def degree(self, x: Number) -> Number:
        return self._aggregated(lambda shape: shape.membership(x))

    def bound(self, pick: Combine, start: Number, end: Number) -> Number:
        """With `maximum`, no degree between two places in one cell is more than this, and with `minimum` none is less.

        That is because each term only rises or only falls there.
        """
        return self._aggregated(lambda shape: pick(shape.membership(start), shape.membership(end)))

    def sample(self, x: Number) -> AggregatePoint:
        if self._knows_bends and self._is_bounded_sum:
            whole = self._sum(x)
            return AggregatePoint(minimum(1.0, whole), 0.0, abs(whole - 1))
        if self._knows_bends:
            return AggregatePoint(self.degree(x), 0.0, math.inf)
        aggregation = self.output.aggregation

        def include(number: Number, conclusion: Conclusion, state: State) -> State:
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

        degree, form, leader, first, second, whole = self._fold(include, [0.0] * 6)
        form = select(self._is_detailed, form, 0.0)
        margin: Number = math.inf
        if aggregation.name in CHOOSING:
            form, margin = form + leader * math.sqrt(2), first - second
        if aggregation.name in SATURATING:
            form = select(degree < 1 - rounding(), form, -1 - form)
            margin = minimum(margin, abs((first + second if aggregation.name in CHOOSING else whole) - 1))
        return AggregatePoint(degree, form, margin)

    def over_cells(
        self,
        visit: VisitStretch,
        state: State,
        proceed: Callable[[State], Truth] = lambda _: True,
        is_wanted: Callable[[Number, Number, State], Truth] | None = None,
    ) -> State:
        """Trace `state = visit(start, end, state)` between each of the joints, landmarks and knees and the next.

        Each lane skips to its own next cell that `is_wanted`, so that lanes make their visits together.
        """
        high, is_in_order = self.output.high, self.output.is_known and not self._knees and not is_wanted

        def advance(turn: Number, start: Number, *state: Number) -> State:
            if not is_wanted:
                end = self._places[turn] if is_in_order else self._end_of_cell(start)
                return end, *visit(start, end, state)

            def skip(_: Number, __: Number, start: Number, ___: Truth) -> list[Any]:
                end = self._end_of_cell(start)
                return [start, end, is_wanted(start, end, state)]

            start, end, found = loop(
                self.most_cells, skip, (start, start, False), lambda _, __, end, found: (end < high) & negation(found)
            )
            return end, *when(found, lambda: visit(start, end, state), *state)

        initial = (self.output.low, *state)
        return loop(self.most_cells, advance, initial, lambda _, x, *state: (x < high) & proceed(state))[1:]

    def _end_of_cell(self, start: Number) -> Number:
        end = _next_after(start, self._places, len(self._places), self.output.high)
        return _next_after(start, *self._knees, end) if self._knees else end

    def share_of_cell(self, start: Number, end: Number) -> Number:
        """How much a stretch is of the cell that it would lie in if there were no knees."""

        def nearer(index: Number, left: Number) -> State:
            return [maximum(left, select(self._places[index] <= start, self._places[index], left))]

        (left,) = loop(len(self._places), nearer, [self.output.low])
        return divide(end - start, _next_after(start, self._places, len(self._places), self.output.high) - left)

    def over_stretches(self, start: Number, end: Number, precision: float, visit: VisitStretch, state: State) -> State:
        """The same, over the smooth stretches of one cell. A bend is found to `precision` of the way to it."""
        if self._knows_bends and self._is_bounded_sum:
            return self._either_side_of_full(start, end, visit, state)
        if self._knows_bends:
            return visit(start, end, state)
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

    def _either_side_of_full(self, start: Number, end: Number, visit: VisitStretch, state: State) -> State:
        """A bounded sum bends where the plain sum passes 1."""

        def excess(x: Number) -> Number:
            return self._sum(x) - 1

        first, last = ((x, excess(x)) for x in just_inside(start, end))
        passes = (minimum(first[1], last[1]) < -rounding()) & (maximum(first[1], last[1]) > rounding())
        (middle,) = when(passes, lambda: [zero_between(excess, first, last, rounding() / 16)], end)

        def advance(turn: Number, here: Number, *state: Number) -> State:
            there = select(turn > 0, end, middle)
            return there, *visit(here, there, state)

        return loop(2, advance, (start, *state), lambda _, here, *__: here < end)[1:]


def _next_after(x: Number, places: Buffer | LookupTable, count: Number, most: Number) -> Number:
    def nearer(index: Number, nearest: Number) -> State:
        return [minimum(nearest, select(places[index] > x, places[index], most))]

    found: Number = times(count, len(places), nearer, most)[0]
    return found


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
