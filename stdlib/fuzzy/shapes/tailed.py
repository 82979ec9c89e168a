"""Curves that come ever closer to 0 without reaching it."""

import math
from abc import abstractmethod
from dataclasses import dataclass

from rulelang.stdlib.fuzzy.precision import by_precision
from rulelang.stdlib.fuzzy.shapes.base import Interval, Requirements, Shape, aside, edge, finite, onward
from rulelang.stdlib.graph import (
    Node,
    Number,
    Truth,
    clamp,
    divide,
    equal,
    exp,
    is_finite,
    log,
    maximum,
    minimum,
    power,
    select,
    sqrt,
    tanh,
)


def around(centre: Number, scale: Number, *steps: float) -> list[Number]:
    return [centre + sign * step * scale for step in steps for sign in (-1, 1)]


def _gaussian(distance: Number, sigma: Number) -> Number:
    """As 2^-z², with z in half-widths at half height, since machine code finds a power of 2 soonest."""
    z = distance * divide(1 / math.sqrt(math.log(4)), sigma)
    return exp(-math.log(2) * (z * z))


def _gaussian_shortfall(distance: Number, sigma: Number) -> Number:
    """1 - exp(-u) is tanh(u / 2) (1 + exp(-u))."""
    deviation = distance * divide(1.0, sigma)
    return tanh(0.25 * deviation * deviation) * (1 + _gaussian(distance, sigma))


def _deviation(degree: Number) -> Number:
    """How many sigmas from its centre a Gaussian has this degree."""
    return sqrt(abs(2 * log(degree)))


def _deviation_of_shortfall(shortfall: Number) -> Number:
    """The same for 1 less the degree. Where subtracting would lose digits, the logarithm is taken from its series."""
    series = shortfall * (1 + shortfall * (1 / 2 + shortfall * (1 / 3 + shortfall / 4)))
    return sqrt(2 * select(shortfall < by_precision(1e-3, 3e-2), series, -log(1 - shortfall)))


def _in_widths(distance: Number, width: Number) -> Number:
    """A product is quicker than a quotient, and will do if it makes one width exactly 1."""
    is_exact = isinstance(width, float) and width * divide(1.0, width) == 1
    return distance * divide(1.0, width) if is_exact else divide(distance, width)


