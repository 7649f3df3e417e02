import pytest

from lesionlens import engine
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.engine.models.catalog import find_model
from lesionlens.engine.models.classifier.bands import Band
from lesionlens.engine.reader_study.analyses import sections
from lesionlens.engine.reader_study.copies import copy_for
from lesionlens.engine.reader_study.model_accuracy import model_accuracy
from lesionlens.engine.reader_study.plan import LockedModel, Scale
from lesionlens.engine.reader_study.results import results_of
from lesionlens.engine.reader_study.setup import locked_model
from lesionlens.engine.reader_study.study import Candidate, Mark, Standalone, Suggestion
from lesionlens.engine.reader_study.study_file import load_study, save
from tests.support.reader_study import ASTRAY, HIT, locked, read, read_by_all

MODEL = LockedModel(name="spots", folder="spots", content_hash="abc123", threshold=0.5)


def values(study, **options):
    return {each.key: each.values for each in sections(results_of(study), **options)}


def estimates(row):
    return [each["estimate"] for each in row.values()]


def edited(study, change):
    """`change` gives the new fields of each reading."""
    readings = {
        reader: tuple(each.model_copy(update=change(reader, each)) for each in own)
        for reader, own in study.readings.items()
    }
    return study.model_copy(update={"readings": readings})


def test_accuracy_and_changed_decisions_follow_the_threshold():
    def change(reader, reading):
        lost = (reader, reading.case, reading.arm) == ("Bo", "k1", "aided")
        return {"marks": (Mark(point_mm=ASTRAY, rating=1),)} if lost else {}

    study = edited(read_by_all(locked()), change)
    found = values(study)
    assert estimates(found["accuracy"]["Lesion sensitivity"]) == pytest.approx(
        [4 / 6, 5 / 6, 1 / 6]
    )
    assert estimates(found["accuracy"]["False marks per case"]) == [0, 0, 0]
    changed = found["changed_decisions"]
    assert (changed["Cases corrected"], changed["Cases made wrong"]) == ([1, 1], [0, 1])
    assert (changed["Lesions gained"], changed["Lesions lost"]) == ([1, 1], [0, 1])
    assert changed["made_wrong"]["estimate"] == pytest.approx(1 / 12)
    lax = values(study, threshold=1)
    assert estimates(lax["accuracy"]["False marks per case"])[:2] == pytest.approx([1 / 6, 1 / 12])
    changed = lax["changed_decisions"]
    assert (changed["Cases corrected"], changed["Cases made wrong"]) == ([2, 2], [0, 0])
    assert lax["agreement"]["κ of the calls"]["aided"]["estimate"] == pytest.approx(1)


@pytest.mark.parametrize(("design", "aided_s"), [("sequential", 37), ("counterbalanced", 7)])
def test_an_aided_time_includes_the_unaided_only_in_sequence(design, aided_s):
    def change(reader, reading):
        return {"seconds": 7 if reading.arm == "aided" else {"Ann": 20, "Bo": 40}[reader]}

    found = values(edited(read_by_all(locked(design=design)), change))["reading_time"]
    assert estimates(found["Mean seconds a case"]) == pytest.approx([30, aided_s, aided_s - 30])


def test_case_scores_are_required_and_get_their_own_area():
    scale = Scale(lowest=0, highest=100)
    with pytest.raises(InputError, match="Score the case as a whole: 0 to 100"):
        read(copy_for(locked(case_scale=scale), "Ann"))

    def change(reader, reading):
        number = int(reading.case[1])
        return {"case_score": 90 - number if reading.arm == "aided" else 50 * (number == 0)}

    study = edited(read_by_all(locked()), change)
    study = study.model_copy(update={"plan": study.plan.model_copy(update={"case_scale": scale})})
    found = values(study)["case_score"]["Area under the ROC curve"]
    assert estimates(found) == pytest.approx([2 / 3, 1, 1 / 3])


def test_subgroups_of_readers_and_of_cases():
    study = read_by_all(locked(readers=["Ann=2", "Bo=15", "Cy=20"]))
    grades, sites = ["high", "low", "low", "", "", "", ""], "AABAABB"
    cases = tuple(
        case.model_copy(update={"columns": {"grade": grade, "site": site}})
        for case, grade, site in zip(study.cases, grades, sites, strict=True)
    )
    found = values(study.model_copy(update={"cases": cases}), columns=["Grade", "site"])
    assert list(found["experience"]) == ["≤ 15 (2 readers)", "> 15 (1 reader)"]
    assert estimates(found["by grade"]["low (5 cases, 2 diseased)"]) == [1, 1, 0]
    assert estimates(found["by site"]["A (4 cases, 2 diseased)"]) == [0.625, 1, 0.375]
    assert found["by site"]["B (2 cases, 1 diseased)"] is None
    with pytest.raises(InputError, match="no column “age”"):
        values(study, columns=["age"])


def test_the_machine_is_scored_like_a_reader_with_its_rank_score_as_baseline():
    said = {
        "k0": [(HIT, 0.2, 0.9), (ASTRAY, 0.9, 0.99)],
        "k1": [(HIT, 0.3, 0.6), (HIT, 0.1, 0.1)],
        "k2": [(HIT, 0.8, None)],
        "k3": [(ASTRAY, 0.5, 0.4)],
        "k4": [],
    }
    standalone = {
        key: Standalone(
            suggestions=[Suggestion(point_mm=at, score=s, probability=p) for at, s, p in own]
        )
        for key, own in said.items()
    }
    study = read_by_all(locked(model=MODEL)).model_copy(update={"standalone": standalone})
    assert "standalone" not in values(study)
    standalone["k5"] = Standalone(problem="No gland")
    found = values(study)["standalone"]
    assert estimates(found) == pytest.approx([8 / 9, 7 / 9])
    gaps = found["model alone"]["readers_minus"]
    assert estimates(gaps) == pytest.approx([7 / 9 - 8 / 9, 1 / 9])
    assert "failed on 1 case" in results_of(study).machine.notes[1]


def test_the_bands_that_readers_saw_are_tallied():
    bands = {"k0": "indeterminate", "k1": "high", "k2": "high", "k3": "high", "k4": "low"}

    def change(reader, reading):
        band = bands.get(reading.case) if (reader, reading.arm) == ("Ann", "aided") else None
        return {"candidates": (Candidate(point_mm=HIT, probability=0.5, band=band),) * bool(band)}

    tallies = model_accuracy(results_of(edited(read_by_all(locked(model=MODEL)), change))).bands
    assert [str(tallies[band]) for band in Band] == ["0 of 1", "1 of 1", "2 of 3"]


def test_alone_the_model_says_at_a_suggestion_what_a_click_there_would(cli, tmp_path):
    phantom, path = write_phantom("prostate", tmp_path / "case", small=True), tmp_path / "s.llstudy"
    study = locked(model=locked_model(find_model("prostate-significance")))
    case = study.cases[0].model_copy(
        update={"path": str(phantom.folder), "study_uid": phantom.study_uid}
    )
    save(study.model_copy(update={"cases": (case,)}), path)
    assert cli("study", "standalone", path, "--json").json["cases"] == 1
    best = load_study(path).standalone["k0"].suggestions[0]
    assert best.point_mm == pytest.approx(phantom.lesions[0].centre_mm, abs=5)
    exam = engine.open_study(phantom.folder)
    said = engine.predict(engine.load_model(exam), exam, engine.outline(exam, best.point_mm))
    assert best.probability == pytest.approx(said.positive_probability)

    save(study, path)
    assert "does not exist" in cli("study", "standalone", path).err
