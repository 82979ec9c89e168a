"""Finding a linear state-space model, of the least order that the log speaks for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from rulelang.backends.kernel import Engine
from rulelang.stdlib.control.identification.compiled import CompiledRunner
from rulelang.stdlib.control.identification.fits import EXACT, PULL, Fit, Unknown, pays, raced
from rulelang.stdlib.control.identification.forms import LocalModels, Scaling
from rulelang.stdlib.control.identification.linear import LinearRunner
from rulelang.stdlib.control.identification.logs import Array
from rulelang.stdlib.control.identification.runs import Runner
from rulelang.stdlib.control.identification.subspace import HORIZON, Subspace
from rulelang.stdlib.digits import significant

MOST_HIDDEN = 3  # states beside the output, and one more for each further output


class StateSearch:
    """It takes its scale of time and its dead times from a fit of first-order lags."""

    def __init__(self, first_order: Fit, engine: Engine) -> None:
        self.first_order, self.log, self.engine = first_order, first_order.log, engine
        self.orders = range(width := self.log.outputs.shape[1], 2 * width + MOST_HIDDEN)
        self._runners: dict[tuple[int, int, bool], Runner] = {}
        self._lates: dict[int, Fit] = {}

    @cached_property
    def scaling(self) -> Scaling:
        log = self.log
        lags = self.first_order.numbers[log.outputs.shape[1] + 1 :: 3]
        time = np.clip(np.median(lags), 2 * log.interval, max(log.duration / 10, 2 * log.interval))
        sides = [(log.inputs.mean(axis=0), log.input_spreads), (np.nanmean(log.outputs, axis=0), log.spreads)]
        parts = []
        for centres, spreads in sides:
            places = 1 - np.floor(np.log10(spreads)).astype(int)
            parts += [tuple(map(round, centres.tolist(), places.tolist())), tuple(significant(x, 2) for x in spreads)]
        return Scaling(parts[0], parts[1], parts[2], parts[3], significant(time, 2))

    def local(self, order: int, rules: int, given: Mapping[str, Unknown], like: Fit | None = None) -> Fit:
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
        if like:
            known = like.runner.dynamics.order
            added = [Unknown("", 0.0, pull=PULL)] * (order - known)
            starts = [x for at in range(0, len(like.starts), known) for x in (*like.starts[at : at + known], *added)]
            return replace(fit, starts=starts, fineness=like.fineness)
        centres, spreads, starts = self.scaling.output_centres, self.scaling.output_spreads, []
        for each in self.log.experiments:
            first = np.nan_to_num(
                (each.outputs[np.isnan(each.outputs).argmin(axis=0), range(model.width)] - centres) / spreads
            )
            starts += [Unknown("", x, pull=PULL) for x in (*first, *[0.0] * (order - model.width))]
        return replace(fit, starts=starts)

    @cached_property
    def linears(self) -> list[Fit]:
        """Of rising order, until only noise is left or a state is wasted."""
        fits = [self.of_order(self.orders[0])]
        for order in self.orders[1:]:
            if (last := fits[-1]).is_final:
                break
            # A resonance takes two states, and one of them alone may gain nothing.
            if _plainest(fits) is not last and all(each.error > 0.9 * last.error for each in self._estimated(order)):
                break
            fits.append(self.of_order(order))
        return fits

    def of_order(self, order: int) -> Fit:
        """With no dead times, unless they take away a good part of the error, or more than chance would."""
        late = self._late(order)
        given = {name: each for name, each in named(late).items() if name not in self.delays}
        # The pull toward 0 is a share of the error at the start, so the second fit has less of it.
        prompt = self.local(order, 0, given, late).improved(8, 1e-3).improved(15, 1e-3)
        ratio, clear = max(prompt.error, 1e-9) / max(late.error, 1e-9), 1.1 if order > self.orders[0] else 1.05
        is_needed = prompt.error > EXACT / 10 and (ratio > clear or pays(len(self.delays), ratio, prompt))
        return late if is_needed else prompt

    def _late(self, order: int) -> Fit:
        """The best with dead times, from a subspace and from the one of the order below."""
        if order not in self._lates:
            starts = self._with_state(self._late(order - 1)) if order > self.orders[0] else [self._from_lags()]
            self._lates[order] = raced([*starts, *self._estimated(order)[:1]])
        return self._lates[order]

    def _from_lags(self) -> Fit:
        gains, all_lags, _ = self._paths
        values: dict[str, float] = {}
        for i, (row, lags) in enumerate(zip(gains, all_lags, strict=True), 1):
            rate = self.scaling.time / max(lags[abs(row).argmax()], self.log.interval)
            values |= {f"x{i}_x{i}": -rate} | {f"x{i}_u{j}": rate * gain for j, gain in enumerate(row, 1)}
        return self.local(len(gains), 0, _unknowns(values) | self.delays)

    @cached_property
    def _subspaces(self) -> list[tuple[dict[str, Unknown], Subspace]]:
        """The first order's dead times stand for the lags that it lacks too, so the true ones may be far shorter."""
        found = []
        for share, reach in ((0.0, 1), (0.5, 2), (0.75, 1), (0.9, 1)):
            delays = {name: each._replace(value=share * each.value) for name, each in self.delays.items()}
            step = max(self.log.interval, min(reach * self.scaling.time, self.log.duration / 4) / HORIZON)
            found.append((delays, Subspace(self.log, self.scaling, [each.value for each in delays.values()], step)))
        return found

    def _estimated(self, order: int) -> list[Fit]:
        """Starts from the subspaces, the best first."""
        names = [each for each in LocalModels(self.scaling, order, 0).names if each[0] == "x"]
        fits = [
            self.local(order, 0, _unknowns(dict(zip(names, rates.flat, strict=True))) | delays)
            for delays, subspace in self._subspaces
            if (rates := subspace.rates(order)) is not None
        ]
        return sorted(fits, key=lambda each: each.error)

    @property
    def _paths(self) -> Array:
        """The first order's scaled gains, time constants and dead times, each by output and input."""
        width, scaling = self.log.outputs.shape[1], self.scaling
        paths = self.first_order.numbers[width:].reshape(width, -1, 3).transpose(2, 0, 1)
        paths[0] *= np.outer(1 / np.array(scaling.output_spreads), scaling.input_spreads)
        return paths

    @cached_property
    def delays(self) -> dict[str, Unknown]:
        """For each input, that of its strongest path."""
        gains, _, every = self._paths
        delays = every[abs(gains).argmax(axis=0), range(gains.shape[1])]
        names = (f"dead_time{j + 1}" for j in range(len(delays)))
        scale, longest = self.scaling.time / 2, self.log.duration / 2
        return {name: Unknown(name, each, scale, 0.0, longest) for name, each in zip(names, delays, strict=True)}

    def _with_state(self, fit: Fit) -> list[Fit]:
        """Two starts with one more state: a slow lag that does nothing yet, and a quick one in front of an input."""
        model = fit.runner.dynamics
        assert isinstance(model, LocalModels)
        given, order, time = named(fit), model.order + 1, self.scaling.time
        new, inputs, quick = f"x{order}", model.signals[model.order :], []
        for signal, rate in product(inputs, {min(each, time / self.log.interval) for each in (2.0, 6.0)}):
            values = {f"{new}_{new}": -rate, f"{new}_{signal}": rate}
            for x in model.signals[: model.order]:
                values |= {f"{x}_{new}": given[f"{x}_{signal}"].value, f"{x}_{signal}": 0.0}
            delay = given[f"dead_time{signal[1:]}"]
            shorter = delay._replace(value=max(delay.value - time / rate, delay.value / 3))
            quick.append(self.local(order, 0, given | _unknowns(values) | {delay.name: shorter}, fit))
        slow = {f"{new}_{new}": -0.4} | {f"{new}_{each}": 0.4 for each in inputs}
        return [self.local(order, 0, given | _unknowns(slow), fit), min(quick, key=lambda each: each.error)]

    @cached_property
    def linear(self) -> Fit:
        return _plainest(self.linears)


