"""The files of a library's folder, and which of those already there may be replaced."""

import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rulelang.formats.arduino import sketches
from rulelang.formats.c.frame import verify_ours
from rulelang.formats.c.names import stem
from rulelang.support.files import reporting_failure
from rulelang.support.source import Diagnostic

# A library's header would hide one of these from the whole sketch. Many disks ignore letter case.
_OTHER_HEADERS = re.compile(
    r"""
    alloca|assert|complex|ctype|errno|fcntl|features|fenv|float|inttypes|iso646|limits|locale|malloc|math|memory|sched
    |setjmp|signal|std(arg|bool|def|fix|int|io|lib)|strings?|time|unistd|wchar|wctype
    |arduino|binary|client|eeprom|hardwareserial|hid|ipaddress|new|pins_arduino|pluggableusb|print|printable|server
    |softwareserial|spi|stream|udp|usb(api|core|desc)|wcharacter|wire|wiring_private|wstring
    """,
    re.VERBOSE | re.IGNORECASE,
)
_STAMP = "Written by rulelang, which replaces this file only while it is unchanged: "


def header_name(folder: Path) -> str:
    name = stem(folder.resolve().name)[:50]
    return f"{name}_model.h" if _OTHER_HEADERS.fullmatch(name) else f"{name}.h"


def library(
    folder: Path, code: Mapping[str, str], wiring: sketches.Wiring, self_test: bool
) -> tuple[dict[Path, str], list[Diagnostic]]:
    """The files to write, from the C's texts by suffix, and a warning for each of the user's that is kept.

    It removes a self-test's sketch that is no longer wanted.
    """
    header = header_name(folder)
    name = header.removesuffix(".h")
    properties = {
        "name": name,
        "version": "1.0.0",
        "author": "rulelang",
        "maintainer": "rulelang",
        "sentence": f"The block {wiring.prefix}, as C.",
        "paragraph": "To change it, edit the model and convert it again.",
        "category": "Device Control",
        "url": "",
        "architectures": "*",
        "includes": header,
    }
    sources = {folder / "src" / f"{name}{suffix}": text for suffix, text in code.items()}
    for path in sources:
        verify_ours(path, "Move it, or choose another folder.")

    others = {
        folder / "library.properties": _stamped("#", "".join(f"{key}={x}\n" for key, x in properties.items())),
        folder / "examples/Run/Run.ino": _stamped("//", sketches.example(wiring, header)),
    }
    test = folder / "examples/SelfTest/SelfTest.ino"
    if self_test:
        others[test] = _stamped("//", sketches.self_test(wiring.prefix, header))
    elif not _is_edited(_text(test)):  # One from an earlier conversion would no longer build.
        with suppress(OSError):
            test.unlink()
            test.parent.rmdir()
    edited = [path for path in others if _is_edited(_text(path))]
    hint = "For a new one, delete it and convert again."
    warnings = [Diagnostic(str(path), "This file has your changes, so it is kept.", hint, "warning") for path in edited]
    return sources | {path: text for path, text in others.items() if path not in edited}, warnings


def _stamped(comment: str, text: str) -> str:
    return f"{comment} {_STAMP}{zlib.crc32(text.encode()):08X}\n{text}"


def _is_edited(text: str | None) -> bool:
    return text is not None and text != _stamped(text.partition(" ")[0], text.partition("\n")[2])


def _text(path: Path) -> str | None:
    with reporting_failure(path, "read"):
        return path.read_text("utf-8", "replace") if path.is_file() else None
