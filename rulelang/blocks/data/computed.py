"""Columns that a formula gives, and the functions for writing such formulas."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.data.order import row_text
from rulelang.blocks.data.origins import among, column_reach, row_reach, traced_back
from rulelang.blocks.data.row_formulas import NotRowWise, row_formula
from rulelang.blocks.data.statistics import TrainingInterpreter
from rulelang.blocks.data.windows import COLUMN, FUNCTIONS, looking_back_in
from rulelang.check.scope import Scope
from rulelang.formats.tables.columns import conformed
from rulelang.formats.tables.dates import read_date
from rulelang.formats.tables.request import TableRequest, verify_size
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.builtins import Functions
from rulelang.ir.declarations import Evaluator
from rulelang.ir.tables import vector_of
from rulelang.ir.types import ANY, NUMBER, VECTOR, BadValue, Type
from rulelang.runtime.interpreter.gaps import GapInterpreter, Truths
from rulelang.stdlib.data.labels import TRUTHS, are_truths, folded
from rulelang.stdlib.data.table import Column, Refit, Table
from rulelang.stdlib.learning.learner import matched
from rulelang.stdlib.learning.refitting import refitted
from rulelang.support.wording import counted
from rulelang.syntax import tree

functions = Functions()
functions.update(FUNCTIONS)


@functions.add(VECTOR)
def is_missing(column: Annotated[Any, COLUMN]) -> Any:
    """For each row, whether its value is missing."""
    return column == "" if column.dtype.kind == "U" else np.isnan(column)


@functions.add(NUMBER)
def date(text: Annotated[str, accepts.TEXT]) -> float:
    """A date such as "2024-01-31" as a column holds it: in days since 1970-01-01."""
    readings = {each for each in read_date(text) if each is not None}
    if len(readings) != 1:
        raise BadValue(
            f"`{text}` is not a date with one meaning.", 'Write it as in "2024-01-31" or "2024-01-31 14:30".'
        )
    return readings.pop()


def column_types(columns: Iterable[Column]) -> dict[str, Type]:
    return {each.name: Type(VECTOR.name, labels=each.labels) for each in columns}


def checked_formulas(
    formulas: Mapping[str, tree.Declaration], columns: Iterable[Column], scope: Scope
) -> dict[str, ir.Expression]:
    """Orders the formulas so that each comes after those that it reads. After an error it gives none."""
    inner = scope.with_names(column_types(columns) | dict.fromkeys(formulas, ANY))
    checked = {name: known_formula(each.value, inner, "A column") for name, each in formulas.items() if each.value}
    spans = {name: each.name.span for name, each in formulas.items()}
    order = scope.in_dependency_order(spans, lambda name: checked[name].locals_read())
    # Columns of one value come as late as they can, since another formula may give the number of rows.
    order.sort(
        key=lambda name: checked[name].type.name not in ("vector", ANY.name) or bool(checked[name].locals_read())
    )
    return {} if scope.has_errors else {name: checked[name] for name in order}


def known_formula(written: tree.Expression, scope: Scope, what: str) -> ir.Expression:
    formula = scope.expression(written)
    for part in formula.walk():
        if isinstance(part, ir.Global) and part.symbol.needs_job:
            scope.error(part.span, f"{what} must be known before anything runs, so it can't use `{part.span.text}`.")
    return formula


def with_computed(
    table: Table, formulas: Mapping[str, tree.Declaration], request: TableRequest, scope: Scope
) -> Table | None:
    columns = {column.name: column for column in (*table.aside, *table.columns)}
    evaluator, portable, origins = scope.checker.evaluator, dict(table.formulas), dict(table.origins)
    # The columns that change with the training rows: earlier blocks' by name, and this one's with their formulas.
    table = replace(table, refits=table.refits_of({name: name for name in columns}))
    inherited = {name for each in table.refits for name in each.names}
    changing: dict[str, ir.Expression] = {}
    for name in formulas.keys() & columns.keys():
        message = f"The table already has a column `{name}`."
        scope.error(formulas[name].name.span, message, "Give the new one another name.")
    for name, formula in checked_formulas(formulas, columns.values(), scope).items():
        if scope.has_errors:
            return None
        with scope.reporting(span := formula.span), looking_back_in(table):
            verify_size(count := next((len(each.values) for each in columns.values()), 0), len(columns) + 1, span)
            declared, interpreter = request.declared(name), TrainingInterpreter(evaluator, table, np.ones(count, bool))
            column = replace(column_of(name, formula, columns, table, interpreter), is_date=declared.is_date)
            if len(made := conformed(column, lambda _, span=span: span, request)) == 1 and (  # type: ignore[misc]
                interpreter.has_statistic or formula.locals_read() & {*inherited, *changing}
            ):
                changing[name] = formula
            closed = None
            if table.columns and formula.locals_read():
                with suppress(NotRowWise):
                    closed = row_formula(formula, partial(_value_of, columns=columns, interpreter=interpreter))
                    portable |= {} if declared.missing or declared.not_applicable else {name: closed}
            reach = row_reach(closed) if closed else among(column_reach(formula, evaluator), columns.values())
            reach = traced_back(reach, origins)
            # Made-up rows have no raw columns to go back to, except in other tables.
            if reach := {key: row for key, row in reach.items() if table.columns or isinstance(key, Column)}:
                origins[name] = reach
            columns |= {each.name: each for each in made}
    if scope.has_errors:
        return None
    names = dict.fromkeys([*(each.name for each in table.columns), *formulas, *columns])
    kept = tuple(columns[name] for name in names if columns[name] not in table.aside)
    whole = replace(table, columns=kept, formulas=portable, origins=origins)
    if not changing:
        return whole
    compute, refitting = partial(_recomputed, whole, changing, evaluator), [*inherited, *changing]
    return replace(whole, refits=(Refit(compute, np.arange(len(whole)), {name: name for name in refitting}),))


def _recomputed(
    table: Table,
    formulas: Mapping[str, ir.Expression],
    evaluator: Evaluator,
    rows: NDArray[np.intp],
    fixed: Collection[str],
) -> Table:
    """The table with these formulas' statistics taken from these rows. The `fixed` columns stay as they are."""
    training = np.bincount(rows, minlength=len(table)) > 0
    table = refitted(replace(table, target=None), training, fixed)
    columns, portable = {each.name: each for each in (*table.aside, *table.columns)}, dict(table.formulas)
    for name, formula in formulas.items():
        if name in fixed:
            continue
        value_of = partial(_value_of, columns=columns, interpreter=TrainingInterpreter(evaluator, table, training))
        with looking_back_in(table):
            column = _as_column(name, value_of(formula), len(table))
            portable |= {name: row_formula(formula, value_of)} if name in portable else {}
        # A column may be constant in the training rows alone, and then dividing by its spread tells nothing.
        finite = np.where(np.isinf(column.values), np.nan, column.values)
        columns[name] = matched(replace(column, values=finite), columns[name])
    return replace(table, columns=tuple(columns.values()), aside=(), formulas=portable)


