"""What the commands share: their options, how they end, and how they open a model and find a block."""

import io
import math
import os
import re
import runpy
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from traceback import extract_tb
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec, TextIO

import typer

from rulelang.errors import Error, InputError, ModelError, UnknownName, error_at
from rulelang.formats.images import image_shape, images_for
from rulelang.formats.readers import read_model
from rulelang.ir.blocks import Port
from rulelang.ir.declarations import Options
from rulelang.model import MOST_JOBS, Model
from rulelang.runtime.calls import Block
from rulelang.stdlib.data.labels import folded
from rulelang.support.diagnostics import diagnostics_of
from rulelang.support.files import reporting_failure, source_of, verify_not_read, verify_writable
from rulelang.support.progress import line_cleared
from rulelang.support.source import Diagnostic
from rulelang.support.wording import listing
from rulelang.syntax.parser import parse_expression
from rulelang.syntax.words import normal, read_name

if TYPE_CHECKING:
    from rulelang.formats.tables.request import TableRequest

P = ParamSpec("P")

INTERRUPTED = 130  # the status that shells give for Ctrl-C
_PAIR = re.compile(r"(`(?:[^`]|``)+`|[^=]+)=(.+)", re.DOTALL)

FileArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A model, in any format that can be read.")]
SeedOption = Annotated[int | None, typer.Option("--seed", min=0, metavar="N", help="The seed of every job.")]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a const or param.")]
PythonOption = Annotated[
    Path | None,
    typer.Option("--python", exists=True, dir_okay=False, metavar="FILE", help="Its functions are the externs."),
]
JobsOption = Annotated[
    int, typer.Option("--jobs", min=1, max=MOST_JOBS, metavar="N", help="Processes for costly objectives.")
]
SheetOption = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
HeaderOption = Annotated[str | None, typer.Option(metavar="ROW|none", help="The row that names the columns.")]
DecimalOption = Annotated[str | None, typer.Option(metavar="point|comma", help="The table's decimal mark.")]
DatesOption = Annotated[str | None, typer.Option(metavar="ORDER", help="day_first, month_first or year_first.")]
EncodingOption = Annotated[str | None, typer.Option(metavar="NAME", help="The table's code page, such as cp1250.")]
MissingOption = Annotated[list[str] | None, typer.Option(metavar="CELL", help="One more way to write a missing value.")]


def table_settings(
    sheet: str | None,
    header: str | None,
    decimal: str | None,
    dates: str | None,
    missing: list[str] | None,
    encoding: str | None,
) -> "TableRequest":
    """The options that stand for a data block's settings."""
    from rulelang.formats.tables.dates import ORDERS
    from rulelang.formats.tables.request import TableRequest
    from rulelang.support.encodings import is_encoding

    def chosen(option: str, word: str | None, meanings: dict[str, Any], usage: str = "") -> Any:
        if word is not None and word not in meanings:
            raise typer.BadParameter(f"It must be {usage or listing(meanings, 'or')}.", param_hint=option)
        return meanings.get(word or "")

    if encoding is not None and not is_encoding(encoding):
        raise typer.BadParameter("It must be a code page, such as cp1250.", param_hint="--encoding")
    rows = {"none": 0} | {str(row): row for row in range(201)}
    return TableRequest(
        missing=tuple(missing or ()),
        header=chosen("--header", header, rows, "a row's number up to 200, or `none`"),
        sheet=sheet,
        decimal=chosen("--decimal", decimal, {"point": ".", "comma": ","}),
        dates=chosen("--dates", dates, {order: order for order in ORDERS}),
        warn=tell,
        encoding=encoding,
    )


def tell(*diagnostics: Diagnostic) -> None:
    sys.stdout.flush()  # The two streams then keep their order in one terminal.
    with line_cleared():
        for diagnostic in diagnostics:
            print(diagnostic, file=sys.stderr)


def _replace_closed_streams() -> None:
    """Python has None for them. Reading now finds nothing, and writing fails with the system's own reason."""
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_RDONLY), encoding="utf-8")
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w", encoding="utf-8")


def _flush_stdout() -> None:
    with reporting_failure(Path("<stdout>"), "write"):
        try:
            sys.stdout.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Otherwise each later flush fails too.
            raise


def reporting_errors(command: Callable[P, None]) -> Callable[P, None]:
    """The command, ending in a message and status 1 where it would raise."""

    @wraps(command)
    def guarded(*arguments: P.args, **options: P.kwargs) -> None:
        _replace_closed_streams()
        try:
            try:
                return command(*arguments, **options)
            finally:
                _flush_stdout()
        except (typer.Exit, typer.Abort, typer.BadParameter):
            raise
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            pass  # The reader has all that it wants.
        except Exception as error:  # noqa: BLE001 - users get a message, even for a fault of ours
            tell(*diagnostics_of(error))
        raise typer.Exit(1)

    return guarded


