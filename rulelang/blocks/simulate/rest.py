"""Where a measure stands before the run, which is where the first step of its reference starts from."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from rulelang.blocks.simulate.wiring import Signal, Wiring, spelled
from rulelang.blocks.system.moment import Moment
from rulelang.blocks.system.value import SystemBlock
from rulelang.ir import expressions as ir
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.graph import Number, Truth, divide, equal, is_finite, loop, select, tentatively, total
from rulelang.stdlib.graph.arrays import mapped


class Wired(Protocol):
    """A simulation's systems, and the way to work out one of its signals or formulas."""

    wiring: Wiring
    systems: dict[Signal, SystemBlock]

    def value(self, signal: Signal, moments: Mapping[Signal, Moment], values: Mapping[str, Any]) -> Any: ...

    def number(self, expression: ir.Expression, values: Mapping[str, Any]) -> Number: ...


def measure_at_rest(
    sampler: Wired,
    measure: ir.Expression,
    is_first: Truth,
    now: Mapping[str, Any],
    memory: Mapping[str | Signal, Vector],
) -> Number:
    """The measure before the run. It differs from the first sample where an input reaches the measure at once."""
    chain, measured = (
        sampler.wiring.behind(sampler.wiring.read_by([measure]), sampler.wiring.reads),
        sampler.number(measure, now),
    )
    direct = [each for each in chain if each[:-1] and each in sampler.wiring.equations and memory[each[:-1]]]
    if not direct:
        return measured

    def before(*_: Number) -> Vector:
        values, moments = dict(now), {path: each.at(memory[path]) for path, each in sampler.systems.items()}
        for signal in chain:
            name = spelled(signal)
            if signal in direct:
                moments[signal[:-1]].give(signal[-1], _resting(sampler, signal, direct, now, memory[signal[:-1]]))
                values[name] = moments[signal[:-1]][signal[-1]]
            else:
                values[name] = sampler.value(signal, moments, values)
        return [sampler.number(measure, values)]

    (rest,), fault = tentatively(lambda: loop(1, before, [measured], lambda *_: is_first))
    return select(equal(fault, 0.0) & is_finite(rest), rest, measured)


def _resting(sampler: Wired, signal: Signal, direct: Sequence[Signal], now: Mapping[str, Any], state: Vector) -> Any:
    """The input with which its system would best stay in its first state. One that moves no state is kept."""
    path, system = signal[:-1], sampler.systems[signal[:-1]]

    def changes(cleared: Sequence[Signal]) -> Vector:
        moment = system.at(state)
        for name in system.definition.inputs:
            value = now[spelled((*path, name))]
            moment.give(name, mapped(lambda _: 0.0, value) if (*path, name) in cleared else value)
        return [x - (0.0 if system.is_continuous else start) for x, start in zip(moment.changes(), state, strict=True)]

    driven = changes(())
    has_effect = total(abs(x - y) for x, y in zip(driven, changes([signal]), strict=True)) > 0
    # Least squares, along the line from no input to the one that it has.
    pairs = [(x - y, y) for x, y in zip(driven, changes(direct), strict=True)]
    share = divide(-total(dx * y for dx, y in pairs), total(dx * dx for dx, _ in pairs))
    return mapped(lambda each: each * select(has_effect, share, 1.0), now[spelled(signal)])
