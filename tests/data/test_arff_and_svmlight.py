"""The files of Weka, KEEL and LIBSVM."""

from math import nan

import pytest
from table_columns import holds

import rulelang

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
