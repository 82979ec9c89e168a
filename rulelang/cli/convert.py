"""`rulelang convert`."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rulelang.cli.common import chosen_block, tell, verify_not_an_input
from rulelang.cli.targets import arduino_files, c_files, fmu_contents, fuzzy_text, model_text, plc_text
from rulelang.formats.readers import FOREIGN
from rulelang.ir.declarations import Symbol
from rulelang.ir.edits import Rewriting
from rulelang.model import Model, load
from rulelang.runtime.interpreter.adjusted import affected
from rulelang.support.files import replacing
from rulelang.support.progress import working
from rulelang.support.source import Diagnostic
from rulelang.support.wording import listing

FUZZY = tuple(FOREIGN)
SUFFIXES = (".model", *FUZZY, ".c", ".st", ".fmu")


class Dialect(StrEnum):
    IEC = "iec"
    JFUZZYLOGIC = "jfuzzylogic"
    FUZZYLITE = "fuzzylite"
    PYFUZZYLITE = "pyfuzzylite"
    MATLAB = "matlab"
    OCTAVE = "octave"
    BEREMIZ = "beremiz"

    @property
    def suffixes(self) -> tuple[str, ...]:
        own = {"fuzzylite": (".fcl", ".fll"), "pyfuzzylite": (".fll",), "matlab": (".fis",), "octave": (".fis",)}
        return own.get(self, (".xml",) if self is Dialect.BEREMIZ else (".fcl",))


def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A .model, .fis, .fcl, .fll or FML file.")],
    target: Annotated[
        Path, typer.Argument(metavar="OUT", help="The .model, .fis, .fcl, .fll, .xml, .c, .st or .fmu file to write.")
    ],
    block: Annotated[str | None, typer.Option(metavar="NAME", help="The block to write, if there are several.")] = None,
    dialect: Annotated[
        Dialect | None, typer.Option(help="The program that will read a .fis, .fcl, .fll or PLCopen file.")
    ] = None,
    single: Annotated[bool, typer.Option("--float", help="Write C in single precision.")] = False,
    integer: Annotated[bool, typer.Option("--integer", help="Write C with no floating point.")] = False,
    self_test: Annotated[bool, typer.Option("--self-test", help="Also write a C `main` that checks answers.")] = False,
    params: Annotated[bool, typer.Option("--params", help="Write C whose params can change while it runs.")] = False,
    plcopen: Annotated[bool, typer.Option("--plcopen", help="Write .xml as PLCopen XML, and not as FML.")] = False,
    arduino: Annotated[bool, typer.Option("--arduino", help="Write the folder OUT as an Arduino library.")] = False,
) -> None:
    """Write a model in another format, chosen by the extension of OUT."""
    suffix = ".c" if arduino else target.suffix.lower()
    if arduino and not target.is_dir() and (target.exists() or target.suffix.lower() in (*SUFFIXES, ".ino", ".zip")):
        raise typer.BadParameter("With --arduino it names a folder, such as `Heater`.", param_hint="OUT")
    if suffix not in SUFFIXES:
        raise typer.BadParameter(f"Its name must end in {listing(SUFFIXES, 'or')}.", param_hint="OUT")
    for option, is_given, suffixes in (
        ("--block", block is not None, SUFFIXES[1:]),
        ("--dialect", dialect is not None, dialect.suffixes if dialect else ()),
        ("--float", single, (".c",)),
        ("--params", params, (".c",)),
        ("--integer", integer, (".c",)),
        ("--plcopen", plcopen, (".xml",)),
        ("--self-test", self_test, (".c",)),
    ):
        if is_given and suffix not in suffixes:
            raise typer.BadParameter(f"It is only for writing {listing(suffixes, 'or')}.", param_hint=option)
    if integer and (single or params):
        raise typer.BadParameter("It can't go with --float or --params.", param_hint="--integer")
    if dialect is Dialect.BEREMIZ and not plcopen:
        raise typer.BadParameter("It is only for PLCopen XML. Add --plcopen.", param_hint="--dialect")
    model = load(source)
    if not arduino:
        verify_not_an_input(target, model.files)
    tell(*model.warnings)
    files: Mapping[Path, str | bytes]
    with working(f"writing {target.name}"):
        if suffix == ".model":
            files = {target: model_text(model, target.parent)}
        else:
            name = block or _only_candidate(model, ".st" if plcopen else suffix)
            chosen = chosen_block(model, name).value
            # A tuned copy has none, since the text of its declaration shows other numbers.
            names = model.module.reachable()
            symbol = {each: it for it, each in names.items()}.get(name or chosen.name)
            if suffix == ".st" or plcopen:
                files = {target: plc_text(chosen, symbol, plcopen, dialect)}
            elif suffix in FUZZY:
                files = {target: fuzzy_text(chosen, suffix, dialect and dialect.value)}
            elif suffix == ".fmu":
                files = {target: fmu_contents(chosen, symbol)}
            elif arduino:
                files = arduino_files(chosen, target, self_test, params, integer)
            else:
                files = c_files(chosen, target, single, self_test, params, integer)
            tell(*_not_tuned(symbol, names) if symbol else ())
    for path in files:
        verify_not_an_input(path, model.files)
    with ExitStack() as drafts:  # all are written before any is replaced, and a .c, which checks its header, goes first
        for path, text in files.items():
            draft = drafts.enter_context(replacing(path))
            draft.write(text.encode() if isinstance(text, str) else text)
            draft.flush()


def _only_candidate(model: Model, suffix: str) -> str | None:
    """The one fuzzy block, for a format that holds nothing else. None leaves the choice to the usual rule."""
    fuzzy = [name for name in model if model.symbol(name).keyword == "fuzzy"]
    return fuzzy[0] if suffix in FUZZY and len(fuzzy) == 1 else None


def _not_tuned(block: Symbol, names: Mapping[Symbol, str]) -> Iterator[Diagnostic]:
    """It is easy to ship the numbers that tuning started from."""
    for job, job_name in names.items():
        if isinstance(job.definition, Rewriting) and affected([block], job.definition.alters):
            message = f"`{names[block]}` is written as it was before `{job_name}` tuned it."
            # After a tuning's name, a block is called as it is in the tuning's own file.
            copy = f"{job_name}.{names[block].removeprefix(job_name.removesuffix(job.name))}"
            hint = (
                f"For the tuned one, add `--block {copy}`, or convert what `run {job.span.source.name} --save` writes."
            )
            yield Diagnostic(job.span, message, hint, "warning")
