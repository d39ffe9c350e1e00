"""From simulated null trials to thresholds for z that hold a test's size at every rate.

Whatever the policy and the delay, when arms share one rate their pooled rate is sufficient for it. So a
threshold for each band of the pooled rate holds the size at all rates, and no rate pays for another.

1. At each look, each band gets the threshold that would hold the size if that look were the only one.
2. With spending, each look's thresholds are scaled, so that the errors so far add up to what it may spend.
3. All are scaled up together if any range of true rates, in any family of nulls, still has too many errors.
4. A narrow range can have too many even so, under a design that does not randomise. Its own bands are raised.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from banditctl.model.protocol import Protocol
from banditctl.trial.comparison import BANDS
from banditctl.trial.nulls import COMMON_RATES

_BAND_ERRORS = 100  # the least false claims to set a band's threshold by
_RANGE_ERRORS = 2500  # that a range of true rates holds
_NARROW, _CLEARLY = 32, 3  # common rates in a narrow range, and the standard errors of an excess there
_DEEPEST = 10  # fewer false claims than this are too few to set a threshold by
_STEP = 0.0025
_LEVELS = np.r_[-np.inf, np.arange(0, 15, _STEP)].astype(np.float32)  # that a band's threshold can take
_REACHES = 0, 1, 2, 4, 8, 16, BANDS
_APART = abs(np.arange(BANDS) - np.arange(BANDS)[:, None])
_UNLIKE = 2.5  # standard deviations of chi-squared
_NORMAL = NormalDist()


class NullTrials(NamedTuple):
    """[look, arm, trial]"""

    z: np.ndarray  # its size, for a two-sided test. NaN at a look that was skipped
    bands: np.ndarray


class Boundary(NamedTuple):
    thresholds: np.ndarray  # [look, band]
    covariance: np.ndarray  # [band, band]: of the last look's Monte Carlo errors, as shares of the thresholds
    tails: list[np.ndarray]  # for each range of nulls, in order: each trial's highest z over its threshold

    def p_value(self, evidence: float) -> float:
        """The highest chance, over the nulls, that some arm at some look has this much evidence."""
        return max((1 + tail.size - tail.searchsorted(evidence)) / (1 + tail.size) for tail in self.tails)


def spent(protocol: Protocol, share: float) -> float:
    """The error that may be spent by this share of the outcomes (Lan and DeMets, 1983)."""
    if protocol.spending == "pocock":
        return protocol.alpha * math.log1p((math.e - 1) * share)
    sides = 2 if protocol.is_two_sided else 1
    return sides * math.erfc(-_NORMAL.inv_cdf(protocol.alpha / sides / 2) / math.sqrt(2 * share))


def _textbook(protocol: Protocol, alpha: float) -> float:
    return -_NORMAL.inv_cdf(min(max(alpha / (2 if protocol.is_two_sided else 1), 1e-300), 0.4))


def _passed_by(values: np.ndarray, count: float) -> float:
    """The least threshold that at most so many of the values pass."""
    place = values.size - 1 - int(np.clip(count, 0, values.size - 1))
    return np.partition(values, place)[place]


def _passes(z: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """[band, level]: the trials whose leading arm lies in the band and passes the level. All pass level 0."""
    reached = np.flatnonzero(~np.isnan(z[0]))
    leaders = z[:, reached].argmax(axis=0)
    highest = _LEVELS.searchsorted(z[leaders, reached]).clip(max=_LEVELS.size - 1) - 1
    counts = np.bincount(
        bands[leaders, reached].astype(int) * _LEVELS.size + highest, minlength=BANDS * _LEVELS.size
    )
    return counts.reshape(BANDS, -1)[:, ::-1].cumsum(axis=1, dtype=float)[:, ::-1]


def _by_band(passes: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One look's thresholds, their errors, and the number of bands that each was pooled from.

    A band takes in more and more neighbours, while it has too few trials or chi-squared finds them alike.
    """
    thresholds, errors, widths = np.zeros((3, BANDS))
    sizes, before = passes[:, 0], np.concatenate([np.zeros_like(passes[:1]), passes.cumsum(axis=0)])
    band, growing, is_short = np.arange(BANDS), np.ones(BANDS, np.bool_), np.ones(BANDS, np.bool_)
    for reach in _REACHES:
        pooled = before[(band + reach + 1).clip(max=BANDS)] - before[(band - reach).clip(min=0)]
        allowed = (alpha * (pooled[:, 0] + 1) - 1).clip(min=0)
        low, level, high = (
            (pooled > (allowed + n * np.sqrt(allowed))[:, None]).sum(axis=1) for n in (2, 0, -2)
        )
        members = (reach >= _APART) & (sizes > 0)  # [band, neighbour]
        expected = sizes * (pooled[band, level] / pooled[:, 0].clip(min=1))[:, None]
        misfit = (members * (passes[:, level].T - expected) ** 2 / expected.clip(min=1)).sum(axis=1)
        freedom = (members.sum(axis=1) - 1).clip(min=0)
        growing &= is_short | (misfit <= freedom + _UNLIKE * np.sqrt(2 * freedom) + 1e-9)
        thresholds[growing], widths[growing] = _LEVELS[level[growing]], 2 * reach + 1
        errors[growing] = (high - low)[growing] * _STEP / 4
        is_short = allowed < _BAND_ERRORS
    return thresholds, errors, widths


