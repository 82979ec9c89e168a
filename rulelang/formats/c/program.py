"""The program that is exported, and the reasons why there may be none."""

from collections.abc import Sequence

from rulelang.errors import Error
from rulelang.ir.blocks import CallableBlock
from rulelang.runtime.calls.compiled import verify_traceable
from rulelang.stdlib.graph import (
    Fault,
    Number,
    Program,
    TooLarge,
    TracingError,
    equal,
    floor,
    is_nan,
    negation,
    refuse,
    trace,
)


def verify_sampled(block: CallableBlock, language: str) -> None:
    if block.is_continuous:
        hint = "Give it a `period:` and `next` equations, or export its controller with --block."
        raise Error(f"`{block.name}` is continuous, so it takes no steps and can't be written as {language}. {hint}")


def traced(block: CallableBlock) -> Program:
    """It takes the inputs and then the state, and gives the outputs and then the next state."""
    verify_sampled(block, "C")
    ports = block.input_ports

    def compute(*numbers: Number) -> Sequence[Number]:
        verify_traceable(ports)
        for port, code in zip(ports, numbers, strict=False):
            if port.labels:  # a caller in C can pass any number
                is_label = equal(code, floor(code)) & (code >= 0) & (code < len(port.labels))
                is_allowed = is_label | (port.optional & is_nan(code))
                refuse(negation(is_allowed), Fault("input", port.name, f"`{port.name}` is none of its labels"))
            port.verify(code)
        outputs, state = block.compute(numbers[: len(ports)], numbers[len(ports) :])
        return [*outputs, *state]

    try:
        return trace(compute, len(ports) + len(block.initial_state), branches=True)
    except (TooLarge, TracingError) as reason:
        raise Error(f"`{block.name}` can't be written as C: {reason}.") from reason
