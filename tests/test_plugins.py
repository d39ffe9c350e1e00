import functools
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_agree, cell, cli, row, rows, state_of, write

import banditctl
from banditctl import InputError

GAME = {"arms": 3, "priors": [2, 3], "delays": 4, "horizons": 30, "runs": 3000}
GREEDY = "def score(s, f, alpha, beta):\n    return (s + alpha) / (s + f + alpha + beta)\n"
UCB1 = """\
import numpy as np
def score(s, f, t, width):
    s += 0  # the arrays are the plug-in's own
    return s / (s + f + 1) + width * np.sqrt(np.log(t + 1) / (s + f + 1))
"""


def plugin(source, **keys):
    return {"plugin": f"{write('mine.py', source)}:score", "name": "mine", **keys}


@pytest.mark.parametrize("pardi", [False, True])
def test_a_plugin_plays_the_games_of_its_built_in_twin(cache, pardi):
    mine, twin = rows(algorithms=[plugin(GREEDY, pardi=pardi), {"name": "greedy", "pardi": pardi}], **GAME)
    assert (mine.algorithm, mine.regret) == ("mine", twin.regret)


@pytest.mark.parametrize("joint", [False, True])
def test_annotations_may_name_types_that_were_never_imported(cache, joint):
    source = GREEDY.replace("(s, f,", "(s: Counts, f: np.ndarray,")
    mine, twin = rows(algorithms=[plugin(source, joint=joint), "greedy"], **GAME)
    assert mine.regret == twin.regret


def test_so_may_those_of_a_function_and_of_its_helpers(cache):
    def count(first: Counts, *rest: Counts, scale=1) -> Counts:  # noqa: F821
        return scale * first + (count(*rest) if rest else 0)

    @functools.wraps(count)
    def wrapped(*numbers):
        return count(*numbers)

    def score(s: Counts, f, alpha, beta, bonus=0):  # noqa: F821
        return (s + alpha + bonus) / wrapped(s, f, alpha, beta)

    mine, twin = rows(algorithms=[score, "greedy"], **GAME)
    assert mine.regret == twin.regret


def test_a_random_plugin_has_the_law_of_its_twin(cache):
    source = "def score(s, f, alpha, beta, rng):\n    return rng.beta(s + alpha, f + beta)\n"
    mine, twin = rows(algorithms=[plugin(source, pardi=True), "ts_pardi"], **GAME | {"runs": 20_000})
    assert_agree(mine.regret, twin.regret, mine.regret_se, twin.regret_se)


def test_pending_and_horizon_are_passed(cache):
    source = "def score(s, f, pending, t, horizon):\n    return -(s + f + pending) * (horizon - t)\n"
    result = row(algorithms=plugin(source), rates=[0.25, 0.75], delays=5, horizons=20, runs=100)
    assert (result.regret, result.regret_se) == (5, 0)


def test_parameters_of_a_plugin_are_swept(cache):
    narrow, wide = rows(algorithms=plugin(UCB1, parameters={"width": [0.2, 9]}), **GAME)
    assert (narrow.algorithm, wide.algorithm) == ("mine(width=0.2)", "mine(width=9)")
    assert narrow.regret < wide.regret


def test_editing_a_plugin_reuses_nothing(cache):
    greedy = row(algorithms=plugin(GREEDY), **GAME)
    assert row(algorithms=plugin(GREEDY.replace("return ", "return -")), **GAME).regret > greedy.regret


def test_editing_a_file_that_it_imports_reuses_nothing(cache):
    mine = plugin("from lab import mean\ndef score(s, f): return mean(s, f)")
    write("lab.py", "def mean(s, f):\n    import deeper\n    return deeper.SIGN * (s + 2) / (s + f + 5)")
    write("deeper.py", "SIGN = 1")
    greedy = row(algorithms=mine, **GAME)
    assert greedy.regret == row(algorithms="greedy", **GAME).regret
    write("deeper.py", "SIGN = -1")
    assert row(algorithms=mine, **GAME).regret > greedy.regret


