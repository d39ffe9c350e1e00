"""What `opt` shares among games, against each game scored alone."""

import numpy as np
import pytest
from helpers import cell

from banditctl.policies import equation2
from banditctl.simulation.by_pull import ByPull


@pytest.mark.parametrize("kept_laws", [0, 100, 4096])
@pytest.mark.parametrize(
    ("priors", "delay"),
    [
        ([[1, 1]] * 2, 19),
        ([[3, 7]] * 3, 9),
        ([[1, 1], [2, 5], [1, 1]], {"geometric": 6, "lost": 0.1}),
        ([[1, 1], [1, 1], [2, 5], [1, 1]], 3),
    ],
)
def test_a_games_scores_do_not_depend_on_the_other_games(priors, delay, kept_laws, monkeypatch):
    monkeypatch.setattr(equation2, "_KEPT_LAWS", kept_laws)
    horizon = 36 if len(priors) < 4 else 22
    game = cell(algorithms="opt", priors=[priors], delays=delay, horizons=horizon)
    world, policy = ByPull(game, 1, range(600)), game.policy()
    for t in range(horizon):
        world.deliver()
        if t % 7 == 0:
            alone = [policy.inner.scores(world.state.select(np.array([i]))).values for i in range(600)]
            assert np.array_equal(policy.scores(world.state).values, np.hstack(alone))
        world.advance(policy)
