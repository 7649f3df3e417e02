from tests.support.endurance import endure, write_visit
from tests.support.errands import SIGNS


def test_a_restless_user_breaks_and_leaks_nothing(qtbot, tmp_path):
    """The short form. `make bench` runs the long one, and reports the memory."""
    visits = [write_visit(tmp_path / kind, kind, small=True) for kind in ("prostate", "lung")]
    left = endure(visits, openings=4, actions=160)
    assert left.reached == {*SIGNS, "prostate", "lung"}
    assert (left.exams, left.widgets, left.threads) == (0, 0, 0)
