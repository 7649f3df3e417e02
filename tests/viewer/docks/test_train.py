import sys
from contextlib import suppress

import psutil
import pytest

from lesionlens.engine.models.catalog import installed_models
from lesionlens.engine.models.classifier.recipe import PETCT_MASKED
from lesionlens.engine.training.events import Epoch
from lesionlens.engine.training.run_folder import CHECKPOINTS_FOLDER
from lesionlens.viewer.cli.train_messages import Estimated, Finished, encode
from lesionlens.viewer.docks.train import TrainDock, child
from lesionlens.viewer.docks.train.request import LastRun, TrainRequest, recall, remember
from lesionlens.viewer.settings import open_settings
from lesionlens.viewer.state import Blinding
from tests.support.cohorts import QUICK, egfr_collection, nifti_cohort, radiogenomics_patient
from tests.support.models import write_model
from tests.support.windows import visible_text, wait_until

SHORT = (*QUICK, "--folds=2", "--epochs=20", "--pretrain-epochs=2", "--weighting=logits")


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """The folder of generated patients, and their sheet."""
    folder = tmp_path_factory.mktemp("egfr") / "patients"
    return folder, egfr_collection(folder, 20, every_separate=7)


@pytest.fixture
def new_dock(qtbot, state, jobs):
    made = []  # qtbot keeps no dock alive

    def make():
        made.append(dock := TrainDock(state, jobs))
        qtbot.addWidget(dock, before_close_func=TrainDock.shut_down)
        dock.show()
        return dock

    return make


@pytest.fixture
def child_runs(monkeypatch):
    """Put a line of Python in the place of `lesionlens`."""
    return lambda code: monkeypatch.setattr(
        child, "own_command", lambda: [sys.executable, "-c", code]
    )


def wait_for_child(condition):
    """The child gives way to all other work, so it has failed only once it no longer computes."""

    def seconds_computed():
        with suppress(psutil.Error):
            return [sum(each.cpu_times()) for each in psutil.Process().children()]

    wait_until(condition, progress=seconds_computed)


def test_from_dicom_and_a_sheet_through_cancel_and_resume_to_a_prediction(
    tmp_path, collection, window, open_study, settle
):
    cold, hot = (
        radiogenomics_patient(tmp_path / name, name, suv, separate=False, seed=99)
        for name, suv in (("COLD", 4.5), ("HOT", 13.5))
    )
    open_study(cold[0])
    dock = window.dock("Train")
    setup, run, heard = dock.setup, dock.run, []
    run.child.told.connect(heard.append)
    assert setup.form.chosen_preset.name == "egfr"

    setup.form.use_folder(*collection)
    setup.form.others.setText(" ".join(SHORT))
    wait_for_child(lambda: setup.start_button.isEnabled() or setup.refusal.text())
    assert "mutant (the positive class): 10 lesions of 10 patients" in visible_text(dock)

    setup.start_button.click()
    wait_for_child(lambda: len(run.losses.of("training")) > 1 or not run.child.is_running)
    run.cancel_button.click()
    first_curve = list(run.losses.of("training")["Fold 1"])
    assert run.resume_button.isVisible()
    assert recall().outcome is None

    heard.clear()
    run.resume_button.click()
    wait_for_child(lambda: not run.child.is_running)
    epochs = [message for message in heard if isinstance(message, Epoch)]
    assert all(epoch.resumed for epoch in epochs if epoch.network == "Fold 1")
    assert not epochs[-1].resumed
    assert run.losses.of("training")["Fold 1"] == first_curve
    assert "Better than chance" in visible_text(dock)
    assert "Baseline: Smoking status alone" in visible_text(dock)

    run.report_button.click()
    run.use_button.click()
    settle()
    assert "Test-time augmentation" in dock.models.report.page.toPlainText()
    assert window.state.model.name == "our-egfr"
    assert window.state.model.card.validation.auc > 0.9
    probabilities = []
    for folder, point_mm in (cold, hot):
        open_study(folder)
        assert window.state.model is None
        window.state.models_requested.emit("our-egfr")
        window.state.click_requested.emit(point_mm)
        settle()
        probabilities.append(window.state.result.prediction.probability["mutant"])
    assert probabilities[0] < window.state.model.card.threshold < probabilities[1]


def test_the_ct_only_ablation_does_not_find_a_signal_that_is_in_the_pet(tmp_path, collection, cli):
    folder, sheet = collection

    result = cli(
        "train", folder, "--labels", sheet, "--preset=egfr", "--channels=ct", *SHORT,
        "-o", tmp_path, "--json",
    ).json  # fmt: skip

    assert result["conclusion"].startswith("No better than chance")


