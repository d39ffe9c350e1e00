import json
import math
from pathlib import Path

import numpy as np
import pytest
from helpers import LIMIT, assert_agree, cell, cli, played, read_csv, row, write
from scipy import stats

import banditctl
from banditctl.config.load import load_trial
from banditctl.model.protocol import Protocol
from banditctl.trial.comparison import compare

FIXED = {"test": {"critical": 1.96}}


def estimates(**config):
    """Of the last design; `uniform` comes first."""
    return banditctl.design_trial({"seed": 1, **config}, workers=1).rows[-1].estimates


def test_the_power_of_play_the_winner():
    power = estimates(algorithms="rpw", rates=[0.1, 0.5], horizons=53, runs=20_000, test={"critical": 2.143})[
        "power"
    ]
    published = 0.9039  # the R package RARtrials, from 10,000 games
    assert_agree(power.value, published, power.se, math.sqrt(published * (1 - published) / 10_000))


def test_binarybandits_mean_and_variance_of_successes():
    """Jacko's BinaryBandit gives these for the optimal policy, with ties split evenly."""
    successes = estimates(
        algorithms="opt", rates=[0.3, 0.5], horizons=60, runs=50_000, test={"critical": 2, "null_rates": 0.3}
    )["successes"]
    assert_agree(successes.value, 27.667781619675154, successes.se)
    assert_agree(successes.se**2 * 50_000, 23.650456467947016, 23.65 * math.sqrt(2 / 50_000))


def test_late_outcomes_reach_the_final_analysis():
    found = estimates(algorithms="ts", rates=[1, 1], delays=5, horizons=20, runs=100, **FIXED)
    assert (found["successes"], found["reject_rate"].value) == ((20, 0), 0)
    assert (
        estimates(algorithms="ts", rates=[0.1, 0.9], delays=500, horizons=60, runs=500, **FIXED)[
            "power"
        ].value
        > 0.99
    )


def test_a_balanced_trial_against_the_binomial():
    found = estimates(
        algorithms={"name": "ts", "burn_in": 60}, rates=[0.3, 0.5], horizons=60, runs=40_000, **FIXED
    )
    control, treated = np.meshgrid(np.arange(31) / 30, np.arange(31) / 30, indexing="ij")
    chance = np.outer(stats.binom(30, 0.3).pmf(range(31)), stats.binom(30, 0.5).pmf(range(31)))
    spread = np.sqrt((control * (1 - control) + treated * (1 - treated)) / 30)
    expected = {
        "power": chance[(spread > 0) & (treated - control > 1.96 * spread)].sum(),
        "names_best": chance[treated > control].sum() + chance[treated == control].sum() / 2,
        "bias": 0,
        "rmse": math.sqrt((0.21 + 0.25) / 30),
        "successes": 24,
        "best_arm_share": 0.5,
    }
    for name, value in expected.items():
        assert_agree(found[name].value, value, found[name].se)


def test_an_undefined_statistic_does_not_reject():
    failures, successes = [[0, 5, 3], [0, 0, 1]], [[0, 0, 1], [4, 5, 3]]
    assert compare(np.array([failures, successes]), Protocol(critical=2)).z[1] == pytest.approx(
        [0, 0, 0.5 / math.sqrt(2 * 0.1875 / 4)]
    )


@pytest.mark.parametrize("rates", [[0.3, 0.5], [0.3, 0.3, 0.7]])
def test_the_calibrated_test_holds_its_size_on_fresh_games(rates):
    config = {
        "algorithms": ["wi_pardi", "ts"],
        "rates": rates,
        "delays": 24,
        "horizons": 80,
        "runs": 10_000,
        "seed": 1,
    }
    result, error = banditctl.design_trial(config, workers=1), math.sqrt(0.05 * 0.95 / 10_000)
    for design in result.rows:
        assert design.critical_value > 1.8
    for check in result.null_checks:
        rates = set(check.cell.problem.rates)
        assert check.error.value < 0.05 + LIMIT * error
        assert check.error.value > 0.035 or len(rates) > 1 or not 0.1 <= min(rates) <= 0.9
    textbook = banditctl.design_trial(config | FIXED, workers=1)
    assert textbook.rows[1].estimates["type1_error"].value > 0.05 + LIMIT * error


def test_floors_protect_every_arm_and_the_control():
    game = cell(
        algorithms={"name": "greedy", "floor": 0.1, "control": 0.3, "burn_in": 30},
        rates=[0, 0, 1],
        horizons=130,
    )
    assert (played(game, 2000, until=30)[0].state.counts[-1] == 10).all()
    for pulls, share in zip(played(game, 2000)[0].state.counts[-1], (0.3, 0.1, 0.6), strict=True):
        assert_agree((pulls.mean() - 10) / 100, share, math.sqrt(share * (1 - share) / 200_000))


