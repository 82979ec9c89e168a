"""What a `data` block does with its table, and `rulelang describe`."""

from math import nan

import numpy as np
import pandas
import pytest
from typer.testing import CliRunner

import rulelang
from rulelang.cli import app

ROWS = "rows {\n| x | kind |\n| 1 | a |\n| ? | b |\n| 3 | ? |\n}\n"


def column(settings, name):
    return rulelang.loads(f"data d {{\n{ROWS}{settings}\n}}")["d"][name].tolist()


@pytest.mark.parametrize(
    ("settings", "values"),
    [
        ("column z = y * 2; column y = x - mean(x); ignore: x", [-2, nan, 2]),
        ('column z = if x > 2 then "high" else "low"', ["low", "", "high"]),
        ("column z = if is_missing(x) then 0 else x", [1, 0, 3]),
        ('column z = kind == "a"', ["true", "false", ""]),
        ("column z = 7", [7, 7, 7]),
    ],
)
def test_a_computed_column_invents_no_value(settings, values):
    np.testing.assert_equal(column(settings, "z"), values)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("target: knd", "Did you mean `kind`"),
        ("ignore: y", "no column `y`"),
        ("target: x; ignore: x", "can't be ignored"),
        ("column x in 0..2", r"model:6:3: .*outside 0\.\.2"),
        ("column kind in {a, c}", "model:5:7: .*`b` in column `kind` is not one of"),
        ("column kind { scale: ordinal }", "rising order"),
        ("column kind in {a, b} { scale: ratio }", "can't be `ratio`"),
        ("column kind { scale: ratio }", "not a number"),
        ("column x = 1", "already has"),
        ("column p = q; column q = p", "depends on itself"),
        ("column z = [1, 2]", "2 values for 3 rows"),
        ("column z = 1 / (x - 3)", "infinite in row 3"),
        ('from: "t.csv"', "one source"),
    ],
)
def test_a_wrong_block_is_refused(settings, message):
    with pytest.raises(rulelang.ModelError, match=message):
        column(settings, "x")


def test_not_applicable_is_apart_from_missing():
    text = 'data d { column x { not_applicable: "n/a" }; column k { not_applicable: "n/a" } }'
    table = rulelang.loads(text, data={"d": {"x": [1, "n/a", None], "k": ["a", "n/a", "?"]}})["d"]
    np.testing.assert_equal(table["x"], [1, nan, nan])
    assert (table["x_applies"].tolist(), table["k"].tolist()) == (["yes", "no", "yes"], ["a", "n/a", ""])


@pytest.mark.parametrize(("keep", "how"), [("all", "left"), ("matched", "inner")])
def test_a_join_agrees_with_pandas(keep, how):
    generator = np.random.default_rng(0)
    many = pandas.DataFrame(
        {"k": generator.choice(list("abcde"), 60), "n": generator.integers(0, 4, 60), "v": range(60)}
    )
    one = many.drop_duplicates(["k", "n"]).sample(12, random_state=0).assign(v=range(100, 112))
    text = f"data a {{}}\ndata b {{}}\ndata c {{ from: join(a, b, on: [k, n], keep: {keep}) }}"
    for a, b in ((many, one), (one, many)):
        ours = rulelang.loads(text, data={"a": a, "b": b})["c"]
        theirs = a.merge(b.rename(columns={"v": "b_v"}), how, on=["k", "n"])
        np.testing.assert_equal({name: ours[name].tolist() for name in theirs}, theirs.to_dict("list"))
    with pytest.raises(rulelang.ModelError, match="Both tables have several rows"):
        rulelang.loads(text, data={"a": many, "b": many})


def test_a_frame_keeps_its_types_and_is_copied():
    frame = pandas.DataFrame(
        {
            "x": [1.0, 2.0],
            "n": pandas.array([None, 3], "Int64"),
            "size": pandas.Categorical(["big", None], ["small", "big"], ordered=True),
            "day": pandas.to_datetime(["1970-01-03", None]),
            "ok": [True, False],
        }
    )
    model = rulelang.loads('data d { from: "absent.csv"; target: ok }', data={"d": frame})
    frame.loc[0, "x"] = 9
    values = [each.values.tolist() for each in model["d"].table.columns]
    np.testing.assert_equal(values, [[1, 2], [nan, 3], [1, nan], [2, nan], [1, 0]])
    assert model["d"].table["size"].scale == "ordinal"
    for data, message in (
        ({"e": frame}, "no data block `e`"),
        ({"d": 3}, "DataFrame"),
        ({"d": {"x": [1, "a"]}}, "row 1"),
    ):
        with pytest.raises(rulelang.Error, match=message):
            rulelang.loads("data d { column y = [1, 2] }", data=data)


def test_other_rows_from_python_make_another_model():
    models = [rulelang.loads("data d {}", data={"d": {"x": [each]}}) for each in (1, 1, 2)]
    first, same, other = (each.interpreter.sources.ingredients().tables for each in models)
    assert first == same != other


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_a_sample_is_scikit_learns(name):
    from sklearn import datasets

    theirs = getattr(datasets, f"load_{name}")(**({"scaled": False} if name == "diabetes" else {}))
    table = rulelang.loads(f"data d {{ from: sample({name}) }}")["d"].table
    np.testing.assert_equal(np.transpose([each.values for each in table.features]), theirs.data)
    np.testing.assert_equal(table[table.target].values, theirs.target)


def test_a_data_file_is_among_the_models_files(tmp_path):
    (tmp_path / "t.csv").write_text("x\n1\n")
    (tmp_path / "m.model").write_text('data d { from: "t.csv" }')
    assert tmp_path / "t.csv" in rulelang.load(tmp_path / "m.model").files


def test_describe_keeps_the_digits_of_a_narrow_range(tmp_path):
    (tmp_path / "t.csv").write_text("hertz\n1000000.125\n1000000.5\n")
    assert "1000000.125..1000000.5" in CliRunner().invoke(app, ["describe", str(tmp_path / "t.csv")]).stdout


def test_describe_finds_what_is_wrong(tmp_path):
    rows = [f"{each},{'yellow' if each % 2 else 'green'}" for each in range(12)]
    (tmp_path / "t.csv").write_text("\n".join(["x,colour", *rows, "0,green", "900,yelow", "oops,Green"]))
    result = CliRunner().invoke(app, ["describe", str(tmp_path / "t.csv")])
    assert result.exit_code == 1
    for part in ("0..900", "row 13 repeats row 1", "900 in row 14", "`yelow` for `yellow`"):
        assert part in result.stdout
    assert "t.csv:16: error: `oops`" in result.stderr and "`Green` in column `colour` is read as" in result.stderr
