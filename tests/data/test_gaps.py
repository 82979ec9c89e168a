import numpy as np
import pandas as pd
import pytest

import rulelang

nan = np.nan
ROWS = {"x": [10, 20, nan, 40, 50], "y": [nan, 1, 2, 3, 4], "c": ["a", None, "b", "a", "b"]}
AROUND = """
def before(v) = concat(nan, v[:-1])
def is_high(v) = v > 15
network delay { input u; missing: allowed; prepare: impute(u, values: [0])
  layer h = recurrent(2, linear, weights: [[1], [0]], feedback: [[0, 0], [1, 0]]); layer v = dense(1, linear, weights: [[0, 1]]) }
system twice { input u; output v = 2 * u; output big = u > 15 }
"""


def column(formula, rows=ROWS):
    return rulelang.loads(f"{AROUND}data d {{ column z = {formula} }}", data={"d": rows})["d"]["z"]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("concat(nan, x[:-1])", [nan, 10, 20, nan, 40]),
        ("before(x) + y", [nan, 11, 22, nan, 44]),
        ("concat(x[1:], nan)", [20, nan, 40, 50, nan]),
        ("concat(0, diff(x))", [0, 10, nan, nan, 10]),
        ("x[::-1]", [50, 40, nan, 20, 10]),
        ("x[y]", [nan, 20, nan, 40, 50]),
        ("x - x[3]", [-30, -20, nan, 0, 10]),
        ("x + linspace(0, 4, len(x))", [10, 21, nan, 43, 54]),
        ("cumsum(x)", [10, 30, nan, 70, 120]),
        ("cummax(-abs(x - 35))", [-25, -15, nan, -5, -5]),
        ("y + mean(x)", [nan, 31, 32, 33, 34]),
        ("y + argmax(x)", [nan, 5, 6, 7, 8]),
        ('y + mean(x[c == "a"])', [nan, 26, 27, 28, 29]),
        ("mean(x > 15) + 0 * y", [nan, 0.75, 0.75, 0.75, 0.75]),
        ("x ^ 0", [1, 1, nan, 1, 1]),
        ("if is_missing(x) then mean(x) else x", [10, 20, 30, 40, 50]),
        ("if before(x) > 15 then 1 else 0", [nan, 0, 1, nan, 1]),
        ("before(is_high(x))", [nan, 0, 1, nan, 1]),
        ("twice(before(x)).v", [nan, 20, 40, nan, 80]),
        ("delay(x)", [0, 10, nan, 0, 40]),
        ("twice(x * nan).v", [nan] * 5),
        ("twice(x).big", ["false", "true", "", "true", "true"]),
        ("not is_high(x)", ["true", "false", "", "false", "false"]),
        ("(x > 15)[::-1]", ["true", "true", "", "true", "false"]),
        ("x > 15 and y > 2", ["false", "false", "false", "true", "true"]),
        ("x > 45 or y > 2", ["", "false", "", "true", "true"]),
        ('if c in ["a"] then "first" else c', ["first", "", "b", "first", "b"]),
    ],
)
def test_rows_keep_their_places_across_a_gap(formula, expected):
    np.testing.assert_array_equal(column(formula), expected)


def test_lags_agree_with_pandas():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.random((200, 2)), columns=["x", "y"]).mask(generator.random((200, 2)) < 0.2)
    expected = frame.x.shift(2) - frame.y.diff() + frame.y.cumsum() / frame.x.std()
    found = column("before(before(x)) - concat(nan, diff(y)) + cumsum(y) / std(x)", frame)
    np.testing.assert_allclose(found, expected)
