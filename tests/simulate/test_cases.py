import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import rulelang
from rulelang.backends.engines import compile_program
from rulelang.blocks.tune import lanes
from rulelang.cli import app
from rulelang.ir.declarations import Draw
from rulelang.report.plots import figure
from rulelang.runtime.interpreter.adjusted import AdjustedModel
from rulelang.search.scorer import Scorer
from rulelang.stdlib.graph import trace
from rulelang.stdlib.graph.arrays import as_numpy

SYSTEMS = """
system lag { input u; param gain = 1; param slow = 1; param first = 0; state y = first; y' = (gain * u - y) / slow }
system other { copy: lag }
system gain { period: 0.1; input e; param k = 1 in 0.1..20; output u = k * e }
"""
LOOP = "time: 0..3; step: 0.1; gain.e = r - lag.y; lag.u = gain.u; measure: lag.y; reference: r; actuator: lag.u"


def text_of(body, more=""):
    return f"{SYSTEMS}simulate s {{ {body} }}\n{more}\n"


def simulated(body, **choices):
    return rulelang.loads(text_of(body), **choices)["s"]


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_corners_follow_the_formula(engine):
    varied = "vary lag.gain in 1..2; vary lag.slow in {1, 2, 4}; vary lag.first in -1..1"
    run = simulated(f"time: 0..2; step: 0.1; cases: corners; {varied}; lag.u = 1; seen = lag.gain", engine=engine)
    gain, slow, first = np.array(list(product([1, 2], [1, 2, 4], [-1, 1]))).T[:, :, None]
    np.testing.assert_allclose(run.lag.y, gain + (first - gain) * np.exp(-run.t / slow), atol=1e-6)
    assert run.lag.slow.tolist() == slow.ravel().tolist() and (run.seen == gain).all()
    assert (pickle.loads(pickle.dumps(run)).lag.y == run.lag.y).all()


@pytest.mark.parametrize("step", ["step: 0.1;", ""])
def test_a_case_has_the_metrics_of_its_own_simulation(step):
    loop = LOOP.replace("step: 0.1;", step)
    run = simulated(f"{loop}; cases: 3; vary lag.gain in 2..9; vary r in 1..2")
    text = text_of(f"{loop}; r = {float(run.r[2])!r}").replace("gain = 1", f"gain = {float(run.lag.gain[2])!r}")
    alone = rulelang.loads(text)["s"]
    for name in ("iae", "ise", "itae", "overshoot", "rise_time", "final_error", "travel"):
        assert run[name][2] == pytest.approx(alone[name], rel=1e-4, abs=1e-7)


def test_a_varied_linear_plant_is_stepped_exactly():
    run = simulated("time: 0..2; step: 0.5; tolerance: 0.01; cases: 9; vary lag.slow in 0.01..2; lag.u = 1")
    np.testing.assert_allclose(run.lag.y, 1 - np.exp(-run.t / run.lag.slow[:, None]), atol=1e-13)


def test_a_plant_that_is_linear_in_only_one_case_is_integrated():
    plant = "system p { param k = 0; state x = 1; x' = -k * x^2 }"
    run = rulelang.loads(f"{plant}\nsimulate s {{ time: 0..2; step: 1; cases: corners; vary p.k in 0..1; y = p.x }}")[
        "s"
    ]
    np.testing.assert_allclose(run.y, [[1, 1, 1], [1, 1 / 2, 1 / 3]], atol=1e-6)


def test_cases_are_spread_evenly_and_have_their_own_noise():
    body = "time: 0..99; step: 1; cases: 12; vary a[2, 3] in 0..12; vary b in {1, 5, 7}; n = noise(1)"
    run, again = simulated(body), simulated(body, seed=4)
    assert (np.sort(np.floor(run.a), axis=0) == np.arange(12)[:, None]).all()
    assert sorted(run.b) == [1] * 4 + [5] * 4 + [7] * 4
    assert np.unique(run.n).size == 1200 and not np.isin(again.a, run.a).any()
    assert (simulated(f"vary c in 0..1; {body}").a == run.a).all()


