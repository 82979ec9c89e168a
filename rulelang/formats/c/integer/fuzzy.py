"""Fuzzy inference in a form that suits integers: degrees and areas are curves of one number, to be tabulated."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import combinations
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.integer.fixed import Curve, Inexpressible, shift_for
from rulelang.stdlib.fuzzy.inference import Firing, InferenceRun, label_strengths
from rulelang.stdlib.fuzzy.strongest import strongest
from rulelang.stdlib.fuzzy.system import Condition, FuzzyRule, FuzzySystem, Output, Proposition
from rulelang.stdlib.graph import Number, Truth, clamp, divide, fold, maximum, minimum, select, total
from rulelang.stdlib.graph.nodes import active_graph
from rulelang.stdlib.graph.operations import over

DEGREE_SHIFT = 12
PLACES = (np.arange(4096) + 0.5) / 4096  # along an output's range
MOST_OVERLAPS = 64
FAINT = 2e-5  # a degree that no table would show
SAMPLES = 64  # of an output's range, where its area is no sum of curves


class Overlap(NamedTuple):
    """The part of a set between two levels, which is added or taken away."""

    sign: int
    top: Number
    bottom: Number | None
    degrees: NDArray[np.float64]


class TabulatedRun(InferenceRun):
    """A lookup in a table that is named in `curves` stands for that curve. The table holds only its bounds."""

    def __init__(self, curves: dict[int, Curve], system: FuzzySystem, inputs: Sequence[Number]) -> None:
        if system.is_type_2:
            raise Inexpressible("it has type-2 terms")
        super().__init__(system, inputs)
        self.curves = curves

    def curve(self, curve: Curve, most: float, x: Number) -> Number:
        graph, bounds = active_graph(), np.array([0.0, most, most / 3])
        self.curves[id(bounds)] = curve
        return graph.lookup(bounds, graph.node(x))

    def degree(self, condition: Condition, rule: FuzzyRule, is_upper: bool = True) -> Number:
        if isinstance(condition, Proposition) and condition.term and (variable := self.inputs.get(condition.variable)):
            key = variable.name, condition.term
            if not (variable.labels or key in self.degrees or callable(variable.terms[condition.term])):
                shape = self.resolved(variable.terms[condition.term])
                reach = variable.range if variable.range and variable.outside != "extend" else (-np.inf, np.inf)

                def membership(x: Any) -> Any:
                    return over(shape.membership, np.clip(x, *reach))  # Rounding may pass the end of the range.

                self.degrees[key] = self.curve(
                    Curve(membership, DEGREE_SHIFT, 2.0, True), 1.0, self.values[variable.name]
                )
        return super().degree(condition, rule, is_upper)

    def merged(self, firings: Sequence[Firing]) -> list[Firing]:
        """Rules that start with the same term are skipped together while that is 0, as it mostly is."""
        merged = []
        for head in super().merged(firings):
            rests: dict[Number, list[Sequence[Number]]] = defaultdict(list)
            for each in firings:
                if (each.consequent, each.rule.operators.implication) == (
                    head.consequent,
                    head.rule.operators.implication,
                ):
                    first, *rest = self.conjuncts.get(each.strength, [each.strength])
                    rests[first].append(rest or [1.0])
            strength: Number = 0.0
            for first, others in rests.items():
                strength = select(first > 0, maximum(strength, minimum(first, strongest(others))), strength)
            merged.append(head._replace(strength=strength, least=strength))
        return merged

    def weighted(self, output: Output, firings: Sequence[Firing]) -> tuple[Number, Truth]:
        """Range analysis can't see that a mean lies among its values, so this says it."""
        value, has_answer = super().weighted(output, firings)
        if output.method == "weighted_average" and firings:
            places = [self.resolved(output.terms[term]) for term in dict.fromkeys(x.consequent.term for x in firings)]
            value = clamp(value, fold(minimum, places), fold(maximum, places))
        return value, has_answer

    def defuzzified(self, output: Output, firings: Sequence[Firing]) -> tuple[Number, Truth]:
        if output.labels and firings:
            strengths = label_strengths(output, firings)
            most, winner = fold(maximum, strengths), cast(Number, len(strengths) - 1.0)
            for place in reversed(range(len(strengths) - 1)):
                winner = select(strengths[place] >= most, float(place), winner)
            return winner, most > 0
        if not firings:
            return super().defuzzified(output, firings)
        if output.method != "centroid":
            raise Inexpressible(f"`{output.name}` uses `{output.method}`; use `centroid` or a weighted method")
        if any(map(callable, output.terms.values())):
            raise Inexpressible(f"a term of `{output.name}` depends on the inputs")
        assert output.range
        low, high = output.range
        firings = self.merged(firings) if output.aggregation.name == "max" else firings
        sets = [over(self.shape(output, each.consequent).membership, low + (high - low) * PLACES) for each in firings]
        exact = self._by_overlaps(output, firings, sets) or self._by_pairs(output, firings, sets)
        area, moment = exact or _by_samples(output, firings, sets)
        whole = maximum(area, 0.0)
        share = divide(minimum(maximum(moment, 0.0), whole), whole)
        return low + (high - low) * clamp(share, 0.0, 1.0), area > 0

    def _by_overlaps(
        self, output: Output, firings: Sequence[Firing], sets: Sequence[NDArray[np.float64]]
    ) -> tuple[Number, Number] | None:
        """Adds up the set by inclusion and exclusion.

        The overlap of clipped sets depends only on the least of their strengths.
        """
        is_max = output.aggregation.name == "max"
        if not (is_max or output.aggregation.name == "sum") or any(
            x.rule.operators.implication.name != "min" for x in firings
        ):
            return None
        strengths = [each.strength for each in firings]
        overlaps = (is_max and _of_neighbours(strengths, sets)) or _of_subsets(strengths, sets, is_max)
        if not overlaps:
            return None
        most = max(each.mean() for each in sets)
        shift = shift_for(most, 13)
        tolerance = 6.0 if len(overlaps) < 2 * len(sets) else 1.8  # The errors of all that overlap add up.
        sums: list[Number] = [0.0, 0.0]
        for sign, top, bottom, degrees in overlaps:
            for at, weights in enumerate((np.ones_like(PLACES), PLACES)):
                curve = partial(self.curve, Curve(_clipped(degrees, weights), shift, tolerance), most)
                part = curve(top) if bottom is None else select(top > bottom, curve(top) - curve(bottom), 0.0)
                sums[at] = sums[at] + part if sign > 0 else sums[at] - part
        return sums[0], sums[1]

    def _by_pairs(
        self, output: Output, firings: Sequence[Firing], sets: Sequence[NDArray[np.float64]]
    ) -> tuple[Number, Number] | None:
        """This suits scaled sets of which no three meet.

        An overlap is the sum of two strengths times a curve of their ratio.
        """
        if any(each.rule.operators.implication.name != "product" for each in firings):
            return None
        is_sum = output.aggregation.name == "sum"
        if not (is_sum or (output.aggregation.name == "max" and np.count_nonzero(sets, axis=0).max() <= 2)):
            return None
        most, ratios = max(each.mean() for each in sets), np.linspace(0, 1, 257)
        sums = []
        for weights in (np.ones_like(PLACES), PLACES):
            found = total(x.strength * float(np.mean(weights * y)) for x, y in zip(firings, sets, strict=True))
            for (first, left), (second, right) in combinations(zip(firings, sets, strict=True), 2):
                if not is_sum and (left * right).any():
                    shared = np.minimum(np.outer(ratios, left), np.outer(1 - ratios, right)) @ weights / len(PLACES)
                    curve = Curve(partial(np.interp, xp=ratios, fp=shared), shift_for(most, 13), 3.0)
                    both = first.strength + second.strength
                    overlap = both * self.curve(curve, most, divide(minimum(first.strength, both), both))
                    found = found - select(minimum(first.strength, second.strength) > 0, overlap, 0.0)
            sums.append(found)
        return sums[0], sums[1]


