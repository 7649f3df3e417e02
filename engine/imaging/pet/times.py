"""When the tracer was injected and when the scan began. A header says each in several ways."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from lesionlens.engine.imaging.pet.header import DAY_S, PetHeader
from lesionlens.engine.imaging.pet.nuclides import F18_S
from lesionlens.engine.imaging.study import Frame

MOST_HALF_LIVES = 10
MOST_USUAL_HALF_LIVES = 4
HEAD_START_S = 600.0
"""By how much a dynamic scan may begin before its injection."""
_AGREEING = 0.015
"""Two times agree if the choice between them changes an SUV by no more than this share."""
_MOST_UNCONFIRMED = 0.1
"""A series time that nothing confirms is used only where it changes an SUV by less."""
_AROUND_MIDNIGHT_S = 3 * 3600


class Time(NamedTuple):
    seconds: float | None
    """Since 1970 on the scanner's clock; None where it is missing or ambiguous."""
    remark: str = ""
    """What was decided; or, without `seconds`, why nothing could be."""


def scan_start(header: PetHeader, frames: Sequence[Frame]) -> Time:
    """The moment to which an image with DecayCorrection START is corrected."""
    timed = (frame for frame in frames if frame.acquired_s is not None)
    first = min(timed, key=lambda frame: (frame.acquired_s, frame.reference_s or 0), default=None)
    if first is None or first.acquired_s is None:
        return Time(header.series_s)
    acquired_s = first.acquired_s
    if header.decay_correction == "NONE":
        return Time(acquired_s)
    vendor_s, series_s = (
        None if _is_zeroed(each, acquired_s) else each
        for each in (header.vendor_start_s, header.series_s)
    )
    if vendor_s is not None and abs(vendor_s - acquired_s) < DAY_S:
        return Time(vendor_s)
    if series_s is not None and _is_zeroed(acquired_s, series_s):
        return Time(series_s)
    worked_s = _worked_back(header, first, acquired_s)
    if series_s is None or series_s > acquired_s + 1:  # made again later, it took that time
        is_needed = header.decay_correction == "START"
        return Time(acquired_s if worked_s is None and not is_needed else worked_s)
    return _with_earlier_series(header, series_s, acquired_s, worked_s)


def injection(header: PetHeader, start_s: float | None) -> Time:
    """From its date-time and its time of day: where they differ, the only one that can be true."""
    dated_s, clock_s = header.injected_s, header.injected_time_of_day_s
    if start_s is None:
        return Time(dated_s)
    if dated_s is not None and 0 <= start_s < 2 * DAY_S:  # the scan's date was removed
        dated_s = _last_before(header, dated_s, start_s)
    by_clock_s = None if clock_s is None else _last_before(header, clock_s, start_s)
    if _is_zeroed(by_clock_s, start_s):
        clock_s = by_clock_s = None
    if dated_s is not None and _is_zeroed(dated_s, start_s):
        dated_s = None if clock_s is None else dated_s + clock_s
    if dated_s is None or by_clock_s is None:
        return _from_one(header, dated_s, by_clock_s)
    if not _agree(header, 0, _within_half_a_day(by_clock_s - dated_s)):
        return _from_two(header, dated_s, by_clock_s, start_s)
    if is_possible(header, start_s - dated_s) or not _is_datable(header, start_s - by_clock_s):
        return Time(dated_s)
    return Time(by_clock_s, "The injection's date cannot be right, so its time alone is used.")


def is_possible(header: PetHeader, uptake_s: float) -> bool:
    earliest_s = -HEAD_START_S if header.dynamic else 0.0
    return earliest_s <= uptake_s <= MOST_HALF_LIVES * (header.half_life_s or math.inf)


def mean_time_s(duration_s: float, half_life_s: float) -> float:
    """When, within a frame, the decaying activity equals its mean over the frame."""
    rate = math.log(2) / half_life_s
    return math.log(rate * duration_s / -math.expm1(-rate * duration_s)) / rate


def _worked_back(header: PetHeader, frame: Frame, acquired_s: float) -> float | None:
    """By FrameReferenceTime, which counts to the frame's start for GE, and else into the frame."""
    if frame.reference_s is None:
        return None
    if header.refers_to_frame_start:
        return acquired_s - frame.reference_s
    if not (frame.duration_s and header.half_life_s):
        return None
    into_s = mean_time_s(frame.duration_s, header.half_life_s)
    return acquired_s - max(frame.reference_s - into_s, 0)


