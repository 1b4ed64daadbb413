"""map(), whose lambdas are in pydml.frames.lambdas."""

from pydml.builtins.registry import Effect, builtin
from pydml.runtime.frame import Frame
from pydml.runtime.values import Matrix


@builtin("map", effect=Effect.NONE)
def map_frame(target: Frame | Matrix, function: str, margin: int = 0) -> Frame:
    """A frame of strings from a Java lambda, applied to each cell, or with margin 1 or 2 to each row or column.

    dml> print(as.scalar(map(as.frame("red oak"), "x -> x.substring(4).toUpperCase()")))
    OAK
    """
    from pydml.frames import casts
    from pydml.frames.lambdas import apply

    return apply.map_frame(casts.to_frame(target), function, margin)
