"""`rulelang doc`."""

from typing import Annotated

import typer

from rulelang.blocks import KINDS, folder_of
from rulelang.check.elsewhere import value_hint, word_hint
from rulelang.support.presentation import aligned
from rulelang.support.wording import suggestion


def _names() -> list[str]:
    from rulelang.report.reference.entries import entries

    return sorted(filter(str.isidentifier, entries()))


def doc(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="NAME", help="Without it, the kinds are listed.", autocompletion=_names, show_default=False
        ),
    ] = None,
) -> None:
    """Explain a kind of block, a setting, a function or any other word of the language."""
    from rulelang.report.reference.entries import entries, notes

    if name is None:
        print("\n".join(aligned([(keyword, load().help) for keyword, load in KINDS.items()], texts=2)))
        return
    known = entries()
    found = known.get(name) or known.get(name.partition("(")[0].strip(" :.`").rpartition(".")[2].lower())
    if not found:
        hint = (
            value_hint(name) or word_hint(name, known) or suggestion(name, known) or "`rulelang doc` lists the kinds."
        )
        raise typer.BadParameter(f"The language has no word `{name}`. {hint}", param_hint="NAME")
    if name.lower() in KINDS:
        found = [*found, notes(folder_of(name.lower()))]
    print("\n\n".join(filter(None, found)))
