"""Writing a reader's package: their copy, the model and the de-identified images, in one zip."""

import re
import secrets
import shutil
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from lesionlens.engine.deidentification.copying import deidentified
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging import Study
from lesionlens.engine.imaging.loading import load_exam
from lesionlens.engine.imaging.scanning import scan
from lesionlens.engine.imaging.selection import pick_study
from lesionlens.engine.models import catalog
from lesionlens.engine.models.graph import graph_file
from lesionlens.engine.outputs import check_output
from lesionlens.engine.progress import Progress, silent
from lesionlens.engine.reader_study.copies import copy_for, gather
from lesionlens.engine.reader_study.file_kinds import COPY_NAME, is_package
from lesionlens.engine.reader_study.packages import IMAGES, MODELS
from lesionlens.engine.reader_study.plan import LockedModel, StudyPlan
from lesionlens.engine.reader_study.schedule import order_of
from lesionlens.engine.reader_study.sitting import model_for
from lesionlens.engine.reader_study.study import Case, Package, ReadersCase, ReaderStudy
from lesionlens.engine.reader_study.study_file import load_study, save
from lesionlens.engine.redaction import HIDDEN
from lesionlens.engine.scratch import ScratchFolder
from lesionlens.engine.writing import replacing

_INSTRUCTIONS = """\
This is your part of a reader study. Install LesionLens, and drop this zip on its window.
You can stop at any time, and go on by dropping the zip again.
When you have finished, choose "Save the file to send back", and send that file to the organiser.
The images are de-identified copies, for this study only. For research use only.
"""


@dataclass(frozen=True)
class Packed:
    reader: str
    cases: int
    remarks: tuple[str, ...]
    """For the organiser, with each case by its number in the study's list."""


def write_package(
    study_path: Path,
    reader: str,
    target: Path,
    progress: Progress = silent,
    *,
    keep_burnt_in: bool = False,
    overwrite: bool = False,
) -> Packed:
    """One case at a time, each checked against its source. The study's file is not changed."""
    study = gather(load_study(study_path), study_path)[0]
    copy = copy_for(study, _reader_named(study, reader))
    sources = [study_path, *(Path(study.images, case.path) for case in study.cases)]
    check_output(target, None, sources, overwrite=overwrite or is_package(target))
    by_key = {case.key: (number, case) for number, case in enumerate(study.cases, 1)}
    first, second = (tuple(case.key for case in order_of(copy, sitting)) for sitting in (1, 2))
    with ExitStack() as stack:
        rest = ScratchFolder()
        stack.callback(rest.remove)
        model = _write_model(study.plan, study_path, rest.path)
        archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(replacing(target)), "w"))
        packer = _Packer(archive, study, keep_burnt_in)
        cases = [
            packer.add(*by_key[case.key], case, _counting(progress, done, len(copy.cases)))
            for done, case in enumerate(copy.cases)
        ]
        packaged = {
            "images": str(rest.path.resolve() / IMAGES),
            "plan": study.plan.model_copy(update={**packer.wording, "model": model}),
            "cases": tuple(cases),
            "package": Package(token=secrets.token_hex(8), order=(first, second)),
        }
        save(copy.model_copy(update=packaged), rest.path / COPY_NAME)
        (rest.path / "README.txt").write_text(_INSTRUCTIONS, encoding="utf-8")
        _add_folder(archive, rest.path, "", silent)
    return Packed(copy.reader, len(cases), tuple(text for _, text in sorted(packer.remarks)))


class _Packer:
    def __init__(self, archive: zipfile.ZipFile, study: ReaderStudy, keep_burnt_in: bool) -> None:
        self._archive, self._study, self._keep_burnt_in = archive, study, keep_burnt_in
        self.wording = {"title": study.plan.title, "task": study.plan.task}
        self.remarks: list[tuple[int, str]] = []

    def add(self, number: int, case: Case, shown: ReadersCase, progress: Progress) -> ReadersCase:
        pseudonym = "case-" + re.sub(r"\W", "-", case.key, flags=re.ASCII)
        try:
            source = pick_study(scan(Path(self._study.images, case.path), progress), case.study_uid)
            _require_unchanged(case, source, progress)
            with deidentified(
                source,
                pseudonym,
                names=(case.name, *case.patient_ids),
                keep_burnt_in=self._keep_burnt_in,
                progress=progress,
            ) as made:
                _add_folder(self._archive, made.study.path, f"{IMAGES}/{pseudonym}/", progress)
        except InputError as error:
            raise type(error)(f"Case {number} cannot be packaged. {error}") from error
        self.remarks += [(number, f"Case {number}: {remark}") for remark in made.remarks]
        hide = made.stand_ins.without_names
        self.wording = {name: hide(text, HIDDEN) for name, text in self.wording.items()}
        clinical = {name: hide(text, HIDDEN) for name, text in shown.clinical.items()}
        return shown.model_copy(
            update={"path": pseudonym, "study_uid": made.study.uid, "clinical": clinical}
        )


def _reader_named(study: ReaderStudy, name: str) -> str:
    for reader in study.readers:
        if reader.casefold() == name.strip().casefold():
            return reader
    raise InputError(f"The study has no reader {name}. Choose from: {', '.join(study.readers)}.")


def _require_unchanged(case: Case, source: Study, progress: Progress) -> None:
    if case.fingerprint and load_exam(source, progress).reference.fingerprint != case.fingerprint:
        raise InputError("Its images are not those that the study was locked with.")


def _counting(progress: Progress, done: int, total: int) -> Progress:
    """Each step within a case can cancel, while the bar counts cases."""
    return lambda *_: progress("Packaging the cases", done, total)


def _write_model(plan: StudyPlan, study_path: Path, root: Path) -> LockedModel | None:
    """Only what runs it. A version-1 card is written anew, without its hashes of patients' ids."""
    if plan.model is None:
        return None
    model = model_for(plan, study_path)
    folder = root / MODELS / re.sub(r"[^\w-]", "_", plan.model.name)
    folder.mkdir(parents=True)
    shutil.copyfile(model.weights_path, folder / model.weights_path.name)
    if graph := graph_file(model):
        shutil.copyfile(graph, folder / catalog.GRAPH_FILE)
    if model.card.training.patients.hashes or model.card != catalog.read_card(model.folder):
        catalog.write_card(folder, model.card)
    else:
        shutil.copyfile(model.folder / catalog.CARD_FILE, folder / catalog.CARD_FILE)
    place, content_hash = (
        folder.relative_to(root).as_posix(),
        catalog.read_model(folder).content_hash,
    )
    return plan.model.model_copy(update={"folder": place, "content_hash": content_hash})


def _add_folder(archive: zipfile.ZipFile, folder: Path, prefix: str, progress: Progress) -> None:
    """Each entry has the zip format's earliest date, and nothing of its file but the content."""
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        progress("Packing", 0, 0)
        entry = zipfile.ZipInfo(prefix + path.relative_to(folder).as_posix())
        entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
        entry.file_size = path.stat().st_size
        with path.open("rb") as plain, archive.open(entry, "w") as packed:
            shutil.copyfileobj(plain, packed)
