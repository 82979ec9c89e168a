"""A fuzzy block that is written inside an ensemble."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulelang.blocks.fuzzy.check import check_fuzzy
from rulelang.blocks.fuzzy.definition import DeclaredVariable, FuzzyDefinition
from rulelang.blocks.fuzzy.learned import SYSTEMS
from rulelang.blocks.learning import Family
from rulelang.check.scope import Scope
from rulelang.ir import expressions as ir
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.fuzzy.inference import answers
from rulelang.stdlib.fuzzy.learning.systems import FuzzyPredictor
from rulelang.stdlib.fuzzy.system import Variable
from rulelang.stdlib.graph import Number
from rulelang.stdlib.learning import Fitted, Predictor
from rulelang.stdlib.learning.steps import heading
from rulelang.syntax import tree


class _WrittenPredictor(FuzzyPredictor):
    """A number takes the whole of inference, since a written output may have any method, default and range."""

    takes_arrays = False

    def predict(self, inputs: Sequence[Number]) -> Sequence[Number]:
        return answers(self.system, inputs) if self.system.outputs[0].labels else super().predict(inputs)


def check_member(declaration: tree.Declaration, scope: Scope) -> tuple[Family[Predictor], Fitted] | None:
    definition, name = check_fuzzy(declaration, scope), declaration.name.text
    if scope.has_errors or not isinstance(definition, FuzzyDefinition):
        return None
    if definition.derivation:
        raise BadValue(f"`{name}` computes its own inputs.", "Move its `column`s into the block around it.")
    variables: list[DeclaredVariable[Any]] = [*definition.inputs, *definition.outputs]
    formulas = [term for each in variables for term in each.terms.values()]
    for formula in (*formulas, *(rule.weight for rule in definition.rules if rule.weight)):
        for part in formula.walk():
            if isinstance(part, ir.Global) and part.symbol.needs_job:
                scope.error(
                    part.span, f"A member must be known before anything runs, so it can't use `{part.span.text}`."
                )
    if scope.has_errors:
        return None
    block = definition.evaluate(scope.checker.evaluator)
    if block.initial_state:
        raise BadValue(f"`{name}` remembers earlier rows, so it can't be a member.")
    inputs, outputs = tuple(map(_column, block.system.inputs)), tuple(map(_column, block.system.outputs))
    return SYSTEMS, Fitted(inputs, (), _WrittenPredictor(block.system), outputs)


def _column(variable: Variable) -> Column:
    if variable.labels:
        return replace(heading(variable.name, "nominal", variable.labels), unseen=variable.unseen)
    return replace(heading(variable.name), gaps=variable.gaps)
