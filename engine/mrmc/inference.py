"""Obuchowski and Rockette's test and intervals, with Hillis' (2007) degrees of freedom."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from math import inf, isinf, isnan, nan, sqrt
from typing import Literal, TypeAlias, get_args

from lesionlens.engine.errors import InputError
from lesionlens.engine.mrmc.jackknife import Jackknife
from lesionlens.engine.mrmc.variance import mean_squares

Effects: TypeAlias = Literal["RRRC", "FRRC", "RRFC"]
"""Whether readers (R) and cases (C) are random (R) or fixed (F)."""
EFFECTS: tuple[Effects, ...] = get_args(Effects)
EFFECT_NAMES: dict[Effects, str] = {
    "RRRC": "random readers and random cases",
    "FRRC": "fixed readers and random cases",
    "RRFC": "random readers and fixed cases",
}

ROUNDING_VARIANCE = 1e-16
"""A variance below this is rounding error. Dividing by it would prove anything."""


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error. With no variation in the data, what follows is NaN."""

    value: float
    se: float
    df: float
    """Infinite where the normal distribution applies."""
    alpha: float

    @property
    def statistic(self) -> float:
        return self.value / self.se if self.se else nan

    @property
    def p(self) -> float:
        """Two-sided, against a true value of zero."""
        return 2 * upper_tail(abs(self.statistic), self.df)

    @property
    def interval(self) -> tuple[float, float]:
        from scipy import special

        reach = self.se * float(special.stdtrit(self.df, 1 - self.alpha / 2)) if self.se else nan
        return self.value - reach, self.value + reach

    def interval_within(self, least: float, most: float = 1.0) -> tuple[float, float]:
        """Cut off at what is possible: from 0 to 1 for a share, from −1 for a difference of two."""
        lower, upper = self.interval
        return max(lower, least), min(upper, most)


@dataclass(frozen=True)
class Difference:
    """Modality `a` minus modality `b`."""

    a: str
    b: str
    estimate: Estimate

    def reversed(self) -> Difference:
        return Difference(self.b, self.a, replace(self.estimate, value=-self.estimate.value))

    def as_told(self) -> Difference:
        """The one way round in which every sentence and figure gives it: aided minus unaided."""
        return self.reversed() if self.a.casefold() == "unaided" else self


@dataclass(frozen=True)
class EqualityTest:
    """That all modalities have the same mean. With an infinite `ddf`, `f` × `ndf` is χ²."""

    f: float
    ndf: int
    ddf: float
    ms_den: float

    @property
    def p(self) -> float:
        from scipy import special

        if isinf(self.ddf):
            return float(special.chdtrc(self.ndf, self.f * self.ndf))
        return float(special.fdtrc(self.ndf, self.ddf, self.f))


@dataclass(frozen=True)
class Inference:
    effects: Effects
    test: EqualityTest | None
    """None with one modality."""
    differences: tuple[Difference, ...]
    modalities: dict[str, Estimate]
    """Each modality's mean over readers, from its own data alone."""

    def difference(self, a: str, b: str) -> Difference:
        for listed in self.differences:
            if {listed.a, listed.b} == {a, b}:
                return listed if listed.a == a else listed.reversed()
        raise InputError(
            f"Cannot compare {a!r} with {b!r}. Choose two of: {', '.join(self.modalities)}."
        )


def effects_for(jackknife: Jackknife) -> tuple[Effects, ...]:
    """The analyses that the design allows, the most general first."""
    return EFFECTS if len(jackknife.readers) > 1 else ("FRRC",)


def infer(jackknife: Jackknife, effects: Effects = "RRRC", *, alpha: float = 0.05) -> Inference:
    if not 0 < alpha < 1:
        raise InputError(f"The significance level must lie between 0 and 1, not {alpha:g}.")
    if effects not in effects_for(jackknife):
        raise InputError("With one reader, readers cannot be random. Use fixed readers (FRRC).")
    names, readers = jackknife.modalities, len(jackknife.readers)
    modalities = {
        name: _modality_mean(jackknife.of_modalities([row]), effects, alpha)
        for row, name in enumerate(names)
    }
    if len(names) == 1:
        return Inference(effects, None, (), modalities)

    squares, cov, ndf = mean_squares(jackknife), jackknife.covariances, len(names) - 1
    ms_den, ddf = _denominator(
        effects, readers, squares.tr, ndf * (readers - 1), cov.var - cov.cov1, cov.cov2 - cov.cov3
    )
    se = sqrt(2 * ms_den / readers)
    differences = tuple(
        Difference(a, b, Estimate(modalities[a].value - modalities[b].value, se, ddf, alpha))
        for a, b in itertools.combinations(names, 2)
    )
    test = EqualityTest(squares.t / ms_den if ms_den else nan, ndf, ddf, ms_den)
    return Inference(effects, test, differences, modalities)


def upper_tail(statistic: float, df: float) -> float:
    """P(T > statistic), exact far into the tail."""
    from scipy import special

    return float(special.stdtr(df, -statistic))


def _modality_mean(alone: Jackknife, effects: Effects, alpha: float) -> Estimate:
    readers, cov = len(alone.readers), alone.covariances
    ms_den, df = _denominator(
        effects, readers, mean_squares(alone).r, readers - 1, cov.var, cov.cov2
    )
    return Estimate(float(alone.values.mean()), sqrt(ms_den / readers), df, alpha)


def _denominator(
    effects: Effects, readers: int, ms_readers: float, df: int, own: float, shared: float
) -> tuple[float, float]:
    """The error mean square and its degrees of freedom.

    `own` is one reader's variance over case samples, and `shared` the part that readers have in
    common, which Hillis floors at zero.
    """
    ms_readers, own, shared = (
        0.0 if isnan(part) or part < ROUNDING_VARIANCE else part
        for part in (ms_readers, own, shared)
    )
    if effects == "FRRC":
        return own + (readers - 1) * shared, inf
    if effects == "RRFC":
        return ms_readers, df
    total = ms_readers + readers * shared
    return total, df * (total / ms_readers) ** 2 if ms_readers else inf
