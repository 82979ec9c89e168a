"""A program that writes a workbook's sheets as JSON: `python -P workbook_process.py FILE [SHEET]`.

Calamine holds a sheet as a full rectangle, and ends its process if that doesn't fit in memory. So it gets a process of
its own, which imports nothing of rulelang and starts at once.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from io import BytesIO
from math import isfinite
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import orjson
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

LARGEST_UNPACKED = 1_000_000_000  # bytes
LARGEST_DENSE, DENSEST = 50_000_000, 400  # bytes that may be packed more than these many times over
LARGEST_SHEET = 30_000_000  # cells, empty ones too
LONGEST_TEXT = 500_000_000  # characters, in all of a sheet's cells
MEMORY = (1_500_000_000, 3_500_000_000)  # bytes, for a small file and at most
TOO_LARGE = f"A sheet may span at most {LARGEST_SHEET:,} cells, with {LONGEST_TEXT:,} characters."
_TRIM = "Delete what lies outside the table."

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ERROR_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_FORMULA = rb"(?:\s*+<(?:\w++:)?f\b[^<>]*+>(?:[^<]*+</(?:\w++:)?f>)?)"
_FORMULA_CELL = re.compile(rb"<(?:\w++:)?c\b([^<>]*+)>%b\s*+(?:<(?:\w++:)?v\b[^<>]*+>([^<]*+))?" % _FORMULA)
_DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d?)M(\d\d?(?:\.\d+)?)S")
_FROM_1904 = {"xl/workbook.xml": rb"date1904=.(1|true)", "content.xml": rb"null-date [^>]*1904-01-01"}
_DAMAGED = "This workbook is damaged, or has a password.", "Open it in a spreadsheet program and save it with none."
_UNCALCULATED = "This formula was never calculated.", "Open the workbook in a spreadsheet program and save it."


class Refusal(Exception):
    """Its arguments are a sheet's name or "", a cell such as "B4" or "", the message and the hint."""


def cell_name(line: int, column: int) -> str:
    letters = ""
    while column >= 0:
        column, letters = column // 26 - 1, chr(ord("A") + column % 26) + letters
    return f"{letters}{line}"


def _sheets(file: str, wanted: str | None) -> dict[str, Any]:
    """Every sheet's name, and the contents of the wanted one, or else of the visible ones."""
    content = Path(file).read_bytes()
    # The first bytes tell the format: a name may be wrong, and an .xls may hold a small archive of its own.
    archive = ZipFile(BytesIO(content)) if content.startswith(b"PK") else None
    if archive:
        _verify_packing(archive)
    workbook = CalamineWorkbook.from_filelike(BytesIO(content))
    words = (wanted or "").casefold().split()
    names = [
        each.name
        for each in workbook.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet
        and (each.visible == SheetVisibleEnum.Visible if wanted is None else each.name.casefold().split() == words)
    ]
    epoch = 1904 if _counts_from_1904(content, archive) else 1900
    return {"names": workbook.sheet_names, "sheets": [_sheet(workbook, name, archive, epoch) for name in names]}


def _counts_from_1904(content: bytes, archive: ZipFile | None) -> bool:
    """Calamine follows this flag for dates, but does not tell it, and bare numbers for dates need it too."""
    if archive is None:
        return b"\x22\x00\x02\x00\x01\x00\x0e\x00\x02\x00" in content  # the record Date1904, and the next
    return any(re.search(flag, archive.read(part)) for part, flag in _FROM_1904.items() if part in archive.namelist())


def _verify_packing(archive: ZipFile) -> None:
    unpacked = sum(each.file_size for each in archive.infolist())
    packed = sum(each.compress_size for each in archive.infolist())
    if unpacked > min(LARGEST_UNPACKED, max(LARGEST_DENSE, DENSEST * packed)):
        message = f"A workbook may unpack to at most {LARGEST_UNPACKED:,} bytes, and {DENSEST} times its size."
        raise Refusal("", "", message, f"This one unpacks to {unpacked:,}.")