def _plainest(fits: Sequence[Fit]) -> Fit:
    """Of linear fits of rising order. More states must take away 3% of the error, and more than chance would.

    Held-out stretches can't tell. Where the plant is not linear, a slow mode can mimic this log's errors all along it.
    """
    best, *others = [each for each in fits if not each.is_fragile] or fits
    for fit in others:
        if (ratio := _doubted(best) / _doubted(fit)) > 1.03 and pays(complexity(fit) - complexity(best), ratio, best):
            best = fit
    return best


def complexity(fit: Fit) -> int:
    """The numbers that its free run depends on."""
    model = fit.runner.dynamics
    assert isinstance(model, LocalModels)
    redundant = model.redundant({each.name: each.value for each in fit.unknowns})
    return sum(each.is_free for each in (*fit.unknowns, *fit.starts)) - redundant


def _doubted(fit: Fit) -> float:
    """Its error, which counts double if a mode grows within the log. Few plants that are logged do that."""
    model = fit.runner.dynamics
    assert isinstance(model, LocalModels)
    poles = np.linalg.eigvals(model.matrices(fit.numbers[None])[1][0, :, : model.order])
    return max(fit.error, 1e-9) * (2 if poles.real.max() * fit.log.duration > 1 else 1)


def named(fit: Fit) -> dict[str, Unknown]:
    return {each.name: each for each in fit.unknowns}


def _unknowns(values: Mapping[str, float]) -> dict[str, Unknown]:
    return {name: Unknown(name, float(value), pull=PULL) for name, value in values.items()}
