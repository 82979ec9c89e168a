"""Transfer functions and dead time, against closed forms and python-control, and the industrial PID by hand."""

import math
import re

import control
import numpy as np
import pytest
from backends.compiling import STRICT, run

import rulelang
from rulelang.formats.c import export

PID = 'use "rulelang:industrial_pid.model"\nsystem c { copy: industrial_pid(period: 1, %s) }'


def signal(source, name="run.p.y", **options):
    return np.asarray(rulelang.loads(source, **options).evaluate(name))


def test_a_loop_around_a_dead_time_follows_the_method_of_steps():
    """y' = 1 - y(t - 0.7), with samples further apart than the dead time."""
    y = signal(
        "system p { input u; state y = 0; y' = u - transfer(exp(-0.7 * s), y) }\n"
        "simulate run { time: 0..6; step: 1.5; p.u = 1 }"
    )
    t = np.arange(5) * 1.5
    exact = sum((-1) ** k * np.maximum(t - 0.7 * k, 0) ** (k + 1) / math.factorial(k + 1) for k in range(10))
    assert y == pytest.approx(exact, abs=1e-5)


def test_a_jump_between_samples_comes_out_on_time_in_each_case():
    y = signal(
        "system p { input u; param late = 1; state y = 0; y' = transfer(exp(-late * s), u) }\n"
        "simulate run { time: 0..400; step: 1; vary p.late in {0.25, 2.6}; cases: corners\n"
        "p.u = if t < 1.3 then 0 else 1 }"
    )
    assert y == pytest.approx(np.maximum(np.arange(401) - 1.3 - np.array([[0.25], [2.6]]), 0), abs=1e-6)


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_more_cases_than_lanes_each_keep_their_own_dead_time(engine):
    times = np.arange(1, 20) / 8
    source = (
        "system p { input u; param late = 1; output y = transfer(exp(-late * s) / s, u) }\n"
        f"simulate run {{ time: 0..3; step: 1; vary p.late in {{{', '.join(map(str, times))}}}; cases: corners; p.u = 1 }}"
    )
    assert signal(source, engine=engine) == pytest.approx(np.maximum(np.arange(4) - times[:, None], 0), abs=1e-6)


@pytest.mark.parametrize("late", [0, 0.3, 0.37])
def test_a_sampled_step_response_is_the_continuous_one(late):
    source = f"system p {{ period: 0.1; input u; output y = transfer((s + 2) * exp(-{late} * s) / (s^2 + 3 * s), u) }}"
    session, t = rulelang.loads(source).main.start(), np.maximum(np.arange(12) / 10 - late, 0)
    assert [session.step(1) for _ in t] == pytest.approx(2 * t / 3 + (1 - np.exp(-3 * t)) / 9, abs=1e-12)


@pytest.mark.parametrize("form", [control.tf, control.ss])
@pytest.mark.parametrize("period", [0, 0.5])
def test_a_system_of_python_control_gives_its_step_response(form, period):
    plant = control.tf([-1, 0.5, 2], [2, 1, 3])
    plant = form(plant.sample(period) if period else plant)
    y = signal(rulelang.from_control(plant, "p") + "simulate run { time: 0..5; step: 0.5; p.u = 1 }")
    assert y == pytest.approx(control.step_response(plant, np.arange(11) / 2).outputs, abs=1e-6)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("s + 1", "higher power of `s` above"),
        ("sin(s)", "can't use `s` in this way"),
        ("1 / s^0.5", "fixed whole number"),
        ("exp(2 * s) / (s + 1)", "can't be negative"),
        ("exp(-s) + 1 / s", "multiply the whole formula"),
        ("1 / (0 * s + 1)", "can't be multiplied by 0"),
        ("exp(-0 * s)", "must be above 0"),
        ("e^(-s)", "write `exp(x)`"),
        ("u / (s + 1)", "no input or state"),
    ],
)
def test_a_formula_that_is_no_transfer_function_is_refused(formula, message):
    with pytest.raises(rulelang.ModelError, match=re.escape(message)):
        rulelang.loads(f"system p {{ input u; output y = transfer({formula}, u) }}")


