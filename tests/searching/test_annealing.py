"""Simulated annealing: its moves, its answers beside brute force, and which problems it takes."""

from itertools import combinations, permutations

import numpy as np
import pytest

import rulelang
from rulelang.stdlib.evolution.annealing import annealing_search
from rulelang.stdlib.evolution.annealing.chain import Chain, Climate, State, metropolis
from rulelang.stdlib.evolution.annealing.moves import Trial, moves_of
from rulelang.stdlib.evolution.genes import Bits, Genome, Integer, Nominal, Permutation, Real
from rulelang.stdlib.evolution.memory import Unfit
from rulelang.stdlib.evolution.methods import METHODS
from rulelang.stdlib.evolution.plan import Plan
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Stopping
from rulelang.stdlib.evolution.task import Task

MIXED = Genome((Permutation(7), Integer(-3, 9, 6), Bits(12), Nominal(4, 5), Integer(2, 2, 2), Permutation(1)))
MILD = Climate(0.05, 0.02, 0.01, 0.0, np.inf)


@pytest.fixture(autouse=True)
def _without_linear_programming(monkeypatch):
    monkeypatch.setitem(METHODS, "linear", lambda task: None)


def annealed(text, seed=0):
    result = rulelang.loads(text, seed=seed)["s"]
    assert result.algorithm == "simulated annealing"
    return result


def test_every_move_gives_a_row_that_the_genes_allow_and_keeps_what_it_promises():
    generator, moves = np.random.default_rng(0), moves_of(MIXED, [1, 1, 4, 1, 1, 1])
    chain = Chain(MIXED, moves, None, 0, 200)
    start = MIXED.random(1, generator)[0]
    start[7:13] = [-3, 9, 0, 4, 5, 1]
    start[13:25] = np.eye(4)[:3].ravel()
    for kind, move in enumerate(moves):
        chain.current[:], chain.rows[:], chain.scores[:] = start, start, np.nan
        chain.deal(200 * (np.arange(len(moves)) == kind), generator)
        chain.run(200, MILD, State.first(0)._replace(value=0.0))
        assert MIXED.allows(chain.rows) and (chain.rows != start).any() and (chain.current == start).all()
        if move.change in (Trial.swap, Trial.rotate, Trial.reverse):
            for part, first in zip(MIXED.split(chain.rows), MIXED.split(start), strict=True):
                assert (np.sort(part) == np.sort(first)).all()
        if move.change is Trial.exchange:
            assert (np.diff(np.sort(chain.rows[:, 7:13])) > 0).all()
        if move.draw.__name__ == "transfers":
            assert (chain.rows.sum(axis=1) == start.sum()).all()
        if move.draw.__name__ == "rectangles":
            changed = chain.rows[(chain.rows != start).any(axis=1), 13:25].reshape(-1, 3, 4)
            assert (changed.sum(axis=1) == [1, 1, 1, 0]).all() and (changed.sum(axis=2) == 1).all(axis=1).any()


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_temperature_finds_its_own_scale(scale):
    """A rise of one `scale` is kept with probability exp(-scale / T), so 5% needs T = scale / ln 20."""
    state, temperatures = State.first(0)._replace(value=0.0), []
    for luck in np.random.default_rng(0).standard_exponential(1500).tolist():
        state = metropolis(state, [scale], luck, MILD._replace(gain=0.1))[0]._replace(value=0.0)
        temperatures.append(state.temperature)
    assert np.mean(temperatures[700:]) == pytest.approx(scale / np.log(20), rel=0.15)


def test_an_order_of_jobs_with_a_deadline_is_the_best_of_all():
    hours, weights = np.random.default_rng(1).integers(1, 20, (2, 8))
    orders = np.array(list(permutations(range(8))))
    ends = hours[orders].cumsum(axis=1)
    costs = (ends * weights[orders]).sum(axis=1)
    late = int(orders[costs.argmin(), -1])
    result = annealed(f"""const hours = {hours.tolist()}; const weights = {weights.tolist()}
evolve s {{
  gene order in permutations(8)
  ends = cumsum(hours[order])
  minimize: dot(ends, weights[order])
  require sum(ends * (order == {late})) < 40
}}""")
    assert result.value == costs[ends[orders == late] < 40].min() > costs.min()
    assert result.stopped_by == "converged"


def test_a_choice_of_exactly_four_is_the_best_of_all():
    gains = np.random.default_rng(2).integers(-9, 10, (24, 24))
    best = max(gains[np.ix_(four, four)].sum() for four in combinations(range(24), 4))
    text = f"evolve s {{ gene x[24] in bits; maximize: dot(x, dot({gains.tolist()}, x)); require sum(x) == 4; evaluations: 40000 }}"
    assert annealed(text).value == best


def test_bins_that_can_be_filled_exactly_are():
    cuts = np.sort(np.random.default_rng(3).integers(15, 85, (6, 2)))
    weights = np.diff(cuts, prepend=0, append=100).ravel().tolist()
    result = annealed(f"""evolve s {{
  gene bin[18] in integers(0..9)
  load = totals({weights}, by: bin, count: 10)
  minimize: sum(load > 0)
  require load <= 100
  evaluations: 150000
}}""")
    assert result.value == 6


def test_a_count_of_bins_that_is_far_out_of_reach_is_soon_given_up():
    """Any two items fit a bin, and no three do."""
    result = annealed(f"""evolve s {{
  gene bin[48] in integers(0..29)
  load = totals({[40 + place % 9 for place in range(48)]}, by: bin, count: 30)
  minimize: sum(load > 0)
  require load <= 100
}}""")
    assert (result.value, result.stopped_by) == (24, "converged") and result.evaluations < 1_500_000


def test_rows_with_no_score_are_passed_by():
    text = "evolve s { gene x in permutations(9); minimize: sqrt(x[0] - 7) + [5, 1][x[1]] + x[2]; evaluations: 5000 }"
    assert annealed(text).value == 1  # x begins with 7, 1, 0.


def scored_outside(search, generations=np.inf):
    while not search.stopped and search.generation < generations:
        order, whole, bits, *_ = MIXED.split(search.ask())
        value = abs(order - np.arange(7)).sum(axis=1) + ((whole - 2) ** 2).sum(axis=1) + bits @ np.arange(12)
        search.tell(Scores.of(value, abs(bits.sum(axis=1) - 3)))
    return search


def test_a_score_that_is_not_compiled_is_annealed_too_and_resumes():
    task = Task(MIXED, 1, Plan(Stopping(evaluations=1500)), 0, has_requirements=True)
    search, resumed = scored_outside(annealing_search(task), 150), annealing_search(task)
    state = search.state()
    resumed.restore(state)
    assert scored_outside(search).violation == 0 and search.value <= 12  # from 3 to about 400
    np.testing.assert_equal(scored_outside(resumed).best_history, search.best_history)
    with pytest.raises(Unfit):
        resumed.restore(state | {"current": state["current"] + 0.5})


@pytest.mark.parametrize(
    ("genes", "plan"),
    [
        ((Permutation(9), Real(0, 1)), Plan()),
        ((Permutation(5),), Plan()),
        ((Integer(0, 500, 10),), Plan()),
        ((Bits(40),), Plan(population=30)),
    ],
)
def test_it_leaves_real_numbers_tiny_problems_quantities_and_populations_to_others(genes, plan):
    assert annealing_search(Task(Genome(genes), 1, plan, 0)) is None
