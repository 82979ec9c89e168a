"""What `adjust:` names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulelang.blocks import kind_of
from rulelang.blocks.fuzzy.definition import FuzzyDefinition
from rulelang.blocks.learning import PredictorBlock
from rulelang.blocks.system.definition import SystemDefinition
from rulelang.blocks.tune.coefficients import Coefficients
from rulelang.blocks.tune.parts import AdjustedParam, Adjustment, Conclusions, NetworkWeights, Terms, Weights
from rulelang.check.scope import Scope
from rulelang.errors import error_at
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Evaluator, Module, Symbol
from rulelang.support.source import Span
from rulelang.support.wording import suggestion
from rulelang.syntax import tree

USAGE = "Name a `param`, as in `controller.gain`, or a fuzzy block's `terms`, `rules`, `weights` or `coefficients`."
UNMOVED = "bands and formulas stay as written, but `BLOCK.coefficients` adjusts linear ones"


@dataclass(frozen=True)
class Target:
    symbol: Symbol
    path: tuple[str, ...]  # the names after the block's
    span: Span

    def parts(self, block: Any, symmetric: bool) -> list[Adjustment]:
        if isinstance(self.symbol.definition, SystemDefinition):
            return self._params(block)
        if isinstance(block, PredictorBlock):
            return [NetworkWeights(self.symbol, block)]
        if self.path == ("coefficients",):
            return [Coefficients(self.symbol, block.system, each) for each in block.system.outputs]
        if self.path[-1] != "terms":
            return [(Conclusions if self.path == ("rules",) else Weights)(self.symbol, block)]
        variables = (*block.system.inputs, *block.system.outputs)
        return [Terms(self.symbol, each, symmetric) for each in variables if self.path[:-1] in ((), (each.name,))]

    def _params(self, block: Any) -> list[Adjustment]:
        name = self.path[0]
        extent = block.definition.params[name].range
        if not (extent and math.isfinite(extent[1] - extent[0])):
            hint = f"Write `param {name} = VALUE in LOW..HIGH`."
            raise error_at(self.span, f"`{name}` needs a finite range to be adjusted in.", hint)
        return [
            AdjustedParam(self.symbol, name, place, float(x), *extent)
            for place, x in np.ndenumerate(block.params[name])
        ]


def parts_of(targets: Sequence[Target], evaluator: Evaluator, symmetric: bool) -> list[Adjustment]:
    """`param`s come first. Conclusions come last, as tracing them makes more rules."""
    parts: dict[tuple[Symbol, str], Adjustment] = {}
    for target in targets:
        own = target.parts(evaluator.value(target.symbol), symmetric)
        if not any(each.genes for each in own):
            hint = f"A corner on an end of the range stays there. Also, {UNMOVED}."
            raise error_at(target.span, f"Nothing in `{target.span.text}` is free to change.", hint)
        parts |= {(each.symbol, each.name): each for each in own}
    return sorted(parts.values(), key=lambda each: (not isinstance(each, AdjustedParam), isinstance(each, Conclusions)))


def check_target(written: tree.Expression, scope: Scope) -> Target | None:
    chain = [written]
    while isinstance(chain[0], tree.Member):
        chain.insert(0, chain[0].owner)
    names = [each.name if isinstance(each, tree.Member) else each for each in chain]
    words = [each.text for each in names if isinstance(each, tree.Name)]
    module, depth = scope.module, 0
    while depth < len(words) and isinstance(used := module.names.get(words[depth]), Module):
        module, depth = used, depth + 1
    path = tuple(words[depth + 1 :])
    if len(words) < len(names) or not path:
        hint = "List them with commas, and no brackets." if isinstance(written, tree.Vector) else USAGE
        scope.error(written.span, "This can't be adjusted.", hint)
        return None
    block = scope.expression(chain[depth])
    if not isinstance(block, ir.Invalid) and not (isinstance(block, ir.Global) and block.symbol.has_errors):
        known = _paths(block.symbol) if isinstance(block, ir.Global) else []
        if isinstance(block, ir.Global) and path in known:
            return Target(block.symbol, path, written.span)
        hint = suggestion(".".join(path), map(".".join, known), "It has") if known else USAGE
        scope.error(written.span, f"`{block.text}` has no `{'.'.join(path)}` to adjust.", hint)
    return None


def _paths(symbol: Symbol) -> list[tuple[str, ...]]:
    if isinstance(symbol.definition, FuzzyDefinition):
        return [
            ("terms",),
            ("rules",),
            ("weights",),
            ("coefficients",),
            *((name, "terms") for name in symbol.type.members),
        ]
    if isinstance(symbol.definition, SystemDefinition):
        return [(name,) for name in symbol.definition.params]
    return [("weights",)] if (kind := kind_of(symbol.keyword)) and kind.has_weights else []
