"""What evolved rules conclude: a class, a step up or down from a typical number, or one of an expert's terms."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.digits import significant
from rulelang.stdlib.fuzzy.inference import Firing, InferenceRun
from rulelang.stdlib.fuzzy.learning.expert import Expertise
from rulelang.stdlib.fuzzy.learning.losses import CrossEntropy, Loss, SquaredError
from rulelang.stdlib.fuzzy.learning.naming import round_to
from rulelang.stdlib.fuzzy.learning.rule_sets import Rule, RuleSet, Task
from rulelang.stdlib.fuzzy.learning.systems import AGGREGATION, Array, FuzzyExamples
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.fuzzy.system import DEFAULT_NORMS, Condition, Default, FuzzyRule, Output, Term
from rulelang.stdlib.graph import over

Found: TypeAlias = Sequence[tuple[list[Condition], int, float]]  # each rule's conditions, conclusion and weight

EXPERT_ODDS = 8.0  # the log-odds that an expert's rule gives; no learned rule outweighs it
FAINT = 0.02  # the weight of the rule that answers where no other does


class Conclusions(ABC):
    names: Sequence[str]
    heaviest = math.inf
    are_opposites = False  # whether there are two, and only the difference of their strengths counts
    own_rules = 0  # how many it adds to those that the search counts

    def __init__(self, examples: FuzzyExamples) -> None:
        self.examples, self.target = examples, examples.target

    @abstractmethod
    def loss(self, rows: NDArray[np.intp], weights: Array) -> Loss: ...

    @abstractmethod
    def written(self, found: Found) -> tuple[Output, list[FuzzyRule]]: ...

    @abstractmethod
    def is_right(self, output: Output, firings: Sequence[Firing]) -> Iterator[NDArray[np.bool_]]:
        """For each rule, fired on all the rows, which of them it gets right."""

    def fallback(self, rules: RuleSet) -> int:
        """The conclusion for rows that no rule covers."""
        return 0

    def appeal(self, task: Task, rule: Rule) -> float:
        """A score from 0 to 1.

        It is higher for a rule that covers few rows, since a rule should speak of the exception.
        """
        return float(1 - task.degrees([rule]).mean()) / 4

    def given(self, run: InferenceRun, count: int) -> Array:
        """The strengths from the expert's rules."""
        strengths = np.zeros((len(self.names), count))
        for firing in run.firings[self.target.name]:
            strengths[self.names.index(firing.consequent.term)] += self.heaviest * firing.strength
        return strengths

    def _rules(self, found: Found, unit: float, digits: int) -> list[FuzzyRule]:
        weighted = [
            (parts, at, min(1.0, max(round(weight / unit, digits), 0.1**digits))) for parts, at, weight in found
        ]
        return [self.examples.rule(parts, self.names[at], weight) for parts, at, weight in weighted]


class Classes(Conclusions):
    def __init__(self, examples: FuzzyExamples, expertise: Expertise) -> None:
        super().__init__(examples)
        self.names = self.target.labels or ()
        self.are_opposites = len(self.names) == 2
        self.heaviest, self._has_rules = EXPERT_ODDS if expertise.rules else math.inf, bool(expertise.rules)

    def loss(self, rows: NDArray[np.intp], weights: Array) -> Loss:
        return CrossEntropy(self.target.values[rows], weights)

    def fallback(self, rules: RuleSet) -> int:
        loss, reach = rules.task.loss, rules.weights @ rules.degrees + rules.task.given.sum(axis=0)
        return int(np.bincount(loss.target.astype(np.intp), loss.weights * np.exp(reach.min() - reach)).argmax())

    def appeal(self, task: Task, rule: Rule) -> float:
        """How often it is right."""
        covered = task.degrees([rule])[0] * task.loss.weights + 1e-12
        return float(np.average(task.loss.target == rule.conclusion, weights=covered))

    def is_right(self, output: Output, firings: Sequence[Firing]) -> Iterator[NDArray[np.bool_]]:
        return (self.target.values == self.names.index(each.consequent.term) for each in firings)

    def written(self, found: Found) -> tuple[Output, list[FuzzyRule]]:
        unit = self.heaviest if self._has_rules else max(0.01, *(weight for *_, weight in found))
        rules = self._rules(found, unit, 2 if unit < 20 else 3)
        output = Output(
            self.target.name,
            None,
            {},
            "extend",
            "strongest",
            AGGREGATION,
            None,
            Default(),
            labels=self.target.labels,
            sharpness=significant(unit, 2),
        )
        return output, rules


