"""The machine and its disk: limits, atomic writes and the cache folder."""
