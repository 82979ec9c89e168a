"""Formulas over columns with gaps. Every row keeps its place, and what is computed from a missing value is missing."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from rulelang.ir import expressions as ir
from rulelang.ir.arguments import match_arguments
from rulelang.ir.blocks import CallableBlock, gathered
from rulelang.ir.builtins import Builtin
from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.ir.definitions import Closure
from rulelang.ir.records import Record
from rulelang.ir.values import plain
from rulelang.runtime.interpreter import operators
from rulelang.runtime.interpreter.calls import at_ports
from rulelang.runtime.interpreter.evaluator import Interpreter, Names
from rulelang.runtime.interpreter.indexes import pick
from rulelang.stdlib.data.labels import NO_LABEL
from rulelang.stdlib.data.windows import WINDOWS

_SKIPPING = {"sum", "product", "mean", "std", "median", "norm", "min", "max", "all", "any", "first", "last"}
_RUNNING = {"cumsum": 0.0, "cummax": -np.inf}  # These go on past a gap, as if it held this number.
_REARRANGING = {
    "concat",
    "diff",
    "sort",
    "argsort",
    "totals",
    "transpose",
    "dot",
    "len",
    "linspace",
    "is_missing",
    "is_nan",
}
_TAKING_LABELS = {"len", "first", "last", "sort", "argsort", "distinct", "scan", "fold", "transpose", "concat"}
_TAKING_LABELS |= {"lag", "is_missing", "indexes"}


class Truths(np.ndarray[Any, np.dtype[np.float64]]):
    """Truths of which some are missing: 1, 0 or NaN. A missing number is NaN too, and a missing label is empty."""


class GapInterpreter(Interpreter):
    def __init__(self, original: Evaluator) -> None:
        super().__init__(original.options, original.sources)
        self.readings, self._original = original.readings, original

    def _computed(self, symbol: Symbol) -> Any:
        """A `def` is given columns, so its body is evaluated here too."""
        return super()._computed(symbol) if symbol.keyword == "def" else self._original.value(symbol)

    def _operate(self, expression: ir.Expression, values: list[Any]) -> Any:
        operate, values = super()._operate, _with_truths(expression, values)
        if not any(_gaps(each).any() or isinstance(each, Truths) for each in values):
            return operate(expression, values)
        match expression:
            case ir.Call():
                return self._call_over_gaps(values[0], values[1:], expression.names)
            case ir.Index():
                return self._picked(values[0], values[1:])
            case ir.Comparison() | ir.Arithmetic() | ir.Unary():
                is_in = isinstance(expression, ir.Comparison) and expression.operators[-1] == "in"
                return _blanked(
                    operate(expression, list(map(_filled, values))), _any_gap(values[: -1 if is_in else None])
                )
        return operate(expression, list(map(_bare, values)))

    def _picked(self, owner: Any, places: list[Any]) -> Any:
        places = [_filled(each) if isinstance(each, Truths) else each for each in places]
        whole = [plain(np.nan_to_num(each)) if _gaps(each).any() else each for each in places]
        picked = pick(_filled(owner), whole)
        gaps = pick(np.broadcast_to(_gaps(owner), owner.shape), whole)
        return _blanked(picked, np.logical_or(gaps, _any_gap(places)))

    def _call_over_gaps(self, function: Any, values: list[Any], names: Sequence[str | None]) -> Any:
        if isinstance(function, CallableBlock):
            return self._call_block(function, values, names)
        if isinstance(function, Closure):
            return self.call(function, values, names)
        name = function.name if isinstance(function, Builtin) else ""
        if name in WINDOWS:  # They look at other rows, and mind the gaps themselves.
            return self.call(function, values, names)
        gaps, is_one_vector = _gaps(values[0]), len(values) == 1 and np.ndim(values[0]) > 0
        if name in _SKIPPING and is_one_vector:
            return self.call(function, [_filled(values[0])[~gaps]], names) if not gaps.all() else np.nan
        if name in ("argmin", "argmax") and is_one_vector and not gaps.all():
            return float(np.flatnonzero(~gaps)[int(self.call(function, [_filled(values[0])[~gaps]], names))])
        if name in _RUNNING and is_one_vector and values[0].dtype.kind == "f":
            return _blanked(self.call(function, [np.where(gaps, _RUNNING[name], values[0])], names), gaps)
        if name == "solve" and (gaps := _any_gap(values)).ndim:  # A missing row has no root to look for.
            complete = [
                np.broadcast_to(_bare(each), gaps.shape)[~gaps] if isinstance(each, np.ndarray) else each
                for each in values
            ]
            roots = np.full(gaps.shape, np.nan)
            roots[~gaps] = np.nan if gaps.all() else self.call(function, complete, names)
            return roots
        result = self.call(function, list(map(_bare, values)), names)
        return result if name in _REARRANGING else _blanked(result, _any_gap(values))

    def _call_block(self, block: CallableBlock, values: list[Any], names: Sequence[str | None]) -> Any:
        """It answers the complete rows. One with state steps through the others too, if it can."""
        assert block.type.signature
        matched = match_arguments(block.name, block.type.signature, names)
        values = at_ports(block, [each.default if place is None else values[place] for each, place in matched])
        gaps = np.broadcast_to(_any_gap(values), np.broadcast_shapes(*map(np.shape, values)))
        takes_gaps = bool(block.initial_state) and all(port.optional for port in block.input_ports)
        asked = ~gaps | takes_gaps
        rows = gathered(block.input_ports, [np.broadcast_to(_bare(each), gaps.shape)[asked] for each in values])
        answers = self.call(block, list(rows.values()), list(rows))

        def spread(answer: Any) -> Any:
            whole = np.zeros(gaps.shape + answer.shape[1:], answer.dtype)
            whole[asked] = answer
            return _blanked(whole, gaps.reshape(gaps.shape + (1,) * (answer.ndim - 1)))

        if isinstance(answers, Record):
            return Record({name: spread(each) for name, each in answers.members().items()})
        return spread(answers)

    def _conditional(self, operands: Sequence[ir.Expression], names: Names) -> Any:
        condition = _as_truths(self._evaluate(operands[0], names))
        holds, gaps = _holds(condition), _gaps(condition)
        if isinstance(holds, bool):
            return np.nan if gaps.any() else self._side(holds, operands, names)
        return _chosen(holds, gaps, *(self._evaluate(each, names) for each in operands[1:]))

    def _logical(self, expression: ir.Logical, names: Names) -> Any:
        """One false side settles an `and`, and one true side an `or`, whatever a missing side would be."""
        is_or, is_settled, gaps = expression.operator == "or", False, np.False_
        for operand in expression.operands:
            side = _as_truths(self._evaluate(operand, names))
            settles = plain(np.equal(_holds(side), is_or) & ~_gaps(side))
            is_settled, gaps = operators.logical("or", is_settled, settles), gaps | _gaps(side)
            if is_settled is True:
                break
        return _blanked(plain(np.equal(is_settled, is_or)), gaps & np.logical_not(is_settled))


def _chosen(holds: Any, gaps: Any, chosen: Any, otherwise: Any) -> Any:
    if isinstance(chosen, Record) and isinstance(otherwise, Record):
        return Record(
            {name: _chosen(holds, gaps, each, otherwise.member(name)) for name, each in chosen.members().items()}
        )
    chosen, otherwise = _alike([chosen, otherwise])
    result = operators.choose(holds, _filled(chosen), _filled(otherwise))
    return _blanked(result, gaps | np.where(holds, _gaps(chosen), _gaps(otherwise)))


def _is_labels(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, np.ndarray) and value.dtype.kind == "U")


def _as_truths(value: Any) -> Any:
    """A column holds truths as the labels `true` and `false`. Any other value stays as it is."""
    if not (_is_labels(value) and np.isin(value, ("true", "false", NO_LABEL)).all()):
        return value
    return _blanked(plain(np.asarray(value) == "true"), np.asarray(value) == NO_LABEL)


def _alike(values: list[Any]) -> list[Any]:
    """Among labels a truth stays a label, as in `big == "true"`."""
    return values if all(map(_is_labels, values)) else list(map(_as_truths, values))


def _with_truths(expression: ir.Expression, values: list[Any]) -> list[Any]:
    """The operands, with truths in the place of labels wherever labels would make no sense."""
    if isinstance(expression, ir.Comparison):
        return _alike(values)
    if isinstance(expression, ir.Arithmetic | ir.Unary):
        return list(map(_as_truths, values))
    is_numeric = isinstance(expression, ir.Call) and isinstance(values[0], Builtin)
    if isinstance(expression, ir.Index) or (is_numeric and values[0].name not in _TAKING_LABELS):
        return [values[0], *(_as_truths(each) if isinstance(each, np.ndarray) else each for each in values[1:])]
    return values


def _gaps(value: Any) -> Any:
    """For each element, whether it is missing."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "U":
        return value == NO_LABEL
    is_numeric = isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")
    return np.isnan(_bare(value)) if is_numeric else np.False_


