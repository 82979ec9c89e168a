"""Runs the examples of the README and the manual, each page in its own copy of `models/` and `examples/`.

The tutorial and the guides are for readers with no clone, so they start with only the files that they link to.

A `rulelang` block must load and hold its `expect`s. A block whose first line is `# file: NAME` is saved instead, and
one whose first line is a comment `part of: NAME` must stand in that file.
A `console` block is `$ command` lines with their output, in which `...` stands for anything. `pycon` is a doctest,
and `python` is run. Other blocks are not run.
"""

import doctest
import io
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import pytest
from outside import needs

import rulelang
from rulelang.cli import app
from rulelang.formats.tables import workbook_process

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def name_of(page):
    return page.relative_to(ROOT).with_suffix("").as_posix().removeprefix("docs/")


def files_linked_from(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    return [page.parent / link for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)]


def lay_out(page, folder):
    if page.stem == "tutorial" or page.parent.name == "guides":
        for file in files_linked_from(page):
            if file.suffix not in (".md", ".png"):
                shutil.copy(file, folder)
    else:
        for name in set(re.findall(r"\b(models|examples)/", page.read_text(encoding="utf-8"))):
            shutil.copytree(ROOT / name, folder / name)


def printed_by(command):
    """Starting Python takes longer than most commands, so one that needs no shell and loads no code runs in here."""
    if re.fullmatch(r'rulelang [\w ./=,"-]+', command) and "--python" not in command:
        # One stream takes both, so that errors and answers keep their order.
        stream = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
        with redirect_stdout(stream), redirect_stderr(stream), suppress(SystemExit):
            app(shlex.split(command)[1:], prog_name="rulelang")
        return stream.buffer.getvalue().decode()
    needs("sh")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["sh", "-c", command],
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    ).stdout


def run_console(text):
    for example in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, _, wanted = example.partition("\n")
        printed = printed_by(command)
        assert doctest.OutputChecker().check_output(wanted, printed, LENIENT), f"$ {command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_examples_run_as_shown(page, tmp_path, monkeypatch):
    lay_out(page, tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in re.findall(
        r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    ):
        if named := re.match(r"# file: (\S+)\n", text):
            Path(named[1]).write_text(text[named.end() :], encoding="utf-8")
        elif named := re.match(r"\S+ part of: (\S+).*\n", text):
            whole = Path(named[1]).read_text(encoding="utf-8")
            assert " ".join(text[named.end() :].split()) in " ".join(whole.split())
        elif language == "rulelang":
            rulelang.loads(text).verify()
        elif language == "console":
            run_console(text)
        elif language == "python":
            exec(text, names)  # noqa: S102
        elif language == "pycon":
            examples = doctest.DocTestParser().get_doctest(text, names, page.name, page.name, 0)
            assert not doctest.DocTestRunner(optionflags=LENIENT).run(examples, clear_globs=False).failed
            names = examples.globs


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    assert [file for file in files_linked_from(page) if not file.exists()] == []


def test_the_reference_is_current():
    pages = runpy.run_path(ROOT / "docs/reference.py")["pages"]()
    written = [ROOT / "docs/reference.md", *(ROOT / "docs/reference").iterdir()]
    assert {page: page.read_text(encoding="utf-8") for page in written} == pages, "Run `python docs/reference.py`."


def test_doc_ends_a_kind_with_the_notes_of_its_page():
    notes = printed_by("rulelang doc knn").partition("## How it answers")[2]
    assert "A tied vote" in notes and (ROOT / "docs/reference/knn.md").read_text(encoding="utf-8").endswith(notes)


def test_the_page_of_limits_is_current():
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    assert runpy.run_path(ROOT / "docs/limits.py")["filled"](page) == page
    # A workbook's process imports nothing of rulelang, so it keeps its own limits, which the page words by hand.
    names = "LARGEST_UNPACKED", "LARGEST_DENSE", "DENSEST", "LARGEST_SHEET", "LONGEST_TEXT"
    assert [name for name in names if f" {getattr(workbook_process, name):,} " not in " ".join(page.split())] == []
