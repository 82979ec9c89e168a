"""Inputs, outputs and params that are vectors."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from outside import needs
from typer.testing import CliRunner

import rulelang
from rulelang.cli import app

MIXER = """
system mixer {
  input x[3] in 0..5
  input bias
  param gains = [1, 2, 3] in 0..10
  output y = gains * x + bias
  output total = sum(y)
}
"""
SUMMER = """
system summer {
  period: 1
  input u[2]
  param turn = [[0, 1], [1, 0]] in 0..2
  state s = [0, 0]
  output s
  next s = s + dot(turn, u)
}
simulate run { time: 0..2; step: 0.5; r = [1, 2] + t; summer.u = r }
"""


def command(folder, text, verb, *arguments):
    (folder / "m.model").write_text(text)
    result = CliRunner().invoke(app, [verb, str(folder / "m.model"), *map(str, arguments)])
    assert result.exit_code == 0, result.output or result.exception
    return result.stdout


def test_calls_from_python_and_from_models():
    model = rulelang.loads(
        f"""{MIXER}{SUMMER}
system twice {{ copy: mixer(gains: [2, 2, 2]) }}
system outer {{ period: 1; input a; output b = summer(twice([a, a, 1], 0).y[0] * [1, 2]) }}
const both = mixer([[1, 1, 1], [0, 0, 9]], [0, 1]).total
"""
    )
    assert model["mixer"]([1, 1, 9], bias=1).y.tolist() == [2, 3, 16]
    assert model["mixer"](np.eye(3), 0).y.tolist() == np.diag([1, 2, 3]).tolist()
    assert model["both"].tolist() == [6, 18]
    session = model["outer"].start()
    assert [session.step(1).tolist() for _ in range(3)] == [[0, 0], [4, 2], [8, 4]]
    assert "b = [12, 6]" in str(session.explain(1))
    with pytest.raises(rulelang.InputError, match="vector of 3 numbers"):
        model["mixer"]([1, 2], 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("system c { copy: mixer(gains: [1, 2]) }", "must be a vector of 3"),
        ("system c { copy: mixer(gains: [1, 2, 30]) }", "from 0 to 10"),
        ("system c { copy: mixer; input x[2] }", "must have the size"),
        ("system c { input a; output b[3] = [a, a] }", "vector of 3"),
        ("const c = mixer(1, 2)", "vector of 3"),
    ],
)
def test_wrong_sizes_are_refused(text, message):
    with pytest.raises(rulelang.ModelError, match=message):
        rulelang.loads(MIXER + text)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": [1, 2, "a"]}, "`x[2]` must be a number, but is 'a'."),
        ({"x": [[1, 2, 3], [4, "a", 6]]}, "`x[1]` must be a number, but is 'a' in row 1."),
        ({"x": "1,2,3"}, "`x` must be a vector of 3 numbers"),
        ({"x": {1, 2, 3}}, "`x` must be a vector of 3 numbers"),
        ({}, "needs a value for `x`."),
        ({"x[1]": 0}, "needs a value for `x[0]` and `x[2]`."),
    ],
)
def test_a_bad_vector_is_named_by_its_element_and_row(inputs, message):
    with pytest.raises(rulelang.InputError) as caught:
        rulelang.loads(MIXER)["mixer"](bias=0, **inputs)
    assert message in str(caught.value)


def test_a_frame_of_vectors_is_not_paired_with_rows_in_another_order():
    frame = pd.DataFrame({"a": [1, 0], "b": 0, "c": 0, "bias": [10, 20]})
    mixer = rulelang.loads(MIXER, engine="numpy")["mixer"]
    assert mixer(frame[["a", "b", "c"]], frame.bias).total.tolist() == [31, 60]
    with pytest.raises(rulelang.InputError, match="different row labels"):
        mixer(frame[["a", "b", "c"]], frame.bias[::-1])


def test_an_output_may_be_an_input_or_a_part_of_one():
    block = rulelang.loads("system s { input x[2]; output same = x; output first = x[0]; output big = x > 1 }")["s"]
    for _ in range(2):  # The second call may take the short cut.
        assert [np.array(each).tolist() for each in block([1, 2])] == [[1, 2], 1, [False, True]]


def test_computed_columns_keep_their_gaps(tmp_path):
    (tmp_path / "d.csv").write_text("a,b\n8,2\n,3\n1,0\n")
    (tmp_path / "m.model").write_text(f"""{MIXER}
