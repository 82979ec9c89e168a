"""Relations with indexes, and the steps that match a rule's conditions against them."""

import math
import operator
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from rulelang.stdlib.limits import MOST_MATCHES
from rulelang.stdlib.logic.rules import Compound, Fact, Guard, Literal, LogicError, Term, Var

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
}

Binding: TypeAlias = Fact  # a value for each variable met so far
Index: TypeAlias = dict[Fact, dict[Fact, None]]  # a dict is a set that keeps its order


class Pattern(NamedTuple):
    """Columns of a relation: those to look up by, those to give, and pairs that must be equal."""

    known: tuple[int, ...]
    wanted: tuple[int, ...]
    equal: tuple[tuple[int, int], ...]
    gives_missing: bool


class Relation:
    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        self.facts = dict.fromkeys(facts)
        self._indexes: dict[Pattern, Index] = {}
        self._unindexed: dict[Pattern, list[Fact]] = {}  # These wait, since a recursion may never read the index again.

    def index(self, pattern: Pattern) -> Index:
        if pattern not in self._indexes:
            self._indexes[pattern] = _indexed({}, pattern, self.facts)
        elif waiting := self._unindexed.get(pattern):
            _indexed(self._indexes[pattern], pattern, waiting)
            waiting.clear()
        return self._indexes[pattern]

    def extend(self, other: "Relation") -> None:
        self.facts |= other.facts
        for pattern in self._indexes:
            self._unindexed.setdefault(pattern, []).extend(other.facts)


def _indexed(index: Index, pattern: Pattern, facts: Iterable[Fact]) -> Index:
    key_of, rest_of = _picker(pattern.known), _picker(pattern.wanted)
    if pattern.equal:
        facts = [fact for fact in facts if all(fact[first] == fact[second] for first, second in pattern.equal)]
    for fact in facts:
        if None not in (rest := rest_of(fact)) or pattern.gives_missing:
            index.setdefault(key_of(fact), {})[rest] = None
    return index


def _picker(places: Sequence[int]) -> Callable[[Fact], Fact]:
    if len(places) > 1:
        return operator.itemgetter(*places)
    return operator.itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def filler(terms: Sequence[Term], bound: Sequence[Var]) -> Callable[[Binding], Fact]:
    """A function that gives the values of these terms."""
    places = [bound.index(term) for term in terms if isinstance(term, Var)]
    if len(places) == len(terms):
        return _picker(places)
    readers = [_reader(term, bound) for term in terms]
    return lambda binding: tuple([read(binding) for read in readers])


def _reader(term: Term, bound: Sequence[Var]) -> Callable[[Binding], Any]:
    if isinstance(term, Var):
        return operator.itemgetter(bound.index(term))
    if not isinstance(term, Compound):
        return lambda _: term
    read = _reader(term.terms[0], bound)
    steps = [
        (each, _OPERATORS[each], _reader(other, bound))
        for each, other in zip(term.operators, term.terms[1:], strict=True)
    ]

    def compute(binding: Binding) -> Any:
        result = read(binding)
        for symbol, operate, read_right in steps:
            left, right = result, read_right(binding)
            try:
                result = operate(left, right)
            except (ArithmeticError, ValueError):
                result = math.nan
            if not math.isfinite(result):
                raise LogicError(f"A rule computes {left:g} {symbol} {right:g}, which has no finite value.")
        return result

    return compute


class Effort:
    """Conditions that share no variable can match for hours and derive little, so matches are counted."""

    def __init__(self, most: int | None = None) -> None:
        self.matches, self.most = 0, most or MOST_MATCHES

    def foresee(self, more: int) -> None:
        if self.matches + more > self.most:
            raise LogicError(f"The rules match rows more than {self.most:,} times.")


class MatchStep:
    """One condition. `before` are the variables that have values, and those in `needed` get theirs here.

    No variable is given a missing value, unless `gives_missing` is set. `ties` has the values that some must equal.
    """

    def __init__(
        self,
        literal: Literal,
        before: Sequence[Var],
        needed: Container[Var],
        gives_missing: bool = False,
        ties: Mapping[Var, Term] | None = None,
    ) -> None:
        self.literal = literal
        terms = literal.terms
        known = tuple(place for place, term in enumerate(terms) if term in before or not isinstance(term, Var))
        fresh = [(at, term) for at, term in enumerate(terms) if isinstance(term, Var) and at not in known]
        wanted = {term: terms.index(term) for _, term in fresh if term in needed}
        equal = tuple((wanted[term], place) for place, term in fresh if wanted.get(term, place) != place)
        keys = {place: terms[place] for place in known}
        keys |= {place: ties[term] for place, term in fresh if ties and term in ties}
        self._pattern = Pattern(tuple(keys), tuple(wanted.values()), equal, gives_missing)
        self._key = filler(list(keys.values()), before)
        self.after = (*before, *wanted)

    def match(
        self, bindings: Iterable[Binding], source: Callable[[str], Relation], effort: Effort
    ) -> Iterable[Binding]:
        literal, key = self.literal, self._key
        if isinstance(literal, Guard):
            holds = _OPERATORS[literal.operator]
            return (each for each in bindings if holds(*key(each)))
        index = source(literal.relation).index(self._pattern)
        if literal.is_negated:
            return (each for each in bindings if key(each) not in index)
        return self._joined(bindings, index, effort)

    def free_matches(self, source: Callable[[str], Relation]) -> int:
        """The rows that it joins to every binding, if it shares no value with them. Else 0."""
        if isinstance(self.literal, Guard) or self.literal.is_negated or self._pattern.known:
            return 0
        return len(source(self.literal.relation).index(self._pattern).get((), ()))

    def _joined(self, bindings: Iterable[Binding], index: Index, effort: Effort) -> Iterator[Binding]:
        key = self._key
        for binding in bindings:
            if matches := index.get(key(binding)):
                effort.foresee(len(matches))
                effort.matches += len(matches)
                for rest in matches:
                    yield binding + rest
