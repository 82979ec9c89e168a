"""A callable block as an IEC 61131-3 function block, in Structured Text or in PLCopen XML.

## Structured Text

The code needs no library. `--plcopen` writes it as PLCopen XML 2.01; for Beremiz or the OpenPLC editor, also add
`--dialect beremiz`. A continuous system can't be exported, nor can a block that reads free text or calls Python.

- Until a call succeeds, the outputs are 0. When one fails, the output `cause` gives the exact reason. Its values are
  listed at the end of the block.
- You may write to a param's pin at any time, and the next call checks and uses the new value. The params of called
  systems are pins too, so `kp` of `speed` is `speed_kp`. A param that sets a size, such as a vector's length, has no
  pin.
- `LREAL` must follow IEEE 754, because the block makes infinity by an overflow at its first call. The PLC also needs
  `LINT` if the model rounds, raises to a power, or reads a table at a computed place.
- The code never divides by zero, takes the root or logarithm of a negative number, or reads outside an array. Every
  loop has a fixed limit.
- The answers are the model's, apart from rounding and the sign of a zero.
- Structured Text ignores case and reserves many words, so some names change: `time` becomes `time_1`. A comment gives
  the model's name.
- If one of your pins is called `status`, `cause` or `restart`, it keeps its name. The block's own becomes `status_1`,
  and so on.
- In comments, `*)` gets a space and braces become square brackets, so that your text can't end a comment or act as a
  pragma.
"""

from rulelang.formats.plc.function_block import export

__all__ = ["export"]
