"""Every written predictor keeps to the ranges that it declares."""

import pytest

import rulelang

DOUBLE = "layer y = dense(1, linear, weights: [[2]])"
NEAREST = "k: 1; cases: [[0], [10], [30]]; answers: [0, 20, 60]"


@pytest.mark.parametrize(
    ("block", "answers"),
    [
        (f"network m {{ input x in 0..10; {DOUBLE} }}", [0, 8, 20]),
        (f"network m {{ input x; output y in 1..9; {DOUBLE} }}", [1, 8, 9]),
        (f"network m {{ input x in 0..10; prepare: normalize(x, low: [0], high: [4]); {DOUBLE} }}", [0, 2, 5]),
        (f"knn m {{ input x in 0..10; output y; {NEAREST} }}", [0, 0, 20]),
        ("kmeans m { input x in 0..10; centres: [[0], [10], [30]] }", [0, 0, 1]),
        (f"vote m {{ input x; output y; network n {{ input x in 0..10; {DOUBLE} }} }}", [0, 8, 20]),
    ],
)
def test_declared_ranges_clamp(block, answers):
    model = rulelang.loads(block, engine="numpy")
    assert [model.evaluate(f"m({x})") for x in (-5, 4, 99)] == answers
    assert model.evaluate("m([-5, 4, 99])").tolist() == answers


def test_a_code_for_a_gap_is_not_clamped():
    block = "input x in 0..10 { missing: -999 }; missing: allowed; prepare: impute(x, values: [3])"
    model = rulelang.loads(f"network m {{ {block}; {DOUBLE} }}", engine="numpy")
    assert model.evaluate("m([-999, -998])").tolist() == [6, 0]
