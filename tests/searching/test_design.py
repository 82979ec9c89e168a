"""Design problems as engineers write them: mixed units, stock sizes, and a table at the end."""

import csv
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from chance import mostly
from typer.testing import CliRunner

import rulelang
from rulelang.cli import app
from rulelang.search.outcome import settled_outcome
from rulelang.search.scorer import Scorer
from rulelang.stdlib.evolution import pareto
from rulelang.stdlib.evolution.genes import Genome, Real
from rulelang.stdlib.evolution.plan import Plan
from rulelang.stdlib.evolution.portfolio import Portfolio
from rulelang.stdlib.evolution.repair import Repair
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.scout import Scouted
from rulelang.stdlib.evolution.search import Stopping
from rulelang.stdlib.evolution.task import Task
from rulelang.stdlib.evolution.violations import Weighing

WELDED_BEAM = """evolve weld {
  gene h in 0.1..2; gene l in 0.1..10; gene t in 0.1..10; gene b in 0.1..2
  radius = sqrt(l^2 / 4 + ((h + t) / 2)^2)
  direct = 6000 / (sqrt(2) * h * l)
  twist = 6000 * (14 + l / 2) * radius / (2 * sqrt(2) * h * l * (l^2 / 12 + ((h + t) / 2)^2))
  shear = sqrt(direct^2 + direct * twist * l / radius + twist^2)
  bending = 504000 / (b * t^2)
  buckling = 4.013 * 30e6 * t * b^3 / 6 / 196 * (1 - t / 28 * sqrt(30 / 48))
  cost = 1.10471 * h^2 * l + 0.04811 * t * b * (14 + l)
  sag = 2.1952 / (t^3 * b)
  minimize: cost
  require shear <= 13600 and h <= b
  require bending <= 30000, sag <= 0.25, buckling >= 6000
  evaluations: 12000
}"""


def test_the_welded_beam_reaches_its_known_optimum_and_names_what_binds():
    binding = "at their limits: `shear <= 13600`, `h <= b`, `bending <= 30000` and `buckling >= 6000`"
    welds = (rulelang.loads(WELDED_BEAM, seed=seed)["weld"] for seed in count())
    assert mostly(weld.value == pytest.approx(1.724852, abs=1e-6) and binding in str(weld) for weld in welds)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-15, 0), (1, 1e10)])
def test_runs_agree_or_not_whatever_the_objectives_unit_and_constant_term(scale, offset):
    search = Portfolio(Task(Genome((Real(0, 1),)), 1, Plan(), 0))
    search.tell(Scores.of(offset + scale * np.linspace(0, 9, len(search.ask()))))
    assert search.matches_best(offset + scale * 1e-14, 1e-9) and not search.matches_best(offset + scale, 1e-9)


def test_a_total_of_misses_does_not_depend_on_their_units():
    misses = np.random.default_rng(0).normal(size=(20, 3)).clip(0)
    assert Weighing(3).totals(misses * [1e9, 1, 1e-6]) == pytest.approx(Weighing(3).totals(misses))


def test_no_miss_vanishes_or_overflows():
    weighing = Weighing(2)
    weighing.totals(np.array([[1e200, 1e-200]]))
    totals = weighing.totals(np.array([[1e-300, 0], [0, 1e200], [0, 0], [np.nan, 1]]))
    assert totals[0] > 0 and totals[1] < np.inf and totals[2] == 0 and np.isnan(totals[3])


def test_a_design_in_steps_is_written_as_a_table(tmp_path):
    model, out = tmp_path / "plate.model", tmp_path / "plate.csv"
    model.write_text(
        "evolve p { gene t in steps(0.1..1, 0.1); mass = 2 * t; area = 10 * t; minimize: mass; require t > 0.25 }"
    )
    assert CliRunner().invoke(app, ["run", str(model), "--out", str(out)]).exit_code == 0
    assert list(csv.DictReader(out.read_text().splitlines())) == [{"mass": "0.6", "t": "0.3", "area": "3"}]


def test_a_second_objective_is_shown_where_it_goes():
    with pytest.raises(rulelang.ModelError, match="write `minimize: x, -x`"):
        rulelang.loads("evolve s { gene x in 0..1; minimize: x; minimize: -x }")


def test_a_hopeless_hypervolume_is_refused_before_its_work(monkeypatch):
    monkeypatch.setattr(pareto, "QUICK_STEPS", 10)
    points = np.random.default_rng(0).dirichlet(np.ones(10), 200)
    assert pareto.hypervolume(np.eye(6) * -1 - 1, np.zeros(6)) == pytest.approx(7)  # a cube, and one more on each face
    with pytest.raises(pareto.TooIntricate):
        pareto.hypervolume(points, np.ones(10))


