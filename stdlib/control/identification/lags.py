"""Finding a lag of the first or second order, with dead time, from each input to each output."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from rulelang.stdlib.control.identification.fits import PULL, Fit, Unknown, best_of, with_likely_start
from rulelang.stdlib.control.identification.forms import Lags
from rulelang.stdlib.control.identification.linear import LinearRunner
from rulelang.stdlib.control.identification.logs import Array, Log
from rulelang.stdlib.digits import digits_within, significant


class LagSearch:
    """The second order starts from the first. `names` are those of the numbers of each."""

    def __init__(self, log: Log, names: Sequence[Sequence[str]]) -> None:
        self.log, self.names, self.rests = log, names, tuple(log.inputs[0].tolist())

    @cached_property
    def first_order(self) -> Fit:
        offsets, paths = zip(*map(self._rough, range(self.log.outputs.shape[1])), strict=True)
        rough = np.vstack(paths)
        return self._lags(offsets, [rough, rough * [1, 0.5, 1], rough * [1, 2, 0.3]])

    @cached_property
    def second_order(self) -> Fit:
        offsets, paths = np.split(self.first_order.numbers, [self.log.outputs.shape[1]])
        gain, lag, delay = paths.reshape(-1, 3).T
        starts = []
        for share, damping in product((0.0, 0.5, 0.9), (0.15, 0.5, 1.0, 2.0)):
            time = (lag + (1 - share) * delay) / (2 * max(damping, 0.5))
            starts.append(np.column_stack([gain, time, share * delay, np.full(len(gain), damping)]))
        best = self._lags(offsets, starts)
        if not self.first_order.starts:
            return best
        # Far from rest, as a level is, no start at rest comes near. So the first order's is kept, and a quick lag added.
        quick = np.maximum(delay / 2, self.log.interval)
        time = np.sqrt(lag * quick)
        dampings = (lag + quick) / (2 * time)
        shifts = np.reshape([each.value for each in self.first_order.starts], (-1, len(lag)))
        values = np.stack([shifts, -shifts / (2 * dampings)], axis=-1).flat
        moved = best.with_values([*offsets, *np.column_stack([gain, time, delay / 2, dampings]).flat])
        every = zip(moved.with_starts(shift_of(best)).starts, values, strict=True)
        moved = replace(moved, starts=[each._replace(value=x) for each, x in every]).improved(60)
        return min(best, moved, key=lambda each: each.error)

    def _rough(self, output: int) -> tuple[float, Array]:
        """An offset, and a gain, time constant and dead time for each input: the best on a coarse grid."""
        log, inputs = self.log, range(len(self.rests))
        step = max(log.interval, log.duration / 4000)
        lags = np.geomspace(step, log.duration, 12)
        delays = np.append(0.0, np.geomspace(step, max(log.duration / 4, step), 30))
        is_read = ~np.isnan(log.outputs[:, output])
        wanted = log.outputs[is_read, output]

        def responses(column: int, lag: float) -> Iterator[Array]:
            curves = []
            for each in log.experiments:
                times = np.arange(each.times[0], each.times[-1] + step, step)
                first, size = each.inputs[0, column], 2 * len(times)
                pulse = np.append(0.0, -np.diff(np.exp((times[0] - times) / lag)))
                spectrum = np.fft.rfft(each.held(column, times) - first, size) * np.fft.rfft(pulse, size)
                curves.append((each.times, times, first - self.rests[column] + np.fft.irfft(spectrum)[: len(times)]))
            for delay in delays:
                yield np.concatenate([np.interp(rows - delay, x, y) for rows, x, y in curves])[is_read]

        columns, found = np.zeros((len(wanted), len(inputs) + 1)), np.zeros((len(inputs), 3))
        columns[:, -1] = 1
        for column in [*inputs] * min(len(inputs), 2):
            others = np.delete(columns, column, axis=1)
            inverse, best = np.linalg.pinv(others), -1.0
            for lag in lags:
                for delay, response in zip(delays, responses(column, lag), strict=True):
                    new = response - others @ (inverse @ response)
                    if (explained := (new @ wanted) ** 2 / (new @ new + 1e-9 * (response @ response) + 1e-300)) > best:
                        best, columns[:, column], found[column, 1:] = explained, response, (lag, delay)
        *found[:, 0], offset = np.linalg.lstsq(columns, wanted, rcond=None)[0]
        return offset, found

    def _lags(self, offsets: Sequence[float] | Array, starts: Sequence[Array]) -> Fit:
        log, degree = self.log, starts[0].shape[1] - 2
        runner, fits = LinearRunner(Lags(self.rests, len(offsets), degree)), []
        for paths in starts:
            unknowns = [Unknown("", *each) for each in zip(offsets, log.spreads, strict=True)]
            units = np.outer(log.spreads, 1 / log.input_spreads).flat
            for unit, (gain, lag, delay, *damping) in zip(units, paths, strict=True):
                unknowns += [
                    Unknown("", gain, max(unit, abs(gain))),
                    Unknown("", lag, lag, log.interval / 4, 1000 * log.duration),
                    Unknown("", delay, max(min(lag, log.duration / 20), log.interval), 0.0, log.duration / 2),
                    *(Unknown("", each, 1.0, 0.0, 20.0) for each in damping),
                ]
            named = [each._replace(name=name) for each, name in zip(unknowns, self.names[degree - 1], strict=True)]
            fits.append(Fit(runner, log, named, fineness=2))
        shift = shift_of(fits[0])
        return min((with_likely_start(each, shift) for each in best_of(fits, 2)), key=lambda each: each.error)


def resting_within_log(fit: Fit) -> Fit:
    """The same lags, about the inputs that hold the outputs' means, if those of the first row lead far out of the log.

    They do for a level or a position, which all but integrates. A simulation starts at rest, so it would start out there.
    """
    model, outputs = fit.runner.dynamics, fit.log.outputs
    if not isinstance(model, Lags):
        return fit
    offsets, paths = np.split(fit.numbers, [model.width])
    lows, highs = np.nanmin(outputs, axis=0), np.nanmax(outputs, axis=0)
    if np.all(abs(offsets - offsets.clip(lows, highs)) <= highs - lows):
        return fit
    gains, spreads = paths[:: 2 + model.degree].reshape(model.width, -1), fit.log.inputs.std(axis=0)
    moves = spreads * np.linalg.lstsq(gains * spreads, np.nanmean(outputs, axis=0) - offsets, rcond=None)[0]
    widths = spreads / 1000  # The gain of a level is huge, so the last digits of its rest matter.
    rests = tuple(significant(x, digits_within(x, by)) for x, by in zip(model.rests + moves, widths, strict=True))
    moved = replace(fit, runner=LinearRunner(replace(model, rests=rests)))
    return moved.with_values([*(offsets + gains @ np.subtract(rests, model.rests)), *paths])


def shift_of(fit: Fit) -> list[Unknown]:
    """Of the starting state of any form. The states of lags are in their outputs' units, and others are scaled."""
    model = fit.runner.dynamics
    scales = np.repeat(fit.log.spreads, model.order // model.width) if isinstance(model, Lags) else [1] * model.order
    return [Unknown("", 0.0, each, pull=PULL) for each in scales]
