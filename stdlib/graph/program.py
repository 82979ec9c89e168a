"""Tracing a function into a program that back ends can run."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.graph.control import Buffer, as_number
from rulelang.stdlib.graph.flow import integers, needed, sources, walk
from rulelang.stdlib.graph.nodes import (
    ACTIVE,
    Allocation,
    Bounds,
    Constant,
    Fault,
    Graph,
    Input,
    Lookup,
    Loop,
    Node,
    Number,
    Truth,
    ValueType,
)
from rulelang.stdlib.graph.operations import COMPARISONS
from rulelang.stdlib.limits import MOST_NODES


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """Numbers in, numbers out. `status` is 0 where there is an answer, else one more than the index of a fault.

    `body` lists the top level's nodes, inputs and constants too, each after those that it needs.
    """

    inputs: tuple[Node, ...]
    outputs: tuple[Node, ...]
    status: Node
    faults: tuple[Fault, ...]
    body: tuple[Node, ...]
    integers: Mapping[Node, Bounds]
    buffers: tuple[Allocation, ...] = ()  # that come out whole, from `Kernel.filled`

    def nodes(self) -> Iterator[Node]:
        """Every node, those inside loops too."""
        return walk(self.body)

    @property
    def cost(self) -> int:
        """The most operations that one lane can run."""
        return _cost(self.body)

    @property
    def tables(self) -> list[NDArray[np.float64]]:
        return list({id(node.table): node.table for node in self.nodes() if isinstance(node, Lookup)}.values())

    def is_whole(self, node: Node) -> bool:
        """Whether it is an integer, or a constant that can serve as one."""
        is_constant = isinstance(node, Constant) and abs(node.value) < 2**31 and node.value == int(node.value)
        return is_constant or node.type is ValueType.INTEGER

    def compares_integers(self, node: Node) -> bool:
        """One that compares an integer with itself does not count, since C compilers warn of it."""
        return node.operation in COMPARISONS and len(set(node.operands)) == 2 and all(map(self.is_whole, node.operands))

    def is_within(self, index: Node, size: int) -> bool:
        """Whether this index needs no clamping."""
        return index in self.integers and 0 <= self.integers[index].low <= self.integers[index].high < size


def trace(
    function: Callable[..., Sequence[Number | Truth | Buffer]],
    inputs: int,
    limit: int = MOST_NODES,
    branches: bool = False,
    is_printed: bool = False,
    is_hopeful: bool = False,
) -> Program:
    """Record what `function` does with this many traced numbers. A truth comes out as 1 or 0."""
    graph = Graph(limit, branches, is_printed, is_hopeful)
    with _active(graph):
        arguments = tuple(graph.add(Input((), graph.root, ValueType.REAL, position)) for position in range(inputs))
        results = list(function(*arguments))
        outputs = tuple(graph.node(as_number(each)) for each in results if not isinstance(each, Buffer))
        buffers = tuple(each.allocated() for each in results if isinstance(each, Buffer))
        status = graph.node(graph.status)
    edges = sources(graph.root.nodes)
    kept = needed(edges, [*arguments, *outputs, status, *buffers])
    whole = integers({node: each for node, each in edges.items() if node in kept})
    for node in whole:
        node.type = ValueType.INTEGER
    return Program(arguments, outputs, status, tuple(graph.faults), _pruned(graph.root.nodes, kept), whole, buffers)


@contextmanager
def _active(graph: Graph | None) -> Iterator[None]:
    token = ACTIVE.set(graph)
    try:
        yield
    finally:
        ACTIVE.reset(token)


def untraced() -> AbstractContextManager[None]:
    """Step out of the trace in progress, to compute something that will outlive it."""
    return _active(None)


def _cost(nodes: Iterable[Node]) -> int:
    return sum(node.counter.limit * _cost(node.body) if isinstance(node, Loop) else 1 for node in nodes)


def _pruned(nodes: Iterable[Node], kept: set[Node]) -> tuple[Node, ...]:
    body = tuple(node for node in nodes if node in kept)
    for node in body:
        if isinstance(node, Loop):
            node.carried, node.body = tuple(each for each in node.carried if each in kept), _pruned(node.body, kept)
    return body
