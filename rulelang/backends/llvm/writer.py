"""Writes LLVM's text, on values that are one number or one for each lane."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import TypeAlias

NUMBER, TRUTH, INTEGER = "double", "i1", "i64"


@dataclass(eq=False)
class FunctionText:
    lines: list[str] = field(default_factory=list)
    block: str = "%start"
    at_hand: dict[tuple[Value, bool], str] = field(default_factory=dict)  # fetched or widened in this block


@dataclass(eq=False, slots=True)
class Value:
    """A constant, or the result of the instruction at `line` of `function`. Arithmetic on it writes instructions."""

    writer: Writer
    name: str
    element: str
    wide: bool = False
    function: FunctionText | None = None
    line: int = 0
    slot: int | None = None  # where other functions find it

    @property
    def is_number(self) -> bool:
        """Or a short vector of them."""
        return NUMBER in self.element

    def __add__(self, other: Operand) -> Value:
        return self.writer.binary("fadd" if self.is_number else "add", self, other)

    def __sub__(self, other: Operand) -> Value:
        return self.writer.binary("fsub" if self.is_number else "sub", self, other)

    def __mul__(self, other: Operand) -> Value:
        return self.writer.binary("fmul" if self.is_number else "mul", self, other)

    def __truediv__(self, other: Operand) -> Value:
        return self.writer.binary("fdiv", self, other)

    def __and__(self, other: Operand) -> Value:
        return self.writer.binary("and", self, other)

    def __or__(self, other: Operand) -> Value:
        return self.writer.binary("or", self, other)

    def __xor__(self, other: Operand) -> Value:
        return self.writer.binary("xor", self, other)

    def __lshift__(self, other: int) -> Value:
        return self.writer.binary("shl", self, other)

    def __rshift__(self, other: int) -> Value:
        return self.writer.binary("lshr", self, other)

    def __lt__(self, other: Operand) -> Value:
        return self.writer.compare("fcmp olt" if self.is_number else "icmp slt", self, other)

    def __gt__(self, other: Operand) -> Value:
        return self.writer.compare("fcmp ogt" if self.is_number else "icmp sgt", self, other)

    def __le__(self, other: Operand) -> Value:
        return self.writer.compare("fcmp ole" if self.is_number else "icmp sle", self, other)

    def __invert__(self) -> Value:
        return self ^ True

    def __neg__(self) -> Value:
        return self.writer.emit(NUMBER, self.wide, f"fneg {self.writer.typed(self)}") if self.is_number else self * -1

    def __abs__(self) -> Value:
        if self.wide:
            return self.writer.intrinsic("fabs", self)
        return (self.cast("bitcast", INTEGER) & (2**63 - 1)).cast("bitcast", NUMBER)  # A draft is slow to write `fabs`.

    def multiply_add(self, factor: Operand, addend: Operand) -> Value:
        return self.writer.intrinsic("fma", self, factor, addend) if self.writer.fuses else self * factor + addend

    def equals(self, other: Operand) -> Value:
        return self.writer.compare("fcmp oeq" if self.is_number else "icmp eq", self, other)

    def cast(self, instruction: str, element: str) -> Value:
        writer = self.writer
        text = f"{instruction} {writer.typed(self)} to {writer.type(element, self.wide)}"
        return writer.emit(element, self.wide, text)


Operand: TypeAlias = Value | float  # a Python int stands for an i64, and a bool for an i1


class Writer:
    """One module. Its functions share `%memory`, which is a row of slots, each with a number for every lane."""

    def __init__(self, lanes: int, fuses: bool) -> None:
        self.lanes = lanes
        self.fuses = fuses
        self.lane_numbers = f"<{lanes} x i64> <{', '.join(f'i64 {lane}' for lane in range(lanes))}>"
        self.slots = 0
        self.declarations: set[str] = set()
        self.current = FunctionText()
        # A vector that is spilled across two cache lines is slow, and LLVM doesn't align the stack unasked.
        alignment = f"alignstack({min(8 * lanes, 64)})" if lanes > 2 else ""
        self._attributes = f'nounwind {alignment} "min-legal-vector-width"="512"'
        self._functions: dict[str, FunctionText] = {}
        self._numbers = count()

    def text(self) -> str:
        return "\n".join([*sorted(self.declarations), *("\n".join(each.lines) for each in self._functions.values())])

    def fresh(self) -> str:
        return f"%v{next(self._numbers)}"

    def write(self, line: str) -> None:
        self.current.lines.append(line)

    def begin(self, block: str) -> None:
        self.write(f"{block[1:]}:")
        self.current.block = block
        self.current.at_hand = {}

    @contextmanager
    def function(self, name: str, result: str, parameters: str) -> Iterator[None]:
        caller, self.current = self.current, self._functions.setdefault(name, FunctionText())
        self.write(f"define internal {result} @{name}({parameters}) {self._attributes} {{")
        self.begin("%start")
        yield
        self.write("}")
        self.current = caller

    def emit(self, element: str, wide: bool, instruction: str) -> Value:
        name = self.fresh()
        self.write(f"{name} = {instruction}")
        return self.defined(name, element, wide)

    def defined(self, name: str, element: str, wide: bool) -> Value:
        return Value(self, name, element, wide, self.current, len(self.current.lines) - 1)

    def value(self, operand: Operand) -> Value:
        if isinstance(operand, Value):
            return operand
        if isinstance(operand, float):
            return Value(self, "0x" + struct.pack(">d", operand).hex(), NUMBER)
        return Value(self, str(int(operand)), TRUTH if isinstance(operand, bool) else INTEGER)

    def type(self, element: str, wide: bool) -> str:
        return f"<{self.lanes} x {element}>" if wide else element

    def typed(self, value: Value, wide: bool = False) -> str:
        return f"{self.type(value.element, wide or value.wide)} {self.name(value, wide)}"

    def name(self, value: Value, wide: bool = False) -> str:
        """How to refer to a value here, copied to every lane if `wide`."""
        widen = wide and not value.wide
        if value.function is None:
            return f"splat ({value.element} {value.name})" if widen else value.name
        if value.function is self.current and not widen:
            return value.name
        at_hand = self.current.at_hand
        if (value, widen) not in at_hand:
            at_hand[value, widen] = (self._widened(value) if widen else self._fetched(value)).name
        return at_hand[value, widen]

    def _widened(self, value: Value) -> Value:
        vector = self.type(value.element, True)
        first = self.emit(value.element, True, f"insertelement {vector} poison, {self.typed(value)}, i32 0")
        everywhere = f"<{self.lanes} x i32> zeroinitializer"
        return self.emit(value.element, True, f"shufflevector {vector} {first.name}, {vector} poison, {everywhere}")

    def _fetched(self, value: Value) -> Value:
        """A value of another function, which is amended to leave it in memory."""
        assert value.function is not None
        if value.slot is None:
            value.slot = self.reserve(1)
            user, self.current = self.current, FunctionText()
            local = self.defined(value.name, value.element, value.wide)
            self.store(local.cast("sext", INTEGER) if value.element == TRUTH else local, self.slot(value.slot))
            value.function.lines[value.line] += "\n" + "\n".join(self.current.lines)
            self.current = user
        if value.element == TRUTH:
            return self.load(self.slot(value.slot), value.wide, INTEGER) < 0
        return self.load(self.slot(value.slot), value.wide, value.element)

    def reserve(self, slots: int) -> int:
        self.slots += slots
        return self.slots - slots

    def slot(self, position: Value | int) -> Value:
        index = self.typed(self.value(position))
        return self.emit("ptr", False, f"getelementptr [{self.lanes} x double], ptr %memory, {index}")

    def load(self, address: Value, wide: bool, element: str = NUMBER) -> Value:
        # Volatile, as stores are, or LLVM spends minutes on a large program in search of accesses to reorder.
        return self.emit(element, wide, f"load volatile {self.type(element, wide)}, {self.typed(address)}, align 1")

    def store(self, value: Value, address: Value, wide: bool = False) -> None:
        self.write(f"store volatile {self.typed(value, wide)}, {self.typed(address)}, align 8")

    def gather(self, addresses: Value, element: str = NUMBER) -> Value:
        return self.vector([self.load(self.lane(addresses, lane), False, element) for lane in range(self.lanes)])

    def address(self, start: int, element: str, index: Value) -> Value:
        """Of an element of an array that is outside the module."""
        return self.emit(
            "ptr", False, f"getelementptr {element}, ptr inttoptr (i64 {start} to ptr), {self.typed(index)}"
        )

    def shuffled(self, first: Value, second: Value, places: Sequence[int]) -> Value:
        """A short vector of numbers, picked from two."""
        mask = f"<{len(places)} x i32> <{', '.join(f'i32 {place}' for place in places)}>"
        text = f"shufflevector {self.typed(first)}, {self.typed(second)}, {mask}"
        return self.emit(f"<{len(places)} x {NUMBER}>", False, text)

    def copies(self, number: Value, count: int) -> Value:
        alone = number.cast("bitcast", f"<1 x {NUMBER}>")
        return self.shuffled(alone, alone, [0] * count)

    def transposed(self, pairs: Sequence[Value]) -> list[Value]:
        """From a vector of two numbers for each lane, or for all, to two values."""
        if len(pairs) == 1:
            return [self.emit(NUMBER, False, f"extractelement {self.typed(pairs[0])}, i32 {k}") for k in (0, 1)]

        def joined(each: Sequence[Value]) -> Value:
            half = len(each) // 2
            return self.shuffled(joined(each[:half]), joined(each[half:]), range(4 * half)) if half else each[0]

        even, odd = joined(pairs[::2]), joined(pairs[1::2])
        places = [lane - lane % 2 + lane % 2 * self.lanes for lane in range(self.lanes)]
        return [self.defined(self.shuffled(even, odd, [at + k for at in places]).name, NUMBER, True) for k in (0, 1)]

    def apart(self, value: Value, wide: bool) -> list[Callable[[], Value]]:
        """What fetches it for each lane, if `wide`. They come by way of memory, which takes fewer instructions than picking them out."""
        if not value.wide:
            return [lambda: value] * (self.lanes if wide else 1)
        slot = self.slot(self.reserve(1))
        self.store(value, slot)
        start = f"getelementptr {value.element}, {self.typed(slot)}, i64"
        return [
            partial(self.load, self.emit("ptr", False, f"{start} {lane}"), False, value.element)
            for lane in range(self.lanes)
        ]

    def scatter(self, value: Value, addresses: Value) -> None:
        for lane in range(self.lanes):
            self.store(self.lane(value, lane), self.lane(addresses, lane))

    def lane(self, value: Value, lane: int) -> Value:
        if not value.wide:
            return value
        return self.emit(value.element, False, f"extractelement {self.typed(value)}, i32 {lane}")

    def vector(self, numbers: Sequence[Value]) -> Value:
        vector = Value(self, "poison", element := numbers[0].element, wide=True)
        for lane, number in enumerate(numbers):
            vector = self.emit(element, True, f"insertelement {self.typed(vector)}, {self.typed(number)}, i32 {lane}")
        return vector

    def binary(self, instruction: str, left: Value, right: Operand, element: str | None = None) -> Value:
        right = self.value(right)
        wide = left.wide or right.wide
        text = f"{instruction} {self.typed(left, wide)}, {self.name(right, wide)}"
        return self.emit(element or left.element, wide, text)

    def compare(self, instruction: str, left: Value, right: Operand) -> Value:
        return self.binary(instruction, left, right, TRUTH)

    def select(self, condition: Value, chosen: Operand, otherwise: Operand) -> Value:
        chosen, otherwise = self.value(chosen), self.value(otherwise)
        wide = condition.wide or chosen.wide or otherwise.wide
        text = f"select {self.typed(condition)}, {self.typed(chosen, wide)}, {self.typed(otherwise, wide)}"
        return self.emit(chosen.element, wide, text)

    def minimum(self, first: Operand, second: Operand) -> Value:
        return self.select(self.value(first) < second, first, second)

    def maximum(self, first: Operand, second: Operand) -> Value:
        return self.select(self.value(first) > second, first, second)

    def anywhere(self, condition: Value) -> Value:
        if not condition.wide:
            return condition
        bits = self.emit(f"i{self.lanes}", False, f"bitcast {self.typed(condition)} to i{self.lanes}")
        return self.compare("icmp ne", bits, 0)

    def intrinsic(self, name: str, *operands: Operand) -> Value:
        values = [self.value(operand) for operand in operands]
        wide = any(value.wide for value in values)
        kind = self.type(values[0].element, wide)
        name = f"llvm.{name}.{f'v{kind[1:].split()[0]}' if kind != NUMBER else ''}f64"
        self.declarations.add(f"declare {kind} @{name}({', '.join([kind] * len(values))})")
        return self.call(name, wide, *values)

    def call(self, name: str, wide: bool, *operands: Value) -> Value:
        arguments = ", ".join(self.typed(operand, wide) for operand in operands)
        return self.emit(element := operands[0].element, wide, f"call {self.type(element, wide)} @{name}({arguments})")

    def outlined(self, name: str, formula: Callable[..., Value], *operands: Value) -> Value:
        """`formula(*operands)`, by a call to a function that is written once."""
        wide = any(operand.wide for operand in operands)
        name, kind = f"{name}.{'wide' if wide else 'narrow'}", self.type(NUMBER, wide)
        if name not in self._functions:
            parameters = [self.fresh() for _ in operands]
            with self.function(name, kind, ", ".join(f"{kind} {parameter}" for parameter in parameters)):
                result = formula(*(self.defined(parameter, NUMBER, wide) for parameter in parameters))
                self.write(f"ret {self.typed(result)}")
        return self.call(name, wide, *operands)
