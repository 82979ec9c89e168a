"""Checkpoints that the first release wrote, part way through each kind of search; and damaged ones."""

import errno
import io
import json
import shutil
import zipfile
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.format import write_array_header_1_0

import rulelang
from rulelang.search import checkpoint
from rulelang.search.fingerprint import fingerprint

FIXTURES = Path(__file__).parents[1] / "fixtures" / "checkpoints"
METHODS = ["numbers", "mixed", "elitist", "genetic", "front", "tour", "formula", "tune", "annealing"]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "moved")


def opened(folder, name, **choices):
    return rulelang.load(folder / f"{name}.model", checkpoint=folder / f"{name}.checkpoint", **choices)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts, method=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def assert_refused(folder, name, content, words="it is damaged"):
    path = folder / f"{name}.checkpoint"
    path.write_bytes(content)
    with pytest.raises(rulelang.ModelError, match=words):
        opened(folder, name)["found"]
    assert path.read_bytes() == content


@pytest.mark.parametrize("name", METHODS)
def test_it_resumes_to_the_answer_in_any_folder_and_with_any_line_ends(name, folder):
    for path in folder.iterdir():
        if path.suffix != ".checkpoint":
            path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    saved = np.load(folder / f"{name}.checkpoint")
    means, model = saved["0/mean_history"], opened(folder, name)
    saved.close()
    model.verify()
    history = np.abs(model["found"].history["mean"])
    assert len(history) > len(means) > 0
    np.testing.assert_array_equal(history[: len(means)], np.abs(means))


def test_it_resumes_with_a_seed_a_setting_and_a_table_from_python(folder):
    import pandas as pd

    points = pd.DataFrame({"x": [1.0, 2, 6], "kind": ["a", "b", "a"]})
    model = opened(folder, "given", seed=7, set={"power": 2}, data={"points": points})
    assert model["found"].centre == pytest.approx(3, abs=1e-3)


SET = {"größe": 2, "v": [-1, 2, 3]}


def test_the_first_version_resumes_with_every_form_of_syntax(folder):
    assert opened(folder, "syntax", set=SET)["found"].x == pytest.approx(2, abs=1e-2)
    with pytest.raises(rulelang.ModelError, match="different settings"):
        opened(folder, "syntax")["found"]


def test_a_library_block_that_has_changed_since_must_give_the_same_answers(folder):
    """`pid` once started its integral at 0 even outside its limits. `library` is from before `delay` changed, too."""
    assert opened(folder, "library")["found"].value >= 0
    with pytest.raises(rulelang.ModelError, match="a block of the library gave other answers"):
        rulelang.load(
            folder / "library.model", checkpoint=folder / "raised.checkpoint", set={"pid.low": 1, "pid.ki": 1}
        )["found"]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("2.5e-7, 3, 4]", "0.00000025, 3.0, # three\n 4,]", True),
        ("{ partition: cold, hot }", "{\n PARTITION: `cold`, hot\n }", True),
        ("evolve", "show 1\nevolve", True),
        ("2.5e-7", "2.5000000000000004e-7", False),
        ("very cold", "cold", False),
        ("| 1 | 2 |", "| 1 | 3 |", False),
        ("with 2", "with 3", False),
        ("it's ", "it's", False),
    ],
)
def test_only_a_change_of_meaning_makes_another_model(version, old, new, is_same, folder):
    if version == 2:
        (folder / "syntax.checkpoint").unlink()
        opened(folder, "syntax", set=SET)["found"]
    path = folder / "syntax.model"
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
    with nullcontext() if is_same else pytest.raises(rulelang.ModelError, match="a different model"):
        assert opened(folder, "syntax", set=SET)["found"].x == pytest.approx(2, abs=1e-2)


def test_two_files_that_swap_their_aliases_make_another_model(tmp_path):
    def searched(first, second):
        search = "evolve s { gene x in 0..9; minimize: (x - new.k)^2; evaluations: 20 }"
        (tmp_path / "main.model").write_text(f'use "a.model" as {first}\nuse "b.model" as {second}\n{search}')
        return rulelang.load(tmp_path / "main.model", checkpoint=tmp_path / "saved", engine="numpy")["s"]

    (tmp_path / "a.model").write_text("const k = 1")
    (tmp_path / "b.model").write_text("const k = 7")
    assert searched("old", "new").x == searched("old", "new").x == pytest.approx(7)
    with pytest.raises(rulelang.ModelError, match="different aliases"):
        searched("new", "old")


