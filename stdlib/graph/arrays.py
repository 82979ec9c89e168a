"""Vectors and matrices, known or traced, with map, reduce and scan.

A known array is NumPy's. So is a short traced one, which holds a node for each element. A long one is an `Array`.
The functions here take all three, and make a loop of whatever would be long.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.graph.control import Buffer, LookupTable, as_number, indexable, loop, only_if, repeat, tentatively
from rulelang.stdlib.graph.nodes import (
    Node,
    Number,
    Region,
    TooLarge,
    TracingError,
    active_graph,
    is_traced,
    is_tracing,
)
from rulelang.stdlib.graph.operations import add, equal, fold, is_nan, negation, select
from rulelang.stdlib.limits import MOST_SORTED

MOST_UNROLLED = 12  # elements
MOST_CARRIED = 24  # A loop that carries a vector has a node for each element anyway, so it writes out others as long.
MOST_PRODUCTS = 400  # that `dot` writes out

_most_unrolled = ContextVar("most_unrolled", default=MOST_UNROLLED)


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """A label that is not known yet: one of these, at a traced index."""

    index: Number
    labels: tuple[str, ...]


class Array:
    """A shape, and a formula for the element at any place. `sample` is like the elements, and shows their type."""

    dtype = np.dtype(object)

    def __init__(self, shape: tuple[int, ...], element: Callable[..., Any], sample: Any) -> None:
        self.shape, self.ndim, self.size, self.sample = shape, len(shape), math.prod(shape), sample
        self._element, self._guard = element, active_graph().guard
        self._traced: dict[tuple[object, ...], tuple[Any, Region]] = {}

    def __len__(self) -> int:
        return self.shape[0]

    def at(self, *place: Number) -> Any:
        """The element, or for one index of a matrix its row."""
        if len(place) < self.ndim:
            return view(self.shape[len(place) :], lambda *rest: self.at(*place, *rest), self.sample)
        graph = active_graph()
        key = graph.guard, *place  # Under another guard, other faults count.
        if key not in self._traced or self._traced[key][1].is_closed:
            with only_if(self._guard):
                self._traced[key] = self._element(*place), graph.region
        return self._traced[key][0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self.size > active_graph().limit:
            raise TooLarge(f"more than {active_graph().limit:,} operations")
        elements = np.empty(self.shape, object)
        for place in np.ndindex(self.shape):
            elements[place] = self.at(*place)
        return elements if dtype is None else elements.astype(dtype)


ARRAYS = (np.ndarray, Array)


def view(shape: tuple[int, ...], element: Callable[..., Any], sample: Any) -> Any:
    """An array with this formula for its elements."""
    array = Array(shape, element, sample)
    return array if array.size > _most_unrolled.get() else as_numpy(array)


def as_numpy(value: Any) -> Any:
    """An array as NumPy's, with ordinary elements if nothing in it is traced."""
    value = np.asarray(value) if isinstance(value, Array) else value
    if (
        isinstance(value, np.ndarray)
        and is_traced(value)
        and not any(isinstance(x, Node | Choice | tuple) for x in value.flat)
    ):
        value = np.array(value.tolist())
    return value.item() if isinstance(value, np.ndarray | np.generic) and not value.ndim else value


