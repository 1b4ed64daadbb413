"""Metadata as SystemML's file-based transform left it: a folder with a small file for each column and method."""

import csv
from pathlib import Path

import numpy as np

from pydml.frames import arrays, lax_json
from pydml.frames.transforms import coders, metadata
from pydml.frames.transforms.columns import Transform
from pydml.frames.transforms.spec import Plan, read_spec
from pydml.runtime import memory
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame
from pydml.runtime.numerals import parse_double


def _records(path: Path, fields: int, sep: str = ",") -> list[list[str]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            records = [record for record in csv.reader(file, delimiter=sep) if record]
    except (OSError, ValueError, csv.Error) as failure:
        raise DMLError(f"cannot read {path}: {getattr(failure, 'strerror', None) or failure}") from None
    if not records or min(map(len, records)) < fields:
        raise DMLError(f"{path} must have lines of at least {fields} fields")
    return records


def _transform(folder: Path, name: str, plan: Plan) -> Transform:
    coder: coders.Coder | None = None
    if plan.method == "bin":
        path = folder / "Bin" / f"{name}.bin"
        _, least, _, width, count, *_ = _records(path, 5)[0]
        bins = lax_json.whole_number(count.strip(), f"the number of bins in {path}")
        memory.require_room(bins, 1, coders.BYTES_PER_BIN * bins)
        edges = parse_double(least) + np.arange(bins + 1) * parse_double(width)
        coder = coders.Binning(edges[:-1], edges[1:], equal_width=True)
    elif plan.method == "hash":
        coder = coders.Hashing(plan.size)
    elif plan.method:
        path = folder / "Recode" / f"{name}.map"
        records = _records(path, 2)
        codes = [lax_json.whole_number(record[1].strip(), f"a code in {path}") for record in records]
        coder = coders.Recoding(arrays.from_strings(record[0] for record in records), np.array(codes))
    imputed = folder / "Impute" / f"{name}.impute"
    return Transform(plan, coder, _records(imputed, 2)[0][1] if imputed.exists() else None)


def read_metadata(text: str, path: str, sep: str) -> Frame:
    if len(sep) != 1:
        raise DMLError(f"sep must be one character, not {sep!r}")
    folder = Path(path)
    names = [name.strip() for name in _records(folder / "column.names", 1, sep)[0]]
    plans = read_spec(text, tuple(names)).plans
    return metadata.frame_of([_transform(folder, *pair) for pair in zip(names, plans, strict=True)], names)
