"""The calls in a system that own a state. Each is taken out of its expression, and becomes a part of the system."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from rulelang.blocks.system.plan import SystemType
from rulelang.blocks.system.timers import Timer
from rulelang.blocks.system.transfer import Transfer
from rulelang.errors import error_at
from rulelang.ir import expressions as ir
from rulelang.ir.arguments import match_arguments
from rulelang.ir.blocks import CallableBlock
from rulelang.ir.declarations import Evaluator
from rulelang.stdlib.control.signals import whole_steps


@dataclass(frozen=True)
class StatefulCall:
    block: CallableBlock | Transfer | Timer
    arguments: Mapping[str, ir.Expression]
    text: str
    every: int = 1  # steps of the caller, in one of its own


def arguments_of(call: ir.Call) -> dict[str, ir.Expression]:
    function, *arguments = call.operands
    assert function.type.signature
    matched = match_arguments(function.text, function.type.signature, call.names)
    return {parameter.name: arguments[position] for parameter, position in matched if position is not None}


class Parts(dict[str, StatefulCall]):
    """A system's calls that have state, by names that no author can write."""

    def __init__(self, evaluator: Evaluator, period: float | None) -> None:
        self._evaluator, self._period = evaluator, period

    def taken_from(
        self, expression: ir.Expression, is_optional: bool = False, looped: frozenset[str] = frozenset()
    ) -> ir.Expression:
        """The expression, with the name of a part in the place of each call that owns a state.

        `looped` are the names of the comprehensions around it.
        """
        has_branches = isinstance(expression, ir.Conditional | ir.Logical)
        inner = looped | {expression.name} if isinstance(expression, ir.Comprehension) else looped
        operands = tuple(
            self.taken_from(operand, is_optional or (has_branches and position > 0), inner if position else looped)
            for position, operand in enumerate(expression.operands)
        )
        expression = replace(expression, operands=operands)
        if not isinstance(expression, ir.Call) or not operands[0].type.signature or operands[0].locals_read():
            return expression
        block = self._evaluator.evaluate(operands[0])
        period = block.period if isinstance(block, CallableBlock) and isinstance(block.type, SystemType) else None
        every = (whole_steps(period, self._period) or 1) if period and self._period else 1
        has_state = isinstance(block, CallableBlock) and (block.initial_state or block.needs_start or every > 1)
        if not (has_state or isinstance(block, Transfer | Timer)):
            return expression
        if looped & expression.locals_read():
            message = (
                f"`{block.name}` keeps its state or its outputs between steps, so a comprehension can't repeat it."
            )
            raise error_at(expression.span, message, "Write a call for each item.")
        if is_optional and not isinstance(block, Timer):  # A timer runs at every step, wherever it is written.
            message = f"`{block.name}` has state, so it must run at every step, but a condition may skip this call."
            hint = f"Give it a line of its own, `NAME = {expression.text}`, and use that name here."
            raise error_at(expression.span, message, hint)
        if self._period is None and not (isinstance(block, Transfer) or getattr(block, "is_continuous", False)):
            message = f"`{block.name}` keeps its state from step to step, so a system that calls it needs a `period`."
            raise error_at(expression.span, message)
        self[name := f"\n{len(self)}"] = StatefulCall(block, arguments_of(expression), expression.text, every)
        return ir.Local(expression.type, expression.span, name)
