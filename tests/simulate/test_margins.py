"""Margins, against python-control and against loops that are worked by hand."""

import math
import re

import control
import numpy as np
import pytest

import rulelang
from rulelang.report.plots import figure

s = control.tf("s")
LAGS = "system plant { input u; param gain = 1 in 0.1..20; output y = transfer(gain / (s + 1)^3, u) }\n"


def run(systems, wires, time=80):
    text = f"{systems}\nsimulate run {{ time: 0..{time}; {wires}; actuator: plant.u }}"
    return rulelang.loads(text)["run"]


def plant(formula):
    return f"system plant {{ input u; output y = transfer({formula}, u) }}\n"


def margins_of(result):
    return [result.gain_margin, result.phase_margin, result.peak_sensitivity]


def by_peer(loop, highest=100):
    frequencies = np.geomspace(1e-3, highest, 700)
    response = loop(np.exp(1j * frequencies * loop.dt) if loop.dt else 1j * frequencies)
    gains, phases, *_ = control.stability_margins(control.frd(response, frequencies, smooth=True), returnall=True)
    if (steady := loop(1.0 + 1e-9 if loop.dt else 1e-9).real) < 0:  # The peer looks at no crossing at frequency 0.
        gains = np.append(gains, -1 / steady)
    gain = min(np.maximum(gains, 1 / gains), default=math.inf)
    return pytest.approx([gain, min(abs(phases)), max(1, 1 / abs(1 + response).min())], rel=1e-3)


@pytest.mark.parametrize(
    ("formula", "loop"),
    [
        ("0.5 / (s * (s + 1) * (0.2 * s + 1))", 0.5 / (s * (s + 1) * (0.2 * s + 1))),
        ("3 / ((s - 1) * (0.1 * s + 1)^2)", 3 / ((s - 1) * (0.1 * s + 1) ** 2)),  # Its gain must not fall.
        ("0.4 * exp(-1.3 * s) / s", 0.4 / s * control.tf(*control.pade(1.3, 10))),
    ],
)
def test_a_continuous_loop_agrees_with_python_control(formula, loop):
    result = run(plant(formula), "plant.u = 1 - plant.y")
    assert margins_of(result) == by_peer(loop)
    linear, frequencies = result.linearised(), np.array([0.1, 0.7, 2])
    assert linear.response(frequencies) == pytest.approx(loop(1j * frequencies), rel=1e-6)
    assert linear.to_control()(1j * frequencies) == pytest.approx(loop(1j * frequencies), rel=1e-6)


def test_a_sampled_loop_with_dead_time_agrees_with_python_control():
    pi = "system pi { period: 0.5; input e; state sum = 0; output u = 0.8 * e + sum; next sum = sum + 0.1 * e }"
    result = run(plant("exp(-s) / (2 * s + 1)") + pi, "pi.e = 1 - plant.y; plant.u = pi.u", 120)
    z = control.tf([1, 0], 1, 0.5)
    loop = control.c2d(1 / (2 * s + 1), 0.5) / z**2 * (0.8 + 0.1 / (z - 1))
    assert margins_of(result) == by_peer(loop, 6.2)
    assert result.linearised().to_control()(np.exp(0.3j)) == pytest.approx(loop(np.exp(0.3j)))


def test_several_actuators_are_cut_one_at_a_time():
    model = rulelang.loads(
        """system plant { input u[2]; output a = transfer(1 / s, u[0] + u[1] / 2); output b = transfer(2 / s, u[1] - u[0]) }
        simulate run { time: 0..20; plant.u = [1 - plant.a, -plant.b]; actuator: plant.u[0], plant.u[1] }"""
    )
    first = 1 / s + 1 / s / (s + 2)  # with the second loop closed
    assert model["run"].linearised("plant.u[0]").response(0.7) == pytest.approx(first(0.7j))
    with pytest.raises(rulelang.Error, match="Name the actuator"):
        model["run"].linearised()


def test_two_rates_have_the_gain_margin_at_which_they_start_to_oscillate():
    blocks = """system pi { period: 0.05; input e; state sum = 0; output u = 0.8 * e + sum; next sum = sum + 0.02 * e }
    system smooth { period: 0.02; input x; state y = 0; next y = y + 0.2 * (x - y) }
    """
    wires = (
        "cases: corners; vary plant.gain in {1, 4.17, 4.23}; smooth.x = plant.y; pi.e = 1 - smooth.y; plant.u = pi.u"
    )
    result = run(LAGS + blocks, wires, 40)
    assert result.gain_margin[0] == pytest.approx(4.2, abs=0.03)
    swings = abs(result.plant.y - 1)
    assert (swings[:, -600:].max(axis=1) > swings[:, -2400:-1800].max(axis=1)).tolist() == [False, False, True]


