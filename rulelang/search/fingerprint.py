"""Digests of what a search's answer depends on, by which a checkpoint knows its model."""

import json
from hashlib import sha256
from pathlib import Path

from rulelang.formats.images import image_files
from rulelang.ir.declarations import Ingredients
from rulelang.support.files import reporting_failure
from rulelang.support.source import Source
from rulelang.syntax import tree
from rulelang.syntax.parser import tokens_of
from rulelang.syntax.printer import print_expression, statement_parts
from rulelang.syntax.words import read_name


def fingerprint(model: Ingredients) -> dict[str, str]:
    """It is made from the language's own words, so it holds however the tree or the formatter may change.

    Layout, comments, the spelling of numbers, line ends, `show`s and `expect`s are no part of it.
    """
    overrides = {name: _words(print_expression(value)) for name, value in model.overrides.items()}
    parts = {
        "model": [(key, _outline(declaration)) for key, declaration in model.declarations.items()],
        "settings": [overrides, model.engine],
        "data": [*map(file_digest, model.files), *model.tables],
    } | ({"aliases": model.aliases} if model.aliases else {})
    return {noun: sha256(json.dumps(part, sort_keys=True).encode()).hexdigest() for noun, part in parts.items()}


def file_digest(path: Path, newline: str | None = None) -> str:
    total = sha256()
    if path.is_dir():  # Its images are among the files too, but their names give the classes.
        return sha256(ascii([(each.name, label) for each, label in image_files(path).items()]).encode()).hexdigest()
    with reporting_failure(path, "read"), path.open(encoding="latin_1", newline=newline) as file:
        while text := file.read(1 << 20):
            total.update(text.encode("latin_1"))
    return total.hexdigest()


def _outline(statement: tree.Statement) -> list[object]:
    head, body, tail = statement_parts(statement)
    return [_words(head), body and [_outline(each) for each in body.statements], _words(tail)]


def _words(text: str) -> list[str]:
    spellings = {"NUMBER": lambda written: float(written).hex(), "NAME": lambda written: f"`{read_name(written)}`"}
    return [spellings.get(token.type, str)(token.text) for token in tokens_of(Source("", text))]
