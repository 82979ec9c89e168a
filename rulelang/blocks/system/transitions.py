"""Which mode can follow which, and warnings of modes that can't be reached or left.

Inputs, params and whatever timers count are taken to be free. So a move that is left out can surely never happen,
while one that is listed is only possible.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rulelang.blocks.rules.coverage import Coverage
from rulelang.blocks.rules.sentences import CrispRule, Variable
from rulelang.blocks.system.modes import labels_of
from rulelang.blocks.system.plan import Chart, SystemPlan
from rulelang.blocks.system.timers import Timer
from rulelang.check.scope import Scope
from rulelang.ir import expressions as ir
from rulelang.ir.types import TRUTH
from rulelang.stdlib.rules.reachability import TooHard
from rulelang.syntax import tree
from rulelang.syntax.printer import print_expression
from rulelang.syntax.words import write_name

MOST_OPENED = 50  # names of truths that are replaced by their formulas, in one condition

Moves = dict[tuple[str, str], tuple[int, ...]]


def charted(
    system: SystemPlan,
    written: Sequence[tree.Rule],
    declared: Mapping[str, tree.Declaration],
    read: Sequence[Variable],
    scope: Scope,
) -> dict[str, Chart]:
    """A chart for each state of labels. This reports what is amiss with them, and with the rules."""
    labels = {name: each for name in system.states if (each := system.labels(name))}
    causes = [(rule, print_expression(each.condition)) for rule, each in zip(system.rules, written, strict=True)]
    for name in labels:
        if not any(name in rule.conclusions for rule in system.rules):
            causes += _branches(name, system.changes[name], (), ())
    rules = [replace(rule, parts=tuple(_opened(x, system, [MOST_OPENED]) for x in rule.parts)) for rule, _ in causes]
    if system.rules:
        Coverage(rules[: len(system.rules)], read, scope).verify()
    starts = {name: labels_of(system.states[name].initial) or labels[name] for name in labels}
    try:
        reached, moves = _explored(rules, labels, starts, Coverage(rules, read, scope))
    except TooHard:
        scope.warn(rules[0].span, "These rules are too many to check for modes that can't be reached or left.")
        return {}
    charts = {}
    for name, words in labels.items():
        own = [place for place, rule in enumerate(rules) if name in rule.conclusions]
        numbered = {pair: tuple(map(own.index, places)) for pair, places in moves[name].items()}
        charts[name] = Chart(starts[name], tuple(causes[x][1] for x in own), numbered, frozenset(reached[name]))
        _verify(name, words, charts[name], declared[name], system, scope)
    return charts


def _explored(
    rules: Sequence[CrispRule],
    labels: Mapping[str, Sequence[str]],
    starts: Mapping[str, Sequence[str]],
    coverage: Coverage,
) -> tuple[dict[str, set[str]], dict[str, Moves]]:
    """The labels that each state can reach while the others have only theirs, and the moves from every label."""
    reached = {name: set(each) for name, each in starts.items()}

    def moves_from(name: str, label: str) -> Iterator[tuple[str, int]]:
        for place in coverage.answering(name, label, reached):
            targets = _targets(rules[place].conclusions[name], name, labels[name])
            yield from ((each, place) for each in targets if each != label)

    count = 0
    while count < (count := sum(map(len, reached.values()))):
        for name, known in reached.items():
            pending = list(known)
            while pending:
                fresh = {each for each, _ in moves_from(name, pending.pop())} - known
                known |= fresh
                pending += fresh
    moves: dict[str, Moves] = {name: {} for name in labels}
    for name, found in moves.items():
        for label in labels[name]:
            for target, place in moves_from(name, label):
                found[label, target] = (*found.get((label, target), ()), place)
    return reached, moves


def _targets(value: ir.Expression, name: str, labels: Sequence[str]) -> list[str]:
    if isinstance(value, ir.Conditional):
        return list(dict.fromkeys(each for side in value.operands[1:] for each in _targets(side, name, labels)))
    if isinstance(value, ir.Local) and value.name == name:
        return []
    given = labels_of(value)
    return [each for each in labels if not given or each in given]


def _branches(
    name: str, value: ir.Expression, parts: tuple[ir.Expression, ...], words: tuple[str, ...]
) -> Iterator[tuple[CrispRule, str]]:
    """A `next` formula as the rules that say the same."""
    if isinstance(value, ir.Conditional):
        condition, chosen, otherwise = value.operands
        text = " ".join(condition.text.split())
        yield from _branches(name, chosen, (*parts, condition), (*words, text))
        yield from _branches(name, otherwise, parts, words)
    else:
        bracketed = (f"({each})" if " or " in each and len(words) > 1 else each for each in words)
        yield CrispRule(parts, {name: value}, value.span), " and ".join(bracketed) or "otherwise"


def _opened(truth: ir.Expression, system: SystemPlan, budget: list[int]) -> ir.Expression:
    """The same truth, with what its names stand for and what its timers imply written out."""
    match truth:
        case ir.Logical() | ir.Unary():
            return replace(truth, operands=tuple(_opened(each, system, budget) for each in truth.operands))
        case ir.Local(name=name) if name in system.equations and budget[0] > 0:
            budget[0] -= 1
            return _opened(system.equations[name].value, system, budget)
        case ir.Call(operands=(ir.Literal(value=Timer(name="held" | "rose" | "fell" | "recently" as kind)), given, *_)):
            given = _opened(given, system, budget)
            given = ir.Unary(TRUTH, given.span, "not", operands=(given,)) if kind == "fell" else given
            return ir.Logical(TRUTH, truth.span, "or" if kind == "recently" else "and", operands=(given, truth))
    return truth


def _verify(
    name: str, labels: Sequence[str], chart: Chart, declared: tree.Declaration, system: SystemPlan, scope: Scope
) -> None:
    assert isinstance(declared.domain, tree.Set)
    state = write_name(name)
    for label, written in zip(labels, declared.domain.items, strict=True):
        if label not in chart.reached:
            sources = [f"`{source}`" for source, target in chart.moves if target == label]
            hint = f"Write a rule that leads there, and put it above any that would apply first: `if ... then {state} is {written.span.text}`."
            if sources:
                hint = f"It follows only {' or '.join(sources)}, which can't be reached either."
            scope.warn(written.span, f"`{name}` can never become `{label}`.", hint)
        elif not any(source == label for source, _ in chart.moves) and not _is_final(name, label, system):
            said = f"{state} is {written.span.text}"
            hint = f"Write a rule that leads out of it. If it is meant to be final, say so: `if {said} then {said}`."
            scope.warn(written.span, f"Once `{name}` is `{label}`, it can never change.", hint)


def _is_final(name: str, label: str, system: SystemPlan) -> bool:
    """Whether its author asks about this label alone, and keeps it."""
    rules = [each for each in system.rules if name in each.conclusions]
    for rule in rules or [each for each, _ in _branches(name, system.changes[name], (), ())]:
        match rule.parts:
            case [ir.Comparison(operators=("==",), operands=(ir.Local() as subject, ir.Literal() as asked))]:
                if subject.name == name and asked.value == label:
                    return True
    return False
