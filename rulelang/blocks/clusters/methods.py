"""What each method of clustering adds: its settings, its learner and its members."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from rulelang.blocks.clusters import settings as known
from rulelang.blocks.clusters.family import Clusters
from rulelang.blocks.learning import Arrays, is_learned
from rulelang.blocks.learning.writer import setting
from rulelang.ir import types
from rulelang.ir.blocks import Port
from rulelang.ir.types import BadValue, Type
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.clusters.centres import sums_by
from rulelang.stdlib.learning.clusters.clusterer import ClusterAnswers
from rulelang.stdlib.learning.clusters.cmeans import FUZZINESSES, CMeans, Degrees
from rulelang.stdlib.learning.clusters.competitive import Competitive
from rulelang.stdlib.learning.clusters.hierarchy import Hierarchy
from rulelang.stdlib.learning.clusters.kmeans import KMeans
from rulelang.stdlib.learning.clusters.som import Lattice, SelfOrganising
from rulelang.support.wording import counted
from rulelang.syntax import tree


def _verify_k(family: Clusters, hint: str = "Add `k: 3`, say.") -> None:
    if is_learned(family.settings) and "k" not in family.settings.written:
        raise BadValue(f"`{family.name}` needs its number of clusters.", hint)


class KMeansClusters(Clusters):
    noun = "k-means model"
    of_learning = (known.COUNTS, known.START, known.RESTARTS)

    def complete(self) -> None:
        _verify_k(self, "Add `k: 3`, say, or `k: 2..8` to keep the best of these.")
        if len(self.settings[known.COUNTS] or ()) > 1:
            self.members["scan"] = types.record(dict.fromkeys(("k", "cost", "silhouette"), types.VECTOR))

    def learner(self) -> KMeans:
        return KMeans(self.settings[known.COUNTS], self.settings[known.START], self.settings[known.RESTARTS])


class CompetitiveClusters(Clusters):
    noun = "competitive layer"
    of_learning = (known.K, known.RATE, known.EPOCHS, known.RESTARTS)

    def complete(self) -> None:
        _verify_k(self)

    def learner(self) -> Competitive:
        given = self.settings
        return Competitive(given[known.K], given[known.RATE], given[known.EPOCHS], given[known.RESTARTS])


class CMeansClusters(Clusters):
    noun = "c-means model"
    of_learning = (known.K, known.FUZZY_RESTARTS)
    of_both = (known.FUZZINESS,)
    measures: ClassVar[Mapping[str, Type]] = {**Clusters.measures, "partition_coefficient": types.NUMBER}

    def complete(self) -> None:
        _verify_k(self)
        count = self.settings[known.K] or len(self.settings[known.CENTRES])
        self.members["fuzziness"] = types.NUMBER
        self._degrees = self.function("degrees", [Port(f"cluster{each}", vector="degrees") for each in range(count)])

    def learner(self) -> CMeans:
        return CMeans(self.settings[known.K], self.settings[known.FUZZINESS], self.settings[known.FUZZY_RESTARTS])

    def member(self, fitted: Fitted, name: str) -> Any:
        if name == "degrees":
            return self._degrees(fitted, Degrees(self.predictor(fitted).centres, self._fuzziness(fitted)))
        return self._fuzziness(fitted) if name == "fuzziness" else super().member(fitted, name)

    def _fuzziness(self, fitted: Fitted) -> float:
        return float(self.predictor(fitted).findings.get("fuzziness", self.settings[known.FUZZINESS] or FUZZINESSES[0]))

    def summary(self, fitted: Fitted) -> str:
        text, used = super().summary(fitted), self._fuzziness(fitted)
        if known.FUZZINESS in self.settings or used == FUZZINESSES[0]:
            return text
        return f"{text}, fuzziness lowered to {used:g} to keep the centres apart"

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        return [setting("fuzziness", tree.Number(self._fuzziness(fitted))), *super().statements(fitted, arrays)]


class Hierarchies(Clusters):
    noun = "hierarchy"
    of_learning = (known.K, known.HEIGHT, known.LINKAGE)
    of_writing = (known.CENTRES, known.CLUSTERS)
    measures: ClassVar[Mapping[str, Type]] = {**Clusters.measures, "heights": types.VECTOR, "merges": types.MATRIX}

    def complete(self) -> None:
        if known.HEIGHT not in self.settings:
            _verify_k(self, "Add `k: 3`, say, or the `height:` at which to cut.")
        elif known.K in self.settings:
            raise BadValue(f"`{self.name}` is cut by `k` or by `height`, but has both.", "Remove one.")
        clusters, centres = self.settings[known.CLUSTERS], self.settings[known.CENTRES]
        if clusters is not None and len(clusters) != len(centres):
            raise BadValue(f"`clusters` needs {counted(len(centres), 'number')}, one for each row of `centres`.")

    def learner(self) -> Hierarchy:
        return Hierarchy(self.settings[known.LINKAGE], self.settings[known.K], self.settings[known.HEIGHT] or 0.0)

    def member(self, fitted: Fitted, name: str) -> Any:
        found = self.predictor(fitted)
        if name == "centres" and found.grouping is None:  # the clusters' means, as before it was saved
            groups = np.unique(found.numbers, return_inverse=True)[1]
            return sums_by(groups, found.centres, int(groups.max()) + 1) / np.bincount(groups)[:, None]
        return super().member(fitted, name)

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        return [
            *super().statements(fitted, arrays),
            setting("clusters", arrays.expression(self.predictor(fitted).numbers)),
        ]


class Maps(Clusters):
    noun = "map"
    output = "unit"
    of_learning = (known.MAP_EPOCHS, known.RADIUS)
    of_both = (known.GRID, known.SHAPE)
    measures: ClassVar[Mapping[str, Type]] = dict.fromkeys(("quantization_error", "topographic_error"), types.NUMBER)

    def complete(self) -> None:
        if known.GRID not in self.settings:
            raise BadValue(f"`{self.name}` needs its numbers of rows and columns.", "Add `grid: 8, 8`, say.")
        rows, columns = self.settings[known.GRID]
        if known.CENTRES in self.settings and len(self.settings[known.CENTRES]) != rows * columns:
            raise BadValue(f"`centres` needs {rows * columns:,} rows, one for each unit of the grid.")
        self._grid = Lattice(rows, columns, self.settings[known.SHAPE])
        self._position = self.function("position", (Port("row"), Port("column")))
        self.members["u_matrix"] = types.MATRIX

    def learner(self) -> SelfOrganising:
        return SelfOrganising(self._grid, self.settings[known.MAP_EPOCHS], self.settings[known.RADIUS])

    def member(self, fitted: Fitted, name: str) -> Any:
        found = self.predictor(fitted)
        if name == "position":
            return self._position(fitted, ClusterAnswers(found, self._grid.cells))
        if name == "u_matrix":
            return self._grid.u_matrix(found.centres)
        if name == "topographic_error" and found.grouping:
            return self._grid.topographic_error(found.grouping)
        return super().member(fitted, name)

    def summary(self, fitted: Fitted) -> str:
        parts = [f"{self._grid.rows} × {self._grid.columns} units"]
        if self.predictor(fitted).grouping:
            parts += [f"{each.replace('_', ' ')} {self.member(fitted, each):.3g}" for each in self.measures]
        return ", ".join(parts)

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        return [
            setting("grid", tree.Number(self._grid.rows), tree.Number(self._grid.columns)),
            setting("shape", tree.Name("hexagonal" if self._grid.is_hexagonal else "square")),
            *super().statements(fitted, arrays),
        ]
