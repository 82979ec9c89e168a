"""Fitting a model's numbers by least squares on its free run, and how far the log determines them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.control.identification.logs import Array, Experiment, Log, likeness
from rulelang.stdlib.control.identification.marquardt import descended
from rulelang.stdlib.control.identification.runs import Grid, Run, Runner
from rulelang.stdlib.digits import digits_within, significant

WILD = 1e3  # an error, in spreads of its output, that stands for a run which has blown up
FINEST = 32  # steps from one row to the next
STRETCHES, FOLDS = 10, 5
FAIR = 0.3  # an error, in spreads, that leaves no doubt that the model explains something
EXACT = 1e-3  # an error, in spreads, that is not worth bettering
TELLING = 200  # readings, with fewer of which a model's errors may look like noise by chance
PULL = 0.01  # of the numbers of a form


class Unknown(NamedTuple):
    """`scale` is a change that would matter. One that is not `is_free` keeps its value."""

    name: str
    value: float
    scale: float = 1.0
    low: float = -np.inf
    high: float = np.inf
    is_free: bool = True
    pull: float = 0.0  # toward 0, as a share of the error: it settles what the log leaves open


@dataclass(frozen=True, eq=False)
class Fit:
    """A model with values for its numbers, over a log."""

    runner: Runner
    log: Log
    unknowns: Sequence[Unknown]
    starts: Sequence[
        Unknown
    ] = ()  # shifts of the starting state, for one experiment after another; none if it is known
    fineness: int = 1  # steps from one row to the next

    @property
    def numbers(self) -> Array:
        return np.array([each.value for each in self.unknowns])

    @cached_property
    def runs(self) -> list[Run]:
        return self._runs(np.array([each.value for each in (*self.unknowns, *self.starts)]))

    @cached_property
    def outputs(self) -> Array:
        return np.vstack([each.outputs for each in self.runs])

    @cached_property
    def error(self) -> float:
        """The root mean square, in spreads of the outputs."""
        return float(np.sqrt(np.mean(self._errors(self.runs) ** 2)))

    def with_values(self, values: Iterable[float]) -> "Fit":
        return replace(self, unknowns=_valued(self.unknowns, values))

    def rounded(self) -> "Fit":
        """To six digits, or more for a number whose last digits matter, as those of a huge offset do."""
        widths = np.array([each.scale for each in self.unknowns], float)  # changes that move the outputs by a spread
        if len(self._free):
            slopes = self._slopes(self.runs, self._scales)[: len(self._free)]
            widths[self._free] /= np.sqrt(np.mean(slopes**2, axis=1)).clip(1e-12)
        return self.with_values(
            significant(x, digits_within(x, width / 10)) for x, width in zip(self.numbers, widths, strict=True)
        )

    def with_starts(self, shift: Sequence[Unknown]) -> "Fit":
        """Each experiment's starting state is to be fitted too."""
        return replace(self, starts=list(shift) * len(self.log.experiments))

    def improved(self, evaluations: int, tolerance: float = 1e-4) -> "Fit":
        every = [*self.unknowns, *self.starts]
        if not any(each.is_free for each in every):
            return self
        _, values, scales, lows, highs, is_free, pulls = map(np.array, zip(*every, strict=True))
        scales, pulls = scales[is_free], pulls[is_free] * min(self.error, 0.1) * np.sqrt(len(self._readings))
        start = values[is_free] / scales
        last = {start.tobytes(): self.runs}

        def runs(point: Array) -> list[Run]:
            if (key := point.tobytes()) not in last:
                values[is_free] = point * scales
                last.clear()
                last[key] = self._runs(values.copy())
            return last[key]

        with np.errstate(all="ignore"):
            point = descended(
                lambda x: self._errors(runs(x)),
                lambda x: self._slopes(runs(x), scales),
                start,
                (lows[is_free] / scales, highs[is_free] / scales),
                pulls,
                evaluations,
                tolerance,
            )
        if point is start:
            return self
        values[is_free] = point * scales
        fitted = _valued(every, values)
        fit = replace(self, unknowns=fitted[: len(self.unknowns)], starts=fitted[len(self.unknowns) :])
        vars(fit).update(_grids=self._grids, runs=runs(point))  # These are at hand already.
        return fit

    def converged(self, evaluations: int = 60) -> "Fit":
        """Fitted with steps so short that halving them changes nothing, lest it lean on the errors of integration."""
        tolerance = max(1e-6, 1e-3 * self.memory / len(self._readings))  # A thirtieth of a standard error gains this.
        fit = self.improved(evaluations, tolerance)
        while (finer := fit.refined()) is not fit:
            fit = finer.improved(evaluations // 2, tolerance)
        return fit

    def refined(self) -> "Fit":
        """With half the step, if that matters."""
        if self.runner.dynamics.period or self.fineness >= FINEST:
            return self
        finer = replace(self, fineness=2 * self.fineness)
        change = np.sqrt(np.mean((finer._errors(finer.runs) - self._errors(self.runs)) ** 2))
        return self if change < max(0.03 * self.error, 1e-4) and self.error < 10 else finer

    @cached_property
    def held_out(self) -> Array:
        """The mean squared error on each stretch of the log, when fitted without that stretch's outputs."""
        stretches, outputs = self.log.stretches(STRETCHES), self.outputs.copy()
        for fold in range(FOLDS):
            rows = (stretches % FOLDS == fold) & (stretches >= 0)
            outputs[rows] = replace(self, log=self.log.hiding(rows)).improved(10, 1e-3).outputs[rows]
        squares = np.where(self._is_read, _bounded((outputs - self.log.outputs) / self.log.spreads), 0.0) ** 2
        sums, counts = np.bincount(stretches + 1, squares.mean(axis=1)), np.bincount(stretches + 1).clip(1)
        return np.asarray(sums / counts)[1:]

    def standard_errors(self, gradients: Array, redundant: int = 0) -> Array:
        """Of quantities, each with its gradient by the free numbers. It is huge for one that the log leaves open.

        Each output has its own noise, and errors that last for many rows count as fewer readings. `redundant` numbers
        only choose the units of hidden states. So many are taken as given, and what reads only those gets NaN.
        """
        from scipy.linalg import qr

        scales, count = self._scales, len(self._free)
        slopes, kept = self._slopes(self.runs, scales).T, np.arange(len(scales))
        if redundant:
            flattest = np.linalg.svd(slopes, full_matrices=False)[2][-redundant:, :count]
            kept = np.delete(kept, qr(flattest, pivoting=True)[2][:redundant])
        shares, sizes, directions = np.linalg.svd(slopes[:, kept], full_matrices=False)
        outputs = self._readings // len(self.log)  # of each reading
        freedoms = np.bincount(outputs, 1 - (shares**2).sum(axis=1)).clip(1)
        variances = (np.bincount(outputs, self._errors(self.runs) ** 2) / freedoms).clip(1e-12)
        variances *= [_memory(self._packed_errors[:, [each]]) for each in range(len(variances))]
        moves = (np.pad(gradients, [(0, 0), (0, len(scales) - count)]) * scales)[:, kept]
        along = directions @ moves.T
        # The log may leave numbers open and yet fix a gain. Its gradient has only rounding along those directions.
        along[abs(along) < 1e-5 * np.linalg.norm(along, axis=0)] = 0
        found = np.sqrt(variances[outputs] @ (shares @ (along / sizes.clip(1e-12)[:, None])) ** 2)
        return np.where(moves.any(axis=1) | ~gradients.any(axis=1), found, np.nan)

    @cached_property
    def memory(self) -> float:
        """For how many readings an error lasts: its integrated autocorrelation time."""
        return _memory(self._packed_errors)

    @cached_property
    def _packed_errors(self) -> Array:
        """The gaps go to the end, or an output that is read in every second row would never be like its last."""
        errors = np.where(self._is_read, _bounded((self.outputs - self.log.outputs) / self.log.spreads), np.nan)
        return np.take_along_axis(errors, np.argsort(~self._is_read, axis=0, kind="stable"), axis=0)

    @cached_property
    def leaves_only_noise(self) -> bool:
        """Its errors are small, and at no lag like a constant, an input or themselves. No numbers could do much better."""
        if not (self.error < FAIR / 2 and self.memory <= 1):
            return False
        errors, width = np.nan_to_num(self.outputs - self.log.outputs), self.outputs.shape[1]
        inputs = self.log.inputs
        moves = np.diff(inputs, axis=0, prepend=inputs[:1])  # A missing quick lag shows just after these.
        causes = np.column_stack([errors, inputs - inputs.mean(axis=0), moves, np.ones(len(errors))])
        spectra = np.fft.rfft(causes, 2 * len(causes), axis=0)
        products = np.fft.irfft(spectra[:, :width, None] * spectra[:, None].conj(), axis=0)
        products[0, :, :width] = 0  # Without a lag, even noise is like itself.
        sizes, counts = np.linalg.norm(causes, axis=0), np.full(causes.shape[1], len(causes))
        counts[:width] = self._is_read.sum(axis=0).clip(1)
        by_chance = np.outer(sizes[:width], sizes / np.sqrt(counts))  # their spread
        return bool(np.all(abs(products) <= 4 * by_chance))

    @property
    def is_final(self) -> bool:
        """No form could do much better. Whatever a slow model lacks is slow too, so it would not pass for noise."""
        if self.error < EXACT:
            return True
        read = [column[is_read, None] for column, is_read in zip(self.outputs.T, self._is_read.T, strict=True)]
        return all(len(each) >= TELLING and likeness(each, 1)[0] > 0.9 for each in read) and self.leaves_only_noise

    @cached_property
    def is_fragile(self) -> bool:
        """Whether the fit may have balanced an unstable mode, for this log only.

        Then a change of the starting state grows, or the same inputs in reverse order send it far out of the log.
        """
        backward = Log([replace(each, inputs=each.inputs[::-1]) for each in self.log.experiments])
        lows, highs = self.outputs.min(axis=0), self.outputs.max(axis=0)
        outputs, reach = replace(self, log=backward).outputs, 2 * np.maximum(highs - lows, self.log.spreads)
        if not np.all((lows - reach <= outputs) & (outputs <= highs + reach)):
            return True
        run = max(self.runs, key=lambda each: len(each.outputs))
        with np.errstate(all="ignore"):
            effects = abs(self.runner.slopes(run, self._free[:0])) / self.log.spreads[:, None]
        early, late = (each.max(initial=0.0) for each in np.array_split(effects, 2, axis=2))
        return bool(late > 10 * early)

    def stands_out(self) -> bool:
        """Whether it explains more of the log than its numbers would of mere noise, by Schwarz's criterion."""
        readings = self._is_read.sum() / self.memory
        gain = -2 * readings * np.log(max(self.error, 1e-9))
        return bool(self.error < FAIR or gain > 2 * min(len(self._free), 8) * np.log(max(readings, 8)))

    def free_run(self, log: Log, shift: Sequence[Unknown], is_own_log: bool = True) -> Array:
        """The outputs over another log. The rows from which each starting state was found are NaN.

        If the model's log is not one that it was fitted to, only that log's inputs are read.
        """
        parts, unit = [], self.log.spreads * np.clip(self.error, 1e-6, 0.05) if is_own_log else None
        for each in log.experiments:
            count = each.opening
            fit = replace(self._started(each.first(max(count, 1)), shift if count else (), unit), log=Log([each]))
            while (finer := fit._steadier()) is not fit:
                fit = finer
            parts.append(np.where(np.isfinite(fit.outputs), fit.outputs, np.inf))
            parts[-1][:count] = np.nan
        return np.vstack(parts)

    def _steadier(self) -> "Fit":
        """As `refined`, but without a look at the log's outputs."""
        if self.runner.dynamics.period or self.fineness >= FINEST:
            return self
        finer = replace(self, fineness=2 * self.fineness)
        return self if np.all(abs(finer.outputs - self.outputs) <= 2e-3 * np.ptp(finer.outputs, axis=0)) else finer

    def _started(self, opening: Experiment, shift: Sequence[Unknown], noise: Array | None) -> "Fit":
        """With the starting state that explains these rows, and is most like the states in its own log."""
        fit = replace(self, log=Log([opening]), starts=(), fineness=2 * self.fineness)
        is_read, moved = ~np.isnan(opening.outputs), np.flatnonzero([each.is_free for each in shift])
        if not (is_read.any() and len(moved)):
            return fit
        states = np.vstack([each.states for each in self.runs])
        usual, spread = np.nanmean(states, axis=0), np.nanstd(states, axis=0)
        spread = np.maximum(3 * spread, [0.05 * each.scale for each in shift])[moved]
        unit = 0.01 * fit.log.spreads if noise is None else noise
        grid, numbers, given = fit._grids[0], self.numbers, fit.runs[0].states[0]

        def run(point: Array) -> Run:
            change = np.zeros(len(shift))
            change[moved] = (usual - given)[moved] + point * spread
            return self.runner.run(numbers, change, grid)

        def errors(point: Array) -> Array:
            return np.nan_to_num((run(point).outputs - opening.outputs) / unit, nan=1e9).T[is_read.T]

        def cost(point: Array) -> float:
            return float((errors(point) ** 2).sum() + point @ point)

        def slopes(point: Array) -> Array:
            found = self.runner.slopes(run(point), moved[:0])[moved] / unit[:, None]
            return np.asarray(found[:, is_read.T] * spread[:, None])

        visited = np.nan_to_num((np.vstack([given, states[:: len(states) // 30 + 1]]) - usual)[:, moved] / spread)
        with np.errstate(all="ignore"):
            likely, ones = sorted(visited, key=cost)[:3], np.ones(len(moved))
            best = min(
                (descended(errors, slopes, x, (-np.inf * ones, np.inf * ones), ones, 30, 1e-8) for x in likely),
                key=cost,
            )
        return replace(fit, starts=_valued(shift, np.nan_to_num(run(best).states[0] - given)))

    @cached_property
    def _grids(self) -> list[Grid]:
        period = self.runner.dynamics.period
        return [Grid.of(each, self.log.interval / self.fineness, period) for each in self.log.experiments]

    @cached_property
    def _free(self) -> NDArray[np.intp]:
        return np.flatnonzero([each.is_free for each in self.unknowns])

    @property
    def _scales(self) -> Array:
        return np.array([each.scale for each in (*self.unknowns, *self.starts) if each.is_free])

    @cached_property
    def _is_read(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.log.outputs)

    @cached_property
    def _readings(self) -> NDArray[np.intp]:
        """Their places among the cells, for one output after another."""
        return np.flatnonzero(self._is_read.T)

    def _runs(self, values: Array) -> list[Run]:
        numbers, shifts = values[: len(self.unknowns)], values[len(self.unknowns) :]
        shape = (len(self._grids), self.runner.dynamics.order)
        shifts = shifts.reshape(shape) if self.starts else np.zeros(shape)
        return [self.runner.run(numbers, shift, grid) for shift, grid in zip(shifts, self._grids, strict=True)]

    def _errors(self, runs: Sequence[Run]) -> Array:
        with np.errstate(all="ignore"):
            errors = (np.vstack([each.outputs for each in runs]) - self.log.outputs) / self.log.spreads
        return _bounded(errors.T.take(self._readings))

    def _slopes(self, runs: Sequence[Run], scales: Array) -> Array:
        """Of the errors. There is a row for each number that is free, and it is for a change of that number's scale."""
        count, order = len(self._free), self.runner.dynamics.order
        with np.errstate(all="ignore"):
            parts = [self.runner.slopes(each, self._free) for each in runs]
        slopes = parts[0][: count + len(self.starts)]
        if len(parts) > 1:
            slopes, row = np.zeros((count + len(self.starts), *self.log.outputs.T.shape)), 0
            for place, own in enumerate(parts):
                rows, row = slice(row, row + own.shape[2]), row + own.shape[2]
                slopes[:count, :, rows] = own[:count]
                if self.starts:
                    slopes[count + place * order : count + (place + 1) * order, :, rows] = own[count:]
        if len(slopes) > len(scales):
            slopes = slopes[[True] * count + [each.is_free for each in self.starts]]
        slopes = (slopes * np.outer(scales, 1 / self.log.spreads)[:, :, None]).reshape(len(scales), -1)
        return slopes if len(self._readings) == slopes.shape[1] else slopes.take(self._readings, axis=1)


def best_of(starts: Iterable[Fit], kept: int = 1, trial: int = 12) -> list[Fit]:
    """Each start gets a short trial, until one leaves only noise. The better ones go on, and the best comes first."""
    tried: list[Fit] = []
    for start in starts:
        tried = sorted([*tried, start.improved(trial, 1e-3)], key=lambda each: each.error)
        if tried[0].leaves_only_noise:
            return [tried[0].improved(40)]
    return sorted((each.improved(40) for each in tried[: kept + 1]), key=lambda each: each.error)[:kept]


def raced(starts: Iterable[Fit]) -> Fit:
    """The best by successive halving: all take a few steps, and the better half take twice as many more."""
    fits, steps = list(starts), 3
    while len(fits) > 1:
        fits = sorted((each.improved(steps, 1e-3) for each in fits), key=lambda each: each.error)[: len(fits) // 2]
        steps *= 2
    return fits[0].improved(40, 1e-3)


def simplest(fits: Sequence[Fit]) -> Fit:
    """The first whose held-out error is within 3% of the least, or within a standard error of it."""
    fits = [each for each in fits if not each.is_fragile] or fits
    if len(fits) == 1:
        return fits[0]
    best = min((each.held_out for each in fits), key=np.mean)

    def is_as_good(fit: Fit) -> bool:
        excess = fit.held_out - best
        return bool(excess.mean() <= max(0.06 * best.mean(), excess.std() / np.sqrt(len(excess)), EXACT**2))

    return next(filter(is_as_good, fits))


def with_likely_start(fit: Fit, shift: Sequence[Unknown]) -> Fit:
    """The starting state is fitted only if the log speaks for that, since in a step test it would blur the gain."""
    if not (count := sum(each.is_free for each in shift) * len(fit.log.experiments)):
        return fit
    free = fit.with_starts(shift).improved(40)
    return free if pays(count, max(fit.error, 1e-9) / max(free.error, 1e-9), free) else fit


def pays(count: int, ratio: float, fit: Fit) -> bool:
    """Whether so many more numbers are worth an error that is smaller by this ratio, by Schwarz's criterion.

    Errors that last for many rows, as those of `fit` do, count as fewer readings.
    """
    readings = np.count_nonzero(~np.isnan(fit.log.outputs)) / fit.memory
    return bool(readings * 2 * np.log(ratio) > max(count, 1) * np.log(max(readings, 8)))


def _memory(errors: Array) -> float:
    centred = np.nan_to_num(errors - np.nanmean(errors, axis=0))
    lags = max(min(len(errors) // 4, 2000), 1)
    size = 2 ** (len(errors) + lags).bit_length()
    products = np.fft.irfft(abs(np.fft.rfft(centred, size, axis=0)) ** 2, axis=0)[:lags]
    alike = (products[1:] / np.where(products[0] > 0, products[0], 1.0)).mean(axis=1)
    return float(1 + 2 * alike[np.logical_and.accumulate(alike > 0.05)].sum())


def _valued(unknowns: Sequence[Unknown], values: Iterable[float]) -> list[Unknown]:
    pairs = zip(unknowns, values, strict=True)
    return [Unknown(each.name, float(min(max(value, each.low), each.high)), *each[2:]) for each, value in pairs]


def _bounded(errors: Array) -> Array:
    return np.where(abs(errors) < WILD, errors, WILD)
