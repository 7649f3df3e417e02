"""All that an export says, gathered once so that every format says the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.exports.place import outlined_on, place_of
from lesionlens.engine.imaging import PET_ROLES, Exam, Mask, Study, as_point
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.gland_volume import GlandVolume, gland_volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Measurements, Summary, measure_findings
from lesionlens.engine.lesions.pirads import Category, category
from lesionlens.engine.lesions.side import why_not_on
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.models.classifier.wording import seen_patient_notes
from lesionlens.engine.redaction import redacted


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    """One lesion as it is reported."""

    number: int
    """From 1. It is also the number of its segment and of its mask file."""
    lesion: Lesion
    mask: Mask
    measurements: Measurements
    place: str
    """The image on which it is widest."""
    on_pet: bool
    """Whether its size is that of its uptake, which is no anatomical diameter."""
    category: Category | None
    """None if the reader has not begun to score it."""
    is_index: bool
    predictions: tuple[Prediction, ...]
    failures: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class ExportedCase:
    study: Study
    exam: Exam
    """With the alignment under which the lesions were outlined."""
    findings: Findings
    """A provisional lesion and an overlay are no findings, and are left out."""
    predictions: Mapping[tuple[str, str], Prediction] = field(default_factory=dict)
    """By (lesion id, model name)."""
    failures: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """Likewise: why a model gave no result."""
    models: Sequence[Model] = ()
    """Where the predictions' cards are looked for."""
    hide_identity: bool = False

    @cached_property
    def gland(self) -> GlandVolume | None:
        return gland_volume(self.exam, self.findings)

    @cached_property
    def summary(self) -> Summary:
        return measure_findings(self.exam, replace(self.findings, lesions=self.findings.kept))

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        outlined = [(lesion, lesion.mask) for lesion in self.findings.kept if lesion.mask]
        return tuple(self._entry(number, *each) for number, each in enumerate(outlined, start=1))

    def card_of(self, prediction: Prediction) -> ClassifierCard | None:
        """The card of the very model that made a prediction, if that is still installed."""
        cards = (model.card for model in self.models if model.content_hash == prediction.model_hash)
        return next(cards, None)

    def censored(self, text: str, *, typed: bool = False) -> str:
        """The text, less all that could tell who the patient is if the identity is hidden."""
        return redacted(text, self.study, typed=typed) if self.hide_identity else text

    def _noted(self, prediction: Prediction) -> Prediction:
        """A saved result may be older than the caution that the model knows its patient."""
        card = self.card_of(prediction)
        return prediction.with_notes(seen_patient_notes(card, self.exam) if card else ())

    def _entry(self, number: int, lesion: Lesion, mask: Mask) -> Entry:
        measurements = self.summary.lesions[lesion.id]
        widest_mm = as_point(np.mean(measurements.diameter_ends_mm, axis=0))
        name, pathology = (self.censored(t, typed=True) for t in (lesion.name, lesion.pathology))
        scores, warnings = lesion.pirads, measurements.warnings
        if scores and (why := why_not_on(scores.side, lesion, self.exam)):
            scores, warnings = replace(scores, side=None), (*warnings, Doubt(Code.SIDE, why))
        role = outlined_on(lesion, self.exam)
        return Entry(
            number=number,
            lesion=replace(lesion, name=name, pathology=pathology, pirads=scores),
            place=place_of(widest_mm, self.study, self.exam, role),
            on_pet=role in PET_ROLES,
            mask=mask,
            measurements=replace(
                measurements, warnings=tuple(Doubt(w.code, self.censored(w)) for w in warnings)
            ),
            category=category(lesion.pirads, measurements.size_mm) if lesion.pirads else None,
            is_index=lesion.id == self.findings.index_lesion_id,
            predictions=tuple(
                self._noted(each) for (id_, _), each in self.predictions.items() if id_ == lesion.id
            ),
            failures=tuple(
                f"{model} gave no result. {self.censored(why)}"
                for (id_, model), why in self.failures.items()
                if id_ == lesion.id
            ),
        )


@dataclass(frozen=True)
class Exported:
    files: tuple[Path, ...]
    """The PDF is the first."""
    notes: tuple[str, ...]
    """What was left out or changed, and why."""
