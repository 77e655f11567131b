"""Learning, with no servers."""

from collections.abc import Sequence

from bench.lab import Lab, Log, expect, peer, run, timer
from bench.report import Line, Target, compare, figure


def replay(lab: Lab, log: Log, model: str, threads: int) -> float:
    """Return the seconds for an event of one online pass."""
    flags = ["--model", model, "--factors", 32, "--threads", threads, "--epochs", 1]
    done = run([lab.freshet, "replay", log.path, *flags, "--dry-run", "--json"], cores=threads)
    expect("events learned", done.out["events"], log.events)
    return done.seconds / log.events


def learner(name: str, log: Log) -> float:
    """Return the seconds for an event that a peer reports, on one core."""
    out = run(peer("learners", name, log.path), cores=1).out
    expect(f"events learned by {name}", out["events"], log.events)
    return float(out["seconds"]) / log.events


def distance(lab: Lab) -> float:
    """Return the nanoseconds that a cache line now takes from one core to the other."""
    return float(run([lab.tool, "cores"]).out["seconds"]) * 1e9


def distances(nanoseconds: Sequence[float]) -> Line:
    return figure("A cache line from core to core, in those pairs", "", "", nanoseconds, " ns", None)


def ratings(lab: Lab) -> list[Line]:
    """MovieLens 1M, shuffled, from a text file, at k = 32. Freshet is the whole process of
    `replay --dry-run --epochs 1`. Vowpal Wabbit is its native parser and driver with `--lrq ui32`, on one core, timed
    without the start of the Python that hosts it. River predicts and learns the first tenth of the ratings, already
    in memory. There are nine pairs.
    """
    rows, count = lab.ratings, len(lab.ratings)
    lines = [f"{user},{item},{value},{1_000_000_000 + n}" for n, (user, item, value) in enumerate(rows)]
    log = Log(lab.write("ratings.csv", lines), count)
    tenth = Log(lab.write("tenth.csv", lines[: count // 10]), count // 10)
    examples = Log(lab.write("ratings.vw", [f"{value} |u {user} |i {item}" for user, item, value in rows]), count)
    runs = [
        (
            replay(lab, log, "svdpp", 1),
            learner("vw", examples),
            replay(lab, log, "blend", 2),
            distance(lab),
            learner("river", tenth),
        )
        for _ in range(lab.noisy_pairs)
    ]
    svdpp, vw, blend, apart, river = zip(*runs, strict=True)
    return [
        compare("A rating from a file: `svdpp`, one thread", svdpp, "Vowpal Wabbit", vw, Target(3, 6)),
        compare("The same", svdpp, "River `BiasedMF`", river),
        compare("A rating from a file: default model, two threads", blend, "Vowpal Wabbit", vw, Target(2, 4)),
        distances(apart),
    ]


def clicks(lab: Lab) -> list[Line]:
    """Globo's clicks as plain CSV, through the whole process of `replay --dry-run --epochs 1`, on as many cores as
    threads. implicit does not learn online; its figure is one epoch of BPR at k = 32 on one thread, over a matrix that
    is already in memory, divided by the same number of clicks. There are nine pairs.
    """
    log = lab.clicks
    runs = [
        (
            replay(lab, log, "blend", 2),
            distance(lab),
            replay(lab, log, "blend", 1),
            replay(lab, log, "svdpp-rank", 1),
            learner("bpr", log),
        )
        for _ in range(lab.noisy_pairs)
    ]
    two, apart, one, rank, bpr = zip(*runs, strict=True)
    return [
        compare("A click from a file: default model, two threads", two, "one thread", one, Target(1.5, 1.8)),
        distances(apart),
        compare("A click from a file: `svdpp-rank`, one thread", rank, "implicit BPR, one epoch", bpr),
    ]


def history(lab: Lab) -> list[Line]:
    """Fifty users take turns to rate items that are new to them, through `Engine.Learn` on one thread. They have had
    10 to 15 items, or 10,000 and more.
    """
    lines = []
    for model in ("svdpp", "blend"):
        command = [lab.tool, "history", "-model", model, "-users", lab.size(50, 2), "-length"]
        with timer([*command, 10_000], cores=1) as long, timer([*command, 10], cores=1) as short:
            heavy, light = zip(*[(long()["seconds"], short()["seconds"]) for _ in range(lab.pairs)], strict=True)
        work = f"A rating by a user with 10,000 items: `{model}`"
        lines.append(compare(work, heavy, "a user with 10", light, Target(2, at_most=True)))
    return lines
