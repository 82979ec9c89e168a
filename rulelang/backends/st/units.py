"""What a file of Structured Text is made of: functions and function blocks, and their variables."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from rulelang.backends.text import indented, visible, wrapped

SECTIONS = ("VAR_INPUT", "VAR_OUTPUT", "VAR CONSTANT", "VAR", "VAR_TEMP")
LARGEST_LITERAL = 2.0**120  # matiec takes none beyond the range of a `REAL`, even for an `LREAL`.
_WIDTH = 100  # characters of a list on one line


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    section: str = "VAR_TEMP"
    size: int | None = None  # if it is an array, which is never temporary: a task has a small stack
    initial: Sequence[str] = ()  # a literal for each element
    remark: str = ""


@dataclass(frozen=True)
class Unit:
    """A function has the type of its `result`, and a function block has none."""

    name: str
    variables: Sequence[Variable]
    body: Sequence[str]
    result: str | None = None
    remarks: Sequence[str] = ()

    def sections(self) -> list[tuple[str, list[Variable]]]:
        ordered = sorted(self.variables, key=lambda each: SECTIONS.index(each.section))
        return [(section, list(group)) for section, group in groupby(ordered, lambda each: each.section)]

    def text(self) -> str:
        keyword = "FUNCTION" if self.result else "FUNCTION_BLOCK"
        lines = [f"{keyword} {self.name} : {self.result}" if self.result else f"{keyword} {self.name}"]
        lines += map(comment, self.remarks)
        for section, variables in self.sections():
            lines += [section, *indented(_declarations(variables)), "END_VAR"]
        return "\n".join([*lines, *indented(self.body), f"END_{keyword}", ""])


def has_literal(value: float) -> bool:
    return value == 0 or 1 / LARGEST_LITERAL <= abs(value) <= LARGEST_LITERAL


def stand_in(value: float) -> float:
    """The nearest number that has a literal."""
    return value and math.copysign(min(max(abs(value), 1 / LARGEST_LITERAL), LARGEST_LITERAL), value)


def literal(value: float) -> str:
    """Writes a finite number. The standard wants a point before any exponent."""
    digits, _, exponent = repr(float(value)).partition("e")
    return digits + ".0" * ("." not in digits) + (f"E{int(exponent)}" if exponent else "")


def inert(text: str) -> str:
    """One line that opens or ends no comment, and that XML allows. Some tools obey a pragma even in a comment."""
    spaced = re.sub(r"(?<=[(/])(?=\*)|(?<=\*)(?=[)/])|(?<=/)(?=/)", " ", visible(text))
    return spaced.replace("{", "[").replace("}", "]")


def comment(text: str) -> str:
    return f"(* {inert(text)} *)"


def _declarations(variables: Iterable[Variable]) -> list[str]:
    lines = []
    for (kind, size, initial, remark), alike in groupby(variables, lambda x: (x.type, x.size, x.initial, x.remark)):
        group = list(alike)
        kind = f"ARRAY[0..{size - 1}] OF {kind}" if size else kind
        beside = f" {comment(remark)}" * bool(remark)
        names = [each.name for each in group]
        for row in wrapped(names, _WIDTH) if group[0].section == "VAR_TEMP" else names:
            head = f"{row.rstrip(',')} : {kind}"
            if not (size and initial):
                lines.append(f"{head} := {initial[0]};{beside}" if initial else f"{head};{beside}")
            elif len(rows := wrapped(initial, _WIDTH)) == 1:
                lines.append(f"{head} := [{rows[0]}];{beside}")
            else:
                lines += [f"{head} := [{beside}", *indented(rows), "];"]
    return lines
