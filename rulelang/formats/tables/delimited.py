"""Text with a separator between its cells, put in the strict form that Arrow reads."""

import re
from collections.abc import Iterator
from dataclasses import replace
from io import BufferedIOBase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.errors import ModelError
from rulelang.formats.tables.columns import is_value
from rulelang.formats.tables.grid import CellGrid
from rulelang.formats.tables.header import Header, find_header, is_settled
from rulelang.formats.tables.quotes import QUOTED, cells_of, quoted
from rulelang.formats.tables.request import TableRequest, verify_size
from rulelang.stdlib.limits import DEEPEST_HEADER, LONGEST_ROW
from rulelang.support.source import Diagnostic

BLOCK = 1 << 18  # bytes that are searched at once
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_QUOTED = QUOTED.encode()
_TOO_LONG = f"A row may have at most {LONGEST_ROW:,} bytes."


def read_delimited(content: bytes, file: str, request: TableRequest) -> CellGrid:
    is_plain_utf8 = (converted := _utf8(content, file, request)) == content
    content = _whole_lines(converted)
    header = replace(find_header(_first_lines(content, file), file, request), is_plain_utf8=is_plain_utf8)
    return _grid(content, _start(content, header.last_line), header.last_line + 1, header)


def read_stream(stream: BufferedIOBase, file: str, request: TableRequest) -> Iterator[CellGrid]:
    """The header and the rows that have arrived, each time that some have, without waiting for more."""
    blocks, content = _blocks(stream, file, request), b""
    for block in blocks:
        if is_settled(_first_lines(content := content + block, file), request):
            break
    header = replace(find_header(_first_lines(content, file), file, request), is_plain_utf8=True)
    content, line, shown = content[_start(content, header.last_line) :], header.last_line + 1, frozenset[str]()
    closed = re.compile(rb'(?:(?: *%b|(?! *"))[^%b\n]*+[%b\n])*+' % (_QUOTED, *[_escaped(header)] * 2))
    while True:
        if b'"' not in content or closed.fullmatch(content) or len(content) > LONGEST_ROW:
            (grid := _grid(b"\n" + content, 1, line, header)).earlier = shown
            yield grid
            content, line, shown = b"", line + content.count(b"\n"), grid.shown
        if not (block := next(blocks, b"")):
            break
        content += block
    if content:
        yield _grid(content, 0, line, header)


def _blocks(stream: BufferedIOBase, file: str, request: TableRequest) -> Iterator[bytes]:
    """Whole lines."""
    waiting = b""
    while arrived := stream.read1(1 << 20):
        waiting += arrived
        if waiting.startswith((b"\xff\xfe", b"\xfe\xff")):  # in UTF-16, a byte 10 need not end a line
            waiting += stream.read()
            break
        if end := waiting.rfind(b"\n") + 1 or waiting.rfind(b"\r", 0, -1) + 1:  # a last `\r` may be half of `\r\n`
            yield _whole_lines(_utf8(waiting[:end], file, request))
            waiting = waiting[end:]
        elif len(waiting) > LONGEST_ROW:
            raise ModelError(Diagnostic(file, _TOO_LONG))
    if waiting:
        yield _whole_lines(_utf8(waiting, file, request))


def _utf8(content: bytes, file: str, request: TableRequest) -> bytes:
    if content.startswith(WORKBOOK_STARTS):
        hint = "Give a workbook its own extension, such as `.xlsx`, or save it as CSV."
        raise ModelError(Diagnostic(file, "This is a workbook or an archive, not a CSV file.", hint))
    if not content.isascii():
        content = request.text(content, file).encode()
    if b"\0" in content:
        raise ModelError(Diagnostic(file, "This is not a text file that can be read.", "Save it as CSV in UTF-8."))
    return content


def _whole_lines(content: bytes) -> bytes:
    """With one line feed at the end of every line."""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content if content.endswith(b"\n") else content.removesuffix(b"\x1a") + b"\n"


def _start(content: bytes, lines: int) -> int:
    """The position after these many lines."""
    position = 0
    for _ in range(lines):
        position = content.find(b"\n", position) + 1 or len(content)
    return position


def _first_lines(content: bytes, file: str) -> list[str]:
    lines = content[: _start(content, DEEPEST_HEADER + 20)].split(b"\n")[:-1]
    if max(map(len, lines), default=0) > LONGEST_ROW:
        raise ModelError(Diagnostic(file, _TOO_LONG))
    return [line.decode() + "\n" for line in lines]


def _escaped(header: Header) -> bytes:
    return re.escape(header.separator).encode()


