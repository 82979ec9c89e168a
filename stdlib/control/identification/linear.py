"""Free runs of linear equations, which need no compiling.

With z the state, the inputs and a 1, they are z' = M z. A step of the classical Runge-Kutta method multiplies z by the
series of exp(h M) up to its fourth power. So these runs are the compiled ones, and a rule can be added to a linear fit.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.control.identification.logs import Array
from rulelang.stdlib.control.identification.runs import Dynamics, Grid, Run, Runner, propagated, tame

NUDGE = 1e-60  # A number is moved by i times this, and the imaginary part of a result is then its exact slope.
POWERS = np.arange(1, 5)


class Linear(Dynamics):
    """Its taps' delays are places among its numbers."""

    @abstractmethod
    def matrices(self, numbers: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """For each row of numbers, what z is multiplied by to give the outputs, and to give the rates.

        The outputs read no input, and only their constants depend on the numbers.
        """


class LinearRunner(Runner):
    dynamics: Linear

    def __init__(self, dynamics: Linear) -> None:
        self.dynamics = dynamics

    def run(self, numbers: Array, shift: Array, grid: Grid) -> Run:
        model = self.dynamics
        order, taps = model.order, len(model.taps)
        drive = grid.drive(tuple(model.taps), tuple(numbers[tap.delay].item() for tap in model.taps))
        with np.errstate(all="ignore"):
            [readout], rates = model.matrices(numbers[None])
            weights, [terms] = _series(rates, grid, drive)
            steps = _steps(weights, terms)
            sources = np.empty((1, len(drive), order))
            sources[0, 0] = shift + np.array(model.start(numbers.tolist(), drive[0, 1 : 1 + taps].tolist()))
            sources[0, 1:] = (np.einsum("kij,kj->ki", steps[:, :, order:-1], drive[:, -taps:]) + steps[:, :, -1])[:-1]
            [states] = propagated(steps[:, :, :order], sources)
            outputs = states.take(grid.rows, axis=0) @ readout[:, :order].T + readout[:, -1]
        return Run(numbers, grid, drive, states, outputs)

    def slopes(self, run: Run, free: NDArray[np.intp]) -> Array:
        model, grid, count = self.dynamics, run.grid, len(run.drive)
        order, taps = model.order, len(model.taps)
        nudged = np.tile(run.numbers.astype(complex), (len(free) + 1, 1))  # The last row stays as it is.
        nudged[np.arange(len(free)), free] += 1j * NUDGE
        readouts, rates = model.matrices(nudged)
        weights, terms = _series(rates, grid, run.drive)
        steps, z = _steps(weights, terms[-1].real), np.column_stack([run.states, run.drive[:, -taps:], np.ones(count)])
        sources = np.zeros((len(free) + order, count, order))
        for x, start in enumerate(model.start(list(nudged[:-1].T), run.drive[0, 1 : 1 + taps].tolist())):
            sources[: len(free), 0, x] = np.asarray(start).imag / NUDGE
        sources[len(free) :, 0] = np.eye(order)
        weighted = z if grid.is_even else (weights[:, :, None] * z[:, None]).reshape(count, -1)
        changes = (terms[:-1].imag / NUDGE).swapaxes(2, 3).reshape(len(free), weighted.shape[1], order)
        np.matmul(weighted[:-1], changes, out=sources[: len(free), 1:])
        for place, tap in enumerate(model.taps):
            for number in np.flatnonzero(free == tap.delay):
                slope = grid.by_delay(tap, run.numbers[tap.delay].item())
                sources[number, 1:] = (steps[:, :, order + place] * slope[:, None])[:-1]
        solved = propagated(steps[:, :, :order], sources)
        solved = solved if len(grid.rows) == count else solved.take(grid.rows, axis=1)
        slopes = np.dot(solved.reshape(-1, order), readouts[-1, :, :order].real.T).reshape(len(solved), -1, model.width)
        slopes[: len(free)] += readouts[:-1, None, :, -1].imag / NUDGE
        return tame(slopes.swapaxes(1, 2))


def _series(rates: NDArray[Any], grid: Grid, drive: Array) -> tuple[Array, NDArray[Any]]:
    """A step changes the state by a weighted sum of these terms, times z. If all steps are as long, one term is enough."""
    order, usual = rates.shape[1], drive[0, 0]
    terms = [usual * rates]
    for power in POWERS[1:]:
        terms.append(terms[0][:, :, :order] @ terms[-1] / power)
    if grid.is_even:
        return np.ones((1, 1)), (terms[0] + terms[1] + terms[2] + terms[3])[:, None]
    return (drive[:, :1] / usual).repeat(len(POWERS), axis=1).cumprod(axis=1), np.stack(terms, axis=1)


def _steps(weights: Array, terms: Array) -> Array:
    """What z is multiplied by to give the next state, for each step or for all."""
    return np.asarray(
        (weights @ terms.reshape(len(terms), -1)).reshape(-1, *terms.shape[1:]) + np.eye(*terms.shape[1:])
    )
