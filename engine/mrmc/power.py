"""Power and sample size for two modalities (Hillis, Obuchowski and Berbaum 2011)."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc.inference import ROUNDING_VARIANCE, Effects
from lesionlens.engine.mrmc.jackknife import Jackknife
from lesionlens.engine.mrmc.ratings import Floats
from lesionlens.engine.mrmc.variance import OrComponents, or_components

MOST_CASES = 100_000
"""Where the search for a sample size stops."""
_NORMAL_DF = 1e9
"""Degrees of freedom at which F is χ² to within rounding, and scipy still takes them."""


@dataclass(frozen=True, kw_only=True)
class PlannedStudy:
    """A study with the pilot's mix of diseased and non-diseased cases."""

    readers: int
    cases: int
    effect_size: float
    """The true difference in the figure of merit that the study should detect."""
    target_power: float = 0.8
    alpha: float = 0.05

    def __post_init__(self) -> None:
        if min(self.readers, self.cases) < 2:
            raise InputError("Plan for at least two readers and two cases.")
        shares = {
            "effect size": abs(self.effect_size),
            "target power": self.target_power,
            "significance level": self.alpha,
        }
        for name, share in shares.items():
            if not 0 < share < 1:
                raise InputError(f"The {name} must lie between 0 and 1, not {share:g}.")


@dataclass(frozen=True, kw_only=True)
class Assumptions:
    """What stands in for a pilot. They are guesses, so a plan should try several."""

    fom: float = 0.8
    """The expected area under the ROC curve."""
    diseased_share: float = 0.5
    r1: float = 0.5
    """The correlation, over samples of cases, of one reader's areas in the two modalities."""
    r2_minus_r3: float = 0.05
    """How much more two readers' areas correlate within a modality than across the two."""
    gain_sd: float = 0.03
    """Among readers, of the true difference between the modalities."""

    def __post_init__(self) -> None:
        if not (0.5 <= self.fom < 1 and 0 < self.diseased_share < 1 and self.gain_sd >= 0):
            raise InputError("The area must be from 0.5 to below 1, and some cases of each kind.")
        if min(self.r1, self.r2_minus_r3) < 0 or round(self.r1 + self.r2_minus_r3, 9) >= 1:
            raise InputError("r1 and r2 − r3 cannot be negative, and must add up to less than 1.")

    @property
    def components(self) -> OrComponents:
        """Of a study of one case. The area's variance is Obuchowski's (1994) binormal one."""
        squared = 2 * NormalDist().inv_cdf(self.fom) ** 2
        per_case = (5 * squared + 8) / self.diseased_share + (squared + 8) / (
            1 - self.diseased_share
        )
        var = 0.0099 * math.exp(-squared / 2) * per_case
        return OrComponents(0, self.gain_sd**2 / 2, self.r1 * var, self.r2_minus_r3 * var, 0, var)


@dataclass(frozen=True)
class Power:
    power: float
    ncp: float
    """The noncentrality of the test statistic."""
    ddf: float | None
    """None with fixed readers, whose test is χ²."""
    critical: float
    cases_for_target: int | None
    """None if no study of up to `MOST_CASES` reaches the target with that many readers."""
    power_at_those_cases: float | None


def power(pilot: Jackknife | Assumptions, plan: PlannedStudy, effects: Effects = "RRRC") -> Power:
    if isinstance(pilot, Jackknife) and min(pilot.values.shape) < 2:
        raise InputError("A pilot for power needs at least two modalities and two readers.")
    planned = _power_curve(pilot, plan, effects, np.array([float(plan.cases)]))
    chance, ncp, ddf, critical = (float(values[0]) for values in planned)
    needed, reached = _fewest_cases(pilot, plan, effects)
    return Power(chance, ncp, None if effects == "FRRC" else ddf, critical, needed, reached)


def _fewest_cases(
    pilot: Jackknife | Assumptions, plan: PlannedStudy, effects: Effects
) -> tuple[int, float] | tuple[None, None]:
    # More cases mean fewer degrees of freedom, so power can fall again and bisection would miss it.
    sizes = np.arange(2.0, MOST_CASES + 1)
    for cases in np.split(sizes, [1_000, 10_000]):
        chances = _power_curve(pilot, plan, effects, cases)[0]
        for first in np.flatnonzero(chances >= plan.target_power)[:1]:
            return int(cases[first]), float(chances[first])
    return None, None


def _power_curve(
    pilot: Jackknife | Assumptions, plan: PlannedStudy, effects: Effects, cases: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Power, noncentrality, degrees of freedom and critical value for each number of cases."""
    from scipy import stats

    if isinstance(pilot, Assumptions):
        parts, shrink = pilot.components, 1 / cases
    else:
        parts, shrink = or_components(pilot), pilot.case_count / cases
    own, shared = shrink * (parts.var - parts.cov1), shrink * max(parts.cov2 - parts.cov3, 0.0)
    ms_tr = max(parts.var_tr, 0.0) + own - shared
    if min(parts.var - parts.cov1, ms_tr[0]) < ROUNDING_VARIANCE:
        raise InputError("The pilot's modalities do not vary enough to estimate power from them.")

    ms_den = {
        "RRRC": ms_tr + plan.readers * shared,
        "FRRC": own + (plan.readers - 1) * shared,
        "RRFC": ms_tr,
    }[effects]
    ncp = plan.readers * plan.effect_size**2 / 2 / ms_den
    ddf = np.minimum((plan.readers - 1) * (ms_den / ms_tr) ** 2, _NORMAL_DF)
    if effects == "FRRC":
        critical = np.full_like(cases, stats.chi2.isf(plan.alpha, 1))
        return stats.ncx2.sf(critical, 1, ncp), ncp, ddf, critical
    critical = stats.t.isf(plan.alpha / 2, ddf) ** 2
    return stats.ncf.sf(critical, 1, ddf, ncp), ncp, ddf, critical
