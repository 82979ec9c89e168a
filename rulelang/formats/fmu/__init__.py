"""A callable block as a co-simulation unit of FMI 2.0.

## FMUs

The binary is built by the C compiler that `CC` names, or else by `cc`, `gcc` or `clang`. With none, `convert` warns and
writes only the source. That is one C99 file, which needs only the standard library.

There is no model exchange, and there are no derivatives or physical units. A block that reads free text can't be
exported.

| In the model | In the unit |
|---|---|
| a number, a truth | a Real, a Boolean |
| a label | an Enumeration, counted from 1 |
| a vector or matrix | a variable for each element, such as `gains[0]` |
| a `param`, also of a system that it calls | a tunable parameter, such as `regulator.kp` |
| a `state` | the local variable `state.NAME` |
| a comment on a declaration | its description |

- An input starts at its default. Without one, it starts at its first label, or at the number in its range that is
  nearest 0. A label that may be missing has a last item, `?`.
- A state can be set before the run, unless its first value uses a param. A continuous dead time can be set only before
  the run, and a param that sets a size is fixed.
- A `require` is checked when the unit next computes, so you can set related params one by one.
- A call that fails returns `fmi2Error`, and the tool's log says why. A value that is refused is not set.
- The tool can store and restore the whole state, for the same unit on the same kind of computer.

### Time

Times are in the model's own unit. A sampled system takes each of its samples that falls in the tool's step. A block
with state but no `period` takes one step for each of the tool's.

A continuous system integrates in shorter steps of its own, so its accuracy does not depend on the tool's step or
tolerance. Each has a relative error under 1e-9, or 1e-7 at a jump.

A closed loop gives the answers of `simulate` if the communication step is the controller's period, and the tool does
this each time:

1. It reads the plant, and sets the controller's inputs.
2. It reads the controller, and sets the plant's inputs.
3. It steps both.
"""

from rulelang.formats.fmu.archive import export

__all__ = ["export"]
