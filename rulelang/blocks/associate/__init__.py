"""The `associate` block.

## Items

An *item* is a label in a column, or a 1 in a column of 0s and 1s. Support is rounded up to whole
rows. Weka may round down, and so find a few more rules.

`--save` writes the itemsets and their counts, so the data is no longer needed.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulelang.blocks.learning.settings import LEARN, Data
from rulelang.check.kinds import Kind
from rulelang.check.scope import Scope
from rulelang.check.settings import Setting, Settings, constant, other_statements, read_settings
from rulelang.ir import accepts
from rulelang.ir.blocks import BlockValue
from rulelang.ir.declarations import Definition, Evaluator, Symbol
from rulelang.ir.edits import Arrays, Edit, Rewriting
from rulelang.ir.tables import MOST_ROWS_SHOWN, TableValue
from rulelang.ir.types import VECTOR, Accepts, BadValue, Type
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.logic import associations as apriori
from rulelang.support.presentation import Presentation
from rulelang.support.source import Span
from rulelang.support.wording import counted
from rulelang.syntax import tree
from rulelang.syntax.words import read_name, read_text, write_name, write_text

SUPPORT = Setting("support", constant(accepts.number_in(0, 1)), 0.1, "The least share of rows that have an itemset.")
CONFIDENCE = Setting(
    "confidence",
    constant(accepts.number_in(0, 1)),
    0.9,
    "The least share of a condition's rows that have the conclusion.",
)
LIFT = Setting("lift", constant(accepts.number_in(0)), 0.0, "The least confidence, as a multiple of chance.")
MAX_ITEMS: Setting[int | None] = Setting(
    "max_items", constant(accepts.whole_in(1, 10**6)), None, "The most items in an itemset. Default: no limit."
)


def _vector(description: str, kinds: str) -> Accepts[list[Any]]:
    def read(value: Any) -> list[Any] | None:
        return (
            list(value.tolist())
            if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in kinds
            else None
        )

    return Accepts(description, frozenset({VECTOR.name}), read)


ROWS = Setting("rows", constant(accepts.whole_in(0, 10**12)), 0, "Without `learn`: how many rows were counted.")
ITEMSETS: Setting[Sequence[str]] = Setting(
    "itemsets", constant(_vector("a vector of texts", "U")), (), "Without `learn`: each itemset, as a condition."
)
COUNTS: Setting[Sequence[float]] = Setting(
    "counts", constant(_vector("a vector of numbers", "f")), (), "Without `learn`: the rows that have each itemset."
)
_OF_LEARNED: tuple[Setting[Any], ...] = (LEARN, SUPPORT, MAX_ITEMS)
_OF_WRITTEN: tuple[Setting[Any], ...] = (ROWS, ITEMSETS, COUNTS)
SETTINGS: tuple[Setting[Any], ...] = (*_OF_LEARNED, CONFIDENCE, LIFT, *_OF_WRITTEN)

_AND = re.compile(r"""`[^`]*`|"[^"]*"|( and )""")  # one inside a name or a label parts nothing
# Within a text a quote is doubled, which is hard to read. So a saved itemset has its labels as names.
_LABEL_AS_TEXT = re.compile(r"""(?:`[^`]*`)|((?:"[^"]*")+)""")
_LABEL_AS_NAME = re.compile(r"((?:`[^`]*`)+|\w+) == ((?:`[^`]*`)+|(?!\d)\w+)")

_COLUMNS = {
    "itemsets": ("items", "size", "count", "support"),
    "rules": ("condition", "conclusion", "count", "support", "confidence", "lift"),
}
_TEXTS = dict.fromkeys(("items", "condition", "conclusion"), Type(VECTOR.name, labels=()))
_TYPE = Type(
    "set of associations",
    {name: Type("table", {each: _TEXTS.get(each, VECTOR) for each in columns}) for name, columns in _COLUMNS.items()},
)


