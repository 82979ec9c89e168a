"""Dates and times in data files."""

import datetime

import numpy as np
import pandas
import pytest
from table_columns import holds

import rulelang


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d %B %Y %H:%M"]
)
def test_many_timestamps_are_read_as_strptime_reads_them(read, form):
    start, steps = datetime.datetime(1970, 1, 1), np.random.default_rng(0).integers(0, 2 * 10**15, 300).tolist()
    cells = [(start + datetime.timedelta(microseconds=step)).strftime(form) for step in steps]
    days = [(datetime.datetime.strptime(cell, form) - start) / datetime.timedelta(days=1) for cell in cells]
    text = "n,when\n" + "".join(f"1,{cell}\n" for cell in cells)
    assert read(text)["when"].values.tolist() == days
    with pytest.raises(rulelang.ModelError, match="is not a date"):
        read(text + "1," + datetime.datetime(2024, 1, 15, 10, 59).strftime(form).replace(":59", ":79") + "\n")


def test_timestamps_in_a_large_file(read, tmp_path):
    moments = pandas.date_range("1970-01-13", periods=8000, freq="7min").repeat(2)
    pandas.DataFrame({"n": 1, "when": moments.strftime("%d/%m/%Y %H:%M")}).to_csv(tmp_path / "t.csv", index=False)
    days = read(None)["when"].values
    np.testing.assert_allclose(days, 12 + np.arange(16000) // 2 * 7 / 1440, rtol=1e-14)


def test_excels_numbers_for_dates(read):
    with pytest.raises(rulelang.ModelError, match="could be a number, or Excel's date 2024-01-15"):
        read("OrderDate\n45306\n45307.5\n")
    holds(read("made\n45306\n45307.5\n", "column made { scale: date }"), made=[19737, 19738.5])
    holds(read("date\n45306\n", "column date { scale: ratio }"), date=[45306])
    holds(read("made\n2024-01-14\n45306\n45307\n"), made=[19736, 19737, 19738])
    with pytest.raises(rulelang.ModelError, match="`12000` in column `made` is not a date"):
        read("made\n2024-01-14\n2024-01-15\n12000\n")


@pytest.mark.parametrize("name", ["sales_to_date", "Height above datum", "timestamp (ms)", "data", "day"])
def test_amounts_that_only_sound_like_dates(read, name):
    assert read(f"{name}\n32768\n45000\n").columns[0].values.tolist() == [32768, 45000]


def test_an_ignored_time_column_is_remembered(read):
    table = read("when,x\n16.01.1970,1\n15.01.1970,2\n", "ignore: when")
    assert table.times.values.tolist() == [15, 14]
