"""The report of a system that has learned: how well it fits, and what it found, with the uncertainty of that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulelang.blocks.system.forms import level_text, rule_text
from rulelang.stdlib.control.identification.forms import Lags, LocalModels
from rulelang.stdlib.control.identification.logs import Array
from rulelang.stdlib.control.identification.responses import responses
from rulelang.stdlib.control.identification.search import Identified
from rulelang.support.presentation import Grid, Presentation, aligned
from rulelang.support.wording import counted, listing, number_text

LOOSE = 0.15  # A fit is loose if its error is over this share of the output's spread.
LASTING = 8  # Errors that last for more rows than this are not noise.
_OTHERS_FIT = "Other values would fit it as well, so judge the model by its free runs."


@dataclass(frozen=True)
class Estimates:
    found: Identified
    inputs: Sequence[str]
    outputs: Sequence[str]
    data: str

    @cached_property
    def uncertainties(self) -> dict[str, float]:
        """The standard error of each fitted number."""
        fit = self.found.fit
        model = fit.runner.dynamics
        names = [each.name for each in fit.unknowns if each.is_free]
        redundant = model.redundant(self._values) if isinstance(model, LocalModels) else 0
        return dict(zip(names, fit.standard_errors(np.eye(len(names)), redundant).tolist(), strict=True))

    @property
    def undetermined(self) -> list[str]:
        """The numbers whose uncertainty is more than half of their size, and is large enough to matter."""
        unknowns = self.found.fit.unknowns
        return [x.name for x in unknowns if _is_open(x.value, self.uncertainties.get(x.name, 0), x.scale)]

    @property
    def rmse(self) -> Array:
        fit = self.found.fit
        return np.asarray(np.sqrt(np.nanmean((fit.outputs - fit.log.outputs) ** 2, axis=0)))

    @property
    def _values(self) -> dict[str, float]:
        return {each.name: each.value for each in self.found.fit.unknowns}

    @property
    def description(self) -> str:
        model = self.found.fit.runner.dynamics
        if not isinstance(model, LocalModels):
            return self.found.form or "its equations"
        rules = f" and {counted(model.rules, 'rule')}" * (self.found.form == "fuzzy")
        return f"{self.found.form}, with {counted(model.order, 'state')}{rules},"

    def presentation(self) -> Presentation:
        fit = self.found.fit
        yield f"{self.description} fitted to {counted(len(fit.log), 'row')} of `{self.data}`"
        for name, error, spread in zip(self.outputs, self.rmse, fit.log.spreads, strict=True):
            doubt = " That is a poor fit." * bool(error > spread / 2)
            usual = f"The log's standard deviation is {spread:.4g}."
            yield f"Simulated from the logged inputs, `{name}` has an RMSE of {error:.4g}. {usual}{doubt}"
        if LOOSE < fit.error <= 0.5 and fit.memory > LASTING:
            yield (
                "Its errors last too long to be noise, so its numbers may be further out than ± says. "
                "Look in its plot for a drift, a load that was not logged, or a response that it lacks."
            )
        if self.found.compared:
            unit, how = (fit.log.spreads[0], "") if len(self.outputs) == 1 else (1, ", in spreads")
            scores = ", ".join(f"{name} {error * unit:.3g}" for name, error in self.found.compared)
            yield f"RMSE on held-out stretches{how}: {scores}."
        model = fit.runner.dynamics
        yield from self._behaviour(model) if isinstance(model, LocalModels) else self._params()

    def _behaviour(self, model: LocalModels) -> Presentation:
        """The params of a state-space model mean nothing one by one, so this gives what they add up to."""
        fit, values, rows, doubts = self.found.fit, self._values, [], {}
        yield from (rule_text(model, values, each + 1, self.inputs, self.outputs) for each in range(model.rules))
        for i, name in enumerate(self.outputs, 1):
            if ends := [number_text(x) for x in (values[f"floor{i}"], values[f"ceiling{i}"]) if np.isfinite(x)]:
                yield f"`{name}` saturates at {' and '.join(ends)}."
        for each in responses(fit):
            cause, effect = self.inputs[each.input], self.outputs[each.output]
            path, spread = f"{cause} to {effect}", model.scaling.input_spreads[each.input]
            if each.level is not None:
                path += f", at {cause} = {level_text(each.level, spread, 3)}"
            gain = f"{each.gain:.4g}" + ("", " per unit of time", " per unit of time, squared")[each.integrations]
            lags, delay = ", ".join(map(_lag_text, each.poles)) or "-", values[f"dead_time{each.input + 1}"]
            rows.append((path, gain, _error_text(each.gain, each.uncertainty), lags, f"{delay:.3g}"))
            unit = fit.log.spreads[each.output] / spread
            if _is_open(each.gain, each.uncertainty, unit / fit.log.duration**each.integrations):
                doubts[f"`{cause}` to `{effect}`"] = True
        if rows:
            yield Grid(
                "", ("a small step from rest" * bool(model.rules), "gain", "±", "time constants", "dead time"), rows
            )
        else:
            yield "With steady inputs, it does not come to rest within the range of the log, so it has no gain to show."
        if doubts:
            yield f"The log can't determine the gain from {', or from '.join(doubts)}. {_OTHERS_FIT}"
        yield f"`--save` writes its equations, with their {sum(each.is_free for each in fit.unknowns)} params."

    def _params(self) -> Presentation:
        fit, values = self.found.fit, self._values
        if isinstance(model := fit.runner.dynamics, Lags) and model.rests != tuple(fit.log.inputs[0]):
            rests = " and ".join(f"`{u}` = {number_text(x)}" for u, x in zip(self.inputs, model.rests, strict=True))
            yield f"With the first row's inputs it would run far out of the log, so it starts at rest with {rests}."
        rows = [
            (name, number_text(values[name]), _error_text(values[name], x)) for name, x in self.uncertainties.items()
        ]
        yield Grid("", ("", "value", "±"), rows)
        if self.undetermined:
            yield f"The log can't determine {listing(self.undetermined, 'or')}. {_OTHERS_FIT}"
        at_ends = [
            x.name for x in fit.unknowns if min(x.value - x.low, x.high - x.value) < 1e-4 * x.scale and x.is_free
        ]
        if at_ends and not self.found.form:
            yield f"The fit stopped at an end of the range of {listing(at_ends)}."

    def summary(self) -> str:
        lines: list[str] = []
        for part in self.presentation():
            lines += aligned([part.header, *part.rows], texts=1) if isinstance(part, Grid) else [str(part)]
        return "\n  ".join(lines)


def _is_open(value: float, error: float, scale: float) -> bool:
    return error > max(abs(value), scale / 2) / 2


def _error_text(value: float, error: float) -> str:
    return f"{error:.2g}" if error <= 1e4 * abs(value) + 1e3 else "?"


def _lag_text(pole: complex) -> str:
    """A pair of poles has a time constant and a damping, as `second_order` does."""
    damping = -pole.real / abs(pole)
    notes = [f"damping {damping:z.2f}"] * bool(pole.imag) + ["unstable"] * (round(damping, 3) < 0)
    return f"{1 / abs(pole):.3g}" + f" ({', '.join(notes)})" * bool(notes)
