"""Random DML programs. Every variable starts as an input and keeps its sort, so any statement is valid anywhere."""

import re
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from differential.expressions import SCALARS, SHAPES, Expressions

from pydml.runtime.lists import DMLList
from pydml.runtime.numerals import scalar_text

LARGE_SIZES = [(400, 90), (200, 170), (330, 8), (7, 400), (64, 64), (260, 130), (1030, 10)]
TYPES = {"x": "double", "i": "int", "b": "boolean", "t": "string"}

# L and M are lists of m x n matrices. G and H have n columns, J and K have m rows, and they grow.
# R is one row. V is now a scalar and now a matrix.
EXTRAS = {
    "LM": [
        *["L = list(<mn>, <=mn>)", "L = append(L, <=mn>)", "L[1] = list(<=mn>)", "A = as.matrix(L[1])"],
        *["~L[2] = <mn>", "M = L", "L = M", "M = append(L, <=mn>)", "M[1] = L[2]", "M = L[1:2]"],
    ],
    "GH": ["G = rbind(G, <1n>)", "G = rbind(G, <=mn>)", "H = G", "G = H", "H = rbind(G, <1n>)", "G[1, <@n>] = <x>"],
    "JK": ["J = cbind(J, <m1>)", "K = J", "K = cbind(K, <m1>)", "J[<@m>, 1] = <x>", "A = A + rowSums(K)", "J = J * 2"],
    "R": ["R = A[<@m>, ]", "R = B[<@m>, ]", "A[<@m>, ] = R", "R[1, <@n>] = <x>", "R = R + A[<@m>, ]", "A = A - R"],
    "V": ["V = <e>", "V = <mn>", "V = V <op> <e>", "A = A <op> V", "V = abs(V) + V", "V = ifelse(V > 0, V, <e>)"],
}
WRITES = [
    *["$[<@r>, <@c>] = <e>", "$[<@r>, <@c>] = <11>", "$[<@r>, ] = <1c>", "$[, <@c>] = <r1>", "$[1:<#r>, ] = <rc>"],
    *["$[<@r>, ] = $[<@r>, ]", "~$[<@r>, ] = <x>", "$[<@r>, <@c>] = 0"],
]
CELL_WRITES = ["$[<@r>, <@c>] = <e>", "$[<@r>, <@c>] = $[<@r>, <@c>] <op> <e>", "$[<@r>, <@c>] = $[<@r>, <@c>]"]
ALIASES = ["<=rc>", "<=rc>", "t(<=cr>)", "rev(<=rc>)", "matrix(<=rc>, rows=<#r>, cols=<#c>)", "{<=rc>}[1:<#r>, ]"]
PRINTS = ["print(<e>)", "print(<t>)", 'print("at " + <x> + " " + <b>)', "print(sum(<mn>))"]
MISTAKES = [
    *["A = <mn> + matrix(1, rows=<#m> + 1, cols=<#n> + 1)", "unused = <mn> %*% matrix(1, rows=<#n> + 1, cols=2)"],
    *["unused = exp(<mn>) * matrix(1, rows=<#m> + 2, cols=<#n> + 1)", "x = as.scalar(A[<#m> + 1, 1])"],
    *["A[<@m> + 1, <@n>] = <x>", "unused = A[<@m> - 1, <@n>]", "unused = <i> * 4611686018427387904", "k = 7 %/% <i>"],
    *['if (<b>) { stop("stopped at " + <i>) }', "assert(<b>)", "A[1, ] = matrix(1, rows=2, cols=<#n>)"],
    *["if (<b>) { late = 1 }\nx = late + <x>", "if (<b>) { late = A }\nunused = late * 2", "x = as.scalar(<mn>)"],
    *["x = trace(<mn> %*% matrix(1, rows=<#n>, cols=<#m> + 1))", "unused = as.double(<t>)"],
]


class Sample(NamedTuple):
    lines: tuple
    inputs: dict
    outputs: tuple

    @property
    def text(self):
        return "\n".join(self.lines)

    def script(self):
        """The same program on its own: it makes its inputs and prints its outputs."""
        made = [f"{name} = {_literal(value)}" for name, value in self.inputs.items()]
        shown = [
            f"print(toString({name}, decimal=9))" if name in SHAPES or name in "GHJKR" else f"print({name})"
            for name in self.outputs
            if name not in "LM"
        ]
        return "\n".join([*made, *self.lines, *shown, ""])


def _literal(value):
    if isinstance(value, DMLList):
        return f"list({', '.join(map(_literal, value))})"
    if isinstance(value, np.ndarray):
        cells = f'"{" ".join(map(scalar_text, value.ravel().tolist()))}"' if value.size else "0"
        return f"matrix({cells}, rows={value.shape[0]}, cols={value.shape[1]})"
    return f'"{value}"' if isinstance(value, str) else scalar_text(value)


