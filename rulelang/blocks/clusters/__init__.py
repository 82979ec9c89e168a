"""The blocks that find groups: `kmeans`, `cmeans`, `hierarchy`, `competitive` and `som`.

## How rows are grouped

- Distances are Euclidean. Gaps are filled in, and labels become columns of 0 and 1.
- Clusters are numbered in the order of their first rows. Past 5,000 rows, the silhouette uses a
  sample.
- A `target` is ignored, but `evaluate` can score the clusters against it. Each cluster then
  predicts its commonest class.
- To write clusters by hand, follow the form that `--save` writes.

## Each method

- In `cmeans`, too high a `fuzziness` makes centres run together, above all with many columns or
  labels. If you leave it out, it starts at 2 and is lowered until they stay apart. `.fuzziness`
  gives the value used. If you set one at which they run together, that is an error.
- For a `hierarchy`, `merges` and `heights` give the dendrogram: with n rows, merge i makes cluster
  n + i. A new row joins the cluster of the nearest training row, so the saved block holds all the
  rows. `average` and `ward` linkage refuse weighted rows.
- In `competitive`, the neuron nearest to each row moves towards it. The `rate` falls to a hundredth
  of its first value.
- A `som` has no `cost` or `silhouette`. A smaller `radius` fits the rows more closely, but folds
  the map more. High values in its `u_matrix` mark the borders of clusters.
"""

from functools import partial

from rulelang.blocks.clusters import methods
from rulelang.blocks.clusters.check import check_clusters
from rulelang.blocks.clusters.family import Clusters
from rulelang.check.kinds import Kind


def _kind(description: str, family: type[Clusters], is_readable: bool = False) -> Kind:
    return Kind(
        description,
        partial(check_clusters, family),
        {"block": family.known()},
        is_readable=is_readable,
        is_unsupervised=True,
    )


KMEANS = _kind("Groups rows around their means.", methods.KMeansClusters, is_readable=True)
CMEANS = _kind(
    "Groups rows by fuzzy c-means: each belongs to every cluster, to a degree.",
    methods.CMeansClusters,
    is_readable=True,
)
HIERARCHY = _kind("Groups rows by merging the nearest clusters, again and again.", methods.Hierarchies)
COMPETITIVE = _kind("Groups rows with neurons that compete for each row.", methods.CompetitiveClusters)
SOM = _kind("A self-organising map: a grid of units on which like rows lie close together.", methods.Maps)
