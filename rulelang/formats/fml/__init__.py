"""IEEE 1855 FML files.

## IEEE 1855 and JFML: FML

### Reading FML

An `.xml` or `.fml` file is read as Fuzzy Markup Language, with Mamdani, TSK or Tsukamoto rules. As in JFML, an input
outside its domain is an error, and an output's default is 0 unless given.

The answers follow the standard. JFML 1.3 departs from it for `MOM` of separate peaks, `HPROD`, `somewhat`, `seldom`,
`more_or_less` and `intensify`.

| In the file | Becomes |
|---|---|
| `leftGaussianShape`, `rightGaussianShape` | `half_gaussian` |
| `piShape` | a symmetrical `pi_shape`, with its foot at `param1` and its top at `param2`, as in JFML |
| `singletonShape` for every term of a `COG` output | a weighted average |
| `tskValue`s | a formula: the constant first, then a factor for each input in order |
| `complement` | `not` |
| `else` | a second rule with the opposite condition |
| `circularDefinition`, `aggregatedFuzzyVariable` | their `and`s and `or`s, written out in the rules |
| the modifiers `extremely`, `more_or_less`, `intensify` | the hedges `highly`, `roughly`, `extremely` |
| the modifiers `not`, `any`, `very`, `somewhat`, `seldom` | the same words |

These are not read:

- AnYa rules, custom shapes and operators, and points joined by curves
- a modifier in a conclusion, a condition on an output, and `else` in a weighted rule
- singletons mixed with shapes under `COG`, or any under `COA`
- a `DOCTYPE`, because it could make the reader open other files
- any other modifier, and a `circularDefinition` as a conclusion

### Writing FML

The file is valid by the standard's schema, and holds only what JFML computes as the standard does. So it can't have
`aggregation: sum`, `bounded_difference`, `drastic_product`, `hamacher_product`, or a `default` for a Tsukamoto output.
No name may repeat, so a second term `low` becomes `low_2`.
"""