def test_the_check_says_what_is_in_the_way_but_not_while_identity_is_hidden(
    tmp_path, new_dock, state
):
    table = nifti_cohort(tmp_path, ["no", "yes", "no"], ("adc",), prefix="Doe-")
    (tmp_path / "Doe-2_adc.nii").unlink()
    setup = new_dock().setup

    setup.form.use_table(table)
    wait_until(setup.refusal.text)

    assert "5 folds need at least 5 patients" in setup.refusal.text()
    assert "row 4 (Doe-2)" in setup.unusable.toPlainText()
    assert not setup.start_button.isEnabled()
    state.hide_identity = True
    assert "Doe" not in setup.unusable.toPlainText()


def test_the_estimate_is_shown_and_a_change_voids_it(new_dock, child_runs):
    child_runs(f"print('a library talks'); print({encode(Estimated(7000))!r})")
    setup = new_dock().setup
    setup.form.use_labelled()

    setup.check()
    wait_until(setup.time.text)

    assert "about 2 hours" in setup.time.text()
    setup.form.fields["epochs"].setValue(5)
    assert not setup.time.text()


def test_the_classes_that_are_typed_reach_the_check(tmp_path, new_dock):
    setup = new_dock().setup
    setup.form.use_table(nifti_cohort(tmp_path, ["PZ", "TZ", "AFS"], ("adc",)))
    setup.form.choose_preset("custom")

    setup.form.fields["classes"].setText("TZ, AFS, PZ")
    wait_for_child(setup.refusal.text)

    assert setup.counts.text().splitlines()[:3] == [
        "TZ: 1 lesion of 1 patient",
        "AFS: 1 lesion of 1 patient",
        "PZ (the positive class): 1 lesion of 1 patient",
    ]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import sys; sys.exit('Usage: x\\nError: No such option: --speed')", "No such option"),
        ("import os; os._exit(9)", "lack of memory"),
    ],
)
def test_a_child_that_dies_leaves_a_reason_and_a_run_to_resume(new_dock, child_runs, code, reason):
    child_runs(code)
    run = new_dock().run

    run.start(TrainRequest(name="ours", options={}))
    wait_until(run.refusal.text)

    assert reason in run.refusal.text()
    assert not run.resume_button.isHidden()


def test_closing_stops_the_child_and_the_next_window_offers_the_run(new_dock, child_runs):
    child_runs("import time; time.sleep(600)")
    options = {"preset": "egfr", "folds": "3", "epochs": "7", "pretrain-epochs": "9"}
    request = TrainRequest(name="ours", options=options, others="--seed 1")
    first = new_dock()
    first.run.start(request)
    (process,) = first.findChildren(child.QProcess)

    first.shut_down()
    second = new_dock()

    assert process.state() == child.QProcess.ProcessState.NotRunning
    assert second.run.resume_button.isVisible()
    second.run.change_button.click()
    assert second.setup.form.request == request


def test_discarding_a_run_keeps_an_earlier_model_in_its_folder(new_dock):
    request = TrainRequest(name="ours", options={})
    (request.folder / CHECKPOINTS_FOLDER).mkdir(parents=True)
    (request.folder / "card.json").touch()
    remember(LastRun(request=request))

    new_dock().run.discard()

    assert [path.name for path in request.folder.iterdir()] == ["card.json"]
    assert recall() is None


def test_a_run_stored_by_version_1_is_recalled():
    stored = (
        '{"version":1,"request":{"name":"ours","cohort":"/c.csv","options":{"positive":"T3; T4"},'
        '"others":"--seed 1"},"outcome":{"conclusion":"Done.","figures":[["AUC","0.8"]]}}'
    )
    open_settings().setValue("training/last_run", stored)

    last = recall()

    assert last.request.arguments == ["/c.csv", "--positive=T3", "--positive=T4", "--seed", "1"]
    assert last.outcome == Finished("Done.", [["AUC", "0.8"]])


def test_a_model_is_copied_out_and_a_colleagues_is_installed(tmp_path, new_dock, jobs):
    actions, refusals = new_dock().models, []
    jobs.refused.connect(refusals.append)
    theirs = write_model(tmp_path / "theirs", PETCT_MASKED)

    actions.use(theirs.folder)
    actions.copy(theirs.folder, tmp_path / "stick")
    actions.use(tmp_path / "stick")

    assert "theirs" in [model.name for model in installed_models()]
    assert actions.models.currentText() == "theirs"
    assert (tmp_path / "stick" / "theirs" / "weights.safetensors").is_file()
    assert "has no card.json" in refusals[0]


def test_a_sitting_hides_everything(tmp_path, window, settle):
    (tmp_path / "report.html").write_text("AUC 0.9")
    dock = window.dock("Train")
    dock.models.show_report(tmp_path)
    settle()
    assert dock.models.report.isVisible()

    window.state.blinding = Blinding()

    assert not dock.models.report.isVisible()
    window.dock("Train")
    assert visible_text(window.docks["Train"]).strip() == "Hidden in a reader study."
    assert not dock.models.report.isVisible()


def test_a_desktop_bundle_starts_itself_as_the_child(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)

    assert child.own_command() == [sys.executable]
