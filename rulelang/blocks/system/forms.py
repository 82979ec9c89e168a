"""A fitted form as the statements of a system, as one would write them by hand."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from rulelang.stdlib.control.identification.fits import Fit
from rulelang.stdlib.control.identification.forms import Lags, LocalModels
from rulelang.stdlib.digits import digits_within
from rulelang.syntax.words import write_name

FACTORS = ("gain_factor", "speed_factor")  # Every form has these, so that any can be varied.
_OF_PATH = ("gain", "time_constant", "dead_time", "damping")


def lag_names(inputs: Sequence[str], outputs: Sequence[str], degree: int) -> list[str]:
    """The names of the numbers of `Lags`. With several outputs or inputs, each name says which it is for."""
    ups, downs = ([f"_{each}" * (len(side) > 1) for each in side] for side in (outputs, inputs))
    return [f"offset{up}" for up in ups] + [
        word + up + down for up, down, word in product(ups, downs, _OF_PATH[: 2 + degree])
    ]


def form_statements(fit: Fit, inputs: Sequence[str], ranges: Mapping[str, str]) -> Iterator[str]:
    """`ranges` are ` in LOW..HIGH`, or nothing, by the names of the outputs."""
    model = fit.runner.dynamics
    taken = {*inputs, *ranges}

    def own(name: str) -> str:
        """A column may be called `x1` or `gain` too."""
        return own(f"{name}_") if name in taken else write_name(name)

    values = {each.name: each.value for each in fit.unknowns}
    for each in fit.unknowns:
        if each.is_free:
            yield f"param {own(each.name)} = {each.value!r}"
    yield from (f"param {each} = 1 in 0.01..100" for each in FACTORS)
    if isinstance(model, Lags):
        names, formulas = [own(each) for each in values], []
        for place, (name, rest) in enumerate([*zip(inputs, model.rests, strict=True)] * model.width):
            gain, lag, delay, *damping = map(str, model.path(names, place))  # type: ignore[arg-type]
            slow = f"{lag} / speed_factor * s"
            below = f"({slow})^2 + 2 * {damping[0]} * {slow} + 1" if damping else f"{slow} + 1"
            formula = f"{gain} * exp(-{delay} * s) / ({below})"
            formulas.append(f"gain_factor * transfer({formula}, {_less(write_name(name), rest)})")
        for place, (name, extent) in enumerate(ranges.items()):
            paths = " + ".join(formulas[place * len(inputs) : (place + 1) * len(inputs)])
            yield f"output {write_name(name)} = {names[place]} + {paths}{extent}"
        return

    assert isinstance(model, LocalModels)
    scaling, free = model.scaling, {each.name for each in fit.unknowns if each.is_free}

    def linear(prefix: str) -> list[str]:
        return [f"{own(f'{prefix}_{each}')} * {own(each)}" for each in model.signals if f"{prefix}_{each}" in free]

    yield "\n# The signals are scaled to be near 1. The states start as the log did."
    for j, (name, rest) in enumerate(zip(map(write_name, inputs), fit.log.inputs[0].tolist(), strict=True)):
        if values[delay := f"dead_time{j + 1}"]:
            name = f"{rest!r} + " * bool(rest) + f"transfer(exp(-{own(delay)} * s), {_less(name, rest)})"
        yield f"{own(f'u{j + 1}')} = gain_factor * ({_less(name, scaling.input_centres[j])}) / {scaling.input_spreads[j]!r}"
    yield from (f"state {own(f'x{i}')} = {x:.5g}" for i, x in enumerate(fit.runs[0].states[0], 1))
    rates = {i: [*linear(f"x{i}"), own(f"x{i}_bias")] for i in model.states}
    for number in range(1, model.rules + 1):
        rule, (signal, is_high) = f"rule{number}", model.premise(values, number)
        past, degree = own(f"past{number}"), own(rule)
        yield f"\n# {rule_text(model, values, number, inputs, list(ranges)).replace('`', '')}"
        yield f"{past} = {'-' * (not is_high)}{own(signal)} - {own(f'{rule}_edge')}"
        yield f"{degree} = clamp({past} / {own(f'{rule}_width')}, 0, 1)"
        for i in model.states:
            prefix = f"{rule}_x{i}"
            rates[i].append(own(f"change{number}_x{i}"))
            yield f"{rates[i][-1]} = {degree} * ({' + '.join([f'{own(prefix)} * {past}', *linear(prefix)])})"
    yield ""
    for i, terms in rates.items():
        yield f"{own(f'x{i}')}' = speed_factor / {scaling.time!r} * ({' + '.join(terms)})"
    for i, (name, extent) in enumerate(ranges.items()):
        formula = f"{scaling.output_centres[i]!r} + {scaling.output_spreads[i]!r} * {own(f'x{i + 1}')}"
        for function, end in (("max", values[f"floor{i + 1}"]), ("min", values[f"ceiling{i + 1}"])):
            formula = f"{function}({formula}, {end!r})" if np.isfinite(end) else formula
        yield f"output {write_name(name)} = {formula}{extent}"


def rule_text(
    model: LocalModels, values: Mapping[str, float], number: int, inputs: Sequence[str], outputs: Sequence[str]
) -> str:
    """Where a rule holds, in the log's own units."""
    (signal, is_high), scaling = model.premise(values, number), model.scaling
    known = [
        *zip(outputs, scaling.output_centres, scaling.output_spreads, strict=True),
        *((each, 0.0, 1.0) for each in model.signals[model.width : model.order]),
        *zip(inputs, scaling.input_centres, scaling.input_spreads, strict=True),
    ]
    name, centre, spread = known[model.signals.index(signal)]
    edge, width = values[f"rule{number}_edge"], values[f"rule{number}_width"]
    start, end = (level_text(centre + spread * x * (1 if is_high else -1), spread, 4) for x in (edge, edge + width))
    subject = "the hidden state " * (signal in model.signals[model.width : model.order]) + f"`{name}`"
    return f"Rule {number}: if {subject} is {'high' if is_high else 'low'}, from {start} and fully at {end}."


def level_text(level: float, spread: float, least: int) -> str:
    """A signal that moves little beside its size, as the air's pressure does, needs more than the least digits."""
    return f"{level:.{digits_within(level, 10 * spread, least)}g}"


def _less(name: str, number: float) -> str:
    return f"{name} {'-' if number > 0 else '+'} {abs(number)!r}" if number else name
