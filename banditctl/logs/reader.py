"""Read a delimited file into categorical columns, a block at a time so that its text is never held whole."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TextIO

import polars as pl

from banditctl.errors import InputError
from banditctl.logs.column import categorical
from banditctl.logs.dates import DATE_COLUMNS
from banditctl.logs.header import Header, find_header, locate_columns
from banditctl.logs.log import Log, plural
from banditctl.logs.moments import split_moment

BLOCK_CHARACTERS = 1 << 22


def read_log(path: Path, wanted: Mapping[str, str | None]) -> Log:
    """Read the columns given as {role: name}. A missing cell is ""."""
    try:
        with path.open("rb") as raw, io.TextIOWrapper(raw, json.detect_encoding(raw.peek())) as file:
            header = find_header(path, file, {k: name for k, name in wanted.items() if name is not None})
            columns = locate_columns(path, header, wanted)
            log = Log(path, _collect(_read_blocks(path, file, header, columns)))
    except OSError as error:
        raise InputError(f"{path}: cannot read the log: {error.strerror}.") from None
    except (UnicodeError, csv.Error):
        raise InputError(f"{path} is not a table in UTF-8 or UTF-16 text. Save it as 'CSV UTF-8'.") from None

    if header.line > 1:
        log.notes.append(f"{plural(header.line - 1, 'line')} above the header: skipped.")
    log.reject(
        pl.col("overlong"),
        f"with more fields than the header's {len(header.names)}",
        f"Put quotes around any value that contains {header.separator!r}",
    )
    log.note(pl.col("empty"), "with nothing filled in", "skipped")
    log.rows = log.rows.filter(~pl.col("empty")).drop("empty", "overlong")
    return log


def _collect(blocks: Iterator[pl.LazyFrame]) -> pl.DataFrame:
    """Encode each block while the next is read, without letting the reader run far ahead."""
    with ThreadPoolExecutor(2) as pool:
        jobs = []
        for block in blocks:
            jobs.append(pool.submit(block.collect))
            wait(jobs[-3:-2])
    return pl.concat(job.result() for job in jobs)


def _read_blocks(path: Path, file: TextIO, header: Header, columns: dict[str, int]) -> Iterator[pl.LazyFrame]:
    width = len(header.names)
    names = [str(i) for i in range(width + 2)]  # the spare columns catch overlong rows
    cells = [pl.col(name) for name in names]
    kept = {"empty": _blank(cells), "overlong": ~_blank(cells[width:])}
    for role, i in columns.items():
        kept |= split_moment(cells[i], role) if role in DATE_COLUMNS else {role: categorical(cells[i])}
    line = header.line + 1
    for block in _blocks(file):
        source = f"{header.separator.join(names)}\n{block}".encode()
        start = line + pl.int_range(pl.len(), dtype=pl.UInt32)
        try:
            fields = pl.read_csv(
                source, separator=header.separator, infer_schema=False, truncate_ragged_lines=True
            )
        except pl.exceptions.ComputeError:
            raise _stray_quote(path, block, line, header.separator) from None
        line_count = block.count("\n", 0, -1) + 1 if '"' in block else fields.height
        if line_count > fields.height:  # quoted values span lines
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            if fields.height + fields.select(breaks.sum()).item() < line_count:
                raise _stray_quote(path, block, line, header.separator)
            start += breaks.cum_sum() - breaks
        yield fields.lazy().fill_null("").select(line=start, **kept)
        line += line_count


def _blank(cells: list[pl.Expr]) -> pl.Expr:
    return pl.all_horizontal(cell.str.strip_chars_start() == "" for cell in cells)


def _blocks(file: TextIO) -> Iterator[str]:
    """At least one block of text, each ending at a line break that is outside quotes."""
    while True:
        parts = [file.read(BLOCK_CHARACTERS), file.readline()]
        quotes = sum(part.count('"') for part in parts if '"' in part)
        while quotes % 2 and parts[-1]:
            parts.append(file.readline())
            quotes += parts[-1].count('"')
        yield "".join(parts)
        if not parts[-1]:
            return


def _stray_quote(path: Path, block: str, line: int, separator: str) -> InputError:
    quoted_field = rf'(?<![^{separator}\n])"(?:[^"]|"")*+"(?![^{separator}\n])'
    stray = next((match.start() for match in re.finditer(f'{quoted_field}|(")', block) if match[1]), 0)
    line += block.count("\n", 0, stray)
    return InputError(
        f'{path}: line {line} has a stray quote.\nRemove it, or write the value like "5"" pin".'
    )
