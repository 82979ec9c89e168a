"""The models that ship with the package, which `use "rulelang:pid.model"` reaches from any folder."""

from pathlib import Path

PREFIX = "rulelang:"
FOLDER = Path(__file__).parents[1] / "library"


def shipped() -> dict[str, Path]:
    """The library's files, by the text that names each in a `use`."""
    return {PREFIX + path.name: path for path in sorted(FOLDER.glob("*.model"))}
