"""Typing a column of cells strictly: a cell is a value, is missing, or is reported."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count, islice
from math import isnan, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.labels import folded, matching_codes

MISSING = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"})
OTHER_MARK = {".": ",", ",": "."}

# Not NFKC, which would turn 10² into 102.
_TYPOGRAPHY = str.maketrans("\u2212\u2013\uff0d\uff0b\uff0e\u066b\uff0c\u2019\xa0\u2009\u202f\u3000", "---+..,'    ")
_DOUBTFUL = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# What loggers and people write in a row of units, in brackets or not.
UNIT = re.compile(
    r"[(\[].*[)\]]|[^\d]*[°%µμΩ²³$€£].{0,8}|(?!n/a)[^\W\d]{1,4}[23]? ?/ ?[^\W\d]{1,4}\^?[23]?|(yy|dd|hh|mm)[-/.: a-z]+"
    r"|[pnumcdhkg]?([aghjlmnstvwck]|hz|pa|bar|wh|ah|va|var|nm|ohm|mol|bit|m\^?[23])|deg ?[cf]?|[a-z]*(sec|volt|amp|met[er]"
    r"|watt|gram|lit[er]|degree|minute|hour|celsius|kelvin|percent)[a-z]{0,5}|(day|year|unit|count|point|lb|pc|euro|dollar|piece)s?|stk\.?|min|f|rpm"
    r"|pp[mb]|psi|db|rad|ft|in|mph|eur|usd|gbp|ts|rn|avg|smp|max|tot",
    re.IGNORECASE,
)
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)


def _number_pattern(mark: str) -> str:
    """A number with this decimal mark; perhaps grouped, with a currency sign, or negative as accountants write it."""
    groups = [rf"(?:{re.escape(between)}\d{{3}})+" for between in (OTHER_MARK[mark], " ", "'")]
    if mark == ".":
        groups.append(r"(?:,\d\d)+,\d{3}")  # lakhs and crores
    grouped = rf"[1-9]\d{{0,2}}(?:{'|'.join(groups)})(?:[{mark}]\d*)?"
    plain = rf"(?:\d++(?:[{mark}]\d*+)?|[{mark}]\d++)(?:[eE][-+]?\d++)?"
    currency = "[$€£¥₹]? *+"
    return rf"[ \t]*+([-+(]?) *+{currency}(-?)({plain}|{grouped}) *+{currency}([-)]?)[ \t]*+"


_NUMBER = {mark: re.compile(_number_pattern(mark)) for mark in OTHER_MARK}
_ONLY_WITH = {
    mark: re.compile(rf"^(?!{_number_pattern(other)}$){_number_pattern(mark)}$", re.MULTILINE)
    for mark, other in OTHER_MARK.items()
}
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}


class Marks(NamedTuple):
    """What the mark means in a number such as 1.234 or 1,234. Either is empty where that is not known."""

    decimal: str = ""
    thousands: str = ""


POINT = Marks(".")


class Numbers(NamedTuple):
    """`values` is NaN where a cell is missing, and in the rows that are listed."""

    values: NDArray[np.float64]
    wrong: list[int]  # not numbers
    ambiguous: list[int]  # numbers that `Marks` leaves two readings of


def factorized(cells: Sequence[str]) -> tuple[list[str], NDArray[np.intp]]:
    """The different texts in the order in which they appear, and which one each cell has."""
    codes: dict[str, int] = defaultdict(count().__next__)
    found = np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))
    return list(codes), found


def shown_marks(cells: Sequence[str]) -> frozenset[str]:
    """The marks of which some cell is a number only if that is the decimal one."""
    text = one_a_line(cells).replace("%", "")
    return frozenset(mark for mark in OTHER_MARK if _shows(text, mark))


def shown_by_numbers(cells: Sequence[str]) -> frozenset[str] | None:
    """The marks that a column shows, or None if it is not mostly numbers."""
    some = list(islice(filter(str.strip, cells), 30))
    return shown_marks(cells) if 2 * sum(is_number(each.removesuffix("%")) for each in some) >= len(some) else None


def marks_of_texts(shown: frozenset[str] | None, decimal: str | None) -> Marks:
    """For a source with no separator to go by: the user's mark, or the one that its texts show, or else a point."""
    mark = decimal or (min(shown) if shown and len(shown) == 1 else None)
    return Marks(mark, OTHER_MARK[mark]) if mark else POINT


