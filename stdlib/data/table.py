"""A table of named, typed columns."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Scale: TypeAlias = Literal["nominal", "ordinal", "interval", "ratio", "text"]
# For each column that a formula reads, the latest row that it may read there. Along a chain of formulas these add up.
# A column of the same table is given by its name, and one of another table as it is.
Reach: TypeAlias = Mapping["str | Column", float]
EARLIER, NOW, LATER = -1.0, 0.0, np.inf


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are numbers, or indexes into `labels` (in rising order, if ordinal). NaN is a missing value."""

    name: str
    values: NDArray[np.float64]
    scale: Scale = "ratio"
    labels: tuple[str, ...] | None = None
    is_date: bool = False  # the numbers are days since 1970-01-01
    is_percent: bool = False  # its source writes 0.12 as 12%
    gaps: tuple[float, ...] = ()  # the numbers that its source writes for a missing value
    unseen: str | None = None  # the label that stands in for one that is not among `labels`; "" for a missing value

    @staticmethod
    def of_labels(name: str, cells: Sequence[str | None], scale: Scale = "nominal") -> Column:
        """The labels are in the order in which they first appear."""
        codes: dict[str, int] = {}
        values = [np.nan if cell is None else codes.setdefault(cell, len(codes)) for cell in cells]
        return Column(name, np.array(values, dtype=float), scale, tuple(codes))

    def decoded(self) -> NDArray[Any]:
        """The numbers, or the labels with "" for a missing one."""
        if self.labels is None:
            return self.values
        labels, codes = (*self.labels, ""), np.nan_to_num(self.values, nan=-1).astype(np.intp)
        if len(labels) > len(codes) > 0:  # a few rows of a long table
            return np.array([labels[code] for code in codes.tolist()])
        return np.take(np.array(labels), codes)

    def take(self, rows: NDArray[Any] | slice) -> Column:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Refit:
    """How to compute again the columns that use a statistic, such as `x - mean(x)`.

    They come from an earlier table, its *source*, which still has all the rows that their lags reach.
    """

    compute: Callable[
        [NDArray[np.intp], Collection[str]], Table
    ]  # the source, given its training rows and what to keep
    rows: NDArray[np.intp]  # where each row is in the source, or -1
    names: Mapping[str, str]  # what each column is called in the source


@dataclass(frozen=True, eq=False)
class Table:
    """`target` names the column that learners predict. `weights` are the rows', if they differ."""

    columns: tuple[Column, ...]
    target: str | None = None
    weights: NDArray[np.float64] | None = None
    times: Column | None = None  # when each row was recorded; it is not among `columns`
    groups: Column | None = None  # the run or experiment that each row is of; nor is this
    is_timed: bool = False  # The author named `times`, and the rows of each group are in its order.
    aside: tuple[Column, ...] = ()  # no inputs, but a weight or a computed column reads them
    max_gap: float | None = None  # No lag reaches over a longer pause in `times`. For dates it is in seconds.
    places: NDArray[np.intp] | None = None  # where each row stood, if some were left out by `where`
    formulas: Mapping[str, Any] = field(default_factory=dict)  # of the computed columns that a model can take along
    origins: Mapping[str, Reach] = field(default_factory=dict)  # what each computed one is made from
    refits: tuple[Refit, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        """A refit belongs to a running model, and can't be sent to another process."""
        return {**vars(self), "refits": ()}

    def __len__(self) -> int:
        return len(self.columns[0].values) if self.columns else 0

    def __getitem__(self, name: str) -> Column:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def features(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.name != self.target)

    @property
    def keys(self) -> tuple[Column, ...]:
        """The columns that were named as its time and its group. They can be read, but are no inputs."""
        return tuple(filter(None, [self.times if self.is_timed else None, self.groups]))

    @property
    def readable(self) -> tuple[Column, ...]:
        """All that a formula may name."""
        return (*self.keys, *self.aside, *self.columns)

    def set_aside(self, names: Collection[str]) -> Table:
        """These columns stay with their rows, but are no longer inputs."""
        moved = (each for each in self.columns if each.name in names)
        kept = tuple(each for each in self.columns if each.name not in names)
        return replace(self, columns=kept, aside=(*self.aside, *moved))

    def refits_of(self, names: Mapping[str, str]) -> tuple[Refit, ...]:
        """Its refits for only these columns, under their new names."""
        return tuple(
            replace(x, names={names[old]: x.names[old] for old in names.keys() & x.names}) for x in self.refits
        )

    @property
    def row_weights(self) -> NDArray[np.float64]:
        return np.ones(len(self)) if self.weights is None else self.weights

    def digest(self) -> str:
        """The same for tables with the same columns."""
        from hashlib import sha256

        parts = [
            (each.name, each.scale, each.labels, sha256(each.values.tobytes()).digest())
            for each in (*self.columns, *self.keys)
        ]
        return sha256(ascii(parts).encode()).hexdigest()

    def take(self, rows: NDArray[Any] | slice) -> Table:
        weights = None if self.weights is None else self.weights[rows]
        times, groups = (each and each.take(rows) for each in (self.times, self.groups))
        columns, aside = (tuple(column.take(rows) for column in each) for each in (self.columns, self.aside))
        places = None if self.places is None else self.places[rows]
        table = replace(self, columns=columns, aside=aside, places=places, weights=weights, times=times, groups=groups)
        return (
            replace(table, refits=tuple(replace(x, rows=x.rows[rows]) for x in self.refits)) if self.refits else table
        )
