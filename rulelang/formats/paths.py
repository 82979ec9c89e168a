"""The paths in a model that is written to another folder."""

import os
from collections.abc import Collection
from pathlib import Path

from rulelang.check.shipped import PREFIX
from rulelang.formats.splices import parts
from rulelang.ir.declarations import Module
from rulelang.support.source import Span
from rulelang.syntax import tree
from rulelang.syntax.words import write_text


def moved_paths(module: Module, files: Collection[Path], folder: Path, start: Path = Path()) -> dict[Span, str]:
    """Edits that make each path start from `folder`. A text is a path if it follows `use` or names one of `files`.

    `start` was the current folder when the model was read.
    """
    used = {each.path.span for each in module.body.statements if isinstance(each, tree.Use)}
    edits = {}
    for text in parts(module.body):
        if isinstance(text, tree.Text) and not (Path(text.value).is_absolute() or text.value.startswith(PREFIX)):
            path = module.source.locate(text.value)
            if text.span in used or path in files:
                moved = os.path.relpath((start / path.parent).resolve() / path.name, folder.resolve())
                edits[text.span] = write_text(Path(moved).as_posix())
    return edits
