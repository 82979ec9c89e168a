import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rulelang.cli import app

TIPPER = Path(__file__).parents[2] / "models/tipper.model"


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.fixture
def model(tmp_path):
    def write(text):
        (tmp_path / "case.model").write_text(text, encoding="utf-8")
        return tmp_path / "case.model"

    return write


def test_a_call_prints_the_outputs():
    assert command("run", TIPPER, "service=3", "food=8").stdout == "tip = 18.00589052\n"
    assert json.loads(command("run", TIPPER, "food=8", "service=3", "--json").stdout) == {
        "tip": pytest.approx(18.00589052)
    }


def test_a_false_expect_fails_the_run_but_not_the_other_commands(model):
    done = command("run", model("const a = 2\nexpect a == 3\nshow a * [1, 2]\nexpect a == 2"))
    assert (done.exit_code, done.stdout) == (1, "a * [1, 2] = [2, 4]\n1 of 2 expects hold\n")
    assert "case.model:2:8" in done.stderr


def test_set_changes_a_constant(model):
    path = model('const a = 2\nconst mode = "slow"\nshow a * 2, mode, 0 / 0')
    done = command("run", path, "--set", "a=pi", "--set", "mode=fast", "--json")
    assert json.loads(done.stdout) == {"a * 2": pytest.approx(6.283185307), "mode": "fast", "0 / 0": None}


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["service=3"], 1, "needs a value for `food`"),
        (["service=3,5", "food=1"], 1, "Decimals have a point"),
        (["service", "3"], 2, "NAME=VALUE"),
        (["service=3", "food=1", "--block", "tiper"], 2, "Did you mean `tipper`"),
        (["--set", "gain=1"], 1, "no constant or parameter `gain`"),
        (["--data", TIPPER, "--out", TIPPER], 2, "won't be replaced"),
    ],
)
def test_bad_use_is_explained(words, status, said):
    done = command("run", TIPPER, *words)
    assert (done.exit_code, done.stdout) == (status, "")
    assert said in done.stderr


def test_warnings_fail_only_a_strict_check(model):
    path = model(TIPPER.read_text().replace("trapezoid(7, 9, 10, 10)", "triangle(20, 21, 22)"))
    assert [command("check", path, *flags).exit_code for flags in ([], ["--strict"])] == [0, 1]
    assert (
        command("check", "absent.model", TIPPER, "--no-ranges").stdout
        == f"absent.model: 1 error\n{TIPPER}: no errors\n"
    )


def test_a_set_value_may_hold_an_equals_sign(model):
    result = command("run", model("const `a=b` = true; show `a=b`"), "--set", "`a=b`=1>=2")
    assert result.stdout == "`a=b` = false\n"


def test_an_empty_file_is_warned_of(model):
    assert "no statements" in command("run", model("")).stderr


TUNED = """system p { input x; param k = 1 in 0..10; output y = k * x }
tune best { adjust: p.k; minimize: abs(p(1) - 3); evaluations: 20 }
"""


def test_a_header_that_is_the_users_own_is_kept(tmp_path, model):
    (header := tmp_path / "pid.h").write_text("int mine;")
    done = command("convert", model(TUNED), tmp_path / "pid.c")
    assert (done.exit_code, header.read_text(), (tmp_path / "pid.c").exists()) == (1, "int mine;", False)
    header.unlink()
    assert [command("convert", model(TUNED), tmp_path / "pid.c").exit_code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["kept.model", "kept.FIS", "kept.json", "kept.parquet"])
def test_out_writes_no_table_under_the_name_of_another_format(tmp_path, model, name):
    (kept := tmp_path / name).write_text("mine")
    done = command("run", model("simulate s { time: 0..1; step: 1; x = t }"), "--out", kept)
    assert (done.exit_code, kept.read_text()) == (1, "mine") and "The result is a CSV file" in done.stderr


def test_a_tuning_in_a_used_file_is_warned_of_and_can_be_run(tmp_path, model):
    (tmp_path / "tuned.model").write_text(TUNED)
    path = model('use "tuned.model" as m\nsystem q { input x; output y = m.best.p(x) }')
    assert "`--block m.best.p`" in command("convert", path, tmp_path / "p.st", "--block", "m.p").stderr
    assert command("convert", path, tmp_path / "q.st", "--block", "q").stderr == ""
    assert command("run", path, "--block", "m.best").stdout.startswith("tune m.best: ")


def test_a_fault_in_the_python_file_has_its_line(tmp_path):
    (tmp_path / "f.py").write_text("import json\njson.loads('')\n")
    assert "f.py:2: error: Running this raised" in command("run", TIPPER, "--python", tmp_path / "f.py").stderr


def test_a_date_can_be_given_for_an_input_that_is_clamped(tmp_path, model):
    (tmp_path / "d.csv").write_text("day,y\n" + "".join(f"2024-01-{day:02},{day / 3}\n" for day in range(1, 29)))
    done = command("run", model('data d { from: "d.csv"; target: y }\nfuzzy f { learn: d }'), "day=2025-01-05")
    assert done.exit_code == 0 and "clamped to 2024-01-01..2024-01-28. It was 2025-01-05." in done.stderr
    assert command("run", model('data d { from: "d.csv"; target: y }\ntree f { learn: d }'), "day=?").exit_code == 0
