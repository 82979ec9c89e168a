"""Plain words for a token that the grammar can't take, or would take in a way that the author hardly meant."""

import re
from collections.abc import Sequence

from rulelang.support.source import Diagnostic, Span
from rulelang.support.wording import closest
from rulelang.syntax.layout import CLOSERS, ENDS_A_VALUE, Token
from rulelang.syntax.words import RESERVED, keyword

_RANGE = "A range has two dots: `0..10`."
_INSTEAD_OF = {
    "%": "A comment starts with `#`; a remainder is `mod(a, b)`.",
    "&": "Write `and`.",
    "|": "Write `or`. In a table, end each row with `|`, and put a cell that has `#`, `;` or a quote in quotes.",
    "!": "Write `not`.",
    "~": "Write `not`, or `!=`.",
    '"': "The quotes must close on the same line.",
    "`": "The backquotes must close on the same line.",
    **dict.fromkeys("“”„‘’", 'Write text in straight quotes: "so".'),
    **dict.fromkeys("−–—", "Write a plain `-`."),
    **dict.fromkeys("×·", "Write `*`."),
    "…": _RANGE,
    "≤": "Write `<=`.",
    "≥": "Write `>=`.",
    "≠": "Write `!=`.",
}
_VALUES = ("NAME", "NUMBER", "STRING")
_MAY_MISLEAD = {"SIGN", "COMMA", *CLOSERS, *CLOSERS.values()}
_ONE_NUMBER = re.compile(r"(0|[1-9][0-9]*),0[0-9][0-9.]*")  # nobody writes the second of two numbers so
_STARTS_A_RANGE = re.compile(r"^NAME NAME IN LSQB (SIGN )?NUMBER$")
_WEIGHT = re.compile(r"\(([0-9.]+)\)")
_COMMAS = "Put commas between values, as in `[[1, 2], [3, 4]]`."


def ambiguity(tokens: Sequence[Token]) -> Diagnostic | None:
    """In a statement that parses: `0...5` would be `0..0.5`, MATLAB's `[1 -2]` `[-1]`, and `[1,000]` `[1, 0]`."""
    are_lists = [False]  # for each open bracket
    for last, token, following in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token.type not in _MAY_MISLEAD and token.text != "..":
            continue
        touches_following = token.end == following.start
        stands_apart = last.type in ENDS_A_VALUE and last.end < token.start
        if token.type == "LSQB" and last.type == "RSQB" and are_lists[-1] and stands_apart:
            return Diagnostic(token.span, "A comma is missing before this row.", _COMMAS)
        if token.type in CLOSERS:
            are_lists.append(token.type != "LPAR" and last.type not in ENDS_A_VALUE)
        elif token.type in CLOSERS.values():
            are_lists = are_lists[:-1] or [False]
        elif token.text == ".." and touches_following and following.text.startswith("."):
            hint = f"{_RANGE} Write a fraction with its zero, as in `0..0.5`."
            return Diagnostic(token.span.to(following.span), "Three dots can be read in two ways.", hint)
        elif token.type == "SIGN" and are_lists[-1] and stands_apart and touches_following:
            hint = "For a new item, put a comma before it. For arithmetic, put a space after it."
            return Diagnostic(token.span, f"This `{token.text}` can be read in two ways.", hint)
        elif token.type == "COMMA" and last.type == following.type == "NUMBER" and following.text.startswith("0"):
            whole = last.span.to(following.span)
            if _ONE_NUMBER.fullmatch(whole.text):
                hint = (
                    "Decimals have a point, and thousands no separator. For two numbers, put a space after the comma."
                )
                return Diagnostic(whole, f"`{whole.text}` can be read in two ways.", hint)
    return None


def explain(before: Sequence[Token], token: Token, expected: set[str]) -> Diagnostic:
    """`before` are the statement's tokens that were taken, and `expected` the types that could have come next."""
    if token.type == "STRAY":
        hint = _INSTEAD_OF.get(token.text, "A name with such a character goes in backquotes.")
        if token.text == "%" and before and before[-1].type == "NUMBER" and before[-1].end == token.start:
            hint = f"Write a percentage as a fraction, `{before[-1].text} / 100`. {hint}"
        shown = f"`{token.text}`" if token.text.isprintable() else f"The character U+{ord(token.text):04X}"
        return Diagnostic(token.span, f"{shown} has no meaning here.", hint)
    if not before:
        hint = "To go on from the line above, end that line with the operator." if token.type == "TIMES" else ""
        return Diagnostic(token.span, f"A statement can't start with `{token.text}`.", hint)
    at_end = token.type == "$END"
    place = Span(token.source, before[-1].end, before[-1].end) if at_end else token.span
    message, hint = _reason(before, token, expected)
    return Diagnostic(place, message, _comprehension_hint(before, token) or _matlab_hint(before, token) or hint)


