"""Formulas that need only a row and those before it, and name nothing but columns and built-in functions.

Such a formula can leave its data block. It gives the same for whole columns as for traced numbers, gaps included.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rulelang.blocks.data.windows import FUNCTIONS
from rulelang.formats.splices import parts
from rulelang.ir import expressions as ir
from rulelang.ir.arguments import match_arguments
from rulelang.ir.builtins import Builtin
from rulelang.ir.definitions import Formula
from rulelang.ir.edits import literal
from rulelang.ir.values import RangeValue, plain
from rulelang.runtime.interpreter import operators
from rulelang.runtime.interpreter.builtins import ELEMENTWISE
from rulelang.stdlib.data.labels import NO_LABEL
from rulelang.stdlib.data.table import Table
from rulelang.stdlib.data.windows import WINDOWS, Past, state_size
from rulelang.stdlib.graph import equal, is_nan, less, less_equal, maximum, minimum, negation, select
from rulelang.stdlib.limits import MOST_FORMULA_PARTS
from rulelang.syntax import tree

_EXTREMES: Mapping[str, Callable[[Any, Any], Any]] = {"min": minimum, "max": maximum}
_COMPARISONS: Mapping[str, Callable[[Any, Any], Any]] = {
    "==": equal,
    "!=": lambda a, b: negation(equal(a, b)),
    "<": less,
    "<=": less_equal,
    ">": lambda a, b: less(b, a),
    ">=": lambda a, b: less_equal(b, a),
}


class NotRowWise(Exception):
    """This part of a formula needs more than a row and those before it."""

    def __init__(self, part: ir.Expression) -> None:
        self.span = part.span


def row_formula(formula: ir.Expression, value_of: Callable[[ir.Expression], Any]) -> tree.Expression:
    """Each `def` is written out. A part with one value for all rows, such as `mean(flow)`, becomes that value."""
    visits = 0

    def closed(part: ir.Expression, is_set: bool = False) -> tree.Expression:
        nonlocal visits
        if (visits := visits + 1) > MOST_FORMULA_PARTS:
            raise NotRowWise(formula)
        if part.locals_read() and (written := row_wise(part)):
            return written
        value = plain(value_of(part))
        if is_set and isinstance(value, RangeValue):
            return tree.Range(*map(_constant, value))
        if is_set and isinstance(value, np.ndarray) and value.ndim == 1 and not part.locals_read():
            return tree.Set(tuple(map(_constant, value.tolist())))
        if not isinstance(value, float | bool | str):
            raise NotRowWise(part)
        return _constant(value)

    def row_wise(part: ir.Expression) -> tree.Expression | None:
        match part:
            case ir.Local():
                return tree.Name(part.name)
            case ir.Unary():
                return tree.Unary(part.operator, closed(part.operands[0]))
            case ir.Arithmetic() | ir.Comparison():
                pairs = zip(("", *part.operators), part.operands, strict=True)
                return tree.Chain(tuple(closed(each, before == "in") for before, each in pairs), part.operators)
            case ir.Logical():
                return tree.Chain(tuple(map(closed, part.operands)), (part.operator,) * (len(part.operands) - 1))
            case ir.Conditional():
                return tree.Conditional(*map(closed, part.operands))
            case ir.Call(operands=(ir.Global(symbol=symbol), *_)) if isinstance(symbol.definition, Formula):
                return closed(_substituted(symbol.definition.body, dict(arguments_of(part))))
            case ir.Call(operands=(ir.Literal(value=Builtin(name=name)), *given)) if is_row_wise(name, part):
                given = given if name in _EXTREMES else [each for _, each in arguments_of(part)]
                arguments = [closed(each) for each in given]
                if name == "lag" and len(arguments) == 1:
                    arguments.append(tree.Number(1.0))
                if name in WINDOWS and not _is_size(name, arguments[1]):
                    raise NotRowWise(part)
                return tree.Call(tree.Name(name), tuple(map(tree.Argument, arguments)))
        return None

    return closed(formula)


def is_row_wise(name: str, call: ir.Call) -> bool:
    if name in _EXTREMES:
        return len(call.names) > 1 and not any(call.names)
    return name in ELEMENTWISE or name in WINDOWS or name == "is_missing"


def _is_size(window: str, rows: tree.Expression) -> bool:
    sort = FUNCTIONS[window].signature.parameters[1].sort
    return isinstance(rows, tree.Number) and sort.convert(rows.value) is not None


def arguments_of(call: ir.Call) -> Iterator[tuple[str, ir.Expression]]:
    function, *given = call.operands
    assert function.type.signature
    for parameter, place in match_arguments(function.span.text, function.type.signature, call.names):
        if place is not None:
            yield parameter.name, given[place]


def _substituted(body: ir.Expression, given: Mapping[str, ir.Expression]) -> ir.Expression:
    if isinstance(body, ir.Local):
        return given[body.name]
    if isinstance(body, ir.Comprehension):
        raise NotRowWise(body)
    return replace(body, operands=tuple(_substituted(each, given) for each in body.operands))


def _constant(value: Any) -> tree.Expression:
    """Words such as `true` are calls or comparisons here, since a name is always a column."""
    if isinstance(value, bool):
        return tree.Chain((tree.Number(1.0), tree.Number(float(value))), ("==",))
    if isinstance(value, float) and not np.isfinite(value):
        return tree.Chain((tree.Number(float(np.nan_to_num(np.sign(value)))), tree.Number(0.0)), ("/",))
    return tree.Unary("-", tree.Number(-value)) if isinstance(value, float) and value < 0 else literal(value)


def columns_read(formula: tree.Expression, is_now: bool = False) -> set[str]:
    """With `is_now`, only those that it reads in its own row."""
    match formula:
        case tree.Name(name):
            return {name}
        case tree.Call(tree.Name("lag")) if is_now:
            return set()
        case tree.Call(_, arguments):
            inner: Sequence[tree.Expression] = [each.value for each in arguments]
        case tree.Unary(_, operand):
            inner = [operand]
        case tree.Chain(operands):
            inner = operands
        case tree.Conditional():
            inner = [formula.condition, formula.chosen, formula.otherwise]
        case _:
            inner = []
    return set().union(*(columns_read(each, is_now) for each in inner))


def memory_size(formula: tree.Expression) -> int:
    """How many numbers a block must keep from step to step for it."""
    size = 0
    for part in parts(formula):
        match part:
            case tree.Call(tree.Name(name), (_, tree.Argument(tree.Number(rows)))) if name in WINDOWS:
                size += state_size(name, int(rows))
    return size


def with_fitting_formulas(table: Table, changed: Collection[str], keeps_order: bool) -> Table:
    """Drops the formulas that would no longer give their columns' values. Such a column is then an ordinary input."""
    same = {each.name for each in table.readable}.difference(changed)
    fitting = {
        name: each
        for name, each in table.formulas.items()
        if columns_read(each) <= same and (keeps_order or not memory_size(each))
    }
    return replace(table, formulas=fitting)


