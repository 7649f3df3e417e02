"""Timing, curves and registration, on drawn phases, the phantom and ProstateX-0015."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from lesionlens.engine.imaging import Grid, Mask
from lesionlens.engine.imaging.contrast.enhancement import Region, Timing, curve_of, timing_of
from lesionlens.engine.imaging.contrast.loading import load_phases
from lesionlens.engine.imaging.contrast.phases import Phases
from lesionlens.engine.imaging.contrast.registration import register_phases
from lesionlens.engine.imaging.entries import entries_of
from lesionlens.engine.imaging.files.formats import read_volume
from lesionlens.engine.imaging.loading import open_exam
from tests.support.contrast import real_study

GRID = Grid((3, 4, 5), (4.0, 2.0, 2.0))
EVERYWHERE = Region.around(GRID.centre_mm, 50, GRID)


def drawn(signal, step_s=None):
    data = np.multiply.outer(np.float32(signal), np.ones(GRID.shape, np.float32))
    return Phases(data, GRID, (), step_s and tuple(step_s * n for n in range(len(signal))))


@pytest.mark.parametrize(
    ("signal", "step_s", "baseline", "early"),
    [
        ([100, 100, 100, 100, 120, 160, 190, 200, 195], 7, 3, 5),
        ([100, 118, 100, 100, 100, 130, 200, 200], 7, 4, 6),  # a noisy phase before the contrast
        ([130, 100, 100, 100, 180, 200], 7, 3, 4),  # the first is not in a steady state
        ([100, 100, 150, 180, 200, 230, 260, 290, 320, 350], 30, 1, 2),  # it never stops rising
        ([100, 250, 230], None, 1, 1),
    ],
)
def test_the_early_phase_is_half_way_up_the_wash_in(signal, step_s, baseline, early):
    timing = timing_of(drawn(signal, step_s), EVERYWHERE)
    assert (timing.baseline, timing.early, timing.doubts) == (baseline, early, ())


@pytest.mark.parametrize("signal", [[100, 104, 98, 103], [200, 190, 170], [0, 0]])
def test_a_gland_that_does_not_enhance_is_said_not_to(signal):
    assert "hardly enhances" in timing_of(drawn(signal), EVERYWHERE).doubts[0]


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=12), st.sampled_from([None, 3, 90]))
def test_any_signal_has_a_baseline_before_its_early_phase(signal, step_s):
    timing = timing_of(drawn(signal, step_s), EVERYWHERE)
    assert 1 <= timing.baseline <= max(timing.early, 1)
    assert timing.early < len(signal)


def test_a_curve_weighs_each_voxel_by_the_outlines_share_of_it():
    phases = drawn([100, 100, 100])
    phases.data[2, 1, 1, 1:3] = 500, 100
    fine = Grid((1, 1, 4), (1.0, 1.0, 0.5), (1.75, 2.0, 4.0))  # three in one voxel, one in the next
    lesion = Region.of(Mask(np.ones(fine.shape, bool), fine), GRID)
    assert curve_of(phases, lesion, Timing(2, 2)).enhancement == pytest.approx([0, 0, 3])
    rest = curve_of(phases, EVERYWHERE.without([lesion]), Timing(2, 2))
    assert rest.enhancement == pytest.approx([0, 0, 0])


def test_a_curve_is_only_of_what_every_phase_shows():
    phases = drawn([100, 200])
    phases.data[0, 0], phases.data[1, 0] = 900, np.nan
    taller = replace(GRID, shape=(4, 4, 5))
    curve = curve_of(
        phases, Region.of(Mask(np.ones(taller.shape, bool), taller), GRID), Timing(1, 1)
    )
    assert (*curve.enhancement, curve.covered) == pytest.approx((0, 1, 0.5))
    assert curve_of(phases, Region.around((99, 0, 0), 3, GRID), Timing(1, 1)) is None
    assert curve_of(drawn([0, 50]), EVERYWHERE, Timing(1, 1)) is None


@pytest.fixture(scope="module")
def real(shared, tmp_path_factory):
    study, exam = open_exam(real_study(shared, tmp_path_factory.mktemp("real")))
    return study, exam.reference, register_phases(load_phases(study), exam.reference)


def mask_at(path):
    volume = read_volume(path)
    return Mask(volume.data > 0, volume.grid)


def motion(centre_mm, shift_mm, degrees):
    rigid = np.eye(4)
    rigid[:3, :3] = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    rigid[:3, 3] = np.add(centre_mm, shift_mm) - rigid[:3, :3] @ centre_mm
    return rigid


def test_the_real_cancer_enhances_ahead_of_its_gland(real, shared):
    study, _, phases = real
    *_, entry = entries = list(entries_of(study))
    assert (len(entries), entry.numbers, entry.extent) == (8, "10–54", "45 phases over 149 s")
    assert (phases.alignment.accepted, phases.notes, max(phases.moved_mm)) == (True, (), 0)
    phases = phases.aligned()
    gland, lesion = (
        Region.of(mask_at(shared / "prostate" / name), phases.grid)
        for name in ("anatomy/ProstateX-0015_gland.nii.gz", "masks/ProstateX-0015-lesion.nii.gz")
    )
    timing = timing_of(phases, gland)
    # The femoral arteries light up in the ninth phase.
    arrival = int(np.argmax(np.percentile(phases.data - phases.data[0], 99.9, (1, 2, 3)) > 200))
    assert timing.baseline == arrival == 8
    assert 5 < phases.times_s[timing.early] - phases.times_s[arrival] < 15
    own, rest = (curve_of(phases, each, timing) for each in (lesion, gland.without([lesion])))
    assert own.enhancement[timing.early] > rest.enhancement[timing.early] + 0.1


def test_a_run_that_lies_elsewhere_is_brought_to_the_same_place(real):
    _, t2, phases = real
    elsewhere = phases.grid.moved(motion(t2.grid.centre_mm, (4, -3, 2), 3))
    again = register_phases(
        replace(phases, data=phases.data[:14], grid=elsewhere, times_s=None), t2
    )
    middle = phases.aligned().grid.to_index(t2.grid.centre_mm)
    assert again.aligned().grid.to_patient(middle) == pytest.approx(t2.grid.centre_mm, abs=0.7)


def test_motion_between_phases_is_undone_and_told(real):
    _, t2, phases = real
    still = replace(phases, data=phases.data[::5], times_s=None)
    data, rigid = still.data.copy(), motion(t2.grid.centre_mm, (2, -4, 1), 2)
    for n in (5, 6, 7):
        data[n] = still.volume(n).moved(rigid).resampled(still.grid).data
    undone = register_phases(replace(still, data=data), None)
    assert undone.moved_mm == pytest.approx([0] * 5 + [4.6] * 3 + [0], abs=0.5)
    assert "moved up to" in undone.notes[0]
    box = (6, *still.grid.box_around(t2.grid.centre_mm, 20))
    before, after = (np.abs(each[box] - still.data[box]).mean() for each in (data, undone.data))
    assert after < before / 2


def test_what_cannot_be_registered_stays_and_says_so(real):
    _, t2, phases = real
    data = phases.data[:3].copy()
    data[2] = np.random.default_rng(0).random(phases.grid.shape)
    found = register_phases(replace(phases, data=data, times_s=None), replace(t2, data=t2.data * 0))
    assert "Phase 3 could not be laid" in found.notes[0]
    assert not found.alignment.accepted
    assert (found.aligned().grid, found.data is data) == (phases.grid, True)