def generate(draws, large=False, portable=False):
    """A program from `draws`, a random.Random. A portable one keeps to what SystemDS runs correctly."""
    m, n = draws.choice(LARGE_SIZES) if large else (draws.randint(1 + portable, 4) for _ in "mn")
    if not large and not portable and draws.random() > 0.97:
        m = 0
    return _Writer(draws, {"m": m, "n": n, "1": 1}, portable).program()


class _Writer(Expressions):
    def program(self):
        draws = self.draws
        self._functions = []
        self._nesting = 0
        self._mistakes_left = int(not self.portable and self.chance(0.15))
        self._extra = draws.choice([*EXTRAS, "", "", "", ""])
        self._extra = "" if self.portable and self._extra == "V" else self._extra
        self.scope = ["A", "B", *draws.sample(list(SHAPES)[2:], 2), *draws.sample(list(SCALARS), 3), *self._extra]
        body = self._block(draws.randint(2, 4))
        used = set(re.findall(r"\w+", " ".join(body)))
        names = [name for name in self.scope if name in used]
        cells = np.random.default_rng(draws.randrange(2**32))
        inputs = {name: self._value(name, cells) for name in names}
        # Only what the program made itself can be overwritten, and only its own constants can be folded.
        start = [f"{name} = {name} + 0" for name in names if name in SHAPES and self.chance(0.4)]
        start += [f"{name} = {_literal(inputs.pop(name))}" for name in names if name in SCALARS and self.chance(0.5)]
        outputs = tuple(name for name in names if self.chance(0.7))
        return Sample((*self._functions, *start, *body), inputs, outputs or tuple(names))

    def _value(self, name, cells):
        if name in SCALARS:
            number = int(cells.integers(-3, 6))
            return {"x": number / 2, "i": number, "e": number, "b": number > 0, "t": "s"}[SCALARS[name]]
        if name == "V":
            return 2
        if name in "LM":
            return DMLList(self._value("A", cells) for _ in range(2))
        shape = [self.sizes[side] for side in SHAPES.get(name, "1n" if name in "GHR" else "m1")]
        X = cells.integers(-4, 7, shape) / 2 if cells.random() < 0.8 else cells.normal(size=shape)
        X[cells.random(shape) < cells.choice([0, 0.3, 0.7, 0.95])] = 0
        if self.has_extremes and X.size:
            X.flat[cells.integers(X.size)] = cells.choice([np.nan, np.inf, -np.inf, 1.0])
        return np.asfortranarray(X) if cells.random() < 0.1 else X

    @contextmanager
    def _with(self, **settings):
        before = {name: getattr(self, name) for name in settings}
        vars(self).update(settings)
        yield
        vars(self).update(before)

    def _block(self, length):
        return [line for _ in range(length) for line in self._statement()]

    def _under(self, header, first=(), **settings):
        opening = self.lines(header + " {", 3)
        with self._with(_nesting=self._nesting + 1, **settings):
            body = [*first, *self._block(self.draws.randint(1, 3))]
        return [*opening, *("  " + line for line in body), "}"]

    def _statement(self):
        if self._mistakes_left and self.chance(0.25):
            self._mistakes_left -= 1
            return self.lines(self.pick(MISTAKES), 2)
        if self.scalars_only:
            simple, compound = [self._set_scalar, self._set_scalar, self._write_cell], [self._branch, self._loop]
        else:
            simple = [*[self._set_matrix] * 4, *[self._write] * 2, self._alias, self._set_scalar, *[self._other] * 2]
            compound = [self._branch, self._loop, self._loop, self._scalar_loop, self._parfor, self._call, self._run]
        nests = self.chance((0.4, 0.2, 0.05, 0)[self._nesting])
        return self.draws.choice(compound if nests else simple)()

    def _run(self):
        """Short statements that lean on each other, for fusion to reorder."""
        steps = [self._alias, self._set_scalar, self._write, self._other, *[lambda: self._set_matrix(2)] * 4]
        return [line for _ in range(self.draws.randint(3, 6)) for line in self.draws.choice(steps)()]

    def _on_a_matrix(self, template, depth):
        name = self.draws.choice([name for name in self.scope if name in SHAPES])
        return self.lines(template.replace("$", name), depth, SHAPES[name])

    def _set_matrix(self, deepest=3):
        forms = ["$ = <rc>"] * 4 + ["$ = $ <op> <rc>", "~$ += <rc>"]
        return self._on_a_matrix(self.pick(forms), self.draws.randint(2, deepest))

    def _alias(self):
        return self._on_a_matrix("$ = " + self.pick(ALIASES), 1)

    def _write(self):
        return self._on_a_matrix(self.pick(WRITES), 2) if self.sizes["m"] else self._alias()

    def _write_cell(self):
        return self._on_a_matrix(self.pick(CELL_WRITES), 2) if self.sizes["m"] else self._alias()

    def _set_scalar(self):
        names = [name for name in self.scope if name in SCALARS and not (self.scalars_only and name == "s")]
        if not names:
            return self._write_cell()
        name = self.draws.choice(names)
        sort = "x" if name == "e" and self.portable else SCALARS[name]
        forms = [f"{name} = <{sort}>"] + [f"{name} = {name} + <{sort}>"] * (sort != "b")
        return self.lines(self.pick(forms), 3)

    def _other(self):
        has_extra = self._extra and self._extra[0] in self.scope and self.chance(0.8)
        templates = EXTRAS[self._extra] if has_extra else PRINTS
        return self.lines(
            "\n".join(self.pick(templates) for _ in range(self.draws.randint(1, 3 if has_extra else 1))), 2
        )

    def _branch(self):
        lines = self._under("if (<b>)")
        return lines[:-1] + self._under("} else") if self.chance(0.4) else lines

    def _loop(self):
        name, side = f"i{self._nesting}", self.draws.choice("mn" if self.sizes["m"] else "n")
        last, counters = min(self.sizes[side], 4 if self._nesting else 12), {**self.counters, name: side}
        if self.chance(0.25):
            test = self.pick([f"{name} < {last}", f"{name} < {last} & <b>"])
            return [f"{name} = 0", *self._under(f"while ({test})", [f"{name} = {name} + 1"], counters=counters)]
        ranges = [*[f"1:{last}"] * 3, f"{last}:1", f"seq(1, {last}, 2)", f"~seq(2, {last}, 1)", f"~seq(1, {last}, 0.5)"]
        if outer := [other for other, along in self.counters.items() if along == side]:
            ranges += [f"1:{outer[0]}", f"~seq({outer[0]} + 1, {last}, 1)"]
        keyword = "parfor" if not self.portable and self.chance(0.08) else "for"  # it may well be refused
        lines = self._under(f"{keyword} ({name} in {self.pick(ranges)})", counters=counters)
        return lines + [f"print({name})"] * (not self.portable and self.chance(0.05))

    def _scalar_loop(self):
        with self._with(scalars_only=True):
            return self._loop()

    def _parfor(self):
        """Each iteration has its own row of B, and its own variables. It may also add to a total."""
        if "B" not in self.scope or not self.sizes["m"]:
            return self._loop()
        name = f"i{self._nesting}"
        total = self.draws.choice([other for other in self.scope if other in SHAPES])
        total = total if total not in "AB" else None
        readable = [other for other in self.scope if other not in ("B", total)]
        steps = [
            *["B[i, ] = <1n>", "B[i, ] = B[i, ] <op> z", "B[i, <@n>] = <x>", "z = B[i, ]", "z = z <op> <1n>"],
            *["z[1, <@n>] = <x>", "g = t(B[i, ])", "z = z + t(g)", "g[<@n>, 1] = <e>", "g = t(z)", "~print(sum(z))"],
            f"for (j in 1:{min(4, self.sizes['n'])}) {{ B[i, j] = as.scalar(z[1, j]) * j + <x> }}",
            *[f"{total} += <rc>"] * 3 * bool(total),
        ]
        chosen = ["z = <1n>", "g = t(z)", *[self.pick(steps) for _ in range(3)], "B[i, ] = B[i, ] + z - t(g)"]
        with self._with(scope=readable, counters={**self.counters, name: "m"}):
            body = self.lines("\n".join(chosen).replace("[i,", f"[{name},"), 2, SHAPES.get(total, "mn"))
        options = ", check=0" if self.portable or self.chance(0.3) else ""
        return [f"parfor ({name} in 1:{min(self.sizes['m'], 6)}{options}) {{", *("  " + line for line in body), "}"]

    def _call(self):
        """Defines a function whose parameters are named as its caller's variables are, and calls it."""
        draws = self.draws
        others = [name for name in self.scope if name != "A" and (name in SHAPES or SCALARS.get(name) in TYPES)]
        parameters = ["A", *draws.sample(others, min(len(others), 2))]
        results = draws.sample(parameters, draws.randint(1, len(parameters)))
        name = self.fresh("f")
        recursion = []
        if self.chance(0.3):  # which also keeps it from being inlined
            again = f"[{', '.join(results)}] = {name}({', '.join(parameters)}, depth - 1)"
            recursion = [f"if (depth > 0) {{ {again} }}"]
        header = f"{name} = function({_declared(parameters)}, int depth) return ({_declared(results)})"
        definition = self._under(header, recursion, scope=parameters, counters={})
        self._functions += definition
        arguments = [f"<{_sort(parameter)}>" for parameter in parameters]
        targets = []
        for result in results:
            targets.append(draws.choice([other for other in self.variables(_sort(result)) if other not in targets]))
        calls = [f"[{', '.join(targets)}] = {name}({', '.join(arguments)}, {depth})" for depth in (1, 0)]
        return self.lines("\n".join(calls[: draws.randint(1, 2)]), draws.randint(1, 2))


def _sort(name):
    return SHAPES.get(name) or SCALARS[name]


def _declared(names):
    return ", ".join(f"{TYPES.get(_sort(name), 'matrix[double]')} {name}" for name in names)
