"""One open study and its results. It knows no widget, and nothing of who is looking."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import EllipsisType

from lesionlens.engine.imaging import (
    Choices,
    Exam,
    Mask,
    Point,
    Role,
    Scan,
    Study,
    Volume,
    VolumeRef,
)
from lesionlens.engine.lesions.findings import Findings
from lesionlens.engine.lesions.lesion import Lesion
from lesionlens.engine.lesions.measurements import Measurements, Summary
from lesionlens.engine.models.classifier.prediction import Extras, Prediction
from lesionlens.viewer.history import History


@dataclass(frozen=True, eq=False)
class Prior:
    study: Study
    exam: Exam


@dataclass(frozen=True, eq=False)
class Result:
    """What one model says of one lesion. With neither prediction nor error, it is on its way."""

    prediction: Prediction | None = None
    extras: Extras | None = None
    """The slower explanations and checks, which arrive after the prediction."""
    error: str = ""
    checking: bool = False
    """Whether the extras are on their way."""


@dataclass(frozen=True)
class Basis:
    """All that a number of one lesion depends on. A number is found only by its basis."""

    revision: int
    lesion_id: str
    point_mm: Point
    mask: Mask | EllipsisType | None
    """… where any will do."""
    model: str = ""
    """Its name. A result holds its hash."""
    gland: Mask | None = None
    """For measurements. A saved result outlasts the gland's arrival, since it was made with it."""


@dataclass(eq=False)
class Session:
    scan: Scan | None = None
    study: Study | None = None
    previews: Mapping[Role, Volume] = field(default_factory=dict)
    exam: Exam | None = None
    prior: Prior | None = None
    inspected: tuple[Study, VolumeRef] | None = None
    history: History[Findings] = field(default_factory=lambda: History(Findings()))
    revision: int = 0
    """Of the exam. It counts up whenever the images' values or places may have changed."""
    revision_choices: Choices = field(default_factory=Choices)
    """Those that it stands for. Newer ones take seconds to reach the images."""
    _results: dict[Basis, Result] = field(default_factory=dict)
    _measurements: dict[Basis, Measurements] = field(default_factory=dict)
    _summary: tuple[object, Summary] | None = None

    @property
    def findings(self) -> Findings:
        return self.history.current

    def revise(self, choices: Choices) -> None:
        self.revision, self.revision_choices = self.revision + 1, choices

    def basis(self, lesion: Lesion, model: str = "", *, with_mask: bool = True) -> Basis:
        mask = lesion.mask if with_mask else ...
        gland = self.exam.gland if self.exam and not model else None
        return Basis(self.revision, lesion.id, lesion.point_mm, mask, model, gland)

    @property
    def results(self) -> dict[tuple[str, str], Result]:
        """By (lesion id, model name)."""
        return {(key.lesion_id, key.model): each for key, each in self._results.items()}

    @property
    def measurements(self) -> dict[str, Measurements]:
        return {key.lesion_id: each for key, each in self._measurements.items()}

    @property
    def summary(self) -> Summary | None:
        return self._summary[1] if self._summary else None

    @property
    def summary_basis(self) -> object:
        outlines = [(self.basis(each), each.is_kept) for each in self.findings.lesions]
        return self.revision, outlines, self.findings.spheres

    def keep_results(self, results: Mapping[Basis, Result]) -> None:
        replaced = {(key.lesion_id, key.model) for key in results}
        old = self._results.items()
        self._results = {k: v for k, v in old if (k.lesion_id, k.model) not in replaced}
        self._results.update(results)

    def keep_measurements(self, measured: Mapping[Basis, Measurements]) -> None:
        self._measurements.update(measured)

    def keep_summary(self, basis: object, summary: Summary) -> None:
        self._summary = basis, summary

    def drop_stale(self) -> None:
        """Forget every number whose basis is no longer that of a lesion."""
        self._results = {k: v for k, v in self._results.items() if self._holds(k)}
        self._measurements = {k: v for k, v in self._measurements.items() if self._holds(k)}
        if self._summary and self._summary[0] != self.summary_basis:
            self._summary = None

    def _holds(self, key: Basis) -> bool:
        lesion = self.findings.lesion(key.lesion_id)
        return bool(lesion and key == self.basis(lesion, key.model, with_mask=key.mask is not ...))
