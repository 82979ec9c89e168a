"""Deciding what a column holds: numbers, dates or labels. A cell that doesn't fit is an error, and retypes nothing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import isfinite, isnan

import numpy as np
from numpy.typing import NDArray

from rulelang.errors import ModelError
from rulelang.formats.tables.cells import MISSING, POINT, Marks, hundredths, is_number, read_numbers
from rulelang.formats.tables.dates import exact_date_texts, read_date, read_dates, undated
from rulelang.formats.tables.labels import labelled, truth_column
from rulelang.formats.tables.request import DeclaredColumn, TableRequest
from rulelang.formats.tables.texts import MISSING_LABELS, SPOT_CHECK, Cells, Place, refuse
from rulelang.formats.tables.times import days_in
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.data.times import is_time_name
from rulelang.support.source import Diagnostic
from rulelang.support.wording import counted, number_text
from rulelang.syntax.words import write_name, write_text

CODE = re.compile(r"0\d\d+|\d{17,}")  # a number would lose its leading zeros, or its last digits
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\d.,]{1,8})|([A-Z]{3} |R\$ ?)[-+]?\d[\d.,]*")
_CURRENCY = re.compile("[$€£¥₹]")
MOST_LABELS_WITH_UNIT = 5


def typed(cells: Cells, request: TableRequest, kind: Column | None = None) -> list[Column]:
    """The column, and after it `NAME_applies` if it needs that. `kind` is what the file itself says of its labels."""
    if cells.name in request.unread:
        return [_ignored(cells, request)]
    declared = request.declared(cells.name)
    texts = list(map(str.strip, cells.texts))
    inapplicable = among(texts, declared.not_applicable, cells.marks)
    absent = among(texts, request.missing + declared.missing, cells.marks) & ~inapplicable
    present = _blanked(texts, absent | inapplicable)
    column = None
    if not (declared.has_numbers or declared.has_labels or kind) and (truths := truth_column(cells, present, request)):
        return [truths]
    if declared.has_numbers or not (declared.has_labels or kind):
        column = _measured(cells, present, declared, request)
    if column is None and declared.scale != "ordinal":  # where labels have no order, "not applicable" is one more
        return [labelled(cells, _blanked(texts, absent), request, kind)]
    column = column or labelled(cells, present, request, kind)
    if not declared.not_applicable:
        return [column]
    return [column, Column(f"{cells.name}_applies", inapplicable[cells.codes].astype(float), "nominal", ("yes", "no"))]


def _ignored(cells: Cells, request: TableRequest) -> Column:
    """It is read only if it may tell the rows' order in time."""
    if any(map(is_value, cells.texts[:2])):
        with suppress(ModelError):
            if column := _measured(cells, list(map(str.strip, cells.texts)), DeclaredColumn(), request):
                return column
    if is_time_name(cells.name) or any(any(read_date(text.strip())) for text in cells.texts[:1]):
        # Times that can't be read still have the order in which they first appear.
        return Column(cells.name, cells.codes.astype(float), is_date=not is_time_name(cells.name))
    return Column(cells.name, np.broadcast_to(np.nan, len(cells.codes)))


def conformed(column: Column, place: Place, request: TableRequest, marks: Marks = POINT) -> list[Column]:
    """A column that its source has typed, as the model declares it."""
    if column.name in request.unread:
        return [column]
    declared = request.declared(column.name)
    is_retyped = declared.has_labels or declared.not_applicable or (declared.is_date and not column.is_date)
    if column.labels is None and not is_retyped:
        return [_numeric(_with_gaps(column, request, marks), place, declared)]
    if declared == DeclaredColumn() and not request.missing:
        return [column]
    if column.labels is None:
        numbers, codes = np.unique(column.values, return_inverse=True)
        spelled = exact_date_texts(numbers) if column.is_date else list(map(number_text, numbers.tolist()))
        texts = _blanked(spelled, np.isnan(numbers))
        return typed(Cells(column.name, texts, codes, place), request)
    codes = np.nan_to_num(column.values, nan=len(column.labels)).astype(np.intp)
    return typed(Cells(column.name, [*column.labels, ""], codes, place), request, column)


