"""Reads a crisp rule into ordinary expressions. It knows nothing of the block that the rule stands in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import ge, gt, le, lt
from typing import Any

from rulelang.blocks.data.computed import date
from rulelang.check.expressions import verify_label
from rulelang.check.scope import Scope
from rulelang.check.settings import label_of
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.types import ANY, LABEL, NUMBER, TRUTH, Accepts, Type
from rulelang.stdlib.data.labels import NO_LABEL
from rulelang.support.source import Span
from rulelang.support.wording import suggestion
from rulelang.syntax import tree
from rulelang.syntax.words import keyword, normal

MISSING = "missing"
ONE_TRUTH: Accepts[Any] = Accepts("true or false", frozenset({"truth"}), accepts.TRUTHS.convert)
_ONE_LABEL: Accepts[Any] = Accepts("a label", frozenset({"label"}), accepts.LABELS.convert)
_ORDERS = {"<": lt, "<=": le, ">": gt, ">=": ge}


@dataclass(frozen=True)
class Variable:
    """What a rule may read or conclude. `labels` are None for a number or a truth."""

    name: str
    labels: tuple[str, ...] | None = None
    is_truth: bool = False
    range: tuple[float, float] | None = None
    is_ordinal: bool = False
    is_date: bool = False
    is_optional: bool = False

    @property
    def type(self) -> Type:
        return Type(LABEL.name, labels=self.labels) if self.labels else TRUTH if self.is_truth else NUMBER

    @property
    def sort(self) -> Accepts[Any]:
        return _ONE_LABEL if self.labels else ONE_TRUTH if self.is_truth else accepts.NUMBER

    @property
    def gap(self) -> str:
        """The local name of the truth that it is missing. No author can write this one."""
        return f"{self.name}\n{MISSING}"


@dataclass(frozen=True)
class CrispRule:
    """It applies where all its `parts` hold. They are what its condition joins with `and`; a default has none."""

    parts: tuple[ir.Expression, ...]
    conclusions: Mapping[str, ir.Expression]
    span: Span


def conjuncts(written: tree.Expression) -> list[tree.Expression]:
    inner = tree.ungrouped(written)
    if isinstance(inner, tree.Chain) and inner.operators[0] == "and":
        return [part for each in inner.operands for part in conjuncts(each)]
    return [inner]


def comparisons_in(written: tree.Expression) -> int:
    """A truth that is not made of comparisons counts as one."""
    match tree.ungrouped(written):
        case tree.Chain(operands, ["and" | "or", *_]):
            return sum(map(comparisons_in, operands))
        case tree.Unary("not", operand):
            return comparisons_in(operand)
        case tree.Chain(_, operators) if operators[0] in _ORDERS:
            return len(operators)
    return 1


class SentenceReader:
    """Its expressions need a value for each variable that is `read`, and for the `gap` of each that is optional."""

    def __init__(self, read: Sequence[Variable], concluded: Sequence[Variable], scope: Scope) -> None:
        self.read = {normal(each.name): each for each in read}
        self.optional = {name: each for name, each in self.read.items() if each.is_optional}
        self.concluded = {normal(each.name): each for each in concluded}
        names = {name: each.type for name, each in self.read.items()}
        self.scope = scope.with_names(names | {each.gap: TRUTH for each in read if each.is_optional})

    def rule(self, written: tree.Rule) -> CrispRule:
        """Its weight is left to the caller. The rule is of use only if no error was reported."""
        parts = (self._checked(self._truth(each), ONE_TRUTH, "A condition") for each in conjuncts(written.condition))
        return CrispRule(tuple(parts), self.conclusions(written.conclusions), written.span)

    def conclusions(self, written: Sequence[tree.Expression]) -> dict[str, ir.Expression]:
        found: dict[str, ir.Expression] = {}
        for each in (part for whole in written for part in conjuncts(whole)):
            name, value = self.claimed(each)
            if name is None:
                hint = "Write `OUTPUT is VALUE`, and join several with `and`."
                self.scope.error(each.span, "This is not a conclusion.", hint)
            elif (variable := self.concluded.get(name.text)) is None:
                message = f"A rule here can't conclude `{name.text}`."
                self.scope.unknown(name, message, self.concluded, "It can conclude")
            elif variable.name in found:
                self.scope.error(each.span, f"This concludes `{name.text}` twice.")
            else:
                found[variable.name] = self.value(value, variable)
        return found

    def claimed(self, written: tree.Expression) -> tuple[tree.Name | None, tree.Expression]:
        """The name that a conclusion is about, if it is one, and its value. `alarm` alone is `alarm is true`."""
        match written:
            case tree.Is(name, (), value) | tree.IsValue(name, (), value):
                return name, value
            case tree.Chain((tree.Name() as name, value), ("==",)):
                return name, value
            case (tree.Name() as name) | tree.Unary("not", tree.Name() as name):
                if name.text in self.concluded and self.concluded[name.text].is_truth:
                    return name, tree.Name(str(name is written).lower(), span=written.span)
        return None, written

    def value(self, written: tree.Expression, variable: Variable) -> ir.Expression:
        what = f"The value of `{variable.name}`"
        value = self._checked(self.plain_form(self._meant(written, variable)), variable.sort, what)
        verify_label(value, variable.labels, self.scope)
        number = self.scope.probe(value, accepts.KNOWN, what) if variable.range else None
        if variable.range and number is not None and not variable.range[0] <= number <= variable.range[1]:
            self.scope.error(value.span, f"This is outside the range of `{variable.name}`.")
        return value

    def needs(self, expression: ir.Expression) -> list[Variable]:
        """The optional variables that it reads without asking whether they are missing."""
        read = expression.locals_read()
        return [each for name, each in self.optional.items() if name in read and each.gap not in read]

    def _checked(self, written: tree.Expression, sort: Accepts[Any], what: str) -> ir.Expression:
        for name in _names(written):
            if name.text in self.concluded and not (name.text in self.read or name.text in self.scope.module.names):
                self.scope.error(name.span, f"`{name.text}` is an output, so a rule can't read it.")
                return ir.Invalid(ANY, written.span)
        return self.scope.expression(written, sort, what)

    def _truth(self, written: tree.Expression, is_denied: bool = False) -> tree.Expression:
        """A comparison of a missing value neither holds nor fails, so each `not` moves in to one (De Morgan)."""
        span = written.span
        match written := tree.ungrouped(written):
            case tree.Unary("not", operand):
                return self._truth(operand, not is_denied)
            case tree.Chain(operands, ["and" | "or" as word, *_]):
                word = "and" if (word == "and") != is_denied else "or"
                return replace(tree.joined(word, [self._truth(each, is_denied) for each in operands]), span=span)
        plain = self.plain_form(written)
        read = {each.text for each in _names(plain)}
        guards: list[tree.Expression] = [
            _denial(tree.Name(each.gap, span=span))
            for name, each in self.optional.items()
            if name in read and each.gap not in read
        ]
        return replace(tree.joined("and", [*guards, _denial(plain) if is_denied else plain]), span=span)

    def plain_form(self, written: Any) -> Any:
        """The same without `is` or bare labels, as any expression may be written."""
        match written:
            case tree.Is(subject, hedges, value) | tree.IsValue(subject, hedges, value):
                for hedge in (each for each in hedges if each.text != "not"):
                    hint = "Join conditions with `and` or `or`. Only fuzzy rules have hedges, such as `very`."
                    self.scope.error(hedge.span, f"`{hedge.text}` has no meaning here.", hint)
                same = self._is(subject, value, written.span)
                return _denial(same) if len(hedges) % 2 else same
            case tree.Call(tree.Name("is_missing"), [tree.Argument(tree.Name(name) as subject)]) if name in self.read:
                return self._is(subject, tree.Text(NO_LABEL), written.span)
            case tree.Chain((tree.Name(name) as subject, value), [operator]) if name in self.read:
                if operator in ("==", "!=", "in", *_ORDERS):
                    return self._compared(subject, operator, value, written.span)
            case tuple():
                return tuple(map(self.plain_form, written))
        if isinstance(written, tree.Expression | tree.Argument):
            return replace(
                written, **{name: self.plain_form(each) for name, each in vars(written).items() if name != "span"}
            )
        return written

    def _is(self, subject: tree.Name, value: tree.Expression, span: Span) -> tree.Expression:
        if (variable := self.read.get(subject.text)) is None:
            is_label = isinstance(value, tree.Name) and not self._is_name(value)
            other = tree.Text(str(label_of(value)), span=value.span) if is_label else self.plain_form(value)
            return tree.Chain((subject, other), ("==",), span=span)
        is_word = isinstance(value, tree.Name) and keyword(value.text) == MISSING
        if value != tree.Text(NO_LABEL) and not (is_word and _label(value, variable) is None):
            return self._compared(subject, "==", value, span)
        if variable.is_optional:
            return tree.Name(variable.gap, span=span)
        self.scope.error(span, f"`{subject.text}` is never missing.", "Add `missing: allowed` to the block.")
        return tree.Name("true", span=span)

    def _compared(self, subject: tree.Name, operator: str, value: tree.Expression, span: Span) -> tree.Expression:
        variable = self.read[subject.text]
        value = self.plain_form(self._meant(value, variable))
        labels = variable.labels or ()
        if variable.is_ordinal and operator in _ORDERS and isinstance(value, tree.Text) and value.value in labels:
            bound = labels.index(value.value)
            among = [each for place, each in enumerate(labels) if _ORDERS[operator](place, bound)]
            if not among:
                return tree.Name("false", span=span)
            operator, value = "in", tree.Set(tuple(tree.Text(each, span=span) for each in among), span=value.span)
        return tree.Chain((subject, value), (operator,), span=span)

    def _meant(self, written: tree.Expression, variable: Variable) -> tree.Expression:
        """Beside this variable, a bare word may be one of its labels, and text may be a date."""
        match written := tree.ungrouped(written):
            case tree.Set(items) | tree.Vector(items):
                return replace(written, items=tuple(self._meant(each, variable) for each in items))
            case tree.Range(low, high):
                return replace(written, low=self._meant(low, variable), high=self._meant(high, variable))
            case tree.Conditional(_, chosen, other):
                return replace(written, chosen=self._meant(chosen, variable), otherwise=self._meant(other, variable))
            case tree.Text(text) if variable.is_date:
                days = 0.0
                with self.scope.reporting(written.span):
                    days = date(text)
                return tree.Number(days, span=written.span)
            case tree.Text() if not variable.labels:
                self.scope.error(written.span, f"`{variable.name}` is {variable.type}, but this is a label.")
                return (
                    tree.Name("false", span=written.span) if variable.is_truth else tree.Number(0.0, span=written.span)
                )
        if not variable.labels or (said := label_of(written)) is None:
            return written
        if (label := _label(written, variable)) is None:
            if isinstance(written, tree.Name) and self._is_name(written):
                return written
            hint = suggestion(said, variable.labels, "Its labels are")
            self.scope.error(written.span, f"`{said}` is not a label of `{variable.name}`.", hint)
        return tree.Text(label or variable.labels[0], span=written.span)

    def _is_name(self, name: tree.Name) -> bool:
        return name.text in self.scope.names or name.text in self.scope.module.names or name.text in ("true", "false")


def _label(written: tree.Expression, variable: Variable) -> str | None:
    """A name reads `m²` as `m2`, but a label keeps its spelling."""
    said, labels = label_of(written), variable.labels or ()
    return said if said in labels else next((each for each in labels if normal(each) == said), None)


def _denial(written: tree.Expression) -> tree.Expression:
    return tree.Unary("not", written, span=written.span)


def _names(written: tree.Expression) -> Iterator[tree.Name]:
    """The names that an expression looks up, which leaves out those of members and arguments."""
    match written:
        case tree.Name():
            yield written
        case tree.Member(owner):
            yield from _names(owner)
        case tree.Call(function, arguments):
            yield from (name for each in (function, *(each.value for each in arguments)) for name in _names(each))
        case _:
            yield from (name for each in tree.parts(written) for name in _names(each))
