"""The session's values as they may be shown while the patient's identity is hidden."""

from dataclasses import dataclass, replace
from functools import singledispatchmethod
from pathlib import Path
from typing import Any

from lesionlens.engine.doubts import Doubt
from lesionlens.engine.imaging import Exam, Role, Scan, Series, Study, Volume
from lesionlens.engine.imaging.identity import Identity, Patient
from lesionlens.engine.imaging.study import Skipped
from lesionlens.engine.redaction import HIDDEN, redacted
from lesionlens.viewer.session import Prior, Session


@dataclass(frozen=True)
class _StandIn(Patient):
    """It keeps a study's key, by which the real one is found again."""

    real_digest: str = ""

    @property
    def digest(self) -> str:
        return self.real_digest


class Veil:
    """The same value gives the same copy, for as long as the session holds it."""

    def __init__(self, session: Session, *, in_sitting: bool) -> None:
        self._session, self._in_sitting = session, in_sitting
        self._copies: dict[str, tuple[object, object]] = {}
        self._numbers: dict[tuple[str, str], int] = {}

    def published(self, name: str) -> Any:
        value = getattr(self._session, name)
        if name not in self._copies or self._copies[name][0] is not value:
            self._copies[name] = value, self._copy(value)
        return self._copies[name][1]

    def volume(self, volume: Volume, study: Study | None, role: Role | None = None) -> Volume:
        """A file that plays no role is labelled by its name."""
        label = "Image" if role == Role.IMAGE else redacted(volume.label, study)
        return replace(volume, label=label, notes=_doubts(volume.notes, study))

    @singledispatchmethod
    def _copy(self, value: object) -> Any:
        return tuple(map(self._copy, value)) if type(value) is tuple else value

    @_copy.register
    def _scan(self, scan: Scan) -> Scan:
        """In a sitting there is only the open case. A skipped file's reason can name another."""
        if self._in_sitting:
            return Scan(())
        unnamed = Skipped(Path(HIDDEN), "Hidden with the patient's identity")
        return Scan(self._copy(scan.studies), (unnamed,) * len(scan.skipped))

    @_copy.register
    def _study(self, study: Study) -> Study:
        patient, is_dicom = study.patient, any(series.is_dicom for series in study.series)
        number = self._numbers.setdefault((patient.id, patient.name), len(self._numbers) + 1)
        name = "This case" if self._in_sitting else f"Patient {number}"
        masks = () if self._in_sitting else study.masks
        return replace(
            study,
            patient=_StandIn(name="Phantom" if study.phantom else name, real_digest=patient.digest),
            date="",
            description=redacted(study.description, study) * (is_dicom and not self._in_sitting),
            series=tuple(_series(each, n, study) for n, each in enumerate(study.series, 1)),
            masks=tuple(replace(mask, description="Outlines") for mask in masks),
            warnings=_doubts(study.warnings, study),
        )

    @_copy.register
    def _prior(self, prior: Prior) -> Prior:
        return Prior(self._study(prior.study), self._exam(prior.exam, prior.study))

    @_copy.register
    def _exam(self, exam: Exam, study: Study | None = None) -> Exam:
        study = study or self._session.study
        plain = {name: getattr(exam, name) for name in Exam.__dataclass_fields__}
        return replace(
            Exam(**plain),
            volumes={role: self.volume(each, study, role) for role, each in exam.volumes.items()},
            missing={role: redacted(why, study) for role, why in exam.missing.items()},
            identity=Identity(),
        )

    @_copy.register(dict)
    def _previews(self, volumes: dict[Role, Volume]) -> dict[Role, Volume]:
        study = self._session.study
        return {role: self.volume(each, study, role) for role, each in volumes.items()}


def _series(series: Series, number: int, study: Study) -> Series:
    """A NIfTI or NRRD file is known by its name, which may be the patient's."""
    stacks = tuple(replace(each, notes=_doubts(each.notes, study)) for each in series.stacks)
    series = replace(series, stacks=stacks, warnings=_doubts(series.warnings, study))
    return (
        series if series.is_dicom else replace(series, number=None, description=f"Image {number}")
    )


def _doubts(doubts: tuple[Doubt, ...], study: Study | None) -> tuple[Doubt, ...]:
    return tuple(Doubt(doubt.code, redacted(doubt, study)) for doubt in doubts)
