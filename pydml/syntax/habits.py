"""What people write out of habit from R, Python or MATLAB, and what to tell them."""

import re

_TRANSPOSE = "the transpose of X is t(X)"
_SOURCE = 'another file is loaded with: source("file.dml") as name'
_JOIN = 'join text with +, as in "n is " + n'
_FUNCTION = "a function is written: f = function(double x) return (double y) { ... }"
_LITERAL_MATRIX = 'write a matrix by rows, as in matrix("1 2 3 4", rows=2, cols=2)'


def _by_name(hints: dict[str, str]) -> dict[str, str]:
    return {name: hint for names, hint in hints.items() for name in names.split()}


VARIABLE_HINTS = _by_name(
    {
        "True true T": "write TRUE",
        "False false F": "write FALSE",
        "NA nan None NULL": "a missing number is NaN",
        "inf Infinity": "write Inf",
        "end": "the last row is nrow(X), and the last column ncol(X)",
    }
)

FUNCTION_HINTS = _by_name(
    {
        "paste paste0 cat str format num2str as.character": _JOIN,
        "sprintf printf fprintf": 'print() takes a format: print("%.2f", x)',
        "disp display": "use print()",
        "head tail": "take some rows, as in X[1:5, ]",
        "dim shape size": "use nrow(X) and ncol(X)",
        "len numel": "use length(), nrow() or ncol()",
        "c array": _LITERAL_MATRIX,
        "zeros ones rep numeric full": "use matrix(value, rows=..., cols=...)",
        "eye identity": "use diag(matrix(1, rows=n, cols=1))",
        "range arange": "use seq(from, to), or from:to in a loop",
        "linspace length.out": "use seq(from, to, step)",
        "runif rnorm randn random": 'use rand(rows=..., cols=..., pdf="uniform" or "normal")',
        "set.seed seed rng": "give rand() a seed=, or run the script with -seed N",
        "reshape flatten ravel as.vector": "matrix(X, rows=..., cols=...) reshapes, row by row",
        "repmat tile": "a vector on the right of a cell-wise operator is repeated for you; cbind() and rbind() copy",
        "hstack horzcat vstack vertcat concatenate": "cbind() joins side by side, and rbind() one below the other",
        "transpose": _TRANSPOSE,
        "dot matmul crossprod": "the matrix product is A %*% B",
        "norm": "the Euclidean norm is sqrt(sum(X ^ 2))",
        "apply sapply lapply": "use rowSums(), colMeans() and their like, or a loop",
        "argmax argmin which.max which.min": "rowIndexMax(X) and rowIndexMin(X) give a column for each row",
        "which find nonzero": 'to keep some rows, use removeEmpty(target=X, margin="rows", select=condition)',
        "na.rm nansum nanmean": "take NaN out first, as with replace(target=X, pattern=NaN, replacement=0)",
        "where": "use ifelse(test, yes, no)",
        "any": "write sum(condition) > 0",
        "all": "write sum(!condition) == 0",
        "maximum minimum clip": "max(A, B) and min(A, B) work cell by cell",
        "sort argsort": "use order(target=X, by=1), with index.return=TRUE for the positions",
        "std": "use sd()",
        "pow power": "write x ^ y",
        "mod rem": "write x %% y",
        "int": "use as.integer()",
        "float as.numeric": "use as.double()",
        "data.frame DataFrame": "use as.frame(X) or frame()",
        "read.csv read.table read_csv loadtxt csvread": 'use read("file.csv", header=TRUE or FALSE)',
        "write.csv to_csv savetxt csvwrite": 'use write(X, "file.csv", format="csv")',
        "library require": _SOURCE,
    }
)

