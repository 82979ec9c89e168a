"""What tuning found: the tuned copies of the model's blocks, and a report of before and after."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rulelang.blocks.fuzzy.definition import FuzzyDefinition
from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.simulate.results import Simulation, shown
from rulelang.blocks.tune.gaps import new_gap
from rulelang.blocks.tune.margins import margin_lines
from rulelang.blocks.tune.problem import TuneProblem
from rulelang.blocks.tune.targets import UNMOVED
from rulelang.errors import ModelError
from rulelang.ir.blocks import CallableBlock
from rulelang.ir.declarations import Evaluator, Module, Symbol
from rulelang.ir.display import display
from rulelang.ir.types import ANY, NUMBER, VECTOR, BadValue, Type, record
from rulelang.ir.values import Object
from rulelang.runtime.calls import Block
from rulelang.runtime.interpreter.adjusted import affected
from rulelang.search.fresh import FreshTrial, fresh_trial, has_drawn_cases
from rulelang.search.goals import Goals
from rulelang.search.outcome import Outcome
from rulelang.search.problem import Matrix
from rulelang.search.results import SearchResult, own_members
from rulelang.search.violation import is_fault
from rulelang.support.presentation import Grid, Presentation
from rulelang.support.wording import counted, listing

MOST_QUOTED = 3  # of the `require`s that are met


def tuned_members(goals: Goals) -> dict[str, Type]:
    names = ["before", *["fresh"] * has_drawn_cases(goals)]
    return (own := dict.fromkeys(names, VECTOR if len(goals.objectives) > 1 else NUMBER)) | own_members(goals) | own


def copy_types(module: Module, tuning: Symbol | None = None) -> dict[str, Type]:
    """What is not checked yet may use the tuning, so its type has to wait until it is computed."""
    return {
        name: each.type if isinstance(each, Symbol) else ANY
        for name, each in module.names.items()
        if each is not tuning
    }


class _Copies(Object):
    """A file's names, in the tuned model."""

    def __init__(self, module: Module, evaluator: Evaluator) -> None:
        self._module, self._evaluator = module, evaluator

    @property
    def type(self) -> Type:
        return record(copy_types(self._module))

    def member(self, name: str) -> Any:
        if (target := self._module.names.get(name)) is None:
            return super().member(name)
        return _Copies(target, self._evaluator) if isinstance(target, Module) else self._evaluator.value(target)


