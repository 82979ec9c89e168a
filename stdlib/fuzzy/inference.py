"""From the inputs to the outputs: fuzzify, fire the rules, defuzzify."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, reduce
from operator import add, and_, or_
from typing import Any, NamedTuple

from rulelang.stdlib.fuzzy.bands import bound, mean_interval
from rulelang.stdlib.fuzzy.coverage import PLAIN_NORMS
from rulelang.stdlib.fuzzy.defuzzify import Conclusion, defuzzify
from rulelang.stdlib.fuzzy.defuzzify.interval import middle_centroid
from rulelang.stdlib.fuzzy.hedges import HEDGES
from rulelang.stdlib.fuzzy.precision import FAINTEST_FLOAT, by_precision, is_single
from rulelang.stdlib.fuzzy.shapes import Hedged, Shape
from rulelang.stdlib.fuzzy.strongest import strongest
from rulelang.stdlib.fuzzy.system import (
    WEIGHTED_METHODS,
    Condition,
    Consequent,
    FuzzyRule,
    FuzzySystem,
    Hedge,
    Junction,
    Output,
    Proposition,
    Term,
    Variable,
    propositions,
)
from rulelang.stdlib.graph import (
    Fault,
    Node,
    Number,
    Truth,
    clamp,
    divide,
    equal,
    exp,
    fold,
    is_finite,
    is_nan,
    maximum,
    minimum,
    negation,
    only_if,
    refuse,
    select,
    total,
)
from rulelang.stdlib.graph.naming import note_name


@dataclass(frozen=True)
class Inference:
    """All that was worked out on the way to the answer."""

    values: Mapping[str, Number]  # of the inputs, as the rules saw them, and of the outputs
    degrees: Mapping[tuple[str, str], Number]  # of the input terms that rules read
    strengths: Sequence[Number]  # of the rules
    firings: Mapping[str, Sequence["Firing"]]  # by output, with the nearest rule's where that stands in
    has_answer: Mapping[str, Truth]  # by output, before any other default


class Firing(NamedTuple):
    rule: FuzzyRule
    consequent: Consequent
    strength: Number
    least: Number  # in a type-2 system the strength is an interval, and `strength` is its top


_RUN: ContextVar[Callable[..., "InferenceRun"] | None] = ContextVar("run", default=None)


@contextmanager
def inferring_by(run: Callable[..., "InferenceRun"]) -> Iterator[None]:
    """Inside this, `run` stands in for `InferenceRun`, however deep in a system a fuzzy block is called."""
    token = _RUN.set(run)
    try:
        yield
    finally:
        _RUN.reset(token)


def infer(system: FuzzySystem, inputs: Sequence[Number], previous: Mapping[str, Number]) -> Inference:
    """`previous` has the last value, or NaN, of each output whose default is that. Call this inside a trace."""
    run = (_RUN.get() or InferenceRun)(system, inputs)
    strengths = [run.fire(rule) for rule in system.rules]
    for name in system.order:
        run.values[name] = run.conclude(run.outputs[name], previous)
    return Inference(run.values, run.degrees, strengths, run.heeded, run.has_answer)


def answers(system: FuzzySystem, inputs: Sequence[Number]) -> list[Number]:
    """Of the only output: each label's share of the strength, or else a Sugeno value. The inputs may be columns."""
    run, [output] = InferenceRun(system, inputs), system.outputs
    for rule in system.rules:
        run.fire(rule)
    firings = run.or_nearest(run.firings[output.name]) if output.default.nearest else run.firings[output.name]
    if not output.labels:
        return [run.weighted(output, firings)[0]]
    strengths = label_strengths(output, firings)
    if output.sharpness is not None:
        most = fold(maximum, strengths)  # taking it off keeps `exp` from overflowing
        strengths = [select(most > 0, exp(output.sharpness * (each - most)), 0.0) for each in strengths]
    mass = total(strengths)
    return [divide(each, mass) for each in strengths]


