"""Checks the inputs and outputs of a fuzzy block that have labels in place of terms."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rulelang.blocks.fuzzy import settings as known
from rulelang.blocks.fuzzy.definition import DeclaredRule, DeclaredVariable
from rulelang.check.scope import Scope
from rulelang.check.settings import Reader, Setting, Settings, label_of, only_value, other_statements, read_settings
from rulelang.check.unseen import UNSEEN, read_unseen
from rulelang.ir import expressions as ir
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.labels import NO_LABEL
from rulelang.stdlib.fuzzy.system import Output, Variable
from rulelang.support.source import Span
from rulelang.support.wording import suggestion
from rulelang.syntax import tree
from rulelang.syntax.words import normal


def has_labels(declaration: tree.Declaration) -> bool:
    return isinstance(declaration.domain, tree.Set)


def labelled_input(declaration: tree.Declaration, scope: Scope) -> DeclaredVariable[Variable]:
    labels = _labels(declaration, scope)

    def place(setting: tree.Entry, _: Scope) -> float:
        if (label := _label(only_value(setting))) not in labels:
            raise BadValue(f"`{declaration.name.text}` has no label `{label}`.", suggestion(label, labels, "It has"))
        return float(labels.index(label))

    stand_in = replace(known.STAND_IN, reader=Reader("a label", place))
    settings = _settings(declaration, [stand_in, UNSEEN], None, scope)
    variable = Variable(declaration.name.text, None, {}, "extend", labels=labels, stand_in=settings[stand_in])
    if UNSEEN in settings:
        variable = replace(variable, unseen=read_unseen(settings[UNSEEN], variable.name, labels, scope))
        if variable.unseen == NO_LABEL and variable.stand_in is None:
            scope.error(declaration.name.span, f"`{variable.name}` may be missing.", "Give it a `default:`.")
    return DeclaredVariable(variable, {}, declaration)


def labelled_output(declaration: tree.Declaration, outer: Settings, scope: Scope) -> DeclaredVariable[Output]:
    name, labels = declaration.name, _labels(declaration, scope)
    settings = _settings(declaration, [known.AGGREGATION, known.DEFAULT, known.SHARPNESS], outer, scope)
    aggregation, default = settings[known.AGGREGATION], settings[known.DEFAULT]
    if default.value is not None:
        hint = "Give it `default: nearest`, `previous` or `error`."
        scope.error(name.span, f"`{name.text}` has labels, so its default can't be a number.", hint)
    output = Output(name.text, None, {}, "extend", "strongest", aggregation, None, default, labels=labels)
    return DeclaredVariable(replace(output, sharpness=settings[known.SHARPNESS]), {}, declaration)


def verify_reads_no_labels(
    variables: Mapping[str, DeclaredVariable[Any]], rules: Sequence[DeclaredRule], scope: Scope
) -> None:
    labelled = {name for name, each in variables.items() if each.variable.labels}
    terms = [term for each in variables.values() for term in each.terms.values()]
    for expression in (*terms, *(rule.weight for rule in rules if rule.weight)) if labelled else ():
        for part in expression.walk():
            if isinstance(part, ir.Local) and part.name in labelled:
                scope.error(part.span, f"`{part.name}` has labels, so only a rule's condition can read it.")


def _settings(
    declaration: tree.Declaration, own: Sequence[Setting[Any]], outer: Settings | None, scope: Scope
) -> Settings:
    where = f"an {declaration.keyword.text} with labels"
    scope.has_form(declaration, f"{declaration.keyword.text} NAME in {{LABELS}}", allows="domain body")
    for statement in other_statements(declaration.body):
        scope.misplaced(statement, f"in {where}", [], "Its labels are its terms.")
    return read_settings(declaration.body, own, scope, where, outer)


def _label(written: tree.Expression) -> str:
    if (label := label_of(written)) is None:
        raise BadValue("This is not a label.", "Any label may go in quotes.")
    return label


def _labels(declaration: tree.Declaration, scope: Scope) -> tuple[str, ...]:
    assert isinstance(declaration.domain, tree.Set)
    declared: dict[str, Span] = {}
    labels = []
    for item in declaration.domain.items:
        with scope.reporting(item.span):
            if scope.is_new(tree.Name(normal(label := _label(item)), span=item.span), declared):
                labels.append(label)
    if not declaration.domain.items:
        scope.error(declaration.domain.span, "This needs at least one label.")
    return tuple(labels)
