import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import rulelang
from rulelang.cli import app
from rulelang.errors import ModelError
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.fuzzy.learning import systems
from rulelang.stdlib.fuzzy.learning.anfis import RuleGrid
from rulelang.stdlib.fuzzy.learning.formulas import Consequents
from rulelang.stdlib.fuzzy.learning.systems import FuzzyExamples
from rulelang.stdlib.fuzzy.learning.wang_mendel import WangMendel

SORTER = """fuzzy sorter {
  input size in 0..10 { default: 8; partition: small, large }
  input colour in {red, "m²"} { default: red }
  output bin in {keep, scrap}
  if size is large and colour is red then bin is keep
  if size is small then bin is scrap
  if colour is m2 then bin is scrap with 0.5
}
"""


def loads(text):
    return rulelang.loads(text, engine="numpy")


@pytest.fixture
def rows(tmp_path, monkeypatch):
    generator = np.random.default_rng(0)
    a, b = generator.uniform(-1, 1, (2, 240))
    colour = generator.choice(["red", "dark blue", "if"], 240)
    amount = 2 * a**2 + b + 2 * (colour == "if")
    frame = pd.DataFrame({"a": a, "b c": b, "same": 7.5, "colour": colour, "amount": amount})
    frame["kind"] = np.where(amount > 1.3, "very", "1 m²")
    frame.loc[::40, "b c"], frame.loc[5::50, "colour"] = np.nan, None
    monkeypatch.chdir(tmp_path)
    frame[:180].to_csv("rows.csv", index=False)
    return frame[180:].reset_index(drop=True)


@pytest.mark.parametrize(
    ("algorithm", "target"),
    [(each, target) for each in ("evolve", "wang_mendel", "cmeans", "tree") for target in ("kind", "amount")]
    + [("anfis", "amount")],
)
def test_it_learns_and_saves_as_a_plain_block_with_the_same_answers(rows, algorithm, target):
    other = {"kind": "amount", "amount": "kind"}[target]
    model = loads(
        f'data d {{ from: "rows.csv"; target: {target}; ignore: {other} }}\n'
        f"fuzzy f {{ learn: d; algorithm: {algorithm} }}"
    )
    model.save("saved.model")
    saved = rulelang.load("saved.model", engine="numpy")
    assert type(saved["f"].value).__name__ == "FuzzyBlock"
    answers = np.asarray(model["f"](rows))
    if target == "kind":
        assert np.mean(answers == rows.kind) > 0.8
        assert list(saved["f"](rows)) == list(answers)
    else:
        assert np.std(answers - rows.amount) < 0.5 * rows.amount.std()
    odd = pd.concat([rows, pd.DataFrame({"a": [1e9, np.nan], "b c": -50, "same": 0, "colour": ["?", None]})])
    name = "f.probabilities" if target == "kind" else "f"
    learned, written = (np.array(each.evaluate(name)(odd), float) for each in (model, saved))
    assert np.isfinite(learned).all()
    assert written == pytest.approx(learned, abs=1e-12)


def test_wang_mendel_keeps_the_stronger_of_two_proposals():
    model = loads("""
        data d { target: y; column x = [0, 0.2, 0.9, 2]; column y = [0.5, 4.5, 8.5, 4.5] }
        fuzzy f { learn: d; algorithm: wang_mendel; terms: 3 }""")
    assert model["f"](np.array([0, 0.5, 1, 2])) == pytest.approx([0.5, 4.5, 8.5, 4.5])


def test_a_tree_threshold_is_half_way_between_the_classes():
    model = loads("""
        data d { target: y; column x = [0, 0, 0, 2, 2, 2]; column y = ["a", "a", "a", "b", "b", "b"] }
        fuzzy f { learn: d; algorithm: tree; softness: 0.5 }""")
    assert [model.evaluate(f"f.probabilities({x}).b") for x in (0.5, 1, 1.25)] == pytest.approx([0, 0.5, 0.75])


