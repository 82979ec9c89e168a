"""The centroid and the bisector of a union of clipped or of scaled curves, known or traced.

In most of its cells the union is level, or follows one term, so its mass is in the cells' table. One pass adds those up.
In the few cells where it bends, that pass takes a base under the union, and a second pass adds the layers above it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import count, repeat
from typing import NamedTuple

from rulelang.stdlib.fuzzy.defuzzify.cells import NEGLIGIBLE, Cells, gauss_mass
from rulelang.stdlib.fuzzy.defuzzify.output import Mass, OutputSet, just_inside
from rulelang.stdlib.fuzzy.defuzzify.pieces import State, curved_bisector
from rulelang.stdlib.fuzzy.precision import is_single
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.fuzzy.shapes.base import zero_between
from rulelang.stdlib.graph import (
    Buffer,
    Number,
    Truth,
    carrying,
    clamp,
    divide,
    equal,
    fold,
    hoisted,
    indexable,
    log,
    loop,
    maximum,
    minimum,
    negation,
    select,
    times,
    total,
)
from rulelang.stdlib.graph.nodes import active_graph

MOST_TERMS = 24  # The table grows with their cube.
MOST_KINDS = 6


class _Terms:
    """Terms of which each lane picks its own. A formula is worked out for every kind of shape, and one is kept."""

    def __init__(self, *shapes: Shape) -> None:
        kinds = list(map(_kind, shapes))
        models = dict(zip(kinds, shapes, strict=True))
        self._kinds = indexable([float(list(models).index(kind)) for kind in kinds])
        self._columns = []
        for kind, model in models.items():
            rows = [(shape if own == kind else model).parameters() for shape, own in zip(shapes, kinds, strict=True)]
            columns = [each[0] if len(set(each)) == 1 else indexable(each) for each in zip(*rows, strict=True)]
            self._columns.append((model, columns))

    def __getitem__(self, term: Number) -> Callable[[Callable[[Shape], Number]], Number]:
        first, *others = (
            model.with_parameters(each if isinstance(each, Number | int) else each[term] for each in columns)
            for model, columns in self._columns
        )
        kind = self._kinds[term]

        def apply(formula: Callable[[Shape], Number]) -> Number:
            result = formula(first)
            for number, shape in enumerate(others, 1):
                result = select(equal(kind, float(number)), formula(shape), result)
            return result

        return apply

    def membership(self, term: Number) -> Callable[[Number], Number]:
        apply = self[term]
        return lambda x: apply(lambda shape: shape.membership(x))


def _kind(shape: Shape) -> Shape:
    return shape.with_parameters(repeat(0.0))


def _best(rows: Sequence[Sequence[Number]]) -> Sequence[Number]:
    """The row whose first number is greatest."""

    def better(a: Sequence[Number], b: Sequence[Number]) -> Sequence[Number]:
        return [maximum(b[0], a[0]), *(select(b[0] > a[0], *either) for either in zip(b[1:], a[1:], strict=True))]

    result: Sequence[Number] = fold(better, rows)
    return result


class _Base(NamedTuple):
    """A level or a term that nowhere in a cell is above the union."""

    mean: Number
    tilt: Number
    is_all: Truth
    reached: Number  # what the first layer lies on: a level if the terms are clipped, and else a term


class _Layer(NamedTuple):
    mass: Mass
    reached: Number
    is_last: Truth


class Union(ABC):
    _TOLERANCES = 2e-9, 1e-12  # The bisector moves far for a small error of area where the set is low.

    def __init__(self, output: OutputSet, fine: bool) -> None:
        self.output, self._tolerance = output, self._TOLERANCES[fine]
        shapes = [conclusion.shape for conclusion in output.conclusions]
        self._strengths = [conclusion.strength for conclusion in output.conclusions]
        self._cells = Cells.of(shapes, output.low, output.high, not output.is_clipped_union, self._tolerance)
        self._terms = hoisted(_Terms, *shapes, needs=[number for shape in shapes for number in shape.parameters()])
        self._areas = Buffer(self._cells.most, None) if fine else None

    @staticmethod
    def of(output: OutputSet, fine: bool) -> "Union | None":
        """None if the set is not of this kind, or the program is for export: a board has no room for the table."""
        if active_graph().branches or is_single() or output.is_straight or output.aggregation.name != "max":
            return None
        if len(output.shapes) > MOST_TERMS or len(set(map(_kind, output.shapes))) > MOST_KINDS:
            return None
        if output.implications == {"product"}:
            return _Scaled(output, fine)
        return _Clipped(output, fine) if output.is_clipped_union else None

    @abstractmethod
    def _base(self, cell: Number) -> _Base: ...

    @abstractmethod
    def _base_area(self, cell: Number, stop: Number) -> Number:
        """Up to a place in the cell."""

    @abstractmethod
    def _layer(self, cell: Number, reached: Number, stop: Number) -> _Layer:
        """The next one, with its mass up to a place in the cell."""

    def is_sure(self, area: Number) -> Truth:
        """Whether the cells were enough for a set of this area. It may lie wholly in tails that they neglect."""
        strongest = fold(maximum, self._strengths)
        neglected = NEGLIGIBLE * self.output.span * (1.0 if self.output.is_clipped_union else strongest)
        return self._cells.is_whole & negation((area < 1e12 * neglected) & (strongest > 0))

    def mass(self) -> Mass:
        cells, areas = self._cells, self._areas
        # Each cell notes the last one before it where the union bends. All lanes then write at one index, which is quick.
        earlier, self._reached = Buffer(cells.most, None), Buffer(cells.most, None)

        def add_base(cell: Number, bent: Number, *so_far: Number) -> State:
            (start, end), base = cells.ends(cell), self._base(cell)
            width = end - start
            own = Mass(base.mean, base.mean * ((start + end) / 2) + base.tilt * width).times(width)
            earlier.store(cell, bent)
            self._reached.store(cell, base.reached)
            if areas is not None:
                areas.store(cell, own.area)
            return select(base.is_all, bent, cell), *Mass.sum([so_far, own])

        def add_layer(_: Number, cell: Number, reached: Number, *so_far: Number) -> State:
            own, reached, is_last = self._layer(cell, reached, cells.ends(cell)[1])
            if areas is not None:
                areas.store(cell, areas[cell] + own.area)
            cell = select(is_last, earlier[cell], cell)
            return cell, select(is_last, self._reached[cell], reached), *Mass.sum([so_far, own])

        bent, *mass = times(cells.size, cells.most, add_base, -1.0, 0.0, 0.0)
        first = bent, self._reached[bent], *mass
        return Mass(*loop(cells.most * cells.terms, add_layer, first, lambda _, cell, *__: cell >= 0)[2:])

    def bisector(self, area: Number) -> tuple[Number, Truth]:
        """After `mass`, which gives the area."""
        return curved_bisector(self.output, area, self._tolerance, self._reaching, lambda x: total(self._implied(x)))

    def _implied(self, x: Number) -> list[Number]:
        return [implication(strength, shape.membership(x)) for shape, strength, implication in self.output.conclusions]

    def _reaching(self, target: Number, slack: Number) -> Number:
        """As in `Walk`."""
        areas = self._areas
        assert areas is not None

        def use_up(cell: Number, _: Number, lacking: Number) -> State:
            return cell, lacking - areas[cell]

        def is_short(cell: Number, _: Number, lacking: Number) -> Truth:
            return (lacking > slack) & (cell < self._cells.size)

        cell, lacking = loop(self._cells.most, use_up, (0.0, target), is_short)
        (start, end), wanted = self._cells.ends(cell), lacking + areas[cell]

        def excess(stop: Number) -> Number:
            def add(_: Number, so_far: _Layer) -> _Layer:
                own = self._layer(cell, so_far.reached, stop)
                return own._replace(mass=Mass.sum([so_far.mass, own.mass]))

            base = _Layer(Mass(self._base_area(cell, stop), 0.0), self._reached[cell], False)
            return carrying(self._cells.terms, add, base, lambda now: negation(now.is_last)).mass.area / wanted - 1

        place = zero_between(excess, (start, -1.0), (end, -lacking / wanted), 10 * self._tolerance)
        return select(lacking >= -slack, end, place)


class _Clipped(Union):
    """Above a level, the union follows the highest of the terms that are stronger than that, up to its strength."""

    def _base(self, cell: Number) -> _Base:
        curves, floors, tops, clippings = [], [], [], []
        for term, strength in enumerate(self._strengths):
            part = self._cells.part(cell, term)
            is_clipped = strength < part.highest
            curves.append((select(is_clipped, 0.0, part.mean), part.tilt, part.lowest))
            floors.append(minimum(strength, part.lowest))
            tops.append(minimum(strength, part.highest))
            clippings.append(select(is_clipped, strength, 0.0))
        (mean, tilt, lowest), floor = _best(curves), fold(maximum, floors)
        is_curve = (mean > 0) & (fold(maximum, clippings) <= lowest)
        is_all = is_curve | negation(fold(maximum, tops) > floor)
        return _Base(select(is_curve, mean, floor), select(is_curve, tilt, 0.0), is_all, floor)

    def _base_area(self, cell: Number, stop: Number) -> Number:
        return self._reached[cell] * (stop - self._cells.ends(cell)[0])

    def _layer(self, cell: Number, reached: Number, stop: Number) -> _Layer:
        rivals, tops = [], []
        for term, strength in enumerate(self._strengths):
            part = self._cells.part(cell, term)
            tops.append(top := minimum(strength, part.highest))
            rivals.append((select(top > reached, part.mean, -1.0), top, float(term)))
        mean, top, term = _best(rivals)
        top = select(mean >= 0, top, reached)
        part, shape, (start, end) = self._cells.part(cell, term), self._terms[term], self._cells.ends(cell)
        foot, head = (select(part.tilt > 0, *either) for either in ((start, stop), (stop, start)))

        def knee(level: Number) -> Number:
            is_cut = (part.lowest < level) & (level < part.highest)
            place = shape(lambda each: each.place_of(level, *just_inside(start, end)))
            return select(is_cut, minimum(stop, maximum(place, start)), select(level < part.highest, foot, head))

        lower, upper = knee(reached), knee(top)
        curve = gauss_mass(self._terms.membership(term), lower, upper)
        mass = Mass.sum([curve, _block(top, upper, head), _block(-reached, lower, head)])
        return _Layer(mass, top, negation(fold(maximum, tops) > top))


def _block(height: Number, start: Number, end: Number) -> Mass:
    area = height * abs(end - start)
    return Mass(area, area * ((start + end) / 2))


class _Scaled(Union):
    """The base is the term that leads at a cell's start. A layer is what the next leader adds once it has overtaken."""

    def _ends(self, cell: Number) -> list[tuple[Number, Number]]:
        """Of each scaled term."""
        ends = []
        for term, strength in enumerate(self._strengths):
            lowest, highest, _, tilt = self._cells.part(cell, term)
            ends.append((strength * select(tilt > 0, lowest, highest), strength * select(tilt > 0, highest, lowest)))
        return ends

    def _base(self, cell: Number) -> _Base:
        ends, rows = self._ends(cell), []
        for term, (strength, own) in enumerate(zip(self._strengths, ends, strict=True)):
            part = self._cells.part(cell, term)
            rows.append((*own, strength * part.mean, strength * part.tilt, float(term)))
        _, last, mean, tilt, term = _best(rows)
        return _Base(mean, tilt, negation(fold(maximum, (each[1] for each in ends)) > last), term)

    def _scaled(self, term: Number) -> Callable[[Number], Number]:
        strength, membership = indexable(self._strengths)[term], self._terms.membership(term)
        return lambda x: strength * membership(x)

    def _base_area(self, cell: Number, stop: Number) -> Number:
        return gauss_mass(self._scaled(self._reached[cell]), self._cells.ends(cell)[0], stop).area

    def _layer(self, cell: Number, reached: Number, stop: Number) -> _Layer:
        firsts, lasts = zip(*self._ends(cell), strict=True)
        start, end = self._cells.ends(cell)

        def leading(degrees: Sequence[Number]) -> Number:
            return total(select(equal(reached, float(term)), each, 0.0) for term, each in enumerate(degrees))

        def best_rival(degrees: Sequence[Number]) -> Sequence[Number]:
            """Of those that end above the leader: its degree, its number, and its degree at the end."""
            rivals = (select(last > leading(lasts), each, -1.0) for each, last in zip(degrees, lasts, strict=True))
            return _best([(-1.0, reached, math.inf), *zip(rivals, map(float, count()), lasts, strict=False)])

        def lead(degrees: Sequence[Number]) -> Number:
            """It only rises, as each rival's ratio to the leader does."""
            rival, own = best_rival(degrees)[0], leading(degrees)
            return select(equal(rival, own), 0.0, log(divide(rival, own)))

        place = zero_between(lambda x: lead(self._implied(x)), (start, lead(firsts)), (end, lead(lasts)), 1e-7)
        _, rival, last = best_rival(self._implied(clamp(place, *just_inside(start, end))))
        upper, lower = self._scaled(rival), self._scaled(reached)
        mass = gauss_mass(lambda x: upper(x) - lower(x), minimum(place, stop), stop)
        return _Layer(mass, rival, negation(fold(maximum, lasts) > last))
