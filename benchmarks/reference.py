"""Finding and running Apache SystemDS, which benchmarks and tests compare pydml with."""

import importlib.util
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

NEEDS = "this needs Java 17 on the PATH and the systemds package"
_QUIET_LOG = "log4j.rootLogger=OFF\n"


class Run(NamedTuple):
    output: str  # what the script printed
    seconds: float  # the execution time that SystemDS reports, which leaves out starting Java and compiling
    process_seconds: float


def home() -> Path | None:
    """The folder of SystemDS.jar and lib/, if Java is there to run them. Importing the package would be slow."""
    spec = importlib.util.find_spec("systemds")
    folder = Path(spec.origin).parent if spec and spec.origin else None
    return folder if folder and (folder / "SystemDS.jar").exists() and shutil.which("java") else None


def run(script: str | Path, *args: str, cwd: str | Path | None = None, heap: str = "8g") -> Run:
    """Runs a script on one machine. `args` are SystemDS's own, such as -nvargs."""
    folder = home()
    if folder is None:
        raise RuntimeError(NEEDS)
    with tempfile.TemporaryDirectory() as scratch:
        logging = Path(scratch, "log4j.properties")
        logging.write_text(_QUIET_LOG)
        java = [
            "java",
            "--add-modules=jdk.incubator.vector",
            f"-Xmx{heap}",
            f"-Dlog4j.configuration={logging.as_uri()}",
        ]
        java += ["-Dfile.encoding=UTF-8", "-cp", f"{folder / 'SystemDS.jar'}{os.pathsep}{folder / 'lib' / '*'}"]
        command = [*java, "org.apache.sysds.api.DMLScript", "-exec", "singlenode", "-f", str(script), *args]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", errors="replace", check=False)
        elapsed = time.perf_counter() - start
    output, _, statistics = done.stdout.partition("SystemDS Statistics:")
    reported = re.search(r"Total execution time:\s*([\d.]+)", statistics)
    if not reported or "An Error Occurred" in done.stdout:  # its exit status is 0 all the same
        raise RuntimeError(f"SystemDS failed on {script}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return Run(output, float(reported[1]), elapsed)
