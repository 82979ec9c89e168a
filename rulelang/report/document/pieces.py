"""What the report's sections share: the appendix, highlighted source, and messages."""

import re
from pathlib import PureWindowsPath

from rulelang.errors import Error
from rulelang.model import Model
from rulelang.support.diagnostics import diagnostics_of
from rulelang.support.presentation import text_html
from rulelang.support.source import Diagnostic
from rulelang.syntax.colours import roles

# Those of a full path to a file with an extension, so that `a /2/3` in a quoted line stays as it is.
_FOLDERS = re.compile(r"""(?<![^\s`"'(])(?:[A-Za-z]:)?[/\\](?!\d)(?:[^\s/\\`"]+[/\\])+(?=[\w-]+\.[A-Za-z])""")


class Appendix:
    """Sources and long tables, which come last, each folded under its title."""

    def __init__(self) -> None:
        self.folds: list[str] = []

    def add(self, title: str, body: str) -> str:
        """Gives the address of the body. A browser unfolds it when it follows a link there."""
        anchor = f"fold-{len(self.folds) + 1}"
        self.folds.append(f'<details><summary>{text_html(title)}</summary><div id="{anchor}">{body}</div></details>')
        return f"#{anchor}"


def highlighted(text: str) -> str:
    pieces = []
    for _, role, piece in roles(text):
        if role == "string" and (path := PureWindowsPath(piece.strip('"'))).root and path.suffix:
            piece = f'"…/{path.name}"'
        is_plain = role in ("space", "name", "other")
        pieces.append(text_html(piece) if is_plain else f'<span class="{role}">{text_html(piece)}</span>')
    return "".join(pieces)


def without_folders(model: Model, message: str, mark: str = "") -> str:
    """A report is passed on, so it names files and not where they are. `mark` stands for what is left out."""
    folders = {str(each) for file in model.files for each in (file.parent, file.resolve().parent) if each.name}
    for folder in sorted(folders, key=len, reverse=True):
        message = re.sub(rf"(?<![\w/\\]){re.escape(folder)}[/\\]", mark, message)
    return _FOLDERS.sub(mark, message)


def message_html(model: Model, message: str, severity: str) -> str:
    return f'<pre class="message {severity}">{text_html(without_folders(model, message))}</pre>'


class Failures:
    """The errors that the sections meet. Each is shown where it arose, and again at the top of the report."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.diagnostics: dict[Diagnostic, None] = {}

    def note(self, error: Error) -> str:
        """Gives the message as HTML."""
        self.diagnostics |= dict.fromkeys(diagnostics_of(error))
        return message_html(self._model, str(error), "error")
