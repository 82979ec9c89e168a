import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

import rulelang
from rulelang.cli import app
from rulelang.cli.batch import run_batch
from rulelang.errors import ModelError
from rulelang.ir.blocks import Domain
from rulelang.runtime.calls import Port

# y = a + b / 4 while a is below 100; above that no rule fires.
MODEL = """
fuzzy total {
  input a in -200..200 { low = trapezoid(-200, -200, 100, 100) }
  input b in -10000..10000 { some = trapezoid(-10000, -10000, 10000, 10000) }
  output y { sum = a + b / 4; DEFAULT }
  if a is low and b is some then y is sum
}
"""


def model_text(default=""):
    return MODEL.replace("; DEFAULT", default and f"; default: {default}")


@pytest.fixture(scope="module")
def total():
    return rulelang.loads(model_text()).main


@pytest.fixture
def run(total, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, block=total, as_json=False, piped=False, out=None):
        content = text.encode() if isinstance(text, str) else text
        Path("in.csv").write_bytes(content)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        fine = run_batch(block, Path("-" if piped else "in.csv"), out, as_json)
        return fine, *capsys.readouterr()

    return run


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("text", "result"),
    [
        ('B,note,A\n1,"x, y",-2.50\n', 'B,note,A,y\n1,"x, y",-2.50,-2.25\n'),
        ("Title\n\na;b\n0,5;1.001\n;\n", "a;b;y\n0,5;1.001;250,75\n"),
        ("a;b\n0.5;1\n", "a;b;y\n0.5;1;0.75\n"),
        ("sep=;\na;b\n1;1\n", "sep=;\na;b;y\n1;1;1,25\n"),
        ('a,b\n"0,5",1\n', 'a,b,y\n"0,5",1,"0,75"\n'),
        ("a\tb\tc\n1\t4\n", "a\tb\tc\ty\n1\t4\t\t2\n"),
        ("a,b,=c\n1,4,=A1\n", "a,b,'=c,y\n1,4,'=A1,2\n"),
        ("a,b\n", "a,b,y\n"),
    ],
)
def test_the_table_comes_back_in_its_own_dialect(run, text, result, piped):
    assert run(text, piped=piped) == (True, result, "")


def test_an_existing_column_keeps_its_name_and_data(run):
    fine, out, err = run("a,b,Y,y_2\n1,4,7,8\n")
    assert (fine, out) == (True, "a,b,Y,y_2,y_3\n1,4,7,8,2\n")
    assert "`y_3`" in err


def test_rows_without_an_answer_do_not_stop_the_others(run):
    fine, out, err = run("a,b\nten,4\n\n150,4\n1,\n1,5,4\n1,4\n")
    assert (fine, out) == (False, "a,b,y\nten,4,\n150,4,\n1,,\n1,5,,4\n1,4,2\n")
    errors = [line for line in err.splitlines() if "error" in line]
    assert [line.split(": ")[0] for line in errors] == ["in.csv:2", "in.csv:4", "in.csv:5", "in.csv:6"]
    for line, cause in zip(errors, ["`ten`", "150", "`b` is empty", "3 cells"], strict=True):
        assert cause in line


def test_only_the_first_failures_are_shown(run):
    _, _, err = run("a,b\n" + "150,1\n1,1\n" * 50)
    assert err.count("error") == 21
    assert "30 more rows had no answer: 50 of 100" in err


def test_the_last_row_can_settle_the_first(run):
    assert run("a;b\n0;1.000\n" + "1;4\n" * 9 + "0,5;0\n")[1].splitlines()[1] == "0;1.000;250"


def test_an_ambiguous_file_gives_no_result_at_all(run, capsys):
    Path("out.csv").write_text("old")
    for out in (None, Path("out.csv")):
        with pytest.raises(ModelError, match="in.csv:11"):
            run("a;b\n" + "1;4\n" * 9 + "0;1.000\n", out=out)
    assert (capsys.readouterr().out, Path("out.csv").read_text()) == ("", "old")


