"""Which file a source() means, and which function a name does."""

import marshal
import os
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from pydml.modules import library
from pydml.modules.files import TEXT_NAME, Files
from pydml.modules.outline import Outline, outline_of
from pydml.resources import package_fingerprint
from pydml.runtime import cache
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.signatures import Signature

if TYPE_CHECKING:
    from pydml.syntax import nodes

_LAYER_FOLDERS = ("nn/layers", "nn/optim", "nn", "nn/networks")


class FunctionName(NamedTuple):
    file: str
    name: str


class Modules:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.outlines: dict[str, Outline] = {}
        self._scripts: dict[str, nodes.Script] = {}

    def script(self, path: str) -> nodes.Script:
        text = self.files.read(path)
        if path not in self._scripts:
            from pydml.syntax.parser import parse
            from pydml.syntax.source import Source

            if text is None:
                raise self.missing_file(path)
            self._scripts[path] = parse(Source(path, text, self.files.in_library(path)))
        return self._scripts[path]

    def outline(self, path: str) -> Outline:
        self.files.note(path)
        if path not in self.outlines:
            key = cache.digest("outline", package_fingerprint(), path, self.files.fact(path))
            if (stored := cache.load(key)) is None:
                cache.store(key, stored := marshal.dumps(outline_of(self.script(path)).to_plain()))
            self.outlines[path] = Outline.from_plain(marshal.loads(stored))
        return self.outlines[path]

    def signature(self, function: FunctionName) -> Signature:
        return self.outline(function.file).functions[function.name].signature

    def find(self, path: str, beside: str = TEXT_NAME, working_folder: str = "") -> str:
        """The file that `source(path)` means in the file `beside`."""
        if (found := self._search(path, beside, working_folder)) is None:
            raise self.missing_file(os.path.join(working_folder, path))
        return found

    def _search(self, path: str, beside: str = TEXT_NAME, working_folder: str = "") -> str | None:
        nearby = [os.path.join(working_folder, path), path, os.path.join(os.path.dirname(beside), path)]
        return next(filter(self.files.exists, (*map(os.path.normpath, nearby), *self.files.on_search_path(path))), None)

    def layer_path(self, stem: str) -> str | None:
        """What to give source() for a layer or optimizer, such as "dropout"."""
        return next(filter(self._search, (f"{folder}/{stem}.dml" for folder in _LAYER_FOLDERS)), None)

    def missing_file(self, path: str) -> DMLError:
        if os.path.isdir(os.path.join(self.files.folder, path)):
            return DMLError(f"{path or '.'} is a folder, not a script")
        return DMLError(f"cannot find the file {path}", hint=self._hint_for_file(path))

    def _hint_for_file(self, path: str) -> str | None:
        folder, name = os.path.split(path)
        if self._search(f"{path}.dml"):
            return f"did you mean {path}.dml?"
        with suppress(OSError, ValueError):
            if hint := did_you_mean(name, os.listdir(os.path.join(self.files.folder, folder))):
                return hint
        if layer := self.layer_path(name.removesuffix(".dml")):
            return f"did you mean {layer}?"
        if "nn" in folder.split("/") and not library.installed_jar():
            return f"it may be in SystemDS's library: {library.install_hint()}"
        return None

    def namespace(self, file: str, alias: str) -> str:
        imports = self.outline(file).imports
        if alias not in imports:
            path = self.layer_path(alias) or f"{alias}.dml"
            hint = did_you_mean(alias, imports) or f'load a file with: source("{path}") as {alias}'
            raise DMLError(f"there is no namespace called {alias}", hint=hint)
        folder, path = imports[alias]
        return self.find(path, file, folder)

    def member(self, file: str, name: str) -> FunctionName:
        functions = self.outline(file).functions
        if name not in functions:
            hint = did_you_mean(name, functions) or f"its functions are {', '.join(functions) or 'none'}"
            raise DMLError(f"{self.files.shown_name(file)} has no function called {name}", hint=hint)
        return FunctionName(file, name)

    def visible(self, file: str, name: str) -> FunctionName | None:
        """The function that `name` or `alias::name` means in a file, leaving builtins aside."""
        alias, qualified, bare = name.rpartition("::")
        if qualified:
            return self.member(self.namespace(file, alias), bare)
        return FunctionName(file, name) if name in self.outline(file).functions else None

    def library_builtin(self, name: str) -> dict[str, FunctionName]:
        """Its entry points by prefix: "m" for a matrix, "s" for a scalar, "f" for a frame. Empty if it is unknown."""
        stem = name.lower() if name.isupper() else name
        for file in self.files.on_search_path(f"builtin/{stem}.dml") if name.isidentifier() else ():
            if self.files.exists(file):
                functions = self.outline(file).functions
                return {p: FunctionName(file, f"{p}_{stem}") for p in "msf" if f"{p}_{stem}" in functions}
        if stem in library.BUILTIN_NAMES:
            raise DMLError(f"{name}() is in SystemDS's DML library, which was not found", hint=library.install_hint())
        return {}
