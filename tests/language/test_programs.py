"""Every model that we ship, and the small programs here, must check cleanly and hold their `expect`s."""

from pathlib import Path

import pytest

import rulelang
from rulelang.ir.declarations import Expect
from rulelang.report.plots import figure
from rulelang.support.files import read_source, source_of
from rulelang.syntax.parser import parse
from rulelang.syntax.printer import print_model

HERE = Path(__file__).parent
PROGRAMS = sorted((HERE / "programs").glob("*.model"))
MODELS = sorted((HERE.parents[1] / "models").rglob("*.model"))


def short(path):
    return f"{path.parent.name}/{path.stem}"


def verified(path):
    model = rulelang.load(path)
    assert model.warnings == []
    assert any(isinstance(command, Expect) for command in model.module.commands)
    model.verify()
    return model


@pytest.mark.parametrize("path", PROGRAMS, ids=short)
def test_its_expects_hold(path):
    verified(path)


def is_in_readme(path):
    """The README's examples run with the manual's, and its model takes seconds to design."""
    _, is_designed, design = path.read_text(encoding="utf-8").partition("\ncontroller ")
    return is_designed and design.partition("\nexpect ")[0] in (HERE.parents[1] / "README.md").read_text("utf-8")


@pytest.mark.parametrize("path", [each for each in MODELS if not is_in_readme(each)], ids=short)
def test_a_worked_model_holds_and_plots(path):
    """One test does both, so that each job runs once."""
    picture = figure(verified(path))
    assert picture.get_suptitle()
    assert any(axes.has_data() for axes in picture.axes)


@pytest.mark.parametrize("path", PROGRAMS + MODELS, ids=short)
def test_printing_keeps_the_meaning_and_the_comments(path):
    source = read_source(path)
    body, _ = parse(source)
    printed = print_model(body)
    again, errors = parse(source_of(printed, "printed"))
    assert (again, errors) == (body, [])
    assert printed.count("#") == source.text.count("#")
    assert print_model(again) == printed
