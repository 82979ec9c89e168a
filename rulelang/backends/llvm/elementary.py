"""Elementary functions as straight code on lanes. One number takes the same steps, so it gets the same bits."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from rulelang.backends.llvm.turns import Turns
from rulelang.backends.llvm.writer import INTEGER, NUMBER, Operand, Value

ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, and leaves that in the low bits
BIAS, FRACTION_BITS = 1023, 52
HEADROOM = 61  # octaves that keep the scale of a subnormal result normal
LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first times an exponent is exact
HALF_PI = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21)  # the first two have 33 bits
TWO_THIRDS_LOW = 2.0**-53 / 3  # what 2 / 3 loses in rounding

EXP_SERIES = [1 / math.factorial(n) for n in range(2, 14)]  # of (e^r - 1 - r) / r²
# Chebyshev's interpolant of the same for |r| <= log 2 / 2, which is within a seventh of the last digit of e^r.
SHORT_EXP_SERIES = (
    0.5000000000000001, 0.16666666666666669, 0.041666666666624136, 0.008333333333330063, 0.001388888891720967,
    0.00019841269863050506, 2.4801521302241082e-05, 2.7557268464831627e-06, 2.7620085455018414e-07, 2.510038319586702e-08,
)  # fmt: skip
# Chebyshev's interpolant of (2 atanh s - 2s) / s³ in s², for the s of `log`.
LOG_SERIES = (
    0.666666666666667, 0.39999999999899505, 0.28571428625975487, 0.2222221113479508, 0.18182889125261723,
    0.15331721600556042, 0.14616449685043406,
)  # fmt: skip
# r odd / even is tanh(r log 2 / 2) for |r| <= 1/2, to a thirtieth of the last digit. Both are in r², and `even` is monic.
HALVING_EVEN = (4368.211481512065, 233.18420261756)
HALVING_ODD = (1513.9067362498347, 20.202065112551868, 0.023093349188131034)
# Chebyshev's interpolant of ((1 + 2x) e^(x²) erfc x - 1) / u, where u = x / (x + 4), in powers of 2u - 1.
ERFC_SERIES = (
    0.465990237251105, -0.74523247093223, 0.7759917751374706, -0.639797666628088, 0.4377195345554054,
    -0.25025386455861987, 0.11759313293615666, -0.043258101862187856, 0.010862633719484172, -0.0007986937611710314,
    -0.0007168525986574659, 0.0003183392567932194, -1.709698433160605e-05, -3.170193913047877e-05,
    9.261266844108728e-06, 2.160452607951487e-06, -1.5794667835112953e-06, -7.716946197875483e-08,
    2.3403054383717187e-07, -5.258293676842252e-09, -3.463549040215791e-08, -6.595748096520368e-10,
    4.166126912371223e-09, 8.192805981434746e-10,
)  # fmt: skip

_multiply_add = Value.multiply_add


def from_library(name: str, *operands: Value) -> Value:
    """A function of C's maths library, called lane by lane."""
    writer = operands[0].writer
    writer.declarations.add(f"declare double @{name}({', '.join([NUMBER] * len(operands))}) nobuiltin nounwind")
    if not any(operand.wide for operand in operands):
        return writer.call(name, False, *operands)

    def each_lane(*vectors: Value) -> Value:
        lanes = [[writer.lane(vector, lane) for vector in vectors] for lane in range(writer.lanes)]
        return writer.vector([writer.call(name, False, *numbers) for numbers in lanes])

    return writer.outlined(f"library.{name}", each_lane, *operands)


def exp(x: Value) -> Value:
    writer = x.writer
    vanishes = x < -746.0  # kept out of the arithmetic, since underflow is slow on some processors
    rounded, r = _in_octaves(writer.select(vanishes, 0.0, writer.minimum(710.0, x)))
    # Horner's rule on pairs of terms takes fewer products than Estrin's scheme, and is not much longer.
    square = r * r
    pairs = [
        _multiply_add(r, high, low) for low, high in zip(SHORT_EXP_SERIES[::2], SHORT_EXP_SERIES[1::2], strict=True)
    ]
    excess = reduce(lambda so_far, pair: _multiply_add(so_far, square, pair), [*reversed(pairs), r])
    return writer.select(vanishes, 0.0, _scaled(excess + 1.0, rounded))


def halved(times: Value) -> Value:
    """2^-times, for a number that is not negative, as 2^-k (even - odd) / (even + odd) in the remainder r."""
    lift = BIAS + HEADROOM
    times = times.writer.minimum(float(lift), times)  # There the scale's bits are those of 0.
    rounded = times.writer.value(ROUNDER + lift) - times
    r = times + (rounded - (ROUNDER + lift))
    square = r * r
    even = _multiply_add(square + HALVING_EVEN[1], square, HALVING_EVEN[0])
    odd = _multiply_add(_multiply_add(square, HALVING_ODD[2], HALVING_ODD[1]), square, HALVING_ODD[0])
    divisor = _number(_bits(_multiply_add(r, odd, even)) + (HEADROOM << FRACTION_BITS))  # times 2^HEADROOM
    return _multiply_add(-r, odd, even) * _power_of_two(_bits(rounded)) / divisor


