"""The least and greatest values of each fuzzy output that a search finds."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from rulelang.analysis.proof.probes import probe_of, values_at
from rulelang.analysis.proof.rules import fuzzy_blocks
from rulelang.blocks.fuzzy.definition import FuzzyBlock
from rulelang.errors import Error
from rulelang.model import Model
from rulelang.runtime.calls.compiled import Compiled
from rulelang.stdlib.digits import digits_within
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.fuzzy.system import Output, Variable
from rulelang.support.source import printable
from rulelang.support.wording import number_text

MOST_ROWS, FEWEST_ROWS = 4000, 500  # tried in each round
EFFORT = 3_000_000  # operations in a round
ROUNDS = 10
LEADERS = 12  # kept at each end
WIDEST = 1e300  # of a range; a step in a wider one may overflow
SLOW = 100_000  # operations in a row's loops, above which NumPy takes longer than compiling does
CAVEAT = "What an output reaches is found by a search, not proved: a narrow peak may go further."

Points = NDArray[np.float64]


def reaches(model: Model) -> Iterator[str]:
    for name, block in fuzzy_blocks(model).items():
        for output in block.system.outputs:
            if not output.labels:
                yield f"{name}.{output.name} {reach_of(block, output)}"


def summaries(model: Model) -> Iterator[str]:
    """What `rulelang describe` says of each fuzzy block."""
    blocks = fuzzy_blocks(model)
    for name, block in blocks.items():
        lines = [f"{name}: {block.summary()}", ""]
        lines += [f"input {_declared(each)}" for each in block.system.inputs]
        for each in block.system.outputs:
            lines += [f"output {_declared(each)}", *([] if each.labels else [f"  {reach_of(block, each)}"])]
        yield "\n".join(map(printable, lines))
    if blocks:
        yield CAVEAT


def _declared(variable: Variable) -> str:
    extent = f" in {'..'.join(map(number_text, variable.range))}" if variable.range else ""
    names = ", ".join(variable.labels or variable.terms)
    return variable.name + extent + f": {names}" * bool(names)


def reach_of(block: FuzzyBlock, output: Output) -> str:
    """Words that follow the output's name."""
    inputs = block.system.inputs
    marks = list(map(_marks, inputs))
    if lacking := [each.name for each, places in zip(inputs, marks, strict=True) if not places.size]:
        return f"is not searched: `{lacking[0]}` has no range"
    for each, places in zip(inputs, marks, strict=True):
        if float(places[-1]) - float(places[0]) > WIDEST:
            return f"is not searched: the range of `{each.name}` is too wide"
    try:
        values = _search(block, output, marks)
    except Error as error:
        return f"is not searched: {str(error).splitlines()[0]}"
    if not values.size:
        return "had no answer in the search"
    assumed = [
        f"{each.name} in {number_text(places[0])}..{number_text(places[-1])}"
        for each, places in zip(inputs, marks, strict=True)
        if not (each.labels or (each.range and np.isfinite(each.range).all()))
    ]
    assumed += ["any values of its computed inputs"] * bool(block.definition.derivation)
    low, high = float(values.min()), float(values.max())
    return f"reaches {_text(low, high - low)}..{_text(high, high - low)}" + f" for {', '.join(assumed)}" * bool(assumed)


def _text(x: float, width: float) -> str:
    return "0" if abs(x) < width * 1e-9 else f"{x:.{digits_within(x, width)}g}"


def _marks(variable: Variable) -> Points:
    """Where extremes are likely: the ends of the range and the terms' joints. Terms stand in for a missing range."""
    if variable.labels:
        return np.arange(len(variable.labels), dtype=float)
    low, high = variable.range or (-math.inf, math.inf)
    shapes = [term for term in variable.terms.values() if isinstance(term, Shape)]
    places = [float(x) for each in shapes for x in each.joints()]
    if not math.isfinite(high - low):
        places += [float(x) for each in shapes for x in each.landmarks()]
    marks = np.unique(np.clip([low, high, *places], low, high))
    return np.asarray(marks[np.isfinite(marks)])


def _search(block: FuzzyBlock, output: Output, marks: Sequence[Points]) -> Points:
    """The answers at the best points. Each round tries fresh points, and others near the leaders so far."""
    inputs, random, probe = block.system.inputs, np.random.default_rng(0), probe_of(block, output)
    program = Compiled(probe.value, carries_state=False).program
    if program.cost - len(program.body) > SLOW:
        probe = probe_of(block, output, "native")
    rows = min(MOST_ROWS, max(FEWEST_ROWS, EFFORT // program.cost))
    lows, highs = (np.array([each[end] for each in marks]) for end in (0, -1))
    is_label = np.array([bool(each.labels) for each in inputs])

    def moved(points: Points, finest: float) -> Points:
        """Some inputs move, at any scale: an extreme may be on a ridge, or at the very rim of a gap."""
        scales = 10 ** random.uniform(finest, -0.5, (len(points), 1)) * (random.random(points.shape) < 0.7)
        return np.asarray(points + random.normal(size=points.shape) * scales * (highs - lows))

    def fresh(count: int) -> Points:
        points = np.column_stack([random.choice(each, count) for each in marks])
        points = np.where(random.random((count, 1)) < 0.5, points, moved(points, -7))
        is_free = random.random(points.shape) < random.random((count, 1)) ** 2
        return np.where(is_free, random.uniform(lows, highs, points.shape), points)

    has_few = math.prod(map(len, marks)) <= rows
    points = np.vstack([np.array(list(product(*marks))) if has_few else fresh(rows), fresh(rows)])
    leaders, values = points[:0], np.empty(0)
    for round in range(ROUNDS):
        points = np.where(is_label, points.round(), points).clip(lows, highs)
        leaders, values = np.vstack([leaders, points]), np.append(values, values_at(probe, inputs, points))
        order = np.unique(values, return_index=True)[1]
        order = order[np.isfinite(values[order])]
        order = order if len(order) <= 2 * LEADERS else np.append(order[:LEADERS], order[-LEADERS:])
        leaders, values = leaders[order], values[order]
        near = moved(np.resize(leaders, (rows // 2, len(inputs))), -2 - round) if len(order) else leaders
        points = np.vstack([near, fresh(rows // 2)])
    return values