def _comprehension_hint(before: Sequence[Token], token: Token) -> str:
    """For a mistake in the brackets that hold a `for`, or in a statement that starts as a loop would."""
    words: list[list[str]] = [[]]  # of the statement, and of each open bracket
    for each in before:
        if each.type in CLOSERS:
            words.append([])
        elif each.type in CLOSERS.values():
            words.pop()
        else:
            words[-1].append(each.text.lower())
    if "for" in words[-1] and token.type == "IF":
        return "A comprehension leaves nothing out. Choose each value instead: `[if v > 0 then v else 0 for v in x]`."
    if "for" in words[-1] and token.type == "_FOR":
        return "Each `for` has its own brackets: `[[i * j for j in x] for i in y]`."
    if "for" in [*words[-1], token.text.lower()]:
        return "A comprehension is `[VALUE for NAME in VECTOR]`, with one name, in square brackets of its own."
    return ""


def _matlab_hint(before: Sequence[Token], token: Token) -> str:
    """For a statement that MATLAB, or its rule editor, would have written so."""
    first, last = before[0], before[-1]
    words = [each.text for each in before]
    rest = token.source.text[token.start : token.start + 200].partition("\n")[0]
    if token.text == "end" or words == ["end"]:
        return "A block ends with `}`, and an `if` needs no `end`."
    if token.text == "elseif":
        return "Write `else if`."
    if rest.startswith("|") and first.type != "ROW" and last.type in ENDS_A_VALUE:
        return "Write `or`."
    if last.text.endswith(".") and token.text in ("*", "/", "^"):
        return f"Write `{token.text}`, which works element by element."
    if rest.strip() == "...":
        return "A line that ends with an operator or a comma goes on by itself."
    if (last.type, token.type) == ("QUOTE", "QUOTE"):
        return "A second derivative takes two states: `x' = v` and `v' = ...`."
    if token.type == "EQUAL" and words[1:] == ["/", "dt"] and len(first.text) > 1 and first.text[0] == "d":
        return f"A derivative is written `{first.text[1:]}' = ...`."
    if token.type == "COLON" and last.type == "NUMBER" and words[1:2] == [":"] and len(words) <= 4:
        return _RANGE + " The time between samples is `step:`." * (first.text == "time")
    if "=>" in rest and first.type == "NAME":
        return "A rule is written `if x is low then y is high`."
    if first.type == "IF" and (weight := _WEIGHT.match(rest)):
        return f"A rule's weight is written `with {weight[1]}`."
    if first.type == "IF" and token.type == "$END" and not {"is", "then"} & set(map(keyword, words)):
        return "An `if` gives a value, as in `y = if x > 0 then 1 else 0`. A rule is `if x is low then y is high`."
    return ""


