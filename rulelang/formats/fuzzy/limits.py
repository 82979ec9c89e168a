"""Where a target differs from us: beyond the ranges, where no rule fires, where peaks tie, and between its samples."""

import math
from functools import reduce

import numpy as np

from rulelang.backends.numpy import NumpyKernel
from rulelang.formats.fuzzy.export import TO_FLL, Export, formulas_of
from rulelang.formats.fuzzy.shapes import EVERYWHERE, finite_range, seen_over
from rulelang.stdlib.fuzzy.coverage import Coverage, TooManyBoxes
from rulelang.stdlib.fuzzy.inference import InferenceRun
from rulelang.stdlib.fuzzy.shapes import Hedged, Shape
from rulelang.stdlib.fuzzy.system import WEIGHTED_METHODS, FuzzySystem, Output
from rulelang.stdlib.graph import Number, over, trace
from rulelang.support.wording import listing, number_text

ROWS = 2000
PLACES = 200
FEWEST_STEPS = 2  # A term whose mean width has fewer of the target's steps can't be told from its samples.


def warn_of_unclamped(export: Export) -> None:
    formulas = [(name, formula.reads) for each in export.system.outputs for name, formula in formulas_of(export, each)]
    for each in export.system.inputs:
        changing = [term for term in export.terms[each.name] if (each.name, term) in export.unlevel]
        changing += [term for term, reads in formulas if each.name in reads]
        if each.range and each.outside == "clamp" and changing:
            extent = "..".join(map(number_text, each.range))
            message = (
                f"Outside {extent} the answers differ: the file can't clamp `{each.name}` for {listing(changing)}."
            )
            export.warn(export.place(each.name), message, "Clamp it in the program that uses the file.")


def warn_of_unchecked(export: Export) -> None:
    for name, each in export.variables.items():
        if each.range and each.outside == "error" and (not isinstance(each, Output) or may_leave_range(each)):
            message = f"The file gives an answer, not an error, if `{name}` is outside its range."
            export.warn(export.place(name), message)


def narrowest_term(output: Output) -> tuple[float, str]:
    """Give the least mean width of an output's shapes, as a share of its range, and the name of that term."""
    low, high = finite_range(output)
    widths = [(1.0, "")]
    for name, term in output.terms.items() if output.method not in WEIGHTED_METHODS else ():
        if isinstance(term, Shape):
            marks = np.array([*term.joints(), *term.landmarks()], float)
            sides = np.nextafter(marks, -math.inf), np.nextafter(marks, math.inf)  # An edge may be vertical.
            places = np.unique(np.clip([low, high, *marks, *np.concatenate(sides)], low, high))
            degrees = np.broadcast_to(over(term.membership, places), places.shape)
            if degrees.max() > 1e-3:  # A mere tail inside the range moves no answer.
                area = np.dot(np.diff(places), degrees[1:] + degrees[:-1]) / 2
                widths.append((float(area / degrees.max() / (high - low)), name))
    return min(widths)


def warn_of_sampling(export: Export, output: Output, steps: int) -> None:
    share, name = narrowest_term(output)
    if share * steps < FEWEST_STEPS:
        message = f"The other program samples `{output.name}` in {steps:,} steps, and `{name}` is too narrow for that."
        hint = "Its answers will differ. Ask it for more samples, or widen the term."
        export.warn(export.place(output.name, name), message, hint)


def may_leave_range(output: Output) -> bool:
    if not output.range or output.method not in WEIGHTED_METHODS:
        return False
    low, high = output.range
    places = [term.inverse(end) for term in output.terms.values() if isinstance(term, Shape) for end in (0.0, 1.0)]
    values = [*places, *(term for term in output.terms.values() if not isinstance(term, Shape))]
    return output.method == "weighted_sum" or not all(isinstance(x, int | float) and low <= x <= high for x in values)


def needs_clamp(output: Output) -> bool:
    return output.outside == "clamp" and may_leave_range(output)


def lose_default(export: Export, output: Output, instead: str) -> None:
    """Report a default that the target can't say. `instead` is a clause that tells what it does."""
    default, place = output.default, export.place(output.name)
    if not may_have_gap(export.system, output, within_ranges=False):
        return
    is_answer = default.nearest or default.previous or (default.value is not None and default.value == default.value)
    if not is_answer:
        export.warn(place, f"Where no rule fires for `{output.name}` the model has no answer, but {instead}.")
    elif may_have_gap(export.system, output, within_ranges=True):
        hint = "Add rules so that one always fires, and the default is not needed."
        export.refuse(place, f"the `default` of `{output.name}`: where no rule fires, {instead}", hint)
    else:
        export.warn(place, f"Outside the inputs' ranges `{output.name}` loses its `default`: {instead}.")


def refuse_clamp(export: Export, output: Output, hint: str = TO_FLL) -> None:
    if needs_clamp(output):
        export.refuse(export.place(output.name), f"that `{output.name}` is clamped to its range", hint)


def may_have_gap(system: FuzzySystem, output: Output, *, within_ranges: bool, least: float = 0.0) -> bool:
    """Tell whether there may be inputs for which no rule fires. On a tail, a degree up to `least` counts as 0."""
    extents = [(each.range or EVERYWHERE) if within_ranges else seen_over(each) for each in system.inputs]
    try:
        return bool(Coverage(system, extents, least).uncovered(output, is_sure=False).any())
    except TooManyBoxes:
        return True


def has_several_peaks(system: FuzzySystem, output: Output) -> bool:
    """Tell whether the output's set can be highest in separate places. Random inputs miss a tie at a lone point."""

    def fire(*inputs: Number) -> list[Number]:
        run = InferenceRun(system, inputs)
        return [run.fire(rule) for rule in system.rules]

    random, (low, high) = np.random.default_rng(0), finite_range(output)
    columns = [random.uniform(*finite_range(each), ROWS) for each in system.inputs]
    strengths = NumpyKernel(trace(fire, len(columns))).rows(columns, ROWS).outputs
    firings = [
        (reduce(Hedged, reversed(each.hedges), shape), rule.operators.implication, strength)
        for rule, strength in zip(system.rules, strengths, strict=True)
        for each in rule.consequents
        if each.variable == output.name and isinstance(shape := output.terms[each.term], Shape)
    ]
    joints = [float(x) for shape, _, _ in firings for x in shape.joints()]
    places = np.unique(np.clip([*np.linspace(low, high, PLACES), *joints], low, high))
    places = places[np.diff(places, append=np.inf) > 1e-9 * (high - low)]  # Nearer ones differ only by rounding.
    degrees = np.zeros([ROWS, len(places)])
    for shape, implication, strength in firings:
        implied = over(implication, strength[:, None], over(shape.membership, places))
        degrees = over(output.aggregation, degrees, implied)
    is_highest = (degrees > 0) & (degrees >= degrees.max(axis=1, keepdims=True) * (1 - 1e-12))
    starts = np.diff(is_highest.astype(int), prepend=0, axis=1) == 1
    return bool((starts.sum(axis=1) > 1).any())
