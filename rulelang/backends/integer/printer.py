"""Prints a program of whole numbers as C. Each value gets the narrowest type that its proved range fits."""

from collections.abc import Callable, Sequence

from rulelang.backends.c.avr import Flash
from rulelang.backends.c.printer import initializer
from rulelang.backends.integer.curves import FEW_LINES, FRACTION, READERS
from rulelang.backends.integer.fixed import Arithmetic, Inexpressible
from rulelang.backends.schedule import Instruction, schedule
from rulelang.backends.text import indented
from rulelang.stdlib.graph import COMPARISONS, Node, Program
from rulelang.stdlib.graph.flow import ranges, sources
from rulelang.stdlib.graph.nodes import Bounds, Constant, Lookup

_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "less": "<", "equal": "==", "and": "&&", "or": "||"}
_SPELLED = ("divide", "floor", "minimum", "maximum", "absolute", "not", "select", *_SIGNS)
_INLINE = "#ifdef __GNUC__\n__attribute__((always_inline))\n#endif\n"


class IntegerPrinter:
    """`given` has the C expression and the bounds of each input."""

    def __init__(
        self,
        program: Program,
        given: Sequence[tuple[str, Bounds]],
        arithmetic: Arithmetic,
        new_name: Callable[[str], str],
        flash: Flash,
    ) -> None:
        self.fits, self.fractions, self.new_name, self.flash = arithmetic.fits, arithmetic.fractions, new_name, flash
        self.names = {node: text for node, (text, _) in zip(program.inputs, given, strict=True)}
        known = {node: bounds for node, (_, bounds) in zip(program.inputs, given, strict=True)}
        known |= {node: arithmetic.bounds[node] for node in self.fractions}
        self.bounds = ranges(sources(program.body), known)
        self.definitions: list[str] = []
        self._defined: dict[object, str] = {}
        # A quotient has no value of its own in C: it is printed with the `floor` that reads it.
        self._unprinted = {node for node in program.body if self._name(node) == "divide"}
        self._unprinted |= {node.operands[0].operands[0] for node in self.fractions}
        # A test against a constant costs less to repeat than to keep.
        tests = [node for node in program.body if node.operation in COMPARISONS]
        self._unprinted |= {node for node in tests if any(isinstance(each, Constant) for each in node.operands)}
        # These spell their operands more than once.
        repeating = [*tests, *(node for node in program.body if self._name(node) == "absolute")]
        named = {each for node in repeating for each in node.operands if each.operands}
        self.lines = self._block(schedule(program, _SPELLED, named))

    def _name(self, node: Node) -> str:
        return node.operation.name if node.operation else ""

    def type(self, *nodes: Node) -> str:
        size = max(max(map(abs, self.bounds(each)[:2])) for each in nodes)
        if not size < 2**53:
            raise Inexpressible("a value in it has too wide a range")
        return f"int{next(bits for bits in (16, 32, 64) if size < 2 ** (bits - 1))}_t"

    def _block(self, statements: Sequence[Instruction]) -> list[str]:
        lines = []
        for node, blocks in statements:
            if node in self._unprinted:
                continue
            kind, name = self.type(node), f"v{len(self.names)}"
            if not blocks:
                lines.append(f"const {kind} {name} = ({kind}){self.text(node)};")
            self.names[node] = name
            if blocks:
                lines.append(f"{kind} {name};")
                openings = f"if ({self.text(node.operands[0])}) {{", "} else {"
                for opening, block, side in zip(openings, blocks, node.operands[1:], strict=True):
                    inner = [*self._block(block), f"{name} = ({kind}){self.text(side)};"]
                    lines += [opening, *indented(inner)]
                lines.append("}")
        return lines

    def text(self, node: Node) -> str:
        if node in self.names:
            return self.names[node]
        if isinstance(node, Constant):
            return f"({int(node.value)})" if node.value < 0 else str(int(node.value))
        if isinstance(node, Lookup):
            return self._lookup(node)
        if node in self.fractions:
            function = self._function("fraction", "uint16_t part, uint16_t whole", FRACTION)
            return f"{function}({', '.join(f'(uint16_t){self.text(each)}' for each in self.fractions[node])})"
        name = self._name(node)
        if name == "floor":
            (x,) = node.operands  # It is whole already, unless it is a quotient.
            return self._quotient(node, *x.operands) if self._name(x) == "divide" else self.text(x)
        kind, operands = self.type(node, *node.operands), list(map(self.text, node.operands))
        match name:
            case "add" | "subtract" | "multiply":
                return f"(({kind}){operands[0]} {_SIGNS[name]} ({kind}){operands[1]})"
            case "minimum" | "maximum":
                body = f"    return x {'<' if name == 'minimum' else '>'} y ? x : y;"
                function = self._function(f"{name}_{kind[3:-2]}", f"{kind} x, {kind} y", body, kind)
                return f"{function}({', '.join(operands)})"
            case "absolute":
                return "({0} < 0 ? -{0} : {0})".format(*operands)
            case "not":
                return f"(!{operands[0]})"
            case "select":
                return "({} ? {} : {})".format(*operands)
        return f"({operands[0]} {_SIGNS[name]} {operands[1]})"

    def _quotient(self, node: Node, top: Node, bottom: Node) -> str:
        """Divides, and rounds down. The divisor is above 0."""
        kind, x, y = self.type(top, bottom), self.text(top), self.text(bottom)
        if isinstance(bottom, Constant) and int(bottom.value).bit_count() == 1:
            return f"(({self.type(node)})(({kind}){x} >> {int(bottom.value).bit_length() - 1}))"
        if self.bounds(top).low >= 0:
            return f"(({kind})((u{kind}){x} / (u{kind}){y}))"
        return f"({x} < 0 ? -1 - (-1 - ({kind}){x}) / {y} : ({kind}){x} / {y})"

    def _function(self, word: str, parameters: str, body: str, kind: str = "int16_t") -> str:
        if word not in self._defined:
            name = self._defined[word] = self.new_name(word)
            for place in range(3):
                body = body.replace(f"@({place})", self.flash.read("int16_t", f"table[{place}]"))
            start = _INLINE * (kind == "int16_t" and word.startswith(("minimum", "maximum")))
            self.definitions.append(f"{start}static inline {kind} {name}({parameters})\n{{\n{body}\n}}")
        return self._defined[word]

    def _lookup(self, node: Lookup) -> str:
        reader, entries, _ = self.fits[id(node.table)]
        function = self._function(f"read_{reader}", "const int16_t *table, int16_t x", READERS[reader])
        if entries not in self._defined:
            name = self._defined[entries] = self.new_name("table")
            self.definitions.append(self.flash.table("int16_t", name, len(entries), initializer(map(str, entries))))
        table, x = self._defined[entries], f"(int16_t){self.text(node.operands[0])}"
        if reader == "even" or len(starts := entries[::3]) <= 2 * FEW_LINES:
            return f"{function}({table}, {x})"
        body = f"    return {function}({table} + {_skipped(starts, 0, len(starts))}, x);"
        search = self._function(f"search_{[*self._defined].index(entries)}", "int16_t x", body)
        return f"{search}({x})"


def _skipped(starts: Sequence[int], first: int, stop: int) -> str:
    """The entries that the search for the line of `x` may pass over, found by halving. The starts fall."""
    if stop - first <= FEW_LINES:
        return str(3 * first)
    middle = (first + stop) // 2
    return f"(x < {starts[middle - 1]} ? {_skipped(starts, middle, stop)} : {_skipped(starts, first, middle)})"
