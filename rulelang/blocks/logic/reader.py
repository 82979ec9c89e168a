"""Reads a rule's text as the stdlib's rules."""

import math
from itertools import pairwise, product

from rulelang.check.expressions import verify_plain_chain
from rulelang.check.scope import Scope
from rulelang.formats.splices import parts
from rulelang.ir import accepts
from rulelang.ir.types import Accepts
from rulelang.stdlib.limits import MOST_ALTERNATIVES, MOST_CONDITIONS
from rulelang.stdlib.logic.rules import ANYTHING, Atom, Compound, Guard, HornRule, Literal, Term, Value, Var
from rulelang.support.source import Span
from rulelang.syntax import tree

_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_VALUE: Accepts[Value] = Accepts(
    "a number or a label",
    frozenset({"number", "label"}),
    lambda value: value if isinstance(value, str) else accepts.KNOWN.convert(value),
)


class _Unreadable(Exception):
    """The reason is reported."""


class RuleReader:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._spans: dict[int, Span] = {}
        self._literals: list[Literal] = []  # kept alive, so that their ids stay theirs

    def span(self, literal: Literal) -> Span:
        return self._spans[id(literal)]

    def read(self, written: tree.Rule) -> list[HornRule] | None:
        """A rule for each conclusion and each side of an `or`, or None after an error."""
        try:
            if written.weight:
                raise self._error(written.weight, "A logic rule holds or does not, so it has no weight.")
            bodies = self._alternatives(written.condition, False)
            heads = [self._atom(each, is_conclusion=True) for each in written.conclusions]
        except _Unreadable:
            return None
        return [HornRule(body, head) for body in bodies for head in heads]

    def _error(self, written: tree.Expression, message: str, hint: str = "") -> _Unreadable:
        self._scope.error(written.span, message, hint)
        return _Unreadable()

    def _note(self, literal: Literal, written: tree.Expression) -> None:
        self._literals.append(literal)
        self._spans[id(literal)] = written.span

    def _alternatives(self, written: tree.Expression, is_negated: bool) -> list[tuple[Literal, ...]]:
        """The condition as an `or` of `and`s."""
        match tree.ungrouped(written):
            case tree.Unary("not", operand):
                return self._alternatives(operand, not is_negated)
            case tree.Chain(operands, ("and" | "or" as word, *_)):
                sides = [self._alternatives(each, is_negated) for each in operands]
                needs_all = (word == "and") != is_negated
            case tree.Chain((left, tree.Set(items) | tree.Vector(items)), ("in",)):
                sides = [[(self._comparison("==", left, item, is_negated, written),)] for item in items]
                needs_all = is_negated
            case tree.Chain((value, tree.Range(low, high)), ("in",)):
                return self._alternatives(tree.Chain((low, value, high), ("<=", "<="), span=written.span), is_negated)
            case tree.Chain(operands, operators) as chain if set(operators) <= _OPPOSITES.keys():
                verify_plain_chain(chain, self._scope)
                pairs = zip(operators, pairwise(operands), strict=True)
                sides = [[(self._comparison(each, *pair, is_negated, written),)] for each, pair in pairs]
                needs_all = not is_negated
            case other:
                return [(self._atom(other, is_negated),)]
        if (math.prod if needs_all else sum)(map(len, sides)) > MOST_ALTERNATIVES:
            raise self._error(written, f"This has more than {MOST_ALTERNATIVES} alternatives.", "Put them in a table.")
        found = [sum(each, ()) for each in product(*sides)] if needs_all else [each for side in sides for each in side]
        if any(len(each) > MOST_CONDITIONS for each in found):
            raise self._error(written, f"This has more than {MOST_CONDITIONS} conditions.", "Split the rule.")
        return found

    def _comparison(
        self, operator: str, left: tree.Expression, right: tree.Expression, is_negated: bool, whole: tree.Expression
    ) -> Guard:
        comparison = Guard(_OPPOSITES[operator] if is_negated else operator, (self._term(left), self._term(right)))
        self._note(comparison, whole)
        return comparison

    def _atom(self, written: tree.Expression, is_negated: bool = False, is_conclusion: bool = False) -> Atom:
        call = tree.ungrouped(written)
        if not (isinstance(call, tree.Call) and isinstance(call.function, tree.Name) and call.arguments):
            noun = "A conclusion is a relation" if is_conclusion else "A condition is a comparison or a relation"
            raise self._error(written, f"{noun}, such as `parent(?x, ?y)`.")
        terms: list[Term] = []
        for argument in call.arguments:
            if argument.name:
                raise self._error(argument.name, "A relation's values go in the order of its columns, without names.")
            is_any = argument.value == tree.Unknown(ANYTHING.name) and not is_conclusion
            terms.append(ANYTHING if is_any else self._term(argument.value))
            if isinstance(terms[-1], Compound) and not is_conclusion:
                hint = "Put a new `?name` here, and compare that with `==`."
                raise self._error(argument.value, "A relation in a condition can't hold arithmetic.", hint)
        atom = Atom(call.function.text, tuple(terms), is_negated)
        self._note(atom, written)
        return atom

    def _term(self, written: tree.Expression) -> Term:
        if not any(isinstance(each, tree.Unknown) for each in parts(written)):
            return self._constant(written)
        match tree.ungrouped(written):
            case tree.Unknown(ANYTHING.name):
                raise self._error(written, "`?_` stands for any value, so it has none to use here.", "Give it a name.")
            case tree.Unknown(name):
                return Var(name)
            case tree.Unary("-" | "+" as sign, operand):
                return Compound((0.0, self._term(operand)), (sign,))
            case tree.Chain(operands, operators) if set(operators) <= set("+-*/^"):
                return Compound(tuple(map(self._term, operands)), operators)
        raise self._error(written, "A logic rule computes only with `+`, `-`, `*`, `/` and `^`.")

    def _constant(self, written: tree.Expression) -> Value:
        known = self._scope.module.names
        if isinstance(written, tree.Name) and written.text not in known and written.text not in ("pi", "inf"):
            hint = f'Write `?{written.text}` for a variable, or `"{written.text}"` for a label.'
            raise self._error(written, f"Nothing is called `{written.text}`.", hint)
        if (value := self._scope.constant(written, _VALUE, "A value in a rule")) is None:
            raise _Unreadable
        return value