def test_rules_have_the_margins_of_their_slope():
    rules = """fuzzy law {
      input e in -2..2 { low = triangle(-4, -2, 0); zero = triangle(-2, 0, 2); high = triangle(0, 2, 4) }
      output u { down = -1; stay = 0; up = 1 }
      if e is low then u is down
      if e is zero then u is stay
      if e is high then u is up
    }
    """
    result = run(rules + plant("1 / (s * (s + 1))"), "plant.u = law(-plant.y)")  # It rests on the peak of `zero`.
    assert margins_of(result) == by_peer(0.5 / (s * (s + 1)))


def test_each_case_has_margins_and_an_unstable_one_has_the_worst():
    result = run(LAGS, "cases: corners; vary plant.gain in {1, 2, 7.9, 8.1}; plant.u = 1 - plant.y")
    order = np.argsort(result.plant.gain)
    assert result.gain_margin[order] == pytest.approx([8, 4, math.nan, 0], rel=1e-3, nan_ok=True)
    assert "in 1 of 4 cases the loop is unstable" in str(result)
    assert "in 1 of 4 cases the loop has not settled" in str(result)


@pytest.mark.parametrize(
    ("formula", "law", "reason"),
    [
        ("1 / (s - 0.05)", "0.02 * (1 - plant.y)", "unstable"),  # Its curve stays far from -1.
        ("1 / (s + 1)", "clamp(5 - plant.y, 0, 1)", "open"),
        ("1 / (s + 1)^3", "tanh(30 * (0.5 - plant.y))", "unstable|not settled"),  # a limit cycle
        ("1 / (s + 1)^3", "-4 * plant.y + 4 * (t < 9) - 0.1 * tanh(500 * plant.y) + noise(0.001)", "unstable"),
    ],
)
def test_a_loop_in_trouble_shows_no_comfort(formula, law, reason):
    result = run(plant(formula), f"plant.u = {law}")
    assert not (result.gain_margin >= 1 or result.phase_margin > 0 or result.peak_sensitivity < math.inf)
    assert any(each in str(result) for each in reason.split("|"))


def test_a_loop_that_only_noise_moves_has_margins():
    wires = "step: 0.5; cases: 30; plant.u = -2 * plant.y + noise(0.1)"
    assert run(plant("1 / (s + 1)^3"), wires).gain_margin == pytest.approx(np.full(30, 4.0), rel=1e-3)


def test_tuning_holds_a_margin_and_reports_it_before_and_after():
    model = rulelang.loads(
        LAGS + "simulate run { time: 0..60; step: 0.5; plant.u = 1 - plant.y; actuator: plant.u }\n"
        "tune best { adjust: plant.gain; maximize: plant.gain; require run.gain_margin >= 2.5; evaluations: 200 }"
    )
    assert model["best"].value == pytest.approx(8 / 2.5, rel=0.01)
    assert re.search(r"gain_margin 2\.5\d? \(was 8\)", str(model["best"]))
    gain, _, nyquist = figure(model, "run", None, ["frequency"]).axes
    frequencies, sizes = gain.lines[0].get_data()
    assert sizes == pytest.approx((1 + frequencies**2) ** -1.5)
    assert "0.778 from -1" in nyquist.get_title()


@pytest.mark.parametrize(("gain", "damping"), [(0.5, 100), (0.1, 7), (0.1, 4)])
def test_a_dead_time_far_longer_than_the_lags_coils_the_curve_thousands_of_times(gain, damping):
    """It turns so fast that it passes through the negative axis at its greatest size, which may be at a resonance."""
    frequencies = 1j * np.linspace(0, 60, 6001)
    peak = gain * abs(2500 / (frequencies**2 + damping * frequencies + 2500)).max()
    result = run(plant(f"{gain} * exp(-100 * s) * 2500 / (s^2 + {damping} * s + 2500)"), "plant.u = -plant.y", 10)
    expected = [1 / peak, math.inf, 1 / (1 - peak)] if peak < 1 else [0, 0, math.inf]
    assert margins_of(result) == pytest.approx(expected, rel=5e-3)
