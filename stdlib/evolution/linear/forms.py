"""Linear forms, and the helper variables by which maxima, conditions and choices become linear too."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

MOST_DEPTH = 3  # of conditions that depend on conditions. A sort has more, and its program would be hopeless.
TIGHT = 32  # A condition on a form with at most so many values still gives the solver a useful bound.
DECIMALS = 6
MOST_STRIDE = 20_000  # in steps of an equality. HiGHS may never leave its root if two wide whole variables have more.


class NotLinear(Exception):
    """The graph can't be read as a linear program, or not as one that is worth solving."""


@dataclass(eq=False, slots=True)  # None is ever changed, but a frozen class takes four times as long to make.
class Form:
    """`offset` plus each variable times its coefficient. Its value lies from `low` to `high`."""

    terms: dict[int, float]
    offset: float
    low: float
    high: float
    depth: int = 0

    @staticmethod
    def of(value: "Form | float") -> "Form":
        if isinstance(value, Form):
            return value
        if not math.isfinite(value := float(value)):
            raise NotLinear
        return Form({}, value, value, value)

    @property
    def key(self) -> object:
        return frozenset(self.terms.items()), self.offset

    def __add__(self, other: "Form | float") -> "Form":
        other = Form.of(other)
        short, long = (other, self) if len(other.terms) < len(self.terms) else (self, other)
        terms = long.terms.copy() if short.terms else long.terms
        for variable, coefficient in short.terms.items():
            terms[variable] = terms.get(variable, 0.0) + coefficient
            if abs(terms[variable]) <= 1e-14 * abs(coefficient):  # What is left is only rounding.
                del terms[variable]
        offset, depth = short.offset + long.offset, max(short.depth, long.depth)
        return Form(terms, offset, short.low + long.low, short.high + long.high, depth) if terms else Form.of(offset)

    def __mul__(self, factor: float) -> "Form":
        if not math.isfinite(factor := float(factor)):
            raise NotLinear
        if not factor:
            return Form.of(0.0)
        low, high = (self.low, self.high) if factor > 0 else (self.high, self.low)
        terms = {key: each * factor for key, each in self.terms.items()}
        return Form(terms, self.offset * factor, low * factor, high * factor, self.depth)

    def __neg__(self) -> "Form":
        return self * -1.0

    def __sub__(self, other: "Form | float") -> "Form":
        return self + -Form.of(other)

    def __rsub__(self, other: float) -> "Form":
        return -self + other

    def within(self, low: float, high: float) -> "Form":
        """The same form, of which more is known."""
        return Form(self.terms, self.offset, max(low, self.low), min(high, self.high), self.depth)


Rows = Callable[[], Iterable[Form]]  # Each must be 0 or less.


class Variable(NamedTuple):
    low: float
    high: float
    is_whole: bool
    step: float  # It stands for a multiple of this, unless this is 0.
    # A helper has rows that keep it at or above what it stands for (True), and others that keep it at or below.
    sides: dict[bool, Rows]

    @property
    def steps(self) -> float:
        return (self.high - self.low) * self.is_whole


