"""Checks a `data` block, which reads its table."""

from dataclasses import dataclass, replace

from rulelang.blocks.data import settings as known
from rulelang.blocks.data.computed import rows_where, with_computed
from rulelang.blocks.data.inline import inline_table
from rulelang.blocks.data.order import in_order, report_pauses, with_usual_gap
from rulelang.blocks.data.row_formulas import columns_read, with_fitting_formulas
from rulelang.blocks.data.sources import source_table, verify_no_file_settings
from rulelang.check.scope import Scope
from rulelang.check.settings import Settings, other_statements, read_settings
from rulelang.check.unseen import read_unseen
from rulelang.formats.splices import parts
from rulelang.formats.tables.request import DeclaredColumn, TableRequest
from rulelang.ir.blocks import BlockValue
from rulelang.ir.declarations import Definition, Evaluator
from rulelang.ir.tables import TableValue
from rulelang.ir.types import Type
from rulelang.stdlib.data.table import Table
from rulelang.stdlib.data.times import time_column
from rulelang.stdlib.data.windows import WINDOWS
from rulelang.support.source import Span
from rulelang.support.wording import counted
from rulelang.syntax import tree


class DataBlock(TableValue, BlockValue):
    def __init__(self, name: str, table: Table) -> None:
        super().__init__(table)
        self.name = name

    def summary(self) -> str:
        return f"{counted(len(self), 'row')} of {counted(len(self.type.members), 'column')}"


@dataclass(frozen=True)
class DataDefinition(Definition):
    type: Type
    value: DataBlock

    def evaluate(self, evaluator: Evaluator) -> DataBlock:
        return self.value


def check_data(declaration: tree.Declaration, scope: Scope) -> DataDefinition | None:
    settings = read_settings(declaration.body, known.SETTINGS["block"], scope, "a data block")
    rows, columns = _parts(declaration, settings, scope)
    formulas = {name: each for name, each in columns.items() if each.value}
    target, ignored = settings[known.TARGET], settings[known.IGNORE]
    time, group = settings[known.TIME], settings[known.GROUP]
    named = [*filter(None, [target, time, group]), *ignored, *(each.name for each in columns.values())]
    written = {name: known.read_declared(each, scope) for name, each in columns.items()}
    declared = {name: each for name, (each, _) in written.items()}
    where, max_gap = settings[known.WHERE], settings[known.MAX_GAP]
    read = {
        part.text for part in parts((where, *(each.value for each in formulas.values()))) if isinstance(part, tree.Name)
    }
    read |= {*columns, *(each.text for each in (time, group) if each)}
    request = TableRequest(
        {name.text: declared.get(name.text, DeclaredColumn()) for name in named if name.text not in formulas},
        frozenset(name.text for name in ignored if name.text not in read),
        *(settings[known.MISSING], settings[known.HEADER], settings[known.SHEET]),
        *(settings[known.DECIMAL], settings[known.DATES], scope.report),
        encoding=settings[known.ENCODING],
    )
    table = None
    source = settings[known.FROM]
    with scope.reporting(source.span if source else declaration.name.span):
        table = _table(declaration.name, source, rows, bool(formulas), request, scope)
    if table is not None:
        keys = {each.name for each in table.keys}
        keeps_order = all(each.text in keys for each in (time, group) if each) and max_gap in (None, table.max_gap)
        table = with_fitting_formulas(table, columns.keys(), keeps_order)
        # A table that is made from another keeps that one's time and group.
        time = time or (tree.Name(table.times.name) if table.times and table.is_timed else None)
        group = group or (tree.Name(table.groups.name) if table.groups else None)
        table = in_order(table if max_gap is None else replace(table, max_gap=max_gap), time, group, scope)
    if max_gap is not None and table is not None and not time:
        scope.error(settings.written[known.MAX_GAP.name].span, "`max_gap` needs a `time:` to measure pauses by.")
    # A time or a group that is computed comes first, since windows follow the order that it gives.
    first = _needed_by([each.text for each in (time, group) if each], formulas)
    if table is not None and first:
        first = first if table.columns else formulas  # Made-up columns are vectors in the order written.
        table = with_computed(table, first, TableRequest(declared), scope)
        table = None if table is None else in_order(table, time, group, scope)
    is_gap_open = table is not None and table.max_gap is None
    # A window that gives the time or the group may be there to find the pauses, so then they are only reported.
    if table is not None and (formulas or where) and not _first_window(table, first, None):
        table = with_usual_gap(table)
    if table is not None and (rest := {name: each for name, each in formulas.items() if name not in first}):
        table = with_computed(table, rest, TableRequest(declared), scope)
    if table is not None and is_gap_open:
        if window := _first_window(table, formulas, where):
            report_pauses(table, window, scope)
        else:
            table = replace(table, max_gap=None)
    if table is not None and where:
        table = rows_where(table, where, scope)
    if table is None:
        return None
    names = [column.name for column in table.columns]
    for name in named:
        if name.text not in names:
            scope.unknown(name, f"`{declaration.name.text}` has no column `{name.text}`.", names, "It has")
    keys = {each.name for each in table.keys}
    dropped = {name.text for name in ignored} | keys
    if target and target.text in dropped:
        role = "be the time or the group" if target.text in keys else "be ignored"
        scope.error(target.span, f"`{target.text}` is the target, so it can't {role}.")
    unseen = {name: value for name, (_, value) in written.items() if value}
    kept = tuple(
        replace(each, unseen=read_unseen(unseen[each.name], each.name, each.labels, scope))
        if each.name in unseen
        else each
        for each in table.columns
        if each.name not in dropped
    )
    times = (
        table.times
        if table.is_timed
        else time_column([*filter(None, [table.times]), *(each for each in table.columns if each.name in dropped)])
    )
    if not kept:
        scope.error(declaration.name.span, "No column is left in this table.")
    goal = target.text if target else table.target
    read |= {name for each in table.formulas.values() for name in columns_read(each)}
    table = table.set_aside((dropped - keys) & read)
    table = replace(table, columns=kept, times=times, target=goal if any(each.name == goal for each in kept) else None)
    block = DataBlock(declaration.name.text, table)
    return DataDefinition(block.type, block)


