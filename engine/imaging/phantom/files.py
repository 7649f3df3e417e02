"""A phantom's images as classic DICOM files, one for each slice."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, uid

from lesionlens.engine.imaging.geometry import Grid
from lesionlens.engine.imaging.study import PHANTOM_MAKER

DATE = "20240101"
SCAN_TIME = "110000"
WEIGHT_KG = 75.0

_SOP_CLASSES = {
    "MR": uid.MRImageStorage,
    "CT": uid.CTImageStorage,
    "PT": uid.PositronEmissionTomographyImageStorage,
}


class StudyFiles:
    """Writes the series of one study. Every UID follows from `identity`."""

    def __init__(self, folder: Path, *, patient_id: str, description: str, identity: str) -> None:
        self._folder = folder
        self._identity = identity
        self.study_uid = str(self._uid("study"))
        self._common: dict[str, object] = {
            "SpecificCharacterSet": "ISO_IR 192",
            "PatientName": "PHANTOM^",
            "PatientID": patient_id,
            "PatientBirthDate": "",
            "PatientSex": "M",
            "PatientAge": "065Y",
            "PatientSize": 1.78,
            "PatientWeight": WEIGHT_KG,
            "QualityControlSubject": "YES",
            "StudyInstanceUID": self.study_uid,
            "StudyID": "1",
            "StudyDescription": description,
            "StudyDate": DATE,
            "StudyTime": SCAN_TIME,
            "SeriesDate": DATE,
            "SeriesTime": SCAN_TIME,
            "AcquisitionDate": DATE,
            "AcquisitionTime": SCAN_TIME,
            "AccessionNumber": "",
            "ReferringPhysicianName": "",
            "Manufacturer": PHANTOM_MAKER,
            "FrameOfReferenceUID": self._uid("frame"),
            "PositionReferenceIndicator": "",
            "SamplesPerPixel": 1,
            "PhotometricInterpretation": "MONOCHROME2",
            "BitsAllocated": 16,
            "BitsStored": 16,
            "HighBit": 15,
            "PixelRepresentation": 0,
        }

    def write(
        self,
        modality: Literal["MR", "CT", "PT"],
        number: int,
        description: str,
        grid: Grid,
        volumes: Sequence[tuple[NDArray[np.floating], Mapping[str, object]]],
    ) -> None:
        """One series: each volume is its stored values on `grid`, with its tags by keyword."""
        folder = self._folder / f"{number:02d}"
        folder.mkdir(parents=True, exist_ok=True)
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        _set(image, self._common)
        image.Modality, image.SOPClassUID = modality, _SOP_CLASSES[modality]
        image.SeriesInstanceUID = self._uid(f"series {number}")
        image.SeriesNumber, image.SeriesDescription = number, description
        slices, image.Rows, image.Columns = grid.shape
        image.SliceThickness, *image.PixelSpacing = (round(mm, 6) for mm in grid.spacing_mm)
        image.ImageOrientationPatient = [*grid.axes[2], *grid.axes[1]]
        for volume, (values, tags) in enumerate(volumes):
            _set(image, tags)
            stored = np.clip(np.rint(values), 0, 65535).astype("<u2")
            for index, pixels in enumerate(stored):
                image.InstanceNumber = instance = volume * slices + index + 1
                image.SOPInstanceUID = self._uid(f"image {number} {instance}")
                image.ImagePositionPatient = grid.to_patient((index, 0, 0)).round(4).tolist()
                if modality == "PT":
                    image.ImageIndex = instance
                image.PixelData = pixels.tobytes()
                image.save_as(folder / f"{instance:04d}.dcm", enforce_file_format=True)

    def _uid(self, what: str) -> uid.UID:
        return uid.generate_uid(entropy_srcs=[self._identity, what])


def _set(image: Dataset, tags: Mapping[str, object]) -> None:
    for keyword, value in tags.items():
        setattr(image, keyword, value)
