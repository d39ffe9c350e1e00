"""PARDI's shortcuts against its plain sum."""

import numpy as np
import pytest
from helpers import cell, state_of, write

from banditctl.model.choice import choose
from banditctl.policies import contest, pardi, pardi_policy, rough_sums
from banditctl.policies.contest import contenders
from banditctl.policies.formula import ROUGHNESS
from banditctl.policies.index import at_state
from banditctl.policies.lookup import look_up_ends, rises
from banditctl.policies.score_tables import ScoreTables
from banditctl.simulation.by_pull import ByPull

RISING = ["wi", "gittins(gamma=0.9)", "greedy", "ucbt", "ucbt(c=5.6)", "ucb1", "kl_ucb", "bayes_ucb"]


def formula_of(algorithm, **game):
    policy = cell(algorithms=algorithm, arms=2, **game).policy()
    return getattr(policy, "inner", policy).groups[0][0]


@pytest.mark.parametrize("algorithm", RISING)
def test_scores_that_are_said_to_rise_do(algorithm):
    formula = formula_of(algorithm, priors=[0.5, 2], horizons=60)
    tables = ScoreTables(np.dtype(np.float32), np.dtype(np.float32), 0)
    assert formula.rises
    assert all(rises(tables.base(formula, t), t) for t in (1, 9, 59))


def test_ucbt_with_a_large_constant_is_not_said_to_rise():
    formula, s = formula_of("ucbt(c=8)", horizons=9), np.arange(301)
    assert not formula.rises
    assert np.diff(formula(s=s, f=300 - s, t=3000)).min() < 0


