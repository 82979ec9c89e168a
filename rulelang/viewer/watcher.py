"""Follows a model's files, and keeps the last edition of it that had no errors."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from threading import Event, Lock

from watchfiles import watch

from rulelang.analysis.proof import Survey, survey
from rulelang.blocks import KINDS
from rulelang.blocks.simulate.definition import SimulateDefinition
from rulelang.blocks.system.definition import SystemDefinition
from rulelang.blocks.tune.definition import TuneDefinition
from rulelang.errors import Error, ModelError
from rulelang.ir.declarations import Module, Symbol
from rulelang.model import Model
from rulelang.support.diagnostics import messages_of
from rulelang.support.source import Span
from rulelang.support.wording import suggestion
from rulelang.viewer.kinds import has_front, is_identified, page_of
from rulelang.viewer.views import Page
from rulelang.viewer.workbench.questions import Benches

INTERVAL = 0.08  # seconds between looks for an edition to prove
GRACE = 1500  # milliseconds for which a file may be missing or empty, as it is while some editors save

_QUOTED = re.compile(r'"([^"\n\0]+)"')


@dataclass
class Edition:
    """The model as it was at one time. A block's jobs run when it is first looked at, and never again."""

    model: Model
    number: int
    abandoned: Event  # set when a newer edition takes its place
    survey: Survey | None = None  # until the proof is done
    _views: dict[str, Page | Exception] = field(default_factory=dict)
    _locks: dict[str, Lock] = field(default_factory=dict)
    benches: Benches = field(init=False)

    def __post_init__(self) -> None:
        self.benches = Benches(self.model, self.simulations)

    @cached_property
    def blocks(self) -> dict[str, str]:
        """The kind of each block that can be viewed, by name. The best one to start with is first."""
        symbols = dict(_symbols(self.model.module))
        own = self.model.module.symbols.values()
        shown = {name: each for name, each in symbols.items() if _can_be_viewed(each)}
        order = sorted(shown, key=lambda name: (shown[name].keyword != "fuzzy", shown[name] not in own))
        kinds = {name: shown[name].keyword for name in order}
        kinds |= {name: "identified plant" for name, each in symbols.items() if is_identified(each)}
        kinds |= {name: "front" for name, each in symbols.items() if has_front(each)}
        for tuning, symbol in symbols.items():
            if isinstance(symbol.definition, TuneDefinition) and tuning in self.model:
                altered = symbol.definition.alters
                changed = (name for name in order if altered & {shown[name], *shown[name].all_uses()})
                kinds |= {f"{tuning}.{name}": f"tuned {shown[name].keyword}" for name in changed}
        return kinds

    @cached_property
    def simulations(self) -> dict[str, Symbol]:
        symbols = _symbols(self.model.module)
        return {name: each for name, each in symbols if isinstance(each.definition, SimulateDefinition)}

    def chosen(self, name: str) -> str:
        """The name of a `tune` block stands for the first block that it changes."""
        if name in self.simulations:
            return name
        for each in self.blocks:
            if each == name or each.startswith(f"{name}."):
                return each
        hint = suggestion(name, self.blocks, "There are") if self.blocks else ""
        raise Error(f"There is no block `{name}` to view: one that takes inputs and gives outputs. {hint}".strip())

    def view(self, name: str) -> Page:
        if (name := self.chosen(name)) in self.simulations:
            raise Error(f"`{name}` is a simulation, which has a page of its own.")
        with self._locks.setdefault(name, Lock()):
            if name not in self._views:
                try:
                    self._views[name] = page_of(self.model, name)
                except Error as error:
                    self._views[name] = error
        if isinstance(view := self._views[name], Exception):
            raise view.with_traceback(None)
        return view


def _can_be_viewed(symbol: Symbol) -> bool:
    is_continuous = isinstance(symbol.definition, SystemDefinition) and symbol.definition.is_continuous
    return symbol.keyword in KINDS and symbol.type.signature is not None and not is_continuous


def _symbols(module: Module, prefix: str = "") -> Iterator[tuple[str, Symbol]]:
    for name, target in module.names.items():
        if isinstance(target, Symbol):
            yield prefix + name, target
        elif isinstance(target, Module) and not prefix:
            yield from _symbols(target, f"{name}.")


@dataclass(frozen=True)
class Status:
    """With `errors`, the edition is an older one, if there is any."""

    edition: Edition | None = None
    errors: tuple[str, ...] = ()
    is_loading: bool = False  # The files have changed, and large ones take a while to read.


Stamps = dict[Path, tuple[int, ...] | None]


def _stamps(paths: Iterable[Path]) -> Stamps:
    stamps: Stamps = {}
    for path in paths:
        try:
            found = os.stat(path)
            stamps[path] = (
                (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns) if found.st_size else None
            )
        except OSError:
            stamps[path] = None
    return stamps


class Watcher:
    """`load` gives a model whose searches end once `abandoned` is set. `files` are followed even if it fails."""

    def __init__(self, load: Callable[..., Model], files: Iterable[Path]) -> None:
        self._load, self._files = load, list(files)
        self._seen: Stamps = {}
        self.status = Status()
        self._reload()

    def follow(self, stop: Event) -> None:
        """Folders are watched, since editors replace files. The stamps also show an edit that came with no event."""
        while not stop.is_set():
            folders = self._folders()
            with suppress(FileNotFoundError):
                for events in watch(
                    *folders,
                    watch_filter=None,
                    recursive=False,
                    stop_event=stop,
                    rust_timeout=GRACE,
                    yield_on_timeout=True,
                    ignore_permission_denied=True,
                ):
                    now = _stamps(self._seen)
                    has_vanished = any(stamp and not now[path] for path, stamp in self._seen.items())
                    if now != self._seen and not (events and has_vanished):
                        self._reload()
                    if self._folders() != folders:
                        break

    def _folders(self) -> set[str]:
        folders = (os.path.dirname(os.path.realpath(path)) for path in self._seen)
        return set(filter(os.path.isdir, folders))

    def _reload(self) -> None:
        before, old = _stamps([*self._files, *self._seen]), self.status.edition
        self.status = replace(self.status, is_loading=True)
        try:
            model = self._load(abandoned=(abandoned := Event()))
            paths = [*self._files, *model.files]
            status = Status(Edition(model, old.number + 1 if old else 1, abandoned))
        except Exception as error:  # noqa: BLE001 - the viewer must outlive any edit
            paths = [*before, *_suspects(error)]
            status = Status(old, messages_of(error))
        self._seen = {path: before.get(path, stamp) for path, stamp in _stamps(paths).items()}
        self.status = status
        if old and old is not status.edition:
            old.abandoned.set()

    def prove(self, stop: Event) -> None:
        """It runs apart from `follow`, so that a slow proof holds up no edit."""
        while not stop.is_set():
            if (edition := self.status.edition) and edition.survey is None:
                try:
                    edition.survey = survey(edition.model)
                except Exception as error:  # noqa: BLE001 - as above
                    edition.survey = Survey(edition.model.warnings, list(messages_of(error)))
            stop.wait(INTERVAL)


def _suspects(error: Exception) -> Iterator[Path]:
    """The files whose change might mend it: those with errors, and any that they name, which need not exist yet."""
    places = [each.place for each in error.diagnostics] if isinstance(error, ModelError) else []
    yield from (Path(re.sub(r"(:\d+)+$", "", place)) for place in places if isinstance(place, str))
    for source in {place.source for place in places if isinstance(place, Span)}:
        if source.path:
            yield source.path
            yield from map(source.locate, _QUOTED.findall(source.text))