def tanh(x: Value) -> Value:
    """(e^2x - 1) / (e^2x + 1)"""
    rounded, remainder = _in_octaves(x.writer.minimum(20.0, abs(x)) * 2.0)
    scale = _power_of_two(_bits(rounded) + BIAS)
    grown = _multiply_add(scale, _small_expm1(remainder), scale - 1.0)
    return x.writer.intrinsic("copysign", grown / (grown + 2.0), x)


def log(x: Value, is_normal: bool = False) -> Value:
    """With x = 2^k (1 + f) and s = f / (2 + f), log x = k log 2 + 2 atanh s, in which 2s = f - sf.

    An x that `is_normal` is sure to be positive, finite and not subnormal.
    """
    writer = x.writer
    exponent, f = _exponent_and_excess(x, is_normal)
    s = f / (f + 2.0)
    square, half_f_squared = s * s, f * f * 0.5
    series = square * _polynomial(square, LOG_SERIES)
    correction = half_f_squared - _multiply_add(s, half_f_squared + series, exponent * LN2_LOW)
    ordinary = _multiply_add(exponent, LN2_HIGH, f - correction)
    if is_normal:
        return ordinary
    not_positive = writer.select(x.equals(0.0), -math.inf, math.nan)
    return writer.select(x > 0.0, writer.select(x < math.inf, ordinary, x), not_positive)


def erfc(x: Value) -> Value:
    writer = x.writer
    size = writer.minimum(28.0, abs(x))
    u = size / (size + 4.0)
    scaled = _multiply_add(u, _polynomial(_multiply_add(u, 2.0, -1.0), ERFC_SERIES), 1.0) / (size * 2.0 + 1.0)
    head = _number(_bits(size) & -(2**27))  # short enough that its square is exact
    rounded, remainder = _in_octaves(-head * head, (head - size) * (head + size))
    vanishes = size > 27.3
    tail = _multiply_add(scaled, _small_expm1(remainder), scaled)
    tail = _scaled(writer.select(vanishes, 0.0, tail), rounded)
    return writer.select(x < 0.0, -tail + 2.0, tail)


def power(x: Value, y: Value) -> Value:
    """e^(y log x), carried in pairs of numbers so that a result that a float can hold, like 10^5, is exact."""
    writer = x.writer
    if not writer.fuses:
        return from_library("pow", x, y)
    logarithm, logarithm_low = _long_log(x)
    product, product_low = _exact_product(y, logarithm)
    vanishes, overflows = (product < -746.0) | x.equals(0.0), product > 710.0
    extreme = vanishes | overflows
    rounded = _multiply_add(writer.select(extreme, 0.0, product), 1 / math.log(2), ROUNDER)
    octaves = rounded - ROUNDER
    r, r_low = _exact_sum(
        _multiply_add(octaves, -LN2_HIGH, product),
        _multiply_add(octaves, -LN2_LOW, _multiply_add(y, logarithm_low, product_low)),
    )
    head, head_low = _exact_sum(writer.value(1.0), r)
    tail = _multiply_add(r * r, _polynomial(r, EXP_SERIES), _multiply_add(r_low, head, head_low))
    result = writer.select(vanishes, 0.0, writer.select(overflows, math.inf, _scaled(head + tail, rounded)))
    ordinary = (_bits(x) > -1) & (x < math.inf) & (abs(y) < math.inf) & ((x > 0.0) | (y > 0.0))
    return unless_rare(~ordinary, result, lambda: from_library("pow", x, y))


def sin(x: Value) -> Value:
    sine = x.writer.select(x.equals(0.0), x, _turned_sine(x, 0))
    return unless_rare(abs(x) > 1e5, sine, lambda: from_library("sin", x))


def cos(x: Value) -> Value:
    return unless_rare(abs(x) > 1e5, _turned_sine(x, 1), lambda: from_library("cos", x))


FORMULAS: dict[str, Callable[..., Value]] = {each.__name__: each for each in (exp, tanh, log, erfc, power, sin, cos)}


def unless_rare(is_rare: Value, result: Value, otherwise: Callable[[], Value]) -> Value:
    """`result` in the ordinary lanes. The other value is computed only if some lane needs it."""
    writer = result.writer
    with Turns(writer, writer.anywhere(is_rare), 1, [(result, result.wide)], is_rare=True) as once:
        once.updated = [writer.select(is_rare, otherwise(), result)]
    return once.finals[0]


