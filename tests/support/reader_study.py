"""Reader studies to test with: on generated images, and on cases that have no images."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pydicom

from lesionlens.engine.imaging.files.formats import write_array
from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.phantom import write_phantom
from lesionlens.engine.reader_study import schedule, setup
from lesionlens.engine.reader_study.copies import copy_for, merge
from lesionlens.engine.reader_study.plan import StudyPlan
from lesionlens.engine.reader_study.study import Case, Lock, Mark, ReaderStudy, Reading, now
from lesionlens.engine.reader_study.truth import TrueLesion

HIT, ASTRAY = (1.0, 0.0, 0.0), (40.0, 0.0, 0.0)
DISGUISE = {
    "Manufacturer": "Acme",
    "PatientName": "Surname^Forename",
    "PatientBirthDate": "19470213",
    "StudyDate": "20190823",
    "AccessionNumber": "ACC-5519",
    "StudyDescription": "Known cancer",
}
_SPOTS = {
    "a": {(20, 20, 20): 9, (60, 60, 20): 3},
    "b": {(20, 20, 20): 4},
    "c": {(60, 60, 20): 6},
    "d": {},
}


def write_patients(folder):
    """Phantoms dressed as patients: two diseased, two not, one for practice; and their table."""
    phantoms, lines = {}, ["patient,study,x,y,z,radius,practice"]
    for seed, name in enumerate(["ILL-71", "ILL-72", "WELL-73", "WELL-74", "TRIAL-75"], 1):
        options = {"seed": seed, "patient_id": name, "with_lesion": name.startswith("ILL")}
        phantom = write_phantom("prostate", folder / name, small=True, **options)
        phantoms[phantom.study_uid] = phantom
        for path in filter(Path.is_file, phantom.folder.rglob("*")):
            dataset = pydicom.dcmread(path)
            dataset.update(DISGUISE)
            dataset.save_as(path)
        ball = [[*each.centre_mm, each.diameter_mm / 2] for each in phantom.lesions] or [[""] * 4]
        lines.append(",".join(map(str, [name, name, *ball[0], "yes" * name.startswith("TRIAL")])))
    (folder / "cases.csv").write_text("\n".join(lines) + "\n")
    return folder / "cases.csv", phantoms


def write_plain_cases(folder):
    """The table of four NIfTI files of noise, which load at once. Two have a lesion at `HIT`."""
    grid, lines = Grid((5, 24, 48), (3, 1, 2), (-40, -12, -6)), ["patient,study,x,y,z,radius"]
    for number in range(4):
        noise = np.random.default_rng(number).random(grid.shape, dtype=np.float32)
        write_array(noise, grid, folder / f"Doe-{number}" / f"Doe-{number}_t2.nii")
        lines.append(f"Doe-{number},Doe-{number}" + ",0,0,0,4" * (number < 2))
    (folder / "cases.csv").write_text("\n".join(lines) + "\n")
    return folder / "cases.csv"


def write_hot_spots(folder):
    """A cohort of PETs: lesions in a and b, none in c and d, and no images for e."""
    grid = Grid((12, 20, 24), (4, 4, 4))
    positions_mm = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))
    for name, spots in _SPOTS.items():
        suv = np.full(grid.shape, 0.5, np.float32)
        for centre_mm, peak in spots.items():
            suv += (peak - 0.5) * np.exp(-np.square(positions_mm - centre_mm).sum(axis=-1) / 72)
        write_array(suv, grid, folder / name / "suv.nii")
    rows = [
        "a,a,24,20,20,1",
        "b,b,20,20,20,1",
        "c,c,60,60,20,0",
        "d,d,20,20,20,0",
        "e,gone,1,1,1,1",
    ]
    (folder / "cohort.csv").write_text("\n".join(["patient,study,x,y,z,label", *rows]))
    return folder / "cohort.csv"


def draft(readers=("Ann", "Bo"), **plan):
    """Three diseased cases with a lesion at the origin, three without, and one for practice."""
    ball = TrueLesion(centre_mm=(0, 0, 0), radius_mm=4)
    cases = [
        Case(
            key=f"k{number}",
            path=f"/images/{number}",
            study_uid=f"1.2.{number}",
            name=f"patient-{number}",
            patient_ids=(f"patient-{number}",),
            practice=number == 6,
            roles=("t2", "adc", "dwi"),
            phantom=True,
            lesions=(ball,) if number < 3 else (),
        )
        for number in range(7)
    ]
    return setup.with_plan(setup.with_cases(ReaderStudy(), cases), StudyPlan(**plan), readers)


def locked(**options):
    """Without a model, which only a sitting needs."""
    study = draft(**options)
    return study.model_copy(update={"lock": Lock(at=now(), fingerprint=study.fingerprint())})


def usual_marks(step):
    """Unaided, case 0 is missed and case 3 gets a false mark. Aided, all is right."""
    if step.arm == "unaided" and step.case.key in ("k0", "k3"):
        return [Mark(point_mm=ASTRAY, rating=2)] * (step.case.key == "k3")
    return [Mark(point_mm=HIT, rating=4)] * (step.case.key < "k3")


def read(copy, marks=usual_marks, *, steps=None, days_apart=30):
    for step in schedule.steps_left(copy)[:steps]:
        at = copy.lock.at + timedelta(days=days_apart * (step.sitting - 1))
        reading = Reading(
            case=step.case.key, arm=step.arm, started=at, finished=at, seconds=20, marks=marks(step)
        )
        copy = schedule.with_reading(copy, reading)
    return copy


def read_by_all(study, **options):
    for reader in study.readers:
        study = merge(study, read(copy_for(study, reader), **options))
    return study
