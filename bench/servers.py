"""Apache Kafka, Redis and the worker, on loopback."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import redis

from bench.lab import ROOT, Command, Lab, Log, expect, run, running

HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Worker:
    def __init__(self, process: "subprocess.Popen[str]", address: str, log: Path) -> None:
        self.process, self.address, self.log = process, address, log

    def wait(self, done: Callable[[Any], bool], every: float = 0.05) -> Any:
        """Return the worker's statistics once they satisfy done."""
        deadline, stats = time.monotonic() + 900, None
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                with HTTP.open(f"http://{self.address}/v1/stats", timeout=30) as reply:
                    stats = json.load(reply)
                if stats["ready"] and done(stats):
                    return stats
            except OSError:
                pass  # not listening yet
            time.sleep(every)
        raise RuntimeError(f"the worker ended or stalled: {stats}\n{self.log.read_text()}")

    def catch_up(self, events: int) -> Any:
        """Wait until the events are learned and every user's list is current."""
        return self.wait(
            lambda s: s["counts"]["events"] >= events and not s["lists"]["backlog"] and not s["lists"]["sweeping"]
        )

    def metric(self, name: str) -> float:
        with HTTP.open(f"http://{self.address}/metrics", timeout=30) as reply:
            return next(float(line.split()[1]) for line in reply if line.startswith(f"{name} ".encode()))

    def stop(self) -> None:
        """Stop after a last checkpoint."""
        self.process.terminate()
        expect("the worker's exit status", self.process.wait(), 0)

    def resident(self) -> int:
        return psutil.Process(self.process.pid).memory_info().rss


class Servers:
    def __init__(self, lab: Lab) -> None:
        script = ROOT / ".ci" / "servers"
        env = os.environ | {"SERVERS_DIR": str(lab.folder / "servers"), "KAFKA_JVM_OPTIONS": "-Xmx1G"}
        lab.cleanup.callback(lambda: subprocess.check_call([script, "clean"], env=env))
        exports = dict(
            word.split("=") for word in subprocess.check_output([script, "start"], env=env, text=True).split()[1::2]
        )
        self.lab, self.broker, self.url = lab, exports["FRESHET_TEST_BROKERS"], exports["FRESHET_TEST_REDIS"]
        self.redis = redis.Redis.from_url(self.url, socket_timeout=60)
        self.namespace = "unset"
        self.resets = 0

    def reset(self) -> None:
        """Empty Redis, and take a new namespace, which is a new consumer group too."""
        self.redis.flushall()
        self.resets += 1
        self.namespace = f"bench{self.resets}"

    def flags(self, topic: str) -> Command:
        return ["--brokers", self.broker, "--topics", topic, "--redis", self.url, "--namespace", self.namespace]

    def send(self, log: Log, topic: str, partitions: int = 12) -> None:
        where: Command = ["--brokers", self.broker, "--topic", topic, "--partitions", partitions]
        expect("events sent", run([self.lab.freshet, "send", log.path, *where, "--json"]).out["events"], log.events)

    def lists(self, kind: str) -> int:
        count: int = self.redis.eval("return #redis.call('KEYS', ARGV[1])", 0, f"{self.namespace}:{kind}:*")
        return count

    def checkpointed(self, topic: str) -> int:
        events: int = run([self.lab.freshet, "status", *self.flags(topic), "--json"]).out["checkpoint"]["events"]
        return events

    @contextmanager
    def worker(self, topic: str, *flags: object) -> Iterator[Worker]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        path = self.lab.folder / "worker.log"
        command = [self.lab.freshet, "run", *self.flags(topic), "--http", address, *flags]
        with path.open("w") as log, running(command, stderr=log) as process:
            yield Worker(process, address, path)


@cache
def servers_of(lab: Lab) -> Servers:
    """Start the servers when a measurement first needs them."""
    return Servers(lab)