def test_trials_and_sweeps_play_the_same_games():
    game = {"algorithms": "wi_pardi", "rates": [0.25, 0.75], "delays": 6, "horizons": 40, "runs": 3000}
    assert (1 - estimates(**game, **FIXED)["best_arm_share"].value) * 20 == pytest.approx(row(**game).regret)


def test_the_search_finds_where_power_is_reached(cache):
    config = {
        "algorithms": "uniform",
        "rates": [[0.2, 0.5], [0.2, 0.21]],
        "horizons": 200,
        "runs": 4000,
        "seed": 1,
        **FIXED,
    }
    found, hopeless = banditctl.design_trial(config | {"power": 0.8}, "out", workers=1).searches
    assert found.horizon == pytest.approx(2 * (1.96 + 0.84) ** 2 * (0.16 + 0.25) / 0.09, rel=0.1)
    assert found.estimates["power"].value >= 0.8
    assert (
        banditctl.design_trial(config | {"horizons": found.horizon - 1}).rows[0].estimates["power"].value
        < 0.8
    )
    assert hopeless.horizon == 200
    assert [line["reached"] for line in read_csv("out/sample_size.csv")] == ["True", "False"]


def test_the_command_writes_a_table_and_a_self_contained_page(cache):
    name = "<script>alert(1)</script>"
    config = {
        "title": name,
        "algorithms": {"name": "ts", "label": name},
        "rates": [0.2, 0.6],
        "horizons": 30,
        "runs": 300,
    }
    assert name in cli("trial", write("my.yaml", json.dumps(config))).stdout
    lines, page = read_csv("results/my/trial.csv"), Path("results/my/report.html").read_text()
    estimated = ["successes", "best_arm_share", "reject_rate", "bias", "rmse"]
    assert [line["algorithm"] for line in lines] == ["uniform", name]
    assert {
        "rates",
        "delay",
        "horizon",
        "runs",
        "critical_value",
        *estimated,
        *(f"{c}_se" for c in estimated),
    } <= lines[0].keys()
    assert "<script" not in page
    assert "http" not in page
    assert "data:image/svg+xml" in page
    assert "Seed 0" in page


def designed(**config):
    return banditctl.design_trial(
        {"seed": 1, "runs": 10_000, "test": {"null_rates": 0.3}, **config}, workers=1
    )


def test_power_does_not_fall_as_the_effect_grows():
    result = designed(algorithms="uniform", rates=[[0.1, 0.9], [0.02, 0.98], [0, 1]], horizons=30)
    assert min(line.estimates["power"].value for line in result.rows) >= 0.99


def test_a_harmful_arm_lends_no_power_to_a_better_one():
    result = designed(
        algorithms="uniform", rates=[[0.4, 0.45, 0.15], [0.4, 0.4, 0.15]], horizons=173, power=0.8
    )
    mixed, harmful = result.rows
    assert mixed.estimates["power"] == mixed.arms[1].estimates["shown_better"]
    assert mixed.estimates["power"].value == pytest.approx(0.04, abs=0.01)
    assert harmful.estimates["power"] == harmful.arms[2].estimates["shown_worse"]
    assert harmful.estimates["power"].value > 0.75
    assert result.searches[0].horizon == 173


def test_four_large_equal_arms_have_dunnetts_power():
    rates, patients, critical = (
        np.array([0.3, 0.3, 0.33, 0.38]),
        2400,
        2.349,
    )  # Dunnett's two-sided 5% point, three arms
    (line,) = designed(algorithms="uniform", rates=rates, horizons=patients, runs=50_000).rows
    variances = 4 * rates * (1 - rates) / patients
    spreads = np.sqrt(variances[2:] + variances[0])
    correlation = variances[0] / spreads.prod()
    law = stats.multivariate_normal((rates[2:] - 0.3) / spreads, [[1, correlation], [correlation, 1]])
    assert_agree(line.estimates["power"].value, 1 - law.cdf([critical] * 2), line.estimates["power"].se)
    assert [arm.estimates["patients"].value for arm in line.arms] == pytest.approx([600] * 4, abs=0.5)


def test_a_stated_drift_is_withstood_and_another_is_shown():
    game = {"algorithms": "wi_pardi", "rates": [0.3, 0.5], "delays": 5, "horizons": 100}
    unprepared, prepared = designed(**game), designed(**game, drift=[0.5, 1.5])
    error = unprepared.rows[-1].estimates["drift_error"]
    assert error.value > 0.05 + LIMIT * error.se
    assert {str(check.cell.problem.drift) for check in prepared.null_checks} == {"None", "0.5 to 1.5"}
    assert all(check.error.value < 0.05 + LIMIT * check.error.se for check in prepared.null_checks)


