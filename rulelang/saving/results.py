"""What blocks read from finished jobs. The job is left out of a saved model, so these readings are written in."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from rulelang.blocks.evolve.formulas import EvolvedFormula
from rulelang.check.checker import Checker
from rulelang.formats.splices import parts
from rulelang.ir.declarations import Module, Symbol
from rulelang.ir.edits import Arrays, Rewriting, literal
from rulelang.ir.values import Object, RangeValue, plain
from rulelang.support.source import Span
from rulelang.syntax import tree
from rulelang.syntax.printer import print_expression
from rulelang.syntax.words import write_name


@dataclass
class Readings:
    """The edits that free a declaration from finished jobs."""

    edits: dict[Span, str] = field(default_factory=dict)
    references: dict[Span, Symbol] = field(default_factory=dict)  # to blocks, where it named their tuned copies
    declarations: dict[tuple[Symbol, str], str] = field(default_factory=dict)  # by the job and the new name


@dataclass(frozen=True)
class Results:
    """`best.x` becomes a constant or a `def` called `` `best.x` ``, and `tuned.pump` becomes `pump`."""

    checker: Checker
    arrays: Arrays
    names: Mapping[Symbol, str]  # as the main file knows them
    finished: set[Symbol]
    is_saved_as: Callable[[Symbol, Symbol], bool]  # whether a symbol, once saved, is its copy in this tuning

    def read_by(self, symbol: Symbol) -> Readings | None:
        """Gives None if the symbol reads something that source can't say."""
        readings, own = Readings(), self._own_names(symbol.declaration)
        is_repeatable = symbol.definition and symbol.definition.is_repeatable
        for job, chain in self._chains(symbol.declaration):
            # A simulation may run a system beside its tuned copy, and the two would become one.
            may_be_copy = not is_repeatable and not any(each.name.text in own for each in chain[:1])
            if not ((may_be_copy and self._copy(job, chain, readings)) or self._value(job, chain, readings)):
                return None
        return readings

    def _own_names(self, declaration: tree.Declaration) -> set[str]:
        """All that may hide a name of the file."""
        members = {each.name.span for each in parts(declaration) if isinstance(each, tree.Member)}
        names = (each for each in parts(declaration) if isinstance(each, tree.Name))
        return {each.text for each in names if each.span not in members and each.span not in self.checker.references}

    def _chains(self, declaration: tree.Declaration) -> Iterator[tuple[Symbol, list[tree.Member]]]:
        """Each mention of a job, and the members that follow it: `score.tree`, `score.tree.accuracy`."""
        expressions = [each for each in parts(declaration) if isinstance(each, tree.Name | tree.Member)]
        outer = {each.owner.span: each for each in expressions if isinstance(each, tree.Member)}
        for each in expressions:
            if (job := self.checker.references.get(each.span)) in self.finished:
                chain, span = [], each.span
                while member := outer.get(span):
                    chain.append(member)
                    span = member.span
                yield job, chain

    def _copy(self, job: Symbol, chain: list[tree.Member], readings: Readings) -> bool:
        members = [each.name for each in chain]
        if not (members and isinstance(job.definition, Rewriting) and job.definition.has_copy(members[0].text)):
            return False
        target: Symbol | Module | None = self.checker.modules[0]
        for member in members:
            assert isinstance(target, Module)
            target = target.names.get(member.text)
            if not isinstance(target, Module):
                break
        if not (isinstance(target, Symbol) and self.is_saved_as(target, job)):
            return False
        source, start, _ = chain[0].span
        readings.edits[Span(source, start, members[0].span.start)] = ""
        readings.references[members[0].span.to(member.span)] = target
        return True

    def _value(self, job: Symbol, chain: list[tree.Member], readings: Readings) -> bool:
        value, name = self.checker.evaluator.value(job), self.names[job]
        for each in chain:
            if not isinstance(value, Object):
                break
            value, name = value.member(each.name.text), f"{name}.{each.name.text}"
            if declaration := self._declaration(write_name(name), value):
                readings.edits[each.span] = write_name(name)
                readings.declarations[job, name] = declaration
                return True
        return False

    def _declaration(self, name: str, value: object) -> str | None:
        if isinstance(value, EvolvedFormula):
            return f"def {name}({', '.join(write_name(each.name) for each in value.signature.parameters)}) = {value}"
        written = value_syntax(value, self.arrays)
        return f"const {name} = {print_expression(written)}" if written else None


def value_syntax(value: object, arrays: Arrays) -> tree.Expression | None:
    value = plain(value)
    if isinstance(value, RangeValue):
        return tree.Range(*map(literal, value))
    return arrays.expression(value) if isinstance(value, float | bool | str | np.ndarray) else None
