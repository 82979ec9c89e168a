"""A program as statements, for the printers of languages such as C.

A value that is read once stays inside the expression that reads it. So a `select` computes only the side that it takes,
and a long one becomes an `if`. Every other value gets a variable.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.graph import COMPARISONS, Program, select
from rulelang.stdlib.graph.nodes import Carried, Constant, Counter, Input, Lookup, Loop, Node, Region, Result

LARGEST_EXPRESSION = 6  # operations
DEEPEST_BRANCH = 40  # C promises to allow 127 blocks inside each other.


class Instruction(NamedTuple):
    """Computes a node. A loop has one block, and a `select` that is an `if` has a block for each side."""

    node: Node
    blocks: Sequence[Sequence["Instruction"]] = ()


class _Expression(NamedTuple):
    """A value that waits for its reader, with the statements that must come just before."""

    before: Sequence[Instruction] = ()
    size: int = 0
    depth: int = 0


def readers(program: Program) -> dict[Node, list[Region]]:
    """For each node, the region of each use of it."""
    found = defaultdict(list)
    for node in (*program.outputs, program.status):
        found[node].append(program.body[0].region)
    for node in program.nodes():
        for operand in node.operands:
            found[operand].append(node.region)
        if isinstance(node, Loop):
            found[node.again].append(node.counter.region)
            for each in node.carried:
                found[each.initial].append(node.region)
                found[each.updated].append(each.region)
    return found


def schedule(program: Program, spelled: Collection[str], named: Collection[Node] = ()) -> list[Instruction]:
    """`spelled` names the operations that the printer knows. The nodes that are `named` get variables in any case."""
    if unknown := {node.operation.name for node in program.nodes() if node.operation}.difference(spelled):
        raise NotImplementedError(f"this export can't write the operation `{min(unknown)}`")
    uses, waiting = readers(program), dict[Node, _Expression]()

    def taken(nodes: Sequence[Node]) -> list[_Expression]:
        return [waiting.pop(each, _Expression()) for each in nodes]

    def before(nodes: Sequence[Node]) -> list[Instruction]:
        return [statement for each in taken(nodes) for statement in each.before]

    def block(nodes: Sequence[Node], results: Sequence[Node]) -> list[Instruction]:
        statements: list[Instruction] = []
        for node in nodes:
            if isinstance(node, Loop):
                statements += before([*node.operands, *(each.initial for each in node.carried)])
                statements.append(
                    Instruction(node, [block(node.body, [node.again, *(x.updated for x in node.carried)])])
                )
            elif (
                not (isinstance(node, Constant | Input | Counter | Carried | Result) or _is_plain_test(node))
                or node in named
            ):
                expression = _joined(node, taken(node.operands), node in named)
                may_wait = (node.operation or isinstance(node, Lookup)) and node not in named
                if may_wait and uses[node] == [node.region] and expression.depth < DEEPEST_BRANCH:
                    waiting[node] = expression
                else:
                    statements += [*expression.before, *[Instruction(node)] * bool(expression.size)]
        return statements + before(results)

    return block(program.body, [*program.outputs, program.status])


def ends_in_branch(side: Sequence[Instruction], value: Node, target: Node) -> bool:
    """Whether one side of an `if` ends by choosing its value with another `if`, which can then set the target itself."""
    return bool(side and side[-1].node is value and side[-1].blocks and value.type is target.type)


def fits_integers(table: NDArray[np.float64]) -> bool:
    """Whether integers of 32 bits can hold all its numbers."""
    return bool((table == np.floor(table)).all() and abs(table).max() < 2**31)


def _is_plain_test(node: Node) -> bool:
    """One of an input against a constant costs less to repeat than to keep."""
    return node.operation in COMPARISONS and {type(each) for each in node.operands} == {Input, Constant}


def _joined(node: Node, operands: Sequence[_Expression], is_named: bool) -> _Expression:
    size, depth = 1 + sum(each.size for each in operands), max((each.depth for each in operands), default=0)
    if (
        node.operation is select
        and not is_named
        and (operands[1].before or operands[2].before or size > LARGEST_EXPRESSION)
    ):
        return _Expression(
            [*operands[0].before, Instruction(node, [each.before for each in operands[1:]])], 0, depth + 1
        )
    before = [statement for each in operands for statement in each.before]
    if size > LARGEST_EXPRESSION:
        return _Expression([*before, Instruction(node)], 0, depth + 1)
    return _Expression(before, size, depth)
