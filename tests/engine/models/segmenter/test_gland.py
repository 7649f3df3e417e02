from dataclasses import replace

import pytest

from lesionlens.engine.doubts import Code
from lesionlens.engine.folders import cache_folder
from lesionlens.engine.imaging.exam import Exam
from lesionlens.engine.imaging.files.formats import read_volume
from lesionlens.engine.imaging.loading import open_exam
from lesionlens.engine.imaging.phantom.canvas import Canvas
from lesionlens.engine.imaging.phantom.pelvis import PelvisPart, paint_pelvis
from lesionlens.engine.imaging.volume import Mask
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.gland_volume import gland_volume
from lesionlens.engine.models.segmenter import gland, mask_cache
from lesionlens.engine.models.segmenter.gland import with_drawn_gland, with_gland
from tests.support.glands import dice, ellipsoid, restacked, showing

ORGAN = ellipsoid((0, 0, 0), (24, 20, 20))
EXAM = Exam({"t2": showing(ORGAN)})
TOP_MM = ORGAN.grid.to_patient((ORGAN.grid.shape[0] - 1, 0, 0))[2] + 1


@pytest.fixture
def tiny_network(bright_finder, monkeypatch):
    card, folder = bright_finder()
    monkeypatch.setattr(gland, "gland_card", lambda: card)
    monkeypatch.setattr(gland, "GLAND_FOLDER", folder)
    monkeypatch.setattr(gland, "cache_folder", cache_folder)
    return folder / card.network.path


def codes(exam):
    return [doubt.code for doubt in exam.gland_doubts]


def test_a_gland_is_outlined_once_and_then_remembered(tiny_network):
    first = with_gland(EXAM)
    assert dice(ORGAN, first.gland) > 0.97
    assert (first.gland_source, codes(first)) == ("network", [])
    assert with_gland(first) is first
    tiny_network.unlink()
    assert dice(first.gland, with_gland(EXAM).gland) == 1
    other = with_gland(Exam({"t2": restacked(EXAM.reference, (0, 1, 2), (0, 0, 1))}))
    assert (other.gland, codes(other)) == (None, [Code.NO_GLAND])
    assert "is missing" in other.gland_doubts[0]


def test_a_damaged_or_unwritable_cache_is_harmless(tiny_network):
    with_gland(EXAM)
    (entry,) = (cache_folder() / "glands").iterdir()
    entry.write_bytes(entry.read_bytes()[:-5])
    assert dice(ORGAN, with_gland(EXAM).gland) > 0.97
    entry.unlink()
    entry.parent.rmdir()
    entry.parent.touch()
    assert dice(ORGAN, with_gland(EXAM).gland) > 0.97


def test_the_cache_is_bounded(tiny_network, monkeypatch):
    monkeypatch.setattr(mask_cache, "_MOST_ENTRIES", 2)
    for x_mm in range(3):
        with_gland(Exam({"t2": showing(ellipsoid((x_mm, 0, 0), (20, 20, 20)))}))
    assert len(list((cache_folder() / "glands").iterdir())) == 2


@pytest.mark.parametrize(
    ("centre_mm", "radius_mm", "code"),
    [
        ((0, 0, 500), 20, Code.NO_GLAND),
        ((0, 0, 0), 8, Code.NO_GLAND),
        ((0, 0, 0), 13, Code.GLAND),
        ((0, 0, 48), 22, Code.GLAND_CUT_OFF),
        ((0, 0, TOP_MM - 21.5), 22, Code.GLAND_CUT_OFF),
    ],
)
def test_a_doubtful_gland_says_so(tiny_network, centre_mm, radius_mm, code):
    exam = with_gland(Exam({"t2": showing(ellipsoid(centre_mm, (radius_mm,) * 3))}))
    assert codes(exam) == [code]
    assert (exam.gland is None) == (code == Code.NO_GLAND)


@pytest.mark.parametrize("role", ["ct", "adc"])
def test_an_exam_without_a_t2_is_left_alone(role):
    exam = Exam({role: EXAM.reference})
    assert with_gland(exam) is exam


def test_a_readers_gland_replaces_the_networks_and_stays():
    removed = with_drawn_gland(EXAM, None)
    assert (with_gland(removed).gland, codes(removed)) == (None, [Code.NO_GLAND])
    drawn = with_gland(with_drawn_gland(removed, restacked(ORGAN, (2, 1, 0), (1, 0, 0))))
    assert (drawn.gland_source, codes(drawn)) == ("reader", [])
    assert drawn.gland.grid == ORGAN.trimmed().grid


def test_a_drawing_that_skips_slices_or_has_only_begun_gives_no_volume():
    for drawn in (slice(None, None, 2), slice(2, 3)):
        organ = ORGAN.trimmed()
        data = organ.data & False
        data[drawn] = organ.data[drawn]
        exam = with_drawn_gland(EXAM, Mask(data, organ.grid))
        assert gland_volume(exam, Findings(psa_ng_ml=6)) is None
        assert "unfinished" in exam.gland_doubts[0]


def test_a_phantom_has_the_gland_that_it_was_painted_with(prostate_phantom):
    exam = with_gland(open_exam(prostate_phantom.folder, roles=["t2"])[1])
    grid = exam.reference.grid
    body = Canvas(grid.cropped(grid.box_around(exam.gland.grid.corners_mm, 2)), seed=0)
    paint_pelvis(body, seed=0)
    assert dice(Mask(body.labels >= PelvisPart.CAPSULE, body.grid), exam.gland) > 0.9
    assert exam.gland_source == "phantom"


def test_the_real_network_on_a_small_field_stored_otherwise(shared):
    exam = open_exam(shared / "prostate" / "more" / "ProstateX-0005", roles=["t2"])[1]
    t2 = exam.reference.cropped((slice(0, 19), slice(72, 312), slice(72, 312)))
    found = with_gland(replace(exam, volumes={"t2": restacked(t2, (2, 0, 1), (1, 1, 0))}))
    labels = read_volume(shared / "prostate" / "anatomy" / "ProstateX-0005_gland.nii.gz")
    assert dice(Mask(labels.data > 0, labels.grid), found.gland) > 0.88
    assert codes(found) == []
