import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulelang
from rulelang.runtime.calls import Session

TIPPER = Path(__file__).parents[1] / "models/tipper.model"
LINE = """
const slope = 2
fuzzy line {
  input x in 0..10 { low = rectangle(0, 4); high = rectangle(6, 10) }
  input `größe` in 0..1 { outside: error }
  output count { up = slope * x; down = -1 / (x - 7) }
  output held { same = x; default: previous }
  if x is low then count is up and held is same
  if x is high then count is down
}
"""


@pytest.fixture(scope="module", params=["native", "numpy"])
def tipper(request):
    return rulelang.load(TIPPER, engine=request.param).main


@pytest.fixture(scope="module", params=["native", "numpy"])
def line(request):
    return rulelang.loads(LINE, engine=request.param)["line"]


@pytest.mark.parametrize("default", ["previous", "previous, 0.5"])
@pytest.mark.parametrize("share", [0.0, 0.1, 0.9])
def test_a_long_batch_remembers_as_single_steps_do(default, share):
    block = rulelang.loads(LINE.replace("previous", default))["line"]
    random, session = np.random.default_rng(0), block.start()
    xs = np.where(random.random(300) < share, random.choice([5, 7, 8], 300), random.uniform(0, 4, 300))
    xs[0], held, expected = 8, 0.5 if "," in default else np.nan, []
    for x in xs:  # At 5 and at 7 `count` has no answer, so the whole row fails.
        held = x if x <= 4 else held
        expected.append(np.nan if x in (5, 7) else held)
    answers = Session(block).steps([xs, np.zeros(300)])
    assert answers.columns[1] == pytest.approx(expected, nan_ok=True)
    assert answers.failed.tolist() == np.flatnonzero(np.isnan(expected)).tolist()
    assert session.steps([xs, np.zeros(300)]).columns[1] == pytest.approx(expected, nan_ok=True)
    assert session.step(8, 0).held == pytest.approx(held)


def test_floats_in_and_out(tipper):
    answers = [tipper(service=3, food=8), tipper(3.0, food=np.float32(8)), tipper(food=8, service=3), tipper(3, 8)]
    assert answers == pytest.approx([18.00589052] * 4, abs=1e-8)
    assert {type(answer) for answer in answers} == {float}
    assert (tipper.inputs, tipper.outputs) == (("service", "food"), ("tip",))


def test_arrays_and_tables_give_what_single_calls_do(tipper):
    service, food = np.random.default_rng(0).uniform(-1, 11, (2, 6))
    wanted = [tipper(*row) for row in zip(service, food, strict=True)]
    frame = pd.DataFrame({"note": "text", "food": food, "service": service})
    for answer in (tipper(service, food), tipper(frame), tipper(service=list(service), food=frame.food)):
        assert answer == pytest.approx(wanted, abs=1e-12)
    assert tipper(service[:, None], food).diagonal() == pytest.approx(wanted, abs=1e-12)
    assert tipper([], []).shape == (0,)


def test_threads_do_not_disturb_each_other(tipper):
    scores = np.linspace(0, 10, 200)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(rulelang.load(TIPPER).main, scores, scores[::-1]))
    assert answers == pytest.approx(tipper(scores, scores[::-1]), abs=1e-12)


@pytest.mark.parametrize(
    ("inputs", "name"),
    [
        ({"service": 1}, "food"),
        ({"service": 1, "food": 2, "fod": 2}, "fod"),
        ({"service": float("nan"), "food": 2}, "service"),
        ({"service": None, "food": 2}, "service"),
        ({"service": "3", "food": 2}, "service"),
        ({"service": 1j, "food": 2}, "service"),
        ({"service": 1, "food": np.ma.masked_array([1, 2], [0, 1])}, "food"),
        ({"service": 1, "food": pd.array([1, None], dtype="Int64")}, "food"),
    ],
)
def test_a_bad_input_is_named(tipper, inputs, name):
    with pytest.raises(rulelang.InputError, match=name) as caught:
        tipper(**inputs)
    assert caught.value.names == (name,)


def test_several_outputs_are_a_tuple_with_names(line):
    for result in (line(3, größe=0), line(3, 0), pickle.loads(pickle.dumps(line(3, 0)))):
        assert result == (6, 3) == (result.count, result["held"])