def _of_subsets(strengths: Sequence[Number], sets: Sequence[NDArray[np.float64]], is_max: bool) -> list[Overlap]:
    """There are none if there would be too many."""
    overlaps: list[Overlap] = []
    for strength, own in zip(strengths, sets, strict=True):
        shared = ((-each.sign, each.top, np.minimum(each.degrees, own)) for each in overlaps if is_max)
        overlaps += [Overlap(sign, minimum(x, strength), None, y) for sign, x, y in shared if y.mean() > FAINT]
        overlaps.append(Overlap(1, strength, None, own))
        if len(overlaps) > MOST_OVERLAPS:
            return []
    return overlaps


def _of_neighbours(strengths: Sequence[Number], sets: Sequence[NDArray[np.float64]]) -> list[Overlap]:
    """For sets in a row, where whatever two share is also in those between them. Otherwise there are none.

    At each level, only neighbours among the sets that reach it are counted twice. So two that have others between them
    matter only above the strengths of those, and are mostly skipped.
    """
    order = np.argsort([each @ PLACES / max(each.sum(), FAINT) for each in sets], kind="stable")
    strengths, sets = [strengths[at] for at in order], [sets[at] for at in order]
    overlaps = []
    for last, own in enumerate(sets):
        for first in range(last):
            shared, between = np.minimum(sets[first], own), slice(first + 1, last)
            if any((shared > each + FAINT).any() for each in sets[between]):
                return []
            if shared.mean() > FAINT:
                bottom = fold(maximum, strengths[between]) if strengths[between] else None
                overlaps.append(Overlap(-1, minimum(strengths[first], strengths[last]), bottom, shared))
        overlaps.append(Overlap(1, strengths[last], None, own))
    return overlaps if len(overlaps) <= MOST_OVERLAPS else []


def _clipped(degrees: NDArray[np.float64], weights: NDArray[np.float64]) -> Callable[[Any], Any]:
    """The mean of `weights * min(degrees, level)`, as a function of the level."""
    order = np.argsort(degrees)
    degrees, weights = degrees[order], weights[order] / len(degrees)
    means = np.cumsum(weights * degrees) + degrees * (weights.sum() - np.cumsum(weights))
    return lambda level: np.interp(level, [0.0, *degrees], [0.0, *means])


def _by_samples(
    output: Output, firings: Sequence[Firing], sets: Sequence[NDArray[np.float64]]
) -> tuple[Number, Number]:
    heights = []
    for degrees in np.reshape(sets, (len(sets), SAMPLES, -1)).mean(axis=2).T:
        rounded = np.ldexp(np.rint(np.ldexp(degrees, DEGREE_SHIFT)), -DEGREE_SHIFT).tolist()
        implied = [x.rule.operators.implication(x.strength, y) for x, y in zip(firings, rounded, strict=True) if y]
        heights.append(reduce(output.aggregation, implied) if implied else 0.0)
    return total(heights), total(height * (at + 0.5) for at, height in enumerate(heights)) / SAMPLES
