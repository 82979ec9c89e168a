r"""MATLAB's .fis files, with what Octave and fuzzylite add to them.

## MATLAB and Octave: .fis

As in MATLAB, inputs are not clamped to their ranges. Where no rule fires, MATLAB gives the middle of the range, but
rulelang gives an error. To avoid that, convert the file and add a `default:`.

### Reading .fis

All the built-in operators and defuzzifiers are read, and so are the extra shapes and hedges of Octave and fuzzylite.

| In the file | Becomes |
|---|---|
| `trimf`, `trapmf` | `triangle`, `trapezoid` |
| `gaussmf`, `gauss2mf`, `gbellmf` | `gaussian`, `gaussian2`, `bell` |
| `sigmf`, `dsigmf`, `psigmf` | `sigmoid`, `sigmoid_difference`, `sigmoid_product` |
| `smf`, `zmf`, `pimf` | `s_shape`, `z_shape`, `pi_shape` |
| `linsmf`, `linzmf` | `ramp` |
| `constant`, `linear` | a number, a formula |
| `'trimf',[0 5 10],[0.9],[0.2 0.2]`, of type 2 | `band(triangle(1, 5, 9, height: 0.9), triangle(0, 5, 10))` |
| a negative number in a condition | `not` |
| a negative number in a conclusion | the complement of the shape |
| a rule with no inputs | `is any` for AND, and `is not any` for OR |
| a `trapmf` whose sides cross | a triangle with a `height` |
| `linsmf` or `linzmf` whose ends meet | `binary` |
| Octave's `dsigmf` | `sigmoid_excess` |
| fuzzylite's `rampmf`, `rectmf`, `discretemf` | `ramp`, `rectangle`, `points` |
| fuzzylite's `cosinemf`, `spikemf`, `concavemf`, `binarymf` | `cosine`, `spike`, `concave`, `binary` |
| fuzzylite's `Default`, `LockPrevious`, `LockRange` | `default:`, `default: previous`, `outside: clamp` |
| fuzzylite's `Type='tsukamoto'` | `defuzzify: tsukamoto` |
| the decimals `.05`, `.2` and `.4` on a term's number | the hedges `somewhat`, `very` and `very very` |
| other decimals, in Octave | a power: `.15` raises the degree to 1.5 |
| `.01` and `0.99`, in fuzzylite | `seldom` and `any` |

- Letter case and spacing don't matter. `%` and `#` start comments, and `...` or `\` continues a line.
- As in MATLAB, a shape's surplus parameters are ignored, and a Sugeno system ignores `ImpMethod` and its outputs'
  ranges.
- A count such as `NumRules` that is too high is an error, because the file may have been cut short. One that is too low
  gives a warning.
- MATLAB's four `TypeReductionMethod`s are all read, and all give the same answer.
- If all the terms of an output have no width, `centroid` treats them as singletons. Among wider terms, such a term has
  no area, and it is refused if one of MATLAB's 101 samples would fall on it.
- In Octave, a hedge on a Sugeno conclusion takes a root of the rule's strength. Only `.05`, `.2`, `.3` and `.4` are
  read there.
- In fuzzylite, a hedge in a conclusion also affects the rule's later conclusions. The same is true in `.fll`.

These are not read:

- functions of your own, `Type='hybrid'` and `Enabled=0`
- type-2 systems from other toolboxes than MATLAB's
- a type-2 curve with a lower lag, because MATLAB does not publish its shape. Write that `band` yourself
- NOT in a Sugeno conclusion, and some hedges in conclusions
- an output that no rule concludes, unless it has a `Default`
- in fuzzylite's files, a `function` term, NOT in a conclusion, a hedged conclusion in a weighted rule, and a rule with
  no condition
- in a file with no `Version`, a hedge that Octave and fuzzylite read differently

### Dialects of .fis

| | MATLAB | Octave | fuzzylite |
|---|---|---|---|
| Sugeno rules with equal conclusions | each counts | joined by `AggMethod` | each counts |
| `dsigmf` where the second sigmoid is higher | the absolute difference | 0 | the absolute difference |
| `som` and `lom` of an output that can be negative | refused, as MATLAB may go by absolute value | leftmost and rightmost | leftmost and rightmost |
| a `wtaver` rule with 0 for an output | averaged in as 0 | left out | left out |
| the hedge `.3` on a term's number | | the degree cubed | `extremely` |
| one more number after a shape's own | ignored | ignored | its height |
| an input on a vertical edge of `discretemf` | | | as in `.fll` |
| a hedge in a conclusion | | changes the shape | changes the rule's strength |

A file is Octave's if it has a hedge, a norm such as `einstein_product`, `Version=1.0`, or the toolkit's name in a
comment. It is fuzzylite's if it has that program's header comment, or `Version` 6.0 or 7.0. Any other is taken as
MATLAB's. To name the dialect yourself, put `% dialect: matlab`, `% dialect: octave` or `% dialect: fuzzylite` above
`[System]`.

If a `wtaver` rule has 0 for an output, only a comment can tell MATLAB from Octave. That comment may also be
`% output 0: counts as 0` or `% output 0: left out`.

### Writing .fis

The file is for MATLAB, and a term that stays level ends at 1e30. With `--dialect octave`:

- It may also have `very`, `somewhat` and `highly`, `sigmoid_excess`, `smallest_of_max` and `largest_of_max` below 0,
  and a Sugeno rule that leaves an output out of an average.
- It can't have a `sigmoid_difference` whose sigmoids cross, a bell whose slope is not a whole number, a `pi_shape`
  with a vertical side, or a `default` that may be needed. Nor can it have `bisector`, which Octave gets wrong.
- `probor` is written under Octave's name, `algebraic_sum`.
- A lone Mamdani rule gets a copy with a weight of 0, because Octave needs two rules.
"""
