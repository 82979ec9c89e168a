import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import rulelang
from rulelang.backends.engines import compile_program
from rulelang.stdlib.control.integration import Integrator
from rulelang.stdlib.control.matrices import Matrix
from rulelang.stdlib.graph import Buffer, trace
from rulelang.stdlib.graph.rewrite import Subgraph


def plant(states, end, step, **choices):
    """`states` has each state's first value and derivative."""
    lines = [f"state {name} = {start}; {name}' = {rate}" for name, (start, rate) in states.items()]
    text = f"system p {{ {'; '.join(lines)} }}\nsimulate s {{ time: 0..{end}; step: {step}; z = p.x }}"
    return rulelang.loads(text, **choices)["s"]


@pytest.mark.parametrize(
    ("states", "rates", "end", "step"),
    [
        (
            {"x": (1, "-0.04*x + 1e4*y*z"), "y": (0, "0.04*x - 1e4*y*z - 3e7*y^2"), "z": (0, "3e7*y^2")},
            lambda _, v: [(a := 1e4 * v[1] * v[2] - 0.04 * v[0]), -a - 3e7 * v[1] ** 2, 3e7 * v[1] ** 2],
            1e5,
            1e3,
        ),
        (
            {"x": (2, "y"), "y": (0, "1000 * (1 - x^2) * y - x")},
            lambda _, v: [v[1], 1000 * (1 - v[0] ** 2) * v[1] - v[0]],
            1000,
            10,
        ),
        ({"x": (0, "(1 - x) / 1e-6"), "y": (0, "x - y")}, lambda _, v: [(1 - v[0]) / 1e-6, v[0] - v[1]], 10, 0.01),
        ({"x": (2, "y"), "y": (0, "-9.81 * sin(x)")}, lambda _, v: [v[1], -9.81 * np.sin(v[0])], 10, 0.5),
        ({"x": (1e-12, "y"), "y": (0, "-100 * sin(x)")}, lambda _, v: [v[1], -100 * v[0]], 5, 1),
    ],
    ids=["Robertson", "van der Pol", "two lags", "pendulum", "small units"],
)
def test_agrees_with_scipy(states, rates, end, step):
    run = plant(states, end, step)
    starts = [start for start, _ in states.values()]
    expected = solve_ivp(rates, (0, end), starts, "LSODA", t_eval=run.t, rtol=1e-10, atol=1e-22).y
    for name, column in zip(states, expected, strict=True):
        assert np.abs(run.p[name] - column).max() < 2e-5 * np.abs(column).max()


@pytest.mark.parametrize("scale", [0.01, 1, 30, 1000])
def test_a_linear_plant_is_exact(scale):
    random = np.random.default_rng(0)
    mixing = np.eye(3) + 0.3 * random.normal(size=(3, 3))
    matrix, forcing = mixing @ [[-scale, 0, 0], [0, -0.1, 2], [0, -2, -0.1]] @ np.linalg.inv(mixing), [1, 0, -2]
    rates = [f"{a} * x - y / {-1 / b} + z * {c} + {d}" for (a, b, c), d in zip(matrix, forcing, strict=True)]
    run = plant({name: (1, rate) for name, rate in zip("xyz", rates, strict=True)}, 10, 1, engine="numpy")
    whole = np.block([[matrix, np.c_[forcing]], [np.zeros(4)]])
    expected = np.array([expm(whole * time).sum(axis=1)[:3] for time in run.t])
    assert np.c_[run.p.x, run.p.y, run.p.z] == pytest.approx(expected, abs=1e-10)


def test_a_requirement_of_a_linear_plant_is_watched_between_samples():
    text = "system p { state x = 0; state v = 1; x' = v; v' = -x; require x < 0.9 }"
    with pytest.raises(rulelang.ModelError, match="requires `x < 0.9`"):
        rulelang.loads(text + "\nsimulate s { time: 0..3; step: 3; z = p.x }")["s"]


