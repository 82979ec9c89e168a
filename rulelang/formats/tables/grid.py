"""The rows below a header, their columns, and what those show of the decimal mark."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.formats.tables.cells import OTHER_MARK, Marks, shown_by_numbers
from rulelang.formats.tables.columns import conformed, typed
from rulelang.formats.tables.header import Header
from rulelang.formats.tables.quotes import cells_of, unguarded
from rulelang.formats.tables.request import TableRequest
from rulelang.formats.tables.texts import Cells
from rulelang.formats.tables.times import verify_not_serials
from rulelang.stdlib.data.table import Column, Table

SAMPLE = 200  # rows, by which Arrow is told the columns' types; so few are split sooner than Arrow starts
USUAL_MARK = {",": ".", ";": ","}  # by separator


@dataclass
class CellGrid:
    """Strict CSV in UTF-8: every row is as wide as the header and ends in a line feed, and quotes are in order."""

    header: Header
    content: bytes
    bounds: NDArray[Any]  # where each row starts in it, and where the last one ends
    lines: NDArray[Any]  # of the file, on which each row starts
    locate: Callable[[int, int], str]  # the place of a line and a column
    surplus: dict[int, list[str]] = field(default_factory=dict)  # by line, the cells beyond the header's last
    earlier: frozenset[str] = frozenset()  # the marks that a stream has shown so far
    epoch: int = 1900  # of a workbook's numbers for dates

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, index: int, row: int) -> str:
        return self.locate(int(self.lines[row]), index)

    def texts(self, start: int = 0, stop: int | None = None) -> list[str]:
        """The rows as they are written, without their line feeds."""
        bounds = self.bounds[start : None if stop is None else stop + 1]
        texts = self.content[bounds[0] : bounds[-1]].decode().split("\n")[:-1]
        if len(texts) == len(bounds) - 1:
            return texts
        return [self.content[begin : end - 1].decode() for begin, end in pairwise(bounds.tolist())]

    def rows(self, start: int, stop: int) -> list[list[str]]:
        return [list(map(str.strip, cells_of(text, self.header.separator))) for text in self.texts(start, stop)]

    def starting_with(self, letters: str) -> list[int]:
        """The rows whose first byte is that of one of these, which spares a closer look at all the others."""
        is_wanted = np.zeros(256, bool)
        is_wanted[[letter.encode()[0] for letter in letters]] = True
        return list(np.flatnonzero(is_wanted.take(np.frombuffer(self.content, np.uint8)[self.bounds[:-1]])).tolist())

    def rewritten(self, texts: Mapping[int, bytes]) -> CellGrid:
        """With these rows replaced. One that gets no text is left out."""
        if not texts:
            return self
        view, sizes, start = memoryview(self.content), np.diff(self.bounds), self.bounds[0]
        parts: list[bytes | memoryview] = []
        for row in sorted(texts):
            parts += view[start : self.bounds[row]], texts[row]
            start, sizes[row] = self.bounds[row + 1], len(texts[row])
        content, bounds = b"".join([*parts, view[start:]]), np.append(0, np.cumsum(sizes[sizes > 0]))
        return replace(self, content=content, bounds=bounds, lines=self.lines[sizes > 0])

    def without(self, rows: Iterable[int]) -> CellGrid:
        return self.rewritten(dict.fromkeys(rows, b""))

    @cached_property
    def _sample(self) -> list[tuple[str, ...]]:
        rows = [cells_of(text, self.header.separator) for text in self.texts(0, SAMPLE)]
        return list(zip(*rows, strict=True)) or [()] * len(self.header.names)

    @cached_property
    def columns(self) -> list[Column | Cells]:
        """Those of plain numbers or ISO dates with their values, and the others as written."""
        if len(self) <= SAMPLE:
            return [Cells.of("", cells, str) for cells in self._sample]
        from rulelang.formats.tables.arrow import read_columns

        shown = self.earlier.union(*filter(None, map(shown_by_numbers, self._sample)))
        mark = self._marks(frozenset(), shown).decimal
        return read_columns(self.header, self.content, self.bounds, dict(enumerate(self._sample)), mark)

    def cells(self, index: int, name: str = "") -> Cells:
        if isinstance(cells := self.columns[index], Column):
            from rulelang.formats.tables.arrow import read_columns

            (cells,) = read_columns(self.header, self.content, self.bounds, {index: ()}, "")
        assert isinstance(cells, Cells)
        texts = list(map(unguarded, cells.texts)) if "'" in "".join(cells.texts) else cells.texts
        return Cells(name, texts, cells.codes, partial(self.place, index), self.marks(index), self.epoch)

    @cached_property
    def numeric(self) -> dict[int, frozenset[str]]:
        """The columns that are mostly numbers, each with the decimal marks that it shows."""
        texts = (each.texts if isinstance(each, Cells) else self._sample[n] for n, each in enumerate(self.columns))
        return {index: shown for index, shown in enumerate(map(shown_by_numbers, texts)) if shown is not None}

    @cached_property
    def shown(self) -> frozenset[str]:
        return self.earlier.union(*self.numeric.values())

    def marks(self, index: int = -1) -> Marks:
        return self._marks(self.numeric.get(index, frozenset()), self.shown)

    def _marks(self, own: frozenset[str], others: frozenset[str]) -> Marks:
        """What a column shows, or else the other numeric ones, or else the separator."""
        if self.header.marks or len(own or others) > 1:
            return self.header.marks or Marks()
        for mark in own or others:
            # Elsewhere 1.2 may be a version and 1,2 a list, so against the separator they make no number a thousand.
            return Marks(mark, OTHER_MARK[mark] if own or USUAL_MARK.get(self.header.separator, mark) == mark else "")
        return Marks("." if self.header.separator == "," else "")

    def table(self, request: TableRequest) -> Table:
        columns: list[Column] = []
        for index, name in enumerate(request.names(self.header.names, self.locate(self.header.line, 0))):
            declared, place, read = request.declared(name), partial(self.place, index), self.columns[index]
            if isinstance(read, Column) and not (declared.has_labels or declared.not_applicable):
                found = conformed(replace(read, name=name), place, request, self.marks(index))
            elif any(map(str.strip, (cells := self.cells(index, name)).texts)) or self.header.names[index].strip():
                found = typed(cells, request)
            else:
                continue
            verify_not_serials(found[0], place, request, self.epoch)
            columns += found
        return Table(tuple(columns))
