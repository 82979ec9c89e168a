"""A list of rules that is written by hand or was saved: its predictor, its value and its definition."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from rulelang.blocks.learning import PredictorBlock, WrittenDefinition
from rulelang.blocks.learning.definition import Family
from rulelang.blocks.rules.sentences import ONE_TRUTH, CrispRule, Variable
from rulelang.blocks.rules.writer import Sentence
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.blocks import Port
from rulelang.ir.declarations import Evaluator
from rulelang.ir.places import placing
from rulelang.ir.types import Accepts, Type
from rulelang.runtime.interpreter.operators import label_index
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.graph import (
    Fault,
    Number,
    Truth,
    as_number,
    clamp,
    conjunction,
    equal,
    is_finite,
    is_nan,
    negation,
    only_if,
    refuse,
    select,
)
from rulelang.stdlib.graph.arrays import Choice
from rulelang.stdlib.learning import Fitted, Predictor
from rulelang.stdlib.rules.rule_list import first_of, shares
from rulelang.syntax.words import normal


@dataclass(frozen=True, eq=False)
class WrittenRules(Predictor):
    """With one output of labels it gives their probabilities. Otherwise it gives a number for each output."""

    rules: tuple[CrispRule, ...]
    sentences: tuple[Sentence, ...]
    needs: tuple[Mapping[str, Sequence[Variable]], ...]  # for each rule and output, the inputs that must be there
    inputs: tuple[tuple[Variable, Column], ...]
    outputs: tuple[tuple[Variable, Column], ...]
    evaluator: Evaluator

    @property
    def classes(self) -> int:
        return len(self.outputs[0][1].labels or ()) if len(self.outputs) == 1 else 0

    def tests(self, inputs: Sequence[Number]) -> list[Truth]:
        """Whether each part of each rule holds."""
        names = self._names(inputs)
        return [self._value(part, ONE_TRUTH, names) for rule in self.rules for part in rule.parts]

    def predict(self, inputs: Sequence[Number]) -> list[Number]:
        names = self._names(inputs)
        outputs = {variable.name: (variable, column) for variable, column in self.outputs}
        is_open: dict[str, Truth] = dict.fromkeys(outputs, True)
        answers: dict[str, list[tuple[Truth, Sequence[Number]]]] = {name: [] for name in outputs}
        for rule, sentence, needs in zip(self.rules, self.sentences, self.needs, strict=True):
            # A fault counts only in what a reader would get to, so an earlier rule or part can guard a later one.
            is_done = reduce(conjunction, (negation(is_open[name]) for name in rule.conclusions))
            applies: Truth = True
            for part in rule.parts:
                with only_if(conjunction(negation(is_done), applies)):
                    applies = conjunction(applies, self._value(part, ONE_TRUTH, names))
            for name, expression in rule.conclusions.items():
                with only_if(conjunction(is_open[name], applies)):
                    for each in needs[name]:
                        refuse(names[each.gap], Fault("input", each.name, f"The input `{each.name}` is missing"))
                    code = self._code(expression, *outputs[name], names)
                answers[name].append((applies, self._answer(code, sentence)))
                is_open[name] = conjunction(is_open[name], negation(applies))
        numbers = []
        for name, given in answers.items():
            refuse(is_open[name], Fault("no_rule", name, f"No rule applies for `{name}`"))
            conditions, rows = zip(*given, strict=True)
            numbers += [first_of(conditions, each, math.nan) for each in zip(*rows, strict=True)]
        return numbers

    def _names(self, inputs: Sequence[Number]) -> dict[str, Any]:
        names: dict[str, Any] = {}
        for (variable, column), code in zip(self.inputs, inputs, strict=True):
            value: Any = clamp(code, *variable.range) if variable.range else code
            if column.labels:
                value = equal(code, _true(column)) if variable.is_truth else Choice(code, column.labels)
            names |= {normal(variable.name): value, variable.gap: is_nan(code)}
        return names

    def _value(self, expression: ir.Expression, sort: Accepts[Any], names: Mapping[str, Any]) -> Any:
        with placing(expression.span):
            value = self.evaluator.evaluate(expression, names)
            is_single = getattr(value, "ndim", 0) == 0
            return accepts.converted(value, sort if is_single else accepts.NUMBER, "This")

    def _code(self, expression: ir.Expression, variable: Variable, column: Column, names: Mapping[str, Any]) -> Number:
        value, name = self._value(expression, variable.sort, names), variable.name
        if variable.is_truth:
            return select(value, _true(column), 1 - _true(column))
        code: Number = label_index(value, column.labels) if column.labels else value
        lack = "a value that is none of its labels" if column.labels else "no finite value"
        refuse(negation(is_finite(code)), Fault("undefined", name, f"`{name}` has {lack}"))
        return clamp(code, *variable.range) if variable.range else code

    def _answer(self, code: Number, sentence: Sentence) -> Sequence[Number]:
        if sentence.counts and sentence.label is not None:
            return shares(sentence.label, sentence.counts)
        return [as_number(equal(code, float(place))) for place in range(self.classes)] or [code]


def _true(column: Column) -> float:
    return float((column.labels or ()).index("true"))


def output_port(variable: Variable) -> Port:
    return Port(variable.name, variable.labels, is_date=variable.is_date, is_truth=variable.is_truth)


class RulesBlock(PredictorBlock):
    """Unlike other predictors, it may give labels, truths and numbers side by side."""

    def __init__(self, name: str, family: Family[Predictor], fitted: Fitted, optional: bool, type: Type) -> None:
        super().__init__(name, family, fitted, optional, type)
        assert isinstance(fitted.predictor, WrittenRules)
        self.rules = fitted.predictor
        self.output_ports = tuple(output_port(variable) for variable, _ in self.rules.outputs)

    def evaluated_by(self, evaluator: Evaluator) -> "RulesBlock":
        fitted = replace(self.fitted, predictor=replace(self.rules, evaluator=evaluator))
        return self.fed_alike(RulesBlock(self.name, self.family, fitted, self._optional, self.type))

    def _outputs(self, answers: Sequence[Number]) -> Sequence[Number]:
        codes = super()._outputs(answers) if self.rules.classes else answers
        pairs = zip(self.rules.outputs, codes, strict=True)
        return [
            select(equal(code, _true(column)), 1.0, 0.0) if variable.is_truth else code
            for (variable, column), code in pairs
        ]


@dataclass(frozen=True)
class RulesDefinition(WrittenDefinition):
    value: RulesBlock
    extents: Mapping[str, tuple[float, float]]

    def extent(self, value: RulesBlock, name: str) -> tuple[float, float] | None:
        shown = super().extent(value, name)
        is_settled = name in value.fitted.ranges or name not in self.extents
        return shown if is_settled else self.extents[name]

    def evaluate(self, evaluator: Evaluator) -> RulesBlock:
        """Its rules may call other blocks, which a tuning changes."""
        return self.value.evaluated_by(evaluator)
