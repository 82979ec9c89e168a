"""Fuzzes workbooks: `python fuzz/workbooks.py FORMAT`, where that is xlsx, ods or xls, which needs `pip install xlwt`.

An input is a text that stands for a workbook: the XML of its parts, or a line of numbers for each binary record.
"""

import os
import random
import re
import signal
import struct
import subprocess
import sys
import tempfile
from datetime import date, datetime
from io import BytesIO
from pathlib import Path
from unittest.mock import patch
from zipfile import ZIP_DEFLATED, ZipFile

from harness import ROOT, Mutator, fuzz, instrumented
from tables import EXTRAS, REQUESTS

with instrumented():
    from rulelang.formats.tables import workbook, workbook_process
    from rulelang.formats.tables.reader import read_table
    from rulelang.report.description import description

VALUE = re.compile(r'(?<==")[^"]*|(?<=>)[^<\n]+')
MORE = (
    *("", " ", "A1", "C2", "A0", "XFD9", "A1048576", "A1:XFD1048576", "C9:A1", "A2:A5", "A1:C1", "E1:F2", "B4:B99"),
    *("_x0000_", "_xD800_", "&#10;", "&#13;", "&quot;", "a,b;c", "60", "2958466", "65535", "1048577", "PT99999999H"),
)


class Editor(Mutator):
    """Most edits change a value, since broken XML gets no further than the parser."""

    def edit(self, text: str, chance: random.Random) -> str:
        values = list(VALUE.finditer(text))
        if not values or chance.random() < 0.3:
            return super().edit(text, chance)
        old, new = chance.choice(values), chance.choice((chance.choice(values)[0], chance.choice(self.extras)))
        return text[: old.start()] + new + text[old.end() :]


def old_seed() -> str:
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    rows = ("a", "b", "day", "k"), (1.5, 2, date(2024, 1, 15), "é"), (2, "2,5", date(2024, 1, 16), True)
    for line, row in enumerate((*rows, (3, xlwt.Formula("A3+1"), datetime(2024, 1, 2, 3))), 1):
        for index, cell in enumerate(row):
            sheet.write(line, index, cell, xlwt.Style.easyxf(num_format_str="d/m/yy h:mm" if index == 2 else "0"))
    sheet.write_merge(0, 0, 0, 1, "Title")
    sheet.merge(3, 4, 3, 3)
    stream, lines = book.get_biff_data(), []
    while stream:
        kind, size = struct.unpack("<HH", stream[:4])
        lines.append(" ".join(map(str, (kind, *stream[4 : 4 + size]))) + "\n")
        stream = stream[4 + size :]
    return "".join(lines)


def packed(text: str) -> bytes:
    file = BytesIO()
    if FORMAT == "xls":
        from xlwt.CompoundDoc import XlsDoc

        records = [[int(each) % 65536 for each in re.findall("[0-9]{1,9}", line)] for line in text.splitlines()]
        parts = [
            struct.pack("<HH", kind, len(rest)) + bytes(n % 256 for n in rest) for kind, *rest in filter(None, records)
        ]
        XlsDoc().save(file, b"".join(parts))
    else:
        with ZipFile(file, "w", ZIP_DEFLATED) as archive:
            for name, part in dict(re.findall(r"(?ms)^--- ([!-~]+)\n(.*?)\n?(?=^--- |\Z)", text)).items():
                archive.writestr(name, part)
    return file.getvalue()


def forked(command: list[str], **_: object) -> subprocess.CompletedProcess[bytes]:
    """The reader's own process, without the time that Python takes to start."""
    with tempfile.TemporaryFile("w+") as sys.stdout:
        if not (child := os.fork()):
            signal.signal(signal.SIGABRT, signal.SIG_DFL)  # Calamine may end it so, which is no fault.
            try:
                workbook_process.main(*command[3:])
                sys.stdout.flush()
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitpid(child, 0)[1]
        sys.stdout.seek(0)
        reply, sys.stdout = sys.stdout.buffer.read(), sys.__stdout__
    return subprocess.CompletedProcess(command, status, reply)


def check(content: bytes) -> None:
    chance, whole = random.Random(content), bytearray(packed(content.decode(errors="replace")))
    for _ in range(chance.choice((0, 0, 0, 0, 0, 1, 4))):  # The container may be damaged too, mostly at its ends.
        whole[chance.randrange(-1100, 100) % len(whole)] = chance.choice((0, 1, 2, 255, chance.randrange(256)))
    (path := Path(f"case.{FORMAT}")).write_bytes(whole)
    with patch.object(workbook.subprocess, "run", forked):
        table = read_table(path, chance.choice(REQUESTS))
    assert {len(column.values) for column in table.columns} <= {len(table)}
    if chance.random() < 0.1 and 0 < len(table.columns) < 20:
        description("case", table).encode()


if __name__ == "__main__":
    FORMAT = sys.argv.pop(1)
    sys.argv.insert(1, "-max_len=10000")
    seed = old_seed() if FORMAT == "xls" else (ROOT / f"fuzz/seeds/{FORMAT}.txt").read_text(encoding="utf-8")
    fuzz(check, [seed], EXTRAS + MORE, Editor)
