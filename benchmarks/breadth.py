"""Times every family of builtins beside SystemDS: dense and sparse, small and large. The worst comes first.

    python benchmarks/breadth.py [WORD ...]     only the rows that hold one of the words

Both run one script that times itself, so neither starting nor compiling counts. A figure is the best of several
rounds. Operands are taken from a list at each pass, so that neither compiler can move the work out of its loop.
"""

import re
import statistics
import sys
import tempfile
from pathlib import Path

import reference
from measuring import timed_pydml

# X and Y are tall, A is square, v and w are columns, g holds group numbers, and I holds images.
ON_ANY_MATRIX = """
X + Y; X * Y; X / (v + 1); X > 0.5; (X > 0.2) & (Y > 0.2); X ^ 2; X %% 0.3; abs(X); sqrt(X); round(X); sin(X); max(X, Y)
ifelse(X > 0.5, X, Y); replace(target=X, pattern=0.5, replacement=1); is.nan(X)
sum(X); max(X); rowSums(X); colSums(X); rowMaxs(X); colMins(X); rowMeans(X); var(X); colVars(X)
rowVars(X); rowIndexMax(X)
t(X) * 2; rev(X); cbind(X, Y); rbind(X, Y); X[2:(nrow(X) / 2), 2:5] * 2; matrix(X, rows=ncol(X), cols=nrow(X)) * 2
removeEmpty(target=X, margin="rows", select=v > 0.5); order(target=X, by=1); lower.tri(target=A, values=TRUE); diag(A)
X %*% t(X[1:8, ]); t(X) %*% X; t(X) %*% v; t(X) %*% Y; A %*% A; cumsum(X)
countDistinct(X); contains(target=X, pattern=7)
"""
ON_DENSE_ONLY = """
exp(X); log(X); tanh(X); X ^ 1.7; bitwAnd(g, 5); outer(v[1:nrow(A), ], t(w[1:nrow(A), ]), "<"); cummax(X); roll(X, 3)
table(g, rev(g)); table(seq(1, nrow(g)), g); aggregate(target=v, groups=g, fn="sum"); unique(g); seq(1, nrow(X))
median(v); quantile(v, 0.9); interQuartileMean(v); moment(v, 3); cov(v, w); pnorm(target=as.scalar(v[1, 1]))
solve(A, A[, 1]); inv(A); det(A); cholesky(t(A) %*% A); trace(A)
[R, Q] = eigen(t(A) %*% A); [R, Q, Z] = svd(A); [R, Q] = qr(A); [R, Q, Z] = lu(A)
[R, Q] = fft(matrix(A, rows=ORDER, cols=ORDER))
rand(rows=nrow(X), cols=ncol(X), seed=r); rand(rows=nrow(X), cols=ncol(X), pdf="normal", seed=r)
rand(rows=nrow(X), cols=ncol(X), sparsity=0.01, seed=r); sample(nrow(X), nrow(X), FALSE, r)
conv2d(I, K, input_shape=[nrow(I), 4, 16, 16], filter_shape=[8, 4, 3, 3], stride=[1, 1], padding=[1, 1])
max_pool(I, input_shape=[nrow(I), 4, 16, 16], pool_size=[2, 2], stride=[2, 2], padding=[0, 0]); bias_add(I, v[1:4, ])
as.matrix(as.frame(cbind(g, v))); [R, M] = transformencode(target=F, spec="{ids:true, recode:[1], dummycode:[2]}")
"""
# The rows and columns of X, the order of A, the density, and the passes in a round.
SIZES = {
    "small": (16, 8, 8, 1.0, 300),
    "large": (200_000, 32, 512, 1.0, 1),
    "small sparse": (16, 8, 8, 0.2, 300),
    "large sparse": (50_000, 1000, 4096, 0.01, 1),
}
ROUNDS = 4


def operations(size: str) -> list[str]:
    text = ON_ANY_MATRIX + ("" if "sparse" in size else ON_DENSE_ONLY)
    return [operation.strip() for operation in re.split(r"[;\n]", text) if operation.strip()]


def script(size: str, chosen: list[str]) -> str:
    rows, cols, order, density, passes = SIZES[size]
    operands = {
        "X": f"rand(rows={rows}, cols={cols}, sparsity={density}, seed=1)",
        "Y": f"rand(rows={rows}, cols={cols}, sparsity={density}, seed=2)",
        "A": f"rand(rows={order}, cols={order}, sparsity={density}, seed=3) + diag(matrix(1, {order}, 1))",
        "v": f"rand(rows={rows}, cols=1, seed=4)",
        "w": f"rand(rows={rows}, cols=1, seed=5)",
        "g": f"sample({min(rows, 1000)}, {rows}, TRUE, 6)",
        "I": f"rand(rows={max(1, rows // 100)}, cols=1024, seed=7)",
        "K": "rand(rows=8, cols=36, seed=8)",
        "F": f"as.frame(ceil(rand(rows={rows}, cols=2, max=50, seed=9)))",
    }
    lines = [f"all{name} = list({value})" for name, value in operands.items()]
    for number, operation in enumerate(chosen):
        used = [name for name in operands if re.search(rf"\b{name}\b", operation)]
        taken = [f"{n} = as.{'frame' if n == 'F' else 'matrix'}(all{n}[1 + pass %/% 1000000])" for n in used]
        statement = operation if operation.startswith("[") else f"R = {operation}"
        lines += [
            f"best = Inf\nfor (r in 1:{ROUNDS}) {{\n  start = time()\n  for (pass in 1:{passes}) {{",
            *taken,
            "while (FALSE) {}",
            re.sub(r"\bR\b", f"R{number}", statement).replace("ORDER", str(order)),
            f"  }}\n  best = min(best, (time() - start) / {passes} / 1e9)\n  kept = list(R{number})\n}}",
            'print(best + " " + length(kept))',
        ]
    return "\n".join(lines)


def seconds_in(output: str) -> list[float]:
    return [float(line.split()[0]) for line in output.strip().split("\n")]


def main(words: list[str]) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            chosen = [op for op in operations(size) if not words or any(word in f"{op} ({size})" for word in words)]
            if chosen:
                path = Path(folder, "breadth.dml")
                path.write_text(script(size, chosen))
                timed_pydml(path, folder)  # fills the cache
                theirs, ours = seconds_in(reference.run(path).output), seconds_in(timed_pydml(path, folder).output)
                rows += [(a / b, operation, size, a, b) for operation, a, b in zip(chosen, theirs, ours, strict=True)]
    print("| Operation | Operands | SystemDS, ms | pydml, ms | Ratio |\n| --- | --- | ---: | ---: | ---: |")
    for ratio, operation, size, theirs, ours in sorted(rows):
        print(f"| `{operation}` | {size} | {theirs * 1e3:.3f} | {ours * 1e3:.3f} | {ratio:.1f}x |")
    for size in SIZES:
        if ratios := [row[0] for row in rows if row[2] == size]:
            slower = sum(ratio < 1 for ratio in ratios)
            mean = statistics.geometric_mean(ratios)
            print(f"{size}: {len(ratios)} operations, geometric mean {mean:.1f}x, {slower} slower")


if __name__ == "__main__":
    main(sys.argv[1:])
