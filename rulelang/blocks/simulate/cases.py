"""A simulation's cases: what it varies, and the values and the noise that each case has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.simulate.wiring import Signal
from rulelang.ir.declarations import Draw
from rulelang.ir.display import display
from rulelang.stdlib.graph import LookupTable, Node, Number, floor, select
from rulelang.stdlib.graph.arrays import as_numpy

MOST_POOLED = 256  # draws for training, after which they come round again
POOLED_NUMBERS = 2**20  # in all of those, unless one draw has more
MOST_NOISE = 2**22  # numbers in a stream; past that, the cases' stretches of it overlap


@dataclass(frozen=True)
class Variation:
    """`values` are the ends of a range, or the members of a set."""

    signal: Signal
    shape: tuple[int, ...]
    values: tuple[float, ...]
    is_range: bool

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def corners(self) -> list[float]:
        return list(dict.fromkeys(self.values))

    def spread(self, count: int, random: np.random.Generator) -> NDArray[np.float64]:
        """A Latin hypercube: each element has one case in each of `count` equal parts of its range."""
        parts = random.permuted(np.tile(np.arange(count), (self.size, 1)), axis=1).T
        if not self.is_range:
            members = random.permutation(self.values)  # so that none is favoured when they don't divide the cases
            return np.take(members, parts, mode="wrap")
        low, high = self.values
        return np.asarray(low + (high - low) * (parts + random.random(parts.shape)) / count)


class Case(NamedTuple):
    """One case, known or traced. The default is that of a simulation with no others."""

    values: Mapping[Signal, Any] = {}
    noise_start: Number = 0.0  # its place in each stream of noise


@dataclass(frozen=True)
class Cases:
    """A case is a row of numbers: the elements of each variation, and then where its noise starts."""

    variations: tuple[Variation, ...]
    count: int
    is_drawn: bool  # else they are the corners

    @property
    def width(self) -> int:
        return sum(each.size for each in self.variations) + 1

    def noise_length(self, samples: int) -> int:
        """The model's own cases and the fresh ones each have a stretch to themselves."""
        return samples + self._stride(samples) * (2 * self.count - 1)

    def _stride(self, samples: int) -> int:
        return min(samples, MOST_NOISE // (2 * self.count))

    def rows(self, seed: int, samples: int, number: int) -> NDArray[np.float64]:
        """The cases of one draw, as rows. A variation has the same values whatever others there are."""
        if self.is_drawn:
            streams = (".".join(each.signal).encode() for each in self.variations)
            randoms = (np.random.default_rng([seed, number, *each]) for each in streams)
            values = [each.spread(self.count, random) for each, random in zip(self.variations, randoms, strict=True)]
        else:
            values = [np.array(list(product(*(each.corners for each in self.variations for _ in range(each.size)))))]
        starts = self._stride(samples) * (number * self.count + np.arange(self.count))
        if number > 1:
            starts = np.random.default_rng([seed, number]).integers(
                self.noise_length(samples) - samples, size=self.count
            )
        return np.column_stack([*values, starts]).astype(float)

    def drawn(self, seed: int, samples: int, draw: Draw) -> "Drawn":
        pool = max(1, min(MOST_POOLED, POOLED_NUMBERS // (self.count * self.width)))
        number = select(draw.number < 2, draw.number, draw.number - pool * floor((draw.number - 2) / pool))
        count = min(draw.count or self.count, self.count)
        if isinstance(number, Node):
            rows = np.vstack([self.rows(seed, samples, each) for each in range(2 + pool)])
            return Drawn(self, rows, number * self.count + draw.start, count)
        return Drawn(self, self.rows(seed, samples, int(number)), draw.start, count)

    def case(self, row: Sequence[Number]) -> Case:
        rest = iter(row)
        values = {
            each.signal: as_numpy(np.array(list(islice(rest, each.size)), object).reshape(each.shape))
            for each in self.variations
        }
        return Case(values, next(rest))


class Drawn:
    """The cases of one run: `count` of the rows, from `start`, which may be traced."""

    def __init__(self, cases: Cases, rows: NDArray[np.float64], start: Number, count: int) -> None:
        self.cases, self.count, self._rows, self._start = cases, count, rows, start
        self._columns = [LookupTable(each) for each in rows.T]

    @property
    def rows(self) -> NDArray[np.float64]:
        """The cases as rows. The draw must be known, and not traced."""
        assert not isinstance(self._start, Node)
        return self._rows.take(np.arange(self.count) + int(self._start), axis=0, mode="clip")

    def row(self, index: Number) -> list[Number]:
        return [each[self._start + index] for each in self._columns]

    def named(self, index: int) -> str:
        """Words such as "case 3 (gain = 1.2)". Cases count from 0, as the rows of a signal do."""
        values = self.cases.case(self.rows[index].tolist()).values
        listed = ", ".join(f"{'.'.join(name)} = {display(value, 4)}" for name, value in values.items())
        return f"case {index}" + f" ({listed})" * bool(listed)

    def varied(self) -> dict[Signal, Any]:
        """Each variation's values, with a row for each case. A matrix is laid out along that row."""
        ends = np.cumsum([0, *(each.size for each in self.cases.variations)]).tolist()
        if isinstance(self._start, Node):
            rows = np.array([self.row(float(index)) for index in range(self.count)], object)
        else:
            rows = self.rows
        return {
            each.signal: as_numpy(rows[:, start : start + each.size] if each.shape else rows[:, start])
            for each, start in zip(self.cases.variations, ends, strict=False)
        }
