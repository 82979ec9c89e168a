"""How far a `require` is from holding: 0 if it does, and otherwise a distance that leads a search toward it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from rulelang.errors import CallError, ModelError
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.arguments import match_arguments
from rulelang.ir.declarations import Evaluator
from rulelang.ir.definitions import Extern, Formula
from rulelang.ir.places import placing
from rulelang.ir.types import NoValue
from rulelang.ir.values import RangeValue, plain
from rulelang.runtime.interpreter.builtins import CORE
from rulelang.runtime.interpreter.loops import looped
from rulelang.runtime.interpreter.operators import arithmetic, compare, logical, numeric, stacked, truths, verify_sizes
from rulelang.runtime.interpreter.vectors import sum_
from rulelang.stdlib.evolution.task import Constraint
from rulelang.stdlib.evolution.violations import LEAST  # by which `1 < 1` misses
from rulelang.stdlib.graph import (
    Node,
    Number,
    Refused,
    add,
    fold,
    is_traced,
    less,
    less_equal,
    maximum,
    minimum,
    negation,
    only_if,
    select,
    subtract,
)
from rulelang.stdlib.graph.arrays import (
    ARRAYS,
    MOST_UNROLLED,
    Array,
    as_numpy,
    elementwise,
    indexed,
    is_unknown,
    mapped,
    reduce,
)

ROUNDING = 1e-12  # without `within`, the share of its largest term by which an equality may miss
MOST_DEPTH = 12  # of the names and `def`s that are looked into
_ORDERINGS = ("<", "<=", ">", ">=")

Definitions = Mapping[str, ir.Expression]


@dataclass(frozen=True)
class Requirement:
    claim: ir.Expression  # from `opened`
    tolerance: float | None

    @property
    def parts(self) -> tuple[ir.Expression, ...]:
        """What is measured separately, since each may be in its own unit."""
        is_joined = isinstance(self.claim, ir.Logical) and self.claim.operator == "and"
        return self.claim.operands if is_joined else (self.claim,)


class _Named(ir.Expression):
    """A truth's name. Operand: its definition."""


def opened(claim: ir.Expression, definitions: Definitions, depth: int = 0) -> ir.Expression:
    """With each named truth's definition in its place, so that it is measured and need not be computed as well."""
    match claim:
        case ir.Local(name=name) if name in definitions and depth < MOST_DEPTH:
            return _Named(claim.type, claim.span, operands=(opened(definitions[name], definitions, depth + 1),))
        case ir.Logical() | ir.Unary(operator="not"):
            kept = 0
        case _ if isinstance(claim, ir.Conditional) or _is_call_of(claim, "all", "any"):
            kept = 1
        case _:
            return claim
    parts = (opened(part, definitions, depth) for part in claim.operands[kept:])
    return replace(claim, operands=(*claim.operands[:kept], *parts))


def violation(
    required: Requirement, definitions: Definitions, evaluator: Evaluator, names: Mapping[str, Any]
) -> Number:
    """The values may be traced."""
    total: Number = fold(_added, violations(required, definitions, evaluator, names))
    return total


def violations(
    required: Requirement, definitions: Definitions, evaluator: Evaluator, names: Mapping[str, Any]
) -> list[Number]:
    """One for each of its `parts`."""
    with placing(required.claim.span):
        judge = _Judge(required.tolerance, evaluator, names, definitions)
        return [_total(each) for each in judge.sides(required.parts, needs_all=True)[1]]


def constraints(
    required: Requirement,
    definitions: Definitions,
    evaluator: Evaluator,
    names: Mapping[str, Any],
    is_counting: bool = False,
) -> list[Constraint | None]:
    """The comparisons of single numbers that must all hold. Any other part is None, or a count of its failures."""
    with placing(required.claim.span):
        return list(
            _Judge(required.tolerance, evaluator, names, definitions, is_counting=is_counting).constraints(
                required.claim
            )
        )


def is_fault(error: ModelError) -> bool:
    """Whether it is what makes a lane fail in a compiled program, not a mistake in the model."""
    return isinstance(error.__cause__, CallError | Refused | NoValue)


