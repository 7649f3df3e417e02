from dataclasses import replace

import numpy as np
import pytest

from lesionlens import engine
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Exam, Grid, Role, Volume
from lesionlens.engine.lesions.burden import proposing
from lesionlens.engine.lesions.burden.carrying import accepted, carried_to_ct
from lesionlens.engine.lesions.burden.liver import liver_suv, suggest_liver
from lesionlens.engine.lesions.burden.proposing import propose
from lesionlens.engine.lesions.burden.reviewing import (
    dismissed,
    merged,
    proposals,
    split,
    with_proposals,
)
from lesionlens.engine.lesions.burden.totals import burden
from lesionlens.engine.lesions.burden.twins import is_on_ct
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.measurements import measure_burden
from lesionlens.engine.lesions.outline_settings import OutlineSettings, Threshold
from tests.support.visits import altered, painted, spot

SPOTS = {(-40, 0, 20): 12, (-40, 0, 48): 9, (48, 16, 140): 7, (0, -30, 100): 3}
FIXED = Threshold(2.5, "suv")


@pytest.fixture(scope="module")
def exam():
    grid = Grid((45, 31, 41), (4, 4, 4), (-80, -62, -8))
    exam = Exam({Role.SUV: Volume(np.full(grid.shape, 0.5, np.float32), grid, "SUVbw")})
    for centre_mm, height in SPOTS.items():
        exam = altered(exam, Role.SUV, spot(centre_mm, height, sigma_mm=7))
    return exam


@pytest.fixture(scope="module")
def lung(lung_phantom):
    return engine.open_study(lung_phantom.folder)


def all_kept(exam, threshold):
    findings = with_proposals(Findings(), propose(exam, Findings(), threshold).regions)
    assert burden(exam, findings) is None
    return Findings(lesions=tuple(each.kept() for each in proposals(findings)))


def test_a_fixed_rule_proposes_every_voxel_above_it_once(exam):
    suv, findings = exam.volume(Role.SUV), all_kept(exam, FIXED)
    hot, total = suv.data[suv.data >= 2.5], burden(exam, findings).total
    assert total.lesions == 3
    assert (total.mtv_ml, total.tlg) == pytest.approx((hot.size * 0.064, hot.sum() * 0.064))
    assert propose(exam, findings, FIXED).regions == ()


def test_a_percentage_proposes_what_the_liver_makes_measurable(exam):
    findings = all_kept(exam, Threshold())
    assert [each.point_mm[2] for each in findings.lesions] == [20, 48, 140]
    assert findings.lesions[2].mask.volume_ml == engine.outline(exam, (48, 16, 140)).mask.volume_ml
    assert burden(exam, findings).spread.distance_mm == pytest.approx(
        np.hypot(88, np.hypot(16, 120)), abs=1.5
    )
    cold = propose(exam, Findings().with_sphere("liver", (50, 0, 20)), Threshold())
    assert (cold.level, len(cold.regions)) == (pytest.approx(0.75), 4)


def test_a_list_that_is_cut_short_says_so(exam, monkeypatch):
    monkeypatch.setattr(proposing, "MOST_REGIONS", 2)
    found = propose(exam, Findings(), FIXED)
    assert (len(found.regions), found.is_complete) == (2, False)


def test_splitting_and_merging_lose_no_voxel(exam):
    suv, findings = exam.volume(Role.SUV), all_kept(exam, FIXED)
    total = burden(exam, findings).total
    parted = split(findings, suv, findings.lesions[0])
    upper, lower = parted.lesions[-1], parted.lesions[0]
    assert (lower.point_mm[2], upper.point_mm[2]) == (20, 48)
    assert lower.mask.volume_ml + upper.mask.volume_ml == pytest.approx(
        findings.lesions[0].mask.volume_ml
    )
    assert lower.mask.positions_mm[:, 2].max() <= upper.mask.positions_mm[:, 2].min()
    with pytest.raises(InputError, match="one peak only"):
        split(parted, suv, upper)
    whole = merged(parted, suv, parted.lesions)
    assert burden(exam, whole).total == replace(total, lesions=1)
    assert len(split(whole, suv, whole.lesions[0]).lesions) == 2


def test_the_liver_is_suggested_away_from_its_lesions_and_not_where_there_is_none(lung, exam):
    centre_mm = suggest_liver(lung)
    assert centre_mm[0] < -35 and liver_suv(lung, centre_mm)[0] == pytest.approx(2.2, abs=0.1)
    diseased = painted(lung, Role.SUV, centre_mm, 6, 15)
    elsewhere_mm = suggest_liver(diseased)
    assert elsewhere_mm is None or liver_suv(diseased, elsewhere_mm)[0] == pytest.approx(
        2.2, abs=0.1
    )
    assert suggest_liver(exam) is None


def test_a_nodule_is_carried_to_its_own_edge_on_ct_and_leaves_the_total_alone(lung, lung_phantom):
    lesion = engine.outline(
        lung, lung_phantom.lesions[0].centre_mm, OutlineSettings(threshold=Threshold(70))
    )
    twin = carried_to_ct(lung, lesion)
    assert is_on_ct(lung, twin) and not is_on_ct(lung, lesion)
    on_ct = engine.outline(lung, lesion.point_mm, OutlineSettings(on_ct=True))
    assert twin.mask.volume_ml == pytest.approx(on_ct.mask.volume_ml, rel=0.05)
    assert twin.mask.volume_ml > 1.5 * lesion.mask.volume_ml
    findings = Findings(lesions=(lesion, twin))
    totals = burden(lung, findings).total.mtv_ml, measure_burden(lung, findings).total_mtv_ml
    assert totals == pytest.approx((lesion.mask.volume_ml,) * 2)
    assert dismissed(findings, [lesion]).lesions == findings.without(lesion.id).lesions == ()


def test_the_edge_of_uptake_is_no_ct_outline_until_it_is_accepted(lung):
    liver_mm = suggest_liver(lung)
    diseased = painted(lung, Role.SUV, liver_mm, 11, 15)
    twin = carried_to_ct(diseased, engine.outline(diseased, liver_mm))
    assert twin.warnings and not is_on_ct(diseased, twin)
    assert is_on_ct(diseased, accepted(twin))
