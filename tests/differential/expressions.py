"""Random DML expressions, written from templates.

A matrix variable keeps one shape, spelled with the program's two sizes `m` and `n`, or `1`. In a template, `r` and `c`
are the sides of the wanted result and `k` is any side:

    <rc>   a matrix of that shape      <=rc>  the same, but only a variable if there is one
    <#r>   the size                    <@r>   an index along that side
    <x>    a double     <i>  an int    <e>    either     <b>  a boolean     <t>  a string
    <op>   an arithmetic operator      <cmp>  a comparison       <f>  a function of one cell

Only a variable can be indexed, so {...}[ is given a name on a line of its own.
A template that starts with ~ is left out of portable programs: SystemDS refuses it, or gets it wrong.
"""

import re
from itertools import count

SHAPES = {
    **dict.fromkeys("ABC", "mn"),
    "P": "nm",
    "S": "nn",
    "T": "nn",
    "U": "mm",
    "u": "m1",
    "v": "m1",
    "w": "n1",
    "r": "1n",
    "q": "1m",
    **dict.fromkeys("cd", "11"),
}
SCALARS = {"x": "x", "y": "x", "h": "i", "k": "i", "e": "e", "b": "b", "s": "t"}

# Every scope has A, so every shape can be had.
FROM_A = {
    "nm": ["t(A)"],
    "mm": ["(A %*% t(A))"],
    "nn": ["(t(A) %*% A)"],
    "m1": ["rowSums(A)", "A[, <@n>]"],
    "1n": ["colSums(A)", "A[<@m>, ]"],
    "n1": ["t(<=1n>)"],
    "1m": ["t(<=m1>)"],
    "11": ["as.matrix(sum(A))", "A[<@m>, <@n>]"],
}
WORDS = {
    "op": ["+", "+", "-", "-", "*", "*", "~/", "~%%", "~%/%"],
    "cmp": ["<", "<=", ">", ">=", "==", "!="],
    "f": ["abs", "abs", "floor", "ceil", "sign", "tanh", "sin", "~round", "~exp", "~log", "~sqrt", "~is.nan"],
    "all": ["sum", "sum", "mean", "max", "min"],
    "rows": ["rowSums", "rowSums", "rowMeans", "rowMaxs", "rowMins"],
    "cols": ["colSums", "colSums", "colMeans", "colMaxs", "colMins"],
}
CONSTANTS = {
    "x": ["0.0", "1.0", "2.0", "0.5", "(-1.5)", "3.0", "0.25", "(-1.0)"],
    "i": ["0", "1", "1", "2", "2", "3", "(-1)", "(-2)", "7"],
    "b": ["TRUE", "FALSE"],
    "t": ['"a"', '"b "', '"7"'],
}
EXTREMES = {"x": ["NaN", "Inf", "(-Inf)", "1e308"], "i": ["4611686018427387904", "9007199254740993"]}

