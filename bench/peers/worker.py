"""The worker that a team would write in Python. Usage: worker BROKER TOPIC REDIS NAMESPACE EVENTS

It drains the topic before it ranks anyone, which is the least work that leaves every list current.
"""

import json
import pickle
import sys
import time
from collections import defaultdict
from typing import Any

import numpy as np
import redis
from confluent_kafka import Consumer
from river import reco

LIST_SIZE, BATCH = 20, 256


def publish(model: Any, had: dict[str, set[str]], client: redis.Redis, namespace: str) -> None:
    items, users = list(model.i_latents), list(had)
    columns = {item: n for n, item in enumerate(items)}
    vectors = np.array([model.i_latents[item] for item in items], np.float32).T.copy()
    biases = np.array([model.i_biases[item] for item in items], np.float32)
    for start in range(0, len(users), BATCH):
        batch = users[start : start + BATCH]
        scores = np.array([model.u_latents[user] for user in batch], np.float32) @ vectors
        scores += biases
        pipe, now = client.pipeline(transaction=False), int(time.time() * 1000)
        for user, row in zip(batch, scores, strict=True):
            row[[columns[item] for item in had[user]]] = -np.inf
            best = np.argpartition(row, -LIST_SIZE)[-LIST_SIZE:]
            ranked = sorted(zip(row[best].tolist(), best.tolist(), strict=True), reverse=True)
            entries = [{"id": items[n], "score": score} for score, n in ranked]
            pipe.set(f"{namespace}:top:{user}", json.dumps({"items": entries, "updated": now}))
        pipe.execute()


def main(broker: str, topic: str, url: str, namespace: str, events: str) -> None:
    started = time.perf_counter()
    client, model = redis.Redis.from_url(url, socket_timeout=60), reco.BiasedMF(n_factors=32, seed=1)
    consumer = Consumer(
        {
            "bootstrap.servers": broker,
            "group.id": namespace,
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            "fetch.queue.backoff.ms": 10,  # The default of a second starves a consumer that is behind.
        }
    )
    consumer.subscribe([topic])
    had: dict[str, set[str]] = defaultdict(set)
    left = int(events)
    while left:
        messages = consumer.consume(min(left, 10_000), timeout=60)
        if not messages:
            raise RuntimeError(f"{left} events never came")
        for message in messages:
            event = json.loads(message.value() or b"")
            model.learn_one(event["user"], event["item"], 1.0)
            had[event["user"]].add(event["item"])
        left -= len(messages)
    consumer.commit(asynchronous=False)  # before ranking, which may outlast the group's patience
    consumer.close()
    publish(model, had, client, namespace)
    state = [dict(part) for part in (model.u_latents, model.i_latents, model.u_biases, model.i_biases, had)]
    client.set(f"{namespace}:checkpoint", pickle.dumps(state))
    print(json.dumps({"seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main(*sys.argv[1:])
