"""What is worth knowing about a program before writing its code."""

import math
from collections import defaultdict
from collections.abc import Sequence

from rulelang.stdlib.graph import Node, Program
from rulelang.stdlib.graph.flow import ranges, reach, sources
from rulelang.stdlib.graph.nodes import Allocation, Carried, Constant, Lookup, Loop, ValueType
from rulelang.stdlib.graph.operations import multiply
from rulelang.stdlib.graph.splines import Spline

OPERATION_SECONDS = 2e-10  # roughly, in one lane


def longest_time(nodes: Sequence[Node], is_sure: bool = False) -> float:
    """About the seconds that a row of a batch takes if every loop runs to its limit, or only each that `is_sure` to start."""
    seconds = 0.0
    for node in nodes:
        if isinstance(node, Loop):
            turns = 0 if is_sure and not isinstance(node.operands[0], Constant) else node.counter.limit
            seconds += turns * longest_time(node.body, is_sure)
        else:
            cost = node.operation.cost if node.operation else node.size if isinstance(node, Allocation) else 2
            seconds += cost * OPERATION_SECONDS
    return seconds


def optimizing_time(program: Program) -> float:
    """About the seconds that LLVM takes to write good code."""
    return 0.01 + 6e-5 * sum(map(_size, program.body))


def varying_nodes(program: Program) -> set[Node]:
    """The nodes that may differ between lanes that are still running. A loop varies if its number of turns does."""
    arrays = (node for node in program.nodes() if isinstance(node, Allocation))
    reached = reach(sources(program.body), dict.fromkeys([*program.inputs, *arrays], 1))
    return {node for node, bits in reached.items() if bits}


def is_normal(node: Node) -> bool:
    """Whether it has just been clamped to a range of positive, finite numbers that are not subnormal."""
    bounds = ranges({each: each.operands for each in (*node.operands, node) if each.operation}, {})(node)
    return bounds.is_finite and bounds.low >= 2.0**-1022


def halvings(node: Node) -> Node | None:
    """z², if the node is -log 2 × z², which is how a Gaussian's exponent is written."""
    match node.operands:
        case [Constant(value=factor), square] if node.operation is multiply and factor == -math.log(2):
            return square if square.operation is multiply and len(set(square.operands)) == 1 else None
    return None


def rows_of_lookups(program: Program) -> dict[Lookup, list[Lookup]]:
    """For each lookup of a number, those that read tables of its length at its index, if there are several."""
    rows = defaultdict(list)
    for node in program.nodes():
        if isinstance(node, Lookup) and node.type is ValueType.REAL:
            rows[node.operands[0], len(node.table)].append(node)
    return {node: row for row in rows.values() if len(row) > 1 for node in row}


def in_frugal_order(nodes: Sequence[Node]) -> list[Node]:
    """One scope's nodes, with each moved up to where it can first run if it is the last there to need some value.

    A formula often makes thousands of values and only then sums them, which would take them all out of registers.
    """
    users: dict[Node, list[Node]] = {node: [] for node in nodes}
    operands = {
        node: [each for each in dict.fromkeys(node.operands) if each in users and not isinstance(each, Constant)]
        for node in nodes
    }
    for node in nodes:
        for operand in operands[node]:
            users[operand].append(node)
    uses_left = {node: len(users[node]) for node in nodes}
    waits_for = {node: len(operands[node]) for node in nodes}

    ordered: dict[Node, None] = dict.fromkeys(node for node in nodes if isinstance(node, Constant))
    for first in nodes:
        ready = [first]
        while ready:
            node = ready.pop()
            if node in ordered:
                continue
            ordered[node] = None
            for operand in operands[node]:
                uses_left[operand] -= 1
            for user in users[node]:
                waits_for[user] -= 1
                is_cheap = user.operation and not isinstance(user.operation, Spline)  # Those are best run together.
                if not waits_for[user] and is_cheap and any(uses_left[x] == 1 for x in operands[user]):
                    ready.append(user)
    return list(ordered)


def registers_at_once(program: Program) -> int:
    """Each turn of a short loop waits for the last, so a second register of rows runs almost free.

    It compiles slower, though. Long stretches have enough for the processor to overlap by itself.
    """
    nodes = list(program.nodes())
    bodies = [node.body for node in nodes if isinstance(node, Loop)]
    is_chase = any(isinstance(node, Carried) and isinstance(node.updated, Lookup) for node in nodes)
    if is_chase and len(nodes) <= 500:  # Each turn waits for memory, as in a forest.
        return 4
    if not bodies:  # An exponential is one long chain too.
        return 2 if len(nodes) <= 300 and any(node.operation and node.operation.cost > 2 for node in nodes) else 1
    body = max(bodies, key=len)
    return 2 if len(body) <= max(300, 8 * _longest_chain(body)) and len(nodes) <= 3000 else 1


def _longest_chain(nodes: Sequence[Node]) -> int:
    """Of operations that each wait for the last, as the stages of a step of integration do."""
    lengths: dict[Node, int] = {}
    for node in nodes:
        lengths[node] = 1 + max((lengths.get(each, 0) for each in node.operands), default=0)
    return max(lengths.values())


def segments(nodes: Sequence[Node], most: int) -> list[list[Node]]:
    """Runs of at most this many nodes, counting those inside loops. A larger loop is a run by itself."""
    runs: list[list[Node]] = [[]]
    filled = 0
    for node in nodes:
        size = _size(node)
        if runs[-1] and filled + size > most:
            runs.append([])
            filled = 0
        runs[-1].append(node)
        filled += size
    return runs


def _size(node: Node) -> int:
    return 10 + sum(map(_size, node.body)) if isinstance(node, Loop) else 1
