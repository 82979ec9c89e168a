"""The user's choices for a search."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rulelang.stdlib.evolution.crossover import Crossover
from rulelang.stdlib.evolution.encoding import Encoding
from rulelang.stdlib.evolution.genes import Gene, Genome, Integer, Permutation, Real, Structure
from rulelang.stdlib.evolution.mutation import Mutation
from rulelang.stdlib.evolution.operators import Operator
from rulelang.stdlib.evolution.search import Stopping
from rulelang.stdlib.evolution.selection import Selection
from rulelang.stdlib.limits import MOST_INDIVIDUALS, MOST_INDIVIDUALS_FOR_FRONT, MOST_NUMBERS

LARGEST_BUDGET = 1_000_000
POPULATION = 100  # unless the user names one
LEAST_GENERATIONS = 100  # that a default budget allows for


@dataclass(frozen=True)
class Plan:
    """None is what the user did not name."""

    stopping: Stopping = field(default_factory=Stopping)
    population: int | None = None  # on each island; at least 2
    selection: Selection | None = None
    crossover: Crossover | None = None
    mutation: Mutation | None = None
    encoding: Encoding | None = None
    elite: int | None = None  # on each island; less than the population
    islands: int | None = None
    migration_interval: int | None = None  # generations between moves to the next island of the ring
    migrants: int | None = None  # how many of an island's best move; less than the population

    @property
    def is_textbook(self) -> bool:
        """Whether it names a part of the genetic algorithm."""
        parts = self.selection, self.crossover, self.mutation, self.encoding, self.elite, self.islands
        return any(part is not None for part in parts)

    @property
    def fewest_individuals(self) -> int:
        """On all islands together."""
        return (self.population or 1 + max(1, self.elite or 0, self.migrants or 0)) * (self.islands or 1)

    def most_individuals(self, genome: Genome, objective_count: int) -> int:
        """On all islands together. A population that the user did not name also keeps to this."""
        width = (self.encoding.coded(genome) if self.encoding else genome).width
        return min(MOST_INDIVIDUALS_FOR_FRONT if objective_count > 1 else MOST_INDIVIDUALS, MOST_NUMBERS // width)


def suitable(table: Mapping[str, type[Operator]], genome: Genome, encoding: Encoding | None = None) -> list[str]:
    """The names of the operators that suit at least one gene, as it is coded."""
    coded = encoding.coded(genome) if encoding else genome
    return [name for name, kind in table.items() if coded.has(*kind.suits)]


def _cost(gene: Gene) -> int:
    if isinstance(gene, Structure):
        return 100_000
    if isinstance(gene, Permutation):
        return gene.width * (2000 + 40 * gene.width)
    return gene.width * (10_000 if isinstance(gene, Real | Integer) else 1000)


def default_budget(genome: Genome, objective_count: int, plan: Plan) -> int:
    """Evaluations. A search for one objective ends sooner if it converges."""
    whole = sum(map(_cost, genome.genes))
    budget = 20_000 + whole if objective_count == 1 else objective_count * (10_000 + whole // 20)
    individuals = (plan.population or POPULATION) * (plan.islands or 1)
    return max(min(budget, LARGEST_BUDGET), LEAST_GENERATIONS * individuals)