@pytest.mark.parametrize(
    ("rate", "step", "final"),
    [
        ("if y > 0.95 then 1 else 0", 1, 1.05),
        ("if y > 0.95 then 1e6 else 0", 100, 199.05e6),
        ("((if y > 0.95 then 1 else 0) - x) / 1e-9", 1, 1),
        ("0.5 - sign(x)", 0.01, 0),
    ],
)
def test_jumps_in_the_derivative(rate, step, final):
    run = plant({"y": (0, "1"), "x": (0, rate)}, 2 * step, step)
    assert run.p.x[-1] == pytest.approx(final, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize(
    ("start", "rate", "time"), [(1, "x^2", "1:"), (0, "1 + x^2", "1.570796"), (0, "sqrt(0.95 - y)", "0.95")]
)
def test_a_blow_up_names_the_time_and_the_signal(start, rate, time):
    with pytest.raises(rulelang.ModelError, match=f"stops at t = {time}.* `p.x` grows without bound"):
        plant({"y": (0, "1"), "x": (start, rate)}, 2.1, 0.7)


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ({"x": (0, "0.4 * y - sign(x)"), "y": (0, "1")}, lambda t: 0.2 * np.maximum(t - 2.5, 0) ** 2),
        # A heater of 2 holds y at 1 by being on for a quarter of the time. Its mean square is 1, not 0.5 squared.
        ({"x": (0, "(if y < 1 then 2 else 0)^2"), "y": (1, "(if y < 1 then 2 else 0) - y / 2")}, lambda t: t),
        ({"x": (1, "-y - sign(x^2 + y^2 - 1) * x"), "y": (0, "x - sign(x^2 + y^2 - 1) * y + 0.3 * y")}, None),
        (
            {"x": (0, "0.5 * v - sign(x)"), "v": (0, "y - sign(v)"), "y": (0, "1")},
            lambda t: np.maximum(t - 3, 0) ** 2 * (t + 3) / 12,
        ),
        ({"x": (0, "if x > 0 then 1 else 0"), "y": (0, "(1 - y^3) * 1e9")}, lambda t: 0 * t),
    ],
    ids=["friction breaks away", "thermostat", "circle", "two frictions", "a switch that repels"],
)
def test_a_state_slides_along_a_switch_that_holds_it(states, expected, monkeypatch):
    monkeypatch.setattr("rulelang.stdlib.control.integration.MOST_SHORT_STEPS", 2000)
    run = plant(states, 5, 1)
    if expected:
        assert run.p.x == pytest.approx(expected(run.t), abs=1e-5)
    else:
        angle = solve_ivp(lambda _, a: 1 + 0.15 * np.sin(2 * a), (0, 5), [0], t_eval=run.t, rtol=1e-10, atol=1e-12).y[0]
        assert np.c_[run.p.x, run.p.y] == pytest.approx(np.c_[np.cos(angle), np.sin(angle)], abs=1e-5)


@pytest.mark.parametrize(
    ("load", "end", "step"),
    [("0.3 + 2 * exp(-400 * (y - 2.57)^2)", 4, 1), ("0.6 * sin(y) + 0.6 * cos(y) + 0.16", 40, 5)],
)
def test_a_brief_load_frees_a_state_that_is_held(load, end, step):
    run = plant({"x": (0, "v"), "v": (0, f"{load} - sign(v)"), "y": (0, "1")}, end, step)
    time, width = np.linspace(0, end, 200_001, retstep=True)
    push = 0.3 + 2 * np.exp(-400 * (time - 2.57) ** 2) if end == 4 else 0.6 * (np.sin(time) + np.cos(time)) + 0.16
    free = np.cumsum(push - 1) * width  # The speed is this, held at 0 from below.
    speed = free - np.minimum.accumulate(free)
    assert run.p.x[-1] == pytest.approx(speed.sum() * width, abs=1e-5)


def test_a_state_sticks_and_slips_many_times_in_one_sample():
    run = plant({"x": (0, "v"), "v": (0, "1.05 * sin(y) - sign(v)"), "y": (0, "1")}, 100, 50)
    assert run.p.x == pytest.approx([0, 0, 0], abs=1e-5)  # Each slip back undoes the one before.


@pytest.mark.parametrize("test", ["2 * x < 2", "floor(x) < 1"])
def test_a_switch_written_in_two_ways_takes_turns_in_both(test):
    run = plant({"x": (0.99, "if x < 1 then 1 else -3"), "y": (0, f"if {test} then 1 else 0")}, 0.03, 0.03)
    assert run.p.y[-1] == pytest.approx(0.01 + 0.75 * 0.02, abs=1e-5)