@dataclass(frozen=True)
class _Judge:
    """Each method gives a distance for each element. None is NaN: what can't be measured is infinitely far."""

    tolerance: float | None
    evaluator: Evaluator
    names: Mapping[str, Any]
    definitions: Definitions
    depth: int = 0  # 0 in the claim itself, where `!=` compares whole vectors, as it does in an `expect`
    is_negated: bool = False  # the distance is from being false
    is_counting: bool = False  # a comparison that fails is 1 away, however far apart its sides are

    def missed(self, claim: ir.Expression) -> Any:
        match claim:
            case ir.Logical():
                return self.sides(claim.operands, needs_all=(claim.operator == "and") != self.is_negated)[0]
            case ir.Comparison():
                return self._chain(claim)
            case ir.Unary(operator="not", operands=[inner]):
                return replace(self, is_negated=not self.is_negated).missed(inner)
            case _Named(operands=[inner]):
                return self._deeper().missed(inner)
            case ir.Conditional():
                return self._deeper()._either(*claim.operands)
            case ir.Call(operands=[_, inner]) if _is_call_of(claim, "all", "any"):
                missed = self._deeper().missed(inner)
                needs_all = _is_call_of(claim, "all") != self.is_negated
                return _total(missed) if needs_all else reduce(minimum, missed, math.inf)
            case ir.Call() if entered := self._entered(claim):
                return entered[0].missed(entered[1])
            case ir.Comprehension(operands=[_, inner]):
                judge = self._on_demand(inner)
                rows = looped(lambda _, item: judge._with(claim.name, item).missed(inner), None, self._items(claim))[0]
                if not isinstance(rows, list) or len(set(map(np.shape, rows))) == 1:
                    return stacked(rows)
        holds = truths(self._value(claim))
        return elementwise(lambda each: _unless(negation(each) if self.is_negated else each, 1.0), holds)

    def constraints(self, claim: ir.Expression) -> Iterator[Constraint | None]:
        match claim:
            case ir.Logical(operator="and"):
                for part in claim.operands:
                    yield from self.constraints(part)
            case _Named(operands=[inner]):
                yield from self._deeper().constraints(inner)
            case ir.Call(operands=[_, inner]) if _is_call_of(claim, "all"):
                yield from self._deeper().constraints(inner)
            case ir.Call() if entered := self._entered(claim):
                yield from entered[0].constraints(entered[1])
            case ir.Comprehension(operands=[_, inner]) if self._are_rows(inner):
                judge = self._on_demand(inner) if self.is_counting else self
                for item in as_numpy(self._items(claim)):
                    yield from judge._with(claim.name, as_numpy(item)).constraints(inner)
            case ir.Logical() if self.is_counting:
                yield from (Constraint(count, False, 0.0) for count in self._unsettled(claim.operands))
            case ir.Comparison() if not self.is_counting or self._has_gaps(claim):
                for operator, pair in zip(claim.operators, pairwise(map(self._value, claim.operands)), strict=True):
                    yield from self._gaps(operator, *pair)
            case _ if self.is_counting:
                for count in np.asarray(as_numpy(self.missed(claim)), object).flat:
                    yield Constraint(count, False, 0.0)
            case _:
                yield None

    def _are_rows(self, element: ir.Expression) -> bool:
        """Whether to read it for each item in turn. As rows of a linear program, comparisons need none of the whole
        variables that their truths would, and known values settle most of an `or`."""
        if isinstance(element, ir.Comprehension):
            return self._are_rows(element.operands[1])
        if isinstance(element, ir.Logical):
            return self.is_counting if element.operator == "or" else all(map(self._are_rows, element.operands))
        return isinstance(element, ir.Comparison)

    def _items(self, claim: ir.Comprehension) -> Any:
        return accepts.converted(self._value(claim.operands[0]), accepts.ELEMENTS, "What follows `in`")

    def _on_demand(self, element: ir.Expression) -> "_Judge":
        """With long vectors in buffers, so that a formula of one is traced only for the elements that are read."""
        read = {name: self.names.get(name) for name in sorted(element.locals_read())}
        spelled = {name: each for name, each in read.items() if isinstance(each, np.ndarray) and is_traced(each)}
        buffered = {name: indexed(each) for name, each in spelled.items() if each.size > MOST_UNROLLED}
        return replace(self, names={**self.names, **buffered})

    def _with(self, name: str, item: Any) -> "_Judge":
        """For one item of a list."""
        definitions = {key: each for key, each in self.definitions.items() if key != name}
        return replace(self._deeper(), names={**self.names, name: item}, definitions=definitions)

    def _unsettled(self, parts: Sequence[ir.Expression]) -> list[Number]:
        """The distances of an `or`, where no known side holds. In a schedule, few pairs of steps share a machine."""
        missed, sides = self.sides(parts, needs_all=False)
        is_open = np.ones(np.shape(missed), bool)
        for side in sides:
            is_open &= is_traced(side) or np.greater(side, 0)
        if isinstance(missed, Array):
            return [missed.at(*place) for place in np.argwhere(is_open).tolist()]
        return list(np.asarray(missed, object)[is_open])

    def _has_gaps(self, claim: ir.Comparison) -> bool:
        sides = zip(claim.operators, pairwise(map(self._value, claim.operands)), strict=True)
        return all(next(self._gaps(operator, *pair), True) for operator, pair in sides)

    def _gaps(self, operator: str, left: Any, right: Any) -> Iterator[Constraint | None]:
        if operator == "in" and isinstance(right, RangeValue):
            yield from (*self._gaps("<=", right.low, left), *self._gaps("<=", left, right.high))
        elif operator in ("==", *_ORDERINGS) and all(accepts.NUMERIC.convert(x) is not None for x in (left, right)):
            gaps = arithmetic("-", *((right, left) if operator[0] == ">" else (left, right)))
            is_strict = operator in ("<", ">") and not self.tolerance
            for gap in np.asarray(as_numpy(gaps), object).flat:
                yield Constraint(gap, operator == "==", self.tolerance or 0.0, is_strict)
        else:
            yield None

    def _value(self, expression: ir.Expression) -> Any:
        return self.evaluator.evaluate(expression, self.names)

    def _deeper(self) -> "_Judge":
        return replace(self, depth=self.depth + 1)

    def _entered(self, call: ir.Call) -> "tuple[_Judge, ir.Expression] | None":
        """For a call of a `def`, a judge that knows its arguments, and its body."""
        function, *arguments = call.operands
        formula = function.symbol.definition if isinstance(function, ir.Global) else None
        if not (isinstance(formula, Formula) and formula.type.signature and self.depth < MOST_DEPTH):
            return None
        matched = match_arguments(formula.name, formula.type.signature, call.names)
        names = {each.name: self._value(arguments[position or 0]) for each, position in matched}
        return replace(self._deeper(), names=names, definitions={}), formula.body

    def _either(self, question: ir.Expression, *branches: ir.Expression) -> Any:
        condition = truths(as_numpy(self._value(question)))
        if isinstance(condition, bool):
            return self.missed(branches[0 if condition else 1])
        sides = []
        for is_wanted, branch in zip((condition, negation(condition)), branches, strict=True):
            with only_if(is_wanted if isinstance(is_wanted, Node) else True):
                sides.append(as_numpy(self.missed(branch)))
        verify_sizes(condition, *sides)
        return select(condition, *sides)

    def sides(self, parts: Sequence[ir.Expression], needs_all: bool) -> tuple[Any, list[Any]]:
        """The distance of an `and` or an `or` of these, and that of each."""
        result = self.missed(parts[0])
        distances = [result]
        for part in parts[1:]:
            # Once the claim is decided, a further side may add to the distance, but its faults don't count.
            is_open = elementwise(lambda each: negation(_fails(each)) if needs_all else _fails(each), result)
            if is_open is False and not needs_all:
                break
            try:
                with only_if(is_open if isinstance(is_open, Node | bool) else True):
                    missed = self.missed(part)
            except ModelError as error:
                if is_open is False and is_fault(error):
                    distances.append(0.0)
                    continue
                raise
            verify_sizes(result, missed)
            result = elementwise(add if needs_all else minimum, result, missed)
            distances.append(missed)
        return result, distances

    def _chain(self, claim: ir.Comparison) -> Any:
        sides = zip(claim.operands, map(self._value, claim.operands), strict=True)
        distances = []
        for operator, pair in zip(claim.operators, pairwise(sides), strict=True):
            values = [value for _, value in pair]
            is_rounded = self.tolerance is None and operator in ("==", "!=") and not self.is_counting
            terms = [term for side, _ in pair for term in self._terms(side)] if is_rounded else []
            is_elementwise = operator in ("==", *_ORDERINGS) or (operator == "!=" and self.depth > 0)
            if is_elementwise and _is_long(values):
                verify_sizes(*values)
                distances.append(mapped(partial(self._link, operator), *values, *terms))
            else:
                distances.append(self._link(operator, *map(as_numpy, values), *terms))
        return fold(partial(elementwise, minimum) if self.is_negated else _added, distances)

    def _link(self, operator: str, left: Any, right: Any, *terms: Any) -> Any:
        """One comparison of a chain."""
        missed = self._compared(operator, left, right, terms)
        if not self.is_negated:
            return missed
        return _unless(_fails(missed), _gap(left, right) if operator in _ORDERINGS and not self.is_counting else 1.0)

    def _terms(self, side: ir.Expression) -> list[Any]:
        """If it is a sum, the sizes of what is added: they decide its rounding, even where it should come to 0."""
        if _calls_extern(side):  # which is called only once for each candidate
            return []
        match side:
            case ir.Local(name=name) if name in self.definitions and self.depth < MOST_DEPTH:
                return self._deeper()._terms(self.definitions[name])
            case ir.Arithmetic() if side.operators[-1] in "+-":
                return [abs(numeric(as_numpy(self._value(term)))) for term in side.operands]
            case ir.Call(operands=[_, terms]) if _is_call_of(side, "sum", "mean"):
                sizes = np.asarray(abs(numeric(as_numpy(self._value(terms)))), object)
                return [fold(maximum, sizes.flat)]
            case ir.Call() if entered := self._entered(side):
                return entered[0]._terms(entered[1])
        return []

    def _compared(self, operator: str, left: Any, right: Any, terms: Sequence[Any] = ()) -> Any:
        if operator == "!=":
            apart = self._compared("==", left, right, terms)
            return _unless(_fails(apart if self.depth else _total(apart)), 1.0)
        if operator == "in" and isinstance(right, RangeValue):
            return _added(self._compared("<=", right.low, left), self._compared("<=", left, right.high))
        if operator == "in" and isinstance(right, np.ndarray) and right.ndim == 1:
            return fold(minimum, (self._compared("==", left, plain(item)) for item in right), math.inf)
        holds = as_numpy(compare(operator, left, right))
        if any(accepts.NUMERIC.convert(side) is None for side in (left, right)):
            return _unless(holds, 1.0)
        gap = _gap(left, right)
        if self.tolerance:
            holds = logical("or", holds, less_equal(gap, self.tolerance))
        elif self.tolerance is None and operator == "==" and self.is_counting:
            fractions = [abs(x) * (x % 1 > 0) for x in map(numeric, (left, right)) if not is_traced(x)]
            if any(map(np.any, fractions)):  # Sides that are traced or whole are taken to be exact.
                holds = less_equal(gap, ROUNDING * fractions[0])
        elif self.tolerance is None and operator == "==":
            size = fold(maximum, [abs(numeric(left)), abs(numeric(right)), *terms])
            # Whole numbers that a float holds exactly must never pass for their neighbours.
            most = select(less(size, 2.0**53), 0.5, math.inf)
            holds = logical("or", holds, less(gap, minimum(ROUNDING * size, most)))
        return _unless(holds, 1.0 if self.is_counting else subtract(gap, self.tolerance or 0.0))


