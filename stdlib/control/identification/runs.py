"""Free runs of a model over a log, and their derivatives.

One step is traced, and so is its Jacobian. A run is a compiled loop of steps. Its derivatives S obey the linear
recurrence S[k + 1] = A[k] S[k] + B[k], in which every A and B comes from one batch, so LAPACK solves it as a band.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Engine, Kernel, Workspace
from rulelang.stdlib.control.identification.logs import Array, Experiment
from rulelang.stdlib.graph import Buffer, Number, as_number, equal, faultless, loop, trace
from rulelang.stdlib.graph.derivatives import reverse
from rulelang.stdlib.graph.rewrite import Subgraph

Vector = Sequence[Number]
STEPS_PER_CALL = 1024


class Tap(NamedTuple):
    """A column of the log's inputs, perhaps as it was a dead time ago. `delay` is that time's place among the model's."""

    column: int
    delay: int | None = None


class Dynamics(ABC):
    """Equations with `size` numbers in them. They are continuous, unless they have a `period`."""

    size: int
    order: int  # its states
    width: int  # its outputs
    taps: Sequence[Tap]
    period: float | None = None

    @abstractmethod
    def start(self, numbers: Vector, inputs: Vector) -> Vector:
        """The state at the start of an experiment, unless the log shows otherwise."""

    @abstractmethod
    def at(self, numbers: Vector, state: Vector, inputs: Vector) -> tuple[Vector, Vector]:
        """The outputs, and the state's rates or next values."""

    def confined(self, state: Vector) -> Vector:
        return state

    def dead_times(self, numbers: Vector) -> Vector:
        """What its taps' delays are places in."""
        return numbers


@dataclass(frozen=True, eq=False)
class Grid:
    """The times that an experiment is stepped through, and which of them each of its rows is read at."""

    experiment: Experiment
    times: Array  # one more than the steps
    rows: NDArray[np.intp]

    @staticmethod
    def of(experiment: Experiment, longest: float, period: float | None) -> "Grid":
        times = experiment.times
        if period:
            ticks = (times - times[0]) / period
            rows = np.floor(ticks + (slack := _slack(ticks))).astype(np.intp)
            return Grid(experiment, times[0] + period * (np.arange(rows[-1] + 2) + slack), rows)
        times = np.append(times, times[-1] + longest)
        counts = np.ceil(np.diff(times) / longest - 0.2).clip(1)  # A jittery clock adds no steps.
        rows = np.append(0, np.cumsum(counts)).astype(np.intp)
        return Grid(experiment, np.interp(np.arange(rows[-1] + 1), rows, times), rows[:-1])

    @cached_property
    def drive(self) -> Callable[[tuple[Tap, ...], tuple[float, ...]], Array]:
        """As `Run` has it, from the taps and their dead times. In most fits those stay the same."""
        return lru_cache(1)(partial(_drive, self.experiment, self.times))


def _slack(ticks: Array) -> float:
    """How far from a step a row may be stamped, in periods, and still be that step's. Clocks jitter, and files round."""
    gap = float(np.median(np.diff(ticks))) if len(ticks) > 1 else 1.0
    if gap > 0.75 and np.mean(abs(ticks - ticks.round()) < 0.25) > 0.9:
        return 0.45
    return 0.01 * min(gap, 1.0)


def _drive(log: Experiment, times: Array, taps: Sequence[Tap], lengths: Sequence[float]) -> Array:
    """An input's mean over a step moves smoothly with its dead time, where its value at the start would jump."""
    spans, starts, means = np.diff(times), [], []
    for (column, delay), length in zip(taps, lengths, strict=True):
        starts.append(log.held(column, times[:-1] - length))
        means.append(starts[-1] if delay is None else np.diff(log.integral(column, times - length)) / spans)
    return np.column_stack([spans, *starts, *means])


class Run(NamedTuple):
    numbers: Array
    grid: Grid
    drive: Array  # for each step: its length, the inputs at its start, and their means over it
    states: Array  # at each step's start
    outputs: Array  # at the experiment's rows; NaN from where the model has no answer


class Runner:
    """A model, compiled. One serves every log and all values of the numbers."""

    def __init__(self, dynamics: Dynamics, engine: Engine) -> None:
        self.dynamics, self._engine = dynamics, engine
        self._drives, self._lock = 1 + 2 * len(dynamics.taps), threading.Lock()

    def run(self, numbers: Array, shift: Array, grid: Grid) -> Run:
        """`shift` is added to the starting state."""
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
        """Of each row's outputs: by the `free` numbers, and then by the starting state.

        The steps run along the last axis of the arrays here, or the last but one, as the kernel and LAPACK have them.
        """
        from scipy.linalg.lapack import dtbtrs

        model, count = self.dynamics, len(run.drive)
        size, order, width = model.size, model.order, model.width
        results = np.arange(width + order).repeat(count)
        moving = np.tile(np.vstack([run.states.T, run.drive.T]), width + order)
        batch = self._jacobian.rows(
            [results, *np.broadcast_to(run.numbers, (len(results), size)).T, *moving], len(results)
        )
        local = _tame(batch.outputs).reshape(-1, width + order, count).swapaxes(0, 1)
        by_number, by_state, by_drive = np.split(local, [size, size + order], axis=1)
        for place, (tap, (delay, *gradient)) in enumerate(zip(model.taps, self._delays(run.numbers), strict=True)):
            for number in np.intersect1d(np.flatnonzero(gradient), free, assume_unique=True):
                late = run.grid.experiment.held(tap.column, run.grid.times - delay)
                slope = -gradient[number] * np.diff(late) / run.drive[:, 0]
                by_number[:, number] += by_drive[:, 1 + len(model.taps) + place] * slope
        slopes = np.zeros((width, len(free) + order, count))
        slopes[:, : len(free)] = by_number[:width, free]
        if order:
            start = _tame(self._start.row([*run.numbers.tolist(), *self._first(run.drive)])[0][order:])
            sources, band = np.zeros((len(free) + order, count, order)), np.zeros((count, order, 2 * order))
            sources[:, 0] = np.vstack([start.reshape(order, -1).T[free], np.eye(order)])
            for x in range(order):
                sources[: len(free), 1:, x] = by_number[width + x, free, :-1]
                band[:, x, order - x : 2 * order - x] = -by_state[width:, x].T
            flat = band.reshape(-1, 2 * order).T, sources.reshape(len(sources), -1).T
            solved = dtbtrs(*flat, uplo="L", diag="U", overwrite_b=True)[0].T.reshape(sources.shape)
            for output, x in zip(*np.nonzero(by_state[:width].any(axis=2)), strict=True):
                slopes[output] += by_state[output, x] * solved[:, :, x]
        return _tame(slopes.take(run.grid.rows, axis=2)).transpose(2, 0, 1)

    def _first(self, drive: Array) -> list[float]:
        return list(drive[0, 1 : 1 + len(self.dynamics.taps)].tolist())

    def _delays(self, numbers: Array) -> Array:
        """For each tap, its dead time and then the gradient of that."""
        shape = (len(self.dynamics.taps), 1 + len(numbers))
        if all(tap.delay is None for tap in self.dynamics.taps):
            return np.zeros(shape)
        return _tame(self._delay_kernel.row(numbers.tolist())[0]).reshape(shape)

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


def _tame(slopes: Sequence[float] | Array) -> Array:
    """An infinite slope, such as that of `sqrt` at 0, points nowhere."""
    values = np.asarray(slopes, dtype=float)
    return values if np.isfinite(values.sum()) else np.where(abs(values) < 1e100, values, 0.0)
