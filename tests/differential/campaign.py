"""Runs the programs of a range of seeds in several configurations, and prints each disagreement, cut down."""

import argparse
import gc
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parents[1]))

from differential.agreement import CONFIGURATIONS, QUICK, disagreement
from differential.programs import generate
from differential.shrinking import shrunk


def report(seed, sample, name, shrinks):
    if shrinks:
        sample = shrunk(sample, lambda smaller: disagreement(smaller, [name]))
    script = sample.script()
    print(f"# seed {seed}: optimized against {name}\n{script if len(script) < 5000 else sample.text}")
    print(*(disagreement(sample, [name]) or [name, "It agreed the second time."])[1:], "\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many programs")
    parser.add_argument("--against", nargs="+", choices=CONFIGURATIONS, default=QUICK)
    parser.add_argument("--large", action="store_true", help="matrices of thousands of cells")
    parser.add_argument("--no-shrinking", action="store_true")
    parser.add_argument("--most-failures", type=int, default=10)
    options = parser.parse_args()
    tally = Counter()
    gc.set_threshold(50_000)
    try:
        for seed in range(options.first, options.first + options.count):
            sample = generate(Random(seed), options.large)
            found = disagreement(sample, options.against, tally)
            tally["programs"] += 1
            if found:
                tally["disagreements"] += 1
                report(seed, sample, found[0], not options.no_shrinking)
                if tally["disagreements"] == options.most_failures:
                    break
    finally:
        print(*(f"{count:7} {what}" for what, count in sorted(tally.items())), sep="\n")
        print(f"{time.process_time():7.0f} seconds of CPU")
    return 1 if tally["disagreements"] else 0


if __name__ == "__main__":
    sys.exit(main())
