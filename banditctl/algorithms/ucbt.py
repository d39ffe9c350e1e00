"""UCB1-tuned (Auer, Cesa-Bianchi and Fischer, 2002). With n = s + f and m = s / n:

m + c·sqrt(ln t / n · min(1/4, m(1 − m) + sqrt(2 ln t / n)))
"""

import numpy as np

from banditctl.compiler.jit import kernel
from banditctl.model.problem import Prior
from banditctl.policies.entry import Setting
from banditctl.policies.formula import Formula
from banditctl.policies.index_entry import EXPLORATION, IndexEntry


@kernel
def _fill(s: np.ndarray, f: np.ndarray, c: float, out: np.ndarray) -> None:
    """`out` starts as ln t."""
    real = out.dtype.type
    for i in range(out.size):
        wins, n = real(s[i]), real(s[i]) + real(f[i])
        mean, width = wins / n, out[i] / n
        variance = min(real(0.25), mean * (real(1) - mean) + np.sqrt(width + width))
        bound = mean + real(c) * np.sqrt(width * variance)
        out[i] = bound if n else real(np.inf)


def score(s: np.ndarray, f: np.ndarray, t: int, c: float, rough: bool = False) -> np.ndarray:
    log_t = np.log(np.maximum([t], 1)).ravel()  # under QPM-D, t is an array
    _fill(s, f, c, out := np.full(s.size, log_t, np.float32 if rough else np.float64))
    return out


class _Tuned(IndexEntry):
    def formula(self, setting: Setting, prior: Prior, stored: bool) -> Formula:
        formula = super().formula(setting, prior, stored)
        formula.rises = setting.parameters["c"] ** 2 < 32  # the bonus has a slope in m of at most c / √32
        formula.is_concave = setting.parameters["c"] > 0
        return formula


ENTRY = _Tuned(
    score=score,
    rule="the arm with the highest upper confidence bound (UCB1-tuned)",
    parameters={"c": EXPLORATION},
    look=("#D55E00", "s"),
    rises=True,
    frequentist=True,
    paper_belief=Prior(1e-30, 1e-30),  # the counts alone, without the 0/0
)
