import re
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pydml.builtins import io, transform
from pydml.frames import arrays, hashing, indexing, lax_json, tokens
from pydml.runtime import matrices
from pydml.runtime.errors import DMLError
from pydml.runtime.frame import Frame

seeded = settings(derandomize=True, max_examples=60, deadline=None)


@pytest.fixture(autouse=True, params=["short", "long"])
def column_length(request, monkeypatch):
    if request.param == "long":
        monkeypatch.setattr(arrays, "SHORT_COLUMN", 0)


def table(**columns):
    return Frame([pa.array(column, pa.string()) for column in columns.values()], list(columns))


def cells(F):
    return [column.to_pylist() for column in F.columns]


def encode(F, spec, scope=None):
    return transform.transformencode(scope, F, spec)


def apply(F, spec, meta, embedding=None):
    return transform.transformapply(None, F, spec, meta, embedding)


def test_lax_json():
    spec = lax_json.parse("""{a: [1,, 'x y', two words,], /* note */ "b\\u0041": {c: "\\\\s\\d"},}""")
    assert spec.members == {"a": ["1", "x y", "two words"], "bA": {"c": "\\s\\d"}}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("{recode: [a]", "needs ',' or '}' at its end"),
        ("{recode: " + "[" * 9999, "less nesting"),
        ("{recod: [a]}", "did you mean recode"),
        ("{recode: [1]}", "add ids: true"),
        ("{recode: a}", "must be a list"),
        ("{ids: true, dummycode: [3]}", "only 1"),
        ("{hash: [a]}", "lacks the key 'K'"),
        ("{hash: [a], K: 2, recode: [a]}", "both recode and hash"),
        ("{bin: [{name: a, numbins: 0}]}", "numbins .* must be a whole number"),
        ("{recode: [a], impute: [{name: a, method: global_mean}]}", "no mean"),
        ("{}", r"column 1 \(a\): cannot read 'x' in row 1 as a number"),
    ],
)
def test_mistakes_in_a_spec(spec, message):
    with pytest.raises(DMLError, match=message):
        encode(table(a=["x", "y"]), spec)


@seeded
@given(st.integers(0, 120), st.integers(0, 3), st.text("{}[],:'\"\\ 0a-", max_size=2))
def test_a_damaged_spec_works_or_is_explained(start, length, inserted):
    spec = "{dummycode:[a], bin:[{name:b, method:equi-height, numbins:2}], impute:[{name:b, method:constant, value:1}]}"
    with suppress(DMLError):
        X, _ = encode(table(a=["x", "y"], b=["1", None]), spec[:start] + inserted + spec[start + length :])
        assert X.shape[0] == 2


@seeded
@given(
    st.lists(st.none() | st.text(min_size=1, max_size=3), max_size=12),
    st.sampled_from(["recode", "dummycode"]),
    st.booleans(),
)
def test_labels_come_back_whatever_the_storage(labels, method, sparse):
    F, spec = table(a=labels, b=labels), f"{{{method}: [a], recode: [a, b]}}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matrices, "suits_sparse", lambda rows, cols, nonzeros: sparse)
        X, meta = encode(F, spec)
    np.testing.assert_array_equal(matrices.dense(X), apply(F, spec, meta))
    assert cells(transform.transformdecode(X, spec, meta)) == [labels, labels]


def test_wide_one_hot_output_is_sparse():
    numbers = np.arange(20_000)
    X, _ = encode(table(a=[f"id{n % 500}" for n in numbers], b=list(map(str, numbers))), "{dummycode: [a]}")
    assert (X.format, X.shape, X.nnz) == ("csr", (20_000, 501), 39_999)
    np.testing.assert_array_equal(X[:, :500] @ np.arange(500), numbers % 500)
    np.testing.assert_array_equal(X[:, 500:].toarray().ravel(), numbers)


@pytest.mark.parametrize("format", ["csv", "text", "binary", "parquet"])
def test_imputation_survives_storing_the_metadata(tmp_path, format):
    spec = """{ids: true, recode: [1], impute: [{id: 1, method: global_mode}, {id: 2, method: global_mean},
        {id: 3, method: constant, value: -7}]}"""
    _, meta = encode(table(a=["x", "y, z", "y, z"], b=["0.1", None, "0.7"], c=["1", "2", "3"]), spec)
    io.write(meta, str(tmp_path / "meta"), format)
    gaps = table(a=[None], b=[None], c=[None])
    assert apply(gaps, spec, io.read(str(tmp_path / "meta"))).tolist() == [[2, (0.1 + 0.7) / 2, -7]]


def test_imputed_values_are_encoded_like_any_other():
    spec = """{dummycode: [a], bin: [{name: b, method: equi-width, numbins: 2}],
        impute: [{name: a, method: constant, value: none}, {name: b, method: global_mean}]}"""
    X, meta = encode(table(a=["x", None, "x", "x"], b=["10", None, "50", "50"]), spec)
    assert X.tolist() == [[1, 0, 1], [0, 1, 2], [1, 0, 2], [1, 0, 2]]
    assert apply(table(a=[None], b=[None]), spec, meta).tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("spec", ["{ids: true, recode: [1]}", "{ids: true, hash: [1], K: 1000}"])
def test_every_nan_is_the_same_label(spec):
    X, _ = encode(Frame([arrays.from_numpy(np.array([np.nan, -np.nan, 1.5]))]), spec)
    assert X[0] == X[1] != X[2]


