"""Contrast runs as scanners store them. Phase n holds the anatomy plus 100 n."""

import shutil

from tests.support import dicom


def phase(n, number, description, *, seconds=None, **tags):
    seconds = 7 * n if seconds is None else seconds
    return dicom.series(
        lambda position_mm: dicom.anatomy(position_mm) + 100 * n,
        number=number,
        SeriesDescription=description,
        AcquisitionTime=f"11{seconds // 60:02d}{seconds % 60:02d}",
        **tags,
    )


def a_series_each(count=4, name="t1_twist_dyn_TT={}s", **tags):
    return [image for n in range(count) for image in phase(n, 10 + n, name.format(7.5 * n), **tags)]


def real_study(shared, folder):
    """ProstateX-0015 with its 45 phases beside it."""
    for name in ("ProstateX-0015", "ProstateX-0015-dce"):
        shutil.copytree(shared / "prostate" / name, folder / name, copy_function=shutil.copyfile)
    return folder
