"""IEC 61131-7 .fcl files. fuzzylite's dialect has the terms and rules of .fll, so `fll` builds on this folder.

## IEC 61131-7 and jFuzzyLogic: .fcl

### Reading .fcl

Each function block becomes a `fuzzy` block.

| In the file | Becomes |
|---|---|
| a list of points | `ramp`, `triangle`, `trapezoid` or `points` |
| a shape of jFuzzyLogic or fuzzylite | that shape |
| a number, or a `FUNCTION` | a Sugeno term |
| `COG`, `COA`, `LM`, `RM`, `MM` | `centroid`, `bisector`, `smallest_of_max`, `largest_of_max`, `mean_of_max` |
| `COGS`, `COGF`, or `COG` of singletons | `weighted_average` |
| `AND` or `OR` alone | that operator and its dual |
| an input's `RANGE` | a range that does not clamp |
| no `RANGE` on an output | the span of its terms |
| `DEFAULT := NC` | `default: previous` |
| a number as an input's term, or with `LM`, `RM` or `MM` | a shape with no width |
| `COGSS` | `weighted_sum` |
| `DSIGM` | a difference of sigmoids that is never below 0 |
| jFuzzyLogic's `log` | `log10` |
| no `ACT` | `MIN` |
| no `DEFAULT` | an error where no rule fires |
| a `VAR` with a value | that value |
| rule blocks with different operators | `rules` groups |

- Letter case doesn't matter, and `;` is optional. Comments may be in `(* *)` or `/* */`, or follow `//`.
- A list of points stays level beyond its ends. A coordinate may be an input.
- For an output with no `RANGE`, a Gaussian spans four sigmas, as in jFuzzyLogic.
- `DEFAULT := NC` starts from the output's declared value, or from 0.
- In jFuzzyLogic, the dual of `HAMACHER` is `EINSTEIN`.
- A formula is refused if the order of `^` or `%` is unclear. Add brackets.
- Only fuzzylite's dialect may have a condition on an output, or a hedge in a conclusion.

These are not read:

- `OPTIONS`, nested comments, and numbers such as `16#FF` or `1_000`
- an output that is not `REAL` or `LREAL`, and a `VAR` with no value
- `SINGLETONS`, and singletons mixed with shapes under `COG` or `COA`
- two kinds of `ACCU` for one output

### Dialects of .fcl

| | IEC 61131-7 | jFuzzyLogic | fuzzylite |
|---|---|---|---|
| one `WITH` after several conclusions | weights the last | weights all | weights all |
| `ACCU : NSUM` | rescales the sum | caps it at 1 | caps it at 1 |
| a singleton that several rules conclude | joined by `ACCU` | joined by `ACCU` | added |
| `a OR b AND c` | `AND` first | left to right | `AND` first |
| both an `AND` line and an `OR` line | each applies | the later one sets both | each applies |
| an input on a vertical edge | the top | the left value | the left value, except at the last point |
| `COSINE` | | half width, centre | centre, width |
| no `ACCU` | `sum` | `sum` | an error, if the terms are shapes |

To name the dialect, add the comment `(* dialect: iec *)`, `(* dialect: jfuzzylogic *)` or `(* dialect: fuzzylite *)`.
Otherwise it is recognised by these signs:

- The standard's has commas between points, `VAR`, `RANGE` in `FUZZIFY`, `ACCU` in `DEFUZZIFY`, or a `WITH` that names
  an input or is not last.
- jFuzzyLogic's has its shapes and norms. If there is no other sign, `FUNCTION` or a comment in `//` or `/* */` counts.
- fuzzylite's has its header comment, its shapes, `nan`, `LOCK`, or all rules in lower case with no `;`.

### Writing .fcl

Without `--dialect`, the file is in the first of `iec`, `jfuzzylogic` and `fuzzylite` that can hold the model. Its first
line names the dialect. Standard FCL has no plain sum, so the weights are halved until `BSUM` gives the same answer.
"""
