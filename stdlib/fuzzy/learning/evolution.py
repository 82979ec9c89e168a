"""The search for a small set of rules: a memetic (1+1) evolution, whose steps are breeding, tuning and culling."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rulelang.stdlib.fuzzy.learning.breeding import Brood, admitted
from rulelang.stdlib.fuzzy.learning.losses import USUAL_NOISE
from rulelang.stdlib.fuzzy.learning.rule_sets import EDGE_COST, RIDGE, Edge, Rule, RuleSet, Task, weighed
from rulelang.stdlib.fuzzy.learning.tuning import tuned
from rulelang.stdlib.progress import counting

TUNING_STEPS = 14  # in a generation, and half as many for a large set
LARGE = 25_000  # rules times rows
FEW_ROWS = 30  # fewer are examples of what their author means, more than a noisy sample
PATIENCE = 6  # generations with no gain


@dataclass(frozen=True)
class Budget:
    price: float  # of a condition, in units of the loss
    conditions: int
    rules: int

    def holds(self, rules: RuleSet) -> bool:
        return rules.conditions <= self.conditions and rules.count <= self.rules


def blank(task: Task) -> RuleSet:
    """The rule set that has only a base for each conclusion."""
    return weighed(task, [Rule((), at) for at in range(len(task.given))], np.zeros(len(task.given)))


def evolved(start: RuleSet, budget: Budget, generations: int, generator: np.random.Generator) -> tuple[RuleSet, Budget]:
    """The best set that was found, and the budget with the price that the noise in the rows calls for."""
    task, best, stalled = start.task, culled(start, budget), 0
    strictness = min(1.0, task.given.shape[1] / FEW_ROWS)
    bases, whole_loss, full_price = (empty := blank(task)).rules, empty.loss + 1e-9, budget.price * strictness
    for generation in counting("generation", range(generations)):
        # The less noise there is, the more a heavy weight or a small gain can be believed.
        noise = task.loss.noise(best.loss / whole_loss)
        if not 0.8 < (ridge := RIDGE * noise * strictness) / task.ridge < 1.25 or not generation:
            task, budget = replace(task, ridge=ridge), replace(budget, price=full_price * (noise / USUAL_NOISE) ** 0.2)
            best = weighed(task, best.rules, best.weights, best.degrees)
        # After a generation with no gain, some rules make way, so that the search can leave a local optimum.
        present = [at for at, rule in enumerate(best.rules) if rule.sides]
        leaving = generator.permutation(present)[: min(stalled, 3)].tolist()
        child = best.without(leaving) if leaving else best
        if lacking := [base for base in bases if base not in child.rules]:
            child = weighed(task, [*child.rules, *lacking], np.append(child.weights, np.zeros(len(lacking))))
        newcomers = 2 + len(bases) // 2 + len(present) // 5 + len(leaving)
        child = admitted(child, Brood(child, generator).offspring(), budget.price, newcomers)
        child = culled(tuned(child, TUNING_STEPS // (1 + (child.degrees.size > LARGE))), budget)
        gain = best.cost(budget.price) - child.cost(budget.price)
        best, stalled = child if gain > 0 else best, 0 if gain > budget.price / 4 else stalled + 1
        if stalled >= PATIENCE:
            break
    return best, budget


def culled(rules: RuleSet, budget: Budget) -> RuleSet:
    """Without the rules and terms that do not repay their price, and then within the budget."""
    price, needed = budget.price, set[Rule]()
    while doubtful := [at for at in _weakest(rules, price, only_doubtful=True) if rules.rules[at] not in needed]:
        fewer = rules.without(
            doubtful[:1], rules.loss + (1.5 + EDGE_COST) * price * len(rules.rules[doubtful[0]].sides)
        )
        if fewer.cost(price) < rules.cost(price):
            rules = fewer
        else:
            needed.add(rules.rules[doubtful[0]])
    for left, right in pairwise(rules.edges):
        overlap = min(left.top, right.top) - max(left.foot, right.foot)
        if left.column == right.column and overlap > 0.5 * (right.top - left.foot) and {left, right} <= {*rules.edges}:
            both = Edge(left.column, (left.foot + right.foot) / 2, (left.top + right.top) / 2)
            if not any(sum(side.edge in (left, right) for side in rule.sides) > 1 for rule in rules.rules):
                rules = min(rules, rules.moved({left: both, right: both}), key=lambda each: each.cost(price))
    while not budget.holds(rules):
        rules = shrunk(rules, by_rules=rules.count > budget.rules)
    return rules


def with_few_bases(rules: RuleSet, price: float) -> RuleSet:
    """Drops the bases that hardly matter, and keeps at least one."""
    while len(rules.bases) > 1:
        idle = [at for at, weight in enumerate(rules.weights) if not weight]
        fewer = rules.without([*idle, min(rules.bases, key=rules.weights.__getitem__)])
        if fewer.loss > rules.loss + price / 4:
            break
        rules = fewer
    return rules


def shrunk(rules: RuleSet, by_rules: bool = False) -> RuleSet:
    """Drops the rule that does least for each of its conditions, or with `by_rules`, the one that does least in all."""
    if by_rules:
        going = [at for at in np.flatnonzero(rules.weights).tolist() if rules.rules[at].sides or len(rules.bases) > 1]
        places = sorted(going, key=_worths(rules).__getitem__)
        return min((rules.without([at]) for at in places[:3]), key=lambda each: each.loss)
    choices = (rules.without([at]) for at in _weakest(rules, 1.0)[:3])
    return min(choices, key=lambda each: (each.loss - rules.loss) / (rules.conditions - each.conditions))


def _worths(rules: RuleSet) -> list[float]:
    """How much the loss would rise without each rule, by Wald's estimate. That is too low for a rule that never errs."""
    active, worths = np.flatnonzero(rules.weights), np.zeros(len(rules.rules))
    worths[active] = rules.weights[active] ** 2 / (2 * np.diag(np.linalg.inv(rules.hessian[active][:, active])))
    return list(worths)


def _weakest(rules: RuleSet, price: float, only_doubtful: bool = False) -> list[int]:
    worths = _worths(rules)
    returns = {at: worths[at] / len(rule.sides) for at, rule in enumerate(rules.rules) if rule.sides}
    return [
        at
        for at in sorted(returns, key=returns.__getitem__)
        if not only_doubtful or returns[at] < (1.2 + EDGE_COST) * price
    ]
