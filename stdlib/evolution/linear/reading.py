"""Running a traced program on linear forms in place of numbers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from operator import is_
from typing import Any

import numpy as np

from rulelang.stdlib import graph
from rulelang.stdlib.evolution.genes import Array, Bounded, Genome, Permutation
from rulelang.stdlib.evolution.linear.forms import TIGHT, Builder, Form, NotLinear
from rulelang.stdlib.graph import Node, Program
from rulelang.stdlib.graph.nodes import Allocation, Constant, Load, Lookup, Loop, Operation, Result, Store
from rulelang.stdlib.limits import MOST_COEFFICIENTS, MOST_HELPERS, MOST_LINEAR_STEPS

MOST_OPTIONS = 1024  # of a gene whose every value is followed
MOST_INDICATORS = 256  # of one gene
WIDE = 64  # With more options, one helper for a bend or a comparison is cheaper than an indicator for each.

_BENDS = (graph.maximum, graph.minimum, graph.absolute, graph.less, graph.less_equal)


@dataclass(eq=False, slots=True)
class Table:
    """A value for each option of one whole gene. Any operation within one gene gives another such table."""

    column: int
    values: Array
    form: Form | None = None  # It is made when it is first needed.


@dataclass(frozen=True, eq=False)
class Picked:
    """`cells[index] + extra`. It is kept apart so that storing it back, as `totals` does, needs no product."""

    cells: tuple[Any, ...]
    index: Table
    extra: Any = 0.0


_UNKNOWN = Table, Form, Picked


class Reader:
    """A value is a known number, a `Table`, a `Picked` or a `Form`. The builder's first variables are the genes."""

    def __init__(self, genome: Genome) -> None:
        self.builder = Builder()
        self._genes: list[Form] = []
        self._indicators: dict[int, list[Form]] = {}
        self._values: dict[Node, Any] = {}
        self._steps = self._coefficients = 0
        self._genome = genome
        # Local search does better with an order, unless it only assigns things to places.
        self._most_helpers = 0 if genome.has(Permutation) else MOST_HELPERS
        for gene in genome.genes:
            ends = (gene.low, gene.high, gene.is_whole) if isinstance(gene, Bounded) else (0, gene.width - 1, True)
            self._genes += [self.builder.variable(float(ends[0]), float(ends[1]), ends[2]) for _ in range(gene.width)]
        self._are_amounts = not genome.has(Permutation) and all(
            each.steps > TIGHT or not each.is_whole for each in self.builder.variables
        )

    @property
    def is_schedule(self) -> bool:
        """Whether its genes are amounts under conditions. Local search does well with choices, but can hardly fit
        amounts such as start times between one another."""
        builder = self.builder
        return self._are_amounts and not builder.implied and (builder.has_wide_conditions or builder.is_loose)

    def read(self, program: Program) -> list[Form]:
        """Its outputs, and then its status."""
        for column, (node, gene) in enumerate(zip(program.inputs, self._genes, strict=True)):
            is_listed = self.builder.variables[column].is_whole and gene.high - gene.low < MOST_OPTIONS
            self._values[node] = _table(column, np.arange(gene.low, gene.high + 1)) if is_listed else gene
        with np.errstate(all="ignore"):
            self._run(program.body)
            forms = [self._form(self._values[each]) for each in (*program.outputs, program.status)]
        for part, columns in zip(self._genome.genes, self._genome.slices, strict=True):
            if isinstance(part, Permutation) and part.width > 1:
                for takers in zip(*map(self._options, range(columns.start, columns.stop)), strict=True):
                    self.builder.require(_total(takers) - 1, is_equality=True)
        return forms

    def _run(self, nodes: tuple[Node, ...]) -> None:
        values = self._values
        self._steps += len(nodes) + 1
        for node in nodes:
            if self._steps > MOST_LINEAR_STEPS or (self.builder.helpers > self._most_helpers and not self.is_schedule):
                raise NotLinear
            operands = [values[each] for each in node.operands]
            if node.operation:
                values[node] = self._replacing(values.get(node), self._apply(node.operation, *operands))
                continue
            match node:
                case Constant():
                    values[node] = node.value
                case Lookup():
                    values[node] = self._look_up(node.table, operands[0])
                case Allocation():
                    values[node] = (operands or [0.0]) * node.size
                case Load():
                    cells, index = operands[0], _place(operands[1], len(operands[0]))
                    values[node] = Picked(tuple(cells), index) if isinstance(index, Table) else cells[index]
                case Store():
                    self._store(*operands)
                case Loop():
                    self._loop(node, operands[0])
                    values[node] = None
                case Result():
                    values[node] = values[node.carried]

    def _replacing(self, old: Any, new: Any) -> Any:
        """It counts the coefficients that are held, since those of a `cumsum` grow with the square of its length."""
        self._coefficients += len(getattr(new, "terms", ())) - len(getattr(old, "terms", ()))
        if self._coefficients > MOST_COEFFICIENTS:
            raise NotLinear
        return new

    def _loop(self, loop: Loop, goes_on: Any) -> None:
        values = self._values
        values.update({each: values[each.initial] for each in loop.carried})
        for turn in range(loop.counter.limit):
            if not _is_known(goes_on):
                raise NotLinear
            if not goes_on:
                break
            values[loop.counter] = float(turn)
            self._run(loop.body)
            goes_on = values[loop.again]
            values.update({each: values[each.updated] for each in loop.carried})

    def _look_up(self, table: Array, index: Any) -> Any:
        if isinstance(index, Form) and index.low >= 0 and index.high < len(table) and self.builder.is_whole(index):
            if (slope := _slope(table)) is None:
                raise NotLinear
            return index * slope + table[0]
        index = _place(index, len(table))
        return _table(index.column, table[index.values]) if isinstance(index, Table) else table[index]

    def _store(self, cells: list[Any], index: Any, value: Any, where: Any) -> None:
        index = _place(index, len(cells))
        if not isinstance(index, Table):
            cells[index] = self._replacing(cells[index], self._apply(graph.select, where, value, cells[index]))
            return
        is_sum = isinstance(value, Picked) and len(value.cells) == len(cells) and all(map(is_, value.cells, cells))
        if not (is_sum and value.index.column == index.column and np.array_equal(value.index.values, index.values)):
            raise NotLinear
        extra = self._apply(graph.select, where, value.extra, 0.0)
        for place, is_here in self._cases(index):
            cells[place] = self._apply(graph.add, cells[place], self._apply(graph.select, is_here, extra, 0.0))

    def _cases(self, table: Table) -> list[tuple[Any, Any]]:
        """Each value that it takes, with the truth that it does."""
        cases = [(each, _table(table.column, table.values == each)) for each in np.unique(table.values)]
        self._steps += 10 * len(cases)
        return cases

    def _apply(self, operation: Operation[Any], *operands: Any) -> Any:
        if operation is graph.select and _is_known(operands[0]):
            return operands[1 if operands[0] else 2]
        unknown: list[Any] = [each for each in operands if isinstance(each, _UNKNOWN)]
        if not unknown:
            return operation.compute(*operands)[()]
        if operation in (graph.conjunction, graph.disjunction) and len(unknown) == 1:
            known = operands[operands[0] is unknown[0]]
            return unknown[0] if bool(known) == (operation is graph.conjunction) else known
        first = unknown[0]
        if all(isinstance(each, Table) and each.column == first.column for each in unknown):
            is_wide = operation in _BENDS and len(first.values) > WIDE
            if not (is_wide and all(_slope(each.values) is not None for each in unknown)):
                columns = (each.values if isinstance(each, Table) else each for each in operands)
                return _table(first.column, operation.compute(*columns))
        if operation is graph.add and isinstance(operands[0], Picked):
            return replace(operands[0], extra=self._apply(graph.add, operands[0].extra, operands[1]))
        result = self._combine(operation, *operands)
        return result.offset if isinstance(result, Form) and not result.terms else result

    def _combine(self, operation: Operation[Any], *operands: Any) -> Any:
        builder = self.builder
        if operation is graph.equal and operands[0] is operands[1]:  # It asks whether this is a number.
            return self._form(operands[0]) * 0.0 + 1.0
        if operation in (*_BENDS, graph.equal) and any(_is_known(each) and math.isinf(each) for each in operands):
            # Beside infinity, all numbers are alike.
            answer = operation.compute(*(each if _is_known(each) else self._form(each).low for each in operands))[()]
            is_other = operation in (graph.maximum, graph.minimum) and math.isfinite(answer)
            return next(each for each in operands if not _is_known(each)) if is_other else answer
        if operation is graph.equal and all(isinstance(each, Table) and len(each.values) <= WIDE for each in operands):
            others = dict(self._cases(operands[1]))
            pairs = [(truth, others[value]) for value, truth in self._cases(operands[0]) if value in others]
            return _total(builder.minimum(*map(self._form, pair)) for pair in pairs).within(0, 1)
        match operation, [self._form(each) for each in operands]:
            case graph.add, [x, y]:
                return x + y
            case graph.subtract, [x, y]:
                return x - y
            case graph.negate, [x]:
                return -x
            case graph.multiply, [x, y]:
                return self._product(x, y)
            case graph.multiply_add, [x, y, z]:
                return self._product(x, y) + z
            case graph.divide, [x, y] if y.offset and not y.terms:
                return x * (1 / y.offset)
            case graph.absolute, [x]:
                return builder.maximum(x, -x).within(0, math.inf)
            case graph.maximum | graph.disjunction, [x, y]:
                return builder.maximum(x, y)
            case graph.minimum | graph.conjunction, [x, y]:
                return builder.minimum(x, y)
            case graph.negation, [x]:
                return 1 - x
            case graph.less_equal, [x, y]:
                return builder.at_most_zero(x - y)
            case graph.less, [x, y]:
                return 1 - builder.at_most_zero(y - x)
            case graph.equal, [x, y]:
                return builder.minimum(builder.at_most_zero(x - y), builder.at_most_zero(y - x))
            case graph.select, [truth, x, y]:
                return (y + builder.times(truth, x - y)).within(min(x.low, y.low), max(x.high, y.high))
            case graph.floor, [x] if builder.is_whole(x):
                return x
        raise NotLinear

    def _product(self, x: Form, y: Form) -> Form:
        if not (x.terms and y.terms):
            return x * y.offset if x.terms else y * x.offset
        self.builder.is_loose = True
        for switch, other in ((x, y), (y, x)):
            if switch.high > switch.low and self.builder.is_binary(
                truth := (switch - switch.low) * (1 / (switch.high - switch.low))
            ):
                return other * switch.low + self.builder.times(truth, other) * (switch.high - switch.low)
        raise NotLinear

    def _form(self, value: Any) -> Form:
        if isinstance(value, Picked):
            parts = (self._apply(graph.select, truth, value.cells[at], 0.0) for at, truth in self._cases(value.index))
            return _total(map(self._form, (value.extra, *parts)))
        if not isinstance(value, Table):
            return Form.of(value)
        value.form = value.form or self._tabled(value.column, value.values.astype(float))
        return value.form

    def _tabled(self, column: int, values: Array) -> Form:
        gene = self._genes[column]
        if not np.isfinite(values).all():
            raise NotLinear
        if (slope := _slope(values)) is not None:
            return (gene - gene.low) * slope + float(values[0])
        listed, options = values.tolist(), self._options(column)
        usual = max(sorted(set(listed), key=abs), key=listed.count)  # Leaving this one out gives the fewest terms.
        terms = {min(option.terms): each - usual for option, each in zip(options, listed, strict=True) if each != usual}
        return Form(terms, usual, min(listed), max(listed))

    def _options(self, column: int) -> list[Form]:
        """An indicator for each value of a gene, of which exactly one is 1."""
        if column not in self._indicators:
            gene = self._genes[column]
            if (count := int(gene.high - gene.low) + 1) > MOST_INDICATORS:
                raise NotLinear
            options = self._indicators[column] = [self.builder.variable(0, 1, True) for _ in range(count)]
            self.builder.require(_total(options) - 1, is_equality=True)
            self.builder.require(_total(each * at for at, each in enumerate(options)) + gene.low - gene, True)
            self.builder.implied.append(column)
            self._steps += 10 * count
        return self._indicators[column]


def _is_known(value: Any) -> bool:
    return not isinstance(value, _UNKNOWN)


def _total(forms: Iterable[Form]) -> Form:
    return reduce(Form.__add__, forms, Form.of(0.0))


def _table(column: int, values: Array) -> Any:
    return values[0] if (values == values[0]).all() else Table(column, values)


def _slope(values: Array) -> float | None:
    """If they are evenly spaced."""
    slope = (float(values[-1]) - float(values[0])) / max(1, len(values) - 1)
    errors = abs(values[0] + slope * np.arange(len(values)) - values)
    return slope if errors.max() <= 1e-14 * abs(values.astype(float)).max() < math.inf else None


def _place(index: Any, size: int) -> Any:
    """As the graph reads an index: truncated and clamped."""
    if isinstance(index, Table):
        return _table(index.column, np.nan_to_num(index.values).clip(0, size - 1).astype(int))
    if not _is_known(index):
        raise NotLinear
    return int(min(max(0, index), size - 1))