class InferenceRun:
    def __init__(self, system: FuzzySystem, inputs: Sequence[Number]) -> None:
        self.inputs = {variable.name: variable for variable in system.inputs}
        self.outputs = {variable.name: variable for variable in system.outputs}
        self.values = {each.name: _admitted(each, x) for each, x in zip(system.inputs, inputs, strict=True)}
        self.is_type_2 = system.is_type_2
        self.degrees: dict[tuple[str, str], Number] = {}
        self.shortfalls: dict[Number, Callable[[], Number]] = {}  # of degrees: near 1, subtracting loses digits
        self.conjuncts: dict[Number, Sequence[Number]] = {}  # of each traced degree that is the least of some
        self.firings: dict[str, list[Firing]] = defaultdict(list)
        self.readings: dict[tuple[str, str, bool], tuple[int, list[Number]]] = {}
        self.heeded: dict[str, Sequence[Firing]] = {}
        self.has_answer: dict[str, Truth] = {}
        self.is_capped = True  # No strength so far can be above 1, which only the norm `sum` allows.

    def resolved(self, term: Term) -> Any:
        return term(self.values) if callable(term) else term

    def fire(self, rule: FuzzyRule) -> Number:
        strength: Number = self.degree(rule.condition, rule) * self.resolved(rule.weight)
        least = self.degree(rule.condition, rule, False) * self.resolved(rule.weight) if self.is_type_2 else strength
        for consequent in rule.consequents:
            self.firings[consequent.variable].append(Firing(rule, consequent, strength, least))
        return strength

    def degree(self, condition: Condition, rule: FuzzyRule, is_upper: bool = True) -> Number:
        if isinstance(condition, Hedge):
            swaps = self.is_type_2 and condition.name == "not"
            degree = self.degree(condition.operand, rule, is_upper != swaps)
            is_coarse = condition.name == "not" and is_single()
            return self.shortfall(degree) if is_coarse else HEDGES[condition.name](degree)
        if not isinstance(condition, Proposition):
            norm = rule.operators.conjunction if condition.connective == "and" else rule.operators.disjunction
            operands = [self.degree(operand, rule, is_upper) for operand in condition.operands]
            degree = reduce(norm, operands)
            self.is_capped &= norm.name != "sum"
            if norm.name == "min" and isinstance(degree, Node):
                self.conjuncts[degree] = operands
            return degree
        variable, term = condition.variable, condition.term
        if term is None:
            return 1.0
        if variable in self.outputs:
            return self.concluded(self.outputs[variable], term, is_upper)
        labels = self.inputs[variable].labels
        if not (is_upper or labels):
            return bound(self.resolved(self.inputs[variable].terms[term]), is_upper).membership(self.values[variable])
        if (variable, term) not in self.degrees and labels:
            self.degrees[variable, term] = select(equal(self.values[variable], float(labels.index(term))), 1.0, 0.0)
        if (variable, term) not in self.degrees:
            shape = self.resolved(self.inputs[variable].terms[term])
            self.degrees[variable, term] = shape.membership_within(
                self.values[variable], *_reach(self.inputs[variable])
            )
            note_name(self.degrees[variable, term], variable, term)
            if isinstance(self.degrees[variable, term], Hashable):  # not a column
                self.shortfalls[self.degrees[variable, term]] = partial(shape.shortfall, self.values[variable])
        return self.degrees[variable, term]

    def concluded(self, output: Output, term: str, is_upper: bool) -> Number:
        """How strongly the rules so far have concluded a term. Each reading goes on from the one before."""
        firings = self.firings[output.name]
        self.is_capped &= output.aggregation.name != "sum"
        seen, so_far = self.readings.get((output.name, term, is_upper), (0, []))
        new = [each.strength if is_upper else each.least for each in firings[seen:] if each.consequent.term == term]
        if new:
            so_far = [reduce(output.aggregation, so_far + new)]
        self.readings[output.name, term, is_upper] = len(firings), so_far
        return so_far[0] if so_far else 0.0

    def shortfall(self, degree: Number) -> Number:
        return self.shortfalls[degree]() if degree in self.shortfalls else 1 - degree

    def conclude(self, output: Output, previous: Mapping[str, Number]) -> Number:
        name, default, firings = output.name, output.default, self.firings[output.name]
        if is_single():
            self.refuse_faint(name, firings)
        if default.nearest:
            firings = self.or_nearest(firings)
        crisp = self.weighted if output.method in WEIGHTED_METHODS else self.defuzzified
        value, has_answer = (self.reduced if self.is_type_2 and not output.labels else crisp)(output, firings)
        self.heeded[name], self.has_answer[name] = firings, has_answer

        if _may_overflow(output) and (default.value is None or not math.isnan(default.value)):
            refuse(
                has_answer & negation(is_finite(value)), Fault("undefined", name, f"`{name}` is not a finite number")
            )
        with only_if(has_answer):
            value = _bounded(output, value, Fault("undefined", name, f"`{name}` is outside {_range_text(output)}"))

        if default.previous:
            value = select(has_answer, value, previous[name])
            has_answer = has_answer | negation(is_nan(previous[name]))
        if default.value is None:
            refuse(negation(has_answer), Fault("no_rule", name, f"No rule fires for `{name}`"))
            return value
        return select(has_answer, value, default.value)

    def refuse_faint(self, name: str, firings: Sequence[Firing]) -> None:
        """Far out on a tail a float rounds to 0, and a default would stand in for a rule that does fire."""
        rules = [each.rule for each in firings]
        if any(self.is_on_tail(each) for rule in rules for each in propositions(rule.condition)):
            may_fire = fold(
                or_, (self.may_hold(rule.condition, rule) & (self.resolved(rule.weight) > 0) for rule in rules)
            )
            is_faint = fold(maximum, (each.strength for each in firings)) < FAINTEST_FLOAT
            refuse(may_fire & is_faint, Fault("undefined", name, f"The rules for `{name}` are too weak for a float"))

    def is_on_tail(self, condition: Proposition) -> bool:
        variable = self.inputs.get(condition.variable)
        term = variable.terms.get(condition.term or "") if variable else None
        return term is not None and bool(self.resolved(term).has_tails)

    def may_hold(self, condition: Condition, rule: FuzzyRule) -> Truth:
        """Whether its degree would be above 0 if no tail rounded to 0."""
        match condition:
            case Proposition() if self.is_on_tail(condition):
                return True
            case Hedge(name, operand) if name != "not":
                return self.may_hold(operand, rule)
            case Junction(connective, operands) if connective == "or" or rule.operators.conjunction.name in PLAIN_NORMS:
                return reduce(or_ if connective == "or" else and_, (self.may_hold(each, rule) for each in operands))
        return self.degree(condition, rule) > 0

    def defuzzified(self, output: Output, firings: Sequence[Firing]) -> tuple[Number, Truth]:
        if output.aggregation.name == "max" and not self.is_type_2:
            firings = self.merged(firings)
        if output.labels:
            return _winner(label_strengths(output, firings))
        assert output.range
        if not firings:
            return math.nan, False
        if output.lined_up:
            firings = sorted(firings, key=lambda firing: output.lined_up.index(firing.consequent.term))
        shapes = {each: self.shape(output, each) for each in dict.fromkeys(firing.consequent for firing in firings)}
        conclusions = [
            Conclusion(shapes[each], strength, rule.operators.implication) for rule, each, strength, _ in firings
        ]
        return defuzzify(
            output.method,
            conclusions,
            output.aggregation,
            *output.range,
            ordered=bool(output.lined_up),
            capped=self.is_capped,
        )

    def merged(self, firings: Sequence[Firing]) -> list[Firing]:
        """Under `max`, one firing can stand for all those that conclude the same."""
        alike = defaultdict(list)
        for firing in firings:
            alike[firing.consequent, firing.rule.operators.implication].append(firing)
        merged = []
        for group in alike.values():
            strength = group[0].strength
            if len(group) > 1:
                strength = strongest(self.conjuncts.get(each.strength, [each.strength]) for each in group)
            merged.append(group[0]._replace(strength=strength, least=strength))
        return merged

    def shape(self, output: Output, consequent: Consequent, is_upper: bool = True) -> Shape:
        swaps = consequent.hedges.count("not") % 2 == 1
        shape = bound(self.resolved(output.terms[consequent.term]), is_upper != swaps)
        for hedge in reversed(consequent.hedges):
            shape = Hedged(shape, hedge)
        return shape

    def weighted(self, output: Output, firings: Sequence[Firing]) -> tuple[Number, Truth]:
        by_term: dict[str, list[Number]] = defaultdict(list)
        for firing in firings:
            by_term[firing.consequent.term].append(firing.strength)
        if output.accumulation:
            weights = [(term, reduce(output.accumulation, strengths)) for term, strengths in by_term.items()]
        elif output.method == "tsukamoto":  # each rule inverts the term at its own strength
            weights = [(term, strength) for term, strengths in by_term.items() for strength in strengths]
        else:
            weights = [(term, total(strengths)) for term, strengths in by_term.items()]

        # Far out on a Gaussian a strength is subnormal, and its product with a conclusion would lose digits.
        # Scaling both sums by a power of two keeps them, and changes nothing else.
        headroom = by_precision(2.0**54, 2.0**25)
        is_inverted = output.method == "tsukamoto"
        moments = []
        for term, weight in weights:
            with only_if(weight > 0):
                conclusion = self.resolved(output.terms[term])
            place = conclusion.inverse_given(weight, self.shortfall(weight)) if is_inverted else conclusion
            moment = weight * (place * headroom)
            is_safe = isinstance(place, float) and math.isfinite(place * headroom)
            moments.append(moment if is_safe else select(weight > 0, moment, 0.0))
        mass = total(weight for _, weight in weights)
        return divide(total(moments), headroom * (1.0 if output.method == "weighted_sum" else mass)), mass > 0

    def reduced(self, output: Output, firings: Sequence[Firing]) -> tuple[Number, Truth]:
        """A type-2 answer: the middle of the Karnik-Mendel interval."""
        if not firings:
            return math.nan, False
        if output.method == "centroid":
            assert output.range
            lowers, uppers = (
                [
                    Conclusion(
                        self.shape(output, each, is_upper), most if is_upper else least, rule.operators.implication
                    )
                    for rule, each, most, least in firings
                ]
                for is_upper in (False, True)
            )
            return middle_centroid(lowers, uppers, output.aggregation, *output.range)
        by_term: dict[str, list[Firing]] = defaultdict(list)
        for firing in firings:
            by_term[firing.consequent.term].append(firing)
        rules = []
        for term, sharing in by_term.items():
            _, _, tops, bottoms = zip(*sharing, strict=True)
            least, most = (fold(output.accumulation or add, each) for each in (bottoms, tops))
            with only_if(most > 0):
                rules.append((self.resolved(output.terms[term]), least, most))
        return total(mean_interval(rules)) / 2, total(most for _, _, most in rules) > 0

    def or_nearest(self, firings: Sequence[Firing]) -> list[Firing]:
        """Where none of these rules fires, the one whose condition is closest does, in full."""
        some_fire = fold(maximum, (firing.strength for firing in firings)) > 0
        distances = [
            select(self.resolved(rule.weight) > 0, self.distance(rule.condition, rule), math.inf)
            for rule, *_ in firings
        ]
        least = fold(minimum, distances)
        instead = [select(distance <= least, 1.0, 0.0) for distance in distances]
        return [
            firing._replace(
                strength=select(some_fire, firing.strength, each), least=select(some_fire, firing.least, each)
            )
            for firing, each in zip(firings, instead, strict=True)
        ]

    def distance(self, condition: Condition, rule: FuzzyRule) -> Number:
        """The squared distance to where the condition holds best, with each input's range as its unit."""
        if isinstance(condition, Proposition) and condition.term is not None and condition.variable in self.inputs:
            variable, x = self.inputs[condition.variable], self.values[condition.variable]
            if variable.labels:
                return 1 - self.degree(condition, rule)
            left, right = self.resolved(variable.terms[condition.term]).core()
            width = variable.range[1] - variable.range[0] if variable.range else math.inf
            gap = maximum(maximum(left - x, x - right), 0.0) / (width if math.isfinite(width) else 1.0)
            return gap * gap
        if isinstance(condition, Hedge) and condition.name != "not":
            return self.distance(condition.operand, rule)
        if isinstance(condition, Proposition | Hedge):
            return 1 - self.degree(condition, rule)
        distances = [self.distance(operand, rule) for operand in condition.operands]
        return total(distances) if condition.connective == "and" else reduce(minimum, distances)


