"""Texts, places in them, and diagnostics that point at those places."""

from __future__ import annotations

import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple

WIDEST_EXCERPT = 160
LONGEST_MESSAGE = 4000  # A message may quote a name of any length.


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """A text whose lines end in `\\n`. `name` is what messages call it."""

    name: str
    text: str
    path: Path | None = None

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def locate(self, written: str) -> Path:
        """The file that this text names. Either slash parts folders, so a model runs on any system."""
        return (self.path.parent if self.path else Path()) / written.replace("\\", "/")

    def line_span(self, line: int) -> Span:
        """The whole of a line, counted from 1."""
        return Span(self, self.line_starts[line - 1], self.line_starts[line] - 1)


class Span(NamedTuple):
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        return self.start - self.source.line_starts[self.line - 1] + 1

    @property
    def margin(self) -> str:
        """The space at the start of its first line."""
        line = self.source.line_span(self.line).text
        return line.removesuffix(line.lstrip())

    def to(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


NOWHERE = Span(Source("", ""), 0, 0)  # for syntax that was generated, not read


@dataclass(frozen=True)
class Diagnostic:
    """What is wrong, in a plain sentence, and the fix where there is one.

    `place` is a span, or just words such as `data.csv:7` where the text is not kept.
    """

    place: Span | str
    message: str
    hint: str = ""
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        place = "" if self.place == NOWHERE else str(self.place)
        lines = [f"{place}{': ' if place else ''}{self.severity}: {self.message}"]
        if isinstance(self.place, Span) and place:
            lines += _excerpt(self.place)
        if self.hint:
            lines.append(f"  {self.hint}")
        return "\n".join(printable(_abridged(line)) for line in lines)


def _abridged(line: str) -> str:
    return (
        line if len(line) <= LONGEST_MESSAGE else f"{line[: LONGEST_MESSAGE // 2]} ... {line[-LONGEST_MESSAGE // 2 :]}"
    )


def printable(text: str) -> str:
    """The text without control characters, which a terminal would obey."""
    return "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in text)


def _excerpt(span: Span) -> list[str]:
    line = span.source.line_span(span.line).text
    column = span.column - 1
    first = max(0, min(column - WIDEST_EXCERPT // 2, len(line) - WIDEST_EXCERPT))
    shown = line[first : first + WIDEST_EXCERPT]
    before, marked = shown[: column - first], shown[column - first :][: span.end - span.start]
    number = str(span.line)
    return [
        f"  {number} | {shown.rstrip()}",
        f"  {' ' * len(number)} | {' ' * screen_width(before)}{'^' * (screen_width(marked) or 1)}",
    ]


def screen_width(text: str) -> int:
    """A Chinese character takes two columns, and an accent none."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
