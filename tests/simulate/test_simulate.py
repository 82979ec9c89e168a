import json
import math
import pickle

import numpy as np
import pytest
from typer.testing import CliRunner

import rulelang
from rulelang.backends.engines import compile_program
from rulelang.cli import app
from rulelang.runtime.interpreter.adjusted import AdjustedModel
from rulelang.stdlib.control.metrics import OF_RESPONSE, Pace, Response
from rulelang.stdlib.graph import trace

SYSTEMS = """
system lag { input u; param gain = 1; state y = 0; y' = gain * u - y }
system twice { input u; output y = 2 * u }
system counter { period: 0.3; input u; state n = 0; output y = n + u; output odd = mod(n, 2) == 1; next n = n + 1 }
"""


def simulated(body, extra="", **choices):
    return rulelang.loads(f"{SYSTEMS}{extra}\nsimulate s {{ {body} }}", **choices)["s"]


def measured(values, references, step=1.0):
    response = Response(reference=float(values[0]))
    for index, (value, reference) in enumerate(zip(values, np.broadcast_to(references, len(values)), strict=True)):
        response = response.after(index * step, step * (index > 0), float(reference - value), float(reference), Pace())
    return response.metrics(index * step)


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_continuous_wires_are_not_held(engine):
    run = simulated("time: 0..1; step: 0.25; lag.u = 1 - twice.y; twice.u = x; x = lag.y", engine=engine)
    np.testing.assert_allclose(run.lag.y, (1 - np.exp(-3 * run.t)) / 3, atol=1e-7)


def test_a_slower_system_holds_its_outputs():
    run = simulated("time: 0..0.7; step: 0.1; counter.u = t; lag.u = counter.y; z = if counter.odd then 5 else 0")
    assert run.counter.y.tolist() == [0, 0, 0, 1.3, 1.3, 1.3, 2.6, 2.6]
    assert run.z.tolist() == [0, 0, 0, 5, 5, 5, 0, 0]
    assert run.lag.y[6] == pytest.approx(1.3 * (1 - math.exp(-0.3)))


def test_switches_come_on_the_sample_that_is_written():
    run = simulated(
        "time: 0.1..1.2; step: 0.1; a = t < 0.8; b = t <= 0.3; c = step_at(t, 0.1 + 0.2); d = square_wave(t, 0.4);"
        "e = ramp_between(t, 0.2, 0.6)"
    )
    assert run.t.tolist() == [tenths / 10 for tenths in range(1, 13)]
    assert (run.a.sum(), run.b.sum(), run.c.sum()) == (7, 3, 10)
    assert run.d.tolist() == [1, 0, 0, 1] * 3
    np.testing.assert_allclose(run.e[:7], [0, 0, 0.25, 0.5, 0.75, 1, 1])


def test_recordings_agree_with_numpy():
    random = np.random.default_rng(0)
    times, values = np.sort(random.uniform(1, 9, 37)), random.normal(size=37)
    run = simulated(
        "time: 0..10; a = interpolate(t, log.at, log.v); b = hold(t, log.at, log.v)",
        "data log { }",
        data={"log": {"at": times, "v": values}},
    )
    np.testing.assert_allclose(run.a, np.interp(run.t, times, values), atol=1e-12)
    assert run.b.tolist() == values[np.maximum(0, np.searchsorted(times, run.t, "right") - 1)].tolist()


def test_noise_is_seeded_and_each_call_has_its_own():
    body = "time: 0..4; step: 0.001; a = noise(2); b = noise(1) - noise(1)"
    run = simulated(body)
    assert (run.a.std(), run.b.std()) == pytest.approx((2, math.sqrt(2)), rel=0.05)
    assert abs(np.corrcoef(run.a, run.b)[0, 1]) < 0.06
    assert simulated(f"c = noise(1); {body}").a.tolist() == run.a.tolist()
    assert simulated(body, seed=1).a.tolist() != run.a.tolist()


