"""What the C for a block declares: its identifiers, and what is known of each input and output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rulelang.backends.c.printer import FloatType
from rulelang.backends.pairs import NO_PAIRS, split
from rulelang.formats.c.names import Names, stem
from rulelang.ir.blocks import CallableBlock, Domain, Port, grouped
from rulelang.stdlib.graph import Program
from rulelang.support.wording import number_text

# For each kind of fault: its status, the end of its macro's name, and its meaning.
STATUSES = {
    None: (0, "OK", "the outputs are written"),
    "input": (1, "BAD_INPUT", "an input is NaN, infinite or not allowed, or a `require` does not hold"),
    "no_rule": (2, "NO_RULE", "no rule fires for an output that has no default"),
    "undefined": (
        3,
        "UNDEFINED",
        "a result is not a finite number or is not allowed, or the rules are too weak for a float",
    ),
}
NO_LIMIT = 1e20  # A larger threshold, or end of a range, only stands for infinity.
_OUTSIDE = {"clamp": ", clamped to that", "extend": ", may lie outside that", "error": ", an error outside that"}
_MACROS = ["PERIOD", "INCLUDED", "QUIET", "STAMP", *(word for _, word, _ in STATUSES.values())]


def _words(port: Port) -> tuple[str, ...]:
    return () if port.is_truth else port.labels or ()


def range_notes(domain: Domain) -> list[str]:
    return (
        [" to ".join(map(number_text, domain.range)) + _OUTSIDE.get(domain.outside or "", "")] if domain.range else []
    )


def status_codes(program: Program) -> list[int]:
    """The status in C for each status of the program."""
    return [0, *(STATUSES[fault.kind][0] for fault in program.faults)]


@dataclass(frozen=True)
class Field:
    port: Port
    member: str
    place: int  # in the member, if that is an array
    domain: Domain
    label_macros: tuple[str, ...]
    own_type: str | None = None  # `bool` or the name of an enum, if it is no real number

    @property
    def name(self) -> str:
        return f"{self.member}[{self.place}]" if self.port.vector else self.member

    def cast(self, number: str) -> str:
        """A real number of C as this field's type. C++ turns none into an enum by itself."""
        if self.own_type == "bool":
            return f"{number} > 0"
        return f"({self.own_type})(int){number}" if self.own_type else number

    @property
    def width(self) -> float | None:
        """A range such as `0..1e300` only says that a number is positive, and gives no scale."""
        low, high = self.domain.range or (0, 0)
        return high - low if 0 < high - low < NO_LIMIT else None

    def default_notes(self, literal: Callable[[float], str]) -> list[str]:
        """C has no defaults, so the header tells the caller what to pass."""
        if (code := self.port.default_code) is None:
            return []
        words = ("false", "true") if self.port.is_truth else self.label_macros
        return [f"set it to {words[int(code)] if words else literal(code)} if it is not used"]


class CInterface:
    def __init__(self, block: CallableBlock, real: FloatType, arduino: bool = False) -> None:
        self.block, self.real, self.arduino = block, real, arduino
        self.pairing = NO_PAIRS
        self.limits: dict[Field, float] = {}  # the sizes past which some inputs are too coarse as floats
        self.prefix = stem(block.name)
        public = [f"{self.prefix}_{word}" for word in ("inputs", "outputs", "state", "run", "reset", "step", *_MACROS)]
        sides = block.input_ports, block.output_ports
        members = [Names(public, arduino).each(list(grouped(ports))) for ports in sides]
        self._names = Names([*public, *members[0], *members[1]])
        self.inputs, self.outputs = map(self._fields, sides, members)
        self.fields = [*self.inputs, *self.outputs]

    @property
    def start(self) -> list[float]:
        """The state after a reset: the block's own, and then the low parts of those that are paired."""
        own = list(map(float, self.block.initial_state))
        return own + [float(split(own[place - len(self.inputs)])[1]) for place, _ in self.pairing.states]

    def new_name(self, word: str) -> str:
        return self._names.new(f"{self.prefix}_{word}")

    def _fields(self, ports: Sequence[Port], members: Sequence[str]) -> list[Field]:
        return [
            Field(
                port,
                member,
                place,
                self.block.domain(port),
                tuple(self._names.each([f"{self.prefix}_{member}_{label}" for label in _words(port)])),
                self._own_type(port, member),
            )
            for group, member in zip(grouped(ports).values(), members, strict=True)
            for place, port in enumerate(group)
        ]

    def _own_type(self, port: Port, member: str) -> str | None:
        """Only a system has these. Another block's label may be missing, which takes a NaN."""
        if self.block.type.name != "system":
            return None
        return "bool" if port.is_truth else self.new_name(member) if port.labels else None

    @property
    def signatures(self) -> dict[str, str]:
        name = self.prefix
        ports = f"const {name}_inputs *inputs, {name}_outputs *outputs"
        if not self.block.initial_state:
            return {"run": f"int {name}_run({ports})"}
        state = f"{name}_state *state"
        return {"reset": f"void {name}_reset({state})", "step": f"int {name}_step({state}, {ports})"}

    @property
    def call(self) -> str:
        """One run or step, on variables called `inputs`, `outputs` and `state`."""
        entry = "step(&state, " if self.block.initial_state else "run("
        return f"{self.prefix}_{entry}&inputs, &outputs)"
