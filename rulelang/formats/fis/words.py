"""The words of a .fis file, and ours. The first of each table is MATLAB's choice where a file makes none."""

from typing import Literal

from rulelang.formats.fuzzy.names import DUALS, reversed_words
from rulelang.stdlib.fuzzy.norms import CONJUNCTIONS, DISJUNCTIONS

# Without a `Version`, a file is not Octave's.
FisDialect = Literal["matlab", "octave", "fuzzylite", "unknown"]
DIALECTS: tuple[FisDialect, ...] = ("matlab", "octave", "fuzzylite")

MATLAB_STEPS = 100  # MATLAB samples an output's range in this many steps.

# Each word has our shape, and the place in the file of each of our parameters.
SHAPES = {
    "trimf": ("triangle", (0, 1, 2)),
    "trapmf": ("trapezoid", (0, 1, 2, 3)),
    "gaussmf": ("gaussian", (1, 0)),
    "gauss2mf": ("gaussian2", (1, 0, 3, 2)),
    "gbellmf": ("bell", (2, 0, 1)),
    "sigmf": ("sigmoid", (1, 0)),
    "dsigmf": ("sigmoid_difference", (1, 0, 3, 2)),
    "psigmf": ("sigmoid_product", (1, 0, 3, 2)),
    "smf": ("s_shape", (0, 1)),
    "zmf": ("z_shape", (0, 1)),
    "pimf": ("pi_shape", (0, 1, 2, 3)),
    "linsmf": ("ramp", (0, 1)),
    "linzmf": ("ramp", (1, 0)),
    # fuzzylite's own
    "rampmf": ("ramp", (0, 1)),
    "rectmf": ("rectangle", (0, 1)),
    "cosinemf": ("cosine", (0, 1)),
    "spikemf": ("spike", (0, 1)),
    "concavemf": ("concave", (0, 1)),
    "binarymf": ("binary", (0, 1)),
}
_CURVES = ("gaussmf", "gauss2mf", "gbellmf", "sigmf", "dsigmf", "psigmf", "smf", "zmf", "pimf")
CURVE_WORDS = {SHAPES[word][0]: word for word in _CURVES}
CURVE_WORDS["sigmoid_excess"] = "dsigmf"

TYPES = {
    "mamdani": "mamdani",
    "larsen": "mamdani",
    "sugeno": "sugeno",
    "takagi-sugeno": "sugeno",
    "tsukamoto": "tsukamoto",
}
PRODUCTS = {"min": "min", "prod": "product", "algebraic_product": "product", "nilpotent_minimum": "nilpotent_min"}
PRODUCTS |= {name: name for name in CONJUNCTIONS}
SUMS = {"max": "max", "algebraic_sum": "probor", "nilpotent_maximum": "nilpotent_max"}
SUMS |= {name: name for name in DISJUNCTIONS}
DEFUZZIFIERS = {
    "mamdani": {
        "centroid": "centroid",
        "bisector": "bisector",
        "mom": "mean_of_max",
        "som": "smallest_of_max",
        "lom": "largest_of_max",
    },
    "sugeno": {"wtaver": "weighted_average", "wtsum": "weighted_sum"},
    "tsukamoto": {"wtaver": "tsukamoto"},
}
# A file is written with MATLAB's words where it has them, and with Octave's for the other norms.
MATLAB_NORMS = {"min": "min", "product": "prod", "max": "max", "probor": "probor", "sum": "sum"}
OCTAVE_NORMS = {name: name for name in DUALS if name not in MATLAB_NORMS and "nilpotent" not in name}
SETTING_WORDS = MATLAB_NORMS | OCTAVE_NORMS | reversed_words(DEFUZZIFIERS["mamdani"] | DEFUZZIFIERS["sugeno"])
# All of MATLAB's ways to reduce a type-2 set find the same interval.
REDUCTIONS = dict.fromkeys(("karnikmendel", "ekm", "iasc", "eiasc"), "karnikmendel")

# Comments that say what a Sugeno rule means by 0 for an output.
COUNTED = "output 0: counts as 0"
LEFT_OUT = "output 0: left out"

# The hundredths of a rule's index are its hedges. To Octave, any other hundredths are a power of a tenth of that.
HEDGE_CODES = {0: (), 5: ("somewhat",), 20: ("very",), 40: ("very", "very")}
OCTAVE_HEDGE_CODES = HEDGE_CODES | {30: ("highly",)}
FUZZYLITE_HEDGE_CODES = HEDGE_CODES | {1: ("seldom",), 30: ("extremely",)}
HEDGE_DECIMALS = {hedges: f"{code / 100:g}"[1:] for code, hedges in OCTAVE_HEDGE_CODES.items()}
