"""Several turns at once, a tile of games at a time, against the loop's own turns."""

import numpy as np
import pytest

from banditctl.errors import InputError
from banditctl.model.layout import triangle
from banditctl.policies.entry import Supplies
from banditctl.policies.index import IndexPolicy
from banditctl.policies.lookup import fill_relative
from banditctl.policies.policy import Scorer
from banditctl.policies.warm_start import WarmStart
from banditctl.simulation import choices_ahead, regrets
from banditctl.simulation.leap import leap
from banditctl.simulation.loop import play
from tests.helpers import cell


def played(game, games, stops=()):
    watch = regrets.Regrets(kept_at=(7, game.horizon))
    world, policy = watch.world(game, 5, range(games)), game.policy(Supplies(10**6))
    observer = watch.observer(game, world)
    for until in (*stops, None):
        play(world, policy, observer, until)
    return observer.tally(world), world.state.counts


def assert_plain_turns_agree(game, tally, counts, monkeypatch):
    monkeypatch.setattr(regrets, "leap", lambda *_: 0)
    for policy in (IndexPolicy, WarmStart):
        monkeypatch.setattr(policy, "choose", Scorer.choose)
    plain_tally, plain_counts = played(game, tally.games)
    assert tally == plain_tally
    assert np.array_equal(counts, plain_counts)


@pytest.mark.parametrize(
    ("algorithm", "arms", "delay", "games", "extra"),
    [
        ("ucbt", 2, 5, 9001, {}),
        ("ucb1", 2, 0, 9001, {"conventions": "paper"}),
        ("wi", 2, 17, 9001, {}),
        ("greedy", 2, 3, 9001, {}),  # arms in different states often tie
        ("kl_ucb", 2, 2, 9001, {}),
        ("ucbt", 3, 0, 6007, {}),
        ("ucb1", 12, 3, 3001, {}),  # the first rule of the warm start outlasts the delay
        ("ucbt_pardi", 5, 9, 7013, {}),
        ("ucbt_pardi", 2, 38, 20_003, {}),
        ("ucbt_pardi", 4, 6, 5003, {"conventions": "paper"}),
        ("wi", 7, 50, 4999, {}),  # no outcome ever arrives
        ("wi_pardi", 2, 4, 9001, {}),
        ("wi_pardi", 40, 11, 1000, {"conventions": "paper"}),
        ({"plugin": lambda s, f: s - f, "pardi": True}, 3, 4, 6007, {}),
    ],
)
def test_leaps_play_the_same_games(algorithm, arms, delay, games, extra, monkeypatch):
    game, turns = cell(algorithms=algorithm, arms=arms, delays=delay, horizons=45, **extra), []
    monkeypatch.setattr(regrets, "leap", lambda *given: turns.append(leap(*given)) or turns[-1])
    tally, counts = played(game, games, stops=(1, 20, 23))
    assert sum(turns) >= 10
    assert_plain_turns_agree(game, tally, counts, monkeypatch)


@pytest.mark.parametrize(
    ("algorithm", "arms", "delay", "horizon", "games", "extra"),
    [
        ("ucbt", 15, 24, 120, 4001, {}),
        ("ucbt", 9, 15, 90, 9000, {"conventions": "paper"}),  # the shortest delay, and ties to the first arm
        ("ucb1", 40, 17, 100, 1013, {}),
        ("wi", 12, 50, 85, 3000, {}),  # most pulls are never settled
        ("greedy", 300, 16, 70, 37, {}),  # nearly every choice is a tie
        ("greedy", 4000, 16, 70, 1, {}),  # a lone game, whose reciprocal needs 33 bits
        ({"plugin": lambda s, f, t: (s + 1) / (f + t + 1)}, 10, 20, 80, 5003, {}),  # in double precision
    ],
)
def test_choices_made_ahead_are_the_same(algorithm, arms, delay, horizon, games, extra, monkeypatch):
    game = cell(algorithms=algorithm, arms=arms, delays=delay, horizons=horizon, **extra)
    prepare, prepared = choices_ahead.prepare, []
    monkeypatch.setattr(
        choices_ahead, "prepare", lambda *given: prepared.append(prepare(*given)) or prepared[-1]
    )
    tally, counts = played(game, games, stops=(delay + 1,))
    assert sum(map(bool, prepared)) >= 2
    assert_plain_turns_agree(game, tally, counts, monkeypatch)


@pytest.mark.parametrize("seed", range(5))
def test_a_relative_table_orders_two_arms_as_their_scores_do(seed):
    rng, known = np.random.default_rng(seed), 4 * seed + 1
    rows = [np.sort(rng.choice(known + 3, n + 1, replace=False)) for n in range(known + 1)]
    values = np.concatenate(rows, dtype=np.float32)
    relative = np.empty_like(values)
    assert fill_relative(values, known, relative)
    for n, (row, rival) in enumerate(zip(rows, reversed(rows), strict=True)):
        levels = relative[triangle(n) : triangle(n + 1), None]
        assert np.array_equal(np.sign(levels - np.arange(rival.size)), np.sign(row[:, None] - rival))
    for fault in (values[-2], np.nan):
        values[-1] = fault
        assert not fill_relative(values, known, relative)


@pytest.mark.parametrize(("arms", "delay", "horizon"), [(4, 2, 45), (9, 15, 120)])
def test_a_leap_names_the_state_whose_score_is_nan(arms, delay, horizon):
    def score(s, f):
        return np.where((s == 9) & (f == 9), np.nan, s - f)

    with pytest.raises(InputError, match="returned NaN at s=9, f=9"):
        played(cell(algorithms={"plugin": score}, arms=arms, delays=delay, horizons=horizon), 9001)
