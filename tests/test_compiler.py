"""Kernels under numba's switches, their cache, and the little that we use of numba's private API."""

import contextlib
import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import llvmlite.binding
import numba
import numpy as np
import pytest
from helpers import ROOT, write

from banditctl.compiler import avx2, private
from banditctl.compiler.jit import announce_compiling, kernel
from banditctl.compiler.simd import LANES, load, overwrite, pack
from banditctl.compiler.sources import file_digest
from banditctl.execution.pool import Pool

MODULE = """\
from banditctl.compiler.jit import kernel
from banditctl.compiler.simd import load, total
from banditctl.helper import answer
@kernel
def ask(array, start): return answer() + total(load(array, start, 4))
"""
HELPER = "from banditctl.compiler.jit import inline\n@inline\ndef answer(): return {}\n"


@pytest.fixture
def ask(cache):
    """Runs a kernel, whose helper is in another file, in a copy of the package."""
    shutil.copytree(ROOT / "banditctl", "banditctl", ignore=shutil.ignore_patterns("__pycache__"))
    write("banditctl/asker.py", MODULE)
    write("banditctl/helper.py", HELPER.format(1))

    def ask(start=0, env=None, **options):
        program = f"import numpy; from banditctl.asker import ask; print(ask(numpy.zeros(4), {start}))"
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": ""} | (env or {})
        done = subprocess.run(
            [sys.executable, "-c", program], capture_output=True, text=True, env=environment, **options
        )
        return done.stdout.strip() or done.stderr.splitlines()[-1]

    return ask


def test_stale_or_damaged_machine_code_never_runs(ask):
    assert ask() == "1.0"
    write("banditctl/helper.py", HELPER.format(2))
    assert ask(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))) == "2.0"
    assert ask() == "2.0"
    for index in Path("banditctl").rglob("*.nbi"):
        index.write_bytes(b"")
    assert ask() == "2.0"
    assert ask(1, {"NUMBA_BOUNDSCHECK": "1"}) == "IndexError: a vector is out of bounds"


def test_no_other_thread_compiles_while_numba_starts(monkeypatch):
    dispatcher, locked = numba.njit(lambda: 1), []
    private.around_compiling(dispatcher, lambda load_or_compile: None)
    monkeypatch.setattr(
        dispatcher.targetctx, "refresh", lambda: locked.append(private.global_compiler_lock.is_locked())
    )
    dispatcher.compile(())
    assert locked == [True]


def test_our_cache_folder_is_enough_for_a_read_only_install(ask, cache):
    write("banditctl/__pycache__", "")  # root ignores permissions, so files stand in the folders' way
    home = str(write("home", "").absolute())
    assert ask(env={"HOME": home, "XDG_CACHE_HOME": home}) == "1.0"
    assert list(cache.glob("compiled/*/*.nbc"))


def test_a_kernels_name_follows_helpers_in_other_packages():
    from banditctl.simulation.tally import add_pull

    assert file_digest(str(ROOT / "banditctl/simulation/tally.py")) in add_pull.py_func.__qualname__


def test_compiling_in_workers_is_announced_once(caplog):
    class Task:
        seconds = 0

        def __call__(self):
            announce_compiling()
            return 7

    announce_compiling.cache_clear()
    pool = Pool(lambda seconds: None)
    with caplog.at_level("INFO", "banditctl"), contextlib.closing(pool):
        assert [result for _, result in pool.run([Task()] * 4, workers=2)] == [7] * 4
    assert caplog.messages == ["Compiling for this machine, once for each kind of work."]


def test_numba_still_has_the_private_parts_that_we_use():
    @kernel
    def first(array):
        return array[1:][0]

    @kernel
    def allocate(size):
        return np.zeros(size).sum()

    heard = []
    private.around_compiling(first, lambda compile_it: heard.append(1) or compile_it())
    assert (first(np.arange(3)), first(np.arange(3))) == (1, 1)
    assert heard == [1], "numba no longer compiles through Dispatcher.compile"
    assert Path(private.cache_folder(first)).is_dir(), "numba no longer says where it caches"
    with pytest.raises(numba.TypingError):  # if it can allocate, numba ignores `_nrt`, and kernels are slow
        allocate(3)


@pytest.fixture(params=["portable", "avx2"])
def lowering(request, monkeypatch):
    if request.param == "avx2" and not llvmlite.binding.get_host_cpu_features().get("avx2"):
        pytest.skip("needs AVX2")
    monkeypatch.setattr(avx2, "is_widest", lambda context: request.param == "avx2")


def test_every_mask_packs_its_lanes_in_order(lowering):
    @numba.njit
    def pack_rows(rows, counts):
        for row in range(len(rows)):
            lanes = load(rows[row], 1, LANES)
            counts[row] = pack(rows[row], 1, lanes > 0, lanes)

    holds = np.arange(1 << LANES)[:, None] >> np.arange(LANES) & 1
    lanes = (2 * holds - 1) * np.arange(1, LANES + 1)
    pack_rows(rows := np.pad(lanes, [(0, 0), (1, 1)]).astype(np.float32), counts := np.empty(len(rows), int))
    expected = np.take_along_axis(lanes, np.argsort(-holds, kind="stable"), axis=1)
    assert (counts == holds.sum(axis=1)).all() and not rows[:, [0, -1]].any()
    assert (rows[:, 1:-1] == expected)[expected > 0].all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_overwriting_keeps_the_other_lanes(lowering, dtype):
    write_front = numba.njit(lambda row, count, new: overwrite(row, 1, count, load(new, 0, LANES)))
    new = np.geomspace(1, 99, LANES, dtype=dtype)
    for count in range(LANES + 1):
        write_front(row := np.full(LANES + 2, -0.3, dtype), count, new)
        assert row.tolist() == [dtype(-0.3), *new[:count], *[dtype(-0.3)] * (LANES + 1 - count)]


def test_uncompiled_kernels_play_the_same_games():
    command = [sys.executable, ROOT / "tests/every_kernel.py", "--small"]
    plain, fast = (
        json.loads(subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": switch}))
        for switch in "10"
    )
    assert plain == pytest.approx(fast, rel=1e-9)
