"""A column of labels, in which spellings are merged only where they can't mean different things."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from rulelang.errors import ModelError
from rulelang.formats.tables.cells import UNIT, read_labels
from rulelang.formats.tables.request import DeclaredColumn, TableRequest
from rulelang.formats.tables.texts import MISSING_LABELS, SPOT_CHECK, Cells, refuse
from rulelang.stdlib.data.labels import TRUTHS, folded
from rulelang.stdlib.data.table import Column
from rulelang.support.wording import suggestion
from rulelang.syntax.words import normal, write_name, write_text

FAILED_FORMULAS = frozenset(
    {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", "#ERROR!"}
)
WORDS_OF_TEXT = 5  # in the average cell, from which a column is prose
_ALIKE_TRUTHS = ({"true", "false", "yes", "no", "1", "0"}, {"yes", "no", "y", "n"})  # but 0, 1 and N may be gears
MOST_LABELS_UNIFIED = 1000  # more are identifiers, in which case may count
MOST_SPELLINGS = 8  # that a warning lists


def truth_column(cells: Cells, texts: list[str], request: TableRequest) -> Column | None:
    """The column as true and false, if it has only truths, and spells one of them in several ways."""
    if len(texts) > 50 or request.declared(cells.name) != DeclaredColumn():
        return None
    words = ["" if text in MISSING_LABELS else text.casefold() for text in texts]
    if not (spellings := set(words) - {""}) <= TRUTHS.keys() or len({*map(TRUTHS.get, spellings)}) == len(spellings):
        return None
    meanings = [TRUTHS.get(word) for word in words]
    code, other = next(
        (n, m) for n, word in enumerate(words) for m in range(n) if meanings[m] == meanings[n] and words[m] != word
    )
    if not any(spellings <= each for each in _ALIKE_TRUTHS):
        raise ModelError(cells.diagnostic(code, f"may or may not mean `{texts[other]}`", _if_they_differ(cells)))
    fault = f"is read as `{str(meanings[code]).lower()}`, as `{texts[other]}` is"
    request.warn(replace(cells.diagnostic(code, fault, _if_they_differ(cells)), severity="warning"))
    return Column(cells.name, np.array(meanings, float)[cells.codes], "nominal", ("false", "true"))


def _if_they_differ(cells: Cells) -> str:
    return f"If they differ, list the labels: `column {write_name(cells.name)} in {{...}}`."


def labelled(cells: Cells, texts: list[str], request: TableRequest, kind: Column | None) -> Column:
    declared = request.declared(cells.name)
    if not unicodedata.is_normalized("NFC", "\n".join(texts)):
        texts = [unicodedata.normalize("NFC", text) for text in texts]
    if declared.labels is not None:
        labels = tuple(dict.fromkeys(declared.labels + declared.not_applicable * (declared.scale != "ordinal")))
        meanings = _declared_meanings(cells, texts, labels)
    else:
        gaps = frozenset({""}) if kind else _gaps(texts) - set(declared.not_applicable)
        if failed := frozenset[str]() if kind else FAILED_FORMULAS.intersection(texts):
            code = min(map(texts.index, failed))
            hint = f"Correct it, or declare `missing: {write_text(texts[code])}`."
            refuse(cells.diagnostic(code, "is a formula that failed", hint), request)
            gaps = gaps | failed
        meanings = [*texts] if gaps.isdisjoint(texts) else [None if text in gaps else text for text in texts]
        if not (kind or declared.scale == "text") and len(texts) <= MOST_LABELS_UNIFIED:
            meanings = _unified(cells, meanings, request)
        labels = tuple(texts if meanings == cells.texts else filter(None, dict.fromkeys(meanings)))
        if declared.scale == "ordinal" and not (kind and kind.scale != "text"):
            hint = (
                f"List them in rising order: `column {write_name(cells.name)} in {{low, high}} {{ scale: ordinal }}`."
            )
            raise ModelError(cells.diagnostic(0, "has no place in an order", hint))
    if declared.labels is None and len(labels) == len(meanings):
        values = cells.codes.astype(float)
    else:
        index = {label: float(code) for code, label in enumerate(labels)}
        values = np.array([np.nan if each is None else index[each] for each in meanings], float)[cells.codes]
    some = labels[:SPOT_CHECK]
    is_prose = 2 * len(labels) > len(values) and len(" ".join(some).split()) >= WORDS_OF_TEXT * len(some)
    inferred = "nominal" if declared.labels else kind.scale if kind else "text" if is_prose else "nominal"
    return Column(cells.name, values, declared.scale or inferred, labels)


def _unified(cells: Cells, labels: list[str | None], request: TableRequest) -> list[str | None]:
    """Labels that differ only in case, spacing or a full stop take the commonest spelling, or else the plainest."""
    unified, usual, changed = list(labels), dict[str, str](), list[int]()
    hint = _if_they_differ(cells)
    is_odd = [each is None or each.isupper() or each.endswith(".") or normal(each) != each for each in labels]
    for code in np.lexsort((np.array(is_odd), -np.bincount(cells.codes, minlength=len(labels)))).tolist():
        if (label := labels[code]) is None or any(map(str.isdigit, label)):
            continue
        key = folded(label).removesuffix(".")
        if usual.setdefault(key, label) != label:
            if _case_may_count(label, usual[key]):
                refuse(cells.diagnostic(code, f"may or may not mean `{usual[key]}`", hint), request)
                continue
            unified[code] = usual[key]
            changed.append(code)
    if changed:  # one warning for the column, or they would bury the results and any error
        first, *others = changed
        shown = [f"`{labels[each]}` as `{unified[each]}`" for each in others[:MOST_SPELLINGS]]
        shown += [f"{len(others) - MOST_SPELLINGS:,} more"] * (len(others) > MOST_SPELLINGS)
        hint = f"Likewise {', '.join(shown)}. {hint}" if shown else hint
        request.warn(replace(cells.diagnostic(first, f"is read as `{unified[first]}`", hint), severity="warning"))
    return unified


def _case_may_count(one: str, other: str) -> bool:
    """As in the genotypes AaBb and AaBB, or the units mbar and Mbar."""
    if len(one.removesuffix(".")) < 3:
        return folded(one).removesuffix(".") not in ("no", "ok", "on")
    odd = [each not in (each.lower(), each.upper(), each.title(), each.capitalize()) for each in (one, other)]
    is_prefixed = {one[0], other[0]} == {"m", "M"} and UNIT.fullmatch(one) and UNIT.fullmatch(one[1:])
    return bool(is_prefixed) or all(odd) or (any(odd) and len(one) <= 4 and not one.islower() and not other.islower())


def _gaps(texts: Iterable[str]) -> frozenset[str]:
    """Among codes of two capitals, NA is Namibia or North America."""
    others = list(islice((text for text in texts if text not in MISSING_LABELS), SPOT_CHECK))
    is_coded = others and all(len(text) == 2 and text.isalpha() and text.isupper() for text in others)
    return MISSING_LABELS - {"NA"} if is_coded else MISSING_LABELS


def _declared_meanings(cells: Cells, texts: list[str], labels: tuple[str, ...]) -> list[str | None]:
    meanings: list[str | None] = read_labels(texts, labels, cells.marks).tolist()
    is_used = np.bincount(cells.codes, minlength=len(texts)) > 0
    for code, meaning in enumerate(meanings):
        if meaning is not None and meaning not in labels:
            if is_used[code]:
                hint = suggestion(meaning, labels, "They are")
                raise ModelError(cells.diagnostic(code, "is not one of its labels", hint))
            meanings[code] = None
    return meanings
