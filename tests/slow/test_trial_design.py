"""The default test's power and size, and the analysis of whole simulated trials."""

import math

import numpy as np
import polars as pl
import pytest
from helpers import LIMIT, ROOT, assert_agree

import banditctl
from banditctl.conduct import analysis
from banditctl.conduct.design import narrowed, read_trial
from banditctl.config.load import load_trial
from banditctl.execution.runner import Runner
from banditctl.model.state import FAILURES, SUCCESSES
from banditctl.trial.simulator import Simulator

RUNS = 50_000


@pytest.mark.parametrize(
    ("algorithm", "patients", "delay", "rates", "powers"),
    [  # the powers of an independent prototype, with a threshold for each total of successes
        ("wi_pardi", 360, 24, [[0.22, 0.77], [0.22, 0.40]], [0.993, 0.39]),
        ("wi_pardi(burn_in=48, floor=0.1)", 360, 24, [[0.22, 0.40]], [0.80]),
        ("ts", 360, 24, [[0.22, 0.40]], [0.63]),
        ("ts(burn_in=40)", 300, 10, [[0.65, 0.80]], [0.49]),
        ("uniform", 360, 24, [[0.22, 0.40]], [0.96]),
    ],
)
def test_power_and_size(algorithm, patients, delay, rates, powers):
    config = {"algorithms": algorithm, "horizons": patients, "delays": delay, "rates": rates, "runs": RUNS}
    result = banditctl.design_trial(config)
    found = [row.estimates["power"].value for row in result.rows if row.algorithm == algorithm]
    sizes = {
        check.cell.problem.rates[0]: check.error.value
        for check in result.null_checks
        if check.row.algorithm == algorithm
    }
    print(algorithm, found, sizes)
    assert all(ours > theirs - 0.02 for ours, theirs in zip(found, powers, strict=True))
    assert max(sizes.values()) < 0.05 + LIMIT * math.sqrt(0.05 * 0.95 / RUNS)
    assert min(size for rate, size in sizes.items() if 0.1 <= rate <= 0.9) >= 0.035


def assert_size_holds(trial, runs):
    with Runner() as runner:
        errors = [trials.error().value for _, trials in Simulator(trial, runner).trials(trial.cells, runs)]
    print(trial.cells[0], errors)
    alpha = trial.protocol.alpha
    assert max(errors) < alpha + LIMIT * math.sqrt(alpha * (1 - alpha) / runs)
    return errors


@pytest.mark.parametrize("algorithm", ["wi_pardi", "ts(floor=0.05)"])
@pytest.mark.parametrize("control", [None, "none"])
def test_partial_nulls_that_calibration_never_saw(algorithm, control):
    others = lambda p: [(p, p - 0.1), (p - 0.1, p + 0.1), (0.02, 0.05), (p, 0.97)]
    rates = [[p, p, *rest] for p in (0.15, 0.5, 0.85) for rest in others(p)]
    config = {"algorithms": algorithm, "horizons": 200, "delays": 10, "rates": rates, "control": control}
    assert_size_holds(narrowed(load_trial(config), algorithm, None), RUNS)


@pytest.mark.parametrize(
    ("rates", "stop", "sides"),
    [
        ([0.97] * 4, {"futility": 0.05}, 1),
        ([0.98, 0.98, 0.3, 0.3, 0.3], {"spending": "pocock"}, 2),  # the last three are shown worse
    ],
)
def test_the_size_holds_when_dropped_arms_patients_go_to_the_others(rates, stop, sides):
    config = {"algorithms": "uniform", "rates": [rates], "horizons": 200, "looks": [50, 100], "stop": stop}
    trial = load_trial(config | {"test": {"alpha": 0.05, "sides": sides}})
    assert min(assert_size_holds(trial, 40_000)) > 0


def test_the_size_holds_where_a_deterministic_designs_errors_gather():
    config = {"algorithms": "ucbt_pardi", "rates": [0.85] * 3, "horizons": 100, "dropout": 0.1}
    trial = load_trial(config | {"looks": [50], "stop": {"spending": "pocock"}})
    assert min(assert_size_holds(trial, 100_000)) > 0


@pytest.mark.parametrize("label", ["uniform", "adaptive"])
def test_dropping_arms_for_futility_keeps_the_size(label):
    trial = load_trial(
        ROOT / "configs/mortality.yaml", rates=[[rate] * 4 for rate in (0.002, 0.05, 0.3, 0.8)]
    )
    assert_size_holds(narrowed(trial, label, None), 200_000)


@pytest.mark.parametrize("algorithm", ["ts", "wi_pardi(floor=0.1)"])
def test_the_analysis_rejects_as_the_design_says_and_covers(algorithm, monkeypatch):
    config = {
        "algorithms": algorithm,
        "horizons": 100,
        "delays": 10,
        "rates": [0.3, 0.5],
        "names": ["a", "b"],
    }
    trial, count, arms = narrowed(load_trial(config), algorithm, None), 2000, []
    with Runner(workers=1) as runner:
        simulator = Simulator(trial, runner)
        ((_, designed),) = simulator.trials(trial.cells, RUNS)
        ((_, kept),) = simulator.kept(trial.cells, count, "real")
        monkeypatch.setattr(analysis, "Simulator", lambda *_: simulator)  # so that it is calibrated once
        for column in kept["counts"][[SUCCESSES, FAILURES]].reshape(4, -1).T:
            frame = pl.DataFrame({"arm": list("abab"), "outcome": [1, 1, 0, 0], "count": column})
            arms += analysis.analyse(read_trial(trial, frame, {}, True), runner, False, None).arms
    expected = designed.characteristics(trial).estimates["reject_rate"].value
    rejects, covers, above, width = np.mean(
        [
            (arm.p_value <= 0.05, arm.low <= 0.2 <= arm.high, arm.difference > 0.2, arm.high - arm.low)
            for arm in arms
        ],
        axis=0,
    )
    print(algorithm, expected, rejects, covers, above, width)
    assert all((arm.p_value <= 0.05) == (arm.status != "open") for arm in arms)
    assert_agree(rejects, expected, math.sqrt(expected * (1 - expected) / count))
    assert covers >= 0.94
    assert_agree(above, 0.5, 0.5 / math.sqrt(count))
