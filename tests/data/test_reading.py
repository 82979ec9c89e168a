"""Data files, as programs and people write them."""

import datetime
import zipfile
from math import nan

import numpy as np
import pandas
import pytest
from pyarrow import parquet
from table_columns import holds
from typer.testing import CliRunner

import rulelang
from rulelang.cli import app

CLEAN = "town,load,day\nÉvora,1234.5,2024-01-15\nFaro,-2,2024-02-03\nBraga,,2024-03-01\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t"),
        "Loads, by town\nSite,Porto\n\n" + CLEAN + "\nSource: the meter\n",
        "Loads,,\n,,\n" + CLEAN + "Total,1232.5,\n",
        "# a, b, c, d\n" + CLEAN.replace("Faro", "town,load,day\nFaro"),
        CLEAN.replace("day\n", "day\n,kW,(date)\n"),
        "sep=;\ntown;load;day\nÉvora;1.234,50 €;15.01.2024\nFaro;-2;03.02.24\nBraga;-;1.3.2024\n",
        'town,load,day,\nÉvora,"1,234.5",1/15/2024,\nFaro,(2),2/3/2024,\nBraga,NA,"March 1, 2024",\n',
        ",town,load,day\n,Évora,1234.5,15/01/2024\n,Faro,-2,03/02/2024\n,Braga,?,1-Mar-24\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_table(read, content):
    days = [datetime.date(2024, *each).toordinal() - 719163 for each in ((1, 15), (2, 3), (3, 1))]
    holds(read(content), town=["Évora", "Faro", "Braga"], load=[1234.5, -2, nan], day=days)


@pytest.mark.parametrize(
    ("content", "settings", "columns"),
    [
        ("x\n1,5\n2,25\n", "", {"x": [1.5, 2.25]}),
        ("x y\n1 2\n3   4.5\n", "", {"x": [1, 3], "y": [2, 4.5]}),
        ("x,y\n12.3%,007\n5%,120\n", "", {"x": [0.123, 0.05], "y": ["007", "120"]}),
        ("x,y\nNA,none\nEU,NA\n", "", {"x": ["NA", "EU"], "y": ["none", ""]}),
        ("x\n7\n007\n12\n", "", {"x": [7, 7, 12]}),
        ("x\nRED\nred\nred.\nred\n", "", {"x": ["red"] * 4}),
        ("x\nAA\nAa\n", "column x in {AA, Aa}", {"x": ["AA", "Aa"]}),
        ("x;y\n1.234;2\n", "decimal: comma", {"x": [1234], "y": [2]}),
        ("x\n01/02/1970\n", "dates: day_first", {"x": [31]}),
        ("x\n1970-01-02T13:00+01:00\n1/1/1970 6:00 PM UTC\n", "", {"x": [1.5, 0.75]}),
        ("1,a\n2,b\n", "header: none", {"column1": [1, 2], "column2": ["a", "b"]}),
        ("#rig 7\n#f00,1\nred,2\n", "header: none", {"column1": ["#f00", "red"], "column2": [1, 2]}),
        ("#a,b\n1,2\n", "header: none", {"column1": [1], "column2": [2]}),
        ("#rate,100\n1,2\n", "header: none", {"column1": [1], "column2": [2]}),
        ("#rig 7,\n#x,y\n1,2\n", "header: none", {"column1": [1], "column2": [2]}),
        ("#N/A,1\n3,2\n", "header: none", {"column1": [nan, 3], "column2": [1, 2]}),
        ("# a,1\n//s,a\nb,b\n//t,c\n", "header: none", {"column1": ["//s", "b", "//t"], "column2": list("abc")}),
        ("x,2020\na,1\n", "header: 1", {"x": ["a"], "2020": [1]}),
        ("x,y\n-999.0,1\n2,n.d.\n", 'missing: -999, "n.d."', {"x": [nan, 2], "y": [1, nan]}),
        ("Id No,Y\n1,2\nx,3\n", "ignore: id_no; target: y", {"y": [2, 3]}),
        ("x,y\n1.0,a\n2,b\n", "column x in {1, 2}", {"x": ["1", "2"], "y": ["a", "b"]}),
    ],
)
def test_cells_mean_what_they_say(read, content, settings, columns):
    holds(read(content, settings), **columns)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\nsoon,3\n4,5\n", r"t.csv:3: .*`soon` in column `x` is not a number"),
        ("x,y\nsoon,2\n4,5\n", r"t.csv:2: .*`soon`"),
        ("x;y\n1.234;2\n", r"t.csv:2: .*decimal mark"),
        ("x\n01/02/2024\n", r"t.csv:2: .*day or the month"),
        ("x\n2024-01-01\n2024-02-30\n", r"t.csv:3: .*not a date"),
        ("1,a\n2,b\n", r"t.csv:1: .*no names"),
        ("x,y\n1,2\n1,2,3\n4,5\n", r"t.csv:3: .*3 cells"),
        ("x,x\n1,2\n", "both called `x`"),
        ("x\n5%\n6\n", "t.csv:3: .*no `%`"),
        ("x\nmW\nMW\n", "may or may not"),
        ("x\n" + "".join(f"{each} kg\n" for each in range(9)), "with a unit"),
        ("x,y\n", "no rows"),
        ("", "no table"),
    ],
)
def test_a_doubtful_file_is_refused_at_its_cell(read, content, message):
    with pytest.raises(rulelang.ModelError, match=message):
        read(content)


