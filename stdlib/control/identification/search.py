"""Finding a plant's numbers from several starts, and the simplest form that predicts held-out stretches of its log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from rulelang.backends.kernel import Engine
from rulelang.stdlib.control.identification.compiled import CompiledRunner
from rulelang.stdlib.control.identification.fits import Fit, Unknown, best_of, with_likely_start
from rulelang.stdlib.control.identification.forms import Lags, LocalModels, Scaling, rounded
from rulelang.stdlib.control.identification.linear import LinearRunner
from rulelang.stdlib.control.identification.logs import Array, Log
from rulelang.stdlib.control.identification.runs import Runner
from rulelang.stdlib.progress import counting
from rulelang.stdlib.threads import single_threaded

FORMS = ("first_order", "second_order", "linear", "fuzzy")
SEARCHED_ROWS = 2000  # a longer log is thinned for the search, and used whole for the last fit
MOST_HIDDEN, MOST_RULES = 3, 5
RULES_TRIED = 8
EXACT = 1e-3  # an error, in spreads, that is not worth bettering
WHITE = 1.2  # errors that last for fewer rows than this look like noise, which no model predicts
PULL = 0.01


@dataclass(frozen=True)
class Identified:
    fit: Fit
    shift: Sequence[Unknown]  # of the starting state
    form: str = ""
    compared: Sequence[tuple[str, float]] = ()  # each form's held-out error, in spreads of the outputs


@single_threaded()
def fit_equations(given: Fit, shift: Sequence[Unknown], generator: np.random.Generator) -> Identified:
    """From the written values, and from the best of many drawn within the ranges."""
    fit = replace(given, log=given.log.thinned(SEARCHED_ROWS), fineness=2)
    while fit.error > 10 and (finer := fit.refined()) is not fit and finer.fineness <= 16:
        fit = finer  # The equations may be too fast for the step.
    fit = fit if fit.error <= 10 else replace(fit, fineness=2)

    def starts() -> Iterator[Fit]:
        yield fit
        drawn = [fit.with_values(_drawn(each, generator) for each in fit.unknowns) for _ in range(100)]
        yield from sorted(drawn, key=lambda each: each.error)[:7]

    best = min((with_likely_start(each, shift) for each in best_of(starts(), 3, 20)), key=lambda each: each.error)
    return Identified(replace(best, log=given.log).converged(), shift)


def _drawn(unknown: Unknown, generator: np.random.Generator) -> float:
    low, high = unknown.low, unknown.high
    if not unknown.is_free:
        return unknown.value
    if not np.isfinite(high - low):
        return float(unknown.value + unknown.scale * generator.normal())
    return float(low * (high / low) ** generator.random() if low > 0 else generator.uniform(low, high))


@single_threaded()
def fit_form(log: Log, form: str | None, names: Sequence[Sequence[str]], engine: Engine, seed: int) -> Identified:
    """`names` are those of the numbers of `Lags`, of the first order and of the second."""
    search = _Search(log.thinned(SEARCHED_ROWS), names, engine, np.random.default_rng(seed))
    fits: dict[str, Fit] = {}
    for each in counting("form", [form] if form else FORMS):
        if not any(fit.error < EXACT for fit in fits.values()):
            fits[each] = getattr(search, each)
    fit = simplest(list(fits.values()))
    form = next(name for name, each in fits.items() if each is fit)
    compared = [(name, float(np.sqrt(each.held_out.mean()))) for name, each in fits.items() if len(fits) > 1]
    fit = replace(fit, log=log).converged()
    # The search only ever nears a bound, and a dead time that is all but 0 would slow every simulation.
    delays = {tap.delay for tap in fit.runner.dynamics.taps}
    fit = fit.with_values(0.0 if at in delays and x < 0.01 * log.interval else x for at, x in enumerate(fit.numbers))
    return Identified(_resting_within_log(fit), search.shift(fit), form, compared)


def _resting_within_log(fit: Fit) -> Fit:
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
    rests = rounded(model.rests + moves, 6)
    moved = replace(fit, runner=LinearRunner(replace(model, rests=rests)))
    return moved.with_values([*(offsets + gains @ np.subtract(rests, model.rests)), *paths])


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


class _Search:
    """Each form starts from the one before it."""

    def __init__(
        self, log: Log, names: Sequence[Sequence[str]], engine: Engine, generator: np.random.Generator
    ) -> None:
        self.log, self.names, self.engine, self.generator = log, names, engine, generator
        self.input_spreads = np.array([each.std() or abs(each[0]) or 1.0 for each in log.inputs.T])
        self.rests = tuple(log.inputs[0].tolist())
        self._runners: dict[tuple[int, int, bool], Runner] = {}

    def shift(self, fit: Fit) -> list[Unknown]:
        model = fit.runner.dynamics
        scales = (
            np.repeat(self.log.spreads, model.order // model.width) if isinstance(model, Lags) else [1] * model.order
        )
        return [Unknown("", 0.0, each, pull=PULL) for each in scales]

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
        every = zip(moved.with_starts(self.shift(best)).starts, values, strict=True)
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
            units = np.outer(log.spreads, 1 / self.input_spreads).flat
            for unit, (gain, lag, delay, *damping) in zip(units, paths, strict=True):
                unknowns += [
                    Unknown("", gain, max(unit, abs(gain))),
                    Unknown("", lag, lag, log.interval / 4, 1000 * log.duration),
                    Unknown("", delay, max(min(lag, log.duration / 20), log.interval), 0.0, log.duration / 2),
                    *(Unknown("", each, 1.0, 0.0, 20.0) for each in damping),
                ]
            named = [each._replace(name=name) for each, name in zip(unknowns, self.names[degree - 1], strict=True)]
            fits.append(Fit(runner, log, named, fineness=2))
        shift = self.shift(fits[0])
        return min((with_likely_start(each, shift) for each in best_of(fits, 2)), key=lambda each: each.error)

    @cached_property
    def scaling(self) -> Scaling:
        log = self.log
        lags = self.first_order.numbers[log.outputs.shape[1] + 1 :: 3]
        time = np.clip(np.median(lags), 2 * log.interval, max(log.duration / 10, 2 * log.interval))
        sides = [(log.inputs.mean(axis=0), self.input_spreads), (np.nanmean(log.outputs, axis=0), log.spreads)]
        parts = []
        for centres, spreads in sides:
            places = 1 - np.floor(np.log10(spreads)).astype(int)
            parts += [tuple(map(round, centres.tolist(), places.tolist())), rounded(spreads, 2)]
        return Scaling(parts[0], parts[1], parts[2], parts[3], *rounded([time], 2))

    def _local(self, order: int, rules: int, given: Mapping[str, Unknown], like: Fit | None = None) -> Fit:
        """Numbers that are not given start at 0. Of those, the ones in rules stay there."""
        is_linear = not rules and all(np.isinf(x.value) for name, x in given.items() if name[0] in "fc")
        if (key := (order, rules, is_linear)) not in self._runners:
            new = LocalModels(self.scaling, order, rules)
            self._runners[key] = LinearRunner(new) if is_linear else CompiledRunner(new, self.engine)
        runner = self._runners[key]
        model = runner.dynamics
        assert isinstance(model, LocalModels)
        idle = {"f": -np.inf, "c": np.inf}  # a floor and a ceiling
        unknowns = [
            given.get(name) or Unknown(name, idle.get(name[0], 0.0), is_free=name[0] == "x", pull=PULL)
            for name in model.names
        ]
        fit = Fit(runner, self.log, unknowns)
        if like and like.runner.dynamics.order == order:
            return replace(fit, starts=like.starts, fineness=like.fineness)
        centres, spreads, starts = self.scaling.output_centres, self.scaling.output_spreads, []
        for each in self.log.experiments:
            first = np.nan_to_num(
                (each.outputs[np.isnan(each.outputs).argmin(axis=0), range(model.width)] - centres) / spreads
            )
            starts += [Unknown("", x, pull=PULL) for x in (*first, *[0.0] * (order - model.width))]
        return replace(fit, starts=starts)

    @cached_property
    def _linears(self) -> list[Fit]:
        """Of rising order."""
        scaling, width = self.scaling, self.log.outputs.shape[1]
        gains, all_lags, _ = self._paths
        values: dict[str, float] = {}
        for i, (row, lags) in enumerate(zip(gains, all_lags, strict=True), 1):
            rate = scaling.time / max(lags[abs(row).argmax()], self.log.interval)
            values |= {f"x{i}_x{i}": -rate} | {f"x{i}_u{j}": rate * gain for j, gain in enumerate(row, 1)}
        prompt = self._local(width, 0, _unknowns(values)).improved(30)
        late = self._local(width, 0, _unknowns(values) | self._delays).improved(30)
        fits = [late if late.error < 0.95 * prompt.error else prompt]
        for _ in range(MOST_HIDDEN + width - 1):
            (prompt,), (late,) = best_of(self._with_state(prompt)), best_of(self._with_state(late))
            fits.append(late if late.error < 0.9 * prompt.error else prompt)
            if (len(fits) > 2 or fits[-2].memory < WHITE) and fits[-1].error > 0.95 * fits[-2].error:
                break
        return fits

    @property
    def _paths(self) -> Array:
        """The first order's scaled gains, time constants and dead times, each by output and input."""
        width, scaling = self.log.outputs.shape[1], self.scaling
        paths = self.first_order.numbers[width:].reshape(width, -1, 3).transpose(2, 0, 1)
        paths[0] *= np.outer(1 / np.array(scaling.output_spreads), scaling.input_spreads)
        return paths

    @property
    def _delays(self) -> dict[str, Unknown]:
        """For each input, that of its strongest path."""
        gains, _, every = self._paths
        delays = every[abs(gains).argmax(axis=0), range(gains.shape[1])]
        names = (f"dead_time{j + 1}" for j in range(len(delays)))
        scale, longest = self.scaling.time / 2, self.log.duration / 2
        return {name: Unknown(name, each, scale, 0.0, longest) for name, each in zip(names, delays, strict=True)}

    def _with_state(self, fit: Fit) -> Iterator[Fit]:
        """Starts with one more state: a lag in front of an input, or one that follows a state or an input."""
        model = fit.runner.dynamics
        assert isinstance(model, LocalModels)
        given, new = _named(fit), f"x{model.order + 1}"
        fastest = self.scaling.time / self.log.interval
        for signal in model.signals[: model.width] + model.signals[model.order :]:
            for rate in (0.4, min(2.0, fastest), min(6.0, fastest)):
                values = {f"{new}_{new}": -rate, f"{new}_{signal}": rate}
                for x in model.signals[: model.order]:
                    is_in_front = signal[0] == "u" and rate > 1
                    moved = given[f"{x}_{signal}"].value if is_in_front else 0.3 * self.generator.normal()
                    values |= {f"{x}_{new}": moved, f"{x}_{signal}": given[f"{x}_{signal}"].value - moved}
                shorter = {
                    name: each._replace(value=max(each.value - self.scaling.time / rate, each.value / 3))
                    for name, each in given.items()
                    if name == f"dead_time{signal[1:]}" and signal[0] == "u" and rate > 1
                }
                yield self._local(model.order + 1, 0, given | _unknowns(values) | shorter)

    @cached_property
    def linear(self) -> Fit:
        return simplest(self._linears)

    @cached_property
    def fuzzy(self) -> Fit:
        """Rules are added one at a time, until two in a row have not paid, or one has not and only noise is left."""
        fits = [self.linear]
        roots = self._linears
        if limits := self._saturation():
            limited = [self._local(x.runner.dynamics.order, 0, _named(x) | limits, x).improved(40) for x in roots]
            fits.append(simplest(limited))
            roots = limited if simplest(fits) is fits[1] else roots
        # A linear fit can't tell a missing state from a missing rule, so other orders are tried too.
        first = simplest(fits).runner.dynamics.order - roots[0].runner.dynamics.order
        lines, misses = [[each] for each in roots[: first + 1 + (simplest(fits).memory >= WHITE)]], 0
        while (
            misses < 1 + (simplest(fits).memory >= WHITE)
            and fits[-1].error > EXACT
            and _rules(lines[0][0]) < MOST_RULES
        ):
            best = min(each.held_out.mean() for each in fits)
            lines = [self._grown(each) for each in lines]
            leader = min(each[0].held_out.mean() for each in lines)
            fits += [each[0] for each in lines]
            misses = 0 if leader < 0.9 * best else misses + 1
            if len(lines) > 2:
                plainest = simplest([each[0] for each in lines])
                kept = sorted(lines, key=lambda each: (each[0] is not plainest, each[0].held_out.mean()))[:2]
                lines = [each for each in lines if each in kept]
            if _rules(lines[0][0]) >= 2:
                lines = [each for each in lines if each[0].held_out.mean() < 2 * leader + EXACT**2]
        return simplest(fits)

    def _grown(self, parents: Sequence[Fit]) -> list[Fit]:
        """The best two with one more rule, the better on held-out stretches first."""
        starts = [each for parent in parents for each in self._with_rule(parent, RULES_TRIED // len(parents))]
        grown = (_refit(self._perhaps_late(each)) for each in best_of(starts, 2))
        return sorted(grown, key=lambda each: (each.is_fragile, each.held_out.mean()))

    def _perhaps_late(self, fit: Fit) -> Fit:
        """A dead time may show only once the first rule has taken away the larger errors."""
        if _rules(fit) > 1 or _named(fit)["dead_time1"].is_free:
            return fit
        late = self._local(fit.runner.dynamics.order, 1, _named(fit) | self._delays, fit).improved(20)
        return late if late.error < 0.9 * fit.error else fit

    def _saturation(self) -> dict[str, Unknown]:
        """The ends of an output's range at which its readings pile up."""
        limits = {}
        for i, column in enumerate(self.log.outputs.T, 1):
            values = column[~np.isnan(column)]
            for name, end in ((f"floor{i}", values.min()), (f"ceiling{i}", values.max())):
                gaps = abs(values - end) / np.ptp(values)
                if np.mean(gaps < 0.01) > max(0.02, np.mean((gaps >= 0.01) & (gaps < 0.03))):
                    limits[name] = Unknown(name, float(np.median(values[gaps < 0.01])), is_free=False)
        return limits

    def _with_rule(self, fit: Fit, count: int) -> list[Fit]:
        """Starts with one more rule, which does nothing yet. They are those that gain most from two steps of fitting."""
        model = fit.runner.dynamics
        assert isinstance(model, LocalModels)
        rule, scaling, starts = f"rule{model.rules + 1}", self.scaling, []
        inputs = (self.log.inputs - scaling.input_centres) / scaling.input_spreads
        columns = [*np.vstack([each.states for each in fit.runs]).T, *inputs.T]
        shapes = [(0.1, 2.0, False), (0.5, 0.5, False), (0.8, 0.3, False), (0.93, 0.2, False), (0.2, 2.0, True)]
        for (signal, column), side, (share, width, is_full) in product(
            zip(model.signals, columns, strict=True), (1.0, -1.0), shapes
        ):
            spread, (low, edge, high) = column.std(), np.quantile(side * column, [0, share, 1])
            if not (spread > 0 and edge < high) or (is_full and side < 0):
                continue
            slopes = ["", *(f"_{each}" for each in model.signals if each != signal and is_full)]
            new = [
                Unknown(f"{rule}_on_{signal}", side, is_free=False),
                Unknown(f"{rule}_edge", edge, spread, low - spread, high),
                Unknown(f"{rule}_width", width * spread, spread, 0.1 * spread, 6 * spread),
                *(Unknown(f"{rule}_x{i}{each}", 0.0, pull=PULL) for i in model.states for each in slopes),
            ]
            starts.append(self._local(model.order, model.rules + 1, _named(fit) | {x.name: x for x in new}, fit))
        return sorted((each.improved(3) for each in starts), key=lambda each: each.error)[:count]


def _refit(fit: Fit) -> Fit:
    return fit if (finer := fit.refined()) is fit else finer.improved(15)


def _rules(fit: Fit) -> int:
    assert isinstance(fit.runner.dynamics, LocalModels)
    return fit.runner.dynamics.rules


def _named(fit: Fit) -> dict[str, Unknown]:
    return {each.name: each for each in fit.unknowns}


def _unknowns(values: Mapping[str, float]) -> dict[str, Unknown]:
    return {name: Unknown(name, float(value), pull=PULL) for name, value in values.items()}
