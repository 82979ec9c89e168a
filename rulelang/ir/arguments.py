"""Matching a call's arguments to parameters, for the checker and the interpreter alike."""

from collections.abc import Sequence

from rulelang.ir.types import REQUIRED, BadValue, Parameter, Signature
from rulelang.support.wording import counted, listing, suggestion


def match_arguments(
    function: str, signature: Signature, names: Sequence[str | None]
) -> list[tuple[Parameter, int | None]]:
    """Each parameter, in order, with the position of its argument, or None to take its default."""
    if len(names) == len(signature.parameters) and signature.positional is None and not any(names):
        return [(parameter, position) for position, parameter in enumerate(signature.parameters)]
    parameters, usage = signature.parameters, f"Write `{signature.usage(function)}`."
    known = [parameter.name for parameter in parameters]
    unnamed = parameters[: signature.positional]
    positions: dict[str, int] = {}
    further: list[int] = []
    for position, name in enumerate(names):
        if name is None and position and names[position - 1] is not None:
            raise BadValue("Arguments without names must come before those with names.")
        if name is None and position >= len(unnamed):
            if position < len(parameters) and parameters[position].default is REQUIRED:
                raise BadValue(f"`{function}` takes `{known[position]}` only by name.", usage)
            if not signature.is_variadic:
                most = "at most " * any(parameter.default is not REQUIRED for parameter in unnamed)
                raise BadValue(
                    f"`{function}` takes {most}{counted(len(unnamed), 'value')}, but has {len(names)}.", usage
                )
            further.append(position)
            continue
        name = known[position] if name is None else name
        if name not in known:
            raise BadValue(f"`{function}` takes nothing called `{name}`.", suggestion(name, known) or usage)
        if positions.setdefault(name, position) != position:
            raise BadValue(f"`{name}` is given twice.", usage)
    if missing := [each.name for each in parameters if each.default is REQUIRED and each.name not in positions]:
        raise BadValue(f"`{function}` needs a value for {listing(missing)}.", usage)
    matched = [(each, positions.get(each.name)) for each in parameters]
    return [*matched[: len(unnamed)], *((unnamed[-1], each) for each in further), *matched[len(unnamed) :]]
