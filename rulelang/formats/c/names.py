"""Users' names as C identifiers, and their text inside C comments."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from rulelang.backends.text import visible

# The keywords of C and C++, and what the usual headers (Arduino's too) and compilers define as macros without arguments.
_RESERVED = re.compile(
    r"""
    alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|char(8|16|32)_t|class|compl|concept
    |const|const_cast|consteval|constexpr|constinit|continue|contract_assert|co_await|co_return|co_yield|decltype
    |default|delete|do|double|dynamic_cast|else|enum|explicit|export|extern|false|float|for|friend|goto|if|inline|int
    |long|mutable|namespace|new|noexcept|not|not_eq|nullptr|operator|or|or_eq|private|protected|public|register
    |reinterpret_cast|requires|restrict|return|short|signed|sizeof|static|static_assert|static_cast|struct|switch
    |template|this|thread_local|throw|true|try|typedef|typeid|typename|typeof|typeof_unqual|union|unsigned|using
    |virtual|void|volatile|wchar_t|while|xor|xor_eq
    |NAN|SNAN\w*|INFINITY|HUGE|HUGE_VAL\w*|MAXFLOAT|math_errhandling|signgam|MATH_ERR\w+|DOMAIN|SING|OVERFLOW|UNDERFLOW
    |[TP]LOSS|X_TLOSS|FP_(NAN|INFINITE|ZERO|NORMAL|SUBNORMAL|[IL]LOGB\w+|FAST_\w+|INT_\w+)
    |M_(E|LOG2E|LOG10E|LN2|LN10|PI|PI_2|PI_4|1_PI|2_PI|2_SQRTPI|SQRT2|SQRT1_2)([lf]\w*)?
    |M_(TWOPI|3PI_4|SQRTPI|SQRT3|LN2LO|LN2HI|IVLN10|LOG2_E|INVLN2)
    |NULL|EOF|BUFSIZ|stdin|stdout|stderr|errno|EDOM|ERANGE|EILSEQ|SEEK_(SET|CUR|END|DATA|HOLE)|[LP]_(tmp|cter|cuser)\w+
    |RENAME_(NOREPLACE|EXCHANGE|WHITEOUT)|EXIT_(SUCCESS|FAILURE)|(BIG|LITTLE|PDP)_ENDIAN|BYTE_ORDER|CHAR_BIT
    |(FILENAME|FOPEN|TMP|RAND|SIZE|[SU]?CHAR|U?SHRT|U?INT\d*|U?L?LONG|FLT|L?DBL)_(MIN|MAX|EPSILON)
    |W(NOHANG|UNTRACED|STOPPED|EXITED|CONTINUED|NOWAIT)|FD_SETSIZE|NFDBITS|MB_CUR_MAX
    |HIGH|LOW|INPUT|OUTPUT|INPUT_PULLUP|CHANGE|RISING|FALLING|DEFAULT|EXTERNAL|INTERNAL|DISPLAY|SERIAL|DEC|HEX|OCT|BIN
    |(HALF_|TWO_)?PI|EULER|DEG_TO_RAD|RAD_TO_DEG|[LM]SBFIRST|SP|SREG
    |(FLT|L?DBL)_((MANT_)?DIG|(MIN|MAX)(_10)?_EXP|RADIX|ROUNDS|EVAL_METHOD)|DECIMAL_DIG|CLOCKS_PER_SEC|WEOF|MB_LEN_MAX
    |(U?INT(MAX|PTR|_(LEAST|FAST)\d+)|PTRDIFF|SIG_ATOMIC|WCHAR|WINT)_(MIN|MAX)|LC_(ALL|COLLATE|CTYPE|MONETARY|NUMERIC|TIME)
    |FE_(ALL_EXCEPT|DFL_ENV|DIVBYZERO|INEXACT|INVALID|(OVER|UNDER)FLOW|(DOWN|UP)WARD|TONEAREST|TOWARDZERO)
    |SIG(ABRT|FPE|ILL|INT|SEGV|TERM|_DFL|_ERR|_IGN)|(PRI|SCN)[diouxX](\d+|MAX|PTR|(LEAST|FAST)\d+)
    |complex|imaginary|noreturn|linux|unix|i386
    """,
    re.VERBOSE,
)
# Each chip has its own registers, bits and pins, so no list would do. They start in capitals, as `ADC` and `B1` do.
# The AVR's <math.h> also has macros for the functions of floats.
_BOARD_MACRO = re.compile(
    r"""
    [A-Z][A-Z0-9_]\w*(?<!_)|[A-Z][A-Z0-9]|[A-Z]\w*_h|Serial(\d|USB)?
    |(a?(sin|cos|tan)h?|atan2|cbrt|ceil|copysign|exp|fabs|fdim|floor|fma|fmax|fmin|fmod|frexp|hypot|isfinite|isinf|isnan
    |ldexp|log|log10|lrint|l?round|pow|signbit|sqrt|square|trunc)f
    """,
    re.VERBOSE,
)


def may_be_macro(name: str) -> bool:
    """Whether it is left to <complex.h>, <errno.h>, <signal.h> or a board's headers. Most, as `EMF`, are free in fact."""
    return name == "I" or (name[0].isupper() and bool(_BOARD_MACRO.fullmatch(name)))


def spelled(name: str) -> str:
    """Spells a name in ASCII letters, digits and underscores.

    Accents are dropped, and another alphabet becomes code points.
    """
    letters = (each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    text = "".join(
        each if each.isascii() else "ss" if each == "ß" else f"u{ord(each):04x}" if each.isalnum() else " "
        for each in letters
    )
    return re.sub(r"\W+", "_", text.strip()).lstrip("_") or "unnamed"


def stem(name: str) -> str:
    text = spelled(name)
    return f"n{text}" if text[0].isdigit() else text


class Names:
    """Hands out identifiers, each once. Those for `arduino` can be written in a sketch, among the board's macros."""

    def __init__(self, taken: Iterable[str] = (), arduino: bool = False) -> None:
        self.taken, self.arduino = set(taken), arduino

    def _is_reserved(self, name: str) -> bool:
        return bool(_RESERVED.fullmatch(name) or (self.arduino and _BOARD_MACRO.fullmatch(name)))

    def new(self, name: str) -> str:
        first = stem(name)
        result, number = f"{first}_" if self._is_reserved(first) else first, 1
        while result in self.taken:
            number += 1
            result = f"{first}_{number}" if not self._is_reserved(f"{first}_{number}") else f"v{number}_{first}"
        self.taken.add(result)
        return result

    def each(self, names: Sequence[str]) -> list[str]:
        """A name that is an identifier already has the first claim to itself."""
        places = sorted(range(len(names)), key=lambda place: Names((), self.arduino).new(names[place]) != names[place])
        given = {place: self.new(names[place]) for place in places}
        return [given[place] for place in range(len(names))]


def commented(text: str) -> str:
    """On one line, with nothing that ends or opens a comment, forms a trigraph or joins lines."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", visible(text, hidden="\\"))


def written_by(block_name: str) -> str:
    return f"/* `{commented(block_name)}`, written by rulelang. To change it, edit the model and convert it again. */"
