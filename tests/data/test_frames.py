"""Data frames and Parquet files."""

import datetime
from math import nan

import numpy as np
import pandas
import pytest
from pyarrow import parquet
from table_columns import holds
from typer.testing import CliRunner

import rulelang
from rulelang.cli import app

DAYS = pandas.to_datetime(["1900-01-01", "1970-01-03"])


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (np.float32([-999.9, 2]), "missing: -999.9", [nan, 2]),
        (DAYS, 'missing: "1900-01-01"', [nan, 2]),
        (DAYS, "column x { scale: nominal }", ["1900-01-01", "1970-01-03"]),
        ([2**60, 2**60 + 1], "column x { scale: nominal }", ["1152921504606846976", "1152921504606846977"]),
        (["1.234", "2,5"], "", [1234, 2.5]),
        (["1,234", "2"], "decimal: point", [1234, 2]),
        ([1.234, "2,5"], "decimal: comma", [1.234, 2.5]),
    ],
)
def test_a_frame_means_what_its_csv_file_would(cells, settings, expected):
    holds(rulelang.loads(f"data d {{ {settings} }}", data={"d": {"x": cells}})["d"].table, x=expected)


def test_a_parquet_files_rows_are_answered_with_all_their_digits(tmp_path):
    moment = "2024-01-02 10:00:00.25"
    pandas.DataFrame({"id": [2**60 + 1], "at": [pandas.Timestamp(moment)], "a": [3]}).to_parquet(tmp_path / "t.parquet")
    (tmp_path / "f.model").write_text("fuzzy f { input a in 0..9; output y { k = 2 * a }; if always then y is k }")
    result = CliRunner().invoke(app, ["run", str(tmp_path / "f.model"), "--data", str(tmp_path / "t.parquet")])
    assert result.output.splitlines() == ["id,at,a,y", f"{2**60 + 1},{moment},3,6"]


def test_parquet(read, tmp_path):
    days = [datetime.date(1970, 1, 3), None]
    pandas.DataFrame({"x": [1.234, None], "y": ["a", None], "d": days, "t": [True, False]}).to_parquet(
        tmp_path / "t.parquet"
    )
    holds(read(None, name="t.parquet"), x=[1.234, nan], y=["a", ""], d=[2, nan], t=["true", "false"])
    with pytest.raises(rulelang.ModelError, match="as Parquet"):
        read("x,y\n1,2\n", name="t.parquet")


def test_parquet_with_a_far_date_or_damage(read, tmp_path):
    path, end = tmp_path / "t.parquet", datetime.date(9999, 12, 31)
    pandas.DataFrame({"d": [end]}).to_parquet(path)
    holds(read(None, name="t.parquet"), d=[(end - datetime.date(1970, 1, 1)).days])
    parquet.write_table(parquet.read_table(path).replace_schema_metadata({"pandas": "{"}), path)
    with pytest.raises(rulelang.ModelError, match="as Parquet"):
        read(None, name="t.parquet")
    pandas.DataFrame({"k": ["spoiled"]}).to_parquet(path, compression=None)
    path.write_bytes(path.read_bytes().replace(b"spoiled", b"spoil\xffd"))
    with pytest.raises(rulelang.ModelError, match="as Parquet"):
        read(None, name="t.parquet")
