"""A sheet of an Excel or OpenDocument workbook."""

import subprocess
import sys
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from rulelang.errors import ModelError
from rulelang.formats.tables import workbook_process
from rulelang.formats.tables.cells import marks_of_texts, shown_by_numbers, shown_marks
from rulelang.formats.tables.columns import is_value
from rulelang.formats.tables.delimited import WORKBOOK_STARTS
from rulelang.formats.tables.grid import CellGrid
from rulelang.formats.tables.header import Header, header_row
from rulelang.formats.tables.quotes import quoted
from rulelang.formats.tables.request import TableRequest
from rulelang.formats.tables.workbook_process import TOO_LARGE, cell_name
from rulelang.stdlib.data.labels import folded
from rulelang.stdlib.limits import DEEPEST_HEADER
from rulelang.support.files import reporting_failure
from rulelang.support.source import Diagnostic
from rulelang.support.wording import listing, number_text, suggestion


@dataclass
class _Sheet:
    """Its rows that aren't empty. A cell is text, a float or None."""

    file: str
    name: str
    lines: list[int]
    rows: list[list[Any]]
    merges: list[list[int]]  # the first and last line, and the first and last column from 0
    epoch: int
    fault: Sequence[str] | None  # matters only if this sheet is chosen

    def locate(self, line: int, column: int) -> str:
        return f"{self.file}:{self.name}!{cell_name(line, column)}"

    def cells(self, line: int) -> list[Any]:
        index = bisect_left(self.lines, line)
        return self.rows[index] if self.lines[index : index + 1] == [line] else [None] * len(self.rows[0])

    def row(self, line: int) -> list[str]:
        return _texts(self.cells(line))

    def top(self) -> list[list[str]]:
        return list(map(_texts, self.rows[:DEEPEST_HEADER]))

    def is_table(self) -> bool:
        return len(self.rows) > 1 and sum(map(any, zip(*self.top(), strict=True))) > 1

    def fill_merges(self) -> None:
        """A cell merged downwards holds for each row."""
        reached: dict[int, int] = {}  # by column, so that merges that overlap take no longer
        for top, bottom, left, _ in sorted(self.merges):
            if top > reached.get(left, 0) and left < len(self.rows[0]):
                reached[left], cell = bottom, self.cells(top)[left]
                for row in self.rows[bisect_right(self.lines, top) : bisect_right(self.lines, bottom)]:
                    row[left] = cell

    def lowest_tier(self, line: int) -> int:
        """The next line, if this one only groups the names on it."""
        lower, first = self.row(line + 1), self.row(line + 2)
        groups = [slice(left, right + 1) for top, _, left, right in self.merges if top == line and right > left]
        is_tall = any(top == line < bottom for top, bottom, _, _ in self.merges)
        is_grouped = any(all(lower[each]) and (is_tall or any(map(is_value, first[each]))) for each in groups)
        return line + (is_grouped and not any(map(is_value, lower)))

    def names(self, line: int) -> list[str]:
        """A name that occurs under several merged headings is told apart by its own."""
        names, above = self.row(line), self.row(line - 1)
        counts = Counter(names)
        headings = {left: right for top, bottom, left, right in self.merges if top == bottom == line - 1}
        heading, end = "", -1
        for index, name in enumerate(names if headings else ()):
            if index > end:
                heading, end = above[index], headings.get(index, index)
            if name and counts[name] > 1:
                names[index] = f"{heading} {name}".strip()
            elif not name:
                names[index] = "" if index in headings or index < end else above[index]
        return names


