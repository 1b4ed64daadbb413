import threading
import weakref

import numpy as np
import pytest

from pydml.runtime.session import Session, active_session, current_session
from pydml.runtime.threads import run_ranges, run_tasks


@pytest.fixture
def session():
    token = active_session.set(Session(threads=3))
    yield current_session()
    active_session.reset(token)


def test_workers_share_the_callers_session_and_floating_point_state(session):
    all_started = threading.Barrier(3)

    def observe(_):
        all_started.wait(30)
        return current_session(), np.geterr()["divide"]

    for state in "ignore", "raise":
        with np.errstate(all=state):
            assert run_tasks(observe, 3) == [(session, state)] * 3


def test_the_earliest_failure_is_raised(session):
    def fail_from_five(number):
        if number >= 5:
            raise ValueError(number)

    with pytest.raises(ValueError, match=r"^5$"):
        run_tasks(fail_from_five, 50)


def test_tasks_can_start_tasks(session):
    assert run_tasks(lambda outer: sum(run_tasks(lambda inner: outer * inner, 4)), 6) == [0, 6, 12, 18, 24, 30]


@pytest.mark.parametrize("length", [0, 1, 2, 1000])
@pytest.mark.parametrize("seconds", [0.0, 0.01, 5.0])
def test_ranges_cover_everything_once(session, length, seconds):
    covered = []
    run_ranges(lambda start, stop: covered.extend(range(start, stop)), length, seconds)
    assert sorted(covered) == list(range(length))


def test_a_finished_task_does_not_keep_its_matrices_alive(session):
    X = np.ones(3)
    alive = weakref.ref(X)
    run_tasks(X.item, 3)
    del X
    assert alive() is None
