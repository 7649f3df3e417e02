"""The real window takes a real PET/CT from opening to its total burden and a report."""

import math

import pytest

from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.follow_up import sections
from lesionlens.engine.exports.text import report_text
from lesionlens.engine.lesions.burden.reviewing import proposals
from lesionlens.viewer.controllers.gathering import case_of
from tests.support.visits import HILAR_MM, LOWER_MM
from tests.support.windows import visible_text


def choose(dock, state, *points_mm):
    regions = dock.regions.list
    for number, point_mm in enumerate(points_mm):
        (lesion,) = (
            e
            for e in state.findings.lesions
            if math.dist(e.point_mm, point_mm) < 3 and not e.id.endswith(":ct")
        )
        if number == 0:
            regions.setCurrentItem(regions.item_of(lesion.id))
        regions.item_of(lesion.id).setSelected(True)


def test_from_opening_to_the_total_burden_and_a_report(
    window, open_study, settle, shared, tmp_path
):
    exam, state = open_study(shared / "petct/ACRIN-042"), window.state
    dock = window.dock("PET")
    dock.regions.propose.click()
    settle()
    assert len(proposals(state.findings)) > 10 and state.summary.total_mtv_ml is None
    (liver,) = state.findings.spheres
    assert 40 < exam.volume("ct").value_at(liver.centre_mm) < 90 and liver.centre_mm[0] < -60

    for point_mm, site in ((LOWER_MM, "primary"), (HILAR_MM, "node")):
        choose(dock, state, point_mm)
        dock.regions.sites[site].click()
    settle()
    dock.regions.dismiss_rest.click()
    settle()
    node, primary = (state.measurements[each.id] for each in state.findings.kept)
    assert (node.mtv_ml, node.tlg) == pytest.approx((5.68, 153.6), abs=0.05)
    total = f"Total MTV {node.mtv_ml + primary.mtv_ml:.2f} mL"
    apart_mm = math.dist(node.centroid_mm, primary.centroid_mm)
    assert total in visible_text(dock) and f"{apart_mm:.0f} mm" in dock.uptake.spread.text()

    (section,) = sections(ExportedCase(study=state.study, exam=exam, findings=state.findings))
    assert section.lines[0].startswith(total)
    assert [row[:2] for row in section.table[1:]] == [("Primary", "1"), ("Node", "1")]
    window.exporting.export_to(tmp_path / "report")
    settle()
    assert (tmp_path / "report/report.pdf").stat().st_size > 50_000
    assert total in (tmp_path / "report/report.txt").read_text(encoding="utf-8")

    choose(dock, state, HILAR_MM)
    dock.regions.to_ct.click()
    settle()
    assert state.selected.mask.grid.spacing_mm == exam.volume("ct").grid.spacing_mm
    dock.regions.to_ct.click()
    settle()
    assert dock.regions.to_ct.text() == "On CT" and total in visible_text(dock)
    said = report_text(case_of(state))
    assert said.count(". MTV ") == 2 and "on CT: no further lesion" in said
