"""`transfer(FORMULA, input)`: a call with state, whose formula in `s` is read as a ratio of polynomials."""

import math
import re
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import Any, TypeAlias

from rulelang.blocks.system.plan import SystemType
from rulelang.check.scope import Scope
from rulelang.errors import error_at
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.arguments import match_arguments
from rulelang.ir.builtins import Builtin
from rulelang.ir.places import placing
from rulelang.ir.types import ANY, NUMBER, BadValue, Parameter, Signature
from rulelang.stdlib.control.history import DeadTime
from rulelang.stdlib.control.transfer import Ratio, Sampled, StateSpace
from rulelang.stdlib.graph import Fault, Node, Number, Truth, divide, equal, fold, is_finite, maximum, negation, refuse
from rulelang.stdlib.limits import MOST_ORDER, MOST_STATES
from rulelang.syntax import tree

Numbers: TypeAlias = Callable[[ir.Expression], Any]  # gives the value of a part that has no `s` in it

UNBOUNDED_ROOM = 500  # periods that are remembered for a traced dead time whose params have no range

_INPUT = Parameter("input", accepts.NUMBER)
_SIGNATURE = Signature((Parameter("formula", accepts.NUMBER), _INPUT), NUMBER, has_state=True)
_VANISHES = "The highest power of `s` below the line can't be multiplied by 0"
_FORM = "Write a ratio of polynomials in `s`, times `exp(-T * s)` if there is dead time."


class TransferType(SystemType):
    """It keeps the time of whatever system calls it."""


class Realisation:
    """A transfer function with its numbers. In continuous time, its dead time comes after the rest."""

    def __init__(self, plant: StateSpace, sampled: Sampled | None, dead_times: Sequence[DeadTime]) -> None:
        self._plant, self._sampled, self.dead_times = plant, sampled, dead_times
        self.initial_state = (0.0,) * (sampled.size if sampled else plant.order)
        self.lines = [slice(plant.order, sampled.size)] if sampled else []

    def output(self, state: Sequence[Number], u: Number, delayed: Sequence[Number]) -> Number:
        return delayed[0] if self.dead_times else (self._sampled or self._plant).output(state, u)

    def changes(self, state: Sequence[Number], u: Number) -> list[Number]:
        return self._sampled.after(state, u) if self._sampled else self._plant.rates(state, u)

    def entering(self, state: Sequence[Number], u: Number) -> tuple[Number, Number]:
        return self._plant.output(state, u), fold(maximum, map(abs, state))


@dataclass(frozen=True)
class Transfer:
    formula: ir.Expression
    powers: dict[ir.Expression, int]  # the value of each exponent
    direct: frozenset[str]
    name = "transfer"

    def realised(
        self, numbers: Numbers, period: float | None, longest: Callable[[Callable[[Numbers], Any]], Number]
    ) -> Realisation:
        """`longest` gives the most that a formula of the params can be, or NaN."""
        written = _ratio(self.formula, numbers, self.powers.__getitem__)
        ratio = written.trimmed()
        delay, is_sudden = 0.0 if ratio.delay is None else ratio.delay, len(ratio.numerator) > ratio.order
        with placing(self.formula.span):
            for each in (*ratio.numerator, *ratio.denominator, delay):
                require(is_finite(each), "The numbers of a transfer function must be finite")
            require(negation(equal(ratio.denominator[-1], 0.0)), _VANISHES)
            # The order of a system's equations was fixed by the formula as written, so no 0 may open a direct path.
            may_be_sudden = bool(self.direct) or ratio.delay is not None
            require(len(ratio.numerator) <= ratio.order + may_be_sudden, _VANISHES)
            require(delay >= 0, "A dead time can't be negative: write `exp(-T * s)`")
            if is_sudden and ratio.delay is not None:
                require(delay > 0, "A dead time must be above 0, unless the formula has a lag too")
            plant = StateSpace(ratio.of_order(written.order))  # Its state keeps its size, whatever the params are.
            if not period:
                return Realisation(
                    plant, None, [DeadTime(delay, is_sudden)] if isinstance(delay, Node) or delay else []
                )
            most = delay
            if isinstance(delay, Node):
                most = longest(lambda known: _ratio(self.formula, known, self.powers.__getitem__).delay)
            assert not isinstance(most, Node)
            require(delay < MOST_STATES * period, f"A dead time must be shorter than {MOST_STATES:,} periods")
            room = math.ceil(min(most / period - 1e-9, MOST_STATES - 1)) if math.isfinite(most) else UNBOUNDED_ROOM
            require(delay <= (room + 1e-9) * period, "This dead time varies too far: give its param a range")
        return Realisation(plant, Sampled(plant, period, delay, room), [])