def test_metrics_of_a_lag():
    run = simulated(
        "time: 0..20; step: 0.01; r = -3 * step_at(t, 2); lag.u = r; measure: lag.y; reference: r; actuator: r"
    )
    error = np.abs(run.r - run.lag.y)
    sums = [np.trapezoid(each, run.t) for each in (error, error**2, error * run.t)]
    assert [run.iae, run.ise, run.itae] == pytest.approx(sums)
    assert (run.rise_time, run.settling_time) == pytest.approx((math.log(9), math.log(50)), abs=1e-4)
    assert (run.overshoot, run.travel, run.final_error) == (0, 3, error[-1])
    assert pickle.loads(pickle.dumps(run)).lag.y.tolist() == run.lag.y.tolist()


@pytest.mark.parametrize(
    ("values", "references", "expected"),
    [
        ([10, 5, -2, 0], 0, {"overshoot": 0.2, "settling_time": 2.9}),
        ([0, 11, 10, 10, 6, 3, 5], [10, 10, 10, 5, 5, 5, 5], {"overshoot": 0.4, "settling_time": 1.8}),
        ([0, 100, 100, 101.5, 101, 101], [100, 100, 101, 101, 101, 101], {"overshoot": 0.5}),
        ([0, 9, 10, 10, 10, 10], [10, 10, 10.1, 9.9, 10.1, 9.9], {"overshoot": 0}),
        ([0, 0, 1, 3, 5, 4], [0, 2, 4, 4, 4, 4], {"overshoot": 0.25, "rise_time": math.nan}),
        ([0, 0.5, 0.6], 1, {"overshoot": 0, "rise_time": math.inf, "settling_time": math.inf}),
        ([1, 2, 1], 1, {"overshoot": math.nan, "iae": 1}),
    ],
    ids=["downward", "two steps", "a small step", "a noisy reference", "ramp", "never there", "no step"],
)
def test_metrics_by_hand(values, references, expected):
    metrics = measured(values, references)
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("offset", [1e-9, 0.01, -0.01, 0.04])
def test_a_small_error_at_the_start_is_not_the_first_step(offset):
    step = measured([offset, -offset, 0, 0.5, 1.2, 1, 1], [0, 0, 1, 1, 1, 1, 1])
    assert (step["overshoot"], step["settling_time"]) == pytest.approx((0.2, 2.9))
    assert step["rise_time"] == pytest.approx(1 + 0.4 / 0.7 - 0.2)
    ramp = measured([offset, 0, 0, 0, 0.5, 1.2, 1], [0, 0, 0.1, 0.5, 1, 1, 1])
    assert (ramp["overshoot"], ramp["settling_time"]) == pytest.approx((0.2, 3.9))


def test_a_true_first_step_outlasts_later_and_larger_ones():
    assert measured([0, 1.5, 1, 2, 2, 100], [1, 1, 2, 2, 100, 100])["overshoot"] == 0.5


def test_noise_on_the_measure_barely_changes_the_metrics():
    body = "time: 0..9; step: 0.01; r = step_at(t, 1); lag.u = r; measure: lag.y + noise(1e-4); reference: r"
    run = simulated(body)
    assert (run.overshoot, run.rise_time, run.settling_time) == pytest.approx((0, math.log(9), math.log(50)), abs=0.02)