def _turned_sine(x: Value, quarters: int) -> Value:
    """sin(x + quarters π/2)"""
    writer = x.writer
    rounded = _multiply_add(x, 2 / math.pi, ROUNDER)
    back = -rounded + ROUNDER
    r, low = _exact_sum(_multiply_add(back, HALF_PI[0], x), back * HALF_PI[1])
    r, low = _exact_sum(r, _multiply_add(back, HALF_PI[2], low))
    square = r * r
    odd = _polynomial(square, [(-1) ** n / math.factorial(2 * n + 1) for n in range(1, 9)])
    even = _polynomial(square, [(-1) ** n / math.factorial(2 * n) for n in range(2, 9)])
    head, head_low = _exact_sum(writer.value(1.0), square * -0.5)
    sine = r + _multiply_add(r * square, odd, low * head)
    cosine = head + _multiply_add(square * square, even, head_low - r * low)
    quadrant = _bits(rounded) + quarters
    size = writer.select((quadrant & 1).equals(0), sine, cosine)
    return _number(_bits(size) ^ ((quadrant & 2) << 62))


def _long_log(x: Value) -> tuple[Value, Value]:
    """log x to about 65 bits, as k log 2 + 2s + s³ (2/3 + 2s²/5 + ...) with s as in `log`."""
    exponent, f = _exponent_and_excess(x)
    divisor, divisor_low = _exact_sum(x.writer.value(2.0), f)
    s = f / divisor
    s_low = _multiply_add(-s, divisor_low, _multiply_add(-s, divisor, f)) * _multiply_add(s, -0.5, 0.5)
    square, square_low = _exact_product(s, s)
    cube, cube_low = _exact_product(square, s)
    rest = square * _polynomial(square, [2 / (2 * n + 1) for n in range(2, 13)])
    series, series_low = _exact_sum(x.writer.value(2 / 3), rest)
    term, term_low = _exact_product(cube, series)
    term_low += cube * (series_low + TWO_THIRDS_LOW) + _multiply_add(square_low, s, cube_low) * series
    term_low += s_low * _polynomial(square, [2.0, 2.0, 2.0])  # the slope of 2 atanh s
    head, first_low = _exact_sum(exponent * LN2_HIGH, s * 2.0)
    head, second_low = _exact_sum(head, term)
    return _exact_sum(head, _multiply_add(exponent, LN2_LOW, first_low + second_low + term_low))


def _exact_sum(larger: Value, smaller: Value) -> tuple[Value, Value]:
    """The rounded sum, and what rounding lost."""
    total = larger + smaller
    return total, (larger - total) + smaller


def _exact_product(x: Value, y: Value) -> tuple[Value, Value]:
    product = x * y
    return product, x.writer.intrinsic("fma", x, y, -product)


def _in_octaves(x: Value, low: Value | None = None) -> tuple[Value, Value]:
    """k + ROUNDER and r, where x + low = k log 2 + r and |r| <= log 2 / 2."""
    rounded = _multiply_add(x, 1 / math.log(2), ROUNDER)
    octaves = rounded - ROUNDER
    head = _multiply_add(octaves, -LN2_HIGH, x)
    return rounded, _multiply_add(octaves, -LN2_LOW, head if low is None else head + low)


def _small_expm1(r: Value) -> Value:
    return _multiply_add(r * r, _polynomial(r, EXP_SERIES), r)


def _scaled(x: Value, rounded: Value) -> Value:
    """x 2^k, in two steps because 2^k itself may be out of range."""
    biased = _bits(rounded) + 2 * BIAS
    half = biased >> 1
    return x * _power_of_two(half) * _power_of_two(biased - half)


def _exponent_and_excess(x: Value, is_normal: bool = False) -> tuple[Value, Value]:
    """k and f, where x = 2^k (1 + f) and 1 + f lies between the roots of 1/2 and 2."""
    writer = x.writer
    one, root_half, rounder = np.array([1.0, math.sqrt(0.5), ROUNDER]).view(np.int64).tolist()
    subnormal = writer.value(False) if is_normal else x < 2.0**-1022  # LLVM folds what follows from a constant.
    shifted = _bits(x * writer.select(subnormal, 2.0**54, 1.0)) + (one - root_half)
    biased = _number((shifted >> FRACTION_BITS) | rounder)
    exponent = biased - writer.select(subnormal, ROUNDER + BIAS + 54, ROUNDER + BIAS)
    return exponent, _number((shifted & (2**FRACTION_BITS - 1)) + root_half) - 1.0


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Lowest power first. Estrin's scheme, whose chain of dependent operations is short."""
    terms: list[Operand] = list(coefficients)
    while True:
        pairs = [_multiply_add(x, high, low) for low, high in zip(terms[::2], terms[1::2], strict=False)]
        if len(terms) == 2:
            return pairs[0]
        terms, x = [*pairs, *terms[2 * len(pairs) :]], x * x


def _power_of_two(biased_exponent: Value) -> Value:
    return _number(biased_exponent << FRACTION_BITS)


def _bits(x: Value) -> Value:
    return x.cast("bitcast", INTEGER)


def _number(bits: Value) -> Value:
    return bits.cast("bitcast", NUMBER)