def is_value(cell: str) -> bool:
    """Whether it is a number or a date."""
    text = cell.strip().removesuffix("%")
    if text.casefold() in MISSING or not any(map(str.isdigit, text)):
        return False
    return is_number(text) or any(each is not None for each in read_date(text))


def _blanked(texts: list[str], where: NDArray[np.bool_]) -> list[str]:
    return ["" if blank else text for text, blank in zip(texts, where.tolist(), strict=True)] if where.any() else texts


def among(texts: Sequence[str], words: Sequence[str], marks: Marks) -> NDArray[np.bool_]:
    """Which texts are one of these words, or spell the same number or date."""
    if not words or not texts:
        return np.zeros(len(texts), bool)
    keys = {word.strip().casefold() for word in words}
    found = np.array([text.casefold() in keys for text in texts])
    if numbers := numbers_among(words, marks):
        found |= np.isin(read_numbers(without_percents(texts), marks).values, numbers)
    if days := _days_among(words):
        found |= np.isin(_sure_days(texts), days)
    return found


def numbers_among(words: Sequence[str], marks: Marks) -> list[float]:
    """In a model's words a point is decimal, and a comma means what it does in the table."""
    readings = (Marks(",", ".") if marks.decimal == "," and "," in word else Marks(".", ",") for word in words)
    numbers = (float(read_numbers([word], each).values[0]) for word, each in zip(words, readings, strict=True))
    return [each for each in numbers if not isnan(each)]


def _days_among(words: Sequence[str]) -> list[float]:
    return [each for each in _sure_days(words).tolist() if not isnan(each)]


def _sure_days(texts: Sequence[str]) -> NDArray[np.float64]:
    """Each text's date, or NaN if it has none or several."""
    first, last = np.fmin.reduce(readings := read_dates(texts), axis=1), np.fmax.reduce(readings, axis=1)
    return np.where(first == last, first, np.nan)


