"""Interpret a column once for each distinct text, not once for each row."""

from collections.abc import Callable

import polars as pl

TEXT = pl.col("text")
NO_VALUE = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-"]  # never applied to arms


def categorical(text: pl.Expr) -> pl.Expr:
    """Encode a column with categories that no other column shares, as `Column` expects."""
    return text.cast(pl.Categorical(pl.Categories.random()))


class Column:
    """The distinct texts of a column, without padding, and whatever `parse` adds to them."""

    def __init__(
        self, column: pl.Series, parse: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    ) -> None:
        assert isinstance(column.dtype, pl.Categorical)
        texts = column.dtype.categories.to_series().str.strip_chars().to_frame("text")
        self._table = parse(texts) if parse else texts
        self._column = column

    def map(self, meaning: pl.Expr) -> pl.Expr:
        """Each row's value of an expression in `TEXT` and the parsed columns."""
        values = self._table.select(meaning).to_series()
        if values.n_unique() <= 1:
            return pl.lit(values.first(), values.dtype)
        codes = pl.col(self._column.name).to_physical()
        return codes.map_batches(values.gather, values.dtype, is_elementwise=True)

    def in_order(self) -> list[str]:
        """The texts in order of first appearance."""
        return self._table["text"].gather(self._column.to_physical().unique(maintain_order=True)).to_list()
