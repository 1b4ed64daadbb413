import inspect
import pydoc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pydml

X = np.arange(-5.0, 7.0).reshape(3, 4)
LIBRARY = """
# Scales a matrix.
#
# The offset is added last.
scaled = function(matrix[double] X, double lambda = 2, double offset = lambda + 1) return (matrix[double] Y) {
  Y = X * lambda + offset
}
both = function(matrix[double] X) return (matrix[double] doubled, double total) {
  /*
   * Two results.
   */
  doubled = 2 * X
  total = sum(X)
}
late = function(int a = 1, int b) return (int c) { c = 10 * a + b }
greet = function(string name) { print("hello " + name) }
product = function(matrix[double] A, matrix[double] B) return (matrix[double] C) {
  C = A %*% B
}
maybe = function(boolean set) return (double x) { if (set) x = 1 }
depth = function(int n) return (int d) { if (n == 0) d = 0 else d = 1 + depth(n - 1) }
"""


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "library.dml").write_text(LIBRARY)
    return pydml.load("library.dml")


def test_every_way_of_naming_a_layer_gives_the_same():
    dropout = pydml.load("nn/layers/dropout.dml")
    out, mask = pydml.call("forward", X, 0.5, 42, source="nn/layers/dropout.dml")
    np.testing.assert_array_equal(out, X * mask / 0.5)
    assert 0 < mask.sum() < mask.size
    for result in (
        pydml.call("dropout::forward", X=X, p=0.5, seed=42),
        pydml.call("nn/layers/dropout.dml::forward", X, seed=42, p=0.5),
        dropout.forward(X, 0.5, 42),
        dropout.forward(X, 0.5, 42),
        dropout.forward(X, seed=42, p=0.5),
    ):
        np.testing.assert_array_equal(result.out, out)
        np.testing.assert_array_equal(result.mask, mask)
    np.testing.assert_array_equal(dropout.backward(X, X, 0.5, mask), out)


def test_optimizers_and_builtins_are_called_by_name():
    np.testing.assert_allclose(pydml.call("sgd::update", X, X, 0.25), 0.75 * X)
    assert pydml.call("sum", X) == X.sum()
    assert pydml.call("%*%", X, X.T).tolist() == (X @ X.T).tolist()
    assert pydml.call("order", target=[3, 1, 2], index_return=True).ravel().tolist() == [2, 3, 1]
    assert pydml.call("seq", from_=1, to=2).ravel().tolist() == [1, 2]
    values, _ = pydml.call("eigen", np.diag([2.0, 1.0]))
    assert values.ravel().tolist() == [1, 2]


def test_none_means_the_default():
    assert pydml.call("rand", 2, None, seed=None).shape == (2, 1)
    assert pydml.call("order", [2, 1], decreasing=None).ravel().tolist() == [1, 2]


def test_a_library_builtin_is_called_by_name():
    A = np.random.default_rng(1).normal(size=(20, 2))
    np.testing.assert_allclose(pydml.call("lm", A, A @ [2, -1], verbose=False), [[2], [-1]], rtol=1e-6)
    assert [pydml.call("sigmoid", x) for x in (0.0, [[0.0]], 0.0, np.zeros((1, 1)), 0.0)] == [0.5] * 5


def test_results_are_bare_named_or_none(library, capsys):
    assert library.both(X)._fields == ("doubled", "total")
    assert type(library.both(X).total) is float
    assert library.greet("you") is None
    assert capsys.readouterr().out == "hello you\n"


def test_defaults_and_keywords(library):
    assert library.scaled([[1]]) == 5
    assert library.scaled([[1]], lambda_=3) == library.scaled([[1]], 3, None) == 7
    for offset in (1, 1.0, True, np.float64(1), np.int8(1)):
        assert library.scaled(np.ones((1, 1)), 2, offset) == 3
    assert library.late(b=2) == 12
    assert library.late(3, b=2) == library.late(2, a=3) == library.late(b=2, a=3) == library.late(3.9, 2) == 32


def test_signatures_and_documentation(library):
    signature = "(X: numpy.ndarray, lambda_: float = 2.0, offset: float = None) -> numpy.ndarray"
    assert str(inspect.signature(library.scaled)) == signature
    assert library.scaled.__doc__ == "Scales a matrix.\n\nThe offset is added last."
    assert library.both.__doc__ == "Two results."
    assert "scaled(X:" in pydoc.render_doc(library, renderer=pydoc.plaintext)
    assert "late" in dir(library)
    with pytest.raises(AttributeError, match="did you mean scaled"):
        _ = library.scale


