"""Finding a plant's numbers from several starts, and the simplest form that predicts held-out stretches of its log."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulelang.backends.kernel import Engine
from rulelang.stdlib.control.identification.fits import Fit, Unknown, best_of, simplest, with_likely_start
from rulelang.stdlib.control.identification.lags import LagSearch, resting_within_log, shift_of
from rulelang.stdlib.control.identification.logs import Log
from rulelang.stdlib.control.identification.rules import with_rules
from rulelang.stdlib.control.identification.states import StateSearch
from rulelang.stdlib.progress import counting
from rulelang.stdlib.threads import single_threaded

FORMS = ("first_order", "second_order", "linear", "fuzzy")
SEARCHED_ROWS = 2000  # a longer log is thinned for the search, and used whole for the last fit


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
def fit_form(log: Log, form: str | None, names: Sequence[Sequence[str]], engine: Engine) -> Identified:
    """`names` are those of the numbers of `Lags`, of the first order and of the second."""
    lags = LagSearch(log.thinned(SEARCHED_ROWS), names)
    states = StateSearch(lags.first_order, engine)
    searches: dict[str, Callable[[], Fit]] = {
        "first_order": lambda: lags.first_order,
        "second_order": lambda: lags.second_order,
        "linear": lambda: states.linear,
        "fuzzy": lambda: with_rules(states),
    }
    fits: dict[str, Fit] = {}
    for each in counting("form", [form] if form else FORMS):
        if not any(fit.is_final for fit in fits.values()):
            fits[each] = searches[each]()
    fit = simplest(list(fits.values()))
    form = next(name for name, each in fits.items() if each is fit)
    compared = [(name, float(np.sqrt(each.held_out.mean()))) for name, each in fits.items() if len(fits) > 1]
    fit = replace(fit, log=log).converged()
    # The search only ever nears a bound, and a dead time that is all but 0 would slow every simulation.
    delays = {tap.delay for tap in fit.runner.dynamics.taps}
    fit = fit.with_values(0.0 if at in delays and x < 0.01 * log.interval else x for at, x in enumerate(fit.numbers))
    return Identified(resting_within_log(fit), shift_of(fit), form, compared)
