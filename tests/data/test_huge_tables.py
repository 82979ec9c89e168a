"""Small files that claim huge tables."""

import zipfile

import numpy as np
import pytest

import rulelang


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.svm", "1 1000000000000:1\n", "at most 100,000"),
        ("t.svm", "1 100000:1\n" * 3000, "at most 200,000,000 cells"),
        (
            "t.arff",
            "".join(f"@attribute a{each} real\n" for each in range(5000)) + "@data\n" + "{}\n" * 50_000,
            "cells",
        ),
        ("t.csv", "," * 300_000 + "a\n", "at most 200,000 columns"),
        ("t.csv", "a" * 5_000_000, "A row may have"),
    ],
    ids=range(5),
)
def test_a_small_file_that_claims_a_huge_table_is_refused(read, name, content, message):
    with pytest.raises(rulelang.ModelError, match=message):
        read(content, name=name)


@pytest.mark.parametrize(("kind", "shape"), [("<f8", (10**12,)), ("<U0", (10**12,)), ("<f8", (10**12, 0))])
def test_an_array_that_claims_a_huge_shape_is_refused(tmp_path, kind, shape):
    with zipfile.ZipFile(tmp_path / "t.npz", "w") as archive, archive.open("a.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": kind, "fortran_order": False, "shape": shape})
    with pytest.raises(rulelang.ModelError, match="too big"):
        rulelang.loads(f'const a = stored("{(tmp_path / "t.npz").as_posix()}", "a")')["a"]
