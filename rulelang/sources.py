"""A checked model with all that it was made from, so that a checkpoint can know it and a worker can make it again."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from rulelang.blocks import KINDS
from rulelang.check.checker import Checker, Parsed
from rulelang.check.kinds import Kind, Library
from rulelang.check.scope import Scope
from rulelang.errors import ModelError
from rulelang.formats.readers import model_source, parse_model
from rulelang.ir.declarations import Definition, Evaluator, Ingredients, Module, Options, Symbol
from rulelang.ir.definitions import Const, Extern
from rulelang.ir.values import Object
from rulelang.runtime.interpreter.builtins import CORE
from rulelang.runtime.interpreter.evaluator import Interpreter
from rulelang.support.source import Source
from rulelang.support.wording import suggestion
from rulelang.syntax import tree


def _check_block(kind: Kind, declaration: tree.Declaration, scope: Scope) -> Definition | None:
    """The settings of any block that learns to predict may be sets or ranges."""
    statements = declaration.body.statements if declaration.body else ()
    if any(isinstance(each, tree.Entry) and each.name.text in ("learn", "of") for each in statements):
        from rulelang.blocks.learning.choices import check_choices
        from rulelang.blocks.learning.settings import LEARN

        if not kind.is_unsupervised and any(LEARN in each for each in kind.settings.values()):
            return check_choices(kind.check, declaration, scope)
    return kind.check(declaration, scope)


LIBRARY = Library(CORE, KINDS, _check_block)


@dataclass(frozen=True)
class RememberedTexts:
    """Remembers what the disk said, so that a copy needs no disk."""

    places: dict[Path, Path | None] = field(default_factory=dict)
    sources: dict[Path, Source] = field(default_factory=dict)

    def find(self, path: Path) -> Path | None:
        if path not in self.places:
            self.places[path] = path.resolve() if path.is_file() else None
        return self.places[path]

    def read(self, path: Path) -> Parsed:
        if path not in self.sources:
            self.sources[path] = model_source(path)
        return parse_model(self.sources[path])


class Checked:
    def __init__(
        self,
        parsed: Parsed,
        options: Options,
        overrides: Mapping[str, tree.Expression],
        texts: RememberedTexts | None = None,
        readings: Mapping[str, Any] | None = None,
    ) -> None:
        self._texts = texts or RememberedTexts()
        self.interpreter = Interpreter(options, self)
        self.interpreter.readings.update(readings or {})
        self.checker = Checker(LIBRARY, self.interpreter, self._texts, overrides)
        self.module = self.checker.check(parsed)
        self._data_blocks = [each for each in self.keys if each.keyword == "data"]
        tables = [each.name for each in self._data_blocks]
        for name in options.data.keys() - set(tables):
            message = f"There is no data block `{name}` to give a table to."
            self.checker.found.error(self.module.source.name, message, suggestion(name, tables, "There is"))
        if self.checker.found.has_errors:
            raise ModelError(*self.checker.diagnostics)
        models = [module.source.path for module in self.checker.modules]
        self._data_files = [path.absolute() for path in self.checker.files if path not in models]

    @cached_property
    def keys(self) -> dict[Symbol, str]:
        modules = enumerate(self.checker.modules)
        return {symbol: f"{place}/{name}" for place, module in modules for name, symbol in module.symbols.items()}

    def key(self, symbol: Symbol) -> str:
        return self.keys[symbol]

    def ingredients(self) -> Ingredients:
        options = self.interpreter.options
        given = [each for each in self._data_blocks if each.name in options.data]
        tables = [self.interpreter.value(each).table.digest() for each in given]
        declarations = {key: symbol.declaration for symbol, key in self.keys.items()}
        places = {module: place for place, module in enumerate(self.checker.modules)}
        aliases = tuple(
            (place, name, places[used])
            for module, place in places.items()
            for name, used in module.names.items()
            if isinstance(used, Module)
        )
        return Ingredients(declarations, self.checker.overrides, options.engine, self._data_files, tables, aliases)

    def another(self, text: str) -> Module:
        return Checked(parse_model(Source("model", text)), Options(), {}).module

    def portable(self, symbol: Symbol) -> Callable[[], tuple[Evaluator, Symbol]]:
        options, finished, functions = self.interpreter.options, {}, {}
        for used in symbol.all_uses():
            definition, value = used.definition, self.interpreter.value(used)
            if isinstance(definition, Extern):
                functions[used.name] = options.functions[used.name]
            elif definition and definition.is_job:
                finished[self.key(used)] = definition.pack(value)
            elif isinstance(definition, Const) and used.needs_job and not isinstance(value, Object):
                finished[self.key(used)] = value  # It may have called an extern.
        return _Copy(
            self.module.source,
            Options(options.seed, options.engine, functions),
            self.checker.overrides,
            self._texts,
            self.interpreter.readings,
            finished,
            self.key(symbol),
        )


@dataclass(frozen=True)
class _Copy:
    source: Source
    options: Options
    overrides: Mapping[str, tree.Expression]
    texts: RememberedTexts
    readings: Mapping[str, Any]
    finished: Mapping[str, Any]  # the jobs' packed values, by key
    wanted: str

    def __call__(self) -> tuple[Evaluator, Symbol]:
        checked = Checked(parse_model(self.source), self.options, self.overrides, self.texts, self.readings)
        symbols = {key: symbol for symbol, key in checked.keys.items()}
        for key, packed in self.finished.items():
            definition = symbols[key].definition
            assert definition
            checked.interpreter.adopt(symbols[key], definition.unpack(packed, checked.interpreter))
        return checked.interpreter, symbols[self.wanted]
