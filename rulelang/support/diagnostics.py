"""Collects errors and warnings, so that one run shows them all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from rulelang.errors import Error, ModelError
from rulelang.stdlib.limits import MOST_ERRORS
from rulelang.support.source import NOWHERE, Diagnostic, Span


class Diagnostics:
    """Keeps each diagnostic once, in order. Past the limit it drops them, or with `stops`, raises all that it has."""

    def __init__(self, stops: bool = False) -> None:
        self.has_errors = False
        self._stops = stops
        self._kept: dict[Diagnostic, None] = {}

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(self._kept)

    @property
    def is_full(self) -> bool:
        """Whether further errors will be dropped, so that nobody need word them."""
        return self.has_errors and len(self._kept) >= MOST_ERRORS

    def add(self, *diagnostics: Diagnostic) -> None:
        for each in diagnostics:
            is_first_error = each.severity == "error" and not self.has_errors
            if len(self._kept) < MOST_ERRORS or is_first_error:
                self._kept[each] = None
            self.has_errors |= is_first_error
        if self._stops and self.is_full:
            raise ModelError(*self)

    def error(self, place: Span | str, message: str, hint: str = "") -> None:
        self.add(Diagnostic(place, message, hint))

    def warn(self, place: Span | str, message: str, hint: str = "") -> None:
        self.add(Diagnostic(place, message, hint, "warning"))

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Keep what a `ModelError` inside says, and go on after it."""
        try:
            yield
        except ModelError as error:
            self.add(*error.diagnostics)


def diagnostics_of(error: Exception) -> tuple[Diagnostic, ...]:
    """What to tell the user about any failure."""
    if isinstance(error, ModelError):
        return error.diagnostics
    if isinstance(error, Error | OSError):
        return (Diagnostic(NOWHERE, str(error)),)
    if isinstance(error, MemoryError):
        return (Diagnostic(NOWHERE, "There is not enough memory for this model."),)
    if os.environ.get("RULELANG_DEBUG"):
        from traceback import print_exception

        print_exception(error)
    hint = "This is a fault in rulelang, not in your model. RULELANG_DEBUG=1 shows where."
    return (Diagnostic(NOWHERE, f"{type(error).__name__}: {error}", hint),)


def messages_of(error: Exception) -> tuple[str, ...]:
    """The same, as the command line prints it."""
    return tuple(map(str, diagnostics_of(error)))
