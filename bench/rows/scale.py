"""Every command, route, input format and model, from a tiny log to a very large one."""

import http.client
import json
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.lab import Lab, Log, expect, run, running
from bench.report import SCALE, Line, duration, number
from bench.rows.models import COUNTERPARTS
from bench.servers import Worker, servers_of

SKEW = 0.7
REQUESTS = 200
DEMO_EVENTS = 10_000_000


@dataclass
class Size:
    """Globo's shape: nine events for a user, and seven users for an item."""

    users: int

    @property
    def items(self) -> int:
        return max(self.users // 350, 1) * 50

    def log(self, lab: Lab, *flags: object) -> Log:
        return lab.generate(self.users, self.items, 9, "-skew", SKEW, *flags)


@dataclass
class Cost:
    seconds: float
    peak: int = 0  # resident bytes; 0 where they say nothing


Costs = Iterator[tuple[str, Cost]]


def peak_of(pid: int) -> int:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) << 10 if found else 0


def freshet(lab: Lab, *args: object, stdin: object = None) -> Cost:
    """Time a command. Its peak is polled, because Linux would count this process's in the one that it reports."""
    started, peak = time.perf_counter(), 0
    with running([lab.freshet, *args], stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                peak = max(peak, peak_of(process.pid))
                _, messages = process.communicate(timeout=0.02)
    if process.returncode:
        raise RuntimeError(f"freshet {' '.join(map(str, args))} failed:\n{messages}")
    return Cost(time.perf_counter() - started, peak)


def table(lab: Lab, measure: Callable[[Lab, Size], Costs]) -> list[Line]:
    large = lab.size(int(333_334 * lab.scale), 2000)
    costs: dict[str, list[Cost]] = {}
    for users in (112, large // 10, large):
        for work, cost in measure(lab, Size(users)):
            costs.setdefault(work, []).append(cost)
            print(f"{users * 9:,} events: {work}: {duration([cost.seconds])}, {cost.peak >> 20:,} MiB", flush=True)
    lines = []
    for work, (tiny, tenth, *larger) in costs.items():
        cells = [work, duration([tiny.seconds]), duration([tenth.seconds])]
        for whole in larger:
            cells += [duration([whole.seconds]), f"{number(whole.seconds / tenth.seconds)}×"]
            if tenth.peak > 1 << 25:  # A smaller process may end before its peak is read.
                cells += [f"{whole.peak >> 20:,} MiB", f"{number(whole.peak / tenth.peak)}×"]
        lines.append(Line(SCALE, cells + [""] * (len(SCALE) - len(cells))))
    return lines


def time_routes(worker: Worker, size: Size) -> Costs:
    draw = random.Random(1)
    paths = [
        "/v1/recommendations?user={user}",
        "/v1/recommendations?user={user}&count=100&explain=true",
        "/v1/recommendations?session={item}",
        "/v1/similar?item={item}",
        "/v1/predictions?user={user}&item={item}",
        "/v1/explanation?user={user}&item={item}",
        "/v1/history?user={user}",
        *("/v1/stats", "/v1/overview", "/v1/rejections", "/v1/suggestions", "/healthz", "/readyz", "/metrics"),
        *("/openapi.yaml", "/", "/v1/events"),
    ]
    with closing(http.client.HTTPConnection(worker.address)) as connection:
        for path in paths:
            method, seconds = "POST" if path == "/v1/events" else "GET", []
            for _ in range(REQUESTS):
                ids = {"user": f"u{draw.randrange(size.users)}", "item": f"i{draw.randrange(size.items // 2)}"}
                started = time.perf_counter()
                connection.request(method, path.format(**ids), json.dumps(ids).encode() if method == "POST" else None)
                reply = connection.getresponse()
                body = reply.read()
                seconds.append(time.perf_counter() - started)
                expect(f"{path}: {body[:200]!r}", reply.status, 200)
            yield f"`{method} {re.sub(r'={.*?}', '', path)}`", Cost(median(seconds))


def time_commands(lab: Lab, size: Size) -> Costs:
    servers, log, topic = servers_of(lab), size.log(lab, "-raters", 0.1), f"scale{size.users}"
    export, test = lab.folder / "model.freshet", Size(size.users // 10).log(lab, "-raters", 1, "-seed", 2)

    def command(name: str, *args: object) -> tuple[str, Cost]:
        return f"`{name}`", freshet(lab, *name.split(), *args, *servers.flags(topic))

    servers.reset()
    yield command("send", log.path)
    started = time.perf_counter()
    with servers.worker(topic) as worker:
        worker.catch_up(log.events)
        yield "`run`, until every list is current", Cost(time.perf_counter() - started, peak_of(worker.process.pid))
        yield from time_routes(worker, size)
        yield command("status")
        worker.stop()
    yield command("recommend", "u0")
    yield command("recommend -n 50", "u0")
    yield command("similar", "i0")
    yield command("predict", "u0", "i0")
    yield command("explain", "u0", "i0")
    yield command("snapshot list")
    yield command("snapshot export", export)
    with tempfile.TemporaryDirectory(dir=lab.folder) as folder:
        yield command("snapshot vectors", folder)
    servers.reset()
    yield command("replay", log.path)
    yield command("snapshot import", export)
    yield command("snapshot rollback")
    yield command("snapshot promote", 2)
    servers.reset()
    yield command("replay --from-kafka --dry-run")
    yield command("recommend --log", log.path, "u0")
    yield command("similar --log", log.path, "i0")
    yield command("predict --log", log.path, "u0", "i0")
    yield command("explain --log", log.path, "u0", "i0")
    yield command("evaluate", log.path)
    yield command("evaluate --test", test.path, log.path)
    if log.events <= DEMO_EVENTS:
        yield "`demo --once`", freshet(lab, "demo", "--once", "--http", "off", log.path)
    for path in (log.path, export):
        path.unlink()


def commands(lab: Lab) -> list[Line]:
    """The logs are generated in Globo's shape, with nine events for a user and seven users for an item. The largest has
    ten times its events (`--scale` changes that), and the tiny one a thousand. Their skew is 0.7, for which nothing
    was tuned. Each figure is one run of the whole process, on both cores, with default settings. The two columns of
    growth set the largest log against the one of a tenth its size, so 10× is in step with the work.

    Here a tenth of the users rate, and the rest click. A route's time is the median of 200 requests about random users
    and items, as Python's HTTP client sees them. `demo` holds Kafka and Redis in memory, about 1 kB an event, so it is
    spared the largest.
    """
    return table(lab, time_commands)


def time_formats(lab: Lab, size: Size) -> Costs:
    learn = ["replay", "--model", "trending", "--dry-run"]
    for form in ("csv", "jsonl", "gzip", "zstd", "utf-16", "unordered"):
        path = size.log(lab, "-form", form).path
        yield f"A file: {form}", freshet(lab, *learn, path)
        if form == "csv":
            with running(["cat", path], stdout=subprocess.PIPE) as cat:
                yield "A pipe: csv", freshet(lab, *learn, "-", stdin=cat.stdout)
        path.unlink()


def formats(lab: Lab) -> list[Line]:
    """The logs of `commands`, as clicks in each form, through `replay --dry-run --model trending`."""
    return table(lab, time_formats)


def time_models(lab: Lab, size: Size) -> Costs:
    path = size.log(lab, "-raters", 1).path
    for model in COUNTERPARTS:
        yield f"Model `{model}`", freshet(lab, "recommend", "u0", "--log", path, "--model", model, "--epochs", 5)
    path.unlink()


def training(lab: Lab) -> list[Line]:
    """The logs of `commands`, as ratings, through `recommend --log --epochs 5`: the online pass, the refit and one
    list. The epochs are fixed because their default number depends on the data.
    """
    return table(lab, time_models)


def time_memory(lab: Lab, size: Size) -> Costs:
    yield "Floor: rows changed at random", Cost(run([lab.tool, "memory", "-events", size.users * 9]).out["seconds"])


def memory(lab: Lab) -> list[Line]:
    """How the machine slows work that is exactly in step with its size, with no code of Freshet's. For each event of
    the logs of `commands`, two threads fill 256 bytes of fresh memory, about what the default model takes, and then
    change 32 of those cache lines at random.
    """
    return table(lab, time_memory)