# Each pattern is tried on the line of a syntax error, and the first to match gives the hint.
_SYNTAX_HINTS = (
    (r"[“”‘’]", "use plain quotes, \" or ', in place of typographic ones"),
    (r"(^|;)\s*%", "comments begin with #"),
    (r"^\s*for\s+\w+\s*(in\b|=)|\bfor\s*\(\s*\w+\s*=", "a loop is written: for (i in 1:10) { ... }"),
    (r"^\s*(if|while)\s+[^(\s]", "a condition goes in parentheses: if (x > 0) { ... }"),
    (r"\b(elif|elseif)\b", "write: else if"),
    (r"^\s*end\s*;?\s*$|(\)|else)\s*:\s*$", "a body goes in braces: if (x > 0) { ... }"),
    (r"^\s*(def|function)\s|\blambda\b[\w\s,]*:", _FUNCTION),
    (r"^\s*(import|from|library)\b", _SOURCE),
    (r'^\s*source\s*\(""\)\s*(;|$)', 'give the file a name: source("file.dml") as name'),
    (r"^\s*(break|continue|next|repeat)\b", "DML has no break or continue: use a while loop with a flag"),
    (r"(^|[{;])\s*return\b", "DML has no return statement: assign to the results that the function declares"),
    (r"function\s*\(([^()]*,)?\s*\w+\s*[,)=:]", "each parameter needs a type: function(double x, matrix[double] X)"),
    (r"\breturn\s*\(([^()]*,)?\s*\w+\s*[,)]", "each result needs a type: return (double y, matrix[double] Y)"),
    (r'^\s*print\s+[\w"]', "print needs parentheses: print(x)"),
    (r'\bf""|""\.format', _JOIN),
    (r"\*\*", "a power is written with ^"),
    (r"(?<!\d)\.[*/^]", "*, / and ^ already work cell by cell; the matrix product is %*%"),
    (r"@", "the matrix product is %*%"),
    (r"\\", "solve(A, b) solves a system of equations"),
    (r"//", "comments begin with #, and integer division is %/%"),
    (r"%\w+%", "the only such operators are %*%, %/% and %%"),
    (r"[\w)\]]\s*%\s*[\w(]", "the remainder is %%"),
    (r"[-*/]=|\w\+\+", "only += exists: write x += 1, or x = x - 1"),
    (r"\[[^\]]*[~_]\s*[,\]].*=", "every result that is taken needs a name"),
    (r"~", "write ! for not, and != for not equal"),
    (r"\?|=.*\w\s+if\s+[^(\s].*\belse\b", "choose a value with ifelse(test, yes, no)"),
    (r"\b\d+L\b", "integers need no L"),
    (r"[\[,(]\s*:|:\s*[\],]", "leave a subscript empty to take all of it, as in X[, 1]; a range needs both its ends"),
    (r"\[\[|\w\$\w", 'an entry of a list is L[1] or L["name"], unwrapped with as.scalar() or as.matrix()'),
    (r"[=(]\s*\[[^\]]*(;|\d\s+[\d.])", _LITERAL_MATRIX),
    (r"=\s*\{", "a named list is written: list(a=1, b=2)"),
    (r"[)\]]\s*\[", "only a variable can be indexed: assign the value to one first"),
    (r"\b(and|or|not)\b", "the logical operators are &, | and !"),
    (r"\b(if|while)\s*\([^()=!<>]*=[^=]", "a comparison is written with =="),
    (r"^\s*\(?\w+\s*,\s*\w+.*=", "several results go in brackets: [a, b] = f(x)"),
    (r"^\s*\w+\([^()]*\)\s*=[^=]", "subscripts go in square brackets: X[i, j]"),
    (r"(=|<-|\()\s*-?\w+\s*:\s*\w", "a:b is only for subscripts and loops; as a value, write seq(a, b)"),
    (r"\w<-.*\)", "<- assigns; to compare with a negative number, leave a space: x < -1"),
)
_LONGEST_LINE_SEARCHED = 500  # some of the patterns take quadratic time
_DOTTED_NAME = re.compile(r"([A-Za-z]\w*(?:\.[A-Za-z]\w*)+)(\s*\()?")


def hint_for_quote(line: str) -> str | None:
    """For X', which opens a string."""
    return _TRANSPOSE if re.match(r"""[^'"#]*[\w)\]](?<!\bf)'""", line) else None


def hint_for_syntax(line: str, offset: int) -> str | None:
    """For a syntax error at that offset of the line."""
    if len(line) > _LONGEST_LINE_SEARCHED:
        return None
    for dotted in _DOTTED_NAME.finditer(line):
        if dotted.start() < offset < dotted.end(1):
            return _hint_for_dotted(dotted[1], is_called=bool(dotted[2]))
    code = re.sub(r"""("[^"]*"|'[^']*')|#.*""", lambda found: '""' if found[1] else "", line)
    return hint_for_quote(line) or next((hint for pattern, hint in _SYNTAX_HINTS if re.search(pattern, code)), None)


def _hint_for_dotted(name: str, is_called: bool) -> str:
    """As in read.csv(), np.zeros(), X.sum(), X.T or L.rate."""
    last = name.rpartition(".")[2]
    if name in FUNCTION_HINTS:
        return FUNCTION_HINTS[name]
    if last == "T":
        return _TRANSPOSE
    if is_called or last in ("shape", "size"):
        return FUNCTION_HINTS.get(last, "DML has no methods or modules: write sum(X), not X.sum() or np.sum(X)")
    return f'a name cannot hold a dot: use _, or for an entry of a list, L["{last}"]'
