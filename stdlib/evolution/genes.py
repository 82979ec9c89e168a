"""The kinds of gene, and where each lies in an individual's row of floats."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def lie_within(values: Array, low: float, high: float) -> bool:
    """A generation's arrays are small, and then `min` and `max` take several times as long as this."""
    return bool(values.item(values.argmin()) >= low and values.item(values.argmax()) <= high)


def extent(span: Any, value: Any) -> Any:
    """What a nearness to this value is a share of. A range that is far wider than its numbers says nothing of that."""
    return np.minimum(span, 1000 * np.maximum(1.0, np.abs(value)))


@dataclass(frozen=True)
class Gene(ABC):
    plural: ClassVar[str]  # what messages call genes of this kind

    @property
    @abstractmethod
    def width(self) -> int:
        """How many numbers it takes in a row."""

    @abstractmethod
    def random(self, count: int, generator: Generator) -> Array:
        """A matrix of `count` rows."""

    @abstractmethod
    def allows(self, rows: Array) -> bool:
        """Whether each row is a value that it can take."""


class Bounded(Gene):
    """`length` numbers, each from `low` to `high`, both included."""

    is_whole: ClassVar[bool] = True
    low: float
    high: float
    length: int

    @property
    def width(self) -> int:
        return self.length

    def random(self, count: int, generator: Generator) -> Array:
        return Box.around([self]).random(count, generator)

    def allows(self, rows: Array) -> bool:
        return np.array_equal(Box.around([self]).repair(rows), rows)


@dataclass(frozen=True)
class Real(Bounded):
    plural = "real numbers"
    is_whole = False
    low: float
    high: float
    length: int = 1


@dataclass(frozen=True)
class Integer(Bounded):
    plural = "integers"
    low: float
    high: float
    length: int = 1


@dataclass(frozen=True)
class Bits(Bounded):
    plural = "bits"
    low, high = 0, 1
    length: int = 1


@dataclass(frozen=True)
class Nominal(Bounded):
    """The index of one of `options` things that have no order."""

    plural = "choices"
    low = 0
    options: int
    length: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "high", self.options - 1)


@dataclass(frozen=True)
class Permutation(Gene):
    """An order of 0 to `length` - 1."""

    plural = "permutations"
    length: int

    @property
    def width(self) -> int:
        return self.length

    def random(self, count: int, generator: Generator) -> Array:
        return generator.random((count, self.length)).argsort(axis=1).astype(float)

    def allows(self, rows: Array) -> bool:
        return bool((np.sort(rows) == np.arange(self.length)).all())


class Structure(Gene):
    """A gene that only its own methods can vary, such as a formula. They must leave their arguments as they are."""

    plural = "formulas"

    @abstractmethod
    def cross(self, first: Array, second: Array, generator: Generator) -> Array:
        """One child for each pair of rows."""

    @abstractmethod
    def mutate(self, rows: Array, generator: Generator) -> Array:
        """Every row, changed."""

    @abstractmethod
    def size(self, rows: Array) -> Array:
        """A number for each row. Of individuals that score alike, the smaller wins."""


@dataclass(frozen=True, eq=False)
class Box:
    """Bounded genes side by side, with an entry for each column."""

    low: Array
    high: Array
    is_whole: Array

    @staticmethod
    def around(genes: list[Bounded]) -> "Box":
        widths = [gene.width for gene in genes]
        return Box(
            np.array([gene.low for gene in genes], dtype=float).repeat(widths),
            np.array([gene.high for gene in genes], dtype=float).repeat(widths),
            np.array([gene.is_whole for gene in genes], dtype=bool).repeat(widths),
        )

    @cached_property
    def span(self) -> Array:
        """Half a step more at each end gives the first and last whole numbers their fair share."""
        return np.asarray(self.high - self.low + self.is_whole)

    @cached_property
    def _start(self) -> Array:
        return np.asarray(self.low - self.is_whole / 2)

    @cached_property
    def has_whole(self) -> bool:
        return bool(self.is_whole.any())

    def repair(self, rows: Array) -> Array:
        """The nearest values that the genes can take."""
        if self.has_whole:
            rows = np.where(self.is_whole, np.floor(rows + 0.5), rows)
        return np.asarray(np.minimum(np.maximum(rows, self.low), self.high))

    def from_unit(self, shares: Array) -> Array:
        rows = self._start + shares * self.span
        is_inside = not self.has_whole and rows.size and lie_within(shares, 0.0, 1 - 1e-9)  # whatever the rounding
        return rows if is_inside else self.repair(rows)

    def to_unit(self, rows: Array) -> Array:
        return np.asarray((rows - self._start) / np.where(self.span > 0, self.span, 1))

    def random(self, count: int, generator: Generator) -> Array:
        return self.from_unit(generator.random((count, len(self.low))))


@dataclass(frozen=True)
class Genome:
    genes: tuple[Gene, ...]

    @cached_property
    def width(self) -> int:
        return sum(gene.width for gene in self.genes)

    @cached_property
    def slices(self) -> list[slice]:
        """The columns of each gene."""
        return [slice(*ends) for ends in pairwise(accumulate((gene.width for gene in self.genes), initial=0))]

    def split(self, rows: Array) -> list[Array]:
        """Each gene's part of a row, or of a matrix of rows."""
        return [rows[..., columns] for columns in self.slices]

    def random(self, count: int, generator: Generator) -> Array:
        return np.hstack([gene.random(count, generator) for gene in self.genes], dtype=float)

    def allows(self, rows: Array) -> bool:
        if rows.shape[1:] != (self.width,):
            return False
        return all(gene.allows(part) for gene, part in zip(self.genes, self.split(rows), strict=True))

    def has(self, *kinds: type) -> bool:
        return any(isinstance(gene, kinds) for gene in self.genes)

    def columns(self, *kinds: type) -> Array:
        return np.flatnonzero(np.repeat([isinstance(g, kinds) for g in self.genes], [g.width for g in self.genes]))

    def box(self, *kinds: type) -> Box:
        return Box.around([gene for gene in self.genes if isinstance(gene, kinds) and isinstance(gene, Bounded)])

    @cached_property
    def _structures(self) -> list[tuple[Structure, slice]]:
        return [(gene, at) for gene, at in zip(self.genes, self.slices, strict=True) if isinstance(gene, Structure)]

    def size(self, rows: Array) -> Array:
        """The total size of each row's structures."""
        return sum((gene.size(rows[:, columns]) for gene, columns in self._structures), np.zeros(len(rows)))
