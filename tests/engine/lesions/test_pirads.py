import itertools

import pytest

from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.gland_volume import gland_volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.pirads import PiradsScores, category
from tests.support.scenes import prostate_exam

SCORES = (1, 2, 3, 4, 5, "X")
CONTRASTS = ("negative", "positive", "X")
# The guideline's tables. A cell with three entries depends on contrast: negative, positive, X.
# Rows are T2 1 to 5 and X; columns are DWI 1 to 5 and X; "-" is no category.
TABLES = {
    "peripheral": """
        1 2 343 4 5 11-
        1 2 343 4 5 22-
        1 2 343 4 5 34-
        1 2 343 4 5 44-
        1 2 343 4 5 55-
        1 2 343 4 5 -""",
    "transition": """
        1 1 1 1 1 11-
        2 2 2 3 3 22-
        3 3 3 3 4 34-
        4 4 4 4 4 44-
        5 5 5 5 5 55-
        - - - - - -""",
}


def tabled(zone, t2, dwi, dce):
    cell = TABLES[zone].split()[6 * SCORES.index(t2) + SCORES.index(dwi)]
    entry = cell[CONTRASTS.index(dce) % len(cell)]
    return None if entry == "-" else int(entry)


@pytest.mark.parametrize(
    ("diameter_mm", "extension", "four_is"),
    [(None, False, 4), (14.9, False, 4), (14.96, False, 5), (15.0, False, 5), (6.0, True, 5)],
)
def test_every_combination(diameter_mm, extension, four_is):
    for zone, t2, dwi, dce in itertools.product(TABLES, SCORES, SCORES, CONTRASTS):
        scores = PiradsScores(zone=zone, t2=t2, dwi=dwi, dce=dce, extension=extension)
        t2, dwi = (four_is if score == 4 else score for score in (t2, dwi))
        assert category(scores, diameter_mm).value == tabled(zone, t2, dwi, dce), scores


@pytest.mark.parametrize(
    ("own_mm", "outline_mm", "value"), [(14, 20, 4), (16, 9, 5), (16, None, 5)]
)
def test_the_readers_diameter_counts_in_place_of_the_outlines(own_mm, outline_mm, value):
    scored = category(PiradsScores(zone="peripheral", dwi=4, diameter_mm=own_mm), outline_mm)
    assert scored.value == value
    assert f"{own_mm}.0 mm" in scored.reason


def test_a_half_filled_form_gives_a_category_only_if_no_open_score_could_change_it():
    given = 0
    for zone, t2, dwi, dce in itertools.product(
        TABLES, (*SCORES, None), (*SCORES, None), (*CONTRASTS, None)
    ):
        value = category(PiradsScores(zone=zone, t2=t2, dwi=dwi, dce=dce)).value
        if value is not None:
            given += 1
            open_scores = ([t2] if t2 else SCORES[:5], [dwi] if dwi else SCORES[:5])
            completions = itertools.product(*open_scores, [dce] if dce else CONTRASTS[:2])
            assert {tabled(zone, *each) for each in completions} == {value}
    assert given > 216


def test_a_lesion_is_scored_once_nothing_is_left_to_enter():
    def is_scored(**scores):
        return Lesion(point_mm=(0, 0, 0), pirads=PiradsScores(**scores)).is_scored

    assert not is_scored(dwi=4)
    assert not is_scored(zone="peripheral", dwi=3)
    assert is_scored(zone="peripheral", dwi=4)
    assert is_scored(zone="peripheral", t2=4, dwi="X", dce="X")


def test_gland_volume_and_psa_density():
    findings = Findings(gland_mm=(50, 40, 45), psa_ng_ml=7.02)
    gland = gland_volume(prostate_exam(), findings)
    assert (gland.volume_ml, gland.psa_density) == pytest.approx((46.8, 0.15))
    assert gland_volume(prostate_exam(), Findings(gland_mm=(50, 40, 0), psa_ng_ml=7.02)) is None
