"""What `rulelang check` proves of fuzzy blocks: gaps, idle and clashing rules, and unused names."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from rulelang.analysis.proof.gaps import Gaps
from rulelang.blocks import kind_of
from rulelang.blocks.fuzzy.definition import DeclaredVariable, FuzzyBlock, FuzzyDefinition, TermFormula
from rulelang.errors import Error
from rulelang.formats.fuzzy.shapes import seen_over
from rulelang.ir.declarations import Module, Symbol
from rulelang.ir.edits import Rewriting
from rulelang.model import Model
from rulelang.stdlib.fuzzy.coverage import Coverage, TooManyBoxes
from rulelang.stdlib.fuzzy.system import Condition, Hedge, Output, Proposition, count_conditions, propositions
from rulelang.support.source import Diagnostic, Span
from rulelang.support.wording import listing


def verdicts(model: Model, skips_jobs: bool = False) -> Iterator[Diagnostic | str]:
    """Warnings, and notes: lines on what is worth knowing but is no fault."""
    names = _names(model.module)
    for symbol, name in names.items():
        if skips_jobs and symbol.needs_job:
            continue
        if isinstance(symbol.definition, FuzzyDefinition) and symbol.needs_job:
            if all(each.variable.default.value is not None for each in symbol.definition.outputs):
                yield f"{name} is not proved, as it needs the result of a job. Its outputs have defaults."
            else:
                message = f"`{name}` is not proved free of gaps: it needs the result of a job."
                yield _warning(symbol.span, message, "Write that result in its place, or give each output a `default`.")
        elif isinstance(symbol.definition, FuzzyDefinition):
            block: FuzzyBlock = model.interpreter.value(symbol).core
            is_alone = sum(bool(each.type.signature) and each.keyword != "def" for each in names) == 1
            try:
                yield from _coverage(block, name, is_alone and name == symbol.name)
            except TooManyBoxes:
                yield _too_large(symbol, name)
            yield from _repeats(block)
            yield from _unused(block)
        elif symbol.keyword == "fuzzy":
            yield f"{name} is not proved, as it is yet to be learned. It will have an answer for every input."
        elif (kind := kind_of(symbol.keyword)) and kind.holds_copies and isinstance(symbol.definition, Rewriting):
            for each, tuned in names.items():
                if each.keyword == "fuzzy" and each in symbol.definition.alters:
                    yield f"{name}.{tuned} is not proved, as it is yet to be tuned. Check the file that `run --save` writes."


def assurance(names: Iterable[str]) -> str:
    return f"In {listing(names)}, it is proved that some rule fires at every input within the ranges."


def job_verdicts(model: Model) -> Iterator[Diagnostic | str]:
    """What `verdicts` must leave open. This runs the jobs."""
    names = _names(model.module)
    for symbol in (each for each in names if each.needs_job):
        yield from _of_job(model, symbol, names)


def _of_job(model: Model, symbol: Symbol, names: dict[Symbol, str]) -> Iterator[Diagnostic | str]:
    """Of a fuzzy block that needs a job, or of the fuzzy blocks that a job has tuned."""
    name, kind = names[symbol], kind_of(symbol.keyword)
    altered = (
        symbol.definition.alters if kind and kind.holds_copies and isinstance(symbol.definition, Rewriting) else ()
    )
    made = {symbol: name} | {each: f"{name}.{tuned}" for each, tuned in names.items() if each in altered}
    for each, title in ((each, title) for each, title in made.items() if each.keyword == "fuzzy"):
        try:
            value = model.interpreter.value(symbol)
            block = (value if each is symbol else value.evaluator.value(each)).core
            if not isinstance(each.definition, FuzzyDefinition):
                yield f"{title} is learned, so it has an answer for every input: where no rule fires, the nearest answers."
            elif found := list(_coverage(block, title, False)):
                yield from (
                    x if isinstance(x, str) else replace(x, message=f"In `{title}`: {x.message}") for x in found
                )
            else:
                yield assurance([title])
        except TooManyBoxes:
            yield _too_large(each, title)
        except Error:
            yield f"{title} is not proved, as its job failed."


def fuzzy_blocks(model: Model) -> dict[str, FuzzyBlock]:
    """Those that need no job, in the file and in those that it uses."""
    return {
        name: model.interpreter.value(symbol).core
        for symbol, name in _names(model.module).items()
        if isinstance(symbol.definition, FuzzyDefinition) and not symbol.needs_job
    }


def _names(module: Module) -> dict[Symbol, str]:
    """All that the file can reach, each by its shortest name. The file's own come first."""
    names = module.reachable()
    for symbol in list(names):
        for used in symbol.all_uses():
            names.setdefault(used, used.name)
    return names


