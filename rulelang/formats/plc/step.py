"""One call of a function block, as a program."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rulelang.backends.st.units import has_literal, stand_in
from rulelang.errors import Error
from rulelang.formats.c.program import verify_sampled
from rulelang.ir.blocks import CallableBlock
from rulelang.runtime.calls.compiled import verify_traceable
from rulelang.runtime.calls.params import Param, with_live_params
from rulelang.runtime.calls.states import Slot, state_slots
from rulelang.stdlib.graph import (
    Fault,
    Node,
    Number,
    Program,
    TooLarge,
    TracingError,
    equal,
    is_finite,
    negation,
    refuse,
    select,
    trace,
)
from rulelang.stdlib.graph.naming import Path, gathering_names
from rulelang.support.wording import number_text


class Step(NamedTuple):
    """The program gives the outputs and the next state.

    It takes the inputs, the params, whether each optional input is missing, whether a step was taken, and the state.
    """

    program: Program
    params: Sequence[Param]
    fixed: Sequence[Param]  # These shape the program, so they can't change.
    states: Sequence[Slot]  # in their order
    start: Sequence[Number]
    names: Mapping[Node, Path]


def _meant(pin: Number, initial: object) -> Number:
    """A pin can't start at a number that has no literal, such as 1e300 for no limit. It starts at a stand-in."""
    if isinstance(initial, float) and not has_literal(initial):
        return select(equal(pin, stand_in(initial)), initial, pin)
    return pin


def _checked(param: Param, pins: Iterator[Number]) -> Iterator[Number]:
    low, high = param.range or (-math.inf, math.inf)
    wanted = f"in {number_text(low)}..{number_text(high)}" if param.range else "a finite number"
    for initial in np.ravel(param.value).tolist():
        value = _meant(next(pins), initial)
        is_within = (low == -math.inf or value >= low) & (high == math.inf or value <= high)
        is_allowed = is_within & (math.isfinite(high - low) or is_finite(value))
        refuse(negation(is_allowed), Fault("input", param.name, f"The param `{param.name}` must be {wanted}"))
        yield value


def traced_step(block: CallableBlock) -> Step:
    verify_sampled(block, "Structured Text")
    ports, live = block.input_ports, with_live_params(block)
    whole, params = live or block, live.live if live else ()
    start = whole.initial_state[: live.first_param if live else None]  # A live block keeps its params after its state.

    def compute(*numbers: Number) -> Sequence[Number]:
        verify_traceable(ports)
        rest = iter(numbers)
        inputs = [_meant(next(rest), port.default) for port in ports]
        given = [each for param in params for each in _checked(param, rest)]
        for place, port in enumerate(ports):
            is_missing = port.optional and next(rest) > 0.5
            inputs[place] = code = select(is_missing, math.nan, inputs[place])
            if not port.labels:
                port.verify(code)
            elif not port.is_truth:
                fault = Fault("input", port.name, f"`{port.name}` is none of its labels")
                refuse((code < 0) | (code >= len(port.labels)), fault)
        has_started, state = next(rest) > 0.5, list(rest)
        # A first value that depends on a param takes the value that the param has at the first step.
        for place, first in enumerate(live.block_with(given).initial_state if live else ()):
            state[place] = select(has_started, state[place], first) if isinstance(first, Node) else state[place]
        outputs, following = whole.compute(inputs, [*state, *given])
        return [*outputs, *following[: len(start)]]

    count = len(ports) + sum(port.optional for port in ports) + 1 + len(whole.initial_state)
    try:
        with gathering_names() as names:
            program = trace(compute, count, branches=True)
    except (TooLarge, TracingError) as reason:
        raise Error(f"`{block.name}` can't be written as Structured Text: {reason}.") from reason
    states = sorted(live.states if live else state_slots(block), key=lambda each: each.start)
    return Step(program, params, live.fixed if live else (), states, start, names)
