"""Files as people save them are read rightly, or refused with the line, the cause and the mend."""

import gzip
import json

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.sparse import coo_array, save_npz

from pydml.builtins.io import read
from pydml.formats import csv_matrix
from pydml.frames.casts import to_matrix
from pydml.runtime.errors import DMLError
from pydml.runtime.lists import DMLList
from pydml.runtime.matrices import dense

NAN, INF = np.nan, np.inf
FRAME = {"data_type": "frame"}
MM = "%%MatrixMarket matrix "


@pytest.fixture(autouse=True, params=["small", "large"])
def parser(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if request.param == "large":
        monkeypatch.setattr(csv_matrix, "LEAST_BYTES_FOR_ARROW", 0)


def saved(name, content):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("a.csv", "\ufeff1,2\r\n\r\n \r\n3,4", {}, [[1, 2], [3, 4]]),
        ("a.csv", "1,2\r3,4\r", {}, [[1, 2], [3, 4]]),
        ("a.csv", ' "1" , +2\t\n,1.5d\n', {}, [[1, 2], [0, 1.5]]),
        ("a.csv", "NA,nan,#N/A,-Inf\n", {}, [[NAN, NAN, NAN, -INF]]),
        ("a.csv", " -999,,1\n", {"naStrings": DMLList(["-999", ""])}, [[NAN, NAN, 1]]),
        ("a.csv", "1\n\n2\n\n\n", {"default": 7.0}, [[1], [7], [2]]),
        ("a.csv", "Title\n\na;b\n1,5;2\n", {"skip": 2, "header": True, "sep": ";", "dec": ","}, [[1.5, 2]]),
        ("a.csv", "1,2\n".encode("utf-16"), {"encoding": "utf-16"}, [[1, 2]]),
        ("a.tsv", "\t2\n3\t\n", {}, [[0, 2], [3, 0]]),
        ("a.csv.gz", gzip.compress(b"1,2\n"), {}, [[1, 2]]),
        ("a", "% note\r\n 1\t2  5\r\n\r\n2 1 NA\n1 2 6", {}, [[0, 6], [NAN, 0]]),
        ("a", MM + "coordinate real skew-symmetric\r\n%\r\n\r\n2 2 1\r\n2 1 3\r\n", {}, [[0, -3], [3, 0]]),
        ("a", MM + "array integer symmetric\n2 2\n1\n2\n3\n", {}, [[1, 2], [2, 3]]),
        ("a", MM + "coordinate real general\n1 2 0\n0 0 0\n", {}, [[0, 0]]),
        ("a.svm", "+1 2:3 # note\r\n-1\n", {}, [[0, 3, 1], [0, 0, -1]]),
    ],
)
def test_matrices(name, content, options, expected):
    np.testing.assert_array_equal(read(saved(name, content), **options), np.array(expected, float), strict=True)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ('a, "b, c" ," d "\n', {}, [["a"], ["b, c"], [" d "]]),
        ('6" nail,"x\r\n\r\ny"\n', {}, [['6" nail'], ["x\r\n\r\ny"]]),
        ("NA,\n \n東京,b\n", {}, [["NA", "東京"], [None, "b"]]),
        ("a;b\nc;d\n", {"sep": ","}, [["a;b", "c;d"]]),
        ("caf\xe9\n".encode("latin-1"), {"encoding": "latin-1"}, [["café"]]),
        (
            "1,5;2,5; 7 ;True\n",
            {"sep": ";", "dec": ",", "schema": "string,double,int,bool"},
            [["1,5"], [2.5], [7], [1]],
        ),
        ("NA,9007199254740993\n,1\n", {"schema": DMLList(["FP64", "INT64"])}, [[NAN, 0], [2**53 + 1, 1]]),
    ],
)
def test_frames(content, options, expected):
    frame = read(saved("a.csv", content), **FRAME, **options)
    np.testing.assert_equal([column.to_pylist() for column in frame.columns], expected)


