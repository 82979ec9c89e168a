"""`weight:`, which says how much each training row counts."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.data.computed import column_of, column_types, known_formula
from rulelang.blocks.data.order import row_text
from rulelang.blocks.learning.settings import Data
from rulelang.check.scope import Scope
from rulelang.check.settings import word_of
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Evaluator
from rulelang.ir.types import BadValue
from rulelang.runtime.interpreter.gaps import GapInterpreter
from rulelang.stdlib.data.table import Table
from rulelang.stdlib.learning.learner import Weighing, has_target
from rulelang.support.wording import number_text
from rulelang.syntax import tree


def balanced(table: Table) -> NDArray[np.float64]:
    """Each class weighs the same in all, and the rows together as much as before."""
    known = has_target(table)
    classes = np.where(known, table[str(table.target)].values, 0).astype(np.intp)
    totals = np.bincount(classes, table.row_weights * known)
    return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)[classes])


@dataclass(frozen=True)
class _Formula:
    """It sees only the rows that are learned from, so a `mean` in it tells nothing of the test rows."""

    formula: ir.Expression
    evaluator: Evaluator

    def __call__(self, table: Table) -> NDArray[np.float64]:
        columns = {each.name: each for each in table.readable}
        column = column_of("weight", self.formula, columns, table, GapInterpreter(self.evaluator))
        if column.labels not in (None, ("false", "true")):
            raise BadValue("A weight is a number, but this gives labels.")
        weights = np.where(has_target(table), column.values, 0.0)
        if (wrong := np.flatnonzero(~(weights >= 0))).size:
            value = "missing" if np.isnan(weights[wrong[0]]) else number_text(weights[wrong[0]])
            raise BadValue(f"The weight of {row_text(table, wrong[0])} is {value}.", "It must be a number from 0 up.")
        if not weights.any():
            raise BadValue("Every row has the weight 0, so there is nothing to learn from.")
        return weights


def columns_weighed_by(weigh: Weighing | None) -> set[str]:
    return set(weigh.formula.locals_read()) if isinstance(weigh, _Formula) else set()


def check_weight(written: tree.Expression, data: Data, scope: Scope) -> tuple[Data, Weighing | None]:
    """A column that is the weight and nothing else is taken out of the data's inputs."""
    table, weigh = data.table, None
    types = column_types(table.readable)
    with scope.reporting(written.span):
        if word_of(written) == "balanced" and "balanced" not in {*types, *scope.module.names}:
            if not table[str(table.target)].labels:
                raise BadValue(f"`balanced` is for classes, and `{table.target}` holds numbers.")
            return data, balanced
        formula = known_formula(written, scope.with_names(types), "A weight")
        if scope.has_errors:
            return data, None
        (weigh := _Formula(formula, scope.checker.evaluator))(table)
        if isinstance(formula, ir.Local) and formula.name != table.target:
            table = table.set_aside({formula.name})
        if not table.features:
            raise BadValue(f"`{written.span.text}` is the only input, so it can't be the weight.")
    return replace(data, table=table), weigh
