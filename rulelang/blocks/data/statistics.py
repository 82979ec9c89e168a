"""Statistics of whole columns, such as `mean(x)`, taken from the training rows alone."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.data.windows import looking_back_in
from rulelang.errors import ModelError
from rulelang.ir import expressions as ir
from rulelang.ir.builtins import Builtin
from rulelang.ir.declarations import Evaluator
from rulelang.ir.types import BadValue
from rulelang.runtime.interpreter.builtins import ELEMENTWISE
from rulelang.runtime.interpreter.evaluator import Names
from rulelang.runtime.interpreter.gaps import GapInterpreter
from rulelang.stdlib.data.table import Table

_SIZED = {"linspace", "indexes", "zeros", "ones"}


class TrainingInterpreter(GapInterpreter):
    """Computes a column for every row. Where a part makes one value of columns, it sees only the training rows."""

    def __init__(self, original: Evaluator, table: Table, training: NDArray[np.bool_]) -> None:
        super().__init__(original)
        self.has_statistic = False
        self._table, self._training = table, training
        self._counts_rows = False  # In `ones(len(x))` or `x[len(x) - 1]`, a number must suit the whole column.
        self._is_in_statistic = False

    @cached_property
    def _training_table(self) -> Table:
        return self._table.take(self._training)

    def _evaluate(self, expression: ir.Expression, names: Names) -> Any:
        counted_rows = self._counts_rows
        self._counts_rows |= isinstance(expression, ir.Index | ir.Comprehension) or _builtin(expression) in _SIZED
        try:
            value = super()._evaluate(expression, names)
        finally:
            self._counts_rows = counted_rows
        if self._is_in_statistic:  # A vector from outside the table may also have a value for each row.
            return self._kept(value) if isinstance(expression, ir.Global | ir.Member) else value
        if not (isinstance(value, float | bool | str) and _may_be_statistic(expression, counted_rows)):
            return value
        if not any(self._is_column(names[each]) for each in expression.locals_read()):
            return value
        self.has_statistic = True
        if self._training.all():
            return value
        statistic = self._on_training_rows(expression, names)
        if _is_nan(statistic) and not (counted_rows or _is_nan(value)):
            hint = "To keep one number for any rows, make it a `const`."
            raise BadValue(f"`{expression.span.text}` has no value in the rows that are learned from.", hint)
        return statistic

    def _on_training_rows(self, expression: ir.Expression, names: Names) -> Any:
        self._is_in_statistic = True
        try:
            with looking_back_in(self._training_table):
                return self._evaluate(expression, {each: self._kept(names[each]) for each in expression.locals_read()})
        except ModelError:  # It had a value with all the rows, so these are too few.
            return np.nan
        finally:
            self._is_in_statistic = False

    def _is_column(self, value: Any) -> bool:
        return isinstance(value, np.ndarray) and value.shape == self._training.shape

    def _kept(self, value: Any) -> Any:
        return value[self._training] if self._is_column(value) else value


def _may_be_statistic(part: ir.Expression, counts_rows: bool) -> bool:
    """`x[0]` names a row, and so does `mean(x[0:i])` in a loop. The mean of a group, `mean(x[g == k])`, does not."""
    if counts_rows:
        places = (place for each in part.walk() if isinstance(each, ir.Index) for place in each.operands[1:])
        return _builtin(part) in ("mean", "std", "median") and all(
            isinstance(each, ir.Comparison | ir.Logical) for each in places
        )
    if isinstance(part, ir.Index):
        return not isinstance(part.operands[0], ir.Local) or any(each.locals_read() for each in part.operands[1:])
    return _builtin(part) not in (None, *ELEMENTWISE)


def _builtin(part: ir.Expression) -> str | None:
    match part:
        case ir.Call(operands=(ir.Literal(value=Builtin(name=name)), *_)):
            return name
    return None


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and bool(np.isnan(value))
