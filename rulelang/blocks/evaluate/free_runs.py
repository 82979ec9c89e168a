"""Evaluating systems. Each runs freely over a log, on its inputs alone, and its outputs are compared with the log's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulelang.blocks.evaluate.results import BASELINE, Evaluation, evaluation_type
from rulelang.blocks.learning.settings import Data
from rulelang.blocks.system.definition import SystemDefinition
from rulelang.blocks.system.learned import LearnedBlock, LearnedSystem, verify_size
from rulelang.blocks.system.logs import Equations, log_of, logged, port_names
from rulelang.ir import types
from rulelang.ir.declarations import Definition, Evaluator, Symbol
from rulelang.ir.records import Record
from rulelang.ir.types import BadValue, Type
from rulelang.stdlib.control.identification.compiled import CompiledRunner
from rulelang.stdlib.control.identification.fits import Fit
from rulelang.stdlib.control.identification.logs import Array, Log
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning.evaluation import TestScores, scored
from rulelang.stdlib.learning.metrics import Trial
from rulelang.stdlib.learning.splits import Folds, Holdout, Parting
from rulelang.support.presentation import Presentation
from rulelang.support.wording import counted, listing

MOST_FOLDS = 20


@dataclass(frozen=True, eq=False, repr=False)
class FreeRuns(Evaluation):
    """Its own scores are of all the outputs' readings together, and `parts` has those of each output."""

    parts: Mapping[str, Evaluation]
    log: Log
    inputs: list[str]
    runs: Mapping[str, Array]

    def members(self) -> Mapping[str, Any]:
        each = {name: part.members() for name, part in self.parts.items()}
        return {
            model: Record({name: part[model] for name, part in each.items()} | dict(record.members()))
            for model, record in super().members().items()
        }

    def headline(self) -> str:
        return "; ".join(part.headline() for part in self.parts.values())

    def presentation(self) -> Presentation:
        for part in self.parts.values():
            yield from part.presentation()


