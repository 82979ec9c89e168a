import copy
import json
import subprocess

import numpy as np
import pytest
from outside import needs

import rulelang
from rulelang.formats.c import export

OVEN = """
use "rulelang:pid.model"
system loop { copy: pid(kp: 2, ki: 10, kd: 0.1, low: 0, high: 100) }
system scale { input x; param by = 1; require by > 0; output y = by * x }
system oven {
  period: 0.01
  input t
  param wanted = 60 in 0..90
  param weights = [1, 2]
  param first = 3
  state mode in {cold, warm} = cold
  state total = first
  next mode = if t > 50 then "warm" else "cold"
  next total = total + weights[0] + weights[1]
  output power = loop(wanted - scale(t))
  output count = total
}
"""


def started(text, name, **choices):
    return rulelang.loads(text, **{"engine": "numpy", **choices})[name].start()


@pytest.fixture(scope="module")
def oven():
    return rulelang.loads(OVEN)["oven"]


def test_set_params_answer_as_a_model_loaded_with_them(oven):
    session, random = oven.start(), np.random.default_rng(0)
    values = {"wanted": 55.0, "weights": [4.0, 0.5], "first": 9.0, "loop.kp": 3.0, "loop.low": 5.0, "scale.by": 1.1}
    step = session.step
    session.set(values)
    session.reset()
    named = {name if "." in name else f"oven.{name}": value for name, value in values.items()}
    fixed = rulelang.Session(rulelang.loads(OVEN, set=named, engine="numpy")["oven"])
    for t in random.uniform(45, 52, 30):
        assert tuple(step(t)) == pytest.approx(tuple(fixed.step(t)))
    assert values.items() <= session.params.items()
    assert oven.start().params["wanted"] == 60


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"wanted": 91}, "`wanted` must be"),
        ({"wanted": float("nan")}, "finite"),
        ({"wanted": 10**400}, "finite"),
        ({"wanted": "5"}, "finite"),
        ({"weights": [1]}, "vector of 2"),
        ({"loop.low": 100}, "low < high"),
        ({"scale.by": 0}, "by > 0"),
        ({"wantd": 1}, "wanted"),
    ],
)
def test_a_refused_change_changes_nothing(oven, change, message):
    session = oven.start()
    before = session.snapshot()
    with pytest.raises(rulelang.InputError, match=message):
        session.set({"first": 7, **change})
    assert session.snapshot() == before


def test_new_gains_give_no_bump_and_no_windup(oven):
    session = oven.start()
    session.step(58)
    twin = copy.copy(session)
    session.set({"loop.kp": 20})
    assert session.step(58).power == pytest.approx(twin.step(58).power) == 4.4
    assert session.step(57.9).power - twin.step(57.9).power == pytest.approx(18 * 0.1)
    session.reset()
    assert session.step(0).power == 100
    session.set({"loop.kp": 5})
    assert (session.step(0).power, session.state["loop.integral"]) == (100, 0)


def test_a_stored_state_goes_on_exactly(oven, tmp_path):
    session, again = oven.start(), oven.start()
    session.step(58)
    session.set({"loop.kp": 7, "wanted": 61})
    session.save(tmp_path / "state.json")
    again.restore(tmp_path / "state.json")
    assert (again.state["mode"], again.state["total"], again.state["loop.started"]) == ("warm", 6, True)
    assert again.step(59) == session.step(59)
    before, broken = again.snapshot(), json.loads((tmp_path / "state.json").read_text("utf-8"))
    broken["state"]["mode"] = "melted"
    for source in (broken, {}, __file__):
        with pytest.raises(rulelang.Error, match=r"melted|not what|not JSON"):
            again.restore(source)
    assert again.snapshot() == before


def test_a_reloaded_model_takes_over_by_name(oven):
    old = oven.start()
    old.set({"wanted": 61, "first": 4})
    assert old.step(59).power == pytest.approx(4.2)
    text = OVEN.replace("kp: 2", "kp: 9").replace("total", "sum_up").replace("first = 3", "first = 5")
    new = started(text.replace("{cold, warm}", "{warm, cold}"), "oven")
    assert new.take_over(old) == [
        "The param `first` was set to 4.0, but the model now says 5.0.",
        "The state `sum_up` is new. It starts afresh.",
        "The model has no state `total` any more.",
    ]
    assert new.state["mode"] == "warm"
    assert tuple(new.step(59)) == pytest.approx((4.4, 5))


