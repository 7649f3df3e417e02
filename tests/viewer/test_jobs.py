import threading
import time

import pytest

from lesionlens.engine.errors import InputError
from lesionlens.viewer.jobs import Job, Jobs, Priority
from tests.support.windows import spin, wait_until


@pytest.fixture
def threaded(qapp):
    jobs = Jobs()
    yield jobs
    jobs.close()


def recorded(endings, name, work, **options):
    return Job(
        channel="one",
        work=work,
        done=lambda value: endings.append((name, "done", value)),
        failed=lambda message: endings.append((name, "failed", message)),
        cancelled=lambda: endings.append((name, "cancelled")),
        **options,
    )


def test_work_runs_off_the_gui_thread_and_ends_on_it(threaded):
    threads = []
    threaded.submit(
        Job(
            channel="one",
            work=lambda _: threading.current_thread(),
            done=lambda worker: threads.extend([worker, threading.current_thread()]),
        )
    )
    wait_until(lambda: threaded.is_idle)
    assert [thread is threading.main_thread() for thread in threads] == [False, True]


def test_a_newer_job_supersedes_one_that_has_already_answered(threaded):
    endings, answered = [], threading.Event()

    def old(_):
        threaded.post("one", lambda: endings.append("stale interim result"))
        answered.set()

    threaded.submit(recorded(endings, "old", old))
    answered.wait()
    threaded.submit(recorded(endings, "new", lambda _: 2))
    wait_until(lambda: threaded.is_idle)
    assert endings == [("old", "cancelled"), ("new", "done", 2)]


def test_cancelling_stops_the_work_at_its_next_report(threaded):
    endings, stopped = [], threading.Event()

    def endless(progress):
        try:
            while not stopped.wait(0.001):
                progress("Reading", 3, 10)
        finally:
            stopped.set()

    threaded.submit(recorded(endings, "job", endless, title="Opening"))
    wait_until(lambda: threaded.activity.text == "Reading")
    threaded.cancel("one")
    assert stopped.wait(30)
    spin(20)
    assert endings == [("job", "cancelled")]
    assert threaded.activity is None


def test_a_refusal_keeps_its_message_and_a_crash_does_not(jobs):
    endings, crashes = [], []
    jobs.crashed.connect(crashes.append)

    def refuse(_):
        raise InputError("No images.")

    jobs.submit(recorded(endings, "refusal", refuse))
    jobs.submit(recorded(endings, "crash", lambda _: {}["Doe, Jane"]))
    assert endings == [
        ("refusal", "failed", "No images."),
        ("crash", "failed", "An unexpected error stopped this."),
    ]
    assert [type(error) for error in crashes] == [KeyError]


def test_a_waiting_job_that_is_cancelled_never_runs(threaded):
    endings, ran = [], []
    threaded.submit(recorded(endings, "old", ran.append, priority=Priority.LATER))
    threaded.submit(recorded(endings, "new", lambda _: 1))
    wait_until(lambda: threaded.is_idle)
    assert (endings, ran) == ([("old", "cancelled"), ("new", "done", 1)], [])


def test_work_goes_on_although_the_gui_thread_never_answers(threaded):
    finished = threading.Event()

    def work(progress):
        for step in range(50_000):
            progress("Counting", step, 50_000)
        finished.set()

    threaded.submit(recorded([], "count", work))
    assert finished.wait(60)


def test_a_job_that_can_wait_starts_after_a_chain_of_others(threaded):
    steps = []

    def chain(name, then=lambda _: None):
        threaded.submit(
            Job(
                channel=name,
                work=lambda _: (time.sleep(0.1), steps.append(name)),
                done=then,
                priority=Priority.CLICK,
            )
        )

    threaded.submit(recorded([], "save", lambda _: steps.append("save"), priority=Priority.LATER))
    chain("outline", then=lambda _: chain("predict"))
    wait_until(lambda: threaded.is_idle)
    assert steps == ["outline", "predict", "save"]


def test_a_job_does_not_wait_for_ever_for_the_one_ahead(threaded):
    release, done = threading.Event(), []
    threaded.submit(Job(channel="slow", work=lambda _: release.wait(60), done=done.append))
    threaded.submit(
        Job(channel="next", work=lambda _: "next", done=done.append, priority=Priority.LATER)
    )
    wait_until(lambda: done)
    release.set()
    assert done == ["next"]
