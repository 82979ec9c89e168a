"""Tidies a model's text, and verifies that it still says the same."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rulelang.errors import ModelError, error_at
from rulelang.support.source import Source, Span
from rulelang.syntax import tree
from rulelang.syntax.parser import Known, comments_in, parse
from rulelang.syntax.printer import INDENT, print_model

_ROW_BREAK = re.compile(r"\],\s*\n\s*\[")


def tidy_text(source: Source) -> str:
    known: Known = {}
    body, errors = parse(source, known)
    if errors:
        raise ModelError(*errors)
    try:
        tidy = Source(source.name, print_model(_prepared(body, 0)))
    except RecursionError:
        raise error_at(source.name, "Blocks and operations nest too deeply here to format.") from None
    if tidy.text == source.text:
        return tidy.text
    before = list(_flattened(body))
    again, errors = parse(tidy, known)
    has_same_comments = sorted(comments_in(tidy.text)) == sorted(comments_in(source.text))
    if errors or list(_flattened(again)) != before or not has_same_comments:
        message = "Formatting would change what this file says, so it is left as it is."
        raise error_at(source.name, message, "This is a fault in rulelang, not in your model.")
    return tidy.text


def _flattened(body: tree.Body) -> Iterator[tree.Statement | str]:
    """Each statement apart from its body, since Python can't compare the deepest trees as a whole."""
    for statement in body.statements:
        if isinstance(statement, tree.Branch) and isinstance(statement.outcome, tree.Declaration):
            yield replace(statement, outcome=tree.Name("->"))
            statement = statement.outcome
        if isinstance(statement, tree.Declaration | tree.Section) and statement.body:
            yield replace(statement, body=tree.Body(()))
            yield from _flattened(statement.body)
            yield "}"
        else:
            yield statement


def _prepared(body: tree.Body, depth: int) -> tree.Body:
    """The body, with finished text in the place of each statement that the printer would lay out badly."""
    return replace(body, statements=tuple(_spared(each, depth) for each in body.statements))


def _spared(statement: tree.Statement, depth: int) -> tree.Statement:
    """Its lines stay as written if they mean something: each comment is about one, or each is a row of a matrix."""
    match statement:
        case tree.Declaration(body=tree.Body() as body) | tree.Section(body=body):
            return replace(statement, body=_prepared(body, depth + 1))
        case tree.Branch(outcome=tree.Declaration(body=tree.Body() as body) as split):
            return replace(statement, outcome=replace(split, body=_prepared(body, depth + 1)))
    span, above = statement.span, statement.layout.above
    inner = comments_in(span.text)
    if not (inner or _ROW_BREAK.search(span.text)):
        return statement
    margin = span.margin
    first, *others = span.text.split("\n")
    moved = (
        INDENT * depth + (line.removeprefix(margin) if line.startswith(margin) else line.lstrip()) for line in others
    )
    text = "\n".join(line.rstrip() for line in (first, *moved))
    layout = replace(statement.layout, above=above[: len(above) - len(inner)])
    return tree.Broken((), span=Span(Source("", text), 0, len(text)), layout=layout)
