"""What a signature holds: the words, numbers and outlines as they were, and which images.

No later role, alignment, model or release can then change a signed report. It is part of the saved
work, so a field may be added with a default, and none removed.
"""

from typing import Self

import numpy as np
from pydantic import BaseModel

from lesionlens.engine.doubts import Doubt
from lesionlens.engine.errors import SaveError
from lesionlens.engine.exports.document import Document
from lesionlens.engine.exports.viewing import Viewing
from lesionlens.engine.imaging import Exam, Role, Study, VolumeRef
from lesionlens.engine.imaging.exam import Alignment, GlandSource
from lesionlens.engine.imaging.pet.header import SuvSettings
from lesionlens.engine.lesions.gland_volume import GlandVolume
from lesionlens.engine.lesions.measurements import Summary
from lesionlens.engine.lesions.report import Signature
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.store.rows import PackedFindings, PackedMask


class SignedContent(BaseModel, frozen=True, defer_build=True):
    document: Document
    anonymous: Document
    """The same with the patient's identity hidden."""
    findings: PackedFindings
    summary: Summary
    predictions: tuple[tuple[str, Prediction], ...]
    """Each with its lesion's id."""
    failures: tuple[tuple[str, str, str], ...]
    """A lesion's id, a model's name, and why that gave no result."""
    gland: PackedMask | None
    gland_source: GlandSource | None
    gland_doubts: tuple[Doubt, ...]
    gland_volume: GlandVolume | None
    roles: dict[Role, VolumeRef]
    """Those that an export shows or refers to."""
    suv: SuvSettings
    moved: tuple[Role, ...]
    rigid: list[list[float]] | None
    viewing: Viewing

    @classmethod
    def of(cls, signature: Signature) -> Self:
        try:
            return cls.model_validate_json(signature.content)
        except ValueError:
            # The cause quotes the report, which would carry patient data into a log.
            raise SaveError("The signed report is damaged. Restore the saved work.") from None

    @property
    def alignment(self) -> Alignment | None:
        """For the pictures: how far it moved the images is already among the words."""
        return Alignment(self.moved, np.array(self.rigid), 0.0, 0.0) if self.rigid else None

    def was_made_on(self, study: Study, exam: Exam) -> bool:
        loaded = {role: ref for role, ref in study.roles.items() if role in exam.volumes}
        return self.roles.items() <= loaded.items() and self.suv == study.choices.suv
