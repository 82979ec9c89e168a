"""Round numbers to try inside a stretch of an input, and how points and stretches are written."""

import math
import shlex

from rulelang.formats.fuzzy.shapes import EVERYWHERE
from rulelang.ir.display import date_text
from rulelang.stdlib.digits import significant
from rulelang.stdlib.fuzzy.coverage import Stretch
from rulelang.stdlib.fuzzy.system import Variable
from rulelang.support.wording import listing, number_text

_MOST_DAYS = 700_000  # from 1970, that a date can show


def argument_text(variable: Variable, x: float) -> str:
    return f"{variable.name}={variable.labels[int(x)] if variable.labels else _text(variable, x)}"


def _text(variable: Variable, x: float) -> str:
    return date_text(x) if variable.is_date and abs(x) < _MOST_DAYS else number_text(x)


def shell_word(text: str) -> str:
    """Quotes the text if a shell needs that. Letters of any alphabet need no quotes."""
    return text if all(letter.isalnum() or letter in "=.+-_:" for letter in text) else shlex.quote(text)


def excess(variable: Variable, x: float) -> float:
    """How far outside its range, in widths of that."""
    low, high = variable.range or EVERYWHERE
    return max(low - x, x - high, 0.0) / (high - low if math.isfinite(high - low) else 1.0)


def nearest_to_range(variable: Variable, side: Stretch) -> float:
    """A round number in the stretch: outside the range only if all of it is, and then not far."""
    low, high = variable.range or EVERYWHERE
    step = max((high - low if math.isfinite(high - low) else 1.0) / 10, min(abs(side.low), abs(side.high)) / 100)
    if side.high <= low and side.low < side.high - step:
        return round_point(side._replace(low=side.high - step))
    if side.low >= high and side.high > side.low + step:
        return round_point(side._replace(high=side.low + step))
    if side.low < high and side.high > low:
        return round_point(Stretch(max(side.low, low), min(side.high, high), True, True))
    return round_point(side)


def part_way(variable: Variable, side: Stretch, share: float) -> float:
    if variable.labels:
        return float(round(side.low + share * (side.high - side.low)))
    if not math.isfinite(side.high - side.low):
        return round_point(side)
    step = (side.high - side.low) / 2000
    place = side.low + float(share) * (side.high - side.low)
    return round_point(Stretch(place - step, place + step, True, True))


def round_point(side: Stretch) -> float:
    """A number of few digits near the middle."""
    rounded = (significant(side.middle, digits) for digits in range(2, 18))
    return next((x for x in rounded if side.low < x < side.high), side.low if side.has_low else side.high)


def bounds_text(variable: Variable, side: Stretch) -> str:
    if variable.labels:
        return f"{variable.name} is {listing(variable.labels[int(side.low) : int(side.high) + 1], 'or')}"
    if side.low == side.high:
        return f"{variable.name} == {_text(variable, side.low)}"
    low = f"{_text(variable, side.low)} <{'=' * side.has_low} " * (side.low > EVERYWHERE[0])
    high = f" <{'=' * side.has_high} {_text(variable, side.high)}" * (side.high < EVERYWHERE[1])
    return low + variable.name + high