@pytest.mark.parametrize(("separator", "decimal", "encoding"), [(",", ".", "utf-8-sig"), (";", ",", "cp1252")])
def test_a_large_file_is_read_exactly_and_as_strictly(read, separator, decimal, encoding):
    generator = np.random.default_rng(0)
    x, y = np.append(generator.normal(size=499), nan), generator.choice(["é", "b c", "x;,y", ""], 500)
    frame = pandas.DataFrame({"n": range(500), "x": x, "y": y})
    text = "Title\n" + frame.to_csv(sep=separator, decimal=decimal, index=False)
    holds(read(text.encode(encoding)), n=list(range(500)), x=x.tolist(), y=y.tolist())
    for wrong in ("oops", "inf", "True", f"1{separator}2{separator}3"):
        with pytest.raises(rulelang.ModelError, match=r"t\.csv:403:"):
            read(text.replace("\n400" + separator, f"\n{wrong}{separator}").encode(encoding))


ARFF = r"""% a comment
@RELATION 'a b'
@attribute 'the size' REAL % cm
@attribute kind {'a, b', "it's", ?x,
   plain}
@attribute note string
@attribute seen date "dd/MM/yyyy HH:mm"
@data
1.5, 'a, b', 'two\nlines, 5% \'more\'', "02/01/1970 12:00" % beside
?	plain	'?'	?	{2.5}
{0 3, 2 x}, {0.5}
"""


def test_arff(read):
    table = read(ARFF, name="t.arff")
    notes = ["two\nlines, 5% 'more'", "?", "x"]
    holds(table, **{"the size": [1.5, nan, 3]}, kind=["a, b", "plain", "a, b"], note=notes, seen=[1.5, nan, 0])
    assert table.weights.tolist() == [1, 2.5, 0.5]
    assert table["kind"].labels == ("a, b", "it's", "?x", "plain")
    assert [each.scale for each in table.columns] == ["ratio", "nominal", "text", "interval"]


@pytest.mark.parametrize(
    "row",
    ["1,plain,x", "one,plain,x,?", "1,plane,x,?", "1,plain,'x,?", "{4 1}", "{0 1, 0 2}", "1,plain,x,?,{-1}", ",{2}"],
)
def test_a_bad_arff_row_is_named(read, row):
    with pytest.raises(rulelang.ModelError, match=r"t\.arff:12:"):
        read(ARFF + row, name="t.arff")


