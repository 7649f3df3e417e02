import itertools

import numpy as np
import pytest
from matplotlib.path import Path

from lesionlens.engine.anatomy.location import SECTORS, Location, Sector
from lesionlens.engine.lesions.pirads import PiradsScores
from lesionlens.engine.lesions.sector_map import lay_out
from lesionlens.engine.lesions.sectors import with_sectors, with_suggestions, without_contradiction


def located(*sectors):
    main = sectors[0]
    return Location(side=main.side, level=main.level, zone=main.zone, sectors=sectors)


def test_suggestions_fill_only_blanks():
    location = located(Sector("right", "mid", "PZpl"), Sector("right", "apex", "PZpl"))
    filled = with_suggestions(PiradsScores(level="apex", t2=4), location)
    assert (filled.location, filled.t2) == ("right apex, peripheral zone", 4)
    assert filled.sectors == ("right mid PZpl", "right apex PZpl")
    assert with_suggestions(None, location).level == "mid-gland"
    assert with_suggestions(None, None) == PiradsScores()


def test_suggested_sectors_never_contradict_what_the_reader_entered():
    entries = itertools.product(
        (None, "right", "left", "midline"),
        (None, "base", "mid-gland", "apex"),
        (None, "peripheral", "transition"),
    )
    for sector, (side, level, zone) in itertools.product(SECTORS, entries):
        filled = with_suggestions(PiradsScores(side=side, level=level, zone=zone), located(sector))
        assert filled.sectors and set(filled.sectors) <= set(map(str, SECTORS))
        assert without_contradiction(filled) == filled


def test_side_level_and_zone_follow_the_map_and_the_map_gives_way_to_them():
    scores = with_sectors(PiradsScores(), ["right mid PZpl"])
    assert with_sectors(scores, ["left base TZa", "right mid PZpl"]).location == scores.location
    assert with_sectors(scores, ["left base TZa"]).location == "left base, transition zone"
    assert with_sectors(scores, ["right mid AFS"]).zone == "peripheral"
    assert with_sectors(scores, ["left seminal vesicle"]).location == scores.location
    moved = PiradsScores(level="apex", sectors=scores.sectors)
    assert without_contradiction(moved).sectors == ()


@pytest.mark.parametrize(("width", "height"), [(178, 324), (144, 234), (400, 900), (172, 34)])
def test_the_map_has_41_regions_apart_in_its_box_with_the_right_on_the_left(width, height):
    regions, captions = lay_out(width, height, min(width, height) / 13)
    at = {each.name: each.label_at for each in regions}
    assert len(at) == 41
    for region in regions:
        assert np.all((region.polygon > -0.5) & (region.polygon < (width + 0.5, height + 0.5)))
        inside = Path(region.polygon).contains_points(list(at.values()))
        assert list(itertools.compress(at, inside)) == [region.name]
        if region.name.startswith("right"):
            assert region.label_at[0] < at[region.name.replace("right", "left")][0]
    assert at["left mid AFS"][1] < at["left mid TZa"][1] < at["left mid TZp"][1]
    assert at["left mid TZp"][1] < at["left mid PZpm"][1]
    x_of = {each.text: each.x for each in captions}
    assert x_of["R"] < at["right seminal vesicle"][0] < at["left seminal vesicle"][0] < x_of["L"]
