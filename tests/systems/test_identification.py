"""Systems that learn from a log. SciPy makes each log from a known plant, whose numbers must come back."""

import re

import numpy as np
import pytest
from scipy.integrate import odeint
from systems.plants import NOISE, TIMES, lagged, moves

import rulelang
from rulelang.stdlib.control.identification import rules, states

DATA = 'data steps { from: "steps.csv"; time: time }\ndata fresh { from: "fresh.csv"; time: time }\n'


def drained(u):
    levels = [1.0]
    for each in u[:-1]:
        levels.append(odeint(lambda h, _, q=each: 0.1 * (q + 1) - 0.2 * np.sqrt(h), levels[-1], [0, 1])[1, 0])
    return np.array(levels)


def write(name, **columns):
    np.savetxt(name, np.column_stack(list(columns.values())), "%.10g", ",", header=",".join(columns), comments="")


def record(plant, noise=0.01):
    for seed, name in enumerate(("steps.csv", "fresh.csv")):
        u = moves(seed)
        write(name, time=TIMES, u=u, y=plant(u) + np.random.default_rng(seed).normal(0, noise, len(u)))


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_form_with_a_period_takes_steps():
    record(lagged)
    plant = rulelang.loads(DATA + "system plant { learn: steps; period: 1; input u; output y; form: first_order }")
    session = plant["plant"].start()
    assert [session.step(u) for u in moves(1)] == pytest.approx(lagged(moves(1)), abs=0.02)


@pytest.mark.parametrize("form", ["first_order", "second_order"])
def test_a_level_starts_within_its_log(form):
    u = moves(0)
    write("steps.csv", time=TIMES, u=u, y=(y := 50 + 0.1 * np.append(0, np.cumsum(u - 2)[:-1])))
    model = rulelang.loads(
        'data steps { from: "steps.csv"; time: time }\n'
        f"system p {{ learn: steps; input u; output y; form: {form} }}\n"
        "simulate run { time: 0..10; p.u = 3 }"
    )
    first, middle, last = model.evaluate("run.p.y[[0, 500, -1]]")
    assert first == pytest.approx(y.mean(), abs=0.02)
    assert (last - middle) / 5 == pytest.approx(0.1 * (3 - 2), rel=0.05)


def test_wild_readings_are_left_out_of_the_fit():
    y = lagged(u := moves(0))
    y[[44, 90, 91]] = -9999, 0, 0
    write("steps.csv", time=TIMES, u=u, y=y)
    model = rulelang.loads(DATA.split("\n")[0] + "\nsystem p { learn: steps; input u; output y; form: first_order }")
    assert model.evaluate("[p.offset, p.gain, p.time_constant]") == pytest.approx([20, 2, 12], rel=0.002)
    assert "3 wild readings of `y`" in str(model.warnings[0])


def test_a_first_order_form_is_found_scored_simulated_and_saved():
    record(lagged)
    model = rulelang.loads(
        DATA
        + """
        system plant { learn: steps; input u; output y; form: first_order }
        evaluate score { models: plant; by: test(fresh) }
        simulate trial { time: 0..40; step: 1; plant.u = 1; y = plant.y }
        """
    )
    assert model.evaluate("[plant.gain, plant.time_constant, plant.dead_time]") == pytest.approx([2, 12, 3.5], 0.01)
    assert model.evaluate("score.plant.rmse") == pytest.approx(0.01, rel=0.2)
    assert model.evaluate("trial.y") == pytest.approx(lagged(np.ones(41)), abs=0.02)
    model.save("saved.model")
    assert rulelang.load("saved.model").evaluate("trial.y") == pytest.approx(model.evaluate("trial.y"), abs=1e-9)


