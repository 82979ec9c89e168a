"""What a picture is asked to show, and how a kind of block answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import TYPE_CHECKING, Any, Protocol

from rulelang.errors import Error
from rulelang.ir.declarations import Evaluator, Symbol
from rulelang.ir.explanations import Explanation, equations
from rulelang.runtime.calls import Block
from rulelang.stdlib.data.table import Column, Table
from rulelang.support.wording import listing, suggestion

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_CALL = 120  # letters; more would push the answer out of a footnote


class Blocks(Protocol):
    """A model, as drawings see it."""

    @property
    def interpreter(self) -> Evaluator: ...

    def __getitem__(self, name: str) -> Any: ...

    def symbol(self, name: str) -> Symbol: ...


@dataclass(frozen=True)
class Plot:
    """A kind's pictures. Unless a block is named, one of the kind with the highest `priority` is drawn."""

    draw: Callable[[Request], Figure]
    priority: int
    draw_over: Callable[[Request], Figure] | None = None  # This one is over chosen inputs or columns.
    shows_call: bool = False  # `draw` takes values of the inputs.
    holds_inputs: bool = False  # `draw_over` takes them.
    takes_more_names: bool = False  # `draw_over` takes more than two.

    def accepts(self, has_inputs: bool, is_over: bool) -> bool:
        if is_over:
            return self.draw_over is not None and (self.holds_inputs or not has_inputs)
        return self.shows_call or not has_inputs

    def priority_of(self, symbol: Symbol) -> int:
        return self.priority


@dataclass(frozen=True)
class Request:
    """A block. `over` names what goes along the axes, and `inputs` are values as a call takes them."""

    model: Blocks
    name: str
    inputs: Mapping[str, Any]
    over: tuple[str, ...]

    @property
    def symbol(self) -> Symbol:
        return self.model.symbol(self.name)

    @property
    def definition(self) -> Any:
        return self.symbol.definition

    @property
    def value(self) -> Any:
        found = self.model[self.name]
        return found.value if isinstance(found, Block) else found

    @property
    def is_raw(self) -> bool:
        """Whether its names are those that `run` takes, of a block that computes inputs from them.

        Otherwise the picture is of the block's `core`, which takes the computed inputs as given.
        """
        block, names = self.model[self.name], {*self.inputs, *self.over}
        if not (isinstance(block, Block) and (derivation := block.value.derivation)):
            return False
        computed = [each for each in block.core.inputs if each not in block.inputs]
        only_raw = [each for each in block.inputs if each in names and each not in block.core.inputs]
        if only_raw and derivation.initial_state:
            raise Error(
                f"`{self.name}` looks at earlier rows, which a picture lacks. "
                f"In place of {listing(only_raw)}, name what it computes: {listing(computed)}."
            )
        if only_raw and (named := [each for each in computed if each in names]):
            raise Error(
                f"Name the inputs that `{self.name}` takes, such as `{only_raw[0]}`, "
                f"or those that it computes, such as `{named[0]}`, but not both."
            )
        if derivation.initial_state or names.intersection(computed):
            return False
        return not (names.issubset(block.core.inputs) and names.isdisjoint(derivation.raw))

    @property
    def block(self) -> Block:
        """The block that takes its names."""
        block: Block = self.model[self.name]
        return block if self.is_raw else block.core

    def explained(self) -> tuple[Explanation, str]:
        """How the block answers its inputs, and a few words that name those and the result."""
        found = self.block.explain(**self.inputs)
        values = {**found.inputs, **found.reasons.details.get("computed", {})}
        dates = [each.name for each in (*self.block.input_ports, *self.block.core.input_ports) if each.is_date]
        given = shorten(", ".join(equations(values, dates=dates)), LONGEST_CALL, placeholder=" …")
        if found.error:
            return found, f"{given}, which has no answer: {found.error.rstrip('.')}"
        return found, f"{given}, which gives {', '.join(equations(found.outputs))}"

    @property
    def rows(self) -> Table | None:
        """The rows that it learns from."""
        return self.symbol.definition.training_rows if self.symbol.definition else None

    def chosen(self, names: Sequence[str], columns: Sequence[Column]) -> list[Column]:
        known = {each.name: each for each in columns if each.scale != "text"}
        for name in names:
            if name not in known:
                raise Error(f"`{self.name}` has no `{name}` to plot. {suggestion(name, known, 'It has')}")
        return [known[name] for name in names]
