"""How a name finds its way to the library, and what is said when it does not."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from conformance import CASES, check_case, run_command

import pydml
from pydml.modules import library
from pydml.resources import resource_folder

SCALE = "m_scaleMinMax = function(Matrix[Double] X) return (Matrix[Double] Y) { Y = X * %d }"
CALL = "print(sum(scaleMinMax(seq(1, 3))))"


def printed(text):
    status, out, errors = run_command("-s", text)
    assert status == 0, errors
    return out.strip()


def refusal(text):
    Path("main.dml").write_text(text)
    status, _, errors = run_command("main.dml")
    assert status == 1 and "internal error" not in errors
    return errors


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.fixture
def no_library(monkeypatch):
    monkeypatch.setattr(library, "installed_jar", lambda: None)


@pytest.mark.parametrize(
    "call", ["scaleMinMax(X)", "scaleMinMax(X=X)", 'eval("scaleMinMax", X)', 'eval("scale" + ending, list(X=X))']
)
def test_a_script_calls_by_plain_name(jar, call):
    assert printed(f'X = seq(1, 3); ending = ifelse(sum(X) > 0, "MinMax", ""); print(sum({call}))').endswith("1.5")


def test_python_calls_by_plain_name(jar):
    X = np.random.default_rng(1).random((20, 2))
    np.testing.assert_allclose(pydml.call("lm", X, X @ [2.0, -3.0], verbose=False), [[2], [-3]], atol=1e-5)


def test_the_argument_chooses_between_forms(jar):
    assert printed("print(sigmoid(0)); print(sigmoid(matrix(0, 1, 2)))") == "0.5\n0.500 0.500"


@pytest.mark.parametrize("call", ["scaleMinMax(X)", 'eval("scaleMinMax", X)'])
def test_a_function_of_the_user_wins(jar, call):
    assert printed(f"{SCALE.removeprefix('m_') % 10}\nX = seq(1, 3); print(sum({call}))") == "60.0"


def test_the_library_keeps_its_own_meaning_of_a_name(jar):
    own = "lmDS = function(Matrix[Double] X) return (Matrix[Double] Y) { Y = -X }"
    assert printed(f"{own}\nprint(lm(X=seq(1, 3), y=2 * seq(1, 3), verbose=FALSE))") == "2.000"


@pytest.mark.parametrize("variable", ["PYDML_PATH", "SYSTEMDS_ROOT"])
@pytest.mark.parametrize("root", ["home", "home/scripts", "other.jar"])
def test_a_folder_or_jar_in_the_environment_comes_first(monkeypatch, variable, root):
    put("home/scripts/builtin/scaleMinMax.dml", SCALE % 2)
    with zipfile.ZipFile("other.jar", "w") as archive:
        archive.writestr("scripts/builtin/scaleMinMax.dml", SCALE % 2)
    monkeypatch.setenv(variable, root)
    assert printed(CALL) == "12.0"


def test_the_order_of_the_roots_and_an_edit(monkeypatch, no_library):
    put("a/builtin/scaleMinMax.dml", SCALE % 2)
    put("b/builtin/scaleMinMax.dml", SCALE % 3)
    monkeypatch.setenv("SYSTEMDS_ROOT", "b")
    assert printed(CALL) == "18.0"
    monkeypatch.setenv("PYDML_PATH", "a")
    assert printed(CALL) == "12.0"
    put("a/builtin/scaleMinMax.dml", SCALE % 10)
    assert printed(CALL) == "60.0"


def _sources_our_layers(case):
    text, ours = case.read_text(), Path(resource_folder("scripts"))
    return any(path.relative_to(ours).as_posix() in text for path in ours.glob("nn/*/*.dml"))


@pytest.mark.parametrize(
    "case", list(filter(_sources_our_layers, sorted(CASES.glob("nn/*.dml")))), ids=lambda case: case.stem
)
def test_the_layers_in_the_jar_agree_with_ours(jar, monkeypatch, tmp_path, case):
    monkeypatch.setenv("PYDML_PATH", jar)
    check_case(case, tmp_path)


@pytest.mark.parametrize("text", [CALL, 'X = eval("scaleMinMax", seq(1, 3)); print(X)'])
def test_a_missing_library_is_named_with_its_remedy(no_library, text):
    errors = refusal(text)
    assert "main.dml:1:" in errors and "scaleMinMax() is in SystemDS's DML library" in errors
    assert "pip install systemds==3.4.0" in errors


def test_a_missing_library_from_python_and_from_source(no_library):
    with pytest.raises(pydml.DMLError, match=r"(?s)kmeans\(\) is in SystemDS's DML library.*systemds==3.4.0"):
        pydml.call("kmeans", np.eye(3))
    assert "systemds==3.4.0" in refusal('source("nn/layers/lstm.dml") as lstm')


def test_an_error_in_the_library_starts_at_the_users_line(jar):
    errors = refusal("X = rand(rows=9, cols=2)\nB = lm(X=X, y=seq(1, 4), verbose=FALSE)\nprint(B)")
    assert errors.startswith("main.dml:2:5: error:")
    assert errors.index("B = lm(") < errors.index("scripts/builtin/lmDS.dml:")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('X = federated(addresses=list("a"), ranges=list(list(0, 0), list(1, 1)))', "federated() is not supported"),
        ("X = tensor(1, dims=seq(1, 3))", "tensor() is not supported"),
        ("f = function(Tensor[Double] T) return (Double s) { s = 1 }", "tensors are not supported"),
        ('f = externalFunction(Double a) return (Double b) implemented in (classname="F")', "externalFunction is not"),
    ],
)
def test_what_is_not_supported_says_so(text, words):
    errors = refusal(text)
    assert errors.startswith("main.dml:1:") and words in errors


def test_the_gpu_flag_is_refused():
    status, _, errors = run_command("-s", "print(1)", "-gpu")
    assert status == 2 and "no GPU" in errors


@pytest.mark.parametrize(
    "hints",
    [
        "mode=REMOTE_SPARK, opt=CONSTRAINED, datapartitioner=REMOTE_SPARK, resultmerge=REMOTE_SPARK",
        "mode=LOCAL, par=3, taskpartitioner=FACTORING_CMAX, tasksize=2, opt=NONE",
        "check=0, log=DEBUG, profile=1",
    ],
)
def test_hints_change_nothing(hints):
    text = f"X = compress(seq(1, 4)); Y = X; parfor (i in 1:4, {hints}) Y[i] = X[i] * i; print(sum(decompress(Y)))"
    assert printed(text) == "30.0"


def test_errata_leave_a_users_file_of_the_same_name_alone(tmp_path):
    script = tmp_path / "hyperband.dml"
    script.write_text("args = list(reg=1, tol=2); s = as.scalar(args[2])")
    assert pydml.run(script, outputs=["s"]) == {"s": 2}
