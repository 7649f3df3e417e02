"""A NIfTI, NRRD or MetaImage file written anew as NIfTI: voxels, their place, and nothing else."""

from collections import defaultdict
from pathlib import Path

import nibabel
import numpy as np

from lesionlens.engine.imaging import Series, Study
from lesionlens.engine.imaging.contrast.runs import contrast_run
from lesionlens.engine.imaging.files.formats import read_arrays, read_layout
from lesionlens.engine.imaging.files.header import RAS_TO_LPS
from lesionlens.engine.imaging.study import Content, Stack

_ROLE_WORDS = {
    Content.T2: "t2", Content.DWI: "dwi", Content.ADC: "adc", Content.DYNAMIC: "dce",
    Content.CT: "ct", Content.PET: "pet",
}  # fmt: skip
_PLANE_WORDS = {"axial": "tra", "sagittal": "sag", "coronal": "cor"}


def write_series(study: Study, series: Series, folder: Path, pseudonym: str) -> None:
    """Its name is all that tells a file's role, so each kind of volume gets a file."""
    (path,) = series.files
    voxels, grid = read_arrays(path)
    kinds: dict[str, list[Stack]] = defaultdict(list)
    for stack in (stack for stack in series.stacks if stack.frames):
        role = "suv" if stack.unit == "SUVbw" else _ROLE_WORDS.get(stack.content, "image")
        role = "dce" if stack.ref in contrast_run(study) else role
        kinds[f"{role}_{_PLANE_WORDS[stack.plane]}"].append(stack)
    affine = np.eye(4)
    affine[:3] = RAS_TO_LPS[:, None] * np.column_stack([*grid.steps_mm[::-1], grid.origin_mm])
    for kind, stacks in kinds.items():
        name = f"{len(list(folder.glob('*.nii'))) + 1:02}_{kind}"
        data = voxels[[stack.frames[0].number for stack in stacks]]
        data = data[0] if len(stacks) == 1 else data
        image = nibabel.Nifti1Image(data.T, affine, dtype=data.dtype.newbyteorder("="))
        code = int(read_layout(path).is_placed)
        image.set_sform(affine, code)
        image.set_qform(affine, code)
        image.header.set_xyzt_units("mm")
        image.header["descrip"] = pseudonym
        nibabel.save(image, folder / f"{name}.nii")
        if stacks[0].b_value is not None:
            b_values = " ".join(f"{stack.b_value:g}" for stack in stacks)
            (folder / f"{name}.bval").write_text(b_values + "\n", encoding="ascii")
