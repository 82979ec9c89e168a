"""Measures, and rewrites docs/performance.md. `python benchmarks/run.py fuzzy` redoes one section. Needs Linux."""

import os
import platform
import re
import sys
from importlib import import_module
from pathlib import Path

from harness import ROOT

from rulelang.support.files import write_text

# Each is a module here with a TITLE and a `section()` that gives its Markdown.
SECTIONS = [
    "fuzzy",
    "control",
    "policies",
    "cases",
    "identification",
    "workbench",
    "evolution",
    "black_box",
    "smooth",
    "formulas",
    "fronts",
    "tours",
    "linear",
    "schedules",
    "data",
    "trees",
    "ensembles",
    "networks",
    "rules",
    "rule_learning",
    "clusters",
    "classifiers",
    "compiled",
]
PAGE = ROOT / "docs/performance.md"


def introduction():
    details = Path("/proc/cpuinfo").read_text()
    processor = re.search(r"model name\s*: (.*)", details)
    vectors = "AVX-512" if "avx512f" in details else "AVX2" if "avx2" in details else platform.machine()
    return (
        "# Performance\n\n"
        "`python benchmarks/run.py` measures everything here and rewrites this page. Each peer is timed in the same run\n"
        "as rulelang. Times are medians of wall time on one core, unless a section says otherwise.\n\n"
        f"The machine: {processor[1] if processor else 'unknown'}, {len(os.sched_getaffinity(0))} cores, {vectors}, "
        f"Linux, Python {platform.python_version()}.\n"
    )


def losses(texts):
    """Points to every row in which a peer is quicker."""
    lines = []
    for title, text in texts.items():
        rows = [line.split(" | ") for line in text.splitlines() if "times slower" in line]
        if peers := dict.fromkeys(row[2] for row in rows):
            anchor = re.sub(r"[^\w ]", "", title.lower()).replace(" ", "-")
            lines.append(f"- [{title}](#{anchor}): in {len(rows)} row{'s' * (len(rows) > 1)}, to {'; '.join(peers)}\n")
    searches = "The sections on searches give both sides' times, and a peer is quicker in many of those rows too."
    return f"Where we lose:\n\n{''.join(lines)}\n{searches}\n"


def main(chosen):
    if unknown := set(chosen) - set(SECTIONS):
        sys.exit(f"There is no section {', '.join(unknown)}. Choose from {', '.join(SECTIONS)}.")
    modules = {name: import_module(name) for name in SECTIONS}
    measured = {modules[name].TITLE: modules[name].section().strip() for name in chosen}
    parts = re.split(r"^## (.*)\n", PAGE.read_text(encoding="utf-8") if PAGE.exists() else "", flags=re.MULTILINE)
    texts = dict(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True)) | measured
    sections = [f"## {module.TITLE}\n\n{texts[module.TITLE]}\n" for module in modules.values() if module.TITLE in texts]
    write_text(PAGE, "\n".join([introduction(), losses(texts), *sections]))
    print(*measured.values(), sep="\n\n")


if __name__ == "__main__":
    main(sys.argv[1:] or SECTIONS)
