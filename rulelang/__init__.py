"""A small language for fuzzy controllers, genetic searches and classic learners.

## Options of `load` and `loads`

| Keyword | Gives |
|---|---|
| `set={"gain": 2}` | other values for constants and params, which you can't assign to afterwards |
| `functions={"cost": cost}` | the functions that `extern` declares |
| `data={"parts": frame}` | the rows of `data` blocks, each as a DataFrame or a dict of columns |
| `seed=1` | the seed of every job |
| `engine="numpy"` | NumPy in place of compiled code. The answers agree, apart from rounding |
| `jobs=4`, `executor=pool` | workers for long searches. Any `concurrent.futures` executor will do |
| `checkpoint="run.saved"` | the file in which searches are saved, and from which they resume |

A model's `warnings` lists what loading it warned of.

## Calls

- A block's `inputs` and `outputs` list their names. Labels are strings, truths are `bool`s, and `None` or NaN is a
  missing value.
- Arrays broadcast as in NumPy, and large ones use all cores. Series that are given together must have the same index. A
  dict of columns works as a DataFrame does.
- Any thread may call a block.
- A block's machine code is freed with the last reference to the block. On a system that forbids new machine code,
  rulelang warns and uses NumPy.

## Sessions

- `start()` does the compiling, so the first step is as quick as the rest. Memory does not grow with the steps, and
  steps from several threads take turns.
- `copy.copy(loop)` gives a separate session, on which you can try a step ahead.
- In the library's `pid` and `industrial_pid`, a change of gain is bumpless, because the integral takes up the
  difference. Any other param acts at once, and so do the gains of a `pid` whose `ki` is 0.
- All the calls of one system share its params. To tune two loops separately, give each its own `copy:`.
- A param that sets a size, such as the `time` of a `delay`, changes only by reloading.
- A state is named for where it is: `regulator.integral` in a system that is called once. A timer, or a system that is
  called more often, is named after the signal that it feeds, as in `hot.held`.

When a session takes over from another:

- A state carries over if its name and size are the same, and its value is still allowed. A mode carries over by its
  label.
- Timers, transfer functions and delays start afresh if the period has changed. Otherwise a delay keeps its past, even
  if its length has changed.
- A param that you set while running keeps that value, unless you also edited it in the file.

## Results

| Of | Call | For |
|---|---|---|
| a simulation | `to_pandas()` | the table of its signals |
| a simulation | `moves()` | each change of mode, with its rule |
| a simulation | `linearised()` | its open loop |
| an evaluation | `to_pandas()` | the prediction for each row |
| a plant that was fitted to a log | `value.estimates` | its `uncertainties`, `undetermined` and `rmse` |

In Jupyter, a model, a block, a job's result, a table and an explanation are shown as tables, and a `figure` as its
plot. Showing a model starts no job. An error shows your own calls and its message, without rulelang's inner calls.

## Pickling

You can pickle a block, a result or an error, but not a whole model or a session. The copy of a block needs no training
or files. If its formulas read a data file, put those columns in constants first.

A pickle can run any code, so open only those that you trust. To keep or share a model, use `save`. No file that
rulelang writes holds a pickle.
"""

from rulelang.errors import CallError, Error, InputError, Interrupted, ModelError, NoRuleFired
from rulelang.formats.python_control import from_control
from rulelang.model import Model, load, loads
from rulelang.runtime.calls import Block, Outputs, Session
from rulelang.support.source import Diagnostic

__all__ = [
    "Block",
    "CallError",
    "Diagnostic",
    "Error",
    "InputError",
    "Interrupted",
    "Model",
    "ModelError",
    "NoRuleFired",
    "Outputs",
    "Session",
    "from_control",
    "load",
    "loads",
]
