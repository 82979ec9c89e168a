"""Checks whole files: their `use`s, declarations, `show`s and `expect`s."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from rulelang.check.expressions import check_expression
from rulelang.check.kinds import Library
from rulelang.check.scope import Scope, circle_message
from rulelang.check.shipped import PREFIX, shipped
from rulelang.errors import ModelError, error_at
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Definition, Evaluator, Expect, Module, Show, Symbol
from rulelang.ir.definitions import Const, Extern, Formula, function_type
from rulelang.ir.types import ANY
from rulelang.ir.values import OUT_OF_ROOM, type_of
from rulelang.stdlib.limits import DEEPEST_USE, MOST_NODES, MOST_OPERATIONS
from rulelang.support.diagnostics import Diagnostics
from rulelang.support.source import Diagnostic, Source, Span
from rulelang.support.wording import listing, suggestion
from rulelang.syntax import tree

BLOCK_CALL = 200  # operations that a call of a block counts as, besides those of what it calls

Parsed = tuple[Source, tree.Body, list[Diagnostic]]


class Texts(Protocol):
    """Where the checker gets the files that a model uses."""

    def find(self, path: Path) -> Path | None:
        """The file's one true path, or None if there is no such file."""

    def read(self, path: Path) -> Parsed: ...


class Checker:
    """Declarations are checked when first used, so their order in a file is free.

    `overrides` are the host's values for constants and parameters. Whoever takes one adds its name to `overridden`.
    """

    resolve = staticmethod(check_expression)

    def __init__(
        self,
        library: Library,
        evaluator: Evaluator,
        texts: Texts,
        overrides: Mapping[str, tree.Expression],
    ) -> None:
        self.library = library
        self.evaluator = evaluator
        self.overrides = overrides
        self.overridden: dict[str, Symbol] = {}
        self.modules: list[Module] = []
        self.files: list[Path] = []  # models and data
        self.references: dict[Span, Symbol] = {}  # what each use of a name means
        self.scopes: dict[Span, Scope] = {}  # where each of those uses stands
        self.used: dict[Span, Module] = {}  # what each `use` brings
        self.found = Diagnostics()
        self.waiting: list[Callable[[], None]] = []  # checks that need every declaration to have its type
        self._texts = texts
        self._settable: list[str] = []
        self._by_path: dict[Path, Module] = {}
        self._open_modules: list[Module] = []
        self._homes: dict[Symbol, Module] = {}
        self._open_symbols: list[Symbol] = []
        self._checked: set[Symbol] = set()

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The errors and warnings, in the order of the files and of their lines."""
        rank = {module.source: position for position, module in enumerate(self.modules)}

        def order(diagnostic: Diagnostic) -> tuple[int, int]:
            place = diagnostic.place
            return (rank.get(place.source, len(rank)), place.start) if isinstance(place, Span) else (len(rank), 0)

        return sorted(self.found, key=order)

    def check(self, parsed: Parsed) -> Module:
        """Check a file and all that it uses."""
        module = self._declare(parsed)
        for symbol in self._homes:
            self._define(symbol)
            if symbol.has_errors and any(each.message == OUT_OF_ROOM for each in self.found):
                raise ModelError(*self.diagnostics)  # Each later vector would be made, only to be refused.
        for check in self.waiting:
            check()
        for each in self.modules:
            for command in each.body.statements:
                if isinstance(command, tree.Command):
                    self._guarding_depth(command.span, partial(self._command, command, Scope(self, each, None)))
        if not self.found.has_errors:
            for name in self.overrides.keys() - self.overridden.keys():
                message = f"There is no constant or parameter `{name}` to set."
                self.found.error(module.source.name, message, suggestion(name, self._settable, "There is"))
        return module

    def check_expression(self, written: tree.Expression, module: Module) -> ir.Expression:
        """Check an expression from the host, once the files are checked and sound."""
        self.found = Diagnostics()
        checked: list[ir.Expression] = []
        self._guarding_depth(written.span, lambda: checked.append(Scope(self, module, None).expression(written)))
        if self.found.has_errors:
            raise ModelError(*self.diagnostics)
        return checked[0]

    def use(self, symbol: Symbol, span: Span, scope: Scope) -> bool:
        """Note that the scope's owner uses this symbol, checking it first. False if that makes a circle."""
        if symbol in self._open_symbols:
            circle = [each.name for each in self._open_symbols[self._open_symbols.index(symbol) :]]
            hint = "A `def` can't call itself: every expression must end." if symbol.keyword == "def" else ""
            scope.error(span, circle_message([*circle, symbol.name]), hint)
            return False
        self._define(symbol)
        self.references[span], self.scopes[span] = symbol, scope
        if owner := scope.owner:
            owner.uses.add(symbol)
            owner.cost += symbol.cost
            owner.needs_job |= symbol.needs_job
            owner.has_errors |= symbol.has_errors
        return True

    def override(self, scope: Scope, *names: str) -> tree.Expression | None:
        """The host's value for the scope's owner, or for a parameter of it, under any of these names."""
        assert scope.owner
        self._settable += names[:1]
        for name in names:
            if name in self.overrides:
                first = self.overridden.setdefault(name, scope.owner)
                if first is not scope.owner:
                    hint = f"They are at {first.span} and {scope.owner.span}. Write `BLOCK.{name}` or `ALIAS.{name}`."
                    scope.error(self.overrides[name].span, f"More than one thing to set is called `{name}`.", hint)
                return self.overrides[name]
        return None

    def _declare(self, parsed: Parsed) -> Module:
        source, body, diagnostics = parsed
        self.found.add(*diagnostics)
        module = Module(source, body, doubtful=_doubtful_names(body))
        self.modules.append(module)
        if source.path:
            self._by_path[self._texts.find(source.path) or source.path] = module
            self.files.append(source.path)
            if not (body.statements or diagnostics):
                self.found.warn(source.name, "This file has no statements.")
        self._open_modules.append(module)
        scope, declared = Scope(self, module, None), dict[str, Span]()
        keywords = ["const", "def", "extern", *self.library.kinds]
        for statement in body.statements:
            if isinstance(statement, tree.Declaration) and statement.keyword.text in keywords:
                if scope.is_new(statement.name, declared):
                    symbol = Symbol(statement)
                    module.symbols[symbol.name] = module.names[symbol.name] = symbol
                    self._homes[symbol] = module
            elif not isinstance(statement, tree.Use | tree.Command):
                self._misplaced(statement, keywords, scope)
        for statement in body.statements:
            if isinstance(statement, tree.Use):
                self._use_file(statement, scope)
        self._open_modules.pop()
        return module

    def _misplaced(self, statement: tree.Statement, keywords: list[str], scope: Scope) -> None:
        hint = (
            "A file holds `use`, `const`, `def`, `extern`, `show`, `expect` and blocks, such as `fuzzy NAME { ... }`."
        )
        if isinstance(statement, tree.Definition) and isinstance(statement.target, tree.Name | tree.Call):
            target = statement.target
            hint = f"Write `{'const' if isinstance(target, tree.Name) else 'def'} {target.span.text} = ...`."
            scope.module.doubtful.add(target.span.text.partition("(")[0])
        commands = ["show", "expect", "use"] if isinstance(statement, tree.Declaration) else []
        scope.misplaced(statement, "at the top of a file", [*keywords, *commands], hint)

    def _use_file(self, use: tree.Use, scope: Scope) -> None:
        module, span = scope.module, use.path.span
        written = use.path.value
        path = module.source.locate(written)
        try:
            if written.startswith(PREFIX):
                if written not in shipped():
                    hint = f"It has {listing(shipped())}."
                    raise error_at(span, f"The library has no `{written.removeprefix(PREFIX)}`.", hint)
                path = shipped()[written]
            if len(self._open_modules) > DEEPEST_USE:
                raise error_at(span, f"Files may use each other at most {DEEPEST_USE} deep.")
            if "\0" in written or not (found := self._texts.find(path)):
                hint = "A path starts from this file's folder."
                if PREFIX + written in shipped():
                    hint = f'For the one in the library, write `use "{PREFIX}{written}"`.'
                raise error_at(span, f"There is no file `{path}`.", hint)
            used = self._by_path.get(found) or self._declare(self._texts.read(path))
        except OSError as error:
            scope.error(span, f"Can't read `{path}`: {error.strerror}.")
        except ModelError as error:
            self.found.add(*error.diagnostics)
        else:
            if used not in self._open_modules:
                return self._bring(used, use, scope)
            circle = [each.source.name for each in self._open_modules[self._open_modules.index(used) :]]
            scope.error(span, circle_message([*circle, used.source.name]), "Move what they share to a file of its own.")
        module.is_partial = True
        return None

    def _bring(self, used: Module, use: tree.Use, scope: Scope) -> None:
        self.used[use.span] = used
        scope.module.doubtful |= used.doubtful
        scope.module.is_partial |= used.is_partial
        brought: Mapping[str, Symbol | Module] = {use.alias.text: used} if use.alias else used.names
        for name, target in brought.items():
            if scope.module.names.setdefault(name, target) is not target:
                hint = (
                    "Choose another name after `as`."
                    if use.alias
                    else f"Rename one, or write `{use.span.text} as NAME`."
                )
                scope.error(use.span, f"This brings a second `{name}`.", hint)

    def _define(self, symbol: Symbol) -> None:
        if symbol in self._checked:
            return
        self._checked.add(symbol)
        scope = Scope(self, self._homes[symbol], symbol)

        def define() -> None:
            symbol.definition = self._definition(symbol.declaration, scope)
            _count_operations(symbol, scope)
            symbol.needs_job |= symbol.is_job
            if symbol.definition and not (symbol.has_errors or symbol.needs_job):
                with scope.reporting(symbol.span):
                    self.evaluator.value(symbol)

        self._open_symbols.append(symbol)
        try:
            self._guarding_depth(symbol.span, define)
        finally:
            self._open_symbols.pop()
            symbol.has_errors |= symbol.definition is None

    def _guarding_depth(self, span: Span, check: Callable[[], None]) -> None:
        try:
            check()
        except RecursionError:
            if len(self._open_symbols) > 1:
                raise
            hint = "Declare what it uses before it: about 100 things may each wait for the next."
            self.found.error(span, "This depends on too long a chain of other things.", hint)

    def _definition(self, declaration: tree.Declaration, scope: Scope) -> Definition | None:
        keyword = declaration.keyword.text
        if keyword == "const":
            return self._constant(declaration, scope)
        if keyword in ("def", "extern"):
            return self._function(declaration, scope)
        if not scope.has_form(declaration, f"{keyword} NAME {{ ... }}", needs="body"):
            return None
        return self.library.check(self.library.kind(keyword), declaration, scope)

    def _constant(self, declaration: tree.Declaration, scope: Scope) -> Definition | None:
        if not scope.has_form(declaration, "const NAME = VALUE", needs="value") or not declaration.value:
            return None
        value = scope.expression(declaration.value)
        if override := self.override(scope, *self.spellings(scope)):
            if value.type.name == "label":
                override = _requoted(override, scope.module)
            written, value = value, scope.expression(override)
            if ANY.name != written.type.name != value.type.name != ANY.name:
                scope.error(override.span, f"`{declaration.name.text}` is {written.type}, but is set to {value.type}.")
        if value.type.name == ANY.name and (known := scope.probe(value, accepts.ANYTHING)) is not None:
            return Const(type_of(known), value)
        return Const(value.type, value)

    @cached_property
    def _aliases(self) -> dict[str, Module]:
        return {alias: used for alias, used in self.modules[0].names.items() if isinstance(used, Module)}

    def spellings(self, scope: Scope) -> list[str]:
        """The names by which the main file knows the scope's owner."""
        main, symbol = self.modules[0], scope.owner
        assert symbol
        aliases = [alias for alias, used in self._aliases.items() if used.names.get(symbol.name) is symbol]
        return [symbol.name] * (main.names.get(symbol.name) is symbol) + [f"{alias}.{symbol.name}" for alias in aliases]

    def _function(self, declaration: tree.Declaration, scope: Scope) -> Definition | None:
        is_extern = declaration.keyword.text == "extern"
        usage, parts = (
            ("extern NAME(x, y)", "parameters") if is_extern else ("def NAME(x, y) = VALUE", "parameters value")
        )
        if not scope.has_form(declaration, usage, needs=parts):
            return None
        declared: dict[str, Span] = {}
        names = [name.text for name in declaration.parameters or () if scope.is_new(name, declared)]
        if declaration.value is None:
            return Extern(function_type(names), declaration.name.text)
        body = scope.with_names(dict.fromkeys(names, ANY)).expression(declaration.value)
        return Formula(function_type(names, body.type), declaration.name.text, body)

    def _command(self, command: tree.Command, scope: Scope) -> None:
        if command.keyword == "show" and not command.tolerance:
            scope.module.commands.append(Show(tuple(map(scope.expression, command.values))))
        elif command.keyword == "show":
            scope.error(command.span, "`within` goes with `expect`, not with `show`.")
        elif command.keyword != "expect":
            hint = "Move it inside the braces of its block. To check a result, write `expect`."
            scope.misplaced(command, "at the top of a file", [], hint)
        elif len(command.values) > 1:
            hint = "Join claims with `and`. Decimals have a point, as in `0.5`."
            scope.error(command.values[1].span, "`expect` takes one claim.", hint)
        else:
            claim = scope.expression(command.values[0], accepts.TRUTHS, "What is expected")
            tolerance = (
                scope.expression(command.tolerance, accepts.KNOWN, "The tolerance") if command.tolerance else None
            )
            scope.module.commands.append(Expect(claim, tolerance))


