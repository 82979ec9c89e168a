"""Checks the inputs, outputs and preparation of a predictor that is written by hand, or was saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rulelang.blocks.data.derivation import Derivation
from rulelang.blocks.learning.columns import declared_column
from rulelang.blocks.learning.computed import written_derivation
from rulelang.blocks.learning.definition import (
    Family,
    PredictorBlock,
    WrittenDefinition,
    explaining,
    ports_of,
    predictor_type,
)
from rulelang.blocks.learning.preparation import check_transforms
from rulelang.blocks.learning.settings import BELOW_BASELINE, MISSING, PREPARE, SEED, WEIGHT, verify_uses
from rulelang.check.computed import computing
from rulelang.check.scope import Scope
from rulelang.check.settings import Settings, other_statements
from rulelang.ir.types import Type
from rulelang.stdlib.data.labels import NO_LABEL
from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.learning import Fitted, Predictor, Transform
from rulelang.stdlib.learning.transforms import encodings
from rulelang.support.source import Span
from rulelang.syntax import tree


@dataclass(frozen=True)
class Interface:
    name: str
    inputs: tuple[Column, ...]
    outputs: tuple[Column, ...]  # as declared: perhaps none
    transforms: tuple[Transform, ...]
    features: tuple[Column, ...]  # the inputs, once prepared
    ranges: Mapping[str, tuple[float, float]]  # of those features and outputs that have one
    declared_ranges: Mapping[str, tuple[float, float]]  # of the inputs as they are given, and the outputs
    allows_missing: bool
    statements: tuple[tree.Statement, ...]  # the others, settings aside, for the kind to check
    derivation: Derivation | None = None

    @property
    def target(self) -> Column:
        """The output of a block that has exactly one."""
        [output] = self.outputs
        return output

    def encoded(self) -> "Interface":
        """The same interface with its labels encoded, for a predictor that reads only numbers."""
        transforms, schema = encodings(self.features), Table(self.features)
        for transform in transforms:
            with explaining():
                schema = transform.on_table(schema)
        return replace(self, transforms=(*self.transforms, *transforms), features=schema.columns)

    def definition(
        self, family: Family[Predictor], predictor: Predictor, outputs: Sequence[Column] = ()
    ) -> WrittenDefinition:
        """`outputs` take the place of those declared."""
        fitted = Fitted(self.inputs, self.transforms, predictor, tuple(outputs) or self.outputs, self.declared_ranges)
        type = predictor_type(family, fitted.inputs, fitted.outputs, self.allows_missing)
        type = self.taking_raw(type)
        block = PredictorBlock(self.name, family, fitted, self.allows_missing, type)
        return WrittenDefinition(type, self.derivation.ahead_of(block) if self.derivation else block)

    def taking_raw(self, type: Type) -> Type:
        return self.derivation.type(type, ports_of(self.inputs, self.allows_missing)) if self.derivation else type


def check_interface(
    declaration: tree.Declaration,
    settings: Settings,
    scope: Scope,
    passes_text: bool = False,
    mixes_outputs: bool = False,
) -> Interface | None:
    """Gives None after an error that would only cause others.

    With `passes_text`, other predictors prepare the inputs.
    """
    columns: dict[str, list[Column]] = {"input": [], "output": []}
    ranges: dict[str, tuple[float, float]] = {}
    declared: dict[str, Span] = {}
    others = []
    had_errors = scope.has_errors
    computed, statements = computing(other_statements(declaration.body))
    for statement in statements:
        if not (isinstance(statement, tree.Declaration) and statement.keyword.text in columns):
            others.append(statement)
        elif scope.is_new(statement.name, declared):
            columns[statement.keyword.text].append(declared_column(statement, ranges, scope))
    name, inputs, outputs = declaration.name, tuple(columns["input"]), tuple(columns["output"])
    if not inputs:
        if not had_errors:
            scope.error(name.span, f"`{name.text}` has no inputs.", "Write `input NAME`, or `learn:` and a data block.")
        return None
    if len(outputs) > 1 and any(each.labels for each in outputs) and not mixes_outputs:
        scope.error(declared[outputs[1].name], "An output with labels must be the only output.")
    for column in inputs:
        if (column.gaps or column.unseen == NO_LABEL) and not settings[MISSING]:
            scope.error(
                declared[column.name], f"`{column.name}` may be missing.", "Add `missing: allowed` to the block."
            )
    verify_uses([SEED, WEIGHT, BELOW_BASELINE], (), settings, scope)
    transforms, prepared = check_transforms(settings[PREPARE], Table(inputs), scope)
    for column in prepared.columns:
        if column.scale == "text" and not (passes_text or scope.has_errors):
            scope.error(declared[column.name], f"`{column.name}` is text, so it needs `words` in `prepare:`.")
    needed = [] if settings[MISSING] else [each.name for each in inputs]
    derivation = written_derivation(computed, inputs, needed, scope) if computed else None
    if derivation and any(each.scale == "text" for each in inputs):
        scope.error(computed[0].span, "A block that reads free text can't compute its inputs.")
    if scope.has_errors and not had_errors:
        return None
    changed = {each for transform in transforms for each in transform.columns}
    kept = {each: extent for each, extent in ranges.items() if each not in changed}
    return Interface(
        name.text,
        inputs,
        outputs,
        transforms,
        prepared.columns,
        kept,
        ranges,
        settings[MISSING],
        tuple(others),
        derivation,
    )
