"""`python docs/reference.py` writes reference.md and the pages in reference/, from the declarations in the source."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

import typer

from rulelang.blocks import KINDS, folder_of
from rulelang.blocks.learning.settings import PREPARE, SETTINGS
from rulelang.check.kinds import Kind
from rulelang.cli import app
from rulelang.ir.builtins import Builtin, first_line
from rulelang.report.reference import entries
from rulelang.runtime.interpreter.builtins import CONSTANTS, functions
from rulelang.stdlib.learning.preparation import STEPS
from rulelang.support.wording import listing

DOCS = Path(__file__).parent
MARK = "<!-- Don't edit this page. `python docs/reference.py` makes it from the source. -->"

# What Python programs may rely on: each function or class, with its members.
API = {
    "rulelang:load": "",
    "rulelang:loads": "",
    "rulelang:Model": "main evaluate verify save",
    "rulelang:Block": "explain start",
    "rulelang:Outputs": "",
    "rulelang:Session": "step explain reset params set state snapshot save restore take_over",
    "rulelang:from_control": "",
    "rulelang.report.plots:figure": "",
    "rulelang.report.document:html_report": "",
    "rulelang.report.document:report_of": "",
    "rulelang.sklearn:Classifier": "source_ block_ save",
    "rulelang.sklearn:Regressor": "",
}
ERRORS = "Error", "ModelError", "CallError", "InputError", "NoRuleFired", "Interrupted"


def pages() -> dict[Path, str]:
    folders: dict[ModuleType, list[str]] = {}
    for keyword in KINDS:
        folders.setdefault(folder_of(keyword), []).append(keyword)
    general = {
        "language": ["# Statements and functions", *language(), *notes("syntax")],
        "commands": ["# Commands", *commands(), *notes("cli", "cli.batch", "editor")],
        "python": ["# Python functions and classes", *python(), *notes("", "sklearn")],
        "formats": [
            "# Other programs' fuzzy files",
            *notes("formats.fuzzy", "formats.fis", "formats.fcl", "formats.fll", "formats.fml"),
        ],
        "exports": [
            "# Exported code",
            *notes("formats.c", "formats.c.integer", "formats.arduino", "formats.plc", "formats.fmu"),
        ],
        "viewer": [
            "# Explanations, plots, the viewer and the report",
            *notes("ir.explanations", "report.plots", "viewer", "viewer.workbench", "report.document"),
        ],
        "library": ["# The library of systems", *library()],
        "learning": ["# What learners share", *learning(), *notes("blocks.learning")],
    }
    blocks = {page_name(folder): list(kinds(folder, keywords)) for folder, keywords in folders.items()}
    blocks["fuzzy"] += notes("analysis")
    parts = {f"reference/{name}": each for name, each in (general | blocks).items()}
    parts["reference"] = list(contents(general, sorted(blocks)))
    return {DOCS / f"{name}.md": "\n\n".join([MARK, *each]) + "\n" for name, each in parts.items()}


def contents(general: Mapping[str, list[str]], blocks: list[str]) -> Iterator[str]:
    yield "# Reference"
    yield (
        "These pages have every setting, option and edge case. They are made from the code. "
        "In a terminal, `rulelang doc WORD` explains any word of the language. Sizes have [limits](limits.md)."
    )
    yield "\n".join(f"- [{parts[0].removeprefix('# ')}](reference/{name}.md)" for name, parts in general.items())
    yield "## Kinds of block"
    rows = [(f"[`{word}`](reference/{page_name(folder_of(word))}.md)", KINDS[word]().help) for word in sorted(KINDS)]
    yield table(("Kind", "Is"), rows)
    yield "\n".join(["```{toctree}", ":hidden:", "", *(f"reference/{name}" for name in (*general, *blocks)), "```"])


def language() -> Iterator[str]:
    yield "## Statements and words"
    yield from words(import_module("rulelang.report.reference"))
    yield "## Functions"
    yield f"The constants are {listing(CONSTANTS)}. A function of single numbers also takes vectors, element by element."
    yield function_table(functions)
    links = [f"[`{word}`]({page_name(folder_of(word))}.md#functions)" for word in KINDS if KINDS[word]().functions]
    yield f"More functions are listed with the kind of block that they serve: {', '.join(links)}."


def commands() -> Iterator[str]:
    for name, command in typer.main.get_command(app).commands.items():
        yield f"## `rulelang {name}`"
        yield " ".join(command.help.split())
        if rows := [(f"`{option_usage(each)}`", each.help) for each in command.params if each.help]:
            yield table(("Takes", "Meaning"), rows)


def option_usage(option: Any) -> str:
    flags = " / ".join(each for each in (*option.opts, *option.secondary_opts) if each.startswith("-"))
    return f"{flags} {option.metavar or ''}".strip()


def python() -> Iterator[str]:
    for path, members in API.items():
        owner = resolve_name(path)
        yield f"## `{path.replace(':', '.')}`"
        if inspect.isfunction(owner):
            yield f"`{call_usage(owner.__name__, owner)}`"
        yield first_line(owner)
        if members:
            found = {name: inspect.getattr_static(owner, name) for name in members.split()}
            yield table(
                ("Member", "Meaning"), [(f"`{call_usage(*each)}`", first_line(each[1])) for each in found.items()]
            )
    yield "## Errors"
    errors = [resolve_name(f"rulelang:{name}") for name in ERRORS]
    rows = [(f"`{each.__name__}`", f"`{each.__bases__[-1].__name__}`", first_line(each)) for each in errors]
    yield table(("Class", "Is a", "Meaning"), rows)


def call_usage(name: str, member: Any) -> str:
    """Without annotations and defaults, which are for type checkers."""
    if not inspect.isfunction(member):
        return name
    parameters = [each for each in inspect.signature(member).parameters.values() if each.name != "self"]
    usages = {each: str(each.replace(annotation=each.empty, default=each.empty)) for each in parameters}
    return f"{name}({', '.join(text if each.default is each.empty else f'[{text}]' for each, text in usages.items())})"


def library() -> Iterator[str]:
    yield 'Bring a system in with a line such as `use "rulelang:pid.model"`, and give it your own numbers with `copy:`.'
    for name, comment, interface in entries.library_systems():
        yield from (f"## `{name}`", comment, "\n".join(["```text", *map(str.strip, interface), "```"]))


def learning() -> Iterator[str]:
    yield "## Settings"
    yield table(("Setting", "Takes", "Meaning"), [(f"`{s.name}`", s.reader.accepts, s.meaning) for s in SETTINGS])
    yield table(("`prepare`", "Does"), [(f"`{entries.step_usage(name)}`", first_line(STEPS[name])) for name in STEPS])
    yield "## Statements and members"
    yield from words(import_module("rulelang.blocks.learning"))


def kinds(folder: ModuleType, keywords: list[str]) -> Iterator[str]:
    """Close relatives share a folder, and so a page."""
    yield f"# {', '.join(keywords)}"
    for keyword in keywords:
        kind = KINDS[keyword]()
        yield from (kind.help, "## Settings") if len(keywords) == 1 else (f"## `{keyword}`", kind.help)
        yield from settings(kind)
        if kind.functions:
            yield from ("## Functions", function_table(kind.functions))
    if tables := list(words(folder)):
        yield from ("## Statements and members", *tables)
    yield entries.notes(folder)


def settings(kind: Kind) -> Iterator[str]:
    is_learner = PREPARE in kind.settings["block"]
    shared = {(each.name, each.meaning) for each in SETTINGS if is_learner}
    rows = entries.setting_rows(kind)
    if names := [name for name, _, _, meaning in rows if (name, meaning) in shared]:
        yield f"It has {listing(names)}, which [learners share](learning.md), and these:"
    own = [(f"`{name}`", *others) for name, *others in rows if (name, others[-1]) not in shared]
    if len(kind.settings) == 1:
        yield table(("Setting", "Takes", "Meaning"), [(name, *others) for name, _, *others in own])
    else:
        yield table(("Setting", "Stands in", "Takes", "Meaning"), own)
    for name, choices in kind.operators.items():
        usages = [(f"`{entries.operator_usage(word, each)}`", first_line(each)) for word, each in choices.items()]
        yield table((f"`{name}`", "Does"), usages)


def words(package: ModuleType) -> Iterator[str]:
    """A table for each role, such as a statement or a member."""
    roles: dict[str, dict[str, str]] = {}
    for word in entries.words(Path(package.__path__[0]).glob("words.txt")):
        roles.setdefault(word.role, {})[f"`{word.usage}`"] = word.meaning
    return (table((role.split(".")[0], "Meaning"), rows.items()) for role, rows in roles.items())


def notes(*modules: str) -> list[str]:
    return [entries.notes(import_module(f"rulelang.{name}".rstrip("."))) for name in modules]


def page_name(folder: ModuleType) -> str:
    return folder.__name__.rpartition(".")[2]


def function_table(builtins: Mapping[str, Builtin]) -> str:
    rows = [(f"`{each.signature.usage(name)}`", each.help) for name, each in builtins.items()]
    return table(("Function", "Gives"), rows)


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
