"""A product under a sparse mask, as in W * (X - U %*% t(V))^2, needs only the cells that the mask stores."""

from pydml.builtins import operators, partial_products, products, reorganize
from pydml.builtins.registry import Effect, Pattern
from pydml.ir.nodes import Call, Const, Expr, call
from pydml.optimize.rules.declaring import are_matrices, rule
from pydml.runtime.values import MATRIX, NUMBER


def _is_cellwise(node: Expr) -> bool:
    return isinstance(node, Call) and node.record.pattern is Pattern.CELLWISE and node.record.shape is not None


def _leaves(node: Expr) -> list[Expr]:
    """The operands of a cell-wise expression of matrices."""
    if isinstance(node, Call) and _is_cellwise(node) and node.kind == MATRIX:
        return [leaf for arg in node.args for leaf in _leaves(arg)]
    return [node]


def _products(node: Expr) -> list[Call]:
    return [leaf for leaf in _leaves(node) if isinstance(leaf, Call) and leaf.op is products.matmul]


@rule
def masked_product(node: Call) -> Expr | None:
    if (
        node.op not in (operators.multiply, operators.divide)
        or not are_matrices(*node.args)
        or node.effect is not Effect.NONE
    ):
        return None
    side = 0 if node.op is operators.divide or _products(node.args[1]) else 1
    mask, masked = node.args[side], node.args[1 - side]
    if _products(mask) or len(found := _products(masked)) != 1 or not are_matrices(*found[0].args):
        return None
    product = found[0]
    others = [leaf for leaf in _leaves(masked) if leaf is not product and leaf.kind & ~NUMBER]
    U, V = product.args
    if not are_matrices(*others) or (isinstance(U, Call) and U.op is reorganize.transpose):
        return None
    transposed = isinstance(V, Call) and V.op is reorganize.transpose and are_matrices(*V.args)
    factors = U, V.args[0] if transposed else V, Const(transposed)  # type: ignore[union-attr]
    pattern = call(partial_products.sampling_pattern, mask, *factors, *others, at=node.at)

    def at_pattern(part: Expr) -> Expr:
        if part is product:
            return call(partial_products.sampled_product, pattern, *factors, at=product.at)
        if part is mask or any(part is other for other in others):
            return call(partial_products.gather, pattern, part, at=node.at)
        return (
            part.with_args([at_pattern(arg) for arg in part.args])
            if isinstance(part, Call) and part.kind == MATRIX
            else part
        )

    return call(partial_products.scatter, pattern, at_pattern(node), at=node.at)
