"""V_H in the order that games need it, when it is not stored.

The recursion runs backwards in time and games run forwards. So the layers are served in stretches
that fit in memory, and each stretch is recomputed from the horizon down. The values are those of the
stored table, bit for bit.
"""

import numpy as np

from banditctl.tables.optimal import OptimalTable

_SMALL = 1 << 28


def least_memory(table: OptimalTable, itemsize: int = 4) -> int:
    return 2 * table.sizes[-1] * itemsize


class Stream:
    """Call it with t for layer t. That overwrites the layers of other stretches."""

    def __init__(self, table: OptimalTable, memory: int, threads: int = 1, itemsize: int = 4) -> None:
        self.table, self.threads, self.dtype = table, threads, np.dtype(f"f{itemsize}")
        # Beyond a quarter of the table, fresh memory costs more time than the passes that it saves.
        wanted = max(table.entries * itemsize // 4, _SMALL)
        self.memory = max(min(memory, wanted), least_memory(table, itemsize))
        self.room = min(self.memory // itemsize - table.sizes[-1], table.entries)
        self.stretches, stop = [], table.horizon + 1
        for t in range(table.horizon, 0, -1):
            if t == 1 or table.starts[stop] - table.starts[t - 1] > self.room:
                self.stretches.append(range(t, stop))
                stop = t
        self._layers: dict[int, np.ndarray] = {}
        self._buffers: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def seconds(self) -> float:
        """A rough cost on one core."""
        table = self.table
        return table.build_seconds * sum(
            1 - table.starts[run.start] / table.entries for run in self.stretches
        )

    def __call__(self, t: int) -> np.ndarray:
        if t not in self._layers:
            self._compute(next(stretch for stretch in self.stretches if t in stretch))
        return self._layers[t]

    def _compute(self, stretch: range) -> None:
        table = self.table
        self._buffers = self._buffers or (
            np.empty(self.room, self.dtype),
            np.empty(table.sizes[-1], self.dtype),
        )
        arena, spare = self._buffers
        self._layers, layer = {}, spare
        for t in range(table.horizon, stretch.start - 1, -1):
            if t in stretch:
                into = arena[table.starts[t] - table.starts[stretch.start] :]
                layer = self._layers[t] = table.step_back(t, layer, into, self.threads)
            else:  # on the way down the arena is the second buffer, but the last layer must lie outside it
                layer = table.step_back(t, layer, arena if (t - stretch.stop) % 2 else spare, self.threads)
