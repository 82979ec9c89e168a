"""The weighted mean and standard deviation, for numbers of any size."""

import numpy as np
from numpy.typing import NDArray

ROUNDING = 8 * np.finfo(float).eps


def is_constant(values: NDArray[np.float64]) -> bool:
    """Shares that add up to 1 do so only to the last digit. Scaled up, that rounding would count as much as any input."""
    return bool(np.ptp(values) <= ROUNDING * abs(values).max())


def mean(values: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    return float(np.clip(np.average(values, weights=weights), values.min(), values.max()))  # a constant's is exact


def deviation(values: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    """Divided by their extent, the squares can't overflow."""
    if is_constant(values):
        return 0.0
    extent = np.ptp(values)
    return float(extent * np.sqrt(np.average(((values - mean(values, weights)) / extent) ** 2, weights=weights)))
