"""The setting with which an input says what stands in for a label that is none of its own."""

from rulelang.check.scope import Scope
from rulelang.check.settings import Reader, Setting, label_of, only_value, word_of
from rulelang.stdlib.data.labels import NO_LABEL
from rulelang.support.wording import suggestion
from rulelang.syntax import tree

_WORDS = {"error": None, "missing": NO_LABEL}

UNSEEN: Setting[tree.Expression | None] = Setting(
    "unseen",
    Reader("`error`, `missing` or a label", lambda setting, _: only_value(setting), tuple(_WORDS)),
    None,
    "What stands in, in a call, for a label that is none of the input's own. Default: `error`.",
)


def read_unseen(written: tree.Expression | None, name: str, labels: tuple[str, ...] | None, scope: Scope) -> str | None:
    """One of the labels, `NO_LABEL` for a missing value, or None if nothing stands in."""
    if written is None:
        return None
    if not labels:
        scope.error(written.span, f"`{name}` has no labels, so none can be unseen.", "Remove `unseen`.")
        return None
    if isinstance(written, tree.Name) and (word := word_of(written)) in _WORDS:
        return _WORDS[word]
    if (label := label_of(written) or written.span.text) not in labels:
        hint = f"{suggestion(label, labels, 'It has')} Or write `unseen: missing`."
        scope.error(written.span, f"`{name}` has no label `{label}`.", hint.strip())
    return label


def unseen_setting(unseen: str | None) -> tree.Entry:
    """What `read_unseen` reads as this. A label is quoted, so it can't pass for one of the words."""
    value = tree.Text(unseen) if unseen else tree.Name("error" if unseen is None else "missing")
    return tree.Entry(tree.Name(UNSEEN.name), (value,))
