"""The numbers that a model reads once, when it is checked: those behind its ranges, defaults, clocks and cases.

A compiled loop would not follow them there, though the saved file would. So they can't be tuned,
or moved on the workbench.
"""

from collections.abc import Iterator

from rulelang.ir.declarations import Symbol
from rulelang.syntax import tree

_FOLLOWED = ("copy", "measure", "reference", "actuator", "default")  # the settings that a run evaluates

Fixed = set[tuple[Symbol, str | None]]


def fixed_members(simulation: Symbol) -> Fixed:
    """Each block with the name of its param or variable, or with None if all of it is read."""
    found: Fixed = set()

    def read(user: Symbol, written: tree.Expression) -> None:
        owner, member = (written.owner, written.name.text) if isinstance(written, tree.Member) else (written, None)
        last = owner.name if isinstance(owner, tree.Member) else owner  # A file's alias may come first.
        named = [each for each in user.uses if isinstance(last, tree.Name) and each.name == last.text]
        named += [each for each in user.uses if each.name == member]
        for symbol in named:
            fix(symbol, None if symbol.name == member else member)
        for part in () if named else tree.parts(written):
            read(user, part)

    def fix(symbol: Symbol, member: str | None) -> None:
        if (symbol, member) in found:
            return
        found.add((symbol, member))
        own = list(statements(symbol.declaration))
        declared = [x for x in own if isinstance(x, tree.Declaration) and x.name.text == member]
        for statement in [each for x in declared for each in statements(x)] or own:
            for part in tree.parts(statement):
                read(symbol, part)

    for symbol in (simulation, *simulation.all_uses()):
        if symbol is simulation or not (symbol.definition and symbol.definition.is_job):
            for statement in statements(symbol.declaration):
                for written in _read_once(statement):
                    read(symbol, written)
    return found


def _read_once(statement: tree.Statement) -> Iterator[tree.Expression]:
    if isinstance(statement, tree.Entry) and statement.name.text not in _FOLLOWED:
        yield from statement.values
    elif isinstance(statement, tree.Declaration):
        yield from statement.size or ()
        is_fixed = statement.keyword.text in ("vary", "input")  # An input's value is its default.
        yield from filter(None, [statement.domain, statement.value if is_fixed else None])
    for each in expressions(statement):
        if isinstance(each, tree.Call):
            yield from (x.value for x in each.arguments if x.name and x.name.text == "period")


def statements(whole: tree.Statement) -> Iterator[tree.Statement]:
    """It, and all those inside it."""
    yield whole
    if isinstance(whole, tree.Declaration | tree.Section) and whole.body:
        for each in whole.body.statements:
            yield from statements(each)


def expressions(whole: tree.Statement | tree.Expression) -> Iterator[tree.Expression]:
    """All those inside it, but for those of a body. Each comes before its parts."""
    for each in tree.parts(whole):
        yield each
        yield from expressions(each)
