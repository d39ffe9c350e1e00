"""Interim looks: other tools' values, the rules against plain sums, and cohorts against pulls."""

import numpy as np
import pytest
from helpers import LIMIT, assert_agree, state_of
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import banditctl
from banditctl.config.load import load_trial
from banditctl.execution.runner import Runner
from banditctl.simulation import by_cohort
from banditctl.simulation.loop import play
from banditctl.trial.comparison import wald
from banditctl.trial.monitor import Monitoring
from banditctl.trial.predictive import predictive_chances
from banditctl.trial.rules import Rules
from banditctl.trial.simulator import Simulator

ADAPTR = {
    "algorithms": "brar(minimum=0.2, at_looks=true)",
    "control": "none",
    "better": "lower",
    "delays": 100,
    "horizons": 2000,
    "looks": {"from": 300, "to": 2000, "step": 100},
    "stop": {
        "superiority": 0.9814318,
        "inferiority": 0.0185682,
        "equivalence": {"within": 0.05, "probability": 0.9},
    },
}


def measured(config, runs):
    """The last design in the last scenario, without the checks of its size."""
    trial = load_trial(config)
    with Runner(workers=1) as runner:
        ((_, trials),) = Simulator(trial, runner).trials(trial.cells[-1:], runs)
    return trials.characteristics(trial)


@pytest.mark.parametrize(
    ("rates", "published"),
    [  # the R package adaptr 1.4.0, from 3,000 trials
        ([0.25, 0.25, 0.25], [(1761, 7), (440.2, 1.7), (0.055, 0.004), (0.353, 0.009)]),
        ([0.25, 0.20, 0.30], [(1230, 10), (281.7, 2.1), (0.713, 0.008), (0.156, 0.007)]),
    ],
)
def test_adaptrs_trial(rates, published):
    found = measured(ADAPTR | {"rates": rates}, 10_000).estimates
    for name, (value, se) in zip(
        ["patients", "failures", "stops_superior", "stops_equivalent"], published, strict=True
    ):
        assert_agree(found[name].value, value, found[name].se, se)


def test_rpacts_boundaries_power_and_size():
    design = {"algorithms": "uniform", "rates": [0.30, 0.38], "horizons": 1200, "looks": [400, 800]}
    found = measured(
        design | {"stop": {"spending": "obrien_fleming"}, "test": {"alpha": 0.025, "sides": 1}}, 100_000
    )
    # The R package rpact 4.4.0. Its values are normal approximations, good to 0.01 in power and 1% in size.
    assert found.thresholds == pytest.approx([3.7103, 2.5114, 1.9930], rel=0.025)
    assert found.estimates["power"].value == pytest.approx(0.829, abs=0.01)
    assert found.estimates["patients"].value == pytest.approx(1010, rel=0.01)
    assert sum(look.estimates["stops_superior"].value for look in found.looks) == pytest.approx(
        found.estimates["power"].value
    )


@pytest.mark.parametrize(
    "design",
    [
        {"algorithms": "uniform", "dropout": 0.2},
        {"algorithms": "ts(block=40, floor=0.1, burn_in=7)"},
        {"algorithms": "rpw(block=25)", "delays": {"success": {"constant": 9, "lost": 0.3}, "failure": 9}},
        {
            "algorithms": "wi_pardi(at_looks=true, control=0.3)",
            "stop": {"futility": 0.2},
            "test": {"critical": 2},
        },
    ],
)
def test_cohorts_have_the_law_of_pulls(design, monkeypatch):
    config = {"rates": [0.3, 0.2, 0.45], "delays": 15, "horizons": 130, "looks": [30, 70, 120]}
    config |= {"stop": {"superiority": 0.98, "inferiority": 0.1}} | design
    found = []
    for seed, pulls_a_cohort in enumerate([0, 1000]):
        monkeypatch.setattr(by_cohort, "_PULLS_A_COHORT", pulls_a_cohort)
        cell = load_trial(config).cells[-1]
        assert bool(by_cohort.cohort_ends(cell, config["looks"], 130)) == (seed == 0)
        found.append(measured(config | {"seed": seed}, 15_000))
    for cohorts, pulls in zip(*([whole, *whole.arms, *whole.looks] for whole in found), strict=True):
        for name, (value, se) in cohorts.estimates.items():
            if not np.isnan(value):
                assert_agree(value, pulls.estimates[name].value, se, pulls.estimates[name].se)


def test_patients_who_overrun_a_stop_are_counted():
    config = {"algorithms": "uniform", "rates": [0, 1], "horizons": 200, "looks": [40, 80], "delays": 25}
    found = measured(config | {"stop": {"superiority": 0.99}}, 100)
    assert found.estimates["patients"] == (65, 0)
    assert found.looks[0].estimates["stops_superior"] == (1, 0)


