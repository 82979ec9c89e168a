"""Which columns a computed one is made from, and from which of their rows."""

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from rulelang.blocks.data.row_formulas import arguments_of, columns_read, is_row_wise
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.builtins import Builtin
from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.ir.definitions import Const, Formula
from rulelang.ir.tables import TableValue
from rulelang.stdlib.data.table import EARLIER, LATER, NOW, Column, Reach
from rulelang.syntax import tree

_RUNNING = ("cumsum", "cummax", "scan", "solve")  # They have no row formula, yet need no later row.


def row_reach(formula: tree.Expression) -> Reach:
    """Its statistics are numbers by now, which each fold takes from its own training rows."""
    now = columns_read(formula, is_now=True)
    return {name: NOW if name in now else EARLIER for name in columns_read(formula)}


def column_reach(formula: ir.Expression, evaluator: Evaluator) -> Reach:
    """For a formula that takes whole columns. A part that is not known to go row by row may read any row."""

    def reach(part: ir.Expression, names: Mapping[str, Reach]) -> Reach:
        offset = LATER
        match part:
            case ir.Local():
                return names.get(part.name, {})
            case ir.Global():
                return of_global(part.symbol)
            case ir.Member(operands=(ir.Global() as owner,)):
                table = evaluator.evaluate(owner)
                columns = table.table.readable if isinstance(table, TableValue) else ()
                return {each: NOW for each in columns if each.name == part.name}
            case ir.Comprehension(operands=(source, element)):
                whole = {name: _moved(each, LATER) for name, each in names.items()}
                return _latest([items := reach(source, names), reach(element, {**whole, part.name: items})])
            case ir.Call(operands=(ir.Global(symbol=Symbol(definition=Formula(body=body))), *_)):
                return reach(body, {name: reach(each, names) for name, each in arguments_of(part)})
            case ir.Call(operands=(ir.Literal(value=Builtin(name="len")), ir.Local())):
                return {}
            case ir.Call(operands=(ir.Literal(value=Builtin() as function), *_)) if mapped := _mapped_over(function):
                return _latest(
                    _moved(reach(x, names), NOW if key in mapped else LATER) for key, x in arguments_of(part)
                )
            case ir.Call(operands=(ir.Literal(value=Builtin(name=name)), *_)):
                offset = EARLIER if name == "lag" else NOW if is_row_wise(name, part) or name in _RUNNING else LATER
            case ir.Index(operands=(owner, *places)):
                return _latest([_moved(reach(owner, names), LATER), *(reach(each, names) for each in places)])
            case (
                ir.Call()
                | ir.Member()
                | ir.Unary()
                | ir.Arithmetic()
                | ir.Comparison()
                | ir.Logical()
                | ir.Conditional()
            ):
                offset = NOW
        return _moved(_latest(reach(each, names) for each in part.operands), offset)

    @cache
    def of_global(symbol: Symbol) -> Reach:
        """One number tells nothing about a row, but a vector may hold the mean answer of each group."""
        if isinstance(symbol.definition, Const) and isinstance(evaluator.value(symbol), np.ndarray):
            return reach(symbol.definition.value, {})
        return reach(symbol.definition.body, {}) if isinstance(symbol.definition, Formula) else {}

    return reach(formula, {name: {name: NOW} for name in formula.locals_read()})


def _mapped_over(function: Builtin) -> set[str]:
    """The parameters that take a number or an array, element by element, such as the `t` of `interpolate`."""
    parameters = () if function.signature.is_variadic else function.signature.parameters
    return {each.name for each in parameters if each.sort is accepts.NUMERIC}


def traced_back(reach: Reach, origins: Mapping[str, Reach]) -> Reach:
    """Adds what these columns are made from. One that looks ahead may hold a later row's value in any of its rows."""
    sources = {name: origins[name] for name in reach if isinstance(name, str) and name in origins}
    ahead: Reach = {name: LATER for name, each in sources.items() if LATER in each.values()}
    return _latest([reach, ahead, *(_moved(each, reach[name]) for name, each in sources.items())])


def among(reach: Reach, columns: Iterable[Column]) -> Reach:
    """Another table's column may be one of these, as when their rows come from that table."""
    own = {each.name: each.values for each in columns}

    def known(key: str | Column) -> str | Column:
        is_own = isinstance(key, Column) and np.array_equal(key.values, own.get(key.name, ()), equal_nan=True)
        return key.name if isinstance(key, Column) and is_own else key

    return _latest({known(key): row} for key, row in reach.items())


def respelled(reach: Reach, names: Mapping[str, str]) -> Reach:
    return {names.get(key, key) if isinstance(key, str) else key: row for key, row in reach.items()}


def _moved(reach: Reach, offset: float) -> Reach:
    return {name: row + offset for name, row in reach.items()}


def _latest(reaches: Iterable[Reach]) -> Reach:
    """Of the rows that are read in a column, the latest is put in last, and so stays."""
    return dict(sorted((pair for each in reaches for pair in each.items()), key=lambda pair: pair[1]))
