"""What the page draws of a block, as data for JSON: what never changes, one call, and a surface."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

from rulelang.analysis.proof.gaps import Gaps
from rulelang.blocks.fuzzy.definition import FuzzyBlock
from rulelang.blocks.fuzzy.explanation import rule_text
from rulelang.blocks.fuzzy.workings import Examiner, Workings, fuzzy_system, rule_spans
from rulelang.drawing.sketches import Array, Sketch
from rulelang.drawing.subject import Subject
from rulelang.drawing.surface import surface, swept_dials, telling_inputs
from rulelang.errors import Error
from rulelang.formats.fuzzy.shapes import seen_over
from rulelang.ir.explanations import Explanation
from rulelang.model import Model
from rulelang.stdlib.fuzzy.coverage import Coverage, TooManyBoxes
from rulelang.stdlib.fuzzy.system import FuzzyRule, FuzzySystem, Output, Variable, propositions
from rulelang.support.source import Span
from rulelang.viewer.rule_grids import rule_grid
from rulelang.viewer.sliders import sliders, widened

CURVE_POINTS = 401
SURFACE_POINTS = 81  # along each side
MOST_IMPLIED = 30  # rules whose sets are sent
MOST_GRID_TERMS = 15


class Page:
    """What the browser may ask about a block. Every page has an outline, and answers those others that suit it."""

    @cached_property
    def outline(self) -> dict[str, Any]:
        raise NotImplementedError

    @cached_property
    def gaps(self) -> dict[str, Any]:
        return {"gaps": []}

    def call(self, inputs: Mapping[str, Any], state: Sequence[str] = ()) -> dict[str, Any]:
        raise Error("This block takes no inputs.")

    def surface(self, inputs: Mapping[str, Any], over: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        raise Error("This block has no surface.")

    def step(self, inputs: Mapping[str, Any], state: Sequence[str], count: int, until_move: bool) -> dict[str, Any]:
        raise Error("This block takes no steps.")


class View(Page):
    def __init__(self, model: Model, name: str) -> None:
        self._model, self.subject = model, Subject(model, name, is_occasional=False)
        self.subject.dials = [widened(model, name, each) for each in self.subject.dials]
        self.subject.kernel(1)  # compiled now, and once
        self._examine = Examiner(self.subject) if fuzzy_system(self.subject) else None

    @cached_property
    def outline(self) -> dict[str, Any]:
        subject, system, spans = self.subject, fuzzy_system(self.subject), rule_spans(self.subject)
        rules = [
            {
                "text": rule_text(rule),
                "concludes": [" ".join([*each.hedges, each.term]) for each in rule.consequents],
                "members": members,
                **self.placed(at, [spans[each] for each in members] if spans else []),
            }
            for at, (rule, members) in enumerate(_joined(system.rules) if system else ())
        ]
        return {
            "inputs": list(sliders(self._model, subject)),
            "outputs": [
                {"name": port.name, "labels": ("false", "true") if port.is_truth else port.labels}
                for port in subject.block.output_ports
            ],
            "has_state": bool(subject.block.value.initial_state),
            "rules": rules if system else None,
            "telling": (_read_first(subject.block.inputs, system) if system and spans else telling_inputs(subject))[:2],
            "grid": rule_grid(system, [rule for rule, _ in _joined(system.rules)], MOST_GRID_TERMS) if system else None,
        }

    def placed(self, at: int, spans: Sequence[Span]) -> dict[str, Any]:
        """Where a rule is written. Its file is named, unless that is the one on show."""
        if not (lines := sorted({each.line for each in spans})):
            return {"place": f"rule {at + 1}", "lines": []}
        source = spans[0].source
        file = "" if source is self._model.module.source else f"{PurePath(source.name).name}, "
        return {"place": f"{file}line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}", "lines": lines}

    @cached_property
    def gaps(self) -> dict[str, Any]:
        """Where it is proved that no rule fires. Such a place may be a line or a point, which samples would miss."""
        if not isinstance(block := self.subject.block.value, FuzzyBlock):
            return {"gaps": []}
        found = []
        with suppress(TooManyBoxes, Error):  # The checks say so.
            coverage = Coverage(block.system, [seen_over(each) for each in block.system.inputs])
            for at, (output, written) in enumerate(zip(block.system.outputs, block.definition.outputs, strict=True)):
                gaps = Gaps(block, self.subject.name, True, coverage, output, written.declaration.name.span)
                for region, point, where in gaps.marked():
                    ends = json_numbers(np.array([(each.low, each.high) for each in region]))
                    found.append({"output": at, "region": ends, "point": point, "where": where})
        return {"gaps": found}

    def call(self, inputs: Mapping[str, Any], state: Sequence[str] = ()) -> dict[str, Any]:
        subject, point = self.subject, self.subject.point(inputs)
        if self._examine is None:
            answers, error = subject.answer(point)
            given = [each.labels[int(x)] if each.labels else x for each, x in zip(subject.dials, point, strict=True)]
            details = self.reasons(subject.block.explain(*given))
        else:
            workings = self._examine(point)
            answers, error, details = workings.answers, workings.error, _details(workings)
        return {"answers": json_numbers(np.array(list(answers.values()))), "error": error, **details}

    def reasons(self, explanation: Explanation) -> dict[str, Any]:
        """The inputs and the result are on the page already, and would push the reasons out of sight."""
        return {"explanation": "\n".join(explanation.reasons.lines) or str(explanation)}

    def surface(self, inputs: Mapping[str, Any], over: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Each of `over` has an input's `name`, and the `low` and `high` ends of its slider."""
        dials = swept_dials(self.subject, [each["name"] for each in over])
        swept = [
            replace(dial, low=float(ends["low"]), high=float(ends["high"]))
            for dial, ends in zip(dials, over, strict=True)
        ]
        count = CURVE_POINTS if len(swept) == 1 else SURFACE_POINTS
        found = surface(self.subject, swept, self.subject.point(inputs), count)
        return {"sides": list(map(json_numbers, found.sides)), "outputs": list(map(json_numbers, found.outputs))}


