"""Real processes: however a sweep is run or broken off, regret.csv has the same bytes."""

import contextlib
import json
import os
import resource
import signal
import socket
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
runs: 300_000
baseline: opt
quantiles: 0.9
grids: [{}, {algorithms: greedy, delays: 2, method: exact}]
"""
PLUGIN = "def score(s, f, rng):\n    return (s + rng.random(s.shape)) / (s + f + 1)\n"
GAMES = 12 * 300_000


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
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's children would ignore it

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
    assert games_played() == GAMES - 10 * 50_001  # the plug-in's two cells start afresh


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


class Dask:
    """A scheduler and its workers on the loopback address. Each worker has its own folder and cache."""

    def __init__(self, start, prelude=""):
        self.start = start
        self.scheduler = self._member(prelude, "scheduler", "--port", "0", "--scheduler-file", "dask.json")
        file = Path("dask.json")
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _member(self, prelude, *arguments, **options):
        local = "--host 127.0.0.1 --protocol tcp --no-dashboard --dashboard-address 127.0.0.1:0"
        code = f"import sys\n{prelude}\nfrom dask.__main__ import main\nmain()"
        return self.start(
            sys.executable, "-c", code, *arguments, *local.split(), stderr=subprocess.DEVNULL, **options
        )

    def worker(self, name, prelude=""):
        (folder := Path(name).absolute()).mkdir()
        options = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--local-directory", str(folder)]
        environment = os.environ | {"BANDITCTL_CACHE": str(folder / "cache")}
        return self._member(prelude, "worker", self.address, *options, cwd=folder, env=environment)

    def sweep(self):
        return self.start(*COMMAND, "sweep", "my.yaml", "--scheduler", self.address)


def read_until(process, text):
    assert any(text in line for line in process.stderr), f"it ended without saying {text!r}"


def assert_ends_with(process, status, message):
    lines = process.stderr.read().splitlines()
    assert process.wait() == status, lines
    assert len([line for line in lines if not line.startswith("Waiting")]) == 1, lines
    assert message in lines[-1]


def test_dask_with_no_shared_files_and_workers_that_come_and_go(start, cache, expected):
    dask = Dask(start)
    sweep = dask.sweep()
    read_until(sweep, "Waiting for the scheduler's first worker")
    first = dask.worker("first")
    wait_for_a_checkpoint(cache)
    first.kill()
    read_until(sweep, "The last worker has left")
    dask.worker("second"), dask.worker("third")
    assert sweep.wait() == 0, sweep.stderr.read()
    assert result() == expected
    assert not (cache / "tables").exists()
    assert list(cache.parent.glob("*/cache/tables/*.h5"))
    assert json.loads(Path("results/my/provenance.json").read_text())["workers"] == 2


def test_a_dask_scheduler_without_banditctl_is_refused(start):
    sweep = Dask(start, "sys.modules['banditctl'] = None").sweep()
    assert_ends_with(sweep, 2, "The Dask scheduler has no banditctl")


def test_a_dask_worker_on_another_python_and_then_a_lost_scheduler(start):
    dask = Dask(start)
    prelude = "import distributed.versions as v; v.get_system_info = lambda: {'python': '3.9.1.final.0'}"
    stranger = dask.worker("stranger", prelude)
    assert_ends_with(dask.sweep(), 2, "runs Python 3.9, and this is")
    stranger.kill()
    stranger.wait()
    sweep = dask.sweep()
    read_until(sweep, "Waiting")
    dask.scheduler.kill()
    assert_ends_with(sweep, 1, "Lost the Dask scheduler")


def test_ctrl_c_while_connecting_to_dask(start):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        sweep = start(*COMMAND, "sweep", "my.yaml", "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}")
        with silent.accept()[0]:
            sweep.send_signal(signal.SIGINT)
            assert not sweep.communicate()[1].strip()
    assert sweep.returncode == 130


def test_an_address_that_never_answers_is_given_up(start):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        sweep = start(*COMMAND, "sweep", "my.yaml", "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}")
        sweep.wait(120)
    assert_ends_with(sweep, 2, "it does not answer")


def test_init_on_a_full_disk_leaves_nothing_to_be_taken_for_the_users(start):
    full = start(*COMMAND, "init", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert_ends_with(full, 1, "File too large")
    assert not list(Path("configs").iterdir())
