"""What is reused, what is refused, and the comparisons."""

import math
import subprocess
import sys

import pytest
from helpers import cli, row, rows, write

import banditctl
from banditctl import InputError
from banditctl.execution import checkpoints
from banditctl.model.problem import UNIFORM
from banditctl.system import cache as cache_folder
from banditctl.system import limits
from banditctl.tables import store
from banditctl.tables.indices import WhittleTable

SMALL = {"algorithms": ["ts", "wi_pardi"], "arms": 2, "delays": 3, "horizons": 20, "runs": 1000, "seed": 1}


def played(**changes):
    return banditctl.run(SMALL | changes, workers=1).games_played


def test_only_new_work_is_done(cache):
    assert played() == 2000
    assert played() == 0
    assert played(runs=1500) == 1000
    assert played(runs=1000) == 0
    assert played(algorithms=["ts", "wi_pardi", "ucbt"]) == 1000
    assert played(horizons=[10, 20]) == 1000  # ts has played the first ten pulls already
    assert played(algorithms={"name": "ts", "label": "renamed"}) == 0


def test_a_tenth_of_the_games_is_reused(cache):
    assert played(algorithms="wi", runs=1_000_000) == 1_000_000
    assert played(algorithms="wi", runs=100_000) == 0


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"conventions": "paper"},
        {"priors": [1, 2]},
        {"delays": 4},
        {"rates": [0.1, 0.2]},
        {"algorithms": [{"name": "wi_pardi", "gamma": 0.9}, {"name": "ts", "floor": 0.1}]},
    ],
)
def test_nothing_is_reused_across_a_change(cache, change):
    played()
    assert played(**change) == 2000


def test_nothing_is_reused_across_a_change_of_engine(cache, monkeypatch):
    played()
    monkeypatch.setattr(checkpoints, "engine_digest", lambda: "another")
    assert played() == 2000


@pytest.mark.parametrize("kind", ["tables", "checkpoints"])
@pytest.mark.parametrize("damage", ["empty", "truncate", "flip", "header"])
def test_a_damaged_file_is_noticed_and_made_again(cache, kind, damage):
    game = SMALL | {"algorithms": ["wi_pardi", "opt", "bayes"]}
    before = rows(**game)
    for path in cache_folder.files("checkpoints") if kind == "tables" else ():
        path.unlink()
    for path in cache_folder.files(kind):
        data, middle = path.read_bytes(), path.stat().st_size * 2 // 3
        flipped = (
            data[:middle] + bytes(255 - byte for byte in data[middle : middle + 64]) + data[middle + 64 :]
        )
        path.write_bytes(
            {"empty": b"", "truncate": data[:middle], "flip": flipped, "header": bytes(64) + data[64:]}[
                damage
            ]
        )
    damaged = {path: path.read_bytes() for path in cache_folder.files(kind)}
    assert rows(**game) == before
    assert all(path.read_bytes() != data for path, data in damaged.items())


def test_damage_to_the_end_of_a_table_is_noticed_by_the_horizon_that_reads_it(cache):
    short, long = WhittleTable(10, UNIFORM), WhittleTable(60, UNIFORM)
    sound = store.open_table(long).copy()
    store.forget_open_tables()
    path, end = store.find(long), sound[-50:].tobytes()
    path.write_bytes(path.read_bytes().replace(end, bytes(len(end))))
    assert store.open_table(short)[-1] == 0  # the longer file still serves
    assert (store.open_table(long) == sound).all()


def test_streaming_a_table_changes_no_result(cache, monkeypatch):
    game = {
        "algorithms": "opt",
        "arms": [2, 3, 4],
        "delays": [0, 5],
        "horizons": 24,
        "runs": 2000,
        "quantiles": 0.9,
    }
    stored = rows(**game)
    cache_folder.clear()
    monkeypatch.setenv("BANDITCTL_CACHE_LIMIT", "30KB")
    assert banditctl.run({"seed": 1, **game}, memory="275MB").rows == stored
    assert not cache_folder.files("tables")


def test_large_tables_stay_out_of_the_cache_once_any_is_streamed(cache, monkeypatch):
    monkeypatch.setattr("banditctl.execution.table_choice._SMALL_TABLE_BYTES", 100_000)
    monkeypatch.setenv("BANDITCTL_CACHE_LIMIT", "1MB")
    game = {"algorithms": "opt", "arms": 2, "delays": 3, "runs": 500}
    sweep = rows(**game, horizons=[20, 40, 80])  # of 22 KB, 278 KB and 3.9 MB
    assert [path.stem[-3:] for path in cache_folder.files("tables")] == ["H20"]
    cache_folder.clear()
    assert rows(**game, horizons=40) == sweep[1:2]
    assert [path.stem[-3:] for path in cache_folder.files("tables")] == ["H40"]


