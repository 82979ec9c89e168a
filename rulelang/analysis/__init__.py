"""Proofs about a model.

## What `check` proves

`rulelang check` lists up to 20 gaps for each output, also in blocks that `use` brings in. A
Gaussian ends where its degree rounds to 0. It also warns of a rule that can never fire, of two
rules with the same condition, and of a term or variable that is not used. Loading a model from
Python skips the proof.

Warnings fail the check only with `--strict`. A gap that a `default` covers is a note, which never
fails. But a gap under `default: previous` is a warning, because a first call there would fail;
`default: previous, 0` makes it a note. A gap that `outside: extend` opens is a warning too, unless
it lies more than the range's width away.

A warning says so if a block is too large to prove, or if the proof would depend on one of these:

- a term or weight that reads the inputs, or the result of a job
- `not` of an output's term
- a bounded, drastic or nilpotent operator, or a `sum` above 1
- rounding, far out on a curve's tail

The values that an output reaches come from a search, so a narrow peak may go further. That search
leaves defaults out. An input with no range is searched across its terms.

A computed input is taken to have any value in its range, whether or not its formula can give it.
"""
