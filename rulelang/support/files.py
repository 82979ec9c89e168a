"""Reading and writing the user's files."""

import glob
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rulelang.errors import error_at
from rulelang.stdlib.limits import LARGEST_SOURCE
from rulelang.support.encodings import decode, is_encoding
from rulelang.support.source import Source

_STANDARD = (Path("/dev/stdout"), Path("/dev/stderr"))  # these may lead to a log that is being added to
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["'](?!(?i:utf))([-\w]+)""")
_OTHER_NAME = "Choose another name."


def source_of(text: str, name: str, path: Path | None = None) -> Source:
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), path)


def read_source(path: Path) -> Source:
    """A model, in our language or another."""
    with reporting_failure(path, "read"), path.open("rb") as file:
        content = file.read(LARGEST_SOURCE + 1)
    if len(content) > LARGEST_SOURCE:
        raise error_at(str(path), f"A model's file may have at most {LARGEST_SOURCE:,} bytes.")
    declared = match[1].decode() if (match := _XML_ENCODING.match(content)) else ""
    return source_of(decode(content, str(path), declared if is_encoding(declared) else None), str(path), path)


class Stored(NamedTuple):
    """A model's text as its file has it, with any byte order mark and with its own line ends."""

    text: str
    encoding: str

    @property
    def line_end(self) -> str:
        """What the first line ends with."""
        return found[0] if (found := re.search(r"\r\n?|\n", self.text)) else "\n"


def stored_form(source: Source, content: bytes) -> Stored | None:
    """How these bytes hold the source, so that an edit can keep the rest of them. None if it can't be written so."""
    for encoding in ("utf-8", "utf-16-le", "utf-16-be", "cp1252"):
        text = content.decode(encoding, "replace")
        if source_of(text, "").text == source.text and text.encode(encoding, "replace") == content:
            return Stored(text, encoding)
    return None


@contextmanager
def reporting_failure(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise error_at(str(path), f"Can't {verb} this file: {error.strerror or error}.") from error


def verify_writable(output: Path) -> None:
    """Call it before the work, which may be long, so that a bad name costs no time."""
    with reporting_failure(output, "write"):
        if not _is_stream(output):
            with _draft(output):
                pass


def verify_not_read(output: Path, inputs: Iterable[Path]) -> None:
    if os.path.isfile(output) and any(os.path.exists(each) and output.samefile(each) for each in inputs):
        raise error_at(str(output), "The run reads this file, so it won't be replaced.", _OTHER_NAME)


def verify_distinct(outputs: Iterable[Path]) -> None:
    """They need not exist yet. Many disks ignore letter case."""
    seen: set[str] = set()
    for output in outputs:
        if (name := os.path.realpath(output).casefold()) in seen:
            raise error_at(str(output), "Two outputs would both be this file.", _OTHER_NAME)
        seen.add(name)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, which is written to and must not be replaced."""
    return path in _STANDARD or (path.exists() and not (path.is_file() or path.is_dir()))


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is whole. A new one is as private as `like`."""
    with reporting_failure(path, "write"):
        if _is_stream(path):
            with path.open("ab") as stream:
                yield stream
            return
        with _draft(path, like) as (file, draft):
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()  # Windows can't rename an open file
            draft.replace(os.path.realpath(path))


@contextmanager
def _draft(path: Path, like: Path | None = None) -> Iterator[tuple[BinaryIO, Path]]:
    """A new file beside the one that `path` leads to, which no more people can read than can read that."""
    target = Path(os.path.realpath(path))
    old = _replaceable(path, target.parent) or (like.stat() if like and like.is_file() else None)
    stem = f".{target.name[:50]}."  # a name has at most 255 bytes, and a letter may take four
    _remove_abandoned(target.parent, stem)
    draft = target.with_name(f"{stem}{os.urandom(4).hex()}.part")
    opener = partial(os.open, mode=0o600 if old else 0o666)
    with ExitStack() as cleanup, open(draft, "xb", opener=opener) as file:
        cleanup.callback(draft.unlink, missing_ok=True)
        if sys.platform != "win32":
            cleanup.callback(os.close, held := os.dup(file.fileno()))  # so that the lock lasts until it is renamed
            with suppress(OSError):  # some network disks have no locks
                _lock(held)
            if old:
                _copy_permissions(old, held)
        yield file, draft


def _replaceable(path: Path, folder: Path) -> os.stat_result | None:
    """The status of the file that is there, if one is."""
    if not folder.is_dir():
        raise error_at(str(path), f"There is no folder `{folder}` to write this file in.")
    try:
        old = path.stat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(old.st_mode):
        raise error_at(str(path), "This is a folder, so no file can be written in its place.")
    if not (old.st_mode & 0o222 and os.access(path, os.W_OK)):  # renaming over it would succeed
        raise error_at(str(path), "This file is read-only, so it is left as it is.")
    return old


def _remove_abandoned(folder: Path, stem: str) -> None:
    """The drafts of killed processes. A live one's is locked, or on Windows is open and so can't be removed."""
    for draft in folder.glob(f"{glob.escape(stem)}{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            if draft.is_file():
                with draft.open("rb") as file:
                    _lock(file.fileno())
                draft.unlink()


def _lock(descriptor: int) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _copy_permissions(old: os.stat_result, descriptor: int) -> None:
    if sys.platform != "win32":
        for owner in (-1, old.st_uid):  # only an administrator may give a file away
            with suppress(OSError):
                os.fchown(descriptor, owner, old.st_gid)
        mode = stat.S_IMODE(old.st_mode)
        if os.fstat(descriptor).st_gid != old.st_gid:  # another group gets only what all others had
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
        with suppress(PermissionError):  # a memory stick may have no permissions
            os.fchmod(descriptor, mode)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
