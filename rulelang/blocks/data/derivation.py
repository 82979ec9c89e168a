"""How a block gets its computed inputs from the raw columns of new rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.data.row_formulas import Cell, columns_read, computed, memory_size, recoded
from rulelang.ir.blocks import B, Domain, Port, callable_type, port_for
from rulelang.ir.explanations import Probe, Reasons, equations, section
from rulelang.ir.types import BadValue, Type
from rulelang.stdlib.data.labels import label_code, label_codes
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.data.windows import Memory, Past, RowsAbove
from rulelang.stdlib.graph import Number, equal, select
from rulelang.support.wording import listing
from rulelang.syntax import tree

Compute: TypeAlias = Callable[[Sequence[Number], Sequence[Number]], tuple[Sequence[Number], Sequence[Number]]]


class Computed(NamedTuple):
    column: Column  # with no rows
    formula: tree.Expression  # as `row_formula` gives it


@dataclass(frozen=True, eq=False)
class Derivation:
    """*Features* are the inputs that a block's own rules or numbers read. Its columns have no rows."""

    formulas: Mapping[str, Computed]  # each after those that it reads
    raw: Mapping[str, Column]  # those that the formulas read, whether they are features or not
    times: Column | None = None
    groups: Column | None = None
    max_gap: float | None = None

    @staticmethod
    def of(features: Iterable[str], table: Table) -> Derivation | None:
        """Gives None if no feature is computed."""
        headings = {each.name: each.take(slice(0)) for each in table.readable}
        formulas = {name: Computed(headings[name], each) for name, each in table.formulas.items() if name in headings}
        needed = set(features) & formulas.keys()
        for name, (_, formula) in reversed(list(formulas.items())):
            needed |= columns_read(formula) if name in needed else set()
        raw = {name: each for name, each in headings.items() if name in needed and name not in formulas}
        found = Derivation({name: each for name, each in formulas.items() if name in needed}, raw)
        if not found.state_size:
            return found if needed else None
        times, groups = (
            each and each.take(slice(0)) for each in (table.times if table.is_timed else None, table.groups)
        )
        return replace(found, times=times, groups=groups, max_gap=table.max_gap)

    @property
    def state_size(self) -> int:
        """It may be far too large to make."""
        return sum(memory_size(each.formula) for each in self.formulas.values())

    @cached_property
    def initial_state(self) -> tuple[float, ...]:
        """Nothing is known of the rows before the first."""
        return (np.nan,) * self.state_size

    def ports(self, features: Sequence[Port]) -> tuple[Port, ...]:
        """What a block with these features takes.

        If it has no state and takes as many values as it has features, a call without names would fit both.
        """
        given = [each for each in features if each.name not in self.formulas]
        names = {each.name for each in given}
        added = [port_for(each, True) for name, each in self.raw.items() if name not in names]
        is_ambiguous = len(given) + len(added) == len(features) and not self.state_size
        return (*given, *(replace(each, needs_name=is_ambiguous) for each in added))

    def type(self, own: Type, features: Sequence[Port]) -> Type:
        """`own` is the type that the block would have if it took its features."""
        taking = callable_type("", self.ports(features), (), {}).signature
        assert own.signature and taking
        members = {
            name: self.type(each, features) if each.signature and each.signature.columns else each
            for name, each in own.members.items()
        }
        return replace(own, members=members, signature=replace(taking, result=own.signature.result))

    def ahead_of(self, block: B) -> B:
        """A twin of any kind of block, which takes raw columns. It keeps its class, and so its members."""
        twin, features = object.__new__(type(block)), block.input_ports
        vars(twin).update(
            vars(block),
            _core=block,
            derivation=self,
            input_ports=self.ports(features),
            initial_state=(*self.initial_state, *block.initial_state),
            compute=partial(self._compute, block.compute, features),
            step_reasons=partial(self._reasons, block.step_reasons, features),
            domain=lambda port: block.domain(port) if port in features or port in block.output_ports else Domain(),
        )
        return twin

    def _compute(
        self, compute: Compute, features: Sequence[Port], inputs: Sequence[Number], state: Sequence[Number]
    ) -> tuple[Sequence[Number], Sequence[Number]]:
        """One step of a block whose `compute` takes features. Its own state comes after this one's."""
        values, remembered = self._step(features, inputs, state)
        for port, value in zip(features, values, strict=True):
            if port.name in self.formulas:
                port.verify(value)
        outputs, kept = compute(values, state[len(remembered) :])
        return outputs, [*remembered, *kept]

    def _reasons(
        self,
        explain: Callable[[Probe, Sequence[float]], Reasons],
        features: Sequence[Port],
        probe: Probe,
        state: Sequence[float],
    ) -> Reasons:
        """The block's own reasons, after the values of its computed inputs."""

        def of_features(function: Callable[[Sequence[Number]], Sequence[Number]]) -> Sequence[float]:
            return probe(lambda inputs: function(self._step(features, inputs, state)[0]))

        values = {
            port.name: None if np.isnan(value) else port.labels[int(value)] if port.labels else value
            for port, value in zip(features, of_features(lambda values: values), strict=True)
            if port.name in self.formulas
        }
        own = explain(of_features, state[len(self.initial_state) :])
        lines = equations(values, 6, [each.name for each in features if each.is_date])
        return Reasons({"computed": values, **own.details}, [*section("Computed", lines), *own.lines])

    def completed(self, table: Table) -> Table:
        """The table with the computed columns added. Nothing is set aside any more."""
        by_name = {each.name: each for each in table.readable}
        # If the table has computed them in the same way, it may have seen rows that `where` has since left out.
        stale: set[str] = set()
        for name, (_, formula) in self.formulas.items():
            if name not in by_name or table.formulas.get(name) != formula or columns_read(formula) & stale:
                stale.add(name)
        if not stale:
            return replace(table, columns=(*table.aside, *table.columns), aside=())
        for keyword, key, own in (("time", self.times, table.is_timed), ("group", self.groups, table.groups)):
            if key and key.name in by_name.keys() - self.raw.keys() and not own:
                hint = f"Add `{keyword}: {key.name}` to its data block."
                raise BadValue(f"The model's lags go by `{key.name}`, but this table has no `{keyword}`.", hint)
        if lacking := [name for name in self.raw if name not in by_name]:
            raise BadValue(f"This table has no column {listing(lacking, 'or')}, which the model computes from.")
        past = RowsAbove(replace(table, max_gap=self.max_gap if table.is_timed else None))
        row = self._computed({name: _cell(by_name[name], like) for name, like in self.raw.items()}, past)
        made = (
            replace(each.column, values=np.broadcast_to(np.asarray(row[name].value, float), len(table)))
            for name, each in self.formulas.items()
            if name in stale
        )
        kept = [each for each in (*table.aside, *table.columns) if each.name not in stale]
        return replace(table, columns=(*kept, *made), aside=())

    def features(self, ports: Sequence[Port], table: Table) -> list[NDArray[np.float64]]:
        """Gives the values of these features in each row of the table, with a label as its index."""
        whole = {each.name: each for each in self.completed(table).readable}
        cells = (Cell(whole[each.name].values, whole[each.name].labels) for each in ports)
        return [_as_labels(cell, port.labels, port.unseen) for port, cell in zip(ports, cells, strict=True)]

    def _step(
        self, features: Sequence[Port], inputs: Sequence[Number], state: Sequence[Number]
    ) -> tuple[list[Number], list[Number]]:
        """The features, and what to remember."""
        given = {port.name: Cell(value, port.labels) for port, value in zip(self.ports(features), inputs, strict=True)}
        row = self._computed(given, memory := Memory(state))
        values = [
            _as_labels(row[port.name], port.labels, port.unseen)
            if port.name in self.formulas
            else given[port.name].value
            for port in features
        ]
        return values, memory.next_state

    def _computed(self, given: Mapping[str, Cell], past: Past) -> dict[str, Cell]:
        row = {name: given[name] for name in self.raw}
        for name, column in self.raw.items():
            for gap in column.gaps:
                row[name] = Cell(select(equal(row[name].value, gap), np.nan, row[name].value))
        for name, (column, formula) in self.formulas.items():
            row[name] = Cell(_as_labels(computed(formula, row, past), column.labels, column.unseen), column.labels)
        return row


def _cell(column: Column, like: Column) -> Cell:
    if column.labels and not like.labels:
        raise BadValue(f"`{like.name}` holds labels in this table, but the model computes with its numbers.")
    if like.labels and not column.labels:
        return Cell(_as_labels(Cell(column.values), like.labels, like.unseen), like.labels)
    return Cell(column.values, column.labels)


def _as_labels(cell: Cell, labels: tuple[str, ...] | None, unseen: str | None) -> Any:
    """Its index among these labels, if there are any. A number or a truth is the label that spells it."""
    if labels is None or cell.labels == labels:
        return cell.value
    if cell.labels is None:
        numbers = {key: code for key, code in label_codes(labels).items() if isinstance(key, float)}
        codes = {0.0: label_code("0", labels), 1.0: label_code("1", labels), **numbers}
    else:
        codes = {float(place): label_code(each, labels) for place, each in enumerate(cell.labels)}
    known = {old: new for old, new in codes.items() if not np.isnan(new)}
    return recoded(cell.value, known, label_code(unseen, labels) if unseen else np.nan)
