"""What only a new process can measure. Run as `python -m tests.support.fresh_window WHAT STUDY`."""

import json
import os
import sys
import time
from pathlib import Path

_SETTLING_MS = 11_000  # the window collects its garbage every ten seconds


def launch(study):
    """Run the real command, and leave as soon as a pane has painted an image."""
    from lesionlens.viewer import app
    from lesionlens.viewer.cli.main import main

    def watched(begin, screenshot, run_window=app.run_window, **options):
        run_window(lambda window: (leave_when_painted(), begin(window)), screenshot, **options)

    app.run_window = watched
    main([study])


def leave_when_painted():
    from lesionlens.viewer.panes.slice_pane import SlicePane

    def draw_and_leave(pane, painter, draw=SlicePane.draw):
        draw(pane, painter)
        if pane.scene:
            answer(painted_at=time.time())

    SlicePane.draw = draw_and_leave


def stalls(study, *point_mm):
    """The longest gap of a 10 ms timer, in milliseconds, during each stage of a first reading."""
    from PySide6.QtWidgets import QApplication

    from tests.support.stalls import longest_stall_ms
    from tests.support.windows import new_window, wait_until, wait_until_settled

    _app = QApplication()
    with new_window(1920, 1080) as window:
        wait_until_settled(window)

        def load():
            window.opening.open(Path(study))
            wait_until(lambda: window.state.exam)

        def settle():
            wait_until_settled(window)

        def load_a_model():
            window.state.models_requested.emit(window.state.models[0].name)
            wait_until_settled(window)

        def predict():
            window.state.click_requested.emit(tuple(map(float, point_mm)))
            wait_until_settled(window)

        stages = (load, settle, load_a_model, predict)
        answer(**{it.__name__: longest_stall_ms(it) for it in stages})


def clicks(study, model, *point_mm):
    from PySide6.QtWidgets import QApplication

    from tests.support.clicks import click_times_ms
    from tests.support.windows import new_window, open_in

    _app = QApplication()
    with new_window(1920, 1080) as window:
        exam = open_in(window, Path(study))
        window.state.models_requested.emit(model)
        times_ms = click_times_ms(window, tuple(map(float, point_mm)), 21)
        device = window.state.result.prediction.device
        answer(times_ms=times_ms, device=device, has_pet="suv" in exam.volumes)


def memory(study):
    """Resident megabytes over the idle program, which has its libraries loaded and no study."""
    from PySide6.QtWidgets import QApplication

    import lesionlens.engine.imaging.loading
    import lesionlens.engine.imaging.registration  # noqa: F401
    from tests.support.memory import resident_mb
    from tests.support.windows import new_window, open_in, spin

    _app = QApplication()
    with new_window(1920, 1080) as window:
        spin(_SETTLING_MS)
        idle_mb = resident_mb()
        exam = open_in(window, Path(study))
        spin(_SETTLING_MS)
        volumes_mb = sum(4 * volume.data.size for volume in exam.volumes.values()) / 2**20
        answer(idle_mb=idle_mb, added_mb=resident_mb() - idle_mb, volumes_mb=volumes_mb)


def answer(**figures):
    print(json.dumps(figures), flush=True)
    os._exit(0)


if __name__ == "__main__":
    {it.__name__: it for it in (launch, stalls, clicks, memory)}[sys.argv[1]](*sys.argv[2:])
