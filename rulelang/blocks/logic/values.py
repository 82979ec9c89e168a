"""A logic block's value, and its relations: tables that can also be called."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rulelang.blocks.logic.explanation import Deriver
from rulelang.errors import InputError
from rulelang.ir import accepts, types
from rulelang.ir.blocks import BlockValue, Port
from rulelang.ir.explanations import Explanation
from rulelang.ir.tables import TableValue
from rulelang.ir.types import Parameter, Signature, Type
from rulelang.ir.values import Function
from rulelang.runtime.calls.conversion import in_order
from rulelang.runtime.interpreter.operators import verify_sizes
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.graph import TracingError, conjunction, equal
from rulelang.stdlib.graph.arrays import Choice, is_unknown, mapped
from rulelang.stdlib.limits import MOST_COMPILED_ROWS
from rulelang.stdlib.logic.relations import Relation
from rulelang.stdlib.logic.rules import Fact, HornRule
from rulelang.support.presentation import Code, Presentation
from rulelang.support.wording import counted

Columns: TypeAlias = Mapping[str, bool]  # whether each holds labels
_LABELS = Type(types.VECTOR.name, labels=())


def relation_of(table: Table) -> Relation:
    def cells(column: Column) -> list[Any]:
        values, labels = column.values.tolist(), column.labels
        return [None if math.isnan(each) else labels[int(each)] if labels else each for each in values]

    return Relation(zip(*map(cells, (*table.keys, *table.columns)), strict=True))


def _signature(columns: Columns) -> Signature:
    parameters = (
        Parameter(name, accepts.LABELS if is_label else accepts.NUMERIC) for name, is_label in columns.items()
    )
    return Signature(tuple(parameters), lambda arguments: types.widest(arguments, types.TRUTH))


def _relation_type(columns: Columns) -> Type:
    members = {name: _LABELS if is_label else types.VECTOR for name, is_label in columns.items()}
    return Type("table", members, _signature(columns))


def logic_type(columns: Mapping[str, Columns]) -> Type:
    relations = {name: _relation_type(each) for name, each in columns.items()}
    return Type("logic block", {**relations, "rules": Type("table", {"text": _LABELS})})


class RelationValue(TableValue, Function):
    def __init__(self, name: str, columns: Columns, relation: Relation, deriver: Deriver) -> None:
        self.name, self.signature = name, _signature(columns)
        self._is_label, self._facts = columns, relation.facts
        self._deriver = deriver
        self.input_ports = tuple(Port(each, is_text=is_label) for each, is_label in columns.items())

    @cached_property
    def table(self) -> Table:  # type: ignore[override]
        def column(place: int, name: str) -> Column:
            cells: list[Any] = [fact[place] for fact in self._facts]
            return Column.of_labels(name, cells) if self._is_label[name] else Column(name, np.array(cells, float))

        return Table(tuple(column(place, name) for place, name in enumerate(self._is_label)))

    @property
    def type(self) -> Type:
        return _relation_type(self._is_label)

    def __len__(self) -> int:
        return len(self._facts)

    def with_rows(self, rows: Sequence[Fact]) -> "RelationValue":
        return RelationValue(self.name, self._is_label, Relation(rows), self._deriver)

    def __call__(self, *values: Any) -> Any:
        if len(values) != len(self._is_label):
            raise TypeError(f"`{self.name}` takes {counted(len(self._is_label), 'value')}, not {len(values)}.")
        return self.call(values)

    def explain(self, /, *values: Any, **named: Any) -> Explanation:
        """How this row follows from the facts, if it does."""
        row: dict[str, Any] = {}
        for port, value in zip(self.input_ports, in_order(self.name, self.input_ports, values, named), strict=True):
            if not isinstance(value, str if port.is_text else Real):
                raise InputError(f"`{port.name}` must be one {'label' if port.is_text else 'number'}.", [port.name])
            row[port.name] = str(value) if port.is_text else float(value)
        fact = tuple(row.values())
        return Explanation(self.name, row, self._deriver.reasons(self.name, fact), {self.name: fact in self._facts})

    def call(self, arguments: Sequence[Any]) -> Any:
        verify_sizes(*arguments)
        return mapped(self._holds, *arguments)

    def _holds(self, *values: Any) -> Any:
        unknown = {at: each for at, each in enumerate(values) if is_unknown(each)}
        if not unknown:
            return values in self._facts
        if len(self) > MOST_COMPILED_ROWS:
            raise TracingError(f"a relation of more than {MOST_COMPILED_ROWS:,} rows can't be compiled")
        found: Any = False
        for fact in self._facts:
            tests = [_equals(each, fact[at]) if at in unknown else each == fact[at] for at, each in enumerate(values)]
            if not any(test is False for test in tests):
                found = found | reduce(conjunction, tests)
        return found


def _equals(traced: Any, cell: Any) -> Any:
    if isinstance(traced, Choice):
        return cell in traced.labels and equal(traced.index, float(traced.labels.index(cell)))
    return cell is not None and equal(traced, cell)


class Rules(TableValue):
    def __init__(self, lines: Sequence[str]) -> None:
        super().__init__(Table((Column.of_labels("text", lines),)))

    def __str__(self) -> str:
        return "\n".join(self.member("text")) or "no rules"


class Mismatch(NamedTuple):
    """Where learned rules differ from the table that they were learned from."""

    relation: str
    listed: int
    missed: Sequence[Fact]
    added: Sequence[Fact]

    def sentence(self) -> str:
        return (
            f"The rules are not exact: they miss {len(self.missed):,} of the {counted(self.listed, 'listed row')}, "
            f"and derive {len(self.added):,} more."
        )


class Logic(BlockValue):
    mismatch: Mismatch | None = None

    def __init__(
        self,
        name: str,
        relations: Mapping[str, RelationValue],
        derived: Sequence[str],
        rules: Sequence[str],
        learned: Sequence[HornRule],
    ) -> None:
        self.learned = learned
        self.name, self._relations, self._derived, self.rules = name, relations, derived, Rules(rules)

    @property
    def type(self) -> Type:
        return Type("logic block", {name: each.type for name, each in self.members().items()})

    def members(self) -> Mapping[str, Any]:
        return {**self._relations, "rules": self.rules}

    def summary(self) -> str:
        sizes = [f"{name} has {counted(len(self._relations[name]), 'row')}" for name in self._derived]
        text = "; ".join([counted(len(self.rules), "rule"), *sizes])
        return f"{text}. {self.mismatch.sentence()}" if self.mismatch else text

    def presentation(self) -> Presentation:
        yield Code("Rules", str(self.rules))
        yield from (self._relations[name].to_grid(f"`{name}`") for name in self._derived)
        if self.mismatch:
            learned = self._relations[self.mismatch.relation]
            differences = {
                "Listed, but not derived": self.mismatch.missed,
                "Derived, but not listed": self.mismatch.added,
            }
            yield from (learned.with_rows(rows).to_grid(title) for title, rows in differences.items() if rows)

    def __str__(self) -> str:
        return f"{self.rules}\n# {self.mismatch.sentence()}" if self.mismatch else str(self.rules)
