"""Random matrices and samples. With a seed, they are the ones that SystemDS draws."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from pydml.builtins.registry import Effect, builtin
from pydml.runtime import matrices, memory
from pydml.runtime.errors import DMLError, did_you_mean
from pydml.runtime.numerals import double_text
from pydml.runtime.session import current_session
from pydml.runtime.values import Dense, Matrix, describe

if TYPE_CHECKING:
    from pydml.numerics.random.blocks import RandomMatrix
    from pydml.numerics.random.distributions import Distribution

NO_SEED = -1
LONGEST_SIDE = 2**31 - 1
LARGEST_POISSON_MEAN = 1e18
PDFS = ("uniform", "normal", "poisson", "cb_uniform", "cb_normal")


@builtin("rand", "Rand", effect=Effect.RANDOM, fresh=True)
def rand(
    rows: int = 1,
    cols: int = 1,
    min: float = 0.0,
    max: float = 1.0,
    sparsity: float = 1.0,
    pdf: str = "uniform",
    seed: int = NO_SEED,
    lambda_: float = 1.0,
) -> Matrix:
    """A random matrix: "uniform" from min to max, standard "normal", or "poisson" with mean lambda.

    Each cell is drawn with probability `sparsity`, and is otherwise zero. Any seed but -1 always gives the same cells.
    "cb_uniform" (from 0 to 1) and "cb_normal" use a counter-based generator.

    dml> print(toString(rand(rows=1, cols=3, seed=42)))
    0.151 0.593 0.393
    """
    return plan_rand(rows, cols, min, max, sparsity, pdf, seed, lambda_).generate()


def plan_rand(
    rows: int, cols: int, low: float, high: float, sparsity: float, pdf: str, seed: int, mean: float
) -> RandomMatrix:
    """Checks the arguments of rand() and settles its seed, so that parts of the matrix can be generated apart."""
    matrices.require_size(rows, cols)
    if max(rows, cols) > LONGEST_SIDE:
        raise DMLError(f"rand cannot make a {rows} x {cols} matrix: the most rows or columns is {LONGEST_SIDE}")
    if not 0 <= sparsity <= 1:
        raise DMLError(
            f"the sparsity of rand must be from 0 to 1, not {double_text(sparsity)}",
            hint="it is the share of cells that are not zero: 0.25 for a quarter",
        )
    seeded = seed != NO_SEED
    distribution = _distribution(pdf, low, high, mean, seeded)
    return _blocks().RandomMatrix(rows, cols, distribution, sparsity, seed if seeded else _new_seed(), seeded)


@cache
def _blocks() -> Any:
    from pydml.numerics.random import blocks

    return blocks


def _new_seed() -> int:
    return current_session().next_seed()


@lru_cache(maxsize=64)
def _distribution(pdf: str, low: float, high: float, mean: float, seeded: bool) -> Distribution:
    match pdf.lower():
        case "uniform":
            from pydml.numerics.random.distributions import Uniform

            return Uniform(float(low), 0.0 if low == high else float(high - low))
        case "normal":
            from pydml.numerics.random.normal import Normal

            return Normal()
        case "poisson":
            from pydml.numerics.random.poisson import Poisson

            if not 0 < mean <= LARGEST_POISSON_MEAN:
                raise DMLError(f"the lambda of rand must be above 0 and at most 1e18, not {double_text(mean)}")
            return Poisson(float(mean), seeded)
        case "cb_uniform" | "cb_normal" as name:
            from pydml.numerics.random.philox import Philox

            return Philox(normal=name == "cb_normal")
    raise DMLError(
        f"the pdf of rand must be one of {', '.join(PDFS)}, not {describe(pdf)}", hint=did_you_mean(pdf, PDFS)
    )


@builtin("sample", effect=Effect.RANDOM, fresh=True)
def sample(range: int, size: int, replace: bool | int = False, seed: int | None = None) -> Dense:
    """A column of `size` whole numbers from 1 to `range`, all different unless `replace` is TRUE.

    A number in place of `replace`, with no seed after it, is the seed.

    dml> print(toString(t(sample(10, 4, FALSE, 7)), decimal=0))
    2 6 10 8
    """
    from pydml.numerics.random import samples

    if seed is None:
        replace, seed = (replace, NO_SEED) if isinstance(replace, bool) else (False, replace)
    if size < 0:
        raise DMLError(f"the size of a sample cannot be negative: it is {size}")
    if size > 0 and range < 1:
        raise DMLError(f"cannot sample from the numbers 1 to {range}: there are none")
    if size > max(range, 0) and not replace:
        raise DMLError(
            f"cannot sample {size} different numbers from a population of {range}",
            hint=f"sample({range}, {size}, TRUE) samples with replacement",
        )
    result = memory.empty(size, 1)
    if size == 0:
        return result
    column = result.reshape(-1)
    if seed == NO_SEED:
        samples.freely(column, range, bool(replace), _new_seed())
    elif replace:
        samples.with_replacement(column, range, seed)
    else:
        samples.without_replacement(column, range, seed)
    return result
