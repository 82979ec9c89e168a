"""The settings of a `rules` block, and its check."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulelang.blocks.learning import SETTINGS, Interface, check_interface, check_training, is_learned
from rulelang.blocks.learning.settings import verify_uses
from rulelang.blocks.rules.coverage import Coverage
from rulelang.blocks.rules.family import RULE_LISTS
from rulelang.blocks.rules.sentences import CrispRule, SentenceReader, Variable, conjuncts
from rulelang.blocks.rules.writer import COUNTS, DEFAULT, DEFAULT_ROWS, Sentence, said
from rulelang.blocks.rules.written import RulesBlock, RulesDefinition, WrittenRules, output_port
from rulelang.check.scope import Scope
from rulelang.check.settings import (
    Reader,
    Setting,
    Settings,
    choice,
    constant,
    only_value,
    other_statements,
    read_settings,
)
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.blocks import callable_type
from rulelang.ir.declarations import Definition
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Column
from rulelang.support.wording import counted
from rulelang.syntax import tree

_BOUND: Reader[int | None] = constant(accepts.whole_in(1, 10**6))
MAX_RULES: Setting[int | None] = Setting(
    "max_rules", _BOUND, None, "The most rules to learn, besides the default rule. Unless set, there is no limit."
)
MAX_CONDITIONS: Setting[int | None] = Setting(
    "max_conditions",
    _BOUND,
    None,
    "The most comparisons to learn, in all the rules together. Unless set, there is no limit.",
)
OTHERWISE: Setting[tuple[tree.Expression, ...]] = Setting(
    DEFAULT,
    Reader("a value, or `OUTPUT is VALUE` for each output", lambda setting, _: setting.values, is_list=True),
    (),
    "The answer when no rule applies. Without it, such a call is an error.",
)
OTHER_ROWS: Setting[tree.Expression | None] = Setting(
    DEFAULT_ROWS,
    Reader("a number, or one for each label", lambda setting, _: only_value(setting)),
    None,
    "The training rows that the default answers, as `with` gives them for a rule.",
)
ARE_WEIGHTS: Setting[bool] = Setting(
    COUNTS, choice({"rows": False, "weights": True}), False, "What the rules' counts add up."
)
OF_LEARNED: tuple[Setting[Any], ...] = (MAX_RULES, MAX_CONDITIONS)
OF_WRITTEN: tuple[Setting[Any], ...] = (OTHERWISE, OTHER_ROWS, ARE_WEIGHTS)
KNOWN: tuple[Setting[Any], ...] = (*SETTINGS, *OF_LEARNED, *OF_WRITTEN)


def check_rules(declaration: tree.Declaration, scope: Scope) -> Definition | None:
    settings = read_settings(declaration.body, KNOWN, scope, "a rule list")
    verify_uses(OF_LEARNED, OF_WRITTEN, settings, scope)
    return (_learned if is_learned(settings) else _written)(declaration, settings, scope)


def _learned(declaration: tree.Declaration, settings: Settings, scope: Scope) -> Definition | None:
    from rulelang.stdlib.rules.m5 import M5Rules
    from rulelang.stdlib.rules.ripper import Ripper

    if (training := check_training(declaration, settings, scope)) is None:
        return None
    for statement in training.statements:
        if isinstance(statement, tree.Rule):
            scope.error(statement.span, "A rule list is written or learned, not both.", "Remove this, or `learn:`.")
        else:
            scope.misplaced(statement, "in a learned rule list", (), "It has only settings.")
    algorithm = Ripper if training.target.labels else M5Rules
    learner = algorithm(max_rules=settings[MAX_RULES], max_conditions=settings[MAX_CONDITIONS])
    return training.definition(RULE_LISTS, learner)


def _written(declaration: tree.Declaration, settings: Settings, scope: Scope) -> Definition | None:
    if (
        interface := check_interface(_with_false_first(declaration, settings), settings, scope, mixes_outputs=True)
    ) is None:
        return None
    if not interface.outputs:
        hint = "Write `output NAME in {LABELS}`, or `output NAME` for a number."
        scope.error(declaration.name.span, f"`{interface.name}` has no output.", hint)
        return None
    written = [each for each in interface.statements if isinstance(each, tree.Rule)]
    for statement in interface.statements:
        if not isinstance(statement, tree.Rule):
            hint = "It holds `input`s, `output`s, rules and `default:`."
            scope.misplaced(statement, "in a rule list", ["input", "output"], hint)
    # Rules with counts are a classifier's, whose classes stay labels even if the data calls them true and false.
    has_counts = OTHER_ROWS in settings or any(each.weight for each in written)
    inputs = [_variable(each, interface, True, interface.allows_missing) for each in interface.features]
    outputs = [_variable(each, interface, not has_counts, False) for each in interface.outputs]
    reader = SentenceReader(inputs, outputs, scope)
    rules = list(map(reader.rule, written))
    sentences = [
        _sentence(rule, conjuncts(each.condition), each.conclusions, each.weight, outputs, scope)
        for rule, each in zip(rules, written, strict=True)
    ]
    if default := _default(settings, reader, outputs):
        rules.append(CrispRule((), reader.conclusions(default), settings.written[DEFAULT].span))
        sentences.append(_sentence(rules[-1], (), default, settings[OTHER_ROWS], outputs, scope))
    elif OTHER_ROWS in settings:
        scope.error(settings.written[DEFAULT_ROWS].span, f"`{DEFAULT_ROWS}` needs a `{DEFAULT}:`.")
    _verify_concluded(declaration, outputs, rules, scope)

    extents = dict(interface.ranges)
    if written and not scope.has_errors:
        coverage = Coverage(rules[: len(written)], inputs, reader.scope)
        needed = [each.name for each in outputs if not (default and each.name in rules[-1].conclusions)]
        coverage.verify(needed, is_quiet=has_counts and not needed)
        prepared = {name for each in interface.transforms for name in each.columns}
        extents = {name: each for name, each in coverage.extents().items() if name not in prepared} | extents
    predictor = WrittenRules(
        tuple(rules),
        tuple(replace(each, has_only_weights=settings[ARE_WEIGHTS]) for each in sentences),
        tuple({name: reader.needs(value) for name, value in each.conclusions.items()} for each in rules),
        tuple(zip(inputs, interface.features, strict=True)),
        tuple(zip(outputs, interface.outputs, strict=True)),
        scope.checker.evaluator,
    )
    plain = interface.definition(RULE_LISTS, predictor).value
    members = plain.type.members if predictor.classes else RULE_LISTS.member_types
    type = callable_type(RULE_LISTS.noun, plain.input_ports, list(map(output_port, outputs)), members)
    block = RulesBlock(interface.name, RULE_LISTS, plain.fitted, interface.allows_missing, type)
    return RulesDefinition(type, plain.fed_alike(block), extents)


def _with_false_first(declaration: tree.Declaration, settings: Settings) -> tree.Declaration:
    """A label travels as its place, and whoever calls the C code expects 1 to be true. A saved block keeps its order."""
    if not declaration.body or OTHER_ROWS in settings:
        return declaration
    statements = tuple(
        replace(each, domain=replace(each.domain, items=each.domain.items[::-1]))
        if isinstance(each, tree.Declaration)
        and each.keyword.text == "input"
        and isinstance(each.domain, tree.Set)
        and each.domain.items == (tree.Name("true"), tree.Name("false"))
        and not each.body
        else each
        for each in declaration.body.statements
    )
    return replace(declaration, body=replace(declaration.body, statements=statements))


def _variable(column: Column, interface: Interface, may_be_truth: bool, is_optional: bool) -> Variable:
    is_truth = may_be_truth and column.scale != "ordinal" and sorted(column.labels or ()) == ["false", "true"]
    labels, extent = None if is_truth else column.labels, interface.ranges.get(column.name)
    return Variable(column.name, labels, is_truth, extent, column.scale == "ordinal", column.is_date, is_optional)


def _default(settings: Settings, reader: SentenceReader, outputs: Sequence[Variable]) -> Sequence[tree.Expression]:
    """Gives the conclusions of `default:`. With one output, the value alone will do."""
    written = settings[OTHERWISE]
    if len(written) == len(outputs) == 1 and reader.claimed(tree.ungrouped(written[0]))[0] is None:
        return [replace(said(outputs[0].name, written[0]), span=written[0].span)]
    return written


def _sentence(
    rule: CrispRule,
    parts: Sequence[tree.Expression],
    conclusions: Sequence[tree.Expression],
    weight: tree.Expression | None,
    outputs: Sequence[Variable],
    scope: Scope,
) -> Sentence:
    first, labels = rule.conclusions.get(outputs[0].name), outputs[0].labels or ()
    label = labels.index(first.value) if isinstance(first, ir.Literal) and first.value in labels else None
    sentence = Sentence(tuple(parts), tuple(conclusions), tuple(rule.conclusions), label)
    if weight and not scope.has_errors:
        with scope.reporting(weight.span):
            if len(outputs) > 1 or (labels and label is None):
                raise BadValue("Only a rule that gives one label or one number can count its rows.", "Remove this.")
            return replace(sentence, counts=_counts(weight, outputs[0], scope))
    return sentence


def _counts(written: tree.Expression, output: Variable, scope: Scope) -> tuple[float, ...]:
    if (counts := scope.constant(written, accepts.NUMERIC, "The count of rows")) is None:
        return ()
    hint = "A crisp rule has no weight: `with` says how many training rows it answers."
    if output.labels and np.shape(counts) != (len(output.labels),):
        raise BadValue(f"This needs {counted(len(output.labels), 'count')}, one for each label.", hint)
    if not output.labels and np.ndim(counts):
        raise BadValue("A rule that gives a number has one count.", hint)
    numbers = tuple(np.ravel(counts).tolist())
    if min(numbers) < 0 or not math.isfinite(2 * sum(numbers)):
        raise BadValue("Counts must be finite, and 0 or more.")
    return numbers


def _verify_concluded(
    declaration: tree.Declaration, outputs: Sequence[Variable], rules: Sequence[CrispRule], scope: Scope
) -> None:
    unconcluded = {each.name for each in outputs} - {name for rule in rules for name in rule.conclusions}
    for each in () if scope.has_errors else other_statements(declaration.body):
        if isinstance(each, tree.Declaration) and each.name.text in unconcluded:
            scope.error(each.name.span, f"No rule concludes `{each.name.text}`.", "Add a rule, or remove it.")
