"""The parts of the live rule, each against a plain calculation."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

from banditctl.live import verdict
from banditctl.live.comparison import compare
from banditctl.live.lags import mature
from banditctl.live.periods import find_periods
from banditctl.model.cohorts import PENDING, Cohorts
from banditctl.model.state import PULLS, SUCCESSES

DAY = 86_400


@settings(max_examples=60)
@given(st.integers(0, 99), st.sampled_from([1, 60, DAY]), st.sampled_from([50, 10**5]), st.integers(1, 10**7))
def test_cohorts_keep_every_pull_and_settle_exactly_at_the_window(seed, grain, grains, window):
    rng = np.random.default_rng(seed)
    assigned, now = rng.integers(grains, size=6000) * grain, grains * grain
    observed = assigned + rng.integers(window + 1, size=6000)
    won, arm = observed <= now, rng.integers(2, size=6000)
    rows = arm, np.where(won, SUCCESSES, PENDING), assigned, observed, np.full(6000, 3)
    cohorts = Cohorts.gather(*rows, arms=2, now=now, window=window)
    settled = cohorts.counts[PULLS][:, cohorts.ages >= cohorts.window]
    assert settled.sum() == 3 * (assigned + window <= now).sum()
    assert cohorts.counts[PULLS].sum(axis=1).tolist() == (3 * np.bincount(arm)).tolist()
    assert cohorts.lags[SUCCESSES].sum() == cohorts.counts[SUCCESSES].sum() == 3 * won.sum()
    assert cohorts.ages.size <= 4100
    assert cohorts.lags.shape[2] <= 2050


def expected_cohorts(rates, means, days, window=10, pulls=1e6):
    """Counts with no noise, under a base rate that doubles: `mature`'s arguments, and the truth."""
    lags, ages = np.arange(window + 1), np.arange(days)[::-1]
    masses = special.softmax(-lags / np.array(means)[:, None], axis=1)
    final = pulls * np.outer(rates, np.linspace(0.5, 1, days))
    come = final[:, :, None] * masses[:, None] * (lags <= ages[:, None])
    by_lag = come.sum(axis=1)[:, :days, None]
    counts = come.sum(axis=2)[..., None], np.full((*final.shape, 1), pulls), ages, by_lag, window
    return counts, masses.cumsum(axis=1), final / pulls


@pytest.mark.parametrize("rates", [(0.02, 0.03), (0.7, 0.9)])
@pytest.mark.parametrize("means", [(3, 3), (1, 6)])
def test_young_cohorts_show_their_final_rates(rates, means):
    counts, curves, final = expected_cohorts(rates, means, days=20)
    matured = mature(*counts)
    assert matured.shares[..., 0] == pytest.approx(curves, abs=1e-3)
    assert (matured.events / matured.pulls)[..., 0] == pytest.approx(final, rel=2e-3)


def test_a_slower_arm_is_credited_with_lags_that_no_cohort_has_reached():
    matured = mature(*expected_cohorts((0.02, 0.02), (2, 6), days=5)[0])
    fast, slow = (matured.events / matured.pulls)[:, 0, 0]
    assert slow / fast == pytest.approx(1, abs=0.03)  # so far, it has 0.73 of the other's events
    assert (matured.variance > 0.05**2).all()


def plain_periods(s, n, plenty):
    starts, start = [0], 0
    for end in range(1, n.shape[1] + 1):
        if min(s[:, start:end].sum(), (n - s)[:, start:end].sum()) >= plenty:
            starts, start = [*starts, start], end

    def cuts(start, end):
        rates = s[:, start:end].sum(axis=1) / np.maximum(n[:, start:end].sum(axis=1), 1)

        def shift(cut):
            before, after = n[:, start:cut].sum(axis=1), n[:, cut:end].sum(axis=1)
            excess = s[:, start:cut].sum() - before @ rates
            variance = (rates * (1 - rates) * before * after / np.maximum(before + after, 1)).sum()
            return excess**2 / (variance + abs(excess) / 3 + 1e-9)

        cut = max(range(start + 1, end), key=shift, default=None)
        return [*cuts(start, cut), *cuts(cut, end)] if cut and shift(cut) > 9 else [start]

    edges = [*sorted(set(starts)), n.shape[1]]
    found = [cut for start, end in itertools.pairwise(edges) for cut in cuts(start, end)]
    return np.searchsorted(found, np.arange(n.shape[1]), "right") - 1


