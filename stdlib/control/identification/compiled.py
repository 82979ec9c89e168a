"""Free runs of any equations. A run is a compiled loop of steps, and the Jacobians of all its steps are one batch."""

import threading
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Engine, Kernel, Workspace
from rulelang.stdlib.control.identification.logs import Array
from rulelang.stdlib.control.identification.runs import Dynamics, Grid, Run, Runner, Tap, Vector, propagated, tame
from rulelang.stdlib.graph import Buffer, Number, as_number, equal, faultless, loop, trace
from rulelang.stdlib.graph.derivatives import reverse
from rulelang.stdlib.graph.rewrite import Subgraph

STEPS_PER_CALL = 1024


class Formulas(Dynamics):
    """Equations that are written with the graph's operations."""

    @abstractmethod
    def at(self, numbers: Vector, state: Vector, inputs: Vector) -> tuple[Vector, Vector]:
        """The outputs, and the state's rates or next values."""

    def confined(self, state: Vector) -> Vector:
        return state

    def dead_times(self, numbers: Vector) -> Vector:
        """What its taps' delays are places in."""
        return numbers


class CompiledRunner(Runner):
    dynamics: Formulas

    def __init__(self, dynamics: Formulas, engine: Engine) -> None:
        self.dynamics, self._engine = dynamics, engine
        self._drives, self._lock = 1 + 2 * len(dynamics.taps), threading.Lock()

    def run(self, numbers: Array, shift: Array, grid: Grid) -> Run:
        model = self.dynamics
        drive = grid.drive(tuple(model.taps), tuple(self._delays(numbers)[:, 0].tolist()))
        fixed, (run, (given, found)) = numbers.tolist(), self._steps
        state = np.array(self._start.row([*fixed, *self._first(drive)])[0][: model.order]) + shift
        table = np.full((len(drive), model.order + model.width), np.nan)
        with self._lock:
            for first in range(0, len(drive), STEPS_PER_CALL):
                part = drive[first : first + STEPS_PER_CALL]
                given[: part.size] = part.ravel()
                (taken, *state), status = run([len(part), *fixed, *state])
                count = int(taken) - bool(status)
                table[first : first + count] = found.reshape(STEPS_PER_CALL, -1)[:count]
                if status:
                    break
        return Run(numbers, grid, drive, table[:, : model.order], table[grid.rows, model.order :])

    def slopes(self, run: Run, free: NDArray[np.intp]) -> Array:
        model, count = self.dynamics, len(run.drive)
        size, order, width = model.size, model.order, model.width
        results = np.arange(width + order).repeat(count)
        moving = np.tile(np.vstack([run.states.T, run.drive.T]), width + order)
        batch = self._jacobian.rows(
            [results, *np.broadcast_to(run.numbers, (len(results), size)).T, *moving], len(results)
        )
        local = tame(batch.outputs).reshape(-1, width + order, count).swapaxes(0, 1)
        by_number, by_state, by_drive = np.split(local, [size, size + order], axis=1)
        for place, (tap, (delay, *gradient)) in enumerate(zip(model.taps, self._delays(run.numbers), strict=True)):
            for number in free[np.array(gradient)[free] != 0]:
                slope = gradient[number] * run.grid.by_delay(tap, delay)
                by_number[:, number] += by_drive[:, 1 + len(model.taps) + place] * slope
        slopes = np.zeros((len(free) + order, width, count))
        slopes[: len(free)] = by_number[:width, free].swapaxes(0, 1)
        if order:
            start = tame(self._start.row([*run.numbers.tolist(), *self._first(run.drive)])[0][order:])
            sources = np.zeros((len(free) + order, count, order))
            sources[:, 0] = np.vstack([start.reshape(order, -1).T[free], np.eye(order)])
            for x in range(order):
                sources[: len(free), 1:, x] = by_number[width + x, free, :-1]
            solved = propagated(by_state[width:].transpose(2, 0, 1), sources)
            for output, x in zip(*np.nonzero(by_state[:width].any(axis=2)), strict=True):
                slopes[:, output] += by_state[output, x] * solved[:, :, x]
        return tame(slopes.take(run.grid.rows, axis=2))

    def _first(self, drive: Array) -> list[float]:
        return list(drive[0, 1 : 1 + len(self.dynamics.taps)].tolist())

    def _delays(self, numbers: Array) -> Array:
        """For each tap, its dead time and then the gradient of that."""
        shape = (len(self.dynamics.taps), 1 + len(numbers))
        if all(tap.delay is None for tap in self.dynamics.taps):
            return np.zeros(shape)
        return tame(self._delay_kernel.row(numbers.tolist())[0]).reshape(shape)

    @cached_property
    def _delay_kernel(self) -> Kernel:
        model = self.dynamics

        def delay(tap: Tap, point: Vector) -> Vector:
            if tap.delay is None:
                return [0.0] * (1 + len(point))
            place = tap.delay
            return [model.dead_times(point)[place], *_gradients(lambda *x: [model.dead_times(x)[place]], point)]

        program = trace(lambda *point: [x for tap in model.taps for x in delay(tap, point)], model.size)
        return compile_program(program, self._engine)

    def _step(self, *values: Number) -> list[Number]:
        """The outputs and the next state, by the classical Runge-Kutta method."""
        model, taps = self.dynamics, len(self.dynamics.taps)
        numbers, state = values[: model.size], values[model.size : model.size + model.order]
        span, *inputs = values[model.size + model.order :]
        outputs, changes = model.at(numbers, state, inputs[:taps])
        if model.period:
            return [*outputs, *changes]
        if all(tap.delay is None for tap in model.taps):
            inputs = inputs[:taps] * 2  # so that the first stage is the one above
        stages = [model.at(numbers, state, inputs[taps:])[1]]
        for share in (0.5, 0.5, 1.0):
            ahead = [x + share * span * rate for x, rate in zip(state, stages[-1], strict=True)]
            stages.append(model.at(numbers, ahead, inputs[taps:])[1])
        moved = [x + span / 6 * (a + 2 * (b + c) + d) for x, a, b, c, d in zip(state, *stages, strict=True)]
        return [*outputs, *model.confined(moved)]

    @cached_property
    def _steps(self) -> Workspace:
        """From a count, the numbers and a state, to the steps taken and the last state.

        Its buffers hold each step's drive, and its first state and outputs.
        """
        model, stride = self.dynamics, self.dynamics.order + self.dynamics.width

        def steps(count: Number, *values: Number) -> list[Number | Buffer]:
            drive, results = Buffer(STEPS_PER_CALL * self._drives, None), Buffer(STEPS_PER_CALL * stride, None)

            def turn(index: Number, _: Number, *state: Number) -> Vector:
                given = [drive[index * self._drives + place] for place in range(self._drives)]
                found = self._step(*values[: model.size], *state, *given)
                for place, value in enumerate([*state, *found[: model.width]]):
                    results.store(index * stride + place, value)
                return [index + 1, *found[model.width :]]

            ends = loop(STEPS_PER_CALL, turn, [0.0, *values[model.size :]], lambda k, *_: (k < count) & faultless())
            return [*ends, drive, results]

        return compile_program(trace(steps, 1 + model.size + model.order), self._engine).workspace()

    @cached_property
    def _jacobian(self) -> Kernel:
        """The gradient of a step's result, whose place is the first input. So one copy of the step serves all results."""

        def gradient(place: Number, *point: Number) -> Vector:
            step = Subgraph.of(self._step, len(point))
            weights = [as_number(equal(place, each)) for each in range(len(step.results))]
            return reverse(step.giving(step.results), point, weights)[1]

        return compile_program(
            trace(gradient, 1 + self.dynamics.size + self.dynamics.order + self._drives), self._engine
        )

    @cached_property
    def _start(self) -> Kernel:
        """The starting state, and then its Jacobian."""
        size = self.dynamics.size

        def start(*values: Number) -> Vector:
            return self.dynamics.start(values[:size], values[size:])

        program = trace(lambda *point: [*start(*point), *_gradients(start, point)], size + len(self.dynamics.taps))
        return compile_program(program, "numpy" if program.cost < 10 else self._engine)


def _gradients(function: Callable[..., Vector], point: Vector) -> list[Number]:
    """Of each result in turn. There are few results and many numbers, which suits the reverse mode."""
    traced = Subgraph.of(function, len(point))
    return [slope for each in traced.results for slope in reverse(traced.giving([each]), point, [1.0])[1]]
