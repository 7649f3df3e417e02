"""The RTSTRUCT's volumes, as plastimatch fills its contours on the T2."""

import shutil
import subprocess
from dataclasses import replace

import pytest
import SimpleITK as sitk

from lesionlens import engine
from lesionlens.engine.exports.case import ExportedCase
from lesionlens.engine.exports.structure_set import make_structure_set
from lesionlens.engine.imaging.files.formats import write_volume
from lesionlens.engine.lesions.findings import Findings
from tests.support.targets import awkward_lesions


@pytest.mark.skipif(not shutil.which("plastimatch"), reason="plastimatch is absent")
def test_volumes(example, figure, tmp_path):
    folder, point_mm = example("prostate")
    exam = engine.open_study(folder)
    clicked = replace(engine.outline(exam, point_mm), name="clicked")
    lesions = (clicked, *awkward_lesions(exam.reference.grid))
    case = ExportedCase(study=exam.study, exam=exam, findings=Findings(lesions=lesions))
    make_structure_set(case)[0].save_as(tmp_path / "targets.dcm")
    write_volume(exam.reference, tmp_path / "t2.nii")
    command = "plastimatch convert --input targets.dcm --fixed t2.nii --output-prefix filled"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    for name, mask in {"Prostate": exam.gland, **{e.name: e.mask for e in lesions}}.items():
        filled = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "filled" / f"{name}.mha"))
        error = abs((filled > 0).sum() * exam.reference.grid.voxel_ml / mask.volume_ml - 1)
        beside = f"{mask.volume_ml:.3g} mL"
        figure(
            f"RTSTRUCT volume error: {name}", round(100 * error, 2), "%", at_most=5, beside=beside
        )
