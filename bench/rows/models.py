"""Training on one file and testing on another."""

from functools import cache
from pathlib import Path
from statistics import mean, median
from typing import Any

from bench.lab import Lab, Run, peer, run
from bench.report import MODELS, Line, Target, compare, number, spread

# Each model with its counterpart in Surprise, if it has one.
COUNTERPARTS = {
    "blend": "",
    "trending": "",
    "covisit": "",
    "svdpp-rank": "",
    "baseline": "BaselineOnly",
    "mf": "SVD, unbiased",
    "svd": "SVD",
    "svdpp": "SVDpp",
    "asymmetric-svd": "",
    "factored-neighborhood": "",
    "item-knn": "KNNBaseline, items",
    "user-knn": "KNNBaseline, users",
    "neighborhood": "",
    "slope-one": "SlopeOne",
    "weighted-slope-one": "SlopeOne",
    "content": "",
}
RANK_ONLY = ("trending", "covisit", "svdpp-rank")


def evaluate(lab: Lab, model: str, *args: object) -> Run:
    catalogue = ["--items", lab.data / "ml-100k" / "items.jsonl"] if lab.data and model == "content" else []
    return run([lab.freshet, "evaluate", *args, "--model", model, *catalogue, "--json"])


@cache
def held_out(lab: Lab, model: str, train: Path, test: Path) -> tuple[Run, Any]:
    """Run a model and then its counterpart."""
    ours, name = evaluate(lab, model, train, "--test", test), COUNTERPARTS[model]
    return ours, name and run(peer("batch", name, train, test)).out


def every_model(lab: Lab) -> list[Line]:
    """RMSE is the mean over MovieLens 100K's five folds, from `evaluate TRAIN --test TEST` with default settings;
    `content` also gets the genres. Each fold is one pair. Seconds are Freshet's whole process, with both cores, and
    Surprise's load, fit and test. Surprise has its defaults, with `cache_ratings` for `SVDpp` and `pearson_baseline`
    for `KNNBaseline`.

    Hit rate at 10 is test-then-train over the same 100,000 ratings in time order, on one thread.
    """
    stream = lab.data / "streams" / "ml-100k.csv" if lab.data else lab.large_split[1]
    lines = []
    for model, name in COUNTERPARTS.items():
        cells = [""] * 6
        if model not in RANK_ONLY:
            runs = [held_out(lab, model, *fold) for fold in lab.folds]
            cells[:2] = f"{mean(a.out['rmse'] for a, _ in runs):.4f}", number(median(a.seconds for a, _ in runs))
        if name:
            ratios = [(b["load"] + b["seconds"]) / a.seconds for a, b in runs]
            cells[2:] = (
                name,
                f"{mean(b['rmse'] for _, b in runs):.4f}",
                number(median(b["load"] + b["seconds"] for _, b in runs)),
                spread(ratios, "×") + ("" if median(ratios) >= 3 else " **no**"),
            )
        hits = evaluate(lab, model, stream, "--threads", 1).out["hit_rate"]
        lines.append(Line(MODELS, [f"`{model}`", *cells, f"{hits:.3f}"]))
    return lines


def rebuild(lab: Lab) -> list[Line]:
    """The whole process of `evaluate TRAIN --test TEST --model svdpp`, with both cores, against the fit and test of
    Surprise's `SVDpp` with `cache_ratings`. Each fold of MovieLens 100K is one pair. On MovieLens 1M Surprise takes
    minutes, so it runs once without `--long`.
    """

    def line(data: str, ours: list[Run], theirs: list[Any], must: float) -> Line:
        work = f"Train and test `svdpp` on {data}, RMSE {mean(a.out['rmse'] for a in ours):.4f}"
        name = f"Surprise `SVDpp`, RMSE {mean(b['rmse'] for b in theirs):.4f}"
        return compare(work, [a.seconds for a in ours], name, [b["seconds"] for b in theirs], Target(must))

    folds, (train, test) = [held_out(lab, "svdpp", *fold) for fold in lab.folds], lab.large_split
    ours, theirs = [], []
    for pair in range(lab.pairs):
        ours.append(evaluate(lab, "svdpp", train, "--test", test))
        if pair < lab.slow_pairs:
            theirs.append(run(peer("batch", "SVDpp", train, test)).out)
    return [
        line("a fold of MovieLens 100K", [a for a, _ in folds], [b for _, b in folds], 50),
        line("MovieLens 1M", ours, theirs, 100),
    ]
