"""Times pydml beside the hand-written versions in by_hand.py. PyTorch is needed only here, and only for the last rows.

    python benchmarks/versus_numpy.py

pydml and NumPy are timed as whole processes, pydml with a warm cache. For PyTorch only the training loop counts.
"""

import statistics
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import by_hand
from measuring import Process, timed, timed_pydml

WORKLOADS = Path(__file__).with_name("workloads")


def on_pydml(name: str, cache: str) -> Process:
    timed_pydml(WORKLOADS / f"{name}.dml", cache)
    return timed_pydml(WORKLOADS / f"{name}.dml", cache)


def main() -> None:
    print("| Workload | By hand | Its seconds | pydml's | Ratio | Its MB | pydml's |\n| --- | --- |" + " ---: |" * 5)
    ratios = []
    with tempfile.TemporaryDirectory() as cache:
        for function in by_hand.IN_NUMPY + (by_hand.IN_TORCH if find_spec("torch") else []):
            name, _, in_torch = function.__name__.partition("_in_")
            theirs, ours = timed([sys.executable, by_hand.__file__, function.__name__]), on_pydml(name, cache)
            seconds = float(theirs.output) if in_torch else theirs.seconds
            ratios += [] if in_torch else [seconds / ours.seconds]
            times = f"{seconds:.2f} | {ours.seconds:.2f} | {seconds / ours.seconds:.1f}x"
            sizes = f"{theirs.megabytes:.0f} | {ours.megabytes:.0f}"
            print(f"| {name} | {'PyTorch' if in_torch else 'NumPy'} | {times} | {sizes} |", flush=True)
    print(f"\nGeometric mean against NumPy {statistics.geometric_mean(ratios):.1f}x")


if __name__ == "__main__":
    main()
