"""Dates and times as people write them. Each becomes a number of days since 1970-01-01."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rulelang.formats.tables.cells import MISSING, Marks, factorized, read_numbers
from rulelang.ir.display import date_text

EPOCH = datetime(1970, 1, 1)
DAY = timedelta(days=1)
LONGEST = 60  # characters
FARTHEST = 2**15  # days from 1970, within which a float holds the microsecond

# Excel saves a date that has lost its format as a serial number: the days since 1899-12-30.
SERIAL_OF_EPOCH = {1900: 25569, 1904: 24107}  # older Macs count from 1904-01-01
SERIALS = (10_000, 100_000)  # 1927 to 2173, so that no year or 20240115 passes for one
RECENT_SERIALS = (36_526, 51_136)  # 2000 to 2039, where nothing has said that numbers are dates

# English, German, French, Spanish, Portuguese, Italian and Dutch, by how the names start.
_MONTHS = (
    *("jan|jän|ene|gen", "feb|fév|fev", "mar|mär|mrz|maa|mrt", "apr|avr|abr", "may|mai|mag|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|aoû|ago", "sep|set", "oct|okt|out|ott", "nov", "dec|dez|déc|dic"),
)
# Hours east of UTC. Names that several zones share, such as IST and CST, are left out.
_ZONES = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "cet": 1,
    "cest": 2,
    "mez": 1,
    "mesz": 2,
    "eet": 2,
    "eest": 3,
}
_ZONES |= {"jst": 9, "est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_TIME = re.compile(
    rf"(\d{{1,4}}):([0-5]\d)(?::(\d\d(?:[.,]\d+)?))? *(?:([ap])\.?m\.?)? *({'|'.join(_ZONES)})?"
    r"(?:([-+])(\d\d|(?<=[a-z].)\d):?(\d\d)?)?",
    re.IGNORECASE,
)
ZONE = re.compile(rf":\d\d[.,\d]*+ *+(?:[ap]\.?m\.?)? *+(?:{'|'.join(_ZONES)}|[-+]\d)", re.IGNORECASE)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)[日일.]?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?")
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?", r"(?P<month>[^\W\d]{3,10})", r"(?P<year>\d{4}|\d\d)"
_GAP = r"(?:[-/., ]+(?:de |of )?)"
_WORDED = [
    re.compile(f"{_DAY}{_GAP}?{_MONTH}{_GAP}?{_YEAR}"),
    re.compile(_GAP.join((_MONTH, _DAY, _YEAR))),
    re.compile(rf"(?P<year>\d{{4}}){_GAP}?{_MONTH}{_GAP}?{_DAY}"),
]


ORDERS = ("day_first", "month_first", "year_first")
Readings = tuple[float | None, ...]  # what a cell means in each order, or None where it is no date in that one
_NONE: Readings = (None,) * len(ORDERS)


def days_of(moment: datetime) -> float:
    """A time with a zone is taken to UTC."""
    return (moment - (EPOCH.replace(tzinfo=UTC) if moment.tzinfo else EPOCH)) / DAY


def exact_date_texts(days: NDArray[np.float64]) -> list[str]:
    """With their fractions of a second, which `date_text` rounds away."""
    moments = np.round(np.where(is_near := abs(days) < FARTHEST, days, 0) * 86400e6).astype("datetime64[us]")
    texts = [each.replace("T", " ").rstrip("0").removesuffix(".") for each in np.datetime_as_string(moments).tolist()]
    for row in np.flatnonzero(~is_near):
        texts[row] = date_text(days[row])
    return [text.removesuffix(" 00:00:00") for text in texts]


def is_bare_time(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell))


def serial_days(cells: Sequence[str], marks: Marks, epoch: int) -> NDArray[np.float64]:
    """The dates of those cells that are serial numbers, and NaN for the others."""
    numbers = read_numbers(cells, marks).values
    days = np.where((numbers >= SERIALS[0]) & (numbers < SERIALS[1]), numbers, np.nan) - SERIAL_OF_EPOCH[epoch]
    return np.asarray(np.round(days * 86400) / 86400)


def undated(cells: Sequence[str], days: NDArray[np.float64]) -> list[int]:
    """The cells that have no date without being missing."""
    return [row for row in np.flatnonzero(np.isnan(days)).tolist() if cells[row].strip().casefold() not in MISSING]


def read_date(cell: str, any_order: bool = False) -> Readings:
    """A time by itself is a fraction of a day. Only with `any_order` may a date go against the custom of its form."""
    if len(cell) > LONGEST:
        return _NONE
    colon = cell.find(":")
    day = cell if colon < 0 else cell[:colon].rstrip("0123456789")
    if (time := _microseconds(cell[len(day) :].strip(), bool(day.strip()))) is None or not cell:
        return _NONE
    midnights = _readings(day, colon >= 0, any_order)
    return tuple([each if each is None else (each * 86400e6 + time) / 86400e6 for each in midnights])


def read_dates(cells: Sequence[str], any_order: bool = False) -> NDArray[np.float64]:
    """A row of `Readings` for each cell, with NaN for None."""
    # A log has few different days and clock times, so the two sides of the first space are read apart.
    days, day_codes = factorized([cell.partition(" ")[0] for cell in cells])
    clocks, clock_codes = factorized([cell.partition(" ")[2] for cell in cells])
    starts = [_NONE if ":" in day else read_date(day, any_order) for day in days]
    midnights = np.array(starts, float).reshape(-1, len(ORDERS))
    times = np.array([_microseconds(clock, True) for clock in clocks], float)
    readings: NDArray[np.float64] = (midnights[day_codes] * 86400e6 + times[clock_codes, None]) / 86400e6
    if (rest := np.flatnonzero(np.isnan(midnights).all(axis=1)[day_codes] | np.isnan(times)[clock_codes])).size:
        readings[rest] = np.array([read_date(cells[row], any_order) for row in rest.tolist()], float)
    return readings


@lru_cache(100_000)  # a log has few different days, and at most 86,400 different seconds
def _microseconds(clock: str, has_day: bool) -> int | None:
    """Since midnight in UTC."""
    if not (time := _TIME.fullmatch(clock)):
        return None if clock or not has_day else 0
    hour, minute, second, half, name, sign, zone_hour, zone_minute = time.groups("")
    hours, seconds = int(hour) % 12 + 12 * (half in "pP") if half else int(hour), float(second.replace(",", ".") or 0)
    zone = int(f"{sign}1") * (int(zone_hour) * 60 + int(zone_minute or 0)) if sign else 60 * _ZONES.get(name.lower(), 0)
    is_range = sign and not (has_day or second)  # such as 10:00-11:30
    if seconds >= 61 or is_range or (has_day and hours > 24) or (half and int(hour) > max(12, hours)):
        return None
    return (hours * 60 + int(minute) - zone) * 60_000_000 + round(seconds * 1e6)


@lru_cache(10_000)
def _readings(day: str, has_time: bool, any_order: bool) -> Readings:
    text = _WEEKDAY.sub("", re.sub(r"(,? +(at +)?|T)$" if has_time else "$", "", day).strip())
    if not (text := " ".join(text.split())):
        return (0,) * 3
    if match := _YEAR_FIRST.fullmatch(text):
        return (_days(match[1], int(match[2]), match[3]),) * 3
    if match := _YEAR_LAST.fullmatch(text):
        first, between, second, year = match.groups()
        day_first = _days(year, int(second), first)
        # Hardly anybody who writes dots puts the month first.
        month_first = None if between == "." and day_first and not any_order else _days(year, int(first), second)
        may_start_with_year = len(first) == len(second) == 2 == len(year)
        return day_first, month_first, _days(first, int(second), year) if may_start_with_year else None
    for pattern in _WORDED:
        if match := pattern.fullmatch(text.lower()):
            month = next((number for number, each in enumerate(_MONTHS, 1) if re.match(each, match["month"])), 0)
            usual = _days(match["year"], month, match["day"])
            may_start_with_year = any_order and pattern is _WORDED[0] and len(match["day"]) == len(match["year"])
            return usual, usual, _days(match["day"], month, match["year"]) if may_start_with_year else usual
    return _NONE


def _days(year: str, month: int, day: str) -> float | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 50 else 1900  # as Windows has it
    try:
        return days_of(datetime(century + int(year), month, int(day)))
    except ValueError:
        return None
