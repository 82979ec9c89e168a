"""Where no rule fires for an output, in words, with inputs at which inference has confirmed it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from rulelang.analysis.proof.points import (
    argument_text,
    bounds_text,
    excess,
    nearest_to_range,
    part_way,
    round_point,
    shell_word,
)
from rulelang.analysis.proof.probes import probe_of, values_at
from rulelang.blocks.fuzzy.definition import FuzzyBlock
from rulelang.errors import Error
from rulelang.runtime.calls import Block
from rulelang.stdlib.fuzzy.coverage import DRASTIC_NORMS, PLAIN_NORMS, Cells, Coverage, Stretch, gives_value
from rulelang.stdlib.fuzzy.system import WEIGHTED_METHODS, Output, propositions
from rulelang.support.source import Diagnostic, Span
from rulelang.support.wording import counted, listing

MOST_GAPS = 20  # listed for an output
MOST_NOTED = 3  # listed where they are no fault
MOST_COUNTED = 500
MOST_SCANNED = 500_000_000  # cells, in counting
TRIES = 16  # in a region that may have a gap
_ROUNDING = "a strength or an area may round to 0"

Region = Sequence[Stretch]


@dataclass(frozen=True)
class Gaps:
    """The gaps of one output.

    `name` is the block's in the checked file, which `run` needs unless the block `is_alone`.
    """

    block: FuzzyBlock
    name: str
    is_alone: bool
    coverage: Coverage
    output: Output
    place: Span

    def verdicts(self) -> Iterator[Diagnostic | str]:
        possible = self.coverage.uncovered(self.output, is_sure=False)
        if not possible.any():
            return
        certain, within = self.coverage.uncovered(self.output, is_sure=True), self.coverage.within_ranges()
        yield from self._inside(certain & within, possible & within, within)
        if not self._is_handled and (possible & ~within).any():
            yield from self._outside(certain, within)

    def marked(self) -> Iterator[tuple[Region, list[float], str]]:
        """The regions within the ranges that have no answer, each with a confirmed point and its bounds in words."""
        within = self.coverage.within_ranges()
        certain = self.coverage.uncovered(self.output, is_sure=True) & within
        regions = [] if self._is_handled else list(islice(self.coverage.regions(certain), MOST_GAPS))
        points = [list(map(round_point, each)) for each in regions]
        for region, point, witness in zip(regions, points, self._witnesses(points), strict=True):
            if witness:
                yield region, point, self._where(region, within)

    @cached_property
    def _is_handled(self) -> bool:
        """Whether the output has a value even where no rule fires."""
        output = self.output
        return output.default.value is not None or (
            output.default.nearest
            and all(
                gives_value(output, each, "min", is_sure=True)
                for rule in self.block.system.rules
                for each in rule.consequents
                if each.variable == output.name
            )
        )

    @property
    def _remedy(self) -> str:
        if self.output.default.previous:
            return "`default: previous` fails until there is an answer: add a number, as in `previous, 0`."
        return "Add a rule, or widen a term."

    @property
    def _title(self) -> str:
        return f"{self.name}.{self.output.name}"

    def _warning(self, message: str, hint: str = "") -> Diagnostic:
        return Diagnostic(self.place, message, hint, "warning")

    def _inside(self, certain: Cells, possible: Cells, within: Cells) -> Iterator[Diagnostic | str]:
        name, listed = self.output.name, MOST_NOTED if self._is_handled else MOST_GAPS
        limit = max(listed + 1, min(MOST_COUNTED, MOST_SCANNED // certain.size))
        regions = list(islice(self.coverage.regions(certain), limit))
        witnesses = self._witnesses([list(map(round_point, each)) for each in regions[:listed]])
        for region, witness in zip(regions, witnesses, strict=False):
            if witness and self._is_handled:
                yield f"{self._title} takes its default {self._where(region, within)}, as at {witness}"
            elif witness:
                message = f"No rule fires for `{name}` {self._where(region, within)}."
                yield self._warning(message, f"For example: {witness}. {self._remedy}")
        if rest := len(regions[listed:]):
            more = "at least " * (len(regions) == limit) + counted(rest, "more region")
            yield (
                f"{self._title} takes its default in {more}"
                if self._is_handled
                else self._warning(f"No rule fires for `{name}` in {more}.")
            )
        doubtful = possible & ~certain if all(witnesses) else possible
        if not doubtful.any():
            return
        witness, cause = self._search(doubtful), _doubt(self.coverage, self.output)
        if cause == _ROUNDING and any(witnesses) and all(witnesses) and not witness:
            return  # the rim of a gap between tails
        rest_text = " elsewhere" * any(witnesses)
        if self._is_handled:
            does = f"takes its default at {witness}, and perhaps" if witness else "may take its default"
            yield f"{self._title} {does}{' elsewhere' if witness else rest_text}: {cause}"
        elif witness:
            message = f"No rule fires for `{name}` in a region whose bounds can't be proved: {cause}."
            yield self._warning(message, f"For example: {witness}. {self._remedy}")
        else:
            yield self._warning(f"It can't be proved that a rule always fires for `{name}`{rest_text}: {cause}.")

    def _outside(self, certain: Cells, within: Cells) -> Iterator[Diagnostic | str]:
        """`outside: extend` lets inputs leave their ranges. Every tail ends somewhere, so a far gap is no fault."""
        name, inputs = self.output.name, self.block.system.inputs
        limit = max(MOST_GAPS, min(MOST_COUNTED, MOST_SCANNED // certain.size))
        regions = list(islice(self.coverage.regions(certain & ~within), limit))
        points = [list(map(nearest_to_range, inputs, each)) for each in regions]
        order = sorted(range(len(regions)), key=lambda at: max(map(excess, inputs, points[at])))[:MOST_NOTED]
        witnesses = self._witnesses([points[at] for at in order])
        for at, witness in zip(order, witnesses, strict=True):
            if witness:
                where = self._where(regions[at], np.ones_like(within))
                if max(map(excess, inputs, points[at])) > 1:
                    yield f"{self._title} has no answer far outside the inputs' ranges, as at {witness}"
                else:
                    message = f"Outside the inputs' ranges, no rule fires for `{name}`, as {where}."
                    yield self._warning(message, f"For example: {witness}. Use `outside: clamp`, or a `default`.")
                return
        cause = _doubt(self.coverage, self.output)
        if cause == _ROUNDING:
            yield f"{self._title} may have no answer outside the inputs' ranges: {cause}"
        else:
            yield self._warning(f"It can't be proved that a rule fires for `{name}` outside the ranges: {cause}.")

    def _where(self, region: Region, among: Cells) -> str:
        """An input is left out if the region has all of its values among these cells."""
        bounds = []
        for axis, (variable, side) in enumerate(zip(self.block.system.inputs, region, strict=True)):
            stretches = self.coverage.stretches[axis]
            places = np.flatnonzero(among.any(tuple(other for other in range(among.ndim) if other != axis)))
            if side != stretches[places[0]].to(stretches[places[-1]]):
                bounds.append(bounds_text(variable, side))
        return f"where {' and '.join(bounds)}" if bounds else "at any input"

    def _search(self, cells: Cells) -> str:
        """Tries the middle of each region, and points that lean to its corners."""
        random, points = np.random.default_rng(0), list[list[float]]()
        inputs = self.block.system.inputs
        for region in islice(self.coverage.regions(cells), MOST_GAPS):
            points.append(list(map(round_point, region)))
            for shares in random.choice([0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 0.999], (TRIES, len(region))):
                points.append(list(map(part_way, inputs, region, shares)))
        return next(filter(None, self._witnesses(points)), "")

    @cached_property
    def _probe(self) -> Block:
        return probe_of(self.block, self.output)

    def _witnesses(self, points: Sequence[Sequence[float]]) -> list[str]:
        """Each point as `rulelang run` takes it, or nothing if inference has an answer there.

        `run` takes no computed inputs, and their formulas may never give these values.
        """
        if not points:
            return []
        inputs = self.block.system.inputs
        try:
            values = values_at(self._probe, inputs, np.array(points))
        except Error:  # it can't be run at all
            return [""] * len(points)
        is_computed = bool(self.block.definition.derivation)
        choice = [] if self.is_alone or is_computed else ["--block", self.name]
        texts = (" ".join(map(shell_word, [*choice, *map(argument_text, inputs, point)])) for point in points)
        proviso = ", if its formulas can give that" * is_computed
        return [text + proviso if value == math.inf else "" for text, value in zip(texts, values, strict=True)]


def _doubt(coverage: Coverage, output: Output) -> str:
    if coverage.is_unruly:
        return "a `sum` above 1 may make a degree negative"
    system = coverage.system
    rules = [rule for rule in system.rules if any(each.variable == output.name for each in rule.consequents)]
    outputs = {each.name for each in system.outputs}
    used = {rule.operators for rule in rules}
    norms = {norm.name for each in used for norm in (each.conjunction, each.disjunction)} - DRASTIC_NORMS
    norms = (norms | {each.implication.name for each in used}) - PLAIN_NORMS
    shaped = system.inputs if output.method in WEIGHTED_METHODS else (*system.inputs, output)
    moving = [name for each in shaped for name, term in each.terms.items() if callable(term)]
    causes = {
        f"the inputs move {listing(moving)}": bool(moving),
        "a weight depends on the inputs": any(callable(rule.weight) for rule in rules),
        "a condition reads an output": any(
            each.variable in outputs for rule in rules for each in propositions(rule.condition)
        ),
        f"that depends on exact degrees under {listing(sorted(norms))}": bool(norms),
    }
    return "; ".join(cause for cause, holds in causes.items() if holds) or _ROUNDING
