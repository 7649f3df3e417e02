"""From a source to a patch set, with an account of all that was left out or decided."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lesionlens.engine.cohorts.about import About
from lesionlens.engine.cohorts.cautions import cautions
from lesionlens.engine.cohorts.cohort import Cause, Row, Unusable
from lesionlens.engine.cohorts.credits import collections_of
from lesionlens.engine.cohorts.labels import (
    SIGNIFICANCE,
    Labelling,
    Task,
    is_graded,
    read_labels,
    task_of,
)
from lesionlens.engine.cohorts.patch_cache import Cut, cut_rows
from lesionlens.engine.cohorts.patch_file import read_patch_file
from lesionlens.engine.cohorts.patch_set import UNLABELLED, PatchSet
from lesionlens.engine.cohorts.plain_features import (
    clinical_features,
    image_features,
    radiomic_features,
)
from lesionlens.engine.cohorts.plan import Check, CohortOptions, Prepared
from lesionlens.engine.cohorts.presets import CUSTOM, preset_for
from lesionlens.engine.cohorts.recipes import lacks_pet, limited, suitable_recipe
from lesionlens.engine.cohorts.source import borrowed_rows, read_rows
from lesionlens.engine.errors import InputError
from lesionlens.engine.imaging.identity import id_key
from lesionlens.engine.models.classifier.recipe import PROSTATEX, PatchRecipe
from lesionlens.engine.progress import Progress, silent

_TRAINED_ON = "The model trained on this patient."
_NO_PET = "No PET was found, so the model reads CT alone. --recipe {} insists on PET."


def prepare(options: CohortOptions, progress: Progress = silent) -> Prepared:
    """Read the cohort and cut its patches. A row that fails stops no other."""
    rows, labelling, recipe, cuts = _cut(options, progress)
    cuts = _without_seen(rows, cuts, options)
    unusable = tuple(
        Unusable(row.place, row.patient, cut, _cause(row, cut, labelling), row.borrowed)
        for row, cut in zip(rows, cuts, strict=True)
        if isinstance(cut, str)
    )
    kept = [row for row, cut in zip(rows, cuts, strict=True) if isinstance(cut, Cut)]
    made = [cut for cut in cuts if isinstance(cut, Cut)]
    if not kept:
        raise InputError("\n".join(["No row of the cohort can be used.", *map(str, unusable[:10])]))
    patients = _patients_of(kept, made)
    patches = np.stack([cut.patch for cut in made])
    columns = {name: tuple(row.columns.get(name, "") for row in kept) for name in kept[0].columns}
    notes = [labelling.note, *cautions(kept, made, recipe)]
    if not options.recipe and recipe == options.preset.recipe_without_pet:
        notes.append(_NO_PET.format(options.preset.recipe and options.preset.recipe.name))
    labels = np.array([labelling.indices[row.label] for row in kept], dtype=np.int64)
    clinical, radiomics = clinical_features(options, columns), None
    if options.radiomics and not options.source.is_patches:
        radiomics = radiomic_features(kept, np.flatnonzero(labels != UNLABELLED).tolist(), progress)
    patch_set = PatchSet(
        patches=patches,
        patients=patients,
        labels=labels,
        classes=labelling.task.classes,
        recipe=recipe,
        borrowed=sum(row.borrowed for row in kept),
        fingerprints=tuple(cut.fingerprint for cut in made),
        other_ids=_other_ids(kept, made, patients),
        about=_about(options, labelling.task, patients, made),
        baselines=dict(image_features(recipe, made)),
        clinical=clinical,
        radiomics=radiomics,
        measures={
            "Volume (mL)": np.array([cut.volume_ml for cut in made]),
            "SUVmax": np.array([cut.suv_max for cut in made]),
        },
        columns=columns,
        subgroups=_subgroups(labelling, kept),
        variants=_clicked(kept, patches, recipe, notes, progress) if options.one_click else {},
    )
    check = Check.of(patch_set, unusable, tuple(filter(None, notes)))
    doubted = np.array([bool(cut.doubts) for cut in made])
    has_patients = not all(cut.phantom for cut in made)
    return Prepared(patch_set, check, tuple(kept), doubted, has_patients=has_patients)


def _cause(row: Row, reason: str, labelling: Labelling) -> Cause:
    if reason is _TRAINED_ON:
        return "trained on"
    return "label" if row.label in labelling.refusals else "images"


def _cut(
    options: CohortOptions, progress: Progress
) -> tuple[Sequence[Row], Labelling, PatchRecipe, Sequence[Cut | str]]:
    if options.classes and (options.positive or options.preset.task):
        raise InputError("--classes names the task by itself: leave out --positive and --preset.")
    recipe = options.recipe or options.preset.recipe
    task = task_of(options.classes) if options.classes else options.preset.task
    if options.source.path and options.source.is_patches:
        if options.pretrain_on:
            raise InputError("--pretrain-on needs a cohort of images, not a file of patches.")
        recipe, task = limited(recipe or PROSTATEX, options.channels), task or SIGNIFICANCE
        rows, cuts = read_patch_file(options.source.path, task, recipe)
        labelling = read_labels([row.label for row in rows], task, positive=options.positive)
        rows = _screened(rows, labelling, options)
        return rows, labelling, recipe, [r.problem or c for r, c in zip(rows, cuts, strict=True)]
    rows = read_rows(options.source, options.preset.label_headers, progress)
    rows += borrowed_rows(options.pretrain_on)
    labelling = read_labels([row.label for row in rows], task, positive=options.positive)
    rows = _screened(rows, labelling, options)
    own = [row for row in rows if not row.borrowed]
    if not options.recipe and options.preset.recipe_without_pet and lacks_pet(own, progress):
        recipe = options.preset.recipe_without_pet
    recipe = limited(recipe or suitable_recipe(own, progress), options.channels)
    return rows, labelling, recipe, cut_rows(rows, recipe, progress)


def _screened(rows: Sequence[Row], labelling: Labelling, options: CohortOptions) -> tuple[Row, ...]:
    """The rows, with the problems that their labels and their ids show before any image is read."""
    seen = {row.patient for row in rows if options.seen and options.seen.includes(row.patient)}
    _refuse_seen(seen, options)

    def problem(row: Row) -> str:
        if row.patient in seen:
            return _TRAINED_ON
        return row.problem or labelling.refusals.get(row.label, "")

    return tuple(replace(row, problem=problem(row)) for row in rows)


def _without_seen(
    rows: Sequence[Row], cuts: Sequence[Cut | str], options: CohortOptions
) -> Sequence[Cut | str]:
    """Under another id, a patient is still known by their images, and by the id in those."""
    seen = {
        row.patient
        for row, cut in zip(rows, cuts, strict=True)
        if options.seen and isinstance(cut, Cut)
        if options.seen.has_seen(cut.fingerprint) or options.seen.includes(cut.header_id)
    }
    _refuse_seen(seen, options)
    keys = set(map(id_key, seen))
    return [
        _TRAINED_ON if id_key(r.patient) in keys else c for r, c in zip(rows, cuts, strict=True)
    ]


def _refuse_seen(seen: set[str], options: CohortOptions) -> None:
    if seen and not options.skip_seen:
        raise InputError(
            f"The model trained on {len(seen)} of this cohort's patients "
            f"({', '.join(sorted(seen)[:5])}{', …' if len(seen) > 5 else ''}), so its figures "
            "would be flattered. Remove them, or leave them out with --skip-trained."
        )


def _patients_of(rows: Sequence[Row], cuts: Sequence[Cut]) -> tuple[str, ...]:
    """Each row's patient. Rows that share an id or images are one patient's, named as the first.

    Folds are split by patient, so no patient may count as two.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = []
    for keys in ([id_key(row.patient) for row in rows], [cut.fingerprint for cut in cuts]):
        first: dict[str, int] = {}
        links += [(number, first.setdefault(key, number)) for number, key in enumerate(keys)]
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), (len(rows), len(rows)))
    _, groups = connected_components(graph, directed=False)
    names: dict[int, str] = {}
    return tuple(names.setdefault(n, row.patient) for n, row in zip(groups, rows, strict=True))