def test_svmlight(read):
    table = read("# c\n+1 qid:3 1:0.5 3:2 # d\n-1 2:1e1\n", name="train.txt")
    holds(table, x1=[0.5, 0], x2=[0, 10], x3=[2, 0], y=["1", "-1"])
    assert table.target == "y"
    for wrong in ("1 2:x", "1 2:1 2:3", "1 999999:1"):
        with pytest.raises(rulelang.ModelError, match=r"t\.svm:2:"):
            read(f"1 1:1\n{wrong}\n", name="t.svm")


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


def test_a_late_oddity_changes_only_its_own_cell(read):
    rows = [f'{row}.5,"k",{100 + row}' for row in range(100)]
    rows[70] = '\n"1,234.5",k,007'
    codes = [str(100 + row) for row in range(100)]
    x = np.arange(100) + 0.5
    x[70], codes[70] = 1234.5, "007"
    holds(read("x,y,code\n" + "\n".join(rows)), x=x.tolist(), y=["k"] * 100, code=codes)


def test_excels_numbers_for_dates(read):
    with pytest.raises(rulelang.ModelError, match="could be a number, or Excel's date 2024-01-15"):
        read("OrderDate\n45306\n45307.5\n")
    holds(read("made\n45306\n45307.5\n", "column made { scale: date }"), made=[19737, 19738.5])
    holds(read("date\n45306\n", "column date { scale: ratio }"), date=[45306])
    holds(read("made\n2024-01-14\n45306\n45307\n"), made=[19736, 19737, 19738])
    with pytest.raises(rulelang.ModelError, match="`12000` in column `made` is not a date"):
        read("made\n2024-01-14\n2024-01-15\n12000\n")


@pytest.mark.parametrize(("last", "count"), [(",13.5", 3), (",13", 4), ("Average,4.5", 3), ("Average,9", 4)])
def test_a_last_row_is_a_summary_only_if_it_adds_up(read, last, count):
    assert len(read(f"grade,x\npoor,1\ngood,5\nfine,7.5\n{last}\n")) == count


def test_proportional_columns_that_add_up_by_chance_keep_their_last_row(read):
    assert len(read("minutes,litres\n10,25\n20,50\n30,75\n60,150\n")) == 4
    assert len(read("minutes,litres\n10,31\n20,48\n30,77\n60,156\n")) == 3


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


@pytest.mark.parametrize("name", ["sales_to_date", "Height above datum", "timestamp (ms)", "data", "day"])
def test_amounts_that_only_sound_like_dates(read, name):
    assert read(f"{name}\n32768\n45000\n").columns[0].values.tolist() == [32768, 45000]


@pytest.mark.parametrize(
    "rows",
    [
        "a,1 b,2 Subtotal,3 c,4 d,5 Subtotal,9 Total,12",
        "a,1 b,2 Total,3 c,4 d,5 Total,9 Total,12",
        "a,1 b,2 North-total,3 c,4 East-total,4 Land-total,7 d,5 South-total,5",
    ],
)
def test_subtotals_are_left_out(read, rows):
    table = read("item,cost\n" + rows.replace(" ", "\n"))
    holds(table, item=list("abcd"), cost=[1, 2, 4, 5])
    assert table["item"].labels == tuple("abcd")


def test_a_label_that_only_sounds_like_a_total(read):
    holds(read("brand,n\nBP,2\nTotal,2\nEsso,5\n"), brand=["BP", "Total", "Esso"], n=[2, 2, 5])
    assert len(read("loss,n\nminor,1\npartial,2\ntotal,3\n", "column loss in {minor, partial, total}")) == 3


SERVICE = {"service": [3, 1, 5], "food": [8, 2, 5]}
LABVIEW = "LabVIEW Measurement\t\nDecimal_Separator\t,\n***End_of_Header***\t\n\t\nChannels\t2\t\nSamples\t3\t3\n"