def _measured(cells: Cells, texts: list[str], declared: DeclaredColumn, request: TableRequest) -> Column | None:
    """The column as numbers or dates, or None if it holds labels."""
    if (days := days_in(cells, texts, request)) is not None:
        _refuse_strays(cells, texts, undated(texts, days), "date", request)
        column = Column(cells.name, days[cells.codes], is_date=True)
        return _numeric(_with_gaps(column, request, cells.marks), cells.place, declared)
    if len(texts) > 2 * SPOT_CHECK and not declared.has_numbers:  # names or prose: a spread of them tells
        some = texts[:: len(texts) // SPOT_CHECK]
        if not any(is_value(text) or _WITH_UNIT.fullmatch(text) for text in some):
            return None
    has_percents = "%" in "".join(texts)
    is_percent = np.array([text.endswith("%") for text in texts]) if has_percents else np.zeros(len(texts), bool)
    values, wrong, ambiguous = read_numbers(without_percents(texts), cells.marks)
    numbers = [*np.flatnonzero(~np.isnan(values)).tolist(), *ambiguous]
    if not declared.has_numbers and _holds_labels(cells, texts, numbers, wrong):
        return None
    verify_one_reading(cells, ambiguous)
    if is_percent[numbers].any():
        if plain := [code for code in numbers if not is_percent[code] and values[code]]:
            raise ModelError(cells.diagnostic(plain[0], "has no `%`, but other cells do", "Write them all one way."))
        values = hundredths(values)
    _refuse_strays(cells, texts, wrong, "number", request)
    column = Column(cells.name, values[cells.codes], is_percent=bool(is_percent[numbers].any()))
    gaps = numbers_among(request.missing + declared.missing, cells.marks)
    return _numeric(replace(column, gaps=tuple(filter(isfinite, gaps))), cells.place, declared)


def without_percents(texts: Sequence[str]) -> Sequence[str]:
    if "%" not in "".join(texts):
        return texts
    return [text[:-1] if text.endswith("%") and len(text) > 1 else text for text in texts]


def verify_one_reading(cells: Cells, ambiguous: list[int]) -> None:
    """A column of numbers must leave no doubt of its decimal mark, and have one currency."""
    if ambiguous:
        hint = "Say which: `decimal: point` or `comma` in the data block, or `--decimal`."
        raise ModelError(cells.diagnostic(min(ambiguous), "could have a decimal mark or a thousands separator", hint))
    if len(signs := list(dict.fromkeys(_CURRENCY.findall("".join(cells.texts))))) > 1:
        code = next(code for code, text in enumerate(cells.texts) if signs[1] in text)
        hint = f"Convert them to one currency, or declare `column {write_name(cells.name)} {{ scale: nominal }}`."
        raise ModelError(cells.diagnostic(code, f"is in {signs[1]}, but other cells are in {signs[0]}", hint))


def _refuse_strays(cells: Cells, texts: list[str], wrong: list[int], kind: str, request: TableRequest) -> None:
    if wrong:
        total = int(np.isin(cells.codes, wrong).sum())
        fault = f"is not a {kind}" + (f" (the first of {counted(total, 'such cell')})" if total > 1 else "")
        hint = (
            f"Correct it, or declare `missing: {write_text(texts[wrong[0]][:40])}`, "
            f"or for labels `column {write_name(cells.name)} {{ scale: nominal }}`."
        )
        refuse(cells.diagnostic(wrong[0], fault, hint), request)


def _with_gaps(column: Column, request: TableRequest, marks: Marks) -> Column:
    """It loses the numbers or dates that stand for a missing value, and remembers which those are."""
    words = request.missing + request.declared(column.name).missing
    if not (gaps := words and (_days_among(words) if column.is_date else numbers_among(words, marks))):
        return column
    values = np.where(np.isin(column.values, gaps), np.nan, column.values)
    return replace(column, values=values, gaps=column.gaps + tuple(filter(isfinite, gaps)))


def _holds_labels(cells: Cells, texts: list[str], numbers: list[int], wrong: list[int]) -> bool:
    if numbers and not wrong:
        is_even = len({len(texts[code]) for code in numbers}) == 1 and all(texts[code].isdigit() for code in numbers)
        return is_even and any(CODE.fullmatch(texts[code]) for code in numbers)
    if numbers and (
        len(numbers) >= len(wrong) or np.isin(cells.codes, numbers).sum() >= np.isin(cells.codes, wrong).sum()
    ):
        return False
    if len(wrong) > MOST_LABELS_WITH_UNIT and _WITH_UNIT.fullmatch(texts[wrong[0]]):
        units = {match and (match[1] or match[2]) for match in (_WITH_UNIT.fullmatch(texts[code]) for code in wrong)}
        if len(units) == 1:
            hint = f"Move the unit to the header, or declare `column {write_name(cells.name)} {{ scale: nominal }}`."
            raise ModelError(cells.diagnostic(wrong[0], "is a number with a unit", hint))
    return not MISSING_LABELS.issuperset(texts)


def _numeric(column: Column, place: Place, declared: DeclaredColumn) -> Column:
    values = column.values
    low, high = declared.bounds or (-np.inf, np.inf)
    if (outside := np.isinf(values) | (values < low) | (values > high)).any():
        row = int(np.argmax(outside))
        fault = (
            "is not a finite number" if np.isinf(values[row]) else f"is outside {number_text(low)}..{number_text(high)}"
        )
        text = number_text(values[row])
        hint = f"Correct it, or declare `missing: {write_text(text)}`."
        raise ModelError(Diagnostic(place(row), f"`{text}` in column `{column.name}` {fault}.", hint))
    return replace(column, scale=declared.scale or ("interval" if column.is_date or (values < 0).any() else "ratio"))