@pytest.mark.parametrize("delay", [{"uniform": [70, 90]}, 80])
def test_looks_go_on_after_the_last_patient(delay):
    config = {
        "algorithms": "ts",
        "rates": [0, 1],
        "horizons": 60,
        "looks": 40,
        "delays": delay,
    }
    found = measured(config | {"stop": {"superiority": 0.99}}, 100)
    assert (found.estimates["patients"], found.looks[0].estimates["stops_superior"]) == ((60, 0), (1, 0))


def test_the_clock_stops_when_every_outcome_is_in():
    config = {"algorithms": "ts", "rates": [0.2, 0.2], "horizons": 30, "looks": [10], "delays": 80}
    trial = load_trial(config)
    cell = trial.cells[-1]
    watch = Monitoring(Rules(trial.protocol, cell.problem.priors, 30))
    world = watch.world(cell, 1, range(100))
    play(world, cell.policy(), watch.observer(cell, world))
    assert world.state.pending.min() == 0
    assert (world.state.pending.sum(axis=0) == 1).all()  # the last belongs to the final analysis


arm = st.tuples(st.integers(0, 40), st.integers(0, 40), st.integers(0, 80))


@settings(max_examples=40)
@given(arm, arm, st.floats(1, 3))
def test_the_predictive_chance_is_the_double_sum(control, treated, threshold):
    state, ((s0, f0, u0), (s, f, u)) = state_of([[control, treated]]), (control, treated)
    wins0, wins = np.arange(u0 + 1)[:, None], np.arange(u + 1)
    chances = stats.betabinom(u0, 1 + s0, 2 + f0).pmf(wins0) * stats.betabinom(u, 1 + s, 2 + f).pmf(wins)
    expected = chances[wald(s + wins, f + u - wins, s0 + wins0, f0 + u0 - wins0, 1) > threshold].sum()
    found = predictive_chances(
        state.counts,
        np.array([[1.0, 2]] * 2),
        state.pending,
        np.full((2, 1), threshold),
        np.ones((2, 1), bool),
        1.0,
    )
    assert found[1, 0] == pytest.approx(expected, abs=1e-5)


def test_spending_holds_its_size_with_adaptive_allocation_and_dropping():
    config = {
        "algorithms": "ts(floor=0.05)",
        "rates": [0.3, 0.3, 0.6],
        "delays": {"poisson": 6},
        "horizons": 70,
    }
    config |= {"looks": [25, 45], "stop": {"spending": "pocock", "futility": 0.05}, "runs": 8000}
    result = banditctl.design_trial(config | {"test": {"alpha": 0.1, "null_rates": [0.1, 0.8]}}, workers=1)
    assert all(check.error.value < 0.1 + LIMIT * check.error.se for check in result.null_checks)
    for row in result.rows:
        useless, useful = (arm.estimates["dropped"].value for arm in row.arms[1:])
        assert useless > 2 * useful > 0


@pytest.mark.parametrize(
    "stop",
    [{"spending": "pocock", "futility": 0.1}, {"superiority": "calibrate", "inferiority": "calibrate"}],
)
def test_stored_rules_serve_the_same_calibration_alone(stop, cache, monkeypatch):
    config = {"algorithms": "uniform", "rates": [0.3] * 3, "horizons": 40, "looks": [20], "stop": stop}

    def rules(**changes):
        trial = load_trial(config | {"test": {"alpha": 0.2}} | changes)
        with Runner(workers=1) as runner:
            (simulator := Simulator(trial, runner)).calibrate([trial.cells[0].design])
        return simulator.rules(trial.cells[0].design)

    fresh = rules()
    monkeypatch.setattr(Runner, "play", lambda *_: 1 / 0)
    assert rules() == fresh and np.array_equal(rules().covariance, fresh.covariance)
    for changes in [{"seed": 5}, {"horizons": 30}, {"delays": 3}, {"test": {"alpha": 0.1}}]:
        with pytest.raises(ZeroDivisionError):
            rules(**changes)


def test_a_posterior_threshold_is_calibrated_to_a_size():
    config = {"algorithms": "uniform", "rates": [0.3, 0.3], "horizons": 300, "looks": [100, 200]}
    found = measured(config | {"stop": {"superiority": "calibrate", "inferiority": "calibrate"}}, 100_000)
    assert_agree(found.estimates["stops_superior"].value, 0.05, found.estimates["reject_rate"].se)
    assert found.thresholds[0] == pytest.approx(
        stats.norm.cdf(1.992), abs=0.002
    )  # Pocock's one-sided 5% point
