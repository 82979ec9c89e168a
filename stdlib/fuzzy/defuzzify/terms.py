"""An output's terms and strengths, read at a run-time index."""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import NamedTuple

from rulelang.stdlib.fuzzy.defuzzify.pieces import State
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.graph import Buffer, LookupTable, Number, equal, indexable, loop, select, times


class Term(NamedTuple):
    """Each lane may have another. So a formula is worked out for a shape of every kind, and one result is kept."""

    kind: Number
    candidates: list[Shape]  # That of its own kind is the term.

    def membership(self, x: Number) -> Number:
        return self._own([shape.membership(x) for shape in self.candidates])

    def place_of(self, degree: Number, start: Number, end: Number) -> Number:
        return self._own([shape.place_of(degree, start, end) for shape in self.candidates])

    def _own(self, results: Sequence[Number]) -> Number:
        own = results[0]
        for kind, result in enumerate(results[1:], 1):
            own = select(equal(self.kind, float(kind)), result, own)
        return own


class Terms:
    """Each kind of shape has a column for each of its parameters, with a row for every term."""

    def __init__(self, *shapes: Shape) -> None:
        self.shapes, kinds = shapes, list(map(kind_of, shapes))
        models = dict(zip(kinds, shapes, strict=True))
        self._kinds = indexable([float(list(models).index(kind)) for kind in kinds])
        self._columns = []
        for kind, model in models.items():
            rows = [(shape if own == kind else model).parameters() for shape, own in zip(shapes, kinds, strict=True)]
            columns = [each[0] if len(set(each)) == 1 else indexable(each) for each in zip(*rows, strict=True)]
            self._columns.append((model, columns))

    def __getitem__(self, term: Number) -> Term:
        candidates = [
            model.with_parameters(each[term] if isinstance(each, Buffer | LookupTable) else each for each in columns)
            for model, columns in self._columns
        ]
        return Term(self._kinds[term], candidates)


def kind_of(shape: Shape) -> Shape:
    """The same for shapes that differ only in their numbers."""
    return shape.with_parameters(repeat(0.0))


class Fired:
    """Those of some strengths that are above 0."""

    def __init__(self, strengths: Sequence[Number]) -> None:
        given = indexable(strengths)
        self._strengths, self._indexes = Buffer(len(strengths), None), Buffer(len(strengths), None)

        def note(index: Number, count: Number) -> State:
            self._indexes.store(count, index)
            self._strengths.store(count, given[index])
            return [count + select(given[index] > 0, 1.0, 0.0)]

        (self.count,) = loop(len(strengths), note, [0.0])

    def fold(self, step: Callable[[Number, Number, State], State], state: State) -> State:
        """Trace `state = step(index, strength, state)` for each."""

        def visit(turn: Number, *state: Number) -> State:
            return step(self._indexes[turn], self._strengths[turn], state)

        return times(self.count, len(self._indexes), visit, *state)
