"""Reads the big arrays that a saved model keeps beside it."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from rulelang.ir import accepts
from rulelang.ir.builtins import Functions
from rulelang.ir.edits import is_key
from rulelang.ir.types import ANY, BadValue
from rulelang.ir.values import plain
from rulelang.stdlib.limits import MOST_ELEMENTS
from rulelang.support.wording import suggestion

functions = Functions()


@contextmanager
def opened(file: Path) -> Iterator[Any]:
    from zipfile import BadZipFile
    from zlib import error as zlib_error

    try:
        if file.exists() and not file.is_file():  # opening a pipe would wait for ever
            raise BadValue(f"`{file}` is not a file.")
        with file.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
            yield archive
    except OSError as error:
        hint = "A saved model needs the `.npz` that was written with it."
        raise BadValue(f"Can't read `{file}`: {error.strerror or error}.", hint) from error
    except (BadZipFile, zlib_error, ValueError, EOFError, RuntimeError, MemoryError) as error:
        raise BadValue(f"`{file}` is damaged, or is not an `.npz` of plain arrays.") from error


def reading_key(file: Path, name: str) -> str:
    """The key under which an interpreter keeps what `stored` gave."""
    return f"stored({file}, {name})"


def earlier_file(file: Path, name: str) -> Path:
    """Where an array goes when its model is saved again without it. Copies of the old model find it there."""
    return file.parent / f"{file.stem}.earlier" / f"{name}.npz"


@functions.add(ANY)
def stored(file: Annotated[Path, accepts.PATH], name: Annotated[str, accepts.TEXT]) -> Any:
    """A vector or matrix from an `.npz` file."""
    earlier, is_saved = earlier_file(file, name), is_key(name)
    if is_saved and os.path.isfile(earlier):  # Its name stands for its contents, so any copy of it will do.
        file = earlier
    with opened(file) as archive:
        if f"{name}.npy" not in archive.zip.namelist():
            hint = f"Was it written with another model? An earlier one also needs the folder `{earlier.parent}`."
            raise BadValue(
                f"`{file}` has no array `{name}`.", hint if is_saved else suggestion(name, archive, "It has")
            )
        with archive.zip.open(f"{name}.npy") as member:
            is_first_version = np.lib.format.read_magic(member) == (1, 0)
            read_header = (
                np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
            )
            shape, _, element = read_header(member)
        # An axis of length 0, or an element of no bytes, must not hide the others.
        if math.prod(max(1, length) for length in shape) * max(8, element.itemsize) > 8 * MOST_ELEMENTS:
            raise BadValue(f"`{name}` in `{file}` is too big: an array has at most {MOST_ELEMENTS:,} elements.")
        array = np.asarray(archive[name])
    if array.dtype.kind not in "biufU" or array.ndim > 2:
        raise BadValue(f"`{name}` in `{file}` is not a vector or a matrix.")
    return plain(array.astype(float) if array.dtype.kind in "iuf" else array)
