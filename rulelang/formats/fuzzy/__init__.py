"""What the fuzzy formats share. A reader fills in a `draft`, and a writer works through an `export`.

## Reading any format

- If a file's dialect can't be recognised, and the answers depend on it, an error asks you to add a comment that names
  the program.
- A file with an unknown extension is refused, and so is any unknown key, section, element or function.
- Comments and names are kept, the names in backquotes if need be. An empty name becomes `input1`, `output1` or `term1`,
  and a repeated one gets `_2`.
- If a variable has the name of a built-in, the model reaches the built-in through a constant, such as
  `const triangle_2 = triangle`.

## Writing any format

Within the inputs' ranges, a written file gives the model's answers. If the format can't express a part of the model, or
the chosen program would get it wrong, nothing is written.

| | `.fis` | standard `.fcl` | jFuzzyLogic's `.fcl` | `.fll`, fuzzylite's `.fcl` | FML |
|---|---|---|---|---|---|
| Straight shapes | triangles, trapezoids, ramps | all | all | all | all |
| Curves | Gaussian, bell, sigmoid, S, Z, pi | none | Gaussian, bell, sigmoid, cosine | nearly all | Gaussian, S, Z, symmetrical pi |
| Sugeno terms | linear | numbers | arithmetic | formulas | linear |
| Tsukamoto | no | no | no | yes | yes |
| Conditions | all `and` or all `or` | nested | nested | nested | all `and` or all `or` |
| Hedges besides `not` | on Gaussians | none | on Gaussians | all but `highly`, `roughly` | `very`, `highly` |
| Operators | one set for the file | three pairs | three pairs | all | most |
| `default:` | the middle of the range | a number, `previous` | a number, `previous` | all but `nearest` | a number |

None of them can hold labels, an input's `default`, or a shape or weight that depends on an input.

- A model is rewritten to fit, if that changes no answer. For example, a nested condition may become several `.fis`
  rules, and a `default` is left out if some rule always fires.
- Names become plain ASCII, with a warning if an input or output changes. Numbers are written with all their digits.
- Only `.fll` can clamp an input. In `.fis` and `.fcl`, straight terms are written to stay level beyond the range, which
  has the same effect. With curves or Sugeno formulas, you must clamp the input yourself. Octave and FML refuse an input
  outside its range.
- Where no rule fires, fuzzylite answers NaN, and other programs make up a number. fuzzylite does not fire a rule that
  is weaker than 1e-6.
- Other programs sample a Mamdani output, so their answers differ a little. For `.fis` and fuzzylite, a warning names
  a term that is too narrow for their samples.
- A vertical edge in `.fis`, or in a list of points, leans by the smallest step that a number can take, because programs
  disagree about the degree on it.

The tests run written files in fuzzylite 6.0 and Octave's fuzzy-logic-toolkit 0.4.6. Standard FCL, jFuzzyLogic's FCL and
FML are tested only by reading them back.
"""