CELLWISE = [
    *["(<rc> <op> <rc>)"] * 5,
    *["(<rc> <op> <e>)", "(<e> <op> <rc>)", "(<rc> <op> <r1>)", "(<rc> <op> <1c>)", "<f>(<rc>)"] * 2,
    *["(<rc> <cmp> <rc>)", "(<rc> <cmp> <x>)", "(-<rc>)", "(<rc> ^ 2)", "(<rc> / 2)", "(<rc> / (abs(<rc>) + 1))"],
    *["max(<rc>, <rc>)", "min(<rc>, <x>)", "~max(<rc>, <e>, <rc>)", "ifelse(<rc> > 0, <rc>, <rc>)"],
    *["~ifelse(<rc>, <e>, <rc>)", "ifelse(<b>, <rc>, <rc>)", "~ifelse(<b>, <e>, <rc>)", "~(<rc> <op> <11>)"],
    *["~(<11> <op> <rc>)", "~(<r1> <op> <1c>)", "~(<rc> ^ <e>)", "~(<rc> & <rc>)", "((<rc> > 0) | (<rc> < 0))"],
    *["(!(<rc> > 0))", "~log(<rc>, 2)", "~(<rc> * <b>)", "sqrt(abs(<rc>))", "exp(-abs(<rc>))", "log(abs(<rc>) + 1)"],
    *["replace(target=<rc>, pattern=0, replacement=<x>)", "~replace(target=<rc>, pattern=NaN, replacement=<e>)"],
    *["(<=rc> - <rows>(<rc>))", "(<=rc> * <cols>(<rc>))", "(<=rc> - <all>(<rc>))"],
]
STRUCTURAL = [
    *["t(<cr>)", "t(<cr>)", "t(t(<rc>))", "rev(<rc>)", "cumsum(<rc>)", "matrix(<x>, rows=<#r>, cols=<#c>)"],
    *["matrix(<cr>, rows=<#r>, cols=<#c>)", "matrix(<rc>, rows=<#r>, cols=<#c>)", "~as.matrix(<rc>)"],
    *[
        "{rbind(<rc>, <1c>)}[2:<#r> + 1, ]",
        "{cbind(<r1>, <rc>)}[, 1:<#c>]",
        "{<rc>}[1:<#r>, ]",
        'outer(<r1>, <1c>, "+")',
    ],
    *["~floor(rand(rows=<#r>, cols=<#c>, max=4))", "rand(rows=<#r>, cols=<#c>, seed=3)"],
    "~rand(rows=<#r>, cols=<#c>, min=-1, max=<x>, seed=abs(<i>))",
    '~rand(rows=<#r>, cols=<#c>, pdf="normal", seed=5)',
    "as.matrix({list(<rc>, <x>)}[1])",
]
PRODUCTS = [
    "(-t(<kr>) %*% <kc>)",
    *["(<rk> %*% <kc>)", "(t(<kr>) %*% <kc>)", "(<rk> %*% t(<ck>))", "(<rk> %*% <kk> %*% <kc>)"],
    *["(diag(<r1>) %*% <rc>)", "(<rc> %*% diag(<c1>))", "(<rc> - <r1> %*% matrix(1, rows=1, cols=<#c>))"],
    *["(<rc> * (matrix(1, rows=<#r>, cols=1) %*% <1c>))", "(<=rc> * (<rk> %*% t(<ck>)))"],
    *["(<=rc> * (<=rc> - <rk> %*% <kc>) ^ 2)", "~(<=rc> / (<rk> %*% t(<ck>)))", "(<f>(<rk> %*% <kc>) * <=rc>)"],
    *["((<=rc> != 0) * (<rk> %*% <kc> <op> <e>))", "(<=rc> * (<rk> %*% <kc> + <1c>))"],
]
BY_SHAPE = {
    "r1": [
        *[
            "<rows>(<rk>)",
            "<rows>(<rk>)",
            "<rows>(t(<kr>))",
            "{<=rk>}[, <@k>]",
            "~diag(<rk> %*% <kr>)",
            "seq(1, <#r>, 1)",
        ],
        *["{<rk> %*% <kk>}[, <@k>]", "~rowIndexMax(<rk>)"],
    ],
    "1c": ["<cols>(<kc>)", "<cols>(<kc>)", "<cols>(t(<ck>))", "{<=kc>}[<@k>, ]", "{<kk> %*% <kc>}[<@k>, ]"],
    "n1": ["(t(A) %*% (A %*% <n1>))", "(t(A) %*% (<m1> * (A %*% <n1>) - <m1>))", "(t(A) %*% (A %*% <n1> - <m1>))"],
    "m1": ["<=mn>[, <@n>]"],
    "1n": ["<=mn>[<@m>, ]"],
    "11": ["<=mn>[<@m>, <@n>]", "as.matrix(<x>)"],
}
OF_SCALARS = {
    "x": [
        *["(<x> <op> <e>)", "(<e> <op> <x>)", "(<i> / 4)", "~<f>(<e>)", "abs(<x>)", "(<e> ^ 2)", "~(<e> ^ <e>)"],
        *["max(<x>, <x>)", "~min(<i>, <x>)", "ifelse(<b>, <x>, <x>)", "as.double(<e>)", "(-<x>)", "~(<b> + <b>)"],
        *["as.scalar(<=mn>[<@m>, <@n>])"] * 4,
        *["as.scalar(<=11>)", "~as.scalar(<=mn>[<@m>, <@n>] <op> <e>)"],
    ],
    "i": [
        *["(<i> + <i>)", "(<i> - <i>)", "((<i> * <i>) %% 11)", "~(<i> <op> <i>)", "(<i> %/% 2)", "max(<i>, <i>)"],
        *["as.integer(<x>)", "nrow(<=mn>)", "length(<=mn>)", "ifelse(<b>, <i>, <i>)", "(-<i>)", "~as.integer(<b>)"],
    ],
    "e": ["<x>", "<i>", "(<e> <op> <e>)", "~ifelse(<b>, <i>, <x>)", "~max(<e>, <e>)"],
    "b": [*["(<e> <cmp> <e>)"] * 4, "(<b> & <b>)", "(<b> | <b>)", "(!<b>)", "~xor(<b>, <e>)", "~as.logical(<e>)"],
    "t": ["(<t> + <i>)", "(<t> + <b> + <t>)", "~(<t> + <i> + <i>)", "ifelse(<b>, <t>, <t>)", "~append(<t>, <t>)"],
}
OF_MATRICES = {
    "x": [
        *["<all>(<mn>)", "<all>(<mn>)", "<all>(<kk>)", "<all>(<k1>)", "<all>(t(<mn>))", "sum(<mk> %*% <kn>)"],
        *["trace(<mk> %*% <km>)", "as.scalar(<11>)", "as.scalar({<mk> %*% <kn>}[<@m>, <@n>])"],
    ],
    "i": ["nrow(<mn>)", "ncol(<kk>)"],
}


