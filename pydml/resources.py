"""The data files that ship with pydml: its grammars and its own DML scripts."""

import io
import os
import sys
from functools import cache as memoized
from typing import TYPE_CHECKING, Any

from pydml.runtime import cache

if TYPE_CHECKING:
    from lark import Lark

PACKAGE_FOLDER = os.path.dirname(os.path.abspath(__file__))
_COMPILER_FOLDERS = {"analysis", "builtins", "codegen", "execution", "ir", "modules", "optimize", "runtime", "syntax"}


def resource_folder(name: str) -> str:
    """`grammar` or `scripts`: inside the package in a wheel, and beside it in a checkout."""
    inside = os.path.join(PACKAGE_FOLDER, name)
    return inside if os.path.isdir(inside) else os.path.join(os.path.dirname(PACKAGE_FOLDER), name)


def lark_parser(grammar_file: str, transformer: Any = None, **options: Any) -> Lark:
    """An LALR parser for one of our grammars. Its tables go in our cache, since Lark's own is in a shared folder."""
    import pickle

    import lark

    with open(os.path.join(resource_folder("grammar"), grammar_file), encoding="utf-8") as file:
        grammar = file.read()
    key = cache.digest("grammar", grammar, lark.__version__, sorted(options.items()))
    tables = cache.load(key)
    if tables is None:
        saved = io.BytesIO()
        lark.Lark(grammar, parser="lalr", **options).save(saved)
        cache.store(key, tables := saved.getvalue())
    stored = pickle.loads(tables)
    # This is how the stand-alone parsers that Lark generates load, and the only way that takes a transformer.
    return lark.Lark._load_from_dict(stored["data"], stored["memo"], transformer=transformer)


@memoized
def package_fingerprint() -> str:
    """Changes whenever pydml or Python does, so that no compiled code outlives the compiler that made it."""
    stamps = []
    folders = [PACKAGE_FOLDER, resource_folder("grammar")]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.name.endswith((".py", ".lark")):
                stamps.append((entry.name, entry.stat().st_size, entry.stat().st_mtime_ns))
            elif entry.name in _COMPILER_FOLDERS or (
                folder != PACKAGE_FOLDER and entry.name[0] != "_" and entry.is_dir()
            ):
                folders.append(entry.path)
    return cache.digest(sys.version, PACKAGE_FOLDER, sorted(stamps))
