"""V_H for two arms, with a reward at the end for a trial that will show a difference.

Let L₁ be the final counts' likelihood when the rates are `difference` apart, either way round, L₀ that under
a common rate, and L that under the prior. The first two are averaged over base rates. At the end,

    V(x) = weight · max(0, L₁(x) − evidence · L₀(x)) / L(x)

Under the prior, its mean is in proportion to power − evidence · size, for the test that rejects when
L₁ / L₀ > evidence. So `weight` is the Lagrange multiplier that trades successes for power.

The common rate is midway between the two, or else the higher one, whose arm has most of the patients. Without
the second, one arm's high rate would pass for evidence of a difference.

Base rates count as the prior has them. L₁ / L is then the posterior density of that difference, which
stays bounded under any prior, and is the same whether outcomes are in the counts or already in the prior.
"""

import math
from dataclasses import dataclass

import numpy as np

from banditctl.model.problem import Prior
from banditctl.tables.optimal import OptimalTable

_RATES_PER_ROOT, _MOST_RATES = 4, 2048  # a posterior's width goes as the root of its outcomes
_MOST_LOG, _LEAST_REWARD = 300, 1e-12  # these keep out infinities, and subnormal numbers, which are slow


def _log_densities(prior: Prior, pulls: int, rates: np.ndarray) -> np.ndarray:
    """[successes, rate]: of the posterior after so many pulls."""
    successes = np.arange(pulls + 1)
    a, b = prior.alpha + successes, prior.beta + successes[::-1]
    scales = math.lgamma(sum(prior) + pulls) - np.array([*map(math.lgamma, a)]) - [*map(math.lgamma, b)]
    return scales[:, None] + np.outer(a - 1, np.log(rates)) + np.outer(b - 1, np.log1p(-rates))


@dataclass(frozen=True, kw_only=True)
class PoweredTable(OptimalTable):
    weight: float
    difference: float
    evidence: float
    floor: float
    first_priors: tuple[Prior, ...]  # the trial's own, when `priors` has taken in its outcomes so far

    def __str__(self) -> str:
        return f"{super().__str__()} and weight {self.weight:g}"

    def _floor(self) -> float:
        return self.floor

    def _terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pairs of rates, and what the posterior density at each counts for."""
        outcomes = self.horizon + sum(map(sum, self.priors))
        count = min(math.ceil(_RATES_PER_ROOT * math.sqrt(outcomes)), _MOST_RATES)
        angles = (np.arange(count) + 0.5) * (math.pi / 2 / count)  # which crowd the rates near 0 and 1
        low = (1 - self.difference) * np.sin(angles) ** 2
        widths = (1 - self.difference) * np.sin(2 * angles) * (math.pi / 2 / count)
        middle, high = low + self.difference / 2, low + self.difference
        firsts, seconds = np.stack([high, low, middle, high]), np.stack([low, high, middle, high])
        first, second = self.first_priors
        logs = _log_densities(first, 0, firsts.ravel()) + _log_densities(second, 0, seconds.ravel())
        ahead, behind, *level = logs.reshape(firsts.shape)
        odds = np.exp(np.minimum(np.logaddexp(ahead, behind) - level, _MOST_LOG))
        terms = np.vstack([widths, widths, -self.evidence / 2 * odds * widths])
        return firsts.ravel(), seconds.ravel(), self.weight / 2 * terms.ravel()

    def _fill_last(self, out: np.ndarray, threads: int) -> None:
        inner_rates, outer_rates, terms = self._terms()
        slabs, starts, _, _ = self.layout.layer(self.horizon)
        inner_prior, outer_prior = sorted(self.priors)
        for (inner_pulls, outer_pulls), start in zip(slabs.tolist(), starts, strict=False):
            inner = np.exp(_log_densities(inner_prior, inner_pulls, inner_rates).clip(-_MOST_LOG))
            outer = np.exp(_log_densities(outer_prior, outer_pulls, outer_rates).clip(-_MOST_LOG))
            rewards = (outer * terms) @ inner.T
            out[start : start + rewards.size] = np.where(rewards > _LEAST_REWARD, rewards, 0).ravel()
