import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

import rulelang
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning import Recipe
from rulelang.stdlib.learning.classifiers import search, svm
from rulelang.stdlib.learning.classifiers.bayes import BayesLearner
from rulelang.stdlib.learning.classifiers.svm import SvmLearner
from rulelang.stdlib.learning.preparation import Words

X, NEW = np.random.default_rng(0).random((2, 150, 3))
X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
AMOUNTS = X[:, 0] + X[:, 1] ** 2 + np.random.default_rng(1).normal(0, 0.15, len(X))
CODES = np.digitize(AMOUNTS, [0.5, 0.8, 1.2])
CLASSES = np.array(list("pqrs"))[CODES]


def learned(block, y=CLASSES, x=X, **more):
    columns = {**dict(zip("abc", x.T, strict=True)), **more, "y": y}
    labels = f"; column y in {{{', '.join(sorted(set(y)))}}}" if y.dtype.kind == "U" else ""
    return rulelang.loads(f"data d {{ target: y{labels} }}\n{block}", data={"d": columns})


def table_of(x, *more):
    return Table((*(Column(name, each) for name, each in zip("abc", x.T, strict=True)), *more), "y")


def answers(model, x=NEW):
    """Through the graph, once the batch method is seen to agree."""
    found, fitted = np.asarray(model["m"](*x.T)), model["m"].value.fitted
    batch = fitted.predict_table(table_of(x))
    if fitted.target.labels:
        assert np.array(fitted.target.labels)[batch.argmax(axis=1)].tolist() == found.tolist()
        assert batch.sum(axis=1) == pytest.approx(1)
    else:
        assert batch[:, 0] == pytest.approx(found)
    return found.tolist()


@pytest.mark.parametrize("pairs", [0, 10**9])
def test_neighbours_are_scikit_learns(monkeypatch, pairs):
    monkeypatch.setattr(search, "FEWEST_PAIRS_FOR_INDEX", pairs)
    model = learned("knn m { learn: d; k: 5; distance: manhattan; weights: inverse_distance }")
    assert answers(model) == KNeighborsClassifier(5, p=1, weights="distance").fit(X, CLASSES).predict(NEW).tolist()
    model = learned("knn m { learn: d; k: 40 }", AMOUNTS)
    assert answers(model) == pytest.approx(KNeighborsRegressor(40).fit(X, AMOUNTS).predict(NEW))


def test_a_long_table_with_gaps_is_compiled_and_gets_the_same_answers(monkeypatch):
    fitted, table = learned("knn m { learn: d }")["m"].value.fitted, table_of(np.where(NEW < 0.2, np.nan, NEW))
    expected = fitted.predict_table(table)
    monkeypatch.setattr(search, "FEWEST_PAIRS_FOR_INDEX", 0)
    monkeypatch.delattr(search.NeighbourSearch, "pairs")
    assert fitted.predict_table(table) == pytest.approx(expected)


def test_labels_differ_by_one_gaps_by_nothing_and_ties_all_vote():
    x, colours = (X * 4).round() / 4, np.array(["red", "green", "blue"])[np.arange(len(X)) % 3]
    model = learned("knn m { learn: d }", AMOUNTS, x, colour=colours)
    for point, colour in zip(np.where(NEW < 0.2, np.nan, (NEW * 4).round() / 4), [*colours[:40], "?"], strict=False):
        costs = np.nansum((x - point) ** 2, axis=1) + (colours != colour)
        expected = AMOUNTS[costs <= np.sort(costs)[2]].mean()
        assert model["m"](*point, str(colour)) == pytest.approx(expected)
        row = table_of(point[None], Column.of_labels("colour", [str(colour)]))
        assert model["m"].value.fitted.predict_table(row)[0, 0] == pytest.approx(expected)


def test_a_tied_vote_goes_to_the_nearest_neighbour():
    model = rulelang.loads('knn m { input x; output y in {a, b}; k: 2; cases: [[0], [1]]; answers: ["a", "b"] }')
    assert [model["m"](0.4), model["m"](0.6)] == ["a", "b"]