class _Numbers(Conclusions):
    def __init__(self, examples: FuzzyExamples) -> None:
        super().__init__(examples)
        self.mean = float(np.average(self.target.values, weights=examples.weights))
        self.spread = math.sqrt(np.average((self.target.values - self.mean) ** 2, weights=examples.weights))
        self.unit = self.spread if self.spread > 1e-12 * abs(self.mean) else abs(self.mean) or 1.0

    def is_right(self, output: Output, firings: Sequence[Firing]) -> Iterator[NDArray[np.bool_]]:
        """A rule is right where the answer is nearer to the truth with it than without it."""
        shapes = {name: _centre_and_area(term, output) for name, term in output.terms.items()}
        masses: list[Any] = [each.strength * shapes[each.consequent.term][1] for each in firings]
        moments = [mass * shapes[each.consequent.term][0] for mass, each in zip(masses, firings, strict=True)]
        all_mass, all_moments = sum(masses), sum(moments)

        def error(mass: Any, moment: Any) -> Any:
            rest = 1.0 if output.method == "weighted_sum" else np.maximum(all_mass - mass, 1e-12)
            return np.abs((all_moments - moment) / rest - self.target.values)

        with_all = error(0.0, 0.0)
        return (with_all < error(*each) for each in zip(masses, moments, strict=True))

    def _standard(self, values: Array) -> Array:
        return (values - self.mean) / self.unit


class Steps(_Numbers):
    """The answer is a base, and what each rule adds or takes off."""

    names = ("lower", "higher")
    are_opposites = True

    def loss(self, rows: NDArray[np.intp], weights: Array) -> Loss:
        return SquaredError(self._standard(self.target.values[rows]), weights, np.array([-1.0, 1.0]))

    def written(self, found: Found) -> tuple[Output, list[FuzzyRule]]:
        base = self.mean + self.unit * sum((2 * at - 1) * weight for parts, at, weight in found if not parts)
        found = [(parts, at, weight * self.unit) for parts, at, weight in found if parts]
        terms: dict[str, Term] = {"base": base}
        rules = [self.examples.rule([], "base")]
        if found:
            # With a power of ten as the step, a rule's weight shows the digits of what it adds.
            step = 10.0 ** math.ceil(math.log10(max(weight for *_, weight in found)))
            digits = math.ceil(math.log10(50 * step / self.unit))
            rules += self._rules(found, step, digits)
            terms = {"lower": -step, "base": round_to(base, 1.01 * step / 10**digits), "higher": step}
            terms = {rule.consequents[0].term: terms[rule.consequents[0].term] for rule in rules}
        return Output(
            self.target.name, None, terms, "extend", "weighted_sum", DEFAULT_NORMS["aggregation"], None, Default()
        ), rules


class Blend(_Numbers):
    """The weighted mean of an expert's terms. Summed shapes, each scaled by its strength, have that as their centroid."""

    heaviest = 1.0
    own_rules = 1

    def __init__(self, examples: FuzzyExamples, output: Output) -> None:
        super().__init__(examples)
        self.output, self.names = output, list(output.terms)
        self.values, self.areas = np.array([_centre_and_area(term, output) for term in output.terms.values()]).T
        self.usual = int(np.abs(self.values - self.mean).argmin())

    def fallback(self, rules: RuleSet) -> int:
        return self.usual

    def given(self, run: InferenceRun, count: int) -> Array:
        strengths = super().given(run, count)
        strengths[self.usual] += FAINT
        return strengths

    def loss(self, rows: NDArray[np.intp], weights: Array) -> Loss:
        return SquaredError(self._standard(self.target.values[rows]), weights, self._standard(self.values), self.areas)

    def written(self, found: Found) -> tuple[Output, list[FuzzyRule]]:
        usual = FAINT + sum(weight for parts, at, weight in found if not parts and at == self.usual)
        others = [(parts, at, weight) for parts, at, weight in found if parts or at != self.usual]
        return replace(self.output, default=Default()), self._rules([*others, ([], self.usual, usual)], 1.0, 3)


def _centre_and_area(term: Any, output: Output) -> tuple[float, float]:
    if not isinstance(term, Shape):
        return float(term), 1.0
    assert output.range
    x = np.linspace(*output.range, 2001)[1::2]
    degrees = over(term.membership, x) + 1e-12
    return float(np.average(x, weights=degrees)), float(degrees.mean())


def conclusions_for(examples: FuzzyExamples, expertise: Expertise) -> Conclusions:
    if examples.target.labels:
        return Classes(examples, expertise)
    return Blend(examples, expertise.output) if expertise.output else Steps(examples)
