"""The `pydml` process: settings that suit one which does nothing but run DML, and would be rude in a library."""

from __future__ import annotations

import gc
import sys

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def _keep_freed_memory() -> None:
    """By default glibc hands freed matrices back to the system, and each new one then pays for its pages again."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
        mallopt(_M_TOP_PAD, 16 << 20)


def start() -> int:
    gc.set_threshold(50_000, 20, 100)  # imports and compiling make many objects and few cycles
    if sys.platform == "linux":
        _keep_freed_memory()
    from pydml.cli import main

    status = main()
    gc.freeze()  # or shutting down would walk every object once more
    return status


if __name__ == "__main__":
    sys.exit(start())