def test_bayes_multiplies_the_evidence_of_numbers_and_labels():
    sizes, weights = np.digitize(X[:, 0], [0.3, 0.6]), np.random.default_rng(2).uniform(0.5, 2, len(X))
    table = table_of(
        X, Column("size", sizes * 1.0, "nominal", tuple("sml")), Column("y", CODES * 1.0, "nominal", tuple("pqrs"))
    )
    model = BayesLearner().fit(Table(table.columns, "y", weights), None)
    normal, counted = GaussianNB().fit(X, CODES, weights), CategoricalNB().fit(sizes[:, None], CODES, weights)
    joint = normal.predict_proba(X) * counted.predict_proba(sizes[:, None]) / normal.class_prior_
    assert model.predict_table(table) == pytest.approx(joint / joint.sum(axis=1, keepdims=True), abs=1e-6)


def test_bayes_is_multinomial_over_the_words_of_each_text():
    vocabulary = np.array(["belt", "hum", "leak", "oil", "rust"])
    present = np.random.default_rng(3).random((2, len(X), 5)) < (1 + (CODES[:, None] + np.arange(5)) % 4) / 6
    texts = [
        Column.of_labels(name, [" ".join(vocabulary[row]) for row in rows], "text")
        for name, rows in zip(("title", "note"), present, strict=True)
    ]
    table = Table((*texts, Column("y", CODES * 1.0, "nominal", tuple("pqrs"))), "y")
    fitted = Recipe(BayesLearner(0.5), (Words(),)).fit(table, None)
    title, note = (MultinomialNB(alpha=0.5).fit(rows, CODES).predict_proba(rows) for rows in present)
    joint = title * note / np.bincount(CODES)
    assert fitted.predict_table(table) == pytest.approx(joint / joint.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("steps", ["words", "words, standardize"])
def test_bayes_over_words_is_saved(tmp_path, steps):
    (tmp_path / "notes.csv").write_text("note,y\noil leak,bad\nleak again,bad\nall fine,good\nfine oil,good\n")
    (tmp_path / "learn.model").write_text(
        'data d { from: "notes.csv"; target: y; column note { scale: text } }\n'
        f"bayes m {{ learn: d; prepare: {steps} }}"
    )
    rulelang.load(tmp_path / "learn.model").save(tmp_path / "ready.model")
    (tmp_path / "notes.csv").unlink()
    saved = rulelang.load(tmp_path / "ready.model")["m"]
    assert [saved("a leak"), saved("fine")] == ["bad", "good"]


@pytest.mark.parametrize(
    "block", ["knn m { learn: d }", "svm m { learn: d; prepare: standardize; kernel: rbf; gamma: 1 }"]
)
def test_a_column_that_was_constant_has_no_say(block):
    model = learned(block, x=X * [1, 1, 0] + [0, 0, 7])
    usual = answers(model, NEW * [1, 1, 0] + [0, 0, 7])
    assert len(set(usual)) == 4
    assert answers(model, NEW * [1, 1, 1e6]) == usual


def test_bayes_leaves_out_what_is_missing():
    model = learned("bayes m { learn: d }")
    expected = GaussianNB().fit(X[:, :2], CLASSES).predict(NEW[:, :2])
    assert answers(model, NEW * [1, 1, np.nan]) == expected.tolist()


@pytest.mark.parametrize(
    ("settings", "peer"),
    [
        ("c: 5", SVC(kernel="linear", C=5)),
        ("kernel: rbf", SVC()),
        ("kernel: polynomial; degree: 2", SVC(kernel="poly", degree=2, gamma=1, coef0=1)),
        ("kernel: sigmoid; c: 10; offset: -0.5", SVC(kernel="sigmoid", C=10, gamma="auto", coef0=-0.5)),
        ("kernel: rbf; multiclass: one_against_all", OneVsRestClassifier(SVC())),
    ],
)
def test_machines_choose_scikit_learns_class(settings, peer):
    assert answers(learned(f"svm m {{ learn: d; {settings} }}")) == peer.fit(X, CLASSES).predict(NEW).tolist()


def test_regression_is_scikit_learns_on_the_scaled_target():
    low, extent = AMOUNTS.min(), np.ptp(AMOUNTS)
    expected = SVR(epsilon=0.01).fit(X, (AMOUNTS - low) / extent).predict(NEW) * extent + low
    assert answers(learned("svm m { learn: d; kernel: rbf }", AMOUNTS)) == pytest.approx(expected)


def test_sparse_weighted_rows_of_two_classes_out_of_three():
    x, codes, weights = np.where(X > 0.85, X, 0), 2.0 * (CODES > 1), 1 + X[:, 2]
    table = Table(table_of(x, Column("y", codes, "nominal", tuple("pqr"))).columns, "y", weights)
    model = SvmLearner("rbf").fit(table, np.random.default_rng(0))
    expected = SVC().fit(x, codes, weights).predict(NEW)
    assert model.predict_table(table_of(NEW)).argmax(axis=1).tolist() == expected.tolist()


def test_a_hard_margin_separates_the_classes_or_says_that_it_cannot():
    sides = np.where(X[:, 0] > X[:, 1], "p", "q")
    assert answers(learned("svm m { learn: d; margin: hard }", sides), X) == sides.tolist()
    crossed = np.array([[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 0.0]])
    with pytest.raises(rulelang.ModelError, match="No hard margin"):
        learned("svm m { learn: d; margin: hard }", np.array(list("pqqp")), crossed)["m"](0, 0, 0)


@pytest.mark.parametrize("kind", ["knn", "bayes", "svm"])
def test_one_class_is_always_the_answer(kind):
    assert set(answers(learned(f"{kind} m {{ learn: d }}", np.full(len(X), "p")))) == {"p"}


@pytest.mark.parametrize(
    ("block", "y"),
    [
        ("knn m { learn: d }", CLASSES),
        ("bayes m { learn: d }", CLASSES),
        ("svm m { learn: d }", AMOUNTS),
        ("svm m { learn: d; kernel: polynomial }", CLASSES),
    ],
)
def test_a_saved_model_gives_the_same_answers(tmp_path, block, y):
    colours = np.array(["red", "dark blue", None])[np.arange(len(X)) % 3]
    model = learned(block, y, np.where(X < 0.05, np.nan, X), colour=colours)
    model.save(tmp_path / "saved.model")
    saved = rulelang.load(tmp_path / "saved.model")
    rows = table_of(NEW, Column.of_labels("colour", colours.tolist()))
    assert (saved["m"].value.fitted.predict_table(rows) == model["m"].value.fitted.predict_table(rows)).all()
    assert saved["m"](0.5, np.nan, 0.1, None) == model["m"](0.5, np.nan, 0.1, None)


WRITTEN = "m { input x; output y in {a, b}; "


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("knn m { learn: d; k: 200 }", "only 150 cases"),
        ("bayes m { learn: d }", "predicts classes"),
        ("svm m { learn: d; gamma: 2 }", "does nothing with `kernel: linear`"),
        ("svm m { learn: d; margin: hard }", "is for classes"),
        ("svm m { learn: d; bias: 1 }", "is for a written block"),
        (f"svm {WRITTEN} weights: [1, 2]; bias: 0 }}", "`weights` needs 1 row"),
        (f'knn {WRITTEN} cases: [[1]]; answers: ["c"] }}', "no label `c`"),
        (f"bayes {WRITTEN} priors: [0.5, 0.5] }}", "no `likelihood` for `x`"),
        (f"bayes {WRITTEN} priors: [1, 1] }}", "add up to 1"),
    ],
)
def test_mistakes_are_named(block, message):
    with pytest.raises(rulelang.ModelError, match=message):
        learned(block, AMOUNTS)


@pytest.mark.parametrize("enough", [1000, 100])
def test_a_machine_that_learned_noise_by_heart_is_not_sure(monkeypatch, enough):
    monkeypatch.setattr(svm, "ROWS_FOR_SLOPE", enough)
    generator = np.random.default_rng(0)
    x = generator.random((600, 3))
    model = learned("svm m { learn: d; kernel: rbf; gamma: 500; c: 10 }", generator.choice(["p", "q"], 600), x)
    near = x[:100] + generator.normal(0, 0.005, (100, 3))
    assert model["m"].value.fitted.predict_table(table_of(near)).max() < 0.75
