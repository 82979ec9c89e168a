"""Free runs of a model over a log, and their derivatives.

A run's derivatives S obey the linear recurrence S[k + 1] = A[k] S[k] + B[k], which LAPACK solves as a band.
`compiled.py` finds every A and B for any equations, and `linear.py` does so for linear ones with no compiling.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.control.identification.logs import Array, Experiment
from rulelang.stdlib.graph import Number

Vector = Sequence[Number]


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

    @cached_property
    def is_even(self) -> bool:
        spans = np.diff(self.times)
        return bool(np.ptp(spans) < 1e-9 * spans[0])

    def by_delay(self, tap: Tap, length: float) -> Array:
        """The slope of an input's mean over each step, by its dead time."""
        return np.asarray(-np.diff(self.experiment.held(tap.column, self.times - length)) / np.diff(self.times))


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


class Runner(ABC):
    """A model, ready to run. One serves every log and all values of the numbers."""

    dynamics: Dynamics

    @abstractmethod
    def run(self, numbers: Array, shift: Array, grid: Grid) -> Run:
        """`shift` is added to the starting state."""

    @abstractmethod
    def slopes(self, run: Run, free: NDArray[np.intp]) -> Array:
        """By the `free` numbers and then by the starting state, of each output, at each row."""


def propagated(transitions: Array, sources: Array) -> Array:
    """S[:, k + 1] = A[k] S[:, k] + sources[:, k + 1], from the first sources. One A may stand for all the steps.

    The sources are overwritten. Their axes are the recurrences, the steps and the states.
    """
    from scipy.linalg.lapack import dtbtrs

    _, count, order = sources.shape
    transitions = transitions[: count - 1]
    band = np.zeros((count, order, 2 * order))
    for x in range(order):
        band[1:, x, order - 1 - x : 2 * order - 1 - x] = -transitions[:, x]
    flat = band.reshape(-1, 2 * order).T, sources.reshape(len(sources), -1).T
    return np.asarray(dtbtrs(*flat, uplo="U", trans="T", diag="U", overwrite_b=True)[0].T.reshape(sources.shape))


def tame(slopes: Sequence[float] | Array) -> Array:
    """An infinite slope, such as that of `sqrt` at 0, points nowhere."""
    values = np.asarray(slopes, dtype=float)
    return values if np.isfinite(values.sum()) else np.where(abs(values) < 1e100, values, 0.0)