@pytest.mark.parametrize(
    ("encoding", "written"),
    [("utf-8", "utf-8"), ("utf-8-sig", "utf-8-sig"), ("cp1252", "utf-8-sig"), ("utf-16", "utf-8-sig")],
)
def test_excel_can_read_the_accents_in_a_result(run, encoding, written):
    assert run("a;b;où\n1;4;café\n".encode(encoding), out=Path("out.csv")) == (True, "", "")
    assert Path("out.csv").read_bytes() == "a;b;où;y\n1;4;café;2\n".encode(written)


def test_json(run):
    text = "a;b\n0,5;4\n150;4\nx;4\n2;4\n"
    assert json.loads(run(text, as_json=True)[1]) == {"y": [1.5, None, None, 3]}
    lines = run(text, as_json=True, piped=True)[1].splitlines()
    assert [json.loads(line) for line in lines] == [{"y": 1.5}, {"y": None}, {"y": None}, {"y": 3}]
    assert json.loads(run("a,b\n", as_json=True)[1]) == {"y": []}


def test_a_default_of_nan_is_an_answer(run):
    block = rulelang.loads(model_text("nan")).main
    assert run("a,b\n150,1\n", block) == (True, "a,b,y\n150,1,nan\n", "")
    assert run("a,b\n150,1\n", block, as_json=True) == (True, '{"y": [null]}\n', "")


def test_state_carries_from_row_to_row(run):
    block = rulelang.loads(model_text("previous")).main
    assert json.loads(run("a,b\n1,4\n150,0\nx,0\n150,0\n", block, as_json=True)[1]) == {"y": [2, 2, None, 2]}


def test_labels_and_optional_inputs(run):
    def steps(columns, count):
        return SimpleNamespace(columns=[np.where(np.isnan(columns[1]), "=unknown", columns[0])], failed=[])

    block = SimpleNamespace(
        name="echo",
        value=SimpleNamespace(domain=lambda _: Domain(), derivation=None),
        inputs=("sky", "wind"),
        outputs=("seen",),
        input_ports=(Port("sky", ("sun", "rain, light"), False), Port("wind", None, True)),
        output_ports=(Port("seen", ("sun", "rain, light", "=unknown"), False),),
        start=lambda: SimpleNamespace(steps=steps),
    )
    text = 'sky,wind\n"Rain, light",1\nsun,\n,1\nsun,calm\n'
    assert run(text, block)[1] == 'sky,wind,seen\n"Rain, light",1,"rain, light"\nsun,,\'=unknown\n,1,\nsun,calm,\n'
    assert json.loads(run(text, block, as_json=True)[1]) == {"seen": ["rain, light", "=unknown", None, None]}


