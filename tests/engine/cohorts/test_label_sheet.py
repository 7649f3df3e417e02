from collections import Counter

import numpy as np
import pytest

from lesionlens.engine.cohorts.label_sheet import LabelSheet, join
from lesionlens.engine.cohorts.labels import read_labels
from lesionlens.engine.cohorts.patch_set import UNLABELLED
from lesionlens.engine.cohorts.plan import CohortOptions
from lesionlens.engine.cohorts.preparing import prepare
from lesionlens.engine.cohorts.presets import PRESETS
from lesionlens.engine.cohorts.source import CohortSource
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.loading import open_exam
from tests.support.cohorts import add_seg, radiogenomics_patient

EGFR = PRESETS["egfr"]


@pytest.fixture
def published(shared):
    return LabelSheet(shared / "petct" / "egfr" / "nsclc-radiogenomics-labels.csv")


def test_the_published_sheet_gives_its_known_counts(tmp_path, published):
    (tmp_path / "R01-001").mkdir()

    labels = [row.label for row in join(tmp_path, published, EGFR.label_headers)]

    indices = read_labels(labels, EGFR.task).indices
    assert Counter(indices[label] for label in labels) == {1: 43, 0: 129, UNLABELLED: 39}


def test_the_collections_layout_gives_the_pet_at_the_outline(tmp_path, published):
    root = tmp_path / "manifest-1" / "NSCLC Radiogenomics"
    petct, _ = radiogenomics_patient(root / "R01-001", "R01-001", suv=12)
    grid = open_exam(petct)[1].reference.grid
    add_seg(petct, [np.ones(grid.shape)], grid, "AIMI lung and FDG tumor AI segmentation")
    radiogenomics_patient(root / "R01-002", "R01-002", suv=12, separate=False)
    radiogenomics_patient(root / "R01-003", "R01-003", suv=12, separate=False)
    (root / "R01-003" / "PETCT" / "Segmentation.dcm").unlink()

    prepared = prepare(CohortOptions(CohortSource(tmp_path, published), EGFR, radiomics=False))

    patch_set = prepared.patch_set
    assert patch_set.patients == ("R01-001", "R01-002")
    assert patch_set.patches.shape == (2, 2, 112, 112)
    separate, together = (30 * suv[suv > 0].mean() for suv in patch_set.patches[:, 1])
    assert separate > 9  # of 12, with the rim blurred; a 5 mm slip leaves less
    assert separate == pytest.approx(together, rel=0.15)
    assert not patch_set.patches[..., :8, :8].any()
    assert list(patch_set.clinical) == ["Smoking status", "Patient affiliation"]
    reasons = {row.patient: row.reason for row in prepared.check.unusable}
    assert "No outline" in reasons["R01-003"]
    assert "no folder" in reasons["AMC-001"]


def test_ids_match_despite_case_and_lost_zeros_and_strays_are_named(tmp_path):
    for name in ("007", "AB-1", "twice", "stray"):
        (tmp_path / name).mkdir()
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("Nr;Result\n7;yes\nab-1;no\ntwice;yes\ntwice;no\n")

    rows = join(tmp_path, LabelSheet(sheet, "nr", "RESULT"))

    assert [(row.images.study.name, row.label) for row in rows[:2]] == [
        ("007", "yes"),
        ("AB-1", "no"),
    ]
    assert "different labels" in rows[2].problem
    assert (rows[3].patient, rows[3].problem) == ("stray", "The sheet has no row for this patient.")
    with pytest.raises(InputError, match=r"--id-column.*Nr, Result"):
        join(tmp_path, LabelSheet(sheet))


def test_folders_with_other_names_are_known_by_their_dicom(tmp_path):
    radiogenomics_patient(tmp_path / "export" / "0001", "GEN-9", suv=5, separate=False)
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("patient,label\nGEN-9,yes\n")

    (row,) = join(tmp_path / "export", LabelSheet(sheet))

    assert row.images.study.name == "0001"
