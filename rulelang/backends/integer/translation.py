"""Records a program of real numbers again, in fixed point."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from rulelang.backends.integer.fixed import Arithmetic, Curve, Fixed, Inexpressible, shift_for
from rulelang.stdlib.graph import COMPARISONS, Node, Program, Truth, maximum, negation, select, some
from rulelang.stdlib.graph.nodes import Constant, Lookup
from rulelang.stdlib.graph.operations import subtract


def _is_nan(node: Node) -> bool:
    return isinstance(node, Constant) and math.isnan(node.value)


def without_nan(program: Program) -> Program:
    """The program without its NaNs, for range analysis.

    A step that gives NaN fails, so only the other side of such a choice can reach a state.
    """
    for node in program.body:
        if node.operation is select and any(map(_is_nan, sides := node.operands[1:])):
            node.operands = node.operands[0], *[sides[_is_nan(sides[0])]] * 2
    return program


def _as_needed(roots: Sequence[Node], parts: Callable[[Node], Sequence[Node]] = lambda x: x.operands) -> Iterator[Node]:
    """Each node just before its first reader, so that few values wait in registers."""
    seen, pending = set[Node](), [(each, False) for each in reversed(roots)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            yield node
        elif node not in seen:
            seen.add(node)
            pending += [(node, True), *((each, False) for each in reversed(parts(node)))]


def _rivals(greatest: Node) -> Iterator[Node]:
    """The values that this is the greatest of."""
    return _as_needed([greatest], lambda each: each.operands if each.operation is maximum else ())


class Translation:
    """Put the inputs in `known`, and `run` it. A lookup in a table that is named in `curves` stands for that curve."""

    def __init__(self, arithmetic: Arithmetic, curves: Mapping[int, Curve]) -> None:
        self.arithmetic, self.curves = arithmetic, curves
        self.known: dict[Node, Any] = {}
        self.nans: dict[Node, Truth] = defaultdict(bool)  # Integers have no NaN, so a truth goes beside each value.
        # What depends only on one index, such as a tree's leaf, is worked out now and exactly, for each value of that.
        self._tabled: dict[Node, tuple[Node, Any]] = {}

    def __getitem__(self, node: Node) -> Any:
        if node not in self.known:
            self._keep(node, self._picked(*self._tabled[node]))
        return self.known[node]

    def run(self, roots: Sequence[Node]) -> None:
        for node in _as_needed(roots):
            if node in self.known or self._table(node):
                continue
            operands, flags = [self[each] for each in node.operands], [self.nans[each] for each in node.operands]
            if node.operation is select:
                if _is_nan(node.operands[1]) or _is_nan(node.operands[2]):
                    operands[1:] = [operands[1 + _is_nan(node.operands[1])]] * 2
                self.nans[node] = cast(Truth, select(operands[0], *flags[1:]))
            elif not node.is_truth:
                self.nans[node] = _is_nan(node) or some(flags)
            value = self._translated(node, operands)
            if (
                node.operation is subtract
                and isinstance(value, Fixed)
                and node.operands[0] in _rivals(node.operands[1])
            ):
                value = self.arithmetic.minimum(value, 0.0)  # Ranges alone can't show this, and a softmax needs it.
            self._keep(node, value & negation(some(flags)) if node.operation in COMPARISONS else value)

    def _keep(self, node: Node, value: Any) -> None:
        is_constant = isinstance(value, Fixed) and not isinstance(value.raw, Node)
        self.known[node] = math.ldexp(value.raw, -value.shift) if is_constant else value
        self.arithmetic.span(value.raw if isinstance(value, Fixed) else value)

    def _table(self, node: Node) -> bool:
        indexes = {self._tabled[each][0] for each in node.operands if each in self._tabled}
        others = [self.known[each] for each in node.operands if each not in self._tabled]
        if isinstance(node, Lookup) and id(node.table) not in self.curves:
            self._tabled[node] = node.operands[0], node.table
        elif node.operation and len(indexes) == 1 and not any(isinstance(each, Fixed | Node) for each in others):
            columns = [self._tabled[each][1] if each in self._tabled else self.known[each] for each in node.operands]
            if len({len(each) for each in columns if np.ndim(each)}) == 1:
                self._tabled[node] = indexes.pop(), node.operation(*columns)
        return node in self._tabled

    def _picked(self, index: Node, table: Any) -> Any:
        """It follows the choices that make the index, with the table's entries in the places of their numbers."""
        arithmetic, picked = self.arithmetic, dict[Node, Any]()
        for node in _as_needed([index], lambda each: each.operands[1:] if each.operation is select else ()):
            if node.operation is select:
                value = arithmetic.select(self[node.operands[0]], *(picked[each] for each in node.operands[1:]))
            elif isinstance(node, Constant):
                value = table[int(np.clip(np.nan_to_num(node.value), 0, len(table) - 1))].item()
            else:
                value = table[-1].item()
                for place in reversed(range(len(table) - 1)):
                    value = arithmetic.select(arithmetic.less(self[node], place + 1.0), table[place].item(), value)
            picked[node] = value
        return picked[index]

    def _translated(self, node: Node, operands: list[Any]) -> Any:
        arithmetic, operation = self.arithmetic, node.operation
        if isinstance(node, Constant):
            return node.value
        if isinstance(node, Lookup):
            return arithmetic.tabulated(self.curves[id(node.table)], operands[0])
        if operation is None:
            cases = "a forest, a network, a long table, a changing index or a dead time that varies"
            raise Inexpressible(f"it needs a loop or an array, as {cases} does")
        if not any(isinstance(each, Fixed) for each in operands) and operation.name != "select":
            return operation(*operands)
        if method := getattr(arithmetic, operation.name, None):
            return method(*operands)
        varying = [each for each in operands if isinstance(each, Fixed)]
        if len(varying) > 1 or operation.name == "fmod":
            raise Inexpressible(f"it uses `{operation.name.removeprefix('f')}` of a changing number")

        def function(x: Any) -> Any:
            return operation(*(x if isinstance(each, Fixed) else each for each in operands))

        size = abs(function(np.linspace(*arithmetic.extent(varying[0]), 4097))).max()
        if not math.isfinite(size):
            raise Inexpressible(f"`{operation.name}` has no finite value for a part of its argument's range")
        return arithmetic.tabulated(Curve(function, shift_for(1.01 * size, 14), 4.0), varying[0])
