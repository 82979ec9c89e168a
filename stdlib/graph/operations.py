"""What formulas are written in. Each works on floats, on NumPy arrays and on traced numbers.

`+ - * / ** < <= > >= & | abs` work too, but between two floats Python's `/` and `**` raise where these give
infinity or NaN. Guard with `select`, never by multiplying: 0 × NaN is NaN.

In a rule for partial derivatives, `r` is the result. A partial that is a truth stands for 1 or 0.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulelang.stdlib.graph.nodes import Bounds, Node, Number, Operation, Truth, ValueType

CHAIN = 4  # additions that wait for each other in `fused_total`

_Real = Operation[Number]
_whole = partial(_Real, keeps_whole=True)
_costly = partial(_Real, cost=15)
_library = partial(_Real, cost=50)
_test = partial(Operation[Truth], gives=ValueType.TRUTH, bounds=lambda *_: Bounds(0.0, 1.0, True, False))
_erfc = np.vectorize(math.erfc, otypes=[float])


def _without(unit: float, commutes: bool = True) -> Callable[[Any, Any], Any]:
    return lambda x, y: x if y == unit else y if commutes and x == unit else None


def _same(*operands: Any) -> Any:
    return operands[-1] if operands[-2] is operands[-1] else None


def _small_power(x: Any, n: Any) -> Any:
    return x if n == 1 else x * x if n == 2 else x ** (n - 2) * (x * x) if n in (3, 4) else None


def _chosen(condition: Truth, x: Any, y: Any) -> Any:
    if not isinstance(condition, Node):
        return x if condition else y
    return select(condition.operands[0], y, x) if condition.operation is negation else _same(x, y)


def _decided(settling: bool) -> Callable[[Any, Any], Any]:
    def simplified(x: Any, y: Any) -> Any:
        node, other = (x, y) if isinstance(x, Node) else (y, x)
        return _same(x, y) if isinstance(other, Node) else settling if bool(other) == settling else node

    return simplified


def hull(*each: Bounds) -> Bounds:
    lows, highs, wholes, nans = zip(*each, strict=True)
    return Bounds(min(lows), max(highs), all(wholes), any(nans))


def _extreme(pick: Callable[[float, float], float]) -> Callable[[Bounds, Bounds], Bounds]:
    def bounds(x: Bounds, y: Bounds) -> Bounds:
        both = Bounds(pick(x.low, y.low), pick(x.high, y.high), x.is_whole and y.is_whole, y.may_be_nan)
        return hull(both, y) if x.may_be_nan else both

    return bounds


def _quotient(x: Bounds, y: Bounds) -> Bounds:
    ends = [a / b for a in x[:2] for b in y[:2]] if y.low > 0 or y.high < 0 else [math.nan]
    return Bounds() if any(map(math.isnan, ends)) else Bounds(min(ends), max(ends), False, x.may_be_nan or y.may_be_nan)


def _within(size: float) -> Callable[..., Bounds]:
    return lambda *each: Bounds(-size, size, False, not all(x.is_finite for x in each))


def _unbounded(*_: Bounds) -> Bounds:
    return Bounds()


def _sign_of_first(x: Number, *_: Number) -> list[Truth]:
    return [x > 0]


def _half_turns(x: Number) -> list[Number]:
    return [floor(x / math.pi + 0.5)]


add = _whole("add", np.add, lambda r, x, y: (1.0, 1.0), simplified=_without(0))
subtract = _whole("subtract", np.subtract, lambda r, x, y: (1.0, -1.0), simplified=_without(0, False))
multiply = _whole(
    "multiply", np.multiply, lambda r, x, y: (y, x), piece=lambda x, y: [x > 0, y > 0], simplified=_without(1)
)
divide: Operation[Number] = _Real(
    "divide",
    np.divide,
    lambda r, x, y: (divide(1.0, y), divide(-r, y)),
    _quotient,
    cost=2,
    is_singular=True,
    simplified=_without(1, False),
)
# It is one instruction on most processors, which then round only once. So engines may differ in the last digit.
multiply_add = _Real("multiply_add", lambda x, y, z: np.add(np.multiply(x, y), z), lambda r, x, y, z: (y, x, 1.0))
power: Operation[Number] = _library(
    "power",
    np.power,
    lambda r, x, n: (select(equal(n, 0.0), 0.0, n * power(x, n - 1)), select(equal(r, 0.0), 0.0, r * log(x))),
    _unbounded,
    is_singular=True,
    piece=_sign_of_first,
    simplified=_small_power,
)
negate = _whole("negate", np.negative, lambda r, x: (-1.0,))
absolute = _Real("absolute", np.abs, lambda r, x: (select(x < 0, -1.0, 1.0),), piece=_sign_of_first)
# As processors define these two, so that each is one instruction: where either is NaN, the second is the answer.
minimum = _whole(
    "minimum",
    lambda x, y: np.where(x < y, x, y),
    lambda r, x, y: (x < y, negation(x < y)),
    _extreme(min),
    piece=lambda x, y: [x < y],
    simplified=_same,
)
maximum = _whole(
    "maximum",
    lambda x, y: np.where(x > y, x, y),
    lambda r, x, y: (x > y, negation(x > y)),
    _extreme(max),
    piece=lambda x, y: [x > y],
    simplified=_same,
)
floor: Operation[Number] = _Real("floor", np.floor, piece=lambda x: [floor(x)])
fmod: Operation[Number] = _library(
    "fmod",
    np.fmod,
    lambda r, x, y: (1.0, -floor(divide(x - r, y) + 0.5)),
    _unbounded,
    is_singular=True,
    piece=lambda x, y: [floor(divide(x - fmod(x, y), y) + 0.5)],  # x / y may round to the other side of the jump.
)
sqrt = _Real("sqrt", np.sqrt, lambda r, x: (divide(0.5, r),), cost=2, is_singular=True)
# A steep exponential or sigmoid is as good as a jump, so each has two pieces.
exp = _costly("exp", np.exp, lambda r, x: (r,), is_singular=True, piece=_sign_of_first)
tanh = _costly("tanh", np.tanh, lambda r, x: (1 - r * r,), piece=_sign_of_first)
erfc = _costly(
    "erfc",
    lambda x: _erfc(x).astype(np.result_type(x, 0.0)),
    lambda r, x: (-2 / math.sqrt(math.pi) * exp(-x * x),),
    piece=_sign_of_first,
)
log: Operation[Number] = _costly("log", np.log, lambda r, x: (divide(1.0, x),), is_singular=True)
sin: Operation[Number] = _costly("sin", np.sin, lambda r, x: (cos(x),), _within(1.0), piece=_half_turns)
cos: Operation[Number] = _costly(
    "cos", np.cos, lambda r, x: (-sin(x),), _within(1.0), piece=lambda x: [floor(x / math.pi)]
)
tan = _library("tan", np.tan, lambda r, x: (1 + r * r,), _unbounded, piece=_half_turns)
asin = _library("asin", np.arcsin, lambda r, x: (divide(1.0, sqrt(1 - x * x)),), is_singular=True)
acos = _library("acos", np.arccos, lambda r, x: (divide(-1.0, sqrt(1 - x * x)),), is_singular=True)
atan2 = _library(
    "atan2",
    np.arctan2,
    lambda r, y, x: (divide(x, x * x + y * y), divide(-y, x * x + y * y)),
    _within(math.pi),
    is_singular=True,
    piece=_sign_of_first,
)
sinh: Operation[Number] = _library("sinh", np.sinh, lambda r, x: (cosh(x),), is_singular=True)
cosh: Operation[Number] = _library("cosh", np.cosh, lambda r, x: (sinh(x),), is_singular=True, piece=_sign_of_first)

less = _test("less", np.less, piece=lambda x, y: [x < y])
less_equal = _test("less_equal", np.less_equal, piece=lambda x, y: [x <= y])
equal: Operation[Truth] = _test("equal", np.equal)
conjunction = _test("and", np.logical_and, simplified=_decided(False))
disjunction = _test("or", np.logical_or, simplified=_decided(True))
negation: Operation[Truth] = _test("not", np.logical_not)
select: Operation[Number] = _whole(
    "select",
    np.where,
    lambda r, condition, x, y: (0.0, condition, negation(condition)),
    lambda condition, x, y: hull(x, y),
    gives=None,
    simplified=_chosen,
)

COMPARISONS = frozenset({less, less_equal, equal})


def is_nan(x: Number) -> Truth:
    return negation(equal(x, x))


def is_finite(x: Number) -> Truth:
    return less(absolute(x), math.inf)


def clamp(x: Number, low: Number, high: Number) -> Number:
    """NaN stays NaN."""
    return minimum(high, maximum(low, x))


def fold(combine: Callable[[Any, Any], Any], values: Iterable[Any], empty: Any = 0.0) -> Any:
    """Combine neighbours pairwise: the chain of dependent operations is short, and so is a sum's rounding error."""
    level = list(values)
    while len(level) > 1:
        level = [*map(combine, level[::2], level[1::2]), *level[len(level) & ~1 :]]
    return level[0] if level else empty


def some(conditions: Iterable[Truth]) -> Truth:
    return cast(Truth, fold(lambda x, y: x | y, conditions, False))


def total(values: Iterable[Number]) -> Number:
    return cast(Number, fold(lambda x, y: x + y, values))


def fused_total(values: Iterable[Number]) -> Number:
    """Adds as `total` does, but a traced product joins the sum by `multiply_add`."""

    def joined(so_far: Number, value: Number) -> Number:
        is_product = isinstance(value, Node) and value.operation is multiply
        return multiply_add(*cast(Node, value).operands, so_far) if is_product else so_far + value

    listed = list(values)
    return total(reduce(joined, listed[start : start + CHAIN]) for start in range(0, len(listed), CHAIN))


def over(formula: Callable[..., Number], *arrays: ArrayLike) -> NDArray[np.float64]:
    """A formula with no loops, computed at once for every element."""
    known = np.broadcast_arrays(*(np.asarray(array, dtype=float) for array in arrays))
    with np.errstate(all="ignore"):
        return np.broadcast_to(np.asarray(formula(*known), dtype=float), known[0].shape)
