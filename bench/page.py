"""docs/benchmarks.md, which is the only record of the results: a run of some rows reads the others from it."""

import os
import re
import subprocess
from dataclasses import dataclass, field
from datetime import date
from importlib.metadata import version

import psutil

from bench.lab import CORES, CPU, CPU_FLAGS, ROOT, Lab
from bench.report import FIGURES, MODELS, SCALE, Line

PAGE = ROOT / "docs" / "benchmarks.md"
GENERATED = re.compile(r"(<!-- bench/run writes the (\w+) -->\n\n)(.*?)(<!-- end -->)", re.DOTALL)
PEERS = ("vowpalwabbit", "river", "scikit-surprise", "faiss-cpu", "implicit")


@dataclass
class Result:
    lines: list[Line] = field(default_factory=list)
    setup: str = "Not measured"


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


def tables(results: dict[str, Result]) -> str:
    """Name each row on its first line in a table."""
    text = ""
    for heading in (FIGURES, MODELS, SCALE):
        rows = [
            ["" if i else f"`{name}`", *line.cells]
            for name, result in results.items()
            for i, line in enumerate(line for line in result.lines if line.heading == heading)
        ]
        if rows:
            rows[:0] = [["Row", *heading], ["---"] * len(rows[0])]
            text += "".join(f"| {' | '.join(row)} |\n" for row in rows) + "\n"
    return text


def figures(results: dict[str, Result]) -> str:
    setups: dict[str, list[str]] = {}
    for name, result in results.items():
        setups.setdefault(result.setup, []).append(f"`{name}`")
    return tables(results) + "".join(f"{where}: {', '.join(names)}.\n\n" for where, names in setups.items())


def read(names: list[str]) -> dict[str, Result]:
    """Return the page's results, and refuse a page that writing them back would change."""
    text = next(found[3] for found in GENERATED.finditer(PAGE.read_text()) if found[2] == "figures")
    results = {name: Result() for name in names}
    for block in text.strip().split("\n\n"):
        if block.startswith("|"):
            heading, _, *rows = (line[2:-2].split(" | ") for line in block.splitlines())
            name = ""
            for first, *cells in rows:
                name = first.strip("`") or name
                results.get(name, Result()).lines.append(Line(tuple(heading[1:]), cells))
        else:
            where, _, listed = block.rpartition(": ")
            for name in re.findall(r"`(.+?)`", listed):
                results.get(name, Result()).setup = where
    if figures(results) != text:
        raise SystemExit(f"the figures in {PAGE} are not as bench/run writes them; restore them, or run every row")
    return results


def write(methods: dict[str, str], results: dict[str, Result]) -> None:
    """Replace the generated parts of the page."""
    parts = {
        "figures": figures(results),
        "methods": "".join(f"### `{name}`\n\n{method}\n\n" for name, method in methods.items()),
    }
    PAGE.write_text(GENERATED.sub(lambda found: found[1] + parts[found[2]] + found[4], PAGE.read_text()))
