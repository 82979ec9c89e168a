"""The `controller` block: policies, its report, its errors, and long runs."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are
from typer.testing import CliRunner

import rulelang
from rulelang.blocks.controller.trials import Trials
from rulelang.cli import app

MODEL = """
system cart {{
  period: 1
  input push
  param first = 1
  state place = first
  next place = {motion}
  output place
}}
controller driver {{
  period: 1
  input place in -1..1
  output push in -2..2
  minimize: {objective}
  evaluations: {evaluations}
  {settings}
}}
simulate trial {{
  time: 0..{end}
  cases: 16
  vary cart.first in -1..1
  driver.place = cart.place
  cart.push = driver.push
  cost = {cost}
}}
"""
USUAL = {"motion": "1.2 * place + push", "objective": "mean(trial.cost)", "cost": "cart.place^2 + driver.push^2"}


def text(**changes):
    return MODEL.format(**USUAL | {"settings": "", "end": 11, "evaluations": 8000} | changes)


def law(block, places):
    return np.array([block.start().step(place) for place in places])


@pytest.fixture(scope="module")
def linear():
    return rulelang.loads(text())["driver"]


def test_a_linear_plant_gets_riccatis_gain_and_no_rules(linear):
    (cost,) = solve_discrete_are([[1.2]], [[1]], [[1]], [[1]])[0]
    assert law(linear, [-1, 0, 1]) == pytest.approx(1.2 * cost / (1 + cost) * np.array([1, 0, -1]), abs=0.03)
    assert "rules did not help" in linear.value.summary()


@pytest.mark.parametrize("form", ["fuzzy", "network"])
def test_a_bent_policy_is_learned_from_the_cost_and_saved(form, tmp_path):
    bent = text(
        motion="place", cost="(driver.push - abs(cart.place))^2", end=1, settings=f"form: {form}", evaluations=20000
    )
    model, places = rulelang.loads(bent), np.linspace(-0.9, 0.9, 10)
    assert law(model["driver"], places) == pytest.approx(abs(places), abs=0.1)
    assert "better than the best linear law" in model["driver"].value.summary()
    model.save(path := tmp_path / "saved.model")
    assert "controller" not in path.read_text(encoding="utf-8")
    assert law(rulelang.load(path)["driver"], places) == pytest.approx(law(model["driver"], places))


def test_the_html_report_has_the_comparison_and_a_picture(tmp_path):
    (path := tmp_path / "a.model").write_text(text(settings="max_rules: 1", evaluations=1000), encoding="utf-8")
    done = CliRunner().invoke(app, ["view", str(path), "--out", str(tmp_path / "a.html")])
    assert done.exit_code == 0, done.output
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "best linear law" in page
    assert "As it is saved" in page
    assert "<img" in page or "<svg" in page


def test_workers_and_resuming_give_the_same_design(tmp_path, monkeypatch):
    small = text(settings="max_rules: 1", evaluations=1000)
    with ThreadPoolExecutor(2) as executor:
        unbroken = rulelang.loads(small, executor=executor)["driver"]
    score, calls, resumed_calls = Trials.score, iter(range(10)), []

    def interrupted(self, rows):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return score(self, rows)

    monkeypatch.setattr(Trials, "score", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rulelang.loads(small, checkpoint=tmp_path / "saved")["driver"]
    monkeypatch.setattr(Trials, "score", lambda self, rows: resumed_calls.append(len(rows)) or score(self, rows))
    resumed = rulelang.loads(small, checkpoint=tmp_path / "saved")["driver"]
    assert resumed.value.writer.text() == unbroken.value.writer.text()
    assert 0 < sum(resumed_calls) < unbroken.value.findings.evaluations


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"objective": "1"}, "reads no simulation that has `driver` in it"),
        ({"motion": "2 * place + 0.001 * push"}, "No candidate for `driver` stabilises the plant"),
        ({"settings": "form: pid"}, "A PID needs an error to act on"),
        ({"settings": "output gear in {low, high}"}, "computes with numbers, so `gear` needs a range"),
        ({"settings": "measure: place"}, "Each `measure` needs one `reference`"),
        ({"settings": "form: network; max_rules: 3"}, "Only `form: fuzzy` has rules"),
    ],
)
def test_what_cannot_be_designed_is_refused(changes, message):
    with pytest.raises(rulelang.ModelError, match=message):
        rulelang.loads(text(**{"settings": "max_rules: 1", "evaluations": 1000} | changes))["driver"]


def test_a_loop_is_reported_with_margins_beside_the_pid():
    loop = rulelang.loads("""
        system lag { period: 1; input u; state x = 0; next x = 0.5 * x + 0.5 * u }
        controller c { period: 1; input x; input r in 0..2; output u in -9..9; measure: x; reference: r
          max_rules: 1; evaluations: 1000; minimize: s.iae + s.travel }
        simulate s { time: 0..99; c.x = lag.x; c.r = 1; lag.u = c.u; measure: lag.x; reference: 1; actuator: lag.u }
    """)
    table = loop["c"].value.table()
    assert table.header[-1] == "best PID"
    ours, _ = next(row[1:] for row in table.rows if row[0] == "s.gain_margin")
    assert float(ours) == pytest.approx(loop.evaluate("s.gain_margin"), rel=0.01)


SUPERVISED = """
    system lag { period: 1; input u; state x = 4000; next x = 0.5 * x + 500 * u }
    controller c { period: 1; input x; input r; output u in 0..20; measure: x; reference: r
      form: pid; evaluations: 100; minimize: s.iae }
    system twin { copy: c }
    system slow { copy: c(period: 2) }
    system boss { period: 1; input x; goal = 6000; output u = twin(x, goal) }
    simulate s { time: 0..19; boss.x = lag.x; lag.u = boss.u; measure: lag.x; reference: 6000 }
"""


def test_a_controller_that_a_system_calls_is_designed_at_the_scale_of_its_signals():
    model = rulelang.loads(SUPERVISED)
    assert model["c"].value.value < 3000  # The first sample is 2,000 off, whatever it does.
    assert (model["slow"].name, model["slow"].start().period) == ("slow", 2)
    with pytest.raises(rulelang.ModelError, match="Give `r` a finite range"):
        rulelang.loads(SUPERVISED.replace("twin(x, goal)", "twin(x, 2 * goal)"))["c"]


@pytest.mark.parametrize("motion", ["1.5 * place + push", "1.5 * place + push + 0 * sqrt(99 - abs(place))"])
def test_a_plant_that_runs_away_without_control_needs_no_range(motion):
    """The second has no answer once it is far out."""
    free = text(motion=motion, end=59, settings="max_rules: 1", evaluations=30000).replace("place in -1..1", "place")
    (cost,) = solve_discrete_are([[1.5]], [[1]], [[1]], [[1]])[0]
    # Riccati's cost is for a start at 1. The starts' mean square is a third, and there are 60 samples.
    assert rulelang.loads(free).evaluate("driver.value") == pytest.approx(cost / 3 / 60, rel=0.05)


def test_a_truth_input_is_saved_as_a_truth():
    source = text(settings="input is_on in {false, true}; max_rules: 1", evaluations=100)
    controller = rulelang.loads(source.replace("  cart.push =", "  driver.is_on = t > 3\n  cart.push ="))["driver"]
    saved = rulelang.loads(controller.value.writer.text())["driver"]
    assert [each.is_truth for each in saved.input_ports] == [False, True]
    assert saved(0.3, "true") == controller(0.3, True)
