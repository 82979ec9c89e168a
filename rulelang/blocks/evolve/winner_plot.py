"""What a search found, read through its objectives: here, a formula beside the data that it was fitted to."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from rulelang.blocks.evolve.formulas import EvolvedFormula
from rulelang.drawing.layout import COLOURS, caption, label, mark, short
from rulelang.drawing.request import Request
from rulelang.drawing.rows import sample
from rulelang.drawing.trials import predicted_against_actual
from rulelang.errors import ModelError, UnknownName
from rulelang.ir import expressions as ir
from rulelang.ir.definitions import Const, Formula
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning.metrics import Trial

Drawing: TypeAlias = Callable[[Axes], None]


class Winner:
    def __init__(self, request: Request) -> None:
        self.result, self.goals, self.genes = request.value, request.definition.goals, request.definition.genes
        self._evaluator = request.model.interpreter

    def parts(self) -> Iterator[ir.Expression]:
        """Every expression within the objectives, the definitions and the requirements."""
        goals = self.goals
        for whole in (*(each.expression for each in goals.objectives), *goals.definitions.values(), *goals.claims):
            yield from whole.walk()

    @cached_property
    def named(self) -> dict[str, NDArray[Any]]:
        """The vectors and matrices among the genes, the definitions, and the constants and columns that it reads."""
        symbols = [part.symbol for part in self.parts() if isinstance(part, ir.Global)]
        used = [each.definition for symbol in dict.fromkeys(symbols) for each in (symbol, *symbol.all_uses())]
        in_defs = [x for each in used if isinstance(each, Formula) for x in each.body.walk() if not x.locals_read()]
        read = [part for part in (*in_defs, *self.parts()) if isinstance(part, ir.Global | ir.Member)]
        values = {
            getattr(part, "name", part.text): self.evaluate(part)
            for part in {each.text: each for each in read if each.type.name in ("vector", "matrix")}.values()
        }
        values |= self.result.members()
        return {name: each for name, each in values.items() if isinstance(each, np.ndarray) and each.size}

    def resolved(self, expression: ir.Expression) -> ir.Expression:
        """What a name stands for."""
        if isinstance(expression, ir.Local) and expression.name in self.goals.definitions:
            return self.resolved(self.goals.definitions[expression.name])
        if isinstance(expression, ir.Global) and isinstance(expression.symbol.definition, Const):
            return self.resolved(expression.symbol.definition.value)
        return expression

    def evaluate(self, expression: ir.Expression) -> Any:
        """None if it has no value, as a part that the search never needed may not."""
        try:
            return self._evaluator.evaluate(expression, {name: self.result[name] for name in expression.locals_read()})
        except (ModelError, UnknownName):
            return None


def formula_drawings(winner: Winner) -> Iterator[Drawing]:
    for gene in winner.genes:
        if not isinstance(formula := winner.result[gene.name], EvolvedFormula):
            continue
        calls = [
            each
            for each in winner.parts()
            if isinstance(each, ir.Call)
            and isinstance(each.operands[0], ir.Local)
            and each.operands[0].name == gene.name
        ]
        for call in calls:
            if np.ndim(answers := winner.evaluate(call)) == 1 and len(answers):
                data = _compared_with(winner, call, len(answers))
                if len(call.operands) == 2:
                    across = Column(call.operands[1].text, np.asarray(winner.evaluate(call.operands[1]), float))
                    yield partial(_curve, formula=formula, across=across, data=data)
                elif data:
                    yield partial(_fit, formula=formula, answers=answers, data=data)
                break


def _compared_with(winner: Winner, call: ir.Call, count: int) -> Column | None:
    """The `y` of `f(x) - y` or `f(x) / y - 1`, either way round."""
    for part in winner.parts():
        if not isinstance(part, ir.Arithmetic) or len(part.operands) != 2 or list(part.operators) != ["-"]:
            continue
        for one, other in (part.operands, part.operands[::-1]):
            one = winner.resolved(one)
            pairs = [(one, other)]
            if isinstance(one, ir.Arithmetic) and list(one.operators) == ["/"] and other.text in ("1", "1.0"):
                pairs = [(one.operands[0], one.operands[1]), (one.operands[1], one.operands[0])]
            for own, data in pairs:
                if winner.resolved(own) is call and np.shape(values := winner.evaluate(data)) == (count,):
                    return Column(data.text, np.asarray(values, float))
    return None


def _curve(axes: Axes, formula: EvolvedFormula, across: Column, data: Column | None) -> None:
    x = np.linspace(np.nanmin(across.values), np.nanmax(across.values), 400)
    with np.errstate(all="ignore"):
        lines = axes.plot(x, formula(x), color=COLOURS[1])
    rows, note = sample(len(across.values))
    label(axes, across.name, data.name if data else formula.name)
    if data:
        lines += axes.plot(across.values[rows], data.values[rows], **mark(0))
        low, high = np.nanmin(data.values), np.nanmax(data.values)
        if high > low:  # a pole between two points must not flatten them
            axes.set_ylim(max(axes.get_ylim()[0], 2 * low - high), min(axes.get_ylim()[1], 2 * high - low))
        axes.legend(lines, [short(formula.name), "data"], fontsize=8)
    caption(axes, _equation(formula), note * bool(data))


def _fit(axes: Axes, formula: EvolvedFormula, answers: Any, data: Column) -> None:
    trial = Trial(data.values, np.asarray(answers, float)[:, None], np.ones(len(answers)))
    caption(axes, _equation(formula), predicted_against_actual(axes, trial, data))


def _equation(formula: EvolvedFormula) -> str:
    return f"{formula.name}({', '.join(formula.gene.inputs)}) = {formula}"
