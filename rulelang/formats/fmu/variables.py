"""What an importer sees of a unit. A variable's value reference is its place in this list."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rulelang.backends.text import visible
from rulelang.formats.fmu.unit import Unit
from rulelang.ir.blocks import Port
from rulelang.stdlib.graph import Node
from rulelang.support.wording import number_text
from rulelang.syntax import tree

ANY_NUMBER = (-math.inf, math.inf)
MISSING = "?"  # the last label of an input that may be missing


@dataclass(frozen=True)
class Variable:
    """`place` is in the unit's row, where the outputs follow the rest. One with no `start` can't be set."""

    port: Port
    causality: str
    variability: str
    place: int
    start: float | None = None
    range: tuple[float, float] = ANY_NUMBER
    description: str = ""

    @property
    def name(self) -> str:
        return visible(self.port.name)

    @property
    def type(self) -> str:
        return "Boolean" if self.port.is_truth else "Enumeration" if self.port.labels else "Real"

    @property
    def labels(self) -> list[str]:
        """FMI counts them from 1."""
        return [*map(visible, self.port.labels or ()), *[MISSING] * self.port.optional]


def comment_of(statement: tree.Statement) -> str:
    """The comment beside it, or else the paragraph just above it."""
    above = "\n".join(statement.layout.above).rpartition("\n\n")[2].split("\n")
    lines = [statement.layout.beside] if statement.layout.beside else above if above[-1] else []
    return " ".join(filter(None, (each.lstrip("#").strip() for each in lines)))


def variables(unit: Unit, declaration: tree.Declaration | None) -> list[Variable]:
    statements = declaration.body.statements if declaration and declaration.body else ()
    comments = {
        (each.keyword.text, each.name.text): comment_of(each)
        for each in statements
        if isinstance(each, tree.Declaration)
    }
    found: dict[str, Variable] = {}
    for keyword, listed in (("input", _inputs), ("output", _outputs), ("param", _params), ("state", _states)):
        for each in listed(unit):
            port = each.port
            own = port.vector or port.name
            notes = [comments.get((keyword, own)) or comments.get(("state", own)), each.description]
            notes += ["Days since 1970-01-01."] * port.is_date
            if keyword == "state":
                port = replace(port, name=f"state.{port.name}")
            while visible(port.name) in found:
                port = replace(port, name=f"{keyword}.{port.name}")
            found[visible(port.name)] = replace(each, port=port, description=" ".join(filter(None, notes)))
    return list(found.values())


def _pace(unit: Unit, port: Port) -> str:
    is_stepwise = not unit.block.is_continuous and (unit.block.period or unit.first_state)
    return "discrete" if is_stepwise or port.is_truth or port.labels else "continuous"


def _inputs(unit: Unit) -> Iterator[Variable]:
    for place, port in enumerate(unit.block.input_ports):
        domain = unit.block.domain(port)
        low, high = extent = domain.range or ANY_NUMBER
        if (start := port.default_code) is None:
            start = 0.0 if port.labels else float(min(max(0.0, low), high))
        is_clamped = domain.range and domain.outside == "clamp" and not port.labels
        note = f"Clamped to {number_text(low)}..{number_text(high)}." if is_clamped else ""
        # An importer refuses what lies outside a declared range, so only one that the model enforces is declared.
        declared = extent if domain.outside == "error" else ANY_NUMBER
        pace = "discrete" if port.is_truth or port.labels else "continuous"
        yield Variable(port, "input", pace, place, start, declared, note)


def _outputs(unit: Unit) -> Iterator[Variable]:
    for place, port in enumerate(unit.block.output_ports, unit.places.clock.stop):
        extent = unit.block.domain(port).range if unit.system else None
        yield Variable(port, "output", _pace(unit, port), place, range=extent or ANY_NUMBER)


def _params(unit: Unit) -> Iterator[Variable]:
    places = iter(enumerate(unit.places.params))
    for param in unit.params:
        name, extent = param.name, param.range or ANY_NUMBER
        for (index, value), (number, place) in zip(np.ndenumerate(param.value), places, strict=False):
            port = Port(f"{name}[{','.join(map(str, index))}]", vector=name) if index else Port(name)
            pace = "fixed" if number in unit.fixed else "tunable"
            yield Variable(port, "parameter", pace, place, float(value), extent)


def _states(unit: Unit) -> Iterator[Variable]:
    """A system's own. Those of its timers and other parts have no names."""
    for name, value in unit.system.starts.items() if unit.system else ():
        definition, is_truth = unit.system.definition, isinstance(value, bool | np.bool_)
        extent = definition.states[name].range or ANY_NUMBER
        for index, place in enumerate(range(len(unit.first_state))[unit.layout.places[name]]):
            port = Port(name, definition.labels(name), is_truth=is_truth)
            port = replace(port, name=f"{name}[{index}]", vector=name) if np.ndim(value) else port
            start = None if isinstance(unit.layout.initial_state[place], Node) else unit.first_state[place]
            yield Variable(port, "local", _pace(unit, port), unit.places.state[place], start, extent)
