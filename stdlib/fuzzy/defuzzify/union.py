"""The mass of a union or a sum of clipped or of scaled terms, from their cells.

In most of its cells a union is level, or follows one term, so its mass is in the cells' table. One pass adds those up.
In the few cells where it bends, that pass takes a base under the union, and a second pass adds the layers above it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple, TypeAlias

from rulelang.stdlib.fuzzy.defuzzify.cells import Cells, gauss_mass
from rulelang.stdlib.fuzzy.defuzzify.output import Mass
from rulelang.stdlib.fuzzy.defuzzify.pieces import State
from rulelang.stdlib.fuzzy.defuzzify.terms import Fired, Terms
from rulelang.stdlib.fuzzy.shapes.base import zero_between
from rulelang.stdlib.graph import (
    Buffer,
    Number,
    Truth,
    carrying,
    divide,
    equal,
    fold,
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

Note: TypeAlias = Callable[[Number, Mass], None]  # It is told of a cell, and of a part of the mass there.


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
    is_all: Truth  # No layer lies on it.
    reached: Number  # what the first layer lies on: a level if the terms are clipped, and else a term


class _Layer(NamedTuple):
    """What one term adds to all that lies under it in a cell."""

    mass: Mass
    reached: Number  # what the next layer lies on
    is_last: Truth


class Union(ABC):
    def __init__(self, cells: Cells, terms: Terms, members: Sequence[tuple[Number, Number]]) -> None:
        """Each member is a term's number and its strength."""
        self._cells, self._terms, self._members = cells, terms, members

    @abstractmethod
    def _base(self, cell: Number) -> _Base: ...

    @abstractmethod
    def _base_area(self, cell: Number, reached: Number, stop: Number) -> Number:
        """Up to a place in the cell."""

    @abstractmethod
    def _layer(self, cell: Number, reached: Number, stop: Number) -> _Layer:
        """The next one, with its mass up to a place in the cell."""

    def mass(self, note: Note) -> Mass:
        cells = self._cells
        # Each cell holds the last one before it where the union bends. All lanes then write at one index, which is quick.
        earlier, bases = Buffer(cells.most, None), Buffer(cells.most, None)

        def add_base(cell: Number, bent: Number, *so_far: Number) -> State:
            base = self._base(cell)
            note(cell, own := cells.mass(cell, base.mean, base.tilt))
            earlier.store(cell, bent)
            bases.store(cell, base.reached)
            return select(base.is_all, bent, cell), *Mass.sum([so_far, own])

        def add_layer(_: Number, cell: Number, reached: Number, *so_far: Number) -> State:
            own, reached, is_last = self._layer(cell, reached, cells.ends(cell)[1])
            note(cell, own)
            cell = select(is_last, earlier[cell], cell)
            return cell, select(is_last, bases[cell], reached), *Mass.sum([so_far, own])

        bent, *mass = times(cells.size, cells.most, add_base, -1.0, 0.0, 0.0)
        first = bent, bases[bent], *mass
        return Mass(*loop(cells.most * len(self._members), add_layer, first, lambda _, cell, *__: cell >= 0)[2:])

    def area_in(self, cell: Number) -> Callable[[Number], Number]:
        """From the cell's start up to a place."""
        reached = self._base(cell).reached

        def area(stop: Number) -> Number:
            def add(_: Number, so_far: _Layer) -> _Layer:
                own = self._layer(cell, so_far.reached, stop)
                return own._replace(mass=Mass.sum([so_far.mass, own.mass]))

            base = _Layer(Mass(self._base_area(cell, reached, stop), 0.0), reached, False)
            return carrying(len(self._members), add, base, lambda now: negation(now.is_last)).mass.area

        return area