class _Rules(TableValue):
    def __str__(self) -> str:
        shown = self.table.take(slice(MOST_ROWS_SHOWN)).columns
        lines = [
            f"if {condition} then {conclusion}  # support {support:.3g}, confidence {confidence:.3g}, lift {lift:.3g}"
            for condition, conclusion, _, support, confidence, lift in zip(*map(Column.decoded, shown), strict=True)
        ]
        more = [f"... and {len(self) - len(lines):,} more rules"] * (len(self) > len(lines))
        return "\n".join(lines + more) or "no rules"


class Associations(BlockValue):
    def __init__(self, name: str, itemsets: Table, rules: Table) -> None:
        self.name = name
        self._members = {"itemsets": TableValue(itemsets), "rules": _Rules(rules)}

    @property
    def type(self) -> Type:
        return _TYPE

    def members(self) -> Mapping[str, TableValue]:
        return self._members

    def summary(self) -> str:
        return ", ".join(counted(len(table), name[:-1]) for name, table in self._members.items())

    def presentation(self) -> Presentation:
        return (self.summary(), self._members["rules"].to_grid("Rules"), self._members["itemsets"].to_grid("Itemsets"))

    def __str__(self) -> str:
        return str(self._members["rules"])


@dataclass(frozen=True)
class WrittenAssociations(Definition):
    type: Type
    name: str
    words: Sequence[str]  # each item, as a condition
    counts: dict[tuple[int, ...], int]
    rows: int
    settings: Settings

    def evaluate(self, evaluator: Evaluator) -> Associations:
        counts, rows = self.counts, self.rows
        try:
            found = apriori.associations(counts, rows, self.settings[CONFIDENCE], self.settings[LIFT])
        except apriori.TooMany as excess:
            raise _too_many(self.name, excess) from None
        texts = {itemset: " and ".join(self.words[item] for item in itemset) for itemset in counts}
        itemsets = [(texts[each], len(each), count, count / rows) for each, count in counts.items()]
        rules = [
            (texts[each.condition], texts[each.conclusion], each.rows, each.rows / rows, each.confidence, each.lift)
            for each in found
        ]
        return Associations(self.name, _table(_COLUMNS["itemsets"], itemsets), _table(_COLUMNS["rules"], rules))


@dataclass(frozen=True)
class LearnedAssociations(Definition, Rewriting):
    is_job = True
    type: Type
    name: str
    table: Table
    settings: Settings

    def evaluate(self, evaluator: Evaluator) -> Associations:
        settings, rows = self.settings, len(self.table)
        fewest = apriori.fewest_rows(settings[SUPPORT], rows)
        try:
            items = apriori.frequent_items(self.table, fewest)
            counts = apriori.frequent_itemsets(items, fewest, settings[MAX_ITEMS])
        except apriori.TooMany as excess:
            raise _too_many(self.name, excess) from None
        words = [
            f"{write_name(item.column)} == {1 if item.label is None else write_text(item.label)}" for item in items
        ]
        return WrittenAssociations(self.type, self.name, words, counts, rows, settings).evaluate(evaluator)

    def edits(self, symbol: Symbol, evaluator: Evaluator, arrays: Arrays) -> Mapping[Span, Edit]:
        itemsets = evaluator.value(symbol).members()["itemsets"]
        values: dict[str, Any] = {
            CONFIDENCE.name: self.settings[CONFIDENCE],
            LIFT.name: self.settings[LIFT],
            ROWS.name: len(self.table),
        }
        if len(itemsets):
            values |= {ITEMSETS.name: list(map(_saved, itemsets["items"])), COUNTS.name: itemsets["count"]}
        statements = (tree.Entry(tree.Name(name), (arrays.expression(each),)) for name, each in values.items())
        return {symbol.declaration.span: replace(symbol.declaration, body=tree.Body(tuple(statements)))}


def _saved(itemset: str) -> str:
    return _LABEL_AS_TEXT.sub(lambda match: write_name(read_text(match[1])) if match[1] else match[0], itemset)


