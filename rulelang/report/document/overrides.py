"""The values that `--set` gave, which the report prints in the place of the file's own."""

from collections.abc import Mapping

from rulelang.check.checker import Checker
from rulelang.ir.declarations import Symbol
from rulelang.ir.edits import Arrays, Rewriting
from rulelang.model import Model
from rulelang.sources import Checked
from rulelang.support.source import Span
from rulelang.syntax import tree
from rulelang.syntax.printer import print_expression


def _checker(model: Model) -> Checker:
    sources = model.interpreter.sources
    assert isinstance(sources, Checked)
    return sources.checker


def overrides(model: Model) -> dict[str, str]:
    """Each value that was set, as source, by the name that it was given under."""
    checker, texts = _checker(model), {}
    for name, value in checker.overrides.items():
        is_bare_label = isinstance(value, tree.Name) and checker.overridden[name].type.name == "label"
        texts[name] = f'"{print_expression(value)}"' if is_bare_label else print_expression(value)
    return texts


def set_values(model: Model, symbol: Symbol) -> Mapping[Span, str]:
    """The changes to a declaration's text that give it the values that were set."""
    names = [name for name, owner in _checker(model).overridden.items() if owner is symbol]
    if names and isinstance(symbol.definition, Rewriting):
        edits = symbol.definition.edits(symbol, model.interpreter, Arrays("arrays.npz"))
        return {span: print_expression(edit) for span, edit in edits.items() if isinstance(edit, tree.Expression)}
    return {written.span: overrides(model)[name] for name in names if (written := symbol.declaration.value)}


def source_as_run(model: Model) -> str:
    """Each line keeps its number, to which messages refer."""
    text = model.module.source.text
    edits = [edit for symbol in model.module.symbols.values() for edit in set_values(model, symbol).items()]
    for span, value in sorted(edits, key=lambda edit: -edit[0].start):
        text = text[: span.start] + value.replace("\n", " ") + "\n" * span.text.count("\n") + text[span.end :]
    return text
