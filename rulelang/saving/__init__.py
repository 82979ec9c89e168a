"""Saves a model as one that needs no data and no training."""

import os
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rulelang.check.checker import Checker
from rulelang.errors import Error, ModelError, error_at
from rulelang.ir.declarations import Expect, Options
from rulelang.ir.edits import Arrays, is_key
from rulelang.ir.types import BadValue
from rulelang.runtime.interpreter.expectations import judge
from rulelang.runtime.interpreter.stored import earlier_file, opened, reading_key
from rulelang.saving.draft import DATA_HINT, Draft, is_inside
from rulelang.sources import Checked
from rulelang.stdlib.limits import LARGEST_SOURCE
from rulelang.support.files import replacing, reporting_failure, source_of, verify_not_read, verify_writable, write_text
from rulelang.support.source import Diagnostic, Span
from rulelang.syntax import tree
from rulelang.syntax.parser import parse


def verify_destination(path: Path, inputs: list[Path]) -> None:
    if path.suffix.lower() != ".model":
        raise Error(f"A saved model's name must end in `.model`, and `{path}` does not.")
    verify_not_read(path, inputs)
    verify_writable(path)


def arrays_path(model: Path) -> Path:
    """`NAME.npz`, or `NAME.model.npz` if that is someone else's file."""
    for path in (model.with_suffix(".npz"), model.with_name(f"{model.name}.npz")):
        if not _is_foreign(path):
            return path
    raise Error(f"`{path}` was not written with a saved model, so it won't be replaced. Choose another name.")


def _is_foreign(path: Path) -> bool:
    if not os.path.exists(path):  # which, unlike `Path.exists`, takes a name that is too long
        return False
    try:
        with opened(path) as archive:
            return not all(map(is_key, archive))
    except BadValue:
        return True


def save(checker: Checker, path: Path, inputs: list[Path], start: Path) -> list[Diagnostic]:
    """Gives warnings of whatever the saved model lacks. `start` was the current folder when the model was read."""
    verify_destination(path, inputs)
    arrays = Arrays(arrays_path(path).name)
    draft = Draft(checker, path.parent, arrays, start=start)
    for each in filter(draft.is_given, draft.kept):
        message = f"Nothing was saved, because the saved model would read `{each.name}` without the table from `data=`."
        raise error_at(each.span, message, DATA_HINT)
    saved = _loaded(draft, path, arrays, checker.evaluator.options)
    draft.verify_built_ins(saved.module)
    _verify_same_files(saved.checker.files, [*inputs, path, path.with_name(arrays.file_name)])
    broken = _broken_expects(draft, saved)
    for command in broken:
        draft.remove(command)
    write_saved(draft.text(), path, arrays)
    others = [each for each in draft.left_out if not any(each is command for command in broken)]
    return [*draft.warnings, *_left_out(others, path), *(_no_longer_holds(each, path) for each in broken)]


def _loaded(draft: Draft, path: Path, arrays: Arrays, options: Options) -> Checked:
    """The draft loses its `show`s and `expect`s of what only training knows. Any other error stops the saving."""
    text = draft.text()
    if len(text.encode()) > LARGEST_SOURCE:
        raise Error(f"The saved model would be too big to read: it may have at most {LARGEST_SOURCE:,} bytes.")
    source = source_of(text, str(path), path)
    body, diagnostics = parse(source)
    readings = {reading_key(source.locate(arrays.file_name), key): each for key, each in arrays.stored.items()}
    try:
        return Checked(
            (source, body, diagnostics), Options(None, options.engine, options.functions), {}, readings=readings
        )
    except ModelError as error:
        places = [each.place for each in error.diagnostics if each.severity == "error" and isinstance(each.place, Span)]
        spans = [each.span for each in body.statements if isinstance(each, tree.Command)]
        pairs = zip(draft.commands, spans, strict=False)
        if not (failed := [command for command, span in pairs if any(is_inside(place, span) for place in places)]):
            raise Error(f"Nothing was saved, because the saved model would not load:\n{error}") from error
    for command in failed:
        draft.remove(command)
    return _loaded(draft, path, arrays, options)


def _verify_same_files(read: list[Path], allowed: list[Path]) -> None:
    """A name that one file declares and another reads can't be moved, and may meet a namesake in the new folder."""
    for stray in sorted(set(map(os.path.realpath, read)) - set(map(os.path.realpath, allowed))):
        hint = "Write each file's name in quotes where it is read."
        raise Error(f"Nothing was saved, because the saved model would read `{stray}`, which this one does not. {hint}")


def _broken_expects(draft: Draft, saved: Checked) -> list[tree.Command]:
    def holds(expect: Expect) -> bool:
        try:
            return judge(expect, saved.interpreter) is None
        except ModelError:
            return False

    pairs = zip(draft.commands, saved.module.commands, strict=True)
    return [
        written for written, each in pairs if isinstance(each, Expect) and draft.is_retuned(written) and not holds(each)
    ]


def _no_longer_holds(expect: tree.Command, path: Path) -> Diagnostic:
    message = f"This `expect` does not hold after tuning, so {path} leaves it out."
    return Diagnostic(expect.span, message, "If it must hold, `require` it in the `tune` block.", "warning")


def _left_out(statements: list[tree.Declaration | tree.Command], path: Path) -> list[Diagnostic]:
    names = [
        f"the `{each.keyword}` on line {each.span.line}" if isinstance(each, tree.Command) else f"`{each.name.text}`"
        for each in statements
    ]
    message = f"Left out, for needing a finished job or its data: {', '.join(names)}."
    return [Diagnostic(str(path), message, severity="warning")] if names else []


def write_saved(text: str, path: Path, arrays: Arrays) -> None:
    """In this order, the old text still opens after a crash at any point."""
    if arrays.stored:
        store = path.with_name(arrays.file_name)
        _set_aside(store, arrays.stored)
        _write_arrays(store, arrays.stored, like=path)
    write_text(path, text)


def _set_aside(store: Path, staying: Container[str]) -> None:
    """Keeps the arrays that are about to be replaced, since a copy of the old model, in any folder, may read them."""
    with suppress(BadValue), opened(store) as archive:  # A missing or damaged file serves no model.
        for key in (each for each in archive if each not in staying):
            array, earlier = archive[key], earlier_file(store, key)
            with reporting_failure(earlier, "write"):
                earlier.parent.mkdir(exist_ok=True)
            _write_arrays(earlier, {key: array}, like=store)


def _write_arrays(path: Path, arrays: Mapping[str, Any], like: Path) -> None:
    with replacing(path, like) as file:
        np.savez(file, **arrays)
