"""How time grows with the size of loops that could easily be quadratic, and memory with the number of calls."""

import argparse
import resource
import time

import numpy as np

import pydml

LOOPS = {
    "rbind": "X = matrix(0, 0, 20); for (i in 1:n) { X = rbind(X, matrix(i, 1, 20)) }; r = sum(X)",
    "cbind": "X = matrix(0, 20, 0); for (i in 1:n) { X = cbind(X, matrix(i, 20, 1)) }; r = sum(X)",
    "rbind, reading the last row": """
        X = matrix(1, 1, 20); for (i in 1:n) { last = X[i, ]; X = rbind(X, last + 1) }; r = sum(X)""",
    "rbind, writing a cell": """
        X = matrix(1, 1, 20); for (i in 1:n) { X = rbind(X, matrix(0, 1, 20)); X[i, 1] = i }; r = sum(X)""",
    "cells of a sparse matrix": """
        X = matrix(0, 100000, 100000); for (i in 1:n) { X[i %% 99991 + 1, (i * 7) %% 99989 + 1] = i }; r = sum(X)""",
    "cells of a sparse matrix, read and written": """
        X = matrix(0, 100000, 100000)
        for (i in 1:n) { j = i %% 99991 + 1; X[j, 5] = X[j, 5] + 1 }; r = sum(X)""",
    "rows of a dense matrix": "X = matrix(1, n, 20); for (i in 2:n) { X[i, ] = X[i - 1, ] + 1 }; r = sum(X)",
    "append to a list": "L = list(); for (i in 1:n) { L = append(L, i) }; r = length(L)",
    "entries of a list": "L = list(); for (i in 1:n) { L = append(L, 0) }; for (i in 1:n) { L[i] = i }; r = length(L)",
    "add to a string": 'r = ""; for (i in 1:n) { r = r + "line " + i + " of the report\\n" }',
    "append to a string": 'r = ""; for (i in 1:n) { r = append(r, "line " + i + " of the report") }',
}


def seconds(text: str, size: int) -> float:
    start = time.process_time()
    pydml.run(text=text, inputs={"n": size}, outputs=["r"], threads=1)
    return time.process_time() - start


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=5000, help="the smaller number of iterations")
    parser.add_argument("--calls", type=int, default=100_000)
    options = parser.parse_args()

    X, peaks = np.ones((8, 8)), []
    for _ in range(10):
        for seed in range(options.calls // 10):
            pydml.call("dropout::forward", X, 0.5, seed)
        peaks.append(peak_megabytes())
    print(f"Peak memory after each tenth of {options.calls:,} calls, in MB:", *(f"{peak:.0f}" for peak in peaks))

    print(f"\n| Loop | {options.size:,} times | {10 * options.size:,} times | Ratio |\n| --- | --- | --- | --- |")
    for name, text in LOOPS.items():
        small = min(seconds(text, options.size) for _ in range(3))
        large = seconds(text, 10 * options.size)
        print(f"| {name} | {small:.3f} s | {large:.3f} s | {large / small:.0f} |", flush=True)


if __name__ == "__main__":
    main()