@pytest.mark.parametrize(
    "source",
    [
        "import numpy as np\nTABLE = np.load('data.npy')\ndef score(s, horizon): return TABLE[horizon] * s",
        "import numpy as np\ndef score(s): return np.load('data.npy')[0] * s",
    ],
    ids=["on loading", "at each call"],
)
def test_editing_data_that_it_reads_reuses_nothing(cache, source):
    config, played, regrets = {"algorithms": plugin(source), **GAME}, [], []
    for sign in (1, 1, -1):
        np.save("data.npy", np.full(31, sign))
        result = banditctl.run(config, workers=1)
        played.append(result.games_played)
        regrets.append(result.rows[0].regret)
    assert played == [3000] * 3
    assert regrets[0] == regrets[1] < regrets[2]


class Interrupted(Exception):
    pass


@pytest.mark.parametrize("rng", ["", ", rng"])
@pytest.mark.parametrize("edited", [False, True])
def test_an_interrupted_plugin_resumes_only_if_it_still_plays_the_same(cache, caplog, edited, rng):
    source = f"""\
import functools, pathlib
late = functools.cache(lambda: float(pathlib.Path("late.txt").read_text()))
def score(s, f, t{rng}):
    return (s + 1) / (s + f + 2) + (late() if t >= 20 else 1) / (s + f + 1) ** 0.5
"""
    config = {"algorithms": plugin(source), **GAME, "runs": 120_000, "quantiles": 0.5}

    def interrupt(done, total):
        if list(cache.glob("checkpoints/*/*.npz")):
            raise Interrupted

    write("late.txt", "0")
    with pytest.raises(Interrupted):
        banditctl.run(config, workers=1, progress=interrupt)
    write("late.txt", "5" if edited else "0")
    resumed, fresh = (banditctl.run(config, workers=1) for _ in range(2))
    assert resumed.rows[0].regret == fresh.rows[0].regret
    assert fresh.games_played == 120_000
    assert (resumed.games_played == 120_000) == edited == ("starts afresh" in caplog.text)
    assert not list(cache.glob("checkpoints/*"))


def test_an_exact_result_of_a_plugin_is_not_kept(cache):
    row(algorithms=plugin(GREEDY), arms=2, horizons=6, method="exact")
    assert not list(cache.glob("checkpoints/*"))


@pytest.mark.parametrize("score", ["s - f", "3 * s - 2 * f", "(s + 2) / (s + f + 5) - 0.4"])
def test_pardi_scores_have_the_same_bits_from_a_table_and_from_a_sum(cache, score):
    mine = plugin(f"def score(s, f):\n    return {score}\n", pardi=True)
    policy = cell(algorithms=mine, arms=2, priors=[2, 3], horizons=30).policy()
    games = [[(s, f, u), (0, 0, 12 - s - f - u)] for s in range(5) for f in range(4) for u in range(6)]
    tabled = policy.scores(state_of(games * 100)).values[:, : len(games)]
    summed = np.hstack([policy.scores(state_of([game])).values for game in games])
    assert np.array_equal(tabled, summed)
    assert score == "s - f" or not tabled[1].any()  # the others have a mean of 0 under the prior


def test_what_a_plugin_keeps_from_its_first_call_is_of_the_real_game(cache):
    source = """\
kept = []
def score(s, f, alpha, beta):
    kept.append((alpha, beta))
    return (s + kept[0][0]) / (s + f + sum(kept[0]))
"""
    mine, twin = rows(algorithms=[plugin(source), "greedy"], **GAME)
    assert mine.regret == twin.regret


def test_provenance_has_the_checksums_of_a_plugins_files(cache):
    write("lab.py", GREEDY)
    banditctl.run({"algorithms": plugin("from lab import score"), **GAME}, "out", workers=1)
    assert json.loads(Path("out/provenance.json").read_text())["plugins"] == {
        "plug-in mine.py:score": hashlib.sha256(b"from lab import score").hexdigest(),
        "plug-in mine.py:score, lab.py": hashlib.sha256(GREEDY.encode()).hexdigest(),
    }


def test_a_python_function_is_a_plugin_on_workers_too(cache):
    def eager(s, f):
        return sign * (s + 2) / (s + f + 5)

    game, sign = GAME | {"horizons": 300, "runs": 1_000_000}, 1
    mine, twin = banditctl.run({"algorithms": [eager, "greedy"], **game}, "out", workers=2).rows
    assert (mine.algorithm, mine.regret) == ("eager", twin.regret)
    before, sign = row(algorithms=eager, **GAME), -1
    assert row(algorithms=eager, **GAME).regret > before.regret