def test_lower_is_better_sends_patients_away_from_deaths(cache):
    config = "algorithms: ts(burn_in=40)\nrates: [0.35, 0.2]\ndelays: 10\nhorizons: 300\nruns: 2000\n"
    config += "better: lower\nnames: [usual, new]\ntest: {critical: 2}"
    printed = cli("trial", write("my.yaml", config)).stdout
    line, arms = read_csv("results/my/trial.csv")[-1], read_csv("results/my/arms.csv")[-2:]
    assert (line["rates"], line["better"]) == ("0.35 0.2", "lower")
    assert (
        300 - float(line["successes"]) == pytest.approx(float(line["failures"])) == pytest.approx(67, abs=1.5)
    )
    assert [arm["arm"] for arm in arms] == ["usual", "new"]
    assert float(arms[1]["patients"]) > 240
    assert "lower is better" in printed
    assert "lower is better" in Path("results/my/report.html").read_text()


def test_lower_is_better_mirrors_priors_drift_and_delays():
    game = {"algorithms": "greedy", "horizons": 40, "runs": 500, **FIXED}
    bad = estimates(
        **game,
        better="lower",
        rates=[0.25, 0.5],
        priors=[1, 3],
        delays={"success": 1, "failure": 6},
        drift=[2, 2],
    )
    good = estimates(
        **game, rates=[0.75, 0.5], priors=[3, 1], delays={"success": 6, "failure": 1}, drift=[0.5, 0.5]
    )
    assert (bad["successes"], bad["power"], -bad["bias"].value) == (
        good["successes"],
        good["power"],
        good["bias"].value,
    )


@pytest.mark.parametrize("arrivals", ["steady", "random"])
def test_accrual_follow_up_and_dropout(arrivals):
    game = {"algorithms": "ts", "rates": [0.2, 0.2], "horizons": 41, "runs": 20_000, **FIXED}
    found = estimates(**game, accrual=4, follow_up=3, dropout=0.9, arrivals=arrivals)
    assert_agree(found["duration"].value, 40 / 4 + 3, found["duration"].se)
    assert found["duration"].se * math.sqrt(20_000) == pytest.approx(
        math.sqrt(40) / 4 * (arrivals == "random"), rel=0.03
    )
    assert_agree(found["successes"].value, 41 * 0.2, found["successes"].se)
    assert found["no_estimate"].value > 0.2


def test_a_trials_burn_in_does_not_give_away_every_second_patient():
    config = {"algorithms": "ts(burn_in=24)", "rates": [0.2, 0.2], "horizons": 30}
    pulls = [played(load_trial(config).cells[-1], 2000, until=t)[0].state.counts[-1] for t in (2, 24)]
    alike = (0 + 1 / 3 + 2 / 5) / 3  # the first two, in a block of 2, 4 or 6
    assert_agree((pulls[0][0] != 1).mean(), alike, math.sqrt(alike * (1 - alike) / 2000))
    assert (pulls[1] == 12).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"names": ["a", "b", "c"]}, "one for each of the 3 arms"),
        ({"names": ["a", "A"]}, "same name"),
        ({"names": ["a", "b"], "control": "b"}, "List 'b' first"),
        ({"control": "0.3"}, "share belongs inside algorithms"),
        ({"alpha": 0.025}, "belongs inside test"),
        ({"name": ["a", "b"]}, "Did you mean names"),
        ({"patients": 30}, "Choose from .*horizons"),
        ({"looks": 3}, r"3 is ambiguous.*\[3\]"),
        ({"looks": [0.33, 0.67]}, "not its share"),
        ({"looks": "50%"}, "not its share"),
        ({"arrivals": "random"}, "accrual and follow_up"),
        ({"stop": {"spending": "pocock"}}, "need looks"),
        ({"looks": [10, 300]}, "past the largest"),
        ({"algorithms": "ts(at_looks=true)"}, "at_looks needs looks"),
        ({"algorithms": "ts_pardi(at_looks=true)", "looks": [10]}, "with a formula"),
        ({"algorithms": "ts(control=0.4)", "control": "none"}, "there is none"),
        ({"stop": {"superiority": 0.99}, "test": {"alpha": 0.05}}, "superiority: calibrate"),
        ({"stop": {"superiority": 99}}, "less than or equal to 1"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(banditctl.InputError, match=message):
        load_trial({"algorithms": "ts", "rates": [0.2, 0.4], "horizons": 30} | change)


def test_the_memory_for_summing_up_is_planned_before_any_trial_is_played(cache):
    config = {"algorithms": "uniform", "rates": [0.3, 0.5], "horizons": 50, "runs": 5_000_000}
    with pytest.raises(banditctl.InputError, match=r"needs 1.\d GB of memory"):
        banditctl.design_trial(config, memory="600MB")
    assert not list(cache.glob("checkpoints/*/*"))