class Cell(NamedTuple):
    """A number, an index into `labels`, or a truth as 1 or 0. It is NaN if missing, and may be traced or a column."""

    value: Any
    labels: tuple[str, ...] | None = None


def computed(formula: tree.Expression, row: Mapping[str, Cell], past: Past) -> Cell:
    def cell(part: tree.Expression) -> Cell:
        match part:
            case tree.Name(name):
                return row[name]
            case tree.Number(number):
                return Cell(number)
            case tree.Text(text):
                return Cell(np.nan if text == NO_LABEL else 0.0, (text,))
            case tree.Unary(operator, operand):
                value = _number(cell(operand))
                return Cell(1.0 - value if operator == "not" else -value if operator == "-" else value)
            case tree.Chain((left, tree.Range(low, high)), _):
                return Cell(_holds(("<=", "<="), _alike([cell(low), cell(left), cell(high)])))
            case tree.Chain((left, tree.Set(items)), _):
                subject = cell(left)
                found = [_holds(("==",), _alike([subject, cell(each)])) for each in items]
                return Cell(_blanked(_settled(found, 1.0), [subject.value]))
            case tree.Chain(operands, links):
                return Cell(_chained(links, [cell(each) for each in operands]))
            case tree.Conditional():
                return _chosen(_number(cell(part.condition)), cell(part.chosen), cell(part.otherwise))
            case tree.Call(tree.Name(name), arguments):
                return _called(name, [cell(each.value) for each in arguments], past)
        raise AssertionError(part)

    with np.errstate(all="ignore"):
        return cell(formula)