def rows_where(table: Table, written: tree.Expression, scope: Scope) -> Table:
    """A row for which the condition is missing is left out."""
    columns = {each.name: each for each in (*table.aside, *table.columns)}
    condition = known_formula(written, scope.with_names(column_types(columns.values())), "`where`")
    _verify_dates(condition, {name: each for name, each in columns.items() if name not in table.origins}, scope)
    if not scope.has_errors:
        with scope.reporting(written.span), looking_back_in(table):
            truths = column_of("where", condition, columns, table, GapInterpreter(scope.checker.evaluator))
            if not are_truths(truths.labels):
                raise BadValue("`where` must be true or false for each row.", 'Compare, as in `state == "fault"`.')
            holds = np.isin(truths.values, [at for at, each in enumerate(truths.labels or ()) if TRUTHS[folded(each)]])
            if not holds.any():
                raise BadValue("No row meets this condition.")
            places = np.arange(len(table)) if table.places is None else table.places
            return replace(table, places=places).take(holds)
    return table


def _verify_dates(condition: ir.Expression, raw: Mapping[str, Column], scope: Scope) -> None:
    """A spreadsheet's day numbers count from 1900, so each would pass for a day 70 years later."""
    for part in condition.walk():
        sides = [end for each in part.operands for end in (each.operands if isinstance(each, ir.Range) else [each])]
        if isinstance(part, ir.Comparison) and any(map(_is_date_call, sides)):
            for each in part.operands:
                if isinstance(each, ir.Local) and each.name in raw and not raw[each.name].is_date:
                    hint = f"If they are Excel's numbers for dates, add `column {each.span.text} {{ scale: date }}`."
                    scope.error(each.span, f"This is compared with a date, but `{each.name}` holds none.", hint)


def _is_date_call(part: ir.Expression) -> bool:
    return isinstance(part, ir.Call) and getattr(part.operands[0], "value", None) is functions["date"]


def _value_of(formula: ir.Expression, columns: Mapping[str, Column], interpreter: GapInterpreter) -> Any:
    return interpreter.evaluate(formula, {each: vector_of(columns[each]) for each in formula.locals_read()})


def column_of(
    name: str, formula: ir.Expression, columns: Mapping[str, Column], table: Table, interpreter: GapInterpreter
) -> Column:
    count = next((len(column.values) for column in columns.values()), None)
    column = _as_column(name, _value_of(formula, columns, interpreter), count)
    if (infinite := np.flatnonzero(np.isinf(column.values))).size:
        hint = "Guard it with `if ... then ... else ...`."
        raise BadValue(f"This is infinite in {row_text(table, infinite[0])}.", hint)
    return column


def _as_column(name: str, value: Any, count: int | None) -> Column:
    if not isinstance(value, float | int | str | np.ndarray) or np.ndim(value) > 1:
        raise BadValue(f"A column must be a vector or one value, but this is {accepts.described(value)}.")
    array = np.asarray(value)
    if count is None:
        if not (array.ndim and array.size):
            raise BadValue("Nothing says how many rows this table has.", "Give a vector, such as `linspace(0, 1, 50)`.")
        count = len(array)
    if array.ndim and len(array) != count:
        raise BadValue(f"This gives {counted(len(array), 'value')} for {counted(count, 'row')}.")
    array = np.broadcast_to(array, count)
    if array.dtype.kind == "U":
        column = Column.of_labels(name, [label or None for label in array.tolist()])
    else:
        column = Column(name, array.astype(float))
        if array.dtype == bool or isinstance(value, Truths):
            column = replace(column, scale="nominal", labels=("false", "true"))
    return column
