"""Who is who in a cohort. Folds are split by patient, so no patient may count as two."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from lesionlens.engine.cohorts.cohort import Row
from lesionlens.engine.cohorts.patch_cache import Cut
from lesionlens.engine.imaging.identity import id_key


def patients_of(rows: Sequence[Row], cuts: Sequence[Cut]) -> tuple[str, ...]:
    """Each row's patient. Rows that share an id or images are one patient's, named as the first."""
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


def other_ids(rows: Sequence[Row], cuts: Sequence[Cut], patients: Sequence[str]) -> tuple[str, ...]:
    """Those in the table and the images, less any that an anonymiser gave to several patients."""
    pairs = {(cut.header_id, patient) for cut, patient in zip(cuts, patients, strict=True)}
    counts = Counter(header_id for header_id, _ in pairs)
    in_images = {header_id for header_id, count in counts.items() if header_id and count == 1}
    return tuple(sorted((in_images | {row.patient for row in rows}) - set(patients)))
