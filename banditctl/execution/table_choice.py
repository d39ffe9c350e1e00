"""Which tables are stored in the cache, and which are streamed."""

from collections.abc import Iterable
from dataclasses import replace

from banditctl.execution.budget import IN_MEMORY, LEAST_BYTES, ON_DISK, STREAM_SHARE, check_fits
from banditctl.system import cache
from banditctl.tables import store
from banditctl.tables.optimal import OptimalTable
from banditctl.tables.table import Table

_SMALL_TABLE_BYTES = 1 << 28
_TABLES_SHARE = 0.85  # of the cache; the rest is for checkpoints


def _check_table(table: Table, memory: float, disk: float) -> None:
    if isinstance(table, OptimalTable):  # it can be streamed, so it needs no disk
        memory *= STREAM_SHARE
    else:
        check_fits("The", table, lambda table: table.nbytes, disk, ON_DISK)
    check_fits("The", table, lambda table: table.build_memory, memory, IN_MEMORY)


def choose_tables(needed: Iterable[Table], memory: int) -> tuple[list[Table], list[OptimalTable]]:
    """The tables to store, and those to stream. Only V_H can be streamed, and its largest go first."""
    longest: dict[object, Table] = {}
    for table in sorted(set(needed), key=lambda table: (-table.horizon, repr(table))):
        longest.setdefault(replace(table, horizon=0) if table.serves_shorter_horizons else table, table)
    if not longest:
        return [], []
    room, memory = cache.capacity() * _TABLES_SHARE, max(memory - LEAST_BYTES, 0)
    for table in longest.values():
        if not store.find(table):
            _check_table(table, memory, room)
    stored, streamed = [], []
    for table in sorted(longest.values(), key=lambda table: (isinstance(table, OptimalTable), table.nbytes)):
        too_large = table.nbytes > (memory if store.find(table) else min(room, memory))
        if isinstance(table, OptimalTable) and too_large and table.build_memory <= memory:
            streamed.append(table)
        else:  # those that do not fit together take turns in the cache
            stored.append(table)
            room -= table.nbytes
    return stored, streamed


def choose_for_one_run(needed: Iterable[Table], memory: int) -> tuple[list[Table], list[OptimalTable]]:
    """Once one table is streamed, other large ones take turns in its memory, sooner than fill the cache."""
    stored, streamed = choose_tables(needed, memory)
    if streamed:
        unbuilt = [table for table in stored if isinstance(table, OptimalTable) and not store.find(table)]
        streamed += [table for table in unbuilt if table.nbytes > _SMALL_TABLE_BYTES]
    return [table for table in stored if table not in streamed], streamed