@pytest.mark.parametrize(
    ("name", "content", "options", "words"),
    [
        ("a.csv", "1;2\n3;4\n", {}, ["line 1", 'sep=";"']),
        ("a.csv", "1,5;2\n3;4,5\n", {"sep": ";"}, ["line 1", "'1,5'", 'dec=","']),
        ("a.csv", "1.000,5;2\n", {"sep": ";", "dec": ","}, ["'1.000,5'"]),
        ("a.csv", "x,y\n1,2\n", {}, ["line 1", "header=TRUE"]),
        ("a.csv", "Sales\n\nx,y\n1,2\n", {}, ["skip=2"]),
        ("a.csv", "1,2\r\n\r\n3,?\r\n", {}, ["line 3", "column 2", 'naStrings=["?"]']),
        ("a.csv", "1,2\n3", {}, ["line 2", "1 cell", "cut short"]),
        ("a.csv", "1,2\n3,\n", {"fill": False}, ["line 2", "empty"]),
        ("a.csv", "1,2\n", {"rows": 2}, ["1 rows", "declared to have 2"]),
        ("a.csv", "\n", {}, ["no rows"]),
        ("a.svm", "", {}, ["no rows"]),
        ("a.csv", "1,2,\n3,4,5\n", {"cols": 2}, ["3 columns", "declared to have 2"]),
        ("a.csv", "1,2\n3,\n,\n", {"rows": 1}, ["3 rows", "declared to have 1"]),
        ("a.csv", "```csv\nx,y\n1,2\n```\n", FRAME | {"header": True}, ["line 1", "skip=1"]),
        ("a.csv", "# Source\n# Date\nx,y\n1,2\n", {"header": True, "schema": "int,int"}, ["skip=2"]),
        ("a.csv", "a;1\nb;2,5\n", {"sep": ";", "schema": "string,double"}, ["line 2", 'dec=","']),
        ("a.csv", b"a\ncaf\xe9\n", FRAME, ["line 2", "not UTF-8", "encoding="]),
        ("a.csv", "a;b\n1,5;2\n", FRAME | {"header": True}, ['sep=";"']),
        ("a.csv", "a;b\nc;d\n", FRAME, ['sep=";"']),
        ("a.csv", "Sales\nx,y\n1,2\n", FRAME | {"header": True}, ["line 1", "skip=1"]),
        ("a.csv", "Sales,,\n,,\nx,y,z\n", FRAME | {"header": True}, ["'Sales'", "skip=2"]),
        ("a.csv", 'a,6"\nb,"\n', FRAME, ["line 2", "quote"]),
        ("a.csv", "1,−2\n", {}, ["'−2'", "-1234.5"]),
        ("a.csv", 'a,b\nc,"d\ne,f\n', FRAME, ["line 2", "quote"]),
        ("a.csv", 'a,"b\nc,d\ne,"f\n', FRAME, ["line 1", "quote"]),
        ("a.csv", 'a,1\n"b\n",2\nc,2.5\n', {"schema": "string,int"}, ["line 4", "'2.5'", "INT64"]),
        ("a.csv", "a,b,c\n", {"schema": "string,int"}, ["3 columns", "2 types"]),
        ("a.gz", gzip.compress(b"1,2\n")[:-6], {"format": "csv"}, ["damaged"]),
        ("a", "1,2,3\n", {}, ["line 1", 'format="csv"']),
        ("a", "1 1 1\n0 1 1\n", {}, ["line 2", "count from 1"]),
        ("a", "1 1 1\n\n1 2 x\n", {}, ["line 3", "'x'"]),
        ("a", "1 1 1\n", {"rows": 10**15, "cols": 10**15}, ["GB"]),
        ("a", MM + "coordinate real general\n2 2 2\n1 1 1\n", {}, ["1 entries", "cut short"]),
        ("a", MM + "coordinate complex general\n", {}, ["banner"]),
        ("a.svm", "1 1:2\n1 0:2\n", {}, ["line 2", "index 0"]),
        ("a.svm", "1 1:2 3\n", {}, ["line 1", "pairs"]),
        ("a", "2.5", {"data_type": "scalar", "value_type": "int"}, ["'2.5'", "int"]),
        ("a.npy", "1,2", {}, ["not a NumPy file"]),
        ("a.npy", "1,2", FRAME, ["cannot hold a frame"]),
        ("a", "1,2", {"format": "cvs"}, ["'cvs' is not supported"]),
    ],
)
def test_refusals(name, content, options, words):
    with pytest.raises(DMLError) as refusal:
        read(saved(name, content), **options)
    assert [word for word in words if word not in str(refusal.value)] == []