def test_the_anfis_gradient_matches_differences():
    generator = np.random.default_rng(1)
    columns = tuple(Column(name, generator.normal(size=30), "ratio", None) for name in "aby")
    formulas = Consequents(FuzzyExamples(Table(columns, "y")))
    grid = RuleGrid(formulas, formulas.examples.inputs, np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), 2)
    shapes, coefficients = generator.uniform(-1, 1, (2, 2, 2)), generator.normal(size=(4, 3))

    def error(shapes):
        answers = (grid.shares(shapes) * (formulas.regressors @ coefficients.T)).sum(axis=1)
        return ((answers - formulas.target) ** 2).sum() / 2

    differences = [
        (error(shapes + step) - error(shapes - step)) / 2e-6 for step in 1e-6 * np.eye(8).reshape(8, 2, 2, 2)
    ]
    assert grid.gradient(shapes, coefficients).ravel() == pytest.approx(differences, abs=1e-6)


@pytest.mark.parametrize("algorithm", ["evolve", "wang_mendel", "anfis", "cmeans", "tree"])
def test_rows_that_never_vary_give_their_own_value(algorithm, tmp_path):
    model = loads(
        "data d { target: y; column x = [1.5, 1.5]; column y = [2.5, 2.5] }\n"
        f"fuzzy f {{ learn: d; algorithm: {algorithm} }}"
    )
    model.save(tmp_path / "saved.model")
    assert rulelang.load(tmp_path / "saved.model", engine="numpy")["f"](9) == pytest.approx(2.5)


def test_the_strongest_label_wins():
    model = loads(SORTER)
    assert [model["sorter"](*each) for each in [(6, "red"), (4, "red"), (9, "m²"), (np.nan, "green")]] == [
        "keep",
        "scrap",
        "scrap",
        "keep",
    ]
    assert model.evaluate('sorter.probabilities(6, "red").keep') == pytest.approx(0.6)


def test_tune_refines_a_block_with_labels(tmp_path):
    model = loads(
        SORTER
        + """tune t {
          adjust: sorter.weights, sorter.rules
          maximize: sorter.probabilities(4, "red").keep
          evaluations: 200
        }"""
    )
    model.save(tmp_path / "tuned.model")
    assert rulelang.load(tmp_path / "tuned.model", engine="numpy")["sorter"](4, "red") == "keep"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SORTER.replace("default: red", "default: blue"), "`colour` has no label `blue`"),
        (SORTER.replace("with 0.5", "with colour"), "only a rule's condition can read it"),
        (SORTER.replace("bin is keep", "bin is very keep"), "a label has none"),
        (SORTER.replace("scrap}", "scrap} { default: 1 }"), "its default can't be a number"),
        ("fuzzy f { algorithm: anfis }", "has no `learn:`"),
        ("fuzzy f { learn: d; algorithm: anfis }", "`anfis` predicts numbers"),
        ("fuzzy f { learn: d; clusters: 2 }", "not a setting of `algorithm: evolve`"),
        ("fuzzy f { learn: d; prepare: normalize }", "can only drop rows"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(ModelError, match=message):
        loads('data d { target: y; column x = [0.5, 1]; column y = ["a", "b"] }\n' + text)


@pytest.mark.parametrize("suffix", ["fcl", "fis", "fll"])
def test_other_formats_refuse_labels(tmp_path, suffix):
    (tmp_path / "a.model").write_text(SORTER.replace("default: 8; ", ""), encoding="utf-8")
    result = CliRunner().invoke(app, ["convert", str(tmp_path / "a.model"), str(tmp_path / f"a.{suffix}")])
    assert "`colour` has labels" in result.output + str(result.exception)
    assert not (tmp_path / f"a.{suffix}").exists()


def test_a_written_block_does_not_load_the_learners():
    code = "import sys, rulelang.blocks.fuzzy; print([each for each in sys.modules if 'learning' in each])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("labels", [None, ("a", "b", "c")])
def test_a_long_table_gets_the_answers_of_its_parts(labels, monkeypatch):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(3, 200))
    target = Column.of_labels("y", generator.choice(labels, 200).tolist()) if labels else Column("y", x.sum(axis=0))
    table = Table((*map(Column, "uvw", x), target), target="y")
    predictor = WangMendel(max_rules=10).fit(table, generator)  # With so few, most rows need the nearest rule.
    expected = predictor.predict_table(table)
    monkeypatch.setattr(systems, "CELLS_AT_ONCE", 100)
    assert predictor.predict_table(table) == pytest.approx(expected, abs=1e-12)
    monkeypatch.setattr(systems, "ROWS_WORTH_COMPILING", 100)
    assert predictor.predict_table(table) == pytest.approx(expected, abs=1e-12)
