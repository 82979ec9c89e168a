"""What a file declares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from rulelang.backends.kernel import Engine
from rulelang.ir.node import Expression
from rulelang.ir.types import ANY, Type
from rulelang.stdlib.graph import Number
from rulelang.support.source import Source, Span
from rulelang.syntax import tree

if TYPE_CHECKING:
    from concurrent.futures import Executor
    from threading import Event

    from rulelang.stdlib.data.table import Table


@dataclass(frozen=True)
class Options:
    """What the host chooses for a run."""

    seed: int | None = None
    engine: Engine = "native"
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    jobs: int = 1  # processes that score a search's candidates
    executor: Executor | None = None  # scores them instead
    checkpoint: Path | None = None
    data: Mapping[str, Any] = field(default_factory=dict)  # the rows of `data` blocks, by their names
    abandoned: Event | None = None  # once another thread sets it, searches fail at their next generation
    # Between generations, a search tells this the share that is done, a note, and the model with its best if it has
    # one. By raising KeyboardInterrupt, it stops the search as Ctrl-C does.
    progress: Callable[[float, str, Evaluator | None], None] | None = None

    def seed_or(self, written: int) -> int:
        return written if self.seed is None else int(self.seed)


class Ingredients(NamedTuple):
    """All that a job's answer depends on, besides its seed and the host's functions."""

    declarations: Mapping[str, tree.Declaration]  # by their keys
    overrides: Mapping[str, tree.Expression]
    engine: Engine
    files: list[Path]  # of data
    tables: list[str]  # the digests of those that the host gave
    aliases: tuple[tuple[int, str, int], ...] = ()  # each `use ... as`: the user's place, the name, and the used one's


class Sources(Protocol):
    """What a model was made from, as a job sees it."""

    def key(self, symbol: Symbol) -> str:
        """A name that is the symbol's alone, among all the model's files."""

    def ingredients(self) -> Ingredients: ...

    def portable(self, symbol: Symbol) -> Callable[[], tuple[Evaluator, Symbol]]:
        """A function to pickle, which makes the model again in another process."""

    def another(self, text: str) -> Module:
        """This text, checked as a model of its own."""


@dataclass(frozen=True)
class Draw:
    """Which cases simulations run: `count` of one draw, or all, from `start`. `number` and `start` may be traced.

    Draw 0 is the model's own, draw 1 is the fresh one for reports, and the later ones are for training.
    """

    number: Number = 0.0
    count: int | None = None
    start: Number = 0.0


FRESH = Draw(1.0)


class Evaluator(Protocol):
    """The interpreter, as definitions see it."""

    options: Options
    sources: Sources
    draw: Draw
    readings: dict[str, Any]  # what files and the host gave; workers get a copy

    def value(self, symbol: Symbol) -> Any: ...

    def evaluate(self, expression: Expression, names: Mapping[str, Any] | None = None) -> Any: ...


class Definition(ABC):
    """The checked form of a constant, a function or a block."""

    is_job: ClassVar[bool] = False  # slow, or in need of the host: checking must not evaluate it
    is_data: ClassVar[bool] = False  # It holds rows from outside the model.
    is_repeatable: ClassVar[bool] = False  # This job runs anew when what it uses changes, as a simulation does.
    type: Type

    @property
    def is_settled(self) -> bool:
        """Data, and what was searched for or learned, stay as they are when a block that they used changes."""
        return self.is_data or (self.is_job and not self.is_repeatable)

    @property
    def has_cases(self) -> bool:
        """Whether its value depends on the evaluator's `draw`."""
        return False

    @property
    def draws_cases(self) -> bool:
        """Whether a fresh draw has other cases than its own."""
        return False

    @property
    def training_rows(self) -> Table | None:
        return None

    def extent(self, value: Any, name: str) -> tuple[float, float] | None:
        """The least and greatest that this input of its value is known to be, for the axis of a plot."""
        return None

    @abstractmethod
    def evaluate(self, evaluator: Evaluator) -> Any:
        """Its value. This is asked for at most once by each evaluator."""

    def pack(self, value: Any) -> Any:
        """What another process needs, pickled, to have a job's value without running it."""
        return value

    def unpack(self, packed: Any, evaluator: Evaluator) -> Any:
        return packed


@dataclass(eq=False)
class Symbol:
    """A name at the top level of a file. The checker fills in the rest."""

    declaration: tree.Declaration
    definition: Definition | None = None
    uses: set[Symbol] = field(default_factory=set)  # directly
    needs_job: bool = False  # it is one, or uses one
    has_errors: bool = False  # of its own, or in something that it uses
    cost: int = 0  # for what can be called, the operations in one call

    @property
    def name(self) -> str:
        return self.declaration.name.text

    @property
    def span(self) -> Span:
        return self.declaration.name.span

    @property
    def keyword(self) -> str:
        return self.declaration.keyword.text

    @property
    def type(self) -> Type:
        return self.definition.type if self.definition else ANY

    @property
    def is_job(self) -> bool:
        return self.definition is not None and self.definition.is_job

    @property
    def description(self) -> str:
        """The comment directly above it, or else the one on its first line."""
        layout, body = self.declaration.layout, self.declaration.body
        comments = [*takewhile(bool, reversed(layout.above))][::-1] or [(body and body.opening) or layout.beside]
        return " ".join(each.lstrip("# ") for each in comments).strip()

    def all_uses(self) -> list[Symbol]:
        """The symbols that it uses, directly or not, in a fixed order."""
        found: dict[Symbol, None] = {}
        pending = [self]
        while pending:
            fresh = sorted((each for each in pending.pop().uses if each not in found), key=lambda each: each.span.start)
            found |= dict.fromkeys(fresh)
            pending += fresh
        return list(found)


@dataclass(frozen=True)
class Show:
    values: tuple[Expression, ...]


@dataclass(frozen=True)
class Expect:
    claim: Expression
    tolerance: Expression | None


@dataclass(eq=False)
class Module:
    """A checked file."""

    source: Source
    body: tree.Body
    symbols: dict[str, Symbol] = field(default_factory=dict)  # its own, in order
    names: dict[str, Symbol | Module] = field(default_factory=dict)  # also what `use` brought
    commands: list[Show | Expect] = field(default_factory=list)
    doubtful: set[str] = field(default_factory=set)  # names that a statement with a syntax error may declare
    is_partial: bool = False  # a file that it uses could not be read, so any name may be missing

    def reachable(self) -> dict[Symbol, str]:
        """All that the file can name, each by its shortest name. Its own come first."""
        names = {symbol: name for name, symbol in self.symbols.items()}
        pending, seen = [("", self)], {self}
        for prefix, each in pending:
            for name, target in each.names.items():
                if isinstance(target, Symbol):
                    names.setdefault(target, prefix + name)
                elif target not in seen:
                    seen.add(target)
                    pending.append((f"{prefix}{name}.", target))
        return names
