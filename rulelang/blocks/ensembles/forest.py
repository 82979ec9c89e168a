"""The `forest` block."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rulelang.blocks.ensembles.explanation import forest_reasons
from rulelang.blocks.learning import SETTINGS, Arrays, Family, Interface, check_interface, check_training, is_learned
from rulelang.blocks.learning.settings import verify_uses
from rulelang.blocks.learning.training import Training
from rulelang.blocks.learning.writer import setting
from rulelang.check.kinds import Kind
from rulelang.check.scope import Scope
from rulelang.check.settings import Setting, Settings, constant, read_settings
from rulelang.ir import accepts, types
from rulelang.ir.declarations import Definition
from rulelang.ir.explanations import Probe, Reasons
from rulelang.ir.types import BadValue
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.learning.ensembles.forest import LEAF, Forest
from rulelang.stdlib.learning.ensembles.forest_learner import RandomForest
from rulelang.stdlib.learning.ensembles.stump import NEVER
from rulelang.stdlib.limits import MOST_MEMBERS
from rulelang.support.wording import counted, listing
from rulelang.syntax import tree

_COUNT = constant(accepts.whole_in(1, 10**6))
_OPTIONS: tuple[Setting[Any], ...] = (
    Setting("trees", constant(accepts.whole_in(1, MOST_MEMBERS)), RandomForest.trees, "How many trees to grow."),
    Setting("max_depth", _COUNT, None, "The most splits on the way to a leaf. Default: no limit."),
    Setting("min_rows", _COUNT, RandomForest.min_rows, "The fewest rows in a leaf."),
    Setting(
        "inputs_per_split",
        _COUNT,
        None,
        "How many inputs each split draws. Unless set, the square root of their number for labels, and all for numbers.",
    ),
)
_ARRAYS: tuple[Setting[Any], ...] = tuple(
    Setting(name, constant(accepts.NUMERIC), None, f"Saved: {help}")
    for name, help in {
        "importances": "each input's share of what the splits gained.",
        "roots": "each tree's first node.",
        "columns": "the input that each node tests, or -1 for a leaf.",
        "thresholds": "a case jumps if its number is above this, or its label has this index. Others go to the next node.",
        "jumps": "the node to jump to, or a leaf's row of `answers`.",
        "missing_jumps": "1 where a missing value jumps.",
        "answers": "a row for each leaf, with its number or its probabilities.",
    }.items()
)
OUT_OF_BAG = Setting(
    "out_of_bag", constant(accepts.KNOWN), math.nan, "Saved: the score on rows that a tree did not see."
)
_SAVED = (OUT_OF_BAG, *_ARRAYS)


class _Forests(Family[Forest]):
    noun = "forest"
    member_types: Mapping[str, types.Type] = {
        "trees": types.NUMBER,
        "out_of_bag": types.NUMBER,
        "features": types.VECTOR,
        "importances": types.VECTOR,
    }

    def member(self, fitted: Fitted, name: str) -> Any:
        if name == "features":
            return np.array([each.name for each in fitted.features])
        return float(len(self.predictor(fitted).roots)) if name == "trees" else getattr(self.predictor(fitted), name)

    def marks(self, fitted: Fitted) -> Mapping[str, Sequence[float]]:
        forest = self.predictor(fitted)
        columns = np.where(forest.thresholds < NEVER, forest.columns, -1)  # The others only part off missing values.
        return {x.name: forest.thresholds[columns == at].tolist() for at, x in enumerate(fitted.features)}

    def unread(self, fitted: Fitted) -> set[str]:
        return {x.name for at, x in enumerate(fitted.features) if at not in self.predictor(fitted).columns}

    def reasons(self, fitted: Fitted, probe: Probe) -> Reasons:
        return forest_reasons(fitted, self.predictor(fitted), probe)

    def summary(self, fitted: Fitted) -> str:
        forest, measure = self.predictor(fitted), "accuracy" if fitted.target.labels else "R²"
        score = f", out-of-bag {measure} {forest.out_of_bag:.3f}" * math.isfinite(forest.out_of_bag)
        return counted(len(forest.roots), "tree") + score

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        forest = self.predictor(fitted)
        return [
            setting(each.name, arrays.expression(getattr(forest, each.name)))
            for each in (_SAVED if math.isfinite(forest.out_of_bag) else _ARRAYS)
        ]


FORESTS = _Forests()


def check_forest(declaration: tree.Declaration, scope: Scope) -> Definition | None:
    settings = read_settings(declaration.body, FOREST.settings["block"], scope, "a forest")
    verify_uses(_OPTIONS, _SAVED, settings, scope)
    frame = (check_training if is_learned(settings) else check_interface)(declaration, settings, scope)
    for statement in frame.statements if frame else ():
        scope.misplaced(statement, "in a forest", (), "It holds settings, such as `learn:` and `trees:`.")
    if isinstance(frame, Training):
        return frame.definition(FORESTS, RandomForest(**{each.name: settings[each] for each in _OPTIONS}))
    if frame and not scope.has_errors:
        with scope.reporting(declaration.name.span):
            return frame.definition(FORESTS, _written(frame, settings))
    return None


def _written(interface: Interface, settings: Settings) -> Forest:
    if len(interface.outputs) != 1:
        raise BadValue("A forest has one output.", "Write `output NAME in {LABELS}`, or `output NAME` for a number.")
    if lacking := [each.name for each in _ARRAYS if each not in settings]:
        raise BadValue(f"This forest has no {listing(lacking, 'or')}.", "Write `learn:` and a data block.")
    arrays = {each.name: np.asarray(settings[each], float) for each in _ARRAYS}
    nodes, width = arrays["columns"].size, len(interface.features)
    shapes: dict[str, tuple[int, ...]] = {
        "importances": (width,),
        "roots": (max(1, arrays["roots"].size),),
        "answers": (len(np.atleast_1d(arrays["answers"])), len(interface.outputs[0].labels or [0])),
    }
    for name, array in arrays.items():
        if array.shape != (shape := shapes.get(name, (nodes,))) or not np.isfinite(array).all():
            raise BadValue(f"`{name}` must hold {' by '.join(map(str, shape))} finite numbers.")
    is_leaf = arrays["columns"] == LEAF
    limits = {  # a jump goes forward, so every walk ends
        "roots": (0, nodes),
        "columns": (LEAF, width),
        "jumps": (np.where(is_leaf, 0, np.arange(nodes) + 1), np.where(is_leaf, len(arrays["answers"]), nodes)),
        "missing_jumps": (0, 2),
    }
    fields: dict[str, Any] = dict(arrays)
    for name, (low, high) in limits.items():
        array = arrays[name]
        if (is_wrong := (array < low) | (array >= high) | (array % 1 != 0)).any():
            raise BadValue(f"`{name}[{is_wrong.argmax()}]` leads nowhere in this forest.", "Learn and save it again.")
        fields[name] = array.astype(np.intp)
    is_labelled = np.array([each.labels is not None for each in interface.features])
    return Forest(is_labelled, out_of_bag=settings[OUT_OF_BAG], **fields)


FOREST = Kind("A random forest.", check_forest, {"block": (*SETTINGS, *_OPTIONS, *_SAVED)})
