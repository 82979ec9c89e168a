"""Rounding, so that the numbers in a saved model or a message are short enough to read."""

import math

import numpy as np
from numpy.typing import NDArray


def significant(number: float, digits: int) -> float:
    """To so many significant digits."""
    return float(f"{number:.{digits}g}")


def digits_within(number: float, width: float, least: int = 6) -> int:
    """The significant digits that place a number within a range so wide: more if the range is narrow and far from 0."""
    if not 0 < width < abs(number) < math.inf:
        return least
    return min(15, max(least, 4 + int(math.log10(abs(number)) - math.log10(width))))


def to_decimals(values: NDArray[np.float64], decimals: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each to its own count of decimals. Powers of ten are exact only from 1 up, so it divides or multiplies by one."""
    up, down = 10.0 ** np.maximum(decimals, 0), 10.0 ** np.maximum(-decimals, 0)
    return np.asarray(np.rint(values * up / down) * down / up)
