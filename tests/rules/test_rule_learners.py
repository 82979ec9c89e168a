from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning.learner import Recipe
from rulelang.stdlib.rules.m5 import M5Rules
from rulelang.stdlib.rules.ripper import Ripper, _Covering
from rulelang.stdlib.rules.rule_list import Condition
from rulelang.stdlib.rules.thresholds import meets, merged, roundest


def labels(name, codes):
    return Column(name, np.asarray(codes, float), "nominal", tuple("abcd"))


def table(inputs, target, weights=None):
    columns = [each if isinstance(each, Column) else Column(f"x{at}", each) for at, each in enumerate(inputs)]
    return Table((*columns, Column("y", target) if target.dtype == float else labels("y", target)), "y", weights)


def learn(learner, rows, seed=0):
    return Recipe(learner).fit(rows, np.random.default_rng(seed)).predictor


def bodies(found):
    return {frozenset(rule.conditions) for rule in found.rules[:-1]}


def uniform(columns, rows):
    return np.random.default_rng(1).uniform(0, 10, (columns, rows))


def test_planted_rules_are_recovered_from_noisy_rows_with_their_round_thresholds():
    a, b, c, chance = uniform(4, 6000)
    kind = np.arange(6000) % 4
    is_faulty = (((a > 7) & (b <= 4.5)) | ((kind == 2) & (c > 6))) ^ (chance < 0.5)
    found = learn(Ripper(), table([a, b, c, labels("kind", kind)], is_faulty))
    assert bodies(found) == {
        frozenset({Condition(0, ">", 7), Condition(1, "<=", 4.5)}),
        frozenset({Condition(3, "==", 2), Condition(2, ">", 6)}),
    }
    assert np.sum([rule.counts for rule in found.rules], axis=0).tolist() == [*np.bincount(is_faulty), 0, 0]


def test_a_narrow_rare_band_is_found_exactly():
    a, b = uniform(2, 20_000)
    found = learn(Ripper(), table([a, b], (a > 3.14) & (a <= 3.16)))
    assert [rule.conditions for rule in found.rules] == [(Condition(0, ">", 3.14), Condition(0, "<=", 3.16)), ()]


def test_noise_alone_gives_next_to_nothing():
    *inputs, chance = uniform(5, 600)
    assert learn(Ripper(), table(inputs, chance < 4)).conditions <= 2
    (rule,) = learn(M5Rules(), table(inputs, chance)).rules
    assert rule.slopes == () and rule.answer == pytest.approx(chance.mean(), abs=0.1)


def test_a_missing_value_can_be_the_sign():
    a, b = uniform(2, 200)
    (rule, _) = learn(Ripper(), table([np.where(b < 3, np.nan, a)], b < 3)).rules
    assert [(each.column, each.operator) for each in rule.conditions] == [(0, "missing")]


def test_weights_make_a_rare_fault_worth_a_rule():
    a, chance = uniform(2, 2000)
    is_faulty = (a > 9) & (chance < 3)
    plain, weighted = (table([a], is_faulty, weights) for weights in (None, np.where(is_faulty, 30.0, 1.0)))
    assert learn(Ripper(), plain).predict_table(plain).argmax(1)[a > 9].mean() < 0.25
    assert (learn(Ripper(), weighted).predict_table(plain).argmax(1) == (a > 9)).mean() > 0.99


def test_the_rules_of_a_truth_table_with_counts():
    a, b = np.array(list(product([0, 1], repeat=2))).T
    rows = table([labels("a", a), labels("b", b)], a & b, np.full(4, 50.0))
    assert learn(Ripper(), rows).predict_table(rows).argmax(1).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(("rules", "conditions"), [(1, None), (2, 3), (None, 2)])
