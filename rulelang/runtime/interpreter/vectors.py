"""The built-in functions of vectors and matrices. Each takes known and traced ones alike."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np

from rulelang.ir import accepts
from rulelang.ir.accepts import described, nan_aware
from rulelang.ir.builtins import Builtin, Functions
from rulelang.ir.types import (
    ANY,
    MATRIX,
    NUMBER,
    TRUTH,
    VECTOR,
    Accepts,
    BadValue,
    NoValue,
    Parameter,
    Signature,
    Type,
    widest,
)
from rulelang.ir.values import Function, plain
from rulelang.runtime.interpreter.indexes import pick, position
from rulelang.runtime.interpreter.loops import looped
from rulelang.runtime.interpreter.operators import arithmetic, stacked, verify_sizes
from rulelang.runtime.interpreter.sizes import verify_count
from rulelang.stdlib import graph
from rulelang.stdlib.graph import arrays, is_traced, select
from rulelang.stdlib.graph.arrays import ARRAYS, as_numpy, elementwise
from rulelang.stdlib.limits import MOST_ELEMENTS

functions = Functions()

_SIZED: Accepts[Any] = Accepts(
    "a vector, a matrix or a table",
    frozenset({"vector", "matrix", "table"}),
    lambda value: value if hasattr(value, "__len__") and not isinstance(value, str | tuple) else None,
)
Numeric = Annotated[Any, accepts.NUMERIC]
Numbers = Annotated[Any, accepts.NUMBERS]
Vector = Annotated[Any, accepts.NUMBER_VECTOR]
Elements = Annotated[Any, accepts.ELEMENTS]
Count = Annotated[int, accepts.whole_in(0, MOST_ELEMENTS)]
Step = Annotated[Function, accepts.FUNCTION]
Anything = Annotated[Any, accepts.ANYTHING]

_AXIS = Parameter("axis", accepts.whole_in(0, 1), None)


def _reduction(result: Type = NUMBER, takes: Accepts[Any] = accepts.NUMBERS) -> Callable[[Callable[[Any], Any]], Any]:
    """Declares a function of all the elements, which with `axis` takes each column (0) or each row (1) by itself."""

    def declare(whole: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def compute(values: Any, axis: int | None) -> Any:
            with np.errstate(all="ignore"):
                return whole(values) if axis is None else _along(whole, values, axis)

        first = Parameter("truths" if result is TRUTH else "values", takes)
        signature = Signature((first, _AXIS), lambda types: result if len(types) == 1 else ANY, positional=1)
        name = whole.__name__.removesuffix("_")
        functions[name] = Builtin(name, signature, whole.__doc__ or "", compute)
        return whole

    return declare


def _along(whole: Callable[[Any], Any], values: Any, axis: int) -> Any:
    if np.ndim(values) <= axis:
        raise BadValue(f"`axis: {axis}` needs a {'matrix' if axis else 'vector or a matrix'}, not {described(values)}.")
    return (
        whole(values) if values.ndim == 1 else stacked(arrays.tabulated(whole, values if axis else transpose(values)))
    )


def _reduced(combine: Callable[[Any, Any], Any], known: Callable[[Any], Any], values: Any, empty: Any) -> Any:
    return arrays.reduce(combine, values, empty) if is_traced(values) else plain(known(values))


def _filled(values: Any) -> Any:
    if not values.size:
        raise NoValue("This needs at least one element, but there is none.")
    return values


def _vector(values: Any, function: str) -> Any:
    if values.ndim > 1:
        raise BadValue(f"`{function}` needs a vector, but has {described(values)}.")
    return as_numpy(values) if isinstance(values, np.ndarray) else values


def _least(x: Any, y: Any) -> Any:
    return nan_aware(graph.minimum, x, y)


def _greatest(x: Any, y: Any) -> Any:
    return nan_aware(graph.maximum, x, y)


def _extreme(combine: Any, known: Any, empty: float, values: Sequence[Any], axis: int | None) -> Any:
    def whole(array: Any) -> Any:
        return _reduced(combine, known, _filled(array), empty)

    if axis is not None and len(values) > 1:
        raise BadValue("`axis` goes with one matrix, and not with several values.")
    if axis is not None:
        return _along(whole, values[0], axis)
    if len(values) == 1 and isinstance(values[0], ARRAYS):
        return whole(values[0])
    verify_sizes(*values)
    return elementwise(lambda *each: graph.fold(combine, each), *values)


def _extreme_type(types: Sequence[Type]) -> Type:
    return NUMBER if len(types) == 1 else ANY if types[0] == MATRIX else widest(types)


@functions.add(_extreme_type)
def min_(*values: Numeric, axis: Annotated[int | None, _AXIS.sort] = None) -> Any:
    """The least element of one vector, or the least of several values, element by element."""
    return _extreme(_least, np.min, math.inf, values, axis)


@functions.add(_extreme_type)
def max_(*values: Numeric, axis: Annotated[int | None, _AXIS.sort] = None) -> Any:
    """The greatest element of one vector, or the greatest of several values, element by element."""
    return _extreme(_greatest, np.max, -math.inf, values, axis)


@functions.add(NUMBER)
def len_(values: Annotated[Any, _SIZED]) -> float:
    """The number of elements of a vector, or of rows of a matrix or table."""
    return float(len(values))


@_reduction()
def sum_(values: Any) -> Any:
    """The sum of all the elements. A truth counts as 1 or 0."""
    return _reduced(graph.add, np.sum, values, 0.0)


@_reduction()
def product(values: Any) -> Any:
    """The product of all the elements."""
    return _reduced(graph.multiply, np.prod, values, 1.0)


@_reduction()
def mean(values: Any) -> Any:
    """The average."""
    return sum_(_filled(values)) / values.size


@_reduction()
def std(values: Any) -> Any:
    """The sample standard deviation, which divides by one less than the count."""
    squares = elementwise(lambda x, centre: (x - centre) * (x - centre), values, mean(values))
    return graph.sqrt(graph.divide(sum_(squares), values.size - 1.0))


@_reduction()
def median(values: Any) -> Any:
    """The middle value."""
    if not is_traced(_filled(values)):
        return float(np.median(values))
    rising = arrays.indexed(sort(values if values.ndim == 1 else as_numpy(values).ravel()))
    low, high, last = (rising.at(place) for place in ((values.size - 1) // 2, values.size // 2, values.size - 1))
    return select(graph.is_nan(last), last, low if values.size % 2 else (low + high) / 2)


@_reduction()
def norm(values: Any) -> Any:
    """The Euclidean length."""
    return graph.sqrt(sum_(elementwise(graph.multiply, values, values)))


@_reduction(TRUTH, accepts.TRUTHS)
def all_(truths: Any) -> Any:
    """Whether every element is true."""
    return _reduced(graph.conjunction, np.all, truths, True)


@_reduction(TRUTH, accepts.TRUTHS)
def any_(truths: Any) -> Any:
    """Whether some element is true."""
    return _reduced(graph.disjunction, np.any, truths, False)


@functions.add(ANY)
def first(values: Elements) -> Any:
    """The first element."""
    return pick(_filled(values), [0.0])


@functions.add(ANY)
def last(values: Elements) -> Any:
    """The last element."""
    return pick(_filled(values), [-1.0])


@functions.add(VECTOR)
def sort(values: Elements) -> Any:
    """The elements of a vector in rising order."""
    return arrays.ordered(values, False) if is_traced(values := _vector(values, "sort")) else np.sort(values)


@functions.add(VECTOR)
def argsort(values: Elements) -> Any:
    """The indexes that put a vector in rising order. Equal elements keep theirs."""
    values = _vector(values, "argsort")
    return arrays.ordered(values, True) if is_traced(values) else np.argsort(values, kind="stable").astype(float)


@functions.add(TRUTH)
def distinct(values: Elements) -> Any:
    """Whether no two elements of a vector are equal."""
    rising = sort(_vector(values, "distinct"))
    if len(rising) < 2:
        return True
    neighbours = pick(rising, [slice(1, None)]), pick(rising, [slice(-1)])
    return graph.negation(any_(elementwise(graph.equal, *neighbours)))


@functions.add(NUMBER)
def argmin(values: Vector) -> Any:
    """The index of the first least element."""
    is_least = elementwise(graph.equal, values, min_(values))
    place = min_(elementwise(select, is_least, indexes(len(values)), float(len(values))))
    return select(place < len(values), place, math.nan)


@functions.add(NUMBER)
def argmax(values: Vector) -> Any:
    """The index of the first greatest element."""
    return argmin(elementwise(graph.negate, values))


@functions.add(VECTOR)
def diff(values: Vector) -> Any:
    """Each element less the one before it."""
    return arithmetic("-", pick(values, [slice(1, None)]), pick(values, [slice(-1)]))


@functions.add(VECTOR)
def cumsum(values: Vector) -> Any:
    """The running sums."""
    with np.errstate(all="ignore"):
        return stacked(arrays.running(graph.add, 0.0, values)) if is_traced(values) else np.cumsum(values)


@functions.add(VECTOR)
def cummax(values: Vector) -> Any:
    """The greatest element so far, at each place."""
    return stacked(arrays.running(_greatest, -math.inf, values)) if is_traced(values) else np.maximum.accumulate(values)


@functions.add(VECTOR)
def totals(values: Vector, by: Vector, count: Count) -> Any:
    """For each group from 0 up to `count`, the sum of its values. `by` has the group of each value."""
    verify_sizes(values, by)
    groups = position(by, count, may_be_negative=False)
    if count and len(values) and (is_traced(values) or is_traced(groups)):
        return arrays.totals(values, groups, count)
    return np.bincount(groups, values, count).astype(float)


def _stepped(step: Function, start: Any, items: Any, keeps_all: bool = True) -> tuple[Any, Any]:
    return looped(lambda *pair: accepts.called(step, pair), start, items, keeps_all)


@functions.add(ANY)
def scan(step: Step, start: Anything, items: Elements) -> Any:
    """Each value of `value = step(value, item)`, from the start, for each element or row in turn."""
    return stacked(_stepped(step, start, items)[0])


@functions.add(ANY)
def fold(step: Step, start: Anything, items: Elements) -> Any:
    """The last value of `value = step(value, item)`, from the start, for each element or row in turn."""
    return _stepped(step, start, items, keeps_all=False)[1]


@functions.add(ANY)
def dot(a: Numbers, b: Numbers) -> Any:
    """The product of two vectors or matrices, as in linear algebra."""
    if a.shape[-1] != b.shape[0]:
        raise BadValue(f"The sizes don't fit: {described(a)} times {described(b)}.")
    verify_count(math.prod(a.shape[:-1] + b.shape[1:]))
    with np.errstate(all="ignore"):
        return arrays.dot(a, b) if is_traced(a) or is_traced(b) else plain(np.dot(a, b))


@functions.add(lambda types: types[0] if types[0] in (VECTOR, MATRIX) else ANY)
def transpose(matrix: Elements) -> Any:
    """Rows as columns."""
    return arrays.transposed(matrix)


@functions.add(VECTOR)
def concat(*values: Numeric) -> Any:
    """One vector of all these numbers and vectors."""
    verify_count(sum(getattr(each, "size", 1) for each in values))
    return np.concatenate([np.ravel(np.asarray(each, object) if is_traced(each) else each) for each in values])


@functions.add(VECTOR)
def linspace(first: Annotated[Any, accepts.NUMBER], last: Annotated[Any, accepts.NUMBER], count: Count) -> Any:
    """Evenly spaced numbers, both ends included."""
    if is_traced(first) or is_traced(last):
        return elementwise(lambda share, width: first + width * share, np.linspace(0, 1, count), last - first)
    with np.errstate(all="ignore"):
        return np.linspace(first, last, count)


@functions.add(VECTOR)
def indexes(count: Count) -> Any:
    """The whole numbers from 0 up to, but not including, the count."""
    return np.arange(float(count))


@functions.add(VECTOR)
def zeros(count: Count) -> Any:
    """A vector of zeros."""
    return np.zeros(count)


@functions.add(VECTOR)
def ones(count: Count) -> Any:
    """A vector of ones."""
    return np.ones(count)
