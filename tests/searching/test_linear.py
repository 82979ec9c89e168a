"""Linear problems: the proved optimum must be the one that trying everything finds."""

import itertools
import signal
import threading

import numpy as np
import pytest

import rulelang
from rulelang.stdlib.evolution.linear import highs, search

GENES = "gene n[2] in integers(-1..2); gene b[2] in bits; gene s in steps(0..1, 0.5); gene c[2] in {red, green, blue}"
PAIRS = [
    np.array(list(itertools.product(each, repeat=2))) for each in ([-1, 0, 1, 2], [0, 1], ["red", "green", "blue"])
]
PLACES = np.indices((16, 4, 9, 3)).reshape(4, -1)
n, b, c = (pairs[place].T for pairs, place in zip(PAIRS, PLACES, strict=False))
s = PLACES[3] / 2

# Each as the language has it, and its value for every choice of the genes.
TERMS = {
    "n[0] - 2 * n[1]": n[0] - 2 * n[1],
    "sum(b) + s": b.sum(0) + s,
    "abs(n[0] - n[1] + s)": abs(n[0] - n[1] + s),
    "max(n[0], n[1], 3 * b[0])": np.maximum(n.max(0), 3 * b[0]),
    "min(n[1], s)": np.minimum(n[1], s),
    'sum(c == "red")': (c == "red").sum(0),
    "(c[0] == c[1])": c[0] == c[1],
    "n[0]^2": n[0] ** 2,
    "b[0] * n[1]": b[0] * n[1],
    "(n[0] + n[1] > 1)": n.sum(0) > 1,
    "(n[0] + s == 1)": n[0] + s == 1,
    '(if c[1] == "blue" then n[0] else s)': np.where(c[1] == "blue", n[0], s),
    "max(totals([2, 3], by: n + 1, count: 4))": np.where(n[0] == n[1], 5, 3),
    "totals(n, by: b, count: 2)[1]": (n * b).sum(0),
    "n[b[1]]": np.where(b[1], n[1], n[0]),
}
CLAIMS = {
    "n[0] != n[1]": n[0] != n[1],
    "n != [2, -1]": (n[0] != 2) | (n[1] != -1),
    "all(n != [2, -1])": (n[0] != 2) & (n[1] != -1),
    "n[0] + 2 <= n[1] or n[1] + s < n[0]": (n[0] + 2 <= n[1]) | (n[1] + s < n[0]),
    'not (c[0] == "red" and b[1] == 1)': ~((c[0] == "red") & (b[1] == 1)),
    'any(c in {"green", "blue"})': (c != "red").any(0),
    "n[0] + s == 1 within 0.5": abs(n[0] + s - 1) <= 0.5,
    "if b[0] == 1 then n[0] > 0 else s >= 1": np.where(b[0], n[0] > 0, s >= 1),
    "sum(n) in {0, 3}": np.isin(n.sum(0), [0, 3]),
    "distinct(n)": n[0] != n[1],
}


def solved(body, **options):
    return rulelang.loads(f"evolve s {{ {body} }}", engine="numpy", **options)["s"]


@pytest.mark.parametrize("seed", range(30))
def test_a_random_problem_has_the_optimum_of_brute_force(seed):
    generator = np.random.default_rng(seed)

    def formula(count):
        chosen = [(name, generator.choice([-3, -1, 0.5, 2])) for name in generator.choice(list(TERMS), count)]
        return " + ".join(f"{k} * ({name})" for name, k in chosen), sum(k * TERMS[name] for name, k in chosen)

    (objective, values), (side, sides), claim = formula(4), formula(2), list(CLAIMS)[seed % len(CLAIMS)]
    limit, operator = generator.choice(sides), generator.choice(["<", "<=", "==", ">"])
    holds = (
        CLAIMS[claim] & {"<": sides < limit, "<=": sides <= limit, "==": sides == limit, ">": sides > limit}[operator]
    )
    body = f"{GENES}; maximize: {objective}; require {side} {operator} {limit}; require {claim}"
    if holds.any():
        found = solved(body)
        assert (found.value, found.stopped_by) == (values[holds].max(), "proved")
    else:
        with pytest.raises(rulelang.Error, match="proved that its requirements can't all hold"):
            solved(body)


