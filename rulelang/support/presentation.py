"""How a value describes itself, as sentences, tables and code, and those as HTML for notebooks and reports."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, starmap
from typing import NamedTuple, TypeAlias

from rulelang.stdlib.limits import MOST_COLUMNS_PRESENTED, MOST_LINES, MOST_ROWS_PRESENTED
from rulelang.support.source import printable, screen_width
from rulelang.support.wording import counted

LONGEST_CELL = 300
LONGEST_LINE = 2000

_NUMBER = re.compile(r"[-+]?(\d[\d,.]*(e[-+]?\d+)?|inf|nan)( ± \S+)?|-|\?|never|")


class Grid(NamedTuple):
    """A table. Only its first rows are read, so `rows` may be lazy, or stop early, if `total` says how many there are."""

    title: str
    header: Sequence[str]
    rows: Iterable[Sequence[str]]
    total: int = 0
    is_detail: bool = False  # It is no result, so a report puts it after the picture.


class Code(NamedTuple):
    title: str
    text: str


Presentation: TypeAlias = Iterable[str | Grid | Code]  # A sentence has its names in backquotes.


class Displayed:
    """Jupyter shows it as its presentation."""

    __slots__ = ()

    def presentation(self) -> Presentation:
        yield Code("", str(self))

    def _repr_html_(self) -> str:
        return f'<div class="rulelang">{presentation_html(self.presentation())}</div>'


def presentation_html(sheet: Presentation, most_rows: int = MOST_ROWS_PRESENTED) -> str:
    """It sets no colours, so it suits any theme."""
    return "\n".join(_part_html(part, most_rows) for part in sheet)


def text_html(text: str) -> str:
    from html import escape

    return escape("\n".join(map(printable, text.split("\n"))).encode(errors="replace").decode())


def sentence_html(sentence: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", text_html(sentence))


def title_html(title: str) -> str:
    return f'<p class="title"><strong>{sentence_html(title)}</strong></p>' if title else ""


def abridged(text: str) -> str:
    lines = text.rstrip().split("\n")
    shown = [_cut(line, LONGEST_LINE) for line in lines[:MOST_LINES]]
    more = [f"... and {counted(len(lines) - MOST_LINES, 'more line')}"] if len(lines) > MOST_LINES else []
    return "\n".join(shown + more)


def aligned(rows: Sequence[Sequence[str]], texts: int) -> list[str]:
    """A table for a terminal. The first `texts` columns keep to the left, and the numbers after them to the right."""
    # Rich measures the cells, but its `Table` would take half a second for every thousand rows.
    widths = [max(map(screen_width, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        gap = " " * (widths[at] - screen_width(cell))
        return cell + gap if at < texts else gap + cell

    return ["  ".join(starmap(padded, enumerate(row))).rstrip() for row in rows]


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"


def _part_html(part: str | Grid | Code, most_rows: int) -> str:
    if isinstance(part, str):
        return f"<p>{sentence_html(_cut(part, LONGEST_LINE))}</p>"
    title = title_html(part.title)
    if isinstance(part, Code):
        return f"{title}<pre>{text_html(abridged(part.text))}</pre>"
    return title + "".join(_grid_html(part, most_rows))


def _grid_html(grid: Grid, most_rows: int) -> Iterator[str]:
    given = list(islice(grid.rows, most_rows)) if grid.total else list(grid.rows)
    header, *rows = (row[:MOST_COLUMNS_PRESENTED] for row in (grid.header, *given[:most_rows]))
    sides = ["right" if all(_NUMBER.fullmatch(row[at]) for row in rows) else "left" for at in range(len(header))]

    def line(tag: str, cells: Sequence[str]) -> str:
        written = (
            f'<{tag} style="text-align:{side}">{text_html(_cut(cell, LONGEST_CELL))}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(written)}</tr>"

    yield '<div style="overflow-x:auto"><table style="margin-left:0">'
    yield f"<thead>{line('th', header)}</thead><tbody>{''.join(line('td', row) for row in rows)}</tbody></table></div>"
    omitted = {"more row": (grid.total or len(given)) - len(rows), "more column": len(grid.header) - len(header)}
    if more := [counted(count, noun) for noun, count in omitted.items() if count > 0]:
        yield f"<p>... and {' and '.join(more)}</p>"
