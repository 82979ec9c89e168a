"""Rows of totals and units, which are no data."""

import pytest
from table_columns import holds

import rulelang


@pytest.mark.parametrize(("last", "count"), [(",13.5", 3), (",13", 4), ("Average,4.5", 3), ("Average,9", 4)])
def test_a_last_row_is_a_summary_only_if_it_adds_up(read, last, count):
    assert len(read(f"grade,x\npoor,1\ngood,5\nfine,7.5\n{last}\n")) == count


def test_proportional_columns_that_add_up_by_chance_keep_their_last_row(read):
    assert len(read("minutes,litres\n10,25\n20,50\n30,75\n60,150\n")) == 4
    assert len(read("minutes,litres\n10,31\n20,48\n30,77\n60,156\n")) == 3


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


def test_a_row_of_dashes_for_units_is_no_data(tmp_path):
    (path := tmp_path / "t.csv").write_text("site,x,y\n,-,-\nnorth,1,2\nsouth,3,4\n")
    assert rulelang.loads(f'data d {{ from: "{path.as_posix()}" }}').evaluate("len(d)") == 2