def test_calls_keep_their_own_state_when_they_change_places():
    text = (
        "system add {{ period: 1; input x; state n = 0; next n = n + x }}\nsystem two {{ period: 1; input x; {}; {} }}"
    )
    lines = ["output a = add(x)", "output b = add(10 * x)"]
    old, new = started(text.format(*lines), "two"), started(text.format(*lines[::-1]), "two")
    old.step(1)
    assert not new.take_over(old)
    assert new.state == {"a.add.n": 1, "b.add.n": 10}


def test_a_param_that_sets_a_size_is_fixed():
    session = started('use "rulelang:delay.model"\nsystem late { copy: delay(time: 0.03) }', "late")
    with pytest.raises(rulelang.InputError, match="fixed in a session"):
        session.set(time=0.05)
    session.set(initial=2)
    session.reset()
    assert [session.step(7) for _ in range(4)] == [2, 2, 2, 7]
    session.step(8)
    longer = started('use "rulelang:delay.model"\nsystem late { copy: delay(time: 0.04) }', "late")
    assert "fills the gap" in "".join(longer.take_over(session))
    assert [longer.step(9) for _ in range(5)] == [7, 7, 7, 8, 9]


def test_a_transfer_function_is_sampled_when_its_params_are_set():
    text = "system lag { period: 0.5; input u; param tau = 3; output y = transfer(1 / (tau * s + 1), u) }"
    session = started(text, "lag", engine="native")
    session.step(1)
    session.set(tau=0.25)
    expected = [1 - np.exp(-0.5 / 3 - 2 * step) for step in range(3)]
    assert [session.step(1) for _ in range(3)] == pytest.approx(expected)


def test_a_system_without_state_has_live_params():
    session = started(OVEN, "scale")
    session.set(by=3)
    assert session.step(2) == 6
    assert session.steps([np.array([1.0, 2.0])]).columns[0].tolist() == [3, 6]
    assert "y = 6" in str(session.explain(2))


MAIN = r"""
#include <stdio.h>
#include "oven.c"
int main(void) {
    oven_state state; oven_params params; oven_inputs in = {58}; oven_outputs out;
    oven_default_params(&params);
    params.first = 8;
    if (oven_start(&state, &params) || oven_step(&state, &in, &out)) return 1;
    params.loop_kp = 20; params.weights[1] = 5;
    if (oven_set_params(&state, &params)) return 2;
    params.loop_low = 100;
    if (oven_set_params(&state, &params) != oven_BAD_INPUT) return 3;
    params.loop_low = 0; params.wanted = 91;
    if (oven_check_params(&params) != oven_BAD_INPUT) return 4;
    for (int i = 0; i < 2; i++, in.t = 57.5) {
        if (oven_step(&state, &in, &out)) return 5;
        printf("%f %f ", (double)out.power, (double)out.count);
    }
    return 0;
}
"""


@pytest.mark.parametrize("single", [False, True])
def test_params_in_c(oven, tmp_path, single):
    needs("cc")
    for suffix, text in export(oven.value, "oven.h", single=single, self_test=False, params=True).items():
        (tmp_path / f"oven{suffix}").write_text(text, "utf-8")
    (tmp_path / "main.c").write_text(MAIN, "utf-8")
    subprocess.run(["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "main.c", "-lm"], cwd=tmp_path, check=True)
    found = map(float, subprocess.check_output([tmp_path / "a.out"]).split())
    # The second step adds 20 * 0.5, 10 * 2.5 * 0.01 and 0.1 * 0.5 / 0.03.
    assert list(found) == pytest.approx([4.4, 11, 4.4 + 10 + 0.25 + 5 / 3, 17], abs=1e-4)


def test_in_c_a_first_state_may_come_from_a_block_with_curved_terms(tmp_path):
    needs("gcc")
    model = rulelang.loads("""
        fuzzy curved {
          input e in 0..2 { low = triangle(0, 0, 2); high = triangle(0, 2, 2) }
          output u in 0..2 { low = gaussian(0.5, 0.4); high = gaussian(1.5, 0.4) }
          if e is low then u is low
          if e is high then u is high
        }
        system hold { period: 1; input r; param a = 1 in 0..2; state x = curved(a); next x = x + r; output x }
    """)
    for suffix, text in export(model["hold"].value, "hold.h", single=False, self_test=False, params=True).items():
        (tmp_path / f"hold{suffix}").write_text(text)
    subprocess.run(["gcc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", "hold.c"], cwd=tmp_path, check=True)