def test_errors_name_the_cause_and_the_rows(line):
    with pytest.raises(rulelang.NoRuleFired, match=r"`count` \(x = 5, größe = 0\)") as caught:
        line([1, 5, 2, 5.5], 0)
    assert (caught.value.names, caught.value.rows) == (("count",), (1, 3))
    with pytest.raises(rulelang.InputError, match="outside 0..1"):
        line(1, 2)
    with pytest.raises(rulelang.CallError, match="`count` is not a finite number"):
        line(7, 0)


def test_a_session_keeps_its_state_through_a_bad_step(line):
    session = line.start()
    assert session.step(3, 0).held == 3
    with pytest.raises(rulelang.InputError):
        session.step(2, 9)
    assert session.step(x=8, größe=0) == (-1, 3)
    session.reset()
    for fresh in (session.step, line):
        with pytest.raises(rulelang.NoRuleFired, match="held"):
            fresh(8, 0)


def test_constants_can_be_set():
    assert rulelang.loads(LINE, set={"slope": 5}).main(3, 0).count == 15
    with pytest.raises(rulelang.ModelError, match="Did you mean `slope`"):
        rulelang.loads(LINE, set={"slop": 5})


def test_a_result_is_the_callers_own():
    model = rulelang.loads("const v = [1, 2]")
    model["v"][0] = model.evaluate("v")[1] = 9
    assert model.evaluate("sum(v)") == 3


def test_externs_are_bound_by_the_host():
    text = "extern cost(x)\nconst price = cost([1, 2]) + 1"
    assert rulelang.loads(text, functions={"cost": sum})["price"] == 4
    with pytest.raises(rulelang.ModelError, match="Nothing is bound"):
        rulelang.loads(text)["price"]
    with pytest.raises(rulelang.ModelError, match="raised ZeroDivisionError"):
        rulelang.loads(text, functions={"cost": lambda x: 1 / 0})["price"]


def test_everything_raised_is_ours():
    model = rulelang.loads("const a = 1")
    for wrong in (
        lambda: model["b"],
        lambda: model.main,
        lambda: model.evaluate("a +"),
        lambda: rulelang.load("absent"),
    ):
        with pytest.raises(rulelang.Error):
            wrong()
    assert model.evaluate("a + 1") == 2


def test_a_row_of_a_frame_gives_its_values_by_name(tipper):
    frame = pd.DataFrame({"food": [2, 8], "bill": [30, 60], "service": [1, 3]})
    assert frame.apply(tipper, axis=1).tolist() == pytest.approx([tipper(1, 2), tipper(3, 8)])


def test_a_frame_of_one_column_is_that_column(tipper):
    frame = pd.DataFrame({"food": [2, 8], "service": [1, 3]})
    assert tipper(frame[["service"]], frame["food"]).tolist() == pytest.approx([tipper(1, 2), tipper(3, 8)])
    with pytest.raises(rulelang.InputError, match="one column"):
        tipper(service=frame, food=8)


def test_series_in_different_orders_are_refused(tipper):
    frame = pd.DataFrame({"food": [8, 2], "service": [1, 3]})
    with pytest.raises(rulelang.InputError, match="different row labels"):
        tipper(frame["service"], frame["food"].sort_values())


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: rulelang.load(None),
        lambda: rulelang.loads(b"const a = 1"),
        lambda: rulelang.loads("const a = [1]", set={"a": [1, [2]]}),
        lambda: rulelang.loads("const a = [1]", set={"a": [1, "2"]}),
        lambda: rulelang.loads("").evaluate(3),
        lambda: rulelang.loads("")[0],
        lambda: rulelang.loads(LINE, engine="numpy").main(1, 0)["cuont"],
    ],
)
def test_misuse_raises_our_own_error(misuse):
    with pytest.raises(rulelang.Error):
        misuse()


def test_numpy_values_can_be_set():
    model = rulelang.loads("const a = 1; const b = [1]", set={"a": np.int8(2), "b": [np.float32(0.5), 3]})
    assert model.evaluate("a * b").tolist() == [1, 6]
