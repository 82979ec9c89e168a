"""Rough linear models of every order at once, by subspace identification (N4SID; Van Overschee and De Moor, 1994).

The state is what the past tells about the future outputs, beyond what the future inputs do. That takes only linear
algebra, so it has no local minimum to be caught in, and it makes a good start for a fit.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from rulelang.stdlib.control.identification.forms import Scaling
from rulelang.stdlib.control.identification.logs import Array, Experiment, Log

HORIZON = 12  # steps into the past, and into the future
MOST_WINDOWS = 2000
RIDGE = 1e-9  # Inputs that move in steps are much alike from one lag to the next.
FASTEST = 2.0  # of a mode, in radians for each row


class Subspace:
    """`step` is the time from one lag to the next. The signals are scaled, and each input is late by its dead time."""

    def __init__(self, log: Log, scaling: Scaling, delays: Sequence[float], step: float) -> None:
        self._step, self._fastest, self._time = step, FASTEST / log.interval, scaling.time
        stride = max(1, len(log) // MOST_WINDOWS)
        parts = [_windows(each, scaling, delays, step, stride) for each in log.experiments]
        inputs, outputs = (np.concatenate(each) for each in zip(*parts, strict=True))
        count, self._width = len(inputs), outputs.shape[2]
        self._states = self._next_states = np.empty((count, 0))
        if count < 3 * HORIZON * inputs.shape[2] + 2 * HORIZON * self._width:
            return  # The experiments are too short.
        signals = np.concatenate([inputs, outputs], axis=2)
        past, later_past = (signals[:, first : first + HORIZON].reshape(count, -1) for first in (0, 1))
        causes = np.column_stack([past, inputs[:, HORIZON:].reshape(count, -1), np.ones(count)])
        effects = _regression(causes, outputs[:, HORIZON:].reshape(count, -1))[: past.shape[1]]
        told = (past - past.mean(axis=0)) @ effects
        weights = effects @ np.linalg.eigh(told.T @ told)[1][:, ::-1]
        self._states, self._next_states = past @ weights, later_past @ weights
        self._inputs, self._outputs = inputs[:, HORIZON], outputs[:, HORIZON]

    def rates(self, order: int) -> Array | None:
        """[A B c] of x' = A x + B u + c, in the scaling's time. The first states are the outputs."""
        if self._states.shape[1] < order:
            return None
        centre = self._states[:, :order].mean(axis=0)
        states, later = self._states[:, :order] - centre, self._next_states[:, :order] - centre
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            # The hidden states are taken to be unlike the outputs, and to spread as far as those do.
            spreads, levels = states.std(axis=0), self._outputs.mean(axis=0)
            readout = _regression(states / spreads, self._outputs - levels)
            basis = np.hstack([readout, np.linalg.svd(readout)[0][:, self._width :]]) / spreads[:, None]
            levels = np.append(levels, np.zeros(order - self._width))
            states, later = states @ basis + levels, later @ basis + levels
            change = _regression(np.column_stack([states, self._inputs, np.ones(len(states))]), later - states).T
            # With the inputs held, one step is exp(A h) = I + Γ A. So the change is Γ [A B c], mode by mode.
            moves, modes = np.linalg.eig(change[:, :order])
            poles = np.log(np.where(moves.imag == 0, np.maximum(1 + moves.real, 0.01), 1 + moves) + 0j) / self._step
            poles *= np.minimum(1, self._fastest / abs(poles))
            rates = (modes * (poles / moves) @ np.linalg.solve(modes, change)).real * self._time
            return np.asarray(rates) if np.isfinite(rates).all() else None
        return None


def _windows(log: Experiment, scaling: Scaling, delays: Sequence[float], step: float, stride: int) -> list[Array]:
    """The inputs' means over each step and the outputs at its start, by window, lag and signal. Gaps are bridged."""
    starts = log.times[log.times <= log.times[-1] - 2 * HORIZON * step][::stride]
    times = starts + step * np.arange(2 * HORIZON + 1)[:, None]
    inputs = [np.diff(log.integral(place, times - delay), axis=0) / step for place, delay in enumerate(delays)]
    outputs = []
    for column, centre in zip(log.outputs.T, scaling.output_centres, strict=True):
        is_read = ~np.isnan(column)
        outputs.append(
            np.interp(times[:-1], log.times[is_read], column[is_read]) if is_read.any() else 0 * times[:-1] + centre
        )
    return [
        (np.transpose(inputs) - scaling.input_centres) / scaling.input_spreads,
        (np.transpose(outputs) - scaling.output_centres) / scaling.output_spreads,
    ]


def _regression(causes: Array, effects: Array) -> Array:
    products = causes.T @ causes + RIDGE * len(causes) * np.eye(causes.shape[1])
    return np.asarray(np.linalg.solve(products, causes.T @ effects))
