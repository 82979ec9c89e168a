"""Checks the terms and rules that an author writes in a block that learns the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulelang.blocks.fuzzy import settings as known
from rulelang.blocks.fuzzy.definition import WEIGHT, DeclaredRule, DeclaredVariable, term_sort
from rulelang.blocks.fuzzy.labels import has_labels, labelled_input
from rulelang.blocks.fuzzy.rules import RuleChecker, check_rules
from rulelang.blocks.fuzzy.variables import check_input, check_output
from rulelang.blocks.learning import Training
from rulelang.check.scope import Scope
from rulelang.check.settings import Settings, read_settings
from rulelang.ir import expressions as ir
from rulelang.ir.types import Accepts
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.fuzzy.bands import Band
from rulelang.stdlib.fuzzy.learning.expert import PLAIN_TERMS, Expertise, plain_output
from rulelang.stdlib.fuzzy.learning.systems import AGGREGATION, OPERATORS
from rulelang.stdlib.fuzzy.system import Default, FuzzyRule, Output, Variable, propositions
from rulelang.support.source import Span
from rulelang.support.wording import listing
from rulelang.syntax import tree


def is_variable(statement: tree.Statement) -> bool:
    return isinstance(statement, tree.Declaration) and statement.keyword.text in ("input", "output")


def check_expertise(written: Sequence[tree.Statement], training: Training, scope: Scope) -> Expertise:
    """`written` are the block's `input`s and `output`s. Those that it does not declare come from the data."""
    if not (written or training.statements):
        return Expertise()
    target, defaults = training.target, read_settings(None, known.OF_BLOCK, scope, "a fuzzy block")
    columns = {"input": {each.name: each for each in training.features}, "output": {target.name: target}}
    own: dict[str, Any] = {}
    declared: dict[str, Span] = {}
    for each in written:
        assert isinstance(each, tree.Declaration)
        role, name = each.keyword.text, each.name.text
        if name not in columns[role]:
            scope.unknown(
                each.name, f"`{name}` is not an {role} of `{training.data.symbol.name}`.", columns[role], "It has"
            )
        elif scope.is_new(each.name, declared) and (variable := _variable(each, columns[role][name], defaults, scope)):
            own[name] = variable

    output = own.pop(target.name, None)
    if target.labels:
        output = Output(
            target.name, None, {}, "extend", "strongest", AGGREGATION, None, Default(), labels=target.labels
        )
    elif training.statements and not (output and output.terms):
        output = plain_output(target)
    variables: list[Variable] = [output] if output else []
    for column in training.features:
        terms = own[column.name].terms if column.name in own else {}
        variables.append(
            Variable(column.name, None, terms or dict.fromkeys(PLAIN_TERMS, 0.0), "clamp", labels=column.labels)
        )
    nowhere = tree.Declaration(tree.Name("input"), tree.Name(""))
    checker = RuleChecker({each.name: DeclaredVariable(each, {}, nowhere) for each in variables}, scope)
    check_rules(training.statements, defaults, checker, is_in_group=True)
    rules = tuple(_rule(each, target.name, scope) for each in checker.rules)
    return Expertise(own, output if output and output.terms else None, rules)


def _variable(declaration: tree.Declaration, column: Column, defaults: Settings, scope: Scope) -> Variable | None:
    """Gives None for a variable with labels, since those come from the data."""
    name = declaration.name
    if column.labels and has_labels(declaration):
        if declaration.body and declaration.body.statements:
            scope.error(
                name.span,
                f"With `learn:`, the data decides all about the labels of `{name.text}`.",
                "Remove its braces.",
            )
        elif lacking := set(labelled_input(declaration, scope).variable.labels or ()) - set(column.labels):
            scope.error(name.span, f"In the data, `{name.text}` is never {listing(sorted(lacking), 'or')}.")
        return None
    if column.labels or has_labels(declaration):
        scope.error(name.span, f"In the data, `{name.text}` has {'labels' if column.labels else 'numbers'}.")
        return None
    is_input = declaration.keyword.text == "input"
    allowed = ("partition", "outside", "default") if is_input else ("partition", "outside")
    for each in declaration.body.statements if declaration.body else ():
        if isinstance(each, tree.Entry) and each.name.text not in allowed:
            scope.error(
                each.name.span, f"With `learn:`, this can't have `{each.name.text}`.", f"It takes {listing(allowed)}."
            )
    checked: DeclaredVariable[Any]
    checked = check_input(declaration, defaults, scope, ()) if is_input else check_output(declaration, defaults, scope)
    terms = {term: _fixed(each, term_sort(checked.variable), scope) for term, each in checked.terms.items()}
    variable: Variable = replace(checked.variable, terms={**checked.variable.terms, **terms})
    return replace(variable, aggregation=AGGREGATION) if isinstance(variable, Output) else variable


def _rule(declared: DeclaredRule, target: str, scope: Scope) -> FuzzyRule:
    rule = declared.rule
    if any(each.variable == target for each in propositions(rule.condition)):
        scope.error(declared.span, f"With `learn:`, a condition can't read the output `{target}`.")
    if len(rule.consequents) > 1 or any(each.hedges for each in rule.consequents):
        scope.error(declared.span, "With `learn:`, a rule concludes one term, with no hedge.")
    return replace(rule, operators=OPERATORS, weight=_fixed(declared.weight, WEIGHT, scope) if declared.weight else 1.0)


def _fixed(expression: ir.Expression, sort: Accepts[Any], scope: Scope) -> Any:
    value = scope.probe(expression, sort)
    if isinstance(value, Band):
        scope.error(expression.span, "With `learn:`, a term can't be a `band`.")
    elif value is None and not scope.has_errors:
        scope.error(expression.span, "With `learn:`, this must be known before anything runs.")
    return value
