"""What the writers of every language do with plain text."""

from collections.abc import Iterable


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def visible(text: str, hidden: str = "") -> str:
    """Spells out the `hidden` characters, and those that don't print, which could end a line and which XML can't hold."""
    return "".join(each if each.isprintable() and each not in hidden else f"<U+{ord(each):04X}>" for each in text)