class Builder:
    """A program in the making. A helper gets only the side that is needed, so a convex `max` costs no integer."""

    def __init__(self) -> None:
        self.variables: list[Variable] = []
        self.rows: list[tuple[Form, bool]] = []  # Each is 0 if it is marked, and otherwise 0 or less.
        self.helpers = 0
        self.implied: list[int] = []  # These variables are whole if the others are, so the solver need not see to it.
        self.is_loose = False  # It needs a "big M" or a product, which give weak bounds.
        self._loose: set[int] = set()  # the conditions that make it so if they are needed
        self._wanted: list[tuple[int, bool]] = []
        self._shared: dict[object, Form] = {}  # A loop may meet one comparison many times.

    @property
    def has_wide_conditions(self) -> bool:
        return bool(self._loose)

    def variable(self, low: float, high: float, is_whole: bool, depth: int = 0) -> Form:
        self.variables.append(Variable(low, high, is_whole, float(is_whole), {}))
        return Form({len(self.variables) - 1: 1.0}, 0.0, low, high, depth)

    def _define(self, above: Rows, below: Rows) -> None:
        self.variables[-1].sides.update({True: above, False: below})
        self.helpers += 1

    def press(self, form: Form, owner: int = -1) -> None:
        """The solver would like this form to be small, and must not get that by cheating with its helpers."""
        self._wanted += [(key, each > 0) for key, each in form.terms.items() if key != owner]

    def require(self, form: Form, is_equality: bool = False) -> None:
        self.rows.append((form, is_equality))
        self.press(form)
        if is_equality:
            self.press(-form)
            wide = [abs(each) for key, each in form.terms.items() if self.variables[key].steps > MOST_STRIDE]
            if len(wide) > 1 and 0 < MOST_STRIDE * self._step(form) < sorted(wide)[-2]:
                raise NotLinear

    def finish(self) -> None:
        while self._wanted:
            owner, side = self._wanted.pop()
            for form in self.variables[owner].sides.pop(side, tuple)():
                self.is_loose |= owner in self._loose
                self.rows.append((form, False))
                self.press(form, owner)

    def is_whole(self, form: Form) -> bool:
        are_whole = (each.is_integer() and self.variables[key].is_whole for key, each in form.terms.items())
        return form.offset.is_integer() and all(are_whole)

    def is_binary(self, form: Form) -> bool:
        return form.low >= 0 and form.high <= 1 and self.is_whole(form)

    def _step(self, *forms: Form, offsets: Iterable[float] = ()) -> float:
        """The greatest decimal of which every term and offset is a whole multiple, or 0 if there is none."""
        sizes = {each * self.variables[key].step for form in forms for key, each in form.terms.items()}
        for scale in (10**power for power in range(DECIMALS + 1) if 0 not in sizes):
            scaled = [each * scale for each in (*sizes, *offsets)]
            if all(abs(each) < 1e11 and math.isclose(each, round(each), rel_tol=1e-14) for each in scaled):
                return float(math.gcd(*map(round, scaled)) / scale)
        return 0.0

    def around_zero(self, form: Form) -> tuple[float, float]:
        """The greatest value up to 0 that it might take, and the next. Both are 0 if it has no steps."""
        if not (step := self._step(form)):
            return 0.0, 0.0
        steps = form.offset / step
        last = min(0.0, form.offset - step * math.ceil(steps - 1e-13 * max(1.0, abs(steps))))
        return last, last + step

    def _helper(self, low: float, high: float, *like: Form, depth: int = 0) -> Form:
        """A variable that always equals one of these, or 0."""
        step = self._step(*like, offsets=[each.offset for each in like])
        self.variables.append(Variable(low, high, all(map(self.is_whole, like)), step, {}))
        return Form({len(self.variables) - 1: 1.0}, 0.0, low, high, max(depth, *(each.depth for each in like)))

    def maximum(self, a: Form, b: Form) -> Form:
        if a.low >= b.high or b.low >= a.high:
            return a if a.low >= b.high else b
        if (key := frozenset({a.key, b.key})) in self._shared:
            return self._shared[key]
        y = self._shared[key] = self._helper(max(a.low, b.low), max(a.high, b.high), a, b)

        def below() -> list[Form]:
            if self.is_binary(a) and self.is_binary(b):
                return [y - a - b]
            self.is_loose |= y.high - min(a.low, b.low) > TIGHT * self._step(y)
            is_b = self.variable(0, 1, True)
            return [y - a - is_b * (y.high - a.low), y - b - (1 - is_b) * (y.high - b.low)]

        self._define(lambda: [a - y, b - y], below)
        return y

    def minimum(self, a: Form, b: Form) -> Form:
        return 1 - self.maximum(1 - a, 1 - b) if self.is_binary(a) and self.is_binary(b) else -self.maximum(-a, -b)

    def at_most_zero(self, form: Form) -> Form:
        """1 if it is so, and else 0. Where the form has no steps, the solver may take 0 itself either way."""
        yes, no = self.around_zero(form)
        middle = (yes + no) / 2
        if form.high <= middle or form.low > middle:
            return Form.of(form.high <= middle)
        if (form.low, form.high) == (yes, no):
            return ((no - form) * (1 / (no - yes))).within(0, 1)
        if form.depth >= MOST_DEPTH:
            raise NotLinear
        if (key := form.key) in self._shared:
            return self._shared[key]
        y = self._shared[key] = self.variable(0, 1, True, form.depth + 1)
        if form.high - form.low > TIGHT * (no - yes):
            self._loose.add(len(self.variables) - 1)
        self._define(lambda: [no - form - y * (no - form.low)], lambda: [form - yes - (1 - y) * (form.high - yes)])
        return y

    def times(self, truth: Form, form: Form) -> Form:
        """The form where the truth is 1, and else 0."""
        if not (truth.terms and form.terms):
            return truth * form.offset if truth.terms else form * truth.offset
        if self.is_binary(form):
            return self.minimum(truth, form)
        low, high = form.low, form.high
        self.is_loose = True
        y = self._helper(min(low, 0), max(high, 0), form, depth=truth.depth)
        self._define(
            lambda: [truth * low - y, form - (1 - truth) * high - y],
            lambda: [y - truth * high, y - form + (1 - truth) * low],
        )
        return y
