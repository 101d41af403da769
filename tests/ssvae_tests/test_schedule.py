from types import SimpleNamespace

import numpy as np
import pytest

from ssvae.training import schedule as schedule_module
from ssvae.training.schedule import Schedule, decayed


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0)
    monkeypatch.setattr(schedule_module, "now", lambda: clock.now)
    return clock


@pytest.mark.parametrize(
    ("steps", "now", "progress"), [(5, 110, 0.5), (1, 170, 0.7), (1, 900, 1.0), (0, 900, 0.0)]
)
def test_progress_is_by_steps_or_time_whichever_is_further(steps, now, progress, clock):
    schedule = Schedule(10, deadline=200.0, steps=steps, started=100.0)
    clock.now = now
    assert schedule.progress == pytest.approx(progress)


def test_without_a_deadline_only_steps_count(clock):
    schedule = Schedule(10, steps=3, started=100.0)
    clock.now = 1e9
    assert schedule.progress == pytest.approx(0.3)


def test_a_deadline_already_past_allows_one_step(clock):
    schedule = Schedule(10, deadline=50.0, started=99.0)
    assert schedule.progress == 0
    schedule.steps += 1
    assert schedule.progress == 1


def test_paused_time_is_not_counted(clock):
    schedule = Schedule(1000, deadline=200.0, steps=1, started=100.0)
    clock.now = 120
    with schedule.paused():
        clock.now = 500
    assert schedule.progress == pytest.approx(0.2)


def test_time_between_a_stop_and_a_resumption_is_not_counted(clock):
    schedule = Schedule(1000, deadline=200.0, steps=1, started=100.0)
    clock.now = 130
    state = schedule.state()
    clock.now = 5000
    resumed = Schedule.resumed(state)
    clock.now += 10
    assert (resumed.steps, resumed.progress) == (1, pytest.approx(0.4))


@pytest.mark.parametrize(("steps", "limit"), [(40, 50), (90, 100)])
def test_skipping_ahead_never_lengthens_the_run(steps, limit):
    schedule = Schedule(100, steps=steps)
    schedule.skip_to(0.8)
    assert schedule.step_limit == limit


def test_learning_rate_falls_from_its_setting_to_almost_nothing():
    rates = [decayed(0.01, progress) for progress in np.linspace(0, 1, 21)]
    assert rates[0] == pytest.approx(0.01)
    assert rates == sorted(rates, reverse=True)
    assert 0 <= rates[-1] < 0.001
