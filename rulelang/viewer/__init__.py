"""The live rule viewer. `watcher` follows the files, `views` says what to draw, and `server` hands that to the page.

## The viewer

The menu has each block with inputs and outputs, each copy that a `tune` block changes, each fitted plant and each
search with a Pareto front. Any other continuous system, or a block that reads free text, can't be viewed. Every answer
comes from the engine behind `rulelang run`.

A job runs when its block is first chosen, and again after an edit. An edit ends a search that is still running, but
waits for a training run. Until the new answer is there, the old one is dimmed.

The page follows the model, the files that it uses, its data files and the `--python` file. It keeps your inputs and
axes. An error appears at the top, above the last view that worked. A file may be missing or empty for 1.5 seconds, as
it is while some editors save, before that counts as an error.

### Sliders

A slider spans its input's range, or else its terms, its training data, or the numbers that a saved learner holds for
it. With none of these, it goes as far as the input does in the model's simulations, or from -1 to 1. You can type any
number, and the arrow keys move a slider. Inputs that a tree, an ensemble or a rule list never reads come last, in grey.

### Fuzzy rules and learners

- The rules are a grid if they all join the same two inputs, and otherwise a list. Of more than 9 rules, the list has
  the 30 strongest that fire. You can search it by text, or for `line 12`.
- A type-2 degree or strength is an interval, and the sure part of a set is darker.
- Click the flat surface to move the inputs, and drag the relief to turn it. The arrow keys do both too.
- A gap is framed in orange, and a button moves the inputs into it. Gaps come from the proof, so even a single point
  shows, though the surface has only 81 samples a side.
- Each call starts afresh, so `default: previous` has no previous value.
- In a rule list, each rule says that it answers, what it needs in order to apply, or that it is not reached. A learned
  rule has a bar for the training rows that it answers, with the wrong ones in grey.

### Modes, plants and fronts

- In a diagram of modes, the present one is blue, and the move that the next step would make is orange. The outputs and
  reasons are those of that next step.
- *Until a mode changes* takes at most 10,000 steps. Use it to wait for a timer. An edit or a reload returns to the
  starting state.
- For a fitted plant, at most 4,000 rows are drawn, and all are scored. Moving its numbers writes nothing to your file.
- A front starts at the design that a `tune` block or a search for a formula settled on. For other searches, it starts
  at the one nearest to the best of every objective. Your choice does not change the model.

### Who can see it

The viewer listens on 127.0.0.1 only. Its address holds a random token, so other users of the computer can't read the
model. It refuses requests whose `Host` or `Origin` is another site's, serves no files from the disk, and loads nothing
from the internet.

The browser is started with a private temporary file that leads to the address, since others can read a program's
arguments. If your browser may not read that file, as with some Snap and Flatpak packages, open the printed address.
"""
