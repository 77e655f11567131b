"""Top-N lists."""

from contextlib import ExitStack

from bench.lab import CPU_FLAGS, Lab, peer, timer
from bench.peers.vectors import RECALL, exact_lists, load, recall
from bench.report import Line, Target, compare

AVX512 = "avx512f" in CPU_FLAGS


def top_n(lab: Lab) -> list[Line]:
    """The default model learns a generated stream in which every item has at least 20 clicks. Its vectors (k = 32, and
    a bias that the peers take as one more dimension) then rank all items for 1,024 users, on one thread.

    - Freshet goes through `Engine.Lists`, with bias + vector·query as the score. "AVX2 alone" sets
      `GODEBUG=cpu.avx512f=off`; the peers keep all of the CPU's instructions.
    - `IndexFlatIP` gets 256 users a call, OpenBLAS's kernels for this CPU, and its quicker path, BLAS or direct.
    - The approximate index is the quickest of IVF, 4-bit fast-scan product codes with refinement, both together, and
      HNSW, each at its cheapest setting that reaches a recall of 0.99. Building it is not timed.
    - Recall is against NumPy's exact lists, and a run of Freshet or an exact peer below 0.99 is refused.
    - The complete list adds the other candidates, the filter of what the user has had, and the model's scoring.
    - At 1,000,000 items, without `--long`, HNSW is left out, and only the blend's `svdpp-rank` part is trained.
    """
    return [line for items in lab.size([100_000, 1_000_000], [2000]) for line in catalogue(lab, items)]


def catalogue(lab: Lab, items: int) -> list[Line]:
    vectors = lab.folder / "vectors"
    stream = ["-items", items, "-users", items // 2, "-each", 50, "-even", 0.8, "-skew", lab.skew]
    scan = [lab.tool, "scan", "-vectors", vectors]
    model, kinds = ("blend", "all") if lab.long or items <= 100_000 else ("svdpp-rank", "no-hnsw")
    # The OpenBLAS inside FAISS is too old to recognise recent CPUs by itself.
    blas = {"OPENBLAS_CORETYPE": "SkylakeX" if AVX512 else "Haswell"} if "avx2" in CPU_FLAGS else {}
    with ExitStack() as stack:
        train = [lab.tool, "train", *stream, "-model", model, "-vectors", vectors, "-queries", lab.size(1024, 256)]
        timers = {"complete": stack.enter_context(timer(train))}
        truth = exact_lists(*load(vectors))
        truth.tofile(f"{vectors}.truth")
        timers |= {
            name: stack.enter_context(timer(command, cores, env))
            for name, command, cores, env in [
                ("best", scan, 1, {}),
                ("flat", peer("vectors", "flat", vectors), 1, blas),
                ("avx2", scan, 1, {"GODEBUG": "cpu.avx512f=off"}),
                ("approximate", peer("vectors", kinds, vectors), 2, blas),  # two cores for building only
                ("implicit", peer("vectors", "implicit", vectors), 1, {}),
            ]
        }
        rounds = [{name: measure() for name, measure in timers.items()} for _ in range(lab.pairs)]
    seconds = {name: [answers[name]["seconds"] for answers in rounds] for name in timers}
    recalls = {name: recall(answer["lists"], truth) for name, answer in rounds[0].items()}
    for name in ("best", "avx2", "flat", "implicit"):
        if recalls[name] < RECALL:
            raise RuntimeError(f"the recall of {name} is {recalls[name]}")

    def line(work: str, ours: str, name: str, theirs: str, target: Target | None = None) -> Line:
        return compare(work, seconds[ours], name, seconds[theirs], target)

    work, flat = f"Top 20 of {items:,}", "FAISS `IndexFlatIP`"
    index = f"FAISS `{rounds[0]['approximate']['name']}`, recall {recalls['approximate']:.3f}"
    path, must = "AVX-512" if AVX512 else "no AVX-512", 4 if "avx512_vnni" in CPU_FLAGS else 2
    return [
        line(f"{work}, {path}, recall {recalls['best']:.3f}", "best", flat, "flat", Target(must, 10)),
        line("The same", "best", index, "approximate"),
        line("The same", "best", "implicit `topk`", "implicit"),
        line(f"{work}, AVX2 alone, recall {recalls['avx2']:.3f}", "avx2", flat, "flat", Target(2, 10)),
        line(f"The complete `{model}` list from {items:,}", "complete", flat, "flat"),
    ]
