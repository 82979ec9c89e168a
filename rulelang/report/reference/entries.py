"""The reference as plain text, by name, and the parts from which its pages are made."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from itertools import takewhile
from pathlib import Path
from textwrap import fill
from types import ModuleType
from typing import Any, NamedTuple

from rulelang import blocks
from rulelang.check.kinds import Kind
from rulelang.check.shipped import shipped
from rulelang.formats.tables.samples import SAMPLES
from rulelang.ir.builtins import Builtin, first_line
from rulelang.runtime.interpreter.builtins import CONSTANTS
from rulelang.sources import LIBRARY
from rulelang.stdlib.learning.preparation import STEPS
from rulelang.support.wording import listing

WIDTH = 100
_VOCABULARIES = Path(__file__).with_name("words.txt"), *sorted(Path(blocks.__file__).parent.glob("*/words.txt"))


def entries() -> dict[str, list[str]]:
    """Each meaning of each name. A setting that several kinds share is told once."""
    known = {name: [_entry(name, f"A constant: {str(value).lower()}.")] for name, value in CONSTANTS.items()}
    owners: dict[tuple[str, str, str], list[str]] = {}
    for keyword, load in LIBRARY.kinds.items():
        kind = load()
        known.setdefault(keyword, []).append(_overview(keyword, kind))
        for name, text, role in _parts(kind):
            owners.setdefault((name, text, role), []).append(keyword)
    for name, entry in _others():
        known.setdefault(name, []).append(entry)
    for name, builtin in LIBRARY.builtins().items():
        if isinstance(builtin, Builtin):
            known.setdefault(name, []).append(_entry(builtin.signature.usage(name), builtin.help))
    for (name, text, role), keywords in owners.items():
        known.setdefault(name, []).append(_entry(text, f"{role} `{'`, `'.join(keywords)}`."))
    for name, usages in _parameters().items():
        known.setdefault(name, [_entry(f"{name}:", f"A parameter of {listing(usages)}.")])
    return known


def _others() -> Iterator[tuple[str, str]]:
    for word in words():
        yield word.name, _entry(word.usage, word.meaning, word.role)
    for name, step in STEPS.items():
        yield name, _entry(f"prepare: {step_usage(name)}", first_line(step), "Without columns, it takes all it can.")
    for name in SAMPLES:
        yield name, _entry(f"from: sample({name})", "A data set that comes with scikit-learn.")
    for name, comment, interface in library_systems():
        yield Path(name.partition(":")[2]).stem, "\n".join([_entry(f'use "{name}"', comment), *interface])


def library_systems() -> Iterator[tuple[str, str, list[str]]]:
    """Each one's name in a `use`, its opening comment, and the lines that say what it takes."""
    for name, path in sorted(shipped().items()):
        lines = path.read_text(encoding="utf-8").splitlines()
        comment = " ".join(each.lstrip("# ") for each in takewhile(lambda line: line.startswith("#"), lines))
        yield name, comment, [line for line in lines if line.lstrip().startswith(("period:", "input ", "param "))]


def notes(module: ModuleType) -> str:
    """What a module's docstring tells users. That starts at its first heading, and is Markdown."""
    _, heading, rest = (module.__doc__ or "").partition("\n## ")
    return f"{heading}{rest}".strip()


def setting_rows(kind: Kind) -> list[tuple[str, str, str, str]]:
    """Each setting's name, where it stands, what it takes and what it means."""
    places: dict[tuple[str, str, str], list[str]] = {}
    for place, settings in kind.settings.items():
        for setting in settings:
            places.setdefault((setting.name, setting.reader.accepts, setting.meaning), []).append(place)
    return [(name, ", ".join(where), accepts, help) for (name, accepts, help), where in places.items()]


def operator_usage(word: str, operator: type[Any]) -> str:
    defaults = [each.name if each.default is None else f"{each.name}: {each.default:g}" for each in fields(operator)]
    return f"{word}({', '.join(defaults)})" if defaults else word


def step_usage(name: str) -> str:
    options = [f"{each.name}:" for each in fields(STEPS[name]) if each.name != "columns"]
    return f"{name}({', '.join(['COLUMN...', *options])})"


def _parameters() -> dict[str, list[str]]:
    """The usages in which each name of a parameter stands."""
    usages = [each.signature.usage(name) for name, each in LIBRARY.builtins().items() if isinstance(each, Builtin)]
    usages += map(step_usage, STEPS)
    for load in LIBRARY.kinds.values():
        usages += [operator_usage(*each) for table in load().operators.values() for each in table.items()]
    found: dict[str, list[str]] = {}
    for usage in usages:
        for name in re.findall(r"(?:\(|, )([a-z]\w*)", usage):
            found.setdefault(name, []).append(usage)
    return found


def _parts(kind: Kind) -> Iterator[tuple[str, str, str]]:
    for name, places, accepts, meaning in setting_rows(kind):
        yield name, _entry(f"{name}: {accepts}", meaning), f"A setting ({places}) of"
        for word in re.findall(r"`(\w+)[`(]", accepts.partition("such as")[0]):
            if word not in (STEPS if name == "prepare" else kind.operators.get(name, ())):
                yield word, _entry(f"{name}: {accepts}", meaning), f"`{word}` is a choice for this setting of"
    for setting, table in kind.operators.items():
        for word, operator in table.items():
            yield word, _entry(operator_usage(word, operator), first_line(operator)), f"A choice for `{setting}` in"


def _overview(keyword: str, kind: Kind) -> str:
    lines = [_entry(f"{keyword} NAME {{ ... }}", kind.help, f"`rulelang new {keyword}` prints an example."), ""]
    for name, places, accepts, meaning in setting_rows(kind):
        lines.append(_entry(f"{name}: {accepts}", meaning if places == "block" else f"{meaning} Stands in: {places}."))
    lists: dict[str, Mapping[str, object]] = {f"Choices for `{name}`": table for name, table in kind.operators.items()}
    for title, names in {**lists, "Functions": kind.functions}.items():
        if names:
            lines += ["", _entry(title, ", ".join(names))]
    return "\n".join(lines).rstrip()


def _entry(heading: str, *paragraphs: str) -> str:
    return "\n".join(
        [heading, *(fill(each, WIDTH, initial_indent="  ", subsequent_indent="  ") for each in paragraphs)]
    )


class VocabularyWord(NamedTuple):
    name: str
    usage: str
    meaning: str
    role: str


def words(paths: Iterable[Path] = _VOCABULARIES) -> Iterator[VocabularyWord]:
    """Those that no kind, setting or function declares: statements, hedges, genes, layers and members.

    In a `words.txt`, a line that starts with `#` gives the role of those below it. Each other line has some names, how
    they are written, and what they mean.
    """
    for path in paths:
        role = ""
        for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
            if line.startswith("# "):
                role = line.removeprefix("# ")
            else:
                names, usage, meaning = line.split(" | ")
                yield from (VocabularyWord(name, usage, meaning, role) for name in names.split())
