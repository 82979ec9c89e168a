import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import rulelang
from rulelang.search.scorer import Scorer

CURVE = """fuzzy f {   # the author's comment
  input x in 0..1 { partition: low, middle, high }
  output y in 0..1 {
    small = triangle(0, 0, 0.5)
    large = triangle(0.5, 1, 1)
    medium = triangle(left: 0, peak: 1 / 2, right: 1)   # so it was typed
  }
  if x is low then y is small with 0.9
  table y by x {
    | middle |
    | medium |
  }
  if x is high then y is large   # the last rule
}
const xs = linspace(0, 1, 41)
"""
FIT = "mean((f(xs) - (1 - xs)^2)^2)"
LOOP = """system plant { input u; state y = 0; y' = u - y }
system gain { input e; param k = 1 in 0.1..50; output u = k * e }
simulate run { time: 0..10; step: 0.05; gain.e = 1 - plant.y; plant.u = gain.u }
simulate other { time: 0..10; step: 0.05; gain.e = 2 - plant.y; plant.u = gain.u }
"""
X = np.linspace(0, 1, 41)


def tuning(adjust, more="evaluations: 400", model=CURVE, goal=FIT):
    return f"{model}tune tuned {{\n  adjust: {adjust}\n  minimize: {goal}\n  {more}\n}}\n"


def scorer_of(model):
    return Scorer(model.symbol("tuned").definition.problem(model.interpreter))


@pytest.mark.parametrize("adjust", ["f.terms", "f.y.terms", "f.rules", "f.weights", "f.rules, f.weights, f.terms"])
def test_the_tuned_and_the_saved_block_give_the_reported_value(adjust, tmp_path):
    model = rulelang.loads(tuning(adjust) + "expect f(0.5) == 0.5 within 1e-9\n")
    tuned = model["tuned"]
    assert tuned.before == pytest.approx(np.mean((model["f"](X) - (1 - X) ** 2) ** 2))
    assert tuned.value == pytest.approx(np.mean((tuned.f(X) - (1 - X) ** 2) ** 2))
    assert tuned.value < tuned.before
    model.save(tmp_path / "out.model", print)
    text, saved = (tmp_path / "out.model").read_text(), rulelang.load(tmp_path / "out.model")
    saved.verify()
    assert saved.main.value.system == tuned.f.value.system
    assert all(comment in text for comment in ("# the author's comment", "# so it was typed", "# the last rule"))
    assert "tune" not in text and "triangle(left: 0, peak: " in text


@pytest.mark.parametrize(
    "goal",
    [
        FIT,
        "max(abs(e)) + std(e) + norm(e) + min(e) / len(e)",
        "sum(if e > 0 then 2 * e else max(-e, 0.1))",
        "sum((e > 0.1 and xs < 0.9) or not e > -0.2) + e[3]",
        "sum(abs(diff(e))) + last(e) + mean(e[-30::2]) + sum(e[:3]) + e[-2]",
        "sum(e); require all(e < 0.3), max(e) < 0.2",
    ],
)
def test_compiled_scores_are_those_of_the_interpreter(goal):
    scorer = scorer_of(rulelang.loads(tuning("f.rules, f.weights, f.terms", "e = f(xs) - xs", goal=goal)))
    rows = scorer.problem.genome.random(6, np.random.default_rng(0))
    assert scorer.kernel
    assert scorer.score(rows) == pytest.approx(scorer.interpreted(rows), rel=1e-9)


@pytest.mark.parametrize(
    "terms",
    [
        ("ramp(0.4, 0.1)", "ramp(0.6, 0.9)"),
        ("triangle(-0.5, 0, 0.7)", "trapezoid(0.2, 0.8, 1, 1.5)"),
        ("triangle(0.1, 0.2, 0.3)", "trapezoid(0.05, 0.8, 0.9, 1)"),
        ("gaussian(0.1, 0.2)", "s_shape(0.5, 0.9)"),
    ],
)
def test_compiled_output_terms_are_exact(terms):
    text = CURVE.replace("triangle(0, 0, 0.5)", terms[0]).replace("triangle(0.5, 1, 1)", terms[1])
    scorer = scorer_of(rulelang.loads(tuning("f.y.terms", model=text)))
    rows = scorer.problem.genome.random(4, np.random.default_rng(0))
    assert scorer.score(rows) == pytest.approx(scorer.interpreted(rows), rel=1e-8)


def test_a_recurrent_network_steps_through_the_rows():
    text = """network f { input x; output y; layer r = recurrent(1, tanh, weights: 1, bias: 0, feedback: 0.5) }
    const xs = linspace(0, 1, 5000)
    """
    scorer = scorer_of(rulelang.loads(tuning("f.weights", model=text)))
    rows = scorer.problem.as_written + np.array([[0], [0.2]])
    assert scorer.kernel
    assert scorer.score(rows) == pytest.approx(scorer.interpreted(rows), rel=1e-9)


