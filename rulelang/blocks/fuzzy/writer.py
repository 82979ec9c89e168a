"""A learned fuzzy system as one would write it by hand."""

from dataclasses import astuple, replace
from typing import Any

from rulelang.blocks.fuzzy.terms import shape_call
from rulelang.blocks.learning import label_syntax
from rulelang.blocks.learning.writer import setting
from rulelang.check.unseen import unseen_setting
from rulelang.ir.display import date_text
from rulelang.ir.edits import literal
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.labels import NO_LABEL
from rulelang.stdlib.fuzzy.learning.formulas import Linear
from rulelang.stdlib.fuzzy.learning.systems import AGGREGATION, OPERATORS, FuzzyPredictor
from rulelang.stdlib.fuzzy.shapes import Ramp, Shape, Trapezoid
from rulelang.stdlib.fuzzy.shapes.straight import even_triangles
from rulelang.stdlib.fuzzy.system import (
    Always,
    Condition,
    FuzzyRule,
    Hedge,
    Junction,
    Output,
    Proposition,
    Term,
    Variable,
    count_conditions,
)
from rulelang.support.wording import counted
from rulelang.syntax import tree
from rulelang.syntax.words import normal


def system_statements(predictor: FuzzyPredictor) -> list[tree.Statement]:
    system = predictor.system
    [output] = system.outputs
    has_shapes = output.method == "centroid"
    words = {
        "conjunction": OPERATORS.conjunction.name,
        "implication": has_shapes and OPERATORS.implication.name,
        "aggregation": bool(has_shapes or output.labels) and AGGREGATION.name,
        "defuzzify": output.method == "weighted_sum" and output.method,
        "default": output.default.nearest and "nearest",
    }
    rules = [
        replace(_rule(rule), layout=tree.Layout(("",) * (not at), f"# {note}" if note else ""))
        for at, (rule, note) in enumerate(zip(system.rules, rule_notes(predictor), strict=True))
    ]
    return [
        *(setting(name, tree.Name(word)) for name, word in words.items() if word),
        *map(_variable, (*system.inputs, output)),
        *rules,
    ]


def rule_notes(predictor: FuzzyPredictor) -> list[str]:
    """For each rule, what it adds to a number, and how it does on the training rows."""
    [output], notes = predictor.system.outputs, [""] * len(predictor.system.rules)
    for at, (rule, (covered, right)) in enumerate(zip(predictor.system.rules, predictor.tallies, strict=False)):
        notes[at] = f"covers {counted(covered, 'row')}, {right:,} right"
        if not count_conditions([rule]):
            notes[at] = "the starting point, for every row"
        elif output.method == "weighted_sum":
            step: Any = output.terms[rule.consequents[0].term]
            notes[at] = f"{step * rule.weight:+.6g}; {notes[at]}"
    return notes


def _variable(variable: Variable) -> tree.Declaration:
    labels, terms, extent = variable.labels, variable.terms, variable.range
    if labels and len(set(map(normal, labels))) < len(labels):
        raise BadValue(f"Two labels of `{variable.name}` look alike, so a rule can't tell them apart.", "Rename one.")
    statements: list[tree.Statement] = []
    if (stand_in := variable.stand_in) is not None:
        statements.append(setting("default", label_syntax(labels[int(stand_in)]) if labels else literal(stand_in)))
    if labels and variable.unseen != NO_LABEL:
        statements.append(unseen_setting(variable.unseen))
    if variable.gaps and not labels:
        statements.append(setting("missing", *map(literal, variable.gaps)))
    if variable.is_date:
        statements.append(setting("scale", tree.Name("date")))
    if isinstance(variable, Output) and variable.sharpness:
        statements.append(setting("sharpness", literal(variable.sharpness)))
    if extent and variable.outside != ("extend" if isinstance(variable, Output) else "clamp"):
        statements.append(setting("outside", tree.Name(variable.outside)))
    if (
        extent
        and (isinstance(variable, Output) or variable.outside != "extend")
        and len(terms) > 1
        and list(terms.values()) == even_triangles(*extent, len(terms))
    ):
        statements.append(setting("partition", *map(tree.Name, terms)))
    else:
        statements += [_term(name, term, variable.is_date) for name, term in terms.items()]
    domain = tree.Set(tuple(map(label_syntax, labels))) if labels else extent and tree.Range(*map(literal, extent))
    body = tree.Body(tuple(statements), inline=len(statements) == 1) if statements else None
    keyword = "output" if isinstance(variable, Output) else "input"
    return tree.Declaration(tree.Name(keyword), tree.Name(variable.name), domain=domain, body=body)


def _term(name: str, term: Term, is_date: bool) -> tree.Definition:
    """Whole days are written as dates. A time of day would be rounded in writing, so a comment gives it."""
    written = term_syntax(term)
    if not (is_date and isinstance(term, Ramp | Trapezoid) and isinstance(written, tree.Call)):
        return tree.Definition(tree.Name(name), written)
    days = [float(each) for each in astuple(term)]
    if any(each % 1 for each in days):
        return tree.Definition(tree.Name(name), written, layout=tree.Layout((), f"# {', '.join(map(date_text, days))}"))
    dates = [tree.Call(tree.Name("date"), (tree.Argument(tree.Text(date_text(each)), None),)) for each in days]
    return tree.Definition(
        tree.Name(name), replace(written, arguments=tuple(tree.Argument(each, None) for each in dates))
    )


def term_syntax(term: Term) -> tree.Expression:
    if not isinstance(term, Linear):
        return shape_call(term) if isinstance(term, Shape) else literal(term)
    products = [tree.Chain((literal(abs(slope)), tree.Name(name)), ("*",)) for name, slope in term.slopes.items()]
    signs = tuple("-" if float(slope) < 0 else "+" for slope in term.slopes.values())
    return tree.Chain((literal(term.constant), *products), signs)


def _rule(rule: FuzzyRule) -> tree.Rule:
    conclusions = tuple(_condition(Proposition(each.variable, each.term)) for each in rule.consequents)
    return tree.Rule(_condition(rule.condition), conclusions, None if rule.weight == 1 else literal(rule.weight))


def _condition(condition: Condition, is_inner: bool = False) -> tree.Expression:
    if isinstance(condition, Junction):
        operands = tuple(_condition(each, is_inner=True) for each in condition.operands)
        chain = tree.Chain(operands, (condition.connective,) * (len(operands) - 1))
        return tree.Group(chain) if is_inner else chain
    if isinstance(condition, Hedge):
        inner = _condition(condition.operand)
        if isinstance(inner, tree.Is):
            return replace(inner, hedges=(tree.Name(condition.name), *inner.hedges))
        if condition.name == "not":
            return tree.Unary("not", tree.Group(inner))
        return tree.Call(tree.Name(condition.name), (tree.Argument(inner, None),))
    if isinstance(condition, Always):
        return tree.Name("always")
    term = "any" if condition.term is None else condition.term
    return tree.Is(tree.Name(condition.variable), (), tree.Name(term))
