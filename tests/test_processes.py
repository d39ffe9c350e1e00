"""Real processes: however a sweep is run or broken off, regret.csv has the same bytes."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from helpers import COMMAND, cli, wait_for, write

CONFIG = """\
algorithms:
  - ts_pardi
  - wi_pardi
  - opt
  - {plugin: "mine.py:score", name: mine}
arms: 2
delays: [8, {geometric: 8}]
horizons: [30, 60]
runs: 150_000
baseline: opt
quantiles: 0.9
grids: [{}, {algorithms: greedy, delays: 2, method: exact}]
"""
PLUGIN = "def score(s, f, rng):\n    return (s + rng.random(s.shape)) / (s + f + 1)\n"
GAMES = 12 * 150_000


def lay_out(folder):
    write(folder / "mine.py", PLUGIN)
    write(folder / "my.yaml", CONFIG)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fresh")
    lay_out(folder)
    cli("sweep", "my.yaml", "--workers", 1, cwd=folder, env={"BANDITCTL_CACHE": str(folder / "cache")})
    return (folder / "results/my/regret.csv").read_bytes()


@pytest.fixture
def start(cache):
    """Starts commands in groups of their own, and kills whatever is left of them."""
    lay_out(cache.parent)
    started = []

    def start(*command, **options):
        command = command or [*COMMAND, "sweep", "my.yaml", "--workers", "2"]
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen(command, start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def result():
    return Path("results/my/regret.csv").read_bytes()


def games_played():
    return json.loads(Path("results/my/provenance.json").read_text())["games_played"]


def wait_for_a_checkpoint(cache):
    wait_for(lambda: any(not path.name.endswith("exact.npz") for path in cache.glob("checkpoints/*/*.npz")))


def workers_of(process):
    children = psutil.Process(process.pid).children()
    return [child for child in children if "popen_loky" in " ".join(child.cmdline())]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_raising_runs_on_two_workers(start, expected):
    cli("sweep", "my.yaml", "--workers", 2, "--runs", 50_001)
    cli("sweep", "my.yaml", "--workers", 2)
    assert result() == expected
    # The random plug-in plays its last, unfinished batch again, in each of two cells.
    assert games_played() == GAMES - 12 * 50_001 + 2 * (50_001 % 4096)


@pytest.mark.parametrize("how", ["ctrl-c", "kill -9"])
def test_an_interrupted_sweep_leaves_no_process_and_goes_on(start, cache, expected, how):
    sweep = start()
    wait_for_a_checkpoint(cache)
    children = psutil.Process(sweep.pid).children(recursive=True)
    if how == "ctrl-c":
        os.killpg(sweep.pid, signal.SIGINT)
    else:
        sweep.kill()
    assert sweep.wait() == (130 if how == "ctrl-c" else -9)
    wait_for(lambda: all(map(is_gone, children)), seconds=20)
    assert "Traceback" not in sweep.stderr.read()
    assert not Path("results/my/regret.csv").exists()
    cli("sweep", "my.yaml")
    assert result() == expected
    assert games_played() < GAMES


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two workers")
def test_a_dead_worker_is_replaced(start, cache, expected):
    sweep = start()
    wait_for_a_checkpoint(cache)
    workers_of(sweep)[0].kill()
    assert "A worker died" in sweep.communicate()[1]
    assert result() == expected


@pytest.mark.parametrize("room", [2_000, 200_000, 1_000_000])
def test_a_full_disk_is_a_message_and_nothing_is_lost(start, cache, expected, room):
    # A cap on the size of a file fails a write part-way, as a full disk does.
    full = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    last = full.communicate()[1].splitlines()[-1]
    assert full.returncode == 1
    assert last.startswith("Error:")
    assert "File too large" in last
    assert not list(cache.rglob("*.partial"))
    if room == 1_000_000:
        cli("sweep", "my.yaml")
        assert result() == expected


def test_two_commands_at_once_share_a_cache_and_a_folder(start, expected):
    assert [sweep.wait() for sweep in (start(), start())] == [0, 0]
    assert result() == expected
    assert {path.name for path in Path("results/my").glob("[!.]*")} == {
        "regret.csv",
        "curves.csv",
        "provenance.json",
    }


def test_dask_with_no_shared_files_and_a_worker_killed(start, cache, expected):
    dask = [sys.executable, "-m", "dask"]
    local = [
        "--host",
        "127.0.0.1",
        "--protocol",
        "tcp",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    start(
        *dask,
        "scheduler",
        *local,
        "--port",
        "0",
        "--scheduler-file",
        "scheduler.json",
        stderr=subprocess.DEVNULL,
    )
    file = Path("scheduler.json")
    address = json.loads(
        wait_for(lambda: file.exists() and file.read_text().endswith("}") and file.read_text())
    )["address"]
    workers = []
    for name in ("first", "second"):
        (folder := cache.parent / name).mkdir()
        options = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--local-directory", str(folder)]
        environment = os.environ | {"BANDITCTL_CACHE": str(folder / "cache")}
        workers.append(
            start(
                *dask,
                "worker",
                address,
                *local,
                *options,
                cwd=folder,
                env=environment,
                stderr=subprocess.DEVNULL,
            )
        )

    sweep = start(*COMMAND, "sweep", "my.yaml", "--scheduler", address)
    wait_for_a_checkpoint(cache)
    workers[0].kill()
    assert sweep.poll() is None
    assert sweep.wait() == 0, sweep.stderr.read()
    assert result() == expected
    assert not (cache / "tables").exists()
    assert list(cache.parent.glob("second/cache/tables/*.h5"))