class Expressions:
    def __init__(self, draws, sizes, portable):
        self.draws = draws
        self.sizes = sizes
        self.portable = portable
        self.has_extremes = not portable and draws.random() < 0.2
        self.scope = []
        self._definitions = []
        self._numbers = count(1)
        self.counters = {}  # the variables of the enclosing loops, each with the side that it runs along
        self.scalars_only = False

    def chance(self, probability):
        return self.draws.random() < probability

    def pick(self, templates):
        if self.portable:
            templates = [template for template in templates if template[0] != "~"]
        if not self.sizes["m"]:
            templates = [template for template in templates if "<@" not in template and ":<#" not in template]
        return self.draws.choice(templates).removeprefix("~")

    def variables(self, sort):
        return [name for name in self.scope if sort in (SHAPES.get(name), SCALARS.get(name))]

    def fill(self, template, depth, shape="mn"):
        sides = {"r": shape[0], "c": shape[1], "k": self.draws.choice("mn1"), "m": "m", "n": "n", "1": "1"}

        def part(found):
            mark, word = found.groups()
            if word in WORDS:
                return self.pick(WORDS[word])
            if mark == "#":
                return str(self.sizes[sides[word]])
            if mark == "@":
                return self._index(sides[word])
            if word in OF_SCALARS:
                return self._scalar(word, depth - 1)
            return self._matrix(sides[word[0]] + sides[word[1]], 0 if mark else depth - 1)

        return re.sub(r"\{([^{}]*)\}\[", self._named, re.sub(r"<([=#@]?)(\w+)>", part, template))

    def lines(self, template, depth, shape="mn"):
        """A statement, after the definitions that it needs."""
        statement = self.fill(template, depth, shape)
        definitions, self._definitions = self._definitions, []
        return [*definitions, *statement.split("\n")]

    def fresh(self, stem):
        return f"{stem}{next(self._numbers)}"

    def _named(self, found):
        name = found[1]
        if not name.isidentifier():
            name = self.fresh("part")
            self._definitions.append(f"{name} = {found[1]}")
        return name + "["

    def _index(self, side):
        size = self.sizes[side]
        if (counters := [name for name, along in self.counters.items() if along == side]) and self.chance(0.85):
            forms = ["{0}", "{0}", "{0}", "{1} - {0}", "max(1, {0} - 1)", "{0} + 0.5"]
            return self.draws.choice(forms).format(self.draws.choice(counters), size + 1)
        return str(self.draws.randint(1, size))

    def _matrix(self, shape, depth):
        if depth <= 0 or self.chance(0.25):
            if "L" in self.scope and shape == "mn" and depth and self.chance(0.4):
                return self.pick(["as.matrix(L[1])", "as.matrix(L[length(L)])"])
            names = self.variables(shape)
            return self.draws.choice(names) if names else self.fill(self.pick(FROM_A[shape]), 0)
        special = [t for key in (shape, "r" + shape[1], shape[0] + "c") for t in BY_SHAPE.get(key, ())]
        family = self.draws.choice([CELLWISE] * 5 + [STRUCTURAL, PRODUCTS] + [special] * 3 * bool(special))
        return self.fill(self.pick(family + CELLWISE[:1]), depth, shape)

    def _scalar(self, sort, depth):
        if depth > 0 and self.chance(0.7):
            from_matrices = sort in OF_MATRICES and not self.scalars_only and self.chance(0.4)
            return self.fill(self.pick((OF_MATRICES if from_matrices else OF_SCALARS)[sort]), depth)
        if sort == "e" and not ("e" in self.scope and self.chance(0.4)):
            sort = self.draws.choice("xi")
        names = self.variables(sort) + list(self.counters) * (sort == "i")
        # A string that is made of itself twice in a loop would soon fill the memory.
        if names and sort != "t" and (sort == "e" or self.chance(0.65)):
            return self.draws.choice(names)
        is_extreme = self.has_extremes and sort in EXTREMES and self.chance(0.1)
        return self.draws.choice((EXTREMES if is_extreme else CONSTANTS)[sort])
