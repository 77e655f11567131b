"""The lines of the tables, and docs/benchmarks.md."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from statistics import median
from typing import Any

import psutil

from bench.lab import CORES, CPU, CPU_FLAGS, ROOT, Lab

FIGURES = ("Work", "Freshet", "Peer or floor", "Result (range)", "Must", "Aim", "Meets")
MODELS = ("Model", "RMSE", "Seconds", "Surprise", "Its RMSE", "Its seconds", "Speed (must be ≥ 3×)", "Hit rate")
SCALE = ("At scale", "Tiny", "A tenth", "Largest", "Growth", "Peak memory", "Its growth")
PEERS = ("vowpalwabbit", "river", "scikit-surprise", "faiss-cpu", "implicit")


@dataclass
class Line:
    heading: Sequence[str]
    cells: list[str]


@dataclass
class Target:
    must: float
    aim: float | None = None
    at_most: bool = False

    def holds(self, value: float, bound: float | None) -> bool:
        return bound is not None and (value <= bound if self.at_most else value >= bound)

    def cells(self, value: float, unit: str) -> list[str]:
        sign = "≤" if self.at_most else "≥"
        meets = "aim" if self.holds(value, self.aim) else "must" if self.holds(value, self.must) else "**no**"
        return [f"{sign} {self.must:g}{unit}", f"{sign} {self.aim:g}{unit}" if self.aim else "", meets]


def number(value: float) -> str:
    """Round to three significant digits."""
    return f"{float(f'{value:.3g}'):,.10g}"


def duration(seconds: Sequence[float]) -> str:
    middle = median(seconds)
    scale, unit = next(((s, u) for s, u in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if abs(middle) * s >= 1), (1e9, "ns"))
    return f"{number(middle * scale)} {unit}"


def spread(values: Sequence[float], unit: str) -> str:
    ends = f"{number(min(values))} to {number(max(values))}" if len(values) > 1 else "one run"
    return f"{number(median(values))}{unit} ({ends})"


def figure(work: str, ours: str, theirs: str, results: Sequence[float], unit: str, target: Target | None) -> Line:
    verdict = target.cells(median(results), unit) if target else ["", "", ""]
    return Line(FIGURES, [work, ours, theirs, spread(results, unit), *verdict])


def compare(work: str, ours: Sequence[float], name: str, theirs: Sequence[float], target: Target | None = None) -> Line:
    """Compare seconds pair by pair: how many times as fast Freshet is, or for an upper bound, as costly.

    A peer that ran once is held against each of Freshet's runs.
    """
    pairs = zip(ours, list(theirs) * (len(ours) // len(theirs)), strict=True)
    ratios = [a / b if target and target.at_most else b / a for a, b in pairs]
    runs = ", one run" if len(theirs) < len(ours) else ""
    return figure(work, duration(ours), f"{name}: {duration(theirs)}{runs}", ratios, "×", target)


def tables(lines: list[dict[str, Any]]) -> str:
    text = ""
    for heading in (FIGURES, MODELS, SCALE):
        if rows := [line["cells"] for line in lines if tuple(line["heading"]) == heading]:
            text += "".join(f"| {' | '.join(row)} |\n" for row in [heading, ["---"] * len(heading), *rows]) + "\n"
    return text


def setup(lab: Lab) -> str:
    def output(*command: str) -> str:
        return subprocess.check_output(command, cwd=ROOT, text=True).strip()

    features = ", ".join(flag for flag in ("avx2", "avx512f", "avx512_vnni") if flag in CPU_FLAGS)
    return (
        f"{date.today()}, on {len(CORES)} cores of {CPU.get('model name', os.uname().machine)} ({features}) with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB; Linux, {output('go', 'env', 'GOVERSION')}, "
        f"Redis {output('redis-server', '--version').split()[2][2:]}, "
        f"{', '.join(f'{name} {version(name)}' for name in PEERS)}; "
        f"skew {lab.skew}, scale {lab.scale:g}{', --long' * lab.long}"
    )


def write(methods: dict[str, str], results: dict[str, Any]) -> None:
    """Replace the generated parts of the page."""
    setups: dict[str, list[str]] = {}
    for name in methods:
        setups.setdefault(results.get(name, {}).get("setup", "Not measured"), []).append(f"`{name}`")
    parts = {
        "figures": tables([line for name in methods for line in results.get(name, {}).get("lines", [])])
        + "".join(f"{where}: {', '.join(names)}.\n\n" for where, names in setups.items()),
        "methods": "".join(f"### `{name}`\n\n{method}\n\n" for name, method in methods.items()),
    }
    page = ROOT / "docs" / "benchmarks.md"
    marked = re.compile(r"(<!-- bench/run writes the (\w+) -->\n\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda found: found[1] + parts[found[2]] + found[3], page.read_text()))
