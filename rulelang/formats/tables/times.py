"""Whether a column holds dates or times, and in which order it writes their parts."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from rulelang.errors import ModelError
from rulelang.formats.tables import dates
from rulelang.formats.tables.cells import MISSING
from rulelang.formats.tables.dates import ORDERS, is_bare_time, read_date, read_dates, serial_days, undated
from rulelang.formats.tables.request import TableRequest
from rulelang.formats.tables.texts import Cells, Place, refuse
from rulelang.ir.display import date_text
from rulelang.stdlib.data.labels import folded
from rulelang.stdlib.data.table import Column
from rulelang.support.source import Diagnostic
from rulelang.support.wording import number_text
from rulelang.syntax.words import write_name

_NAMES_A_DATE = re.compile(r".*\b(date|datetime|fecha|日付|日期|дата)\b.*|timestamp|datum|data|day|when")
_NAMES_NO_CLOCK = re.compile(r".*\b(elapsed|duration|lap|pace|split|ratio|scale|score)\b.*")
_VERSION = re.compile(r"(?!\d\d\.\d\d\.)\d\d?\.\d\d?\.\d\d")
_CLOCK = re.compile(r"(\d+):\d\d(:[\d.,]+)?")
NEAR = 1000  # days
LONGEST_TIME = 10_000 / 24  # days, since a time has at most four digits of hours


def verify_not_serials(column: Column, place: Place, request: TableRequest, epoch: int) -> None:
    """Numbers that are called a date, and would be recent ones to Excel, could be either."""
    is_open = column.name not in request.unread and request.declared(column.name).scale is None
    if is_open and column.labels is None and not column.is_date and _names_a_date(column.name):
        rows, (low, high) = np.flatnonzero(~np.isnan(column.values)), dates.RECENT_SERIALS
        if (known := column.values[rows]).size and low <= known.min() and known.max() < high:
            date = date_text(known[0] - dates.SERIAL_OF_EPOCH[epoch])
            message = f"`{number_text(known[0])}` in column `{column.name}` could be a number, or Excel's date {date}."
            hint = f"Say which: `column {write_name(column.name)} {{ scale: date }}`, or `scale: ratio`."
            refuse(Diagnostic(place(rows[0]), message, hint), request)


def _names_a_date(name: str) -> bool:
    return bool(_NAMES_A_DATE.fullmatch(folded(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))


def days_in(cells: Cells, texts: list[str], request: TableRequest) -> NDArray[np.float64] | None:
    """Each text's date, if they are declared dates or at least half are. They have one order of day, month and year."""
    is_declared = request.declared(cells.name).is_date
    words = list(islice((text for text in texts if text.casefold() not in MISSING), 20))
    any_order = request.dates is not None
    if not is_declared and not any(each is not None for text in words for each in read_date(text, any_order)):
        return None
    is_called_so = is_declared or request.dates or _names_a_date(cells.name)
    if not is_called_so and any(map(_VERSION.fullmatch, words)) and max(map(len, texts)) <= len("10.10.10"):
        return None  # such as 1.2.10
    readings = read_dates(texts, any_order)
    days = readings[~np.isnan(readings)]
    if (rest := np.flatnonzero(np.isnan(readings).all(axis=1))).size:
        serials = serial_days([texts[code] for code in rest.tolist()], cells.marks, cells.epoch)
        if not is_declared:  # among dates, a number is one that lost its format only if it falls near them
            serials[(serials < days.min() - NEAR) | (serials > days.max() + NEAR)] = np.nan
        readings[rest] = serials[:, None]
    best = np.fmax.reduce(readings, axis=1)
    if not is_declared and np.count_nonzero(~np.isnan(best)) < len(undated(texts, best)):
        return None
    if not is_declared and any(map(_CLOCK.fullmatch, words)):
        _verify_clocks(cells, texts)
    if (abs(best) > LONGEST_TIME).any():  # Among dates, a time that lacks its day must not pass for one in 1970.
        readings[[code for code in np.flatnonzero(abs(best) <= LONGEST_TIME) if is_bare_time(texts[code])]] = np.nan
    verify_zones(cells, texts, np.fmax.reduce(readings, axis=1))
    return readings[:, ORDERS.index(request.dates or date_order(cells, texts, readings) or ORDERS[0])]


def verify_zones(cells: Cells, texts: Sequence[str], days: NDArray[np.float64]) -> None:
    """Times with a zone are taken to UTC, and one with none could be hours away from them."""
    if dates.ZONE.search("\n".join(texts)):
        codes = np.flatnonzero(~np.isnan(days)).tolist()
        bare = [code for code in codes if not dates.ZONE.search(texts[code])]
        if 0 < len(bare) < len(codes):
            hint = "Give a zone to all of them, as in `2024-01-15 10:30+01:00`, or to none."
            raise ModelError(cells.diagnostic(bare[0], "has no time zone, but other cells do", hint))


def date_order(cells: Cells, texts: Sequence[str], readings: NDArray[np.float64]) -> str | None:
    """The order that reads the most cells, or None if they are alike in all."""
    counts = np.count_nonzero(~np.isnan(readings), axis=0)
    best = np.flatnonzero(counts == counts.max())
    if list(best) == [0, 2] and any(text[2:3] == "." for text in texts[:20]):
        # With dots the day comes first, unless it is the last part that counts the days.
        day_span, _, year_span = np.fmax.reduce(readings) - np.fmin.reduce(readings)
        best = best if year_span < day_span else best[:1]
    if (doubtful := np.flatnonzero(np.ptp(readings[:, best], axis=1) > 0)).size:
        parts = " or ".join(f"the {ORDERS[each].removesuffix('_first')}" for each in best)
        hint = f"Say which: `dates: {'` or `'.join(ORDERS[each] for each in best)}` in the data block, or `--dates`."
        raise ModelError(cells.diagnostic(doubtful[0], f"could have {parts} first", hint))
    return ORDERS[best[0]] if len(best) == 1 else None


def _verify_clocks(cells: Cells, texts: list[str]) -> None:
    """12:30 is a time of day only if nothing points to minutes and seconds, or to a ratio."""
    clocks = {code: match for code, text in enumerate(texts) if (match := _CLOCK.fullmatch(text))}
    if short := {code: match[1] for code, match in clocks.items() if not match[2]}:
        is_lap = any(match[2] and len(match[1]) == 1 for match in clocks.values()) or max(map(int, short.values())) > 24
        if is_lap or set(short.values()) == {"1"} or _NAMES_NO_CLOCK.fullmatch(folded(cells.name)):
            hint = (
                f"For hours and minutes, declare `column {write_name(cells.name)} {{ scale: date }}`, and for labels "
                "`scale: nominal`. Write minutes and seconds as 0:12:30."
            )
            raise ModelError(cells.diagnostic(min(short), "could be hours and minutes, or something else", hint))
