"""Finishes a list of rules for classes as a whole: trims it, and gives it exact, round thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rulelang.stdlib.rules.rule_list import Rule, RuleList
from rulelang.stdlib.rules.thresholds import Body, Floats, Rows, meets, merged, placed


@dataclass(eq=False)
class Draft:
    """`rules` holds each rule's conditions and class. The other fields are the training rows."""

    rules: list[tuple[Body, int]]
    default: int
    columns: Floats
    labels: Rows
    weights: Floats

    def finished(self, classes: int, max_rules: int | None, max_conditions: int | None) -> RuleList:
        for _ in range(2):  # A threshold that has moved may leave another condition with nothing to do.
            self._trim(max_rules, max_conditions)
            self._place_thresholds()
        self._trim(max_rules, max_conditions)
        first = self._first()
        counts = np.bincount(first * classes + self.labels, self.weights, (len(self.rules) + 1) * classes)
        rules = zip([*self.rules, ((), self.default)], counts.reshape(-1, classes).tolist(), strict=True)
        return RuleList(tuple(Rule(body, float(label), tuple(each)) for (body, label), each in rules), classes)

    def _first(self) -> Rows:
        """The place of the rule that answers each row."""
        first = np.full(len(self.labels), len(self.rules))
        for place in reversed(range(len(self.rules))):
            first[meets(self.rules[place][0], self.columns)] = place
        return first

    def _stakes(self) -> Iterator[tuple[int, Floats]]:
        """For each rule from the last to the first, what each row gains if that rule answers it and not a later one."""
        first, is_right = self._first(), self.labels == self.default
        for place in reversed(range(len(self.rules))):
            is_own = self.labels == self.rules[place][1]
            yield place, self.weights * (first >= place) * (is_own.astype(np.int8) - is_right)
            is_right = np.where(meets(self.rules[place][0], self.columns), is_own, is_right)

    def _place_thresholds(self) -> None:
        for place, gains in self._stakes():
            body, label = list(self.rules[place][0]), self.rules[place][1]
            for at, condition in enumerate(body):
                rows = meets(body[:at] + body[at + 1 :], self.columns)
                body[at] = placed(condition, self.columns[condition.column][rows], gains[rows])
            self.rules[place] = merged(body), label

    def _trim(self, max_rules: int | None, max_conditions: int | None) -> None:
        """Takes out whatever gets no more rows right, and then what is worth least until the list is within bounds."""
        while True:
            left = self._first() == len(self.rules)
            if left.any():
                self.default = int(np.bincount(self.labels[left], self.weights[left]).argmax())
            has_more_rules = max_rules is not None and len(self.rules) > max_rules
            size = sum(len(body) for body, _ in self.rules)
            is_long = has_more_rules or (max_conditions is not None and size > max_conditions)
            cuts = list(self._cuts(has_more_rules))
            if not cuts:
                return
            loss, place, body = min(cuts, key=lambda each: each[0])
            if loss > 1e-12 * self.weights.sum() and not is_long:
                return
            self.rules[place : place + 1] = [(body, self.rules[place][1])] if body else []

    def _cuts(self, only_rules: bool) -> Iterator[tuple[float, int, Body]]:
        """Each way to shorten a rule or drop it: the weight lost for each thing saved, its place, and what is left."""
        for place, gains in self._stakes():
            body = self.rules[place][0]
            fails = [~meets([each], self.columns) for each in body]
            failures = np.sum(fails, axis=0)
            yield float(gains @ (failures == 0)) / (1 if only_rules else len(body)), place, ()
            if len(body) > 1 and not only_rules:
                for at, each in enumerate(fails):
                    yield -float(gains @ (each & (failures == 1))), place, body[:at] + body[at + 1 :]
