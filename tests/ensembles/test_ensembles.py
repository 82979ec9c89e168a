import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

import rulelang
from rulelang.cli import app
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning.ensembles.forest_learner import RandomForest

DATA = 'data d { from: "rows.csv"; target: y }\ndata numbers { from: "rows.csv"; target: a }\n'


@pytest.fixture
def rows(tmp_path, monkeypatch):
    generator = np.random.default_rng(0)
    a, b, noise = generator.normal(size=(3, 60)).round(6)  # short, so that every reader gets the same numbers
    colour = generator.choice(["red", "dark blue", "green", None], 60)
    colour[7] = "rare"
    y = np.array(["low", "middle", "high"])[np.digitize(a + b + (colour == "red") + noise / 2, [-0.5, 0.8])]
    pd.DataFrame({"a": a, "b": np.where(b > 1, np.nan, b), "colour": colour, "y": y}).to_csv(
        tmp_path / "rows.csv", index=False
    )
    monkeypatch.chdir(tmp_path)
    return pd.read_csv("rows.csv")


def load(text):
    with open("m.model", "w") as file:
        file.write(DATA + text)
    return rulelang.load("m.model")


def table_of(x, y, labels=None):
    columns = [Column(f"x{place}", each) for place, each in enumerate(x.T)]
    return Table((*columns, Column("y", y.astype(float), "nominal" if labels else "ratio", labels)), "y")


@pytest.mark.parametrize("labels", [("a", "b"), None])
def test_a_lifted_forest_gives_scikit_learns_answers_even_at_its_thresholds(labels):
    generator = np.random.default_rng(1)
    x = generator.normal(size=(100, 3))
    y = x[:, 0] * x[:, 1] > 0 if labels else x[:, 0] * x[:, 1]
    x[generator.random(x.shape) < 0.1] = np.nan
    ours = RandomForest(25).fit(table_of(x, y, labels), np.random.default_rng(0))
    seed = int(np.random.default_rng(0).integers(2**32))
    peer = (RandomForestClassifier if labels else RandomForestRegressor)(25, random_state=seed, oob_score=True)
    peer.fit(x, y)
    edges = np.concatenate([ours.thresholds, *(each.tree_.threshold for each in peer.estimators_)])
    edges = edges[abs(edges) < 10]
    tried = np.vstack([x, generator.choice([*edges, *np.nextafter(edges, 9), *np.nextafter(edges, -9)], (2000, 3))])
    expected = peer.predict_proba(tried) if labels else peer.predict(tried)[:, None]
    assert np.array_equal(ours.predict_table(table_of(tried, np.zeros(len(tried)))), expected)
    assert ours.out_of_bag == pytest.approx(peer.oob_score_)
    assert ours.importances == pytest.approx(peer.feature_importances_)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-12), (1.7e9, 1), (0, 1e60)])
def test_a_forest_learns_from_numbers_that_float32_cannot_tell_apart(offset, unit):
    x = np.linspace(0, 1, 50)[:, None]
    table = table_of(offset + unit * x, offset + unit * x[:, 0])
    answers = RandomForest(10).fit(table, np.random.default_rng(0)).predict_table(table)
    assert (answers - offset) / unit == pytest.approx(x, abs=0.06)


@pytest.mark.parametrize(
    "blocks",
    [
        "forest n { learn: d; trees: 4 }",
        "forest n { learn: numbers; trees: 3; prepare: standardize }",
        "bag n { learn: d; count: 3; by: majority }",
        "boost n { learn: d; count: 4 }",
        "boost n { learn: numbers; count: 4 }",
        "network w { learn: d; epochs: 2 }\nbag n { of: w; count: 3 }",
        "fuzzy f { learn: d; algorithm: tree; max_depth: 2 }\nbag n { of: f; count: 2 }",
        "fuzzy f { learn: numbers; algorithm: cmeans; clusters: 2 }\nvote n { of: f }",
        "tree t { learn: d; prepare: impute }\nbag b { learn: d; count: 2 }\nvote n { of: t, b; weights: 1, 2 }",
    ],
)
def test_the_graph_the_table_and_the_saved_source_agree(rows, blocks):
    is_numeric = "numbers" in blocks
    name = "n" if is_numeric else "n.probabilities"
    model = load(blocks)
    answers = np.array(model.evaluate(name)(rows))
    fitted, table = model["n"].value.fitted, model.evaluate("d").table
    assert np.column_stack(np.atleast_2d(answers)) == pytest.approx(fitted.predict_table(table))
    result = CliRunner().invoke(app, ["run", "m.model", "--save", "saved.model"])
    assert result.exit_code == 0, result.output
    assert np.array_equal(np.array(rulelang.load("saved.model").evaluate(name)(rows)), answers)


def test_members_that_read_text_are_saved_with_their_words(rows):
    pd.DataFrame({"note": ["wheat crop", "bank loan"] * 6, "y": ["farm", "money"] * 6}).to_csv("notes.csv", index=False)
    with open("m.model", "w") as file:
        file.write(
            """data notes { from: "notes.csv"; target: y; column note { scale: text } }
            tree t { learn: notes; prepare: words }
            bag b { of: t; count: 3 }"""
        )
    assert CliRunner().invoke(app, ["run", "m.model", "--save", "saved.model"]).exit_code == 0
    saved = rulelang.load("saved.model")["b"]
    assert [saved("crop of wheat"), saved("a bank loan")] == ["farm", "money"]