def test_a_ringing_plant_is_found_from_uneven_experiments_with_gaps():
    u, kept = np.append(moves(0), moves(1)), np.random.default_rng(0).permutation(320)
    y = np.append(lagged(moves(0), (16, 2.4, 1)), lagged(moves(1), (16, 2.4, 1)))
    kept = kept[(kept % 16 == 0) | (kept % 7 != 3)]
    y[5::11] = np.nan
    write("steps.csv", time=np.tile(TIMES, 2)[kept], run=kept // 160, u=u[kept], y=y[kept])
    model = rulelang.loads("""
        data steps { from: "steps.csv"; time: time; group: run }
        system plant { learn: steps; input u; output y; form: second_order }
        """)
    found = model.evaluate("[plant.gain, plant.time_constant, plant.dead_time, plant.damping]")
    assert found == pytest.approx([2, 4, 3.5, 0.3], rel=0.01)


@pytest.mark.parametrize("period", ["", "period: 1"])
def test_a_dead_time_in_the_users_equations_is_fitted(period):
    record(lagged)
    model = rulelang.loads(f"""{DATA}
        system plant {{
          learn: steps; input u; {period}
          param k = 1 in 0.1..5; param lag = 5 in 1..50; param late = 1 in 0..8
          output y = 20 + transfer(k * exp(-late * s) / (lag * s + 1), u)
        }}
        evaluate score {{ models: plant; by: test(fresh) }}
        """)
    assert model.evaluate("[plant.k, plant.lag, plant.late]") == pytest.approx([2, 12, 3.5], rel=0.01)
    assert model.evaluate("score.plant.rmse") < 0.015


def test_the_users_equations_are_fitted_and_what_the_log_leaves_open_is_named():
    record(drained)
    model = rulelang.loads(f"""{DATA}
        system plant {{
          learn: steps; input u
          param pump = 1 in 0.01..2; param area = 1 in 0.01..2; param drain = 1 in 0.01..2
          state h = 3 in 0..20
          h' = pump * area * (u + 1) - drain * sqrt(h)
          output y = h
        }}
        """)
    assert model.evaluate("[plant.pump * plant.area, plant.drain]") == pytest.approx([0.1, 0.2], rel=0.01)
    assert "can't determine `pump` or `area`." in model["plant"].value.summary()


@pytest.mark.parametrize(("pace", "every"), [(1.9, 1), (0.3, 2)], ids=["fast", "in every second row"])
def test_a_ripple_that_one_start_misses_is_not_taken_for_noise(pace, every):
    u = moves(0)
    y = 2 * u + 0.3 * np.sin(pace * TIMES) + np.random.default_rng(0).normal(0, 0.01, len(u))
    write("steps.csv", time=TIMES, u=u, clock=TIMES, y=np.where(TIMES % every, np.nan, y))
    model = rulelang.loads(f"""data steps {{ from: "steps.csv"; time: time }}
        system plant {{
          learn: steps; input u; input clock
          param a = 0.1 in 0..1; param w = {pace - 0.19} in {pace - 0.2}..{pace + 0.05}
          output y = 2 * u + a * sin(w * clock)
        }}
        """)
    assert model.evaluate("[plant.a, plant.w]") == pytest.approx([0.3, pace], rel=0.02)


def test_with_no_form_a_curved_valve_gets_a_rule_and_saves_as_equations(monkeypatch):
    monkeypatch.setattr(states, "MOST_HIDDEN", 0)  # The whole search takes seconds.
    monkeypatch.setattr(rules, "MOST_RULES", 1)
    record(lambda u: lagged(u**2 / 4, delay=0))
    model = rulelang.loads(f"""{DATA}
        system plant {{ learn: steps; input u; output y }}
        simulate trial {{ time: 0..159; step: 1; plant.u = 1 + 2 * step_at(t, 80); y = plant.y }}
        """)
    report = model["plant"].value.summary()
    assert "fuzzy, with 1 state and 1 rule" in report
    rows = np.array(re.findall(r"at u = (\S+) +(\S+) +\S+ +(\S+)", report), float)
    expected = np.array([[u, u, 12] for u in rows[1:, 0]])  # The slope of u^2 / 2 is u.
    assert rows[1:] == pytest.approx(expected, rel=0.05)
    assert len(rows) == 3
    model.save("saved.model")
    expected = lagged(np.where(TIMES < 80, 1, 9) / 4, delay=0)
    assert rulelang.load("saved.model").evaluate("trial.y") == pytest.approx(expected, abs=0.05)


def linear_report(**columns):
    write("steps.csv", time=np.arange(len(columns["y"])), **columns)
    ports = "; ".join(f"{'output' if name == 'y' else 'input'} {name}" for name in columns)
    text = DATA.split("\n")[0] + f"\nsystem p {{ learn: steps; {ports}; form: linear }}"
    return rulelang.loads(text)["p"].value.summary()


def test_a_linear_model_is_reported_by_its_gain_and_time_constants():
    u = np.append(moves(0), moves(1))
    report = linear_report(u=u, y=lagged(u, np.polymul((20, 1), (9, 1.2, 1)), 0) + 0.001 * np.tile(NOISE, 2))
    found = re.search(r"u to y +(\S+) +\S+ +(\S+), (\S+) \(damping (\S+)\) +0\n", report).groups()
    assert np.array(found, float) == pytest.approx([2, 20, 3, 0.2], rel=0.01)
    assert "x1" not in report


@pytest.mark.parametrize(("below", "unit"), [((20, 0), "time "), ((20, 0, 0), "time, squared")])
def test_the_gain_of_an_output_that_integrates_is_its_rate(below, unit):
    report = linear_report(u=moves(0), y=lagged(moves(0) - 2, below, 0) + 0.001 * NOISE)
    assert float(re.search(rf"(\S+) per unit of {unit}", report)[1]) == pytest.approx(0.1, rel=0.01)


def test_a_swing_that_never_fades_is_not_called_unstable():
    for noise in (0.01 * NOISE, -0.01 * NOISE):  # One puts the poles just left of the axis, and one just right.
        assert "4 (damping 0.00) " in linear_report(u=moves(0), y=lagged(moves(0), (16, 0, 1), 0) + noise)


def test_an_input_with_no_effect_has_no_time_constant():
    report = linear_report(u=moves(0), v=np.roll(moves(1), 7), y=lagged(moves(0), delay=0) + 0.01 * NOISE)
    assert re.findall(r"to y +\S+ +\S+ +(\S+)", report) == ["12", "-"]


@pytest.mark.parametrize(
    "body",
    [
        "output y; form: first_order",
        "param offset = 1234500 in 0..2e6; output y = offset + transfer(2 / (12 * s + 1), u)",
    ],
)
def test_a_huge_offset_keeps_the_digits_that_matter(body):
    record(lambda u: 1234547.89 + lagged(u, delay=0))
    model = rulelang.loads(f"{DATA}system p {{ learn: steps; input u; {body} }}")
    shown = float(re.search(r"offset +(\S+)", model["p"].value.summary())[1])
    model.save("saved.model")
    assert shown == rulelang.load("saved.model").evaluate("p.offset") == pytest.approx(1234567.89, abs=0.005)


def test_a_level_with_a_huge_input_starts_within_its_log():
    write("steps.csv", time=TIMES, u=1234567.3 + moves(0), y=(y := lagged(moves(0) - 2, (20, 0), 0)))
    model = rulelang.loads(DATA.split("\n")[0] + "\nsystem p { learn: steps; input u; output y; form: first_order }")
    assert model.evaluate("p.offset") == pytest.approx(y.mean(), abs=0.02)


def test_a_quick_lag_is_found_though_the_output_is_seldom_read():
    u = np.append(moves(0), moves(1))
    y = np.where(np.arange(320) % 9, np.nan, lagged(u, (30, 13, 1), 0) + 0.002 * np.tile(NOISE, 2))
    assert "with 2 states" in linear_report(u=u, y=y)


def test_the_gains_of_inputs_that_move_together_are_named_as_open():
    u = moves(0)
    report = linear_report(u=u, v=3 * u, y=lagged(u, delay=0) + 0.01 * NOISE)
    assert "can't determine the gain from `u` to `y`, or from `v` to `y`." in report


@pytest.mark.parametrize("seed", [2, 5, 6])
def test_a_linear_model_gets_no_states_that_only_mimic_a_curve(seed):
    """The plant has one state. Others would be fitted to where this log happens to be high and low."""
    u = np.append(moves(seed), moves(seed + 1))
    assert "with 1 state," in linear_report(u=u, y=lagged(u**2 / 4, delay=0) + 0.01 * np.tile(NOISE, 2))


def test_a_free_run_reads_no_output_after_the_opening():
    record(lagged)
    spoiled = lagged(moves(1)) + 3 * (TIMES >= 8)
    write("fresh.csv", time=TIMES, u=moves(1), y=spoiled)
    model = rulelang.loads(f"""{DATA}
        system written {{ input u; output y = 20 + transfer(2 * exp(-3.5 * s) / (12 * s + 1), u) }}
        evaluate score {{ models: written; by: test(fresh) }}
        """)
    assert model.evaluate("score.written.rmse") == pytest.approx(3, abs=0.005)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"u": np.ones(160), "y": NOISE}, "too little movement.*`u` never changes"),
        ({"u": moves(0), "y": np.ones(160)}, "too little movement.*`y` never changes"),
        ({"u": moves(0), "y": NOISE}, "too little movement.*stands out from the noise"),
        ({"u": moves(0), "z": NOISE}, "no column `y`"),
        ({"u": moves(0), "y": NOISE, "time": TIMES // 2}, "have the same `time`"),
    ],
)
def test_a_log_that_cannot_identify_anything_is_refused(columns, message):
    write("steps.csv", **{"time": TIMES} | columns)
    with pytest.raises(rulelang.ModelError, match=message):
        rulelang.loads("""
            data steps { from: "steps.csv"; time: time }
            system plant { learn: steps; input u; output y; form: first_order }
            """).evaluate("plant.gain")


