"""The paths in a model that is written to another folder."""

import os
from collections.abc import Collection
from pathlib import Path

from rulelang.check.shipped import PREFIX
from rulelang.formats.splices import parts
from rulelang.ir.declarations import Module
from rulelang.support.source import Source, Span
from rulelang.syntax import tree
from rulelang.syntax.words import write_text


def moved_paths(module: Module, files: Collection[Path], folder: Path, start: Path = Path()) -> dict[Span, str]:
    """Edits that make each path start from `folder`. A text is a path if it follows `use` or names one of `files`.

    `start` was the current folder when the model was read.
    """
    used = {each.path.span for each in module.body.statements if isinstance(each, tree.Use)}
    edits = {}
    for text in parts(module.body):
        if isinstance(text, tree.Text) and (text.span in used or module.source.locate(text.value) in files):
            edits[text.span] = write_text(moved_path(text.value, module.source, folder, start))
    return edits


def moved_path(written: str, source: Source, folder: Path, start: Path) -> str:
    if Path(written).is_absolute() or written.startswith(PREFIX):
        return written
    path = start / source.locate(written)
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
