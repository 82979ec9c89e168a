"""The `data` block.

## Sources

| Source | Reads |
|---|---|
| `"x.csv"` | text separated by commas, semicolons, tabs, bars or spaces |
| `"x.xlsx"` | a workbook, also `.xls`, `.xlsb` or `.ods` |
| `"x.parquet"` | Parquet |
| `"x.arff"` | Weka's format, with sparse rows, dates and weights, but nothing `relational` |
| `"x.dat"` | KEEL's format, which starts with `@relation`. Its `@inputs` are the inputs, with any column that the block names, and its `@outputs` is the target |
| `"x.svm"` | LIBSVM's format, as the columns `x1`, `x2`... and the target `y` |
| `sample(iris)` | `iris`, `wine`, `breast_cancer`, `digits`, `diabetes` or `linnerud` |
| another data block | its rows, with its target, time, group and computed columns |

The samples come with scikit-learn. A block with no source may compute all of its columns, as in
`column x = linspace(0, 6, 61)`.

## Reading files

- **Encodings.** UTF-8, UTF-16 and Windows-1252 are recognised, and other code pages where the text
  leaves no doubt. A file that mixes UTF-8 with another encoding is refused.
- **The header.** If the wrong row is taken, write `header: 3`. With `header: none`, the names are
  `column1`, `column2`...
- **Comments** above the table start with `#` or `//`. With `header: none`, a line such as `#ff0000,1` is data,
  if it has no space after its mark and is like the rows below. Over a column of numbers, `#rate,100` is a comment.
- **Two header rows.** The lower names are used. A repeated name gets its heading in front, as in
  `Before min`.
- **Units and totals.** A row of units is left out, with a warning. So is a row such as `Total`, if
  it matches the rows above it or stands apart at the end. Otherwise it is data.
- **Decimal marks.** If no number shows which mark is used, a comma-separated file is taken to have
  points.
- **Years** of two digits are from 1950 to 2049.
- **Forms of dates.** `01.02.2024` and `15-Jan-24` have the day first, unless `dates:` says otherwise.
  Among dates, a time with no day is an error. So is a time with no zone among times that have one.
- **Missing values.** `missing:` also finds other spellings of the same number or date.
- **Spaces as separators** can't show an empty cell inside a row, so write `?` there.
- **Excel's dates.** `scale: date` reads `45306` as 2024-01-15. Among other dates, such a number is
  read so by itself, if it falls within 1,000 days of them.
- **Labels** that differ only in case are merged, with a warning. To keep both, list them:
  `column unit in {mWh, MWh}`.
- **Truths.** `true`, `yes` and `1` in one column are merged, with a warning.
- **Not applicable.** `column coating { not_applicable: "n/a" }` marks cells that can have no value,
  as for a bare part. A column of numbers then gets a companion, `coating_applies`.
- **Workbooks** are recognised by their content, so an `.xlsx` file that is named `.xls` opens too.
- **Workbook cells.** A formula gives its saved result. A cell merged downwards fills all its rows,
  but one merged sideways fills only its first column. Hidden rows and columns are read, and hidden
  sheets only if you name them.
- **Failed formulas**, such as `#DIV/0!`, are errors in any column. So is a formula that was never
  calculated.
- **Durations** such as `36:00:00` are read as times. A column with a negative one is numbers of
  days. In `.xls` and `.xlsb`, a negative one needs a format such as `[h]:mm`: under `h:mm`, -1:30 is read as 22:30.
- **Outliers**, for `describe`, lie more than three interquartile ranges beyond a quartile.

## Scales

A column's scale tells a learner how to treat its values.

| Scale | Holds | Is chosen for |
|---|---|---|
| `nominal` | labels with no order | words |
| `ordinal` | labels in rising order | an ordered pandas category |
| `interval` | numbers whose zero is arbitrary | columns with a negative number |
| `ratio` | amounts | other numbers |
| `date` | dates | dates |
| `text` | prose | varied cells of five words or more |

## Computed columns and joins

- A result is missing if a value that it needs is missing, but `mean`, `sum` and the like skip gaps.
- A column of `true` and `false` serves in a formula as a truth, as in `if big then 1 else 0`, and as
  a label, as in `big == "true"`.
- A statistic such as `mean(x)` is of all the rows in the data block itself, before `where`. A block
  that learns takes it again from its own rows, and so does each fold. The target, the time and the
  group keep their values, and so do the columns of a system's log.
- A block can't keep a formula such as `cumsum(x - mean(x))`, which needs more than a row and its
  lags. That column stays an input, and only folds take its statistic again.
- A lag or window is missing if one of its rows is missing, or was left out by `where`.
- Without `max_gap`, lags and windows start again after a pause of over 100 usual steps. They cross
  a pause of 10 to 100 steps, with a warning. A saved model keeps this limit.
- To join on several columns, write `on: [site, day]`. A key may repeat in one table, but not in
  both.
- A join keeps the first table's time and group. If that has none, it keeps the second's, provided that every
  row has a match of its own.
- A row with no match gets missing cells, unless you add `keep: matched` to drop it.
- In `join(orders, prices)`, if both tables have a column `note`, the second one is renamed
  `prices_note`.

## Images

Pixels run from 0 for black to 1 for white. `size: [WIDTH, HEIGHT]` resizes the images, and without
it they must all have one size. Colour is kept unless you add `colour: grey`. New images are
converted to the size and colours of the training images.

- The formats are PNG, JPEG, BMP, GIF, TIFF, WebP, PBM, PGM and PPM.
- Columns are named `grey_ROW_COLUMN`, counted from 0 at the top left. In colour they start with
  `red`, `green` and `blue`.
- Add `column file` to the data block to get the files' names.
- Photos are turned upright by their EXIF data, and transparent parts become white. Colour profiles
  are ignored.
- Grey images keep up to 16 bits, and colour images 8.
- Hidden files and notes such as `.txt` are skipped. Any other file that is no image is an error.
- A folder with no subfolders gives `file` and no `class`.
- These are errors too: a file with several pictures, an image beside the subfolders, an empty
  subfolder, and a folder within one.
"""

from rulelang.blocks.data import images
from rulelang.blocks.data.check import DataDefinition, check_data
from rulelang.blocks.data.computed import functions
from rulelang.blocks.data.settings import SETTINGS
from rulelang.check.kinds import Kind

DataDefinition.is_data = True

DATA = Kind("A table.", check_data, SETTINGS, images.functions | functions)
