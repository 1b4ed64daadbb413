"""Matrix products that can be had for less than their literal cost. The operation picks its method from real sizes."""

from pydml.builtins import aggregates, indexing, linear_algebra, operators, partial_products, products, reorganize
from pydml.builtins.registry import Pattern
from pydml.ir.nodes import NOTHING, Call, Const, Expr, Var, call
from pydml.optimize.rules.declaring import are_matrices, rule, specialisation

_OF_PRODUCT = {
    linear_algebra.trace: products.product_trace,
    reorganize.diag: products.product_diagonal,
    aggregates.total: products.product_sum,
}


def _is_product(node: Expr) -> bool:
    return isinstance(node, Call) and node.op is products.matmul and are_matrices(*node.args)


def untransposed(node: Expr) -> tuple[Expr, bool]:
    match node:
        case Call(reorganize.transpose, (X,)) if are_matrices(X):
            return X, True
    return node, False


@specialisation
def negated_factor(node: Call) -> Expr | None:
    """-t(X) %*% y means (-t(X)) %*% y, which would copy X."""
    match node:
        case Call(products.matmul, (Call(operators.negate, (A,)), B)) if are_matrices(A, B):
            return call(operators.subtract, Const(0.0), call(products.matmul, A, B, at=node.at), at=node.at)
    return None


@rule
def summary_of_product(node: Call) -> Expr | None:
    """The trace, the diagonal and the sum need n * k multiplications, and not n * n * k."""
    match node:
        case Call(op, (Call(args=factors) as product,)) if op in _OF_PRODUCT and _is_product(product):
            return call(_OF_PRODUCT[op], *factors, at=product.at)
    return None


@rule
def part_of_product(node: Call) -> Expr | None:
    match node:
        case Call(indexing.index, (Call(args=factors) as product, *bounds)) if _is_product(product):
            return call(partial_products.product_part, *factors, *bounds, at=node.at)
    return None


@rule
def product_with_a_diagonal(node: Call) -> Expr | None:
    match node:
        case Call(products.matmul, (Call(reorganize.diag, (v,)), X)) if are_matrices(v, X):
            return call(products.scale_rows, v, X, at=node.at)
        case Call(products.matmul, (X, Call(reorganize.diag, (v,)))) if are_matrices(v, X):
            return call(products.scale_columns, X, v, at=node.at)
    return None


@rule
def normal_equations(node: Call) -> Expr | None:
    """t(X) %*% (w * (X %*% v) - y) reads X once instead of twice."""
    match node:
        case Call(products.matmul, (Call(reorganize.transpose, (Var(name) as X,)), inner)) if are_matrices(X):
            w: Expr = NOTHING
            y: Expr = NOTHING
            if isinstance(inner, Call) and inner.op is operators.subtract and are_matrices(inner.args[1]):
                inner, y = inner.args
            if isinstance(inner, Call) and inner.op is operators.multiply and are_matrices(inner.args[0]):
                w, inner = inner.args
            match inner:
                case Call(products.matmul, (Var(same), v)) if same == name and are_matrices(v):
                    return call(products.normal_product, X, v, w, y, at=node.at)
    return None


def _in_postfix(product: Call) -> list[Expr | None]:
    """The factors, with None for each multiplication."""
    steps: list[Expr | None] = []
    for X in product.args:
        steps += _in_postfix(X) if isinstance(X, Call) and _is_product(X) and X.label is None else [X]
    return [*steps, None]


@rule
def chain_of_products(node: Call) -> Expr | None:
    if _is_product(node) and untransposed(node.args[0])[1]:
        return None  # t(X) %*% (A %*% B) was bracketed on purpose, and a chain would form a sparse t(X)
    if _is_product(node) and len(steps := _in_postfix(node)) > 3:
        order = "".join("." if step else "*" for step in steps)
        return call(products.chain, Const(order), *filter(None, steps), at=node.at)
    return None


@rule
def product_of_transposes(node: Call) -> Expr | None:
    if _is_product(node):
        (A, left), (B, right) = map(untransposed, node.args)
        if left or right:
            return call(products.product, A, B, Const(left), Const(right), at=node.at)
    return None


@rule
def repeated_vector(node: Call) -> Expr | None:
    """X - ones %*% means is how older scripts broadcast."""
    if node.record.pattern is not Pattern.CELLWISE or node.record.formula is None or len(node.args) < 2:
        return None

    def repeated(arg: Expr) -> Expr:
        if isinstance(arg, Call) and _is_product(arg) and all(rule(arg) is None for rule in _BETTER):
            return call(partial_products.broadcast_product, *arg.args, at=arg.at)
        return arg

    result = node.with_args([repeated(arg) for arg in node.args])
    return None if result is node else result


_BETTER = (product_with_a_diagonal, normal_equations, chain_of_products, product_of_transposes)
