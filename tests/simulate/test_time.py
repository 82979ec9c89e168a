"""`step` says how often signals are recorded, and changes nothing else."""

import math

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp

import rulelang
from rulelang.backends.engines import compile_program
from rulelang.stdlib.control.signals import Recording
from rulelang.stdlib.graph import trace

SYSTEMS = """
use "rulelang:first_order.model"
use "rulelang:second_order.model"
use "rulelang:pid.model"
use "rulelang:rate_limit.model"
system sum { input u; state x = 0; x' = u }
"""


def simulated(body, extra="", **choices):
    return rulelang.loads(f"{SYSTEMS}{extra}\nsimulate s {{ {body} }}", **choices)["s"]


@pytest.mark.parametrize(
    ("formula", "integral"),
    [
        ("1000 * (step_at(t, 1.01) - step_at(t, 1.06))", 50),
        ("if t > 1 and t <= 1.01 then 1000 else 0", 10),
        ("if abs(t - 3.3) < 1e-4 then 1e4 else 0", 2),
        ("if (t - 3.3)^2 < 1e-8 then 1e4 else 0", 2),
        ("if sin(2 * pi * t) > 0.9999 then 1 else 0", 10 * math.acos(0.9999) / math.pi),
        ("(325 * sin(2 * pi * 50 * t))^2 / 50", 10562.5),
        ("square_wave(t, 0.002)", 5),
        ("if mod(t, 0.5) < 0.005 then 1 else 0", 0.1),
        ("floor(3 * t)", 145),
        ("exp(-((t - 3.3) / 0.001)^2)", 0.001 * math.sqrt(math.pi)),
        ("hold(t, [0, 2.1, 2.11], [0, 100, 0])", 1),
        ("interpolate(t, [2.1, 2.11, 2.12], [0, 100, 0])", 1),
        ("tanh(1e4 * (t - 3.3)) - tanh(1e4 * (t - 3.31))", 0.02),
        ("1 / (1 + exp(-1e4 * (t - 3.3))) - 1 / (1 + exp(-1e4 * (t - 3.31)))", 0.01),
        ("if t^2 - 11 * t + 30.24 < 0 then 1 else 0", 0.2),
        ("if t * exp(-t) > 0.3678 then 1 else 0", 0.04156652),
        ("if sin(t) + cos(3 * t) > 1.87 then 1 else 0", 0.168841),
        ("if sin(t)^2 + cos(t)^2 > 0.5 then 1 else 0", 10),
        ("max(0, 1 - 1000 * abs(t - 7.7))", 0.001),
    ],
)
def test_a_formula_of_time_is_followed_between_samples(formula, integral):
    assert simulated(f"time: 0..10; step: 2; sum.u = {formula}").sum.x[-1] == pytest.approx(integral, rel=2e-5)


@pytest.mark.parametrize("lag", [1, 1e-7], ids=["gentle", "stiff"])
def test_a_driven_lag_follows_its_formula(lag):
    run = simulated(
        "time: 0..10; step: 0.5; p.u = sin(2 * t)", f"system p {{ copy: first_order(time_constant: {lag}) }}"
    )
    expected = (np.sin(2 * run.t) - 2 * lag * (np.cos(2 * run.t) - np.exp(-run.t / lag))) / (1 + 4 * lag**2)
    np.testing.assert_allclose(run.p.y, expected, atol=1e-6)


def test_a_sampled_duty_is_held_while_its_carrier_moves():
    duty = "system duty { period: 1; state n = 1; next n = n + 1; output share = n / 10 }"
    run = simulated("time: 0..3; sum.u = if mod(t, 0.01) < 0.01 * duty.share then 1 else 0", duty)
    np.testing.assert_allclose(run.sum.x, [0, 0.1, 0.3, 0.6], atol=1e-7)


@pytest.mark.parametrize("window", ["x > 3.3 and x < 3.301", "abs(x - 3.3) < 0.0005", "mod(x + 1, 4.3) < 0.0005"])
def test_a_narrow_window_of_a_state_is_not_stepped_over(window):
    cam = f"system cam {{ state x = 0; state y = 0; x' = 1; y' = if {window} then 1000 else 0 }}"
    assert simulated("time: 0..10; step: 10; z = cam.y", cam).cam.y[-1] == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_random_switches_agree_with_scipy(seed):
    random = np.random.default_rng(seed)
    times, heights, rate = np.sort(random.uniform(0, 6, 5)), random.normal(size=5), random.uniform(1, 30)
    steps = " + ".join(f"{height} * step_at(t, {time})" for time, height in zip(times, heights, strict=True))
    plant = "system p { input u; state x = 0; x' = u - x - x^3 }"
    run = simulated(
        f"time: 0..6; step: 3; p.u = cos({rate} * t) + {steps}", plant, engine=["native", "numpy"][seed == 2]
    )
    x = [0.0]
    for start, end, level in zip([0, *times], [*times, 6], np.cumsum([0, *heights]), strict=True):
        rates = lambda t, x, level=level: np.cos(rate * t) + level - x - x**3
        x = solve_ivp(rates, (start, end), x, rtol=1e-10, atol=1e-12).y[:, -1]
    assert run.p.x[-1] == pytest.approx(x[0], abs=1e-5)