def _other_ids(rows: Sequence[Row], cuts: Sequence[Cut], ids: Sequence[str]) -> tuple[str, ...]:
    """Those in the table and the images, less any that an anonymiser gave to several patients."""
    pairs = {(cut.header_id, patient) for cut, patient in zip(cuts, ids, strict=True)}
    counts = Counter(header_id for header_id, _ in pairs)
    in_images = {header_id for header_id, count in counts.items() if header_id and count == 1}
    return tuple(sorted((in_images | {row.patient for row in rows}) - set(ids)))


def _about(
    options: CohortOptions, task: Task, patients: Sequence[str], cuts: Sequence[Cut]
) -> About:
    # Words for a task that only the labels suggested are safe where those are Gleason grades.
    suggested = options.preset is CUSTOM and task.positive_group is not None
    about = (preset_for(task) if suggested else options.preset).about
    if any(cut.phantom for cut in cuts):
        about = about.model_copy(update={"origin": "phantom", "data": "Generated phantoms."})
    elif public := collections_of(patients):
        names = " and ".join(collection.name for collection in public)
        only = all(collections_of([patient]) for patient in patients)
        words = {
            "data": f"The public collection {names}" + ("." if only else ", and other patients."),
            "credit": " ".join(collection.credit for collection in public),
            "limits": (*about.limits, *(limit for each in public for limit in each.limits)),
        }
        about = about.model_copy(update=words)
    return about.model_copy(update=options.about.model_dump(exclude_unset=True, exclude={"origin"}))


def _subgroups(labelling: Labelling, rows: Sequence[Row]) -> Mapping[str, NDArray[np.bool_]]:
    if labelling.task != SIGNIFICANCE:
        return {}
    graded = np.array(
        [is_graded(row.label) or is_graded(f"GG{row.columns.get('grade_group')}") for row in rows]
    )
    return {} if graded.all() else {"among graded cancers": graded}


def _clicked(
    rows: Sequence[Row],
    patches: NDArray[np.float32],
    recipe: PatchRecipe,
    notes: list[str],
    progress: Progress,
) -> Mapping[str, NDArray[np.float32]]:
    """A click that fails gives a blank patch: the cohort's own mask would flatter the figure."""
    labelled = [index for index, row in enumerate(rows) if row.label]
    cuts = cut_rows([rows[index] for index in labelled], recipe, progress, clicked=True)
    clicked = np.zeros_like(patches)
    for index, cut in zip(labelled, cuts, strict=True):
        if isinstance(cut, Cut):
            clicked[index] = cut.patch
    if failed := [cut for cut in cuts if isinstance(cut, str)]:
        notes.append(f"One-click outlines that failed, and count as blank: {len(failed)}.")
    return {"with one-click outlines": clicked}
