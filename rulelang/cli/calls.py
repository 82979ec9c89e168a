"""`rulelang run FILE NAME=VALUE...`: one call of a block, or the reasons for its answer."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import typer

from rulelang.cli.clamps import Clamps
from rulelang.cli.common import call_arguments, chosen_block, tell
from rulelang.errors import UnknownName
from rulelang.ir.blocks import Port, grouped
from rulelang.ir.display import display
from rulelang.ir.explanations import Explanation
from rulelang.model import Model
from rulelang.report.values import to_json
from rulelang.runtime.calls import Block
from rulelang.runtime.calls.conversion import coded
from rulelang.support.progress import working
from rulelang.support.source import NOWHERE, printable
from rulelang.support.wording import counted


def explanation_of(model: Model, name: str | None, given: dict[str, str]) -> Explanation:
    from rulelang.blocks.logic.values import RelationValue

    with suppress(UnknownName):
        is_of_logic = name and model.symbol(name.rpartition(".")[0]).keyword == "logic"
        if name and is_of_logic and isinstance(relation := model.evaluate(name), RelationValue):
            return relation.explain(**call_arguments(relation.input_ports, given))
    block = chosen_block(model, name)
    return Block(block.value, is_occasional=True).explain(**block_arguments(block.input_ports, given))


def block_arguments(ports: Sequence[Port], given: dict[str, str]) -> dict[str, Any]:
    """`x=[1,2]` stands for `x[0]=1 x[1]=2`."""
    given = dict(given)
    for name, group in grouped(ports).items():
        if group[0].vector and name in given:
            texts = given.pop(name).strip().removeprefix("[").removesuffix("]").split(",")
            if len(texts) != len(group) or any(port.name in given for port in group):
                wanted = counted(len(group), "number")
                raise typer.BadParameter(f"Give `{name}` once, as {wanted} in brackets, with commas between them.")
            given |= {port.name: text.strip() for port, text in zip(group, texts, strict=True)}
    return call_arguments(ports, given)


def print_call(block: Block, given: dict[str, str], as_json: bool) -> None:
    arguments, clamps = block_arguments(block.input_ports, given), Clamps(block)
    with working(block.name):
        result = Block(block.value, is_occasional=True)(**arguments)
    for port in block.input_ports:
        if port.name in arguments:
            clamps.note(port.name, coded(port, [arguments[port.name]]), lambda _: NOWHERE)
    tell(*clamps.warnings())
    outputs = dict(zip(grouped(block.output_ports), result if isinstance(result, tuple) else [result], strict=True))
    print(
        to_json(outputs)
        if as_json
        else "\n".join(printable(f"{name} = {display(each)}") for name, each in outputs.items())
    )
