"""Measures runs on a Dask cluster on this machine against the same scripts without one.

    python benchmarks/scaling.py [memory] [lmCG] [kmeans] [--scale 0.1]

memory: lmCG on a 4.8 GB matrix, with two workers of 1.5 GB. The run without a cluster needs 5 GB.
lmCG, kmeans: the time on a 2 GB matrix, with `--cluster local`.
The exit status is 1 if a result differs or a target is missed.
"""

import argparse
import math
import os
import subprocess
import sys
import time
from typing import NamedTuple

from pydml.distributed import connection

COLUMNS = 150
BUDGET_BYTES = 256e6
MOST_DRIVER_BYTES = 1e9
MOST_SLOWDOWN = 2.0
TOLERANCE = 1e-6

# Printing the sums makes the workers finish the data before the clock starts.
SCRIPT = """
X = rand(rows={rows}, cols={cols}, seed=1)
{data}
start = time()
{algorithm}
print((time() - start) / 1e9)
"""
ALGORITHMS = {
    "lmCG": (
        "y = X %*% rand(rows=ncol(X), cols=1, seed=2) + rand(rows=nrow(X), cols=1, seed=3); print(sum(y))",
        "B = lmCG(X=X, y=y, tol=1e-12, maxi=20, verbose=FALSE); print(sum(B)); print(sum(B ^ 2))",
    ),
    "kmeans": (
        "print(sum(X))",
        "[C, Y] = kmeans(X=X, k=10, runs=1, max_iter=100, eps=2e-5, seed=4); print(sum(C ^ 2)); print(sum(Y))",
    ),
}


class Run(NamedTuple):
    results: list[float]
    algorithm_seconds: float
    process_seconds: float
    cpu_seconds: float  # with that of the workers, if the run started them
    peak_bytes: float

    def agrees_with(self, other: Run) -> bool:
        return all(math.isclose(a, b, rel_tol=TOLERANCE) for a, b in zip(self.results, other.results, strict=True))

    def __str__(self) -> str:
        return (
            f"algorithm {self.algorithm_seconds:6.2f} s, process {self.process_seconds:6.2f} s, "
            f"CPU {self.cpu_seconds:6.2f} s, results {self.results}"
        )


def run(name: str, rows: int, *options: str) -> Run:
    data, algorithm = ALGORITHMS[name]
    script = SCRIPT.format(rows=rows, cols=COLUMNS, data=data, algorithm=algorithm)
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "pydml", "-s", script, *options], stdout=subprocess.PIPE) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed")
    *results, seconds = map(float, printed.split())
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(results, seconds, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def compare(title: str, local: Run, cluster: Run, verdict: str) -> bool:
    same = local.agrees_with(cluster)
    print(f"{title}\n  local:   {local}\n  cluster: {cluster}\n  {'same' if same else 'DIFFERENT'} results; {verdict}")
    return same


def memory(scale: float) -> bool:
    rows, budget = int(4_000_000 * scale), str(int(BUDGET_BYTES * scale))
    client = connection.local_client(2, memory_limit="1.5GB")
    try:
        pids = client.run(os.getpid)
        cluster = run("lmCG", rows, "--cluster", client.scheduler.address, "--memory-budget", budget)
        restarted = len(set(pids.values()) - set(client.run(os.getpid).values()))
    finally:
        connection.close(client)
    verdict = f"driver's peak {cluster.peak_bytes / 1e6:.0f} MB; {restarted} workers restarted"
    title = f"lmCG on {8e-9 * rows * COLUMNS:.1f} GB, two workers of 1.5 GB"
    return compare(title, run("lmCG", rows), cluster, verdict) and cluster.peak_bytes < MOST_DRIVER_BYTES


def speed(name: str, scale: float) -> bool:
    rows, budget = int(1_667_000 * scale), str(int(BUDGET_BYTES * scale))
    local, cluster = run(name, rows), run(name, rows, "--cluster", "local", "--memory-budget", budget)
    slowdown = cluster.algorithm_seconds / local.algorithm_seconds
    verdict = (
        f"algorithm {slowdown:.2f}x, process {cluster.process_seconds / local.process_seconds:.2f}x the local time"
    )
    return compare(f"{name} on {8e-9 * rows * COLUMNS:.1f} GB", local, cluster, verdict) and slowdown <= MOST_SLOWDOWN


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="by default, all")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows and the memory budget")
    options = parser.parse_args()
    known = ["memory", *ALGORITHMS]
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no measurement called {unknown.pop()}")
    met = [memory(options.scale) if name == "memory" else speed(name, options.scale) for name in options.names or known]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
