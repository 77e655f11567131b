"""The worker, on Apache Kafka and Redis."""

import time
from dataclasses import dataclass
from typing import Any

from bench.lab import Lab, children_cpu, expect, peer, run, running
from bench.report import Line, Target, compare, duration, figure
from bench.servers import Servers, servers_of


@dataclass
class Drained:
    seconds: float
    cpu: float
    users: int
    similar: int


def drain_topic(servers: Servers, model: str) -> Drained:
    servers.reset()
    events, started, cpu = servers.lab.clicks.events, time.perf_counter(), children_cpu()
    with servers.worker("clicks", "--model", model) as worker:
        users = worker.catch_up(events)["users"]
        worker.stop()
    done = Drained(time.perf_counter() - started, children_cpu() - cpu, users, servers.lists("similar"))
    expect("events in the checkpoint", servers.checkpointed("clicks"), events)
    expect("lists", servers.lists("top"), users)
    return done


def replay_file(servers: Servers, model: str) -> Drained:
    servers.reset()
    lab, where = servers.lab, servers.flags("none")  # another topic, so that replay compares its log with nothing
    done = run([lab.freshet, "replay", lab.clicks.path, "--model", model, "--epochs", 1, *where, "--json"])
    expect("events learned", done.out["events"], lab.clicks.events)
    expect("lists", servers.lists("top"), done.out["users"])
    return Drained(done.seconds, done.cpu, done.out["users"], servers.lists("similar"))


def drain(lab: Lab) -> list[Line]:
    """Globo's clicks wait in 12 partitions. The clock runs from the start of `freshet run` until it has learned them
    all, made every user's list current, checkpointed and exited. Kafka and Redis share the two cores.

    - The Python worker (`bench/peers/worker.py`) learns with River, ranks each user once in NumPy batches when the
      topic is drained, and stores the lists and one pickled checkpoint. It runs once without `--long`.
    - The CPU that Kafka adds is the worker's user and system time, less that of `replay --epochs 1` from a file into
      Redis. That is a small difference of large times, so there are nine pairs. The floor is kafka-go's
      `Conn.ReadBatch` and goccy/go-json on the same topic.
    - `trending` has little to subtract, so its row is the steadier measure of the same path.
    """
    servers, events = servers_of(lab), lab.clicks.events
    servers.send(lab.clicks, "clicks")
    drained: dict[str, list[tuple[Drained, Drained]]] = {"blend": [], "trending": []}
    floor, python = [], []
    for pair in range(lab.noisy_pairs):
        for model, pairs in drained.items():
            pairs.append((drain_topic(servers, model), replay_file(servers, model)))
            expect("the worker's similar lists", pairs[-1][0].similar, pairs[-1][1].similar)
        fetched = run([lab.tool, "fetch", *servers.flags("clicks")])
        expect("events fetched", fetched.out["events"], events)
        floor.append(fetched.cpu / events)
        if pair == 0 or lab.long:
            servers.reset()
            rival = peer("worker", servers.broker, "clicks", servers.url, servers.namespace, events)
            python.append(run(rival).out["seconds"])
            expect("the Python worker's lists", servers.lists("top"), drained["blend"][0][0].users)
    seconds = [worker.seconds for worker, _ in drained["blend"]]
    lines = [compare(f"Drain {events:,} clicks: default model", seconds, "Python worker", python, Target(10, 30))]
    for model, pairs in drained.items():
        added = [(worker.cpu - file.cpu) / events for worker, file in pairs]
        work = f"CPU that Kafka adds to an event: `{model}`"
        lines.append(compare(work, added, "fetch and decode", floor, Target(1.5, 1, at_most=True)))
    return lines


def allocations(lab: Lab) -> list[Line]:
    """A worker with the default model learns the same 200,000 generated events five times, a fifth of its users
    rating, so that no user or item is new. Then they come ten more times, and Go's count of heap allocations is read
    from `/metrics` before and after. It covers the whole process: fetching, learning, lists, checkpoints and libraries.
    What remains comes with each request to Kafka or Redis, and with each block of ids.
    """
    servers, log = servers_of(lab), lab.generate(lab.size(10_000, 100), 2000, 20, "-raters", 0.2)
    servers.reset()
    servers.send(log, "steady")
    with servers.worker("steady") as worker:
        counts, sent = [], 1
        for rounds in (5, 15):
            while sent < rounds:
                servers.send(log, "steady")
                sent += 1
            worker.catch_up(sent * log.events)
            counts.append(worker.metric("go_memstats_mallocs_total"))
    made, events = counts[1] - counts[0], 10 * log.events
    return [figure("Heap allocations for an event", f"{made:,.0f} for {events:,}", "", [made / events], "", None)]


