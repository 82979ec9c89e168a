"""A designed controller: a system, with its costs and a report that sets it beside the best PID."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulelang.blocks.controller.source import Writer
from rulelang.blocks.controller.trials import Brief, TrialModel, scores_in, system_of
from rulelang.blocks.system.value import SystemBlock
from rulelang.errors import ModelError
from rulelang.ir.declarations import FRESH, Draw, Evaluator, Symbol
from rulelang.ir.display import display
from rulelang.stdlib.control.design.growth import Candidate
from rulelang.stdlib.control.design.laws import rounded
from rulelang.support.presentation import Code, Grid, Presentation, aligned
from rulelang.support.wording import counted, listing

MEMBERS = ("value", "fresh", "baseline")
# Each metric of a report, and what gives the worst or the usual of its cases.
METRICS: Mapping[str, Any] = {
    **dict.fromkeys(("iae", "overshoot", "travel"), np.mean),
    "gain_margin": np.min,
    "phase_margin": np.min,
    "peak_sensitivity": np.max,
}


class Findings(NamedTuple):
    best: Candidate
    baseline: Candidate
    evaluations: int
    is_whole: bool  # else Ctrl-C cut it short


@dataclass(frozen=True, eq=False)
class Trial:
    """One law on one draw of cases."""

    brief: Brief
    model: Evaluator

    @cached_property
    def scores(self) -> list[float]:
        return [float(each) for each in scores_in(self.brief, self.model)]

    @cached_property
    def failure(self) -> str:
        try:
            self.scores  # noqa: B018 (for its error)
        except ModelError as error:
            return error.diagnostics[0].message
        return ""

    @property
    def value(self) -> float:
        """With no answer, it is the worst that can be."""
        return self.brief.goals.objectives[0].sign * (math.inf if self.failure else self.scores[0])

    @property
    def missed(self) -> list[str]:
        misses = [] if self.failure else self.scores[1:]
        return [claim.text for claim, miss in zip(self.brief.goals.claims, misses, strict=False) if miss]

    def metric(self, simulation: Symbol, name: str) -> str:
        if self.failure:
            return "-"
        values = np.ravel(self.model.value(simulation).member(name))
        known = values[~np.isnan(values)]
        return display(float(METRICS[name](known)), 3) + "*" * (len(known) < len(values)) if len(known) else "-"


class Controller(SystemBlock):
    def __init__(self, brief: Brief, evaluator: Evaluator, findings: Findings) -> None:
        self.brief, self.findings, self.writer = brief, findings, _writer(brief, findings.best)
        system, pid = (system_of(_writer(brief, each).text(), brief.ports.name, evaluator) for each in findings[:2])
        self.own, self.on_fresh, self.rival = (
            Trial(brief, TrialModel(evaluator, brief.symbol, *each))
            for each in ((system, Draw()), (system, FRESH), (pid, FRESH))
        )
        super().__init__(system.definition, system.evaluator, system.params)

    @property
    def value(self) -> float:
        return self.own.value

    @property
    def type(self) -> Any:
        return self.brief.symbol.type

    def members(self) -> Mapping[str, Any]:
        return {**super().members(), "value": self.value, "fresh": self.on_fresh.value, "baseline": self.rival.value}

    @property
    def rival_name(self) -> str:
        return "best PID" if self.brief.ports.measures else "best linear law"

    @property
    def law_name(self) -> str:
        layout, best, baseline = self.findings.best.law.layout, *self.findings[:2]
        if layout.axes or layout.neurons:
            return counted(layout.neurons, "neuron") if layout.neurons else counted(layout.rules, "rule")
        return "PID" if self.brief.ports.measures and best.rank == baseline.rank else "linear law"

    def _verdicts(self) -> Iterator[str]:
        ports, ours, theirs = self.brief.ports, self.on_fresh, self.rival
        layout, sign = self.findings.best.law.layout, self.brief.goals.objectives[0].sign
        if ports.form != "pid" and not (layout.axes or layout.neurons) and self.findings.is_whole:
            more = "rules" if ports.form == "fuzzy" else "neurons"
            kept = f"this is the {self.rival_name}" if self.law_name == "PID" else "this is one linear law"
            yield kept if self.brief.most_rules == 1 else f"{more} did not help, so {kept}"
        if theirs.failure or theirs.missed:
            yield f"the {self.rival_name} " + (f"misses {listing(theirs.missed)}" if theirs.missed else "has no answer")
        elif ours.value != theirs.value and not ours.failure and theirs.value:
            share = sign * (theirs.value - ours.value) / abs(theirs.value)
            yield f"{abs(share):.1%} {'better' if share > 0 else 'worse'} than the {self.rival_name}"
        if ours.failure:
            yield f"warning: on fresh cases, {ours.failure}"
        if ours.missed:
            yield f"warning: on fresh cases it misses {listing(ours.missed)}"
        if not self._has_cases:
            yield "nothing varies, so it is fitted to this one run: add `vary` and `cases` for one that is robust"

    @property
    def _has_cases(self) -> bool:
        return max(self.brief.counts) > 1

    def table(self) -> Grid:
        trials = [self.on_fresh] if self.brief.ports.form == "pid" else [self.on_fresh, self.rival]
        rows = [["objective", *(display(each.value, 4) for each in trials)]]
        for symbol in self.brief.simulations:
            for name in (each for each in METRICS if each in symbol.type.members):
                word = ("mean " if METRICS[name] is np.mean else "worst ") * self._has_cases
                rows.append([f"{word}{symbol.name}.{name}", *(each.metric(symbol, name) for each in trials)])
        are_drawn = any(each.draws_cases for each in self.brief.simulations.values())
        header = [
            "on fresh cases" if are_drawn else "on its own cases" * self._has_cases,
            self.law_name,
            self.rival_name,
        ][: 1 + len(trials)]
        return Grid("", header, [row for row in rows if set(row[1:]) != {"-"} or "margin" in row[0]])

    def notes(self, table: Grid) -> Iterator[str]:
        for title, trial in zip(table.header[1:], (self.on_fresh, self.rival), strict=False):
            for symbol in () if trial.failure else self.brief.simulations:
                if "gain_margin" in symbol.type.members and (why := trial.model.value(symbol).closed_loop().trouble()):
                    yield f"with the {title}, {why}"
        if any(cell.endswith("*") for row in table.rows for cell in row[1:]):
            yield "* leaves out the cases that have no such figure"
        yield from self._verdicts()

    def _headline(self) -> str:
        asked = f" on {listing(self.writer.asked)}" if self.writer.asked else ""
        effort = counted(self.findings.evaluations, "evaluation") + ", interrupted" * (not self.findings.is_whole)
        return f"{self.law_name}{asked}, with a value of {display(self.value, 4)} ({effort})"

    def headline(self) -> str:
        return "; ".join([self._headline(), *(each for each in self._verdicts() if not each.startswith("warning"))])

    def summary(self) -> str:
        table = self.table()
        return "\n  ".join([self._headline(), *lines_of(table), *self.notes(table)])

    def presentation(self) -> Presentation:
        yield self._headline()
        yield (table := self.table())
        yield from (f"{each[0].upper()}{each[1:]}." for each in self.notes(table))
        yield Code("As it is saved", self.writer.text())


def lines_of(table: Grid) -> list[str]:
    return aligned([table.header, *table.rows], texts=len(table.header))


def _writer(brief: Brief, candidate: Candidate) -> Writer:
    centre, half = candidate.law.signals
    extents = list(zip(rounded(centre - half, half).tolist(), rounded(centre + half, half).tolist(), strict=True))
    return Writer(brief.ports, candidate.law.layout, candidate.numbers, extents)
