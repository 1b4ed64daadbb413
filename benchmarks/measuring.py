"""Timing whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Process(NamedTuple):
    output: str
    seconds: float
    megabytes: float


def timed(command: list[str], **variables: str) -> Process:
    """Runs a command in an empty folder."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=output, env={**os.environ, **variables})
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise RuntimeError(f"{' '.join(command)} failed")
        output.seek(0)
        return Process(output.read(), seconds, usage.ru_maxrss / 1024)


def timed_pydml(script: Path, cache: str) -> Process:
    return timed([sys.executable, "-m", "pydml", "run", str(script.resolve())], PYDML_CACHE_DIR=cache)
