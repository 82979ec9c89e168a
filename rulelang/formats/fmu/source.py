"""A unit's one C file: the standard's declarations, the model, and the functions that an importer calls."""

from collections.abc import Sequence
from importlib.resources import files

from rulelang.backends.c.printer import DOUBLE, c_function
from rulelang.formats.c.names import Names, written_by
from rulelang.formats.fmu.plant import NEEDS_ROOM
from rulelang.formats.fmu.unit import Unit
from rulelang.formats.fmu.variables import Variable
from rulelang.stdlib.control.history import WIDTH, Marks
from rulelang.stdlib.graph import Program
from rulelang.stdlib.limits import MOST_FMU_PIECES

_ROLES = {"input": "INPUT_ROLE", "output": "OUTPUT_ROLE", "tunable": "TUNABLE_ROLE"}


def source(unit: Unit, variables: Sequence[Variable]) -> str:
    """It lacks only the definition of `GUID`."""
    block, places, names = unit.block, unit.places, Names()
    numbers = {
        "IS_CONTINUOUS": int(block.is_continuous),
        "IS_DIRECT": int(unit.outputs is None),
        "PERIOD": DOUBLE.literal(block.period or 0),
        "VARIABLES": len(variables),
        "STATES": len(places.state),
        "NOTES": len(places.notes),
        "OUTPUTS": len(block.output_ports),
        "STATE_AT": places.state.start,
        "CLOCK_AT": places.clock.start,
        "DEAD_TIMES": unit.dead_times,
        "MARKS": len(Marks()),
        "PIECE": WIDTH,
        "MOST_PIECES": MOST_FMU_PIECES,
        "NEEDS_ROOM": unit.step.faults.index(NEEDS_ROOM) + 1 if unit.dead_times else -1,
    }
    first = [0.0] * (places.clock.stop + len(block.output_ports))
    first[places.state.start : places.state.stop] = unit.first_state
    for each in variables:
        first[each.place] = first[each.place] if each.start is None else each.start
    rows = "".join(f"    {{{', '.join(_row(each))}}},\n" for each in variables)
    parts = [
        written_by(block.name),
        _fixed("declarations.c"),
        "\n".join(f"#define {name} {value}" for name, value in numbers.items()),
        f"static const Variable variables[VARIABLES + 1] = {{\n{rows}    {{0, 0, 0, 0, 0, 0, 0, 0}}\n}};",
        f"static const double first_row[] = {{\n{DOUBLE.listed(first)}\n}};",
        _formula("start", unit.start, names),
        _formula("step", unit.step, names),
        _formula("outputs", unit.outputs, names) if unit.outputs else "#define outputs_formula step_formula",
        _fixed("instance.c"),
    ]
    return "\n\n".join(parts) + "\n"


def _fixed(name: str) -> str:
    return (files("rulelang.formats.fmu") / name).read_text(encoding="utf-8").rstrip()


def quoted(text: str) -> str:
    """A string of C. An octal escape ends after three digits, whatever follows."""
    letters = (
        chr(x) if 32 <= x < 127 and chr(x) not in '"\\?' else f"\\{x:03o}" for x in text.encode(errors="replace")
    )
    return f'"{"".join(letters)}"'


def _row(variable: Variable) -> list[str]:
    role = _ROLES.get(variable.causality) or _ROLES.get(variable.variability)
    role = role or ("CALCULATED_ROLE" if variable.start is None else "INITIAL_ROLE")
    counts = variable.place, len(variable.port.labels or ()), int(variable.port.optional)
    ends = map(DOUBLE.literal, variable.range)
    return [quoted(variable.name), f"{variable.type.upper()}_TYPE", role, *map(str, counts), *ends]


def _formula(word: str, program: Program, names: Names) -> str:
    """All formulas are called alike, and give the reason why they have no answer."""
    function = c_function(program, DOUBLE, f"{word}_program", lambda name: names.new(f"{word}_{name}"))
    faults = "".join(f"    {quoted(each.message)},\n" for each in program.faults)
    return f"""\
{function}

static int {word}_formula(const double *x, double *y, double *past, const char **reason)
{{
    static const char *const faults[] = {{
    "",
{faults}    }};
    const int fault = {word}_program(x, y{", past" * len(program.buffers)});
    (void)past;
    *reason = faults[fault];
    return fault;
}}"""