def _evidence(nulls: NullTrials, thresholds: np.ndarray, look: int) -> np.ndarray:
    return np.nan_to_num((nulls.z[look] / thresholds[look][nulls.bands[look]]).max(axis=0), nan=0)


def _highest(nulls: NullTrials, thresholds: np.ndarray) -> np.ndarray:
    """[trial, common rate]"""
    evidence = [_evidence(nulls, thresholds, look) for look in range(len(thresholds))]
    return np.max(evidence, axis=0).reshape(-1, COMMON_RATES.size)


def _spend(
    families: Sequence[NullTrials], thresholds: np.ndarray, protocol: Protocol, shares: Sequence[float]
) -> None:
    crossed = [np.zeros(nulls.z.shape[-1], np.bool_) for nulls in families]
    for look, share in enumerate(shares):
        alpha, scale = spent(protocol, share), 0.0
        evidence = [_evidence(nulls, thresholds, look) for nulls in families]
        for values, before in zip(evidence, crossed, strict=True):
            allowed = alpha * (values.size + 1) - 1 - before.sum()
            scale = max(scale, _passed_by(values[~before], allowed))
        if alpha * crossed[0].size < _DEEPEST or not scale:
            arms = families[0].z.shape[1]  # as Bonferroni's thresholds for normal statistics would
            scale = max(scale, _textbook(protocol, alpha / arms) / _textbook(protocol, protocol.alpha / arms))
        thresholds[look] *= scale * (1 + 1e-6)
        for values, before in zip(evidence, crossed, strict=True):
            before |= values > scale


def _tails(highest: Sequence[np.ndarray], alpha: float) -> list[np.ndarray]:
    return [
        np.sort(part, axis=None)
        for by_rate in highest
        for part in np.array_split(by_rate, int(np.clip(by_rate.size * alpha // _RANGE_ERRORS, 1, 8)), axis=1)
    ]


def _raise_narrowly(
    nulls: NullTrials, highest: np.ndarray, thresholds: np.ndarray, alpha: float
) -> np.ndarray:
    """The thresholds, raised where a range's surplus claims lie. Noise alone does not count as a surplus."""
    raised, looks = thresholds.copy(), np.arange(len(thresholds))[:, None, None, None]
    allowed = alpha * len(highest) * _NARROW
    for start in range(0, COMMON_RATES.size - _NARROW + 1, _NARROW // 2):
        rates = slice(start, start + _NARROW)
        if (highest[:, rates] > 1).sum() > allowed + _CLEARLY * math.sqrt(allowed):
            scale = _passed_by(highest[:, rates].ravel(), allowed) * (1 + 1e-6)
            z, bands = (values.reshape(*values.shape[:2], *highest.shape)[..., rates] for values in nulls)
            surplus = (z > thresholds[looks, bands]) & (highest[:, rates] <= scale)
            places = np.nonzero(surplus)[0], bands[surplus]
            raised[places] = np.maximum(raised[places], scale * thresholds[places])
    return raised


def calibrate(families: Sequence[NullTrials], protocol: Protocol, shares: Sequence[float]) -> Boundary:
    """`shares` has, for each look at which there is a test, its share of all the outcomes."""
    alpha = protocol.alpha
    thresholds = np.full((len(shares), BANDS), _textbook(protocol, alpha) / 2, np.float32)
    errors, widths = np.zeros(BANDS), np.ones(BANDS)
    for nulls in families:
        for look in range(len(shares)):
            found, found_errors, found_widths = _by_band(_passes(nulls.z[look], nulls.bands[look]), alpha)
            if look == len(shares) - 1:
                raised = found > thresholds[look]
                errors[raised], widths[raised] = found_errors[raised] / found[raised], found_widths[raised]
            thresholds[look] = np.maximum(thresholds[look], found)
    if len(shares) > 1:
        _spend(families, thresholds, protocol, shares)

    highest = [_highest(nulls, thresholds) for nulls in families]
    tails = _tails(highest, alpha)
    scale = max(_passed_by(tail, alpha * (tail.size + 1) - 1) for tail in tails)
    scale = scale * (1 + 1e-6) if scale > 1 else 1.0
    thresholds, tails = thresholds * scale, [tail / scale for tail in tails]
    raised = [
        _raise_narrowly(nulls, top / scale, thresholds, alpha)
        for nulls, top in zip(families, highest, strict=True)
    ]
    if (np.array(raised) > thresholds).any():
        thresholds = np.max(raised, axis=0)
        tails = _tails([_highest(nulls, thresholds) for nulls in families], alpha)
    shared_trials = (1 - 2 * _APART / (widths + widths[:, None])).clip(min=0)
    return Boundary(thresholds, shared_trials * errors * errors[:, None], tails)
