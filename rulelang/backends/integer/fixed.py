"""Fixed-point arithmetic, written in the graph's own operations.

Every node holds a whole number that a double holds exactly. So any back end runs the very sums that the C will do, and
the graph's range analysis proves that none overflows.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.integer.curves import FEW_LINES, FRACTION_SHIFT, Fit, even, lines
from rulelang.stdlib.graph import Node, Number, Truth, clamp, equal, floor, maximum, minimum, negation, select
from rulelang.stdlib.graph.flow import ranges
from rulelang.stdlib.graph.nodes import Bounds, Constant, active_graph
from rulelang.stdlib.graph.operations import add, subtract


class Inexpressible(Exception):
    """Its message completes the sentence "It can't be written in integers: ..."."""


class Fixed(NamedTuple):
    """Stands for `raw / 2 ** shift`."""

    raw: Number
    shift: int


Value: TypeAlias = Fixed | float  # A constant is rounded only where it is used, to the digits that fit there.


class Curve(NamedTuple):
    """A function to be tabulated, in units of `2 ** -shift`, to within `tolerance` of those."""

    function: Callable[[NDArray[np.float64]], Any]
    shift: int
    tolerance: float
    has_corners: bool = False


def shift_for(size: float, bits: int) -> int:
    """The largest at which a number of this size is below `2 ** bits`."""
    return bits - math.frexp(size)[1]


def _joined(operation: Callable[[Number, Number], Number], a: Number, b: Number) -> Number:
    """A term that is mostly 0 is skipped, together with its addition."""
    if isinstance(b, Node) and b.operation is select:
        condition, term, other = b.operands
        if isinstance(other, Constant) and other.value == 0:
            return select(condition, operation(a, term), a)
    return operation(a, b)


class Arithmetic:
    """A factor keeps `bits` binary digits, and any other value twice as many."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.bounds: dict[Node, Bounds] = {}
        self.fits: dict[int, Fit] = {}  # by the identity of the table that a lookup reads
        self.fractions: dict[Node, tuple[Node, Node]] = {}  # quotients from 0 to 1, with their parts and wholes

    def span(self, raw: Number) -> tuple[float, float]:
        if not isinstance(raw, Node):
            return raw, raw
        if raw not in self.bounds:
            for each in raw.operands:
                self.span(each)
            given = {each: self.bounds[each] for each in raw.operands}
            self.bounds[raw] = ranges({raw: raw.operands}, given)(raw)
        return self.bounds[raw][:2]

    def extent(self, x: Value) -> tuple[float, float]:
        if not isinstance(x, Fixed):
            return x, x
        low, high = self.span(x.raw)
        return math.ldexp(low, -x.shift), math.ldexp(high, -x.shift)

    def size(self, x: Value) -> float:
        return max(map(abs, self.extent(x)))

    def at(self, x: Value, shift: int) -> Number:
        """The nearest whole number of these units."""
        if not isinstance(x, Fixed):
            if not math.isfinite(x):
                cause = "`nan`" if math.isnan(x) else "`inf`, or divides by 0"
                raise Inexpressible(f"a formula of it uses {cause}; integers hold only finite numbers")
            return float(round(math.ldexp(x, shift)))
        if self.size(x) < math.ldexp(0.5, -shift):
            return 0.0
        step = 2.0 ** abs(x.shift - shift)
        return x.raw * step if shift >= x.shift else floor((x.raw + step / 2) / step)

    def narrowed(self, x: Value, bits: int) -> Fixed:
        shift = shift_for(self.size(x), bits)
        if isinstance(x, Fixed):
            shift = min(shift, x.shift)
        elif math.isfinite(x):  # Its last zeros are dropped, so that whole numbers stay small.
            raw = round(math.ldexp(x, shift))
            shift = shift - (raw & -raw).bit_length() + 1 if raw else -1000
        return Fixed(self.at(x, shift), shift)

    def aligned(self, x: Value, y: Value) -> tuple[Number, Number, int]:
        finest = max(
            self.narrowed(each, 2 * self.bits if isinstance(each, Fixed) else self.bits).shift for each in (x, y)
        )
        shift = min(finest, shift_for(max(self.size(x), self.size(y)), 2 * self.bits - 1))
        return self.at(x, shift), self.at(y, shift), shift

    def add(self, x: Value, y: Value) -> Value:
        if math.inf in (self.size(x), self.size(y)):
            return self.extent(x)[0] + self.extent(y)[0]
        a, b, shift = self.aligned(x, y)
        return Fixed(_joined(add, a, b), shift)

    def subtract(self, x: Value, y: Value) -> Value:
        if math.inf in (self.size(x), self.size(y)):
            return self.extent(x)[0] - self.extent(y)[0]
        a, b, shift = self.aligned(x, y)
        return Fixed(_joined(subtract, a, b), shift)

    def negate(self, x: Fixed) -> Value:
        return Fixed(0.0 - x.raw, x.shift)

    def absolute(self, x: Fixed) -> Value:
        return Fixed(abs(x.raw), x.shift)

    def multiply(self, x: Value, y: Value) -> Value:
        a, b = self.narrowed(x, self.bits), self.narrowed(y, self.bits)
        return Fixed(a.raw * b.raw, a.shift + b.shift) if self.size(a) and self.size(b) else 0.0

    def multiply_add(self, x: Value, y: Value, z: Value) -> Value:
        return self.add(self.multiply(x, y), z)

    def divide(self, x: Value, y: Value) -> Value:
        if not isinstance(y, Fixed):
            return self.multiply(x, 1 / y if y else math.inf)
        if isinstance(x, Fixed) and (fraction := self._fraction(x, y)):
            return fraction
        y = self.narrowed(y, self.bits + 1)
        shift = shift_for(self.size(x), min(2 * self.bits + 1, 51))
        top, (low, high) = self.at(x, shift), self.span(y.raw)
        if low < 0 < high:
            raise Inexpressible("it divides by a number that may pass through 0")
        top, bottom = (0.0 - top, 0.0 - y.raw) if low < 0 else (top, y.raw)
        return Fixed(floor(top / maximum(bottom, 1.0)), shift - y.shift)

    def _fraction(self, x: Fixed, y: Fixed) -> Fixed | None:
        """The quotient, if it has the form `min(part, whole) / whole`."""
        part = x.raw
        if not (isinstance(part, Node) and part.operation is minimum and y.raw in part.operands and x.shift == y.shift):
            return None
        if self.span(part)[0] < 0 or self.span(y.raw)[1] >= 2**15:
            return None
        graph = active_graph()
        whole = graph.node(maximum(y.raw, 1.0))
        raw = graph.node(floor(part * 2.0**FRACTION_SHIFT / whole))
        self.fractions[raw], self.bounds[raw] = (part, whole), Bounds(0, 2**FRACTION_SHIFT, True, False)
        return Fixed(raw, FRACTION_SHIFT)

    def floor(self, x: Fixed) -> Value:
        return x if x.shift <= 0 else Fixed(floor(x.raw / 2.0**x.shift), 0)

    def minimum(self, x: Value, y: Value) -> Value:
        return self._extreme(minimum, x, y)

    def maximum(self, x: Value, y: Value) -> Value:
        return self._extreme(maximum, x, y)

    def _extreme(self, pick: Callable[[Number, Number], Number], x: Value, y: Value) -> Value:
        for lower, upper in ((x, y), (y, x)):
            if self.extent(lower)[1] <= self.extent(upper)[0]:
                return lower if pick is minimum else upper
        a, b, shift = self.aligned(x, y)
        return Fixed(pick(a, b), shift)

    def select(self, condition: Truth, x: Any, y: Any) -> Any:
        if not isinstance(condition, Node):
            return x if condition else y
        if x == y:
            return x
        if isinstance(x, bool | Node):
            return select(condition, x, y)
        a, b, shift = self.aligned(x, y)
        return Fixed(select(condition, a, b), shift)

    def less(self, x: Value, y: Value) -> Truth:
        """A comparison with a constant is exact."""
        (least, most), (low, high) = self.extent(x), self.extent(y)
        if not (most >= low and least < high):  # Nothing is less or more than a constant NaN.
            return most < low
        if isinstance(x, Fixed) and not isinstance(y, Fixed):
            return x.raw < math.ceil(math.ldexp(y, x.shift))
        if isinstance(y, Fixed) and not isinstance(x, Fixed):
            return y.raw > math.floor(math.ldexp(x, y.shift))
        a, b, _ = self.aligned(x, y)
        return a is not b and a < b

    def less_equal(self, x: Value, y: Value) -> Truth:
        return negation(self.less(y, x))

    def equal(self, x: Value, y: Value) -> Truth:
        if not isinstance(x, Fixed):
            x, y = y, x
        if isinstance(x, Fixed) and not isinstance(y, Fixed):
            low, high = self.extent(x)
            return low <= y <= high and (raw := math.ldexp(y, x.shift)).is_integer() and equal(x.raw, raw)
        a, b, _ = self.aligned(x, y)
        return a is b or equal(a, b)

    def tabulated(self, curve: Curve, x: Value) -> Value:
        """By a few lines if those will do, or else by an even table, or else by many lines."""
        x = self.narrowed(x, 15)
        if self.span(x.raw)[1] - self.span(x.raw)[0] >= 2**15:
            x = self.narrowed(x, 14)
        low, high = self.span(x.raw)

        def wanted(raws: Any) -> NDArray[np.float64]:
            found = np.ldexp(np.asarray(curve.function(np.ldexp(raws, -x.shift)), float), curve.shift)
            if not (abs(found) < 2**14).all():
                raise Inexpressible("one of its functions has no finite value for a part of its argument's range")
            return np.asarray(found, float)

        exact = wanted(np.arange(low, high + 1))
        live = np.flatnonzero(abs(exact) >= 0.5)
        if not (live.size and isinstance(x.raw, Node)):
            return math.ldexp(exact[0], -curve.shift)
        # Most terms of a fuzzy block are 0 at any one time, and this test is all that those cost.
        is_live = self.less(math.ldexp(low + live[0] - 1, -x.shift), x)
        is_live &= self.less(x, math.ldexp(low + live[-1] + 1, -x.shift))
        is_live = is_live if curve.has_corners or exact[0] else x.raw > low
        place = x.raw - low
        fit = lines(np.where(abs(exact) < 0.5, 0.0, exact), 2.0, FEW_LINES * curve.has_corners)
        drop = max(math.frexp(high - low)[1] - 12, 0)
        while fit is None and drop >= -3 and (high - low) / 2.0**drop < 2**15:
            step, raws = 2.0**drop, np.arange(len(exact))
            knots = np.minimum(low + 256 * step * np.arange(math.ceil((high - low) / step / 256) + 1), high)
            tried = even(np.rint(wanted(knots)).astype(np.int64))
            if abs(tried.values[np.floor(raws / step + 0.5).astype(int)] - exact).max() <= curve.tolerance:
                fit, place = tried, self.at(Fixed(place, 0), -drop)
            drop -= 1
        if not (fit := fit or lines(exact, curve.tolerance, 256)):
            raise Inexpressible("one of its curves is too rough for a table")
        if fit.reader != "even" and fit.entries[0] > live[-1] and curve.has_corners:
            fit = fit._replace(entries=fit.entries[3:])  # The last line is never read.
        table = fit.values.astype(float)
        self.fits[id(table)] = fit
        graph = active_graph()
        value: Number = graph.lookup(table, graph.node(place))
        if table.min() < 0 <= exact.min():  # A line that follows a tail may dip below 0.
            value = maximum(value, 0.0)
        return Fixed(select(is_live, value, 0.0), curve.shift)

    def within(self, raw: Number, low: float, high: float) -> Number:
        least, most = self.span(raw)
        return raw if low <= least and most <= high else clamp(raw, low, high)
