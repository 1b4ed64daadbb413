"""The data files that ship with pydml: its grammars and its own DML scripts."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING, Any

from pydml.runtime import cache

if TYPE_CHECKING:
    from lark import Lark

PACKAGE_FOLDER = os.path.dirname(os.path.abspath(__file__))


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
