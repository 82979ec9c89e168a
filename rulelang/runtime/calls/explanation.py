"""Explains one call of a block, with numbers from the same trace and engine that answer it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.engines import compile_program
from rulelang.errors import CallError, InputError
from rulelang.ir.blocks import CallableBlock, Port, gathered, grouped
from rulelang.ir.explanations import NOTHING_MORE, Explanation
from rulelang.runtime.calls.compiled import Compiled
from rulelang.runtime.calls.conversion import decoded_one
from rulelang.stdlib.graph import Number, Truth, only_if, trace
from rulelang.stdlib.graph.nodes import ACTIVE, Region, active_graph
from rulelang.support.wording import listing


class InnerCall(NamedTuple):
    block: CallableBlock
    is_wanted: Truth  # false on the side of a condition that is not taken
    inputs: Sequence[Number]
    state: Sequence[Number]


_NOTES: ContextVar[tuple[Region, list[InnerCall]] | None] = ContextVar("inner_calls", default=None)


@contextmanager
def noting_calls() -> Iterator[list[InnerCall]]:
    """Gathers the calls of blocks that the trace in progress makes, but not those in loops that start later."""
    graph, calls = active_graph(), list[InnerCall]()
    token, guard, graph.guard = _NOTES.set((graph.region, calls)), graph.guard, True
    try:
        yield calls
    finally:
        _NOTES.reset(token)
        graph.guard = guard


def note_call(block: CallableBlock, inputs: Sequence[Number], state: Sequence[Number]) -> None:
    if notes := _NOTES.get():
        region, calls = notes
        if (graph := ACTIVE.get()) and graph.region is region:
            calls.append(InnerCall(block, graph.guard, inputs, state))


def explained(
    block: CallableBlock, arrays: Sequence[NDArray[Any]], call: Callable[[], Any], state: Sequence[float]
) -> Explanation:
    ports = block.input_ports
    if many := [port.name for port, array in zip(ports, arrays, strict=True) if array.ndim]:
        raise InputError(f"An explanation takes one value for {listing(many)}, not an array.", many)
    outputs, error = {}, None
    try:
        result = call()
        names = list(grouped(block.output_ports))
        outputs = dict(zip(names, result if len(names) > 1 else [result], strict=True))
    except InputError:
        raise
    except CallError as failure:
        error = str(failure)

    def probe(function: Callable[[Sequence[Number]], Sequence[Number]]) -> Sequence[float]:
        def faultless(*inputs: Number) -> Sequence[Number]:
            with only_if(False):
                return function(inputs)

        numbers, _ = compile_program(trace(faultless, len(ports)), "numpy").row([float(each) for each in arrays])
        return [float(each) for each in numbers]

    inputs = {port.name: _given(port, array.item()) for port, array in zip(ports, arrays, strict=True)}
    reasons = NOTHING_MORE if any(port.is_text for port in ports) else block.step_reasons(probe, state)
    return Explanation(block.name, inputs, reasons, outputs, error, [port.name for port in ports if port.is_date])


def explained_part(block: CallableBlock, inputs: Sequence[float], state: Sequence[float]) -> Explanation:
    """Explains a call that another block made, which gives labels as their indexes."""
    compiled = Compiled(block, carries_state=True)

    def call() -> Any:
        numbers, status = compiled.kernel("numpy").row([*inputs, *state])
        if status:  # even a bad input is no fault of the one who asks
            raise CallError(str(compiled.error(status, inputs)), [])
        results = [_given(port, each) for port, each in zip(block.output_ports, numbers, strict=False)]
        results = list(gathered(block.output_ports, results).values())
        return results if len(results) > 1 else results[0]

    return explained(block, list(map(np.array, inputs)), call, state)


def _given(port: Port, code: Any) -> Any:
    if port.is_text:
        return code
    return None if math.isnan(code) else decoded_one(port, float(code))
