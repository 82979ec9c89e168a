"""The page of a simulation. `knobs` are what can be moved, `response` runs the loop on them, and `bench` answers.

## The workbench

| To change | With the mouse | With the keyboard |
|---|---|---|
| a `param` | drag its slider | arrow keys, or type in its box |
| neighbouring terms | drag a corner; all corners at that place move together | Tab to the corner, then arrow keys, Page Up or Page Down |
| one term | click its name, then drag its corners | press its name, then type its numbers, widths too |
| a rule's conclusion | pick it from the list in its cell | Tab to the cell, then arrow keys |
| the time of the cursor | drag on a plot | arrow keys on the slider under the plots |

- What you have moved turns orange. A number that you leave alone follows its formula, and a copy's param follows the
  original's.
- The black line on the control surface is the path of the whole run. The surface is over the block's first two inputs,
  with any others as they are at the cursor.
- If the simulation names no `actuator:`, the plant's inputs stand in for it.
- With `cases`, a band holds all the cases, the line is the worst case, and each figure is at its worst. Type a case's
  number to follow that one. If all the cases take too long, only the line follows a drag, and the rest follows when you
  pause.

These can't be moved:

- Constants. Make one a `param` to give it a slider.
- A param that `--set` or `vary` sets, or that has more than 24 elements.
- A number that a range, `time`, `step`, `period` or another such setting reads, since the loop would need compiling
  again.
- Rule weights, type-2 terms, and terms that are formulas of the inputs.
- Blocks that are learned, imported from another format or taken from the library. Save such a model with
  `rulelang run --save` and open the result. A `copy:` of a library block has sliders for its own params.
- Under `centroid`, an output's triangles and trapezoids can't pass one another.

### Comparing

You can compare with the model as written, the result of a `tune` block, the best PID of a `controller`, or another
simulation that has the same `measure:`.

Ticking a tuning starts its search, from the file's numbers. If it adjusts only params, terms and conclusions of this
simulation, its best response is drawn as it improves. *Use these numbers* copies them to your sliders, to six digits.
*Stop* ends a search or a design, and keeps the best so far.

### Saving

- Only the numbers and conclusions that you moved are written, in the model and in the files that it uses. Saving is the
  page's only write, and has the viewer's token and origin checks.
- A `partition:` whose terms you moved is written out term by term, and a formula whose value you moved becomes that
  number. A comment inside either goes above it. A param that a `copy:` took from its original is added to the copy.
- Each file is replaced whole or not at all. Nothing is saved if a file has changed since the difference was shown, or
  if the new text would not load.
- When you edit the file elsewhere, the page keeps your unsaved moves, except those of numbers that the edit changed.
- A `controller` block holds only goals, so its design is in no file. Saving offers the design as a download. Put that
  text in the place of the block to keep it.
"""
