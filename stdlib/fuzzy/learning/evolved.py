"""A few short rules whose strengths add up, found by evolution and tuned by derivatives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from rulelang.stdlib.data.table import Table
from rulelang.stdlib.fuzzy.learning.conclusions import conclusions_for
from rulelang.stdlib.fuzzy.learning.evolution import Budget, blank, culled, evolved, shrunk, with_few_bases
from rulelang.stdlib.fuzzy.learning.expert import Expertise, fired
from rulelang.stdlib.fuzzy.learning.naming import Vocabulary, round_edges
from rulelang.stdlib.fuzzy.learning.rule_sets import MOST_EDGES, Rule, RuleSet, Side, Task, weighed
from rulelang.stdlib.fuzzy.learning.systems import Array, FuzzyExamples, FuzzyPredictor, Tally, rounded
from rulelang.stdlib.fuzzy.learning.tuning import tuned
from rulelang.stdlib.fuzzy.system import Condition, FuzzySystem, Hedge, Proposition, Variable
from rulelang.stdlib.learning import Learner
from rulelang.stdlib.threads import single_threaded

SEARCHED_ROWS = 4000
TUNED_ROWS = 20_000
LAST_GENERATIONS = 2  # on those rows
NEGATION_COST = 0.2  # to the appeal of a rule, from 0 to 1
MOST_LABELS = 40  # of one input; rules do not ask about rarer ones
PRICE = 0.5  # of a condition, times the logarithm of the rows: this is the Bayesian information criterion
USUAL_CONDITIONS = 40  # and 4 for each class


@dataclass(frozen=True)
class EvolvedRules(Learner):
    """The bounds count the expert's rules too. `thrift` multiplies the price of a condition."""

    max_conditions: int | None = None
    max_rules: int | None = None
    terms: int = 5
    generations: int = 20
    thrift: float = 1.0
    expertise: Expertise = field(default_factory=Expertise)

    def fit(self, table: Table, generator: np.random.Generator) -> FuzzyPredictor:
        search = _Search(self, table, generator)
        return search.predictor(search.best())

    def by_size(self, table: Table, generator: np.random.Generator) -> Iterator[FuzzyPredictor]:
        """Ever smaller systems, from the one that it would learn down to one with no learned conditions."""
        search = _Search(self, table, generator)
        rules = search.best()
        yield search.predictor(rules)
        while rules.conditions:
            with single_threaded():
                rules = tuned(shrunk(rules), 5)
            yield search.predictor(rules)


