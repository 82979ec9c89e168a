"""What a data block says of its rows must reach every block that learns from them, or scores them."""

import numpy as np
import pytest
from scipy.signal import lfilter

import rulelang
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning.splits import inner_folds
from rulelang.stdlib.learning.transforms import words_in

X = np.random.default_rng(0).random(24)
ROWS = {"x": X, "Y": 3 * X + 1, "w": 1 + X[::-1]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Oil_leak, 3rd", {"oil", "leak", "rd"}),
        ("तेल, हिन्दी।", {"तेल", "हिन्दी"}),
        ("De\u0301ja\u0300 d\u00e9j\u00e0", {"d\u00e9j\u00e0"}),
        ("รั่วมา", {"รั่วมา", "รั่ว", "วม", "มา"}),
        ("泵漏油。", {"泵漏油", "泵漏", "漏油"}),
    ],
)
def test_a_word_keeps_its_marks(text, words):
    assert words_in(text) == words


def test_a_learners_own_folds_are_stretches_of_a_log():
    times = np.random.default_rng(0).permutation(60).astype(float)
    table = Table((Column("y", times),), "y", times=Column("t", times), is_timed=True)
    assert inner_folds(table, 5, np.random.default_rng(0)).tolist() == (times // 4 % 5).tolist()


def test_a_tree_does_not_learn_a_logs_drift():
    a, b, y = lfilter([1], [1, -0.99], np.random.default_rng(0).normal(size=(3, 600)))
    text = "data d { target: y; %s }\ntree t { learn: d }"
    log = {"d": {"n": np.arange(600.0), "a": a, "b": b, "y": y}}
    timed, shuffled = (rulelang.loads(text % x, data=log).evaluate("t.leaves") for x in ("time: n", "ignore: n"))
    assert timed < shuffled / 2


def test_a_forest_with_computed_inputs_can_be_saved(tmp_path):
    text = "data d { target: Y; time: w; column z = x - lag(x) }\nforest f { learn: d; trees: 2 }"
    model = rulelang.loads(text, data={"d": ROWS})
    model.save(tmp_path / "f.model")
    assert rulelang.load(tmp_path / "f.model")["f"](x=X).tolist() == model["f"](x=X).tolist()


def test_a_join_keeps_the_time_and_group_of_either_side():
    log = {"k": [1, 2, 3, 4], "t": [2, 1, 1, 2], "run": list("aabb"), "y": [0.1, 0.2, 0.3, 0.4]}
    for sides in ("log, more", "more, log"):
        text = (
            f"data log {{ time: t; group: run }}\ndata more {{}}\ndata d {{ from: join({sides}); column z = lag(x) }}"
        )
        table = rulelang.loads(text, data={"log": log, "more": {"k": [1, 2, 3, 4], "x": [5, 6, 7, 8]}})["d"].table
        assert [each.name for each in table.keys] == ["t", "run"]
        assert sorted(each.name for each in table.columns) == ["k", "x", "y", "z"]
        np.testing.assert_array_equal(table["z"].values, [np.nan, 6, np.nan, 7])


def test_rows_that_were_not_learned_from_have_a_cluster():
    text = "data d {}\nkmeans g { learn: d; k: 2; weight: x != 2 }"
    assert rulelang.loads(text, data={"d": {"x": [1, 2, 9, 1.5]}}).evaluate("g.clusters").tolist() == [0, 0, 1, 0]


def test_rows_in_a_model_follow_its_decimal_mark():
    model = rulelang.loads("data d { decimal: comma\n rows {\n| x |\n| 1.234 |\n| 1,234 |\n}\n}")
    assert model["d"].table["x"].values.tolist() == [1234, 1.234]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "data e { from: d; column z = 2 * Y }\ndata f { from: e; target: y }\ntree t { learn: f }",
            "computed from `y`",
        ),
        ("data e { from: d; column z = 2 * Y }\nkmeans g { learn: e; k: 2 }\nevaluate s { models: g }", "from `Y`"),
        ("kmeans g { learn: d; k: 2; weight: balanced }", "is for classes"),
        ("tree t { learn: d; weight: w }\ndata e { from: d; ignore: w }\nbag b { of: t; learn: e }", "called `w`"),
        ("data e { header: none\n rows {\n| 1 |\n| 2 |\n}\n}", "`header` is for reading a file"),
        (
            "data e { from: d; column z = lag(x) }\ntree t { input z; output Y; always -> 1 }\nevaluate s { models: t; by: test(e) }",
            "`z` is missing in 1 row",
        ),
    ],
)
def test_what_would_mislead_is_refused(text, message):
    with pytest.raises(rulelang.ModelError, match=message):
        rulelang.loads("data d { target: Y }\n" + text, data={"d": ROWS})