def test_a_vote_is_the_weighted_mean_of_the_blocks_that_it_names(rows):
    model = load("tree t { learn: d }\nforest f { learn: d; trees: 3 }\nvote v { of: t, f; weights: 3, 1 }")
    t, f, v = (np.array(model.evaluate(f"{name}.probabilities")(rows)) for name in "tfv")
    assert v == pytest.approx(0.75 * t + 0.25 * f)


def test_boosting_gives_its_members_the_say_that_scikit_learn_does(rows):
    x = np.random.default_rng(2).normal(size=(80, 2))
    y = np.array(["p", "q", "r"])[np.digitize(x.sum(axis=1), [-0.6, 0.6])]
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y}).to_csv("rows.csv", index=False)
    peer = AdaBoostClassifier(DecisionTreeClassifier(max_depth=1, criterion="entropy"), n_estimators=5)
    if "algorithm" in peer.get_params():  # before 1.6, scikit-learn's default was another
        peer.set_params(algorithm="SAMME")
    peer.fit(x, y)
    assert load("boost n { learn: d; count: 5 }").evaluate("n.weights") == pytest.approx(peer.estimator_weights_)


def test_members_learn_afresh_in_each_fold(rows):
    rows.assign(y=np.random.default_rng(0).choice(["p", "q"], len(rows))).to_csv("rows.csv", index=False)
    model = load("tree t { learn: d; algorithm: id3 }\nvote v { of: t }\nevaluate e { models: t, v; by: folds(3) }")
    assert model.evaluate("e.v.accuracy") == model.evaluate("e.t.accuracy") < 0.7


def test_a_search_finds_the_setting_that_evaluate_scores_best(rows):
    model = load(
        "".join(f"tree t{depth} {{ learn: d; max_depth: {depth} }}\n" for depth in range(3))
        + """evaluate e { models: t0, t1, t2; by: folds(3) }
        evolve s {
          gene depth in integers(0..2)
          maximize: t0.cross_validate(max_depth: depth, folds: 3).accuracy
          evaluations: 30
        }"""
    )
    scores = [model.evaluate(f"e.t{depth}.accuracy") for depth in range(3)]
    assert model.evaluate("s.value") == max(scores) == scores[int(model.evaluate("s.depth"))] > scores[0]


FUZZY = (
    "fuzzy f { input x in 0..1 { high = ramp(0.5, 1) }; output y { ten = 10; default: 4 }; if x is high then y is ten }"
)


def test_a_written_fuzzy_member_keeps_its_default():
    other = FUZZY.replace("fuzzy f", "fuzzy g").replace("10", "2").replace("4", "2")
    vote = rulelang.loads(f"vote v {{ input x; output y; {FUZZY}; {other} }}")["v"]
    assert vote([0, 1]).tolist() == [(4 + 2) / 2, (10 + 2) / 2]


SAVED = "input x; output y; importances: [1]; roots: [0]; thresholds: [0, 0]; missing_jumps: [0, 0]; answers: [[1]]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vote v { learn: d }", "no members"),
        ("vote v { of: d }", "does not learn to predict"),
        ("tree t { learn: d }\nvote v { of: t; weights: 1, 2 }", "one for each member"),
        ("tree t { learn: d }\nbag v { learn: numbers; of: t }", "not the target"),
        ("bag v { learn: numbers; by: majority }", "is for labels"),
        ("vote v { input x; output y; tree t { learn: d } }", "not a written block"),
        (f"vote v {{ input x; output z; {FUZZY} }}", "has the output of `v`"),
        (f"vote v {{ input w; output y; {FUZZY} }}", "needs numbers called `x`"),
        (f"vote v {{ input x; output y; {FUZZY.replace('4', 'previous')} }}", "remembers earlier rows"),
        (f"tree t {{ learn: d }}\nvote v {{ input x; output y; {FUZZY.replace('10', 't.leaves')} }}", "can't use `t`"),
        (f"forest v {{ {SAVED}; columns: [0, -1]; jumps: [0, 0] }}", "leads nowhere"),
        ("tree t { learn: d }\nconst v = t.cross_validate(max_dept: 1)", "max_depth"),
        ("tree t { learn: d }\nconst v = t.cross_validate(max_depth: 1.5)", "whole number"),
        ('tree t { learn: d }\nconst v = t.cross_validate(algorithm: "regression")', "predicts numbers"),
    ],
)
def test_mistakes_are_named(rows, text, message):
    with pytest.raises(rulelang.ModelError, match=message):
        load(text).evaluate("v")


def test_one_members_weight_may_be_anothers_input():
    text = "data d { target: y }; tree a { learn: d }; tree b { learn: d; weight: w }; vote v { of: a, b }"
    rows = {"x": [1, 2, 3, 4], "w": [1, 2, 2, 1], "y": list("aabb")}
    assert rulelang.loads(text, data={"d": rows}, engine="numpy")["v"](x=4, w=1) == "b"


@pytest.mark.parametrize("model", ["forest m { learn: d; trees: 8 }", "bag m { learn: d; count: 7 }"])
def test_a_constant_target_is_learned_with_no_split(model):
    rows = {"x": np.arange(30) / 7, "y": [1 / 3] * 30}
    assert rulelang.loads("data d { target: y }\n" + model, data={"d": rows})["m"](x=1.0) == pytest.approx(1 / 3)
