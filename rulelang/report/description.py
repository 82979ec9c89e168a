"""What `rulelang describe` says of a table."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from rulelang.ir.display import date_text
from rulelang.stdlib.data.quality import first_occurrences, label_counts, likely_typos, outliers
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.digits import digits_within
from rulelang.support.presentation import aligned
from rulelang.support.source import printable
from rulelang.support.wording import counted

MOST_LISTED = 5
BINS = 10
BARS = " ▁▂▃▄▅▆▇█"


def description(title: str, table: Table) -> str:
    lines = [("column", "scale", "missing", "range", "distribution")]
    for column in table.columns:
        name = column.name + " (target)" * (column.name == table.target)
        lines.append((name, column.scale, f"{np.isnan(column.values).sum():,}", *spread(column)))
    rows = aligned([[*map(printable, line)] for line in lines], texts=len(lines[0]))
    heading = f"{title}: {counted(len(table), 'row')} of {counted(len(table.columns), 'column')}"
    findings = list(_findings(table)) or ["No duplicates, outliers or likely typos."]
    return "\n".join(map(printable, [heading, "", *rows, "", *findings]))


def _text(column: Column, value: float, width: float = 0.0) -> str:
    """`width` is that of the column's range. Whole digits are never rounded away."""
    if column.is_date:
        return date_text(value)
    whole = len(f"{abs(value):.0f}") if abs(value) < 1e15 else 0
    return f"{value:.{digits_within(value, width, max(5, whole))}g}"


def spread(column: Column) -> tuple[str, str]:
    known = column.values[~np.isnan(column.values)]
    if not known.size:
        return "", ""
    if column.labels is not None:
        counts = list(label_counts(column).items())
        if column.scale == "text":
            words = sum(len(label.split()) * count for label, count in counts)
            return counted(len(counts), "text"), f"{words / known.size:.0f} words on average"
        if column.scale != "ordinal":
            counts.sort(key=lambda pair: -pair[1])
        return counted(len(counts), "label"), _few([f"{label[:30]} {count:,}" for label, count in counts])
    low, high = float(known.min()), float(known.max())
    write = partial(_text, column, width=high - low)
    with np.errstate(all="ignore"):
        bins = np.nan_to_num((known - low) / (high - low) * BINS).clip(0, BINS - 1).astype(int)
        moments = (
            ""
            if column.is_date
            else f", mean {write(known.mean())}, deviation {write(known.std(ddof=min(1, known.size - 1)))}"
        )
    heights = np.bincount(bins, minlength=BINS)
    bars = "".join(BARS[height] for height in np.ceil(heights / heights.max() * (len(BARS) - 1)).astype(int))
    return f"{write(low)}..{write(high)}", f"{bars}  median {write(float(np.median(known)))}{moments}"


def _few(items: Sequence[str], total: int = 0) -> str:
    more = (total or len(items)) - MOST_LISTED
    return ", ".join(items[:MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _findings(table: Table) -> Iterator[str]:
    """Rows are counted from 1, below the header."""
    first = first_occurrences(table)
    if (repeats := np.flatnonzero(first != np.arange(len(table)))).size:
        pairs = [f"row {row + 1} repeats row {first[row] + 1}" for row in repeats[:MOST_LISTED]]
        yield f"{counted(repeats.size, 'duplicate')}: {_few(pairs, repeats.size)}."
    for column in table.columns:
        known = column.values[~np.isnan(column.values)]
        if not known.size or (known.size == len(table) > 1 and known.min() == known.max()):
            yield f"`{column.name}` {'is the same in every row' if known.size else 'has no values'}."
        elif column.labels is None and (far := outliers(column)).size:
            cells = [f"{_text(column, column.values[row])} in row {row + 1}" for row in far[:MOST_LISTED]]
            yield f"`{column.name}` has {counted(far.size, 'outlier')}: {_few(cells, far.size)}."
        elif column.scale in ("nominal", "ordinal") and (typos := likely_typos(column)):
            slips = [f"`{typo}` for `{usual}`" for typo, usual in typos.items()]
            yield f"`{column.name}` has {counted(len(typos), 'likely typo')}: {_few(slips)}."