def test_the_fingerprint_is_made_of_the_words_alone():
    """This is the stored format. If it changes, checkpoints of version 2 no longer resume."""
    model = rulelang.loads("const a = b(1)\nextern b(x)", functions={"b": abs})
    a = [["`const`", "`a`", "=", "`b`", "(", "0x1.0000000000000p+0", ")"], None, []]
    b = [["`extern`", "`b`", "(", "`x`", ")"], None, []]
    expected = sha256(json.dumps([["0/a", a], ["0/b", b]]).encode()).hexdigest()
    assert fingerprint(model.interpreter.sources.ingredients())["model"] == expected


def test_a_fingerprint_of_a_files_own_line_ends_is_accepted(folder):
    content = (folder / "grid.tsp").read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    (folder / "grid.tsp").write_bytes(content)
    parts = members(folder / "tour.checkpoint")
    header = json.loads(parts[checkpoint.HEADER])
    header["fingerprint"]["data"] = sha256(ascii([sha256(content).hexdigest()]).encode()).hexdigest()
    (folder / "tour.checkpoint").write_bytes(zipped(parts | {checkpoint.HEADER: json.dumps(header)}))
    assert opened(folder, "tour")["found"].value == 360


@pytest.mark.parametrize(
    ("name", "member", "array"),
    [
        ("numbers", "best", np.zeros(4)),
        ("numbers", "best", np.full(5, 77.0)),
        ("numbers", "stage", "rest"),
        ("numbers", "generation", 1.5),
        ("numbers", "generator", "{}"),
        ("numbers", "covariance.size", 10**12),
        ("numbers", "covariance.age", 10**6),
        ("numbers", "covariance.root", np.full((5, 5), np.nan)),
        ("numbers", "best_history", np.zeros(3)),
        ("numbers", "records", np.zeros((3, 4))),
        ("mixed", "differential.scores", np.zeros((1, 2))),
        ("genetic", "codes", np.full((32, 20), "1")),
        ("tour", "current", np.zeros(36, int)),
        ("formula", "chosen", np.full((1, 18), 3.0)),
        ("tune", "width", 9),
    ],
)
def test_a_wrong_array_is_refused(name, member, array, folder):
    parts = members(folder / f"{name}.checkpoint")
    assert_refused(folder, name, zipped(parts | {f"0/{member}.npy": npy(array)}))


def test_a_wrong_header_is_refused(folder):
    parts = members(folder / "tour.checkpoint")
    header = json.loads(parts[checkpoint.HEADER])
    job = header["jobs"][0]
    wrong = [[], header | {"jobs": 3}, *(header | {"jobs": [job | {"arrays": names}]} for names in ([], ["best"]))]
    for text in (*map(json.dumps, wrong), "[" * 100_000):
        assert_refused(folder, "tour", zipped(parts | {checkpoint.HEADER: text}))
    newer = json.dumps({"version": 3})
    assert_refused(folder, "tour", zipped(parts | {checkpoint.HEADER: newer}), "of version 3")


def test_sizes_that_a_file_only_claims_are_not_believed(folder):
    parts, claim = members(folder / "tour.checkpoint"), io.BytesIO()
    write_array_header_1_0(claim, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    assert_refused(folder, "tour", zipped(parts | {"0/best.npy": claim.getvalue()}))
    assert_refused(folder, "tour", zipped(parts | {"0/best.npy": bytes(10**6)}, zipfile.ZIP_DEFLATED))
    stream = io.BytesIO(zipped(parts))
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("more", "")
        member = archive.getinfo("0/best.npy")
        member.file_size = member.compress_size = 10**13
    assert_refused(folder, "tour", stream.getvalue())


def test_a_full_disk_leaves_the_old_checkpoint(folder, monkeypatch):
    def fill(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = set(folder.iterdir())
    monkeypatch.setattr(checkpoint, "write_array", fill)
    assert_refused(folder, "tour", (folder / "tour.checkpoint").read_bytes(), "No space left")
    assert set(folder.iterdir()) == before
