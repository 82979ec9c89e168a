"""Runs a fuzzy block at chosen points, to confirm what a proof says of it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulelang.backends.kernel import Engine
from rulelang.blocks.fuzzy.definition import FuzzyBlock
from rulelang.ir.blocks import Port
from rulelang.runtime.calls import Block
from rulelang.stdlib.fuzzy.system import Default, Output, Variable


def probe_of(block: FuzzyBlock, output: Output, engine: Engine = "numpy") -> Block:
    """The block, changed only so that this output is infinite where it has no answer."""
    outputs = tuple(
        replace(each, default=Default(value=math.inf if each is output else math.nan)) for each in block.system.outputs
    )
    probe = FuzzyBlock(block.definition, replace(block.system, outputs=outputs))
    probe.output_ports = (Port(output.name),)
    return Block(probe, engine)


def values_at(probe: Block, inputs: Sequence[Variable], points: NDArray[np.float64]) -> NDArray[np.float64]:
    """A point is a row, with a label as its index. The value is NaN where the call fails for another reason."""
    columns = [
        np.array(each.labels)[column.astype(int)] if each.labels else column
        for each, column in zip(inputs, points.T, strict=True)
    ]
    return probe.start().steps(columns, len(points)).columns[0]
