"""Where a statement is checked: the names that it sees, and where its errors go."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Evaluator, Module, Symbol
from rulelang.ir.places import reporting
from rulelang.ir.types import ANY, Accepts, Type
from rulelang.support.diagnostics import Diagnostics
from rulelang.support.source import Diagnostic, Span
from rulelang.support.wording import listing, suggestion
from rulelang.syntax import tree

T = TypeVar("T")


class Builtins(Protocol):
    def builtin(self, name: str) -> Any | None: ...

    def builtins(self) -> dict[str, Any]: ...


class Context(Protocol):
    """The checker, as a scope and the kinds of block see it."""

    evaluator: Evaluator
    found: Diagnostics
    modules: list[Module]
    files: list[Path]
    overrides: Mapping[str, tree.Expression]
    overridden: dict[str, Symbol]
    waiting: list[Callable[[], None]]

    @property
    def library(self) -> Builtins: ...

    def resolve(self, written: tree.Expression, scope: Scope) -> ir.Expression: ...

    def use(self, symbol: Symbol, span: Span, scope: Scope) -> bool: ...

    def override(self, scope: Scope, *names: str) -> tree.Expression | None: ...

    def spellings(self, scope: Scope) -> list[str]: ...


@dataclass(frozen=True)
class Scope:
    checker: Context
    module: Module
    owner: Symbol | None  # the declaration being checked; None for a `show` or an `expect`
    names: Mapping[str, Type] = field(default_factory=dict)  # the block's own, which hide the file's
    owns_state: bool = False  # A call here may have a state.

    def with_names(self, names: Mapping[str, Type]) -> Scope:
        """The outer names are not copied, since a system works out the type of each only when it is asked."""
        return replace(self, names=ChainMap(dict(names), cast(dict[str, Type], self.names)))

    def error(self, span: Span, message: str, hint: str = "") -> None:
        self.report(Diagnostic(span, message, hint))

    def warn(self, span: Span, message: str, hint: str = "") -> None:
        self.report(Diagnostic(span, message, hint, "warning"))

    def report(self, diagnostic: Diagnostic) -> None:
        self.checker.found.add(diagnostic)
        if diagnostic.severity == "error":
            self.give_up()

    @property
    def has_errors(self) -> bool:
        return self.owner is not None and self.owner.has_errors

    def give_up(self) -> None:
        """The owner can't be evaluated, for a reason that is reported."""
        if self.owner:
            self.owner.has_errors = True

    def unknown(self, name: tree.Name, message: str, known: Iterable[str], introduction: str = "") -> None:
        """Report a name that is not among the known ones, unless a syntax error may have hidden it."""
        if name.text in self.module.doubtful or self.checker.found.is_full:
            self.give_up()
        else:
            self.error(name.span, message, suggestion(name.text, known, introduction))

    def is_new(self, name: tree.Name, declared: dict[str, Span]) -> bool:
        """Note the name as declared, or report that it already is."""
        if name.text in declared:
            hint = f"The first is on line {declared[name.text].line}. Rename or remove one."
            self.error(name.span, f"`{name.text}` is declared twice.", hint)
            return False
        declared[name.text] = name.span
        return True

    def verify_unhidden(self, declared: Mapping[str, Span], members: Mapping[str, Type]) -> None:
        """Report each of a block's names that its result has already, as one of these members."""
        for name in (each for each in declared if each in members):
            hint = f"Choose another name. A result has {listing(members)}."
            self.error(declared[name], f"This would hide the result's own `{name}`.", hint)

    def misplaced(self, statement: tree.Statement, where: str, keywords: Iterable[str], hint: str) -> None:
        """Report a statement that has no meaning here. `keywords` start the declarations that do."""
        match statement:
            case tree.Broken():
                self.give_up()
            case tree.Declaration(keyword) | tree.Section(keyword):
                keywords = list(keywords)
                if keyword.text in keywords:
                    self.error(keyword.span, f"This `{keyword.text}` needs a name.")
                else:
                    message = f"`{keyword.text}` declares nothing {where}."
                    self.error(keyword.span, message, suggestion(keyword.text, keywords) or hint)
                if isinstance(statement, tree.Declaration):
                    self.module.doubtful.add(statement.name.text)
            case _:
                noun = f"`{statement.keyword}`" if isinstance(statement, tree.Command) else _NOUNS[type(statement)]
                self.error(statement.span, f"{noun} can't stand {where}.", hint)

    def has_form(self, declaration: tree.Declaration, usage: str, needs: str = "", allows: str = "") -> bool:
        """Whether it has the parts named in `needs`, and no others but those in `allows`. If not, report it."""
        for part, noun in _PARTS.items():
            is_present = getattr(declaration, part) is not None
            if is_present != (part in needs.split()) and part not in allows.split():
                fault = f"can't have {noun}" if is_present else f"needs {noun}"
                self.error(declaration.name.span, f"This `{declaration.keyword.text}` {fault}.", f"Write `{usage}`.")
                return False
        return True

    def expression(
        self, written: tree.Expression, sort: Accepts[Any] = accepts.ANYTHING, what: str = "This"
    ) -> ir.Expression:
        return self.fitting(self.checker.resolve(written, self), sort, what)

    def fitting(self, expression: ir.Expression, sort: Accepts[Any], what: str) -> ir.Expression:
        if sort.admits(expression.type):
            return expression
        self.error(expression.span, f"{what} must be {sort.description}, but is {expression.type}.")
        return ir.Invalid(ANY, expression.span)

    def is_known(self, expression: ir.Expression) -> bool:
        """Whether it can be evaluated now: it has no errors, reads no local name and needs no job."""
        return not any(
            isinstance(part, ir.Invalid | ir.Local)
            or (isinstance(part, ir.Global) and (part.symbol.needs_job or part.symbol.has_errors))
            for part in expression.walk()
        )

    def probe(self, expression: ir.Expression, sort: Accepts[T], what: str = "This") -> T | None:
        """Its value if that can be known now and fits; a value that does not is reported."""
        if self.is_known(expression):
            with self.reporting(expression.span):
                return accepts.converted(self.checker.evaluator.evaluate(expression), sort, what)
        return None

    def constant(self, written: tree.Expression, sort: Accepts[T], what: str) -> T | None:
        """The value of something that the rest of the check depends on, or None after an error."""
        expression = self.expression(written, sort, what)
        for part in expression.walk():
            if isinstance(part, ir.Local) or (isinstance(part, ir.Global) and part.symbol.needs_job):
                self.error(part.span, f"{what} must be known before anything runs, so it can't use `{part.span.text}`.")
        return self.probe(expression, sort, what)

    def reporting(self, span: Span) -> AbstractContextManager[None]:
        return reporting(span, self.report)

    def in_dependency_order(
        self, spans: Mapping[str, Span], reads: Callable[[str], Iterable[str]], hint: str = ""
    ) -> list[str]:
        """These local names, each after those that it reads. A circle is reported."""
        order = TopologicalSorter({name: sorted(set(reads(name)) & spans.keys()) for name in spans})
        try:
            return list(order.static_order())
        except CycleError as error:
            circle = error.args[1][::-1]
            self.error(spans[circle[0]], circle_message(circle), hint)
            return list(spans)


def circle_message(names: list[str]) -> str:
    """`names` starts and ends with the same one."""
    through = f", through {listing(names[1:-1])}" if len(names) > 2 else ""
    return f"`{names[0]}` depends on itself{through}."


_NOUNS = {
    tree.Entry: "A setting",
    tree.Definition: "A definition",
    tree.Rule: "A rule",
    tree.Row: "A row of a table",
    tree.Branch: "A branch",
    tree.Use: "`use`",
}
_PARTS = {
    "members": "a dot in its name",
    "size": "a size in square brackets",
    "parameters": "parameters in brackets",
    "domain": "`in ...`",
    "value": "`= ...`",
    "by": "`by ...`",
    "body": "a body in braces",
}
