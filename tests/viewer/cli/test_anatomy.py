"""`gland`, `find`, `--line`, `location`, `band` and `evaluate --find`."""

import math

import nibabel
import numpy as np
import pytest

from lesionlens.engine.imaging.files.formats import write_volume
from lesionlens.engine.imaging.masks.formats import read_masks
from tests.support.prostatex import KNOWN_LESIONS, read_prostatex
from tests.support.scenes import prostate_exam

[LESION_MM] = KNOWN_LESIONS["ProstateX-0015"]


def at(point_mm):
    return ",".join(map(str, point_mm))


@pytest.fixture
def study(shared):
    return shared / "prostate" / "ProstateX-0015"


def test_gland_gives_the_size_of_the_mask_that_it_saves(cli, study, shared, tmp_path):
    def volume_ml(path):
        image = nibabel.load(path)
        return np.count_nonzero(image.dataobj) * np.prod(image.header.get_zooms()) / 1000

    found = cli("gland", study, "--save-mask", tmp_path / "gland.nii.gz", "--json").json
    assert found["volume_ml"] == pytest.approx(volume_ml(tmp_path / "gland.nii.gz"), rel=1e-3)
    published = volume_ml(shared / "prostate" / "anatomy" / "ProstateX-0015_gland.nii.gz")
    assert found["volume_ml"] == pytest.approx(published, rel=0.2)
    assert 0.52 * math.prod(found["diameters_mm"]) / 1000 == pytest.approx(published, rel=0.3)
    assert found["warnings"] == []


def test_gland_says_why_there_is_none(cli, tmp_path, lung_phantom):
    write_volume(prostate_exam().volumes["t2"], tmp_path / "t2.nii.gz")
    assert "too small to hold a prostate" in cli("gland", tmp_path / "t2.nii.gz").err
    assert "no axial T2" in cli("gland", lung_phantom.folder).err


def test_measure_says_where_a_lesion_lies(cli, shared):
    point_mm = KNOWN_LESIONS["ProstateX-0002"][0]
    found = cli("measure", shared / "prostate" / "ProstateX-0002", "--at", at(point_mm), "--json")
    location = found.json["lesions"][0]["location"]
    assert (location["side"], location["zone"]) == ("right", "PZ")
    assert location["sectors"][0].startswith(f"right {location['level']} PZ")


def test_one_lesion_has_one_answer_and_the_bladder_has_none(cli, study):
    points = [LESION_MM, np.add(LESION_MM, (3, 1, 0)), np.add(LESION_MM, (0, -25, 35))]
    first, second, bladder = cli("predict", study, "--at", *map(at, points), "--json").json[
        "lesions"
    ]
    assert first["probability"] == second["probability"]
    assert (first["band"], first["verdict"]) == ("high", "significant")
    assert "38 of 82 such findings" in first["headline"]
    assert (bladder["band"], bladder["verdict"], bladder["reliable"]) == (None, None, False)
    assert "outside_gland" in bladder["warning_codes"]


def test_find_lists_the_lesion_first_and_on_pet_follows_the_rule(cli, study, shared, lung_phantom):
    candidates = cli("find", study, "--json").json["candidates"]
    [expert] = read_masks(
        next(study.parent.glob("masks/*0015*")), read_prostatex(shared, study.name)
    )
    assert expert.mask.contains(candidates[0]["point_mm"])
    scores = [each["score"] for each in candidates]
    assert scores == sorted(scores, reverse=True)
    assert "on PET" in cli("find", study, "--threshold", "41%").err
    hot = cli("find", lung_phantom.folder, "--threshold", "SUV4.0", "--json").json["candidates"]
    assert min(each["score"] for each in hot) >= 4
    assert min(math.dist(each["point_mm"], lung_phantom.lesions[0].centre_mm) for each in hot) < 15


def test_a_line_outlines_the_lesion_whose_diameter_it_is(cli, prostate_phantom):
    centre_mm, folder = prostate_phantom.lesions[0].centre_mm, prostate_phantom.folder
    line = ":".join(at(np.add(centre_mm, (x, 0, 0))) for x in (-6.5, 6.5))
    [lesion] = cli("measure", folder, "--line", line, "--json").json["lesions"]
    assert lesion["diameter_mm"] == pytest.approx(13, abs=2.5)
    assert math.dist(lesion["centroid_mm"], centre_mm) < 3
    assert "3 to 300 mm" in cli("measure", folder, "--line", "0,0,0:0,0,1").err


def test_evaluate_find_scores_hits_and_misses(cli, shared, tmp_path):
    """The labels are made up: one lesion can be found, one cannot, and one case has none."""
    rows, cancer_mm = ["patient,study,x,y,z,label"], KNOWN_LESIONS["ProstateX-0002"][0]
    for name, point_mm, label in (
        ("ProstateX-0002", cancer_mm, "significant"),
        ("ProstateX-0002", np.add(cancer_mm, (0, 60, 0)), "significant"),
        ("ProstateX-0015", LESION_MM, "not significant"),
    ):
        rows.append(f"{name},{shared / 'prostate' / name},{at(point_mm)},{label}")
    (tmp_path / "cohort.csv").write_text("\n".join(rows))
    out = tmp_path / "out"
    found = cli("evaluate", tmp_path / "cohort.csv", "--find", "-o", out, "--json").json
    assert (found["cases"], found["lesions"], found["found"], found["fom"]) == (2, 2, 1, "AFROC")
    assert max(found["curves"]["FROC"]["y"]) == 0.5
    assert {"froc.png", "afroc.png"} <= {path.name for path in out.iterdir()}
