"""Works through a cohort's rows on several cores, a study to each."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from lesionlens.engine.cohorts.cohort import Row
from lesionlens.engine.progress import Progress

_MOST_WORKERS = 4  # each holds a whole study in memory

_Result = TypeVar("_Result")


def by_study(
    rows: Sequence[Row],
    work: Callable[[Sequence[Row]], Sequence[_Result]],
    stage: str,
    progress: Progress,
) -> list[_Result]:
    """In the rows' order. `work` gets the rows of one study, and gives a result for each."""
    places = defaultdict(list)
    for index, row in enumerate(rows):
        places[repr(row.images)].append(index)
    results: dict[int, _Result] = {}
    progress(stage, 0, len(rows))
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_WORKERS))
    try:
        begun = {pool.submit(work, [rows[n] for n in each]): each for each in places.values()}
        for done in as_completed(begun):
            results.update(zip(begun[done], done.result(), strict=True))
            progress(stage, len(results), len(rows))
    finally:
        pool.shutdown(cancel_futures=True)
    return [results[index] for index in range(len(rows))]
