"""Whatever state the cache is in, it changes only speed."""

import os
import stat

import pytest
from conformance import run_command
from robustness.processes import finish, run, start

from pydml.runtime import cache

# Long enough for its loop to be compiled, so that machine code is kept too.
LOOP = "x = 0; for (i in 1:3000000) { x = (x + i) %% 1000003 }; print(x)"
LOOP_RESULT = (0, f"{3000000 * 3000001 // 2 % 1000003}\n", "")
DAMAGES = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "one bit": lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    "longer": lambda data: data + b"\0",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYDML_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


def entries(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def test_processes_share_one_cache_and_mend_it(folder):
    processes = [start("-s", LOOP) for _ in range(3)]
    assert [finish(process) for process in processes] == [LOOP_RESULT] * 3
    sizes = {path: path.stat().st_size for path in entries(folder)}
    assert len(sizes) >= 3  # the parser, the script and the kernel
    assert all(not path.suffix for path in sizes)
    assert run("-s", LOOP) == LOOP_RESULT
    for path, size in sizes.items():
        os.truncate(path, size // 2)
    assert run("-s", LOOP) == LOOP_RESULT
    assert all(path.stat().st_size > size // 2 for path, size in sizes.items())


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_not_used(folder, damage):
    assert run_command("-s", "print(6 * 7)") == (0, "42\n", "")
    assert entries(folder)
    for path in entries(folder):
        path.write_bytes(DAMAGES[damage](path.read_bytes()))
        assert cache.load(path.name) is None
    assert run_command("-s", "print(6 * 7)") == (0, "42\n", "")


def test_an_entry_under_another_name_is_not_used(folder):
    cache.store("a", b"payload")
    (entry,) = entries(folder)
    entry.rename(entry.with_name("b"))
    assert cache.load("b") is None


def test_an_edit_is_seen_even_if_the_size_and_time_are_the_same(folder, tmp_path):
    (tmp_path / "main.dml").write_text('source("part.dml") as part\nprint(part::f() + $n)')
    for value, argument in [(1, 10), (2, 10), (2, 20), (1, 10)]:
        (tmp_path / "part.dml").write_text(f"f = function() return (int r) {{ r = {value} }}")
        os.utime(tmp_path / "part.dml", (1e9, 1e9))
        assert run_command("main.dml", "-nvargs", f"n={argument}") == (0, f"{value + argument}\n", "")


def test_a_cache_that_cannot_be_written(folder):
    folder.write_text("a file is in the way")  # permissions would not stop a superuser
    assert run("-s", "print(6 * 7)") == (0, "42\n", "")


def test_the_cache_is_private(folder):
    usual = os.umask(0)
    try:
        cache.store("a", b"payload")
    finally:
        os.umask(usual)
    (entry,) = entries(folder)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (entry.parent, entry)] == [0o700, 0o600]
    assert cache.load("a") == b"payload"
    entry.chmod(0o666)
    assert cache.load("a") is None


def test_the_cache_is_bounded(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 20 * 4096)
    for number in range(1500):
        cache.store(cache.digest(number), b"payload")
    assert len(entries(folder)) < 400
    cache.trim()
    assert len(entries(folder)) == 20
