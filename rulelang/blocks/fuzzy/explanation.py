"""A fuzzy call's reasons: the inputs as the rules saw them, the degrees, and the rules that fired."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rulelang.ir.display import display
from rulelang.ir.explanations import DIGITS, Probe, Reasons, equations, section
from rulelang.stdlib.fuzzy.bands import bound
from rulelang.stdlib.fuzzy.inference import Inference
from rulelang.stdlib.fuzzy.system import (
    WEIGHTED_METHODS,
    Always,
    Condition,
    FuzzyRule,
    FuzzySystem,
    Hedge,
    Junction,
    Output,
    Proposition,
)
from rulelang.stdlib.graph import Number
from rulelang.support.source import Span
from rulelang.syntax.words import write_name

Key = tuple[Any, ...]  # what a number is, and of what


def fuzzy_reasons(
    system: FuzzySystem,
    inference: Callable[[Sequence[Number]], Inference],
    spans: Sequence[Span],
    probe: Probe,
    notes: Sequence[str] = (),
) -> Reasons:
    """`spans` has the place of each rule, or nothing if the rules were learned. Those may have `notes`."""
    keys: list[Key] = []

    def workings(inputs: Sequence[Number]) -> Sequence[Number]:
        traced = _workings(system, inputs, inference(inputs))
        keys.extend(traced)
        return list(traced.values())

    numbers = probe(workings)
    found = dict(zip(keys, numbers, strict=True))
    is_type_2 = system.is_type_2

    def rule_data(at: int) -> dict[str, Any]:
        names = [each.variable for each in system.rules[at].consequents]
        return {
            "number": at + 1,
            "strength": found["strength", at],
            **({"lower_strength": min(found["least", at], found["strength", at])} if is_type_2 else {}),
            "values": {name: found["value", at, name] for name in names if ("value", at, name) in found},
            "text": rule_text(system.rules[at]),
            **({"note": notes[at]} if notes and notes[at] else {}),
            "file": spans[at].source.name if spans else None,
            "line": spans[at].line if spans else None,
        }

    used, changes = _used(system, found)
    degrees, lowers = _by_input(found, "degree"), _by_input(found, "lower")
    places = range(len(system.rules))
    fired = sorted((at for at in places if found["strength", at] > 0), key=lambda at: -found["strength", at])
    rules = list(map(rule_data, fired))
    concluded = {each.variable for at in fired for each in system.rules[at].consequents}
    unfired = [each.name for each in system.outputs if each.name not in concluded]
    nearest = {name: [rule_data(at) for at in places if found.get(("heeded", at, name))] for name in unfired}
    lines = [
        *section("Taken as", changes),
        *section("Degrees", [_degrees_line(name, terms, lowers.get(name, {})) for name, terms in degrees.items()]),
        *section(f"Rules that fired, {len(rules):,} of {len(places):,}", list(map(_rule_line, rules))),
    ]
    for output in system.outputs:
        name = output.name
        if stand_ins := nearest.get(name):
            lines += section(f"No rule fires for `{name}`, so the nearest answers", list(map(_rule_source, stand_ins)))
        elif not found["has answer", name]:
            lines.append(_unanswered_line(output, name in concluded, found["output", name]))
    details = {"used": used, "degrees": degrees, **({"lower_degrees": lowers} if is_type_2 else {}), "rules": rules}
    return Reasons({**details, "unfired": unfired, "nearest": {n: each for n, each in nearest.items() if each}}, lines)


def _workings(system: FuzzySystem, inputs: Sequence[Number], found: Inference) -> dict[Key, Any]:
    def resolved(term: Any) -> Any:
        return term(found.values) if callable(term) else term

    traced: dict[Key, Any] = {("strength", at): each for at, each in enumerate(found.strengths)}
    is_type_2, places = system.is_type_2, {id(rule): at for at, rule in enumerate(system.rules)}
    for variable, given in zip(system.inputs, inputs, strict=True):
        name, seen = variable.name, found.values[variable.name]
        traced |= {("given", name): given, ("seen", name): seen}
        for term in (each for each in variable.labels or variable.terms if (name, each) in found.degrees):
            traced["degree", name, term] = found.degrees[name, term]
            if is_type_2 and not variable.labels:
                traced["lower", name, term] = bound(resolved(variable.terms[term]), False).membership(seen)
    for output in system.outputs:
        name = output.name
        traced |= {("has answer", name): found.has_answer[name], ("output", name): found.values[name]}
        is_weighted = output.method in WEIGHTED_METHODS and not output.labels
        for rule, consequent, strength, least in found.firings[name]:
            at = places[id(rule)]
            if is_type_2:
                traced["least", at] = least
            if output.default.nearest:
                traced["heeded", at, name] = strength
            if is_weighted:
                term = resolved(output.terms[consequent.term])
                traced["value", at, name] = term.inverse(strength) if output.method == "tsukamoto" else term
    return traced


def _used(system: FuzzySystem, found: Mapping[Key, float]) -> tuple[dict[str, Any], list[str]]:
    """The inputs as the rules saw them, and a line on each that was changed."""
    used: dict[str, Any] = {}
    changes = []
    for variable in system.inputs:
        name, given, seen = variable.name, found["given", variable.name], found["seen", variable.name]
        used[name] = None if math.isnan(seen) else variable.labels[int(seen)] if variable.labels else seen
        if given != seen and used[name] is not None:
            is_missing = math.isnan(given) or given in variable.gaps
            why = "in place of a missing value" if is_missing else "clamped to its range"
            changes.append(f"{equations({name: used[name]}, dates=[name] * variable.is_date)[0]}, {why}")
    return used, changes


def _by_input(found: Mapping[Key, float], what: str) -> dict[str, dict[str, float]]:
    degrees: dict[str, dict[str, float]] = {}
    for key, degree in found.items():
        if key[0] == what:
            degrees.setdefault(key[1], {})[key[2]] = degree
    return degrees


def _interval(lower: float | None, upper: float) -> str:
    return display(upper, DIGITS) if lower in (None, upper) else f"{display(lower, DIGITS)}..{display(upper, DIGITS)}"


def _degrees_line(name: str, terms: Mapping[str, float], lowers: Mapping[str, float]) -> str:
    degrees = (f"{write_name(term)} {_interval(lowers.get(term), degree)}" for term, degree in terms.items())
    return f"{write_name(name)}: {', '.join(degrees)}"


def _rule_line(rule: Mapping[str, Any]) -> str:
    width = 18 if "lower_strength" in rule else 9
    return f"{_interval(rule.get('lower_strength'), rule['strength']):<{width}}  {_rule_source(rule)}"


def _rule_source(rule: Mapping[str, Any]) -> str:
    place = f"{rule['file']}:{rule['line']}" if rule["line"] else f"rule {rule['number']}"
    values = f"  -> {', '.join(equations(rule['values'], 6))}" * bool(rule["values"])
    note = f"  # {rule['note']}" if "note" in rule else ""
    return f"{place}  {rule['text']}{values}{note}"


def _unanswered_line(output: Output, some_fire: bool, value: float) -> str:
    name, default = output.name, output.default
    cause = f"The set of `{name}` has nothing within its range" if some_fire else f"No rule fires for `{name}`"
    if default.previous and math.isfinite(value) and value != default.value:
        return f"{cause}, so it keeps its previous value."
    return f"{cause}{', so it takes its default' * (default.value is not None)}."


def rule_text(rule: FuzzyRule) -> str:
    """Writes the rule as it runs, since a table's cell has no sentence of its own and tuning may change a rule."""
    conclusions = " and ".join(_is_text(each.variable, each.hedges, each.term) for each in rule.consequents)
    weight = "" if rule.weight == 1 else f" with {'...' if callable(rule.weight) else display(rule.weight)}"
    return f"if {_condition_text(rule.condition)} then {conclusions}{weight}"


def _is_text(variable: str, hedges: Sequence[str], term: str | None) -> str:
    return " ".join([write_name(variable), "is", *hedges, "any" if term is None else write_name(term)])


def _condition_text(condition: Condition, is_inner: bool = False) -> str:
    if isinstance(condition, Junction):
        text = f" {condition.connective} ".join(_condition_text(each, is_inner=True) for each in condition.operands)
        return f"({text})" if is_inner else text
    hedges = []
    while isinstance(condition, Hedge):
        hedges.append(condition.name)
        condition = condition.operand
    if isinstance(condition, Always):
        return " ".join([*hedges, "always"])
    if isinstance(condition, Proposition):
        return _is_text(condition.variable, hedges, condition.term)
    return " ".join([*hedges, _condition_text(condition, is_inner=True)])