def _warning(place: Span, message: str, hint: str = "") -> Diagnostic:
    return Diagnostic(place, message, hint, "warning")


def _too_large(symbol: Symbol, name: str) -> Diagnostic:
    message = f"`{name}` is too large to prove that a rule always fires, and that each rule can."
    return _warning(symbol.span, message, "Split it into blocks with fewer inputs.")


def _coverage(block: FuzzyBlock, name: str, is_alone: bool) -> Iterator[Diagnostic | str]:
    system = block.system
    coverage = Coverage(system, [seen_over(each) for each in system.inputs])
    for declared, rule in zip(block.definition.rules, system.rules, strict=True):
        if rule.weight == 0:
            yield _warning(declared.span, "This rule can never fire: its weight is 0.")
        elif not coverage.can_hold(rule):
            yield _warning(declared.span, "This rule can never fire: no input meets its condition.")
    concluded = {each.variable for rule in system.rules for each in rule.consequents}
    for written, output in zip(block.definition.outputs, system.outputs, strict=True):
        if output.name in concluded:
            yield from Gaps(block, name, is_alone, coverage, output, written.declaration.name.span).verdicts()


def _meaning(condition: Condition) -> Hashable:
    """The same for conditions that differ only in order."""
    if isinstance(condition, Proposition):
        return condition
    if isinstance(condition, Hedge):
        return condition.name, _meaning(condition.operand)
    return condition.connective, frozenset(map(_meaning, condition.operands))


def _repeats(block: FuzzyBlock) -> Iterator[Diagnostic]:
    outputs = {each.name for each in block.system.outputs}
    earlier: dict[Hashable, dict[Hashable, Span]] = {}
    for declared, rule in zip(block.definition.rules, block.system.rules, strict=True):
        if callable(rule.weight) or rule.weight == 0 or outputs & {x.variable for x in propositions(rule.condition)}:
            continue  # its condition alone does not say when it fires
        meaning = _meaning(rule.condition)
        for name in dict.fromkeys(each.variable for each in rule.consequents):
            conclusion = frozenset(each for each in rule.consequents if each.variable == name)
            seen = earlier.setdefault((meaning, name), {})
            if conclusion in seen:
                message = f"This rule duplicates what the one on line {seen[conclusion].line} says of `{name}`."
                yield _warning(declared.span, message)
            elif seen and count_conditions([rule]):  # rules that always hold give each conclusion its start
                message = f"This rule contradicts the one on line {next(iter(seen.values())).line}."
                yield _warning(declared.span, message, f"They have the same condition, but differ about `{name}`.")
            seen.setdefault(conclusion, declared.span)


def _is_spare(declared: DeclaredVariable[Any]) -> bool:
    """A saved block keeps each column that it was learned from, so that calls stay the same, and needs no value for it."""
    return declared.variable.stand_in is not None and not declared.terms and not declared.variable.terms


def _unused(block: FuzzyBlock) -> Iterator[Diagnostic]:
    system = block.system
    concluded = {(each.variable, each.term) for rule in system.rules for each in rule.consequents}
    tested = {(each.variable, each.term) for rule in system.rules for each in propositions(rule.condition)}
    terms = [term for each in (*system.inputs, *system.outputs) for term in each.terms.values()]
    formulas = [each for each in (*terms, *(rule.weight for rule in system.rules)) if isinstance(each, TermFormula)]
    read = {name for each in formulas for name in each.expression.locals_read()} | {name for name, _ in tested}
    read |= set(block.definition.derivation.raw if block.definition.derivation else ())
    variables: list[DeclaredVariable[Any]] = [*block.definition.inputs, *block.definition.outputs]
    for declared in variables:
        name, place = declared.variable.name, declared.declaration.name.span
        is_output = isinstance(declared.variable, Output)
        if is_output and name not in {variable for variable, _ in concluded}:
            yield _warning(place, f"The output `{name}` is unused: no rule concludes it.")
        elif not is_output and name not in read and not _is_spare(declared):
            yield _warning(place, f"The input `{name}` is unused: no rule or formula reads it.")
        elif not declared.variable.labels:
            for term in declared.term_names:
                if (name, term) not in (concluded if is_output else tested):
                    span = declared.terms[term].span if term in declared.terms else place
                    yield _warning(span, f"The term `{term}` of `{name}` is unused: no rule has it.")
