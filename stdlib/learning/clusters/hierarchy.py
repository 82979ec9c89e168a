"""Agglomerative clustering, by SciPy. A new row joins the cluster of the nearest training row."""

from dataclasses import dataclass

import numpy as np

from rulelang.stdlib.learning import LearningError
from rulelang.stdlib.learning.clusters.centres import Array, Centres, Grouping, Indexes, sums_by
from rulelang.stdlib.learning.clusters.clusterer import Clusterer, verify_enough
from rulelang.stdlib.learning.splits import as_they_appear
from rulelang.stdlib.limits import MOST_HIERARCHY_ROWS


@dataclass(frozen=True)
class Hierarchy(Clusterer):
    """It is cut into `k` clusters, or else above `height`."""

    linkage: str
    k: int | None
    height: float = 0.0

    def cluster(self, points: Array, weights: Array, generator: np.random.Generator) -> Centres:
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import pdist

        count = len(points)
        if count > MOST_HIERARCHY_ROWS:
            raise LearningError(
                f"A hierarchy takes at most {MOST_HIERARCHY_ROWS:,} rows: {count:,} would need {8e-9 * count**2:,.1f} GB.",
                "Use fewer rows, or `kmeans`.",
            )
        if self.linkage in ("average", "ward") and np.ptp(weights) > 0:
            raise LearningError(f"`{self.linkage}` linkage can't weigh rows.", "Use `single` or `complete`.")
        verify_enough(points, self.k or 1)
        merges = linkage(pdist(points), self.linkage) if count > 1 else np.empty((0, 4))
        pairs, heights = merges[:, :2].astype(int), merges[:, 2]
        groups = _groups(count, pairs[: count - self.k if self.k else (heights <= self.height).sum()])
        masses = np.bincount(groups, weights)
        means = sums_by(groups, points * weights[:, None], len(masses)) / masses[:, None]
        grouping = Grouping(points, weights, groups, means)
        return Centres(points, grouping.clusters, grouping, {"heights": heights, "merges": pairs.astype(float)})


def _groups(count: int, pairs: Indexes) -> Indexes:
    """Each row's cluster after these merges, in the order of their first rows."""
    roots = np.arange(count + len(pairs))
    for step in reversed(range(len(pairs))):
        roots[pairs[step]] = roots[count + step]
    return as_they_appear(roots[:count])
