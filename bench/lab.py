"""What the measurements share: the binaries, the data, and the timing of processes."""

import gzip
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
PAIRS = 5
CORES = sorted(os.sched_getaffinity(0))[:2]
CPU = dict(line.split("\t: ", 1) for line in Path("/proc/cpuinfo").read_text().splitlines() if "\t: " in line)
CPU_FLAGS = next((value.split() for key, value in CPU.items() if key.strip() == "flags"), [])

T = TypeVar("T")
Command = list[object]


def expect(what: str, got: object, want: object) -> None:
    """Refuse a figure from a run that did not do all of its work."""
    if got != want:
        raise RuntimeError(f"{what}: got {got}, want {want}")


def start(command: Command, cores: int = 2, env: dict[str, str] | None = None, **pipes: Any) -> "subprocess.Popen[str]":
    """Start a process on some cores, free of the caller's settings for Freshet and OpenBLAS."""
    clean = {key: value for key, value in os.environ.items() if not key.startswith(("FRESHET_", "OPENBLAS_"))}
    pinned = ["taskset", "-c", ",".join(map(str, CORES[:cores])), *map(str, command)]
    return subprocess.Popen(pinned, cwd=ROOT, env=clean | (env or {}), text=True, **pipes)


@contextmanager
def running(command: Command, cores: int = 2, **options: Any) -> "Iterator[subprocess.Popen[str]]":
    with start(command, cores, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def children_cpu() -> float:
    """Return the user and system seconds of the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass
class Run:
    seconds: float
    cpu: float
    out: Any


def run(command: Command, cores: int = 2, env: dict[str, str] | None = None) -> Run:
    """Time a whole process that prints one JSON object."""
    started, cpu = time.perf_counter(), children_cpu()
    with running(command, cores, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        out, messages = process.communicate()
    if process.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{messages}")
    return Run(time.perf_counter() - started, children_cpu() - cpu, json.loads(out))


@contextmanager
def timer(command: Command, cores: int = 2, env: dict[str, str] | None = None) -> Iterator[Callable[[], Any]]:
    """Start a process that prepares once and then measures on request."""
    with running(command, cores, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def answer(request: str = "\n") -> Any:
            assert process.stdin and process.stdout
            print(request, end="", file=process.stdin, flush=True)
            if line := process.stdout.readline():
                return json.loads(line)
            raise RuntimeError(f"{' '.join(map(str, command))} ended")

        answer("")
        yield answer


def peer(name: str, *args: object) -> Command:
    return [sys.executable, "-B", "-m", f"bench.peers.{name}", *args]


@dataclass
class Log:
    path: Path
    events: int


class Lab:
    """Without a folder of data, everything is small and generated."""

    def __init__(
        self, cleanup: ExitStack, data: Path | None, pairs: int, long: bool, skew: float, scale: float
    ) -> None:
        self.cleanup, self.data, self.pairs, self.long, self.skew = cleanup, data, pairs, long, skew
        self.scale = scale
        self.noisy_pairs = 2 * pairs - 1  # for figures that vary most
        self.slow_pairs = pairs if long else 1  # for runs that take minutes
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="freshet-bench-")))
        subprocess.run(["go", "build", "-o", self.folder, "./cmd/freshet", "./bench/tool"], cwd=ROOT, check=True)
        self.freshet, self.tool = self.folder / "freshet", self.folder / "tool"

    def size(self, full: T, quick: T) -> T:
        return full if self.data else quick

    def generate(self, users: int, items: int, each: int, *flags: object) -> Log:
        handle, path = tempfile.mkstemp(".csv", dir=self.folder)
        command = [self.tool, "generate", "-users", users, "-items", items, "-each", each, "-skew", self.skew, *flags]
        with open(handle, "w") as file:
            expect("the generator's exit status", start(command, stdout=file).wait(), 0)
        return Log(Path(path), users * each)

    def write(self, name: str, lines: list[str]) -> Path:
        path = self.folder / name
        path.write_text("\n".join(lines) + "\n")
        return path

    def unzip(self, name: str) -> list[str]:
        assert self.data
        return gzip.decompress((self.data / name).read_bytes()).decode().splitlines()

    @cached_property
    def clicks(self) -> Log:
        """Globo's clicks, as plain CSV."""
        if not self.data:
            return self.generate(1000, 500, 20)
        lines = self.unzip("streams/globo.csv.gz")
        return Log(self.write("globo.csv", lines), len(lines) - 1)

    @cached_property
    def large_split(self) -> tuple[Path, Path]:
        """MovieLens 1M's training and test ratings, as `user item rating` with tabs."""
        if self.data:
            train, test = self.unzip("ml-1m/train.tsv.gz"), self.unzip("ml-1m/test.tsv.gz")
        else:
            rows = [line.split(",") for line in self.generate(200, 200, 25, "-raters", 1).path.read_text().split()[1:]]
            lines = [f"{user[1:]}\t{item[1:]}\t{value}" for user, item, _, value, _ in rows]
            train, test = lines[:4000], lines[4000:]
        return self.write("train.tsv", train), self.write("test.tsv", test)

    @cached_property
    def folds(self) -> list[tuple[Path, Path]]:
        """MovieLens 100K's folds, one for each pair."""
        if not self.data:
            return [self.large_split]
        folder = self.data / "ml-100k"
        return [(folder / f"u{n + 1}.base", folder / f"u{n + 1}.test") for n in range(self.pairs)]

    @cached_property
    def ratings(self) -> list[list[str]]:
        """MovieLens 1M, shuffled: the file is grouped by user, which no stream is, and which flatters caches."""
        rows = [line.split("\t") for path in self.large_split for line in path.read_text().splitlines()]
        random.Random(1).shuffle(rows)
        return rows