class _Search:
    def __init__(self, learner: EvolvedRules, table: Table, generator: np.random.Generator) -> None:
        self.learner, self.generator = learner, generator
        self.examples = examples = FuzzyExamples(table)
        self.inputs = learner.expertise.inputs_for(examples)
        self.conclusions = conclusions_for(examples, learner.expertise)
        self.meanings: list[str | tuple[Condition, Condition]] = []

    @single_threaded()
    def best(self) -> RuleSet:
        best, self.budget = self._evolved(blank(self._task(SEARCHED_ROWS)), self.learner.generations)
        if len(self.examples.weights) > SEARCHED_ROWS:
            task = replace(self._task(TUNED_ROWS), ridge=best.task.ridge)
            best, self.budget = self._evolved(weighed(task, best.rules, best.weights), LAST_GENERATIONS)
        return culled(tuned(best, 20), self.budget)

    def _evolved(self, start: RuleSet, generations: int) -> tuple[RuleSet, Budget]:
        learner, expertise, (kinds, rows) = self.learner, self.learner.expertise, start.task.given.shape
        # With many classes, a condition has only a few of the rows to repay it.
        price = (
            max(PRICE * math.log(rows + 1), start.task.loss.least_share * blank(start.task).loss)
            * (2 / max(2, kinds)) ** 0.25
        )
        conditions = (
            learner.max_conditions or expertise.conditions + USUAL_CONDITIONS + 4 * kinds
        ) - expertise.conditions
        rules = (
            learner.max_rules - len(expertise.rules) - self.conclusions.own_rules
            if learner.max_rules
            else conditions + kinds
        )
        return evolved(start, Budget(learner.thrift * price, conditions, rules), generations, self.generator)

    @single_threaded()
    def predictor(self, found: RuleSet) -> FuzzyPredictor:
        movable = [edge for edge in found.edges if isinstance(self.meanings[edge.column], str)]
        found = culled(self._plainest(found.moved(round_edges(movable))), replace(self.budget, price=0.0))
        found = with_few_bases(found, self.budget.price)
        pairs = [pair for pair in zip(found.rules, found.weights.tolist(), strict=True) if pair[1] > 0]
        if all(rule.sides for rule, _ in pairs):
            pairs.append((Rule((), self.conclusions.fallback(found)), 0.0))
        pairs.sort(key=lambda pair: (not pair[0].sides, pair[0].conclusion, -pair[1]))
        words = Vocabulary(self.meanings, found.rules)
        output, learned = self.conclusions.written(
            [(words.conditions(rule), rule.conclusion, weight) for rule, weight in pairs]
        )
        rules, terms = (*self.learner.expertise.rules, *learned), words.terms
        inputs = tuple(replace(self._tidied(each), terms=terms.get(each.name, each.terms)) for each in self.inputs)
        system = self.learner.expertise.trimmed(FuzzySystem(inputs, (output,), rules, (output.name,)))
        return FuzzyPredictor(system, tuple(self._tallies(system)))

    def _tidied(self, variable: Variable) -> Variable:
        """The ends of a computed column's range would show the rounding of its formula."""
        if not variable.range or variable.name in self.learner.expertise.inputs:
            return variable
        low, high = variable.range
        return replace(variable, range=(rounded(low, high - low), rounded(high, high - low)))

    def _plainest(self, found: RuleSet) -> RuleSet:
        """Of two opposite conclusions, "if low then this" says the same as "if high then that". One reads better."""
        if not self.conclusions.are_opposites:
            return found
        words = Vocabulary(self.meanings, found.rules)

        def appeal(rule: Rule) -> float:
            is_negated = isinstance(words.conditions(rule)[0], Hedge)
            return self.conclusions.appeal(found.task, rule) - NEGATION_COST * is_negated

        weights = dict.fromkeys([Rule((), 0), Rule((), 1)], 0.0)
        for rule, weight in zip(found.rules, found.weights, strict=True):
            if len(rule.sides) == 1:
                [(edge, is_above)] = rule.sides
                if appeal(opposite := Rule((Side(edge, not is_above),), 1 - rule.conclusion)) > appeal(rule):
                    weights[Rule((), rule.conclusion)] += weight
                    rule = opposite
            weights[rule] = weights.get(rule, 0.0) + weight
        turned = weighed(found.task, list(weights), np.array(list(weights.values())))
        return turned if turned.loss < found.loss + 1 else found

    def _tallies(self, system: FuzzySystem) -> Iterator[Tally]:
        [output], count = system.outputs, len(self.examples.weights)
        firings = fired(system.inputs, system.rules, list(self.examples.columns.values())).firings[output.name]
        for firing, is_right in zip(firings, self.conclusions.is_right(output, firings), strict=True):
            strengths = np.broadcast_to(np.asarray(firing.strength), count)
            covers = (2 * strengths >= np.asarray(firing.rule.weight)) & (strengths > 0)
            yield Tally(int(covers.sum()), int((covers & is_right).sum()))

    def _task(self, most_rows: int) -> Task:
        examples, expertise = self.examples, self.learner.expertise
        rows, weights = _sample(examples, most_rows, self.generator)
        run = fired(self.inputs, expertise.rules, [examples.columns[each.name][rows] for each in self.inputs])
        self.meanings, columns, is_fixed = [], [], []
        for variable in self.inputs:
            name, values = variable.name, np.asarray(run.values[variable.name])
            if variable.labels or variable.terms:
                for is_so, is_not in self._questions(name, variable.labels, list(variable.terms)):
                    self.meanings.append((is_not, is_so))
                    columns.append(np.asarray(run.degree(is_so, examples.rule([is_so], ""))))
                    is_fixed.append(True)
            elif name in examples.ranges:
                self.meanings.append(name)
                columns.append(values)
                is_fixed.append(bool(np.isin(examples.columns[name], examples.ranges[name]).all()))
        given = self.conclusions.given(run, len(rows))
        loss, heaviest = self.conclusions.loss(rows, weights), self.conclusions.heaviest
        x = np.reshape(columns, (-1, len(rows)))
        # One edge gives two terms and two give three. A third may bring them to five.
        most_edges = {2: 1, 3: 2, 4: 2}.get(self.learner.terms, MOST_EDGES)
        return Task(x, np.array(is_fixed, bool), loss, given, heaviest, np.sort(x, axis=1), most_edges=most_edges)

    def _questions(
        self, name: str, labels: tuple[str, ...] | None, terms: list[str]
    ) -> list[tuple[Condition, Condition]]:
        """Each condition on a variable whose terms are settled, with its opposite."""
        if labels and len(labels) == 2:
            return [(Proposition(name, labels[1]), Proposition(name, labels[0]))]
        if labels:
            counts = np.bincount(self.examples.columns[name].astype(np.intp), self.examples.weights)
            terms = [labels[at] for at in np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])]
        return [(Proposition(name, term), Hedge("not", Proposition(name, term))) for term in terms]


def _sample(examples: FuzzyExamples, most: int, generator: np.random.Generator) -> tuple[NDArray[np.intp], Array]:
    """About `most` rows, with weights that undo the sampling. Heavy rows and rare classes are likelier to be taken."""
    weights, target = examples.weights, examples.target
    groups = target.values.astype(np.intp) if target.labels else np.zeros(len(weights), np.intp)
    masses, chances = np.bincount(groups, weights), np.ones(len(weights))
    if len(weights) > most:
        shares = weights / weights.sum() + weights / masses[groups] / np.count_nonzero(masses)
        chances = np.minimum(1.0, most * shares / 2)
    rows = np.flatnonzero(generator.random(len(weights)) < chances)
    kept = weights[rows] / chances[rows]
    # A heavy row is still one piece of evidence, so the weights are scaled to Kish's effective number of rows.
    # There each row counts by how much it surprises, since the evidence for a rare class is in its own few rows.
    surprises = kept * (1 - masses[groups[rows]] / masses.sum() + 1e-6) ** 2
    return rows, kept / np.average(kept, weights=surprises)
