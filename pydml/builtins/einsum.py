"""Sums of products in Einstein's notation."""

import math
import re
from string import ascii_letters

import numpy as np

from pydml.builtins.products import matmul
from pydml.builtins.registry import Effect, builtin
from pydml.builtins.reorganize import transpose
from pydml.runtime import matrices, memory
from pydml.runtime.errors import DMLError
from pydml.runtime.matrices import is_dense
from pydml.runtime.values import Dense, Matrix, Sparse, describe

LEAST_STEPS_TO_PLAN = 1 << 15
MOST_OPERANDS = 31
type Term = tuple[str, Matrix]


@builtin("einsum", effect=Effect.NONE)
def einsum(equation: str, /, *operands: Matrix) -> Matrix | float:
    """Multiplies the operands and sums over each index that is missing after the arrow. A vector has one index.

    dml> print(einsum("i,i->", seq(1, 3), seq(1, 3)))
    14.0
    """
    found = re.fullmatch(r"([a-zA-Z]{1,2}(?:,[a-zA-Z]{1,2})*)->([a-zA-Z]{0,2})", equation.replace(" ", ""))
    if not found:
        raise DMLError(f'einsum needs an equation such as "ij,jk->ik", not {describe(equation)}')
    inputs, output = found[1].split(","), found[2]
    if len(inputs) != len(operands):
        raise DMLError(f"the equation {equation!r} has {len(inputs)} operands, but {len(operands)} are given")
    if len(inputs) > MOST_OPERANDS or set(ascii_letters) <= set(equation):
        raise DMLError(f"einsum takes at most {MOST_OPERANDS} operands and {len(ascii_letters) - 1} indexes")
    sizes = _sizes(inputs, operands)
    if len(set(output) & set(sizes)) != len(output):
        raise DMLError(f"the indexes after the arrow of {equation!r} must differ, and each come from an operand")
    rows, cols = [*(sizes[index] for index in output), 1, 1][:2]
    terms = [(at, X if len(at) == 2 else matrices.dense(X).reshape(-1)) for at, X in zip(inputs, operands, strict=True)]
    if len(terms) == 2 and len(sizes) == 3 and (product := _as_product(terms, output)) is not None:
        return product
    if all(is_dense(X) for _, X in terms):
        memory.require_room(rows, cols)
        plans = len(terms) > 1 and math.prod(sizes.values()) >= LEAST_STEPS_TO_PLAN
        result = np.einsum(found[0], *(X for _, X in terms), optimize=plans).reshape(rows, cols)
    else:
        result = _at_stored_cells(terms, output, sizes, rows, cols)
    return result if output else float(result[0, 0])


def _sizes(inputs: list[str], operands: tuple[Matrix, ...]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for indexes, X in zip(inputs, operands, strict=True):
        if len(indexes) == 1 and 1 not in X.shape:
            raise DMLError(f"the single index {indexes} needs a vector, not {describe(X)}")
        for index, size in zip(indexes, X.shape if len(indexes) == 2 else [math.prod(X.shape)], strict=True):
            if sizes.setdefault(index, size) != size:
                raise DMLError(f"the index {index} has the length {sizes[index]} in one place and {size} in another")
    return sizes


def _as_product(terms: list[Term], output: str) -> Matrix | None:
    for (left, A), (right, B) in (terms, terms[::-1]):
        inner = "".join(set(left + right) - set(output))
        if len(inner) == 1 and set(left) == {output[0], inner} and set(right) == {inner, output[1]}:
            return matmul(A if left[1] == inner else transpose(A), B if right[0] == inner else transpose(B))
    return None


def _at_stored_cells(terms: list[Term], output: str, sizes: dict[str, int], rows: int, cols: int) -> Matrix:
    """Replaces the two indexes of one sparse operand by a single one that runs over its stored cells."""
    S: Sparse
    pair, S = terms.pop(next(at for at, (_, X) in enumerate(terms) if not is_dense(X)))
    first, second = pair[0], pair[1]
    row_at = matrices.stored_rows(S)
    kept = row_at == S.indices if first == second else slice(None)
    positions, values = {first: row_at[kept], second: S.indices[kept]}, S.data[kept]
    cell = next(letter for letter in ascii_letters if letter not in sizes)
    inputs = [cell]
    arrays: list[Dense] = [values]
    for indexes, X in terms:
        if set(indexes) <= set(positions):
            inputs.append(cell)
            arrays.append(X[tuple(positions[index] for index in indexes)] if len(values) else values)
        elif set(indexes) & set(positions):
            fixed, free = sorted(indexes, key=lambda index: index not in positions)
            memory.require_room(len(values), sizes[free])
            inputs.append(cell + free)
            arrays.append(matrices.dense(X if fixed == indexes[0] else X.T)[positions[fixed]])
        else:
            inputs.append(indexes)
            arrays.append(matrices.dense(X))
    free = "".join(index for index in output if index not in positions)
    if len(free) == len(output):
        memory.require_room(rows, cols)
        return np.einsum(f"{','.join(inputs)}->{output}", *arrays, optimize=True).reshape(rows, cols)
    memory.require_room(len(values), sizes.get(free, 1))
    addends = np.einsum(f"{','.join(inputs)}->{cell}{free}", *arrays, optimize=True)
    addends = addends if free else addends[:, None]
    places = [positions[index][:, None] if index in positions else np.arange(sizes[index]) for index in output]
    row_at, column_at = (np.broadcast_to(place, addends.shape).reshape(-1) for place in [*places, 0][:2])
    return matrices.from_cells(rows, cols, row_at, column_at, addends.reshape(-1))
