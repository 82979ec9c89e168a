"""Which method serves a problem. Each is a function that gives a `Search`, or None if the task does not suit it."""

from collections.abc import Callable
from dataclasses import replace

from rulelang.stdlib.evolution.annealing import annealing_search
from rulelang.stdlib.evolution.constrained import ConstrainedNsga2
from rulelang.stdlib.evolution.descents import Descents, least_squares, sqp
from rulelang.stdlib.evolution.exhaustive import exhaustive_search
from rulelang.stdlib.evolution.formulas.gene import Formulas
from rulelang.stdlib.evolution.formulas.regression import Regression
from rulelang.stdlib.evolution.formulas.search import FormulaSearch
from rulelang.stdlib.evolution.genes import Real
from rulelang.stdlib.evolution.genetic import Elitist, Genetic, Nsga2
from rulelang.stdlib.evolution.linear.search import linear_search
from rulelang.stdlib.evolution.many import ConstrainedNsga3, Nsga3, ScoutedNsga3
from rulelang.stdlib.evolution.memory import Unfit
from rulelang.stdlib.evolution.plan import POPULATION
from rulelang.stdlib.evolution.portfolio import NUMBERS, Portfolio
from rulelang.stdlib.evolution.relay import relay_search
from rulelang.stdlib.evolution.scout import Scouted, scouted_search
from rulelang.stdlib.evolution.search import Search
from rulelang.stdlib.evolution.solvers import Solver
from rulelang.stdlib.evolution.task import Task
from rulelang.stdlib.evolution.tours.choice import assembled_tour_search, kicked_tour_search
from rulelang.stdlib.evolution.zoom import zooming_search

Method = Callable[[Task], Search | None]


def _textbook(task: Task) -> Search | None:
    return (Genetic if task.objective_count == 1 else Nsga2)(task) if task.plan.is_textbook else None


def _regression(task: Task) -> Search | None:
    match task.genome.genes:
        case [Formulas() as gene] if task.points:
            return Regression(gene, task.points, task.plan, task.seed)
    return None


def _formula(task: Task) -> Search | None:
    match task.genome.genes:
        case [Formulas() as gene] if task.is_single:
            return FormulaSearch(gene, task.plan, task.seed)
    return None


def _descents(task: Task, solver: Solver | None) -> Search | None:
    """Their global search is the one that the task would get if its graph could not be read."""
    return Descents(task, solver, lambda rest: choose(replace(rest, formula=None, statement=None))) if solver else None


def _constrained_front(
    task: Task, plain: type[ConstrainedNsga2] = ConstrainedNsga2, with_scouts: type[Scouted] = Scouted
) -> Search | None:
    if task.objective_count == 1 or not task.has_requirements or not task.genome.has(Real):
        return None
    return scouted_search(with_scouts, task) or plain(task)


def _many_objectives(task: Task) -> Search | None:
    if task.objective_count < 3:
        return None
    return _constrained_front(task, ConstrainedNsga3, ScoutedNsga3) or Nsga3(task)


def _elitist(task: Task) -> Search:
    if task.plan.population is None and (budget := task.stopping.evaluations):  # A small one needs enough generations.
        task = task.planned(population=min(POPULATION, max(10, budget // 150)))
    return Elitist(task)


# The first that suits is taken, so the specialists come first. A checkpoint stores the key, so don't change one.
METHODS: dict[str, Method] = {
    "textbook": _textbook,
    "assembled tour": assembled_tour_search,
    "tour": kicked_tour_search,
    "regression": _regression,
    "formula": _formula,
    "linear": lambda task: linear_search(task, choose),
    "zooming": lambda task: zooming_search(task, choose),
    "exhaustive": exhaustive_search,
    "squares": lambda task: _descents(task, least_squares(task)),
    "smooth": lambda task: _descents(task, sqp(task)),
    "many objectives": _many_objectives,
    "annealing": annealing_search,
    "constrained front": _constrained_front,
    "front": lambda task: Nsga2(task) if task.objective_count > 1 else None,
    "relay": relay_search,
    "numbers": lambda task: Portfolio(task) if task.genome.has(*NUMBERS) else None,
    "elitist": _elitist,
}
# A checkpoint that names no method was made by the first of these that suits its task.
FIRST_METHODS = ("textbook", "tour", "formula", "constrained front", "front", "numbers", "elitist")


def choose(task: Task, stored: str | None = None) -> Search:
    """`stored` is the key that a checkpoint names, or "" if it names none."""
    among = METHODS if stored is None else [stored] if stored else FIRST_METHODS
    for key, method in METHODS.items():
        if key in among and (search := method(task)):
            search.method = key
            return search
    raise Unfit("method")
