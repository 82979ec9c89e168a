"""Writes a program as one C99 function, with no heap, no recursion and a fixed limit on every loop."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from string import Template

import numpy as np

from rulelang.backends.c.avr import STAND_INS, Flash, stand_in
from rulelang.backends.c.pair_functions import PAIR_FUNCTIONS, PAIR_TYPE
from rulelang.backends.pairs import NO_PAIRS, Pairing, split
from rulelang.backends.rings import Tap
from rulelang.backends.schedule import Instruction, ends_in_branch, fits_integers, readers, schedule
from rulelang.backends.text import indented, wrapped
from rulelang.stdlib.graph import Node, Program, select
from rulelang.stdlib.graph.nodes import Allocation, Constant, Input, Load, Lookup, Loop, Result, Store, ValueType

_OPERATORS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "multiply_add": "{} * {} + {}",
    "negate": "-{}",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "equal": "{} == {}",
    "and": "{} && {}",
    "or": "{} || {}",
    "not": "!{}",
    "select": "{} ? {} : {}",
}
_INTEGER_OPERATORS = {**_OPERATORS, "minimum": "{0} < {1} ? {0} : {1}", "maximum": "{0} > {1} ? {0} : {1}"}
_LIBRARY = {"power": "pow", "absolute": "fabs"} | {
    name: name
    for name in "floor fmod sqrt exp log erfc sin cos tan asin acos atan2 sinh cosh tanh".split()  # noqa: SIM905
}
# Even when asked for small code, GCC would copy a helper to each of its hundreds of uses.
_SHARED = "#if defined(__GNUC__) && defined(__OPTIMIZE_SIZE__)\n__attribute__((noinline))\n#endif\n"
# `fmin` and `fmax` treat NaN otherwise than the graph does.
_HELPERS = {
    "minimum": "static {real} {name}({real} a, {real} b) {{ return a < b ? a : b; }}",
    "maximum": "static {real} {name}({real} a, {real} b) {{ return a > b ? a : b; }}",
    "at": "static long {name}({real} i, long last) {{ return i >= ({real})last ? last : i > 0 ? (long)i : 0; }}",
    "within": "static long {name}(long i, long last) {{ return i > last ? last : i > 0 ? i : 0; }}",
    "earlier": """\
static {real} {name}(const {real} *latest, long count, const {real} *ring, long length, long turn, long i)
{{
    const long place = turn + i - count;
    return i < count ? latest[i] : ring[place < length ? place : place - length];
}}""",
}
_NOT_FINITE = {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}
_WHOLE_TYPES = {"signed char": 2**7, "short": 2**15, "long": 2**31}


@dataclass(frozen=True)
class FloatType:
    """A floating type of C, and the suffix of its literals and functions."""

    name: str
    suffix: str
    dtype: type[np.float32] | type[np.float64]

    def literal(self, value: float) -> str:
        with np.errstate(over="ignore"):
            text = str(self.dtype(value))
        return _NOT_FINITE.get(text) or text + self.suffix

    def listed(self, values: Iterable[float]) -> str:
        """The lines of an array's initializer."""
        # A large table repeats its numbers, and writing one is slow. Their bits tell 0 from -0.
        different, places = np.unique(np.fromiter(values, float).view(np.int64), return_inverse=True)
        texts = list(map(self.literal, different.view(float).tolist()))
        return initializer(map(texts.__getitem__, places.tolist()))


def initializer(literals: Iterable[str]) -> str:
    return "\n".join(indented(wrapped(list(literals), 112)))


DOUBLE = FloatType("double", "", np.float64)
FLOAT = FloatType("float", "f", np.float32)


def c_function(
    program: Program,
    real: FloatType,
    name: str,
    new_name: Callable[[str], str],
    pairing: Pairing = NO_PAIRS,
    flash: Flash | None = None,
    taps: Mapping[Node, Tap] | None = None,
) -> str:
    """`static int name(const real *x, real *y)`, which returns the status, after the tables and helpers it needs.

    `new_name` makes a word into an identifier that nothing else in the file has. The low parts of the paired states
    follow the program's own inputs in `x`, and its outputs in `y`. The program's buffers are the caller's, and are
    further arguments. So are the ring and the turn of each tap.
    """
    writer = _Writer(program, real, new_name, pairing, flash)
    writer.taps.update(taps or {})
    lines = ["(void)x;"] * (not any(writer.readers[node] for node in program.inputs))
    lines += writer.statements(schedule(program, [*_INTEGER_OPERATORS, *_LIBRARY], pairing.nodes))
    lines += [f"y[{place}] = {_bare(writer.number(node))};" for place, node in enumerate(program.outputs)]
    for low, (_, place) in enumerate(pairing.states, len(program.outputs)):
        lines.append(f"y[{low}] = {writer.low(program.outputs[place])};")
    lines += [f"(void){writer.text(each)};" for each in program.buffers] + ["(void)y;"] * (not program.outputs)
    lines.append(f"return (int){writer.text(program.status)};")
    buffers = "".join(f", {real.name} *{writer.text(each)}" for each in program.buffers)
    buffers += "".join(f", const {real.name} *{x}ring, int {x}turn" for x in map(writer.text, writer.taps))
    head = f"static int {name}(const {real.name} *x, {real.name} *y{buffers})"
    return "\n\n".join([*writer.definitions, "\n".join([head, "{", *indented(lines), "}"])])