def _with_earlier_series(
    header: PetHeader, series_s: float, acquired_s: float, worked_s: float | None
) -> Time:
    if any(_agree(header, series_s, each) for each in (acquired_s, worked_s)):
        return Time(series_s)
    gap = f"The series' time is {(acquired_s - series_s) / 60:,.0f} min before its first frame"
    if _agree(header, acquired_s, worked_s):
        return Time(acquired_s, f"{gap}. The frames' own timing gives the scan's start.")
    change = _change(header, series_s, acquired_s)
    if worked_s is None and change < _MOST_UNCONFIRMED:
        return Time(series_s, f"{gap}. Were that frame the start, SUVs would be {change:.0%} more.")
    return Time(None, f"{gap}, and nothing tells which of them is the scan's start. Enter it.")


def _from_one(header: PetHeader, dated_s: float | None, by_clock_s: float | None) -> Time:
    if by_clock_s is None:
        is_in_utc = dated_s is not None and header.injected_zone_s == 0
        return Time(dated_s, "The injection is given in UTC; the scan is taken to be." * is_in_utc)
    if _lasts_days(header):
        return Time(None, "The injection has no date, and this nuclide lasts for days. Enter it.")
    return Time(by_clock_s)


def _from_two(header: PetHeader, dated_s: float, by_clock_s: float, start_s: float) -> Time:
    both = f"The injection's date-time says {_clock(dated_s)} and its time {_clock(by_clock_s)}"
    if header.injected_zone_s is not None:
        # A time of day is on the scanner's clock. Zones lie whole quarter-hours apart.
        ahead_s = _within_half_a_day(by_clock_s - dated_s + header.injected_zone_s)
        if abs(ahead_s - 900 * round(ahead_s / 900)) < 60:
            local_s = dated_s - header.injected_zone_s + ahead_s
            if is_possible(header, start_s - local_s):
                return Time(local_s, f"{both}, in two time zones. The scanner's is used.")
    fitting = [dated_s] * is_possible(header, start_s - dated_s)
    fitting += [by_clock_s] * is_possible(header, start_s - by_clock_s)
    longest_s = MOST_USUAL_HALF_LIVES * (header.half_life_s or F18_S)
    fitting = [each for each in fitting if start_s - each <= longest_s] or fitting
    if len(fitting) == 2 or (fitting == [by_clock_s] and _lasts_days(header)):
        return Time(None, f"{both}, and either could be true. Enter the right one.")
    if fitting:
        return Time(fitting[0], f"{both}. Only {_clock(fitting[0])} fits the scan, and is used.")
    return Time(dated_s)


def _last_before(header: PetHeader, time_of_day_s: float, start_s: float) -> float:
    """The last moment with that time of day at which the injection could have been."""
    latest_s = start_s + HEAD_START_S * header.dynamic
    return latest_s - (latest_s - time_of_day_s) % DAY_S


def _within_half_a_day(seconds: float) -> float:
    return (seconds + DAY_S / 2) % DAY_S - DAY_S / 2


def _is_datable(header: PetHeader, uptake_s: float) -> bool:
    return is_possible(header, uptake_s) and not _lasts_days(header)


def _lasts_days(header: PetHeader) -> bool:
    return MOST_HALF_LIVES * (header.half_life_s or 0) > DAY_S


def _is_zeroed(moment_s: float | None, other_s: float) -> bool:
    """Anonymisers write midnight for a time that they remove. It is true only near the other."""
    if moment_s is None or moment_s % DAY_S:
        return False
    return abs(other_s - moment_s) > _AROUND_MIDNIGHT_S or not other_s % DAY_S


def _change(header: PetHeader, one_s: float, other_s: float) -> float:
    half_lives = min(abs(one_s - other_s) / (header.half_life_s or F18_S), MOST_HALF_LIVES)
    return math.pow(2, half_lives) - 1


def _agree(header: PetHeader, one_s: float, other_s: float | None) -> bool:
    return other_s is not None and _change(header, one_s, other_s) <= _AGREEING


def _clock(moment_s: float) -> str:
    return "{:02}:{:02}".format(*divmod(int(moment_s % DAY_S // 60), 60))
