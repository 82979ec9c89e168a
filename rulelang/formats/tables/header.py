"""Finding a table's separator, and its header below titles, comments and a logger's preamble."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest

from rulelang.errors import ModelError
from rulelang.formats.tables.cells import MISSING, OTHER_MARK, UNIT, Marks, is_number
from rulelang.formats.tables.columns import is_value
from rulelang.formats.tables.labels import FAILED_FORMULAS
from rulelang.formats.tables.quotes import unguarded
from rulelang.formats.tables.request import DeclaredColumn, TableRequest, spelled, verify_size
from rulelang.stdlib.data.labels import folded
from rulelang.stdlib.limits import DEEPEST_HEADER
from rulelang.support.source import Diagnostic
from rulelang.support.wording import closest, listing

Row = Sequence[str]

LONGEST_TITLE = 12  # rows as wide as the table
_SEPARATORS = "\t;|,"  # the rarer inside a cell first, to settle a tie
_SEPARATOR_LINE = re.compile(r'"?sep=(?=[\0-\x7f])([^\w"\n])"?[,;\t ]*\n', re.IGNORECASE)
_COMMENT = re.compile(r"(#+|//) *")
_MARKED_CELL = re.compile(r"(#++|//)\S")  # With no space after its mark, a line may be data.
_END_OF_PREAMBLE = re.compile(r"[-*=\[<$ ]+(end.of.header|(begin.)?data)[-*=\]> ]*[,;\t]*\n", re.IGNORECASE)
_SAVED_BY_NUMPY = re.compile(r"-?\d\.\d{6,}e[-+]\d+|nan")


@dataclass(frozen=True)
class Header:
    file: str  # what messages call it
    names: tuple[str, ...]  # as written, or empty where there are none
    separator: str
    line: int
    last_line: int  # a quoted name may hold line breaks
    declared: bool = False  # the separator, by a `sep=` line
    marks: Marks | None = None  # if the user or the file's format fixes them
    is_plain_utf8: bool = False  # Excel saves no such file by default, and needs a byte-order mark to read one

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def find_header(lines: list[str], file: str, request: TableRequest) -> Header:
    """From a file's first lines. Where there is none, it ends before the first row."""
    if declared := _SEPARATOR_LINE.fullmatch(lines[0]) if lines else None:
        lines = ["\n", *lines[1:]]
    # LabVIEW states its decimal mark.
    stated = re.search(r"(?m)^Decimal_Separator[\t,]([.,])", "".join(lines[:LONGEST_TITLE]))
    mark = request.decimal or (stated and stated[1])
    marks = Marks(mark, OTHER_MARK[mark]) if mark else None
    top = request.header - 1 if request.header else _preamble(lines)
    comments, lines = lines[:top], ["\n"] * len(lines[:top]) + lines[top:]
    separator = declared[1] if declared else _separator(lines, request.wanted)
    if request.decimal == separator == "," and "," not in "".join(lines):
        separator = ";"
    if request.header == 0:
        start = _first_data(comments, lines, separator, file)
        lines[start:top] = comments[start:]
    elif request.header and _COMMENT.match("".join(lines[top : top + 1])):
        lines[top] = _uncommented(lines[top], separator)
    elif request.header is None and (index := _commented_names(comments, lines, separator)) is not None:
        lines[index] = _uncommented(comments[index], separator)
    rows, ends = _split(lines, separator)
    if not (filled := [index for index, row in enumerate(rows) if "".join(row).strip()]):
        hint = f"Its first row should name {listing(request.wanted)}." if request.wanted else ""
        raise ModelError(Diagnostic(file, "There is no table here.", hint))
    verify_size(0, width := max(map(len, rows)), file)
    index = filled[0]
    if request.header == 0 or (request.header is None and all(map(_SAVED_BY_NUMPY.fullmatch, rows[index]))):
        return Header(file, ("",) * width, separator, ends[index] + 1, ends[index], bool(declared), marks)
    if request.header is None:
        index = header_row(rows, lambda row: f"{file}:{ends[row] + 1}", request.wanted)
    names = tuple(map(unguarded, rows[index]))
    if len(names) == 1 and not (declared or _named(names, request.wanted)):
        _verify_one_column([line.strip() for line in lines[ends[index] :] if line.strip()], f"{file}:{ends[index] + 1}")
    return Header(file, names, separator, ends[index] + 1, ends[index + 1], bool(declared), marks)


def _verify_one_column(lines: Sequence[str], place: str) -> None:
    name, *cells = lines
    counts = {len(re.findall("[^ ]+", line)) for line in lines}
    if cells and len(counts) == 1 and counts != {1} and not name.startswith('"') and all(map(is_number, cells)):
        message = f"The spaces in `{cells[0][:40]}` could part columns, or could group the digits of one number."
        hint = "For several columns, part them with commas. For one, put its name in double quotes."
        raise ModelError(Diagnostic(place, message, hint))