def cube(x, k) = x^3 - k
data d {{
  from: "d.csv"
  column mixed = mixer(bias: b, x: transpose([a, b, b])).total
  column root = solve(cube, 0..9, a)
  column order = argsort(a)
}}
const columns = [d.mixed, d.root, d.order]
""")
    expected = [[21, np.nan, 1], [2, np.nan, 1], [2, 0, 1]]
    np.testing.assert_allclose(rulelang.load(tmp_path / "m.model")["columns"], expected)


def test_a_table_gives_a_vector_in_a_column_for_each_element():
    text = "system s { input x[2]; input k; output y = k * (x[0] - x[1]) }\ndata d {}"
    rows = {"x[1]": [3, 1, 0], "k": [1, 10, 2], "x[0]": [1, 5, 4]}
    assert rulelang.loads(text, data={"d": rows}).evaluate("s(d)[:2]").tolist() == [-2, 40]
    with pytest.raises(rulelang.ModelError, match=r"no column `x\[0\]` or `x\[1\]`"):
        rulelang.loads(text, data={"d": {"x": [1, 2], "k": [3, 4]}}).evaluate("s(d)")


def test_the_shell(tmp_path):
    assert (
        command(tmp_path, MIXER, "run", "x=[1,2,3]", "bias=0", "--set", "gains=[2,2,2]")
        == "y = [2, 4, 6]\ntotal = 12\n"
    )
    assert "[1, 4, 9]" in command(tmp_path, MIXER, "run", "x=[1,2,3]", "bias=0", "--explain")
    assert "14" in command(tmp_path, MIXER, "run", "x=[1,2,3]", "bias=0", "--explain", "--json")
    (tmp_path / "in.csv").write_text("x[0],x[1],x[2],bias\n1,2,3,0\n")
    answers = command(tmp_path, MIXER, "run", "--data", tmp_path / "in.csv")
    assert answers.splitlines() == ["x[0],x[1],x[2],bias,y[0],y[1],y[2],total", "1,2,3,0,1,4,9,14"]


def test_a_simulation_holds_and_records_vectors(tmp_path):
    assert rulelang.loads(SUMMER)["run"].summer.s.tolist() == [[0, 0], [0, 0], [2, 1], [2, 1], [5, 3]]
    command(tmp_path, SUMMER, "run", "--out", tmp_path / "out.csv")
    assert (
        (tmp_path / "out.csv").read_text().startswith("t,r[0],r[1],summer.u[0],summer.u[1],summer.s[0],summer.s[1]\n")
    )


def test_tuning_adjusts_and_saves_each_element(tmp_path):
    text = f"""{MIXER}
simulate run {{ time: 0..1; step: 1; r = [1, 1, 1] * t; mixer.x = r; mixer.bias = 0 }}
tune best {{ adjust: mixer.gains; minimize: sum((run.mixer.y[1] - [4, 5, 6] * run.r[1])^2) }}
"""
    command(tmp_path, text, "run", "--save", tmp_path / "saved.model")
    assert rulelang.load(tmp_path / "saved.model")["mixer"]([1, 1, 1], 0).y == pytest.approx([4, 5, 6], abs=0.05)


@pytest.mark.parametrize("options", [[], ["--float"]])
def test_c_has_array_members(tmp_path, options):
    needs("gcc")
    command(tmp_path, MIXER, "convert", tmp_path / "m.c", "--self-test", *options)
    assert " x[3];" in (tmp_path / "m.h").read_text()
    subprocess.run(["gcc", "-Wall", "-Werror", "m.c", "-lm", "-o", "m"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "m"], check=True)