@pytest.mark.parametrize(("rate", "final"), [("if y < 0.3 * u then 1 else 0", 4 - 0.5 / 0.3), ("floor(y + u)", 8)])
def test_time_moves_a_threshold_between_samples(rate, final):
    text = f"system p {{ input u; state x = 0; state y = 0.5; x' = {rate}; y' = 0 }}"
    run = rulelang.loads(text + "\nsimulate s { time: 0..4; step: 1; p.u = t }")["s"]
    assert run.p.x[-1] == pytest.approx(final, abs=1e-4)


@pytest.mark.parametrize(("learner", "jump"), [("tree f { learn: d }", 1.3), ("knn f { learn: d; k: 1 }", 1.35)])
def test_a_learner_that_reads_the_time_jumps_between_samples(learner, jump):
    rows = "".join(f"| {at / 10} | {1.5 if at >= 14 else 0.5} |\n" for at in range(40))
    text = f"data d {{\n target: b\n rows {{\n| a | b |\n{rows}}}\n}}\n{learner}\n"
    text += "system p { input u; state x = 0; x' = f(u) - 0.5 }\nsimulate s { time: 0..4; step: 1; p.u = t }"
    model = rulelang.loads(text)
    assert (model["f"](jump - 1e-5), model["f"](jump + 1e-5)) == (0.5, 1.5)
    assert model["s"].p.x[-1] == pytest.approx(4 - jump, abs=1e-4)


def test_endless_switching_meets_the_limit(monkeypatch):
    monkeypatch.setattr("rulelang.stdlib.control.integration.MOST_SHORT_STEPS", 20_000)
    with pytest.raises(rulelang.ModelError, match=r"`p\.[xy]` changes too fast"):
        plant({"x": (0, "5e5 - 1e6 * sign(x) + 2e5 * sign(y)"), "y": (0, "3e5 - 1e6 * sign(y)")}, 1, 0.5)


def test_a_long_run_that_outpaces_the_limit_stops_early(monkeypatch):
    monkeypatch.setattr("rulelang.stdlib.control.integration.MOST_SHORT_STEPS", 20_000)
    with pytest.raises(rulelang.ModelError, match=r"stops at t = 0\.\d+: .* changes too fast"):
        plant({"x": (1, "y"), "y": (0, "-1e12 * sin(x)")}, 1000, 0.01)


@pytest.mark.parametrize(("size", "band"), [(1, 0), (3, 1), (4, 3), (7, 0), (7, 2), (7, 6)])
def test_linear_equations_are_solved_as_by_numpy(size, band):
    random = np.random.default_rng(size)
    numbers = np.triu(np.tril(random.normal(size=(size, size)), band), -band) * (random.random((size, size)) < 0.7)
    numbers += 5 * np.eye(size)

    def solved(*known):
        matrix, vector = Matrix(size, band), Buffer.of(known)
        for row, column in np.argwhere(numbers).tolist():
            matrix.store(row, column, float(numbers[row, column]))
        matrix.factor()
        matrix.solve(vector)
        return list(vector)

    known = random.normal(size=size)
    answer, _ = compile_program(trace(solved, size), "numpy").row(known.tolist())
    np.testing.assert_allclose(answer, np.linalg.solve(numbers, known), rtol=1e-12)


@pytest.mark.parametrize(
    ("before", "shifted"),
    [
        ("concat([1], x[:-1])", lambda x: np.r_[1, x[:-1]]),
        ("concat(x[-1:], x[:-1])", lambda x: np.roll(x, 1)),
        ("mean(x)", np.mean),
    ],
    ids=["chain", "ring", "dense"],
)
def test_a_stiff_plant_of_many_states_agrees_with_scipy(before, shifted):
    system = f"system p {{ state x = linspace(0, 1, 9); x' = 1e9 * ({before} - x) - x^3; output y = x[4] }}"
    run = rulelang.loads(f"{system}\nsimulate s {{ time: 0..2; step: 1; z = p.y }}")["s"]
    start = np.linspace(0, 1, 9)
    expected = solve_ivp(
        lambda _, x: 1e9 * (shifted(x) - x) - x**3, (0, 2), start, "LSODA", run.t, rtol=1e-7, atol=1e-9
    )
    np.testing.assert_allclose(run.z, expected.y[4], rtol=2e-5)


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_each_lane_takes_its_own_steps(engine):
    def decayed(rate):
        integrator = Integrator(["x"], 1.0, 1e-6)
        return integrator.advance(Subgraph.of(lambda _, x: [rate * (2 - x)], 2), [1.0], [1.0], 1e4, True).state

    rates = np.array([0.01, 1e7, 3.0, np.nan, 0.5, 200.0, -2.0])
    batch = compile_program(trace(decayed, 1), engine).rows([rates], len(rates))
    assert batch.failed.tolist() == [3]
    np.testing.assert_allclose(batch.outputs[0], 2 - np.exp(-rates), rtol=1e-5)


