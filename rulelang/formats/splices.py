"""Changes parts of a text, and leaves the rest as its author typed it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from rulelang.formats.readers import FOREIGN
from rulelang.support.source import Source, Span
from rulelang.syntax import tree
from rulelang.syntax.parser import comments_in

_GONE = "\0"  # no model has one
_LINE_GONE = re.compile(rf"^[^\S\n]*({_GONE}[^\S\n]*;?[^\S\n]*)+(#.*)?$\n?", re.MULTILINE)


def is_foreign(source: Source) -> bool:
    """Whether it is in another program's format, where our text can't be spliced in."""
    return source.path is not None and source.path.suffix.lower() in FOREIGN


def spliced(source: Source, edits: Mapping[Span, str]) -> str:
    """An edit inside another is passed over. Empty text removes a statement, with the comment beside it."""
    pieces, done = [], 0
    spans = (each for each in edits if each.source is source)
    for span in sorted(spans, key=lambda each: (each.start, each.end > each.start, -each.end)):  # insertions first
        if span.start >= done:
            pieces += [source.text[done : span.start], edits[span] or _GONE]
            done = span.end
    text = _LINE_GONE.sub(_GONE, "".join([*pieces, source.text[done:]]))
    text = re.sub(rf"(\A|\n\n)({_GONE}+\n)+", r"\1", text)  # a paragraph that is gone leaves no second empty line
    return re.sub(rf"{_GONE}([^\S\n]*;[^\S\n]*)?", "", text)


def parts(node: Any) -> Iterator[Any]:
    """Every node of a syntax tree, but for the cells of tables."""
    pending = [node]
    while pending:
        if isinstance(node := pending.pop(), tuple) and not isinstance(node, Span):
            pending += reversed(node)
        elif is_dataclass(node):
            yield node
            inner = [getattr(node, field.name) for field in fields(node)]
            pending += [] if isinstance(node, tree.Row) else reversed(inner)


def keeping_comments(span: Span, text: str) -> Iterator[tuple[Span, str]]:
    """The edits that put this text in the span's place. The comments that it would wipe out go on lines above."""
    if lost := [each for each in comments_in(span.text) if each not in text]:
        start = span.source.line_span(span.line).start
        yield Span(span.source, start, start), "".join(f"{span.margin}{each}\n" for each in lost)
    yield span, text
