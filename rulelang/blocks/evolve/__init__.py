"""The `evolve` block.

## Genes and requirements

- A gene may be one of a set of labels or numbers, as in `gene ohms in {10, 22, 47}`. A table's
  column works too.
- A `start` may give one value for a whole vector. A formula can't have one.
- A genetic operator varies the genes that it suits, and the others get their usual one.
- A design is *infeasible* if it breaks a requirement, or if its objective can't be computed. If no
  design is feasible, the error shows the nearest miss.
- Nearness to a requirement is measured on its comparisons, also through `and`, `or`, `not`, `if`,
  `all`, `any`, `def`s and `[... for ...]`. `within` applies to all of these comparisons. Separate
  requirements are scaled, but the misses of one vector's elements are added as they are.
- An equality without `within` may miss by 1e-12 of its size, to allow for rounding. An `expect`
  allows no such miss.
- An `extern` is called for infeasible designs too. In a requirement, let it return a number rather
  than true or false.

## Results

Each gene and each definition is a member, with its value in the best design. `--json` prints all
the members, and `--out` writes the design for a spreadsheet. The same seed always gives the same
answer.

The report calls a requirement "at its limit" (an active constraint) if moving one real gene by a
millionth of its range would break it. The move is at most 0.001, or a thousandth of the gene if that
is more. This needs a compiled objective and at most 1,000 genes.

## Which method is used

An objective is compiled unless it uses an `extern`, `sort` or `median`, or has over 30,000
operations.

- Setting `population` or `stall` selects a method that has a population. That is L-SHADE and CMA-ES
  for numbers, and a genetic algorithm for bits, choices and permutations. With an `extern`, a
  `population` keeps many workers busy.
- Exhaustive search needs a compiled objective. It is not used if you set `population`,
  `generations`, `stall` or `time`.
- The methods for few evaluations need one objective, no `require`, and at most 100 genes, all real.
  They are also used without an `extern`, if `evaluations` is at most 100 for each gene and at most
  1,000.
- A real gene's range is *vast* if it is over a billion wide, and over a billion times its least size,
  as `-1e16..1e16` is. A twentieth of the budget then goes to a first look near 0, or at the scale of
  `start`. If the best design is tiny beside its ranges, the method runs again at that design's scale.
  This needs one objective, no `generations` or genetic operator, and 600 `evaluations` or more.

## Fits and smooth requirements

Levenberg-Marquardt and SQP use exact derivatives, and meet equalities to the last digits. They need
a compiled objective and at most 200 genes, and are not used if you set `population`, `generations`
or `stall`. The formulas may contain `abs`, `min` and `max`, but no `if` or rounding of a real gene.

Both methods find only the nearest optimum. So they start from many places, and a global search
follows if there is any doubt. A convex problem with requirements has only one valley. If rulelang
can see that from its sums of squares and linear terms, and you set no budget, it stops at the first
optimum.

A smooth convex problem may get an interior-point method in place of SQP. That takes up to 500
genes, with at most five constraints for each. It needs 300 `evaluations` or more. A convex problem
has one valley, so it usually stops after one start. If the slopes there can't show that nothing is
better, SQP takes the later starts.

## Pareto fronts

- Two objectives get NSGA-II, and more get NSGA-III. A front has at most `population` rows.
- A front of three or more objectives is picked evenly from all the good designs seen. By default it
  has up to 50 points for each objective, and at most 250.
- A front of numeric genes with requirements starts with separate searches for its ends and nine
  points between. That takes 100,000 evaluations or more, and is skipped on a small budget.
- Infeasible designs are repaired by Newton's method, if there are at most 200 real genes.

## Linear problems

The solver is HiGHS, and its proof holds to about six digits. The model always checks the solver's
answer itself.

| You may use | As in |
|---|---|
| genes times known numbers | `dot(take, grams) <= 1200` |
| any formula of one gene with up to 256 values | `price[size]`, `n^2` |
| `max`, `min` and `abs` | `sum(abs(made - wanted))` |
| sums by group | `totals(hours, by: machine, count: 4) <= 8` |
| `and`, `or`, `not`, `any`, `all`, `if`, `!=` and `in` | `not (night and early)` |
| a permutation that assigns up to 256 items to places | `sum([cost[i, place[i]] for i in indexes(9)])` |

Three forms are hard for the solver: a condition on a sum, as in `sum(load > 0)`; a bit times
another gene; and maximising a `max` or minimising a `min`. With these, it takes at most 600
variables, or 4,000 if every gene is an amount, such as a start time. Each gene, value of a choice,
`max` and condition counts as one.

A problem with such amounts first gets a quick plan: its genes are booked one by one, each as early
as the others allow. The solver starts from that plan. Beyond 4,000 variables or 10,000 conditions,
the solver runs only if you set a `time`. The quick plan serves a job shop of up to about 500 steps.

Another method is used if the problem has:

- several objectives, an `extern`, or a product of two real genes;
- over 10,000 conditions, unless it gets the quick plan;
- coefficients in one sum that differ by a factor of a billion;
- an equality of whole numbers whose ranges and coefficients both exceed 20,000;
- `population`, `generations`, `stall`, a genetic operator, or fewer than 40 `evaluations`.

By default the solver does a fixed amount of work, which can take a minute. It gets four fifths of
`time`, and at most half of the `evaluations` that remain. Each case that it tries counts as one.
Ctrl-C loses what it found in its unfinished run, even with a checkpoint.

The solver can't treat a gene's range of over a million exactly when it is part of a condition. And
in a computer, 0.1 + 0.2 is slightly over 0.3, so add `within 1e-9` to a limit that may be exactly
filled.

## Simulated annealing

Annealing changes a design a little at a time. It keeps every improvement, and at first some
setbacks too, so that it does not stop at the first fair design.

- The search swaps, moves and reverses parts of a vector, and changes single values. It sets its own
  temperature and penalties.
- Swaps keep a vector's sum and `distinct` true. In a matrix, they can keep the sums of the rows and
  columns.
- It makes longer and longer runs. It stops when several have matched the best, or at a default
  budget that takes under a minute. With no budget, it also stops when ever longer runs end equally
  far from the next better value.
- It uses one core. For an objective that can't be compiled, up to 32 workers can share the work.
- Another method is used if a gene is real, or is a whole number that measures a quantity over a
  wide range. The same goes for problems with 10,000 possible designs or fewer, and for blocks that
  set `population` or `stall`.

## Round trips

The way back may differ from the way there, and a distance of `inf` forbids a leg. Cities are
numbered from 0, so a TSPLIB file's city 1 is city 0. For a shorter tour, set a generous `time`, and
the search uses all of it. A genetic operator turns these methods off.

| Problem | Method |
|---|---|
| up to 8 cities | trying every tour |
| up to 16 cities, fewer `evaluations` than about 800 plus one for each city, or the NumPy engine | iterated Lin-Kernighan |
| any other | edge assembly crossover (EAX) |

**Iterated Lin-Kernighan** keeps one tour. It repeatedly disturbs it, and repairs it by exchanging
legs (2-opt, Or-opt and 3-opt).

**EAX** is a genetic algorithm in which a child takes most legs from one parent, and a few from the
other. It runs with 20 tours, then 80, then up to 320, unless you set `population`. If nearly all
legs are forbidden, it may miss the few tours that exist.

**TSPLIB files** may be of type `TSP` or `ATSP`, with no fixed edges, up to a limit. The distances
may be `EUC`, `MAN` or `MAX` in 2D or 3D, `CEIL_2D`, `ATT`, `GEO`, `XRAY1`, `XRAY2`, or an
`EXPLICIT` matrix or triangle. They are rounded as the format prescribes.

## Formulas

`using` takes any of `add`, `subtract`, `multiply`, `divide`, `power`, `negate`, `sqrt`, `exp`,
`log`, `sin`, `cos`, `tan`, `tanh` and `abs`. Without `constants`, a formula has no numbers. `size`
counts variables, numbers and operations, and is 31 by default. Call the result like any function,
or paste it into a `def`.

Symbolic regression needs a sum or mean of squared errors. They may be weighted, or relative, as in
`(f(x) / y - 1)^2`.

- A part stays only if it improves the fit enough to justify its length (minimum description
  length). With fewer than eight points, a close fit counts for somewhat more than usual.
- For a closer fit, copy a larger formula from `front`. Or set a `target` error, and you get the
  shortest formula that meets it.
- The search ends at an exact fit, or after 100,000 evaluations. For a hard problem, raise
  `evaluations` or set a `time`.
- Constants are fitted by Levenberg-Marquardt, and rounded to the digits that the data supports.
- A number outside `constants` is built from numbers inside it, such as `5 * 4` for 20, and all of
  its parts count towards `size`. A wider range gives tidier formulas.
- On a long table, the search uses up to 640 rows, and fits constants to 2,000. The reported errors
  cover all rows.

With another objective, a `require` or an `extern`, rulelang uses genetic programming, for up to
500,000 evaluations. This does not weigh size against error. So on noisy data, lower `size`, or set
a `target` at the level of the noise.

## Checkpoints and workers

- A checkpoint is written at most once a second. It is refused if the model, data or seed has
  changed, but the folder, comments and line endings may change.
- A checkpoint from an earlier release resumes too, though the search may take another course.
- Workers don't change the answer. If one is lost, its designs are scored again. The search ends
  with an error if workers keep dying.
- Every machine of a cluster needs `rulelang[dask]`, and the modules that your `extern` imports. The
  search ends if a cluster gets no first worker in a minute, or loses its last for 8 seconds.
"""

from rulelang.blocks.evolve import tours
from rulelang.blocks.evolve.definition import check_evolve
from rulelang.blocks.evolve.start import START
from rulelang.check.kinds import Kind
from rulelang.search import fronts
from rulelang.search.settings import OPERATORS, SETTINGS

EVOLVE = Kind(
    "A search for the genes that make one or more objectives as small or as large as they can be.",
    check_evolve,
    {"block": (*SETTINGS, START)},
    {**fronts.functions, **tours.functions},
    {setting.name: table for setting, table in OPERATORS.items()},
)
