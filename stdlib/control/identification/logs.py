"""A plant's log, as experiments with times, inputs and outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
WARM_UP = 0.05  # the share of an experiment from which its starting state is found


@dataclass(frozen=True, eq=False)
class Experiment:
    """Times rise. Each row's inputs hold until the next row, and the first row's held before it. NaN is no reading."""

    times: Array
    inputs: Array
    outputs: Array

    def held(self, column: int, times: Array) -> Array:
        return np.asarray(self.inputs[:, column][self._rows(times)])

    def integral(self, column: int, times: Array) -> Array:
        """Of an input, from the first row's time."""
        rows = self._rows(times)
        return np.asarray(self._areas[column][rows] + self.inputs[:, column][rows] * (times - self.times[rows]))

    def _rows(self, times: Array) -> NDArray[np.intp]:
        return np.searchsorted(self.times[1:], times, "right")

    @cached_property
    def _areas(self) -> Array:
        return np.cumsum(np.insert(self.inputs[:-1].T * np.diff(self.times), 0, 0.0, axis=1), axis=1)

    @property
    def opening(self) -> int:
        """The number of rows from which its starting state is found."""
        return int(WARM_UP * len(self.times))

    def first(self, count: int) -> "Experiment":
        return Experiment(self.times[:count], self.inputs[:count], self.outputs[:count])

    def thinned(self, stride: int) -> "Experiment":
        """Every so many rows, with the mean of each input from one to the next.

        An output that is seldom read, as by a laboratory, also keeps its first reading after each of those rows.
        """
        rows = np.arange(0, len(self.times), stride)
        for read in map(np.flatnonzero, ~np.isnan(self.outputs.T)):
            rows = np.union1d(rows, read[np.diff(read // stride, prepend=-1) > 0])
        times, inputs = self.times[rows], self.inputs[rows]
        for column in range(inputs.shape[1]):
            inputs[:-1, column] = np.diff(self.integral(column, times)) / np.diff(times)
        return Experiment(times, inputs, self.outputs[rows])


@dataclass(frozen=True, eq=False)
class Log:
    experiments: Sequence[Experiment]

    def __len__(self) -> int:
        return len(self.outputs)

    @cached_property
    def inputs(self) -> Array:
        return np.vstack([each.inputs for each in self.experiments])

    @cached_property
    def outputs(self) -> Array:
        return np.vstack([each.outputs for each in self.experiments])

    @cached_property
    def interval(self) -> float:
        """The usual time from one row to the next."""
        steps = np.concatenate([np.diff(each.times) for each in self.experiments])
        return float(np.median(steps)) if len(steps) else 1.0

    @property
    def duration(self) -> float:
        return max(float(np.ptp(each.times)) for each in self.experiments)

    @cached_property
    def spreads(self) -> Array:
        """The unit of each output's errors, so that none outweighs the others."""
        spreads = np.nanstd(self.outputs, axis=0)
        return np.where(spreads > 0, spreads, 1.0)

    @cached_property
    def input_spreads(self) -> Array:
        return np.array([each.std() or abs(each[0]) or 1.0 for each in self.inputs.T])

    def split(self, rows: Array) -> list[Array]:
        """Something with an entry for each row, by experiment."""
        return np.split(rows, np.cumsum([len(each.times) for each in self.experiments])[:-1])

    def stretches(self, count: int) -> NDArray[np.intp]:
        """For each row, which of this many equal stretches it is in.

        Those of an opening are in none, and get -1. Without them, a test would be of a guess at the starting state.
        """
        is_later = np.concatenate([np.arange(len(each.times)) >= each.opening for each in self.experiments])
        return np.where(is_later, (np.cumsum(is_later) - 1) * count // is_later.sum(), -1)

    def hiding(self, rows: Mask) -> "Log":
        """The log without these rows' outputs. A model still runs through them, on their inputs."""
        parts = self.split(np.where(rows[:, None], np.nan, self.outputs))
        return Log([replace(each, outputs=part) for each, part in zip(self.experiments, parts, strict=True)])

    def thinned(self, most: int) -> "Log":
        """Nearer to `most` rows, as far as its signals are sampled much faster than they move."""
        signals, stride = np.column_stack([self.inputs, self.outputs]), 1
        while len(self) > most * stride and np.all(likeness(signals, 2 * stride) >= 0.9 * likeness(signals, 1)):
            stride *= 2
        return Log([each.thinned(stride) for each in self.experiments]) if stride > 1 else self


def likeness(columns: Array, lag: int) -> Array:
    """Each column's autocorrelation. A missing value counts as the mean."""
    centred = np.nan_to_num(columns - np.nanmean(columns, axis=0))
    squares = (centred**2).sum(axis=0)
    return np.asarray((centred[lag:] * centred[:-lag]).sum(axis=0) / np.where(squares > 0, squares, 1.0))
