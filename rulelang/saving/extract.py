"""One block as source that needs no other file, which is what a pickle holds of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.kernel import Engine
from rulelang.blocks import KINDS
from rulelang.errors import Error, ModelError
from rulelang.formats.readers import parse_model
from rulelang.ir.declarations import Options, Symbol
from rulelang.ir.definitions import Extern
from rulelang.ir.edits import KEY_PREFIX, Arrays, Rewriting, is_key
from rulelang.runtime.calls import Block
from rulelang.runtime.interpreter.stored import reading_key
from rulelang.saving import arrays_path, verify_destination, write_saved
from rulelang.saving.draft import DATA_HINT, Draft, alterations, reached
from rulelang.sources import Checked
from rulelang.support.source import Source
from rulelang.syntax.words import write_text

ARRAYS_FILE = "block.npz"  # The text names it, but no such file is read.


@dataclass(frozen=True)
class Extract:
    """The fields are plain values, so that a later release can open a pickle as it does a saved model."""

    text: str
    path: str  # where the paths in the text start
    name: str
    members: tuple[str, ...]  # that lead from the named block to the wanted one, as `probabilities` does
    arrays: Mapping[str, NDArray[Any]]  # those too big for source, by their keys
    readings: Mapping[str, NDArray[Any]]  # what the text's own calls read from files
    seed: int | None
    engine: Engine
    functions: Mapping[str, Callable[..., Any]]

    def block(self) -> Block:
        source = Source("pickled block", self.text, Path(self.path))
        stored = {reading_key(source.locate(ARRAYS_FILE), key): each for key, each in self.arrays.items()}
        options = Options(self.seed, self.engine, self.functions)
        checked = Checked(parse_model(source), options, {}, readings={**self.readings, **stored})
        value = checked.interpreter.value(checked.module.symbols[self.name])
        for member in self.members:
            value = value.member(member)
        value.seal()
        return Block(value, self.engine, origin=lambda: self)

    def pickled(self) -> tuple[Any, ...]:
        return unpickled, (dict(vars(self)),)

    def save(self, path: Path) -> None:
        """Writes the text and its arrays. The text must name no other file."""
        verify_destination(path, [])
        arrays = Arrays(arrays_path(path).name)
        arrays.stored.update(self.arrays)
        old, new = (f'stored({write_text(each)}, "{KEY_PREFIX}' for each in (ARRAYS_FILE, arrays.file_name))
        write_saved(self.text.replace(old, new), path, arrays)


def unpickled(fields: dict[str, Any]) -> Block:
    """Pickles name this function, so it must stay here."""
    return Extract(**fields).block()


def extract(checked: Checked, symbol: Symbol, tuning: Symbol | None, members: tuple[str, ...]) -> Extract:
    """The source of a block, or of its copy in a tuning. Only the jobs that it needs are run."""
    main, options = checked.module, checked.interpreter.options
    needed = reached([symbol, *filter(None, [tuning])], lambda each: () if _stands_alone(each) else each.uses)
    as_written = reached([symbol], lambda each: () if each.definition and each.definition.is_settled else each.uses)
    refusal = f"`{symbol.name}` can't be pickled"
    if tuning and tuning not in main.symbols.values():
        raise Error(f"{refusal}: `{tuning.name}` tunes it in a file that is used. Load that file itself.")
    # In source there is only one of each block, and that is the tuned one.
    for block, job in alterations(main, needed).items():
        if job is not tuning and block in as_written:
            raise Error(f"{refusal}: it uses `{block.name}` both as it is written and as `{job.name}` tunes it.")
    path, arrays = main.source.locate("block.model"), Arrays(ARRAYS_FILE)
    draft = Draft(checked.checker, path.parent, arrays, needed)
    if not (kept := draft.narrow(symbol)):
        raise Error(f"{refusal}: it reads something of a finished job that source can't say.")
    text = draft.text().lstrip()
    for each in filter(draft.is_outside, kept):
        raise Error(f"{refusal}: it reads the data block `{each.name}`, which is no part of its source. {DATA_HINT}")
    readings = {
        call: value
        for call, value in checked.interpreter.readings.items()
        if isinstance(value, np.ndarray) and f"{call.partition('(')[0]}(" in text
        if not is_key(call.rpartition(" ")[2].removesuffix(")"))  # Those are among the arrays.
    }
    functions = {each.name: options.functions[each.name] for each in kept if isinstance(each.definition, Extern)}
    name = main.reachable()[symbol]
    made = Extract(text, str(path), name, members, arrays.stored, readings, options.seed, options.engine, functions)
    try:  # Whoever opens a pickle may no longer have the model.
        made.block()
    except ModelError as error:
        raise Error(f"{refusal}, because its source would not load:\n{error}") from error
    return made


def _stands_alone(symbol: Symbol) -> bool:
    """Whether it is a job whose result is saved without what it used."""
    definition = symbol.definition
    if isinstance(definition, Rewriting) and symbol.is_job:
        return not definition.alters and not definition.is_repeatable and definition.remaining_uses(symbol) is None
    return symbol.keyword in KINDS and bool(definition and definition.is_job and not definition.is_repeatable)
