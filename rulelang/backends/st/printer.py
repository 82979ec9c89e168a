"""Writes a program's schedule as statements of Structured Text, with a fixed limit on every loop."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rulelang.backends.schedule import Instruction, ends_in_branch, fits_integers, schedule
from rulelang.backends.st.functions import BODIES, HUGE, function
from rulelang.backends.st.units import LARGEST_LITERAL, Unit, Variable, comment, has_literal, literal
from rulelang.backends.text import indented
from rulelang.stdlib.graph import Node, Program, select
from rulelang.stdlib.graph.nodes import Allocation, Constant, Load, Lookup, Loop, Result, Store, ValueType

_OR, _AND, _COMPARISON, _SUM, _PRODUCT, _SIGNED, _CALL, _NAME = range(8)  # how tightly a text holds together
_OPERATORS = {
    "or": ("OR", _OR),
    "and": ("AND", _AND),
    "less": ("<", _COMPARISON),
    "less_equal": ("<=", _COMPARISON),
    "equal": ("=", _COMPARISON),
    "add": ("+", _SUM),
    "subtract": ("-", _SUM),
    "multiply": ("*", _PRODUCT),
    "divide": ("/", _PRODUCT),
}
_STANDARD = {"absolute": "ABS", "exp": "EXP", "sin": "SIN", "cos": "COS", "tan": "TAN"}
_STANDARD_FOR_INTEGERS = {"minimum": "MIN", "maximum": "MAX"}  # What these do with NaN is left to the vendor.
_SPELLED = ("select", "not", "negate", "multiply_add", *_OPERATORS, *_STANDARD, *BODIES)
_TYPES = {ValueType.REAL: "LREAL", ValueType.INTEGER: "DINT", ValueType.TRUTH: "BOOL"}


class Text(NamedTuple):
    code: str
    binding: int = _NAME
    is_literal: bool = False

    def within(self, binding: int) -> str:
        return self.code if self.binding >= binding else f"({self.code})"


TRUE, FALSE = Text("TRUE"), Text("FALSE")


def _number(code: str) -> Text:
    return Text(code, _SIGNED if code.startswith("-") else _NAME, True)


def _call(name: str, *arguments: Text) -> Text:
    return Text(f"{name}({', '.join(each.code for each in arguments)})", _CALL)


def _not(x: Text) -> Text:
    return {TRUE: FALSE, FALSE: TRUE}.get(x) or Text(f"NOT {x.within(_CALL)}", _SIGNED)


def _infix(name: str, x: Text, y: Text) -> Text:
    """The right side keeps its brackets, since the order of a sum changes its rounding."""
    sign, binding = _OPERATORS[name]
    if binding <= _AND and {x, y} & {TRUE, FALSE}:
        settling = TRUE if name == "or" else FALSE
        return settling if settling in (x, y) else y if x == _not(settling) else x
    right = y.within(_CALL if binding >= _SUM and y.binding == _SIGNED else binding + 1)
    return Text(f"{x.within(binding)} {sign} {right}", binding)


def _selected(condition: Text, x: Text, y: Text, kind: str) -> Text:
    if condition in (TRUE, FALSE) or x == y:
        return y if condition == FALSE else x
    if kind == "BOOL" and {x, y} & {TRUE, FALSE}:
        return _infix("or", _infix("and", condition, x), _infix("and", _not(condition), y))
    if x.is_literal and y.is_literal:  # Nothing else would give them a type, and a compiler might choose a short one.
        x, y = Text(f"{kind}#{x.code}"), Text(f"{kind}#{y.code}")
    return _call("SEL", condition, y, x)


class Printer:
    """`inputs` says how to read each of the program's. Those in `truths` are `BOOL`s, and the others `LREAL`s.

    `new_name` makes a word into an identifier that nothing else has. The names of functions start with `prefix`.
    """

    def __init__(
        self, program: Program, inputs: Sequence[str], truths: set[int], prefix: str, new_name: Callable[[str], str]
    ) -> None:
        self.program, self.prefix, self.new_name = program, prefix, new_name
        self.variables: list[Variable] = []
        self.functions: dict[str, Unit] = {}  # each after those that it calls
        self.preparation: list[str] = []  # to run once, before all else
        self._texts = {node: Text(code) for node, code in zip(program.inputs, inputs, strict=True)}
        self._defined: dict[object, str] = {}
        self._named: Mapping[Node, Variable] = {}
        self._spell_truths([program.inputs[place] for place in truths])

    def _spell_truths(self, inputs: Sequence[Node]) -> None:
        """What depends on one `BOOL` alone has two values, so no sum or comparison needs to be written for it."""
        known: dict[Node, tuple[Text, Any]] = {node: (self._texts[node], np.array([0.0, 1.0])) for node in inputs}
        for node in self.program.body:
            varying = [each for each in node.operands if not isinstance(each, Constant)]
            if node.operation and set(varying) <= known.keys() and len({known[each][0] for each in varying}) == 1:
                values = (each.value if isinstance(each, Constant) else known[each][1] for each in node.operands)
                known[node] = known[varying[0]][0], node.operation(*values)
        for node, (truth, values) in known.items():
            off, on = (self._constant(value, node.type) for value in values.tolist())
            self._texts[node] = _selected(truth, on, off, _TYPES[node.type])

    def declare(self, word: str, kind: str, section: str = "VAR_TEMP", **details: Any) -> str:
        self.variables.append(Variable(self.new_name(word), kind, section, **details))
        return self.variables[-1].name

    def once(self, word: str, kind: str) -> str:
        """A temporary variable that all its users share."""
        if word not in self._defined:
            self._defined[word] = self.declare(word, kind)
        return self._defined[word]

    def real(self, value: float) -> Text:
        if has_literal(value):
            return _number(literal(value))
        if math.isfinite(value):  # Multiplying by a power of two rounds nothing.
            scale = LARGEST_LITERAL if abs(value) > 1 else 1 / LARGEST_LITERAL
            return _infix("multiply", self.real(value / scale), Text(f"LREAL#{literal(scale)}"))
        if "infinity" not in self._defined:
            self._defined["infinity"] = self.declare("infinite", "LREAL", "VAR")
            self.preparation.append(f"{self._defined['infinity']} := {self._function('overflow')}({HUGE});")
        infinity = self._defined["infinity"]
        if math.isnan(value):
            return Text(f"{infinity} * 0.0", _PRODUCT)
        return Text(infinity) if value > 0 else Text(f"-{infinity}", _SIGNED)

    def _constant(self, value: float, kind: ValueType) -> Text:
        if kind is ValueType.TRUTH:
            return TRUE if value else FALSE
        return _number(str(int(value))) if kind is ValueType.INTEGER else self.real(value)

    def text(self, node: Node, kind: ValueType = ValueType.REAL) -> Text:
        """A truth stays one, and a number is given this type."""
        if isinstance(node, Constant):
            return self._constant(node.value, node.type if node.is_truth else kind)
        own = self._texts.get(node) or self._expression(node)
        if node.type is ValueType.INTEGER and kind is ValueType.REAL:
            return self.real(float(own.code)) if own.is_literal else _call("DINT_TO_LREAL", own)
        return own

    def truth(self, node: Node) -> Text:
        """A number that is 1 or 0, as a `BOOL`."""
        if isinstance(node, Constant):
            return self._constant(node.value, ValueType.TRUTH)
        if node.operation is select and all(isinstance(each, Constant) for each in node.operands[1:]):
            condition, on, off = node.operands
            if node not in self._texts or condition in self._texts:
                return _selected(self.text(condition), self.truth(on), self.truth(off), "BOOL")
        return _infix("less", self.real(0.5), self.text(node))

    def _expression(self, node: Node) -> Text:
        match node:
            case Result():
                return self._texts[node.carried]
            case Lookup():
                return self._lookup(node)
            case Load():
                return Text(self._element(*node.operands), _CALL)
        assert node.operation
        is_whole = node.type is ValueType.INTEGER or self.program.compares_integers(node)
        operands = [self.text(each, ValueType.INTEGER if is_whole else ValueType.REAL) for each in node.operands]
        name, first, last = node.operation.name, operands[0], operands[-1]
        if all(each.is_literal for each in operands):
            return self._constant(node.operation(*(float(each.code) for each in operands)), node.type)
        match name:
            case "select":
                return _selected(first, operands[1], last, _TYPES[node.type])
            case "not":
                return _not(first)
            case "negate":
                return Text(f"-{first.within(_CALL)}", _SIGNED)
            case "multiply_add":
                return _infix("add", _infix("multiply", first, operands[1]), last)
            case "divide" if not (last.is_literal and float(last.code)):
                return _call(self._function(name), *operands)
            case _ if name in _OPERATORS:
                return _infix(name, first, last)
            case _ if is_whole:
                return _call(_STANDARD_FOR_INTEGERS[name], *operands)
        return _call(self._function(name) if name in BODIES else _STANDARD[name], *operands)

    def _function(self, word: str) -> str:
        if word not in self.functions:
            # After an underscore, Beremiz would take the prefix for a call of the block, and put the two out of order.
            self.functions[word] = function(word, self.new_name(self.prefix + word.title()), self._function)
        return self.functions[word].name

    def statements(self, named: Mapping[Node, Variable]) -> list[str]:
        """After these, `text` gives the outputs and the status. Each node that is `named` gets that variable."""
        computed = (node for node in self.program.nodes() if node.operation or isinstance(node, Lookup | Load))
        self._named = {node: named[node] for node in computed if node in named}
        return self._block(schedule(self.program, _SPELLED, self._named))

    def _block(self, statements: Sequence[Instruction]) -> list[str]:
        return [line for each in statements for line in self._statement(each)]

    def _statement(self, statement: Instruction) -> list[str]:
        match node := statement.node:
            case _ if node in self._texts:
                return [line for block in statement.blocks for line in self._block(block)]
            case Allocation():
                name = self.declare("buffer", "LREAL", "VAR", size=node.size)
                self._texts[node] = Text(name)
                return [self.fill(name, 0, node.size, self.text(each).code) for each in node.operands]
            case Store(operands=(array, index, value, where)):
                line = f"{self._element(array, index)} := {self.text(value).code};"
                return [line if self.text(where) == TRUE else f"IF {self.text(where).code} THEN {line} END_IF;"]
            case Loop():
                return self._loop(node, statement.blocks[0])
            case _ if statement.blocks:
                self._variable(node)
                return self._branch(statement, node)
        text = self._expression(node)
        if named := self._named.get(node):
            self._texts[node] = Text(self.declare(named.name, _TYPES[node.type], named.section))
            return [*[comment(named.remark)] * bool(named.remark), f"{self._texts[node].code} := {text.code};"]
        if text in (TRUE, FALSE) or text.is_literal:
            self._texts[node] = text
            return []
        return [f"{self._variable(node)} := {text.code};"]

    def fill(self, array: str, start: int, stop: int, value: str) -> str:
        """`{}` in the value stands for the index."""
        if stop - start == 1:
            return f"{array}[{start}] := {value.format(start)};"
        i = self.once("i", "DINT")
        return f"FOR {i} := {start} TO {stop - 1} DO {array}[{i}] := {value.format(i)}; END_FOR;"

    def _variable(self, node: Node, stem: str = "v") -> str:
        self._texts[node] = Text(self.declare(f"{stem}{len(self.variables) + 1}", _TYPES[node.type]))
        return self._texts[node].code

    def _assignment(self, target: Node, value: Node) -> str:
        return f"{self._texts[target].code} := {self.text(value, target.type).code};"

    def _branch(self, statement: Instruction, target: Node) -> list[str]:
        """An `IF` that sets the target's variable. One that ends a side sets it too."""
        condition, *values = statement.node.operands
        test, sides = self.text(condition), []
        for block, value in zip(statement.blocks, values, strict=True):
            if ends_in_branch(block, value, target) and value not in self._texts:
                before, last = self._block(block[:-1]), self._branch(block[-1], target)
            else:
                before, last = self._block(block), [self._assignment(target, value)]
            sides.append([*before, *last])
        if test in (TRUE, FALSE):
            return sides[test == FALSE]
        is_one_if = not before and last[0].startswith("IF ") and last.count("END_IF;") == 1 and last[-1] == "END_IF;"
        otherwise = [f"ELS{last[0]}", *last[1:]] if is_one_if else ["ELSE", *indented(sides[1]), "END_IF;"]
        return [f"IF {test.code} THEN", *indented(sides[0]), *otherwise]

    def _loop(self, loop: Loop, statements: Sequence[Instruction]) -> list[str]:
        lines = [f"{self._variable(each)} := {self.text(each.initial, each.type).code};" for each in loop.carried]
        turn, enter = self._variable(loop.counter, "turn"), self.text(loop.operands[0])
        body, is_once = self._block(statements), loop.counter.limit == 1
        # Whether to go on, and every new value, is computed from the old values before any is assigned.
        ending = []
        if not is_once and (again := self.text(loop.again)) != TRUE:
            is_last = self.declare(f"{turn}_is_last", "BOOL")
            body.append(f"{is_last} := {_not(again).code};")
            ending.append(f"IF {is_last} THEN EXIT; END_IF;")
        for each in loop.carried[:-1]:
            following = self.declare(f"{self._texts[each].code}_next", _TYPES[each.type])
            body.append(f"{following} := {self.text(each.updated, each.type).code};")
            ending.insert(0, f"{self._texts[each].code} := {following};")
        body += [self._assignment(each, each.updated) for each in loop.carried[-1:]]
        turns = [f"FOR {turn} := 0 TO {loop.counter.limit - 1} DO", *indented([*body, *ending] or [";"]), "END_FOR;"]
        if is_once:  # matiec skips a FOR that ends where it starts.
            turns = [f"{turn} := 0;", *body, *ending]
        return lines + (turns if enter == TRUE else [f"IF {enter.code} THEN", *indented(turns), "END_IF;"])

    def _element(self, array: Node, index: Node) -> str:
        assert isinstance(array, Allocation)
        return f"{self._texts[array].code}[{self._index(index, array.size)}]"

    def _index(self, index: Node, size: int) -> str:
        text = self.text(index, index.type)
        if text.is_literal:
            return str(int(min(max(0, float(text.code)), size - 1)))
        if self.program.is_within(index, size):
            return text.code
        if index.type is ValueType.INTEGER:
            return f"LIMIT(0, {text.code}, {size - 1})"
        return _call(self._function("place"), text, self.real(size - 1)).code

    def _lookup(self, node: Lookup) -> Text:
        """A table of whole numbers holds `DINT`s. What has no literal is put into its table by the preparation."""
        values = node.table
        is_whole = fits_integers(values)
        if (key := values.tobytes()) not in self._defined:
            is_written = np.array([has_literal(each) for each in values.tolist()])
            numbers = np.where(is_written, values, 0.0).tolist()
            name = self._defined[key] = self.declare(
                "numbers",
                "DINT" if is_whole else "LREAL",
                "VAR CONSTANT" if is_written.all() else "VAR",
                size=len(values),
                initial=[str(int(each)) if is_whole else literal(each) for each in numbers],
            )
            patches = [f"{name}[{at}] := {self.real(values[at]).code};" for at in np.flatnonzero(~is_written)]
            self.preparation += patches
        element = Text(f"{self._defined[key]}[{self._index(node.operands[0], len(values))}]", _CALL)
        return _call("DINT_TO_LREAL", element) if is_whole and node.type is ValueType.REAL else element
