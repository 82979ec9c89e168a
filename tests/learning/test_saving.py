import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import rulelang
from rulelang import saving as writing
from rulelang.cli import app


@pytest.fixture
def folder(tmp_path, monkeypatch):
    generator = np.random.default_rng(0)
    a, b = generator.normal(size=(2, 60))
    colour = generator.choice(["red", "dark blue", "if", None], 60)
    frame = pd.DataFrame(
        {"a": a, "b c": np.where(b > 1, np.nan, b), "colour": colour, "y": np.where(a > b, "yes", "no")}
    )
    frame.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


DATA = 'data d { from: "rows.csv"; target: y }\n'
WIDE = DATA + "network n { learn: d; layer h = dense(300, tanh); layer y = dense(2, softmax); epochs: 1 }"


def probabilities(model, name="n"):
    return np.array(model.evaluate(f"{name}.probabilities")(pd.read_csv("rows.csv")))


@pytest.mark.parametrize(
    "block",
    [
        "tree n { learn: d; prepare: drop_duplicates, drop_outliers, impute(colour), discretize(4, by: frequency) }",
        "network n { learn: d; prepare: normalize(a), encode, pca(0.9); epochs: 3 }",
        "network n { learn: d; epochs: 3 }",
    ],
)
def test_a_saved_model_gives_the_same_answers(folder, block):
    model = rulelang.loads(DATA + block, engine="numpy")
    model.save("out/saved.model")
    saved = rulelang.load("out/saved.model", engine="numpy")
    assert list(saved) == ["n"]
    assert probabilities(saved) == pytest.approx(probabilities(model), abs=1e-12)
    by_columns = saved["n"].value.fitted.predict_table(model["d"].table)
    assert by_columns == pytest.approx(probabilities(saved).T, abs=1e-12)


def test_words_are_saved(folder):
    rows = {"note": ["wheat and corn prices rise again", "the oil price falls again today"] * 6, "y": ["a", "b"] * 6}
    text = "data d { target: y; column note { scale: text } }\ntree t { learn: d; prepare: words }"
    rulelang.loads(text, data={"d": rows}).save("saved.model")
    tree = rulelang.load("saved.model").main
    assert tree(rows["note"][0].upper()) == "a"
    assert tree(rows["note"][:2]).tolist() == ["a", "b"]


def test_the_authors_text_stays_and_finished_jobs_go(folder):
    (folder / "lib.model").write_text("const gain = 2\n")
    (folder / "main.model").write_text(
        '# Header\nuse "lib.model"\nconst   kept=gain * 1.50   # as typed\nconst rows = len(d)\nconst k = 1\n'
        f"{DATA}tree t {{\n  learn: d    # why\n}}\nevaluate e {{ models: t; by: holdout }}; const after = 1\n"
        "const score = e.t.accuracy\nexpect score > 0\nexpect t.leaves > 1\n"
    )
    done = CliRunner().invoke(app, ["run", "main.model", "--save", "out/saved.model", "--set", "k=5"])
    text = (folder / "out/saved.model").read_text()
    assert done.exit_code == 0
    assert text.startswith('# Header\nuse "../lib.model"\nconst   kept=gain * 1.50   # as typed\nconst rows = 60\n')
    assert "# why" in text and "format: 1" in text and "score" not in text
    assert text.endswith("}\nconst after = 1\nexpect t.leaves > 1\n")
    (folder / "rows.csv").unlink()
    assert rulelang.load("out/saved.model").evaluate("kept + k") == 8


def test_a_learned_block_from_a_used_file_is_written_in(folder):
    (folder / "lib.model").write_text(f"{DATA}const k = 2\ndef twice(x) = k * x\ntree t {{ learn: d }}\nshow k\n")
    (folder / "main.model").write_text('use "lib.model" as m\nconst k = 3\nconst n = m.twice(k) + m.t.leaves\n')
    model = rulelang.load("main.model")
    model.save("out/saved.model")
    (folder / "lib.model").unlink()
    saved = rulelang.load("out/saved.model")
    assert saved["n"] == model["n"] and saved["m.t"].inputs == model["m.t"].inputs


def test_a_crash_while_saving_leaves_the_old_pair_usable(folder, monkeypatch):
    first, second = (rulelang.loads(WIDE, seed=seed, engine="numpy") for seed in (1, 2))
    first.save("saved.model")
    keys = set(np.load("saved.npz", allow_pickle=False))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(writing, "write_text", lambda *_: 1 / 0)
        second.save("saved.model")
    assert (probabilities(rulelang.load("saved.model", engine="numpy")) == probabilities(first)).all()
    second.save("saved.model")
    assert keys and not keys & set(np.load("saved.npz"))
    (folder / "saved.npz").write_bytes(b"PK broken")
    with pytest.raises(rulelang.ModelError, match="damaged"):
        rulelang.load("saved.model")


def test_saving_again_breaks_no_copy_of_an_earlier_model(folder):
    def answers(name):
        return rulelang.load(name)["a"]

    sizes = set()
    for turn in (1, 2, 3):
        rulelang.loads("const a = [0]", set={"a": [turn] * 1001}).save("net.model")
        text = (folder / "net.model").read_text()
        (folder / f"v{turn}.model").write_text(text)
        (folder / "out" / f"v{turn}.model").write_text(text.replace("net.npz", "../net.npz"))
        sizes.add((folder / "net.npz").stat().st_size)
    assert len(sizes) == 1
    for turn in (1, 2, 3):
        assert answers(f"v{turn}.model")[0] == answers(f"out/v{turn}.model")[0] == turn
    rulelang.load("v1.model").save("net.model")
    assert answers("v3.model")[0] == 3
    (folder / "net.earlier").rename("elsewhere")
    assert answers("net.model")[0] == 1
    with pytest.raises(rulelang.ModelError, match=r"net\.earlier"):
        answers("v3.model")


def test_saving_replaces_neither_the_source_nor_anothers_arrays(folder):
    (folder / "main.model").write_text(WIDE)
    np.savez("mine.npz", array_1=[1])
    rulelang.load("main.model").save("mine.model")
    assert '"mine.model.npz"' in (folder / "mine.model").read_text() and rulelang.load("mine.model").main
    np.savez("mine.model.npz", measurements=[2])
    for name, message in [("main.model", "reads this file"), ("mine.model", "was not written with")]:
        with pytest.raises(rulelang.Error, match=message):
            rulelang.load("main.model").save(name)
    assert (folder / "main.model").read_text() == WIDE and list(np.load("mine.npz")) == ["array_1"]


def test_a_newer_format_is_refused():
    with pytest.raises(rulelang.ModelError, match="format 2"):
        rulelang.loads("network n { format: 2; input x; layer y = dense(1, linear, weights: [[1]], bias: [0]) }")


def test_saving_a_saved_model_carries_its_arrays(folder):
    model = rulelang.loads(WIDE.replace("300", "600"), engine="numpy")
    model.save("first.model")
    rulelang.load("first.model").save("out/second.model")
    (folder / "first.npz").unlink()
    assert (probabilities(rulelang.load("out/second.model", engine="numpy")) == probabilities(model)).all()