def test_a_traced_draw_runs_the_cases_of_a_known_one():
    model = rulelang.loads(
        text_of(f"{LOOP}; cases: 5; vary lag.gain in 1..2; vary h[2] in 1..2; r = h[floor(t / 2)] + noise(0.1)")
    )

    def scores(number, start):
        run = AdjustedModel(model.interpreter, {}, Draw(number, 2, start)).value(model.module.symbols["s"])
        return [*as_numpy(run.iae), *as_numpy(run.lag.gain), *as_numpy(run.lag.y)[:, -1]]

    kernel = compile_program(trace(scores, 2), "native")
    draws = [(0.0, 3.0), (1.0, 3.0), (700.0, 0.0)]
    found = [kernel.row(each)[0] for each in draws]
    np.testing.assert_allclose(found, [scores(*each) for each in draws], rtol=1e-9)
    assert found[0][:2] == pytest.approx(model["s"].iae[3:]) and np.unique(found).size == 18


def test_several_measures_add_their_sums_and_take_the_worst():
    wires = "time: 0..9; step: 0.1; lag.u = 1; other.u = 3"
    both = simulated(f"{wires}; measure: lag.y, other.y; reference: 1, 2")
    one, two = (
        simulated(f"{wires}; {each}") for each in ("measure: lag.y; reference: 1", "measure: other.y; reference: 2")
    )
    assert (both.iae, both.itae) == pytest.approx((one.iae + two.iae, one.itae + two.itae))
    assert (both.overshoot, both.rise_time, both.final_error) == (two.overshoot, one.rise_time, two.final_error)


def test_unlike_periods_need_no_step():
    text = "".join(
        f"system {name} {{ period: {period}; state n = 0; next n = n + 1 }}\n"
        for name, period in (("a", 0.02), ("b", 0.05))
    )
    run = rulelang.loads(text + "simulate s { time: 0..1; x = a.n; y = b.n }")["s"]
    assert (run.t[1], run.x[-1], run.y[-1]) == (0.01, 50, 20)


def test_a_fault_names_its_case():
    with pytest.raises(rulelang.ModelError, match=r"stops at t = 1.5 in case 1 \(end = 1\)"):
        simulated("time: 0..2; step: 0.5; cases: corners; vary end in {5, 1}; x = sqrt(end - t)")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("vary a in 0..1", "must say which cases"),
        ("cases: corners", "no corners"),
        ("cases: 2; vary lag.u in 0..1", "is an input of `lag`"),
        ("cases: 2; vary lag.gian in 0..1", "has no param `gian`"),
        ("cases: 2; vary other.gain in 0..1", "not wired into"),
        ("cases: 2; vary gain.k in 0..1; gain.e = 1", "from 0.1 to 20"),
        ("cases: 2; vary a in 2..1", "from low to high"),
        ("cases: 2; vary a in 0..1; a = 1", "`a`"),
        ("cases: corners; vary a[40] in 0..1", "more corners"),
        ("measure: lag.y, lag.y, lag.y; reference: 1, 2", "2 references for 3 measures"),
    ],
)
def test_mistakes(body, message):
    with pytest.raises(rulelang.ModelError, match=message):
        rulelang.loads(text_of(f"time: 0..1; lag.u = 1; {body}"))


def test_a_mistake_in_the_cases_causes_no_false_errors():
    body = "time: 0..1; lag.u = 1; cases: 2; vary lag.gian in 0..1; measure: lag.y; reference: 1"
    with pytest.raises(rulelang.ModelError, match="gian") as raised:
        rulelang.loads(text_of(body, "expect mean(s.iae) > 0"))
    assert "`mean`" not in str(raised.value)