def _shows(text: str, mark: str) -> bool:
    other = OTHER_MARK[mark]
    # Two quick searches rule out most columns before the slow one.
    last = mark in text and (other not in text or re.search(rf"\{mark}(?![\d{mark}]*+\{other})", text))
    repeated = other in text and re.search(rf"\{other}\d\d\d?\{other}", text)
    return bool((last or repeated) and _ONLY_WITH[mark].search(text))


def is_number(cell: str) -> bool:
    return bool(_readings(cell if cell.isascii() else cell.translate(_TYPOGRAPHY), Marks()))


def read_numbers(cells: Sequence[str], marks: Marks) -> Numbers:
    if not cells:
        return Numbers(np.zeros(0), [], [])
    text = one_a_line(cells)
    usual = text.replace(marks.thousands, "").replace(",", ".").replace(" ", "")
    values: list[str | float] = [*usual.split("\n")]
    wrong: list[int] = []
    ambiguous: list[int] = []
    row = position = 0
    for unusual in _unusual_lines(marks).finditer(text):
        row += text.count("\n", position, unusual.start())
        position = unusual.start()
        readings = _readings(unusual[0], marks)
        values[row] = readings[0] if len(readings) == 1 else nan
        if len(readings) != 1:
            (ambiguous if readings else wrong).append(row)
    return Numbers(np.fromiter(map(float, values), np.float64, len(values)), wrong, ambiguous)


def hundredths(percents: NDArray[np.float64]) -> NDArray[np.float64]:
    """7% is the very number that 0.07 spells."""
    return np.array([float(f"{each / 100:.15g}") for each in percents.tolist()])


def _unusual_lines(marks: Marks) -> re.Pattern[str]:
    """Finds the cells that need a closer look than dropping their thousands separators."""
    groups = "|".join(rf"(?:[{between}]\d{{3}})++" for between in marks.thousands + " ")
    decimals = rf"(?:[{marks.decimal}]\d++)?" if marks.decimal else ""
    plain = rf"\d++{decimals}(?:[eE][-+]?\d++)?"
    return re.compile(rf"^(?! *+[-+]?(?:{plain}|[1-9]\d{{0,2}}+(?:{groups}){decimals}) *+$).*", re.MULTILINE)


def one_a_line(cells: Sequence[str]) -> str:
    """A column as one text, with plain signs and spaces."""
    text = "\n".join(cells)
    if text.count("\n") >= len(cells):
        text = "\n".join([cell.replace("\n", "\t") for cell in cells])
    return text if text.isascii() else text.translate(_TYPOGRAPHY)


def _readings(cell: str, marks: Marks) -> tuple[float, ...]:
    """The numbers that a cell could be."""
    for mark in ",." if marks.decimal == "," else ".,":
        if match := _NUMBER[mark].fullmatch(cell):
            before, inside, digits, after = match.groups()
            sign = _SIGNS.get(before + inside + after)
            if sign is None:
                return ()
            if doubtful := _DOUBTFUL.fullmatch(digits):
                small, large = sign * float(digits.replace(",", ".")), sign * float(digits.replace(doubtful[1], ""))
                return {marks.decimal: (small,), marks.thousands: (large,)}.get(doubtful[1], (small, large))
            digits = digits.replace(OTHER_MARK[mark], "").replace(" ", "").replace("'", "")
            return (sign * float(digits.replace(",", ".")),)
    word = cell.strip().casefold()
    return (nan,) if word in MISSING else (float(word),) if word.isascii() and _INFINITY.fullmatch(word) else ()


def read_labels(cells: Sequence[str], labels: Sequence[str], marks: Marks) -> NDArray[np.object_]:
    """Each cell as the label that it spells, as `3.0` does `3`, None if it is missing, or else its own text."""
    known, gaps = {None, *labels}, MISSING.difference(map(folded, labels))
    texts = {cell: cell if cell in known else cell.strip() for cell in set(cells)}
    meanings = {
        cell: labels[int(code)] if not isnan(code) else None if folded(text) in gaps else text
        for (cell, text), code in zip(texts.items(), matching_codes(texts.values(), tuple(labels)), strict=True)
    }
    if others := [cell for cell, each in meanings.items() if each not in known and any(map(str.isdigit, cell))]:
        by_number: dict[float, list[str]] = {}
        for number, label in zip(read_numbers(labels, Marks(".", ",")).values.tolist(), labels, strict=True):
            by_number.setdefault(number, []).append(label)
        for cell, number in zip(others, read_numbers(others, marks).values.tolist(), strict=True):
            if len(matches := by_number.get(number, [])) == 1:
                meanings[cell] = matches[0]
    return np.fromiter(map(meanings.__getitem__, cells), object, len(cells))