def _grid(content: bytes, start: int, line: int, header: Header) -> CellGrid:
    """The rows from `start`, which is on this line, without the empty ones."""
    between, has_quotes, lines = _escaped(header), content.find(b'"', start) >= 0, list[bytes]()
    if header.separator == " ":  # a run of spaces is one separator
        lines = content[start:].split(b"\n")
        cells = map(re.compile(rb"%b|\S+" % _QUOTED).findall if has_quotes else bytes.split, lines)
        content, start = b"\n" + b"\n".join(map(b" ".join, cells)), 1
    if has_quotes:
        content, start = _with_strict_quotes(content[start:], line, header), 1
    bounds, widths, spans = _rows(content, start, ord(header.separator), has_quotes)
    verify_size(len(widths), len(header.names), header.file)
    grid = CellGrid(header, content, bounds, line + np.cumsum(spans) - spans, lambda line, _: f"{header.file}:{line}")
    for row in np.flatnonzero(widths < len(header.names)).tolist() if lines and any(header.names) else ():
        _verify_no_hole(lines[grid.lines[row] - line].decode(), grid.place(0, row))
    odd = np.flatnonzero((widths != len(header.names)) | (spans > 1))
    texts = {row: _evened(grid, row, int(widths[row])) for row in odd.tolist()}
    blank = re.compile(rb'(?:[%b \t]|"[ \t]*"|\xc2\xa0)*+\n' % between)
    for row in grid.starting_with(f'\n \t"\xa0{header.separator}'):
        if blank.match(content, bounds[row]):
            texts[row] = b""
    return grid.rewritten(texts)


def _verify_no_hole(short_row: str, place: str) -> None:
    """Where spaces part the cells, an empty one leaves no trace, and those after it would move to the left."""
    has_room = re.search(r"(^|\s)\s+\S", short_row) and not short_row.lstrip().startswith("#")
    if has_room and any(map(is_value, short_row.split())):
        message = "This row has fewer cells than the header, and its spaces don't tell which are empty."
        raise ModelError(Diagnostic(place, message, "Write `?` in each empty cell, or delete the row."))


def _with_strict_quotes(content: bytes, line: int, header: Header) -> bytes:
    """After a line feed. Spaces round a quoted cell go, and a cell such as `5" pipe` gets quotes of its own."""
    content, edge = b"\n" + content, _escaped(header) + rb"\n"
    if re.fullmatch(rb'(?:[^"]*+(?<=[%b])%b(?=[%b]))*+[^"]*+' % (edge, _QUOTED, edge), content):
        return content

    def strict(cell: re.Match[bytes]) -> bytes:
        if not cell[1] and cell[0].lstrip().startswith(b'"') and cell[0].count(b'"') % 2:
            raise _open_quote(f"{header.file}:{line + content.count(10, 1, cell.start())}")
        return cell[1] or quoted(cell[0].decode(), header.separator).encode()

    spaces = b"" if header.separator == " " else b" *+"
    cell = rb'(?<=[%b])(?:%b(%b)%b(?=[%b])|[^"%b]*+"[^%b]*+)' % (edge, spaces, _QUOTED, spaces, edge, edge, edge)
    return re.sub(cell, strict, content)


def _open_quote(place: str) -> ModelError:
    hint = 'A quotation mark in a cell is written twice, inside quotes, as in "5"" pipe". Spell out ditto marks.'
    return ModelError(Diagnostic(place, "A quote opens in this row and does not close its cell.", hint))


def _rows(content: bytes, start: int, separator: int, has_quotes: bool) -> tuple[NDArray[Any], ...]:
    """Their bounds, and how many cells and lines each has. Arrow tells none of these."""
    letters, found = np.frombuffer(content, np.uint8), [np.array([[start], [0], [0]], np.int32)]
    cells = lines = quotes = 0
    for begin in range(start, len(content), BLOCK):
        block = letters[begin : begin + BLOCK]
        ends = breaks = ((block == separator) | (block == 10)).nonzero()[0]
        last = (block.take(breaks) == 10).nonzero()[0]
        feeds = np.arange(count := len(last))
        if has_quotes:  # after an odd number of them, a separator or a line feed is inside a cell
            marks = (block == ord('"')).nonzero()[0]
            is_outside, quotes = (quotes + marks.searchsorted(breaks)) % 2 == 0, quotes + len(marks)
            ends, feeds = breaks[is_outside], feeds[is_outside[last]]
            last = (block.take(ends) == 10).nonzero()[0]
        found.append(np.array([begin + ends[last], cells + last, lines + feeds], np.int32) + 1)
        cells, lines = cells + len(ends), lines + count
    totals = np.concatenate(found, axis=1)
    return totals[0].copy(), *np.diff(totals[1:])


def _evened(grid: CellGrid, row: int, cells: int) -> bytes:
    """The row, as wide as the header. The grid is told of any cells beyond."""
    separator, width = grid.header.separator, len(grid.header.names)
    text = grid.content[grid.bounds[row] : grid.bounds[row + 1] - 1].decode()
    if '"' in text:  # two ditto marks pass for the quotes of one cell
        lines = [each.split(separator) for each in text.split("\n")]
        if '"' in lines[0] and '"' in lines[-1] and all(len(each) == width for each in lines if each != [""]):
            raise _open_quote(grid.place(0, row))
    if cells > width:
        written = cells_of(text, separator)
        text = separator.join([quoted(cell, separator) for cell in written[:width]])
        if "".join(written[width:]).strip():
            grid.surplus[int(grid.lines[row])] = written[width:]
    return f"{text}{separator * (width - cells)}\n".encode()
