"""Writes the numbers that were moved into the user's files, and leaves every other byte as it is."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from difflib import unified_diff
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from rulelang.blocks.tune.edits import edits_of
from rulelang.errors import Error, ModelError
from rulelang.formats.readers import parse_model
from rulelang.formats.splices import is_foreign, spliced
from rulelang.ir.edits import Arrays
from rulelang.model import Model
from rulelang.sources import Checked, RememberedTexts
from rulelang.support.files import read_source, replacing, reporting_failure, source_of, stored_form, verify_writable
from rulelang.support.source import Source, Span
from rulelang.viewer.workbench.knobs import Knobs
from rulelang.viewer.workbench.splices import splices

_CHANGED = (
    "has changed since this page read it, so nothing was saved. Look at the changes again once the page has followed."
)


class Revision(NamedTuple):
    source: Source
    path: Path
    old: bytes
    new: bytes
    text: str  # the new one, as the parser reads it

    def difference(self) -> dict[str, Any]:
        lines = unified_diff(self.source.text.split("\n"), self.text.split("\n"), n=1, lineterm="")
        return {"name": self.source.name, "lines": list(lines)[2:]}


def _edits(knobs: Knobs, numbers: Sequence[float]) -> dict[Source, dict[Span, str]]:
    model, edits = knobs.model(numbers), defaultdict[Source, dict[Span, str]](dict)
    for symbol in filter(knobs.moved(numbers).__contains__, knobs.symbols):
        old, new = knobs.model(numbers, without=symbol).value(symbol).core, model.value(symbol).core
        was, now = (edits_of(symbol, *each, Arrays(""), model.sources) for each in ((new, old), (old, new)))
        for span in now:
            edits[span.source].update(splices(symbol.declaration, span, was.get(span), now[span]))
    return edits


def revisions(knobs: Knobs, numbers: Sequence[float]) -> list[Revision]:
    return [_revision(source, each) for source, each in _edits(knobs, numbers).items() if each and source.path]


def designs(knobs: Knobs, numbers: Sequence[float]) -> list[dict[str, str]]:
    """The source of each designed controller as it is on the page. Its file holds only its goals, and keeps them."""
    edits = _edits(knobs, numbers)
    return [{"name": x.name, "text": spliced(x.span.source, edits[x.span.source])} for x in knobs.designs.values()]


def verify_loads(model: Model, revised: Sequence[Revision]) -> None:
    """The whole model is checked, since a block outside the simulation may read a number that was moved."""
    sources = {each.path: source_of(each.text, each.source.name, each.path) for each in revised}
    main, evaluator = model.module.source, model.interpreter
    parsed = parse_model(sources.get(main.path, main) if main.path else main)
    overrides = evaluator.sources.ingredients().overrides
    try:
        Checked(parsed, evaluator.options, overrides, RememberedTexts(sources=sources), evaluator.readings)
    except ModelError as error:
        raise Error(f"Nothing can be saved, because the new text would not load:\n{error}") from error


def digest(revised: Sequence[Revision]) -> str:
    """It ties a request to save to the very difference that was shown."""
    return sha256(repr([(each.path, each.old, each.new) for each in revised]).encode()).hexdigest()


def save(revised: Sequence[Revision], shown: str) -> None:
    """No file takes the place of its old self until all are written."""
    if digest(revised) != shown:
        raise Error(f"The model {_CHANGED}")
    with ExitStack() as stack:
        for each in revised:
            file = stack.enter_context(replacing(each.path))
            file.write(each.new)
            file.flush()
        for each in revised:
            if each.path.read_bytes() != each.old:
                raise Error(f"{each.source.name} {_CHANGED}")


def verify_unchanged(sources: Sequence[Source]) -> None:
    for source in sources:
        if source.path and not is_foreign(source) and read_source(source.path).text != source.text:
            raise Error(f"{source.name} {_CHANGED}")


def _revision(source: Source, edits: Mapping[Span, str]) -> Revision:
    assert source.path
    verify_writable(source.path)
    with reporting_failure(source.path, "read"):
        old = source.path.read_bytes()
    if not (stored := stored_form(source, old)):
        verify_unchanged([source])
        raise Error(f"{source.name} is in a code page that can't be written. Save it as UTF-8 first.")
    raw, line_end = stored.text, stored.line_end
    # The parser's text has no byte order mark, and one character for each line end.
    offsets = [*(each.start() for each in re.finditer(r"\r\n|(?!\A\ufeff).", raw, re.DOTALL)), len(raw)]
    for span in sorted(edits, key=lambda each: (each.start, each.end), reverse=True):
        text, end = edits[span], span.end
        # The columns of a table stay in line.
        if span.text and (padding := re.compile(r" +(?=\|)").match(source.text, end)):
            text, end = f"{text} ".ljust(padding.end() - span.start), padding.end()
        raw = raw[: offsets[span.start]] + text.replace("\n", line_end) + raw[offsets[end] :]
    return Revision(source, source.path, old, raw.encode(stored.encoding), source_of(raw, "").text)
