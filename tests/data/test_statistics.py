"""A statistic in a computed column comes from the training rows alone. pandas gives the expected values."""

import pickle
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rulelang
from rulelang.errors import ModelError
from rulelang.stdlib.learning.refitting import refitted

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RANDOM.normal(size=30) + np.arange(30) / 3, "g": RANDOM.choice(["a", "b"], 30)})
FRAME["y"] = FRAME.x + RANDOM.normal(size=30)
X, TRAINING = FRAME.x, np.arange(30) % 5 < 3
HIGH = "data d { target: y; ignore: x, g; column high = x > median(x) }\ntree m { learn: d }\n"


def load(text):
    return rulelang.loads(text, data={"d": FRAME}, engine="numpy")


def answers(rows, test):
    """Those of any model that has only `high`: the mean on each side of the median."""
    return (test.x > rows.x.median()).map(rows.y.groupby(rows.x > rows.x.median()).mean()).to_numpy()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("scaled(x)", lambda t: (X - t.x.mean()) / t.x.std()),
        ("2 * lag(centred, 1)", lambda t: 2 * (X - t.x.mean()).shift()),
        ("x - sum(x) / len(x) - x[29]", lambda t: X - t.x.mean() - X[29]),
        ("x - sort(x)[floor(len(x) / 3)]", lambda t: X - np.sort(t.x)[len(t) // 3]),
        ('x - max(x[g == "a"])', lambda t: X - t.x[t.g == "a"].max()),
        ("x - [mean(x[g == k]) for k in g]", lambda t: X - FRAME.g.map(t.groupby("g").x.mean())),
        ("cumsum(ones(len(x))) * min(x)", lambda t: np.arange(1, 31) * t.x.min()),
    ],
)
def test_a_statistic_is_of_the_training_rows(formula, expected):
    model = load(
        "def scaled(v) = (v - mean(v)) / std(v)\ndata d { column centred = x - mean(x) }\n"
        f"data e {{ from: d; column z = {formula} }}\ndata later {{ from: e; where: x > 2 }}"
    )
    assert_allclose(model.evaluate("e.z"), expected(FRAME))
    table, kept = model["e"].table, (X > 2).to_numpy()
    assert_allclose(refitted(table, TRAINING)["z"].values, expected(FRAME[TRAINING]))
    assert_allclose(pickle.loads(pickle.dumps(table))["z"].values, expected(FRAME))
    found = refitted(model["later"].table, TRAINING[kept])["z"].values
    assert_allclose(found, np.asarray(expected(FRAME[TRAINING & kept]))[kept])


def test_folds_take_no_statistic_from_their_test_rows():
    model = load(HIGH + "evaluate s { models: m; by: folds(3); order: written }")
    tests = [np.arange(30) // 10 == each for each in range(3)]
    expected = np.concatenate([answers(FRAME[~each], FRAME[each]) for each in tests])
    assert model["s"]["m"].rmse == pytest.approx(np.sqrt(np.mean((expected - FRAME.y) ** 2)))


def test_a_block_keeps_the_statistic_of_its_own_rows(tmp_path):
    split = "data early { from: d; where: x < 6 }\ndata late { from: d; where: x >= 6 }\n"
    model = load(HIGH.replace("learn: d", "learn: early") + split + "evaluate s { models: m; by: test(late) }")
    early, late = FRAME[X < 6], FRAME[X >= 6]
    assert model["s"]["m"].rmse == pytest.approx(np.sqrt(np.mean((answers(early, late) - late.y) ** 2)))
    assert_allclose(model.evaluate("m(d)"), answers(early, FRAME))
    model.save(path := tmp_path / "saved.model")
    assert f"x > {early.x.median()}" in path.read_text()


def test_both_sides_of_a_join_are_refitted_but_never_the_target():
    model = load(
        "data d { column key = indexes(len(x)); column z = x - mean(x); column top = x > median(x); target: top }\n"
        "data e { from: d; where: key > 0 }\ndata j { from: join(d, e, on: key, keep: all) }"
    )
    table = refitted(model["j"].table, TRAINING)
    assert_allclose(table["z"].values, X - X[TRAINING].mean())
    assert_allclose(table["e_z"].values, (X - X[TRAINING][1:].mean()).where(X.index > 0))
    assert_allclose(table["top"].values, X.median() < X)


def test_a_statistic_that_the_training_rows_lack_is_refused():
    with pytest.raises(ModelError, match="has no value in the rows that are learned from"):
        load(
            'data d { target: y; column z = x - mean(x[g == "a"]) }\n'
            'data b { from: d; where: g == "b" }\ntree m { learn: b }'
        )


def with_inputs(columns):
    sums = 'const sums = [sum(d.y[d.g == k]) for k in ["a", "b"]]\ndef total(v, by) = [sum(v[by == k]) for k in by]\n'
    return load(f"data d {{}}\n{sums}data e {{ from: d; {columns} }}\ntree m {{ learn: e }}")


@pytest.mark.parametrize(
    "columns",
    [
        "target: y; column z = lag([max(y[g == k]) for k in g])",
        "target: y; column before = lag(y); column z = total(before, g)",
        "target: y; column z = lag(cumsum(y - mean(y)))",
        "target: y; column z = lag(interpolate(x, indexes(len(y)), y))",
        "target: y; column z = [mean(d.y[d.g == k]) for k in g]",
        'target: y; column z = sums[if g == "a" then 0 else 1]',
        "target: t; ignore: y; column t = y - total(y, g); column z = lag(t)",
        "target: t; column t = concat(x[1:], [0]); column z = x[argsort(x)]",
    ],
)
def test_an_input_that_gets_its_own_answer_by_way_of_other_rows_is_refused(columns):
    with pytest.raises(ModelError, match=r"The input `z` is computed from(?s:.*)may read later rows"):
        with_inputs(columns)


@pytest.mark.parametrize(
    "columns",
    [
        "target: y; column z = lag(cumsum(y)) / (1 + indexes(len(y)))",
        "target: y; column z = [2 * v for v in lag(y)]",
        "target: t; ignore: y; column t = interpolate(y, [0, 9], [0, 5]); column z = lag(t)",
        "target: y; column z = lag(membership(ramp(0, 9), y))",
        "target: t; ignore: y; column t = y - mean(y); column z = lag(t)",
        "target: t; ignore: y; column t = y - total(y, g); column z = x - total(x, g)",
    ],
)
def test_earlier_answers_and_statistics_of_inputs_may_be_inputs(columns):
    assert with_inputs(columns)["m"].inputs


@pytest.mark.parametrize(("source", "is_leak"), [("d", True), ("old", False)])
@pytest.mark.parametrize("sides", ["d, means", "means, d"])
def test_a_joined_table_of_mean_answers_must_come_from_other_rows(source, is_leak, sides):
    text = f"""data d {{}}; data old {{}}
        data means {{ column g = ["a", "b"]; column z = [mean({source}.y[{source}.g == k]) for k in g] }}
        data both {{ from: join({sides}); target: y }}; tree m {{ learn: both }}"""
    with pytest.raises(ModelError, match="`z` is computed from `y`") if is_leak else nullcontext():
        assert (
            "z"
            in rulelang.loads(text, data={"d": FRAME[:20], "old": FRAME[20:].reset_index(drop=True)}, engine="numpy")[
                "m"
            ].inputs
        )
