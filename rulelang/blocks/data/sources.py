"""What `from:` may name: a file, a folder of images, a sample, a join or another table."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.data.images import images_table
from rulelang.blocks.data.origins import among, respelled
from rulelang.blocks.data.row_formulas import with_fitting_formulas
from rulelang.check.scope import Scope
from rulelang.check.settings import word_of
from rulelang.formats.images import holds_images
from rulelang.formats.tables.columns import conformed
from rulelang.formats.tables.reader import read_table
from rulelang.formats.tables.request import TableRequest, verify_size
from rulelang.formats.tables.samples import SAMPLES, read_sample
from rulelang.ir import accepts
from rulelang.ir.display import display
from rulelang.ir.tables import TABLE
from rulelang.ir.types import Accepts, BadValue
from rulelang.stdlib.data.joins import RepeatedKey, joined, matching_rows
from rulelang.stdlib.data.table import Column, Table
from rulelang.support.source import Span
from rulelang.support.wording import counted, listing, suggestion
from rulelang.syntax import tree

_SOURCE: Accepts[str | Table] = Accepts(
    "a file's name in quotes, `images(FOLDER)`, `sample(NAME)`, `join(A, B)` or a table",
    frozenset({"label", "table"}),
    lambda value: TABLE.convert(value) if accepts.TEXT.convert(value) is None else value,
)
_BARE_FILE = re.compile(r"[\w./-]+\.(csv|tsv|txt|arff|xls[xmb]?|ods|dat|parquet)", re.IGNORECASE)
_JOIN_USAGE = (
    "Write `join(A, B)`, and if need be `on: COLUMN` or `on: [COLUMN, ...]`, and `keep: all` or `keep: matched`."
)


def source_table(written: tree.Expression, key: str, request: TableRequest, scope: Scope) -> Table | None:
    """What a file gave is kept under `key`, so that a worker needs no disk."""
    source: str | Table | None
    match written:
        case tree.Call(tree.Name("sample"), arguments):
            name = word_of(arguments[0].value) or arguments[0].value.span.text.strip('"') if len(arguments) == 1 else ""
            if name not in SAMPLES:
                raise BadValue(f"There is no sample `{name}`.", suggestion(name, SAMPLES, "There are"))
            source = read_sample(name)
        case tree.Call(tree.Name("images")):
            source = images_table(written, key, request, scope)
        case tree.Call(tree.Name("join")):
            source = _join(written, scope)
        case _ if _BARE_FILE.fullmatch(text := written.span.text):
            raise BadValue("A file's name goes in quotes.", f'Write `from: "{text}"`.')
        case _:
            source = scope.constant(written, _SOURCE, "`from`")
    if isinstance(source, str) and holds_images(scope.module.source.locate(source)):
        source = images_table(written, key, request, scope)
    if isinstance(source, Table):
        verify_no_file_settings(request)
    if not isinstance(source, str):
        return None if source is None else _as_requested(source, written.span, request)
    if "\0" in source:
        raise BadValue("No file can have this name.")
    path, readings = scope.module.source.locate(source), scope.checker.evaluator.readings
    scope.checker.files.append(path)
    if key not in readings:
        try:
            path.stat()
        except OSError as error:
            raise BadValue(
                f"Can't read `{path}`: {error.strerror}.", "A path starts from this file's folder."
            ) from None
        readings[key] = read_table(path, request)
    table: Table = readings[key]
    return table


def verify_no_file_settings(request: TableRequest) -> None:
    given = {"header": request.header not in (None, 1), "sheet": request.sheet, "encoding": request.encoding}
    if name := next(filter(given.get, given), None):
        raise BadValue(f"`{name}` is for reading a file, and this block reads none.", "Remove it.")


def _as_requested(table: Table, span: Span, request: TableRequest) -> Table:
    table = replace(table, columns=(*table.keys, *table.columns))
    names = request.names([column.name for column in table.columns], span)
    renamed = dict(zip((column.name for column in table.columns), names, strict=True))
    columns = []
    for name, column in zip(names, table.columns, strict=True):
        declared = request.declared(name)
        if column.labels is None and declared.scale is None and not (declared.has_labels or column.scale == "ratio"):
            declared = replace(declared, scale=column.scale)
        found, *more = conformed(replace(column, name=name), lambda _: span, replace(request, columns={name: declared}))
        columns += [replace(found, unseen=column.unseen if found.labels else None), *more]
    return replace(_with_names(table, renamed), columns=tuple(columns), target=renamed.get(table.target or ""))


def _with_names(table: Table, renamed: dict[str, str]) -> Table:
    """A block may spell a column in another case. What the table knows of that column must follow it."""
    names = {each.name: each.name for each in table.aside} | renamed
    origins = {names.get(name, name): respelled(reach, names) for name, reach in table.origins.items()}
    times, groups = (x and replace(x, name=names.get(x.name, x.name)) for x in (table.times, table.groups))
    return replace(table, origins=origins, refits=table.refits_of(names), times=times, groups=groups)


def _join(call: tree.Call, scope: Scope) -> Table | None:
    sides = [each.value for each in call.arguments if each.name is None]
    options = {each.name.text: each.value for each in call.arguments if each.name}
    keep = word_of(options["keep"]) if "keep" in options else None
    is_sound = len(sides) == 2 == len(call.arguments) - len(options) and options.keys() <= {"on", "keep"}
    if not is_sound or ("keep" in options and keep not in ("all", "matched")):
        raise BadValue("This is not how a join is written.", _JOIN_USAGE)
    left, right = (scope.constant(side, TABLE, "What is joined") for side in sides)
    if left is None or right is None:
        return None
    left, right = (replace(each, columns=(*each.keys, *each.columns)) for each in (left, right))
    titles = [side.span.text for side in sides]
    keys = _keys(options.get("on"), left, right, titles)
    try:
        rows, partners = matching_rows(left, right, keys)
    except RepeatedKey as repeated:
        value = ", ".join(display(left[key].take(slice(repeated.row, repeated.row + 1)).decoded()[0]) for key in keys)
        message = f"Both tables have several rows where {listing(keys)} is {value}."
        raise BadValue(message, "In one of them each key must be unique. Add a column to `on:`.") from None
    is_matched = partners >= 0
    if not is_matched.any():
        raise BadValue(f"No row of `{titles[0]}` has the same {listing(keys)} as a row of `{titles[1]}`.")
    if keep == "matched":
        rows, partners = rows[is_matched], partners[is_matched]
    elif keep is None and not is_matched.all():
        message = f"`{titles[1]}` has no match for {counted(int((~is_matched).sum()), 'row')} of `{titles[0]}`."
        scope.warn(call.span, message, "Their new cells are missing. Say `keep: all`, or `keep: matched` to drop them.")
    verify_size(len(rows), len(left.columns) + len(right.columns) - len(keys), call.span)
    ours, prefix = {column.name for column in left.columns}, titles[1].strip("`").rpartition(".")[2]
    names = {each.name: f"{prefix}_{each.name}" if each.name in ours else each.name for each in right.columns}
    theirs = tuple(replace(each, name=names[each.name]) for each in right.columns if each.name not in keys)
    target = right.target if right.target in keys else names.get(right.target or "")
    # A column that the left table ignores gives way to the right one's of that name. Repeated rows would upset a lag.
    added = {each.name for each in theirs}
    taken = _keys_to_take(left, right, partners)
    left = with_fitting_formulas(left, added, keeps_order=bool(np.diff(rows).all()) and not taken)
    origins = {name: among(each, right.readable) for name, each in left.origins.items()}
    for name in names.keys() & right.origins:
        origins.setdefault(names[name], among(respelled(right.origins[name], names), left.readable))
    aside = tuple(each for each in left.aside if each.name not in added)
    refits = left.refits_of({each.name: each.name for each in (*aside, *left.columns)})
    left = replace(left, aside=aside, origins=origins, refits=refits)
    refits = right.refits_of({old: new for old, new in names.items() if old not in keys})
    table = joined(left, Table(theirs, target, right.weights, refits=refits), rows, partners)
    if right.times and not (right.is_timed or left.times):  # It is ignored, but folds still follow it.
        table = replace(table, times=replace(right.times, values=np.append(right.times.values, np.nan)[partners]))
    for key in taken:
        name = key.name if key.name in keys else names[key.name]
        if own := next((each for each in table.columns if each.name == name), None):
            table = replace(table, columns=tuple(each for each in table.columns if each is not own))
            if key is right.groups:
                table = replace(table, groups=own)
            else:
                places = table.places if right.places is None else right.places[partners]
                table = replace(table, times=own, is_timed=True, max_gap=right.max_gap, places=places)
    return table


def _keys_to_take(left: Table, right: Table, partners: NDArray[np.intp]) -> list[Column]:
    """If the joined rows are rows of the right table, they keep its time and group, unless the left has its own."""
    if (partners < 0).any() or len(np.unique(partners)) < len(partners):
        return []
    return [each for each in right.keys if not (left.groups if each is right.groups else left.is_timed)]


def _keys(written: tree.Expression | None, left: Table, right: Table, titles: list[str]) -> list[str]:
    names = [[column.name for column in table.columns] for table in (left, right)]
    if written is None:
        keys = list(filter(set(names[1]).__contains__, names[0]))
        if len(keys) != 1:
            raise BadValue(f"These tables share {listing(keys) or 'no column'}.", "Name the key with `on: COLUMN`.")
    else:
        items = written.items if isinstance(written, tree.Vector | tree.Set) else (written,)
        keys = [item.text for item in items if isinstance(item, tree.Name)]
        if not keys or len(keys) < len(items):
            raise BadValue("`on` takes names of columns.", _JOIN_USAGE)
    for key in keys:
        for title, known in zip(titles, names, strict=True):
            if key not in known:
                raise BadValue(f"`{title}` has no column `{key}`.", suggestion(key, known, "It has"))
        if (left[key].labels is None) != (right[key].labels is None):
            raise BadValue(f"`{key}` has numbers in one table and labels in the other.", "Declare it alike in both.")
    return keys