def require(holds: Truth, message: str, name: str = "transfer") -> None:
    if isinstance(holds, Node):
        refuse(negation(holds), Fault("input", name, message))
    elif not holds:
        raise BadValue(f"{message}.")


def _check(call: tree.Call, scope: Scope) -> ir.Expression:
    with scope.reporting(call.span):
        if not scope.owns_state:
            raise _homeless()
        names = [each.name.text if each.name else None for each in call.arguments]
        written, given = (call.arguments[at or 0].value for _, at in match_arguments("transfer", _SIGNATURE, names))
        inner = Scope(scope.checker, scope.module, scope.owner, ChainMap({"s": NUMBER}, scope.names))  # type: ignore[arg-type]
        formula = inner.expression(written, accepts.NUMBER, "A transfer function")
        u = scope.expression(given, accepts.NUMBER, "The input of `transfer`")
        powers: dict[ir.Expression, int] = {}

        def exponent(part: ir.Expression) -> int:
            value = scope.probe(part, accepts.ANYTHING)
            if not (isinstance(value, float) and abs(value) <= MOST_ORDER and value.is_integer()):
                raise error_at(part.span, f"A power of `s` must be a fixed whole number, up to {MOST_ORDER}.")
            return powers.setdefault(part, int(value))

        if not any(map(ir.has_failed, formula.walk())):
            shape = _ratio(formula, lambda _: math.nan, exponent)
            if len(shape.numerator) > len(shape.denominator):
                hint = "A derivative needs a filter, as in `s / (0.01 * s + 1)`."
                raise error_at(formula.span, "This has a higher power of `s` above the line than below it.", hint)
            is_direct = len(shape.numerator) == len(shape.denominator) and shape.delay is None
            direct = frozenset(["input"] * is_direct)
            kind = TransferType("function", signature=Signature((_INPUT,), NUMBER, has_state=True), direct=direct)
            function = ir.Literal(kind, call.function.span, Transfer(formula, powers, direct))
            return ir.Call(NUMBER, call.span, (None,), operands=(function, u))
        scope.give_up()
    return ir.Invalid(ANY, call.span)


def _ratio(formula: ir.Expression, numbers: Numbers, exponent: Callable[[ir.Expression], int]) -> Ratio:
    known: dict[str, Ratio] = {}

    def read(part: ir.Expression) -> Ratio:
        """What is written twice has the very same factors, which can then cancel."""
        if "s" not in part.locals_read():
            return Ratio([[numbers(part)]])
        if (key := re.sub(r" ?([-+*/^()]) ?", r"\1", part.text)) not in known:
            known[key] = combined(part)
        return known[key]

    def combined(part: ir.Expression) -> Ratio:
        match part:
            case ir.Local():
                return Ratio([[0.0, 1.0]])
            case ir.Unary(operator="-" | "+", operands=(inner,)):
                return -read(inner) if part.operator == "-" else read(inner)
            case ir.Arithmetic(operators=("^",), operands=(base, power)):
                count, factor = exponent(power), read(base)
                whole = bounded(reduce(mul, [factor] * abs(count), Ratio([])), part)
                return whole if count >= 0 else Ratio([]) / whole
            case ir.Arithmetic() if "^" not in part.operators:
                result = read(part.operands[0])
                for operator, other in zip(part.operators, map(read, part.operands[1:]), strict=True):
                    if operator in "*/":
                        result = result * other if operator == "*" else result / other
                    elif result.delay is None and other.delay is None:
                        result += other if operator == "+" else -other
                    else:
                        hint = "Write a `transfer` for each term, and add their results."
                        raise error_at(part.span, "A dead time must multiply the whole formula.", hint)
                    bounded(result, part)
                return result
            case ir.Call(operands=(ir.Literal(value=Builtin(name="exp")), inner)):
                line = read(inner)
                if len(line.numerator) == 2 and not line.order and line.delay is None and line.numerator[0] == 0:
                    return Ratio([], delay=divide(-line.numerator[1], line.denominator[0]))
        raise error_at(part.span, "A transfer function can't use `s` in this way.", _FORM)

    def bounded(ratio: Ratio, part: ir.Expression) -> Ratio:
        if max(len(ratio.numerator) - 1, ratio.order) > MOST_ORDER:
            raise error_at(part.span, f"A transfer function may have powers of `s` up to {MOST_ORDER}.")
        return ratio

    return read(formula)


def _homeless() -> BadValue:
    hint = "Write `system NAME { input u; output y = transfer(FORMULA, u) }`, and wire that in a `simulate` block."
    return BadValue("`transfer` has state, so it must be called directly in a `system`.", hint)


def _misused(*_: Any) -> None:
    raise _homeless()


_HELP = "In a system, the input passed through a ratio of polynomials in `s`, times `exp(-T * s)` for dead time."
functions = {"transfer": Builtin("transfer", _SIGNATURE, _HELP, _misused, _check)}
