"""The settings that every block that predicts has."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rulelang.blocks.data.check import DataDefinition
from rulelang.check.scope import Scope
from rulelang.check.settings import Reader, Setting, Settings, choice, constant, only_value
from rulelang.ir import accepts
from rulelang.ir import expressions as ir
from rulelang.ir.declarations import Symbol
from rulelang.ir.types import BadValue
from rulelang.stdlib.data.table import Table
from rulelang.stdlib.learning.preparation import STEPS
from rulelang.support.source import Diagnostic, Span
from rulelang.syntax import tree

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Data:
    """A data block, as a setting at `span` names it."""

    symbol: Symbol
    table: Table
    span: Span


class StrictScope(Scope):
    """A scope that raises its errors, for trying a block with other settings.

    An error belongs to whatever gave them.
    """

    def report(self, diagnostic: Diagnostic) -> None:
        if diagnostic.severity == "error":
            raise BadValue(diagnostic.message, diagnostic.hint)


def data_named(written: tree.Expression, scope: Scope) -> Data | None:
    named = scope.expression(written)
    if ir.has_failed(named):
        scope.give_up()
        return None
    if not (isinstance(named, ir.Global) and isinstance(named.symbol.definition, DataDefinition)):
        raise BadValue(f"`{written.span.text}` is not a data block.", 'Declare one: `data NAME { from: "FILE" }`.')
    return Data(named.symbol, named.symbol.definition.value.table, written.span)


def _format(setting: tree.Entry, scope: Scope) -> int | None:
    version = scope.constant(only_value(setting), accepts.whole_in(1, 10**6), "`format`")
    if version and version > FORMAT_VERSION:
        raise BadValue(
            f"This was saved in format {version}, but {FORMAT_VERSION} is the newest known.", "Update rulelang."
        )
    return version


LEARN: Setting[Data | None] = Setting(
    "learn",
    Reader("a data block", lambda setting, scope: data_named(only_value(setting), scope)),
    None,
    "The rows to learn from. Their columns become the inputs.",
)
PREPARE: Setting[tuple[tree.Expression, ...]] = Setting(
    "prepare",
    Reader(", ".join(f"`{word}`" for word in STEPS), lambda setting, _: setting.values, tuple(STEPS)),
    (),
    "Steps that the inputs go through first, fitted on the training rows alone.",
)
WEIGHT: Setting[tree.Expression | None] = Setting(
    "weight",
    Reader("a formula of the columns, or `balanced`", lambda setting, _: only_value(setting), ("balanced",)),
    None,
    "How much each training row counts. Scores are not weighted by it.",
)
SEED = Setting("seed", constant(accepts.whole_in(0, 2**32 - 1)), 0, "Where the random numbers start.")
BELOW_BASELINE = Setting(
    "below_baseline",
    choice({"error": False, "allowed": True}),
    False,
    "Whether to keep a model that does worse on its own rows than the commonest class, or the mean.",
)
MISSING = Setting(
    "missing",
    choice({"error": False, "allowed": True}),
    False,
    "Whether a written block takes missing inputs. A learned one always does.",
)
FORMAT = Setting("format", Reader("a whole number", _format), FORMAT_VERSION, "The version of the saved form.")

SETTINGS = (LEARN, PREPARE, WEIGHT, SEED, BELOW_BASELINE, MISSING, FORMAT)


def is_learned(settings: Settings) -> bool:
    return LEARN.name in settings.written


def forbid(unwanted: Iterable[Setting[Any]], reason: str, settings: Settings, scope: Scope) -> None:
    for each in unwanted:
        if written := settings.written.get(each.name):
            scope.error(written.span, f"`{each.name}` {reason}.")


def verify_uses(
    of_learned: Iterable[Setting[Any]], of_written: Iterable[Setting[Any]], settings: Settings, scope: Scope
) -> None:
    """Some settings are only for a block that learns, and some only for one that does not."""
    if is_learned(settings):
        forbid(of_written, "is for a written block, and this one has `learn:`", settings, scope)
    else:
        forbid(of_learned, "is for learning, and this block has no `learn:`", settings, scope)