@pytest.mark.parametrize("size", [{"runs": 3}, {"runs": 20_000}, {"method": "exact"}])
@pytest.mark.parametrize("score", ["1 - 1e-10 * n", "1e9 - n", "-1e-60 * n", "-1e60 * (1 + n)"])
def test_scores_of_any_scale_keep_their_order(cache, score, size):
    least_pulled = plugin(f"def score(s, f):\n    n = s + f\n    return {score}\n")
    result = row(algorithms=least_pulled, rates=[0.25, 0.75], horizons=20, conventions="paper", **size)
    assert (result.regret, result.regret_se) == pytest.approx((5, 0))


def test_settings_can_follow_the_name(cache):
    write("mine.py", UCB1)
    config = "algorithms: [ucbt(c=2, floor=0.1), mine.py:score(pardi=true, width=2)]\narms: 2\nhorizons: 9"
    spelt_out = [
        {"name": "ucbt", "c": 2, "floor": 0.1},
        {"plugin": "mine.py", "pardi": True, "parameters": {"width": 2}},
    ]
    short = banditctl.run(write("my.yaml", config), runs=100, seed=1).rows
    assert short == rows(algorithms=spelt_out, arms=2, horizons=9, runs=100)
    assert [result.algorithm for result in short] == ["ucbt(c=2, floor=0.1)", "mine_pardi(width=2)"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("ucbt(2)", "'2' is not a setting"),
        ("ucbt(c=0,5)", "'5' is not a setting"),
        ("ts(name=wi)", "'name=wi' is not a setting"),
        ("ucbt(c=1, c=2)", "c is set twice"),
        ("ts(c=1)", "ts has no parameter c"),
    ],
)
def test_bad_settings_are_named(entry, message):
    with pytest.raises(InputError, match=message):
        rows(algorithms=entry, **GAME)


def test_a_nan_in_a_state_that_no_game_reaches_is_harmless(cache):
    source = "import numpy as np\ndef score(s, f):\n    return np.where(f > 0, np.nan, s)\n"
    assert row(algorithms=plugin(source), rates=[1, 1], horizons=20, runs=20_000).regret == 0


@pytest.mark.parametrize("runs", [3, 20_000])
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def score(s, f): return s / (s + f)", "returned NaN at s=0, f=0, pending=0, t=0"),
        (
            "def score(s, f, t): return (t - 9.0 + 0 * s) ** -1 * 0",
            r"returned NaN at s=\d+, f=\d+, pending=\d+, t=9",
        ),
        ("def score(s): return 1.0", r"returned float64 of shape \(\) for s of shape.*s=0, f=0"),
        ("def score(s): return [None] * len(s)", "returned object"),
        (
            "import numpy\ndef score(s): return numpy.arange(7)[s]",
            "raised IndexError.*at s=7, f=\\d+, t=\\d+$",
        ),
        ("def score(s): raise SystemExit", "raised SystemExit"),
        ("def score(s, f): return s / (1 + (s + f).sum())", "scores one state in two ways"),
        ("def score(wins): return wins", "asks for wins"),
        ("score = max", "does not name its arguments"),
        ("def other(s): return s", "no function called score"),
        ("def score(s) return s", "cannot be loaded: SyntaxError"),
    ],
)
def test_a_fault_names_the_plugin_and_the_state(cache, source, message, runs):
    with pytest.raises(InputError, match=rf"plug-in mine\.py:score.*{message}"):
        rows(algorithms=plugin(source), rates=[0.9, 0.95], horizons=40, runs=runs)


def test_a_fault_on_a_worker_is_one_line(cache):
    (cache.parent / "lab").mkdir()
    write("lab/mine.py", "def score(s, t):\n    return s + 1 / (t - 399)\n")
    write("lab/my.yaml", "algorithms: {plugin: 'mine.py:score'}\narms: 2\nhorizons: 400\nruns: 3e6")
    last = cli("sweep", "lab/my.yaml", "--workers", 2, status=2).stderr.splitlines()[-1]
    assert "mine.py:score raised ZeroDivisionError" in last
    assert "t=399" in last