def chosen_block(model: Model, name: str | None) -> Block:
    try:
        block = model.main if name is None else _named(model, name)
    except ModelError:
        raise
    except Error as error:
        message = str(error).replace(". Name one.", ". Name one with `--block`.")
        raise typer.BadParameter(message, param_hint="--block" if name else None) from error
    if not isinstance(block, Block):
        raise typer.BadParameter(f"`{name}` has no inputs and outputs.", param_hint="--block")
    return block


def _named(model: Model, name: str) -> Any:
    """Also a member of a result, such as a formula that a search found."""
    try:
        return model[name]
    except UnknownName:
        if name.partition(".")[0] not in model:
            raise
        return model.evaluate(name)


def verify_not_an_input(output: Path, inputs: Iterable[Path]) -> None:
    """Refuses an output that the run reads, or that can't be written. Call it before the work, which may be long."""
    with bad_usage():
        verify_not_read(output, inputs)
    verify_writable(output)


@contextmanager
def bad_usage(option: str | None = None) -> Iterator[None]:
    """Errors inside are mistakes in the command, and not in the model."""
    try:
        yield
    except ModelError as error:
        first = error.diagnostics[0]
        raise typer.BadParameter(f"{first.place}: {first.message} {first.hint}".strip(), param_hint=option) from error
    except Error as error:
        raise typer.BadParameter(str(error), param_hint=option) from error


class PatientOutput(io.StringIO):
    """Passes text on to a stream. A failure waits for `raise_failure`, so that the files of a run are still written."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream
        self._failure: OSError | None = None

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as failure:
            self._failure = failure
        return len(text)

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure


def open_model(
    file: Path, seed: int | None, settings: Sequence[str] | None, python: Path | None, jobs: int, **others: Any
) -> Model:
    """The model as the shared options ask for it. The others are further fields of `Options`."""
    overrides = {
        name: parse_expression(source_of(text, f"--set {name}")) for name, text in read_pairs(settings or []).items()
    }
    options = Options(seed, functions=_functions(python), jobs=jobs, **others)
    return Model(read_model(file), options, overrides)


def read_pairs(words: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        if not (pair := _PAIR.fullmatch(word.strip())):
            hint = " A table goes after --data." if word.lower().endswith(".csv") else ""
            raise typer.BadParameter(f"Write NAME=VALUE, with no spaces around the `=`, not {word!r}.{hint}")
        name, value = pair[1].strip(), pair[2].strip()
        if read_name(name) in pairs:
            raise typer.BadParameter(f"`{name}` is given twice.")
        pairs[read_name(name)] = value
    return pairs


def call_arguments(ports: Sequence[Port], given: dict[str, str]) -> dict[str, Any]:
    """`image=FILE` stands for all the pixels of a block that reads images."""
    if given.keys() == {"image"} and image_shape(names := [port.name for port in ports]):
        if len(table := images_for(Path(given["image"]), names)) > 1:
            raise InputError("`image` takes one file. For a folder, use `--data`.", ["image"])
        return {name: table[name].values.item() for name in names}
    given = {_input_name(name, ports, given): text for name, text in given.items()}
    numeric = {port.name for port in ports if port.labels is None and not (port.is_text or port.is_date)}
    dates = {port.name for port in ports if port.is_date}
    gaps = {name: math.nan for name, text in given.items() if text == "?" and name in numeric | dates}
    return {
        name: _number(name, text) if name in numeric else text for name, text in given.items() if name not in gaps
    } | gaps


def _input_name(name: str, ports: Sequence[Port], given: dict[str, str]) -> str:
    """A sheet's heading such as `Run hours` may be typed `run_hours`, as in a data block."""
    alike = [port.name for port in ports if folded(port.name) == folded(name)]
    is_alone = sum(folded(each) == folded(name) for each in given) == 1
    return alike[0] if len(alike) == 1 and is_alone else name


def _number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        hint = " Decimals have a point, as in 0.5." if "," in text else ""
        raise InputError(f"The input `{name}` must be a number, but is {text!r}.{hint}", [name]) from None


def _functions(python: Path | None) -> dict[str, Any]:
    if python:
        sys.path.append(str(python.resolve().parent))  # It can then import the files beside it.
    try:
        names = runpy.run_path(str(python)) if python else {}
    except (Exception, SystemExit) as error:
        lines = [f":{each.lineno}" for each in extract_tb(error.__traceback__) if each.filename == str(python)]
        raise error_at(
            "".join([str(python), *lines[-1:]]), f"Running this raised {type(error).__name__}: {error}"
        ) from error
    return {normal(name): value for name, value in names.items() if callable(value)}
