import numpy as np

from tests.support.endurance import endure, write_visit


def test_2000_actions_over_50_openings(qtbot, figure, tmp_path):
    visits = [write_visit(tmp_path / kind, kind, small=False) for kind in ("prostate", "lung")]
    left = endure(visits, openings=50, actions=2000)
    assert (left.exams, left.widgets, left.threads) == (0, 0, 0)
    # The first openings import libraries, load models and build docks.
    settled = left.resident_mb[20:]
    slope = np.polyfit(range(len(settled)), settled, 1)[0]
    span = f"{min(settled):.0f} to {max(settled):.0f} MB; no exception, leaked thread or widget"
    figure("2,000 actions: growth over openings 21 to 50", slope, "MB each", at_most=1, beside=span)
