"""How values flow through a graph: what each needs, what each reaches, and the range of each."""

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TypeAlias, TypeVar

import numpy as np

from rulelang.stdlib.graph.nodes import Bounds, Carried, Constant, Counter, Load, Lookup, Loop, Node, Result, Store
from rulelang.stdlib.graph.operations import hull

T = TypeVar("T")
Edges: TypeAlias = Mapping[Node, Sequence[Node]]

LARGEST_INTEGER = 2**31 - 1  # C promises no more of a `long`.
MOST_GROWTHS = 4  # A range that keeps growing from turn to turn is taken to have no end.


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    """Each node, those inside loops too."""
    for node in nodes:
        yield node
        if isinstance(node, Loop):
            yield from walk(node.body)


def sources(nodes: Iterable[Node]) -> dict[Node, Sequence[Node]]:
    """For each node, all that its value comes from directly."""
    edges: dict[Node, Sequence[Node]] = {}
    stores: dict[Node, list[Node]] = defaultdict(list)
    for node in walk(nodes):
        edges[node] = node.operands
        if node.operation:
            continue
        match node:
            case Store():
                stores[node.operands[0]].append(node)
            case Carried():
                edges[node] = node.initial, node.updated
            case Result():
                edges[node] = *node.operands, node.carried
            case Loop():
                edges[node] = *node.operands, node.again, node.counter
    return edges | {array: (*array.operands, *each) for array, each in stores.items()}


def needed(edges: Edges, roots: Iterable[Node]) -> set[Node]:
    """The roots, all that they come from, and the loops that those stand in."""
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += edges.get(node, ())
            if node.region.loop is not None:
                pending.append(node.region.loop)
    return found


def fixed_point(edges: Edges, values: dict[Node, T], rule: Callable[[Node], T]) -> dict[Node, T]:
    """Applies the rule, which reads `values`, to each node until none changes. A loop's values feed back."""
    readers: dict[Node, list[Node]] = defaultdict(list)
    for node, each in edges.items():
        for source in each:
            readers[source].append(node)
    queue, queued = deque(edges), set(edges)
    while queue:
        queued.remove(node := queue.popleft())
        if (value := rule(node)) != values.get(node):
            values[node] = value
            queue += (fresh := [each for each in dict.fromkeys(readers[node]) if each not in queued])
            queued.update(fresh)
    return values


def reach(edges: Edges, marks: Mapping[Node, int]) -> dict[Node, int]:
    """For each node, the bits of all the marks that come to it."""
    found = defaultdict(int, marks)

    def gathered(node: Node) -> int:
        bits = found[node]
        for source in edges[node]:
            bits |= found[source]
        return bits

    return fixed_point(edges, found, gathered)


def ranges(edges: Edges, given: Mapping[Node, Bounds]) -> Callable[[Node], Bounds]:
    """The bounds of each node, from those that are given. Of any other that has no edges, only a constant's are known."""
    found: dict[Node, Bounds | None] = {}
    growths: dict[Node, int] = defaultdict(int)

    @cache
    def of_constant(node: Constant) -> Bounds:
        return _of_numbers([node.value])

    def of(node: Node) -> Bounds | None:
        """Gives None until a value has reached the node."""
        if isinstance(node, Constant):
            return of_constant(node)
        return given.get(node) or (found.get(node) if node in edges else Bounds())

    def rule(node: Node) -> Bounds | None:
        match node:
            case Counter():
                return _of_numbers([0, max(node.limit - 1, 0)])
            case Lookup():
                return _of_numbers(node.table)
            case Result():
                return of(node.carried)
            case Carried() if known := [each for each in (*map(of, edges[node]), found.get(node)) if each]:
                growths[node] += hull(*known) != found.get(node)
                return hull(*known) if growths[node] <= MOST_GROWTHS else Bounds()
            case Carried():
                return None
        operands = [each for each in map(of, node.operands) if each]
        if node.operation and len(operands) < len(node.operands):
            return None
        return _applied(node, operands) if node.operation else Bounds()

    fixed_point(edges, found, rule)
    return lambda node: of(node) or Bounds()


def _of_numbers(numbers: Iterable[float], may_be_whole: bool = True) -> Bounds:
    values = np.asarray(numbers, float)
    if np.isnan(values).any():
        return Bounds()
    low, high = float(values.min()), float(values.max())
    is_whole = may_be_whole and max(-low, high) < LARGEST_INTEGER and bool((values == np.floor(values)).all())
    return Bounds(low, high, is_whole, False)


def _applied(node: Node, operands: Sequence[Bounds]) -> Bounds:
    assert node.operation
    if node.operation.bounds:
        return node.operation.bounds(*operands)
    corners = itertools.product(*({x.low, x.high, min(max(0.0, x.low), x.high)} for x in operands))
    is_whole = node.operation.keeps_whole and all(x.is_whole for x in operands)
    bounds = _of_numbers(node.operation(*np.transpose(list(corners))), is_whole)
    return bounds._replace(may_be_nan=bounds.may_be_nan or any(x.may_be_nan for x in operands))


def integers(edges: Edges) -> dict[Node, Bounds]:
    """The counters, and the parts of indexes, that are always small whole numbers."""
    pending: list[Node] = [node for node in edges if isinstance(node, Counter)]
    pending += [
        node.operands[0 if isinstance(node, Lookup) else 1] for node in edges if isinstance(node, Lookup | Load | Store)
    ]
    parts: dict[Node, Sequence[Node]] = {}
    while pending:
        node = pending.pop()
        may_be_whole = (
            node.operation.keeps_whole if node.operation else isinstance(node, Counter | Lookup | Carried | Result)
        )
        if node not in parts and may_be_whole and not node.is_truth:
            parts[node] = () if isinstance(node, Lookup) else edges[node]
            pending += parts[node]
    bounds = ranges({node: parts[node] for node in edges if node in parts}, {})
    return {node: each for node in parts if (each := bounds(node)).is_whole}
