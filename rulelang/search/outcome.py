"""What a search found, in plain arrays, or why it found nothing."""

import math
from collections.abc import Reversible
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulelang.errors import ModelError, error_at
from rulelang.ir import expressions as ir
from rulelang.ir.display import display
from rulelang.search.problem import Matrix, Problem
from rulelang.search.scorer import Scorer
from rulelang.search.violation import violation
from rulelang.stdlib.evolution.genes import Real, Structure, extent
from rulelang.stdlib.evolution.pareto import front_of
from rulelang.stdlib.evolution.scores import Scores
from rulelang.stdlib.evolution.search import Search
from rulelang.stdlib.evolution.violations import LEAST
from rulelang.support.wording import counted

INTERRUPTED = "interrupt"
NUDGE = 1e-6  # of a gene's range
MOST_NUDGED = 1000  # genes


@dataclass(frozen=True, eq=False)
class Outcome:
    rows: Matrix  # the best, or the front
    values: Matrix  # of the objectives as written, for each row
    history: dict[str, Matrix]
    evaluations: int
    generations: int
    algorithm: str
    description: str
    stopped_by: str
    binding: tuple[str, ...]  # the requirements that the best row only just meets
    size_rows: Matrix  # For a lone formula, the best and those that no smaller one beats, from the smallest.
    size_values: Matrix


def settled_outcome(scorer: Scorer, search: Search, records: Reversible[Matrix], stopped_by: str) -> Outcome:
    """Compiled code and the interpreter round differently, and a search ends on the very edge of its requirements.

    So the interpreter has the last word, and the result agrees to the last digit with what an `expect` computes.
    There are no rows if it finds none feasible.
    """
    signs = np.array([each.sign for each in scorer.problem.goals.objectives])
    rows, scores = search.front
    rows, values = rows[scores.violation == 0], scores.objectives[scores.violation == 0]
    best = np.array(search.best_history)
    if scorer.kernel and len(signs) > 1:
        is_quick = scorer.problem.is_quick_to_interpret
        exact = scorer.interpreted(rows) if is_quick else scorer.score(rows)
        holds = _is_feasible(exact, len(signs))
        rows, values = rows[holds], exact[holds, : len(signs)]
        if len(rows):  # A point may have owed its place to the last digit of one objective.
            kept = front_of(Scores.of(values))
            rows, values = rows[kept], values[kept]
    elif scorer.kernel and len(rows):
        for row in (search.best, *reversed(records)):
            if _is_feasible(exact := scorer.interpreted(row[None]), 1).all():
                best = np.where(best == search.value, exact[0, 0], np.maximum(best, exact[0, 0]))
                rows, values = row[None], exact[:, :1]
                if stopped_by in ("proved", "target") and not math.isclose(exact[0, 0], search.value, rel_tol=1e-6):
                    stopped_by = stopped_by if row is search.best else "converged"  # The claim was of another row.
                break
        else:
            rows, values = rows[:0], values[:0]
    history = {
        "generation": np.array(search.generation_history, float),
        "evaluations": np.array(search.evaluation_history, float),
        "best": signs[0] * best,
        "mean": signs[0] * np.array(search.mean_history),
    }
    counts = search.evaluations, search.generation
    binding = _binding(scorer, rows[0]) if len(rows) and len(signs) == 1 else ()
    size_rows, size_values = _by_size(search, rows, values)
    account = (*counts, search.name, search.description, stopped_by, binding)
    return Outcome(rows, values * signs, history, *account, size_rows, size_values * signs[0])


def _by_size(search: Search, best: Matrix, values: Matrix) -> tuple[Matrix, Matrix]:
    genome = search.genome
    if values.shape != (1, 1) or len(genome.genes) > 1 or not genome.has(Structure):
        return best[:0], values[:0, 0]
    rows, scores = search.by_size
    is_other = (scores.violation == 0) & (genome.size(rows) != genome.size(best))
    rows, found = np.vstack([best, rows[is_other]]), np.r_[values[0], scores.values[is_other]]
    order = np.lexsort((found, genome.size(rows)))
    kept = order[(found[order] < np.r_[np.inf, np.minimum.accumulate(found[order])[:-1]]) | (order == 0)]
    return rows[kept], found[kept]


def _binding(scorer: Scorer, row: Matrix) -> tuple[str, ...]:
    """The requirements that the slightest change of a real gene would break. A costly objective is spared this."""
    genome, claims = scorer.problem.genome, scorer.problem.goals.claims
    if not (scorer.kernel and claims and genome.has(Real) and genome.width <= MOST_NUDGED):
        return ()
    box, columns = genome.box(Real), genome.columns(Real)
    nudges = np.diag(NUDGE * extent(box.span, row[columns]))
    rows = np.tile(row, (2 * len(columns), 1))
    rows[:, columns] = np.clip(row[columns] + np.vstack([nudges, -nudges]), box.low, box.high)
    return tuple(
        claim.text for claim, misses in zip(claims, scorer.score(rows).T[1:], strict=True) if (misses > 0).any()
    )


def _is_feasible(scores: Matrix, objectives: int) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(scores).all(axis=1) & ~scores[:, objectives:].any(axis=1))


def nothing_feasible(problem: Problem, search: Search) -> ModelError:
    symbol, goals, evaluator = problem.definition.symbol, problem.goals, problem.evaluator_for(search.best)
    message = f"`{symbol.name}` found nothing feasible in {counted(search.evaluations, 'evaluation')}."
    if search.stopped == "proved":
        message = f"`{symbol.name}` has nothing feasible: it is proved that its requirements can't all hold."
    genes = problem.spelled(search.best, 6)
    try:
        names = goals.define(goals.scored, evaluator, problem.genes(search.best))
        for objective in goals.objectives if math.isinf(search.violation) else ():
            if not math.isfinite(value := evaluator.evaluate(objective.expression, names)):
                hint = f"None had a finite objective. With {genes} it is {display(value)}."
                return error_at(objective.expression.span, message, hint)
        gaps = {each: float(violation(each, goals.definitions, evaluator, names)) for each in goals.requirements}
    except ModelError as error:
        cause = error.diagnostics[0]
        return error_at(cause.place, message, f"None had an answer. With {genes}: {cause.message}")
    missed = {each: gap for each, gap in gaps.items() if gap} or gaps
    misses = " and ".join(f"`{each.claim.text}` by {gap if gap > LEAST else 0:.6g}" for each, gap in missed.items())
    hint = f"The nearest miss is {genes}, which misses {misses or 'nothing now'}."
    strict = [part for each in missed if not each.tolerance for part in each.claim.walk()]
    if any(isinstance(part, ir.Comparison) and "==" in part.operators for part in strict):
        hint += " `within` allows a tolerance."
    return error_at(next(iter(missed)).claim.span if missed else symbol.span, message, hint)