@pytest.mark.parametrize("period", ["", "period: 0.5;"])
def test_a_lag_or_a_derivative_may_be_switched_off_by_a_0(period):
    y = signal(
        f"system p {{ {period} input u; param T = 0\n"
        "output y = transfer(1 / ((T * s + 1) * (3 * s + 1)), u) + transfer(2 + 1 / s + T * s / (T * s + 1), u) }\n"
        "simulate run { time: 0..5; step: 0.5; p.u = 1 }"
    )
    t = np.arange(11) / 2
    assert y == pytest.approx(1 - np.exp(-t / 3) + 2 + t, abs=1e-9)


@pytest.mark.parametrize("period", [0, 0.5])
def test_each_input_of_python_control_reaches_each_output(period):
    plant = control.tf([[[1], [-2, 1]], [[0], [3]]], [[[2, 1], [4, 1]], [[1], [5, 1, 1]]], period)
    bump = "simulate run { time: 0..5; step: 0.5; p.u0 = 1; p.u1 = 2 }"
    y = signal(rulelang.from_control(plant, "p") + bump, "[run.p.y0, run.p.y1]")
    t = np.arange(11) / 2
    first, second, third = (control.step_response(plant[at], t).outputs for at in [(0, 0), (0, 1), (1, 1)])
    assert y == pytest.approx(np.array([first + 2 * second, 2 * third]), abs=1e-6)


def test_the_time_of_the_librarys_delay_is_fitted():
    source = """use "rulelang:delay.model"
    system p { copy: delay(period: 0.1); param time = 0.3 in 0.1..2 }
    simulate run { time: 0..4; p.u = t; measure: p.y; reference: max(t - 1.234, 0) }
    tune fit { adjust: p.time; minimize: run.ise; evaluations: 300 }"""
    assert signal(source, "fit.p.time") == pytest.approx(1.234, abs=0.005)


def test_long_sampled_dead_times_each_keep_their_own_past():
    """Two calls share one system, which skips every other sample."""
    y = signal(
        "system late { period: 1; input u; output y = transfer(exp(-30 * s), u) }\n"
        "system p { period: 1; input u; param T = 1 in 0..40\n"
        "output y = late(u) + 2 * late(u^2) + transfer(exp(-T * s) / s, 1) }\n"
        "simulate run { time: 0..100; step: 0.5; p.u = t; vary p.T in {0, 39.5}; cases: corners }"
    )
    t = np.arange(201) // 2
    u = np.maximum(t - 30, 0)
    assert y == pytest.approx(u + 2 * u**2 + np.maximum(t - np.array([[0], [39.5]]), 0))


def test_the_industrial_pid_by_hand():
    pid = rulelang.loads(PID % "weight: 0.5, filter: 0, low: 0, high: 20")["c"].start()
    # The set point, the measurement, kp, ki, kd, the feedforward, manual and tracked.
    assert pid.step(10, 2, 2, 0.5, 1, 1, 0, 0) == 2 * 0.5 * (10 - 2) + 4 + 1
    assert pid.step(10, 3, 2, 0.5, 1, 1, 0, 0) == 6 + 7.5 - 1 + 1
    assert pid.step(10, 3, 5, 0, 1, 1, 0, 0) == 6 + 7.5 + 1  # A new gain gives no bump.
    assert pid.step(10, 3, 5, 0, 1, 1, 1, 7) == 7
    assert pid.step(10, 3, 5, 0.5, 1, 1, 0, 0) == 7 + 3.5  # It goes on from the manual value.
    assert [pid.step(10, 3, 5, 1, 1, 1, 0, 0) for _ in range(50)][-1] == 20
    assert pid.step(10, 4, 5, 0, 0, 1, 0, 0) == 20 - 5 - 1  # It has not wound up.


def test_the_industrial_pid_starts_at_rest_far_from_zero():
    pid = rulelang.loads(PID % "weight: 0.5")["c"].start()
    assert [pid.step(300, 300, 2, 0.5), pid.step(304, 300, 2, 0.5)] == [0, 2 * 0.5 * 4 + 0.5 * 4]