def test_a_traced_run_agrees_with_a_plain_one():
    text = SYSTEMS + (
        "simulate s { time: 0..9; step: 0.1; counter.u = 0; lag.u = 1 - lag.y + noise(0.01) + counter.y / 100\n"
        "measure: lag.y; reference: 0.9 }"
    )
    model = rulelang.loads(text)

    def metrics(gain):
        variant = AdjustedModel(model.interpreter, {model.symbol("lag"): lambda lag: lag.with_params({"gain": gain})})
        run = variant.value(model.symbol("s"))
        return [*map(run.member, OF_RESPONSE), run.lag.y.at(50.0)]

    batch = compile_program(trace(metrics, 1), "native").rows([np.array([4.0, -1e3, 1e6])], 3)
    assert batch.failed.tolist() == [1]
    for lane, gain in ((0, 4), (2, 1e6)):
        run = rulelang.loads(text, set={"lag.gain": gain})["s"]
        np.testing.assert_allclose(batch.outputs[:, lane], [*map(run.member, OF_RESPONSE), run.lag.y[50]], rtol=1e-6)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("time: 0..1; z = lag.y", "Nothing is wired to `lag.u`"),
        ("time: 0..1; twice.u = x; x = twice.y", "`twice.u` depends on itself, through `x` and `twice.y`"),
        ("time: 0..1; step: 0.2; counter.u = 1", "`counter` runs every 0.3, which is not a whole number of steps"),
        ("time: 0..1; step: 0.3", "The run lasts 1, which is not a whole number of steps"),
        ("time: 0..1; step: 1e-9", "at most 5,000,000 steps"),
        ("time: 0..inf", "must start and end"),
        ("time: 0..1; step: 0", "`step` must be a number above 0"),
        ("step: 1", "must say how long it runs"),
        ("time: 0..1; lag.y = 1", "`lag` has no input `y`"),
        ("time: 0..1; lag.u = lag.yy", "Did you mean `y`"),
        ("time: 0..1; lag.gain = 1", "`gain` is a param"),
        ("time: 0..1; lag.u = 1; lag.u = 2", "`lag.u` is declared twice"),
        ("time: 0..1; lag.u = [1, 2]", "`lag.u` must be a number"),
        ("time: 0..1; lagg.u = 1", "Did you mean `lag`"),
        ("time: 0..1; lag.u = t == 0.5", "no length of time"),
        ("time: 0..1; t = 1", "`t` is the time"),
        ("time: 0..1; x' = 1", "A derivative belongs in a `system`"),
        ("time: 0..1; x = counter(1)", "state"),
        ("time: 0..1; measure: t", "`measure` needs a `reference`"),
        ("time: 0..1; iae = 1; measure: t; reference: 1", "would hide"),
        ("time: 0..1; x = noise()", "`noise` takes one value"),
        ("time: 0..1; x = hold(t, [1, 0], [1, 2])", "The times must rise"),
        ("time: 0..1; x = 1 / (t - 0.5)", "stops at t = 0.5: `x` grows"),
    ],
)
def test_refusals(body, message):
    with pytest.raises(rulelang.ModelError) as caught:
        simulated(body)
    assert len(caught.value.diagnostics) == 1
    assert message in str(caught.value)


def test_the_command_line_writes_signals(tmp_path):
    model, out = tmp_path / "loop.model", tmp_path / "out.csv"
    model.write_text("simulate a { time: 0..1; step: 0.5; `=x` = 2 * t; late = t > 0.7 }\nsimulate b { time: 0..1 }")

    def run(*options):
        return CliRunner().invoke(app, ["run", str(model), *options])

    assert run("--out", str(out)).exit_code == 2
    assert run("--block", "a", "--out", str(model)).exit_code == 2
    result = run("--block", "a", "--out", str(out), "--json")
    assert json.loads(result.stdout) == {"a": {"t": [0, 0.5, 1], "=x": [0, 1, 2], "late": [False, False, True]}}
    assert out.read_text() == "t,'=x,late\n0,0,false\n0.5,1,false\n1,2,true\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("system p { state x = 0; x' = sin(t) }", "Declare `input t`"),
        ("system p { period: 1; state x = zeros(1e6); next x = x; output y = x[0] }", "1,000,000 numbers of state"),
        ("simulate s { time: 0..5e6; step: 1; x = " + " + ".join(["noise(1)"] * 20) + " }", "at most 2,272,727 steps"),
    ],
)
def test_what_is_unknown_or_too_large_is_refused_when_checking(text, message):
    with pytest.raises(rulelang.ModelError, match=message):
        rulelang.loads(text)


def test_a_very_long_run_is_right_at_every_sample():
    text = "system lag { input u; state y = 0; y' = (u - y) / 100 }\nsimulate s { time: 0..400; step: 0.01; lag.u = 1 }"
    np.testing.assert_allclose(
        rulelang.loads(text).evaluate("s.lag.y"), 1 - np.exp(-np.arange(40_001) / 1e4), atol=1e-9
    )
