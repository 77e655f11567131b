"""FAISS and implicit rank trained vectors. Usage: vectors flat|implicit|all|no-hnsw PREFIX

It prepares, and then times the lists once for each line of standard input.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

WIDTH, LIST_SIZE, BATCH, RECALL = 33, 20, 256, 0.99

Vectors = NDArray[np.float32]
Lists = NDArray[np.int64]
Search = Callable[[Vectors], Lists]
Candidates = Iterator[tuple[str, Search]]


def load(prefix: Path) -> tuple[Vectors, Vectors]:
    items, users = (np.fromfile(f"{prefix}.{part}", np.float32).reshape(-1, WIDTH) for part in ("items", "users"))
    return items, users


def exact_lists(items: Vectors, users: Vectors) -> Lists:
    parts = np.array_split(users, len(users) // 32)
    return np.vstack([np.argpartition(part @ items.T, -LIST_SIZE)[:, -LIST_SIZE:].copy() for part in parts])


def recall(lists: ArrayLike, truth: Lists) -> float:
    return float((np.asarray(lists)[:, :, None] == truth[:, None, :]).any(axis=1).mean())


def measure(search: Search, users: Vectors) -> dict[str, Any]:
    started, made = time.perf_counter(), 0
    while not made or time.perf_counter() - started < 0.2:
        lists = [search(users[n : n + BATCH]) for n in range(0, len(users), BATCH)]
        made += len(users)
    return {"seconds": (time.perf_counter() - started) / made, "lists": np.vstack(lists).tolist()}


def implicit(items: Vectors) -> Candidates:
    from implicit.cpu.topk import topk

    yield "topk", lambda users: topk(items, users, LIST_SIZE, num_threads=1)[0]


def flat(items: Vectors) -> Candidates:
    import faiss

    index = faiss.IndexFlatIP(WIDTH)
    index.add(items)
    for name, threshold in (("BLAS", 1), ("direct", 1 << 30)):

        def search(users: Vectors, threshold: int = threshold) -> Any:
            faiss.cvar.distance_compute_blas_threshold = threshold
            return index.search(users, LIST_SIZE)[1]

        yield name, search


def approximate(items: Vectors, users: Vectors, truth: Lists, hnsw: bool) -> Candidates:
    """Yield each kind of index at its cheapest settings that reach the recall."""
    import faiss

    def pad(vectors: Vectors) -> Vectors:  # product codes need an even width
        return np.pad(vectors, ((0, 0), (0, 1)))

    def good(search: Search) -> bool:  # One batch rules most settings out.
        return recall(search(users[:BATCH]), truth[:BATCH]) > RECALL - 0.01 and recall(search(users), truth) >= RECALL

    cells = int(len(items) ** 0.5)
    probes = [n for n in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512) if n <= cells]
    refinements = (2, 4, 8, 16, 32, 64, 128)
    kinds = {
        f"IVF{cells},Flat": [[f"nprobe={n}" for n in probes]],
        "PQ34x4fs,RFlat": [[f"k_factor_rf={k}" for k in refinements]],
        "PQ17x4fs,RFlat": [[f"k_factor_rf={k}" for k in refinements]],
        f"IVF{cells},PQ34x4fs,RFlat": [[f"nprobe={n},k_factor_rf={k}" for n in probes] for k in refinements[:4]],
    } | ({"HNSW32": [[f"efSearch={n * 16}" for n in probes[:12]]]} if hnsw else {})
    padded, faiss.cvar.distance_compute_blas_threshold = pad(items), 1
    for kind, ladders in kinds.items():
        faiss.omp_set_num_threads(2)
        index = faiss.index_factory(WIDTH + 1, kind, faiss.METRIC_INNER_PRODUCT)
        index.train(padded[np.random.default_rng(1).permutation(len(items))[: max(40 * cells, 10_000)]])
        index.add(padded)
        faiss.omp_set_num_threads(1)
        for ladder in ladders:
            for setting in ladder:

                def search(users: Vectors, index: Any = index, setting: str = setting) -> Any:
                    faiss.ParameterSpace().set_index_parameters(index, setting)
                    return index.search(pad(users), LIST_SIZE)[1]

                if good(search):
                    yield f"{kind} {setting}", search
                    break


def main(kind: str, prefix: str) -> None:
    items, users = load(Path(prefix))
    if kind in ("flat", "implicit"):
        candidates = (flat if kind == "flat" else implicit)(items)
    else:
        truth = np.fromfile(f"{prefix}.truth", np.int64).reshape(-1, LIST_SIZE)
        candidates = approximate(items, users, truth, hnsw=kind == "all")
    name, search = min(candidates, key=lambda candidate: measure(candidate[1], users[:BATCH])["seconds"])
    print("{}", flush=True)
    for _ in sys.stdin:
        print(json.dumps(measure(search, users) | {"name": name}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