@pytest.mark.parametrize("cases", ["p.speed = 1e8", "cases: corners; vary fast in {1, 2, 3, 4, 1e8}; p.speed = fast"])
def test_a_plant_may_turn_stiff_late_or_in_one_case(cases):
    system = "system p { input speed; input on; state x = 2; x' = -on * speed * (x - 1) * x }"
    run = rulelang.loads(f"{system}\nsimulate s {{ time: 0..2; step: 0.5; p.on = step_at(t, 1); {cases} }}")["s"]
    expected = 1 / (1 - np.exp(-run.p.speed * np.maximum(run.t - 1, 0)) / 2)
    np.testing.assert_allclose(run.p.x, expected, rtol=1e-6)


@pytest.mark.parametrize("period", ["", "period: 0.02;"], ids=["continuous", "sampled"])
def test_a_dead_time_keeps_its_past_when_a_plant_turns_stiff(period):
    run = rulelang.loads(
        f"system pipe {{ {period} input u; output y = transfer(exp(-0.6 * s), u) }}\n"
        "system p { input speed; state x = 2; x' = -speed * (x - 1) * x }\n"
        "simulate s { time: 0..4; step: 0.02; pipe.u = t; p.speed = 1e8 * step_at(t, 3) }"
    )["s"]
    np.testing.assert_allclose(run.pipe.y, np.maximum(run.t - 0.6, 0), atol=1e-9)
    np.testing.assert_allclose(run.p.x, np.where(run.t <= 3, 2, 1), rtol=1e-6)


def test_a_quotient_that_decides_something_is_exact():
    assert 49 * (1 / 49) < 1
    run = plant({"x": (0, "floor(y / 49) + x^2 / 1e12"), "y": (49, "0")}, 1, 1)
    assert run.p.x[-1] == pytest.approx(1)


def test_unrolling_changes_no_step():
    def swung(may_unroll, speed):
        rates = Subgraph.of(lambda _, x, v: [v, -speed * x * (1 + x * x)], 3)
        end = Integrator(["x", "v"], 1.0, 1e-4, may_unroll=may_unroll).advance(rates, [1.0, 0.0], [1.0, 0.0], 1e4, True)
        return [*end.state, end.budget]

    kernel = compile_program(trace(lambda speed: [*swung(True, speed), *swung(False, speed)], 1), "native")
    ends = np.array([kernel.row([each])[0] for each in np.geomspace(1e-3, 1e3, 30)])
    assert ends[0, 2] == 1e4 > ends[-1, 2]
    np.testing.assert_allclose(ends[:, :3], ends[:, 3:], atol=1e-10)


@pytest.mark.parametrize("step", [0.5, 1e-5])
def test_a_signal_that_reads_held_switches_is_their_mean(step):
    """At 20 degrees the rooms lose 2.5 and 6 of the 10 that a heater gives."""
    room = "system {} {{ input heat; state T = 19.9; T' = 10 * heat - {} * (T - 15); output T }}\n"
    run = rulelang.loads(
        f"{room.format('hall', 0.5)}{room.format('shed', 1.2)}simulate s {{ time: 0..1; step: {step}\n"
        "hall.heat = if hall.T < 20 then 1 else 0; shed.heat = if shed.T < 20 then 1 else 0\n"
        "power = 3 * hall.heat + 2 * shed.heat }"
    )["s"]
    assert run.power[0] == 5
    np.testing.assert_allclose(run.power[run.t > 0.1], 3 * 0.25 + 2 * 0.6, rtol=1e-3)


def test_friction_that_holds_a_mass_equals_the_load():
    mass = "system m { input f; state v = 0; friction = 2 * sign(v); v' = f - friction; output friction }"
    run = rulelang.loads(f"{mass}\nsimulate s {{ time: 0..3; step: 0.75; m.f = t }}")["s"]
    np.testing.assert_allclose(run.m.friction, np.minimum(run.t, 2), atol=1e-9)
