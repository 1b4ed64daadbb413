"""A disposable store of compiled things. One that is missing, read-only or damaged changes only speed."""

import os
import threading
from contextlib import suppress
from hashlib import blake2b
from zlib import crc32

MOST_BYTES = 256 << 20
_TRIM_EVERY = 64


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode("utf-8", "backslashreplace"), digest_size=16).hexdigest()


def _folder() -> str:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(os.environ.get("PYDML_CACHE_DIR") or os.path.join(home, "pydml"), "compiled")


def _seal(key: str, payload: bytes) -> bytes:
    return crc32(payload, crc32(key.encode())).to_bytes(4)


def load(key: str) -> bytes | None:
    with suppress(OSError), open(os.path.join(_folder(), key), "rb") as file:
        # Entries are code, so only the user's own are trusted.
        status = os.fstat(file.fileno())
        if hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o022):
            return None
        seal, payload = file.read(4), file.read()
        if seal == _seal(key, payload):
            return payload
    return None


def store(key: str, payload: bytes) -> None:
    folder = _folder()
    partial = os.path.join(folder, f"{key}.{os.getpid()}.{threading.get_ident()}")
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(_seal(key, payload) + payload)
        os.replace(partial, os.path.join(folder, key))
        if crc32(key.encode()) % _TRIM_EVERY == 0:  # listing the folder at every write would be slow
            trim()
    except OSError:
        with suppress(OSError):
            os.remove(partial)


def trim() -> None:
    """Removes the entries that were used longest ago until the rest fit in MOST_BYTES."""
    with os.scandir(_folder()) as listing:
        entries = [(entry.stat(), entry.path) for entry in listing]
    kept = 0
    for status, path in sorted(entries, key=lambda entry: -max(entry[0].st_atime, entry[0].st_mtime)):
        kept += max(status.st_size, 4096)
        if kept > MOST_BYTES:
            os.remove(path)
