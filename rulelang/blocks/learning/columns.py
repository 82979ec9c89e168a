"""The declaration of an input or an output of a written predictor."""

from dataclasses import replace
from typing import Any, get_args

from rulelang.check.scope import Scope
from rulelang.check.settings import GAPS, Setting, choice, label_of, other_statements, read_settings
from rulelang.check.unseen import UNSEEN, read_unseen
from rulelang.ir import accepts
from rulelang.stdlib.data.table import Column, Scale
from rulelang.stdlib.learning.steps import heading
from rulelang.support.source import Span
from rulelang.syntax import tree

_SCALES: dict[str, Any] = {each: each for each in (*get_args(Scale), "date", "percent")}
SCALE: Setting[Any] = Setting("scale", choice(_SCALES), None, "Unless set, labels are nominal and numbers ratio.")


def declared_column(declaration: tree.Declaration, ranges: dict[str, tuple[float, float]], scope: Scope) -> Column:
    keyword, name, domain = declaration.keyword.text, declaration.name.text, declaration.domain
    scope.has_form(declaration, f"{keyword} NAME in {{LABELS}}", allows="domain body")
    settings = read_settings(
        declaration.body,
        (SCALE, UNSEEN if isinstance(domain, tree.Set) else GAPS) if keyword == "input" else (SCALE,),
        scope,
        f"an {keyword}",
    )
    for statement in other_statements(declaration.body):
        scope.misplaced(statement, f"in this {keyword}", [], "It may have a `scale:`.")
    scale = settings[SCALE]
    if isinstance(domain, tree.Set):
        if scale not in (None, "nominal", "ordinal"):
            scope.error(settings.written["scale"].span, f"`{name}` has labels, so it is nominal or ordinal.")
        column = heading(name, scale or "nominal", _labels(domain, scope))
        return replace(
            column, unseen=read_unseen(settings[UNSEEN], name, column.labels, scope) if keyword == "input" else None
        )
    if domain and (extent := scope.constant(domain, accepts.INTERVAL, f"The range of `{name}`")):
        ranges[name] = extent
    if scale == "nominal" or (scale == "text" and keyword == "output"):
        scope.error(settings.written["scale"].span, f"`{name}` needs its labels.", "Add `in {a, b}`.")
    plain: Any = {"date": "interval", "percent": "ratio", None: "ratio"}.get(scale, scale)
    gaps = settings[GAPS] if keyword == "input" else ()
    column = heading(name, plain, () if scale == "text" else None)
    return replace(column, is_date=scale == "date", is_percent=scale == "percent", gaps=gaps)


def _labels(domain: tree.Set, scope: Scope) -> tuple[str, ...]:
    declared: dict[str, Span] = {}
    for item in domain.items:
        if (label := label_of(item)) is None:
            scope.error(item.span, "This is not a label.", "Any label may go in quotes.")
        else:
            scope.is_new(tree.Name(label, span=item.span), declared)
    if not domain.items:
        scope.error(domain.span, "This needs at least one label.")
    return tuple(declared)
