"""A rule for each fuzzy c-means cluster, whose terms are the cluster as each input sees it."""

from dataclasses import dataclass

import numpy as np

from rulelang.stdlib.data.table import Table
from rulelang.stdlib.digits import significant
from rulelang.stdlib.fuzzy.learning.formulas import Consequents
from rulelang.stdlib.fuzzy.learning.systems import Array, FuzzyExamples, FuzzyPredictor, numbered, one_of, ranked_names
from rulelang.stdlib.fuzzy.shapes import Gaussian
from rulelang.stdlib.fuzzy.system import Condition, Proposition, Term
from rulelang.stdlib.learning import Learner
from rulelang.stdlib.learning.clusters.cmeans import FUZZINESSES, fuzzy_centres
from rulelang.stdlib.learning.limits import verify_size
from rulelang.stdlib.learning.preparation import Encode
from rulelang.stdlib.limits import MOST_DEGREES

LEAST_SIGMA = 0.02  # of an input's range
LABEL_GAP = 0.5  # between two labels, where a number's range is 1
RARE = 0.02  # a label with less of a cluster than this is left out of its rule


@dataclass(frozen=True)
class ClusterRules(Learner):
    """Each class has `clusters` of its own. A numeric target is clustered with the inputs."""

    clusters: int = 8

    def fit(self, table: Table, generator: np.random.Generator) -> FuzzyPredictor:
        examples = FuzzyExamples(table)
        target, (pulls, classes) = examples.target, self._clustered(examples, generator)
        clusters, masses = range(len(pulls)), pulls.sum(axis=1)
        terms: dict[str, dict[str, Term]] = {}
        conditions: list[list[Condition]] = [[] for _ in clusters]
        heights = np.log(masses)  # a cluster that is spread over more labels is lower at each
        for variable in examples.inputs:
            name = variable.name
            if variable.range:
                x, (low, high) = examples.scaled(name), variable.range
                centres = pulls @ x / masses
                # One width for all, as a cluster of few rows would get a needle.
                sigma = max(LEAST_SIGMA, np.sqrt((pulls * (x - centres[:, None]) ** 2).sum() / masses.sum()))
                places = [examples.unscaled(name, at) for at in centres]
                names, width = ranked_names(places), significant(sigma * (high - low), 4)
                terms[name] = {term: Gaussian(at, width) for at, term in sorted(zip(places, names, strict=True))}
            for at, parts, pull in zip(clusters, conditions, pulls, strict=True):
                if variable.range:
                    parts.append(Proposition(name, names[at]))
                elif variable.labels:
                    counts = np.bincount(examples.columns[name].astype(int), pull, len(variable.labels))
                    common = np.flatnonzero(counts >= RARE * counts.max()).tolist()
                    heights[at] -= np.log(len(common))
                    parts += [one_of(variable, common)] if len(common) < len(counts) else []
        if target.labels:
            labels = [target.labels[each] for each in classes]
            weights = np.exp(heights - heights.max())
            return examples.predictor(terms, list(map(examples.rule, conditions, labels, weights)))

        # With a label for each rule, a system's answers are the rules' shares of the strength.
        conclusions, formulas = numbered("rule", len(clusters)), Consequents(examples)
        formulas.verify_room(len(clusters), "Lower `clusters`.")
        rules = list(map(examples.rule, conditions, conclusions))
        shares = examples.predictor(terms, rules, conclusions).predict_table(examples.table)
        return examples.predictor({**terms, target.name: formulas.terms(formulas.fit(shares)[0])}, rules)

    def _clustered(self, examples: FuzzyExamples, generator: np.random.Generator) -> tuple[Array, list[int]]:
        """For each cluster, the weight of each row in it, and its class."""
        target, table = examples.target, examples.table
        labelled = Table(tuple(each for each in table.features if each.labels))
        for transform in Encode().fit(labelled)[1]:
            labelled = transform.on_table(labelled)
        aim = (target.values - target.values.min()) / (np.ptp(target.values) or 1.0)
        points = np.column_stack(
            [aim, *map(examples.scaled, examples.ranges), *(LABEL_GAP * each.values for each in labelled.columns)]
        )
        groups = target.values.astype(int) if target.labels else np.zeros(len(table), int)
        clusters = np.minimum(np.bincount(groups), self.clusters).sum()
        verify_size("The rows times the clusters", len(table) * clusters, MOST_DEGREES, "Lower `clusters`.")
        pulls, classes = [], []
        for group in np.unique(groups).tolist():
            rows = groups == group
            count = min(self.clusters, len(np.unique(points[rows], axis=0)))
            degrees = fuzzy_centres(points[rows], count, generator, FUZZINESSES[0], examples.weights[rows])[1]
            # A row counts only in its best cluster: in many dimensions its degrees are all much the same.
            # Even centres that all but meet split the rows well. A lower fuzziness would split them by idle labels.
            for best in np.unique(winners := degrees.argmax(axis=1)):
                pull = np.zeros(len(table))
                pull[rows] = examples.weights[rows] * (winners == best)
                pulls.append(pull)
                classes.append(group)
        return np.array(pulls), classes
