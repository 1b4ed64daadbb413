"""How each family of builtins divides over blocks. Every executor runs the local builtins on the blocks."""

from pydml.distributed.executors import (  # noqa: F401 - importing them declares their executors
    aggregates,
    binding,
    construction,
    indexing,
    patterns,
    plumbing,
    products,
    reading,
    sampling,
    scans,
    tables,
    writing,
)