@pytest.mark.parametrize(
    ("mtd", "message"),
    [
        ('{"rows": 2,\n "cols" 2}', "a.mtd, line 2"),
        ("[" * 100_000, "JSON object"),
        ('{"rows": 1.5}', "rows must be a whole number"),
        ('{"header": "yes"}', "header must be true or false"),
        ('{"format": "csv"}', 'read\\(\\) says format="text"'),
        ('{"rows": 2, "cols": 2, "nnz": 2}', "1 non-zero cells"),
    ],
    ids=lambda text: text[:20],
)
def test_wrong_mtd(mtd, message):
    saved("a.mtd", mtd)
    with pytest.raises(DMLError, match=message):
        read(saved("a", "1 1 1\n"), format="text")


@pytest.mark.parametrize("kind", ["matrix", "frame"])
@pytest.mark.parametrize(
    ("content", "shape", "warning", "mend"),
    [
        ("x,y,\r\n1,2,\r\n\r\n3,,", (2, 3), "line 2: every line ends with ','", {"cols": 2}),
        ("x,y,,\n1,2,,\n3,,,\n", (2, 4), "every line ends with ',,'", {"cols": 2}),
        ("x,y\n1,2\n3,\n,\n\n , \n", (4, 2), "line 4: the last 2 rows have only separators", {"rows": 2}),
    ],
)
def test_empty_margins_are_named_unless_the_size_is_declared(caplog, kind, content, shape, warning, mend):
    options = {"header": True, "data_type": kind}
    mended = read(saved("a.csv", content), **options, **mend)
    assert read("a.csv", **options, rows=shape[0], cols=shape[1]).shape == shape
    np.testing.assert_equal(mended if kind == "matrix" else np.nan_to_num(to_matrix(mended)), [[1, 2], [3, 0]])
    assert not caplog.text
    assert read("a.csv", **options).shape == shape
    [(key, size)] = mend.items()
    assert warning in caplog.text and f"pass {key}={size}" in caplog.text


@pytest.mark.parametrize("content", ["x,y\n1,\n2,\n", ",x,y\n1,2,\n,,\n3,4,\n", 'x,y\n1,"\n,\n"\n'])
def test_empty_cells_elsewhere_give_no_warning(caplog, content):
    read(saved("a.csv", content), **FRAME, header=True)
    assert not caplog.text


def test_a_schema_says_where_the_columns_end():
    assert read(saved("a.csv", "a,1,\nb,2,\n"), schema="string,int").shape == (2, 2)


def test_a_header_of_two_rows_is_named(caplog):
    read(saved("a.csv", "Person,,Size,\nname,city,height,weight\na,b,1,2\n"), **FRAME, header=True)
    assert "skip=1" in caplog.text


def test_the_last_of_repeated_cells_counts_in_a_sparse_matrix():
    X = read(saved("a", "900 900 1\n2 2 5\n900 900 3\n"))
    assert (X.nnz, X[899, 899], X[1, 1]) == (2, 3, 5)


def test_libsvm_written_by_systemds_gains_no_column():
    saved("a.mtd", json.dumps({"format": "libsvm", "rows": 1, "cols": 3, "created": "2024-01-01"}))
    assert read(saved("a", "7 1:2\n")).tolist() == [[2, 0, 7]]


def test_parts_with_a_header_each(tmp_path):
    (tmp_path / "a").mkdir()
    for name, content in {
        "part-10.csv": "x,y\n3,4\n",
        "part-9.csv": "x,y\n1,2\n",
        "part-0.csv": "",
        ".crc": "?",
    }.items():
        saved(f"a/{name}", content)
    assert read("a", header=True).tolist() == [[1, 2], [3, 4]]


def test_arrays_from_other_programs():
    np.save("images.npy", np.arange(8, dtype=">i2").reshape(2, 2, 2))
    np.savez("both.npz", X=np.eye(2), y=[True, False])
    save_npz("sparse.npz", coo_array(np.eye(2, dtype=int)))
    with h5py.File("a.h5", "w") as file:
        file["group/v"] = np.float32([1.5, 2])
    pq.write_table(pa.table({"a": pa.array([1, None], pa.int16()), "__index_level_0__": [5, 6]}), "a.parquet")
    assert read("images.npy").tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert read("both.npz", dataset="y").tolist() == [[1], [0]]
    assert dense(read("sparse.npz")).tolist() == [[1, 0], [0, 1]]
    assert read("a.h5").tolist() == [[1.5], [2]]
    np.testing.assert_equal(read("a.parquet"), [[1], [NAN]])
    with pytest.raises(DMLError, match="one of: X, y"):
        read("both.npz")


def test_pickles_are_not_loaded():
    np.save("a.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(DMLError, match="not a NumPy file of numbers"):
        read("a.npy")