def _read_first(inputs: Sequence[str], system: FuzzySystem) -> list[str]:
    """A block that was learned and saved has inputs that no rule reads, over which its surface is flat."""
    read = {each.variable for rule in system.rules for each in propositions(rule.condition) if each.term}
    return sorted(inputs, key=lambda name: name not in read)


def json_numbers(array: Array) -> Any:
    """JSON has no NaN."""
    is_known = np.isfinite(array)
    return (array if is_known.all() else np.where(is_known, array, np.array(None))).tolist()


def _joined(rules: Sequence[FuzzyRule]) -> list[tuple[FuzzyRule, list[int]]]:
    """Rules that differ only in their outputs, as the cells of two tables do, are one rule. Each has their places."""
    joined: list[tuple[FuzzyRule, list[int]]] = []
    alike: dict[Any, list[int]] = defaultdict(list)
    for at, rule in enumerate(rules):
        outputs, others = {each.variable for each in rule.consequents}, alike[rule.condition]
        for place in others:
            first, members = joined[place]
            is_alike = (first.weight, first.operators) == (rule.weight, rule.operators)
            if is_alike and outputs.isdisjoint(each.variable for each in first.consequents):
                joined[place] = replace(first, consequents=(*first.consequents, *rule.consequents)), [*members, at]
                break
        else:
            others.append(len(joined))
            joined.append((rule, [at]))
    return joined


def _details(workings: Workings) -> dict[str, Any]:
    system, strongest = workings.system, set(workings.fired[:MOST_IMPLIED])
    implied: dict[int, list[Any]] = defaultdict(list)
    for place, output in enumerate(system.outputs):
        ends = workings.extent(output)
        for at, firing in workings.firings[output.name]:
            if at in strongest:
                term, left = workings.concluded(output, firing.consequent), workings.implied(output, firing)
                implied[at].append({"output": place, "term": _drawn(term, ends), "set": _drawn(left, ends)})
    return {
        "inputs": [_variable(workings, each) for each in system.inputs],
        "outputs": [_variable(workings, each) for each in system.outputs],
        "fired": workings.fired,
        "strengths": json_numbers(workings.strengths[workings.fired]),
        "leasts": workings.leasts if system.is_type_2 else None,
        "implied": implied,
    }


def _variable(workings: Workings, variable: Variable) -> dict[str, Any]:
    ends = workings.extent(variable)
    terms = [
        {"name": name, "value": each.x[0] if each.is_spikes and each.x.size else None, **_drawn(each, ends)}
        for name, each in workings.terms(variable).items()
    ]
    shared = {"ends": list(map(float, ends)), "terms": terms}
    if isinstance(variable, Output):
        how = workings.remark(variable) or variable.method.replace("_", " ")
        return shared | {"set": _drawn(workings.aggregate(variable), ends), "how": how}
    degrees = np.array(list(workings.degrees(variable).values()))
    return shared | {"seen": workings.values[variable.name], "degrees": json_numbers(degrees)}


def _drawn(sketch: Sketch, ends: tuple[float, float]) -> dict[str, Any]:
    """Places are fractions of the way from one end to the other. Points within a straight stretch are left out."""
    x, upper, lower = np.nan_to_num([(sketch.x - ends[0]) / (ends[1] - ends[0] or 1.0), sketch.upper, sketch.lower])
    kept = (x >= 0) & (x <= 1)  # a formula whose rule does not fire may be far off
    if not sketch.is_spikes:
        with np.errstate(all="ignore"):
            bends = np.diff(np.diff([upper, lower]) / np.diff(x))
        kept[1:-1] = ~(np.abs(bends) < 1e-4).all(axis=0)
    x, upper, lower = (each[kept].round(4).tolist() for each in (x, upper, lower))
    return {"x": x, "upper": upper, "lower": lower if sketch.is_band else None, "is_spikes": sketch.is_spikes}