def test_equations_are_not_fitted_to_mere_noise():
    write("steps.csv", time=TIMES, u=np.ones(160), y=1 + 0.01 * NOISE)
    with pytest.raises(rulelang.ModelError, match="too little movement"):
        rulelang.loads("""
            data steps { from: "steps.csv"; time: time }
            system plant { learn: steps; input u; param k = 2 in 0..5; state y = 1; y' = k * u - y; output y }
            """).evaluate("plant.k")


def test_a_log_that_leaves_the_range_of_an_input_gets_a_warning():
    record(lagged)
    model = rulelang.loads(DATA + "system plant { learn: steps; input u in 0..3; output y }")
    assert f"outside its range in {np.sum(moves(0) > 3)} rows" in str(model.warnings[0])


def test_a_dead_time_on_a_state_is_refused():
    record(lagged)
    with pytest.raises(rulelang.ModelError, match="not on its inputs"):
        rulelang.loads(f"""{DATA}
            system plant {{
              learn: steps; input u; param k = 1 in 0..2; state x = 0
              x' = u - k * transfer(exp(-s), x)
              output y = x
            }}
            """).evaluate("plant.k")


def test_tuning_a_copy_of_a_form_saves_into_the_copy():
    record(lagged)
    model = rulelang.loads(
        DATA + "system plant { learn: steps; input u; output y; form: first_order }\n"
        "system weak { copy: plant; param gain = 1 in 0..9 }\n"
        "tune best { adjust: weak.gain; minimize: (weak.gain - 5)^2; evaluations: 100 }"
    )
    model.save("saved.model")
    assert rulelang.load("saved.model").evaluate("[plant.gain, weak.gain]") == pytest.approx([2, 5], abs=0.02)


def test_equations_whose_params_are_all_set_are_only_run():
    record(lambda u: lagged(u, delay=0))
    text = "system p { learn: steps; input u; param k = 1 in 0..5; state y = 20; y' = (20 + k * u - y) / 12 }"
    assert rulelang.loads(DATA + text, set={"p.k": 2})["p"].value.estimates.rmse == pytest.approx(0.01, rel=0.2)


def test_each_output_has_its_own_noise_in_the_uncertainties():
    u, random = moves(0), np.random.default_rng(1)
    write("steps.csv", time=TIMES, u=u, y=2 * u + random.normal(0, 0.01, 160), z=3 * u + random.normal(0, 1, 160))
    model = rulelang.loads(
        'data steps { from: "steps.csv"; time: time }\n'
        "system p { learn: steps; input u; param a = 1 in 0..5; param b = 1 in 0..5; output y = a * u; output z = b * u }"
    )
    found = [float(line.split()[-1]) for line in model["p"].value.summary().splitlines()[-2:]]
    assert found == pytest.approx(np.array([0.01, 1]) / np.linalg.norm(u), rel=0.3)
