"""The file in which searches are saved: a zip of NumPy arrays with a JSON header, and no pickle."""

import json
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeAlias
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_magic, write_array
from numpy.typing import NDArray

from rulelang.errors import ModelError, error_at
from rulelang.ir.declarations import Ingredients
from rulelang.search.fingerprint import fingerprint
from rulelang.search.migration import first_fingerprints
from rulelang.support.files import replacing, reporting_failure

State: TypeAlias = dict[str, NDArray[Any]]

VERSION = 2
HEADER = "rulelang-checkpoint.json"
_ELSEWHERE = "Name another file, or delete this one to start afresh."
# What zipfile, json and NumPy raise for bytes that they can't make out.
_UNREADABLE = (
    BadZipFile,
    EOFError,
    KeyError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
)


class Checkpoint:
    """One job's part of the file. The other jobs' parts are kept as they are."""

    def __init__(self, path: Path, job: str, model: Ingredients, seed: int) -> None:
        self.path = path
        self.has_older_library = False
        self._job = job
        self._model = model
        self._fingerprint = fingerprint(model)
        self._seed = str(seed)

    def load(self) -> State | None:
        seeds, states = self._read()
        if seeds.get(self._job, self._seed) != self._seed:
            raise self.refusal(f"This checkpoint was made with seed {seeds[self._job]}, not {self._seed}.")
        return states.get(self._job)

    def save(self, state: State) -> None:
        seeds, states = self._read()
        seeds[self._job], states[self._job] = self._seed, state
        jobs = [{"key": key, "seed": seeds[key], "arrays": list(each)} for key, each in states.items()]
        header = {"version": VERSION, "fingerprint": self._fingerprint, "jobs": jobs}
        with replacing(self.path) as file, ZipFile(file, "w") as archive:
            archive.writestr(HEADER, json.dumps(header))
            for place, each in enumerate(states.values()):
                for name, array in each.items():
                    with archive.open(f"{place}/{name}.npy", "w", force_zip64=True) as member:
                        write_array(member, np.asarray(array), allow_pickle=False)

    def refusal(self, message: str) -> ModelError:
        return error_at(str(self.path), message, _ELSEWHERE)

    def damage(self) -> ModelError:
        message = "This is not a checkpoint, or it is damaged, so it won't be replaced."
        return error_at(str(self.path), message, "Name another file.")

    def _read(self) -> tuple[dict[str, str], dict[str, State]]:
        """Each job's seed and state."""
        with reporting_failure(self.path, "read"):
            if self.path.exists() and not self.path.is_file():
                raise error_at(str(self.path), "A checkpoint must be an ordinary file.")
            if not (self.path.exists() and self.path.stat().st_size):
                return {}, {}
            try:
                with ZipFile(self.path) as archive:
                    return self._jobs(archive)
            except _UNREADABLE as error:
                raise self.damage() from error

    def _jobs(self, archive: ZipFile) -> tuple[dict[str, str], dict[str, State]]:
        # Nothing is compressed, so all that is read fits in the file's own size.
        members = archive.infolist()
        is_plain = all(each.compress_type == ZIP_STORED and each.compress_size == each.file_size for each in members)
        if not is_plain or sum(each.file_size for each in members) > self.path.stat().st_size:
            raise self.damage()
        header = json.loads(archive.read(HEADER))
        if header["version"] not in (1, VERSION):
            message = (
                f"This checkpoint is of version {int(header['version'])}, and only those up to {VERSION} can be read."
            )
            raise self.refusal(message)
        accepted = {noun: [digest] for noun, digest in self._fingerprint.items()}
        if header["version"] == 1:
            accepted = first_fingerprints(self._model)
        self.has_older_library = header["fingerprint"]["model"] != accepted["model"][0]
        for noun, digests in accepted.items():
            if noun == "aliases" and noun not in header["fingerprint"]:  # The first of version 2 did not note them.
                continue
            if header["fingerprint"][noun] not in digests:
                raise self.refusal(f"This checkpoint was made with {'a ' * (noun == 'model')}different {noun}.")
        states = {
            job["key"]: {name: _array(archive.read(f"{place}/{name}.npy")) for name in dict.fromkeys(job["arrays"])}
            for place, job in enumerate(header["jobs"])
        }
        return {job["key"]: str(int(job["seed"])) for job in header["jobs"]}, states


def _array(content: bytes) -> NDArray[Any]:
    """NumPy's own reader would first take as much memory as the header claims."""
    stream = BytesIO(content)
    read_magic(stream)
    shape, is_by_column, dtype = read_array_header_1_0(stream)
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape, order="F" if is_by_column else "C")