def is_settled(lines: list[str], request: TableRequest) -> bool:
    """A program that has sent a column's name, or a row of numbers, is waiting for an answer."""
    if request.header is not None:
        return len(lines) >= request.header and bool("".join(lines).strip())
    rows = [re.split(f"[{_SEPARATORS}]", line.replace('"', "")) for line in lines]
    named = (_named([*row, *row[0].split()], request.wanted) for row in rows)
    return len(lines) >= DEEPEST_HEADER or any(named) or any(all(map(is_value, row)) for row in rows)


def _preamble(lines: Sequence[str]) -> int:
    """How many lines the file itself marks as coming before the table."""
    if lines and lines[0].lstrip('"').startswith("TOA5"):  # Campbell Scientific's loggers
        return 1
    for index, line in enumerate(lines[:-1]):
        if _END_OF_PREAMBLE.fullmatch(line):
            cells = re.split(f"[{_SEPARATORS}]", lines[index + 1])
            if lines[index + 1].strip(_SEPARATORS + "\n") and not any(map(is_value, cells)):
                return index + 1
    return next((index for index, line in enumerate(lines) if line.strip() and not _COMMENT.match(line)), 0)


def _uncommented(line: str, separator: str) -> str:
    """A `#` by itself names a column, unless spaces part the cells."""
    rest = _COMMENT.sub("", line, count=1)
    return line if rest.startswith(separator) else rest


def _commented_names(comments: Sequence[str], lines: Sequence[str], separator: str) -> int | None:
    """The comment that names the columns, as NumPy writes it: it has a word for each cell of the first row."""
    first = next(filter(_filled, _split(lines, separator)[0]), [])
    for index, line in reversed([*enumerate(comments)]):
        if _COMMENT.match(line) and (rows := _split([_uncommented(line, separator)], separator)[0]):
            is_over_data = any(map(is_value, first)) or not line.lstrip("#/").startswith((" ", "\n"))
            if len(rows[0]) == len(first) and is_over_data and not (index and all(map(UNIT.fullmatch, rows[0]))):
                return index
    return None


def _first_data(comments: Sequence[str], lines: Sequence[str], separator: str, file: str) -> int:
    """Where a table with no header starts. A row such as `#ff0000,1` is no comment, since it is like those below."""
    rows = list(filter(_filled, _split(lines, separator)[0]))
    columns = enumerate(map(_filled, zip_longest(*rows, fillvalue="")))
    of_values = [place for place, cells in columns if 2 * sum(map(is_value, cells)) > len(cells)]
    widths, start = set(map(len, rows)), len(comments)
    for index, line in reversed([*enumerate(comments)]):
        if line.strip() and not _COMMENT.match(line):
            break
        if not _MARKED_CELL.match(line) or not (found := _split([line], separator)[0]):
            continue
        if 0 in of_values and not _may_be_value(found[0][0]):  # `#rate,100` is a note, since `#rate` is no number.
            continue
        # A spreadsheet pads a comment with empty cells, so those tell nothing.
        cells = _filled([cell for place, cell in enumerate(found[0]) if place in of_values])
        fits = len(widths) > 1 or len(found[0]) in widths
        is_one_of_several = start < len(comments) or any(_MARKED_CELL.match(row[0]) for row in rows)
        is_blank = not cells and (not of_values or len(found[0]) > of_values[0])
        if fits and (is_one_of_several if is_blank else any(map(_may_be_value, cells))):
            start = index
        elif (fits and is_blank) or (is_one_of_several and len(found[0]) > 1):
            hint = "For a comment, put a space after its `#` or `//`. For data, put its first cell in quotes."
            raise ModelError(Diagnostic(f"{file}:{index + 1}", "This line could be a comment or data.", hint))
    return start


def _may_be_value(cell: str) -> bool:
    """Where a spreadsheet has no number to show, it writes `#N/A`, `#DIV/0!` or `#####`."""
    text = cell.strip()
    return is_value(text.lstrip("#")) or text.casefold() in MISSING or text in FAILED_FORMULAS or not text.strip("#")


