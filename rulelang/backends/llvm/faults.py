"""A quick test that passes wherever a program's status is not 0, and seldom elsewhere."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from rulelang.stdlib.graph import Node, Program
from rulelang.stdlib.graph.flow import needed
from rulelang.stdlib.graph.nodes import Constant
from rulelang.stdlib.graph.operations import absolute, conjunction, equal, less, less_equal, negation, select


class Suspect(NamedTuple):
    """A lane may have a fault if `condition` is as `wanted`, and `number` is not finite. Either may be left out."""

    condition: Node | None = None
    wanted: bool = True
    number: Node | None = None


def suspects(status: Node) -> list[Suspect]:
    return list(dict.fromkeys(_suspects(status)))


def status_tests(program: Program) -> list[Node]:
    """The last steps to the status, in order: its `select`s and the tests that they read."""
    steps = {node: node.operands for node in program.body if node.operation and node.is_truth}
    status = program.status
    while status.operation is select:
        steps[status], (_, chosen, otherwise) = status.operands, status.operands
        status = otherwise if _is_code(chosen) else chosen
    found = needed(steps, [program.status])
    return [node for node in program.body if node in steps and node in found]


def _suspects(status: Node) -> Iterator[Suspect]:
    """The latest refusals are a chain of `select`s, each with its code on one side."""
    while status.operation is select:
        condition, chosen, otherwise = status.operands
        if not (_is_code(chosen) or _is_code(otherwise)):
            yield from _suspects(chosen)
            yield Suspect(otherwise)  # Looking into the earlier refusals too would keep their values in registers.
            return
        yield _suspect(condition, _is_code(chosen))
        status = otherwise if _is_code(chosen) else chosen
    if not isinstance(status, Constant) or status.value:
        yield Suspect(status)


def _is_code(node: Node) -> bool:
    return isinstance(node, Constant) and node.value != 0


def _suspect(condition: Node, wanted: bool) -> Suspect:
    guard, test = condition.operands if wanted and condition.operation is conjunction else (None, condition)
    number = _unless_finite(test, wanted)
    return Suspect(condition, wanted) if number is None else Suspect(guard, number=number)


def _unless_finite(condition: Node, wanted: bool) -> Node | None:
    """A number that is infinite or NaN wherever the condition is as wanted."""
    match condition.operands:
        case [inner] if condition.operation is negation:
            return _unless_finite(inner, not wanted)
        case [x, y] if condition.operation is equal and x is y and not wanted:
            return x
        case [size, Constant(value=math.inf)] if condition.operation is less and not wanted:
            return size.operands[0] if size.operation is absolute else size
        case [Constant(value=math.inf), size] if condition.operation is less_equal and wanted:
            return size.operands[0] if size.operation is absolute else size
    return None