@pytest.mark.parametrize(("frequency", "start"), [(62.8, 0), (0.5, 0), (5000, 33.33)])
def test_with_no_step_the_metrics_are_those_of_the_continuous_signal(frequency, start):
    body = f"time: 0..100; r = step_at(t, {start}); p.u = r; measure: p.y; reference: r; actuator: p.y"
    run = simulated(body, f"system p {{ copy: second_order(frequency: {frequency}, damping: 0.3) }}")
    t = np.linspace(0, min(100, 80 / frequency), 400_001)
    error = np.exp(-0.3 * frequency * t) * np.sin(0.91**0.5 * frequency * t + math.acos(0.3)) / 0.91**0.5
    expected = {
        "iae": np.trapezoid(abs(error), t),
        "ise": np.trapezoid(error**2, t),
        "itae": np.trapezoid((t + start) * abs(error), t),
        "overshoot": -error.min(),
        "rise_time": t[np.argmax(error < 0.1)] - t[np.argmax(error < 0.9)],
        "settling_time": t[abs(error) > 0.02][-1],
        "travel": abs(np.diff(error)).sum(),
    }
    assert {name: run[name] for name in expected} == pytest.approx(expected, rel=0.003)


def test_metrics_see_between_a_controllers_samples():
    body = "time: 0..6; c.error = 1 - p.y; p.u = c.u; measure: p.y; reference: 1"
    loop = "system c { copy: pid(kp: 0.6, ki: 0.3, period: 1) }; system p { copy: second_order(frequency: 9, damping: 0.2) }"
    coarse, fine = simulated(body, loop), simulated(f"step: 0.0005; {body}", loop)
    assert len(coarse.t) == 7
    for name in ("iae", "ise", "itae", "overshoot", "rise_time"):
        assert coarse[name] == pytest.approx(fine[name], rel=0.003)


def test_metrics_of_plain_formulas_and_of_ramps():
    run = simulated("time: 0..20; measure: sin(100 * pi * t); reference: 0")
    assert (run.iae, run.ise) == pytest.approx((40 / math.pi, 10), rel=0.003)
    run = simulated("time: 0..30; r = ramp_between(t, 1, 3); first_order.u = r; measure: first_order.y; reference: r")
    lagging = quad(lambda t: (1 - math.exp(-t)) ** 2 / 4, 0, 2)[0] + (1 - math.exp(-2)) ** 2 / 8
    assert (run.iae, run.ise, run.overshoot) == pytest.approx((1, lagging, 0), rel=0.003, abs=1e-6)
    assert math.isnan(run.rise_time)


def test_a_sampled_ramp_is_one_step():
    body = (
        "time: 0..30; rate_limit.u = 1; second_order.u = rate_limit.y; measure: second_order.y; reference: rate_limit.y"
    )
    run = simulated(body)
    assert run.overshoot == pytest.approx(run.second_order.y.max() - 1, rel=0.005)


@pytest.mark.parametrize("step", ["", "step: 0.01;"])
def test_each_step_overshoots_by_its_own_share(step):
    run = simulated(
        f"time: 0..100; {step} r = 1 + 10 * step_at(t, 50); second_order.u = r; measure: second_order.y; reference: r"
    )
    assert run.overshoot == pytest.approx(math.exp(-0.7 * math.pi / 0.51**0.5), rel=0.002)


@pytest.mark.parametrize(("rest", "room"), [(0, 0), (2, 0), (0, 20)])
def test_the_first_step_starts_from_the_measure_at_rest(rest, room):
    plant = f"""system p {{ input u; input room; state x = {rest / 25}; state v = 0; x' = v; v' = u - 4 * v - 25 * x
    output y = room + 0.4 * u + 4.4 * v + 15 * x }}"""
    body = f"time: 0..6; step: 0.001; p.u = {rest + 1}; p.room = {room}; measure: p.y; reference: {room + rest + 1}"
    assert simulated(body, plant).overshoot == pytest.approx(0.37322, abs=1e-4)


def test_tuning_keeps_a_requirement_between_samples():
    text = """
    system valve { copy: second_order(frequency: 30); param damping = 0.9 in 0.05..1 }
    simulate long { time: 0..100; valve.u = 1; measure: valve.y; reference: 1 }
    tune best { adjust: valve.damping; minimize: long.iae; require long.overshoot <= 0.05; evaluations: 200 }"""
    damping = rulelang.loads(SYSTEMS + text)["best"].valve.value.params["damping"]
    assert math.exp(-damping * math.pi / math.sqrt(1 - damping**2)) <= 0.0502


def test_the_pid_starts_inside_its_limits():
    servo = "system servo { copy: pid(kp: 2, ki: 1, low: 1000, high: 2000, period: 0.1) }"
    assert simulated("time: 0..1; servo.error = 10", servo).servo.u[:3].tolist() == [1021, 1022, 1023]


def test_endless_events_meet_the_limit(monkeypatch):
    monkeypatch.setattr("rulelang.stdlib.control.integration.MOST_SHORT_STEPS", 2000)
    with pytest.raises(rulelang.ModelError, match="too often"):
        simulated("time: 0..1; measure: square_wave(t, 1e-9); reference: 0")


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_a_long_uneven_recording_is_read_at_the_right_point(engine):
    random = np.random.default_rng(0)
    times = 1.7e3 + np.cumsum(random.choice([0, 1e-4, 1, 50], 1000, p=[0.1, 0.3, 0.59, 0.01]))
    recording = Recording(times, np.arange(1000.0), is_held=True)
    t = np.r_[times, times - 1e-5, random.uniform(0, 2 * times[-1], 1000), 1e300, np.inf]
    found = compile_program(trace(lambda time: [recording.at(time)], 1), engine).rows([t], len(t)).outputs[0]
    assert found.tolist() == np.maximum((times <= t[:, None]).sum(axis=1) - 1, 0).tolist()
