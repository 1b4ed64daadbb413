"""How each family of builtins divides over blocks. Every executor runs the local builtins on the blocks."""

from pydml.distributed.executors import (
    aggregates,
    binding,
    construction,
    indexing,
    patterns,
    plumbing,
    products,
    reading,
    scans,
    tables,
    writing,
)

__all__ = [
    "aggregates",
    "binding",
    "construction",
    "indexing",
    "patterns",
    "plumbing",
    "products",
    "reading",
    "scans",
    "tables",
    "writing",
]