def sample_of(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return as_numpy(value.flat[0]) if value.size else 0.0
    return value.sample if isinstance(value, Array) else value


def _is_truth(value: Any) -> bool:
    return value.is_truth if isinstance(value, Node) else isinstance(value, bool)


def buffered(numbers: LookupTable | Buffer, shape: tuple[int, ...], sample: Any) -> Array:
    """These numbers, row after row, as elements that are like the sample."""

    def element(*place: Number) -> Any:
        offset: Number = 0.0
        for index, size in zip(place, shape, strict=True):
            offset = offset * size + index
        if isinstance(sample, Choice):
            return Choice(numbers[offset], sample.labels)
        return numbers[offset] > 0.5 if _is_truth(sample) else numbers[offset]

    return Array(shape, element, sample)


def indexed(array: Any) -> Array:
    """Ready to be read at traced places."""
    if isinstance(array, Array):
        return array
    sample = sample_of(array := as_numpy(array))
    if array.dtype == float and np.array_equal(array, np.arange(len(array))):
        return Array(array.shape, as_number, 0.0)
    if array.dtype.kind == "U":
        labels, codes = np.unique(array, return_inverse=True)
        return buffered(LookupTable(codes), array.shape, Choice(0.0, tuple(labels.tolist())))
    return buffered(
        indexable(_codes(array.flat, sample)) if is_traced(array) else LookupTable(array), array.shape, sample
    )


def _codes(elements: Any, sample: Any) -> list[Number]:
    """The numbers that stand for elements in a buffer."""
    elements, labels = list(elements), getattr(sample, "labels", None)
    if any(isinstance(each, str) or getattr(each, "labels", None) != labels for each in elements):
        raise TracingError("these labels can't be compiled")
    return [each.index if labels else as_number(each) for each in elements]


def is_unknown(value: Any) -> bool:
    return is_traced(value) or isinstance(value, Choice)


def elementwise(function: Callable[..., Any], *values: Any) -> Any:
    """A function of single values, which must take known arrays whole. A vector goes with each row of a matrix."""
    return mapped(function, *values) if any(map(is_unknown, values)) else function(*values)


def mapped(function: Callable[..., Any], *values: Any) -> Any:
    """As `elementwise`, for a function that takes only single values."""
    arrays = [each for each in values if isinstance(each, ARRAYS)]
    if not arrays:
        return function(*values)
    shape = np.broadcast_shapes(*(each.shape for each in arrays))
    is_spelled = any(map(is_traced, arrays)) and not any(isinstance(each, Array) for each in arrays)
    if is_spelled or math.prod(shape) <= _most_unrolled.get() or not is_tracing():
        with np.errstate(all="ignore"):
            return as_numpy(np.frompyfunc(function, len(values), 1)(*(np.asarray(each, object) for each in values)))
    operands = [indexed(each) if isinstance(each, ARRAYS) else each for each in values]

    def element(*place: Number) -> Any:
        return function(*(each.at(*place[-each.ndim :]) if isinstance(each, Array) else each for each in operands))

    return Array(shape, element, tentatively(lambda: function(*map(sample_of, operands)))[0])


def transposed(array: Any) -> Any:
    return (
        Array(array.shape[::-1], lambda *place: array.at(*place[::-1]), array.sample)
        if isinstance(array, Array)
        else array.T
    )


def scan(step: Callable[[Any, Any], Any], initial: Any, items: Any, most: int = MOST_UNROLLED) -> tuple[Any, Any]:
    """`value = step(value, item)` for each element or row. Gives all the values, as a list if no loop made them, and the last."""
    values, may_loop = [initial], len(items) > most
    for place in range(len(items)):
        if may_loop and (isinstance(items, Array) or is_unknown(values[-1])):  # Until now, all of it might be known.
            try:
                return _scanned(step, initial, indexed(items))
            except TracingError:  # The step needs to know its item, so it is written out for each.
                may_loop = False
        values.append(step(values[-1], items.at(place) if isinstance(items, Array) else as_numpy(items[place])))
    return values[1:], values[-1]


def _scanned(step: Callable[[Any, Any], Any], initial: Any, items: Array) -> tuple[Any, Any]:
    """With no `initial`, nothing is carried."""
    outer, start = active_graph().region, np.asarray(() if initial is None else initial, object)
    made: list[Any] = []

    def like_start(numbers: Sequence[Number]) -> Any:
        return (
            None
            if initial is None
            else as_numpy(np.asarray(buffered(Buffer.of(numbers), start.shape, sample_of(start))))
        )

    def turn(index: Number, *carried: Number) -> Sequence[Number]:
        value = step(like_start(carried), items.at(index))
        shape, sample = np.shape(value), sample_of(value)
        if initial is not None and (shape, _is_truth(sample)) != (start.shape, _is_truth(sample_of(start))):
            raise TracingError("a value that changes its size or type from step to step can't be compiled")
        if not isinstance(sample, Node | Choice | float | bool) or len(shape) > 1:
            raise TracingError("a loop can give only numbers, truths and vectors of them")
        width = math.prod(shape)
        made[:] = (buffer := Buffer(len(items) * max(width, 1), None, outer)), shape, sample
        row: Any = indexed(value).at if isinstance(value, Array) else np.ravel(np.asarray(value, object)).__getitem__
        most = MOST_UNROLLED if isinstance(value, Array) else width
        repeat(width, lambda place: buffer.store(index * width + place, _codes([row(place)], sample)[0]), most)
        return () if initial is None else _codes(np.asarray(value, object).flat, sample_of(start))

    usual = _most_unrolled.set(start.size if MOST_UNROLLED < start.size <= MOST_CARRIED else MOST_UNROLLED)
    try:
        finals = loop(len(items), turn, _codes(start.flat, sample_of(start)))
    finally:
        _most_unrolled.reset(usual)
    buffer, shape, sample = made
    stand_in = Choice(0.0, sample.labels) if isinstance(sample, Choice) else _is_truth(sample) or 0.0
    return buffered(buffer, (len(items), *shape), stand_in), like_start(finals)


def running(combine: Callable[[Any, Any], Any], empty: Any, values: Any) -> Any:
    """What the elements combine to, up to each one. Only so light a step is written out as far as a vector is."""
    return scan(combine, empty, values, _most_unrolled.get())[0]


def tabulated(function: Callable[[Any], Any], items: Any) -> Any:
    """`function(item)` for each element or row, each computed once. It is a list if no loop made it."""
    return scan(lambda _, item: function(item), None, items)[0]


def reduce(combine: Callable[[Any, Any], Any], values: Any, empty: Any) -> Any:
    """Combines all the traced elements."""
    if not isinstance(values, Array):
        return fold(combine, np.asarray(values, object).flat, empty)
    part = values.at if values.ndim == 1 else lambda index: reduce(combine, values.at(index), empty)
    return loop(len(values), lambda index, so_far: [combine(so_far, part(index))], [empty])[0]


def dot(a: Any, b: Any) -> Any:
    """The product of vectors or matrices, of which one is traced. It is a loop if it has many products."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.size * b.size <= MOST_PRODUCTS * max(1, len(b)):
        return as_numpy(np.dot(a, b))
    if a.ndim == b.ndim == 1:
        return reduce(add, mapped(lambda x, y: x * y, a, b), 0.0)
    rows = tabulated(lambda row: dot(row, b), a) if a.ndim > 1 else tabulated(lambda row: dot(a, row), transposed(b))
    return as_numpy(np.array([as_numpy(each) for each in rows], object)) if isinstance(rows, list) else rows


def totals(values: Any, groups: Any, count: int) -> Any:
    """For each group from 0 up to `count`, the sum of its traced values."""
    sums, values, groups = Buffer(count), indexed(values), indexed(groups)

    def include(index: Number) -> None:
        group = groups.at(index)
        sums.store(group, sums[group] + values.at(index))

    repeat(len(values), include, MOST_UNROLLED)
    return view((count,), sums.__getitem__, 0.0)


def ordered(values: Any, gives_places: bool) -> Any:
    """Traced numbers in rising order with NaN last, or the places that they came from. Equals keep their order."""
    if (count := len(values)) > MOST_SORTED:
        raise TracingError(f"sorting more than {MOST_SORTED:,} numbers can't be compiled")
    keys, places, values = Buffer(count, None), Buffer(count, None), indexed(values)

    def enter(index: Number) -> None:
        keys.store(index, values.at(index))
        places.store(index, index)

    repeat(count, enter, MOST_UNROLLED)
    lefts, rights = map(LookupTable, np.hstack([np.empty((2, 0)), *_comparators(count)]))

    def exchange(turn: Number) -> None:
        i, j = lefts[turn], rights[turn]
        x, y = keys[i], keys[j]
        swaps = (y < x) | (is_nan(x) & negation(is_nan(y)))
        if gives_places:
            swaps |= (equal(x, y) | (is_nan(x) & is_nan(y))) & (places[j] < places[i])
        for buffer in (keys, places):
            first, second = buffer[i], buffer[j]
            buffer.store(i, select(swaps, second, first))
            buffer.store(j, select(swaps, first, second))

    repeat(len(lefts), exchange, len(lefts) * (count <= MOST_UNROLLED))
    return view((count,), (places if gives_places else keys).__getitem__, 0.0)


def _comparators(count: int) -> Iterator[NDArray[np.intp]]:
    """Batcher's merge exchange. It compares the same places whatever the numbers are, so all lanes keep in step."""
    half = 1 << max(0, (count - 1).bit_length() - 1)
    for p in (half >> shift for shift in range(half.bit_length())):
        q, r, distance = half, 0, p
        while distance:
            left = np.flatnonzero(np.arange(count - distance) & p == r)
            yield np.array([left, left + distance])
            q, r, distance = q // 2, p, q - p