def _sheet(workbook: CalamineWorkbook, name: str, archive: ZipFile | None, epoch: int) -> dict[str, Any]:
    """Its rows that aren't empty, from column A, with their lines. A merge is its first and last line and column."""
    parts = archive.namelist() if archive else []
    is_open_document = "content.xml" in parts
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=not is_open_document)
    xml = _xlsx_sheet(archive, name) if archive and "xl/workbook.xml" in parts else b""
    rows = _rows(sheet, epoch, xml)
    if archive and is_open_document:
        merges, uncalculated = _mend_open_document(archive.read("content.xml"), name, rows)
    else:
        merges = [(top + 1, bottom + 1, left, right) for (top, left), (bottom, right) in sheet.merged_cell_ranges]
        uncalculated = _uncalculated_in_xlsx(archive, xml) if archive else _blank_column(rows)
    return {
        "name": name,
        "epoch": epoch,
        "lines": list(rows),
        "rows": list(rows.values()),
        "merges": merges,
        "fault": uncalculated and (name, uncalculated, *_UNCALCULATED),
    }


def _rows(sheet: CalamineSheet, epoch: int, xml: bytes) -> dict[int, list[Any]]:
    (top, left), (bottom, right) = sheet.start or (0, 0), sheet.end or (0, 0)
    refusal = Refusal(sheet.name, cell_name(bottom + 1, right), TOO_LARGE, _TRIM)
    if sheet.height * (right + 1) > LARGEST_SHEET:
        raise refusal
    rows: dict[int, list[Any]] = {
        line: [*[None] * left, *row]
        for line, row in enumerate(sheet.to_python(preserve_errors=True, empty_as_none=True), top + 1)
        if row.count(None) < len(row) and any(cell.strip() if type(cell) is str else cell is not None for cell in row)
    }
    if sum([len(cell) for row in rows.values() for cell in row if type(cell) is str]) > LONGEST_TEXT:
        raise refusal
    _mend_durations(rows, datetime(1904, 1, 1) if epoch == 1904 else datetime(1899, 12, 31), xml)
    for row in rows.values():
        row[:] = [cell if type(cell) is float and isfinite(cell) else _plain(cell) for cell in row]
    return rows


def _mend_durations(rows: dict[int, list[Any]], zero: datetime, xml: bytes) -> None:
    """Writes them as a CSV file has them, such as 36:00:00, or in days if a clock can't show all of their column's."""
    for index, column in enumerate(zip(*rows.values(), strict=True)):
        cells = zip(rows, column, strict=True)
        spans = {line: each for line, cell in cells if (each := _duration(cell, zero)) is not None}
        if spans and b"v>-" in xml and time in map(type, column):  # Calamine gives -1:30 as 22:30.
            spans |= {line: timedelta(days) for line, days in _negatives(xml, index) if line in spans}
        # Calamine gives 24:00 and later as the calendar's first days. They are times, unless there are true dates too.
        if all(0 <= each.days < 60 for line, each in spans.items() if isinstance(rows[line][index], date)):
            is_clock = all(0 <= each / timedelta(hours=1) < 10_000 for each in spans.values())
            for line, each in spans.items():
                minutes, seconds = divmod(each.total_seconds(), 60)
                clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".removesuffix(".000000")
                rows[line][index] = clock if is_clock else each / timedelta(days=1)


def _negatives(xml: bytes, column: int) -> list[tuple[int, float]]:
    """The line and the number of each cell that is below 0, in a column of an .xlsx sheet."""
    letters = cell_name(0, column).removesuffix("0").encode()
    cells = re.findall(rb' r="%b(\d++)"[^<>]*+>%b?\s*+<(?:\w++:)?v>(-[\d.eE+-]++)<' % (letters, _FORMULA), xml)
    return [(int(line), float(number)) for line, number in cells]


def _duration(cell: object, zero: datetime) -> timedelta | None:
    match cell:
        case float() | None:
            return None
        case str() if written := _DURATION.fullmatch(cell):  # Calamine leaves OpenDocument's long ones as text.
            sign, hours, minutes, seconds = written.groups()
            return timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds)) * (-1 if sign else 1)
        case timedelta():
            return cell
        case time():
            return datetime.combine(zero, cell) - zero
        case date():
            return (cell if isinstance(cell, datetime) else datetime.combine(cell, time())) - zero
    return None


