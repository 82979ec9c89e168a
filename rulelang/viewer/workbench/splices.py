"""Narrows the edits that tuning would make to the very numbers that differ, and keeps the comments among them."""

from collections.abc import Iterator

from rulelang.blocks.tune.fixed import expressions, statements
from rulelang.formats.splices import keeping_comments
from rulelang.support.source import Span
from rulelang.syntax import tree
from rulelang.syntax.printer import print_expression
from rulelang.syntax.words import write_name

Splices = Iterator[tuple[Span, str]]


def splices(block: tree.Declaration, span: Span, was: object, now: object) -> Splices:
    """`was` and `now` are what tuning would write in this span of the block, for the old numbers and for the new."""
    inside = (each for statement in statements(block) for each in expressions(statement))
    written = next((each for each in inside if each.span == span), None)
    return _narrowed(span, written, was, now)


def _narrowed(span: Span, written: object, was: object, now: object) -> Splices:
    match written, was, now:
        case _ if was == now:
            return
        case tree.Vector(items), tree.Vector(old), tree.Vector(new) if len(items) == len(new):
            for item, *pair in zip(items, old, new, strict=True):
                yield from _narrowed(item.span, item, *pair)
        case tree.Call(_, given), tree.Call(_, before), tree.Call(_, after) if given and all(x.name for x in after):
            own, olds = ({x.name: x.value for x in each} for each in (given, before))
            changed = {x.name: x.value for x in after if x.name and x.value != olds[x.name]}
            for name in changed.keys() & own.keys():
                yield from _narrowed(own[name].span, own[name], olds[name], changed.pop(name))
            if more := "".join(f", {write_name(x.text)}: {print_expression(changed[x])}" for x in changed):
                yield Span(span.source, end := given[-1].value.span.end, end), more
        case _:
            yield from keeping_comments(span, print_expression(now) if isinstance(now, tree.Expression) else str(now))