def _is_long(values: Sequence[Any]) -> bool:
    """Whether a formula of these is traced as a loop over their elements."""
    arrays = [each for each in values if isinstance(each, ARRAYS)]
    is_stretched = bool(arrays) and not any(map(is_traced, arrays)) and any(map(is_unknown, values))
    return is_stretched or any(isinstance(each, Array) for each in arrays)


def _gap(left: Any, right: Any) -> Any:
    return abs(as_numpy(arithmetic("-", left, right)))


def _is_call_of(expression: ir.Expression, *builtins: str) -> bool:
    match expression:
        case ir.Call(operands=[ir.Literal(value=function), _]):
            return any(function is CORE[name] for name in builtins)
    return False


def _calls_extern(expression: ir.Expression) -> bool:
    symbols = [part.symbol for part in expression.walk() if isinstance(part, ir.Global)]
    return any(isinstance(each.definition, Extern) for symbol in symbols for each in (symbol, *symbol.all_uses()))


def _unless(holds: Any, distance: Any) -> Any:
    # `minimum` gives its second operand where the first is NaN.
    return select(holds, 0.0, maximum(minimum(distance, math.inf), LEAST))


def _fails(missed: Any) -> Any:
    return less(0.0, missed)


def _added(first: Any, second: Any) -> Any:
    return arithmetic("+", first, second)


def _total(missed: Any) -> Number:
    result: Number = sum_(missed) if isinstance(missed, ARRAYS) else missed
    return result
