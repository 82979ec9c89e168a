"""The `rulelang` command.

## Inputs and results

- Write an input whose name has a space as `air_heat=25`, and a vector as `flows=[1,1,2]`. For a learned block, `?` is a
  missing value.
- An infinite input is refused. One that is clamped to its range gets a warning.
- `--set` may be repeated. If two params share a name, add the system's, as in `--set smooth.lag=0.2`.
- `--json` prints all the digits. NaN and infinity are `null`.
- The exit status is 0 if all is well, 1 if the model, the data or an `expect` is wrong, 2 for a wrong command, and 130
  after Ctrl-C.
- In a terminal, work that takes over a second shows its progress.

## Writing files

- A file is replaced only when the new one is complete, so a crash or a full disk leaves the old one. It keeps its
  permissions and its symbolic link. A killed run may leave a hidden `.part` file, which the next write removes.
- If standard output is full or closed, the status is 1, but `--save` and `--out` are still written.
- `new` never replaces a file, and `convert` replaces only a `.h` file that rulelang wrote.
- `run --out` refuses a name that promises another format, such as `.model` or `.xlsx`.
- `convert` to another `.model` copies the whole file, and adjusts its paths to the new folder.
- `fmt` skips hidden folders, read-only files and files with a syntax error. It keeps a file's encoding, and gives every
  line the ending that the first one has. It writes the new text only if that reads back as the same model with the same
  comments.
"""

import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from rulelang.cli.check import check
from rulelang.cli.common import reporting_errors
from rulelang.cli.convert import convert
from rulelang.cli.describe import describe
from rulelang.cli.doc import doc
from rulelang.cli.fmt import fmt
from rulelang.cli.lsp import lsp
from rulelang.cli.new import new
from rulelang.cli.plot import plot
from rulelang.cli.run import run
from rulelang.cli.view import view

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"rulelang {version('rulelang')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Run, check and convert fuzzy controllers and other models."""


_COMMANDS: tuple[Callable[..., None], ...] = (run, check, convert, describe, fmt, doc, new, lsp, plot, view)
for _command in _COMMANDS:
    app.command()(reporting_errors(_command))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A name that the terminal lacks must not end the run.
    gc.freeze()  # This process is ours alone, and the collector need not keep searching what the imports made.
    gc.set_threshold(10_000)
    app()
