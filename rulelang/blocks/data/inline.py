"""Rows written in the model, as a pipe table."""

import re
from dataclasses import replace

from rulelang.check.scope import Scope
from rulelang.formats.tables.cells import marks_of_texts
from rulelang.formats.tables.columns import conformed, typed
from rulelang.formats.tables.request import TableRequest
from rulelang.formats.tables.texts import Cells
from rulelang.stdlib.data.table import Column, Table
from rulelang.support.source import Span
from rulelang.support.wording import counted
from rulelang.syntax import tree
from rulelang.syntax.words import read_name, read_text

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def inline_table(body: tree.Body, span: Span, request: TableRequest, scope: Scope) -> Table | None:
    for statement in body.statements:
        if not isinstance(statement, tree.Row):
            scope.misplaced(statement, "among rows", [], "Each row starts and ends with `|`.")
    lines = [row for row in body.statements if isinstance(row, tree.Row) and not row.is_rule_line]
    if len(lines) < 2:
        scope.error(span, "These rows need a header and at least one row of values.")
        return None
    header, *rows = lines
    uneven = [row for row in rows if len(row.cells) != len(header.cells)]
    for row in uneven:
        message = f"This row has {counted(len(row.cells), 'cell')}, but the header has {len(header.cells)}."
        scope.error(row.span, message)
    if uneven:
        return None
    names = request.names([read_name(title.value) for title in header.cells], header.span)
    columns: list[Column] = []
    for index, name in enumerate(names):
        with scope.reporting(header.span):
            columns += _columns(name, [row.cells[index] for row in rows], request)
    return Table(tuple(columns)) if set(names) <= {column.name for column in columns} else None


def _columns(name: str, cells: list[tree.Text], request: TableRequest) -> list[Column]:
    """Quotes make labels of a column, unless it has bare numbers too."""

    def place(row: int) -> Span:
        return cells[row].span

    written = [cell.value for cell in cells]
    if not any(text.startswith('"') for text in written) or any(map(_NUMBER.fullmatch, written)):
        texts = Cells.of(name, [read_text(each) if each[:1] == '"' else each for each in written], place)
        return typed(replace(texts, marks=marks_of_texts(None, request.decimal)), request)
    labels = [None if text in ("", "?") else read_text(text) if text[0] == '"' else text for text in written]
    return conformed(Column.of_labels(name, labels), place, request)