def _power(x: Number, exponent: Number) -> Number:
    """Of an x that is at least 0. It is far quicker than `power`, which takes pains over the last digit."""
    if isinstance(exponent, Node):
        return select(equal(x, 0.0), power(0.0, exponent), exp(exponent * log(x)))
    if not (isinstance(exponent, float) and exponent.is_integer() and abs(exponent) <= 64) or 0 <= exponent <= 4:
        return power(x, exponent)
    if exponent < 0:
        return divide(1.0, _power(x, -exponent))
    root = _power(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


def _logistic(x: Number) -> Number:
    return 1 / (1 + exp(-x))


class Tailed(Shape):
    @abstractmethod
    def landmarks(self) -> list[Number]:
        """A tail has no joint, so only these tell how wide it is."""

    @property
    def has_tails(self) -> bool:
        return True


@dataclass(frozen=True)
class Peak(Tailed):
    """1 at `centre`, and falling to either side. The fields that a peak adds are widths or slopes."""

    centre: Number
    positions = ("centre",)

    def core(self) -> tuple[Number, Number]:
        return self.centre, self.centre

    def joints(self) -> list[Number]:
        return [self.centre]

    @abstractmethod
    def distance_to(self, degree: Number) -> Number:
        """How far from the centre it has this degree."""

    def place_of(self, degree: Number, start: Number, end: Number) -> Number:
        return aside(self.centre, self.distance_to(degree), start, end)


@dataclass(frozen=True)
class Gaussian(Peak):
    """The normal curve: 1 at `centre`, with standard deviation `sigma`."""

    sigma: Number

    def membership(self, x: Number) -> Number:
        return _gaussian(x - self.centre, self.sigma)

    def shortfall(self, x: Number) -> Number:
        return _gaussian_shortfall(x - self.centre, self.sigma)

    def place_of_shortfall(self, shortfall: Number, start: Number, end: Number) -> Number:
        return aside(self.centre, abs(self.sigma) * _deviation_of_shortfall(shortfall), start, end)

    def distance_to(self, degree: Number) -> Number:
        return abs(self.sigma) * _deviation(degree)

    def requirements(self) -> Requirements:
        yield finite(self)
        yield abs(self.sigma) > 0, "its sigma can't be 0"

    def landmarks(self) -> list[Number]:
        return around(self.centre, self.sigma, 2, 7)


class HalfGaussian(Gaussian):
    """Half a normal curve that rises to 1 at `centre` and stays there. If `sigma` is negative, it falls from there."""

    def membership(self, x: Number) -> Number:
        return select((x - self.centre) * self.sigma > 0, 1.0, super().membership(x))

    def shortfall(self, x: Number) -> Number:
        return select((x - self.centre) * self.sigma > 0, 0.0, super().shortfall(x))

    def core(self) -> tuple[Number, Number]:
        return onward(self.centre, self.sigma > 0)

    def inverse(self, degree: Number) -> Number:
        return self.centre - self.sigma * _deviation(degree)


@dataclass(frozen=True)
class Bell(Peak):
    """1 at `centre` and 0.5 at `width` to either side; a greater `slope` makes the sides steeper."""

    width: Number
    slope: Number

    def membership(self, x: Number) -> Number:
        return 1 / (1 + _power(abs(_in_widths(x - self.centre, self.width)), 2 * self.slope))

    def shortfall(self, x: Number) -> Number:
        return Bell(self.centre, self.width, -self.slope).membership(x)

    def place_of_shortfall(self, shortfall: Number, start: Number, end: Number) -> Number:
        return Bell(self.centre, self.width, -self.slope).place_of(shortfall, start, end)

    def distance_to(self, degree: Number) -> Number:
        return abs(self.width) * _power(divide(1 - degree, degree), divide(0.5, self.slope))

    def requirements(self) -> Requirements:
        yield finite(self)
        yield abs(self.width) > 0, "its width can't be 0"

    def landmarks(self) -> list[Number]:
        return around(self.centre, self.width, 1, 4)


@dataclass(frozen=True)
class Spike(Peak):
    """A sharp peak at `centre`, which has nearly died away at half the `width` to either side."""

    width: Number

    def membership(self, x: Number) -> Number:
        return exp(-abs((x - self.centre) * divide(10.0, self.width)))

    def distance_to(self, degree: Number) -> Number:
        return abs(0.1 * self.width * log(degree))

    def requirements(self) -> Requirements:
        yield finite(self)
        yield abs(self.width) > 0, "its width can't be 0"

    def landmarks(self) -> list[Number]:
        return around(self.centre, self.width, 0.4, 2.5)


@dataclass(frozen=True)
class Gaussian2(Tailed):
    """1 from `left_centre` to `right_centre`, with half a normal curve on each side."""

    left_centre: Number
    left_sigma: Number
    right_centre: Number
    right_sigma: Number
    positions = ("left_centre", "right_centre")

    def membership(self, x: Number) -> Number:
        left = minimum(0.0, x - self.left_centre) * divide(1.0, self.left_sigma)
        right = maximum(0.0, x - self.right_centre) * divide(1.0, self.right_sigma)
        return exp(-0.5 * (left * left + right * right))

    def shortfall(self, x: Number) -> Number:
        left = _gaussian_shortfall(minimum(0.0, x - self.left_centre), self.left_sigma)
        return left + (1 - left) * _gaussian_shortfall(maximum(0.0, x - self.right_centre), self.right_sigma)

    def requirements(self) -> Requirements:
        yield finite(self)
        yield (abs(self.left_sigma) > 0) & (abs(self.right_sigma) > 0), "its sigmas can't be 0"

    def core(self) -> tuple[Number, Number]:
        # Swapped centres make a single, lower peak between them.
        left, right = self.left_sigma * self.left_sigma, self.right_sigma * self.right_sigma
        peak = self.left_centre + (self.right_centre - self.left_centre) * divide(left, left + right)
        return minimum(self.left_centre, peak), maximum(self.right_centre, peak)

    def joints(self) -> list[Number]:
        return [self.left_centre, *self.core(), self.right_centre]

    def place_of(self, degree: Number, start: Number, end: Number) -> Number:
        return self._place_of(degree, _deviation(degree), start, end)

    def place_of_shortfall(self, shortfall: Number, start: Number, end: Number) -> Number:
        return self._place_of(1 - shortfall, _deviation_of_shortfall(shortfall), start, end)

    def _place_of(self, degree: Number, deviation: Number, start: Number, end: Number) -> Number:
        middle = (start + end) / 2
        left = self.left_centre - abs(self.left_sigma) * deviation
        place = select(middle < self.left_centre, left, self.right_centre + abs(self.right_sigma) * deviation)
        return self._searched_within((self.right_centre, self.left_centre), place, degree, start, end)

    def landmarks(self) -> list[Number]:
        sides = (self.left_centre, -abs(self.left_sigma)), (self.right_centre, abs(self.right_sigma))
        return [centre + step * sigma for centre, sigma in sides for step in (2, 7)]


@dataclass(frozen=True)
class Sigmoid(Tailed):
    """An S-curve that is 0.5 at `centre`. It rises if `slope` is positive, and falls if it is negative."""

    centre: Number
    slope: Number
    positions = ("centre",)

    def membership(self, x: Number) -> Number:
        return _logistic(self.exponent(x))

    def shortfall(self, x: Number) -> Number:
        return _logistic(-self.exponent(x))

    def place_of_shortfall(self, shortfall: Number, start: Number, end: Number) -> Number:
        return self.inverse_given(1 - shortfall, shortfall)

    def exponent(self, x: Number) -> Number:
        return select(equal(self.slope, 0.0) & equal(x, x), 0.0, self.slope * (x - self.centre))

    def scale(self) -> Number:
        return select(equal(self.slope, 0.0), 0.0, divide(1.0, self.slope))

    def core(self) -> tuple[Number, Number]:
        return onward(self.centre + 4 * self.scale(), self.slope > 0)

    def joints(self) -> list[Number]:
        return [self.centre]

    def landmarks(self) -> list[Number]:
        return around(self.centre, self.scale(), 4, 25)

    @property
    def is_monotonic(self) -> bool:
        return self.slope != 0

    def inverse(self, degree: Number) -> Number:
        return self.inverse_given(degree, 1 - degree)

    def inverse_given(self, degree: Number, shortfall: Number) -> Number:
        return self.centre + self.scale() * log(divide(degree, shortfall))


@dataclass(frozen=True)
class _TwoSigmoids(Tailed):
    left_centre: Number
    left_slope: Number
    right_centre: Number
    right_slope: Number
    positions = ("left_centre", "right_centre")

    def _sides(self) -> tuple[Sigmoid, Sigmoid]:
        return Sigmoid(self.left_centre, self.left_slope), Sigmoid(self.right_centre, self.right_slope)

    def _reach(self) -> tuple[Number, Number]:
        """Beyond these, neither sigmoid bends."""
        margin = 40 * maximum(*(abs(side.scale()) for side in self._sides()))
        first, last = minimum(self.left_centre, self.right_centre), maximum(self.left_centre, self.right_centre)
        return first - margin, last + margin

    def _log_steepness(self, side: Sigmoid, x: Number) -> Number:
        """In logarithms, because the top of a wide shape is level to within less than the smallest float."""
        distance = abs(side.exponent(x))
        return log(abs(side.slope)) - distance - 2 * log(1 + exp(-distance))

    def core(self) -> tuple[Number, Number]:
        middle = (self.left_centre + self.right_centre) / 2
        return middle, middle

    def landmarks(self) -> list[Number]:
        return [x for side in self._sides() for x in (side.centre, *side.landmarks())]


class SigmoidDifference(_TwoSigmoids):
    """The gap between two sigmoids: a hump from `left_centre` to `right_centre`, if the slopes have one sign."""

    def membership(self, x: Number) -> Number:
        left, right = (side.exponent(x) for side in self._sides())
        sign = select(left + right > 0, -1.0, 1.0)  # the same gap, between two small numbers instead of two near 1
        return abs(_logistic(sign * left) - _logistic(sign * right))

    def joints(self) -> list[Number]:
        """The sigmoids cross at most once. On each side of that is a peak, where they are equally steep."""
        left, right = self._sides()
        first, last = self._reach()
        shift = divide(right.slope * (left.centre - right.centre), left.slope - right.slope)
        crossing = select(is_finite(shift), clamp(left.centre + shift, first, last), first)

        def left_is_steeper(x: Number) -> Number:
            return select(self._log_steepness(left, x) > self._log_steepness(right, x), 1.0, 0.0)

        at_crossing = left_is_steeper(crossing)
        peaks = (edge(lambda x: equal(left_is_steeper(x), at_crossing), crossing, end) for end in (first, last))
        return [crossing, *peaks]


class SigmoidExcess(SigmoidDifference):
    """As `sigmoid_difference`, but 0 where the right sigmoid is above the left."""

    def membership(self, x: Number) -> Number:
        left, right = (side.exponent(x) for side in self._sides())
        return select(left < right, 0.0, super().membership(x))

    def is_surely_positive(self, x: Number) -> Truth:
        left, right = (side.exponent(x) for side in self._sides())
        return left > right

    def support(self) -> list[Interval]:
        crossing, before, after = map(float, self.joints())
        low, high = (end if self.membership(x) > 0 else crossing for x, end in ((before, -math.inf), (after, math.inf)))
        return [(low, high)] if low < high else []


class SigmoidProduct(_TwoSigmoids):
    """Two sigmoids multiplied: a hump from `left_centre` to `right_centre`, if the first rises and the second falls."""

    def membership(self, x: Number) -> Number:
        left, right = self._sides()
        return left.membership(x) * right.membership(x)

    def joints(self) -> list[Number]:
        left, right = self._sides()

        def pull(side: Sigmoid, x: Number) -> Number:
            """The logarithm of the size of the derivative of the side's logarithm."""
            exponent = side.exponent(x)
            return log(abs(side.slope)) - maximum(0.0, exponent) - log(1 + exp(-abs(exponent)))

        def rises(x: Number) -> Truth:
            return (pull(left, x) - pull(right, x)) * left.slope > 0

        return [edge(rises, *self._reach())]


@dataclass(frozen=True)
class Concave(Tailed):
    """A hyperbola that is 0.5 at `inflection`, reaches 1 at `end`, rising or falling, and stays there."""

    inflection: Number
    end: Number

    def membership(self, x: Number) -> Number:
        return 1 / (1 + maximum(0.0, divide(self.end - x, self.end - self.inflection)))

    def requirements(self) -> Requirements:
        yield finite(self)
        yield abs(self.end - self.inflection) > 0, "its inflection and its end must differ"

    def core(self) -> tuple[Number, Number]:
        return onward(self.end, self.inflection < self.end)

    def joints(self) -> list[Number]:
        return [self.end]

    def landmarks(self) -> list[Number]:
        return [self.inflection]

    def inverse(self, degree: Number) -> Number:
        return self.end - (self.end - self.inflection) * (divide(1.0, degree) - 1)
