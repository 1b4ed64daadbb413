"""Times pydml beside SystemDS at its best, and checks that they print the same.

    python benchmarks/race.py [--runs N] benchmarks/workloads benchmarks/more_workloads

SystemDS runs in the configuration that a script's `# fastest: NAME` line gives, or else in the fastest of four that
prints what the default does. It needs Java 17 and OpenBLAS (Debian's libopenblas-openmp-dev).
"""

import argparse
import math
import re
import statistics
import tempfile
from pathlib import Path

import reference
from measuring import timed_pydml

CODEGEN = "<sysds.codegen.enabled>true</sysds.codegen.enabled>"
OPENBLAS = "<sysds.native.blas>openblas</sysds.native.blas>"
CONFIGURATIONS = {"default": "", "codegen": CODEGEN, "openblas": OPENBLAS, "codegen+openblas": CODEGEN + OPENBLAS}
NUMBER = re.compile(r"(-?\d+\.\d+(?:E-?\d+)?)")


def agree(a: str, b: str) -> bool:
    left, right = NUMBER.split(a.strip()), NUMBER.split(b.strip())
    pairs = zip(left[1::2], right[1::2], strict=True)
    return left[::2] == right[::2] and all(math.isclose(float(x), float(y), rel_tol=1e-5) for x, y in pairs)


def on_systemds(script: Path, configuration: str) -> reference.Run:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.xml").write_text(f"<root>{CONFIGURATIONS[configuration]}</root>")
        return reference.run(script.resolve(), "-config", "config.xml", cwd=folder, heap="12g")


def race(script: Path, runs: int, candidates: list[str]) -> float:
    names = re.findall(r"^# fastest: (\S+)", script.read_text(), re.M) or candidates
    trials = {name: on_systemds(script, name) for name in names}
    expected = trials[names[0]].output
    best = min((name for name in names if agree(trials[name].output, expected)), key=lambda name: trials[name].seconds)
    theirs = [trials[best], *(on_systemds(script, best) for _ in range(runs - 1))]
    with tempfile.TemporaryDirectory() as cache:
        first, *ours = [timed_pydml(script, cache) for _ in range(runs + 1)]
    for run in (first, *ours):
        if not agree(run.output, expected):
            raise SystemExit(f"{script}: SystemDS printed {expected!r}, and pydml {run.output!r}")
    whole, engine = (statistics.median(run[field] for run in theirs) for field in (2, 1))
    warm = statistics.median(run.seconds for run in ours)
    figures = f"{whole:.2f} | {engine:.2f} | {first.seconds:.2f} | {warm:.2f} | {engine / warm:.1f}x"
    print(f"| {script.stem} | {best} | {figures} | {ours[0].megabytes:.0f} |", flush=True)
    return engine / warm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--among", type=lambda names: names.split(","), default=list(CONFIGURATIONS))
    parser.add_argument("paths", nargs="+", type=Path)
    options = parser.parse_args()
    scripts = [script for path in options.paths for script in (sorted(path.glob("*.dml")) if path.is_dir() else [path])]
    print("| Workload | SystemDS's best | Its process | Its engine | pydml, first run | pydml | Ratio | MB |")
    print("| --- | --- |" + " ---: |" * 6)
    ratios = [race(script, options.runs, options.among) for script in scripts]
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
