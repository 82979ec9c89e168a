"""A block's section of the report."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from itertools import islice
from textwrap import dedent
from typing import NamedTuple

import numpy as np
from matplotlib.text import Text

from rulelang.blocks import KINDS
from rulelang.errors import Error
from rulelang.formats.splices import is_foreign, spliced
from rulelang.ir.declarations import Symbol
from rulelang.ir.edits import Arrays, Edit, Rewriting
from rulelang.ir.tables import TableValue
from rulelang.ir.values import Object
from rulelang.model import Model
from rulelang.report.description import spread
from rulelang.report.document.overrides import set_values
from rulelang.report.document.pieces import Appendix, Failures, highlighted, without_folders
from rulelang.report.plots import figure
from rulelang.report.plots.files import png_of
from rulelang.stdlib.limits import MOST_ROWS_REPORTED
from rulelang.support.presentation import (
    Code,
    Grid,
    Presentation,
    abridged,
    presentation_html,
    text_html,
    title_html,
)
from rulelang.support.source import Span
from rulelang.support.wording import counted
from rulelang.syntax import tree
from rulelang.syntax.printer import print_declaration, print_expression, print_model

LONG = 20  # rows of a table, or lines of a listing, above which it goes to the appendix
FORETASTE = 8  # of those that stay behind
LEGIBLE = 10  # pixels: a picture is not shrunk so far that its usual letters are smaller

_RULE = re.compile(r"\s*(if|default:.* (is|=|not)) .*")


class Listing(NamedTuple):
    title: str
    text: str
    is_copy: bool = False  # of a block that the report has already, with other numbers


def block_html(model: Model, name: str, failures: Failures, appendix: Appendix) -> str:
    """Its first table, the sentences about that, and its picture come before the particulars."""
    symbol, parts = model.symbol(name), list[str]()
    try:
        value: Object = model.interpreter.value(symbol)
        sheet = list(_columns(value) if isinstance(value, TableValue) else value.presentation())
        tables = [at for at, part in enumerate(sheet) if not isinstance(part, str)]
        later = [at for at in tables if at > tables[0] or _is_detail(sheet[at])]
        # A controller presents its own source.
        written = [] if symbol.is_job and any(isinstance(part, Code) for part in sheet) else _written(model, symbol)
        lead = min(later, default=len(sheet))
        parts += (_part_html(name, part, appendix) for part in sheet[:lead])
        parts.append(_picture(model, name))
        parts += (_part_html(name, part, appendix) for part in (*written, *sheet[lead:]))
    except Error as error:
        parts.append(failures.note(error))
    return "\n".join(parts)


def _is_detail(part: str | Grid | Code) -> bool:
    return isinstance(part, Grid) and part.is_detail


def _part_html(name: str, part: str | Grid | Code | Listing, appendix: Appendix) -> str:
    if isinstance(part, str):
        return presentation_html([part])
    return grid_html(name, part, appendix) if isinstance(part, Grid) else _listing_html(name, part, appendix)


def grid_html(name: str, grid: Grid, appendix: Appendix) -> str:
    rows = list(islice(grid.rows, MOST_ROWS_REPORTED) if grid.total else grid.rows)
    grid = grid._replace(rows=rows, total=grid.total or len(rows))
    if grid.total <= (FORETASTE if grid.is_detail else LONG):
        return presentation_html([grid], LONG)
    title = grid.title.replace("`", "") or f"Table of {', '.join(filter(None, grid.header[:FORETASTE]))}"
    address = appendix.add(f"{name}: {title}", presentation_html([grid._replace(title="")], MOST_ROWS_REPORTED))
    if grid.is_detail:
        return _link(address, f"{title} ({counted(grid.total, 'row')})")
    first = presentation_html([grid._replace(rows=rows[:FORETASTE], total=0)])
    return first + _link(address, f"... and {counted(grid.total - FORETASTE, 'more row')}")


def _listing_html(name: str, listing: Code | Listing, appendix: Appendix) -> str:
    """Of a long source, the rules stay in sight, since they are what one reads it for."""

    def pre(lines: list[str]) -> str:
        return "<pre>" + highlighted(dedent("\n".join(lines))) + "</pre>"

    lines, is_copy = abridged(listing.text).split("\n"), isinstance(listing, Listing) and listing.is_copy
    if len(lines) <= LONG and not is_copy:
        return title_html(listing.title) + pre(lines)
    address = appendix.add(f"{name}: {listing.title or 'in full'}", pre(lines))
    if is_copy:
        return _link(address, f"The source of {listing.title}")
    rules = [line for line in lines if _RULE.fullmatch(line)]
    kept = rules if 0 < len(rules) <= LONG else (rules or lines)[:FORETASTE]
    rest = f"... and {counted(len(lines) - len(kept), 'other line')}"
    return title_html(f"{listing.title}, in part" * bool(listing.title)) + pre(kept) + _link(address, rest)


def _link(address: str, text: str) -> str:
    return f'<p><a href="{address}">{text_html(text)}</a></p>'


def _columns(data: TableValue) -> Presentation:
    """A table's columns, and none of its rows."""
    columns = data.table.columns
    yield f"{counted(len(data), 'row')} of {counted(len(columns), 'column')}"
    rows = ((each.name, each.scale, f"{np.isnan(each.values).sum():,}", spread(each)[0]) for each in columns)
    yield Grid("Columns", ("column", "scale", "missing", "range"), rows, len(columns), is_detail=True)


