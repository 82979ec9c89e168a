"""What Python programs do with blocks and sessions, besides calling them plainly."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rulelang

TEXT = """
system counter { period: 1; param gain = 1; input u; state n = 0; next n = n + gain * u; output seen = n }
def is_hot(x) = x > 3
system alarm { input heat; output on = is_hot(heat) }
system both { input heat; output off = not alarm(heat); output level = 2 * alarm(heat) }
system latch { period: 1; input heat; state on = false; next on = on or heat > 3 }
fuzzy fan { input heat in 0..40 { partition: cold, hot }; output speed { slow = 0; fast = 1 }
  if heat is cold then speed is slow; if heat is hot then speed is fast }
system outer { input x; output y = fan(1 / x) }
kmeans groups { input heat; centres: [[0], [4]] }
data table { column x = [1, 2] }
"""
ENGINES = pytest.mark.parametrize("engine", ["native", "numpy"])


def test_an_assignment_is_refused_with_what_to_do():
    model = rulelang.loads(TEXT)
    counter = model["counter"]
    for owner in (model, counter, counter.value, counter.start(), model["table"]):
        for name in ("gain", "name"):
            with pytest.raises(rulelang.Error, match=rf'`{name}` can\'t be assigned.*set={{"') as caught:
                setattr(owner, name, 100)
            assert isinstance(caught.value, AttributeError)
    with pytest.raises(rulelang.Error, match='set={"counter.gain"'):
        counter.gain = 100
    session = rulelang.loads(TEXT, set={"counter.gain": 100})["counter"].start()
    assert [session.step(1), session.step(1)] == [0, 100]


@ENGINES
@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_session_goes_on_by_itself(copier, engine):
    session = rulelang.loads(TEXT, engine=engine)["counter"].start()
    session.step(5)
    twin = copier(session)
    assert [twin.step(1), twin.step(1), session.step(10)] == [5, 6, 5]
    twin.reset()
    assert [twin.step(0), session.step(0)] == [0, 15]


@ENGINES
def test_threads_lose_no_step(engine):
    session, count = rulelang.loads(TEXT, engine=engine)["counter"].start(), 20_000 if engine == "native" else 300
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:  # a float32 takes the slower way in
            runs = list(pool.map(lambda u: [session.step(u) for _ in range(count)], [1.0, 1.0, 1, np.float32(1)]))
    finally:
        sys.setswitchinterval(interval)
    assert sorted(each for run in runs for each in run) == list(range(4 * count))


@ENGINES
def test_a_truth_comes_back_as_a_truth(engine):
    model = rulelang.loads(TEXT, engine=engine)
    for _ in range(2):  # the second call takes the short cut
        assert model["alarm"](5) is True and model["alarm"](1) is False
        assert list(map(repr, model["both"](5))) == ["False", "2.0"]
    assert model["alarm"]({"heat": [1, 5]}).dtype == bool
    latch = model["latch"].start()
    assert [repr(latch.step(heat)) for heat in (1, 5, 1)] == ["False", "False", "True"]
    assert model.evaluate('if alarm(5) then "ring" else "wait"') == "ring"
    assert model["alarm"].start().steps([np.array([5, np.nan])]).columns[0].tolist() == [True, None]


@ENGINES
def test_a_truth_stays_one_through_a_def(engine):
    text = """
    def same(x) = x
    def pick(when, a, b) = if when then same(a) else b
    system s { input u; output p = same(u > 1); output q = pick(true, b: false, a: u > 1); output r = pick(u > 1, u, 0) }
    """
    assert list(map(repr, rulelang.loads(text, engine=engine)["s"](2))) == ["True", "True", "2.0"]


@ENGINES
@pytest.mark.parametrize("name", ["fan", "alarm", "groups"])
def test_an_infinite_input_is_refused(name, engine):
    model = rulelang.loads(TEXT, engine=engine)
    block = model[name]
    block(1.0)
    for call in (block, block.start().step, block.explain, lambda x: block([1, x]), lambda x: block({"heat": [x]})):
        for value in (np.inf, -np.inf):
            with pytest.raises(rulelang.InputError, match="`heat` is infinite"):
                call(value)
    with pytest.raises(rulelang.ModelError, match="`heat` is infinite"):
        model.evaluate(f"{name}(inf)")
    with pytest.raises(rulelang.InputError, match="`heat` is infinite"):
        model["outer"](0)


@ENGINES
def test_a_block_with_no_inputs_takes_so_many_steps(engine):
    model = rulelang.loads("system clock { period: 1; state n = 0; next n = n + 1; output n }", engine=engine)
    session = model["clock"].start()
    assert session.steps([]).columns[0].tolist() == []
    assert session.steps([], 3).columns[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("formula", ["if x > 0 then x else [1, 2, 3]", "either(x, [1, 2, 3])"])
def test_a_choice_between_a_number_and_a_vector_is_a_vector_whether_compiled_or_not(formula):
    model = rulelang.loads(
        f"def either(x, v) = if x <= 0 then abs(v) else x\ndef total(x) = sum({formula})\n"
        "system s { input x; output y = total(x) }"
    )
    assert [model["s"](x) for x in (5, 0)] == [model.evaluate(f"total({x})") for x in (5, 0)] == [15, 6]
    assert model.evaluate("if true then 1 else [1, 2][[7]]") == 1
