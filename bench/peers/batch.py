"""Surprise trains on one file and tests on another. Usage: batch ALGORITHM TRAIN TEST"""

import json
import sys
import time

import surprise
from surprise.model_selection import PredefinedKFold

QUIET = {"verbose": False}
ALGORITHMS = {
    "BaselineOnly": surprise.BaselineOnly(**QUIET),
    "SVD, unbiased": surprise.SVD(biased=False, random_state=1),
    "SVD": surprise.SVD(random_state=1),
    "SVDpp": surprise.SVDpp(cache_ratings=True, random_state=1),
    "SlopeOne": surprise.SlopeOne(),
    "KNNBaseline, items": surprise.KNNBaseline(sim_options={"name": "pearson_baseline", "user_based": False}, **QUIET),
    "KNNBaseline, users": surprise.KNNBaseline(sim_options={"name": "pearson_baseline", "user_based": True}, **QUIET),
}


def main(name: str, train_path: str, test_path: str) -> None:
    started = time.perf_counter()
    data = surprise.Dataset.load_from_folds([(train_path, test_path)], surprise.Reader(sep="\t"))
    train, test = next(PredefinedKFold().split(data))
    loaded = time.perf_counter()
    rmse = surprise.accuracy.rmse(ALGORITHMS[name].fit(train).test(test), **QUIET)
    print(json.dumps({"rmse": rmse, "load": loaded - started, "seconds": time.perf_counter() - loaded}))


if __name__ == "__main__":
    main(*sys.argv[1:])