def _shown(item: str) -> str:
    match = _LABEL_AS_NAME.fullmatch(item)
    return f"{match[1]} == {write_text(read_name(match[2]))}" if match else item


def _too_many(name: str, excess: apriori.TooMany) -> BadValue:
    hint = "Raise `support`, set `max_items`, or ignore columns that are nearly always the same."
    return BadValue(f"`{name}` has more than {excess}.", hint)


def _table(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
    cells = [[row[place] for row in rows] for place in range(len(names))]
    return Table(
        tuple(
            Column.of_labels(name, cells[place]) if name in _TEXTS else Column(name, np.array(cells[place], float))
            for place, name in enumerate(names)
        )
    )


def check_associate(declaration: tree.Declaration, scope: Scope) -> Definition | None:
    settings = read_settings(declaration.body, SETTINGS, scope, "an associate block")
    for statement in other_statements(declaration.body):
        scope.misplaced(statement, "in an associate block", (), "It has only settings.")
    name = declaration.name
    is_written = LEARN.name not in settings.written and ROWS.name in settings.written
    if LEARN.name in settings.written or is_written:
        for each in _OF_LEARNED if is_written else _OF_WRITTEN:
            if written := settings.written.get(each.name):
                scope.error(
                    written.span, f"`{each.name}` is for a block {'with' if is_written else 'without'} `learn:`."
                )
    else:
        scope.error(name.span, f"`{name.text}` has no rows to learn from.", "Name a data block: `learn: NAME`.")
    if is_written and all(each in settings for each in _OF_WRITTEN if each.name in settings.written):
        with scope.reporting(name.span):
            return WrittenAssociations(_TYPE, name.text, *_counted(settings), settings[ROWS], settings)
    if (data := settings[LEARN]) is None:
        return None
    _verify_items(data, scope)
    return LearnedAssociations(_TYPE, name.text, data.table, settings)


def _counted(settings: Settings) -> tuple[list[str], dict[tuple[int, ...], int]]:
    """The items of a written block, and the count of each itemset."""
    texts, numbers = settings[ITEMSETS], settings[COUNTS]
    if len(texts) != len(numbers):
        raise BadValue(f"This has {counted(len(texts), 'itemset')}, but {counted(len(numbers), 'count')}.")
    places: dict[str, int] = {}
    counts: dict[tuple[int, ...], int] = {}
    for text, count in zip(texts, numbers, strict=True):
        words = _AND.sub(lambda match: "\0" if match[1] else match[0], text).split("\0")
        itemset = tuple(sorted({places.setdefault(_shown(word), len(places)) for word in words}))
        parts = [itemset[:at] + itemset[at + 1 :] for at in range(len(itemset))]
        most = min(counts.get(part, 0) if part else settings[ROWS] for part in parts)
        if itemset in counts or not (1 <= count <= most and count == int(count)):
            hint = (
                "List each itemset once, after its parts, with a whole count from 1 to the least of theirs and `rows`."
            )
            raise BadValue(f"The itemset {write_text(text)} does not fit those before it.", hint)
        counts[itemset] = int(count)
    return list(places), counts


def _verify_items(data: Data, scope: Scope) -> None:
    block = data.symbol.name
    if data.table.weights is not None:
        scope.error(data.span, f"The rows of `{block}` have weights, but `associate` counts whole rows.")
    for column in data.table.columns:
        if column.labels is None and not np.isin(column.values[~np.isnan(column.values)], (0, 1)).all():
            name = write_name(column.name)
            hint = f"In `{block}`, write `ignore: {name}`, or `column {name} {{ scale: nominal }}` if they are codes."
            scope.error(data.span, f"`{column.name}` holds numbers, but items are labels, or 0 and 1.", hint)


ASSOCIATE = Kind("Association rules, found by Apriori.", check_associate, {"block": SETTINGS})