@pytest.mark.parametrize(
    ("body", "best"),
    [
        ("gene x[2] in 0..9; maximize: 3 * x[0] + 2 * x[1]; require 3 * x[0] + x[1] <= 1, x[0] + 7 * x[1] <= 1", 1.1),
        ("gene x[2] in 0..1e-9; minimize: x[0] + 2 * x[1]; require sum(x) == 1.5e-9", 2e-9),
        ("gene x in 0..9; maximize: x; require x < 3", 3),
        ("gene a in -9..9; minimize: sum(abs(a - indexes(15)))", 56),
        ("gene n[2] in integers(0..1e6); minimize: max(0, 5000.5 - n[0]) + 0.25 * sum(n)", 1250.25),
        ("gene x[2] in steps(0..900, 0.25); maximize: sum(x); require 3 * x[0] + 5 * x[1] <= 100", 33.25),
        ("gene x[2] in 0..8; minimize: dot(x > 0, [9, 2]) + dot(x, [1, 2]); require sum(x) >= 10", 23),
        ("gene p in permutations(20); maximize: dot(p, indexes(20))", 2470),
        ("gene x in integers(0..5); minimize: 7", 7),
    ],
)
def test_an_optimum_worked_by_hand(body, best):
    found = solved(body)
    assert found.value == pytest.approx(best, rel=1e-9, abs=0) and "proved that nothing is better" in str(found)


@pytest.mark.parametrize("most", [10**7, 9 * 10**8])
def test_a_range_that_is_far_too_wide_gives_no_false_proof(most):
    opening, each, needs = np.array([31, 7, 55, 18]), np.array([2, 8, 1, 5]), np.array([[3, 7, 2, 5], [6, 1, 8, 4]])
    found = rulelang.loads(f"""evolve e {{
      gene x[4] in integers(0..{most}); gene on[4] in bits
      minimize: dot(on, {opening.tolist()}) + dot(x, {each.tolist()})
      require x <= {most} * on, dot({needs.tolist()}, x) >= [40, 55]
    }}""")["e"]
    plans = np.indices((21, 12, 21, 15)).reshape(4, -1).T  # More of any costs more than 14 of the first alone.
    plans = plans[(plans @ needs.T >= [40, 55]).all(axis=1)]
    assert (found.value, found.stopped_by) == (((plans > 0) @ opening + plans @ each).min(), "proved")


def test_comparisons_in_a_comprehension_are_plain_rows():
    pairs = "[[sum(x[40 * i + 20 * j:40 * i + 20 * j + 20]) <= j + 1 for j in [0, 1]] for i in indexes(20)]"
    found = rulelang.loads(f"evolve s {{ gene x[800] in 0..1; maximize: sum(x); require {pairs}; time: 20 }}")["s"]
    assert found.stopped_by == "proved" and found.value == pytest.approx(60)


def test_too_many_coefficients_are_left_to_others(monkeypatch):
    text = "evolve s { gene x[30] in 0..1; maximize: sum(x); require cumsum(x) <= 20; evaluations: 40 }"
    assert "linear programming" in rulelang.loads(text)["s"].algorithm
    monkeypatch.setattr("rulelang.stdlib.evolution.linear.reading.MOST_COEFFICIENTS", 400)
    assert "linear programming" not in rulelang.loads(text)["s"].algorithm


def test_the_solver_takes_a_larger_schedule_than_it_does_a_packing(monkeypatch):
    monkeypatch.setattr("rulelang.stdlib.evolution.linear.program.MOST_LOOSE", 3)
    apart = "require at[0] + 50 <= at[1] or at[1] + 20 <= at[0]"
    found = solved(f"gene at[2] in integers(0..2000); minimize: sum(at); {apart}")
    assert (found.value, found.stopped_by) == (20, "proved")
    bins = "gene bin[2] in integers(0..40); load = totals([50, 21], by: bin, count: 41); minimize: sum(load > 0)"
    assert "linear programming" not in solved(f"{bins}; evaluations: 40").algorithm


def test_a_schedule_that_is_too_large_for_a_tree_is_booked_step_by_step(monkeypatch):
    monkeypatch.setattr("rulelang.stdlib.evolution.linear.program.MOST_LOOSE_AMOUNTS", 3)
    generator, job = np.random.default_rng(0), np.arange(16) // 4
    machine, hours = generator.random((4, 4)).argsort().ravel(), generator.integers(1, 99, 16)
    found = solved(f"""gene begin[16] in 0..{hours.sum()}; end = begin + {hours.tolist()}; minimize: max(end)
        rows = indexes(16); job = {job.tolist()}; machine = {machine.tolist()}; evaluations: 40
        require [rows != i + 1 or job != job[i] or begin >= end[i] for i in rows]
        require [rows == i or machine != machine[i] or end <= begin[i] or begin >= end[i] for i in rows]""")
    begin, end = found.begin, found.begin + hours
    for i, j in itertools.combinations(range(16), 2):
        assert end[i] <= begin[j] or (job[i] != job[j] and (machine[i] != machine[j] or end[j] <= begin[i]))
    assert found.value < 1.5 * max(*np.bincount(job, hours), *np.bincount(machine, hours))


