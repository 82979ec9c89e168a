"""A table as a value of the language. Its members are its columns."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from rulelang.ir.display import date_text, display
from rulelang.ir.types import VECTOR, Accepts, BadValue, Type
from rulelang.ir.values import Object
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.limits import MOST_CHARACTERS, MOST_ROWS_PRESENTED
from rulelang.support.presentation import Grid, Presentation
from rulelang.syntax import tree
from rulelang.syntax.printer import print_model

MOST_ROWS_SHOWN = 60


def vector_of(column: Column) -> Any:
    """NumPy gives every element of a vector the room of the longest."""
    if len(column.values) * (longest := max(map(len, column.labels or ("",)))) > MOST_CHARACTERS:
        message = f"Column `{column.name}` is too large for a vector: {len(column.values):,} rows of up to {longest:,} characters."
        raise BadValue(message, f"Their product may be at most {MOST_CHARACTERS:,}.")
    return column.decoded()


class TableValue(Object):
    def __init__(self, table: Table) -> None:
        self.table = table

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return {each.name: each for each in (*self.table.keys, *self.table.columns)}

    @property
    def type(self) -> Type:
        return Type("table", {each.name: Type(VECTOR.name, labels=each.labels) for each in self._columns.values()})

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, name: str) -> Any:
        return np.copy(self.member(name))

    def members(self) -> Mapping[str, Any]:
        return {name: vector_of(column) for name, column in self._columns.items()}

    def member(self, name: str) -> Any:
        return vector_of(self._columns[name]) if name in self._columns else super().member(name)

    def to_grid(self, title: str = "") -> Grid:
        shown = [each.take(slice(MOST_ROWS_PRESENTED)) for each in self._columns.values()]
        return Grid(title, [each.name for each in shown], zip(*map(_cells, shown), strict=True), len(self))

    def presentation(self) -> Presentation:
        yield self.to_grid()

    def __str__(self) -> str:
        columns = [[each.name, *_cells(each.take(slice(MOST_ROWS_SHOWN)))] for each in self._columns.values()]
        rows = (tree.Row(tuple(map(tree.Text, cells))) for cells in zip(*columns, strict=True))
        more = f"... and {len(self) - MOST_ROWS_SHOWN:,} more rows" if len(self) > MOST_ROWS_SHOWN else ""
        return (print_model(tree.Body(tuple(rows))) + more).rstrip()


def _cells(column: Column) -> Iterator[str]:
    for number, cell in zip(column.values, column.decoded(), strict=True):
        if np.isnan(number):
            yield "?"
        elif column.is_date:
            yield date_text(number)
        else:
            yield str(cell) if column.labels else display(cell, 6)


TABLE: Accepts[Table] = Accepts(
    "a table", frozenset({"table"}), lambda value: value.table if isinstance(value, TableValue) else None
)
