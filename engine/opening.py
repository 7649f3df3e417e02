"""From wherever a study lies to an exam that is ready to read."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from pathlib import Path

from lesionlens.engine.imaging import Exam, Role, Study, Volume
from lesionlens.engine.imaging.loading import load_exam
from lesionlens.engine.imaging.registration import align
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.selection import pick_study
from lesionlens.engine.imaging.sources import StudySource
from lesionlens.engine.models.segmenter.gland import with_gland
from lesionlens.engine.progress import Progress, silent


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenExam(Exam):
    study: Study
    """What it was loaded from."""

    @classmethod
    def of(cls, exam: Exam, study: Study) -> "OpenExam":
        return cls(**{each.name: getattr(exam, each.name) for each in fields(Exam)}, study=study)


def open_study(
    source: Path | str | StudySource | Study,
    study: str | None = None,
    *,
    roles: Collection[Role] | None = None,
    gland: bool = True,
    progress: Progress = silent,
    on_preview: Callable[[Role, Volume], None] | None = None,
    previous: OpenExam | None = None,
) -> OpenExam:
    """Loaded and aligned, with a prostate's `gland` outlined.

    `study` is a UID or a patient's id, where the source holds several. The other
    options are those of `load_exam`.
    """
    found = source if isinstance(source, Study) else pick_study(scan(source, progress), study)
    before = (previous.study, previous) if previous else None
    exam = load_exam(found, progress, roles=roles, on_preview=on_preview, previous=before)
    # The network needs most memory, and so runs before registration's library is loaded.
    exam = with_gland(exam, progress) if gland else exam
    progress("Aligning the series", 0, 0)
    return OpenExam.of(align(exam), found)
