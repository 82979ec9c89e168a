"""What the two files of an export have in common, whether its numbers are floats or integers."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from rulelang.backends.c.avr import Flash
from rulelang.backends.text import indented
from rulelang.errors import Error, error_at
from rulelang.formats.c.interface import STATUSES, CInterface, Field
from rulelang.formats.c.names import commented, may_be_macro
from rulelang.support.files import reporting_failure


class Header(NamedTuple):
    text: str
    check: str  # With these lines, the source file refuses any other header.


def verify_includable(header_name: str) -> None:
    if not header_name.isprintable() or any(each in header_name for each in ('"', "\\", "??")):
        raise Error(f"C can't include a file called {header_name!r}. Choose a name without `\"`, `\\` or `??`.")


def verify_ours(path: Path, hint: str) -> None:
    """A file that the user did not name is replaced only if an earlier conversion wrote it."""
    with reporting_failure(path, "read"):
        old = path.read_bytes() if path.is_file() else b""
    if old and b"written by rulelang" not in old.partition(b"\n")[0].lower():
        raise error_at(str(path), "rulelang did not write this file, so it is kept.", hint)


def function(signature: str, lines: Iterable[str]) -> str:
    return "\n".join([signature, "{", *indented(lines), "}"])


def ports_structure(name: str, number_type: str, fields: Sequence[Field], remarks: Iterable[str]) -> str:
    """There is a remark for each field, which may be empty. An array gets that of its last element."""
    members = {}
    for field, remark in zip(fields, remarks, strict=True):
        size = f"[{field.place + 1}]" if field.port.vector else ""
        comment = f" /* {remark} */" if remark else ""
        members[field.member] = f"{field.own_type or number_type} {field.member}{size};{comment}"
    return _structure(name, members.values() or ["char unused; /* C has no empty struct */"])


def header_file(
    interface: CInterface,
    *,
    introduction: str,
    includes: Sequence[str],
    constants: Sequence[str],
    ports: Sequence[str],
    state: Sequence[str],
    more: Sequence[str] = (),
) -> Header:
    """`ports` are the structs of the inputs and the outputs, and `state` lists the members of the state's struct."""
    name = interface.prefix
    parts = [
        introduction,
        f"#ifndef {name}_INCLUDED\n#define {name}_INCLUDED",
        *(f"#include <{each}>" for each in includes),
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        "/* What a call returns. One that fails changes nothing. */\n"
        + "\n".join(f"#define {name}_{word} {code} /* {meaning} */" for code, word, meaning in STATUSES.values()),
        *constants,
        *(_labels(field) for field in interface.fields if field.label_macros),
        *_shielded(ports, _possible_macros(interface)),
    ]
    if interface.block.initial_state:
        advice = "/* Keep one for each running copy, and reset it before its first step. */"
        parts.append(f"{advice}\n{_structure(f'{name}_state', state)}")
    parts.append("\n".join(f"{signature};" for signature in interface.signatures.values()))
    parts += [*more, "#ifdef __cplusplus\n}\n#endif"]
    stamp = f"0x{zlib.crc32(''.join(parts).encode()):08X}UL"
    parts += [f"/* The .c file compiles only with this very header. */\n#define {name}_STAMP {stamp}", "#endif\n"]
    check = f"""\
#if !defined({name}_STAMP) || {name}_STAMP != {stamp}
#error "This file and its header come from different conversions. Convert the model again."
#endif"""
    return Header("\n\n".join(parts), check)


def both_files(
    interface: CInterface, header_name: str, header: Header, flash: Flash, opening: Sequence[str], code: Sequence[str]
) -> dict[str, str]:
    """The text of each file, by its suffix. `opening` holds what the code includes, and its tests of the compiler."""
    freed = [f"#undef {member} /* here it is a member */" for member in _possible_macros(interface)]
    parts = [
        f'/* Written by rulelang. The header says how to call it. */\n#include "{header_name}"',
        header.check,
        *opening,
        "\n".join([flash.definition, *freed]),
        *code,
    ]
    return {".h": header.text, ".c": "\n\n".join(parts) + "\n"}


def self_test_function(
    interface: CInterface, count: int, definitions: Sequence[str], *, first: Sequence[str] = (), test: Sequence[str]
) -> str:
    """It runs the statements `first` once, and then `test` so many times. Those must declare `status` and `wrong`."""
    name = interface.prefix
    # A sketch has a `main` already, and prints in its own way.
    main = f"{name}_self_test" if interface.arduino else "main"
    advice = f"#define {name}_QUIET" if interface.arduino else f"/* Define {name}_QUIET on a board that can't print. */"
    defined = "\n\n".join(definitions)
    before, body = "\n    ".join(["int failures = 0;", *first]), "\n        ".join(test)
    return f"""\
/* The self-test. `{main}` returns 0 if it passes. */
{advice}
#ifndef {name}_QUIET
#include <stdio.h>
#endif

{defined}

int {main}(void)
{{
    {before}
    for (int test = 0; test < {count}; test++) {{
        {name}_inputs inputs;
        {name}_outputs outputs = {{0}};
        {body}
        failures += wrong;
#ifndef {name}_QUIET
        if (wrong) printf("test %d failed, with status %d\\n", test, status);
#endif
    }}
#ifndef {name}_QUIET
    printf("{name}: %d of {count} tests passed\\n", {count} - failures);
#endif
    return failures != 0;
}}"""


def _structure(name: str, members: Iterable[str]) -> str:
    return "\n".join(["typedef struct {", *indented(members), f"}} {name};"])


def _possible_macros(interface: CInterface) -> list[str]:
    return list(dict.fromkeys(field.member for field in interface.fields if may_be_macro(field.member)))


def _shielded(structures: Sequence[str], names: Sequence[str]) -> Sequence[str]:
    """Hides any macros of these names. So an input for a current may be called `I`, although <complex.h> defines that."""
    if not names:
        return structures
    able = "#if defined(__GNUC__) || defined(_MSC_VER)"
    hidden = [f'#pragma push_macro("{name}")\n#undef {name}' for name in names]
    restored = [f'#pragma pop_macro("{name}")' for name in names]
    reason = "/* Another header may have a macro of the same name as a member. */"
    return ["\n".join([reason, able, *hidden, "#endif"]), *structures, "\n".join([able, *restored, "#endif"])]


def _labels(field: Field) -> str:
    labels = enumerate(zip(field.label_macros, field.port.labels or (), strict=True))
    if field.own_type:
        lines = (f'    {macro} = {code}, /* "{commented(label)}" */' for code, (macro, label) in labels)
        return "\n".join([f"/* The labels of {field.name}. */", "typedef enum {", *lines, f"}} {field.own_type};"])
    macros = (f'#define {macro} {code} /* "{commented(label)}" */' for code, (macro, label) in labels)
    return "\n".join([f"/* The labels of {field.name}. */", *macros])