def read_workbook(path: Path, request: TableRequest) -> CellGrid:
    """The sheet that is asked for, or else the one that has the wanted columns, or else the only table."""
    sheets, keys = _sheets(path, request.sheet), set(map(folded, request.wanted))
    named = [each for each in sheets if keys <= {folded(cell) for row in each.top() for cell in row}]
    sheet = _chosen(named or sheets, path)
    line = request.header
    if line is None:
        line = sheet.lowest_tier(_header_line(sheet, request.wanted))
    elif line > sheet.lines[-1]:
        raise ModelError(Diagnostic(str(path), f"There is no table on the sheet `{sheet.name}`."))
    sheet.fill_merges()
    names = sheet.names(line)
    body = sheet.rows[(start := bisect_right(sheet.lines, line)) :]
    marks = marks_of_texts(_shown_by_texts(body), request.decimal)
    separator = ";" if marks.decimal == "," else ","
    header = Header(str(path), tuple(names), separator, max(line, 1), line, marks=marks)
    texts = (_texts(row, marks.decimal) for row in body)
    rows = [(separator.join([quoted(cell, separator) for cell in row]) + "\n").encode() for row in texts]
    bounds, lines = np.cumsum([0, *map(len, rows)]), np.array(sheet.lines[start:], int)
    return CellGrid(header, b"".join(rows), bounds, lines, sheet.locate, epoch=sheet.epoch)


def _texts(cells: Sequence[Any], mark: str = ".") -> list[str]:
    return [number_text(cell).replace(".", mark) if isinstance(cell, float) else cell or "" for cell in cells]


def _shown_by_texts(rows: Sequence[Sequence[Any]]) -> frozenset[str]:
    """The decimal marks of numbers that are stored as text. Among words, `1,2` may be a list, and shows none."""
    shown = frozenset[str]()
    for column in zip(*rows, strict=True):
        if shown_by_numbers(_texts(column[:DEEPEST_HEADER])) is not None:
            shown |= shown_marks([cell for cell in column if isinstance(cell, str)])
    return shown


def _header_line(sheet: _Sheet, wanted: Sequence[str]) -> int:
    top = sheet.lines[0]
    rows = [sheet.row(line) for line in range(top, top + DEEPEST_HEADER)]
    return top + header_row(rows, lambda row: sheet.locate(top + row, 0), wanted)


def _sheets(path: Path, sheet: str | None) -> list[_Sheet]:
    with reporting_failure(path, "read"), path.open("rb") as file:
        if not (start := file.read(4)).startswith(WORKBOOK_STARTS):  # Loggers often call their text files `.xls`.
            message = "This file has the name of a workbook, but is not one." if start else "This file is empty."
            hint = "If it is text, rename it to `.csv`. If a spreadsheet program opens it, save it from there."
            raise ModelError(Diagnostic(str(path), message, hint if start else ""))
        wanted = [] if sheet is None else [sheet.replace("\0", "")]
        command = [sys.executable, "-P", workbook_process.__file__, str(path), *wanted]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        raise ModelError(Diagnostic(str(path), "This workbook is damaged, or too large to read.", TOO_LARGE))
    reply = orjson.loads(done.stdout)
    _refuse(path, reply.get("fault"))
    if sheet is not None and not reply["sheets"]:
        hint = suggestion(sheet, reply["names"], "There is")
        raise ModelError(Diagnostic(str(path), f"There is no sheet `{sheet}`.", hint))
    return [_Sheet(str(path), **each) for each in reply["sheets"]]


def _refuse(path: Path, fault: Sequence[str] | None) -> None:
    if fault:
        sheet, cell, message, hint = fault
        raise ModelError(Diagnostic(f"{path}:{sheet}!{cell}" if sheet else str(path), message, hint))


def _chosen(sheets: list[_Sheet], path: Path) -> _Sheet:
    tables = [sheet for sheet in sheets if sheet.is_table()] or [sheet for sheet in sheets if sheet.rows]
    if len(tables) > 1:
        message = f"Several sheets have tables: {listing(sheet.name for sheet in tables)}."
        hint = f'Choose one: `sheet: "{tables[0].name}"` in a data block, or `--sheet "{tables[0].name}"`.'
        raise ModelError(Diagnostic(str(path), message, hint))
    if not tables:
        raise ModelError(Diagnostic(str(path), "There is no table here."))
    _refuse(path, tables[0].fault)
    return tables[0]
