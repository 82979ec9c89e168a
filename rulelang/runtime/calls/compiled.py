"""A block's programs, and the errors that their statuses stand for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Batch, Engine, Kernel
from rulelang.errors import CallError, Error, InputError, NoRuleFired
from rulelang.ir.blocks import UNKNOWN_LABEL, CallableBlock, Port
from rulelang.runtime.calls.conversion import decoded
from rulelang.stdlib.graph import Number, Program, TooLarge, TracingError, trace
from rulelang.support.wording import number_text

MOST_INPUTS_SHOWN = 12
_ERRORS = {"input": InputError, "no_rule": NoRuleFired, "undefined": CallError}


@dataclass(frozen=True)
class Answers:
    """A column for each output, with NaN or None in the rows listed in `failed`. `error(row)` says why one did."""

    columns: list[NDArray[Any]]
    failed: NDArray[np.intp]
    error: Callable[[int], CallError]


def verify_traceable(ports: Sequence[Port]) -> None:
    if texts := [port.name for port in ports if port.is_text]:
        raise TracingError(f"the input `{texts[0]}` is free text")


class Compiled:
    """The program takes the block's inputs and then its state, and gives its outputs and then the next state."""

    def __init__(self, block: CallableBlock, carries_state: bool) -> None:
        self.block = block
        self.state_size = len(block.initial_state) if carries_state else 0
        self._kernels: dict[Engine, Kernel] = {}
        self._program: Program | None = None

    @property
    def program(self) -> Program:
        # Python 3.11's `cached_property` has one lock for all instances, which a forked child may find held for good.
        if self._program is None:
            try:
                self._program = trace(self._compute, len(self.block.input_ports) + self.state_size)
            except (TooLarge, TracingError) as reason:
                raise Error(f"`{self.block.name}` can't be compiled: {reason}.") from reason
        return self._program

    def _compute(self, *arguments: Number) -> Sequence[Number]:
        ports = self.block.input_ports
        verify_traceable(ports)
        inputs, state = arguments[: len(ports)], arguments[len(ports) :]
        for port, value in zip(ports, inputs, strict=True):
            port.verify(value)
        outputs, next_state = self.block.compute(inputs, state or self.block.initial_state)
        return [*outputs, *next_state[: self.state_size]]

    def kernel(self, engine: Engine) -> Kernel:
        if engine not in self._kernels:
            self._kernels[engine] = compile_program(self.program, engine)
        return self._kernels[engine]

    def error(self, status: int, inputs: Sequence[float]) -> CallError:
        fault = self.program.faults[status - 1]
        values = [
            f"{port.name} = {port.labels[int(value)] if port.labels and value >= 0 else number_text(value)}"
            for port, value in zip(self.block.input_ports[:MOST_INPUTS_SHOWN], inputs, strict=False)
            if not (port.labels and value == UNKNOWN_LABEL)
        ]
        more = ", ..." * (len(self.block.input_ports) > MOST_INPUTS_SHOWN)
        given = f" ({', '.join(values)}{more})" if values else ""
        return _ERRORS[fault.kind](f"{fault.message}{given}.", [fault.name])

    def answers(self, batch: Batch, columns: Sequence[NDArray[Any]]) -> Answers:
        def error(row: int) -> CallError:
            status = batch.statuses[np.searchsorted(batch.failed, row)]
            return self.error(int(status), [float(column[row]) for column in columns])

        return Answers(list(map(decoded, self.block.output_ports, batch.outputs)), batch.failed, error)


def with_steps(
    batch: Batch, columns: Sequence[NDArray[Any]], steps: Callable[[Sequence[NDArray[Any]], int], Batch]
) -> Batch:
    """Completes a batch of a block `without_state`, by stepping through the rows that it refused.

    The row before each is stepped too, and so is the last of all, since those leave the state that is needed.
    """
    is_stepped = np.zeros(batch.outputs.shape[1], bool)
    is_stepped[batch.failed] = is_stepped[batch.failed - 1] = is_stepped[-1] = True
    rows = np.flatnonzero(is_stepped)
    if 2 * len(rows) > len(is_stepped):  # Picking them out would cost more than it saves.
        return steps(columns, len(is_stepped))
    stepped = steps([column[rows] for column in columns], len(rows))
    batch.outputs[:, rows] = stepped.outputs
    return Batch(batch.outputs, rows[stepped.failed], stepped.statuses)
