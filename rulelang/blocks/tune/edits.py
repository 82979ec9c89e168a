"""The changes to the author's text that make a block its tuned copy."""

import re
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from rulelang.blocks.fuzzy.definition import DeclaredRule, DeclaredVariable, FuzzyBlock, FuzzyDefinition
from rulelang.blocks.fuzzy.writer import term_syntax
from rulelang.blocks.learning import PredictorBlock
from rulelang.blocks.learning.computed import computed_statements
from rulelang.blocks.learning.writer import interface_statements
from rulelang.blocks.network.layers import argument_span
from rulelang.formats.splices import is_foreign, spliced
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Sources, Symbol
from rulelang.ir.edits import Arrays, Edit, literal
from rulelang.stdlib.fuzzy.learning.formulas import Linear
from rulelang.stdlib.fuzzy.system import FuzzyRule, Term, Variable
from rulelang.support.source import Source, Span
from rulelang.syntax import tree
from rulelang.syntax.parser import parse
from rulelang.syntax.printer import print_expression, print_model
from rulelang.syntax.words import write_name

Edits = Iterator[tuple[Span, Edit]]


def edits_of(symbol: Symbol, old: Any, new: Any, arrays: Arrays, sources: Sources) -> dict[Span, Edit]:
    if isinstance(new, FuzzyBlock):
        return dict(_imported(symbol, old, new, sources) if is_foreign(symbol.span.source) else _fuzzy(old, new))
    if isinstance(new, PredictorBlock):
        return dict(_network(symbol, new, arrays))
    changed = {name: value for name, value in new.params.items() if np.any(value != old.params[name])}
    return dict(new.definition.param_edits(changed, old.evaluator))


def _network(symbol: Symbol, new: Any, arrays: Arrays) -> Edits:
    layers = new.family.statements(new.fitted, arrays)
    assert symbol.definition and symbol.declaration.body
    if symbol.definition.is_job:
        body = tree.Body(computed_statements(new.derivation, (*interface_statements(new.fitted, arrays), *layers)))
        yield symbol.declaration.span, replace(symbol.declaration, body=body)
        return
    declarations = [each for each in symbol.declaration.body.statements if isinstance(each, tree.Declaration)]
    for written, layer in zip((each for each in declarations if each.keyword.text == "layer"), layers, strict=True):
        arrays_given = [each for each in layer.value.arguments if each.name and each.name.text != "from"]
        places = {argument_span(written, each.name.text): each.value for each in arrays_given}
        whole = argument_span(written, None)
        yield from [(whole, layer.value)] if whole in places else places.items()


def _imported(symbol: Symbol, old: FuzzyBlock, new: FuzzyBlock, sources: Sources) -> Edits:
    """The block is first written as source, which gives the changes a text to go in."""
    if new.system == old.system:
        return
    text = print_model(tree.Body(tuple(each.declaration for each in (*symbol.all_uses(), symbol))))
    twin = sources.another(text).symbols[symbol.name]
    assert isinstance(twin.definition, FuzzyDefinition)
    edits = {
        span: print_expression(edit) if isinstance(edit, tree.Expression) else str(edit)
        for span, edit in _fuzzy(FuzzyBlock(twin.definition, old.system), new)
    }
    body, diagnostics = parse(Source(text=spliced(twin.span.source, edits), name=symbol.span.source.name))
    declaration = body.statements[-1]
    assert isinstance(declaration, tree.Declaration) and not diagnostics
    yield symbol.declaration.span, declaration


def _fuzzy(old: FuzzyBlock, new: FuzzyBlock) -> Edits:
    definition = old.definition
    declared: tuple[DeclaredVariable[Any], ...] = (*definition.inputs, *definition.outputs)
    before, after = ((*each.system.inputs, *each.system.outputs) for each in (old, new))
    for variable, was, now in zip(declared, before, after, strict=True):
        changed = [name for name, term in now.terms.items() if _is_known(term) and term != was.terms[name]]
        if variable.variable.terms.keys() & changed:
            yield _partition(variable, now)
        for name in changed:
            yield from _term(variable.terms[name], was.terms[name], now.terms[name]) if name in variable.terms else ()
    for rule, old_rule, new_rule in zip(definition.rules, old.system.rules, new.system.rules, strict=True):
        yield from _rule(rule, old_rule, new_rule)


def _is_known(term: Term) -> bool:
    """Whether tuning can change this term. It leaves the author's own formulas alone."""
    return isinstance(term, Linear) or not callable(term)


def _term(expression: ir.Expression, old: Any, new: Any) -> Edits:
    """The edits for one term. Where a shape is called by name, only the arguments that changed are replaced."""
    if isinstance(new, Linear):
        yield expression.span, term_syntax(new)
        return
    was, now = term_syntax(old), term_syntax(new)
    match expression, was, now:
        case ir.Call(operands=[ir.Literal(), *given]), tree.Call(), tree.Call():
            while hasattr(new, "shape"):
                new = new.shape
            names = [field.name for field in fields(new)]
            for position, (name, argument) in enumerate(zip(expression.names, given, strict=True)):
                if name is None or name in names:
                    place = names.index(name) if name else position
                    if now.arguments[place] != was.arguments[place]:
                        yield argument.span, now.arguments[place].value
        case _:
            yield expression.span, now


def _partition(declared: DeclaredVariable[Any], variable: Variable) -> tuple[Span, str]:
    body = declared.declaration.body
    assert body
    span = next(each.span for each in body.statements if isinstance(each, tree.Entry) and each.name.text == "partition")
    source, start, end = span
    terms = [
        f"{write_name(name)} = {print_expression(term_syntax(variable.terms[name]))}"
        for name in declared.variable.terms
    ]
    before = source.text[source.line_starts[span.line - 1] : start]
    indent = before[: len(before) - len(before.lstrip())]
    if before == indent:
        return span, f"\n{indent}".join(terms)
    if len(body.statements) > 1 or not (closing := re.compile(r"[^\S\n]*(?=\})").match(source.text, end)):
        return span, "; ".join(terms)
    lines = "".join(f"\n{indent}{indent or '  '}{each}" for each in terms)
    return Span(source, start - len(before) + len(before.rstrip()), closing.end()), f"{lines}\n{indent}"


def _rule(declared: DeclaredRule, old: FuzzyRule, new: FuzzyRule) -> Edits:
    is_reweighted = not callable(new.weight) and new.weight != old.weight
    if not is_reweighted and new.consequents == old.consequents:
        return
    weight = "" if callable(new.weight) else print_expression(literal(new.weight))
    if declared.is_cell:
        yield declared.span, write_name(new.consequents[0].term) + f" with {weight}" * (new.weight != 1)
        return
    for written, was, now in zip(declared.conclusions, old.consequents, new.consequents, strict=True):
        conclusion = tree.ungrouped(written)
        if now != was and isinstance(conclusion, tree.Is):
            yield conclusion.term.span, write_name(now.term)
    if is_reweighted:
        source, _, end = declared.conclusions[-1].span
        yield (declared.weight.span, weight) if declared.weight else (Span(source, end, end), f" with {weight}")