def test_jobs_with_no_horizon_are_ordered_shortest_first():
    found = rulelang.loads("""evolve e {
      gene at[3] in 0..1e8
      hours = [5, 2, 3]
      minimize: sum(at)
      require all([at[i] + hours[i] <= at[i - 1] or at[i - 1] + hours[i - 1] <= at[i] for i in indexes(3)])
    }""")["e"]
    assert (list(found.at), found.stopped_by) == (pytest.approx([5, 0, 2]), "proved")


def test_wide_ranges_that_are_used_keep_their_proof():
    goal = "maximize: dot(x, [0.5, 0.7, 0.9]) - dot(b, [1e6, 1.5e6, 3e6]); require x <= 5e6 * b, sum(x) <= 8e6"
    found = rulelang.loads(f"evolve e {{ gene b[3] in bits; gene x[3] in 0..5e6; {goal} }}")["e"]
    assert (found.value, found.stopped_by) == (pytest.approx(1.5e6 + 3.5e6 - 2.5e6), "proved")


def test_an_optimum_just_below_a_step_is_found():
    text = "evolve e { gene x[4] in 0..9; maximize: sum(x) - 10 * sum(x >= [3, 4, 5, 6]); evaluations: 100 }"
    found = rulelang.loads(text)["e"]
    assert (found.value, found.stopped_by) == (pytest.approx(18), "proved")


def test_a_tiny_optimum_is_not_lost_in_the_solvers_tolerance():
    text = "evolve e { gene x[2] in 0..1; minimize: x[0] + 2 * x[1]; require sum(x) >= 1e-8; evaluations: 500 }"
    assert rulelang.loads(text)["e"].value == pytest.approx(1e-8, rel=1e-4)


def test_an_equality_that_would_hold_the_solver_for_ever_is_left_to_others():
    claim = "require 100003 * n[0] - 100000 * n[1] == 300009; start: [100003, 100003]; evaluations: 100"
    found = rulelang.loads(f"evolve e {{ gene n[2] in integers(4..1e6); minimize: sum(n); {claim} }}")["e"]
    assert found.value == 200006 and "linear" not in found.algorithm


def test_the_model_has_the_last_word_on_rounding():
    found = solved(
        "gene b[3] in bits; maximize: dot(b, [4, 5, 1]); require dot(b, [0.1, 0.2, 0.05]) <= 0.3; evaluations: 99"
    )
    assert found.value == 6 and "not proved: the gap to the best possible is at most 3, or 50%" in str(found)


def test_an_infeasible_problem_shows_its_nearest_miss():
    with pytest.raises(rulelang.Error, match=r"(?s)can't all hold.*x = \[1, 1\].* by 0.5"):
        solved("gene x[2] in 0..1; minimize: x[0]; require sum(x) >= 2.5")


@pytest.mark.parametrize("objective", ["x[0] * x[1]", "sin(x[0] + n)", "floor(x[0])", "1 / n"])
def test_what_is_not_linear_is_left_to_others(objective):
    found = solved(f"gene x[2] in 0..9; gene n in integers(0..3); minimize: {objective}; evaluations: 50")
    assert "linear" not in found.algorithm


SPLIT = "gene b[16] in bits; minimize: 100 + sum(abs(dot([1 + floor(99 * abs(sin(i * indexes(16)))) for i in [1, 2]], b) - 480))"


def test_a_limit_gives_the_gap_and_the_search_that_follows_can_be_resumed(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "FIRST_NODES", 1)
    monkeypatch.setattr(search, "WORK", 1)
    body, learn = f"{SPLIT}; evaluations: 400", search.BranchAndBound.learn
    plain = solved(body)
    assert ", then " in plain.algorithm and "not proved: the gap" in str(plain) and plain.evaluations <= 400

    def interrupted(self, rows, scores):
        learn(self, rows, scores)
        if self.generation == 4:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(rulelang.Interrupted):
        patch.setattr(search.BranchAndBound, "learn", interrupted)
        solved(body, checkpoint=tmp_path / "saved")
    np.testing.assert_equal(vars(solved(body, checkpoint=tmp_path / "saved").outcome), vars(plain.outcome))


def test_ctrl_c_ends_the_solver_and_keeps_the_best_so_far(monkeypatch):
    def solve(solve=highs.solve, **arguments):
        threading.Timer(0.05, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
        return solve(**arguments | {"options": {}})

    monkeypatch.setattr(highs, "solve", solve)
    with pytest.raises(rulelang.Interrupted) as caught:  # Solving this would take hours.
        solved(SPLIT.replace("16", "50").replace("[1, 2]", "[1, 2, 3, 4, 5, 6]").replace("480", "1500"))
    assert caught.value.best.generations == 1 and not any(highs._idle.values())
