"""The `pydml` process: settings that suit one which does nothing but run DML, and would be rude in a library."""

import gc
import os
import signal
import sys
import threading
import time
from contextlib import suppress

SECONDS_TO_WIND_UP = 1.0
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def _keep_freed_memory() -> None:
    """By default glibc hands freed matrices back to the system, and each new one then pays for its pages again."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
        mallopt(_M_TOP_PAD, 16 << 20)


def _enforce_interrupts() -> None:
    """Python acts on Ctrl-C only between calls, and one call of LAPACK can take minutes. So a thread hears of the
    signal too, and ends the process if that has not ended by itself a moment later.
    """
    # After such an end, Python's resource tracker frees the semaphores of a local cluster, and need not say so.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    signals, announcer = os.pipe()
    os.set_blocking(announcer, False)
    signal.set_wakeup_fd(announcer, warn_on_full_buffer=False)

    def watch() -> None:
        while signal.SIGINT not in os.read(signals, 64):
            pass
        time.sleep(SECONDS_TO_WIND_UP)
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(130)

    threading.Thread(target=watch, name="pydml-interrupts", daemon=True).start()


def start() -> int:
    gc.set_threshold(50_000, 20, 100)  # imports and compiling make many objects and few cycles
    if sys.platform == "linux":
        _keep_freed_memory()
    if os.name == "posix" and sys.argv[1:2] != ["repl"]:  # the REPL outlives Ctrl-C
        _enforce_interrupts()
    from pydml.cli import main

    status = main()
    gc.freeze()  # or shutting down would walk every object once more
    return status


if __name__ == "__main__":
    sys.exit(start())
