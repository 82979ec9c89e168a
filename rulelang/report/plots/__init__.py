"""Pictures of blocks, as Matplotlib figures.

## Plots

| Kind | Shows |
|---|---|
| `fuzzy` | the terms, and each output as a curve or surface. With inputs, the inference diagram |
| `system` | its modes, or else a diagram of its signals. If it was fitted, its run over the log |
| `simulate` | the measure, reference and actuators. With `--over frequency`, Bode and Nyquist plots |
| `tune` | each simulation before and after, and the search's progress |
| `controller` | the design beside the best PID |
| `evolve` | the search's progress, a Pareto front, a tour, a formula or a schedule |
| `data` | histograms and scatter plots of the columns |
| `evaluate` | the scores, with confusion matrices and ROC curves, or predicted against actual |
| `tree` | the splits. With inputs, the path to the answer |
| `network` | the weights, and the loss in each epoch |
| `svm`, `knn`, `bayes` | the decision regions |
| `forest`, `vote`, `bag`, `boost` | the importance of each input, and the decision regions |
| `kmeans`, `cmeans`, `competitive` | the clusters and their centres, on two principal components if need be |
| `hierarchy`, `som` | the dendrogram, or the U-matrix |
| `associate` | each rule's support, confidence and lift |
| `logic` | which relations depend on which |

- By default, a fuzzy block's other inputs are held at the middle of their ranges. A surface is hatched where the block
  has no answer. A narrow gap may not show, so use `check` too.
- A learner's regions are drawn over its two most telling inputs, with the training rows on top. A ring marks each row
  that it gets wrong. At each point, the other inputs take the mean of the rows nearby. With `--over` or `NAME=VALUE`,
  they are held at their medians instead.
- For a block that computes inputs from other columns, name the columns that `run` takes, or else the computed inputs,
  but not both. One that looks at earlier rows takes only the computed inputs. A written block has no range for a column
  that only its formulas read, so give that a value.
- A saved `knn` or `svm` is drawn in the units of its prepared rows. A call is placed among them if it gives every input.
- A simulation's reference is drawn if it is a signal, a number or a `const`.
- A `system` can be drawn `--over` inputs that have ranges. An input with a default is held there. One with state is drawn at its first step. A `som` drawn
  `--over` columns shows each unit's value of them.
- A learner that reads free text shows its confusion matrix in place of regions.
- A tour's cities are drawn at their coordinates if the distances come from `great_circle` or a planar TSPLIB file.
  Otherwise their places are estimated from the distances.
- An evolved formula is drawn against its data if the objective contains `f(x) - y` or `f(x) / y - 1`.
- In a Gantt chart, the names `start`, `finish` and `resource` serve too. On routes, the van may change only at the
  depot.
- A crowded picture says what it leaves out. Classes and lines differ in shape or dashes as well as colour.
- The same model gives the same bytes. Letters that the usual font lacks come from any installed font.
"""

from rulelang.report.plots.figures import chosen_name, figure
from rulelang.report.plots.files import write_picture

__all__ = ["chosen_name", "figure", "write_picture"]
