"""Feature transforms and tokenization. docs/frames.md describes their specs."""

from pydml.builtins.registry import Effect, builtin
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.scope import Scope
from pydml.runtime.values import Matrix


@builtin("transformencode", effect=Effect.WORLD)  # a spec can name a DML function
def transformencode(scope: Scope, target: Frame, spec: str) -> tuple[Matrix, Frame]:
    """The frame as numbers, and the metadata with which to encode more data the same way or to decode.

    dml> [X, M] = transformencode(target=frame(["b", "a", "b"], rows=3, cols=1), spec="{ids: true, dummycode: [1]}")
    dml> print(X)
    1.000 0.000
    0.000 1.000
    1.000 0.000
    """
    from pydml.frames.transforms import encoding

    return encoding.encode(scope, target, spec)


@builtin("transformapply", effect=Effect.WORLD)
def transformapply(scope: Scope, target: Frame, spec: str, meta: Frame, embedding: Matrix | None = None) -> Matrix:
    """The frame as numbers, by the metadata from transformencode. An unseen label is NaN, or zeros if dummy-coded."""
    from pydml.frames.transforms import encoding

    return encoding.apply(scope, target, spec, meta, embedding)


@builtin("transformdecode", effect=Effect.NONE)
def transformdecode(target: Matrix, spec: str, meta: Frame) -> Frame:
    """The frame that an encoded matrix stands for. A bin gives its midpoint, and an unknown code a missing cell."""
    from pydml.frames.transforms import encoding

    return encoding.decode(target, spec, meta)


@builtin("transformcolmap", effect=Effect.NONE)
def transformcolmap(target: Frame, spec: str) -> Matrix:
    """For each column of the metadata `target`: its number, and its first and last column in the encoded matrix."""
    from pydml.frames.transforms import encoding

    return encoding.column_map(target, spec)


@builtin("transformmeta", effect=Effect.WORLD)
def transformmeta(spec: str, transformPath: str, sep: str = ",") -> Frame:
    """Metadata from a folder that holds column.names, Recode/NAME.map, Bin/NAME.bin and Impute/NAME.impute."""
    from pydml.frames.transforms import folders

    return folders.read_metadata(spec, transformPath, sep)


@builtin("getCategoricalMask", effect=Effect.NONE)
def get_categorical_mask(meta: Frame, spec: str) -> Matrix:
    """A row with 1 for each column of the encoded matrix that was recoded, hashed, binned or dummy-coded."""
    from pydml.frames.transforms import encoding

    return encoding.categorical_mask(meta, spec)


@builtin("tokenize", effect=Effect.NONE)
def tokenize(target: Frame, spec: str, max_tokens: int) -> Frame:
    """The words or n-grams of a column of documents, at most `max_tokens` of each, with their positions or counts.

    dml> spec = "{algo: split, out: position, id_cols: [1], tokenize_col: 2}"
    dml> print(tokenize(target=frame(["d1", "to be"], rows=1, cols=2), spec=spec, max_tokens=10))
    # FRAME: nrow = 2, ncol = 3
    # C1 C2 C3
    # STRING INT64 STRING
    d1 1 to
    d1 4 be
    """
    from pydml.frames import tokens

    if max_tokens < 0:
        raise DMLError(f"max_tokens cannot be {max_tokens}")
    return tokens.tokenize(target, spec, max_tokens)
