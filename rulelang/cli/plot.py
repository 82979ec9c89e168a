"""`rulelang plot`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from rulelang.cli.calls import block_arguments
from rulelang.cli.common import (
    FileArgument,
    JobsOption,
    PythonOption,
    SeedOption,
    SetOption,
    open_model,
    read_pairs,
    tell,
    verify_not_an_input,
)
from rulelang.runtime.calls import Block, Port
from rulelang.support.files import replacing
from rulelang.support.progress import working
from rulelang.support.source import Diagnostic
from rulelang.syntax.words import read_name

_NAME = re.compile(r"\s*`(?:[^`]|``)+`|[^,]+")


def _ports(block: Block) -> list[Port]:
    """The inputs that `run` takes, and those that the block computes from them."""
    return [*block.input_ports, *(each for each in block.core.input_ports if each.name not in block.inputs)]


def plot(
    file: FileArgument,
    out: Annotated[Path, typer.Option(metavar="OUT.png", help="The picture to write: .png, .svg or .pdf.")],
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME=VALUE]...", help="Show this call; with --over, hold these inputs."),
    ] = None,
    block: Annotated[str | None, typer.Option(metavar="NAME", help="The block to draw.")] = None,
    over: Annotated[str | None, typer.Option(metavar="A,B", help="The inputs or columns along the axes.")] = None,
    seed: SeedOption = None,
    settings: SetOption = None,
    python: PythonOption = None,
    jobs: JobsOption = 1,
) -> None:
    """Draw a block, or how it answers one call."""
    if (suffix := out.suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise typer.BadParameter("The picture's name must end in .png, .svg or .pdf.", param_hint="--out")
    given = read_pairs(inputs or [])
    axes = [read_name(each.strip()) for each in _NAME.findall(over or "") if each.strip()]
    model = open_model(file, seed, settings, python, jobs)
    tell(*model.warnings)
    verify_not_an_input(out, [file, *model.files, *filter(None, [python])])

    from rulelang.report.plots import chosen_name, figure, write_picture

    name = chosen_name(model, block, list(given), axes)
    with working(f"drawing {out.name}"):
        picture = figure(model, name, block_arguments(_ports(model[name]), given) if given else None, axes)
        with replacing(out) as stream:
            lacking = write_picture(picture, stream, suffix[1:])
    if lacking:
        letters = lacking[:10] + "…" * (len(lacking) > 10)
        tell(Diagnostic(str(out), f"No installed font has {letters}.", "Install one, or write an .svg.", "warning"))
