"""What a unit computes, as programs that all read one row of numbers."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from rulelang.backends.numpy import NumpyKernel
from rulelang.formats.fmu.plant import Plant, notes_size
from rulelang.ir.blocks import CallableBlock, Port, gathered
from rulelang.runtime.calls.compiled import verify_traceable
from rulelang.runtime.calls.params import Param, gains, most_live, params_of, retuned, with_values
from rulelang.runtime.calls.states import is_system
from rulelang.runtime.interpreter.calls import value_at
from rulelang.stdlib.control.integration import blow_up
from rulelang.stdlib.control.methods import Vector
from rulelang.stdlib.graph import Node, Program, is_finite, negation, refuse, trace
from rulelang.stdlib.graph.flow import needed, sources


class Row(NamedTuple):
    """The parts of the row, in order. Only a continuous system has notes."""

    inputs: Any
    params: Any
    state: Any
    notes: Any
    clock: Any  # the time since the start, the length of the step, and the room for dead times


class Unit:
    """`start` gives the first state and `outputs` the outputs.

    `step` gives the outputs and the next state or, for a continuous system, the next state and notes.
    `outputs` is None where only `step` can find them.
    """

    def __init__(self, block: CallableBlock, params: Sequence[Param]) -> None:
        verify_traceable(block.input_ports)
        self.block, self.params = block, params
        self.system = cast(Any, block if is_system(block) else None)
        self.values = [float(x) for each in params for x in np.ravel(each.value)]

        # A sampled dead time that is a param keeps room for its longest value, so the layout is the tuned block's.
        self.layout: Any
        lengths = trace(self._survey, len(self.values))
        causes = needed(sources(lengths.body), lengths.outputs)
        # A continuous dead time can't grow in a run, as it has forgotten the past that it would need.
        self.fixed = {place for place, each in enumerate(lengths.inputs) if each in causes}
        self.first_state = [0.0 if isinstance(x, Node) else float(x) for x in _first_state(self.layout)]
        self.dead_times = len(self.layout.dead_times) if block.is_continuous else 0
        states = len(self.first_state)
        sizes = (
            len(block.input_ports),
            len(self.values),
            states,
            notes_size(states, self.dead_times) * block.is_continuous,
            3,
        )
        self.places = Row(*(range(*ends) for ends in pairwise(accumulate(sizes, initial=0))))

        self.start = self._traced(self._start)
        self.step = self._traced(self._advance if block.is_continuous else self._sample)
        is_direct = not self.system or bool(self.system.definition.type.direct)
        self.outputs = None if is_direct and not block.is_continuous else self._traced(self._outputs)

    def can_start(self) -> bool:
        """Whether the params' own values pass the tests that their being free has added."""
        row = np.zeros((self.places.clock.stop, 1))
        row[self.places.params, 0] = self.values
        return not NumpyKernel(self.start).rows(list(row), 1).statuses.any()

    def _with(self, numbers: Vector) -> Any:
        return with_values(self.system, self.params, numbers) if self.params else self.block

    def _survey(self, *params: Node) -> Vector:
        self.layout = self._with(params)
        return [each.length for each in self.layout.dead_times] if self.block.is_continuous else []

    def _traced(self, compute: Callable[[Any, Row], Sequence[Any]]) -> Program:
        def function(*numbers: Node) -> Sequence[Any]:
            row = Row(*(numbers[each.start : each.stop] for each in self.places))
            return compute(self._with(row.params), row)

        # The integrator's derivatives are of formulas that have not been cut into branches.
        return trace(function, self.places.clock.stop, branches=not self.block.is_continuous, is_printed=True)

    def _start(self, block: CallableBlock, row: Row) -> Vector:
        """The importer may have set a state, unless it follows from the params."""
        pairs = zip(_first_state(block), row.state, strict=True)
        return [x if isinstance(x, Node) else kept for x, kept in pairs]

    def _sample(self, block: CallableBlock, row: Row) -> Vector:
        for port, number in zip(block.input_ports, row.inputs, strict=True):
            port.verify(number)
        outputs, state = block.compute(row.inputs, retuned(block, row.state))
        return [*outputs, *state, *gains(block)]

    def _outputs(self, system: Any, row: Row) -> Sequence[Any]:
        plant = self._plant(system, row) if system.is_continuous else None
        moment = (
            _moment(system, row.inputs, row.state, plant.leaving()) if plant else system.at(retuned(system, row.state))
        )
        outputs = moment.outputs()
        for port, number in zip(system.output_ports, outputs, strict=True):
            refuse(negation(is_finite(number)), blow_up(port.name))
        return [*outputs, *(plant.memory if plant else ())]

    def _advance(self, system: Any, row: Row) -> Sequence[Any]:
        def at(point: Vector) -> Any:
            return _moment(system, row.inputs, point[: len(row.state)], point[len(row.state) :])

        plant = self._plant(system, row)
        at([*row.state, *plant.leaving()]).changes()  # This checks its requirements.
        after = plant.advanced(
            system.state_names,
            row.state,
            lambda _, point: at(point).changes(),
            lambda _, point: [x for pair in at(point).entering() for x in pair],
            row.clock[1],
        )
        return [*after, *plant.memory]

    def _plant(self, system: Any, row: Row) -> Plant:
        return Plant(system.dead_times, row.notes, row.clock[0], row.clock[2])

    def inputs_of(self, output: Port) -> list[int] | None:
        """The inputs that reach it at once. None stands for all, as the outputs of a sample change together."""
        if not self.block.is_continuous:
            return None if self.outputs is None else []
        names = self.system.definition.feedthrough.get(output.vector or output.name, ())
        return [place for place, port in enumerate(self.block.input_ports) if (port.vector or port.name) in names]


def unit_of(block: CallableBlock) -> tuple[Unit, list[Param]]:
    """Frees every param that it can. The others shape the model, as a vector's length does, and are built in."""
    unit, fixed = most_live(params_of(block), lambda params: x if (x := Unit(block, params)).can_start() else None)
    return unit or Unit(block, ()), fixed


def _first_state(block: CallableBlock) -> Vector:
    """It ends with the gains that each PID last ran with, so that new ones give no bump."""
    return [*block.initial_state, *gains(block)]


def _moment(system: Any, inputs: Vector, state: Vector, delayed: Vector) -> Any:
    moment, ports = system.at(state, delayed), system.input_ports
    for name, value in gathered(ports, list(map(value_at, ports, inputs))).items():
        moment.give(name, value)
    return moment
