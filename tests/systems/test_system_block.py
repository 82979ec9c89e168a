import math
import threading
import tracemalloc

import numpy as np
import pytest

import rulelang
from rulelang.backends.engines import compile_program
from rulelang.stdlib.graph import trace

SUM = """
system total {
  period: 0.5
  input u in -10..10
  param gain = 1 in 0..5
  state x = 0
  output y = x + gain * u
  next x = y
}
"""
LATCH = """
fuzzy latch {
  input level in 0..10 { low = ramp(2, 0); high = ramp(8, 10) }
  output pump { on = 1; off = 0; default: previous, 0 }
  if level is low then pump is on
  if level is high then pump is off
}
"""
SLOW = "system slow { period: 2; input u; output y = u }\n"
LAG = "system lag { input u; state y = 1; y' = u - y }\n"


def run(text, name, inputs, **choices):
    session = rulelang.loads(text, **{"engine": "numpy", **choices})[name].start()
    return [session.step(each) for each in inputs]


def copy_of(call, inputs):
    return run(f'use "rulelang:{call.partition("(")[0]}.model"\nsystem s {{ copy: {call} }}', "s", inputs)


def rates(system, inputs, state):
    def changes():
        moment = system.at(state)
        for name, value in inputs.items():
            moment.give(name, value)
        return moment.changes()

    return list(compile_program(trace(changes, 0), "numpy").row([])[0])


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_a_bad_reading_leaves_the_state_as_it_was(engine):
    block = rulelang.loads(SUM, engine=engine).main
    first, second = block.start(), block.start()
    assert (first.period, first.step(u=2), first.step(np.float32(3)), first.step(99.0)) == (0.5, 2, 5, 15)
    for bad in (math.nan, math.inf, None, "3", [1, 2]):
        with pytest.raises(rulelang.InputError, match="`u`"):
            first.step(u=bad)
    assert (first.step(u=1), second.step(u=1)) == (16, 1)
    first.reset()
    assert first.step(u=1) == 1
    with pytest.raises(rulelang.Error, match=r"start\(\)"):
        block(u=1)


def test_a_step_that_would_spoil_the_state_is_refused():
    session = rulelang.loads(
        "system s { period: 1; input u; state a = 1; state b = 2; next a = a / u; next b = a }"
    ).main.start()
    assert session.step(u=2) == (1, 2)
    with pytest.raises(rulelang.CallError, match="state `a`"):
        session.step(u=0)
    result = session.step(u=1)
    assert (result.a, result.b) == (0.5, 1)


