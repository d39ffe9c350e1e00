"""Plays every algorithm and delay model once, and prints the regrets.

CI runs this with NUMBA_BOUNDSCHECK=1. With --small, it is quick enough for NUMBA_DISABLE_JIT=1.
"""

import json
import os
import sys
import tempfile

import banditctl
from banditctl.algorithms.catalogue import NAMES

DELAYS = [
    {"geometric": 4},
    {"poisson": 5},
    {"uniform": [2, 9], "lost": 0.2},
    {"batch": 7},
    {"pareto": {"scale": 2, "shape": 0.8}},
    {"empirical": [0, 3, 50]},
    {"per_arm": [{"batch": 5}, 3, {"poisson": 9}, 0]},
    {"success": 1, "failure": 12},
    {"geometric": 4, "window": 6},
]
LONG_DELAYS = [120, {"geometric": 30, "window": 9}, {"success": 150, "failure": {"geometric": 9}}]
GUARDED = "ts(burn_in=6, floor=0.1, block=3)"
SMALL = [
    {
        "algorithms": ["ucbt_pardi", "ts_pardi", "opt", "bayes", "rpw", "ucb1_qpmd", GUARDED],
        "arms": 2,
        "delays": 2,
    },
    {"algorithms": "greedy_pardi", "arms": 4, "delays": DELAYS[-4:]},
    {"algorithms": ["opt", "ts"], "arms": 2, "delays": 1, "horizons": 4, "method": "exact"},
]
WHOLE = [
    {"algorithms": [*NAMES, GUARDED], "arms": 2, "delays": 4, "runs": 1100},
    {
        "algorithms": ["wi_pardi", "ts_pardi", "opt"],
        "arms": 4,
        "delays": DELAYS,
        "horizons": 20,
        "runs": 1100,
    },
    {
        "algorithms": ["wi_pardi", "ts_pardi", "opt"],
        "arms": 2,
        "priors": [0.5, 2],
        "delays": 40,
        "horizons": 60,
    },
    {"algorithms": ["greedy_pardi", "ts_pardi"], "arms": 2, "delays": LONG_DELAYS, "horizons": 700},
    {"algorithms": ["ucbt", "ucbt_pardi"], "arms": [3, 9], "delays": [0, 5, 30], "runs": 6001},
    {"algorithms": "ucbt", "arms": [2, 12], "delays": 15, "horizons": 48, "runs": 6001},
    SMALL[-1],
]
TRIAL = {  # cohorts, random accrual, and every rule
    "algorithms": ["brar(at_looks=true, burn_in=4)", "ts"],
    "rates": [0.3, 0.3, 0.6],
    "accrual": 5,
    "follow_up": 2,
    "dropout": 0.1,
    "horizons": 200,
    "looks": [50, 100],
    "stop": {"superiority": 0.99, "futility": 0.1, "equivalence": {"within": 0.2, "probability": 0.8}},
    "test": {"null_rates": 0.02},
    "runs": 600,
}

with tempfile.TemporaryDirectory() as os.environ["BANDITCTL_CACHE"]:
    grids, horizon = (SMALL, 9) if "--small" in sys.argv else (WHOLE, 24)
    rows = banditctl.run({"grids": grids, "horizons": horizon, "runs": 6}, workers=1).rows
    for arrivals in () if "--small" in sys.argv else ("steady", "random"):
        banditctl.design_trial(TRIAL | {"arrivals": arrivals}, workers=1)
print(json.dumps([row.regret for row in rows]))