def _plain(cell: object) -> str | float | None:
    match cell:
        case None | str():
            return cell
        case CellError():
            return cell.value
        case bool():
            return str(cell).upper()
        case int():
            return float(cell)
        case timedelta():
            return cell / timedelta(days=1)
    return str(cell)  # a date or a time in ISO form, or an infinity, which JSON lacks


def _xlsx_sheet(archive: ZipFile, name: str) -> bytes:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == name)
    key = next(value for attribute, value in entry.items() if attribute.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == key)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _uncalculated_in_xlsx(archive: ZipFile, xml: bytes) -> str | None:
    """Calamine takes a formula that has no result for an empty cell. Some libraries write 0 for every result."""
    if not (formulas := _FORMULA_CELL.findall(xml) if re.search(rb"f>", xml) else []):
        return None
    book = archive.read("xl/workbook.xml")
    lacking = [attributes for attributes, result in formulas if not result and b'"str"' not in attributes]
    if re.search(rb'fullCalcOnLoad="(1|true)"', book) and all(result in (b"0", b"") for _, result in formulas):
        lacking = [attributes for attributes, _ in formulas]
    if not lacking:
        return None
    reference = re.search(rb"\br=.(\w+)", lacking[0])
    return reference[1].decode() if reference else "A1"


def _blank_column(rows: dict[int, list[Any]]) -> str | None:
    """In an .xls, a formula that was never calculated gives empty text, as do some that were. A whole column tells."""
    for index, column in enumerate(zip(*rows.values(), strict=True)):
        if column.count("") > 1 and column.count("") + column.count(None) == len(column) - 1:
            return cell_name(list(rows)[column.index("")], index)
    return None


def _mend_open_document(
    content: bytes, name: str, rows: dict[int, list[Any]]
) -> tuple[list[tuple[int, int, int, int]], str | None]:
    """Puts back the failed formulas, which Calamine takes for empty. Gives the merges, and a formula with no result."""
    merges, uncalculated = [], None
    needs_look = re.search(rb"-spanned=|:formula=", content)
    for line, index, cell in _open_document_cells(content, name) if needs_look else ():
        down, across = (int(cell.get(f"{_TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns"))
        if down > 1 or across > 1:
            merges.append((line, line + down - 1, index, index + across - 1))
        if cell.get(_ERROR_TYPE) == "error" and index < len(rows.get(line, ())):
            shown = "".join(cell.itertext()).strip()
            rows[line][index] = shown if shown.startswith("#") else "#ERROR!"
        elif f"{_TABLE}formula" in cell.attrib and not len(cell) and not any("value" in key for key in cell.attrib):
            uncalculated = uncalculated or cell_name(line, index)
    return merges, uncalculated


def _open_document_cells(content: bytes, name: str) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """Each with its line and column; the first, where it is repeated."""
    line, is_wanted = 1, False
    for event, element in ElementTree.iterparse(BytesIO(content), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            line, is_wanted = 1, element.get(f"{_TABLE}name") == name
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            index = 0
            for cell in element if is_wanted else ():
                yield line, index, cell
                index += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            line += int(element.get(f"{_TABLE}number-rows-repeated", 1))
            element.clear()


def main(file: str, wanted: str | None = None) -> None:
    if sys.platform != "win32":
        import resource

        allowed = min(MEMORY[0] + 200 * os.path.getsize(file), MEMORY[1])
        with suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_AS, (allowed, allowed))
    try:
        reply = _sheets(file, wanted)
    except Refusal as refusal:
        reply = {"fault": refusal.args}
    except MemoryError:
        raise
    except Exception as error:  # noqa: BLE001 - Calamine, zipfile and the XML parser each have their own
        reply = {"fault": ("", "", *((TOO_LARGE, _TRIM) if "limit exceeded" in str(error) else _DAMAGED))}
    sys.stdout.buffer.write(orjson.dumps(reply))


if __name__ == "__main__":
    main(*sys.argv[1:])
