"""How long training takes, and how long the window stalls meanwhile."""

import time

from tests.support.cohorts import QUICK, egfr_collection
from tests.support.stalls import longest_stall_ms
from tests.support.windows import new_window, open_in, wait_until, wait_until_settled


def test_the_longest_stall_during_training(qapp, tmp_path, lung_phantom, figure):
    sheet = egfr_collection(tmp_path / "patients", 24)
    with new_window() as window:
        open_in(window, lung_phantom.folder)
        dock = window.dock("Train")
        setup, run = dock.setup, dock.run
        wait_until_settled(window)

        def check():
            setup.form.use_folder(tmp_path / "patients", sheet)
            setup.form.others.setText(" ".join(QUICK))
            wait_until(lambda: setup.time.text() or setup.refusal.text())

        def train():
            setup.start_button.click()
            wait_until(lambda: len(run.losses.of("training")) > 10 or not run.child.is_running, 600)
            run.cancel_button.click()
            run.resume_button.click()
            wait_until(lambda: not run.child.is_running, 600)

        checking_ms, training_ms = longest_stall_ms(check), longest_stall_ms(train)
        assert run.run.outcome, run.refusal.text() or setup.refusal.text()

    figure("Longest stall while a cohort is checked", checking_ms, "ms", at_most=100)
    beside = "22 networks, with a cancel and a resume"
    figure("Longest stall during training", training_ms, "ms", at_most=100, beside=beside)


def test_the_default_schedule_on_138_tumours_beside_its_estimate(tmp_path, shared, cli, figure):
    command = (
        "train",
        shared / "tumours" / "cohort.csv",
        "--preset=egfr",
        "--device=cpu",
        "--json",
    )
    began = time.perf_counter()
    estimate_s = cli(*command, "--check").json["seconds"]
    assert cli(*command, "-o", tmp_path / "model").json["figures"]["lesions"] == 111
    minutes = (time.perf_counter() - began) / 60

    beside = f"{estimate_s / 60:.0f} min estimated"
    figure("Train and validate on 138 tumours", minutes, "min", at_most=30, beside=beside)
    ratio = 60 * minutes / estimate_s
    figure("The estimate's error", max(ratio, 1 / ratio), "×", at_most=2)
