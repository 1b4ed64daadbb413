"""Reading DML files from folders and jars, and noting what was read so that compiled code can tell when it is stale."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydml.modules import library
from pydml.resources import resource_folder
from pydml.runtime import cache
from pydml.runtime.errors import DMLError

LARGEST_SCRIPT_BYTES = 16 << 20
INSIDE_ARCHIVE = "!/"
TEXT_NAME = "<script>"  # the name of a script that was given as text

# What each file held, as a digest, or None if it was looked for and missing.
type Facts = dict[str, Any]


def _search_roots() -> tuple[str, ...]:
    given = [*os.environ.get("PYDML_PATH", "").split(os.pathsep), os.environ.get("SYSTEMDS_ROOT")]
    return tuple(root for root in (*given, resource_folder("scripts"), library.installed_jar()) if root)


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


class Files:
    """A snapshot: each file is read once. Paths stay as they were written, relative to the folder at the start."""

    def __init__(self, text: str | None = None) -> None:
        self.folder = os.getcwd()
        self.roots = _search_roots()
        self.consulted: Facts = {}
        self._texts: dict[str, str | None] = {TEXT_NAME: text and text.replace("\r\n", "\n").removeprefix("\ufeff")}
        self._facts: Facts = {}
        self._stamps: dict[str, tuple[int, ...] | None] = {}
        self._archives: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A snapshot can be sent to another process, which opens archives for itself."""
        return {**vars(self), "_archives": {}}

    def fact(self, path: str) -> Any:
        if path not in self._facts:
            archive, _ = self._split(path)
            if archive:  # opening a jar takes longer than a small program runs
                self._facts[path] = self._watch(archive)
            else:
                text = self._text(path)
                self._facts[path] = None if text is None else cache.digest(text)
        return self._facts[path]

    def note(self, path: str) -> None:
        self.consulted[path] = self.fact(path)

    def agree_with(self, facts: Facts) -> bool:
        return all(self.fact(path) == fact for path, fact in facts.items())

    def unchanged(self) -> bool:
        """Whether a new snapshot would be the same."""
        return self.folder == os.getcwd() and all(_stamp(path) == stamp for path, stamp in self._stamps.copy().items())

    def read(self, path: str) -> str | None:
        self.note(path)
        return self._text(path)

    def exists(self, path: str) -> bool:
        self.note(path)
        archive, member = self._split(path)
        return member in self._members(archive) if archive else self._text(path) is not None

    def in_library(self, path: str) -> bool:
        """Whether the file is SystemDS's or ours, as opposed to the user's."""
        theirs = os.path.basename(os.path.dirname(path)) == "builtin" and path.startswith(self.roots)
        return bool(self._split(path)[0]) or path.startswith(resource_folder("scripts") + os.sep) or theirs

    def shown_name(self, path: str) -> str:
        """A file in a jar goes by its name inside that."""
        return self._split(path)[1]

    def on_search_path(self, path: str) -> Iterator[str]:
        """Where the file may be under each root, which holds either `scripts` or what is inside that."""
        inner = os.path.normpath(path).replace(os.sep, "/").removeprefix("scripts/")
        for root in self.roots:
            if root in self._jars:
                yield f"{root}{INSIDE_ARCHIVE}scripts/{inner}"
            else:
                yield os.path.join(root, inner)
                yield os.path.join(root, "scripts", inner)

    @cached_property
    def _jars(self) -> set[str]:
        return {root for root in self.roots if os.path.isfile(os.path.join(self.folder, root))}

    def _split(self, path: str) -> tuple[str, str]:
        """The jar that a file is in, if any, and its path there. A folder's name may end in ! too."""
        archive, _, member = path.rpartition(INSIDE_ARCHIVE)
        return (archive, member) if archive and archive in self._jars else ("", path)

    def _watch(self, path: str) -> tuple[int, ...] | None:
        path = os.path.join(self.folder, path)
        return self._stamps.setdefault(path, _stamp(path))

    def _text(self, path: str) -> str | None:
        if path not in self._texts:
            data = self._bytes(path)
            # Bytes that are not UTF-8 are harmless in a comment, so the parser is the one to refuse them.
            text = None if data is None else data.decode("utf-8-sig", "surrogateescape")
            text = text and text.replace("\r\n", "\n").replace("\r", "\n")
            self._texts[path] = library.corrected(path, text) if text and library.is_theirs(text) else text
        return self._texts[path]

    def _bytes(self, path: str) -> bytes | None:
        archive, member = self._split(path)
        if archive:
            return self._archive(archive).read(member) if member in self._members(archive) else None
        self._watch(path)
        try:
            with open(os.path.join(self.folder, path), "rb") as file:
                data = file.read(LARGEST_SCRIPT_BYTES + 1)
        except PermissionError:
            raise DMLError(f"cannot read {path}: permission denied") from None
        except OSError, ValueError:
            return None
        if len(data) > LARGEST_SCRIPT_BYTES:
            raise DMLError(f"{path} is too large for a script: the limit is {LARGEST_SCRIPT_BYTES >> 20} MB")
        return data

    def _archive(self, path: str) -> Any:
        if path not in self._archives:
            import zipfile

            try:
                self._archives[path] = zipfile.ZipFile(os.path.join(self.folder, path))
            except (OSError, zipfile.BadZipFile) as failure:
                raise DMLError(f"{path} is on the search path, but is not a folder or a jar: {failure}") from None
        return self._archives[path]

    def _members(self, archive: str) -> list[str]:
        key = cache.digest("members", os.path.join(self.folder, archive), self._watch(archive))
        if key not in self._archives:
            if (listing := cache.load(key)) is None:
                listing = "\n".join(n for n in self._archive(archive).namelist() if n.endswith(".dml")).encode()
                cache.store(key, listing)
            self._archives[key] = listing.decode().split("\n")
        return self._archives[key]