def _any_gap(values: Sequence[Any]) -> Any:
    gaps = list(map(_gaps, values))
    try:
        return reduce(np.logical_or, gaps, np.False_)
    except ValueError:  # they are of different sizes, so they are no rows of one table
        return np.False_


def _bare(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Truths) else value


def _filled(value: Any) -> Any:
    """Puts false in the place of each missing truth."""
    return np.asarray(value) == 1 if isinstance(value, Truths) else value


def _holds(condition: Any) -> Any:
    """A single missing truth is NaN."""
    is_missing = isinstance(condition, float) and np.isnan(condition)
    return False if is_missing else operators.truths(plain(_filled(condition)))


def _blanked(value: Any, gaps: Any) -> Any:
    """The value, missing in these places. One that does not have an element for each of them stays as it is."""
    if not (gaps.any() and isinstance(value, float | bool | str | np.ndarray)):
        return value
    array = np.asarray(value)
    if gaps.ndim > array.ndim or any(
        n not in (1, m) for n, m in zip(gaps.shape[::-1], array.shape[::-1], strict=False)
    ):
        return value
    blanked = np.where(gaps, NO_LABEL if array.dtype.kind == "U" else np.nan, array)
    return blanked.view(Truths) if array.dtype == bool and array.ndim else plain(blanked)