@pytest.mark.parametrize(
    "content",
    [
        LABVIEW + "***End_of_Header***\t\t\nservice\tfood\t\n3,000\t8,000\n1,000\t2,000\n5,000\t5,000\n",
        '"TOA5","Stn","CR1000"\n"service","food"\n"Deg C","%"\n"Avg","Smp"\n3,8\n1,2\n5,5\n',
        "# logger v2\n# rate, 10\nservice,food\n3,8\n# paused\n1,2\n5,5\n",
        "# service food\n3.0e+00 8.0e+00\n1.0e+00 2.0e+00\n5.0e+00 5.0e+00\n",
        "# made by a script\n# service,food\n# V,mA\n3,8\n1,2\n5,5\n",
        "Model,DPO2024\nRecord Length,3\nProbe,10\nservice,food\n3,8\n1,2\n5,5\n",
        "[Header]\nSite;A\n[Data]\nservice;food\n3;8\n1;2\n5;5\n",
        "  service   food\n     3   8\n     1   2 \n     5   5\n",
        "service,food\n3,8\n1,2\n5,5\n\nEnd of file\n",
        "  service   food\n     3   8\n     1   2\n     5   5\n\nEnd\n",
    ],
)
def test_a_logger_export_opens_unaided(read, content):
    holds(read(content), **SERVICE)


@pytest.mark.parametrize("rows", [3, 300])  # Arrow reads the long ones.
@pytest.mark.parametrize(
    ("word", "gap", "other", "value"),
    [
        ("1900-01-01", "1900-01-01", "1970-01-03", 2),
        ("1900-01-01", "1900-01-01 00:00:00", "1970-01-03 06:00:00", 2.25),
        ("9,999", "9,999", "9999", 9999),
        ("-999", "-999%", "25%", 0.25),
    ],
)
def test_a_missing_value_is_found_in_a_table_of_any_length(read, rows, word, gap, other, value):
    table = read(f"x;y\n{gap};0,5\n" + f"{other};0,5\n" * rows, f'missing: "{word}"')
    holds(table, x=[nan, *[value] * rows], y=[0.5] * (rows + 1))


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


def test_numpy_needs_no_header(read, tmp_path):
    np.savetxt(tmp_path / "t.txt", [[0.1, -2], [3, 4]])
    holds(read(None, name="t.txt"), column1=[0.1, 3], column2=[-2, 4])