def test_an_input_with_a_default_may_be_left_out():
    model = rulelang.loads(
        """
        system sum { period: 1; input a; input b = 2 in 0..3; state x = 0; output y = x + a * b; next x = y }
        system other { copy: sum; input a = 5 }
        system outer { period: 1; input u; output y = sum(u) + sum(u, b: 1) + other() }
        simulate run { time: 0..2; sum.a = 1 }
        """
    )
    assert list(model.evaluate("run.sum.y")) == [2, 4, 6]
    assert model["outer"].start().step(1) == 2 + 1 + 10
    session = model["sum"].start()
    assert [session.step(1), session.step(1), session.step(a=1, b=3)] == [2, 4, 7]
    with pytest.raises(rulelang.ModelError, match="default of `b`"):
        rulelang.loads("system s { input b = 4 in 0..3; output y = b }")


def test_the_industrial_pid_and_a_dead_time_run_in_c(tmp_path):
    """The loop is set beside python-control's, whose PI is the same backward sum."""
    source = (
        PID % "filter: 0"
        + """
    system s { period: 1; input wanted
      output y = transfer(2 * exp(-3 * s) / (10 * s + 1), u)
      u = c(wanted, y, 0.8, 0.1) }"""
    )
    for suffix, text in export(rulelang.loads(source)["s"].value, "s.h", single=True, self_test=False).items():
        (tmp_path / f"s{suffix}").write_text(text)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "s.c"\n'
        "int main(void) { s_state state; s_inputs in = {1}; s_outputs out; s_reset(&state);\n"
        'for (int k = 0; k < 60; k++) { if (s_step(&state, &in, &out)) return 1; printf("%.9g ", (double)out.y); }\n'
        "return 0; }\n"
    )
    run("gcc", *STRICT, "main.c", "-lm", "-o", "program", folder=tmp_path)
    z = control.tf([1, 0], [1], 1)
    loop = control.feedback((0.8 + 0.1 * z / (z - 1)) * control.tf(2, [10, 1]).sample(1) / z**3)
    y = list(map(float, run("./program", folder=tmp_path).split()))
    assert y == pytest.approx(control.step_response(loop, np.arange(60)).outputs, abs=1e-5)


@pytest.mark.parametrize(("formula", "expected"), [("2", [0, 6, 6, 6]), ("exp(-1.5 * s)", [0, 0, 0, 3])])
def test_a_system_that_is_only_a_gain_or_a_dead_time_can_be_called(formula, expected):
    text = f"""
        system pipe {{ input u; output y = transfer({formula}, u) }}
        system p {{ input u; output y = 3 * pipe(u) }}
        simulate run {{ time: 0..3; step: 1; p.u = step_at(t, 1) }}
    """
    assert signal(text, engine="numpy") == pytest.approx(expected)


def test_a_sampled_dead_time_is_tuned_over_its_range_among_many_params():
    others = [f"k{each}" for each in range(9)]
    model = rulelang.loads(f"""
        system p {{ period: 1; input u; param late = 1 in 1..3; {"; ".join(f"param {x} = 1 in 0..2" for x in others)}
          output y = transfer(exp(-late * s), u) }}
        simulate run {{ time: 0..4; p.u = 1 }}
        tune best {{ adjust: p.late, {", ".join(f"p.{x}" for x in others)}; minimize: sum(run.p.y); evaluations: 100 }}
    """)
    assert model.evaluate("best.p.late") > 2


def test_a_loop_that_is_closed_on_paper_keeps_no_pole_of_its_unstable_plant():
    formula = "(2 + 1/s) * 2.3 / (0.7*s - 1) / (1 + (2 + 1 / s) * 2.3 / (0.7 * s-1))"
    y = signal(f"system p {{ input u; output y = transfer({formula}, u) }}\nsimulate run {{ time: 0..60; p.u = 1 }}")
    closed = control.tf([4.6, 2.3], [0.7, 3.6, 2.3])
    assert y == pytest.approx(control.step_response(closed, np.linspace(0, 60, 1001)).outputs, abs=1e-6)