class ClippedUnion(Union):
    """Above a level, the union follows the highest of the terms that are stronger than that, up to its strength."""

    def _base(self, cell: Number) -> _Base:
        """The highest unclipped curve, if no clipped term rises above it. Else the highest level under the union."""
        curves, floors, tops, clippings = [], [], [], []
        for term, strength in self._members:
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

    def _base_area(self, cell: Number, reached: Number, stop: Number) -> Number:
        return reached * (stop - self._cells.ends(cell)[0])

    def _layer(self, cell: Number, reached: Number, stop: Number) -> _Layer:
        rivals, tops = [], []
        for term, strength in self._members:
            part = self._cells.part(cell, term)
            tops.append(top := minimum(strength, part.highest))
            rivals.append((select(top > reached, part.mean, -1.0), top, term))
        mean, top, term = _best(rivals)
        top = select(mean >= 0, top, reached)
        part, shape, (start, _) = self._cells.part(cell, term), self._terms[term], self._cells.ends(cell)
        foot, head = (select(part.tilt > 0, *either) for either in ((start, stop), (stop, start)))

        def knee(level: Number) -> Number:
            is_cut = (part.lowest < level) & (level < part.highest)
            place = shape.place_of(level, *self._cells.inside(cell))
            return select(is_cut, minimum(stop, maximum(place, start)), select(level < part.highest, foot, head))

        # Between its knees the layer reaches up to the curve, and from there to the cell's end up to the strength.
        lower, upper = knee(reached), knee(top)
        curve = gauss_mass(shape.membership, lower, upper)
        mass = Mass.sum([curve, _block(top, upper, head), _block(-reached, lower, head)])
        return _Layer(mass, top, negation(fold(maximum, tops) > top))


def _block(height: Number, start: Number, end: Number) -> Mass:
    area = height * abs(end - start)
    return Mass(area, area * ((start + end) / 2))


class ScaledUnion(Union):
    """The base is the term that leads at a cell's start. A layer is what the next leader adds once it has overtaken.

    Its members must be all the terms, in order.
    """

    def _ends(self, cell: Number) -> list[tuple[Number, Number]]:
        """Each scaled term's degree at the cell's start and at its end."""
        ends = []
        for term, strength in self._members:
            lowest, highest, _, tilt = self._cells.part(cell, term)
            ends.append((strength * select(tilt > 0, lowest, highest), strength * select(tilt > 0, highest, lowest)))
        return ends

    def _base(self, cell: Number) -> _Base:
        ends, rows = self._ends(cell), []
        for (term, strength), own in zip(self._members, ends, strict=True):
            part = self._cells.part(cell, term)
            rows.append((*own, strength * part.mean, strength * part.tilt, term))
        _, last, mean, tilt, term = _best(rows)
        return _Base(mean, tilt, negation(fold(maximum, (each[1] for each in ends)) > last), term)

    def _implied(self, x: Number) -> list[Number]:
        return [own * shape.membership(x) for (_, own), shape in zip(self._members, self._terms.shapes, strict=True)]

    def _scaled(self, term: Number) -> Callable[[Number], Number]:
        strength, shape = indexable([each for _, each in self._members])[term], self._terms[term]
        return lambda x: strength * shape.membership(x)

    def _base_area(self, cell: Number, reached: Number, stop: Number) -> Number:
        return gauss_mass(self._scaled(reached), self._cells.ends(cell)[0], stop).area

    def _layer(self, cell: Number, reached: Number, stop: Number) -> _Layer:
        firsts, lasts = zip(*self._ends(cell), strict=True)
        start, end = self._cells.inside(cell)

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
        _, rival, last = best_rival(self._implied(place))
        upper, lower = self._scaled(rival), self._scaled(reached)
        mass = gauss_mass(lambda x: upper(x) - lower(x), minimum(place, stop), stop)
        return _Layer(mass, rival, negation(fold(maximum, lasts) > last))


class Sum:
    """Of clipped or scaled terms. Each that fired is taken as a union of one."""

    def __init__(self, cells: Cells, terms: Terms, members: Sequence[tuple[Number, Number]], are_scaled: bool) -> None:
        numbers, strengths = zip(*members, strict=True)
        self._cells, self._terms, self._are_scaled = cells, terms, are_scaled
        self._numbers, self._fired = indexable(numbers), Fired(strengths)

    def _each(self, measure: Callable[[Union, Number], State], zeros: State) -> State:
        """The sum of `measure(union, factor)`, times the factor. A scaled term is one clipped at 1, times its strength."""

        def add(index: Number, strength: Number, so_far: State) -> State:
            level, factor = (1.0, strength) if self._are_scaled else (strength, 1.0)
            own = measure(ClippedUnion(self._cells, self._terms, [(self._numbers[index], level)]), factor)
            return [a + factor * b for a, b in zip(so_far, own, strict=True)]

        return self._fired.fold(add, zeros)

    def mass(self, note: Note) -> Mass:
        return Mass(*self._each(lambda one, factor: one.mass(lambda cell, x: note(cell, x.times(factor))), (0.0, 0.0)))

    def area_in(self, cell: Number) -> Callable[[Number], Number]:
        return lambda stop: self._each(lambda one, _: [one.area_in(cell)(stop)], [0.0])[0]