def _requoted(written: tree.Expression, module: Module) -> tree.Expression:
    """The shell takes the quotes from a label or a file's name, such as `logs/may.csv`. But `best.steel` is a value."""
    if isinstance(written, tree.Name):
        return tree.Text(written.text, span=written.span)
    bare = re.fullmatch(r"(\w+)[\w./-]*", written.span.text)
    return tree.Text(bare[0], span=written.span) if bare and bare[1] not in module.names else written


def _count_operations(symbol: Symbol, scope: Scope) -> None:
    """Add its own to the cost of what it uses, so that calls which double at each level are refused before they run."""
    most = MOST_NODES
    if isinstance(symbol.definition, Formula):
        symbol.cost = symbol.definition.body.cost()
        most = MOST_OPERATIONS
    elif not symbol.type.signature:
        symbol.cost = 0  # It is computed once.
    elif symbol.keyword != "const":
        symbol.cost += BLOCK_CALL
    if symbol.cost > most:
        if not symbol.has_errors:
            scope.error(symbol.span, f"One call of `{symbol.name}` takes more than {most:,} operations.")
        symbol.cost = 0


def _doubtful_names(body: tree.Body) -> set[str]:
    names: set[str] = set()
    for statement in body.statements:
        if isinstance(statement, tree.Broken):
            names.update(statement.names)
        elif isinstance(statement, tree.Declaration | tree.Section) and statement.body:
            names |= _doubtful_names(statement.body)
    return names