@dataclass(frozen=True)
class FreeRunDefinition(Definition):
    is_job = True
    type: Type
    name: str
    logs: Mapping[Symbol, Log]  # the test log, with each system's own inputs
    outputs: list[str]
    data: Data
    method: Folds | Holdout | Data

    def evaluate(self, evaluator: Evaluator) -> FreeRuns:
        first, log = next(iter(self.logs.items()))
        parts = self._parts(log)
        runs = {each.name: self._run(each, parts, evaluator) for each in self.logs}
        is_scored = ~np.isnan(log.outputs + runs[first.name])
        if not is_scored.any(axis=0).all():
            raise BadValue(f"`{self.data.symbol.name}` has no readings left to score.")
        runs = {name: np.where(np.isnan(runs[first.name]), np.nan, run) for name, run in runs.items()}
        answers = {**runs, BASELINE: self._means(log, parts)}

        def scores(outputs: Any) -> dict[str, TestScores]:
            cells = [is_scored & (parts == each)[:, None] & outputs for each in range(parts.max() + 1)]
            with np.errstate(invalid="ignore"):
                return {
                    name: scored(
                        [[Trial(log.outputs[x], run[x][:, None], np.ones(x.sum())) for x in cells if x.any()]],
                        False,
                        None,
                    )
                    for name, run in answers.items()
                }

        words = self._description(int(is_scored.any(axis=1).sum()))
        each = {
            name: Evaluation(self.name, self.type, words, Column(name, np.empty(0)), None, scores(row))
            for name, row in zip(self.outputs, np.eye(len(self.outputs), dtype=bool), strict=True)
        }
        system = first.definition
        assert isinstance(system, SystemDefinition)
        inputs, target = port_names(system, list(system.inputs)), each[self.outputs[0]].target
        return FreeRuns(self.name, self.type, words, target, None, scores(True), each, log, inputs, runs)

    def _parts(self, log: Log) -> Any:
        """For each row, the test that it is in, or -1."""
        if len(log.experiments) > 1 and not isinstance(self.method, Data):
            sizes = [len(each.times) for each in log.experiments]
            groups = Column("", np.repeat(np.arange(len(sizes), dtype=float), sizes))
            [folds] = Parting(self.method, Table((groups,), "", groups=groups), 0, keeps_order=True).repeats()
            parts = sum(number * fold.test for number, fold in enumerate(folds, 1)) - 1
            return np.where(log.stretches(1) < 0, -1, parts)  # An opening is needed for the starting state.
        if isinstance(self.method, Holdout):
            return np.where(np.arange(len(log)) >= (1 - self.method.share) * len(log), 0, -1)
        return log.stretches(self.method.count) if isinstance(self.method, Folds) else np.zeros(len(log), int)

    def _run(self, symbol: Symbol, parts: Any, evaluator: Evaluator) -> Array:
        system, log = symbol.definition, self.logs[symbol]
        assert isinstance(system, SystemDefinition)
        run, names = np.full(log.outputs.shape, np.nan), port_names(system, system.outputs)
        if isinstance(system, LearnedSystem) and not isinstance(self.method, Data):
            for part in range(parts.max() + 1):
                run[parts == part] = system.identify(log.hiding(parts == part), evaluator).fit.outputs[parts == part]
            return np.asarray(np.where(np.isnan(run) & (parts >= 0)[:, None], np.inf, run))
        block = evaluator.value(symbol)
        is_as_fitted = isinstance(block, LearnedBlock) and block.estimates.outputs == self.outputs
        if isinstance(system, LearnedSystem) and is_as_fitted and not system.is_adjusted:
            found = block.estimates.found
            return np.asarray(found.fit.free_run(system.clamped(log), found.shift))
        model = Equations(block, [], [names.index(each) for each in self.outputs])
        verify_size(model)
        # Its own run on the inputs, with no readings, tells which states are usual.
        return Fit(CompiledRunner(model, evaluator.options.engine), log, []).free_run(
            log, model.shift(), is_own_log=False
        )

    def _means(self, log: Log, parts: Any) -> Array:
        """The baseline's answers: the mean of what was learned from."""
        means = np.tile(np.nanmean(log.outputs, axis=0), (len(log), 1))
        if not isinstance(self.method, Data):
            for part in range(parts.max() + 1):
                means[parts == part] = np.nanmean(log.outputs[parts != part], axis=0)
        elif system := _learners(self.logs)[:1]:
            columns = {each.name: each.values for each in system[0].data.table.columns}
            means[:] = [np.nanmean(columns.get(name, means[:, at])) for at, name in enumerate(self.outputs)]
        return means

    def _description(self, rows: int) -> str:
        start = f"in free runs over {counted(rows, 'row')} of `{self.data.symbol.name}`"
        if not isinstance(self.method, Data):
            return start + (
                f", by {self.method.count} folds" if isinstance(self.method, Folds) else ", held out at its end"
            )
        own = [
            x.name
            for x in _learners(self.logs)
            if np.array_equal(x.log.outputs, next(iter(self.logs.values())).outputs, True)
        ]
        return (
            f"{start}, after the 5% that give the starting state"
            + f". They are the training rows of {listing(own)}" * bool(own)
        )


def free_runs(name: str, systems: list[Symbol], method: Folds | Holdout | Data | None) -> FreeRunDefinition:
    learners = _learners(systems)
    groups = len(learners[0].log.experiments) if learners else 1
    method = method or Folds(2 if groups == 2 else 3)
    if not isinstance(method, Data):
        if len(learners) < len(systems) or len({each.data.symbol for each in learners}) > 1:
            raise BadValue(
                "These systems don't all learn from one log, so it can't be parted.", "Write `by: test(DATA)`."
            )
        if method.repeat > 1 or method.count > MOST_FOLDS:
            raise BadValue(f"A log is parted into at most {MOST_FOLDS} stretches in order, with no `repeat`.")
        if 1 < groups < method.count:
            raise BadValue(
                f"The log has {groups} groups, and a fold never splits one.", f"Write `by: folds({groups})`."
            )
    data, logs, outputs = method if isinstance(method, Data) else learners[0].data, {}, list[str]()
    for symbol in systems:
        system = symbol.definition
        assert isinstance(system, SystemDefinition)
        logs[symbol], places = logged(log_of(system, data.table, data.symbol.name, True))
        own = [port_names(system, system.outputs)[place] for place in places]
        if outputs and own != outputs:
            message = f"`{systems[0].name}` predicts {listing(outputs)}, but `{symbol.name}` {listing(own)}."
            raise BadValue(message, "Give them the same outputs in the same order, or evaluate them apart.")
        outputs = own
    plain = evaluation_type([each.name for each in systems], Column("", np.empty(0)))
    members = {
        model: types.record(dict.fromkeys(outputs, each) | dict(each.members)) for model, each in plain.members.items()
    }
    return FreeRunDefinition(Type(plain.name, members), name, logs, outputs, data, method)


def _learners(systems: Any) -> list[LearnedSystem]:
    return [each.definition for each in systems if isinstance(each.definition, LearnedSystem)]
