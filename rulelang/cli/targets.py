"""What `rulelang convert` writes for each format. A format is imported only when it is asked for."""

from pathlib import Path
from typing import Any

from rulelang.cli.common import tell
from rulelang.errors import Error
from rulelang.ir.blocks import CallableBlock
from rulelang.ir.declarations import Symbol
from rulelang.model import Model
from rulelang.support.files import reporting_failure, source_of
from rulelang.syntax.parser import parse
from rulelang.syntax.printer import print_model


def model_text(model: Model, folder: Path) -> str:
    """The model as source, with paths that start from `folder`."""
    from rulelang.formats.paths import moved_paths
    from rulelang.formats.splices import spliced

    source, body = model.module.source, model.module.body
    edits = moved_paths(model.module, model.files, folder)
    return print_model(parse(source_of(spliced(source, edits), source.name))[0] if edits else body)


def fuzzy_text(block: CallableBlock, suffix: str, dialect: str | None) -> str:
    from rulelang.blocks.fuzzy.definition import DeclaredVariable, FuzzyBlock
    from rulelang.formats.fuzzy.export import SystemPlaces
    from rulelang.formats.writers import export

    if not isinstance(block, FuzzyBlock) and "fuzzy" in block.type.name:
        raise Error(f"`{block.name}` is learned. Write it out with `rulelang run --save`, and convert that file.")
    if not isinstance(block, FuzzyBlock):
        hint = "Choose one with `--block`" + ", or add `--plcopen` for a PLC" * (suffix == ".xml")
        raise Error(f"A {suffix} file holds a fuzzy block, and `{block.name}` is not one. {hint}.")
    if block.derivation:
        raise Error(f"A {suffix} file can't hold the `column`s that `{block.name}` computes. Remove them, or write C.")
    declared: dict[str, DeclaredVariable[Any]] = {each.variable.name: each for each in block.definition.inputs}
    declared |= {each.variable.name: each for each in block.definition.outputs}
    variables = {name: each.declaration.name.span for name, each in declared.items()}
    terms = {(name, term): value.span for name, each in declared.items() for term, value in each.terms.items()}
    places = SystemPlaces(variables, terms, [each.span for each in block.definition.rules])
    text, warnings = export(block.name, block.system, places, suffix, dialect)
    tell(*warnings)
    return text


def fmu_contents(block: CallableBlock, symbol: Symbol | None) -> bytes:
    from rulelang.formats.fmu import export

    contents, warnings = export(block, symbol.declaration if symbol else None)
    tell(*warnings)
    return contents


def plc_text(block: CallableBlock, symbol: Symbol | None, plcopen: bool, dialect: str | None) -> str:
    from rulelang.formats.plc import export

    return export(block, symbol, plcopen=plcopen, dialect=dialect)


def arduino_files(block: CallableBlock, folder: Path, self_test: bool, params: bool, integer: bool) -> dict[Path, str]:
    """It makes their folders too."""
    from rulelang.backends.c.printer import FLOAT
    from rulelang.formats.arduino.library import header_name, library
    from rulelang.formats.arduino.sketches import float_wiring, integer_wiring
    from rulelang.formats.c import export
    from rulelang.formats.c.integer import export_integer
    from rulelang.formats.c.interface import CInterface
    from rulelang.formats.c.params import lowered

    if integer:
        code, interface, scales = export_integer(block, header_name(folder), self_test=self_test, arduino=True)
        wiring = integer_wiring(interface, scales)
    else:
        code = export(block, header_name(folder), single=True, self_test=self_test, arduino=True, params=params)
        wiring = float_wiring(CInterface(lowered(block, True) if params else block, FLOAT, arduino=True))
    files, warnings = library(folder, code, wiring, self_test)
    tell(*warnings)
    for path in files:
        with reporting_failure(path, "write"):
            path.parent.mkdir(parents=True, exist_ok=True)
    return files


def c_files(
    block: CallableBlock, target: Path, single: bool, self_test: bool, params: bool, integer: bool
) -> dict[Path, str]:
    from rulelang.formats.c.frame import verify_ours

    verify_ours(
        header := target.with_suffix(".h"), f"The header of `{target.name}` would replace it. Choose another name."
    )
    if integer:
        from rulelang.formats.c.integer import export_integer

        texts = export_integer(block, header.name, self_test=self_test).texts
    else:
        from rulelang.formats.c import export

        texts = export(block, header.name, single=single, self_test=self_test, params=params)
    return {header: texts[".h"], target: texts[".c"]}
