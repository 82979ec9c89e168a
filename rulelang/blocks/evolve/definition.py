"""Checking an `evolve` block, and running it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from numpy.typing import NDArray

from rulelang.blocks.evolve.formula_points import formula_points, is_lone_formula
from rulelang.blocks.evolve.genes import DeclaredGene, check_gene
from rulelang.blocks.evolve.start import START, check_start, start_row
from rulelang.blocks.evolve.tours import DISTANCES, tour_distances
from rulelang.check.scope import Scope
from rulelang.check.settings import other_statements, read_settings
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Evaluator
from rulelang.ir.types import ANY, Type
from rulelang.search.goals import check_goals
from rulelang.search.outcome import Outcome
from rulelang.search.problem import Compiled, Matrix, Problem, SearchDefinition
from rulelang.search.results import SearchResult, own_members, result_of, result_type
from rulelang.search.scorer import verify_scorable
from rulelang.search.settings import SEED, SETTINGS, check_plan, plan_of
from rulelang.stdlib.evolution.formulas.forest import Points
from rulelang.stdlib.evolution.genes import Genome, Permutation
from rulelang.stdlib.evolution.task import Task
from rulelang.stdlib.limits import MOST_GENES
from rulelang.support.source import Span
from rulelang.syntax import tree


@dataclass(frozen=True)
class EvolveDefinition(SearchDefinition):
    type: Type
    genes: tuple[DeclaredGene, ...]
    start: tuple[ir.Expression, ...]

    def problem(self, evaluator: Evaluator) -> Problem:
        return EvolveProblem(self, evaluator)

    def evaluate(self, evaluator: Evaluator) -> SearchResult:
        from rulelang.search.run import run_search  # checking needs none of it

        problem = self.problem(evaluator)
        return result_of(problem, run_search(problem))

    def pack(self, value: SearchResult) -> Outcome:
        return value.outcome

    def unpack(self, packed: Outcome, evaluator: Evaluator) -> SearchResult:
        return SearchResult(self.problem(evaluator), packed)


class EvolveProblem(Problem):
    def __init__(self, definition: EvolveDefinition, evaluator: Evaluator) -> None:
        super().__init__(definition, evaluator)
        self._genes, self._start = definition.genes, definition.start
        ends = accumulate(gene.width for gene in definition.genes)
        self._places = [(gene, slice(end - gene.width, end)) for gene, end in zip(definition.genes, ends, strict=True)]

    def genes(self, row: NDArray[Any]) -> dict[str, Any]:
        return {gene.name: gene.value(row[columns]) for gene, columns in self._places}

    def on_bounds(self, rows: Matrix) -> list[str]:
        return [each for gene, columns in self._places for each in gene.on_bounds(rows[:, columns])]

    @property
    def is_worth_compiling(self) -> bool:
        return self._distances is None and self._points is None  # Their methods have few rows scored.

    def task(self, seed: int, kernel: Compiled | None) -> Task:
        known = [start_row(self._genes, self._start, self.evaluator)] if self._start else []
        return replace(
            super().task(seed, kernel),
            known=known,
            row_lengths=[gene.shape[1] if len(gene.shape) > 1 else 1 for gene in self._genes for _ in gene.parts],
            statement=self.statement if self.is_worth_compiling and not self.has_extern else None,
            distances=self._distances,
            points=self._points,
            engine=self.evaluator.options.engine,
        )

    @cached_property
    def _points(self) -> Points | None:
        is_plain = not (self.definition.plan.is_textbook or self.goals.requirements or self.has_extern)
        return formula_points(self) if is_plain and is_lone_formula(self.genome, self.goals) else None

    @cached_property
    def _distances(self) -> Matrix | None:
        """The matrix, if this is plainly the search for a shortest round trip."""
        goals, name = self.goals, self._places[0][0].name
        is_tour = len(self.genome.genes) == 1 and self.genome.has(Permutation) and not goals.requirements
        if not is_tour or self.definition.plan.is_textbook or [each.sign for each in goals.objectives] != [1]:
            return None
        objective = goals.objectives[0].expression
        while isinstance(objective, ir.Local) and objective.name in goals.definitions:
            objective = goals.definitions[objective.name]
        if (matrix := tour_distances(objective, name)) is None:
            return None
        needed = goals.needed_by(matrix.locals_read())
        if any(name in goals.definitions[each].locals_read() for each in needed):
            return None
        distances = DISTANCES.convert(self.evaluator.evaluate(matrix, goals.define(needed, self.evaluator, {})))
        return distances if distances is not None and len(distances) == self.genome.width else None


def check_evolve(declaration: tree.Declaration, scope: Scope) -> EvolveDefinition | None:
    written: list[tree.Declaration] = []
    others: list[tree.Statement] = []
    local: list[str] = []
    for statement in other_statements(declaration.body):
        match statement:
            case tree.Declaration(tree.Name("gene"), name):
                written.append(statement)
                local.append(name.text)
            case tree.Definition(target):
                others.append(statement)
                local += [target.text] if isinstance(target, tree.Name) else []
            case tree.Command("require"):
                others.append(statement)
            case _:
                hint = "It holds `gene`s, definitions, `require`s and settings such as `minimize: ...`."
                scope.misplaced(statement, "in an evolve block", ["gene", "require"], hint)
    scope = scope.with_names(dict.fromkeys(local, ANY))
    settings = read_settings(declaration.body, (*SETTINGS, START), scope, "an evolve block")
    declared: dict[str, Span] = {}
    is_textbook = plan_of(settings).is_textbook
    checked = [check_gene(each, scope, is_textbook) for each in written if scope.is_new(each.name, declared)]
    genes = tuple(gene for gene in checked if gene)
    types = {**dict.fromkeys(declared, ANY), **{gene.name: gene.type for gene in genes}}
    assert scope.owner
    if not (written or scope.has_errors):
        scope.error(declaration.name.span, f"`{declaration.name.text}` has no genes.", "Write `gene x in 0..1`.")
    goals = check_goals(declaration.name, others, settings, scope.with_names(types), declared)
    members = own_members(goals)
    scope.verify_unhidden(declared, members)
    if not genes or len(genes) < len(checked):
        return None
    genome = Genome(tuple(part for gene in genes for part in gene.parts))
    if genome.width > MOST_GENES:
        scope.error(declaration.name.span, f"The genes may hold at most {MOST_GENES:,} numbers, not {genome.width:,}.")
        return None
    plan = check_plan(settings, genome, goals, scope)
    start, type = check_start(settings, genes, scope), result_type(types, goals)
    definition = EvolveDefinition(scope.owner, genome, goals, plan, settings[SEED], type, genes, start)
    if not (scope.has_errors or scope.owner.needs_job):
        with scope.reporting(declaration.name.span):
            verify_scorable(definition.problem(scope.checker.evaluator))
    return definition