def _bare(text: str) -> str:
    return text[1:-1] if text.startswith("(") else text


class _Writer:
    """Each text that it gives is safe as an operand."""

    def __init__(
        self, program: Program, real: FloatType, new_name: Callable[[str], str], pairing: Pairing, flash: Flash | None
    ) -> None:
        self.program, self.real, self.new_name, self.pairing, self.flash = program, real, new_name, pairing, flash
        self.readers = readers(program)
        self.definitions: list[str] = []
        self.taps: dict[Node, Tap] = {}
        self._variables: dict[Node, str] = {}
        self._pairs: dict[Node, str] = {}  # The node's own text is then the high part of this variable.
        self._places = {node: place for place, node in enumerate(program.inputs)}
        paired = (node for node in program.inputs if node in pairing.nodes)
        self._lows = {node: low for low, node in enumerate(paired, len(program.inputs))}
        self._defined: dict[object, str] = {}

    def text(self, node: Node) -> str:
        """The node as an expression of its own type."""
        return self._variables.get(node) or self._expression(node)

    def number(self, node: Node) -> str:
        return f"(({self.real.name}){self.text(node)})" if node.type is ValueType.INTEGER else self.text(node)

    def integer(self, node: Node) -> str:
        if not isinstance(node, Constant):
            return self.text(node)
        return f"({int(node.value)}L)" if node.value < 0 else f"{int(node.value)}L"

    def like(self, model: Node, node: Node) -> str:
        return self.integer(node) if model.type is ValueType.INTEGER else self.number(node)

    def low(self, node: Node) -> str:
        if isinstance(node, Constant):
            return self.real.literal(split(node.value)[1])
        return f"{self._pairs[node]}.low" if node in self._pairs else "0"

    def _expression(self, node: Node) -> str:
        match node:
            case Constant():
                text = str(int(node.value)) if node.is_truth else self.real.literal(node.value)
                return f"({text})" if text.startswith("-") else text
            case Input():
                return f"x[{self._places[node]}]"
            case Result():
                return self.text(node.carried)
            case Lookup():
                return self._lookup(node)
            case Load(operands=(Allocation(size=size) as array, index)) if array in self.taps:
                own, name = self.taps[array].own, self.text(array)
                ring = f"{name}ring, {size - own}, {name}turn"
                return f"{self._helper('earlier')}({name}, {own}, {ring}, {self._index(index, size)})"
            case Load():
                return self._element(*node.operands)
        assert node.operation
        name, is_whole = node.operation.name, node.type is ValueType.INTEGER
        if is_whole or self.program.compares_integers(node):
            return f"({_INTEGER_OPERATORS[name].format(*map(self.integer, node.operands))})"
        if name in _OPERATORS:
            return f"({_OPERATORS[name].format(*map(self.number, node.operands))})"
        is_ours = name in _HELPERS or (name in STAND_INS and self.real is FLOAT)
        function = self._helper(name) if is_ours else _LIBRARY[name] + self.real.suffix
        return f"{function}({', '.join(_bare(self.number(each)) for each in node.operands)})"

    def statements(self, statements: Sequence[Instruction]) -> list[str]:
        return [line for each in statements for line in self._statement(each)]

    def _statement(self, statement: Instruction) -> list[str]:
        match node := statement.node:
            case _ if node in self.pairing.nodes:
                return self._paired(node)
            case Allocation() if node in self.taps:
                return [f"{self.real.name} {self._variable(node, 'array')}[{self.taps[node].own}];"]
            case Allocation():
                name = self._variable(node, "array")
                fills = (f"for (long i = 0; i < {node.size}; i++) {name}[i] = {self.number(x)};" for x in node.operands)
                return [*[f"{self.real.name} {name}[{node.size}];"] * (node not in self.program.buffers), *fills]
            case Store(operands=(array, index, value, where)):
                guard = "" if self.text(where) == "1" else f"if ({_bare(self.text(where))}) "
                return [f"{guard}{self._element(array, index)} = {_bare(self.number(value))};"]
            case Loop():
                return self._loop(node, statement.blocks[0])
            case _ if statement.blocks:
                name = self._variable(node)
                return [f"{self._type(node)} {name};", *self._branch(statement, node)]
        return [f"const {self._declared(node, self._expression(node))}"]

    def _branch(self, statement: Instruction, target: Node) -> list[str]:
        """An `if` that sets the target's variable. One that ends a side sets it too."""
        condition, *values = statement.node.operands
        sides = []
        for block, value in zip(statement.blocks, values, strict=True):
            if ends_in_branch(block, value, target):
                sides.append([*self.statements(block[:-1]), *self._branch(block[-1], target)])
            else:
                sides.append([*self.statements(block), f"{self.text(target)} = {_bare(self.like(target, value))};"])
        return [f"if ({_bare(self.text(condition))}) {{", *indented(sides[0]), "} else {", *indented(sides[1]), "}"]

    def _declared(self, node: Node, text: str) -> str:
        return f"{self._type(node)} {self._variable(node)} = {_bare(text)};"

    def _type(self, node: Node) -> str:
        return {ValueType.TRUTH: "int", ValueType.INTEGER: "long"}.get(node.type, self.real.name)

    def _variable(self, node: Node, stem: str = "v") -> str:
        return self._variables.setdefault(node, f"{stem}{len(self._variables) + 1}")

    def _loop(self, loop: Loop, statements: Sequence[Instruction]) -> list[str]:
        lines = [self._declared(each, self.like(each, each.initial)) for each in loop.carried]
        turn, again = self._variable(loop.counter, "turn"), self._variable(loop, "again")
        body, condition = self.statements(statements), f"{turn} < {loop.counter.limit}"
        if (self.text(loop.operands[0]), self.text(loop.again)) != ("1", "1"):
            lines.append(f"int {again} = {_bare(self.text(loop.operands[0]))};")
            body.append(f"{again} = {_bare(self.text(loop.again))};")
            condition += f" && {again}"
        # Every new value is computed from the old ones before any is assigned.
        body += [f"const {self._type(x)} {self.text(x)}next = {_bare(self.like(x, x.updated))};" for x in loop.carried]
        body += [f"{self.text(each)} = {self.text(each)}next;" for each in loop.carried]
        return [*lines, f"for (long {turn} = 0; {condition}; {turn}++) {{", *indented(body), "}"]

    def _element(self, array: Node, index: Node) -> str:
        assert isinstance(array, Allocation)
        return f"{self.text(array)}[{self._index(index, array.size)}]"

    def _index(self, index: Node, size: int) -> str:
        if isinstance(index, Constant):
            return str(int(min(max(0, index.value), size - 1)))
        if self.program.is_within(index, size):
            return _bare(self.text(index))
        if index.type is ValueType.INTEGER:
            return f"{self._helper('within')}({_bare(self.text(index))}, {size - 1})"
        return f"{self._helper('at')}({_bare(self.text(index))}, {size - 1})"

    def _lookup(self, node: Lookup) -> str:
        """A table of whole numbers is kept in the narrowest type that holds them."""
        values = node.table
        is_whole = fits_integers(values)
        kind = next(x for x, end in _WHOLE_TYPES.items() if abs(values).max() < end) if is_whole else self.real.name
        if (key := values.tobytes()) not in self._defined:
            name = self._defined[key] = self.new_name("table")
            numbers = initializer(map(str, values.astype(int).tolist())) if is_whole else self.real.listed(values)
            plain = f"static const {kind} {name}[{len(values)}] = {{\n{numbers}\n}};"
            self.definitions.append(self.flash.table(kind, name, len(values), numbers) if self.flash else plain)
        element = f"{self._defined[key]}[{self._index(node.operands[0], len(values))}]"
        element = self.flash.read(kind, element) if self.flash else element
        return f"(({self._type(node)}){element})" if is_whole else element

    def _helper(self, word: str) -> str:
        if word not in self._defined:
            name = self._defined[word] = self.new_name(word)
            if word in STAND_INS:
                self.definitions.append(stand_in(word, name))
            else:
                self.definitions.append(_SHARED + _HELPERS[word].format(real=self.real.name, name=name))
        return self._defined[word]

    def _paired(self, node: Node) -> list[str]:
        operands = [self._as_pair(each, node) for each in node.operands]
        if isinstance(node, Input):
            text = f"{{x[{self._places[node]}], x[{self._lows[node]}]}}"
        elif node.operation is select:
            text = _OPERATORS["select"].format(*operands)
        else:
            text = f"{self._pair_helper(f'pair_{node.operation}')}({', '.join(operands)})"
        if node.is_truth:
            return [f"const {self._declared(node, text)}"]
        name = self._pairs[node] = self._variable(node)
        self._variables[node] = f"{name}.high"
        lines = [f"const {self._pair_helper('pair')} {name} = {text};"]
        return lines if self.readers[node] else [*lines, f"(void){name};"]

    def _as_pair(self, node: Node, reader: Node) -> str:
        if node.is_truth or node in self._pairs:
            return self._pairs.get(node) or self.text(node)
        parts: Iterable[str] = _bare(self.number(node)), "0"
        if isinstance(node, Constant):
            parts = map(self.real.literal, split(self.pairing.constant(node, reader)))
        return f"{self._pair_helper('pair_of')}({', '.join(parts)})"

    def _pair_helper(self, word: str) -> str:
        if word in STAND_INS:
            return self._helper(word)
        if word not in self._defined:
            self._defined[word] = self.new_name(word)
            text = Template(PAIR_TYPE if word == "pair" else PAIR_FUNCTIONS[word])
            self.definitions.append(text.substitute({each: self._pair_helper(each) for each in text.get_identifiers()}))
        return self._defined[word]
