"""How a search's result does on cases that the search did not see."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulelang.errors import ModelError
from rulelang.ir.declarations import FRESH, Evaluator
from rulelang.ir.display import display
from rulelang.runtime.interpreter.adjusted import AdjustedModel, with_cases
from rulelang.search.goals import Goals
from rulelang.search.problem import Matrix
from rulelang.stdlib.evolution.violations import LEAST


@dataclass(frozen=True, eq=False)
class FreshTrial:
    goals: Goals
    values: Matrix  # of the objectives, in a row for each design; NaN if there was no answer
    failures: list[str]  # each a clause for a warning

    def remarks(self, subject: str) -> Iterator[str]:
        if len(self.values) == 1 and np.isfinite(self.values).any():
            values = zip(self.goals.objectives, self.values[0], strict=True)
            told = (f"{each.expression.text} is {display(value, 6)}" for each, value in values)
            yield f"on fresh cases, which the search did not see, {' and '.join(told)}"
        yield from (f"warning: {subject} {failure}" for failure in self.failures)


def has_drawn_cases(goals: Goals) -> bool:
    return any(each.definition and each.definition.draws_cases for each in with_cases(goals.symbols))


def fresh_trial(goals: Goals, evaluator: Evaluator, designs: Sequence[Mapping[str, Any]]) -> FreshTrial:
    """A design is the values of the genes."""
    signs, model = np.array([each.sign for each in goals.objectives]), AdjustedModel(evaluator, {}, FRESH)
    try:
        scores = np.array([goals.score(model, genes) for genes in designs], float)
    except ModelError as error:
        failure = f"has no answer on fresh cases: {error.diagnostics[0].message.rstrip('.')}"
        return FreshTrial(goals, np.full((len(designs), len(signs)), np.nan), [failure])
    failures = [
        f"has no finite `{each.expression.text}` on fresh cases"
        for each, values in zip(goals.objectives, scores.T, strict=False)
        if not np.isfinite(values).all()
    ]
    failures += [
        f"misses `{claim.text}` on fresh cases" + f", by {display(miss, 3)}" * bool(LEAST < miss < np.inf)
        for claim, miss in zip(goals.claims, scores[:, len(signs) :].max(axis=0), strict=False)
        if miss
    ]
    return FreshTrial(goals, scores[:, : len(signs)] * signs, failures)
