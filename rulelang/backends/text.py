"""What the writers of every language do with plain text."""

from collections.abc import Iterable, Sequence


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def wrapped(texts: Sequence[str], width: int) -> list[str]:
    """A list with commas, on lines that hold equally many of its items."""
    count = max(1, width // (2 + max(map(len, texts), default=0)))
    return ",\n".join(", ".join(texts[start : start + count]) for start in range(0, len(texts), count)).split("\n")


def visible(text: str, hidden: str = "") -> str:
    """Spells out the `hidden` characters, and those that don't print, which could end a line and which XML can't hold."""
    return "".join(each if each.isprintable() and each not in hidden else f"<U+{ord(each):04X}>" for each in text)
