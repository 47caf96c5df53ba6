"""How long the commands take to answer, and what a sweep adds to each job."""

from benchmarks.measure import command

JOBS = 12


def _best(*arguments, ok=True):
    return f"{min(command(*arguments, ok=ok).seconds for _ in range(3)):.2f} s"


def report(bench):
    modules = ["data_prep", *(f"flarebench.{name}" for name in ("train", "report", "score", "predict", "export"))]
    yield "--help: " + ", ".join(f"{module} {_best(module, '--help')}" for module in modules)
    train = ["flarebench.train", f"data={bench.pack}"]
    yield f"a config error: {_best(*train, 'channel=95', ok=False)}"
    yield f"dry_run: {_best(*train, 'dry_run=true')}, of 450 runs {_best(*train, 'experiment=paper', 'dry_run=true')}"

    def sweep(out, jobs):
        return bench.train(out, "model=stats", "channel=94", "scenario=m_vs_c", f"seed=range({jobs})").seconds

    many, one = sweep("many", JOBS + 1), sweep("one", 1)
    yield f"one run of model=stats: {one:.1f} s"
    yield f"each further job of model=stats, with its fit and W&B offline: {(many - one) / JOBS:.2f} s"
