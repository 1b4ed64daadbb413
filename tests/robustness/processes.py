"""pydml in a process of its own."""

import os
import resource
import subprocess
import sys

PATIENCE_SECONDS = 120  # only a hang takes this long


def start(*words, limits=None, **options):
    """`limits` maps resource.RLIMIT_* to their values."""

    def set_limits():
        for which, most in limits.items():
            resource.setrlimit(which, (most, most))

    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "env": environment} | options
    return subprocess.Popen(
        [sys.executable, "-m", "pydml", *map(str, words)], preexec_fn=limits and set_limits, **options
    )


def finish(process, seconds=PATIENCE_SECONDS):
    """Its exit status, standard output and standard error."""
    try:
        out, err = process.communicate(timeout=seconds)
    finally:
        process.kill()
    return process.returncode, out, err


def run(*words, **options):
    return finish(start(*words, **options))
