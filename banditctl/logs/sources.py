"""Open a file or a data frame as a header and pieces of rows."""

import csv
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from banditctl.errors import InputError
from banditctl.logs.header import SEARCHED_LINES, Header, choose_header
from banditctl.logs.log import some
from banditctl.logs.text import Text

Source = Any  # a path, or a pandas or Polars frame
Table = tuple[Header, Iterator[pl.LazyFrame]]  # the pieces are as in `Text.pieces`
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PIECE_ROWS = 1 << 19


def name_of(source: Source) -> str:
    return str(Path(source)) if isinstance(source, str | os.PathLike) else "The frame"


@contextmanager
def open_table(
    source: Source, required: Mapping[str, str], sheet: str | None, notes: list[str]
) -> Iterator[Table]:
    name = name_of(source)
    suffix = Path(name).suffix.lower()
    try:
        if not isinstance(source, str | os.PathLike):
            yield _frame_table(name, _polars(source), required)
            return
        if Path(source).is_dir():
            notes.append(
                f"The Parquet files in {name} are read as one log, so no pull may be in two of them."
            )
            yield _frame_table(
                name, pl.scan_parquet(_parts(Path(source)), glob=False, hive_partitioning=True), required
            )
            return
        with Path(source).open("rb") as raw:
            if suffix in PARQUET:
                yield _frame_table(name, pl.scan_parquet(raw), required)
            elif suffix in WORKBOOKS:
                text = Text(
                    name, io.StringIO(_sheet(name, raw.read(), required, sheet), None), required, notes
                )
                yield text.header, text.pieces()
            else:
                data: Any = gzip.GzipFile(fileobj=raw) if suffix == ".gz" else raw
                with io.TextIOWrapper(data, json.detect_encoding(data.peek(4))) as file:
                    text = Text(name, file, required, notes)
                    yield text.header, text.pieces()
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{name}: cannot read the log: {cause}.") from None
    except UnicodeError, csv.Error:
        raise InputError(
            f"{name} is not a table in UTF-8 or UTF-16 text. Save it as 'CSV UTF-8', "
            "or end its name in .gz, .parquet or .xlsx if it is one of those."
        ) from None


def _parts(folder: Path) -> list[Path]:
    """By the convention of Spark and Hive, names that start with . or _ are not data."""
    if (folder / "_delta_log").exists():
        raise InputError(f"{folder} is a Delta table, which keeps replaced rows too. Export it as Parquet.")
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    ]
    strays = [path.name for path in files if path.suffix.lower() not in PARQUET]
    if strays or not files:
        found = f"has {some(strays)}" if files else "is empty"
        raise InputError(f"{folder}: a folder of logs holds only Parquet files, but this one {found}.")
    return files


def _sheet(name: str, content: bytes, required: Mapping[str, str], chosen: str | None) -> str:
    """As CSV: the chosen sheet, or the one that has the required columns."""
    import fastexcel

    def cells(sheet: str) -> pl.DataFrame:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()

    def fits(table: pl.DataFrame) -> bool:
        rows = table.head(SEARCHED_LINES).fill_null("").rows()
        return any(not Header(list(row)).missing(required) for row in rows)

    try:
        book = fastexcel.read_excel(content)
        if chosen not in (None, *book.sheet_names):
            raise InputError(f"{name}: --sheet {chosen!r} is not among {some(book.sheet_names)}.")
        sheets = {sheet: cells(sheet) for sheet in ([chosen] if chosen else book.sheet_names)}
    except fastexcel.FastExcelError as error:
        raise InputError(f"{name}: cannot read the workbook: {str(error).splitlines()[0]}.") from None
    fitting = [sheet for sheet, table in sheets.items() if fits(table)] or list(sheets)[:1]
    if len(fitting) > 1:
        raise InputError(f"{name}: sheets {some(fitting)} each look like the log.\nChoose with --sheet.")
    return sheets[fitting[0]].write_csv(include_header=False)


def _polars(frame: Source) -> pl.LazyFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect().lazy()
    if not hasattr(frame, "reset_index"):
        raise InputError(f"A log is a path, or a pandas or Polars frame, not a {type(frame).__name__}.")
    named = [name for name in frame.index.names if name and name not in getattr(frame, "columns", ())]
    columns = []
    for name, column in (frame.reset_index(named) if named else frame).items():  # from_pandas needs PyArrow
        if column.dtype.kind == "M":
            values = column.to_numpy("datetime64[us]")
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            values = column.to_numpy()
        else:
            values = column.astype("string").fillna("").tolist()
        columns.append(pl.Series(str(name), values, nan_to_null=True))
    return pl.LazyFrame(columns)


def _frame_table(name: str, frame: pl.LazyFrame, required: Mapping[str, str]) -> Table:
    """Times keep their type, and all else becomes text."""
    schema = {
        title: dtype
        for title, dtype in frame.collect_schema().items()
        if not dtype.is_nested() and dtype not in (pl.Binary, pl.Object, pl.Duration)
    }
    header = choose_header(name, [Header(list(schema))], required)
    cells = {
        str(i): _as_text(pl.selectors.by_name(title).as_expr(), dtype)
        for i, (title, dtype) in enumerate(schema.items())
    }
    starts = range(0, frame.select(pl.len()).collect().item() or 1, PIECE_ROWS)
    return header, (
        frame.slice(at, PIECE_ROWS).select(**cells).with_row_index("line", at + 1) for at in starts
    )


def _as_text(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Datetime:
        return column
    if dtype.is_float():  # whole numbers become floats in a pandas column that has blanks
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)