def freshness(lab: Lab) -> list[Line]:
    """The default model has learned 20 clicks from each of 100,000 users, over 100,000 items. Then 5,000 clicks a
    second arrive for five minutes, from uniformly chosen users, with no linger, in 4 partitions, with checkpoints on.
    A hundred times a second a probe user clicks the first item of their list, and the clock runs until that item has
    left the list in Redis, which is polled about every millisecond. Neither load nor probes wait for the worker.

    The bare relay answers the same load with one `SET` for each event. Without `--long` there is one pair, and the
    relay runs for one minute. The load, the probes, Kafka and Redis share the worker's two cores.
    """
    servers, users, seconds = servers_of(lab), lab.size(100_000, 1000), lab.size(300, 2)
    start, opener = lab.generate(users, users, 20, "-even", 0.05), lab.generate(1, 50, 1)

    def probe(topic: str, seconds: float) -> Any:
        load = ["-users", users, "-items", users, "-skew", lab.skew, "-rate", lab.size(5000, 500)]
        return run([lab.tool, "probe", *servers.flags(topic), *load, "-for", f"{seconds}s"]).out

    ours, floor = [], []
    for pair in range(lab.slow_pairs):
        servers.reset()
        servers.send(opener, topic := f"relay{pair}", partitions=4)
        with running([lab.tool, "relay", *servers.flags(topic)]):
            probe(topic, seconds / 30)  # Kafka's compiler warms up.
            floor.append(probe(topic, seconds if lab.long else seconds / 5))
        servers.reset()
        servers.send(start, topic := f"fresh{pair}", partitions=4)
        with servers.worker(topic) as worker:
            worker.catch_up(start.events)
            ours.append(probe(topic, seconds))

    def describe(runs: list[Any]) -> str:
        return ", ".join(f"{name} {duration([r[name] for r in runs])}" for name in ("p50", "p99", "max"))

    above = [(a["p99"] - b["p99"]) * 1000 for a, b in zip(ours, floor, strict=True)]
    work, target = "Freshness: p99 above the floor's", Target(50, 10, at_most=True)
    return [figure(work, describe(ours), f"relay: {describe(floor)}", above, " ms", target)]


def restart(lab: Lab) -> list[Line]:
    """One worker with the default model at k = 32 takes 20 generated clicks from each of 100,000 users, over 100,000
    items, and then from 900,000 more users. Memory is the growth of its resident size over the second part, read each
    time when everything is published and checkpointed, with no forced collection.

    The restart is timed from the start of the process until it is ready. The floor reads as many bytes of chunks from
    Redis as the checkpoint has, on two connections.
    """
    servers, users, items = servers_of(lab), lab.size(1_000_000, 10_000), lab.size(100_000, 1000)
    first, events, sizes = users // 10, 0, []
    parts = lab.generate(first, items, 20, "-even", 0.05), lab.generate(users - first, items, 20, "-first-user", first)
    servers.reset()
    servers.send(parts[0], "users")
    with servers.worker("users") as worker:
        for part in parts:
            if events:
                servers.send(part, "users")
            worker.catch_up(events := events + part.events)
            stats = worker.wait(lambda s: s["checkpoints"]["events"] == s["counts"]["events"])
            sizes.append(worker.resident())
        worker.stop()
    size, ours, floor = stats["checkpoints"]["bytes"], [], []
    for _ in range(lab.pairs):
        started = time.perf_counter()
        with servers.worker("users") as worker:
            expect("users after the restart", worker.wait(lambda _: True, every=0.01)["users"], users)
            ours.append(time.perf_counter() - started)
            worker.stop()
        floor.append(run([lab.tool, "read", *servers.flags("users"), "-bytes", size]).out["seconds"])
    servers.reset()
    each = (sizes[1] - sizes[0]) / (users - first) / 1024
    resident, reading = f"{sizes[0] >> 20:,} MiB grew to {sizes[1] >> 20:,} MiB", f"reading {size >> 20:,} MiB"
    return [
        figure("Worker memory for a user", resident, "", [each], " KiB", Target(1.5, 0.75, at_most=True)),
        compare(f"Restart at {users:,} users", ours, reading, floor, Target(4, 2, at_most=True)),
    ]