def _parts(
    declaration: tree.Declaration, settings: Settings, scope: Scope
) -> tuple[tree.Body | None, dict[str, tree.Declaration]]:
    rows, columns, spans = None, {}, dict[str, Span]()
    for statement in other_statements(declaration.body):
        match statement:
            case tree.Section(tree.Name("rows") as keyword, body):
                if rows or "from" in settings.written:
                    scope.error(keyword.span, "A data block has one source: `from:`, or one `rows { ... }`.")
                rows = body
            case tree.Declaration(tree.Name("column"), name):
                usage = "column NAME [in ...] [= ...] [{ ... }]"
                if scope.has_form(statement, usage, allows="domain value body") and scope.is_new(name, spans):
                    columns[name.text] = statement
            case _:
                hint = "It holds settings, `rows { ... }`, and columns such as `column area = width * height`."
                scope.misplaced(statement, "in a data block", ["column"], hint)
    return rows, columns


def _first_window(table: Table, formulas: dict[str, tree.Declaration], where: tree.Expression | None) -> Span | None:
    """The first formula that looks back. The table's own copy of one has its `def`s written out."""
    written = [(each.name.span, (each.value, table.formulas.get(name))) for name, each in formulas.items()]
    for span, formula in [*written, *([(where.span, where)] if where else [])]:
        if any(
            isinstance(each, tree.Call) and getattr(each.function, "text", "") in WINDOWS for each in parts(formula)
        ):
            return span
    return None


def _needed_by(names: list[str], formulas: dict[str, tree.Declaration]) -> dict[str, tree.Declaration]:
    """The formulas of these columns, and of those that they read."""
    needed: set[str] = set()
    while names:
        if (name := names.pop()) in formulas and name not in needed:
            needed.add(name)
            names += [part.text for part in parts(formulas[name].value) if isinstance(part, tree.Name)]
    return {name: each for name, each in formulas.items() if name in needed}


def _table(
    name: tree.Name,
    source: tree.Expression | None,
    rows: tree.Body | None,
    has_formulas: bool,
    request: TableRequest,
    scope: Scope,
) -> Table | None:
    """The host's table takes the place of the block's own."""
    evaluator, key, given = scope.checker.evaluator, f"data at {name.span}", f"given {name.text} at {name.span}"
    if name.text in evaluator.options.data:
        from rulelang.formats.tables.frames import read_frame

        evaluator.readings[given] = read_frame(evaluator.options.data[name.text], f'data["{name.text}"]', request)
    if given in evaluator.readings:
        table: Table = evaluator.readings[given]
        return table
    if source:
        return source_table(source, key, request, scope)
    if rows:
        verify_no_file_settings(request)
        return inline_table(rows, name.span, request, scope)
    if has_formulas:
        return Table(())
    hint = f'Give it `from: "FILE"` or `rows {{ ... }}`, or from Python `data={{"{name.text}": frame}}`.'
    scope.error(name.span, f"`{name.text}` has no rows.", hint)
    return None
