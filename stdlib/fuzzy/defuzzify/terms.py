"""An output's terms and strengths, read at a run-time index."""

from collections.abc import Callable, Sequence
from itertools import repeat

from rulelang.stdlib.fuzzy.defuzzify.pieces import State
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.graph import Buffer, LookupTable, Number, equal, indexable, loop, select, times


class Terms:
    """Terms of which each lane picks its own. A formula is worked out for every kind of shape, and one is kept."""

    def __init__(self, *shapes: Shape) -> None:
        self.shapes, kinds = shapes, list(map(kind_of, shapes))
        models = dict(zip(kinds, shapes, strict=True))
        self._kinds = indexable([float(list(models).index(kind)) for kind in kinds])
        self._columns = []
        for kind, model in models.items():
            rows = [(shape if own == kind else model).parameters() for shape, own in zip(shapes, kinds, strict=True)]
            columns = [each[0] if len(set(each)) == 1 else indexable(each) for each in zip(*rows, strict=True)]
            self._columns.append((model, columns))

    def candidates(self, term: Number) -> list[Shape]:
        """A shape of each kind. That of the term's own kind is the term."""
        return [
            model.with_parameters(each[term] if isinstance(each, Buffer | LookupTable) else each for each in columns)
            for model, columns in self._columns
        ]

    def __getitem__(self, term: Number) -> Callable[[Callable[[Shape], Number]], Number]:
        """What applies a formula to the term."""
        (first, *others), kind = self.candidates(term), self._kinds[term]

        def apply(formula: Callable[[Shape], Number]) -> Number:
            result = formula(first)
            for number, shape in enumerate(others, 1):
                result = select(equal(kind, float(number)), formula(shape), result)
            return result

        return apply

    def membership(self, term: Number) -> Callable[[Number], Number]:
        apply = self[term]
        return lambda x: apply(lambda shape: shape.membership(x))


def kind_of(shape: Shape) -> Shape:
    """The same for shapes that differ only in their numbers."""
    return shape.with_parameters(repeat(0.0))


class Fired:
    """Those of some strengths that are above 0."""

    def __init__(self, strengths: Sequence[Number]) -> None:
        self._strengths, self._indexes = indexable(strengths), Buffer(len(strengths))

        def note(index: Number, count: Number) -> State:
            self._indexes.store(count, index)
            return [count + select(self._strengths[index] > 0, 1.0, 0.0)]

        (self.count,) = loop(len(strengths), note, [0.0])

    def fold(self, step: Callable[[Number, Number, State], State], state: State) -> State:
        """Trace `state = step(index, strength, state)` for each."""

        def visit(turn: Number, *state: Number) -> State:
            index = self._indexes[turn]
            return step(index, self._strengths[index], state)

        return times(self.count, len(self._indexes), visit, *state)
