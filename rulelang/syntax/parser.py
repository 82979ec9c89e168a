"""Text to a syntax tree."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import islice, pairwise
from typing import Any, cast

import lark
from lark.lark import PostLex

from rulelang.errors import ModelError, error_at
from rulelang.stdlib.limits import DEEPEST_EXPRESSION, LONG_TEXT, MOST_TOKENS
from rulelang.support.diagnostics import Diagnostics
from rulelang.support.source import Diagnostic, Source, Span
from rulelang.syntax import tree
from rulelang.syntax.builder import Builder
from rulelang.syntax.layout import RawBody, RawStatement, Token, lay_out
from rulelang.syntax.mistakes import ambiguity, explain
from rulelang.syntax.words import RESERVED, keyword, read_name

OPENING = 10_000  # tokens

Known = dict[tuple[tuple[str, str], ...], tree.Statement]  # by the types and texts of their tokens

_KEYWORDS = {
    spelling: word.upper() if word in ("if", "and", "or", "not", "in") else f"_{word.upper()}"
    for word in RESERVED
    for spelling in (word, word.upper())
}


class _KeepLayout(PostLex):
    """Lark drops the terminals that no rule uses, unless a post-lexer asks for them."""

    always_accept = ("NEWLINE", "COMMENT", "SEMICOLON", "STRAY")

    def process(self, stream: Iterator[lark.Token]) -> Iterator[lark.Token]:
        return stream


@cache
def _grammar() -> lark.Lark:
    text = (files("rulelang.grammars") / "model.lark").read_text(encoding="utf-8")
    return lark.Lark(text, parser="lalr", lexer="basic", postlex=_KeepLayout(), transformer=Builder())


@cache
def _token_pattern() -> re.Pattern[str]:
    """The grammar's terminals in one pattern, since `Lark.lex` makes a large model a fifth slower to load."""
    terminals = [each for each in _grammar().terminals if each.name not in _grammar().ignore_tokens]
    terminals.sort(key=lambda each: (each.priority, each.pattern.type == "re", len(each.pattern.value)), reverse=True)
    choices = "|".join(f"(?P<{each.name}>{each.pattern.to_regexp()})" for each in terminals)
    return re.compile(rf"(?=[\S\n])(?:{choices})")


def tokens_of(source: Source) -> Iterator[Token]:
    for match in _token_pattern().finditer(source.text):
        yield Token(_KEYWORDS.get(match[0], match.lastgroup or ""), match[0], source, *match.span())


def comments_in(text: str) -> list[str]:
    tokens = tokens_of(Source("", text)) if "#" in text else ()
    return [token.text.rstrip() for token in tokens if token.type == "COMMENT"]


def _verify_length(source: Source) -> None:
    """Counting is quick, and keeps nothing. Each cell of a table counts too."""
    if len(source.text) <= MOST_TOKENS // 2:
        return
    room = max(0, MOST_TOKENS - source.text.count("|"))
    for first_over in islice(_token_pattern().finditer(source.text), room, None):
        message = f"A model's file may have at most {MOST_TOKENS:,} names, numbers, signs, cells and lines."
        hint = "Keep a large table in a file of its own, and read it with `from:` in a `data` block."
        raise error_at(Span(source, *first_over.span()), message, hint)


