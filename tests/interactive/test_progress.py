import io

import pytest

from pydml.execution import progress
from pydml.execution.statistics import Statistics
from pydml.program import Program
from pydml.runtime.session import Session, active_session


def bars_at_each_print(text):
    terminal, seen = io.StringIO(), []
    with progress.Progress(terminal, Statistics()) as bar:

        def write(_):
            bar.draw()
            seen.append(terminal.getvalue().rpartition("\x1b[K")[2])

        token = active_session.set(Session(bar.beneath(write), threads=1))
        try:
            Program(text=text, hooks=bar).run()
        finally:
            active_session.reset(token)
    assert terminal.getvalue() == "" or terminal.getvalue().endswith("\r\x1b[K")
    return seen


@pytest.mark.parametrize("loop", ["for", "parfor"])
def test_the_bar_follows_the_outermost_loop(loop, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_SHOWING", 0)
    inner = "f = function(int i) { for (j in 1:1) { if (i > 0) print(i) } }"
    *during, after = bars_at_each_print(f"{inner}\n{loop} (i in 1:4) f(i)\nprint(0)")
    assert [bar.split("] ")[1].split()[0] for bar in during] == ["0/4", "1/4", "2/4", "3/4"]
    assert during[2].startswith(" 50% [" + "#" * 15 + "-" * 15)
    assert after == ""


def test_a_short_loop_shows_nothing(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_SHOWING", 1e6)
    assert bars_at_each_print("for (i in 1:2) print(i)") == ["", ""]
