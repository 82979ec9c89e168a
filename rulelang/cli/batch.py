"""`rulelang run FILE --data IN.csv`: a call for each row of a table.

## Tables given with `--data`

- The order of the columns and the case of their names don't matter.
- In a workbook, the sheet that has the inputs' columns is read. If several have them, choose with `--sheet`.
- `5%` could mean 5 or 0.05, so an input accepts it only if it was learned from percentages.
- For a date input, a bare number is read as Excel's number for a date.
- If a row has no answer, the exit status is 1. The first 20 such rows are explained, and the rest are counted. A row
  that can't be read does not advance a block's state.
- An answer from `default: nan` is no failure. It is `nan` in CSV, and `null` in JSON.
- Answers have all their digits, and `--json` gives the answers alone. If the table already has a column `tip`, the
  answers for `tip` go in `tip_2`.
- Titles and totals are left out of the result. Text that a spreadsheet would run as a formula gets a `'` in front.
- The result is in UTF-8. `--out` adds the byte-order mark that Excel needs, unless the input was UTF-8 without one.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from io import BufferedIOBase
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import typer
from numpy.typing import NDArray

from rulelang.cli.clamps import Clamps
from rulelang.cli.common import tell
from rulelang.cli.logs import GroupSessions, OutOfOrder
from rulelang.errors import error_at
from rulelang.formats.tables.cells import hundredths, read_labels, read_numbers
from rulelang.formats.tables.columns import among, verify_one_reading, without_percents
from rulelang.formats.tables.dates import read_dates, undated
from rulelang.formats.tables.delimited import read_delimited, read_stream
from rulelang.formats.tables.grid import CellGrid
from rulelang.formats.tables.header import Header, find_columns
from rulelang.formats.tables.reader import read_file, too_wide
from rulelang.formats.tables.request import DeclaredColumn, TableRequest, spelled
from rulelang.formats.tables.results import Answered, as_json_columns, as_json_lines, as_table
from rulelang.formats.tables.times import date_order, days_in
from rulelang.formats.tables.writer import table_pieces
from rulelang.ir.blocks import port_for
from rulelang.runtime.calls import Block, Port
from rulelang.runtime.calls.compiled import Answers
from rulelang.stdlib.data.labels import folded
from rulelang.stdlib.data.table import Column
from rulelang.support.files import replacing, reporting_failure
from rulelang.support.source import Diagnostic
from rulelang.support.wording import counted

if TYPE_CHECKING:
    from rulelang.blocks.system.journal import Journal

MOST_SHOWN = 20  # rows with no answer
LONGEST_QUOTED = 40  # characters of a cell, in a message


def run_batch(
    block: Block,
    data: Path,
    out: Path | None,
    as_json: bool,
    settings: TableRequest | None = None,
    explain: bool = False,
) -> bool:
    """Writes the answers, and tells whether every row had one. `Path("-")` is standard input."""
    streaming = data == Path("-")
    name = "<stdin>" if streaming else str(data)
    if not block.inputs:
        raise error_at(name, f"`{block.name}` has no inputs to take from a table.")
    journal = _journal(block) if explain else None
    outputs = [*block.outputs, *[_why(block)] * explain]
    declared = {port.name: DeclaredColumn(labels=port.labels, is_date=port.is_date) for port in block.input_ports}
    for key in _keys(block).values():
        declared.setdefault(key.name, DeclaredColumn(scale="nominal" if key.is_text else None, is_date=key.is_date))
    request = replace(settings or TableRequest(), columns=declared, wanted=tuple(block.inputs), warn=tell)
    if streaming:
        grids = read_stream(cast(BufferedIOBase, sys.stdin.buffer), name, request)
    else:
        grids = iter([_grid(data, request)])
    first = next(grids)
    run = _Run(block, first.header, request, journal)
    answered = chain([run.answer(first)], map(run.answer, grids))
    if as_json:
        texts = (as_json_lines if streaming else as_json_columns)(answered, outputs)
    else:
        texts = as_table(answered, first.header, _output_names(block, outputs, first.header))
        if out and not first.header.is_plain_utf8:
            texts = chain(["\ufeff"], texts)
    _write(texts, out)
    run.summarise()
    return not run.failures


def _journal(block: Block) -> "Journal":
    from rulelang.blocks.system.journal import Journal
    from rulelang.blocks.system.value import SystemBlock

    if isinstance(block.value, SystemBlock) and (journal := Journal(block.value)).has_modes:
        return journal
    message = f"With --data it tells which rule moved a mode, and `{block.name}` has none. To explain one call, give the inputs as NAME=VALUE."
    raise typer.BadParameter(message, param_hint="--explain")


def _why(block: Block) -> str:
    return next(each for number in count() if (each := "why" + "_" * number) not in block.outputs)


def _grid(path: Path, request: TableRequest) -> CellGrid:
    """A format with typed columns is answered as the CSV file that it would be."""
    if isinstance(found := read_file(path, request), CellGrid):
        return found
    grid = read_delimited(
        "".join(table_pieces(found)).encode("utf-8-sig"), str(path), TableRequest(header=1, decimal=".")
    )
    return replace(grid, locate=lambda line, _: f"{path}, row {np.searchsorted(grid.lines, line) + 1}")


def _place(grid: CellGrid, column: int, rows: NDArray[np.intp], at: int) -> str:
    return grid.place(column, int(rows[at]))


def _keys(block: Block) -> dict[str, Port]:
    """The columns that say which rows a block with lags may look back on."""
    found = block.value.derivation
    groups = {"group": Port(found.groups.name, is_text=True)} if found and found.groups else {}
    return groups | ({"time": port_for(found.times)} if found and found.times else {})


class _Run:
    """A block's way through one table."""

    def __init__(self, block: Block, header: Header, request: TableRequest, journal: "Journal | None") -> None:
        self.header, self.journal = header, journal
        self.inputs = list(zip(block.input_ports, find_columns(header, block.inputs), strict=True))
        self.requests = dict.fromkeys(block.inputs, request)  # each comes to hold the order that its dates have shown
        self.percents = _percent_inputs(block)
        self.output_ports = block.output_ports
        self.session = block.start()
        keys = _keys(block)
        names = spelled(header.names, [each.name for each in keys.values()])
        self.keys = {role: (port, names.index(port.name)) for role, port in keys.items() if port.name in names}
        self.requests |= {port.name: request for port in keys.values()}
        self.groups = GroupSessions(block)
        self.clamps = Clamps(block)
        self.rows = 0
        self.failures = 0

    def answer(self, grid: CellGrid) -> Answered:
        columns = []
        refused: dict[int, tuple[Port, int] | None]  # with the first input at fault
        refused = dict.fromkeys(grid.lines.searchsorted(list(grid.surplus)).tolist())
        for port, column in self.inputs:
            values, is_wrong = self._read(grid, port, column)
            columns.append(values)
            refused = dict.fromkeys(np.flatnonzero(is_wrong).tolist(), (port, column)) | refused
        # A row that can't be read is not a step: it must not reach the block's state.
        called = np.delete(np.arange(len(grid)), list(refused))
        outputs = [np.full(len(grid), None if port.labels or port.is_truth else np.nan) for port in self.output_ports]
        failed = list(refused)
        if len(called):
            answers = self._steps(grid, called, [values[called] for values in columns])
            for output, values in zip(outputs, answers.columns, strict=True):
                output[called] = values
            failed += called[np.asarray(answers.failed, np.intp)].tolist()
            for (port, column), values in zip(self.inputs, columns, strict=True):
                self.clamps.note(port.name, values[called], partial(_place, grid, column, called))
        failed.sort()
        if self.journal:
            stepped, why = np.delete(np.arange(len(grid)), failed), np.full(len(grid), None)
            moves = self.journal.follow([values[stepped] for values in columns], len(stepped))
            why[stepped] = ["; ".join(words for _, words in each) or None for each in moves]
            outputs.append(why)

        for row in failed[: max(0, MOST_SHOWN - self.failures)]:
            if row not in refused:
                tell(Diagnostic(grid.place(0, row), str(answers.error(int(np.searchsorted(called, row))))))
            elif fault := refused[row]:
                tell(Diagnostic(grid.place(fault[1], row), *self._refusal(grid, row, *fault)))
            else:
                tell(too_wide(grid, int(grid.lines[row])))
        self.rows += len(grid)
        self.failures += len(failed)
        return Answered(grid, outputs, failed)

    def _steps(self, grid: CellGrid, rows: NDArray[np.intp], columns: list[NDArray[Any]]) -> Answers:
        if not self.keys:
            return self.session.steps(columns, len(rows))
        read = {role: (port, self._read(grid, port, at)[0][rows]) for role, (port, at) in self.keys.items()}
        groups, times = None, None
        if "group" in read:
            groups = Column.of_labels("group", read["group"][1].tolist())
        if "time" in read:
            times = Column("time", read["time"][1], is_date=read["time"][0].is_date)
        try:
            return self.groups.steps(columns, groups, times)
        except OutOfOrder as error:
            port, column = self.keys["time"]
            message = f"This `{port.name}` is missing, or earlier than the one before it."
            hint = "The block looks back on earlier rows, so sort them from the oldest to the newest."
            raise error_at(grid.place(column, int(rows[error.row])), message, hint) from None

    def _read(self, grid: CellGrid, port: Port, column: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """An input's values, and for each row whether its cell won't do."""
        request = self.requests[port.name]
        is_special = port.is_text or port.labels or port.name in self.percents or request.missing
        if not is_special and isinstance(plain := grid.columns[column], Column) and plain.is_date == port.is_date:
            return plain.values, np.isinf(plain.values) if port.optional else ~np.isfinite(plain.values)
        cells = grid.cells(column, port.name)
        is_gap = among(texts := list(map(str.strip, cells.texts)), request.missing, cells.marks)
        texts = ["" if gap else text for text, gap in zip(texts, is_gap.tolist(), strict=True)]
        is_wrong = np.zeros(len(texts), bool)
        values: NDArray[Any]
        if port.is_text:
            values = np.array(texts, object)
        elif port.labels is not None:
            values = read_labels(texts, port.labels, cells.marks)
            is_wrong[:] = [each is None and not port.optional for each in values]
        else:
            if port.is_date:
                values = cast(NDArray[Any], days_in(cells, texts, request))
                wrong = undated(texts, values)
                if not request.dates and self.header.file == "<stdin>":
                    self.requests[port.name] = replace(request, dates=date_order(cells, texts, read_dates(texts)))
            else:
                takes_percents = port.name in self.percents
                values, wrong, ambiguous = read_numbers(
                    without_percents(texts) if takes_percents else texts, cells.marks
                )
                verify_one_reading(cells, ambiguous)
                if takes_percents:  # a bare 12 is not taken for 1200%
                    is_percent = np.array([text.endswith("%") for text in texts], bool)
                    is_wrong, values = ~is_percent & (abs(values) > 1), np.where(is_percent, hundredths(values), values)
            is_wrong[wrong] = True
            is_wrong |= np.isinf(values) if port.optional else ~np.isfinite(values)
        return values[cells.codes], is_wrong[cells.codes]

    def _refusal(self, grid: CellGrid, row: int, port: Port, column: int) -> tuple[str, str]:
        if not (cell := grid.rows(row, row + 1)[0][column]):
            return f"The cell for `{port.name}` is empty.", ""
        shown = cell if len(cell) <= LONGEST_QUOTED else cell[:LONGEST_QUOTED] + "..."
        hint, kind = "", "label" if port.labels else "number"
        if port.is_date:
            hint, kind = "Write it as in 2024-01-15.", "date"
        elif np.isinf(read_numbers([cell], grid.marks(column)).values[0]):
            kind = "finite number"
        elif port.name in self.percents:
            hint, kind = "Write it as in 12% or 0.12.", "percentage"
        elif cell.endswith("%"):
            hint = "Write 5% as 5 or as 0.05, whichever the model expects."
        return f"`{shown}` in column `{port.name}` is not a {kind}.", hint

    def summarise(self) -> None:
        tell(*self.clamps.warnings())
        if self.failures > MOST_SHOWN:
            message = f"{counted(self.failures - MOST_SHOWN, 'more row')} had no answer"
            tell(Diagnostic(self.header.file, f"{message}: {self.failures:,} of {self.rows:,} in all."))


def _percent_inputs(block: Block) -> set[str]:
    """Only a block that has learned from cells such as 5% knows that they mean 0.05."""
    fitted = getattr(block.value, "fitted", None)
    raw = block.value.derivation.raw.values() if block.value.derivation else ()
    return {column.name for column in (*(fitted.inputs if fitted else ()), *raw) if column.is_percent}


def _output_names(block: Block, outputs: list[str], header: Header) -> list[str]:
    """The outputs' own names, but for those that the table already uses."""
    # A model may have an input `t` and an output `T`; any other column `t` would pass for the output.
    taken = {folded(name) for name in header.names if name not in block.inputs or name in outputs}
    names: list[str] = []
    for output in outputs:
        name = output
        if folded(output) in taken:
            used = set(map(folded, [*header.names, *outputs, *names]))
            name = next(each for number in count(2) if folded(each := f"{output}_{number}") not in used)
            message = f"The table already has a column `{output}`, so the answers are in `{name}`."
            tell(Diagnostic(header.place, message, severity="warning"))
        names.append(name)
    return names


def _write(texts: Iterable[str], out: Path | None) -> None:
    name = out or Path("<stdout>")
    try:
        with replacing(out) if out else nullcontext(sys.stdout.buffer) as stream, reporting_failure(name, "write"):
            for text in texts:
                left = memoryview(text.encode())
                while left:  # unbuffered standard output may take only a part
                    left = left[stream.write(left) :]
                stream.flush()
    except BrokenPipeError:  # the reader has all that it wants; Python would complain when it flushes on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