def _verify_opening(source: Source) -> None:
    """A long file that is no model shows it at once, so the rest is not read."""
    if len(source.text) < LONG_TEXT or len(tokens := list(islice(tokens_of(source), OPENING))) < OPENING:
        return
    diagnostics = Diagnostics(stops=True)
    _body(lay_out(tokens, tokens[-1].span, Diagnostics(stops=True)), diagnostics)
    middle = tokens[OPENING // 2].span.start  # A later error may come from the cut.
    if errors := [each for each in diagnostics if isinstance(each.place, Span) and each.place.end < middle]:
        raise ModelError(*errors)


def parse(source: Source, known: Known | None = None) -> tuple[tree.Body, list[Diagnostic]]:
    """The tree, with a `Broken` statement in the place of each one that has an error, and those errors.

    Each statement is added to `known`. One that is there already is not parsed again, and keeps the spans inside it.
    """
    _verify_length(source)
    _verify_opening(source)
    diagnostics = Diagnostics(stops=True)
    end = Span(source, len(source.text), len(source.text))
    body = _body(lay_out(tokens_of(source), end, diagnostics), diagnostics, known)
    return body, list(diagnostics)


def parse_expression(source: Source) -> tree.Expression:
    if not source.text.strip():
        raise error_at(source.name, "Expected an expression, but this is empty.")
    _verify_length(source)
    diagnostics = Diagnostics(stops=True)
    start = Span(source, 0, 0)
    tokens = [Token("COMMAND", "show", *start), *tokens_of(source)]
    statements = _body(lay_out(tokens, start, diagnostics), diagnostics).statements
    match statements, list(diagnostics):
        case [tree.Command(values=[expression], tolerance=None)], []:
            return expression
    raise ModelError(*list(diagnostics) or [Diagnostic(source.line_span(1), "Expected one expression.")])


def _body(raw: RawBody, diagnostics: Diagnostics, known: Known | None = None) -> tree.Body:
    # Each statement's tokens are freed as its tree grows, which spares memory and the garbage collector's time.
    statements = tuple(_statement(raw.statements.popleft(), diagnostics, known) for _ in range(len(raw.statements)))
    return tree.Body(statements, "\n" not in raw.span.text, raw.opening, tuple(raw.closing))


def _statement(raw: RawStatement, diagnostics: Diagnostics, known: Known | None) -> tree.Statement:
    span = raw.tokens[0].span.to(raw.tokens[-1].span)
    parsed = None if raw.is_broken else _recalled(raw.tokens, known)
    if isinstance(parsed, Diagnostic):
        diagnostics.add(parsed)
    body = _body(raw.body, diagnostics, known) if raw.body else None
    around: dict[str, Any] = {"span": span, "layout": tree.Layout(tuple(raw.above), raw.beside)}
    if not isinstance(parsed, tree.Statement):
        defined = [token for token, following in pairwise(raw.tokens) if following.type == "EQUAL"]
        declaring = raw.tokens if keyword(raw.tokens[0].text) == "partition" else [*raw.tokens[:3], *defined]
        return tree.Broken(tuple(read_name(token.text) for token in declaring if token.type == "NAME"), **around)
    if isinstance(parsed, tree.Branch) and isinstance(parsed.outcome, tree.Declaration):
        around["outcome"] = replace(parsed.outcome, body=body)
    elif body:
        around["body"] = body
    return replace(parsed, **around)


def _recalled(tokens: list[Token], known: Known | None) -> tree.Statement | Diagnostic:
    if known is None:
        return _parse_tokens(tokens)
    if (key := tuple([token[:2] for token in tokens])) in known:
        return ambiguity(tokens) or known[key]  # Only this depends on the spaces between them.
    if isinstance(parsed := _parse_tokens(tokens), tree.Statement):
        known[key] = parsed
    return parsed


def _parse_tokens(tokens: list[Token]) -> tree.Statement | Diagnostic:
    parser = _grammar().parse_interactive("")
    for position, token in enumerate([*tokens, Token("$END", "", *tokens[-1].span)]):
        if token.type == "NAME" and not (token.text.isidentifier() or token.text.startswith("`")):
            return Diagnostic(
                token.span, f"`{token.text}` is not a plain name.", "Put it in backquotes; a power is `x^2`."
            )
        try:
            result = parser.feed_token(cast(lark.Token, token))
        except lark.UnexpectedToken as error:
            return explain(tokens[:position], token, error.expected)
    if len(tokens) > DEEPEST_EXPRESSION and (deep := _too_deep(result)):
        message = f"Operations may nest at most {DEEPEST_EXPRESSION} deep."
        return Diagnostic(deep.span, message, "Give the parts names with `const` or `def`.")
    if isinstance(result, tree.Use) and keyword(tokens[0].text) != "use":
        hint = f'Write `use "file"`, `show "text"` or, for a setting, `{tokens[0].text}: {tokens[1].text}`.'
        return Diagnostic(tokens[0].span, f"Text in quotes can't follow `{tokens[0].text}`.", hint)
    return ambiguity(tokens) or cast(tree.Statement, result)


def _too_deep(statement: tree.Statement) -> tree.Expression | None:
    """An operation past the limit, which every later step may then recurse to."""
    pending = [(part, 1) for part in tree.parts(statement)]
    while pending:
        expression, depth = pending.pop()
        if inner := list(tree.parts(expression)):
            if depth + (len(expression.hedges) if isinstance(expression, tree.Is) else 0) > DEEPEST_EXPRESSION:
                return expression
            pending += [(tree.ungrouped(part), depth + 1) for part in inner]
    return None
