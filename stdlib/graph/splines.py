"""Tables of piecewise polynomials, as operations."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
from numpy.typing import NDArray

from rulelang.stdlib.graph.nodes import Bounds, Number, Operation


@dataclass(frozen=True, eq=False)
class Splines:
    """Curves with two values each, of an x from 0 up. Only the NumPy and native back ends run them."""

    curves: NDArray[np.intp]  # for each choice that a caller can make, since many are the same curve
    owners: NDArray[np.intp]  # the curve of each piece, in order
    starts: NDArray[np.float64]  # of each piece, in order from 0 for each curve
    coefficients: NDArray[np.float64]  # by piece, power of x - start, and value; the powers are even in number

    def __call__(self, choice: Number, x: Number) -> list[Number]:
        """The choice is clamped, as any index is."""
        return [each(choice, x) for each in self._operations]

    @cached_property
    def _operations(self) -> list["Spline"]:
        return [
            Spline(
                "spline", partial(self._value, part), partial(self._partials, part), _any, cost=20, of=self, part=part
            )
            for part in range(2)
        ]

    @cached_property
    def _slopes(self) -> "Splines":
        padded = np.pad(self.coefficients, [(0, 0), (0, 1), (0, 0)])
        return Splines(self.curves, self.owners, self.starts, polyder(padded, axis=1).astype(float))

    @cached_property
    def _keys(self) -> NDArray[Any]:
        """Complex numbers sort by their real parts first."""
        return self.owners + 1j * self.starts

    def _value(self, part: int, choice: Any, x: Any) -> Any:
        curve = self.curves[np.fmin(np.fmax(choice, 0), len(self.curves) - 1).astype(np.intp)]
        piece = np.searchsorted(self._keys, curve + 1j * np.fmin(np.fmax(x, 0), 1e300), "right") - 1
        return np.asarray(polyval(x - self.starts[piece], self.coefficients[piece, :, part].T, tensor=False))

    def _partials(self, part: int, _: Number, choice: Number, x: Number) -> tuple[Number, Number]:
        return 0.0, self._slopes(choice, x)[part]


def _any(*_: Bounds) -> Bounds:
    return Bounds()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Spline(Operation[Number]):
    """One of the two values."""

    of: Splines
    part: int

    def __post_init__(self) -> None:
        """Each table has operations of its own, so they are not listed by name."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _operation, (self.part, self.of.curves, self.of.owners, self.of.starts, self.of.coefficients)


def _operation(part: int, *arrays: Any) -> Spline:
    return Splines(*arrays)._operations[part]