def test_tables_have_a_row_for_each_sample_of_each_case(tmp_path):
    path, out = tmp_path / "m.model", tmp_path / "out.csv"
    path.write_text(text_of("time: 0..1; step: 0.5; cases: corners; vary lag.gain in 1..2; lag.u = 1; v = [t, 2]"))
    assert not CliRunner().invoke(app, ["fmt", str(path)]).exit_code and "vary lag.gain in 1..2" in path.read_text()
    assert not CliRunner().invoke(app, ["run", str(path), "--out", str(out)]).exit_code
    table = pd.read_csv(out)
    assert table[["case", "lag.gain", "v[0]"]].values.tolist() == [[c, c + 1, t] for c in (0, 1) for t in (0, 0.5, 1)]
    pd.testing.assert_frame_equal(table, rulelang.load(path)["s"].to_pandas(), check_dtype=False)
    told = json.loads(CliRunner().invoke(app, ["run", str(path), "--block", "s", "--json"]).stdout)
    assert "[[0.0, 0.5, 1.0], [0.0, 0.5, 1.0]]" in json.dumps(told)


def test_tuning_reports_fresh_cases_and_saves(tmp_path):
    tune = (
        "tune best { adjust: gain.k; minimize: mean(s.iae); require max(s.lag.gain) * gain.k <= 8; evaluations: 300 }"
    )
    text = text_of(f"{LOOP}; cases: 2; vary lag.gain in 1..2; r = 1", tune)
    model = rulelang.loads(text, seed=3)
    best, (own, fresh) = (
        model["best"],
        (
            AdjustedModel(model.interpreter, {}, Draw(each)).value(model.module.symbols["s"]).lag.gain
            for each in (0.0, 1.0)
        ),
    )
    k = best.members()["gain.k"]
    assert k == pytest.approx(8 / own.max(), rel=1e-3) and fresh.max() > own.max()
    assert "misses `max(s.lag.gain) * gain.k <= 8` on fresh cases" in str(best)
    listed = ", ".join(map(repr, fresh.tolist()))
    by_hand = text_of(f"{LOOP}; cases: corners; vary lag.gain in {{{listed}}}; r = 1").replace("k = 1", f"k = {k!r}")
    assert best.fresh == pytest.approx(rulelang.loads(by_hand)["s"].iae.mean())
    with pytest.warns(UserWarning, match="on fresh cases"):
        model.save(tmp_path / "saved.model")
    assert rulelang.load(tmp_path / "saved.model")["s"].iae.mean() == pytest.approx(best.value)


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        ("s.iae", "one for each case"),
        ("mean(s.iae)", "adjusting it would change nothing"),
        ("2", "reads no simulation"),
    ],
)
def test_an_objective_that_tuning_cannot_move(objective, message):
    tune = f"tune best {{ adjust: gain.k; minimize: {objective} }}"
    with pytest.raises(rulelang.ModelError, match=message):
        rulelang.loads(text_of(f"{LOOP}; cases: 2; vary gain.k in 1..2; r = 1", tune))


ROBUST = text_of(
    f"{LOOP}; cases: 5; vary lag.gain in 1..2; r = 1 + noise(0.01); root = sqrt(25 - lag.gain * gain.k)",
    "tune best { adjust: gain.k; minimize: mean(s.iae) + gain.k / 99; require s.travel < 9; evaluations: 64 }",
)


def test_cases_in_lanes_score_as_the_interpreter_does(monkeypatch):
    def scorer_of(text):
        model = rulelang.loads(text)
        return Scorer(model.module.symbols["best"].definition.problem(model.interpreter))

    monkeypatch.setattr(lanes, "LEAST_SAMPLES", 1)
    scorer = scorer_of(ROBUST)
    genome = scorer.problem.genome
    rows = genome.random(200, np.random.default_rng(0))
    rows = np.sort(rows, axis=0)[[100, 165, 199]]
    scores = scorer.score(rows)
    assert isinstance(scorer.kernel, lanes.CaseLanes) and scores[0, 1] == 0 < scores[1, 1] and np.isnan(scores[2]).all()
    np.testing.assert_allclose(scores, scorer.interpreted(rows), rtol=1e-9)
    assert not isinstance(scorer_of(ROBUST.replace("s.travel", "s.lag.y")).kernel, lanes.CaseLanes)


