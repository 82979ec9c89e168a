"""A traced function as a value, and the one walk that records it again, with or without changes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rulelang.stdlib.graph.control import carrying
from rulelang.stdlib.graph.flow import Edges, needed, sources
from rulelang.stdlib.graph.nodes import (
    Allocation,
    Constant,
    Input,
    Load,
    Lookup,
    Loop,
    Node,
    Number,
    Result,
    Store,
    Truth,
    ValueType,
    active_graph,
)


@dataclass(frozen=True, eq=False)
class Subgraph:
    """A function inside the trace in progress. It may read values from outside, but must not write a buffer there."""

    parameters: tuple[Node, ...]
    results: tuple[Node, ...]
    statuses: tuple[Node, Node]  # before and after
    body: tuple[Node, ...]

    @classmethod
    def of(cls, function: Callable[..., Iterable[Number | Truth]], count: int) -> "Subgraph":
        graph = active_graph()
        with graph.inner_region() as region:
            *parameters, status = (graph.add(Input((), region, ValueType.REAL, place)) for place in range(count + 1))
            graph.status = status
            results = tuple(map(graph.node, function(*parameters)))
            return cls(tuple(parameters), results, (status, graph.node(graph.status)), tuple(region.nodes))

    def giving(self, results: Iterable[Node]) -> "Subgraph":
        """The function from the same parameters to some of the values inside it, with no faults."""
        return replace(self, results=tuple(results), statuses=(self.statuses[0],) * 2)

    @cached_property
    def edges(self) -> Edges:
        """The sources of each node that its results and its status need, in order."""
        edges = sources(self.body)
        kept = needed(edges, [*self.results, self.statuses[1]])
        return {node: each for node, each in edges.items() if node in kept}

    def __call__(self, *arguments: Any) -> list[Any]:
        return Rewrite(self).run(arguments)


class Rewrite:
    """Records a function again, for other arguments. A subclass adds to what `visit` does, and to what loops carry."""

    def __init__(self, function: Subgraph) -> None:
        self.function, self.graph = function, active_graph()
        self.values: dict[Node, Any] = {}

    def __getitem__(self, node: Node) -> Any:
        return node.value if isinstance(node, Constant) else self.values.get(node, node)

    def run(self, arguments: Sequence[Any]) -> list[Any]:
        function, (before, after) = self.function, self.function.statuses
        self.values.update(zip((*function.parameters, before), (*arguments, self.graph.status), strict=True))
        for node in self.kept(function.body):
            self.visit(node)
        self.graph.status = self[after]
        return [self[each] for each in function.results]

    def kept(self, nodes: Iterable[Any]) -> list[Any]:
        return [node for node in nodes if node in self.function.edges]

    def visit(self, node: Node) -> None:
        graph, operands = self.graph, [self[each] for each in node.operands]
        match node:
            case Node(operation=operation) if operation:
                self.values[node] = operation(*operands)
            case Lookup():
                self.values[node] = graph.lookup(node.table, graph.node(operands[0]))
            case Allocation():
                self.values[node] = graph.allocate(node.size, operands[0] if operands else None)
            case Load():
                self.values[node] = graph.load(*operands)
            case Store():
                graph.store(*operands)
            case Result():
                self.values[node] = self[node.carried]
            case Loop():
                self._loop(node, operands[0])

    def _loop(self, loop: Loop, enter: Truth) -> None:
        carried = self.kept(loop.carried)

        def turn(index: Number, now: tuple[Truth, list[Any], Any]) -> tuple[Truth, list[Any], Any]:
            self.values.update({loop.counter: index, **dict(zip(carried, now[1], strict=True))})
            self.receive(loop, now[2])
            for node in self.kept(loop.body):
                self.visit(node)
            return self[loop.again], [self[each.updated] for each in carried], self.hand_on(loop, is_first=False)

        first = enter, [self[each.initial] for each in carried], self.hand_on(loop, is_first=True)
        _, finals, more = carrying(loop.counter.limit, turn, first, lambda now: now[0])
        self.values.update(zip(carried, finals, strict=True))
        self.receive(loop, more)

    def hand_on(self, loop: Loop, is_first: bool) -> Any:
        """What else the loop carries, into its first turn or out of any turn."""
        return ()

    def receive(self, loop: Loop, more: Any) -> None:
        """Takes what was handed on, at the start of a turn and after the last."""
