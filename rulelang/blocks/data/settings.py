"""The settings of a `data` block, and its declarations of columns."""

from typing import Any, Literal, get_args

from rulelang.check.scope import Scope
from rulelang.check.settings import (
    Reader,
    Setting,
    choice,
    constant,
    label_of,
    only_value,
    other_statements,
    read_settings,
    word_of,
)
from rulelang.check.unseen import UNSEEN
from rulelang.formats.tables.dates import ORDERS
from rulelang.formats.tables.request import DeclaredColumn
from rulelang.ir import accepts
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Scale
from rulelang.support.encodings import is_encoding
from rulelang.syntax import tree

_ScaleOrDate = Literal[Scale, "date"]  # a date is on an interval scale


def _label(value: tree.Expression) -> str:
    if (label := label_of(value)) is None:
        raise BadValue(f"`{value.span.text}` is not a word, a number or text in quotes.")
    return label


def _one_column(setting: tree.Entry, _: Scope) -> tree.Name:
    return _column_name(only_value(setting), f"`{setting.name.text}` takes the name of a column.")


def _ignored(setting: tree.Entry, _: Scope) -> tuple[tree.Name, ...]:
    return tuple(_column_name(each, "`ignore` takes names, with commas between them.") for each in setting.values)


def _column_name(value: tree.Expression, refusal: str) -> tree.Name:
    if isinstance(value, tree.Text):
        return tree.Name(value.value, span=value.span)
    if not isinstance(value, tree.Name):
        raise BadValue(refusal, "Any name may go in quotes.")
    return value


def _word_or_text(setting: tree.Entry, scope: Scope) -> str | None:
    value = only_value(setting)
    if isinstance(value, tree.Name) and value.text not in scope.module.names:
        return value.text
    return scope.constant(value, accepts.TEXT, f"`{setting.name.text}`")


def _encoding(setting: tree.Entry, scope: Scope) -> str | None:
    name = _word_or_text(setting, scope)
    if name is not None and not is_encoding(name):
        raise BadValue(f"`{name}` is not a code page.", 'Write one such as "cp1250".')
    return name


def _header(setting: tree.Entry, scope: Scope) -> int | None:
    value = only_value(setting)
    return 0 if word_of(value) == "none" else scope.constant(value, accepts.whole_in(1, 200), "`header`")


_COLUMN: Reader[tree.Name | None] = Reader("a column", _one_column)
_CELLS = Reader("words, numbers or text in quotes", lambda setting, _: tuple(map(_label, setting.values)))

FROM: Setting[tree.Expression | None] = Setting(
    "from",
    Reader(
        "a file's name in quotes, `images(FOLDER)`, `sample(NAME)`, `join(A, B)` or a table",
        lambda setting, _: only_value(setting),
    ),
    None,
    "Where the rows come from.",
)
TARGET: Setting[tree.Name | None] = Setting("target", _COLUMN, None, "What learners predict.")
TIME: Setting[tree.Name | None] = Setting(
    "time", _COLUMN, None, "When each row was recorded. It puts the rows in order, and is no input."
)
GROUP: Setting[tree.Name | None] = Setting(
    "group", _COLUMN, None, "The run or experiment that each row is of. It is no input."
)
MAX_GAP: Setting[float | None] = Setting(
    "max_gap",
    constant(accepts.number_in(0, 1e300)),
    None,
    "No lag or window reaches over a longer pause in `time`. For dates it is in seconds. The default is 100 usual steps.",
)
WHERE: Setting[tree.Expression | None] = Setting(
    "where",
    Reader("a condition on the columns", lambda setting, _: only_value(setting)),
    None,
    "Which rows to keep. Columns are computed first, from all rows.",
)
IGNORE: Setting[tuple[tree.Name, ...]] = Setting(
    "ignore", Reader("names", _ignored, is_list=True), (), "Columns to leave out."
)
MISSING: Setting[tuple[str, ...]] = Setting("missing", _CELLS, (), "More ways in which a missing value is written.")
HEADER: Setting[int | None] = Setting(
    "header",
    Reader("a row's number, or `none`", _header, ("none",)),
    None,
    "The row that names the columns. By default it is detected.",
)
SHEET: Setting[str | None] = Setting(
    "sheet", Reader(accepts.TEXT.description, _word_or_text), None, "The sheet of a workbook."
)
DECIMAL: Setting[str | None] = Setting(
    "decimal", choice({"point": ".", "comma": ","}), None, "The decimal mark. By default it is detected."
)
DATES: Setting[str | None] = Setting(
    "dates",
    choice({order: order for order in ORDERS}),
    None,
    "How to read a date such as 01/02/24. By default the other dates show it.",
)
ENCODING: Setting[str | None] = Setting(
    "encoding", Reader(accepts.TEXT.description, _encoding), None, 'The code page of a text file, such as `"cp1250"`.'
)
SCALE: Setting[_ScaleOrDate | None] = Setting(
    "scale",
    choice({scale: scale for scale in get_args(_ScaleOrDate)}),
    None,
    "What its values can be used for. By default the cells show it.",
)
NOT_APPLICABLE: Setting[tuple[str, ...]] = Setting(
    "not_applicable", _CELLS, (), "How the table says that there is no value to know, as opposed to a missing one."
)
SETTINGS: dict[str, tuple[Setting[Any], ...]] = {
    "block": (FROM, TARGET, TIME, GROUP, MAX_GAP, WHERE, IGNORE, MISSING, HEADER, SHEET, DECIMAL, DATES, ENCODING),
    "column": (SCALE, MISSING, NOT_APPLICABLE, UNSEEN),
}


def read_declared(column: tree.Declaration, scope: Scope) -> tuple[DeclaredColumn, tree.Expression | None]:
    """With it comes its `unseen:`, which can be checked only once the labels are known."""
    settings = read_settings(column.body, SETTINGS["column"], scope, "a column")
    for statement in other_statements(column.body):
        scope.misplaced(statement, "in a column", [], "It holds settings, such as `scale: ordinal`.")
    labels, bounds, scale = None, None, settings[SCALE]
    if isinstance(column.domain, tree.Set):
        with scope.reporting(column.domain.span):
            written = tuple(map(_label, column.domain.items))
            if not written or len(set(written)) < len(written):
                raise BadValue("These must be one or more labels, each listed once.")
            labels = written
    elif column.domain:
        bounds = scope.constant(column.domain, accepts.INTERVAL, "What follows `in`")
    declared = DeclaredColumn(
        "interval" if scale == "date" else scale,
        labels,
        bounds,
        settings[MISSING],
        settings[NOT_APPLICABLE],
        scale == "date",
    )
    if declared.has_labels and declared.has_numbers:
        has = "labels" if labels else "a range of numbers"
        scope.error(settings.written["scale"].span, f"`{column.name.text}` has {has}, so its scale can't be `{scale}`.")
    return declared, settings[UNSEEN]
