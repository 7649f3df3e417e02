"""Work that is done once for an exam, and let go with it."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from lesionlens.engine.imaging.exam import Exam

_Result = TypeVar("_Result")


def per_exam(work: Callable[[Exam], _Result]) -> Callable[[Exam], _Result]:
    """A result must not refer to its exam, or neither would ever be freed."""
    results: WeakKeyDictionary[Exam, _Result] = WeakKeyDictionary()

    @wraps(work)
    def cached(exam: Exam) -> _Result:
        if exam not in results:
            results[exam] = work(exam)
        return results[exam]

    return cached
