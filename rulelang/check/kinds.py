"""What a kind of block provides, and the library through which the checker is handed the kinds."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rulelang.check.scope import Scope
from rulelang.check.settings import Setting
from rulelang.ir.builtins import Builtin
from rulelang.ir.declarations import Definition
from rulelang.syntax import tree


@dataclass(frozen=True)
class Kind:
    """`check` reports every error that it can find, and gives a definition whose type is as good as they allow."""

    help: str
    check: Callable[[tree.Declaration, Scope], Definition | None]
    settings: Mapping[str, Sequence[Setting[Any]]]  # by where they stand: "block", "input"...
    functions: Mapping[str, Builtin] = field(default_factory=dict)
    operators: Mapping[str, Mapping[str, type[Any]]] = field(default_factory=dict)  # dataclasses, by setting and word
    is_readable: bool = False  # What it learns is short and holds no rows of the data, so a report prints it.
    listing: str = ""  # A report prints a written block's statements under this title.
    has_weights: bool = False  # A tuning may adjust its `weights`, which are those of its predictor.
    is_unsupervised: bool = False  # It learns with no right answers, so no setting is chosen by cross-validation.
    holds_copies: bool = False  # `NAME.other` is its own copy of the block `other`.
    # Inside an ensemble it declares all its own variables, and this gives its family and its fitted predictor.
    check_member: Callable[[tree.Declaration, Scope], Any] | None = None


@dataclass(frozen=True)
class Library:
    """A kind is loaded when it is first needed, so that a small model starts quickly."""

    core: Mapping[str, Any]
    kinds: Mapping[str, Callable[[], Kind]]
    check: Callable[[Kind, tree.Declaration, Scope], Definition | None]  # a block, with what several kinds share
    _used: dict[str, Kind] = field(default_factory=dict)

    def kind(self, keyword: str) -> Kind:
        if keyword not in self._used:
            self._used[keyword] = self.kinds[keyword]()
        return self._used[keyword]

    def builtin(self, name: str) -> Any | None:
        """A model mostly calls the functions of its own kinds, so those are asked before any other is loaded."""
        tables = self._tables([*self._used, *self.kinds])
        return next((table[name] for table in tables if name in table), None)

    def builtins(self) -> dict[str, Any]:
        return {name: value for table in self._tables(self.kinds) for name, value in table.items()}

    def _tables(self, keywords: Iterable[str]) -> Iterator[Mapping[str, Any]]:
        yield self.core
        for keyword in keywords:
            yield self.kind(keyword).functions