def test_a_failure_says_where_on_every_call(library):
    library.product(X, X.T)
    for _ in range(2):
        with pytest.raises(pydml.DMLError, match="4 columns against 3 rows") as caught:
            library.product(X, X)
        assert (caught.value.file, caught.value.line, caught.value.column) == ("library.dml", 18, 7)
    assert library.maybe(True) == 1
    with pytest.raises(pydml.DMLError, match="without assigning x"):
        library.maybe(False)


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "message"),
    [
        ("relu::forward", (), {}, "needs its argument X"),
        ("relu::forward", (X, X), {}, "takes 1 argument"),
        ("relu::forward", (X,), {"X": X}, "is given 2"),
        ("relu::forward", (), {"Y": X}, "has no parameter Y"),
        ("relu::forward", ("text",), {}, "must be a matrix"),
        ("relu::forward", (None,), {}, "is None"),
        ("relu::forward", (X + 1j,), {}, "complex"),
        ("relu::forward", (np.zeros((2, 2, 2)),), {}, "3 dimensions"),
        ("relu::forward", ([[1, 2], [3]],), {}, "rows differ"),
        ("relu::froward", (X,), {}, "did you mean forward"),
        ("dropuot::forward", (X,), {}, "no layer or optimizer called dropuot"),
        ("dropout::forward", (X, 0.5, 2**70), {}, "64 bits"),
        ("dropout.forward", (X,), {}, '"dropout::forward", "dropout::backward"'),
        ("forward", (X,), {"source": "relu"}, "did you mean nn/layers/relu.dml"),
        ("abs", ([-1, 2],), {}, "pass np.asarray"),
        ("t", (["1", "2"],), {}, "holds text"),
        ("colsums", (X,), {}, "did you mean colSums"),
        ("forward", (X,), {"source": "missing.dml"}, "cannot find the file missing.dml"),
    ],
)
def test_a_wrong_call_is_explained(name, args, kwargs, message):
    pydml.call("relu::forward", X), pydml.call("dropout::forward", X, 0.5, 1)
    with pytest.raises(pydml.DMLError, match=message):
        pydml.call(name, *args, **kwargs)


def test_deep_recursion(library):
    assert [library.depth(3000) for _ in range(2)] == [3000, 3000]


def test_an_edited_file_is_picked_up(tmp_path):
    main, helper = tmp_path / "main.dml", tmp_path / "helper.dml"
    main.write_text('source("helper.dml") as helper\nf = function() return (int x) { x = helper::g() }\ny = f()')
    for number in (1, 22, 333):
        helper.write_text(f"g = function() return (int x) {{ x = {number} }}")
        assert pydml.call("f", source=main) == pydml.load(main).f() == number
        assert pydml.run(main, outputs=["y"]) == {"y": number}


def test_calls_from_several_threads(library):
    def work(number):
        with pydml.capture() as printed:
            library.greet(str(number))
            total = pydml.run(text=f"s = sum(X) + {number % 3}; print(s)", inputs={"X": X * number}, outputs=["s"])
        assert printed.getvalue() == f"hello {number}\n{total['s']}\n"
        np.testing.assert_array_equal(library.scaled(X, number, 0), X * number)
        return total["s"]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(60))) == [6 * n + n % 3 for n in range(60)]


def test_run_takes_arguments_inputs_and_a_seed(tmp_path):
    (script := tmp_path / "train.dml").write_text("W = X * $k; r = sum(rand(rows=2, cols=2))")
    runs = [pydml.run(script, inputs={"X": X}, outputs=["W", "r"], args={"k": k}, seed=s) for k, s in [(3, 1), (4, 1)]]
    np.testing.assert_array_equal(runs[0]["W"], 3 * X)
    np.testing.assert_array_equal(runs[1]["W"], 4 * X)
    assert runs[0]["r"] == runs[1]["r"] != pydml.run(script, inputs={"X": X}, outputs="r", args={"k": 3})["r"]
    assert pydml.run(text="s = $1 + $2", args=["a", 1], outputs=["s"]) == {"s": "a1"}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, TypeError, "either"),
        ({"text": "x = 1", "args": "k=3"}, TypeError, "takes a dict"),
        ({"text": "total = 1", "outputs": ["totl"]}, pydml.DMLError, "did you mean total"),
        (
            {"text": "if (sum(X) < 0) y = 1", "inputs": {"X": X}, "outputs": ["y"]},
            pydml.DMLError,
            "without assigning y",
        ),
        ({"text": "x = 1", "inputs": {"a b": 1}}, pydml.DMLError, "cannot be the name"),
        ({"text": "x = $X", "args": {"X": X}}, pydml.DMLError, "must be a scalar"),
        ({"script": "x = 1"}, pydml.DMLError, "as text="),
        ({"text": b"x = 1"}, TypeError, "as a string"),
        ({"text": "x = 1", "inputs": X}, TypeError, "takes a dict"),
        ({"text": "s = sum(X)", "inputs": {"X": [[1, 2]]}}, pydml.DMLError, "pass np.asarray"),
        ({"text": "x = ("}, pydml.DMLError, "never closed"),
    ],
)
def test_a_wrong_run_is_explained(options, error, message):
    with pytest.raises(error, match=message):
        pydml.run(**options)


def test_a_small_call_imports_nothing_heavy():
    heavy = "{'scipy', 'numba', 'pandas', 'pyarrow', 'dask', 'IPython', 'pydml.distributed'}"
    code = f"import pydml, sys; pydml.call('dropout::forward', [[1, 2]], 0.5, 1); print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
