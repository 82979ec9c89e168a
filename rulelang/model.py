"""The driver and the public API: text is parsed, checked into the IR, and interpreted on demand."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from rulelang.backends.kernel import Engine
from rulelang.blocks import KINDS, kind_of
from rulelang.check.checker import Parsed
from rulelang.errors import Error, ModelError, ReadOnly, UnknownName
from rulelang.formats.readers import read_model
from rulelang.ir.blocks import CallableBlock
from rulelang.ir.declarations import Expect, Module, Options, Symbol
from rulelang.ir.sealed import Sealed
from rulelang.runtime.calls import Block
from rulelang.runtime.calls.conversion import as_float
from rulelang.runtime.interpreter.expectations import judge
from rulelang.sources import Checked
from rulelang.stdlib.limits import MOST_TOKENS
from rulelang.support.files import source_of, verify_not_read, verify_writable
from rulelang.support.presentation import Code, Displayed, Grid, Presentation
from rulelang.support.progress import working
from rulelang.support.source import Diagnostic
from rulelang.support.wording import listing, suggestion
from rulelang.syntax import tree
from rulelang.syntax.parser import parse, parse_expression
from rulelang.syntax.words import normal

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from rulelang.saving.extract import Extract

MOST_JOBS = 256


def _warn(diagnostic: Diagnostic) -> None:
    warnings.warn(str(diagnostic), stacklevel=3)


class Model(Sealed, Displayed):
    """A checked model. `model["name"]` is a block to call, or the value of anything else that it declares."""

    def __init__(self, parsed: Parsed, options: Options, overrides: Mapping[str, tree.Expression]) -> None:
        with working(f"checking {parsed[0].name}"):
            self._adopt(Checked(parsed, options, overrides))
        self.seal()

    def _advice(self, name: str) -> str:
        return f'For another value of a constant or a param, load it with `set={{"{name}": ...}}`.'

    def __setitem__(self, name: str, _: object) -> None:
        raise ReadOnly(f"`{name}` can't be assigned: a loaded model is fixed. {self._advice(name)}")

    def _adopt(self, checked: Checked) -> None:
        self._checked, self.interpreter, self._checker = checked, checked.interpreter, checked.checker
        self.module: Module = checked.module
        self.warnings: list[Diagnostic] = self._checker.diagnostics
        self._blocks: dict[CallableBlock, Block] = {}
        self._lock = RLock()
        # The current folder may change before the model is saved.
        self._start = Path() if all(each.is_absolute() for each in self.files) else Path.cwd()
        self._inputs = [self._start / each for each in self.files]
        if checkpoint := self.interpreter.options.checkpoint:
            verify_not_read(checkpoint, self._inputs)
            if not os.path.exists(checkpoint):  # A finished one is only read.
                verify_writable(checkpoint)

    def __repr__(self) -> str:
        return f"<model {self.module.source.name}: {', '.join(self)}>"

    def presentation(self) -> Presentation:
        """From the declarations alone, so that looking at a model starts no job."""
        symbols = {name: self.symbol(name) for name in self}
        rows = [
            (each.keyword, each.type.signature.usage(name) if each.type.signature else name, each.description)
            for name, each in symbols.items()
        ]
        yield Grid(self.module.source.name, ("kind", "name", "description"), rows)
        yield from (Code("", str(each)) for each in self.warnings)

    def __iter__(self) -> Iterator[str]:
        return (name for name, target in self.module.names.items() if isinstance(target, Symbol))

    def __getitem__(self, name: str) -> Any:
        """`name` may start with the alias of a used file, or with a tuning, as `tuned.controller` does."""
        tuning, symbol = self._find(name)
        evaluator = self.interpreter.value(tuning).evaluator if tuning else self.interpreter
        return self._public(evaluator.value(symbol), name)

    def symbol(self, name: str) -> Symbol:
        """The declaration behind any name that `model[name]` takes: for `tuned.controller`, that of `controller`."""
        return self._find(name)[1]

    def _find(self, name: str) -> tuple[Symbol | None, Symbol]:
        """The tuning, if the name is that of a tuned copy, and the symbol."""
        module, name, tuning = self.module, normal(str(name)), None
        while name not in module.names:
            head, _, rest = name.partition(".")
            owner = module.names.get(head)
            if isinstance(owner, Module):
                module, name = owner, rest
            elif owner and (kind := kind_of(owner.keyword)) and kind.holds_copies and not tuning:
                module = next(each for each in self._checker.modules if owner in each.symbols.values())
                name, tuning = rest, owner
            else:
                break
        if not isinstance(symbol := module.names.get(name), Symbol):
            raise UnknownName(
                f"{module.source.name} has nothing called `{name}`. {suggestion(name, module.names, 'It has')}"
            )
        return tuning, symbol

    @property
    def main(self) -> Block:
        """The file's only callable block."""
        own = [symbol for symbol in self.module.symbols.values() if symbol.keyword in KINDS and symbol.type.signature]
        brought = [name for name in self if self.symbol(name).keyword in KINDS and self.symbol(name).type.signature]
        names = [symbol.name for symbol in own] or brought
        if len(names) != 1:
            has = f"several blocks to call: {listing(names)}. Name one" if names else "no block with inputs and outputs"
            raise Error(f"{self.module.source.name} has {has}.")
        block: Block = self[names[0]]
        return block

    @property
    def files(self) -> list[Path]:
        """Those that the model was read from."""
        return self._checker.files

    def evaluate(self, expression: str) -> Any:
        """The value of any expression, such as `"tipper(3, 8) * 2"`."""
        written = parse_expression(source_of(_text(expression, "evaluate"), "expression"))
        with self._lock:
            checked = self._checker.check_expression(written, self.module)
        return self._public(self.interpreter.evaluate(checked), _dotted(written))

    def judge(self, expect: Expect) -> Diagnostic | None:
        return judge(expect, self.interpreter)

    def verify(self) -> None:
        """Check every `expect`, and raise a `ModelError` with those that do not hold."""
        verdicts = [self.judge(command) for command in self.module.commands if isinstance(command, Expect)]
        if any(verdicts):
            raise ModelError(*filter(None, verdicts))

    def save(self, path: str | os.PathLike[str], warn: Callable[[Diagnostic], None] = _warn) -> None:
        """Write a model that needs no data and no training, with any big arrays in an `.npz` beside it.

        `warn` is told of whatever it leaves out, besides finished jobs and their data.
        """
        from rulelang.saving import save

        inputs = [*self._inputs, *filter(None, [self.interpreter.options.checkpoint])]
        with self._lock, working("saving"):
            left_out = save(self._checker, path_of(path, "save"), inputs, self._start)
        for warning in left_out:
            warn(warning)

    def _public(self, value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            return value.copy()  # The model keeps its own.
        if isinstance(value, Sealed):
            value.seal()
        if not isinstance(value, CallableBlock):
            return value
        with self._lock:
            if value not in self._blocks:
                self._blocks[value] = Block(
                    value, self.interpreter.options.engine, origin=cache(partial(self.extract, name))
                )
            return self._blocks[value]

    def extract(self, name: str, members: tuple[str, ...] = ()) -> Extract:
        """A block as source of its own. The name may end in a member, as `species.probabilities` does."""
        from rulelang.saving.extract import extract

        try:
            tuning, symbol = self._find(name)
        except UnknownName:
            owner, _, member = name.rpartition(".")
            if not owner:
                raise
            return self.extract(owner, (member, *members))
        with self._lock:
            return extract(self._checked, symbol, tuning, members)


class Choices(TypedDict, total=False):
    """What `load` and `loads` take by name."""

    seed: int | None
    functions: Mapping[str, Callable[..., Any]] | None  # binds the `extern`s
    data: Mapping[str, Any] | None  # a DataFrame, or a dict of columns, for a `data` block
    engine: Engine
    set: Mapping[str, Any] | None  # other values for constants and parameters
    jobs: int  # processes that score a search's candidates
    executor: Executor | None  # scores them instead
    checkpoint: str | os.PathLike[str] | None  # where searches are saved, and resumed from


def load(path: str | os.PathLike[str], **choices: Unpack[Choices]) -> Model:
    """Read and check a model."""
    return Model(read_model(path_of(path, "load")), _options(choices), _overrides(choices))


def loads(text: str, **choices: Unpack[Choices]) -> Model:
    """As `load`, from text. Paths in it start from the current folder."""
    source = source_of(_text(text, "loads"), "model")
    return Model((source, *parse(source)), _options(choices), _overrides(choices))


def _dotted(written: tree.Expression) -> str:
    """A name with its members, free of backquotes."""
    if isinstance(written, tree.Member):
        return f"{_dotted(written.owner)}.{written.name.text}"
    return written.text if isinstance(written, tree.Name) else written.span.text


def path_of(value: object, taker: str) -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise Error(f"`{taker}` takes the path of a file, not {value!r:.60}.")
    return Path(value)


def _text(value: object, function: str) -> str:
    if not isinstance(value, str):
        raise Error(f"`{function}` takes a `str`, not {value!r:.60}.")
    return value


def _options(choices: Choices) -> Options:
    for name in choices.keys() - Choices.__optional_keys__:
        raise Error(f"There is no option `{name}`. {suggestion(name, Choices.__annotations__, 'There are')}")
    seed, engine, jobs = choices.get("seed"), choices.get("engine", "native"), choices.get("jobs", 1)
    executor, checkpoint = choices.get("executor"), choices.get("checkpoint")
    if engine not in ("native", "numpy"):
        raise Error(f'`engine` must be "native" or "numpy", not {engine!r}.')
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise Error(f"`seed` must be a whole number of 0 or more, not {seed!r}.")
    if not (isinstance(jobs, int | np.integer) and 1 <= jobs <= MOST_JOBS):
        raise Error(f"`jobs` must be a whole number from 1 to {MOST_JOBS}, not {jobs!r}.")
    if executor is not None and (jobs > 1 or not hasattr(executor, "submit")):
        raise Error("`executor` must be a `concurrent.futures` executor, and takes the place of `jobs`.")
    functions = _by_name(choices.get("functions"), "functions", "functions")
    saved = None if checkpoint is None else path_of(checkpoint, "checkpoint").absolute()
    tables = _by_name(choices.get("data"), "data", "tables")
    return Options(seed, engine, functions, int(jobs), executor, saved, tables)


def _by_name(given: object, option: str, things: str) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise Error(f'`{option}` takes {things} by their names in the model, as in `{option}={{"name": ...}}`.')
    return {normal(str(name)): value for name, value in given.items()}


def _overrides(choices: Choices) -> dict[str, tree.Expression]:
    return {name: _written(name, value, 0) for name, value in _by_name(choices.get("set"), "set", "values").items()}


def _written(name: str, value: Any, depth: int) -> tree.Expression:
    match value:
        case bool():
            return tree.Name(str(value).lower())
        case np.generic() if value.dtype.kind in "biufU":
            return _written(name, float(value) if isinstance(value, np.floating) else value.item(), depth)
        case int() | float():
            return tree.Number(as_float(value))
        case str():
            return tree.Text(value)
        case np.ndarray() if value.ndim == 0:
            return _written(name, value[()], depth)
        case Sequence() | np.ndarray() if not isinstance(value, bytes):
            if depth == 2 or max(len(value), getattr(value, "size", 0)) > MOST_TOKENS:
                raise Error(f"`{name}` can be set to a vector or a matrix of at most {MOST_TOKENS:,} elements.")
            items = np.asarray(value) if isinstance(value, np.ndarray) else value  # An `np.matrix` has 2-D rows.
            return tree.Vector(tuple(_written(name, item, depth + 1) for item in items))
        case _ if hasattr(value, "__array__") and not isinstance(value, np.generic):
            return _written(name, np.asarray(value), depth)
    raise Error(f"`{name}` can be set to numbers, truths or labels, not to {value!r:.60}.")
