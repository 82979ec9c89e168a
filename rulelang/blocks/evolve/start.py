"""`start:`, a known design that a search scores first."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulelang.blocks.evolve.genes import DeclaredGene
from rulelang.check.scope import Scope
from rulelang.check.settings import Reader, Setting, Settings, values_span
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Evaluator
from rulelang.ir.places import placing
from rulelang.support.wording import counted, listing
from rulelang.syntax import tree

START: Setting[tuple[tree.Expression, ...]] = Setting(
    "start",
    Reader("a value for each gene, in their order", lambda setting, _: setting.values, is_list=True),
    (),
    "A known design. The search begins there too, and its result is never worse.",
)


def check_start(settings: Settings, genes: Sequence[DeclaredGene], scope: Scope) -> tuple[ir.Expression, ...]:
    """Values that need another job are checked when the search runs."""
    if not (written := settings[START]):
        return ()
    if len(written) != len(genes):
        message = f"`start` has {counted(len(written), 'value')}, but there {'are' if len(genes) > 1 else 'is'} "
        hint = f"Give one for {listing(each.name for each in genes)}, in order. A vector goes in square brackets."
        scope.error(values_span(settings.written[START.name]), f"{message}{counted(len(genes), 'gene')}.", hint)
        return ()
    return tuple(_checked(gene, each, scope) for gene, each in zip(genes, written, strict=True))


def _checked(gene: DeclaredGene, written: tree.Expression, scope: Scope) -> ir.Expression:
    value = scope.expression(_quoted(written, gene.type.labels or ()))
    if read := sorted(value.locals_read()):
        hint = "Write only the values, in the order of the genes, as in `start: 2.5, steel`."
        scope.error(value.span, f"A start can't use `{read[0]}`, which the search has yet to find.", hint)
    elif not scope.has_errors and not any(isinstance(x, ir.Global) and x.symbol.needs_job for x in value.walk()):
        with scope.reporting(value.span):
            gene.codes(scope.checker.evaluator.evaluate(value, {}))
    return value


def _quoted(written: tree.Expression, labels: Sequence[str]) -> tree.Expression:
    """A gene's own labels need no quotes, alone or in a vector."""
    if isinstance(written, tree.Vector):
        return replace(written, items=tuple(_quoted(each, labels) for each in written.items))
    if isinstance(written, tree.Name) and written.text in labels:
        return tree.Text(written.text, span=written.span)
    return written


def start_row(
    genes: Sequence[DeclaredGene], start: Sequence[ir.Expression], evaluator: Evaluator
) -> NDArray[np.float64]:
    parts = []
    for gene, expression in zip(genes, start, strict=True):
        with placing(expression.span):
            parts.append(gene.codes(evaluator.evaluate(expression, {})))
    return np.concatenate(parts)
