"""Delimited text files, as programs and people write them."""

import datetime
from math import nan

import numpy as np
import pandas
import pytest
from table_columns import holds

import rulelang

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


def test_a_late_oddity_changes_only_its_own_cell(read):
    rows = [f'{row}.5,"k",{100 + row}' for row in range(100)]
    rows[70] = '\n"1,234.5",k,007'
    codes = [str(100 + row) for row in range(100)]
    x = np.arange(100) + 0.5
    x[70], codes[70] = 1234.5, "007"
    holds(read("x,y,code\n" + "\n".join(rows)), x=x.tolist(), y=["k"] * 100, code=codes)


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


def test_a_file_of_several_blocks(read):
    rows = [f"{row},5;k;{row}" for row in range(60_000)]
    rows[50_000], rows[59_000] = "NA;k", "1.234,5;" + "long " * 300_000 + ";7"
    table = read("x;y;z\n" + "\n".join(rows))
    x, z = np.arange(60_000) + 0.5, np.arange(60_000.0)
    x[[50_000, 59_000]], z[[50_000, 59_000]] = (nan, 1234.5), (nan, 7)
    np.testing.assert_equal([table["x"].values, table["z"].values], [x, z])
