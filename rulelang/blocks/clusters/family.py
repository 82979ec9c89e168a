"""What the blocks that find groups have in common: their members, their summary and their source."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from rulelang.blocks.clusters.explanation import cluster_reasons
from rulelang.blocks.clusters.settings import CENTRES
from rulelang.blocks.learning import SETTINGS, Arrays, Family, is_learned
from rulelang.blocks.learning.definition import Predictions, ports_of
from rulelang.blocks.learning.writer import setting
from rulelang.check.settings import Setting, Settings
from rulelang.ir import types
from rulelang.ir.blocks import Port, callable_type
from rulelang.ir.explanations import Probe, Reasons
from rulelang.ir.records import Record
from rulelang.ir.types import Type
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning import Fitted, Predictor
from rulelang.stdlib.learning.clusters.centres import Centres
from rulelang.stdlib.learning.clusters.clusterer import Clusterer
from rulelang.support.wording import counted
from rulelang.syntax import tree

MOST_SIZES_SHOWN = 12


class Clusters(Family[Centres]):
    """Each kind has a subclass, and each block an instance of it."""

    of_learning: ClassVar[tuple[Setting[Any], ...]]
    of_writing: ClassVar[tuple[Setting[Any], ...]] = (CENTRES,)
    of_both: ClassVar[tuple[Setting[Any], ...]] = ()
    output = "cluster"
    measures: ClassVar[Mapping[str, Type]] = {"cost": types.NUMBER, "silhouette": types.NUMBER}

    @classmethod
    def known(cls) -> tuple[Setting[Any], ...]:
        return (*SETTINGS, *cls.of_learning, *cls.of_both, *cls.of_writing)

    def __init__(self, name: str, settings: Settings, inputs: Sequence[Column], optional: bool) -> None:
        """Raises `BadValue` if the settings don't fit together."""
        self.name, self.settings, self.inputs, self.optional = name, settings, inputs, optional
        self.members = {"k": types.NUMBER, "centres": types.MATRIX}
        if is_learned(settings):
            self.members |= {"sizes": types.VECTOR, "clusters": types.VECTOR, **self.measures}
        self.member_types = self.members
        self.complete()

    @abstractmethod
    def complete(self) -> None:
        """Check the kind's own settings, and add its own members."""

    @abstractmethod
    def learner(self) -> Clusterer: ...

    def member(self, fitted: Fitted, name: str) -> Any:
        found = self.predictor(fitted)
        if name in found.findings:
            return Record(value) if isinstance(value := found.findings[name], dict) else value
        if name == "k":
            return float(len(set(found.numbers.tolist())))
        return getattr(found.grouping or found, name)

    def reasons(self, fitted: Fitted, probe: Probe) -> Reasons:
        return cluster_reasons(fitted, self.predictor(fitted), probe)

    def marks(self, fitted: Fitted) -> Mapping[str, Sequence[float]]:
        centres = self.predictor(fitted).centres
        return {each.name: values.tolist() for each, values in zip(fitted.features, centres.T, strict=False)}

    def summary(self, fitted: Fitted) -> str:
        text, grouping = counted(int(self.member(fitted, "k")), "cluster"), self.predictor(fitted).grouping
        if grouping is None:
            return text
        if len(grouping.sizes) <= MOST_SIZES_SHOWN:
            text += f" of {' + '.join(f'{each:,.0f}' for each in grouping.sizes)} rows"
        return f"{text}, cost {self.member(fitted, 'cost'):.4g}"

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        return [setting("centres", arrays.expression(self.predictor(fitted).centres))]

    def function(self, name: str, outputs: Sequence[Port]) -> Callable[[Fitted, Predictor], Predictions]:
        """Adds a member that is called with the block's inputs, and gives what makes its value."""
        type = self.members[name] = callable_type("function", ports_of(self.inputs, self.optional), outputs, {})

        def value(fitted: Fitted, predictor: Predictor) -> Predictions:
            of_inputs = {key: each for key, each in fitted.ranges.items() if key != fitted.target.name}
            own = replace(fitted, predictor=predictor, ranges=of_inputs)
            answers = Predictions(f"{self.name}.{name}", own, self.optional, type)
            answers.output_ports = tuple(outputs)
            return answers

        return value
