"""Checks the inputs and outputs of a fuzzy block, with their terms."""

import math
from collections.abc import Collection, Mapping
from itertools import pairwise

from rulelang.blocks.fuzzy import settings as known
from rulelang.blocks.fuzzy.definition import DeclaredVariable, term_sort
from rulelang.blocks.fuzzy.terms import TERM
from rulelang.check.scope import Scope
from rulelang.check.settings import GAPS, Settings, other_statements, read_settings, values_span
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.types import ANY
from rulelang.ir.values import type_of
from rulelang.stdlib.fuzzy.shapes import Ramp, Shape
from rulelang.stdlib.fuzzy.shapes.straight import even_peaks, even_triangles
from rulelang.stdlib.fuzzy.system import SUGENO_METHODS, WEIGHTED_METHODS, Output, Variable
from rulelang.support.source import Span
from rulelang.syntax import tree


def check_input(
    declaration: tree.Declaration, outer: Settings, scope: Scope, outputs: Collection[str]
) -> DeclaredVariable[Variable]:
    settings = read_settings(declaration.body, known.OF_INPUT, scope, "an input", outer)
    outside, extent = settings[known.OUTSIDE], _range(declaration, settings, scope)
    partition = _partition(declaration, settings, extent, outside == "extend", scope)
    variable = Variable(
        declaration.name.text,
        extent,
        partition,
        outside,
        stand_in=settings[known.STAND_IN],
        gaps=settings[GAPS],
        is_date=settings[known.SCALE],
    )
    terms = _verified(_terms(declaration, settings, scope), variable, scope)
    for expression in terms.values():
        verify_reads_no_output(expression, outputs, "An input's term", scope)
    return DeclaredVariable(variable, terms, declaration)


def check_output(declaration: tree.Declaration, outer: Settings, scope: Scope) -> DeclaredVariable[Output]:
    name = declaration.name
    settings = read_settings(declaration.body, known.OF_OUTPUT, scope, "an output", outer)
    extent, terms = _range(declaration, settings, scope), _terms(declaration, settings, scope)
    method, terms = _method(name.text, terms, settings, scope)
    if method not in WEIGHTED_METHODS:
        _verify_unset(declaration, "accumulation", "`aggregation` joins its rules' sets", scope)
        if not declaration.domain or (extent and not math.isfinite(extent[1] - extent[0])):
            hint = f"Write `output {name.span.text} in LOW..HIGH`."
            scope.error(name.span, f"`{name.text}` has shapes for terms, so it needs a finite range.", hint)
    output = Output(
        name.text,
        extent,
        _partition(declaration, settings, extent, False, scope),
        settings[known.RESULT_OUTSIDE],
        method,
        settings[known.AGGREGATION],
        settings[known.ACCUMULATION],
        settings[known.DEFAULT],
    )
    return DeclaredVariable(output, _verified(terms, output, scope), declaration)


def verify_reads_no_output(expression: ir.Expression, outputs: Collection[str], what: str, scope: Scope) -> None:
    for part in expression.walk():
        if isinstance(part, ir.Local) and part.name in outputs:
            scope.error(part.span, f"{what} can't read the output `{part.name}`, which is known only after the rules.")


def verify_aggregation_counts(output: DeclaredVariable[Output], read: Collection[str], scope: Scope) -> None:
    """In a weighted output, `aggregation` matters only if a condition reads that output. Otherwise it is refused."""
    if output.variable.method in WEIGHTED_METHODS and output.variable.name not in read:
        _verify_unset(output.declaration, "aggregation", "`accumulation` joins rules that share a term", scope)


def _verify_unset(declaration: tree.Declaration, name: str, instead: str, scope: Scope) -> None:
    for each in declaration.body.statements if declaration.body else ():
        if isinstance(each, tree.Entry) and each.name.text == name:
            scope.warn(each.name.span, f"`{name}` does not shape this output's answer.", f"Here {instead}.")


def _range(declaration: tree.Declaration, settings: Settings, scope: Scope) -> tuple[float, float] | None:
    scope.has_form(declaration, f"{declaration.keyword.text} NAME in LOW..HIGH {{ TERMS }}", allows="domain body")
    if declaration.domain:
        return scope.constant(declaration.domain, accepts.INTERVAL, "A fuzzy variable's range")
    if (outside := settings.written.get("outside")) and values_span(outside).text.lower() != "extend":
        scope.error(outside.span, f"`{declaration.name.text}` has no range to be outside of.", "Add `in LOW..HIGH`.")
    return None


