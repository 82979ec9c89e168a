"""Checks what makes a system a supervisor: signals that hold labels or truths, and the rules that move its states."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from rulelang.blocks.rules.sentences import CrispRule, SentenceReader, Variable
from rulelang.check.scope import Scope
from rulelang.check.settings import label_of
from rulelang.ir import expressions as ir
from rulelang.ir.types import LABEL, NUMBER, TRUTH, Type
from rulelang.stdlib.data.labels import folded
from rulelang.syntax import tree


def variable_of(declaration: tree.Declaration, scope: Scope) -> Variable | None:
    """A signal that is declared `in {...}`, as a variable that rules can read. Any other signal gives None."""
    name, domain = declaration.name.text, declaration.domain
    if not isinstance(domain, tree.Set):
        return None
    if declaration.size:
        scope.error(domain.span, f"`{name}` is a vector, so it holds only numbers.", "Declare each label by itself.")
    labels: dict[str, str] = {}
    for item in domain.items:
        if not (label := label_of(item)) or not folded(label):
            scope.error(item.span, "A label is a word, a number or quoted text.")
        elif folded(label) in labels:
            scope.error(item.span, f"`{name}` has the label `{labels[folded(label)]}` already.")
        else:
            labels[folded(label)] = label
    if len(domain.items) < 2:
        scope.error(domain.span, f"`{name}` needs at least two labels.", "As in `{idle, running}` or `{false, true}`.")
    if sorted(labels.values()) == ["false", "true"]:
        return Variable(name, is_truth=True)
    return Variable(name, tuple(labels.values()) or ("?",))


def labels_of(expression: ir.Expression) -> tuple[str, ...] | None:
    """All the labels that it may give, in the order written, if its formula shows them."""
    match expression:
        case ir.Literal(value=str(label)):
            return (label,)
        case ir.Conditional(operands=(_, *sides)):
            first, second = map(labels_of, sides)
            return tuple(dict.fromkeys(first + second)) if first and second else None
    return expression.type.labels if expression.type.name == LABEL.name else None


def typed(expression: ir.Expression) -> ir.Expression:
    """The expression with its labels in its type, so that a misspelt one is found wherever it is compared."""
    labels = labels_of(expression)
    return replace(expression, type=Type(LABEL.name, labels=labels)) if labels else expression


def variables(types: Mapping[str, Type], ranges: Mapping[str, tuple[float, float] | None]) -> list[Variable]:
    """The signals that rules can read: single numbers, truths and known labels."""
    return [
        Variable(name, kind.labels, kind == TRUTH, ranges.get(name))
        for name, kind in types.items()
        if kind in (NUMBER, TRUTH) or (kind.name == LABEL.name and kind.labels)
    ]


def read_rules(
    written: Sequence[tree.Rule], read: Sequence[Variable], states: Iterable[str], scope: Scope
) -> tuple[CrispRule, ...]:
    reader = SentenceReader(read, [each for each in read if each.name in states], scope)
    for weight in (each.weight for each in written if each.weight):
        scope.error(weight.span, "A system's rule has no weight: the first that applies moves the state.")
    return tuple(map(reader.rule, written))