def recoded(value: Any, codes: Mapping[float, float], otherwise: float = np.nan) -> Any:
    """A missing value stays missing."""
    result = select(is_nan(value), np.nan, otherwise)
    for old, new in codes.items():
        result = select(equal(value, old), new, result)
    return result


def _in_labels(cell: Cell, labels: tuple[str, ...]) -> Any:
    """Gives the cell's index among these labels, or -1, which equals no label, if it is not among them."""
    own = cell.labels or ()
    if own == labels[: len(own)]:
        return cell.value
    return recoded(cell.value, {float(at): float(labels.index(x)) for at, x in enumerate(own) if x in labels}, -1.0)


def _number(cell: Cell) -> Any:
    """Where a number or a truth is needed, the labels `true` and `false` are truths."""
    truths = {float(at): float(x == "true") for at, x in enumerate(cell.labels or ()) if x in ("false", "true")}
    return cell.value if cell.labels in (None, ("false", "true")) else recoded(cell.value, truths)


def _alike(cells: Sequence[Cell]) -> Sequence[Cell]:
    return cells if all(each.labels is not None for each in cells) else [Cell(_number(each)) for each in cells]


def _blanked(value: Any, sources: Sequence[Any]) -> Any:
    return reduce(lambda result, each: select(is_nan(each), np.nan, result), sources, value)


def _chained(links: Sequence[str], cells: Sequence[Cell]) -> Any:
    if links[0] in _COMPARISONS:
        return _holds(links, _alike(cells))
    values = list(map(_number, cells))
    if links[0] in ("and", "or"):
        return _settled(values, float(links[0] == "or"))
    result = values[0]
    for operator, value in zip(links, values[1:], strict=True):
        result = operators.arithmetic(operator, result, value)
    return _blanked(result, values) if "^" in links else result  # Only a power can lose a NaN.


def _settled(truths: Sequence[Any], settling: float) -> Any:
    """One false side settles an `and`, and one true side an `or`, whatever a missing side would be."""
    unsettled = _blanked(1.0 - settling, truths)
    return reduce(lambda result, each: select(equal(each, settling), settling, result), truths, unsettled)


def _holds(links: Sequence[str], cells: Sequence[Cell]) -> Any:
    result: Any = 1.0
    for operator, (left, right) in zip(links, pairwise(cells), strict=True):
        other = right.value if left.labels is None else _in_labels(right, left.labels)
        result = select(_COMPARISONS[operator](left.value, other), result, 0.0)
    return _blanked(result, [each.value for each in cells])


def _chosen(condition: Any, chosen: Cell, otherwise: Cell) -> Cell:
    chosen, otherwise = _alike([chosen, otherwise])
    labels = chosen.labels and tuple(dict.fromkeys((*chosen.labels, *(otherwise.labels or ()))))
    other = _in_labels(otherwise, labels) if labels else otherwise.value
    return Cell(_blanked(select(equal(condition, 1.0), chosen.value, other), [condition]), labels)


def _called(name: str, cells: Sequence[Cell], past: Past) -> Cell:
    cells = cells if name in ("lag", "is_missing") else [Cell(_number(each)) for each in cells]
    values = [each.value for each in cells]
    if name in WINDOWS:
        return Cell(WINDOWS[name](past, values[0], int(values[1])), cells[0].labels)
    if name in ("is_missing", "is_nan"):
        return Cell(select(is_nan(values[0]), 1.0, 0.0))
    return Cell(_blanked(reduce(_EXTREMES[name], values) if name in _EXTREMES else ELEMENTWISE[name](*values), values))