def test_bounds_hold_and_the_seed_decides(rules, conditions):
    a, b, c = uniform(3, 300)
    for learner, target in ((Ripper, ((a + b) // 7).astype(int)), (M5Rules, a * b + 20 * np.sin(c))):
        found, again = (learn(learner(rules, conditions), table([a, b, c], target)) for _ in range(2))
        assert found.rules == again.rules
        assert 0 < len(found.rules) - 1 <= (rules or 99) and found.conditions <= (conditions or 99)


@pytest.mark.parametrize("rows", [1, 2, 40])
def test_constant_columns_give_only_the_default(rows):
    same = np.full(rows, 0.1)
    assert [rule.answer for rule in learn(Ripper(), table([same], np.zeros(rows, int))).rules] == [0]
    assert [(rule.answer, rule.slopes) for rule in learn(M5Rules(), table([same], 3 * same)).rules] == [(0.3, ())]


def test_planted_formulas_are_recovered_with_their_round_numbers():
    a, b, c = uniform(3, 2000)
    kind = np.arange(2000) % 3
    target = np.where(a <= 4, 2.5 * b + 1, 40 - 0.75 * c + 6 * (kind == 1))
    first, second = learn(M5Rules(), table([a, b, c, labels("kind", kind), b.copy()], target)).rules
    assert (first.conditions, first.answer, first.slopes) == ((Condition(0, "<=", 4),), 1, ((1, 2.5),))
    assert (second.answer, second.slopes, second.shifts) == (40, ((2, -0.75),), ((3, (1,), 6),))


def test_a_weighted_formula_is_as_good_as_least_squares():
    a, b, noise, weights = uniform(4, 500)
    target = 1e6 + 3.14159 * a - 0.271828 * (b + 1e5) + noise / 10
    rows = table([a, b + 1e5], target, weights)
    found = learn(M5Rules(), rows)
    design = np.column_stack([np.ones(500), a, b]) * np.sqrt(weights)[:, None]
    least = np.linalg.lstsq(design, target * np.sqrt(weights))[1][0]
    error = weights @ (found.predict_table(rows)[:, 0] - target) ** 2
    assert least <= error <= 1.005 * least
    assert found.rules[0].error == pytest.approx(np.sqrt(error / weights.sum()))


def test_merging_keeps_the_meaning():
    generator, grid = np.random.default_rng(0), np.array(list(product([0, 1, 2, 3, np.nan], repeat=2))).T
    for _ in range(200):
        drawn = generator.integers(0, (2, 4, 4), (4, 3)).tolist()
        body = [Condition(column, ("<=", ">", "==", "!=")[operator], value) for column, operator, value in drawn]
        assert (meets(merged(body), grid) == meets(body, grid)).all()
    band = [Condition(0, "<=", 5), Condition(1, ">", 0), Condition(0, ">", 1), Condition(0, "<=", 3)]
    assert merged(band) == (band[1], band[2], band[3])


def test_a_round_threshold_parts_the_same_rows():
    assert [roundest(*pair, np.array(pair)) for pair in ((2.0, 3.0), (0.4871, 0.5213), (-1.3, 0.9))] == [2, 0.5, 0]
    generator = np.random.default_rng(0)
    for _ in range(300):
        low, high = np.sort(generator.normal(generator.choice([0, 1e9]), 10.0 ** generator.integers(-3, 9), 2)).tolist()
        assert low <= roundest(low, high, np.array([low, high])) < high


def test_rules_are_pruned_on_other_groups_than_they_were_grown_on(monkeypatch):
    runs, x, sides = np.arange(180) % 9, uniform(1, 180)[0], []

    def note(self, start, growing, pruning, by_errors):
        sides.append([set(self._grower.columns[1][each]) for each in (growing, pruning)])
        return rule(self, start, growing, pruning, by_errors)

    rule = _Covering._rule
    monkeypatch.setattr(_Covering, "_rule", note)
    found = learn(Ripper(), replace(table([x, runs * 1.0], x > 7), groups=Column("run", runs * 1.0)))
    assert bodies(found) == {frozenset({Condition(0, ">", 7)})}
    assert sides and all(grown.isdisjoint(pruned) for grown, pruned in sides)
