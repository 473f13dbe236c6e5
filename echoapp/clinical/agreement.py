"""How well two readings of the same things agree, and whether a confidence can be believed.

Intervals are of 95 %. `patients` is how many independent patients the readings come from: where some have several, the
intervals are those of that smaller number, and so err on the wide side.
"""

from dataclasses import dataclass

import numpy as np

MIN_PATIENTS = 3
"""With fewer, a deviation says next to nothing."""
_LIMIT_SD, _UPPER = 1.96, 0.975
_BANDS, _FEWEST_IN_BAND = 8, 10


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class BlandAltman:
    """Of the first reading minus the second."""

    bias: Estimate
    sd: float
    lower_limit: Estimate
    upper_limit: Estimate


def limits_of_agreement(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """The lower limit, the bias and the upper limit, of two readings or more."""
    bias, reach = float(np.mean(first - second)), _LIMIT_SD * float(np.std(first - second, ddof=1))
    return bias - reach, bias, bias + reach


def bland_altman(first: np.ndarray, second: np.ndarray, patients: int | None = None) -> BlandAltman:
    """After Bland and Altman (1999), in which a limit's variance is (1/n + 1.96² / 2(n − 1)) s²."""
    from scipy.special import stdtrit

    count, sd = patients or len(first), float(np.std(first - second, ddof=1))
    (lower, bias, upper), t = limits_of_agreement(first, second), float(stdtrit(count - 1, _UPPER))
    of_bias, of_limit = t * sd / count**0.5, t * sd * (1 / count + _LIMIT_SD**2 / (2 * count - 2)) ** 0.5
    return BlandAltman(
        bias=Estimate(bias, bias - of_bias, bias + of_bias),
        sd=sd,
        lower_limit=Estimate(lower, lower - of_limit, lower + of_limit),
        upper_limit=Estimate(upper, upper - of_limit, upper + of_limit),
    )


def icc(ratings: np.ndarray, patients: int | None = None) -> Estimate | None:
    """ICC(2,1) of Shrout and Fleiss (1979), for `(cases, readers)`: two-way random, absolute agreement, one reading.

    `None` where all cases are alike.
    """
    from scipy.special import fdtri

    (cases, k), mean = ratings.shape, ratings.mean()
    by_case, by_reader = ratings.mean(axis=1, keepdims=True), ratings.mean(axis=0)
    between, judges = k * by_case.var(ddof=1), cases * by_reader.var(ddof=1)
    error = np.square(ratings - by_case - by_reader + mean).sum() / ((cases - 1) * (k - 1))
    if np.isclose(between, 0):
        return None
    rho = float((between - error) / (between + (k - 1) * error + k * (judges - error) / cases))
    if np.isclose(rho, 1, rtol=0, atol=1e-12):
        return Estimate(1.0, 1.0, 1.0)
    n = patients or cases
    judges *= n / cases
    a, b = k * rho * judges, (n * (1 + (k - 1) * rho) - k * rho) * error
    freedom = max((k - 1) * (n - 1) * (a + b) ** 2 / ((n - 1) * a**2 + b**2), 1)
    above, below = fdtri(n - 1, freedom, _UPPER), fdtri(freedom, n - 1, _UPPER)
    noise = k * judges + (k * n - k - n) * error
    low = n * (between - above * error) / (above * noise + n * between)
    return Estimate(rho, float(low), float(n * (below * between - error) / (noise + n * below * between)))


def rank_correlation(one: np.ndarray, other: np.ndarray) -> float | None:
    """Spearman's. `None` where either never varies."""
    from scipy.stats import spearmanr

    return (
        float(spearmanr(one, other).statistic) if len(one) >= MIN_PATIENTS and np.ptp(one) and np.ptp(other) else None
    )


def calibration(confidence: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """A row for each band of confidence: its mean confidence, mean outcome and count.

    Bands are of about equal counts, since a good model's confidences crowd near 1. Equal confidences share a band.
    """
    if not len(confidence):
        return np.zeros((0, 3))
    count = min(max(len(confidence) // _FEWEST_IN_BAND, 1), _BANDS)
    band = np.searchsorted(np.quantile(confidence, np.arange(1, count) / count), confidence)
    members = (band == number for number in np.unique(band))
    return np.array([(confidence[own].mean(), outcome[own].mean(), own.sum()) for own in members])


def calibration_error(bands: np.ndarray) -> float:
    """The mean gap between confidence and outcome, over the bands of `calibration` by their counts."""
    return float(np.average(np.abs(bands[:, 0] - bands[:, 1]), weights=bands[:, 2]))