CAN = "evolve can { gene r in 1..10; gene h in 1..30; minimize: 2 * pi * r * (r + h), h; require pi * r^2 * h == 330"


def is_spread(can):
    gaps = np.diff(np.sort(can.h))
    return len(can.h) == 30 and gaps.min() > 0.005 and gaps.max() < 1.5


def test_a_front_under_an_equality_reaches_both_ends():
    ends = pytest.approx([3 * (2 * np.pi * 330**2) ** (1 / 3), 330 / (100 * np.pi)], rel=1e-4)
    cans = (rulelang.loads(CAN + "; evaluations: 70000; population: 30 }", seed=seed)["can"] for seed in count())
    assert mostly((can.value.min(axis=0) == ends and is_spread(can) for can in cans), least=3, of=4)


def test_a_front_under_an_equality_spreads_without_scouts():
    cans = (rulelang.loads(CAN + "; generations: 300; population: 30 }", seed=seed)["can"] for seed in count())
    assert mostly(is_spread(can) and np.pi * can.r**2 * can.h == pytest.approx(330, rel=2e-12) for can in cans)


@pytest.mark.parametrize("weight", [1, 100])
def test_repair_meets_two_equalities_at_once(weight):
    def violation(x):
        return np.maximum(abs(np.c_[x[:, 0] ** 2 + x[:, 1], x[:, 0] * x[:, 2] + x[:, 3]] - 0.5) - 1e-12, 0) @ [
            1,
            weight,
        ]

    repair, repaired = Repair(Genome((Real(-2, 2, 4),))), 0
    rows = np.random.default_rng(0).uniform(-1, 1, (100, 4))
    repair.learn(np.zeros(0))
    repair.add(rows, violation(rows))
    while len(rows := repair.propose()):
        repaired += (violation(rows[repair.learn(violation(rows))]) == 0).sum()
    assert repaired > 80


def test_a_scout_that_moves_onto_a_bound_brings_that_rows_own_scores():
    def objectives(rows):  # Near 0 the first is level, so the bound wins a tie there. The second is not.
        return np.column_stack([1 + rows[:, 0] ** 2 + (rows[:, 0] > 1e-8) * rows[:, 0], -rows[:, 0]])

    search = Scouted(Task(Genome((Real(0, 1),)), 2, Plan(Stopping(9000), population=10), 0), each=600)
    while not search.scouted:
        search.tell(Scores.of(objectives(search.ask())))
    assert 0 in search.codes and np.array_equal(search.scores.objectives, objectives(search.codes))


def misled(goals, rows, values):
    """A scorer, and a search that was told these values, as compiled code that rounds otherwise might give them."""
    model = rulelang.loads(f"evolve s {{ gene x in 0..1; {goals}; selection: rank; population: 4 }}", engine="numpy")
    problem = model.symbol("s").definition.problem(model.interpreter)
    search = problem.start(replace(problem.task(0, None), known=np.array(rows)[:, None]), None)
    search.ask()
    search.tell(Scores.of(np.array(values)))
    return Scorer(problem), search


@pytest.mark.parametrize("claim", ["proved", "target"])
def test_a_claim_is_dropped_with_the_row_that_it_was_made_of(claim):
    rows = [0.5 - 1e-16, 0.7, 0.8, 0.9]
    scorer, search = misled("minimize: x; require x >= 0.5", rows, rows)
    worse, as_good = (settled_outcome(scorer, search, [np.array([x])], claim) for x in (0.7, 0.5))
    assert (worse.values.item(), worse.stopped_by, as_good.stopped_by) == (0.7, "converged", claim)


def test_a_front_loses_a_point_that_only_rounding_had_kept():
    told = [[0.2, 0.5], [0.4, 0.5 - 1e-16], [0.6, 0.5], [0.8, 0.5]]
    scorer, search = misled("minimize: x, 0.5 + 0 * x", [0.2, 0.4, 0.6, 0.8], told)
    assert len(search.front[0]) == 2
    assert settled_outcome(scorer, search, [], "generations").values.tolist() == [[0.2, 0.5]]


def test_scouts_resume_as_if_unbroken():
    def fresh():
        return Scouted(Task(Genome((Real(0, 1, 2),)), 2, Plan(Stopping(1100), population=10), 0), each=60)

    def advanced(search, generations):
        while not search.stopped and search.generation < generations:
            rows = search.ask()
            search.tell(Scores.of(rows, abs(1 - (rows**2).sum(axis=1)) - 0.01))
        return search

    resumed = fresh()
    for pause in (1, 4, 9, 18, 60, 125, 126, 127):
        state, resumed = advanced(resumed, pause).state(), fresh()
        resumed.restore(state)
    assert np.array_equal(advanced(resumed, 1000).front[0], advanced(fresh(), 1000).front[0])
