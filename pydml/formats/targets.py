"""Putting output in place, so that a write that fails or is interrupted leaves what was there."""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from pydml.formats.description import read_mtd
from pydml.runtime.errors import DMLError

BYTES_IN_BATCH = 1 << 24
_PART = re.compile(r"_SUCCESS|\..*\.crc|(\d+|part)(-[mr])?-\d+(\.gz)?")
LIST_ENTRY = re.compile(r"([0-9]{1,9})_(.*)", re.DOTALL)


@contextmanager
def open_output(path: str, seeks: bool = False) -> Iterator[Any]:
    """A binary file, gzipped if the name ends in .gz. `seeks` says that the writer goes back over its output."""
    if not path.endswith(".gz"):
        with open(path, "w+b" if seeks else "wb") as file:
            yield file
        return
    import gzip

    with gzip.open(path, "wb", compresslevel=1) as packed:
        if seeks:
            yield (draft := io.BytesIO())
            packed.write(draft.getbuffer())
        else:
            yield packed


def write_chunks(path: str, chunks: Iterable[Any]) -> None:
    """Past the first few megabytes, a thread writes each batch while the next is being made."""
    batch: list[Any] = []
    size = 0
    with open_output(path) as file, ThreadPoolExecutor(1) as writer:
        writing = None
        for chunk in chunks:
            batch.append(chunk)
            size += memoryview(chunk).nbytes
            if size >= BYTES_IN_BATCH:
                if writing:
                    writing.result()
                writing, batch, size = writer.submit(file.writelines, batch), [], 0
        if writing:
            writing.result()
        file.writelines(batch)


def _is_written_object(folder: str) -> bool:
    """Whether the folder has an .mtd file, and holds nothing but what writing a value puts there."""
    kind = read_mtd(folder).data_type
    entries = [entry for entry in os.scandir(folder) if not (_PART.fullmatch(entry.name) and entry.is_file())]
    if kind != "list":
        return kind in ("matrix", "frame") and not entries
    return all(
        LIST_ENTRY.fullmatch(entry.name)
        and os.path.isfile(entry.path.removesuffix(".mtd") + ".mtd")
        and (entry.is_file() or _is_written_object(entry.path))
        for entry in entries
    )


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Gives a temporary name to write to. That file or folder and its .mtd then take the place of `path` and its."""
    if os.path.isdir(path) and not _is_written_object(path):
        raise DMLError(
            f"cannot write {path}: it is a folder, and not a matrix, frame or list that was written before",
            hint=f"name a file in it, such as {os.path.join(path, 'result')}",
        )
    if os.path.isdir(path + ".mtd"):
        raise DMLError(f"cannot write {path}: {path}.mtd is a folder")
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise DMLError(f"cannot write {path}: it is read-only")
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".pydml-", dir=os.path.dirname(target)) as staging:
        draft = os.path.join(staging, "new-" + os.path.basename(path)[-100:])
        yield draft
        _move_all([(draft, target), (draft + ".mtd", path + ".mtd")])


def _move_all(moves: list[tuple[str, str]]) -> None:
    """Renames each draft to its target, or else none. What is replaced ends up beside the drafts."""
    try:
        for draft, target in moves:
            if os.path.isfile(draft) and os.path.isfile(target):
                shutil.copymode(target, draft)
            if os.path.lexists(target):
                _set_aside(target, draft + ".old", keep=os.path.isfile(draft))
            shutil.move(draft, target)
    except BaseException:
        for draft, target in moves:
            if not os.path.lexists(draft):
                shutil.move(target, draft)
            if os.path.lexists(draft + ".old"):
                shutil.move(draft + ".old", target)
        raise
    for _, target in moves:
        folder, name = os.path.split(target)
        with suppress(OSError):  # SystemDS would refuse the new file for not matching the old one's checksum
            os.remove(os.path.join(folder, f".{name}.crc"))


def _set_aside(target: str, backup: str, keep: bool) -> None:
    """With `keep`, a second link serves as the backup where it can, so that readers never find the file missing."""
    if keep:
        with suppress(OSError):
            os.link(target, backup)
            return
    shutil.move(target, backup)