def test_another_program_can_drive_it_and_hang_up(tmp_path):
    path = tmp_path / "total.model"
    path.write_text(model_text())
    command = [sys.executable, "-c", "from rulelang.cli import main; main()", "run", path, "--data", "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, bufsize=0) as process, ThreadPoolExecutor() as reader:
        try:
            for line, answer in [(b"a,b\n", b"a,b,y\n"), (b"1,4\n", b"1,4,2\n"), (b"2,1\n", b"2,1,2.25\n")]:
                process.stdin.write(line)
                assert reader.submit(process.stdout.readline).result(60) == answer
            process.stdout.close()
            process.stdin.write(b"1,4\n")
            assert (process.wait(60), process.stderr.read()) == (0, b"")
        finally:
            process.kill()


def test_a_learned_block_takes_the_cells_that_it_learned_from(run):
    rows = ["13.01.2024;12,5%;leaks oil;a", "01.02.2024;40%;runs well;b", "02.03.2024;7%;oil drips;a"] * 3
    table = "day;load;note;y\n" + "\n".join(rows) + "\n"
    Path("t.csv").write_text(table)
    data = 'data d { from: "t.csv"; target: y; column note { scale: text } }\n'
    rulelang.loads(data + "network n { learn: d; prepare: words; epochs: 5 }", engine="numpy").save("saved.model")
    block = rulelang.load("saved.model", engine="numpy").evaluate("n.probabilities")
    expected = block(["2024-02-01", "2024-01-13"], [0.125, 0.07], ["oil, 1.234", "well"]).a.tolist()
    text = "note;load;day\noil, 1.234;12,5%;01/02/2024\nwell;0,07;13/01/2024\n"
    fine, out, _ = run(text, block, as_json=True)
    assert fine and json.loads(out)["a"] == pytest.approx(expected, abs=1e-12)
    with pytest.raises(ModelError, match="the day or the month first"):
        run("note;load;day\nx;5%;01/02/2024\n", block)
    fine, _, told = run("note;load;day\nx;12;2024-01-01\nx;5%;soon\n", block)
    assert not fine
    assert "`12` in column `load` is not a percentage" in told and "not a date" in told


def test_a_label_is_matched_by_the_number_that_it_spells(run):
    text = 'tree t { input line in {"03", 4}; output y; split line { "03" -> 1; 4 -> 2 } }'
    assert json.loads(run("line\n3\n4.0\n", rulelang.loads(text, engine="numpy").main, as_json=True)[1]) == {
        "y": [1, 2]
    }


def test_a_total_gets_no_answer(run):
    fine, out, err = run("name,a,b\nx,1,4\ny,2,8\nTotal,3,12\n", as_json=True)
    assert fine and json.loads(out) == {"y": [2, 4]} and "`Total`" in err


def test_other_formats_are_answered(total, tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, [["p", "q"], [1, 2]]), (book.create_sheet(), [["T"], ["a", "b"], [1.125, 4]])):
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "t.arff").write_text("@relation r\n@attribute a real\n@attribute b real\n@data\n{0 1.125, 1 4}\n")
    for name in ("t.xlsx", "t.arff"):
        assert run_batch(total, tmp_path / name, tmp_path / "out.csv", False)
        assert (tmp_path / "out.csv").read_text("utf-8-sig") == "a,b,y\n1.125,4,2.125\n"


def test_a_last_row_whose_total_is_a_label_gets_its_answer(run):
    text = "data d { target: pay }\ntree t { learn: d }"
    block = rulelang.loads(text, data={"d": {"loss": ["minor", "total"] * 6, "pay": ["no", "yes"] * 6}})["t"]
    assert run("loss\nminor\nminor\nTotal\n", block, as_json=True) == (True, '{"pay": ["no", "no", "yes"]}\n', "")


def test_clamped_values_are_counted(run):
    fine, _, err = run("a,b\n-201,1\n-900,1\n0,10001\n")
    assert fine
    assert "in.csv:3: warning: 2 values of `a` were clamped to -200..200. The furthest was -900." in err
    assert "in.csv:4: warning: 1 value of `b` was clamped" in err
    Path("m.model").write_text(model_text())
    assert "`a` was clamped" in CliRunner().invoke(app, ["run", "m.model", "a=-300", "b=0"]).stderr


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999"])
def test_infinity_is_refused(run, cell):
    fine, out, err = run(f"a,b\n1,4\n1,{cell}\n", as_json=True)
    assert (fine, json.loads(out)) == (False, {"y": [2, None]})
    assert f"in.csv:3: error: `{cell}` in column `b` is not a finite number" in err
    Path("m.model").write_text(model_text())
    result = CliRunner().invoke(app, ["run", "m.model", "a=1", f"b={cell}"])
    assert result.exit_code and "`b` is infinite" in result.stderr


def test_run_and_describe_take_a_data_blocks_settings(run):
    Path("m.model").write_text("system s { input column1; output y = 2 * column1 }")
    Path("t.csv").write_text("1.500;01/02/24\n-999;03/02/24\n")
    options = ["--header", "none", "--decimal", "comma", "--dates", "day_first", "--missing", "-999"]
    answers = CliRunner().invoke(app, ["run", "m.model", "--data", "t.csv", "--json", *options])
    assert json.loads(answers.stdout) == {"y": [3000, None]}
    description = CliRunner().invoke(app, ["describe", "t.csv", *options]).stdout
    assert "1500..1500" in description and "2024-02-01..2024-02-03" in description