def label_strengths(output: Output, firings: Sequence[Firing]) -> list[Number]:
    by_label: dict[str, list[Number]] = {label: [] for label in output.labels or ()}
    for firing in firings:
        is_exact = firing.least is firing.strength
        by_label[firing.consequent.term].append(firing.strength if is_exact else (firing.least + firing.strength) / 2)
    return [fold(output.aggregation, strengths) for strengths in by_label.values()]


def _winner(strengths: Sequence[Number]) -> tuple[Number, Truth]:
    """The index of the first of the strongest, and whether it has any strength."""
    most = fold(maximum, strengths)
    return fold(minimum, (select(each >= most, float(at), math.inf) for at, each in enumerate(strengths))), most > 0


def _may_overflow(output: Output) -> bool:
    """A point of a set of fixed terms lies in the range, and its moments fit a float unless that is vast."""
    is_fixed = output.method not in WEIGHTED_METHODS and not any(map(callable, output.terms.values()))
    return not (is_fixed and output.range and max(map(abs, output.range)) < 1e9)


def _admitted(variable: Variable, x: Number) -> Number:
    name = variable.name
    for gap in variable.gaps:
        x = select(equal(x, gap), math.nan, x)
    if variable.stand_in is None:
        refuse(is_nan(x), Fault("input", name, f"The input `{name}` is missing or not a number"))
    else:
        x = select(is_nan(x), variable.stand_in, x)
    return _bounded(variable, x, Fault("input", name, f"The input `{name}` is outside {_range_text(variable)}"))


def _bounded(variable: Variable, x: Number, fault: Fault) -> Number:
    if variable.range is None or variable.outside == "extend":
        return x
    low, high = variable.range
    if variable.outside == "error":
        refuse((x < low) | (x > high), fault)
    return clamp(x, low, high)


def _reach(variable: Variable) -> tuple[float, float]:
    """Where an admitted value lies."""
    return (-math.inf, math.inf) if variable.range is None or variable.outside == "extend" else variable.range


def _range_text(variable: Variable) -> str:
    return "..".join(f"{end:.15g}" for end in variable.range or ())
