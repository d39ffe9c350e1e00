"""The default priors: Beta(1,1), but for a new arm in an experiment where one outcome is rare.

At a base rate of 2%, Beta(1,1) would expect a new arm to be 25 times as good as the rest, and send it
nearly every pull. So it borrows the common outcomes that start it at the base rate. Only its own rare
outcomes pay them back, a share each, so its own common outcomes always count in full.
"""

import numpy as np

from banditctl.model.problem import UNIFORM, Prior

_LEAST_ODDS = 10  # against an outcome, for it to count as rare
_LEAST_SEEN = 10  # of the rare outcome, before a rate is trusted: the experiment's, or an arm's


def borrowed(successes: np.ndarray, failures: np.ndarray) -> np.ndarray:
    """The successes and the failures that each arm borrows, from counts with arms along the first axis."""
    succeeding_is_rare = successes.sum(axis=0) <= failures.sum(axis=0)
    rare, common = np.where(succeeding_is_rare, [successes, failures], [failures, successes])
    odds = common.sum(axis=0) / np.maximum(rare.sum(axis=0), 1)
    lends = (rare.sum(axis=0) >= _LEAST_SEEN) & (odds >= _LEAST_ODDS)
    loans = np.round(lends * (odds - 1) * np.maximum(1 - rare / _LEAST_SEEN, 0))
    return np.array([loans * ~succeeding_is_rare, loans * succeeding_is_rare])


def default_priors(successes: np.ndarray, failures: np.ndarray) -> tuple[Prior, ...]:
    return tuple(map(UNIFORM.after, *borrowed(successes, failures).astype(int).tolist(), strict=True))