def test_a_loop_that_blows_up_as_written_is_tuned():
    text = LOOP.replace("u - y", "u + y^2 - 2 * y")
    model = rulelang.loads(tuning("gain.k", model=text, goal="last(other.plant.y)").replace("2 - p", "9 - p"))
    with pytest.raises(rulelang.ModelError, match="stops at"):
        model["other"]
    assert np.isnan(model["tuned"].before)
    assert model["tuned"].value == pytest.approx(min(np.roots([1, -2.1, 0.9])), rel=1e-3)  # at rest, with k = 0.1


def test_a_blow_up_is_infeasible_where_the_objective_is_not_compiled():
    text = LOOP.replace("u - y", "u + y^2 - 2 * y").replace("2 - p", "9 - p")
    scorer = scorer_of(rulelang.loads(tuning("gain.k", model=text, goal="mean(other.plant.y[other.plant.y > -1])")))
    assert not scorer.kernel
    assert np.isnan(scorer.score(np.array([[0.0], [-2.3]]))[:, 0]).tolist() == [True, False]


def test_rows_are_looped_over():
    sizes = [
        len(list(scorer_of(rulelang.loads(tuning("f.terms").replace("41", count))).kernel.program.nodes()))
        for count in ("50", "50000")
    ]
    assert sizes[0] == sizes[1]


def test_sugeno_constants_reach_least_squares():
    model = """fuzzy f {
      input x in 0..1 { partition: a, b, c }
      output y { p = 0; q = 0; r = 0 }
      if x is a then y is p; if x is b then y is q; if x is c then y is r
    }
    const xs = linspace(0, 1, 41)
    """
    tuned = rulelang.loads(tuning("f.y.terms", "", model))["tuned"]
    hats = np.column_stack([np.interp(X, [0, 0.5, 1], row) for row in np.eye(3)])
    assert tuned.f([0, 0.5, 1]) == pytest.approx(np.linalg.lstsq(hats, (1 - X) ** 2)[0], abs=1e-4)


def test_what_is_already_best_gets_no_worse():
    text = tuning("f.terms, f.weights", goal=f"abs(f(0.3) - {rulelang.loads(CURVE).main(0.3)!r})")
    tuned = rulelang.loads(text)["tuned"]
    assert tuned.value <= tuned.before < 1e-15


@pytest.mark.parametrize("is_learned", [False, True])
def test_a_network_is_tuned_and_saved(is_learned, tmp_path):
    written = "network f { input x; output y; layer only = dense(1, linear, weights: 1, bias: 0) }\n"
    learned = "data d { target: y }\nnetwork f { learn: d; layer only = dense(1, linear); epochs: 3; below_baseline: allowed }\n"
    text = (learned if is_learned else written) + "const xs = linspace(0, 1, 41)\n"
    model = rulelang.loads(tuning("f.weights", "", text), data={"d": {"x": X, "y": X}} if is_learned else None)
    model.save(tmp_path / "out.model")
    line = np.polyval(np.polyfit(X, (1 - X) ** 2, 1), X)
    assert rulelang.load(tmp_path / "out.model").main(X) == pytest.approx(line, abs=1e-4)


def test_a_gain_meets_its_requirement_and_a_used_file_is_written_in(tmp_path):
    (tmp_path / "loop.model").write_text(LOOP)
    more = "require max(run.gain.u) <= 4; evaluations: 600"
    (tmp_path / "main.model").write_text(tuning("gain.k", more, 'use "loop.model"\n', "1 - last(run.plant.y)"))
    model = rulelang.load(tmp_path / "main.model")
    assert model.evaluate("[tuned.before, tuned.value, tuned.gain.k]") == pytest.approx([1 / 2, 1 / 5, 4], rel=1e-3)
    assert model.evaluate("last(tuned.other.plant.y)") == pytest.approx(2 * 4 / 5, rel=1e-3)
    model.save(tmp_path / "out.model")
    assert rulelang.load(tmp_path / "out.model").evaluate("gain.k") == model.evaluate("tuned.gain.k")
    assert (tmp_path / "loop.model").read_text() == LOOP