class Tuned(SearchResult):
    def __init__(self, problem: TuneProblem, outcome: Outcome, module: Module) -> None:
        self._tuning, self._blocks = problem, dict[str, Block]()
        signs = np.array([each.sign for each in problem.goals.objectives])
        scores = _scores_as_written(problem)
        self._before, self._was_feasible = scores[:-1] * signs, bool(np.isfinite(scores).all() and scores[-1] == 0)
        is_no_worse = (outcome.values * signs <= scores[:-1]).all(axis=1)
        if self._was_feasible and not is_no_worse.any():  # a front may have crowded it out, or rounding misled
            kept = (outcome.values * signs < scores[:-1]).any(axis=1)
            rows, values = np.vstack([outcome.rows[kept], problem.as_written]), [*outcome.values[kept], self._before]
            order = np.argsort(np.array(values)[:, 0] * signs[0], kind="stable")
            outcome = replace(outcome, rows=rows[order], values=np.array(values)[order], binding=())
        self._chosen = _compromise(outcome.values * signs, scores[:-1] if self._was_feasible else np.inf)
        self.evaluator = problem.evaluator_for(outcome.rows[self._chosen])
        super().__init__(problem, outcome)
        self._copies = _Copies(module, self.evaluator)
        self._own["before"] = self._before if self._is_front else float(self._before[0])
        if self.fresh_trial and self._is_front:
            self._own["fresh"] = self.fresh_trial.values[0]

    @property
    def compromise_row(self) -> int:
        """The place, in the front, of the design that the tuned copies have."""
        return self._chosen

    def _try_fresh(self) -> FreshTrial:
        return fresh_trial(self._tuning.goals, self.evaluator, [{}])

    def members(self) -> Mapping[str, Any]:
        """This leaves out the tuned copies, since making them would run every simulation."""
        members = {**self._own, **self._tuning.genes(self.outcome.rows[self._chosen])}
        for name in self._tuning.goals.definitions:
            with suppress(ModelError, BadValue):
                members[name] = self.member(name)
        return members

    def member(self, name: str) -> Any:
        is_copy = name in self.type.members and name not in self._own and name not in self._tuning.goals.definitions
        return self._copies.member(name) if is_copy else super().member(name)

    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        if not isinstance(value, CallableBlock):
            return value
        return self._blocks.setdefault(name, Block(value, self.evaluator.options.engine))

    def unedited(self, symbol: Symbol) -> Any:
        """What a block's text gives once the other blocks are tuned, since it may read their numbers."""
        return self._tuning.variant(self.outcome.rows[self._chosen], without=symbol).value(symbol)

    @cached_property
    def gaps(self) -> list[str]:
        """A sentence for each fuzzy block in which tuning has opened one."""
        problem, gaps = self._tuning, []
        for symbol in affected(problem.goals.symbols, problem.symbols):
            is_fuzzy = isinstance(symbol.definition, FuzzyDefinition)
            if is_fuzzy and (point := new_gap(problem.evaluator.value(symbol), self.evaluator.value(symbol))):
                gaps.append(f"tuning has opened a gap in `{symbol.name}`: no rule now fires at {point}")
        return gaps

    @cached_property
    def _margins(self) -> list[str]:
        problem = self._tuning
        symbols = affected(problem.goals.symbols, problem.symbols)
        return [
            line for each in symbols for line in margin_lines(each, problem.symbols, problem.evaluator, self.evaluator)
        ]

    def _tables(self) -> Presentation:
        problem, row = self._tuning, self.outcome.rows[self._chosen]
        values = problem.genes(row)
        if self._is_front:
            yield from super()._tables()
        cells = {name: (display(old, 6), display(new, 6)) for name, old, new in self._objectives()}
        cells |= {name: pair for name, pair in self._metrics() if name not in cells}
        cells |= {part.name: (display(part.written, 6), display(values[part.name], 6)) for part in problem.params}
        title = "The compromise that the tuned copies have" * self._is_front
        yield Grid(title, ("", "before", "after"), [(name, *pair) for name, pair in cells.items()])

    def _metrics(self) -> Iterator[tuple[str, tuple[str, str]]]:
        """The metrics of each tuned simulation, before and after."""
        for symbol, run in self._runs():
            before, after = dict[str, float](), run.worst()
            with suppress(ModelError):  # As written, it may have had no answer.
                before = self._tuning.evaluator.value(symbol).worst()
            for name in after:
                old = shown(name, before[name]) if name in before else "-"
                yield f"{'worst ' * bool(run.drawn)}{symbol.name}.{name}", (old, shown(name, after[name]))

    def headline(self) -> str:
        findings, count = self._findings(), len(self._tuning.goals.objectives)
        return "; ".join([*findings[: 1 + count * self._is_front], *self._requirements()])

    def _requirements(self) -> Iterator[str]:
        """A search that meets no `require` has no result, so this one meets them all."""
        claims = [each.claim.text for each in self._tuning.goals.requirements]
        met = f"as tuned, it meets {listing(claims) if len(claims) <= MOST_QUOTED else 'every `require`'}"
        if not self._was_feasible and np.isfinite(self._before).all():
            yield "as written, it missed a `require`" + f"; {met}" * bool(claims)
        elif claims:
            yield met

    def _findings(self) -> list[str]:
        problem, row = self._tuning, self.outcome.rows[self._chosen]
        changed, values = problem.changed(row), problem.genes(row)
        lines = [
            f"{name} from {display(old, 6) if np.isfinite(old) else 'no answer'} to {display(new, 6)}"
            for name, old, new in self._objectives()
        ]
        lines += [
            f"{part.name} = {display(values[part.name], 6)}, was {display(part.written, 6)}"
            for part in problem.params
            if part in changed
        ]
        lines += [f"{each.name} now has{',' * bool(run.drawn)} {run.scores()}" for each, run in self._runs()]
        if self._is_front:
            spreads = zip(problem.goals.objectives, self.outcome.values.T, strict=True)
            lines = [
                f"a front of {counted(len(self.outcome.rows), 'point')}",
                *(
                    f"{each.expression.text} lies between {display(x.min(), 6)} and {display(x.max(), 6)}"
                    for each, x in spreads
                ),
                "the tuned copies take one point of it, a compromise:",
                *(f"  {line}" for line in lines),
            ]
        return [*lines, *self._remarks()]

    def _runs(self) -> Iterator[tuple[Symbol, Simulation]]:
        """The tuned simulations that have metrics: one may have paid for the objective, as `travel` often does."""
        for symbol in affected(self._tuning.goals.symbols, self._tuning.symbols):
            with suppress(ModelError):
                if isinstance(symbol.definition, SimulateDefinition) and (run := self.evaluator.value(symbol)).scores():
                    yield symbol, run

    def _objectives(self) -> Iterator[tuple[str, float, float]]:
        """Each objective with its value before and after."""
        texts = [each.expression.text for each in self._tuning.goals.objectives]
        return zip(texts, self._before, self.outcome.values[self._chosen], strict=True)

    def _remarks(self) -> Iterator[str]:
        problem = self._tuning
        changed = problem.changed(self.outcome.rows[self._chosen])
        yield from self._requirements()
        yield from self._margins
        if self.fresh_trial:
            yield from self.fresh_trial.remarks("the tuned model")
        if others := [part.name for part in changed if part not in problem.params]:
            yield f"changed {listing(others)}"
        elif not changed:
            yield "nothing was better than the model as written"
        if problem.unmoved:
            terms = (f"{counted(count, 'term')} of `{name}`" for name, count in sorted(problem.unmoved.items()))
            yield f"did not adjust {', '.join(terms)}: {UNMOVED}"
        yield from (f"warning: {gap}" for gap in self.gaps)


def _scores_as_written(problem: TuneProblem) -> Matrix:
    """The objectives, and then all the misses together."""
    count = len(problem.goals.objectives)
    try:
        scores = np.array(problem.score(problem.as_written), float)
    except ModelError as error:
        if not is_fault(error):
            raise
        return np.full(count + 1, np.nan)
    return np.append(scores[:count], scores[count:].sum())


def _compromise(costs: Matrix, before: Matrix | float) -> int:
    """Of the points that are in no way worse than before, the nearest to the best in every objective."""
    distances = np.linalg.norm((costs - costs.min(axis=0)) / np.maximum(np.ptp(costs, axis=0), 1e-300), axis=1)
    return int(np.where((costs <= before).all(axis=1), distances, np.inf).argmin())