def _split(lines: Sequence[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and how many lines there are before each."""
    lines = [line.strip() + "\n" for line in lines] if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], [0]
    with suppress(csv.Error):  # a cell too long to be a name
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _separator(lines: Sequence[str], wanted: Row) -> str:
    """The one that gives the most rows of the same width. One column has none, and then its commas are decimal."""
    text = "".join(lines)

    @cache
    def evenness(separator: str) -> float:
        rows = [row for row in _split(lines, separator)[0] if "".join(row).strip()] if separator in text else []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values()) / len(rows) if 3 * widths.total() > len(rows) or widths.total() > 2 else 0

    if len(wanted) > 1:
        splits = {each: _split(lines, each)[0] for each in _SEPARATORS + " " if each in text}
        if len(fit := [each for each in splits if any(_named(row, wanted) > 1 for row in splits[each])]) == 1:
            return fit[0]
    best = max(_SEPARATORS, key=evenness)
    filled = [line.strip() for line in lines if line.strip()]
    if evenness(best) < 0.5 < evenness(" ") and _are_spaced(filled):
        return " "
    if not evenness(best):
        return ";" if "," in text else ","
    for separator in _SEPARATORS[:-1] if best == "," else ():
        if evenness(separator) > evenness(best) / 2:  # uneven rows, whose commas are decimal
            return separator
    has_commas = any("," in line and not (is_value(line) or line.strip(",") == "") for line in filled)
    return ";" if best == "," and not has_commas and not re.search(r"\d,\d", filled[0]) else best


def _are_spaced(lines: Sequence[str]) -> bool:
    """Whether spaces part several values. One row such as `2 150` can't tell, since it is also one number."""
    several = sum(all(map(is_value, line.split())) and not is_value(line) for line in lines)
    if 2 * several >= len(lines):  # The last line may be a note, such as `(4 rows)`.
        return True
    return sum(map(is_value, lines[-1].split())) > 1 and (not is_value(lines[-1]) or several > 0)


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _named(row: Row, wanted: Row) -> int:
    return len(set(map(folded, wanted)).intersection(map(folded, row)))


def header_row(rows: Sequence[Row], place: Callable[[int], str], wanted: Row = ()) -> int:
    """Which of these, a file's first rows, names the columns. At least one has something in it."""
    filled = {index: cells for index, row in enumerate(rows) if (cells := _filled(row))}
    indexes = list(filled)
    body = indexes[len(indexes) // 2 :]
    width = max(sorted(len(filled[each]) for each in some)[(len(some) - 1) // 2] for some in (body, body[-5:]))
    wide = [index for index in indexes if len(filled[index]) >= min(width, max(2, width // 2 + 1))]
    first = indexes[0]
    if width == 2 == len(rows[first]) and not rows[first][0].strip() and first + 1 == wide[0]:
        wide.insert(0, first)  # pandas gives its index no name.
    has_values = any(is_value(cell) for index in body[:10] for cell in filled[index])
    chosen, has_pairs = wide[0], False
    for previous, index, following in zip(wide, wide[1:], [*wide[2:], wide[-1]], strict=False):
        above, cells = filled[chosen], filled[index]
        is_names = not any(map(is_value, cells))
        is_apart = index - 1 not in filled and index + 1 in filled and index < LONGEST_TITLE
        is_narrow = len(above) < min(len(cells), width - (not has_values))
        has_pairs |= any(map(is_value, filled[previous]))  # such as `Samples, 1000`, over a first column of values
        is_below_pairs = has_pairs and cells != above and is_value(filled[following][0])
        is_caption = above[0].endswith(":") and not (len(above) > 1 and all(each.endswith(":") for each in above))
        if is_caption or (is_names and (is_narrow or is_below_pairs or (has_values and is_apart))):
            chosen, has_pairs = index, False
        elif len(cells) > 2 or is_value(cells[0]):
            break
    if wanted and _named(rows[chosen], wanted) < len(wanted):
        best = max(indexes, key=lambda index: (_named(rows[index], wanted), len(filled[index])))
        chosen = best if _named(rows[best], wanted) > _named(rows[chosen], wanted) else chosen
    if _named(rows[chosen], wanted):
        return chosen
    recurs = any(set(filled[index]) & set(filled[chosen]) for index in indexes if rows[index] != rows[chosen])
    is_ragged = len({len(filled[index]) for index in indexes if index >= chosen}) > 1
    if chosen - 1 in filled and not has_values and (recurs or (is_ragged and len(filled[chosen - 1]) > 1)):
        hint = f"Say `header: none` in the data block or `--header none`, or {chosen + 1} if that row has the names."
        raise ModelError(Diagnostic(place(indexes[0]), "This row could be a title, the header or data.", hint))
    if _is_like_data(rows[chosen], [rows[index] for index in indexes if index > chosen]):
        hint = f"Say `header: none` in the data block or `--header none`, or {chosen + 1} if these are names."
        raise ModelError(Diagnostic(place(chosen), "This row looks like values, so the columns have no names.", hint))
    return chosen


def _is_like_data(header: Row, below: Sequence[Row]) -> bool:
    cells = _filled(header)
    values = sum(map(is_value, cells))
    columns = (_filled([row[index] for row in below[:5] if index < len(row)]) for index in range(len(header)))
    if over_values := [
        name for name, cells in zip(header, columns, strict=True) if cells and all(map(is_value, cells))
    ]:
        return values > 0 and all(is_value(name) or name.strip().casefold() in MISSING for name in over_values)
    recurring = len(set(cells) & {cell for row in below if row != header for cell in _filled(row)})
    return 2 * max(values, recurring) > len(cells)


def find_columns(header: Header, wanted: Sequence[str]) -> list[int]:
    """Where each wanted column is. The others may share a name."""
    names, problems = spelled(header.names, wanted), []
    spare = [name for name in names if name not in wanted]
    for name in wanted:
        if name not in names:
            near = closest(name, spare) or next((each for each in spare if folded(name) in folded(each).split()), None)
            found = listing(each.strip()[:60] for each in header.names if each.strip()) or listing(names)
            hint = f"Did you mean `{near}`? Rename that column." if near else f"This row has {found}."
            problems.append(Diagnostic(header.place, f"There is no column `{name}`.", hint))
    if problems:
        raise ModelError(*problems)
    TableRequest(dict.fromkeys(wanted, DeclaredColumn()), frozenset(spare)).names(header.names, header.place)
    return list(map(names.index, wanted))