@pytest.mark.parametrize("tabled", [False, True])
@pytest.mark.parametrize(
    ("algorithm", "delay", "horizon"),
    [
        ("wi_pardi", 9, 50),
        ("ucbt_pardi", 230, 300),
        ("ucbt_pardi(c=0.3)", 24, 600),
        ("greedy_pardi", 230, 300),
        ("kl_ucb_pardi", {"geometric": 6, "lost": 0.2}, 50),
        ("wi_pardi", {"success": {"geometric": 3}, "failure": 15}, 50),
        ("ucbt_pardi", {"geometric": 5, "window": 8}, 50),
        ("rising.py(pardi=true)", {"success": 2, "failure": 9}, 50),
        ("bumpy.py(pardi=true)", {"success": 2, "failure": 9}, 50),
        ("ts_pardi", 24, 80),
        ("ts_pardi", {"success": {"geometric": 3}, "failure": 15}, 50),
    ],
)
def test_every_choice_is_that_of_the_plain_sums(algorithm, delay, horizon, tabled, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write("rising.py", "def score(s, f):\n    return (s - 2 * f) // 3\n")
    write("bumpy.py", "def score(s, f):\n    return s * 7 % 5 - f % 3\n")
    game = cell(algorithms=algorithm, priors=[[[1, 1], [1, 1], [2, 5]]], delays=delay, horizons=horizon)
    world, policy = ByPull(game, 1, range(150)), game.policy()
    index = getattr(policy, "inner", policy)
    for t in range(horizon):
        world.deliver()
        with monkeypatch.context() as patch:
            patch.setattr(ScoreTables, "pay", lambda *_: False)
            patch.setattr(pardi_policy, "_LONG_SUM", np.inf)
            patch.setattr(pardi, "_FEW_SUMS", np.inf)
            plain = choose(index.scores(world.state), world.state.keys, t)
        with monkeypatch.context() as patch:  # bounds from a table of one level, or from the formula
            patch.setattr(ScoreTables, "pay", lambda *x: tabled and not x[1].is_random and not x[4])
            patch.setattr(pardi, "_FEW_SUMS", 0)
            assert np.array_equal(index.choose(world.state), plain)
        world.advance(policy)


@pytest.mark.parametrize("algorithm", ["ucbt_pardi", "ts_pardi"])
def test_sums_along_the_lanes_are_the_plain_ones(algorithm, monkeypatch):
    state = state_of(np.random.default_rng(1).integers(0, [90, 90, 40], (6000, 2, 3)), t=9000)
    policy = cell(algorithms=algorithm, arms=2, priors=[0.5, 3], horizons=9001).policy()
    sorted_sums = policy.scores(state).values
    monkeypatch.setattr(pardi, "_FEW_SUMS", np.inf)
    assert np.array_equal(policy.scores(state).values, sorted_sums)


@pytest.mark.parametrize("algorithm", ["ucbt_pardi", "kl_ucb_pardi", "greedy_pardi"])
def test_narrowed_bounds_hold_the_sum_closely(algorithm):
    arms = np.random.default_rng(1).integers([0, 0, 1], [600, 600, 3000], (200, 2, 3))
    arms[:20, :, :2] //= 200
    game, state = cell(algorithms=algorithm, arms=2, horizons=9000), state_of(arms, t=8000)
    policy = getattr(game.policy(), "inner", game.policy())
    sums, bounds = policy.scores(state).values, np.zeros((2, 2, 200))
    contest.narrow(
        at_state(policy.groups[0][0], state), state, np.arange(400), policy.beliefs[0], 32, 0, bounds
    )
    assert (bounds[0] <= sums + 1e-7).all()
    assert (sums <= bounds[1] + 1e-7).all()
    assert np.median(bounds[1] - bounds[0]) < 0.1


@pytest.mark.parametrize("most", [4, 300, 15_000])
@pytest.mark.parametrize(
    ("algorithm", "extra"),
    [
        ("ucbt_pardi", {"priors": [0.3, 2]}),
        ("ucbt_pardi(c=5.6)", {}),
        ("ucbt_pardi(c=0.01)", {"conventions": "paper"}),
    ],
)
def test_a_concave_score_has_its_sum_between_chord_and_curve(algorithm, extra, most):
    arms = np.random.default_rng(most).integers([1, 1, 0], [most, most, 40], (900, 2, 3))
    arms[:100, :, 0] = arms[100:200, :, 1] = 0
    game, state = cell(algorithms=algorithm, arms=2, horizons=70_000, **extra), state_of(arms, t=61_000)
    policy = game.policy().inner
    score, roughness = pardi_policy._for_bounds(policy.groups[0][0], state)
    ends = [score(s=s.ravel(), f=f.ravel()) for s, f in contest.ends(state, slice(0, 2))]
    bounds, sums = contest.widened(np.array(ends), roughness), policy.scores(state).values.ravel()
    widths = bounds[1] - bounds[0]
    contest.narrow_concave(score, state, np.arange(1800, dtype=np.int32), policy.beliefs[0], bounds)
    assert (bounds[0] <= sums).all()
    assert (sums <= bounds[1]).all()
    assert np.median((bounds[1] - bounds[0]) / widths) < 0.25


@pytest.mark.parametrize("prior", [[1, 1], [0.2, 0.05], [30, 2]])
@pytest.mark.parametrize(
    ("delay", "typical_width"),
    [
        ({"success": {"geometric": 2}, "failure": 70}, 1e-4),
        ({"success": {"geometric": 9}, "failure": 12}, 1),  # some successes are sure
        ({"success": 25, "failure": {"geometric": 2}}, 1),  # odds far above 1
        ({"geometric": 5, "window": 4}, 1),  # many terms, from pulls that have left the ring
    ],
)
def test_rough_sums_hold_the_sum(delay, typical_width, prior):
    game = cell(algorithms="ucbt_pardi", arms=3, priors=prior, delays=delay, horizons=90)
    world, policy = ByPull(game, 1, range(200)), game.policy()
    index, widths = getattr(policy, "inner", policy), []
    for t in range(90):
        world.deliver()
        if t % 8 == 7:
            state, bounds = world.state.as_reported(), np.empty((2, 3, 200), np.float32)
            sums, base = index.scores(world.state).values, index.tables.base(index.groups[0][0], t)
            look_up_ends(state, slice(0, 3), base, bounds)
            rough_sums.narrow(base, state, np.arange(600), index.beliefs[0], bounds)
            assert (bounds[0] <= sums).all()
            assert (sums <= bounds[1]).all()
            widths.extend(bounds[1, np.isfinite(sums)] - bounds[0, np.isfinite(sums)])
        world.advance(policy)
    assert np.median(widths) < typical_width


@pytest.mark.parametrize("prior", [[1, 1], [0.5, 0.3], [30, 2]])
@pytest.mark.parametrize(
    "delay", [{"success": {"geometric": 4}, "failure": 20}, {"geometric": 2, "window": 9}]
)
def test_first_draws_choose_as_all_the_draws_do(delay, prior):
    game = cell(algorithms="ts_pardi", arms=3, priors=prior, delays=delay, horizons=40)
    world, policy = ByPull(game, 1, range(3000)), game.policy()
    for t in range(40):
        world.deliver()
        assert np.array_equal(
            policy.choose(world.state), choose(policy.scores(world.state), world.state.keys, t)
        )
        world.advance(policy)
    assert rough_sums.are_short(pardi_policy._bounded(world.state))


@pytest.mark.parametrize("c", [0, 0.01, 1, 5.6])
def test_rough_scores_are_as_near_as_they_claim(c):
    rng, formula = np.random.default_rng(3), formula_of(f"ucbt(c={c})", horizons=9)
    s, f = (10 ** rng.uniform(-1, 5.7, (2, 200_000))).astype(np.int32)
    for t in (2, 400, 10**6):
        assert np.allclose(formula(s=s, f=f, t=t, rough=True), formula(s=s, f=f, t=t), ROUGHNESS / 2, atol=0)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("games", [1, 16, 203])
def test_contenders_are_the_open_arms_of_games_with_a_rival(games, precision):
    rng = np.random.default_rng(games)
    worst = rng.integers(-9, 9, (4, games)).astype(precision)
    best = worst + rng.integers(0, 5, worst.shape).astype(precision)
    can_win = best >= worst.max(axis=0)
    expected = np.flatnonzero(can_win & (can_win.sum(axis=0) > 1) & (worst < best))
    assert sorted(contenders(worst, best)) == expected.tolist()