@pytest.mark.parametrize(
    ("content", "settings", "columns"),
    [
        ("x\n1.2.10\n1.3.11\n2.1.12\n", "", {"x": ["1.2.10", "1.3.11", "2.1.12"]}),
        ("x\n70/01/15\n70/01/16\n", "", {"x": [14, 15]}),
        ("x\n24/03/15\n", "dates: year_first", {"x": [19797]}),
        ("x\n70-Jan-15\n70-Jan-16\n", "dates: year_first", {"x": [14, 15]}),
        ("x\n24-Jan-15\n", "dates: year_first", {"x": [19737]}),
        ("x\n15-Jan-24\n2024-Jan-16\n", "", {"x": [19737, 19738]}),
        ("x\n01.02.1970\n01.13.1970\n", "dates: month_first", {"x": [1, 12]}),
        ("x\n1970-01-01 14:00 GMT+2\n", "", {"x": [0.5]}),
        ("x y z\n1 2 3\n4 5 6\n7 8\n", "", {"x": [1, 4, 7], "y": [2, 5, 8], "z": [3, 6, nan]}),
        (",x\n0,1.5\n1,2.5\n", "", {"column1": [0, 1], "x": [1.5, 2.5]}),
        (",x\na,u\nb,v\n", "", {"column1": ["a", "b"], "x": ["u", "v"]}),
        (",Title\nx,y\n1,2\n3,4\n", "", {"x": [1, 3], "y": [2, 4]}),
        ("x:,y:\na,b\nc,d\n", "", {"x:": ["a", "c"], "y:": ["b", "d"]}),
        ("x y\n1 20\n2 150\n", "", {"x": [1, 2], "y": [20, 150]}),
        ('"x y"\n1 230\n2 231\n', "", {"x y": [1230, 2231]}),
        ("x\n1/15/69\n", "", {"x": [-351]}),
        ("x\n1970-01-01 13:00 CET\n1970-01-01 20:00 CEST\n", "", {"x": [0.5, 0.75]}),
        ("x\n06:00\n24:00\n", "", {"x": [0.25, 1]}),
        ("x\n36:00\n", "column x { scale: date }", {"x": [1.5]}),
        ("x\nTRUE\nyes\n1\nfalse\n0\n", "", {"x": ["true"] * 3 + ["false"] * 2}),
        ("x,y\nShell,3\nEsso,1\nBP,2\nTotal,5\n", "", {"x": ["Shell", "Esso", "BP", "Total"], "y": [3, 1, 2, 5]}),
        ("n,x,y\n1,a,3\n2,a,1\n3,total loss,9\n", "", {"n": [1, 2, 3], "x": ["a", "a", "total loss"], "y": [3, 1, 9]}),
        ("x,y\na,3\nb,1\n\nMin,1\nMax,3\nStDev,1.41\n", "", {"x": ["a", "b"], "y": [3, 1]}),
        ("x,y\nlow,1\nhigh,5\nmax,5\n", "", {"x": ["low", "high", "max"], "y": [1, 5, 5]}),
        ("x,n,p\na,10,1\nb,20,3\nTotal,30,2\n", "", {"x": ["a", "b"], "n": [10, 20], "p": [1, 3]}),
        ("x,n,p\n,boxes,dollars\na,10,1\nb,20,3\n", "", {"x": ["a", "b"], "n": [10, 20], "p": [1, 3]}),
        ("x,y\na,3\nb,1\nMin,1\nMax,3\n", "", {"x": ["a", "b"], "y": [3, 1]}),
    ],
)
def test_a_cell_is_retyped_or_a_row_dropped_only_beyond_doubt(read, content, settings, columns):
    holds(read(content, settings), **columns)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('x,y,z\nbolt,3,8\n",1,2\n",5,5\nnut,2,2\n', "t.csv:3: .*quote"),
        ('x,y,z\nbolt,m,8\n",",2\nnut,s,2\n', "t.csv:3: .*quote"),
        ("x\n24/03/15\n24/03/16\n", "(?s)the day or the year first.*dates: "),
        ("x\n12:30\n45:10\n", "hours and minutes"),
        ("x\n2024-01-02 10:00\n10:05\n2024-01-02 10:10\n", "t.csv:3: .*not a date"),
        ("x,y\n2024-01-02 11:00 AM,1\n2024-01-02 13:00 AM,2\n", "t.csv:3: .*not a date"),
        ("t  a    b\n1  2.0  3.0\n2       3.5\n3  2.2  3.6\n", "t.csv:3: .*which are empty"),
        ("t  a    b\n1  2.0  3.0\n   2.1  3.5\n3  2.2  3.6\n", "t.csv:3: .*which are empty"),
        ("x y\n1 230\n2 231\n", "t.csv:1: .*could part columns"),
        ("x\n1:10\n1:20\n", "hours and minutes"),
        ("x\n$3\n€4\n", "t.csv:3: .*is in €"),
        ("x\n2024-01-01 10:00+02:00\n2024-01-01 09:00\n", "t.csv:3: .*no time zone"),
        pytest.param("x\n" + "2024-01-01 10:00\n" * 201 + "2024-01-01 09:00Z\n", "t.csv:2: .*no time zone", id="long"),
        ("@relation r\n@attribute x date\n@data\n2024-01-01T10:00Z\n2024-01-01T09:00\n", "t.csv:5: .*no time zone"),
        ("@relation r\n@attribute size real\n@inputs sise\n@data\n1\n", "t.csv:3: .*`sise`"),
        ("x\nMWh\nmWh\n", "may or may not"),
        ("x\nmbar\nMbar\n", "may or may not"),
        ("x\n0\n1\nN\n", "may or may not"),
        ("x,y\na,1\nb,2\ntotal loss,3\n", "t.csv:4: .*could be data"),
        ("x,y,z\na,1,5\nb,2,5\nTotal,3,7\n", "t.csv:4: .*could be data"),
        ("x,y\nERR,ERR\n1,2\n3,4\n", "t.csv:2: .*not a number"),
        ("bread,milk\nbeer\nbread,beer,eggs,cola\nmilk,nappies,jam,tea\nrice,salt,oil,fish\n", "header: none"),
    ],
)
def test_what_has_two_readings_is_refused(read, content, message):
    with pytest.raises(rulelang.ModelError, match=message):
        read(content)


