"""`rulelang fmt`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from rulelang.cli.common import tell
from rulelang.errors import ModelError, error_at
from rulelang.support.files import read_source, replacing, reporting_failure, stored_form
from rulelang.support.progress import working
from rulelang.support.source import Diagnostic, Source
from rulelang.syntax.formatter import tidy_text


def fmt(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Models, or folders of them.")],
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and fail if a file would change.")] = False,
) -> None:
    """Tidy the layout of these files, in place."""
    has_failed = False
    for given in files:
        models = _models_in(given) if given.is_dir() else [given]
        if not models:
            tell(Diagnostic(str(given), "This folder has no `.model` files."))
            has_failed = True
        for file in models:
            try:
                if _format(file, is_trial=check):
                    print(f"{file}: {'would be formatted' if check else 'formatted'}")
                    has_failed |= check
            except ModelError as error:
                tell(*error.diagnostics)
                has_failed = True
    raise typer.Exit(int(has_failed))


def _models_in(folder: Path) -> list[Path]:
    """Hidden folders, such as `.venv`, hold other people's files."""
    found = (each for each in folder.rglob("*") if each.suffix.lower() == ".model" and each.is_file())
    return sorted(each for each in found if not any(part.startswith(".") for part in each.relative_to(folder).parts))


def _format(file: Path, is_trial: bool) -> bool:
    """Whether the file was untidy."""
    if file.suffix.lower() != ".model":
        hint = "`rulelang convert` makes one from another format."
        raise error_at(str(file), "Only a `.model` file can be formatted.", hint)
    source = read_source(file)
    with working(f"formatting {file.name}"):
        tidy = tidy_text(source)
    if tidy == source.text:
        return False
    with reporting_failure(file, "read"):
        content = _encoded_like(tidy, source, file.read_bytes())
    if not is_trial:
        with replacing(file) as draft:
            draft.write(content)
    return True


def _encoded_like(text: str, source: Source, original: bytes) -> bytes:
    """The text with the original's encoding, its mark, and the ending of its first line."""
    if stored := stored_form(source, original):
        mark = "\ufeff" * stored.text.startswith("\ufeff")
        with suppress(UnicodeEncodeError):
            return (mark + text.replace("\n", stored.line_end)).encode(stored.encoding)
    if source.path and read_source(source.path).text != source.text:
        raise error_at(source.name, "This file changed while it was being formatted, so it is left as it is.")
    raise error_at(source.name, "This file's encoding can't be kept.", "Save it as UTF-8.")
