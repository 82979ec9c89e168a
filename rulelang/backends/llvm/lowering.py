"""Writes a program as `@program(memory, rows)`.

The first slots are its ports: the inputs, the outputs and the status. With one lane such a slot holds the number.
With more it points to a column of `rows` numbers, which is a whole multiple of the lanes. The statuses must then start
as zeros, since they are written only near a row that failed. The slot after the ports is set to 1 when that happens.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.llvm.analysis import (
    halvings,
    in_frugal_order,
    is_normal,
    rows_of_lookups,
    segments,
    varying_nodes,
)
from rulelang.backends.llvm.elementary import FORMULAS, from_library, halved, log
from rulelang.backends.llvm.faults import status_tests, suspects
from rulelang.backends.llvm.powers import known_power, power_table, suits_table
from rulelang.backends.llvm.splines import Layout, spline_values
from rulelang.backends.llvm.turns import MOST_TURNS, Turns
from rulelang.backends.llvm.writer import INTEGER, NUMBER, Value, Writer
from rulelang.stdlib.graph import Node, Program, fold, power, select
from rulelang.stdlib.graph.nodes import (
    Allocation,
    Carried,
    Constant,
    Counter,
    Input,
    Load,
    Lookup,
    Loop,
    Region,
    Result,
    Store,
    ValueType,
)
from rulelang.stdlib.graph.splines import Spline, Splines

SEGMENT = 1000  # nodes in one function: LLVM's time and the stack frame then stay in proportion
SHORT_FORMULAS = {"exp", "log", "tanh"}  # a call would add half to their time
MOST_INLINED = 32  # a program with more calls them, which compiles far sooner
MOST_POWERS = 128  # by table, for the same reason

ARITHMETIC: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "multiply_add": Value.multiply_add,
    "negate": operator.neg,
    "absolute": abs,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": Value.equals,
    "minimum": lambda x, y: x.writer.minimum(x, y),
    "maximum": lambda x, y: x.writer.maximum(x, y),
    "floor": lambda x: x.writer.intrinsic("floor", x),
    "sqrt": lambda x: x.writer.intrinsic("sqrt", x),
}
LOGIC: dict[str, Callable[..., Value]] = {"and": operator.and_, "or": operator.or_, "not": operator.invert}


Tables: TypeAlias = dict[tuple[object, ...], Any]  # The code points into these arrays.


def lower(program: Program, writer: Writer, tables: Tables) -> dict[Node, int]:
    """Gives the first slot of each buffer."""
    writer.reserve(len(program.inputs) + len(program.outputs) + 1 + (writer.lanes > 1))
    with writer.function("program", "void", "ptr noalias %memory, i64 %rows"):
        if writer.lanes == 1:
            buffers = _Lowering(program, writer, tables, None).whole()
        else:
            with Turns(writer, writer.value(True), MOST_TURNS) as turns:
                row = turns.counter * writer.lanes
                buffers = _Lowering(program, writer, tables, row).whole()
                turns.again = row + writer.lanes < writer.defined("%rows", INTEGER, False)
        writer.write("ret void")
    return buffers


class _Lowering:
    """`active` is the lanes whose loops still run, or None for all. The others compute on, but store nothing."""

    def __init__(self, program: Program, writer: Writer, tables: Tables, row: Value | None) -> None:
        self.program, self.tables = program, tables
        self.writer = writer
        self.row = row  # of the first lane
        self.wide = writer.lanes > 1
        self.varying = varying_nodes(program) if self.wide else set()
        self.inline = sum(str(node.operation) in SHORT_FORMULAS for node in program.nodes()) <= MOST_INLINED
        self.tabulates = sum(node.operation is power for node in program.nodes()) <= MOST_POWERS
        self.rows = rows_of_lookups(program) if self.wide else {}
        self.row_addresses: dict[Node, list[Value]] = {}  # of each lane, by the row's first lookup
        self.values: dict[Node, Value] = {}
        self.buffers: dict[Node, int] = {}  # the first slot of each
        self.results: dict[Node, Value] = {}  # by carried variable

    def number(self, node: Node) -> Value:
        value = self.values[node]
        if node.type is ValueType.INTEGER:
            return value.cast("trunc", "i32").cast("sitofp", NUMBER)  # Few processors convert vectors of 64 bits.
        return self.writer.select(value, 1.0, 0.0) if node.is_truth else value

    def integer(self, node: Node) -> Value:
        return self.writer.value(int(node.value)) if isinstance(node, Constant) else self.values[node]

    def truth(self, node: Node) -> Value:
        return self.values[node] if node.is_truth else ~self.number(node).equals(0.0)

    def like(self, model: Node, node: Node) -> Value:
        return {ValueType.TRUTH: self.truth, ValueType.INTEGER: self.integer}.get(model.type, self.number)(node)

    def whole(self) -> dict[Node, int]:
        program = self.program
        self.run(in_frugal_order(program.body), None)
        for position, node in enumerate(program.outputs, len(program.inputs)):
            self.writer.store(self.number(node), self.port(position), self.wide)
        position = len(program.inputs) + len(program.outputs)
        if self.wide:
            self._store_rare_status(position)
        else:
            self.writer.store(self.number(program.status), self.port(position))
        return self.buffers

    def _store_rare_status(self, position: int) -> None:
        """Telling which fault came first would take a quarter of a small program's time."""
        writer, status, terms = self.writer, self.program.status, []
        for condition, wanted, number in suspects(status):
            term = writer.value(math.nan) if number is None else self.number(number)
            if condition is not None:
                term = writer.select(self.truth(condition), *((term, 0.0) if wanted else (0.0, term)))
            terms.append(term)
        if not terms:
            return
        is_suspect = ~(abs(fold(operator.add, terms)) < math.inf)  # A sum is finite only if all its terms are.
        with Turns(writer, writer.anywhere(is_suspect), 1, is_rare=True):
            for node in status_tests(self.program):  # They are written again here, so LLVM drops their first copies.
                self._node(node, None)
            writer.store(self.number(status), self.port(position), True)
            has_failed = writer.anywhere(self.truth(status)).cast("zext", INTEGER)
            flag = writer.slot(position + 1)
            writer.store(writer.load(flag, False, INTEGER) | has_failed, flag)

    def port(self, position: int) -> Value:
        writer = self.writer
        if self.row is None:
            return writer.slot(position)
        column = writer.load(writer.slot(position), False, "ptr")
        return writer.emit("ptr", False, f"getelementptr double, {writer.typed(column)}, {writer.typed(self.row)}")

    def run(self, nodes: Sequence[Node], active: Value | None) -> None:
        writer = self.writer
        parts = segments(nodes, SEGMENT)
        if len(parts) == 1:
            for node in nodes:
                self._node(node, active)
            return
        for part in parts:
            name = f"segment.{writer.fresh()[1:]}"
            with writer.function(name, "void", "ptr noalias %memory"):
                self.run(part, active)
                writer.write("ret void")
            writer.write(f"call void @{name}(ptr %memory)")

    def _node(self, node: Node, active: Value | None) -> None:
        match node:
            case Counter() | Carried():  # Their loop sets them.
                pass
            case Allocation():
                self._allocation(node)
            case Store():
                self._store(node, active)
            case Loop():
                self._loop(node, active)
            case _:
                self.values[node] = self._value(node)

    def _value(self, node: Node) -> Value:
        writer, operands = self.writer, node.operands
        match node:
            case Constant():
                return writer.value(node.value)
            case Input():
                return writer.load(self.port(node.position), self.wide)
            case Result():
                return self.results[node.carried]
            case Lookup() if node in self.rows and self.values[operands[0]].wide:
                return self.values.get(node) or self._lookup_in_row(node)
            case Lookup():
                return self._lookup(node)
            case Load():
                return self._read(self._element(*operands), self.wide)
        if isinstance(node.operation, Spline):
            if node not in self.values:
                self._splines(node.region)
            return self.values[node]
        if node.operation is select:
            return writer.select(self.truth(operands[0]), *(self.like(node, each) for each in operands[1:]))
        if (name := str(node.operation)) in LOGIC:
            return LOGIC[name](*map(self.truth, operands))
        is_whole = node.type is ValueType.INTEGER or self.program.compares_integers(node)
        numbers = list(map(self.integer if is_whole else self.number, operands))
        if name in ARITHMETIC:
            return ARITHMETIC[name](*numbers)
        if (
            node.operation is power
            and isinstance(y := operands[1], Constant)
            and self.tabulates
            and suits_table(y.value)
        ):
            if (key := (power, y.value)) not in self.tables:
                self.tables[key] = power_table(y.value)
            return known_power(numbers[0], y.value, partial(self._in_table, self.tables[key]))
        if name not in FORMULAS:
            return from_library(name, *numbers)
        if self.inline and name == "log":
            return log(numbers[0], is_normal(operands[0]))
        if name == "exp" and (times := halvings(operands[0])) is not None:
            return halved(self.number(times)) if self.inline else writer.outlined("halved", halved, self.number(times))
        if self.inline and name in SHORT_FORMULAS:
            return FORMULAS[name](*numbers)
        return writer.outlined(name, FORMULAS[name], *numbers)

    def _splines(self, region: Region) -> None:
        """All those of a scope whose operands are ready."""
        calls: dict[tuple[Splines, Node, Node], dict[Node, int]] = defaultdict(dict)
        for node in region.nodes:
            if (
                isinstance(node.operation, Spline)
                and node not in self.values
                and {*node.operands} <= self.values.keys()
            ):
                calls[node.operation.of, node.operands[0], node.operands[1]][node] = node.operation.part
        self.tables.update({(each,): Layout.of(each) for each, *_ in calls if (each,) not in self.tables})
        given = [
            (self.tables[each,], self._index(choice, len(each.curves)), self.number(x)) for each, choice, x in calls
        ]
        for parts, values in zip(calls.values(), spline_values(given), strict=True):
            self.values.update({node: values[part] for node, part in parts.items()})

    def _lookup(self, node: Lookup) -> Value:
        is_whole = node.type is ValueType.INTEGER
        if (key := (id(node.table), node.type)) not in self.tables:
            self.tables[key] = node.table.astype(np.int32) if is_whole else node.table
        index = self._index(node.operands[0], len(node.table))
        value = self._in_table(self.tables[key], index, "i32" if is_whole else NUMBER)
        return value.cast("sext", INTEGER) if is_whole else value

    def _in_table(self, table: NDArray[Any], index: Value, element: str = NUMBER) -> Value:
        numbers = [self.writer.load(each, False, element) for each in self._addresses(table, element, index)]
        return self.writer.vector(numbers) if index.wide else numbers[0]

    def _addresses(self, table: NDArray[Any], element: str, index: Value) -> list[Value]:
        """One for each lane, or only one if the index is the same in all."""
        writer = self.writer
        indexes = [writer.lane(index, lane) for lane in range(writer.lanes if index.wide else 1)]
        return [writer.address(table.ctypes.data, element, each) for each in indexes]

    def _lookup_in_row(self, node: Lookup) -> Value:
        """Tables that are read at one index are laid side by side, and each load serves two of them."""
        writer, row = self.writer, self.rows[node]
        pairs = list(zip(row[::2], [*row[1::2], row[-1]], strict=False))
        if (key := tuple(id(each.table) for each in row)) not in self.tables:
            self.tables[key] = np.column_stack([each.table for pair in pairs for each in pair])
        if row[0] not in self.row_addresses:
            index = self._index(node.operands[0], len(node.table))
            self.row_addresses[row[0]] = self._addresses(self.tables[key], f"[{2 * len(pairs)} x double]", index)
        place = row.index(node) // 2
        addresses = [
            writer.emit("ptr", False, f"getelementptr [2 x double], {writer.typed(each)}, i64 {place}")
            for each in self.row_addresses[row[0]]
        ]
        loaded = [writer.load(each, False, f"<2 x {NUMBER}>") for each in addresses]
        self.values.update(zip(pairs[place], writer.transposed(loaded), strict=True))
        return self.values[node]

    def _index(self, node: Node, size: int) -> Value:
        writer = self.writer
        if self.program.is_whole(node):
            index = self.integer(node)
            if isinstance(node, Constant):
                return writer.value(min(max(0, int(node.value)), size - 1))
            return index if self.program.is_within(node, size) else writer.minimum(writer.maximum(index, 0), size - 1)
        clamped = writer.minimum(writer.maximum(self.number(node), 0.0), size - 1.0)
        # Few processors convert a vector to 64-bit integers in one instruction.
        return clamped.cast("fptosi", "i32" if clamped.wide and size < 2**31 else INTEGER)

    def _element(self, buffer: Node, position: Node) -> Value:
        """The address of a whole slot if all lanes have one index, else an address for each lane."""
        writer = self.writer
        assert isinstance(buffer, Allocation)
        index = self._index(position, buffer.size)
        first = writer.slot(self.buffers[buffer])
        address = f"getelementptr [{writer.lanes} x double], {writer.typed(first)}, {writer.typed(index)}"
        return writer.emit("ptr", index.wide, f"{address}, {writer.lane_numbers}" if index.wide else address)

    def _read(self, address: Value, wide: bool) -> Value:
        return self.writer.gather(address) if address.wide else self.writer.load(address, wide)

    def _allocation(self, node: Allocation) -> None:
        writer = self.writer
        first = self.buffers[node] = writer.reserve(node.size)
        for fill in node.operands:
            with Turns(writer, writer.value(True), node.size) as turns:
                writer.store(self.number(fill), writer.slot(turns.counter + first), self.wide)

    def _store(self, node: Node, active: Value | None) -> None:
        writer = self.writer
        buffer, index, stored, where = node.operands
        address, value = self._element(buffer, index), self.number(stored)
        if not (isinstance(where, Constant) and where.value):
            active = self.truth(where) if active is None else active & self.truth(where)
        if active is not None:
            value = writer.select(active, value, self._read(address, self.wide))
        if address.wide:
            writer.scatter(value, address)
        else:
            writer.store(value, address, self.wide)

    def _loop(self, loop: Loop, active: Value | None) -> None:
        writer, diverges, enter = self.writer, loop in self.varying, self.truth(loop.operands[0])
        if diverges and active is not None:
            enter &= active
        starts = [(self.like(each, each.initial), each in self.varying) for each in loop.carried]
        if diverges:  # Also hand on each lane's values as they were when it stopped, and which lanes go on.
            starts += [*((start, True) for start, _ in starts), (enter, True)]

        with Turns(writer, writer.anywhere(enter), loop.counter.limit, starts) as turns:
            self.values[loop.counter] = turns.counter
            self.values.update(zip(loop.carried, turns.variables, strict=False))
            if diverges:
                active = turns.variables[-1]
            self.run(in_frugal_order(loop.body), active)
            turns.updated = [self.like(each, each.updated) for each in loop.carried]
            turns.again = self.truth(loop.again)
            if diverges:
                *kept, running = turns.variables[len(loop.carried) :]
                turns.updated += [writer.select(running, *pair) for pair in zip(turns.updated, kept, strict=True)]
                turns.updated.append(running & turns.again)
                turns.again = writer.anywhere(turns.updated[-1])
        finals = turns.finals[len(loop.carried) :] if diverges else turns.finals
        self.results.update(zip(loop.carried, finals, strict=False))
