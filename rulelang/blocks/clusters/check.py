"""Checks a block that finds groups, learned or written."""

from dataclasses import dataclass, replace

import numpy as np

from rulelang.blocks.clusters.family import Clusters
from rulelang.blocks.clusters.settings import CENTRES, CLUSTERS
from rulelang.blocks.learning import (
    Interface,
    LearnedDefinition,
    PredictorBlock,
    check_interface,
    check_training,
    is_learned,
)
from rulelang.blocks.learning.computed import with_own_statistics
from rulelang.blocks.learning.definition import predictor_type
from rulelang.blocks.learning.settings import LEARN, Data, verify_uses
from rulelang.blocks.learning.weights import balanced
from rulelang.check.scope import Scope
from rulelang.check.settings import Settings, read_settings
from rulelang.ir.declarations import Definition, Evaluator
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Column
from rulelang.stdlib.learning import Recipe
from rulelang.stdlib.learning.clusters.centres import Centres
from rulelang.stdlib.learning.clusters.clusterer import ClassesToClusters
from rulelang.stdlib.learning.splits import Mask
from rulelang.stdlib.learning.steps import heading
from rulelang.support.wording import counted, listing
from rulelang.syntax import tree


@dataclass(frozen=True)
class ClustersDefinition(LearnedDefinition):
    """Its value gives clusters. Its `recipe`, which `evaluate` scores, predicts the data's target from them."""

    unsupervised: LearnedDefinition

    def evaluate(self, evaluator: Evaluator) -> PredictorBlock:
        return self.in_fold(slice(None), evaluator, 0)

    def in_fold(self, rows: Mask | slice, evaluator: Evaluator, trial: int) -> PredictorBlock:
        own = self.unsupervised.on_rows(rows)
        fitted = replace(own.fit(own.data.table, evaluator, trial), outputs=(heading(str(own.data.table.target)),))
        found = fitted.predictor
        assert isinstance(found, Centres) and found.grouping
        if len(found.grouping.groups) < len(own.data.table):  # Rows that were not learned from have a cluster too.
            findings = {**found.findings, "clusters": fitted.predict_table(own.data.table)[:, 0]}
            fitted = replace(fitted, predictor=replace(found, findings=findings))
        return replace(self, derivation=own.derivation).unpack(fitted, evaluator)


def check_clusters(kind: type[Clusters], declaration: tree.Declaration, scope: Scope) -> Definition | None:
    where = f"a {kind.noun}"
    settings = read_settings(declaration.body, kind.known(), scope, where)
    learns, data = is_learned(settings), settings[LEARN]
    if data:
        data = with_own_statistics(data, scope)
        settings.values[LEARN] = _in_one_cluster(data, kind.output)
    frame = (check_training if learns else check_interface)(declaration, settings, scope)
    for statement in frame.statements if frame else ():
        scope.misplaced(statement, f"in {where}", ["input", "output"], "It has settings, such as `learn:`.")
    verify_uses(kind.of_learning, kind.of_writing, settings, scope)
    if frame is None or scope.has_errors:
        return None
    with scope.reporting(declaration.name.span):
        if isinstance(frame, Interface):
            return _written(kind, frame, settings)
        assert data
        if frame.weigh is balanced:
            raise BadValue("`weight: balanced` is for classes, and clusters are found without any.", "Remove it.")
        inputs = frame.data.table.features
        data = replace(
            data, table=data.table.set_aside({each.name for each in frame.data.table.aside} - {data.table.target})
        )
        family = kind(frame.name, settings, inputs, True)
        learner = family.learner()
        type = frame.taking_raw(predictor_type(family, inputs, [heading(frame.target.name)], True))
        recipe = Recipe(ClassesToClusters(learner), frame.steps or (), frame.weigh)
        unsupervised = frame.definition(family, learner)
        scored = replace(unsupervised, type=type, data=data, recipe=recipe)
        return ClustersDefinition(**vars(scored), unsupervised=unsupervised)
    return None


def _unused(name: str, columns: tuple[Column, ...]) -> str:
    return _unused(f"new_{name}", columns) if any(each.name == name for each in columns) else name


def _in_one_cluster(data: Data, output: str) -> Data:
    """Preparation needs a target. This one hides the real one, tells nothing, and leaves no row out."""
    table = data.table
    target = Column(_unused(output, table.columns), np.zeros(len(table)), "nominal", ("all",))
    hidden = table.set_aside({str(table.target)})
    return replace(data, table=replace(hidden, columns=(*hidden.columns, target), target=target.name))


def _written(kind: type[Clusters], interface: Interface, settings: Settings) -> Definition:
    if (centres := settings[CENTRES]) is None:
        raise BadValue(f"`{interface.name}` has no centres.", "Add `centres:`, or `learn:` and a data block.")
    outputs = interface.outputs or (heading(_unused(kind.output, interface.inputs)),)
    if len(outputs) > 1 or outputs[0].labels:
        raise BadValue(f"`{interface.name}` has one output, the number of the {kind.output}.", "Write `output NAME`.")
    interface = interface.encoded()
    if centres.shape[1] != len(interface.features):
        needed, names = counted(len(interface.features), "number"), (each.name for each in interface.features)
        raise BadValue(f"Each row of `centres` needs {needed}, for {listing(names)}.")
    family = kind(interface.name, settings, interface.inputs, interface.allows_missing)
    return interface.definition(family, Centres(centres, settings[CLUSTERS]), outputs)
