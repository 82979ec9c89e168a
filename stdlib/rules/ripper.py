"""RIPPER (Cohen, 1995): rules for each class in turn, from the rarest, with the commonest as the default.

Each rule is grown on two thirds of the rows and pruned on the rest. Groups stay whole, unless that leaves one side
without the class or without other rows. The description length of the rules and their errors says when to stop, and
which of a rule's revisions to keep. Those divisions are random, so a small table is learned several times, and the
shortest description wins.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulelang.stdlib.data.table import Table
from rulelang.stdlib.learning.learner import Learner
from rulelang.stdlib.learning.splits import group_numbers
from rulelang.stdlib.progress import counting
from rulelang.stdlib.rules.ripper_finish import Draft
from rulelang.stdlib.rules.ripper_growth import Grower
from rulelang.stdlib.rules.rule_list import RuleList
from rulelang.stdlib.rules.thresholds import Body, Mask, Rows, as_evidence, meets

_OPTIMISATIONS = 2
_SURPLUS = 64  # bits by which the description may exceed the shortest so far, before no more rules are added
_REDUNDANCY = 0.65  # Many conditions say nearly the same, so a rule is charged only this share of its bits.
_MOST_TRIES = 4
_ROWS_TRIED = 10_000  # in all the tries for a class together


@dataclass(frozen=True)
class Ripper(Learner):
    """`max_rules` does not count the default, and `max_conditions` is for the whole list."""

    max_rules: int | None = None
    max_conditions: int | None = None

    @property
    def forgets_unseen_labels(self) -> bool:
        return True

    def fit(self, table: Table, generator: np.random.Generator) -> RuleList:
        target = table[str(table.target)]
        classes, labels = len(target.labels or ()), target.values.astype(np.intp)
        columns = np.array([each.values for each in table.features]).reshape(-1, len(table))
        weights, groups = as_evidence(table.row_weights), group_numbers(table)
        # Rarity goes by rows, not weights: a fault that is weighted up is still what the rules should describe.
        order = [each for each in np.argsort(np.bincount(labels), kind="stable").tolist() if each in labels]
        rules: list[tuple[Body, int]] = []
        left = generator.permutation(len(table))  # so that an even sample of the rows is a random one
        for label in counting("class", order[:-1]):
            grower = Grower(table.features, columns.take(left, axis=1), labels[left] == label, weights[left])
            for body in _Covering(grower, generator, None if groups is None else groups[left]).best():
                rules.append((body, label))
                left = left[~meets(body, columns)[left]]
        draft = Draft(rules, order[-1], columns, labels, table.row_weights)
        return draft.finished(classes, self.max_rules, self.max_conditions).tallied(table)


class _Rule(NamedTuple):
    body: Body
    cover: Mask


class _Covering:
    """Finds the rules of one class."""

    def __init__(self, grower: Grower, generator: np.random.Generator, groups: Rows | None) -> None:
        self._grower, self._generator, self._groups = grower, generator, groups
        self._rows = len(grower.weights)
        self._positive, self._negative = float(grower.positive.sum()), float(grower.negative.sum())

    def best(self) -> list[Body]:
        if not self._positive:
            return []
        tries = min(_MOST_TRIES, max(1, _ROWS_TRIED // self._rows))
        return [rule.body for rule in min((self._learned() for _ in range(tries)), key=self._length)]

    def _learned(self) -> list[_Rule]:
        rules = self._reduced(self._extended([]))
        for _ in range(_OPTIMISATIONS):
            rules = self._reduced(self._extended(self._optimised(rules)))
        return rules

    def _extended(self, rules: list[_Rule]) -> list[_Rule]:
        """IREP*: adds rules for the positive rows that are not yet covered."""
        grower, covered = self._grower, self._union(rules)
        shortest = self._length(rules, covered)
        while (grower.is_positive & ~covered).any():
            rule = self._rule((), *self._divided(~covered), by_errors=False)
            fresh = rule.cover & ~covered
            if not rule.body or grower.positive @ fresh <= grower.negative @ fresh:
                break
            rules, covered = [*rules, rule], covered | fresh
            length = self._length(rules, covered)
            if length > shortest + _SURPLUS:
                break
            shortest = min(shortest, length)
        return rules

    def _optimised(self, rules: list[_Rule]) -> list[_Rule]:
        """Each rule meets a replacement that is grown from nothing, and a revision that is grown from itself."""
        rules = list(rules)
        for place, rule in enumerate(rules):
            others = self._union(rules[:place] + rules[place + 1 :])
            growing, pruning = self._divided(~others)
            rivals = [self._rule(start, growing, pruning, by_errors=True) for start in ((), rule.body)]
            rules[place] = min(
                (each for each in (rule, *rivals) if each.body),
                key=lambda each: self._length([each], others | each.cover),
            )
        return rules

    def _reduced(self, rules: list[_Rule]) -> list[_Rule]:
        """Drops the rules that lengthen the description, from the last to the first."""
        covers = sum((rule.cover for rule in rules), np.zeros(self._rows, np.int32))
        kept = []
        for rule in reversed(rules):
            if self._length([rule], covers > 0) < self._length([], covers > rule.cover):
                kept.append(rule)
            else:
                covers = covers - rule.cover
        return kept[::-1]

    def _rule(self, start: Body, growing: Rows, pruning: Rows, by_errors: bool) -> _Rule:
        body = self._grower.pruned(self._grower.grown(start, growing), pruning, by_errors)
        return _Rule(body, self._grower.cover(body))

    def _divided(self, chosen: Mask) -> tuple[Rows, Rows]:
        """Rows to grow on and rows to prune on, with the same share of positives. Too few to divide serve for both."""
        is_positive = self._grower.is_positive
        if self._groups is not None:
            is_held = self._third_of(self._groups, chosen)
            sides = np.flatnonzero(chosen & ~is_held), np.flatnonzero(chosen & is_held)
            if all(0 < is_positive[each].sum() < len(each) for each in sides):
                return sides
        parts = [self._generator.permutation(np.flatnonzero(chosen & each)) for each in (is_positive, ~is_positive)]
        if min(map(len, parts)) < 3:
            return np.concatenate(parts), np.concatenate(parts)
        growing = np.concatenate([each[len(each) // 3 :] for each in parts])
        return growing, np.concatenate([each[: len(each) // 3] for each in parts])

    def _third_of(self, groups: Rows, chosen: Mask) -> Mask:
        """Whole groups, since a rule that knows a run by its quirks would pass on other rows of that run."""
        having = np.unique(groups[chosen & self._grower.is_positive])
        kinds = having, np.setdiff1d(groups[chosen], having)
        held = [self._generator.permutation(each)[: round(len(each) / 3)] for each in kinds]
        return np.isin(groups, np.concatenate(held))

    def _union(self, rules: list[_Rule]) -> Mask:
        covered = np.zeros(self._rows, bool)
        for rule in rules:
            covered |= rule.cover
        return covered

    def _length(self, rules: list[_Rule], covered: Mask | None = None) -> float:
        """The bits that it takes to send the rules, and then to say which rows they get wrong."""
        covered = self._union(rules) if covered is None else covered
        true, false = float(self._grower.positive @ covered), float(self._grower.negative @ covered)
        missed, inside = self._positive - true, true + false
        outside = self._positive + self._negative - inside
        errors = _subset_bits(inside, false) + _subset_bits(outside, missed)
        sizes = [len(rule.body) for rule in rules]
        theory = sum(math.log2(size + 1) + _subset_bits(self._grower.possible, size) for size in sizes)
        return _REDUNDANCY * theory + errors


def _subset_bits(size: float, chosen: float) -> float:
    """To say which of `size` things are chosen, to someone who knows how many are."""
    return sum(part * math.log2(size / part) for part in (chosen, size - chosen)) if 0 < chosen < size else 0.0