def _reason(before: Sequence[Token], token: Token, expected: set[str]) -> tuple[str, str]:
    first, last = before[0], before[-1]
    types = [each.type for each in before]
    found = "the end of the statement" if token.type == "$END" else f"`{token.text}`"
    depth = types.count("LPAR") + types.count("LSQB") - types.count("RPAR") - types.count("RSQB")

    for word in (first, token, last):
        if word.type == "NAME" and word.text.lower() in RESERVED:
            spellings = f"`{word.text.lower()}` or `{word.text.upper()}`"
            return f"`{word.text}` is read as a name here.", f"The keyword is spelled {spellings}."
    if token.type == "QUOTE" and "NAME" in expected:
        return f"Expected a value, but found {found}.", 'Write text in double quotes: "so".'
    if token.type == "EQUAL" and last.type in (*_VALUES, "RPAR", "RSQB"):
        if depth and last.type == "NAME" and types[-2] in ("LPAR", "COMMA"):
            return (
                "`=` can't stand inside brackets.",
                f"Name an argument with a colon, `{last.text}: ...`; compare with `==`.",
            )
        return "`=` defines a name, and can't stand here.", "Compare with `==`, or in a rule with `is`."
    if token.type == last.type == "TIMES":
        return f"`{last.text}{token.text}` is not an operator.", "A power is `^`, and a comment starts with `#`."
    if (last.text, token.text) == ("<", ">"):
        return "`<>` is not an operator.", "Write `!=`."
    if last.start == last.end:  # The text is only an expression, and the parser put a `show` before it.
        return f"Expected a value, but found {found}.", ""
    if "NAME" in expected and keyword(token.text) in RESERVED and not expected & {"$END", "_THEN"}:
        hint = f"To use this reserved word as a name, put it in backquotes: {found}."
        return f"Expected a name after `{last.text}`, but found {found}.", hint
    if "NUMBER" in expected:
        return f"Expected a value after `{last.text}`, but found {found}.", ""
    if expected == {"NAME"} or last.type in ("_IS", "NOT"):
        return f"Expected a name after `{last.text}`, but found {found}.", ""
    if depth > 0:
        is_gap = token.type == "SEMICOLON" or (token.type in _VALUES and token.start > last.end)
        hint = _COMMAS if is_gap else _gap_hint(last, token)
        if is_gap and _STARTS_A_RANGE.search(" ".join(types)):
            hint = _RANGE
        return f"Expected a comma, an operator or the closing bracket, but found {found}.", hint
    if types.count("IF") > types.count("_THEN"):
        slips = [each.text for each in (*before[1:], token) if closest(each.text, ["then"]) and each.type == "NAME"]
        hint = f"Is `{slips[-1]}` a slip for `then`?" if slips else "Write `if CONDITION then RESULT`."
        return f"Expected the `then` of this `if`, but found {found}.", hint
    if types[1:].count("IF") > types.count("_ELSE"):
        return f"Expected the `else` of this `if`, but found {found}.", "Write `if CONDITION then VALUE else VALUE`."
    if token.type == "$END":
        hint = "To go on from the line above, end that line with the operator." if first.type == "SIGN" else ""
        return (
            "This statement is not complete.",
            hint or "A setting is `name: value`; to print a value, write `show` first.",
        )
    if types == ["NAME", "NAME"] and (command := closest(first.text, ["show", "expect", "require"])):
        return f"`{first.text}` does not start any statement.", f"Did you mean `{command}`?"
    return f"Did not expect {found} here.", _form_hint(before, token) or _gap_hint(last, token)


def _form_hint(before: Sequence[Token], token: Token) -> str:
    """For a statement that is written as another language would have it."""
    first, last = keyword(before[0].text), before[-1]
    if before[0].type == "ROW":
        return "End each row of a table with `|`."
    if first == "use":
        return 'A file\'s name goes in double quotes: `use "file.model"`.'
    if first == "partition":
        return "Write `partition: low, medium, high`. A name of several words goes in backquotes."
    if len(before) == 1 and (first.lower() == "rule" or token.type == "IF"):
        return "A rule starts with `if`, and has no number or name."
    if first == "if" and token.type == "_ELSE":
        return "A rule has no `else`. Write a second rule, with `not`."
    if first in ("input", "output") and (len(before), token.type) == (2, "NUMBER"):
        return f"Write `{first} {last.text} in LOW..HIGH`."
    if first == "gene" and token.text in ("step", "by", ":"):
        return "For values in steps, write `gene NAME in steps(LOW..HIGH, STEP)`."
    if last.type == "NUMBER" and token.text.lower() == "to":
        return _RANGE
    if token.type == "NOT":
        return "`not` goes before the whole comparison: `not x in 0..1`."
    if last.type == "RPAR" and token.type in ("COMMA", "NAME"):
        return "A statement ends at a line break or `;`."
    return ""


def _gap_hint(last: Token, token: Token) -> str:
    if last.type == "NAME" and token.text == "-":
        return "A name with `-` in it goes in backquotes."
    if last.type == token.type == "NAME":
        return f"A name of several words goes in backquotes: `{last.text} {token.text}`."
    if last.type == "NUMBER" and token.type == "NAME" and not token.text.startswith("_"):
        return f"To multiply, write `{last.text} * {token.text}`."
    if last.type == "NUMBER" and token.type == "COMMA":
        return "Decimals have a point, as in `0.5`."
    if last.type == "NAME" and token.type == "NUMBER":
        return f"A function's values go in brackets, `{last.text}(...)`, and a setting has a colon, `{last.text}: ...`."
    return ""