def test_workers_and_a_checkpoint_change_no_design(monkeypatch, tmp_path):
    monkeypatch.setattr(lanes, "LEAST_SAMPLES", 1)
    alone, saved = rulelang.loads(ROBUST)["best"], tmp_path / "run.saved"
    with ThreadPoolExecutor(2) as pool:
        shared = rulelang.loads(ROBUST, executor=pool, checkpoint=saved)["best"]
    monkeypatch.setattr(
        Scorer, "score", lambda _, rows: pytest.fail("searched again") if len(rows) > 2 else rows[:, [0, 0]]
    )
    resumed = rulelang.loads(ROBUST, checkpoint=saved)["best"]
    assert (alone.value, alone.fresh) == (shared.value, shared.fresh) == (resumed.value, resumed.fresh)


def test_an_objective_that_has_no_value_on_fresh_cases_gets_a_warning():
    loop = "time: 0..1; step: 1; cases: 2; vary lag.gain in 1..2; lag.u = 1"
    evolve = "evolve e { gene x in 0..3; minimize: sqrt(x - max(s.lag.gain)); evaluations: 400 }"
    assert "has no finite `sqrt(x - max(s.lag.gain))` on fresh" in str(
        rulelang.loads(text_of(loop, evolve), seed=3)["e"]
    )


def test_evolve_reports_fresh_cases():
    evolve = (
        "evolve e { gene x in 0..3; minimize: x + mean(s.lag.gain); require x >= max(s.lag.gain); evaluations: 400 }"
    )
    model = rulelang.loads(text_of("time: 0..1; step: 1; cases: 2; vary lag.gain in 1..2; lag.u = 1", evolve), seed=3)
    fresh = AdjustedModel(model.interpreter, {}, Draw(1.0)).value(model.module.symbols["s"]).lag.gain
    assert model["e"].fresh == pytest.approx(model["e"].x + fresh.mean()) and fresh.max() > model["e"].x
    assert "the result misses `x >= max(s.lag.gain)` on fresh cases" in str(model["e"])


def test_a_schedule_may_be_varied():
    run = simulated(
        "time: 0..4; step: 0.5; cases: 2; vary g[3] in 0..9; y = interpolate(t, [1, 2, 3], g); z = hold(t, [1, 2, 3], g)"
    )
    np.testing.assert_allclose(run.y, [np.interp(run.t, [1, 2, 3], each) for each in run.g])
    np.testing.assert_allclose(run.z, run.g[:, [0, 0, 0, 0, 1, 1, 2, 2, 2]])


def test_a_plot_has_the_envelope_and_the_worst_case():
    body = "time: 0..2; step: 0.5; cases: corners; vary r in {1, 3, 2}; lag.u = r; measure: lag.y; reference: r"
    response, error = figure(rulelang.loads(text_of(body), engine="numpy"), "s").axes
    decay = np.exp(-np.linspace(0, 2, 5))
    for panel, shape in ((response, 1 - decay), (error, decay)):
        (worst,) = (each for each in panel.lines if each.get_label() == "worst case")
        np.testing.assert_allclose(worst.get_ydata(), 3 * shape, atol=1e-9)
        band = panel.collections[0].get_paths()[0].vertices
        assert np.unique(band[band[:, 0] == 1, 1]) == pytest.approx([shape[2], 3 * shape[2]])
    assert error.get_ylabel() == "error of lag.y"


def test_a_pickled_run_keeps_its_margins():
    run = simulated(f"{LOOP.replace('0..3', '0..9')}; cases: corners; vary lag.gain in 1..2; r = 1")
    copy, pole = pickle.loads(pickle.dumps(run)), np.exp(-0.1)
    assert copy.gain_margin == pytest.approx((1 + pole) / (1 - pole) / np.array([1, 2]), rel=1e-3)
    with pytest.raises(rulelang.Error, match="not its loop"):
        copy.linearised()


def test_the_signals_of_very_many_cases_are_recorded_when_they_are_read(monkeypatch):
    monkeypatch.setattr("rulelang.blocks.simulate.definition.MOST_UNASKED", 0)
    run = rulelang.loads(
        "simulate s { time: 0..2; step: 1; cases: 9; vary a in 1..2; y = a * t; measure: y; reference: 0 }"
    )["s"]
    np.testing.assert_allclose(run.iae, 2 * run.a)
    for each in (pickle.loads(pickle.dumps(run)), run):
        np.testing.assert_allclose(each.y, np.outer(run.a, run.t))
