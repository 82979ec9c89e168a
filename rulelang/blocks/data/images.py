"""`from: images(...)`, and the function that reads one image."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np

from rulelang.check.scope import Scope
from rulelang.check.settings import word_of
from rulelang.formats.images import FILE, Colour, Size, image_files, read_image, read_images
from rulelang.formats.tables.request import TableRequest
from rulelang.ir import accepts, types
from rulelang.ir.builtins import Functions
from rulelang.ir.types import Accepts, BadValue
from rulelang.stdlib.data.table import Table
from rulelang.stdlib.limits import MOST_COLUMNS
from rulelang.syntax import tree

_USAGE = 'Write `images("FOLDER")`, and if need be `size: [WIDTH, HEIGHT]`, and `colour: grey` or `colour: rgb`.'
_COLOURS: dict[str | None, Colour] = {"grey": "grey", "gray": "grey", "rgb": "rgb"}

functions = Functions()


def _size(value: Any) -> Size | None:
    sides = np.asarray(value)
    if sides.dtype.kind != "f" or sides.shape != (2,) or not ((sides >= 1) & (sides <= MOST_COLUMNS)).all():
        return None
    size = Size(*map(int, sides))
    return size if (sides == size).all() and size.width * size.height <= MOST_COLUMNS else None


_SIZE: Accepts[Size] = Accepts(
    f"`[WIDTH, HEIGHT]` in whole pixels, at most {MOST_COLUMNS:,} in all", accepts.VECTOR.types, _size
)
_COLOUR: Accepts[Colour] = Accepts(
    '"grey" or "rgb"', accepts.TEXT.types, lambda value: _COLOURS.get(value) if isinstance(value, str) else None
)


def images_table(written: tree.Expression, key: str, request: TableRequest, scope: Scope) -> Table | None:
    """Reads the table that `images(...)` or a folder's name stands for.

    What was read is kept, so that a worker needs no disk.
    """
    arguments = written.arguments if isinstance(written, tree.Call) else (tree.Argument(written),)
    options = {each.name.text.replace("color", "colour"): each.value for each in arguments[1:] if each.name}
    if len(arguments) != len(options) + 1 or arguments[0].name or options.keys() - {"size", "colour"}:
        raise BadValue("This is not how a folder of images is named.", _USAGE)
    colour = None
    if (given := options.get("colour")) is not None:
        colour = _COLOURS.get(given.value if isinstance(given, tree.Text) else word_of(given))
        if colour is None:
            raise BadValue(f"`colour` can't be `{given.span.text}`.", "It may be `grey` or `rgb`.")
    name = scope.constant(arguments[0].value, accepts.TEXT, "The folder")
    size = scope.constant(options["size"], _SIZE, "`size`") if "size" in options else None
    if name is None or ("size" in options and size is None):
        return None
    if "\0" in name:
        raise BadValue("No folder can have this name.")
    path, readings = scope.module.source.locate(name), scope.checker.evaluator.readings
    scope.checker.files.append(path)
    key = f"images of {key}"  # The editor keeps a table while its file's date stays, which tells little of a folder.
    if key not in readings:
        try:
            path.stat()
        except OSError as error:
            hint = "A path starts from this file's folder."
            raise BadValue(f"Can't read `{path}`: {error.strerror}.", hint) from None
        files = image_files(path)
        scope.checker.files.extend(files)
        readings[key] = read_images(files, size, colour, FILE in request.columns)
    table: Table = readings[key]
    return table


@functions.add(types.VECTOR)
def image(
    file: Annotated[Path, accepts.PATH],
    size: Annotated[Size | None, _SIZE] = None,
    colour: Annotated[Colour, _COLOUR] = "grey",
) -> Any:
    """The pixels of an image, row after row, from 0 for black to 1 for white."""
    return read_image(file, size, colour).ravel()