@pytest.mark.parametrize("content", ["#name,colour\nbolt,red\n", "#f00,ERR\n#0f0,1\nred,2\n", "#parts,,\nbolt,2,3\n"])
def test_a_marked_line_may_be_a_comment_or_data(read, content):
    with pytest.raises(rulelang.ModelError, match=r"t.csv:1: .*a comment or data"):
        read(content, "header: none")


def test_a_failed_formula_in_the_first_cell_is_no_comment(read):
    with pytest.raises(rulelang.ModelError, match=r"t.csv:1: .*#DIV/0!"):
        read("#DIV/0!,1\n3,2\n4,5\n", "header: none")


def test_what_keel_does_not_list_is_no_input(read):
    text = "@relation r\n@attribute n real\n@attribute x real\n@attribute y real\n@inputs X\n@outputs y\n@data\n1,2,3\n"
    for settings, inputs in (("", "x"), ("ignore: n", "x"), ("column n", "nx"), ("column z = 2 * n", "xz")):
        assert [each.name for each in read(text, settings, "t.dat").features] == list(inputs)


def test_keel(read):
    header = "@relation r\n@attribute Size real[0.0, 1.0]\n@attribute Class{good, bad}\n@inputs Size\n@outputs Class\n"
    table = read(header + "@data\n0.1, good\n<null>, bad\n", name="t.dat")
    holds(table, Size=[0.1, nan], Class=["good", "bad"])
    assert table.target == "Class"


@pytest.mark.parametrize(
    ("pattern", "cell", "seconds"),
    [
        ("HH:mm", "12:00", 43200),
        ("ss.S", "01.5", 1.005),
        ("ss.SSS", "01.500", 1.5),
        ("dd.MM.yy", "01.01.68", -731 * 86400),
    ],
)
def test_arff_dates_follow_java(read, pattern, cell, seconds):
    table = read(f'@relation r\n@attribute d date "{pattern}"\n@data\n{cell}\n', name="t.arff")
    assert table["d"].values[0] * 86400 == pytest.approx(seconds)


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


def test_an_ignored_time_column_is_remembered(read):
    table = read("when,x\n16.01.1970,1\n15.01.1970,2\n", "ignore: when")
    assert table.times.values.tolist() == [15, 14]


def test_a_file_of_several_blocks(read):
    rows = [f"{row},5;k;{row}" for row in range(60_000)]
    rows[50_000], rows[59_000] = "NA;k", "1.234,5;" + "long " * 300_000 + ";7"
    table = read("x;y;z\n" + "\n".join(rows))
    x, z = np.arange(60_000) + 0.5, np.arange(60_000.0)
    x[[50_000, 59_000]], z[[50_000, 59_000]] = (nan, 1234.5), (nan, 7)
    np.testing.assert_equal([table["x"].values, table["z"].values], [x, z])


def test_a_row_of_dashes_for_units_is_no_data(tmp_path):
    (path := tmp_path / "t.csv").write_text("site,x,y\n,-,-\nnorth,1,2\nsouth,3,4\n")
    assert rulelang.loads(f'data d {{ from: "{path.as_posix()}" }}').evaluate("len(d)") == 2
