"""A fuzzy block that the loop calls: its terms and rules to edit, and its workings at one time."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from itertools import islice
from typing import Any

import numpy as np

from rulelang.backends.engines import compile_program
from rulelang.backends.kernel import Kernel
from rulelang.blocks.fuzzy.definition import FuzzyBlock
from rulelang.blocks.fuzzy.explanation import rule_text
from rulelang.drawing.sketches import Array, extent, fixed_terms, places_for, term_sketch
from rulelang.ir.declarations import Evaluator
from rulelang.stdlib.fuzzy.inference import InferenceRun
from rulelang.stdlib.fuzzy.shapes import Shape
from rulelang.stdlib.fuzzy.system import Variable
from rulelang.stdlib.graph import Number, maximum, over, trace
from rulelang.viewer.rule_grids import rule_grid
from rulelang.viewer.views import json_numbers
from rulelang.viewer.workbench.knobs import Knobs, Rules, Term
from rulelang.viewer.workbench.response import MOST_POINTS, coarse, thinned

SURFACE_POINTS = 41  # along each side
MOST_TABLE_TERMS = 11


class RuleBase:
    """`called` is the block as the loop's trace saw it, so its numbers may be traced.

    `seen` has its inputs in a run as written, which give an axis to one that has no range.
    """

    def __init__(self, called: FuzzyBlock, knobs: Knobs, seen: Array) -> None:
        self._knobs = knobs
        symbols = (each for each in knobs.symbols if each.definition is called.definition)
        self._symbol, self._called = next(symbols, None), called
        self._written = self._block(knobs.evaluator)
        system = self._written.system
        self._ends = [extent(each) or _around(x) for each, x in zip(system.inputs, seen, strict=True)]
        self._ends += [extent(each) or (0.0, 1.0) for each in system.outputs]
        self._sides = [_side(*each) for each in zip(system.inputs[:2], self._ends, strict=False)]

        def compiled(function: Callable[[FuzzyBlock, Sequence[Number]], Sequence[Number]]) -> Kernel:
            def of_knobs(*numbers: Number) -> Sequence[Number]:
                return function(self._block(knobs.model(numbers[len(seen) :])), numbers[: len(seen)])

            return compile_program(trace(of_knobs, len(seen) + len(knobs.all)), knobs.evaluator.options.engine)

        self._answers = compiled(lambda block, inputs: block.compute(inputs, block.initial_state)[0])
        self._strengths = compiled(self._fired)
        self._grids = [each.ravel() for each in np.meshgrid(*self._sides)]
        self._latest: tuple[object, list[Any]] = None, []  # a surface, which most moves leave as it is

    def _block(self, model: Evaluator) -> FuzzyBlock:
        block: FuzzyBlock = model.value(self._symbol).core if self._symbol else self._called
        return block

    def _fired(self, block: FuzzyBlock, inputs: Sequence[Number]) -> list[Number]:
        """A rule whose conclusions can be picked is traced as one rule for each pick, and those not picked give 0."""
        system, written = block.system, self._written.system.rules
        picks = {each.name: len(each.labels or each.terms) for each in system.outputs}
        is_split = any(isinstance(each, Rules) and each.symbol is self._symbol for each in self._knobs.columns)
        strengths = map(InferenceRun(system, inputs).fire, system.rules)
        counts = (sum(picks[x.variable] for x in rule.consequents) if is_split else 1 for rule in written)
        return [reduce(maximum, islice(strengths, count)) for count in counts]

    def outline(self) -> dict[str, Any]:
        """A number that can be moved is given as its place among the knobs."""
        system, terms, picks = self._written.system, dict[tuple[str, str], list[int]](), iter(range(0))
        for group, columns in self._knobs.columns.items():
            if group.symbol is self._symbol and isinstance(group, Term):
                terms[group.variable, group.name] = list(range(columns.start, columns.stop))
            elif group.symbol is self._symbol and isinstance(group, Rules):
                picks = iter(range(columns.start, columns.stop))
        variables = [
            {
                "name": each.name,
                "ends": list(map(float, ends)),
                "labels": each.labels,
                "terms": [{"name": name, "knobs": terms.get((each.name, name), [])} for name in fixed_terms(each)],
            }
            for each, ends in zip((*system.inputs, *system.outputs), self._ends, strict=True)
        ]
        rules = [
            {
                "condition": rule_text(rule).rpartition(" then ")[0],
                "conclusions": [
                    {"variable": each.variable, "hedges": each.hedges, "term": each.term, "knob": next(picks, None)}
                    for each in rule.consequents
                ],
            }
            for rule in system.rules
        ]
        table = rule_grid(system, system.rules, MOST_TABLE_TERMS) if len(system.outputs) == 1 else None
        shape = {"inputs": len(system.inputs), "sides": list(map(json_numbers, self._sides)), "table": table}
        return {"name": self._written.name, "variables": variables, "rules": rules, **shape}

    def drawing(self, model: Evaluator, inputs: Array) -> dict[str, Any]:
        """Its terms, and the path of its first inputs through a run."""
        system = self._block(model).system
        variables = zip((*system.inputs, *system.outputs), self._ends, strict=True)
        path = inputs[:2, np.isfinite(inputs).all(axis=0)]
        return {
            "terms": [[_drawn(term, *ends) for term in fixed_terms(each).values()] for each, ends in variables],
            "path": thinned(*path[:, :: 1 + path.shape[1] // MOST_POINTS]),
        }

    def workings(self, model: Evaluator, numbers: Sequence[float], inputs: Array, sample: int) -> dict[str, Any]:
        """At its last call up to this sample. The surface has the inputs past the second as they are then."""
        system, made = self._block(model).system, np.flatnonzero(np.isfinite(inputs[:, : sample + 1]).all(axis=0))
        point = inputs[:, made[-1]] if len(made) else np.mean(self._ends[: len(inputs)], axis=1)
        row = np.r_[point, numbers]
        if self._latest[0] != (key := (system, point[2:].tolist())):
            count = len(self._grids[0])
            held = np.broadcast_to(row[len(self._grids) :, None], (len(row) - len(self._grids), count))
            self._latest = key, list(map(coarse, self._answers.rows([*self._grids, *held], count).outputs))
        values, strengths = np.full(len(self._ends), np.nan), np.zeros(len(system.rules))
        if len(made):
            values = np.r_[point, self._answers.matrix(row[None])[0]]
            strengths = np.nan_to_num(self._strengths.matrix(row[None])[0])  # The run's own error says what is wrong.
        return {"values": json_numbers(values), "strengths": json_numbers(strengths), "surfaces": self._latest[1]}


def _around(values: Array) -> tuple[float, float]:
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    room = float(np.ptp(known)) / 10 or 1.0
    return float(known.min()) - room, float(known.max()) + room


def _side(variable: Variable, ends: tuple[float, float]) -> Array:
    return np.arange(float(len(variable.labels))) if variable.labels else np.linspace(*ends, SURFACE_POINTS)


@lru_cache(maxsize=1024)  # A drag moves few terms.
def _drawn(term: Any, low: float, high: float) -> dict[str, Any]:
    """`tops` has the degree at each of its parameters, which is where a handle goes."""
    if not isinstance(term, Shape):
        return {"x": [float(term)] * 2, "y": [0, 1], "tops": [], "is_constant": True}
    sketch = term_sketch(term, places_for([term], low, high))
    kept = np.r_[True, np.abs(np.diff(np.diff(sketch.upper) / np.diff(sketch.x))) * (high - low) > 1e-3, True]
    places = np.array(term.parameters(), float)
    x, y = sketch.x[kept], sketch.upper[kept]
    if sketch.is_band:
        x, y = np.r_[sketch.x, sketch.x[::-1]], np.r_[sketch.upper, sketch.lower[::-1]]
    return {
        "x": json_numbers(x),
        "y": json_numbers(y),
        "tops": json_numbers(np.asarray(over(term.membership, places[np.isfinite(places)]))),
    }
