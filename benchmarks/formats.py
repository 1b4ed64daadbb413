"""Times each reader and writer beside SystemDS's, and prints a Markdown table.

Both run the same script in a new process. It loads a value from a binary file, and times one write() or one read() with
DML's own clock. pydml's times include importing what the format needs.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import reference
from scipy.sparse import random_array

from pydml.builtins.io import write
from pydml.frames import arrays
from pydml.runtime.frame import Frame

FORMATS = {
    "dense": ["csv", "text", "mm", "libsvm", "binary", "hdf5", "parquet", "npy", "npz"],
    "sparse": ["text", "mm", "libsvm", "binary", "npz"],
    "frame": ["csv", "text", "binary", "parquet"],
}
ONLY_OURS = ("parquet", "npy", "npz")
OPTIONS = {"libsvm": ', sep=" ", indSep=":"', "hdf5": ', dataset="values"'}
SAMPLE_ROWS = 2000

# SystemDS reads lazily and moves work about within a block, so each step has a block of its own and uses its result.
TOUCH = {"frame": "print(as.scalar(X[1, 1]))", "dense": "print(as.scalar(X[1, 1]))", "sparse": "print(sum(X[1, ]))"}
SCRIPT = """
{before}
while (FALSE) {{}}
start = time()
while (FALSE) {{}}
{timed}
while (FALSE) {{}}
print("seconds " + (time() - start) / 1e9)
"""


def make(kind: str, rows: int) -> Any:
    random = np.random.default_rng(1)
    if kind == "dense":
        return random.random((rows, 100))
    if kind == "sparse":
        return random_array((rows, 10_000), density=0.005, format="csr", rng=random)
    labels = arrays.from_strings(f"label{number}" for number in range(1000))
    text = [arrays.take(labels, random.integers(0, 1000, rows)) for _ in range(4)]
    numbers = [random.integers(1, 10**6, rows), random.integers(1, 100, rows), *random.random((4, rows))]
    return Frame([*text, *map(arrays.from_numpy, numbers)])


def run_pydml(script: Path) -> str:
    command = [sys.executable, "-m", "pydml", "run", script.name]
    return subprocess.run(command, cwd=script.parent, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_systemds(script: Path) -> str:
    return reference.run(script.name, cwd=script.parent).output


def best_times(run: Callable[[Path], str], folder: Path, kind: str, format: str, runs: int) -> list[float]:
    """Of writing, and of reading what was written."""
    name, options = run.__name__, f'format="{format}"{OPTIONS.get(format, "")}'
    writing = f'X = read("source")\n{TOUCH[kind]}', f'write(X, "{name}", {options})'
    reading = "", f'X = read("{name}", {options})\n{TOUCH[kind]}'
    times = []
    for before, timed in writing, reading:
        (script := folder / "script.dml").write_text(SCRIPT.format(before=before, timed=timed))
        times.append(min(float(run(script).rpartition("seconds ")[2].split()[0]) for _ in range(runs)))
    return times


def measure(kind: str, format: str, megabytes: float, runs: int) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(make(kind, SAMPLE_ROWS), str(folder / "sample"), format)
        rows = max(1, round(SAMPLE_ROWS * megabytes * 1e6 / (folder / "sample").stat().st_size))
        write(make(kind, rows), str(folder / "source"), "binary")
        ours = best_times(run_pydml, folder, kind, format, runs)
        theirs = [None, None] if format in ONLY_OURS else best_times(run_systemds, folder, kind, format, runs)
        row = [kind, format, f"{(folder / run_pydml.__name__).stat().st_size / 1e6:.0f}"]
    for our, their in zip(ours, theirs, strict=True):
        row += [f"{our:.2f}", f"{their:.2f}" if their else "", f"{their / our:.1f}x" if their else ""]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=100, help="the size of each file")
    parser.add_argument("--runs", type=int, default=2, help="the best of this many counts")
    parser.add_argument("only", nargs="*", help="values or formats to time, such as: frame csv")
    args = parser.parse_args()
    if reference.home() is None:
        sys.exit(reference.NEEDS)
    print("| Value | Format | MB | Write, s | SystemDS | Faster | Read, s | SystemDS | Faster |")
    print("| --- | --- |" + " ---: |" * 7)
    for kind, formats in FORMATS.items():
        for format in formats:
            if {kind, format}.issuperset(args.only):
                print("|", " | ".join(measure(kind, format, args.megabytes, args.runs)), "|", flush=True)


if __name__ == "__main__":
    main()
