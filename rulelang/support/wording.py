"""Small pieces of English that messages share."""

from bisect import bisect
from collections.abc import Iterable

MOST_LISTED = 12
MOST_COMPARED = 500


def listing(words: Iterable[str], joint: str = "and") -> str:
    """Joins words as in "`a`, `b` and `c`"."""
    quoted = [f"`{word}`" for word in words]
    if len(quoted) > MOST_LISTED + 1:
        quoted[MOST_LISTED:] = [f"{len(quoted) - MOST_LISTED} more"]
    return f"{', '.join(quoted[:-1])} {joint} {quoted[-1]}" if len(quoted) > 1 else "".join(quoted)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that this one is probably a slip for."""
    from difflib import get_close_matches

    by_folded = {each.casefold(): each for each in known}
    word, words = word.casefold()[:100], sorted(by_folded)
    # Comparing is slow, so among very many, only the word's neighbours in the alphabet are tried.
    first = max(0, min(bisect(words, word) - MOST_COMPARED // 2, len(words) - MOST_COMPARED))
    matches = get_close_matches(word, words[first : first + MOST_COMPARED], n=1, cutoff=0.66)
    return by_folded[matches[0]] if matches else None


def suggestion(word: str, known: Iterable[str], introduction: str = "") -> str:
    """A hint with the closest known word, or else, given an introduction such as "Its terms are", all of them."""
    known = list(known)
    if match := closest(word, known):
        return f"Did you mean `{match}`?"
    return f"{introduction} {listing(known)}." if introduction and known else ""


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value) + 0.0).removesuffix(".0")
