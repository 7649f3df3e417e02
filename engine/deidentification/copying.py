"""One study, de-identified and then checked against its source."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from lesionlens.engine.deidentification import dicom, image_files, screening
from lesionlens.engine.deidentification.comparison import differences
from lesionlens.engine.deidentification.stand_ins import StandIns
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Series, Study
from lesionlens.engine.imaging.contrast.runs import contrast_run
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.selection import pick_study
from lesionlens.engine.imaging.sources import Listing, list_folder
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.scratch import ScratchFolder

_BURNT_IN = "its header says that text is burnt into it"


class BurntInTextError(InputError):
    """A study cannot be read without a series that has text in its pixels."""


@dataclass(frozen=True)
class Deidentified:
    study: Study
    """The copy. Its `path` is the folder that holds its files and no others."""
    remarks: tuple[str, ...]
    """On series that were left out or should be looked at. They name the source's series."""
    stand_ins: StandIns


@contextmanager
def deidentified(
    study: Study,
    pseudonym: str,
    *,
    names: Iterable[str] = (),
    keep_burnt_in: bool = False,
    progress: Progress = silent,
) -> Iterator[Deidentified]:
    """A copy in a temporary folder, or a refusal if it would not read as the source does.

    `names` are what else the patient is known by. With `keep_burnt_in`, somebody has looked at
    the series that a reading needs, and found the text in them harmless.
    """
    stand_ins, needed = StandIns(study, pseudonym, names), screening.needed_series(study)
    kept, remarks = _screened(study, needed, keep_burnt_in=keep_burnt_in)
    withheld = [each.title for each in study.series if each.uid in needed and each not in kept]
    # A cleaned description can let a spare series take a role. The spare ones then stay behind.
    spare = [each for each in kept if each.uid not in needed]
    attempts = [kept] + [[each for each in kept if each.uid in needed]] * bool(spare)
    for series in attempts:
        with ExitStack() as stack:
            folder = ScratchFolder()
            stack.callback(folder.remove)
            copy = _written(study, series, folder, stand_ins, progress)
            uids = {each.uid for each in series}
            fault = next(differences(study, copy, uids, progress), "") if copy else "it is empty"
            if copy and not fault:
                remarks += [
                    f"Series {each.title} is left out: the copy would have mistaken its role."
                    for each in spare
                    if each.uid not in uids
                ]
                yield Deidentified(copy, tuple(remarks), stand_ins)
                return
    if withheld:
        raise BurntInTextError(f"Series {withheld[0]} is needed for reading, but {_BURNT_IN}.")
    raise InputError(f"Its de-identified copy would not read the same: {fault}.")


def _screened(
    study: Study, needed: set[str], *, keep_burnt_in: bool
) -> tuple[list[Series], list[str]]:
    kept, remarks = [], []
    for series in study.series:
        has_text, is_needed = screening.has_burnt_in_text(series), series.uid in needed
        doubt = _BURNT_IN if has_text else screening.why_picture(series)
        is_suspect = screening.is_named_for_findings if is_needed else screening.may_be_annotation
        if not doubt and is_suspect(series):
            doubt = "it may be an annotation"
        if not doubt or (is_needed and (keep_burnt_in or not has_text)):
            kept.append(series)
            remarks += [f"Look at series {series.title} before you send it: {doubt}."] * bool(doubt)
        else:
            remarks.append(f"Series {series.title} is left out: {doubt}.")
    return kept, remarks


def _written(
    study: Study,
    series: Sequence[Series],
    folder: ScratchFolder,
    stand_ins: StandIns,
    progress: Progress,
) -> Study | None:
    # Files of contrast phases have only their names to be ordered by.
    phases = {ref.series_uid: place for place, ref in enumerate(contrast_run(study), 1)}
    for number, each in enumerate(sorted(series, key=lambda one: phases.get(one.uid, 0)), 1):
        if each.is_dicom:
            dicom.write_series(study, each, folder.path / str(number), stand_ins, progress)
        else:
            progress("De-identifying", number - 1, len(series))
            image_files.write_series(study, each, folder.path, stand_ins.pseudonym)
    return pick_study(scan(_Draft(folder), progress)) if series else None


@dataclass(frozen=True)
class _Draft:
    """A source whose scan is not cached."""

    folder: ScratchFolder

    @property
    def path(self) -> Path:
        return self.folder.path

    def fetch(self, progress: Progress) -> Listing:
        return Listing(list_folder(self.path, progress).files, [], self.folder)
