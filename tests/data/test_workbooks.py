"""Excel's and OpenDocument's workbooks."""

import datetime
import zipfile
from math import nan

import numpy as np
import openpyxl
import pytest
from table_columns import holds

import rulelang


def test_workbook(read, tmp_path):
    def saved(settings=""):
        book.save(tmp_path / "t.xlsx")
        return read(None, settings, "t.xlsx")

    book = openpyxl.Workbook()
    sheet, day = book.active, datetime.datetime(1970, 1, 3, 6)
    for row in (["Title"], [], [None, "site", "x", "day"], [None, "a", 1.234, day], [None, None, "2,5", None]):
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    holds(saved(), site=["a", "a"], x=[1.234, 2.5], day=[2.25, nan])
    other = book.create_sheet("Other")
    other.append(["p", "q"])
    other.append([1, 2])
    with pytest.raises(rulelang.ModelError, match="Several sheets"):
        saved()
    holds(saved('sheet: "other"'), p=[1], q=[2])
    for cell, value, message in (
        ("C5", "broken", "Sheet!C5"),
        ("C5", "=1+1", "never calc"),
        ("XFD900000", 1, "at most"),
    ):
        sheet[cell] = value
        with pytest.raises(rulelang.ModelError, match=message):
            saved('sheet: "Sheet"')


@pytest.mark.parametrize("others", [[1, 2], ["a", "b"]])
def test_a_failed_formula_is_an_error_unless_declared_missing(read, tmp_path, others):
    book = openpyxl.Workbook()
    for row in (["n", "x"], [1, others[0]], [2, "#DIV/0!"], [3, "#N/A"], [4, others[1]]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(rulelang.ModelError, match="B3: error: `#DIV/0!`"):
        read(None, name="t.xlsx")
    assert np.isnan(read(None, 'missing: "#DIV/0!"', "t.xlsx")["x"].values).tolist() == [False, True, True, False]


def open_document(path, *rows):
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in ("office", "table", "text")
    )
    spaces += ' xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'
    header = "".join(
        f'<table:table-cell office:value-type="string"><text:p>{each}</text:p></table:table-cell>' for each in "ab"
    )
    table = "".join(f"<table:table-row {each}</table:table-row>" for each in (">" + header, *rows))
    body = f'<office:body><office:spreadsheet><table:table table:name="S">{table}</table:table></office:spreadsheet></office:body>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {spaces}>{body}</office:document-content>")


def test_open_document(read, tmp_path):
    two = '<table:table-cell office:value-type="float" office:value="2" {}/>'.format
    merged = ">" + two('table:number-rows-spanned="2"') + two(""), "><table:covered-table-cell/>" + two("")
    open_document(tmp_path / "t.ods", *merged)
    holds(read(None, name="t.ods"), a=[2, 2], b=[2, 2])
    failed = 'office:value-type="string" office:string-value="" calcext:value-type="error"><text:p>#REF!</text:p>'
    for row, message in (
        (f'>{two("")}<table:table-cell table:formula="of:=A9" {failed}</table:table-cell>', "B4: error: `#REF!`"),
        (f'>{two("")}<table:table-cell table:formula="of:=1"/>', "B4: error: This formula was never"),
        ('table:number-rows-repeated="1000000">' + two('table:number-columns-repeated="90"'), "at most 30,000,000"),
    ):
        open_document(tmp_path / "t.ods", *merged, row)
        with pytest.raises(rulelang.ModelError, match=message):
            read(None, name="t.ods")


def test_dates_before_1900_are_no_durations(read, tmp_path):
    day = '<table:table-cell office:value-type="date" office:date-value="{}"/>'.format
    open_document(tmp_path / "t.ods", ">" + day("1869-12-31") + day("1970-01-02"))
    holds(read(None, name="t.ods"), a=[-36525], b=[1])


def test_a_negative_time_keeps_its_sign_and_a_list_shows_no_decimal_mark(read, tmp_path):
    book = openpyxl.Workbook()
    book.epoch = datetime.datetime(1904, 1, 1)
    for row in (["overtime", "shifts", "x"], [-0.0625, "1,2", "1.234"], [0.25, "day", 2], [0.5, "night", 3]):
        book.active.append(row)
    for cell in book.active["A"]:
        cell.number_format = "h:mm"
    book.save(tmp_path / "t.xlsx")
    holds(read(None, name="t.xlsx"), overtime=[-0.0625, 0.25, 0.5], shifts=["1,2", "day", "night"], x=[1.234, 2, 3])


def test_a_header_in_two_tiers(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "Old", None, "New"], [None, "min", "max", "min", "top"], [1, 2, 3, 4, 5], [6, 7, 8, 9, 0]):
        book.active.append(row)
    for cells in ("A1:A2", "B1:C1", "D1:E1"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    holds(read(None, name="t.xlsx"), id=[1, 6], max=[3, 8], top=[5, 0], **{"Old min": [2, 7], "New min": [4, 9]})


@pytest.mark.parametrize(("epoch", "serial"), [((1899, 12, 30), 45306), ((1904, 1, 1), 43844)])
def test_a_workbooks_times_past_midnight_and_its_epoch(read, tmp_path, epoch, serial):
    book = openpyxl.Workbook()
    book.epoch = datetime.datetime(*epoch)
    for row in (["end", "made"], [0.25, serial], [1, serial], [1.5, serial + 1]):
        book.active.append(row)
    for cell in book.active["A"][1:]:
        cell.number_format = "h:mm"
    book.save(tmp_path / "t.xlsx")
    holds(read(None, "column made { scale: date }", "t.xlsx"), end=[0.25, 1, 1.5], made=[19737, 19737, 19738])


def test_durations_are_those_of_the_same_sheet_as_text(read, tmp_path):
    span = '<table:table-cell office:value-type="time" office:time-value="{}H00M00S"/>'.format
    open_document(tmp_path / "t.ods", ">" + span("PT06") + span("-PT06"), ">" + span("PT36") + span("PT12"))
    book = openpyxl.Workbook()
    for row in (["a", "b"], *[[datetime.timedelta(hours=each) for each in row] for row in ((6, -6), (36, 12))]):
        book.active.append(row)
    book.save(tmp_path / "t.xls")  # The name of one format on another does no harm.
    for table in read(None, name="t.ods"), read(None, name="t.xls"), read("a,b\n06:00:00,-0.25\n36:00:00,0.5\n"):
        holds(table, a=[0.25, 1.5], b=[-0.25, 0.5])
        assert [each.is_date for each in table.columns] == [True, False]


@pytest.mark.parametrize(
    ("content", "message"), [(b"a\tb\n1\t2\n", "but is not one"), (b"", "is empty"), (b"PK\3\4 cut off", "is damaged")]
)
def test_what_is_no_workbook_is_told_so(read, content, message):
    with pytest.raises(rulelang.ModelError, match=message):
        read(content, name="t.xls")