def _partition(
    declaration: tree.Declaration, settings: Settings, extent: tuple[float, float] | None, extends: bool, scope: Scope
) -> dict[str, Shape]:
    names = [name.text for name in settings[known.PARTITION]]
    if not names:
        return {}
    span = settings.written["partition"].span
    if len(names) < 2:
        scope.error(span, "A partition needs at least two terms.")
    elif not declaration.domain or (extent and not math.isfinite(extent[1] - extent[0])):
        scope.error(span, "A partition needs a finite range to spread its terms over.", "Add `in LOW..HIGH`.")
    elif extent:
        low, high = extent
        peaks = even_peaks(low, high, len(names))
        shapes = even_triangles(low, high, len(names))
        if extends:
            shapes[0], shapes[-1] = Ramp(peaks[1], low), Ramp(peaks[-2], high)
        if all(left < right for left, right in pairwise(peaks)):
            return dict(zip(names, shapes, strict=True))
        scope.error(span, "The range is too narrow for its numbers to tell these terms apart.")
    return dict.fromkeys(names, Ramp(0.0, 1.0))  # so that the rules can still be checked


def _terms(declaration: tree.Declaration, settings: Settings, scope: Scope) -> dict[str, ir.Expression]:
    declared: dict[str, Span] = {}
    for name in settings[known.PARTITION]:
        scope.is_new(name, declared)
    terms = {}
    for statement in other_statements(declaration.body):
        if (
            isinstance(statement, tree.Definition)
            and isinstance(statement.target, tree.Name)
            and not statement.is_derivative
        ):
            expression = scope.expression(statement.value)
            if scope.is_new(statement.target, declared):
                terms[statement.target.text] = expression
        else:
            scope.misplaced(
                statement,
                "among a variable's terms",
                [],
                "A term is `NAME = triangle(0, 5, 10)`. Is a `}` missing above?",
            )
    return terms


def _method(
    output: str, terms: dict[str, ir.Expression], settings: Settings, scope: Scope
) -> tuple[str, dict[str, ir.Expression]]:
    """The defuzzifier, which the sort of the terms decides unless it is set, and the terms that suit it."""
    are_shapes = {name.text: True for name in settings[known.PARTITION]}
    for name, expression in terms.items():
        value = scope.probe(expression, accepts.ANYTHING) if expression.type.name == ANY.name else None
        if (its_type := expression.type if value is None else type_of(value)).name != ANY.name:
            are_shapes[name] = its_type.name == TERM.name
    method = settings[known.DEFUZZIFY]
    if not are_shapes:
        return method or "weighted_average", terms
    first, has_shapes = next(iter(are_shapes.items()))
    nouns = {True: "a shape", False: "a number"}
    for name in [name for name, is_shape in are_shapes.items() if is_shape != has_shapes]:
        hint = "An output's terms are all shapes (Mamdani), or all numbers and formulas (Sugeno)."
        scope.error(
            terms[name].span, f"`{name}` is {nouns[not has_shapes]}, but `{first}` is {nouns[has_shapes]}.", hint
        )
        terms = {**terms, name: ir.Invalid(ANY, terms[name].span)}
    suitable = "centroid" if has_shapes else "weighted_average"
    if method and (method in SUGENO_METHODS) == has_shapes:
        written = settings.written.get("defuzzify")
        span = (
            values_span(written)
            if written
            else terms[first].span
            if first in terms
            else settings.written["partition"].span
        )
        message = f"`{method}` does not suit `{output}`, whose term `{first}` is {nouns[has_shapes]}."
        scope.error(span, message, f"Give this output `defuzzify: {suitable}`.")
        method = None
    if method == "tsukamoto" and "partition" in settings.written:
        scope.error(
            settings.written["partition"].span, "`tsukamoto` needs terms that only rise or only fall.", "Use ramps."
        )
    return method or suitable, terms


def _verified(terms: Mapping[str, ir.Expression], variable: Variable, scope: Scope) -> dict[str, ir.Expression]:
    sort, checked = term_sort(variable), {}
    is_cut_to_range = variable.method != "tsukamoto" if isinstance(variable, Output) else variable.outside != "extend"
    needs_area = isinstance(variable, Output) and variable.method in ("centroid", "bisector")
    for name, expression in terms.items():
        checked[name] = scope.fitting(expression, sort, f"The term `{name}`")
        shape = scope.probe(checked[name], sort, f"The term `{name}`")
        if isinstance(shape, Shape) and variable.range and is_cut_to_range:
            low, high = variable.range
            inside = [(max(left, low), min(right, high)) for left, right in shape.support()]
            if not any(left <= right for left, right in inside):
                scope.warn(expression.span, f"`{name}` lies wholly outside the range of `{variable.name}`.")
            elif needs_area and not any(left < right for left, right in inside):
                message = f"`{name}` has no area within the range of `{variable.name}`, so its rules have no effect."
                scope.warn(expression.span, message, "Widen it, or make each of this output's terms a number.")
    return checked
