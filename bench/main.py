"""Measure Freshet beside its peers and floors, and write docs/benchmarks.md.

A full run needs FRESHET_DATA, Linux, two idle cores, Java, Maven and redis-server.
"""

import argparse
import inspect
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from bench import page
from bench.lab import PAIRS, Lab
from bench.report import Line
from bench.rows import learning, models, ranking, scale, serving

ROWS: dict[str, Callable[[Lab], list[Line]]] = {
    "ratings": learning.ratings,
    "clicks": learning.clicks,
    "history": learning.history,
    "top-n": ranking.top_n,
    "drain": serving.drain,
    "allocations": serving.allocations,
    "freshness": serving.freshness,
    "restart": serving.restart,
    "models": models.every_model,
    "rebuild": models.rebuild,
    "memory": scale.memory,
    "commands": scale.commands,
    "formats": scale.formats,
    "training": scale.training,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--only", nargs="*", choices=ROWS, metavar="NAME", help=f"some of: {', '.join(ROWS)}")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--quick", action="store_true", help="a smoke test on small generated data; keeps nothing")
    form.add_argument("--once", action="store_true", help="full size, but one pair; keeps nothing")
    form.add_argument("--long", action="store_true", help="five pairs of the slowest runs too; takes about two hours")
    parser.add_argument("--skew", type=float, default=0.9, help="exponent of generated items' popularity (0.9)")
    parser.add_argument("--scale", type=float, default=10, help="the largest generated log, in sizes of Globo (10)")
    args = parser.parse_args()
    data = os.environ.get("FRESHET_DATA")
    if not args.quick and not data:
        parser.error("set FRESHET_DATA to the folder of public data sets (see docs/benchmarks.md), or use --quick")
    keep = not (args.quick or args.once)
    results = {name: page.Result() for name in ROWS} if keep and args.only is None else page.read(list(ROWS))
    methods = {name: inspect.getdoc(row) or "" for name, row in ROWS.items()}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the servers are stopped

    failed = []
    with ExitStack() as cleanup:
        folder = None if args.quick else Path(data or "")
        lab = Lab(cleanup, folder, PAIRS if keep else 1, args.long, args.skew, args.scale)
        for name in ROWS if args.only is None else args.only:
            started, load = time.monotonic(), os.getloadavg()[0]
            try:
                results[name] = page.Result(ROWS[name](lab), page.setup(lab))
            except Exception:
                traceback.print_exc()
                failed.append(name)
                results[name] = page.Result()
            print(f"{name}: {time.monotonic() - started:.0f} s, load {load:.1f} before\n")
            print(page.tables({name: results[name]}), flush=True)
            if keep:
                page.write(methods, results)
    if failed:
        print("failed:", *failed, file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
