"""Text to a tree with spans and comments, and back.

## Names and text

- Upper and lower case differ in names, which may have letters of any alphabet. Backquotes allow any name.
- The reserved words are `if then else and or not is in with within`, in all lower or all upper case.
- A name is looked up in its block, then in the file, then among the built-ins. A clash with a name from `use` is an
  error.
- To put a quote inside text, double it. A backslash in text means nothing special.
- A path starts from the folder of the file that names it, and may use either slash. A model reads only the files that
  it names, and writes none.

## Long statements

A statement continues inside brackets, after a comma or an operator, and on a line that starts with `and`, `or`, `then`,
`else`, `with`, `within` or `{`.

## Operators and vectors

- Operators are applied in this order: `^`; a leading `-`; `* /`; `+ -`; `..`; comparisons and `in`; `not`; `and`; `or`;
  `if`.
- `0 <= x < 1` and `a == b == c` hold if each neighbouring pair does. Other chains with `==` or `!=` get a warning: use brackets or `and`.
- Numbers are in double precision.
- A single value combines with any vector, and a vector with each row of a matrix. So `if c then 1 else v` is always as long as `v`.
- `[1 -2]` and `[1,000]` are refused, since each could mean two things.
- `sum(matrix, axis: 0)` adds up each column, and `axis: 1` each row.
- A claim about a vector must hold for every element, but two vectors are `!=` if any element differs.
- `within` does not loosen comparisons inside a call or an `if`.
- If a function has several roots in the range, `solve` gives one of them.
- `interpolate(speed, speeds, torque, load, loads)` reads a table with two axes. Here `torque` has a row for each speed,
  and a column for each load.
"""
