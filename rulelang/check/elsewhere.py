"""Names from textbooks and other programs, for which the closest spelling would be a misleading hint, or none."""

from collections.abc import Collection

_EXPRESSIONS = {
    "ln": "log(x)",
    "pow": "x^y",
    "power": "x^y",
    "length": "len(values)",
    "numel": "len(values)",
    "prod": "product(values)",
    "isnan": "is_nan(x)",
    "deg2rad": "x * pi / 180",
    "rad2deg": "x * 180 / pi",
    "sind": "sin(x * pi / 180)",
    "cosd": "cos(x * pi / 180)",
    "tand": "tan(x * pi / 180)",
    "sat": "clamp(x, low, high)",
    "saturate": "clamp(x, low, high)",
    "clip": "clamp(x, low, high)",
    "heaviside": "step_at(t, time)",
    "interp1": "interpolate(x, xs, ys)",
    "trimf": "triangle(left, peak, right)",
    "trapmf": "trapezoid(left, left_top, right_top, right)",
    "gaussmf": "gaussian(centre, sigma)",
    "gauss2mf": "gaussian2(left_centre, left_sigma, right_centre, right_sigma)",
    "gbellmf": "bell(centre, width, slope)",
    "sigmf": "sigmoid(centre, slope)",
    "dsigmf": "sigmoid_difference(left_centre, left_slope, right_centre, right_slope)",
    "psigmf": "sigmoid_product(left_centre, left_slope, right_centre, right_slope)",
    "smf": "s_shape(start, end)",
    "zmf": "z_shape(start, end)",
    "pimf": "pi_shape(left, left_top, right_top, right)",
    "linsmf": "ramp(zero_at, one_at)",
    "linzmf": "ramp(zero_at, one_at)",
    "evalmf": "membership(term, x)",
}
_PLANT = "Write a plant as a `system`, with a line such as `output y = transfer(1 / (5 * s + 1), u)`."
_ADVICE = {
    "e": "For a power of e, write `exp(x)`.",
    "end": "The last element is `values[-1]`.",
    "evalfis": "Call the block by its name, as in `tipper(3, 8)`.",
    "readfis": 'Write `use "file.fis"`, and call the block by the name that it has in that file.',
    "randn": "In a simulation, `noise(1)` is a normal random number.",
    **dict.fromkeys(("tf", "ss", "zpk"), _PLANT),
}
_WORDS = {  # of settings and their choices
    "AndMethod": "conjunction",
    "OrMethod": "disjunction",
    "ImpMethod": "implication",
    "AggMethod": "aggregation",
    "DefuzzMethod": "defuzzify",
    "mom": "mean_of_max",
    "som": "smallest_of_max",
    "lom": "largest_of_max",
    "wtaver": "weighted_average",
    "wtsum": "weighted_sum",
    "Ts": "period",
    "SampleTime": "period",
    "MaxGenerations": "generations",
    "MaxStallGenerations": "stall",
    "MaxTime": "time",
    "FitnessLimit": "target",
    "EliteCount": "elite",
    "EpochNumber": "epochs",
}


def value_hint(name: str) -> str:
    """The hint for a name in an expression. It is empty if other programs have no such name."""
    return f"Here it is `{_EXPRESSIONS[name]}`." if name in _EXPRESSIONS else _ADVICE.get(name, "")


def word_hint(word: str, known: Collection[str]) -> str:
    """The hint for another program's word, if ours for it is among the known ones."""
    return f"Here it is `{_WORDS[word]}`." if word in _WORDS and _WORDS[word] in known else ""
