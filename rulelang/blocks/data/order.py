"""A table's `time:` and `group:`, which put its rows in order."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulelang.check.scope import Scope
from rulelang.ir.display import date_text, display
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.data.times import log_order
from rulelang.stdlib.data.windows import fresh_starts, time_steps
from rulelang.stdlib.digits import significant
from rulelang.support.source import Span
from rulelang.support.wording import counted, number_text
from rulelang.syntax import tree

LONG_PAUSE = 10  # usual steps, past which a window that reaches across is reported
STOP = 100  # usual steps, past which the log has stopped, unless `max_gap` says otherwise


def in_order(table: Table, time: tree.Name | None, group: tree.Name | None, scope: Scope) -> Table:
    """A name that is not yet a column is passed over."""
    times, groups = (_complete(table, each, scope) for each in (time, group))
    if time and times and times.labels is not None:
        hint = "For dates of an unusual form, see `dates:`."
        scope.error(time.span, f"`{time.text}` holds labels, and a time is a number or a date.", hint)
    elif group and times and times is groups:
        scope.error(group.span, f"`{group.text}` can't be both the time and the group.")
    elif times or groups:
        table = replace(table, times=times or table.times, groups=groups, is_timed=times is not None)
        return table.take(log_order(len(table), times, groups))
    return table


def row_text(table: Table, row: int) -> str:
    """A time or a group moves the rows, so a row's number is no longer the one that it has in the file."""
    keys = (
        f"`{each.name}` is {date_text(each.values[row]) if each.is_date else display(each.decoded()[row])}"
        for each in table.keys
    )
    return f"row {row + 1:,}" + f" (once sorted; {' and '.join(keys)})" * bool(table.keys)


def with_usual_gap(table: Table) -> Table:
    """Gives the table the `max_gap` that its steps suggest.

    A model keeps it, so that its windows start anew in use as well.
    """
    if not (table.times and table.is_timed) or table.max_gap is not None:
        return table
    usual = _steps(table, table.times)[1]
    return replace(table, max_gap=significant(STOP * usual, 6)) if np.isfinite(STOP * usual) else table


def _steps(table: Table, times: Column) -> tuple[NDArray[np.float64], float]:
    """Gives the time from each row to the next, or 0 where windows start anew, and the median of those times."""
    steps = np.where(fresh_starts(table)[1:], 0.0, time_steps(times))
    return steps, float(np.median(steps[steps > 0])) if (steps > 0).any() else np.inf


def report_pauses(table: Table, span: Span, scope: Scope) -> None:
    """Windows count rows, so after a pause "the row before" is no longer a moment ago."""
    if not (table.times and table.is_timed):
        return
    steps, usual = _steps(table, table.times)
    if count := int(np.count_nonzero(steps > LONG_PAUSE * usual)):
        at = int(steps.argmax())
        before, unit = float(table.times.values[at]), " s" * table.times.is_date
        when = date_text(before) if table.times.is_date else number_text(before)
        message = (
            f"This reaches across {counted(count, 'long pause')} in `{table.times.name}`. "
            f"The longest is {steps[at]:,.6g}{unit}, after {when}, and the usual step is {usual:,.6g}{unit}."
        )
        hint = (
            f"To start anew after a pause, add `max_gap: {LONG_PAUSE * usual:.6g}`. To go on, set it above the longest."
        )
        scope.warn(span, message, hint)


def _complete(table: Table, name: tree.Name | None, scope: Scope) -> Column | None:
    column = next((each for each in table.columns if name and each.name == name.text), None)
    if name and column and len(gaps := np.flatnonzero(~np.isfinite(column.values))):
        message = (
            f"`{name.text}` is missing in {counted(len(gaps), 'row')}. The first is row {gaps[0] + 1:,} of the data."
        )
        scope.error(name.span, message, "Without it, a row has no place in the order.")
    return column
