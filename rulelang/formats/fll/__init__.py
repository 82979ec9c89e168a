"""fuzzylite's .fll files.

## fuzzylite: .fll

### Reading .fll

All the built-in shapes, norms, hedges and defuzzifiers are read. `lock-range` becomes `outside: clamp`, and
`lock-previous` becomes `default: previous`. The rules of a disabled block become comments.

- One more number after a shape's own is its `height:`. In a Tsukamoto output, only a `Ramp` may have one.
- `WeightedAverage` of shapes that only rise or only fall becomes `defuzzify: tsukamoto`.
- A disabled input becomes `is not any`, and a disabled output gives `nan`.
- A `description` becomes a comment. The old keys `accumulation` and `lock-valid` are read.
- `none` is refused for an operator that a rule needs.

| Where answers differ | fuzzylite 6.0 | rulelang |
|---|---|---|
| comparisons, and whether a rule fires | within 1e-6 | exact |
| `MeanOfMaximum` | the middle of the first plateau | the mean of all the highest points |
| Tsukamoto with `Concave`, `SShape` or `ZShape` | not always the shape's inverse | the inverse |

These are not read:

- an `activation` other than `General`
- `Function` or `Linear` outside a weighted output, and a formula that reads `x` or a later output
- shapes in a weighted output, except those of a Tsukamoto system
- `not` in a conclusion, and a hedged conclusion in a weighted rule

### Dialects of .fll

fuzzylite's own files are recognised by their header comment. To name the dialect, add `# dialect: fuzzylite` or
`# dialect: pyfuzzylite`.

| | fuzzylite | pyfuzzylite |
|---|---|---|
| Sugeno or Tsukamoto rules that share a term | each counts | joined by `aggregation` |
| the height of a Tsukamoto `Ramp` | ignored | the ramp goes on rising to 1 |
| an input on a vertical edge of `Discrete` | the left value | the right value |
| `-7 % 4`, `round(4.5)` | -3, 5 | 1, 4 |
| what counts as true | only 1 | all but 0 |

### Writing .fll

The file is for fuzzylite 6, and asks for 1,000 samples of a Mamdani output, or up to 100,000 if a term is narrow. It
can't hold `half_gaussian` or `sigmoid_excess`. Each Tsukamoto rule gets its own copy of its term, so that fuzzylite and
pyfuzzylite agree. With `--dialect pyfuzzylite`:

- It may also have `mean_of_max` of separate, equal peaks, Tsukamoto terms other than `ramp` and `sigmoid`, a range
  narrower than 1e-4, and a `default` where all rules may be weaker than 1e-6.
- It can't have a condition on a weighted output's term, if several rules conclude that term.

rulelang looks for equal peaks at 2,000 random inputs. When it looks for weak rules, an input with no range runs from
the top of its first term to the top of its last.
"""
