"""Making frames, and inspecting and cleaning their columns."""

from pydml.builtins.registry import Effect, builtin
from pydml.runtime import matrices
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.lists import DMLList
from pydml.runtime.values import Matrix, Scalar, Value, describe


@builtin("frame", effect=Effect.NONE)
def frame(data: Scalar | DMLList, rows: int, cols: int, schema: str | DMLList | Frame = "STRING") -> Frame:
    """A frame of the given cells, row by row. One row, or one value, is repeated; so is a single type.

    dml> print(frame(["fig", 2, "plum", 5], rows=2, cols=2, schema=["STRING", "INT64"]))
    # FRAME: nrow = 2, ncol = 2
    # C1 C2
    # STRING INT64
    fig 2
    plum 5
    """
    from pydml.frames import construction

    return construction.build(data, rows, cols, schema)


@builtin("as.frame", effect=Effect.NONE)
def as_frame(x: Value, names: DMLList | Frame | str | None = None) -> Frame:
    """A scalar, a matrix or the one entry of a list as a frame. Columns get the narrowest type that keeps their values.

    dml> print(as.frame(matrix("1 7 0 2.5", rows=2, cols=2), list("sold", "price")))
    # FRAME: nrow = 2, ncol = 2
    # sold price
    # BOOLEAN FP32
    TRUE 7.0
    FALSE 2.5
    """
    from pydml.frames import casts, construction

    F = casts.to_frame(x[0] if isinstance(x, DMLList) and len(x) == 1 else x)
    if names is None:
        return F
    texts = construction.texts_of(names, "the names of columns")
    if len(texts) != F.shape[1]:
        raise DMLError(f"there are {len(texts)} names for the columns of {describe(F)}")
    return Frame(F.columns, texts, F.metadata)


@builtin("colnames", effect=Effect.NONE)
def colnames(F: Frame) -> Frame:
    """The names of the columns, as a frame of one row."""
    from pydml.frames import casts

    return casts.row_of(F.names)


@builtin("detectSchema", effect=Effect.NONE)
def detect_schema(F: Frame) -> Frame:
    """A row with the narrowest type for each column. `·n` after a type marks a column with missing cells.

    dml> print(as.scalar(detectSchema(frame(["12", "7"], rows=2, cols=1))))
    INT32
    """
    from pydml.frames import casts, columnwise, detection

    columns = F.columns
    return casts.row_of(columnwise.each_column(lambda at: detection.detect_type(columns[at]), F.names, F.shape[0]))


@builtin("applySchema", effect=Effect.NONE)
def apply_schema(F: Frame, schema: Frame | DMLList | str) -> Frame:
    """The frame with its columns converted to the given types. A cell that its type cannot hold is an error."""
    from pydml.frames import construction

    return construction.apply_schema(F, schema)


@builtin("dropInvalidType", effect=Effect.NONE)
def drop_invalid_type(F: Frame, schema: Frame | DMLList | str) -> Frame:
    """The frame with null for each cell that is not written as a value of its column's type in `schema`."""
    from pydml.frames import cleaning, construction

    return cleaning.drop_invalid_type(F, construction.type_names(schema, F.shape[1]))


@builtin("dropInvalidLength", effect=Effect.NONE)
def drop_invalid_length(F: Frame, lengths: Matrix) -> Frame:
    """The frame with null for each cell that has more characters than its column may. A length of -1 is no limit."""
    from pydml.frames import cleaning

    if lengths.shape not in ((1, F.shape[1]), (F.shape[1], 1)):
        raise DMLError(f"{describe(F)} needs a vector of {F.shape[1]} lengths, not {describe(lengths)}")
    return cleaning.drop_invalid_length(F, matrices.dense(lengths).ravel())


@builtin("valueSwap", effect=Effect.NONE)
def value_swap(F: Frame, schema: Frame | DMLList | str) -> Frame:
    """Exchanges two cells of a row where each has the type, in `schema`, of the other's column."""
    from pydml.frames import cleaning, construction

    return cleaning.swap_values(F, construction.type_names(schema, F.shape[1]))


@builtin("freplicate", effect=Effect.NONE)
def freplicate(F: Frame, row: Frame) -> Frame:
    """A frame with the shape, names and types of F, and `row` in every row."""
    from pydml.frames import arrays, indexing

    if row.shape != (1, F.shape[1]):
        raise DMLError(f"freplicate needs one row of {F.shape[1]} for {describe(F)}, not {describe(row)}")
    cells = map(indexing.fitted, row.columns, F.columns, strict=True)
    return F.with_columns([arrays.repeat(cell, F.shape[0]) for cell in cells])
