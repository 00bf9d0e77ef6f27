"""Turns rows into Parquet parts. Compression runs on another core while the next rows are read."""

from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from robustreviews._schema import Table
from robustreviews._schema.loading import RAW_RECORDS, STORED_TABLES
from robustreviews._sources.problems import MIB
from robustreviews._sources.shapes import Row
from robustreviews._warehouse import Part, Transaction, write_part

Parts = list[tuple[str, Part]]
"""Each with its table's name."""

_BATCH_BYTES = 6 * MIB
"""How much raw text is held as Python objects: little, so that they stay in the cache."""
_PART_BYTES = 16 * MIB
_PARTS_IN_FLIGHT = 2
_TEXTS = pl.List(pl.String)


class _Buffer:
    """One table's rows: first as dicts, then as frames until they fill a part."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.rows: list[Row] = []
        self.record_ids: list[str] = []
        self.frames: list[pl.DataFrame] = []
        self.size = 0

    def convert(self) -> None:
        if self.rows:
            frame = frame_of(self.table, self.rows)
            frame.replace_column(0, pl.Series("record_id", self.record_ids, pl.String))
            self.frames.append(frame)
            self.size += int(frame.estimated_size())
            self.rows, self.record_ids = [], []


def frame_of(table: Table, rows: list[Row]) -> pl.DataFrame:
    """Rows as a frame. Keys that are no column are passed over; a raw record comes as bytes."""
    if not rows:
        return table.frame()
    scalars, lists = _layout(table.name)
    frame = pl.from_dicts(rows, scalars)
    for name in lists:
        # Polars makes a series of each Python list that it meets; JSON is several times quicker.
        encoded = msgspec.json.encode([row.get(name) for row in rows]).decode()
        column = pl.Series([encoded]).str.json_decode(pl.List(_TEXTS))[0]
        frame.hstack([column.alias(name)], in_place=True)
    return frame


@cache
def _layout(name: str) -> tuple[dict[str, Any], list[str]]:
    schema: dict[str, Any] = dict(next(t for t in STORED_TABLES if t.name == name).polars_schema())
    if name == RAW_RECORDS.name:
        schema |= {"context": pl.Binary, "raw": pl.Binary}
    lists = [column for column, type_ in schema.items() if type_ == _TEXTS]
    return {column: type_ for column, type_ in schema.items() if column not in lists}, lists


class Writer:
    def __init__(self, parts_dir: Path, threads: ThreadPoolExecutor) -> None:
        self.parts: Parts = []
        self._parts_dir = parts_dir
        self._threads = threads
        self._buffers = {table.name: _Buffer(table) for table in STORED_TABLES}
        self._held = 0
        self._writing: deque[tuple[str, Future[Part]]] = deque()

    def add(self, record_id: str, rows: Mapping[str, list[Row]], size: int) -> None:
        """Add rows, by table name, that belong to one record of about this size."""
        for name, added in rows.items():
            buffer = self._buffers[name]
            buffer.rows += added
            buffer.record_ids += [record_id] * len(added)
        self._held += size + 500
        if self._held > _BATCH_BYTES:
            self._flush(least=_PART_BYTES)

    def finish(self) -> None:
        self._flush(least=1)
        self._collect(in_flight=0)

    def _flush(self, least: int) -> None:
        self._held = 0
        for name, buffer in self._buffers.items():
            buffer.convert()
            if buffer.size >= least:
                self._collect(_PARTS_IN_FLIGHT)
                frame = pl.concat(buffer.frames, rechunk=False)
                part = self._threads.submit(write_part, self._parts_dir, buffer.table, frame)
                self._writing.append((name, part))
                buffer.frames, buffer.size = [], 0

    def _collect(self, in_flight: int) -> None:
        while len(self._writing) > in_flight:
            name, part = self._writing.popleft()
            self.parts.append((name, part.result()))


@contextmanager
def writing(parts_dir: Path) -> Iterator[Writer]:
    """After the block, the writer's `parts` hold all the rows that were added in it."""
    with ThreadPoolExecutor(2, "robustreviews-load") as threads:
        writer = Writer(parts_dir, threads)
        yield writer
        writer.finish()


def add_parts(transaction: Transaction, parts: Parts) -> None:
    for table in STORED_TABLES:
        transaction.add_parts(table, [part for name, part in parts if name == table.name])