def test_the_cache_keeps_to_its_limit(cache, monkeypatch):
    monkeypatch.setenv("BANDITCTL_CACHE_LIMIT", "200KB")
    for alpha in range(1, 6):
        rows(algorithms="wi", arms=2, priors=[alpha, 1], horizons=45, runs=10)
    sizes = [stat.st_size for kind in ("tables", "checkpoints") for stat in cache_folder.files(kind).values()]
    assert 100_000 < sum(sizes) <= 200_000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"algorithms": "opt", "arms": 4, "horizons": 400},
            r"needs [\d,.]+ TB of memory.*Horizon \d+ would fit",
        ),
        ({"algorithms": "gittins", "horizons": 10**6}, r"needs [\d,.]+ TB of disk.*Horizon [\d,]+ would fit"),
        ({"algorithms": "bayes", "delays": 20, "horizons": 200}, r"of disk.*Horizon \d+ would fit"),
        ({"runs": 10**10, "quantiles": 0.5}, "every game's regret"),
    ],
)
def test_what_cannot_fit_is_refused_before_it_starts(cache, change, message):
    with pytest.raises(InputError, match=message):
        played(**change)
    assert not cache.exists()


@pytest.mark.parametrize("file", ["job/memory.max", "memory/job/step/memory.limit_in_bytes"])
def test_a_containers_memory_limit_is_respected(tmp_path, file):
    for path, text in {"proc/self/cgroup": "0::/job/step\n", f"sys/fs/cgroup/{file}": "500000000\n"}.items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)
    assert limits.memory_budget(tmp_path) == 300_000_000


def test_a_schedulers_limits_are_respected(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "500")
    assert (limits.cpus(), limits.memory_budget()) == (1, 300 << 20)


def test_paired_differences_are_sharper_than_unpaired_ones():
    plain, helped = rows(
        algorithms=["wi", "wi_pardi"], arms=2, delays=5, horizons=40, runs=20_000, baseline="WI"
    )
    assert (plain.difference, plain.difference_se) == (0, 0)
    assert helped.difference == helped.regret - plain.regret
    assert 0 < helped.difference_se < 0.7 * math.hypot(plain.regret_se, helped.regret_se)


def test_precision_runs_each_cell_until_it_is_met(cache):
    short, long = rows(algorithms="ucbt", arms=2, horizons=[5, 60], precision=0.004)
    assert 0.0036 < long.regret_se <= 0.004
    assert short.regret_se <= 0.004
    assert short.runs < long.runs
    assert row(algorithms="ucbt", arms=2, horizons=60, runs=long.runs).regret == long.regret
    assert row(algorithms="ucbt", arms=2, horizons=60, precision=1e-9, runs=12_345).runs == 12_345


def test_a_dry_run_shows_the_needs_and_does_nothing(cache):
    write("big.yaml", "algorithms: opt\narms: 3\ndelays: [5, 24]\nhorizons: 200")
    shown = dict(
        line.split(maxsplit=1)
        for line in cli("sweep", "big.yaml", "--dry-run", "--memory", "12GB").stdout.splitlines()
    )
    assert (shown["cells"], shown["tables"]) == ("2", "0 stored, 1 computed on the way")
    assert {"memory", "disk", "time"} <= shown.keys()
    assert [path.name for path in cache.parent.iterdir()] == ["big.yaml"]


def test_a_second_process_compiles_nothing(cache):
    program = """
import sys, banditctl
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    banditctl.run({"algorithms": ["wi_pardi", "ucbt_pardi", "ts_pardi", "opt", "bayes"], "arms": 2,
                   "horizons": 20, "delays": 3, "runs": 2000, "seed": sys.argv[1]}, workers=1)
print(len(recorder.buffer))
"""
    compiled = [subprocess.check_output([sys.executable, "-c", program, seed], text=True) for seed in "12"]
    assert compiled[1] == "0\n"


def test_init_precompute_and_cache_touch_only_their_own_files(cache):
    for name in (
        "configs/demo.yaml",
        "cache/notes.txt",
        "cache/tables/mine.h5",
        "cache/checkpoints/mine/a.npz",
    ):
        (cache.parent / name).parent.mkdir(parents=True, exist_ok=True)
        write(name, "algorithms: [wi, opt]\narms: 2\nhorizons: [10, 20]\nruns: 10")
    mine = {path: path.read_bytes() for path in cache.parent.rglob("*") if path.is_file()}
    assert "Tables in the cache: 3" in cli("precompute").stdout
    assert "Building" not in cli("sweep", "configs/demo.yaml").stderr
    assert [line.split()[:2] for line in cli("cache", "list").stdout.splitlines()[2:5]] == [
        ["optimal", "10"],
        ["optimal", "20"],
        ["whittle", "20"],
    ]
    cli("cache", "clear")
    assert "Kept your configs/demo.yaml" in cli("init").stderr
    assert (cache.parent / "configs/table2.yaml").exists()
    assert cache_folder.files("tables") == cache_folder.files("checkpoints") == {}
    assert {path: path.read_bytes() for path in mine} == mine
