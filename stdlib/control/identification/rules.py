"""Finding the rules that amend a linear model where a signal is high or low."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from rulelang.stdlib.control.identification.fits import EXACT, PULL, Fit, Unknown, best_of, pays, simplest
from rulelang.stdlib.control.identification.forms import LocalModels
from rulelang.stdlib.control.identification.logs import Log
from rulelang.stdlib.control.identification.states import StateSearch, complexity, named

MOST_RULES, RULES_TRIED = 5, 8
WHITE = 1.2  # errors that last for fewer rows than this look like noise, which no model predicts


def with_rules(search: StateSearch) -> Fit:
    """Rules are added one at a time, until only noise is left or two in a row have not paid."""
    fits, roots, limits = [search.linear], search.linears, _saturation(search.log)

    def limited(fit: Fit) -> Fit:
        return search.local(_order(fit), 0, named(fit) | limits, fit).improved(40) if limits else fit

    if limits:
        fits.append(simplest(others := [limited(each) for each in roots]))
        roots, limits = (others, limits) if simplest(fits) is fits[1] else (roots, {})
    # A linear fit can't tell a missing state from a missing rule, so other orders are tried too.
    plain = simplest(fits)
    near = [each for each in roots if _order(each) <= _order(plain) + 1]
    most = max(_order(plain), _order(simplest(near)) + (plain.memory >= WHITE))
    if _order(roots[-1]) < most and most in search.orders:
        roots = [*roots, limited(search.of_order(most))]
    lines, misses = [[each] for each in roots if _order(each) <= most], 0
    while (
        misses < 1 + (simplest(fits).memory >= WHITE)
        and not simplest(fits).is_final
        and _rules(lines[0][0]) < MOST_RULES
    ):
        best = min(each.held_out.mean() for each in fits)
        lines = [_grown(search, each) for each in lines]
        leader = min(each[0].held_out.mean() for each in lines)
        # Those with no rules stay first, and the others go by how many numbers they have.
        fits = sorted([*fits, *(each[0] for each in lines)], key=lambda each: (_rules(each) > 0) * complexity(each))
        misses = 0 if leader < 0.9 * best else misses + 1
        if len(lines) > 2:
            plainest = simplest([each[0] for each in lines])
            kept = sorted(lines, key=lambda each: (each[0] is not plainest, each[0].held_out.mean()))[:2]
            lines = [each for each in lines if each in kept]
        slack = 2 if _rules(lines[0][0]) >= 2 else 6
        lines = [each for each in lines if each[0].held_out.mean() < slack * leader + EXACT**2]
    # On a short log with slow noise, some of the many rules that are tried pass the held-out stretches by chance.
    found = simplest(fits)
    return found if pays(complexity(found) - complexity(plain), plain.error / max(found.error, 1e-9), found) else plain


def _grown(search: StateSearch, parents: Sequence[Fit]) -> list[Fit]:
    """The best two with one more rule, the better on held-out stretches first."""
    starts = [each for parent in parents for each in _with_rule(search, parent, RULES_TRIED // len(parents))]
    grown = (_refit(_perhaps_late(search, each)) for each in best_of(starts, 2))
    return sorted(grown, key=lambda each: (each.is_fragile, each.held_out.mean()))


def _perhaps_late(search: StateSearch, fit: Fit) -> Fit:
    """A dead time may show only once the first rule has taken away the larger errors."""
    if _rules(fit) > 1 or named(fit)["dead_time1"].is_free:
        return fit
    late = search.local(fit.runner.dynamics.order, 1, named(fit) | search.delays, fit).improved(20)
    return late if late.error < 0.9 * fit.error else fit


def _saturation(log: Log) -> dict[str, Unknown]:
    """The ends of an output's range at which its readings pile up."""
    limits = {}
    for i, column in enumerate(log.outputs.T, 1):
        values = column[~np.isnan(column)]
        for name, end in ((f"floor{i}", values.min()), (f"ceiling{i}", values.max())):
            gaps = abs(values - end) / np.ptp(values)
            for band in (0.03, 0.01):  # Noise may spread the pile. The narrowest that holds it is taken.
                if np.mean(gaps < band) > max(2 * band, np.mean((gaps >= band) & (gaps < 3 * band))):
                    limits[name] = Unknown(name, float(np.median(values[gaps < band])), np.ptp(values), is_free=False)
    return limits


def _with_rule(search: StateSearch, fit: Fit, count: int) -> list[Fit]:
    """Starts with one more rule, which does nothing yet. They are those that gain most from two steps of fitting."""
    model = fit.runner.dynamics
    assert isinstance(model, LocalModels)
    rule, scaling, starts = f"rule{model.rules + 1}", search.scaling, []
    inputs = (search.log.inputs - scaling.input_centres) / scaling.input_spreads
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
        starts.append(search.local(model.order, model.rules + 1, named(fit) | {x.name: x for x in new}, fit))
    return sorted((each.improved(3) for each in starts), key=lambda each: each.error)[:count]


def _refit(fit: Fit) -> Fit:
    return fit if (finer := fit.refined()) is fit else finer.improved(15)


def _order(fit: Fit) -> int:
    return fit.runner.dynamics.order


def _rules(fit: Fit) -> int:
    assert isinstance(fit.runner.dynamics, LocalModels)
    return fit.runner.dynamics.rules