def test_missing_cells_do_not_move_bins():
    X, _ = encode(table(a=["1", None, "2", None, "3", "4"]), "{bin: [{name: a, method: equi-height, numbins: 2}]}")
    np.testing.assert_array_equal(X.ravel(), [1, np.nan, 1, np.nan, 2, 2])


def test_named_specs_find_their_metadata_by_name():
    _, meta = encode(table(a=["x", "y"], b=["y", "x"]), "{recode: [a, b]}")
    assert apply(table(b=["x"], a=["x"]), "{recode: [a, b]}", meta).tolist() == [[2, 1]]
    with pytest.raises(DMLError, match="metadata has no such column"):
        apply(table(c=["x"]), "{recode: [c]}", meta)


@pytest.mark.parametrize("entry", ["x", "x·y", "x·0"])
def test_damaged_metadata(entry):
    with pytest.raises(DMLError, match="cannot read"):
        apply(table(a=["x"]), "{recode: [a]}", table(a=[entry]))


def test_word_embeddings():
    _, meta = encode(table(a=["x", "y"]), "{recode: [a]}")
    F = table(a=["y", "new", "x"])
    assert apply(F, "{word_embedding: [a]}", meta, np.array([[1.0, 2], [3, 4]])).tolist() == [[3, 4], [0, 0], [1, 2]]
    with pytest.raises(DMLError, match="no row for the code 2"):
        apply(F, "{word_embedding: [a]}", meta, np.ones((1, 2)))


def test_a_udf_gets_the_encoded_columns():
    doubling = SimpleNamespace(invoke=lambda positional, named: (2 * positional[0],))
    scope = SimpleNamespace(function={"twice": doubling}.get)
    X, _ = encode(table(a=["x", "y"], b=["3", "4"]), "{ids: true, dummycode: [1], udf: {name: twice, ids: [1]}}", scope)
    assert X.tolist() == [[2, 0, 3], [0, 2, 4]]


def test_metadata_from_a_folder(tmp_path):
    files = {"column.names": "a,b\n", "Recode/a.map": '"x,y",2,5\n"z",1,1\n', "Bin/b.bin": "2,0,10,5,2\n"}
    for name, text in {**files, "Impute/b.impute": "2,7.5\n"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    spec = "{recode: [a], bin: [{name: b, method: equi-width, numbins: 2}], impute: [{name: b, method: global_mean}]}"
    meta = transform.transformmeta(spec, str(tmp_path))
    assert apply(table(a=["x,y", "z"], b=["1", None]), spec, meta).tolist() == [[2, 1], [1, 2]]
    with pytest.raises(DMLError, match=r"column\.names: No such file"):
        transform.transformmeta(spec, str(tmp_path / "absent"))


def test_java_hash_codes():
    strings = pa.array(["", "hello", "polygenelubricants", "\U0001f600"])
    assert hashing.hash_codes(strings).tolist() == [0, 99162322, -(2**31), 0xD83D * 31 + 0xDE00]


def test_a_token_has_its_own_position_even_inside_an_earlier_one():
    spec = "{algo: split, out: position, id_cols: [], tokenize_col: 1}"
    assert cells(transform.tokenize(table(a=[" and a", None]), spec, 9)) == [[2, 6], ["and", "a"]]


@seeded
@given(st.lists(st.none() | st.text("ab\0é\U0001f600", max_size=9), max_size=9))
def test_hash_codes_of_many_strings(strings):
    def java(text):
        units = np.frombuffer((text or "").encode("utf-16-le"), "<u2").tolist()
        return sum(unit * 31**power for power, unit in enumerate(reversed(units))) % 2**32

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hashing, "UNITS_AT_ONCE", 4)
        codes = hashing.hash_codes(pa.array(["pad", *strings], pa.string())[1:])
    assert codes.view(np.uint32).tolist() == list(map(java, strings))


@pytest.mark.parametrize("regex", [r"\s+", ",", "[^a]+", "é", ", ?"])
@settings(seeded, max_examples=25)
@given(st.lists(st.none() | st.text("ab ,é\n", max_size=8), max_size=5))
def test_words_and_their_positions(regex, documents):
    F = table(id=list(map(str, range(len(documents)))), text=documents)
    spec = f"{{algo: split, algo_params: {{regex: '{regex}'}}, out: position, id_cols: [1], tokenize_col: 2}}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokens, "BYTES_AT_ONCE", 24)
        found = list(zip(*cells(transform.tokenize(F, spec, 3)), strict=True))
    expected = []
    for number, text in enumerate(documents):
        blanked = re.sub(regex, lambda gap: "\0" * len(gap[0]), text or "")
        expected += [(str(number), word.start() + 1, word[0]) for word in re.finditer("[^\0]+", blanked)][:3]
    assert found == expected


def test_metadata_gives_the_same_from_its_cells_and_after_a_change():
    F = table(a=["x", "y", None], b=["1", "5", "9"], c=["p", "q", "r"])
    spec = "{dummycode: [a], bin: [{name: b, method: equi-height, numbins: 2}], hash: [c], K: 5}"
    X, meta = encode(F, spec)
    np.testing.assert_array_equal(apply(F, spec, meta), X)
    np.testing.assert_array_equal(apply(F, spec, meta.with_columns(meta.columns)), X)
    assert meta.shape == (len(meta.columns[0]), 3)
    renamed = indexing.assign(meta, slice(0, 1), slice(0, 1), "z·1")
    assert apply(F, spec, renamed)[0, :2].tolist() == [0, 0]
