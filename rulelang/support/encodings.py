"""Turning a file's bytes into text, or refusing where its code page is in doubt."""

import re
from io import BytesIO
from itertools import filterfalse, islice

from rulelang.errors import error_at

_OTHER_SCRIPTS = ("cp1251", "koi8-r", "cp866", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5")
LEAST_CONFIDENCE = 0.08  # chardet's, which a few words of the right script reach
LEAST_LEAD = 3  # times that of the next best
_LETTER = "[A-Za-zÀ-ÖØ-öø-ÿŠšŽžŒœŸ]"
# What Windows-1252 makes of other code pages, and Western text doesn't have.
_NOT_WESTERN = re.compile(
    "|".join(
        (
            "[\ufffdýþðÝÞÐŸˆ¤¨¸]|[¡-¬®¯]{2}[À-ÿ]",
            "(?![äöüßÄÖÜæøåÆØÅ]{3})[À-ÖÙ-öø-ÿ]{3}",  # a run of accents
            f"(?<!{_LETTER})(?!çà|[äöüÄÖÜ]{{2}})(?:[À-ÖÙ-öø-ÿ]{{2}}|[âãçêëìíîïñòõùúûÿ])(?!{_LETTER})",
            f"(?<={_LETTER})(?<![mNn])[¡-¬¯³¶¸-¿\u201aƒ„†‡‰\u2039\u203a\u02dc]{_LETTER}",  # a symbol inside a word
            f"(?<={_LETTER})[\u201a¯]|(?<={_LETTER}{{2}})(?<![mtn])[¹³]|(?<!m)[£¥³¹¯]{_LETTER}{{3}}|£[À-ÿ]",
            "[ìù][a-zà-ÿ]|ñ(?![aeiouáéíóú])|õ(?!e)|ã[a-df-hj-np-rt-y]|è[aiouáí]|ø[íá]|iæ\\b|[a-z][ŠŽŒ]|\\bŒ[^iuIU]",
        )
    )
)


def is_encoding(name: str) -> bool:
    try:
        b"\0\0\0\0".decode(name)
    except (LookupError, ValueError):
        return False
    return True


def decode(content: bytes, name: str, encoding: str | None = None, way_out: str = "Save it as UTF-8.") -> str:
    """Unicode is read as such, whatever `encoding` says, since the file may have been saved again."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        encoding = "utf-16"
    elif 4 * content[:200].count(0) > len(content[:200]):  # the high bytes of plain letters
        encoding = "utf-16-be" if content[:200:2].count(0) > content[1:200:2].count(0) else "utf-16-le"
    else:
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            if not (encoding and "漢".encode(encoding, "ignore")):  # an East Asian line may pass for UTF-8 by chance
                _verify_unmixed(content, name)
            encoding = encoding or _code_page(content, name, way_out)
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        place = f"{name}:{content.count(10, 0, error.start) + 1}"
        raise error_at(place, f"This is not a text file in {encoding}.", way_out) from None


def _code_page(content: bytes, name: str, way_out: str) -> str:
    """Windows-1252 if that gives Western text, or another script if its words leave no doubt."""
    lines = dict.fromkeys(filterfalse(bytes.isascii, BytesIO(content)))
    words = dict.fromkeys(filterfalse(bytes.isascii, re.split(rb"[\s,;]", b"".join(lines))))
    if not (odd := next((word for word in words if _NOT_WESTERN.search(word.decode("cp1252", "replace"))), None)):
        return "cp1252"
    import chardet

    telling = b" ".join(re.findall(rb"[\x80-\xff][@-~\x80-\xff]*", b" ".join(islice(words, 2000))))
    best, *others = chardet.detect_all(
        telling + b"\n\n", ignore_threshold=True, include_encodings=_OTHER_SCRIPTS, no_match_encoding="cp1251"
    )
    needed = max([LEAST_CONFIDENCE, *(LEAST_LEAD * each["confidence"] for each in others)])
    # Other scripts fill whole words with high bytes.
    if best["encoding"] and best["confidence"] >= needed and re.search(rb"[\x80-\xff]{4}", telling):
        return best["encoding"]
    message = f"This file is not in UTF-8, and its code page is in doubt: `{odd[:40].decode('cp1252', 'replace')}`."
    raise error_at(f"{name}:{content.count(10, 0, content.find(odd)) + 1}", message, way_out)


def _verify_unmixed(content: bytes, name: str) -> None:
    """Where only some lines are UTF-8, any one encoding would garble the others."""
    lines = content.splitlines()
    kinds = {line.decode(errors="replace").encode() == line: line for line in filterfalse(bytes.isascii, lines[::-1])}
    if len(kinds) > 1:
        utf8, other = (lines.index(kinds[each]) + 1 for each in (True, False))
        message = f"This file mixes encodings: line {utf8} is UTF-8, but line {other} is not."
        raise error_at(f"{name}:{other}", message, "Retype the odd lines, and save it all as UTF-8.")
