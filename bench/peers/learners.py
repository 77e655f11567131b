"""Vowpal Wabbit, River and implicit learn a file. Usage: learners vw|river|bpr FILE"""

import csv
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

# Each peer prepares, and returns the work to time, which returns its number of events.
Work = Callable[[], int]


def vw(path: Path) -> Work:
    from vowpalwabbit import Workspace

    def work() -> int:
        # With -d, the constructor runs the same native parser and driver as the vw program.
        workspace = Workspace(arg_list=["-d", str(path), "--lrq", "ui32", "--quiet"])
        events: int = round(workspace.get_weighted_examples())
        workspace.finish()
        return events

    return work


def river(path: Path) -> Work:
    from river import reco

    rows = [(user, item, float(value)) for user, item, value, _ in csv.reader(path.read_text().splitlines())]
    model = reco.BiasedMF(n_factors=32, seed=1)

    def work() -> int:
        for user, item, value in rows:
            model.learn_one(user, item, value)  # It predicts first, for the gradient.
        return len(rows)

    return work


def bpr(path: Path) -> Work:
    import numpy as np
    from implicit.cpu.bpr import BayesianPersonalizedRanking
    from scipy.sparse import csr_matrix

    ids = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(0, 1), dtype="S12")
    users, items = (np.unique(column, return_inverse=True)[1] for column in ids.T)
    matrix = csr_matrix((np.ones(len(ids), np.float32), (users, items)))
    model = BayesianPersonalizedRanking(factors=32, iterations=1, num_threads=1, random_state=1)

    def work() -> int:
        model.fit(matrix, show_progress=False)
        return len(ids)

    return work


if __name__ == "__main__":
    timed = {"vw": vw, "river": river, "bpr": bpr}[sys.argv[1]](Path(sys.argv[2]))
    started = time.perf_counter()
    print(json.dumps({"events": timed(), "seconds": time.perf_counter() - started}))
