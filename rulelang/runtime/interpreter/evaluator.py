"""Evaluates expressions. Inside a trace the same code records a program, in which blocks are inlined."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import pairwise
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np

from rulelang.errors import Error, ModelError, error_at
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.accepts import converted, described
from rulelang.ir.arguments import match_arguments
from rulelang.ir.blocks import CallableBlock
from rulelang.ir.declarations import Draw, Options, Sources, Symbol
from rulelang.ir.definitions import counting_operations, spend
from rulelang.ir.places import placing
from rulelang.ir.tables import TableValue
from rulelang.ir.types import BadValue
from rulelang.ir.values import Function, Object, RangeValue, type_of
from rulelang.runtime.calls import Block
from rulelang.runtime.interpreter import operators
from rulelang.runtime.interpreter.calls import call_compiled, call_inline, call_on_table
from rulelang.runtime.interpreter.indexes import pick
from rulelang.runtime.interpreter.loops import looped
from rulelang.runtime.interpreter.sizes import Holdings
from rulelang.stdlib.graph import Node, Refused, is_tracing, negate, negation, only_if, untraced
from rulelang.stdlib.graph.arrays import elementwise
from rulelang.support.progress import working

Names = Mapping[str, Any]


def _most_axes(expression: ir.Expression, names: Names) -> int:
    """Of its value, as far as its type or the names that it reads can tell."""
    if expression.type.name != "value":
        return {"vector": 1, "matrix": 2}.get(expression.type.name, 0)
    match expression:
        case ir.Local(name=name):
            return getattr(names.get(name), "ndim", 0)
        case ir.Unary() | ir.Arithmetic() | ir.Comparison() | ir.Logical() | ir.Conditional():
            return max(_most_axes(each, names) for each in expression.operands)
        case ir.Call(operands=(ir.Literal(), *arguments)):
            return max((_most_axes(each, names) for each in arguments), default=0)
    return 0


class Interpreter:
    """Holds the value of each declaration, computed when it is first asked for."""

    def __init__(self, options: Options, sources: Sources) -> None:
        self.options = options
        self.sources = sources
        self.draw = Draw()
        self.readings: dict[str, Any] = {}  # what each call that reads a file gave
        self._values: dict[Symbol, Any] = {}
        self._compiled: dict[CallableBlock, Block] = {}
        self._holdings = Holdings()
        self._lock = RLock()  # a job runs once, whichever threads ask for it

    def value(self, symbol: Symbol) -> Any:
        if symbol not in self._values:
            with self._lock, untraced():
                if symbol not in self._values:
                    self._values[symbol] = self._computed(symbol)
        return self._values[symbol]

    def _computed(self, symbol: Symbol) -> Any:
        assert symbol.definition
        with placing(symbol.span), counting_operations(None), working(symbol.name) if symbol.is_job else nullcontext():
            return symbol.definition.evaluate(self)

    def adopt(self, symbol: Symbol, value: Any) -> None:
        """Take a value that was computed elsewhere."""
        self._values[symbol] = value

    def evaluate(self, expression: ir.Expression, names: Names | None = None) -> Any:
        try:
            return self._evaluate(expression, names or {})
        except RecursionError:
            hint = "A function can't call itself, and about 100 things may each wait for the next."
            raise error_at(expression.span, "The calls here go too deep.", hint) from None

    def _evaluate(self, expression: ir.Expression, names: Names) -> Any:
        try:
            match expression:
                case ir.Local():
                    return names[expression.name]
                case ir.Literal():
                    return expression.value
                case ir.Global():
                    return self.value(expression.symbol)
                case ir.Conditional():
                    result = self._conditional(expression.operands, names)
                case ir.Comprehension():
                    result = self._comprehension(expression, names)
                case ir.Logical():
                    result = self._logical(expression, names)
                case _:
                    result = self._operate(expression, [self._evaluate(each, names) for each in expression.operands])
            if isinstance(result, np.ndarray):
                self._holdings.add(result)
            return result
        except BadValue as mistake:
            raise error_at(expression.span, mistake.message, mistake.hint) from mistake
        except MemoryError:
            raise error_at(expression.span, "There is not enough memory for this.") from None
        except ModelError:
            raise
        except Error as error:
            raise error_at(expression.span, str(error)) from error
        except Refused as refusal:
            raise error_at(expression.span, f"{refusal}.") from refusal

    def _operate(self, expression: ir.Expression, values: list[Any]) -> Any:
        match expression:
            case ir.Arithmetic():
                result = values[0]
                for operator, value in zip(expression.operators, values[1:], strict=True):
                    result = operators.arithmetic(operator, result, value)
                return result
            case ir.Call():
                return self.call(values[0], values[1:], expression.names)
            case ir.Comparison():
                result = True
                for operator, pair in zip(expression.operators, pairwise(values), strict=True):
                    result = operators.logical("and", result, operators.compare(operator, *pair))
                return result
            case ir.Unary(operator="not"):
                return elementwise(negation, operators.truths(values[0]))
            case ir.Unary():
                number = operators.numeric(values[0])
                return elementwise(negate, number) if expression.operator == "-" else number
            case ir.Vector():
                return operators.vector(values)
            case ir.Range():
                return RangeValue(*(converted(end, accepts.NUMBER, "The end of a range") for end in values))
            case ir.Slice():
                return slice(
                    *(part if part is None else converted(part, accepts.WHOLE, "A slice's limit") for part in values)
                )
            case ir.Index():
                return pick(values[0], values[1:])
            case ir.Member():
                if not isinstance(values[0], Object):
                    raise BadValue(f"This is {type_of(values[0])}, which has no `{expression.name}`.")
                return values[0].member(expression.name)
        raise AssertionError(expression)

    def _comprehension(self, expression: ir.Comprehension, names: Names) -> Any:
        source, element = expression.operands
        items, size = (
            converted(self._evaluate(source, names), accepts.ELEMENTS, "What follows `in`"),
            len(list(element.walk())),
        )

        def each(_: None, item: Any) -> Any:
            spend(size - 1)  # The loop counts one for each turn.
            return self._evaluate(element, {**names, expression.name: item})

        return operators.stacked(looped(each, None, items)[0])

    def _conditional(self, operands: Sequence[ir.Expression], names: Names) -> Any:
        condition = operators.truths(self._evaluate(operands[0], names))
        if isinstance(condition, bool):
            return self._side(condition, operands, names)
        chosen = self._wanted_if(condition, operands[1], names)
        otherwise = self._wanted_if(elementwise(negation, condition), operands[2], names)
        return operators.choose(condition, chosen, otherwise)

    def _side(self, holds: bool, operands: Sequence[ir.Expression], names: Names) -> Any:
        """One side of an `if`, in the shape of the other if that has more axes, as it is when the condition is traced."""
        value, other = self._evaluate(operands[1 if holds else 2], names), operands[2 if holds else 1]
        axes = getattr(value, "ndim", 0)
        if _most_axes(other, names) <= axes or isinstance(value, Object | RangeValue):
            return value
        # The condition may be what guards the other side, which then has no shape to give.
        with suppress(ModelError, BadValue), only_if(False):
            if getattr(wider := self._evaluate(other, names), "ndim", 0) > axes:
                return operators.choose(np.ones(wider.shape, bool), value, value)
        return value

    def _logical(self, expression: ir.Logical, names: Names) -> Any:
        result: Any = expression.operator == "and"
        for operand in expression.operands:
            is_undecided = result if expression.operator == "and" else elementwise(negation, result)
            if is_undecided is False:
                break
            side = self._wanted_if(is_undecided, operand, names)
            result = operators.logical(expression.operator, result, side)
        return result

    def _wanted_if(self, condition: Any, expression: ir.Expression, names: Names) -> Any:
        with only_if(condition if isinstance(condition, Node) else True):
            return self._evaluate(expression, names)

    def call(self, function: Any, values: Sequence[Any], names: Sequence[str | None]) -> Any:
        signature = type_of(function).signature
        if signature is None:
            raise BadValue(f"This is {described(function)}, which can't be called.")
        if isinstance(function, CallableBlock) and list(names) == [None] and isinstance(values[0], TableValue):
            return call_on_table(function, values[0].table, self._call_in_order)
        arguments = accepts.fitted(function.name, match_arguments(function.name, signature, names), values)
        if isinstance(function, Function):
            if not any(isinstance(argument, Path) for argument in arguments):
                return function.call(arguments)
            if (call := f"{function.name}({', '.join(map(str, arguments))})") not in self.readings:
                self.readings[call] = function.call(arguments)
            return self.readings[call]
        return self._call_in_order(function, arguments)

    def _call_in_order(self, function: CallableBlock, arguments: Sequence[Any]) -> Any:
        if is_tracing():
            return call_inline(function, arguments)
        if function not in self._compiled:
            self._compiled[function] = Block(function, self.options.engine, is_occasional=True)
        return call_compiled(self._compiled[function], arguments)