def _written(model: Model, symbol: Symbol) -> Iterator[Listing]:
    """What a job found, as `--save` writes it, or else the block's own rules."""
    definition, body, kind = symbol.definition, symbol.declaration.body, KINDS[symbol.keyword]()
    if isinstance(definition, Rewriting) and (kind.is_readable or kind.holds_copies):
        edits = definition.edits(symbol, model.interpreter, Arrays("arrays.npz"))
        if kind.is_readable:
            yield Listing("What it learned", "\n".join(map(_printed, edits.values())))
        for each in sorted(definition.alters, key=lambda each: (each.span.source.name, each.span.start)):
            yield Listing(f"{each.name}, as tuned", _edited(each.declaration.span, edits), is_copy=True)
    elif isinstance(definition, Rewriting) and symbol.is_job and kind.listing:
        edits = definition.edits(symbol, model.interpreter, Arrays("arrays.npz"))
        yield Listing(f"{kind.listing}, as fitted", _edited(symbol.declaration.span, edits))
    elif changes := set_values(model, symbol):
        yield Listing("Equations, with the values that were set", _edited(symbol.declaration.span, changes))
    elif body and kind.listing and (rules := (*filter(_is_rule, body.statements),)):
        yield Listing(kind.listing, print_model(tree.Body(rules)))


def _is_rule(statement: tree.Statement) -> bool:
    match statement:
        case tree.Declaration(keyword=tree.Name("input" | "output"), value=value):
            return value is not None
        case tree.Entry(name):
            return name.text in ("copy", "default")
    return True


def _edited(block: Span, edits: Mapping[Span, Edit]) -> str:
    """A block's text, with the edits that fall within it."""
    inside = {
        span: _printed(edit)
        for span, edit in edits.items()
        if span.source is block.source and block.start <= span.start < block.end
    }
    if is_foreign(block.source):
        return "\n".join(inside.values())
    before, after = Span(block.source, 0, block.start), Span(block.source, block.end, len(block.source.text))
    return spliced(block.source, {before: "\n", **inside, after: "\n"}).strip()


def _printed(edit: Edit) -> str:
    if isinstance(edit, tree.Declaration):
        return print_declaration(edit)
    return edit if isinstance(edit, str) else print_expression(edit)


def _picture(model: Model, name: str) -> str:
    try:
        picture = figure(model, name)
        address = f"data:image/png;base64,{b64encode(png_of(picture)).decode()}"
    except Error as error:
        return presentation_html([f"There is no plot. {without_folders(model, str(error))}"])
    sizes = [float(each.get_fontsize()) for each in picture.findobj(Text) if each.get_visible() and each.get_text()]
    legible = round(picture.get_figwidth() * 72 * LEGIBLE / np.median(sizes))  # There are 72 points to an inch.
    width = max(legible, round(picture.get_figwidth() * 96))
    return (
        f'<figure style="--legible:{legible}px"><div tabindex="0">'
        f'<img alt="A plot of {text_html(name)}" width="{width}" src="{address}"></div>'
        '<label>Scroll sideways, or <input type="checkbox"> fit it to the page</label></figure>'
    )