def test_steps_are_native_take_turns_and_keep_no_memory():
    session = rulelang.loads(SUM).main.start()
    assert type(session.step) is type(len)

    def work(one):
        for _ in range(3000):
            session.step(u=one)

    threads = [threading.Thread(target=work, args=[one]) for one in (1, 1.0, np.float32(1))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    tracemalloc.start()
    work(1.0)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert session.step(u=0) == 12000 and held < 1000


def test_each_call_owns_its_state():
    text = SUM + LATCH + "system s { period: 0.5; input u; output y = total(u) + 100 * total(total(1)) + latch(u) / 2 }"
    assert run(text, "s", [1, 5, 9, 5]) == [101.5, 306.5, 615, 1020]


def test_a_recurrent_network_keeps_its_state_in_a_system():
    text = "network n { input x; layer y = recurrent(1, linear, weights: [[1]], feedback: [[0.5]]) }\n"
    assert run(text + "system s { period: 1; input u; output y = n(u) }", "s", [4, 0, 1]) == [4, 2, 2]


def test_a_loop_through_a_state_is_not_algebraic():
    text = 'use "rulelang:delay.model"\nsystem z { copy: delay(time: 1, period: 1) }\n'
    assert run(text + "system s { period: 1; input u; output y = u + z(y) / 2 }", "s", [8, 0, 0]) == [8, 4, 2]


def test_a_continuous_system_takes_in_those_that_it_calls():
    system = rulelang.loads(LAG + "system s { input r; output y = lag(3 * (r - y)) }")["s"]
    assert rates(system.value, {"r": 5.0}, [2.0]) == [7]
    with pytest.raises(rulelang.Error, match="simulate"):
        system.start()


def test_a_state_stays_in_its_range():
    assert run("system s { period: 1; input u; state x = 0 in 0..3; next x = x + u }", "s", [5, -1, 0]) == [0, 3, 2]
    tank = rulelang.loads("system s { input u; state x = 0 in 0..3; x' = u }").main.value
    assert [rates(tank, {"u": u}, [x])[0] for u, x in [(1.0, 3.0), (-1.0, 3.0), (-1.0, 0.0)]] == [0, -1, 0]


def test_a_system_with_no_state_is_a_function():
    model = rulelang.loads("system s { input x; output y in 0..5 = k * x; output big = y > 4; param k = 2 }")
    assert model.evaluate("s([1, 9]).y").tolist() == [2, 5] and model.main(9) == (5, 1)


def test_params_are_set_and_saved(tmp_path):
    text = 'use "rulelang:pid.model"\n' + SUM + "system a { copy: pid(kp: 2) }\nsystem b { copy: total }\n"
    rulelang.loads(text, set={"gain": 3, "a.ki": 0.1 + 0.2}).save(tmp_path / "saved.model")
    wanted = text.replace("gain = 1", "gain = 3").replace("kp: 2", "kp: 2, ki: 0.30000000000000004")
    assert (tmp_path / "saved.model").read_text() == wanted
    assert run(wanted, "b", [1]) == [3]
    for values, message in [({"gain": 6}, "from 0 to 5"), ({"kp": 1}, "More than one"), ({"a.kq": 1}, "no constant")]:
        with pytest.raises(rulelang.ModelError, match=message):
            rulelang.loads(text, set=values)


def test_the_pid_follows_the_textbook():
    errors = np.random.default_rng(0).normal(size=30)
    slopes = [0.0]
    for change in np.diff(errors):
        slopes.append((0.3 * slopes[-1] + change) / 0.4)
    wanted = 2 * errors + 3 * 0.1 * np.cumsum(errors) + 0.5 * np.array(slopes)
    assert copy_of("pid(kp: 2, ki: 3, kd: 0.5, filter: 0.3, period: 0.1)", errors) == pytest.approx(wanted)


def test_the_pid_does_not_wind_up():
    outputs = copy_of("pid(ki: 1, low: -3, high: 3, period: 1)", [1] * 20 + [-1])
    assert outputs == [2] + [3] * 19 + [0]


def test_the_delay_and_the_rate_limit():
    assert copy_of("delay(time: 0.3, period: 0.1, initial: 7)", range(6)) == [7, 7, 7, 0, 1, 2]
    assert copy_of("delay(time: 1.25, period: 1)", [4, 8, 0, 0]) == [0, 3, 7, 2]
    assert copy_of("rate_limit(rate: 4, period: 0.5)", [5, 5, 5, -1]) == [2, 4, 5, 3]


def test_the_plants():
    model = rulelang.loads("""
        use "rulelang:first_order.model"; use "rulelang:second_order.model"
        system a { copy: first_order(gain: 3, time_constant: 2) }
        system b { copy: second_order(gain: 2, frequency: 3, damping: 0.5) }""")
    assert rates(model["a"].value, {"u": 2.0}, [1.0]) == [2.5]
    assert rates(model["b"].value, {"u": 1.0}, [1.0, 2.0]) == [2, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("system s { a = b; b = c; output c = a }", "algebraic loop"),
        (SUM + "system s { period: 0.5; output y = total(y) }", "algebraic loop"),
        ("system s { state x = 0; next x = 1 }", "how often"),
        ("system s { period: 1; state x = 0; x' = 1 }", "has no `period`"),
        ("system s { period: 0; state x = 0; next x = 1 }", "above 0"),
        ("system s { state x = 0; state y = 0; x' = 1; next y = 1 }", "not both"),
        ("system s { state x = 0 }", "Nothing says how"),
        ("system s { input u; output y in 0..1; output y = u }", "`y` is declared twice"),
        ("system s { input u; output y in 0..1 = u; output y }", "`y` is declared twice"),
        (SLOW + "system s { period: 1; input u; output y = [slow(u) for u in [1, 2]] }", "can't repeat it"),
        ("system s { input u; u' = 1 }", "not a state"),
        ("system s { state x = 0; x' = 1; x' = 2 }", "twice"),
        ("system s { input u; state x = u; x' = 1 }", "first value"),
        ("system s { state x = 5 in 0..1; x' = 1 }", "within its range"),
        ("system s { state x = [1, 2]; output y = x[0]; x' = [1, 2, 3] }", "vector of 3"),
        ("system s { input u }", "no output"),
        ("system s { output y }", "no value"),
        ("system s { param a = 1; param b = a; output y = b }", "can't use `a`"),
        ("system s { period: 1; dt = 2; output y = dt }", "already stands"),
        (SUM + "show total(1)", "has state"),
        (SUM + "def f(x) = total(x)", "has state"),
        (SUM + "def f(g, x) = g(x)\nsystem s { period: 0.5; output y = f(total, 1) }", "has state"),
        (LATCH + "def f(x) = latch(x)\nsystem s { period: 1; input u; output y = f(u) }", "has state"),
        (LATCH + "system s { input u; output y = latch(u) }", "needs a `period`"),
        (LATCH + "system s { period: 1; a = latch(1); state x = a; next x = x }", "first value"),
        (SUM + "system s { period: 0.5; input u; output y = if u > 0 then total(u) else 0 }", "every step"),
        (SUM + "system s { period: 1; output y = total(1) }", "runs every 0.5"),
        (SUM + "system s { state x = 0; x' = total(1) }", "is continuous"),
        (LAG + "system s { period: 1; output y = lag(1) }", "runs in steps"),
        (LAG + "system s { copy: lag(period: 1) }", "another period"),
        (SUM + "system s { copy: total(gian: 1) }", "Did you mean `gain`"),
        (SUM + "system s { copy: total(gain: 9) }", "from 0 to 5"),
        (SUM + "system s { copy: total; z = 1 }", "in a copy"),
        ("system s { copy: s }", "depends on itself"),
        ('use "rulelang:delay.model"\nsystem s { copy: delay(time: 0) }', "requires `time >= dt`"),
        ('use "rulelang:delay.model"\nsystem s { copy: delay(time: 100) }', "requires `time < 5000"),
        ('use "rulelang:pi.model"', "rulelang:pid.model"),
        ('use "pid.model"', "rulelang:pid.model"),
    ],
)
def test_mistakes_are_refused(text, message):
    with pytest.raises(rulelang.ModelError, match=message):
        rulelang.loads(text)


def test_a_vector_of_truths_is_still_that_at_the_next_step():
    text = "system s { period: 1; input u; state on = [false, false]; next on = u > [1, 2]; output y = any(on) }"
    session = rulelang.loads(text, engine="numpy")["s"].start()
    assert [session.step(u) for u in (1.5, 0, 0)] == [False, True, False]
