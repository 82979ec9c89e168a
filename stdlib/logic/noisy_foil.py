"""FOIL for a table with mistakes in it: true rows that were left out, and false ones that were listed.

Rules need not be exact. They are judged by their description length: the bits that it takes to write them, and then to
list the rows that they get wrong. A rule that explains only a mistake or two costs more than it saves.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

from rulelang.stdlib.logic.derivation import JoinPlan, derive
from rulelang.stdlib.logic.foil import MOST_CONDITIONS, MOST_RULES, SAMPLE, Foil, renamed
from rulelang.stdlib.logic.relations import Relation
from rulelang.stdlib.logic.rules import Fact, Guard, HornRule, LogicError

_CONDITION_BITS = 6.0
_DOUBT = 20.0  # bits by which inexact rules must be shorter than exact ones: odds of a million to one
_MOST_WRONG = 0.5  # rows missed or added, as a share of those listed
_MOST_ADDED = 1 / 3  # for each listed row that is derived; a vaguer rule would take the place of several true ones
_ROUNDS = 4
_DEEPEST_START = 3  # conditions; a rule that is of no use with one more is given up
_LEAST_ROWS = 3
_MOST_PRECISE = 8
_PATIENCE = 6  # times that the search for one exact rule may start again


def learn_rules(
    target: str, rows: Relation, facts: Mapping[str, Relation], is_label: Mapping[str, Sequence[bool]]
) -> list[HornRule]:
    """Exact rules, unless there are none, or they are so long that they must be describing mistakes."""
    noisy = NoisyFoil(target, rows, facts, is_label)
    inexact = cache(noisy.approximate)

    def is_hopeless(rules: Sequence[HornRule], setbacks: int) -> bool:
        """Whether to stop looking for exact rules, which takes long where there are none."""
        if _rule_bits(rules) <= 2 * _DOUBT and setbacks <= _PATIENCE:
            return False
        if not inexact():
            return False
        return setbacks > _PATIENCE or noisy.length(inexact()) + _DOUBT < _rule_bits(rules)

    try:
        return Foil(target, rows, facts, is_label).learn(is_hopeless)
    except LogicError:
        if inexact():
            return inexact()
        raise


class NoisyFoil(Foil):
    def approximate(self) -> list[HornRule]:
        """No rules, if the best get too much wrong to be called an explanation."""
        rules: list[HornRule] = []
        while len(rules) < MOST_RULES and (rule := self._next_rule(rules)):
            rules.append(rule)
        for rule in list(rules):
            if self.length(others := [each for each in rules if each != rule]) <= self.length(rules):
                rules = others
        wrong = self._derived(rules).keys() ^ self._rows.keys()
        return list(map(renamed, rules)) if len(wrong) <= _MOST_WRONG * len(self._rows) else []

    def length(self, rules: Sequence[HornRule]) -> float:
        try:
            derived = derive(rules, self._facts, self._allowance()).get(self._target, Relation()).facts
        except LogicError:
            return math.inf
        right = len(derived.keys() & self._rows.keys())
        if len(derived) - right > _MOST_ADDED * right:
            return math.inf
        missed = len(self._rows) - right
        others = max(math.prod(map(len, self._domains)) - len(derived), missed)
        return _rule_bits(rules) + _choice_bits(len(derived), right) + _choice_bits(others, missed)

    def _next_rule(self, rules: list[HornRule]) -> HornRule | None:
        """The rule that shortens the description most, if any does."""
        derived = self._derived(rules)
        left = [row for row in self._rows if row not in derived]
        if not left:
            return None
        true, so_far = (
            self._random.sample(left, min(len(left), SAMPLE)),
            {**self._facts, self._target: Relation(derived)},
        )
        tried: set[HornRule] = set()
        best, shortest = None, self.length(rules)
        for turn in range(_ROUNDS):
            before = shortest
            for depth, candidates in enumerate(self._candidates(true, so_far), 1):
                for rule in (each for each in candidates if each not in tried):
                    tried.add(rule)
                    wrong = self._added(rule)
                    if len(wrong) < len(self._rows) and (length := self.length([*rules, rule])) < shortest:
                        best, shortest = rule, length
                    # Random false rows are easy to exclude. The next round must exclude some that fooled this one.
                    self._false |= dict.fromkeys(self._random.sample(wrong, min(len(wrong), 2)))
                if depth > (len(best.body) if best else _DEEPEST_START):
                    break
            if turn and shortest == before:
                break
        while best:
            rivals = {each: self.length([*rules, each]) for each in self._variants(best)}
            if min(rivals.values(), default=math.inf) >= shortest:
                break
            best, shortest = min(rivals.items(), key=lambda each: each[1])
        return best

    def _added(self, rule: HornRule) -> list[Fact]:
        """The rows that it derives and that are not listed, until they are as many as those that are."""
        found = JoinPlan(rule).conclusions(self._complete, self._allowance())
        wrong: dict[Fact, None] = {}
        try:
            for row in found:
                if row not in self._rows:
                    wrong[row] = None
                    if len(wrong) == len(self._rows):
                        break
        except LogicError:
            pass  # It is too slow to be of use, as its `length` will show.
        return list(wrong)

    def _candidates(self, true: list[Fact], so_far: Mapping[str, Relation]) -> Iterator[list[HornRule]]:
        """The rules of each length on the way of the search, since any of them may be where it should have stopped."""
        drafts = [self._start(true)]
        prior = len(true) / (len(true) + len(self._false))
        for _ in range(MOST_CONDITIONS):
            longer = [each for each in self._extensions(drafts, so_far) if self._covered(each.true) >= _LEAST_ROWS]
            drafts = self._most_hopeful(longer, prior)
            # Gain favours wide rules. A recursive one looks narrow, since it sees only what is derived so far.
            precise = sorted(longer, key=lambda each: (self._covered(each.false) + 1) / self._covered(each.true))
            rules = (HornRule(draft.body, self._head) for draft in (*precise[:_MOST_PRECISE], *drafts))
            yield [rule for rule in rules if not rule.unbound()]
            drafts = [each for each in drafts if each.false or HornRule(each.body, self._head).unbound()]

    def _variants(self, rule: HornRule) -> Iterator[HornRule]:
        """The rule with a condition left out or a threshold moved. The search itself tries only a few thresholds."""
        for place, literal in enumerate(rule.body):
            before, after = rule.body[:place], rule.body[place + 1 :]
            if not (shorter := replace(rule, body=before + after)).unbound():
                yield shorter
            if isinstance(literal, Guard) and isinstance(limit := literal.terms[1], float):
                for column in (each for each in self._numbers if limit in each):
                    at, steps = column.index(limit), (2**power for power in range(len(column).bit_length()))
                    for to in (at + sign * step for step in steps for sign in (-1, 1)):
                        if 0 <= to < len(column):
                            guard = replace(literal, terms=(literal.terms[0], column[to]))
                            yield replace(rule, body=(*before, guard, *after))

    @cached_property
    def _numbers(self) -> list[list[float]]:
        """The values of each column of numbers, in order."""
        columns = (each for relation in self._complete.values() for each in zip(*relation.facts, strict=True))
        return [sorted({each for each in column if isinstance(each, float)}) for column in columns]


def _rule_bits(rules: Sequence[HornRule]) -> float:
    return _CONDITION_BITS * sum(len(rule.body) for rule in rules)


def _choice_bits(size: int, chosen: int) -> float:
    """To say how many of `size` things are chosen, and which."""
    fewer = min(chosen, size - chosen)
    return math.log2(fewer + 1) + sum(math.log2((size - each) / (each + 1)) for each in range(fewer))