@pytest.mark.parametrize("size", [2, 10, 200])
def test_periods_match_their_plain_twin(size):
    rng = np.random.default_rng(size)
    n = rng.integers(size, size=(3, 40, 12))
    s = rng.binomial(n, rng.random((4, 12)).repeat(10, axis=0))
    periods = find_periods(s.astype(float), n.astype(float), 100)
    assert periods.max() > 0
    for game in range(12):
        assert periods[:, game].tolist() == plain_periods(s[..., game], n[..., game], 100).tolist()


def test_one_period_keeps_its_counts():
    s, n = np.array([[0, 7, 0, 400_000], [0, 9, 50, 10**7]], float)[..., None, None]
    successes, failures, _ = compare(s, n, np.zeros((4, 1)))
    assert np.ravel([successes, failures]) == pytest.approx(np.ravel([s, n - s]), abs=1e-6)


def test_adjusted_counts_give_the_contrasts_and_errors_of_a_logistic_regression():
    n = np.array([[9000, 3000, 500, 100], [500, 3000, 9000, 9000], [500, 4000, 500, 900]])
    s = np.random.default_rng(0).binomial(n, special.expit(np.c_[[0, 0.1, -0.2]] + [-2, -1, 0, 0.5]))
    design = np.hstack([np.eye(3)[:, 1:].repeat(4, axis=0), np.tile(np.eye(4), (3, 1))])
    fit = optimize.root(
        lambda x: design.T @ (s.ravel() - n.ravel() * special.expit(design @ x)), np.zeros(6)
    ).x
    rates = special.expit(design @ fit)
    covariance = np.linalg.inv(design.T * (n.ravel() * rates * (1 - rates)) @ design)

    a, b, fitted = compare(s[..., None], n[..., None], np.zeros((3, 1)))
    assert fitted.ravel() == pytest.approx(rates, rel=1e-3)
    variances = (1 / a + 1 / b)[:, 0]
    assert variances[0] + variances[1:] == pytest.approx(np.diag(covariance)[:2], rel=0.02)


@settings(max_examples=60)
@given(st.integers(1, 80), st.integers(1, 80), st.floats(0, 1))
def test_the_evidence_between_equal_arms_has_a_mean_of_at_most_one(first, second, rate):
    total = round(rate * (first + second))
    own = np.arange(max(total - second, 0), min(total, first) + 1)
    s, n = np.array([own, total - own], float)[:, None], np.array([first, second], float)[:, None, None]
    proof = verdict.log_evidence(s, np.broadcast_to(n, s.shape), np.zeros(own.size, int))[1]
    assert 0.8 < stats.hypergeom.pmf(own, first + second, first, total) @ np.exp(proof) <= 1 + 1e-9


@settings(max_examples=60)
@given(st.integers(0, 999), st.integers(1, 30))
def test_evidence_counts_at_its_peak(seed, periods):
    rates = np.full((2, periods, 1), 0.2)
    rates[0, :5] = 0.25
    s, n = np.random.default_rng(seed).binomial(1000, rates).astype(float), np.full(rates.shape, 1000.0)
    *earlier, now = (
        verdict.log_evidence(s[:, :end], n[:, :end], np.zeros(1, int))[1, 0] for end in range(1, periods + 1)
    )
    assert now >= max(earlier, default=0) - 1 or max(earlier, default=0) < np.log(2 / verdict.ERROR)
