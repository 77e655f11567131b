"""The lines of the tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

FIGURES = ("Work", "Freshet", "Peer or floor", "Result (range)", "Must", "Aim", "Meets")
MODELS = ("Model", "RMSE", "Seconds", "Surprise", "Its RMSE", "Its seconds", "Speed (must be ≥ 3×)", "Hit rate")
SCALE = ("At scale", "Tiny", "A tenth", "Largest", "Growth", "Peak memory", "Its growth")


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
