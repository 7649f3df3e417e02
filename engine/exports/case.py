"""All that an export says, gathered once so that every format says the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from lesionlens.engine.doubts import Code, Doubt
from lesionlens.engine.errors import InputError
from lesionlens.engine.exports.header import Header, read_header
from lesionlens.engine.exports.place import image_of, outlined_on, place_of, reference_role
from lesionlens.engine.exports.signed import SignedContent
from lesionlens.engine.exports.viewing import Viewing
from lesionlens.engine.imaging import PET_ROLES, Exam, Mask, Role, Study, as_point
from lesionlens.engine.lesions.burden.twins import twin_id
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.gland_volume import GlandVolume, gland_volume
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Measurements, Summary, measure_findings
from lesionlens.engine.lesions.overall import index_lesion_id, rank
from lesionlens.engine.lesions.pirads import Category, category
from lesionlens.engine.lesions.sectors import with_suggestions
from lesionlens.engine.lesions.side import why_not_on
from lesionlens.engine.models.catalog import Model
from lesionlens.engine.models.classifier.card import ClassifierCard
from lesionlens.engine.models.classifier.prediction import Prediction
from lesionlens.engine.models.classifier.wording import seen_patient_notes
from lesionlens.engine.redaction import redacted
from lesionlens.engine.store.rows import unpack_mask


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
    other_places: tuple[str, ...]
    """The same place on a prostate's ADC and DWI."""
    on_pet: bool
    """Whether its size is that of its uptake, which is no anatomical diameter."""
    category: Category | None
    """None if the reader has not begun to score it."""
    is_index: bool
    twin_of: str
    """The PET lesion whose outline on CT it is, if any. That one has the SUV, MTV and TLG."""
    predictions: tuple[Prediction, ...]
    failures: tuple[str, ...]

    @property
    def sectors(self) -> tuple[str, ...]:
        return with_suggestions(self.lesion.pirads, self.measurements.location).sectors

    @property
    def sectors_are_suggested(self) -> bool:
        return not (self.lesion.pirads and self.lesion.pirads.sectors)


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
    viewing: Viewing = field(default_factory=Viewing)
    measured: Summary | None = None
    """Where the findings have been measured already."""

    @cached_property
    def signed(self) -> SignedContent | None:
        return SignedContent.of(self.findings.signature) if self.findings.signature else None

    def as_signed(self) -> "ExportedCase":
        """With all that its signature holds in place of what there is now. A draft is as it is."""
        if (signed := self.signed) is None:
            return self
        if not signed.was_made_on(self.study, self.exam):
            raise InputError(
                "This report was signed on images that are not all here. Open the study with all "
                "its series."
            )
        exam = replace(
            self.exam,
            volumes={role: self.exam.volumes[role] for role in signed.roles},
            alignment=signed.alignment,
            gland=unpack_mask(signed.gland),
            gland_source=signed.gland_source,
            gland_doubts=signed.gland_doubts,
        )
        return replace(
            self,
            exam=exam,
            findings=replace(signed.findings.unpacked(), signature=self.findings.signature),
            predictions={(id_, each.model): each for id_, each in signed.predictions},
            failures={(id_, model): why for id_, model, why in signed.failures},
            viewing=signed.viewing,
            measured=signed.summary,
        )

    @cached_property
    def header(self) -> Header:
        return read_header(self.study, reference_role(self.exam))

    @cached_property
    def gland(self) -> GlandVolume | None:
        return self.signed.gland_volume if self.signed else gland_volume(self.exam, self.findings)

    @cached_property
    def summary(self) -> Summary:
        kept = replace(self.findings, lesions=self.findings.kept)
        return self.measured or measure_findings(self.exam, kept)

    @cached_property
    def ranked(self) -> tuple[Entry, ...]:
        """The index lesion first, then by the reader's scores and the uptake: never by a model."""

        def weight(entry: Entry) -> tuple[float, ...]:
            suv = entry.measurements.values.get(Role.SUV)
            return entry.is_index, suv.max if suv else 0, *rank(entry.lesion, self.summary.lesions)

        return tuple(sorted(self.entries, key=weight, reverse=True))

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
        card = None if self.signed else self.card_of(prediction)
        return prediction.with_notes(seen_patient_notes(card, self.exam) if card else ())

    def _entry(self, number: int, lesion: Lesion, mask: Mask) -> Entry:
        measurements = self.summary.lesions[lesion.id]
        twin_of = next((each.name for each in self.findings.kept if twin_id(each) == lesion.id), "")
        if twin_of:
            values = {r: each for r, each in measurements.values.items() if r not in PET_ROLES}
            measurements = replace(measurements, values=values, mtv_ml=None, tlg=None)
        widest_mm = as_point(np.mean(measurements.diameter_ends_mm, axis=0))
        name, pathology = (self.censored(t, typed=True) for t in (lesion.name, lesion.pathology))
        scores, warnings = lesion.pirads, measurements.warnings
        if scores and (why := why_not_on(scores.side, lesion, self.exam)):
            scores = replace(scores, side=None, sectors=())
            warnings += (Doubt(Code.SIDE, why),)
        role = outlined_on(lesion, self.exam)
        diffusion = [each for each in (Role.ADC, Role.DWI) if each in self.exam.volumes]
        images = {r.upper(): image_of(widest_mm, self.study, self.exam, r) for r in diffusion}
        asked = lesion.id if self.findings.report.with_model else None
        return Entry(
            number=number,
            lesion=replace(lesion, name=name, pathology=pathology, pirads=scores),
            place=place_of(widest_mm, self.study, self.exam, role),
            other_places=tuple(f"{name} {image}" for name, image in images.items() if image),
            on_pet=role in PET_ROLES,
            mask=mask,
            measurements=replace(
                measurements, warnings=tuple(Doubt(w.code, self.censored(w)) for w in warnings)
            ),
            category=category(lesion.pirads, measurements.size_mm) if lesion.pirads else None,
            is_index=lesion.id == index_lesion_id(self.findings, self.summary.lesions),
            twin_of=self.censored(twin_of, typed=True),
            predictions=tuple(
                self._noted(each) for (id_, _), each in self.predictions.items() if id_ == asked
            ),
            failures=tuple(
                f"{model} gave no result. {self.censored(why)}"
                for (id_, model), why in self.failures.items()
                if id_ == asked
            ),
        )


@dataclass(frozen=True)
class Exported:
    files: tuple[Path, ...]
    """The PDF is the first."""
    notes: tuple[str, ...]
    """What was left out or changed, and why."""