@pytest.mark.parametrize(("alias", "name"), [("", "fan"), (" as m", "m.fan")])
def test_an_imported_block_is_saved_as_tuned(alias, name, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "examples" / "fan.fis", tmp_path)
    original = rulelang.load(tmp_path / "fan.fis").main
    call = f"{name}({', '.join(['21'] * len(original.inputs))})"
    adjust = f"{name}.terms, {name}.rules, {name}.weights"
    (tmp_path / "main.model").write_text(tuning(adjust, "evaluations: 200", f'use "fan.fis"{alias}\n', f"-{call}"))
    model = rulelang.load(tmp_path / "main.model")
    model.save(tmp_path / "out.model")
    saved = rulelang.load(tmp_path / "out.model").main
    assert saved(*[21] * len(original.inputs)) == pytest.approx(-model["tuned"].value, rel=1e-12)
    assert model["tuned"].value < model["tuned"].before


def test_a_copy_that_keeps_its_value_is_saved_apart_from_its_tuned_original(tmp_path):
    systems = "system p { input u; param g = 0.1 in 0.1..5; output y = g * u }\nsystem q { copy: p }\n"
    model = rulelang.loads(tuning("p.g, q.g", "evaluations: 3000", systems, "q(1) - p(1)"))
    model.save(tmp_path / "out.model")
    assert rulelang.load(tmp_path / "out.model").evaluate("[p.g, q.g]") == pytest.approx([5, 0.1])


def test_several_objectives_give_a_front_and_a_compromise():
    tuned = rulelang.loads(tuning("f.terms", goal=f"{FIT}, abs(f(0.2) - 0.1)"))["tuned"]
    assert len(tuned.value) > 3
    assert np.mean((tuned.f(X) - (1 - X) ** 2) ** 2) <= tuned.before[0]
    assert abs(tuned.f(0.2) - 0.1) <= tuned.before[1]


@pytest.mark.parametrize("generations", [3, 15])
def test_resuming_and_workers_give_the_same_answer(generations, tmp_path, monkeypatch):
    model = CURVE + "system s { input x; param k = 1 in 0..2; output y = k * f(x) }\n"
    text = tuning("s.k, f.terms", model=model, goal="mean((s(xs) - xs^2)^2)")
    with ThreadPoolExecutor(2) as executor:
        unbroken = rulelang.loads(text, executor=executor)["tuned"]
    score, calls = Scorer.score, iter(range(generations))

    def interrupted(self, rows):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return score(self, rows)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Scorer, "score", interrupted)
        rulelang.loads(text, checkpoint=tmp_path / "saved")["tuned"]
    resumed = rulelang.loads(text, checkpoint=tmp_path / "saved")["tuned"]
    assert np.array_equal(resumed.outcome.rows, unbroken.outcome.rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tuning("f.term"), "`f` has no `term` to adjust"),
        (tuning("f"), "can't be adjusted"),
        (tuning("f.terms", goal="1"), "No objective or `require` depends on `f`"),
        (tuning("f.rules", "symmetric: true"), "No adjusted terms are symmetric"),
        (tuning("f.terms", "before = 1"), "would hide"),
        (tuning("s.k", "", "system s { input x; param k = 1; output y = k * x }\n", "s(1)"), "needs a finite range"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(rulelang.ModelError, match=message):
        rulelang.loads(text)


@pytest.mark.parametrize(("output", "end"), [("u in 0..knob.limit", "5"), ("u", "5 * knob.limit")])
def test_a_param_that_a_search_could_not_follow_is_refused(output, end):
    text = f"""
        system knob {{ param limit = 1 in 0.5..10; input x; output z = x * limit }}
        system c {{ period: 0.1; input e; output {output} = 5 * e }}
        simulate s {{ time: 0..{end}; knob.x = 1; c.e = knob.z; measure: c.u; reference: 3 }}
        tune best {{ adjust: knob.limit; minimize: s.iae }}
    """
    with pytest.raises(rulelang.ModelError, match=r"`knob\.limit` sets a range, a default, a time or a setting"):
        rulelang.loads(text)


def test_a_param_behind_a_default_is_refused():
    text = """
        system knob { param k = 1 in 0..3; output z = k }
        system p { input u; input load = knob.k; output y = u + load }
        tune best { adjust: knob.k; minimize: p(1) }
    """
    with pytest.raises(rulelang.ModelError, match=r"`knob\.k` sets a range, a default"):
        rulelang.loads(text)


@pytest.mark.parametrize("follower", ["param j = knob.k in 0..2; state x = j", "state x in 0..2 = knob.k"])
def test_tuning_stays_within_the_range_of_what_follows_a_param(follower):
    model = rulelang.loads(f"""
        system knob {{ param k = 1 in 0..9; output z = k }}
        system p {{ period: 1; {follower}; next x = x }}
        simulate run {{ time: 0..1; y = p.x }}
        tune best {{ adjust: knob.k; maximize: knob.k + last(run.y); evaluations: 200 }}
    """)
    assert model.evaluate("best.knob.k") == pytest.approx(2, abs=0.05)
