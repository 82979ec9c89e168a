"""Running an evaluation. For each set of test rows, every model learns, chooses its settings or is tuned afresh."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from rulelang.blocks.evaluate.models import Model, TunedCopy, Written, completed, data_of, fitted_of, inputs_of
from rulelang.blocks.evaluate.results import BASELINE, Evaluation, TestRows
from rulelang.blocks.evaluate.retuning import FoldModel
from rulelang.blocks.learning import LearnedDefinition
from rulelang.blocks.learning.choices import ChoosingDefinition
from rulelang.blocks.learning.definition import explaining
from rulelang.blocks.learning.settings import Data
from rulelang.ir.declarations import Definition, Evaluator, Symbol
from rulelang.ir.types import BadValue, Type
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.data.times import times_of
from rulelang.stdlib.learning import Recipe
from rulelang.stdlib.learning.evaluation import Baseline, TestScores, scored, try_out, unseen_labels, widened
from rulelang.stdlib.learning.learner import has_target, with_seen_labels, with_target
from rulelang.stdlib.learning.metrics import Trial
from rulelang.stdlib.learning.refitting import refitted
from rulelang.stdlib.learning.splits import Fold, Folds, Holdout, Parting, WalkForward
from rulelang.stdlib.progress import counting
from rulelang.support.wording import counted


def rows_to_part(models: Mapping[str, Model], data: Data) -> Table:
    """The models share their folds, so the time or group column of any one of them serves all."""
    tables = [with_target(each.table) for each in (data, *filter(None, map(data_of, models.values())))]
    timed = next((each for each in tables if times_of(each)), tables[0])
    groups = {each.groups.name: each.groups for each in tables if each.groups}
    if len(groups) > 1:
        raise BadValue("These models' rows have different `group` columns, so they can't share folds.")
    return replace(tables[0], times=times_of(timed), is_timed=timed.is_timed, groups=next(iter(groups.values()), None))


@dataclass(frozen=True)
class EvaluateDefinition(Definition):
    is_job = True
    type: Type
    name: str
    models: dict[str, Model]
    method: Parting | Data
    data: Data  # whose rows are parted, and what the baseline learns from
    target: Column
    positive: str | None
    overlap: str  # words on how far the test rows are training rows
    sources: Mapping[Symbol, set[Symbol]]  # for each tuning, the data blocks that a fold cuts down

    def evaluate(self, evaluator: Evaluator) -> Evaluation:
        method = self.method
        if isinstance(method, Parting):
            method = replace(method, seed=evaluator.options.seed_or(method.seed))
        run, scores = _Run(self, method, evaluator), {}
        for name, model in counting("model", {**self.models, BASELINE: None}.items()):
            try:
                with explaining():
                    scores[name] = run.scores(name, model)
            except BadValue as mistake:
                raise BadValue(f"In `{name}`: {mistake.message}", mistake.hint) from mistake
        copies = {name: (x.tuning.name, x.name) for name, x in self.models.items() if isinstance(x, TunedCopy)}
        words, rows = self._description(method), run.test_rows()
        return Evaluation(
            self.name, self.type, words, self.target, self.positive, scores, rows=rows, copies=copies, chosen=run.chosen
        )

    def _description(self, parting: Parting | Data) -> str:
        data = parting if isinstance(parting, Data) else self.data
        rows = f"{counted(len(with_target(data.table)), 'row')} of `{data.symbol.name}`"
        if isinstance(parting, Data):
            return f"on {rows}{self.overlap}"
        match method := parting.method:
            case Folds():
                how = f"by {method.count} folds of"
            case Holdout():
                how = f"on {next(next(parting.repeats())).test.sum():,} held out from"
            case WalkForward():
                how = f"by {counted(method.count, 'fold')} walking forward through"
        care = f", in the order of `{parting.times.name}`" if parting.times else ", in their order" * parting.in_order
        if isinstance(method, WalkForward) and method.gap:
            care += f", with a gap of {counted(method.gap, 'row')}"
        if parting.table.groups:
            care += f", with each `{parting.table.groups.name}` kept whole"
        elif parting.copies:
            care += ", with copies of a row kept together"
        return f"{how} {rows}{care}" + f", {method.repeat} times" * (method.repeat > 1)


class _Run:
    def __init__(self, definition: EvaluateDefinition, method: Parting | Data, evaluator: Evaluator) -> None:
        self._definition, self._method, self._evaluator = definition, method, evaluator
        self._tuned: dict[tuple[Symbol, int], FoldModel] = {}  # Several copies may come of one tuning.
        self._trials = 1 if isinstance(method, Data) else method.method.count * method.method.repeat
        self.chosen: dict[str, list[str]] = {}  # the settings that a model chose in each fold

    def scores(self, name: str, model: Model | None) -> TestScores:
        """A model of None is the baseline."""
        definition, repeats, unseen, columns = self._definition, dict[int, list[Trial]](), 0, list[str]()
        table = (data_of(model) or definition.data).table
        if isinstance(self._method, Parting) and isinstance(model, Written):
            table = completed(model, table)
        for repeat, trial, fold in counting("fold", self._folds(table), self._trials):
            whole = refitted(table, fold.training) if fold and data_of(model) else table
            if isinstance(model, TunedCopy):
                copy = self._tuning(model.tuning, fold, trial).value(model.tuning).member(model.name)
                whole = copy.derivation.completed(whole) if fold and copy.derivation else whole
            if fold:
                rows, test = whole.take(fold.training), whole.take(fold.test)
            else:
                assert isinstance(self._method, Data)
                rows, test = table, completed(model, self._method.table)
            if isinstance(model, ChoosingDefinition):
                best = model.choose(rows, self._evaluator).best
                self.chosen.setdefault(name, []).append(model.words(best))
                fitted = model.candidates[best].fit(rows, self._evaluator, trial)
            elif isinstance(model, LearnedDefinition):
                fitted = model.fit(rows, self._evaluator, trial)
            elif isinstance(model, TunedCopy):
                fitted = fitted_of(copy)
            elif model:
                fitted = model.fitted
            else:
                # It reads no input, so any column will do. The test table need not have the computed ones.
                fitted = replace(Recipe(Baseline()).fit(rows, np.random.default_rng(0)), inputs=test.columns[:1])
            repeats.setdefault(repeat, []).append(try_out(fitted, test, definition.target))
            if model and any(each.labels for each in inputs_of(model)):
                count, names = unseen_labels(_as_learned(model, rows), with_target(test))
                unseen, columns = unseen + count, columns + names
        labels, positive = definition.target.labels or (), definition.positive
        scores = scored([*repeats.values()], bool(labels), None if positive is None else labels.index(positive))
        return replace(scores, unseen=unseen / len(repeats), unseen_in=tuple(dict.fromkeys(columns)))

    def test_rows(self) -> TestRows:
        method = self._method
        table = (method if isinstance(method, Data) else self._definition.data).table
        known = np.flatnonzero(has_target(table))
        if isinstance(method, Data):
            return TestRows(table, [[known]])
        return TestRows(table, [[known[fold.test] for fold in folds] for folds in method.repeats()])

    def _folds(self, table: Table) -> Iterator[tuple[int, int, Fold | None]]:
        """The numbers of the repeat and of the trial, and the fold unless another table has the test rows."""
        method = self._method
        if isinstance(method, Data):
            yield 0, 0, None
            return
        for repeat, folds in enumerate(method.repeats()):
            for trial, fold in enumerate(widened(table, folds), 1 + repeat * method.method.count):
                yield repeat, trial, fold

    def _tuning(self, tuning: Symbol, fold: Fold | None, trial: int) -> Evaluator:
        if fold is None or not (sources := self._definition.sources[tuning]):
            return self._evaluator
        model = FoldModel(self._evaluator, sources, fold.training, trial, self._definition.target.name)
        return self._tuned.setdefault((tuning, trial), model)


def _as_learned(model: Model, rows: Table) -> tuple[Column, ...]:
    """Its inputs, with the labels that it knows after learning from these rows."""
    if isinstance(model.original if isinstance(model, TunedCopy) else model, Written):
        return inputs_of(model)
    known = with_target(rows)
    return tuple(with_seen_labels(known[each.name], known[each.name]) for each in inputs_of(model))
