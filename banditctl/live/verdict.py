"""A winner that is safe to name, however often anyone looks.

Take two arms in one period. If they are equal, then given their total of successes, the first arm's share of
it is hypergeometric, whatever the base rate and the split. Sum its excess over its mean, its variance and its
third cumulant over the periods, as U, V and K. A hypergeometric count is a sum of independent Bernoulli ones,
so for any λ > 0

    exp(λU − V·(cosh λ − 1) − K·(sinh λ − λ))

is a supermartingale unless the first arm is the better. So is an average over λ, and by Ville's inequality
that ever reaches c with a chance of at most 1/c. A wrong winner must reach c against a best arm, and there
are as many ways to do so as arms. So evidence counts at its peak, whether or not anyone was looking then.
"""

import numpy as np
from scipy import special

from banditctl.live.evidence import Evidence
from banditctl.live.periods import by_period, find_periods

ERROR = 0.05  # the most that the chance of ever naming a wrong winner can be
NONE = -1
_FEW = 10  # of the rarer outcome, in a period. A verdict pays in power to be safe from quick drift

# The log odds ratios λ. Their weights favour lifts of about 5% to 50%, and leave none out.
_USUAL_LIFT = 0.2
_LIFTS = 2.0 ** np.arange(-10, 2.5, 0.5)[:, None, None]
_WEIGHTS = (1 + (np.log(_LIFTS / _USUAL_LIFT) / 2) ** 2) ** -2
_WEIGHTS /= _WEIGHTS.sum()


def _peak(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """[arm, 1, game]: the period after which the evidence is about highest, by a normal law for λ."""
    spread = v + _USUAL_LIFT**-2
    return (u * abs(u) / spread - np.log(spread)).argmax(axis=1, keepdims=True)


def _mixture(u: np.ndarray, v: np.ndarray, k: np.ndarray) -> np.ndarray:
    terms = _LIFTS * u - (np.cosh(_LIFTS) - 1) * v - (np.sinh(_LIFTS) - _LIFTS) * k + np.log(_WEIGHTS)
    return special.logsumexp(terms, axis=0)


def log_evidence(s: np.ndarray, n: np.ndarray, leader: np.ndarray) -> np.ndarray:
    """[arm, game]: that each game's leader is better than the arm, from counts by [arm, period, game]."""
    leader_s, leader_n = (np.take_along_axis(counts, leader[None, None], axis=0) for counts in (s, n))
    size = np.maximum(n + leader_n, 1)
    share, rate = leader_n / size, (s + leader_s) / size
    variance = share * (1 - share) * rate * (1 - rate) * size**2 / np.maximum(size - 1, 1)
    skew = variance * (1 - 2 * share) * (1 - 2 * rate) * size / np.maximum(size - 2, 1)
    sums = np.cumsum([leader_s - leader_n * rate, variance, skew], axis=2)
    at_peak = np.take_along_axis(sums, _peak(*sums[:2])[None], axis=2)
    return np.maximum(_mixture(*at_peak[:, :, 0]), _mixture(*sums[:, :, -1]))


def winners(evidence: Evidence, leader: np.ndarray, in_play: np.ndarray) -> np.ndarray:
    """[game]: the leader if its settled cohorts have beaten every other arm in play, or else NONE."""
    s, n = evidence.settled
    periods = find_periods(s, n, _FEW)
    proof = log_evidence(by_period(s, periods), by_period(n, periods), leader)[in_play]
    beaten = np.count_nonzero(proof >= np.log(len(s) / ERROR), axis=0)
    return np.where(beaten == len(proof) - 1, leader, NONE)
