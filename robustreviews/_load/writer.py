"""Turns rows into Parquet parts. Compression runs on other cores while the next rows are read."""

from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import polars as pl
import pyarrow as pa

from robustreviews._schema import Table
from robustreviews._schema.loading import STORED_TABLES
from robustreviews._sources.problems import MIB
from robustreviews._sources.shapes import Row
from robustreviews._warehouse import Part, Transaction, write_part

_BATCH_BYTES = 2 * MIB
"""How much raw text is held as Python objects: little, so that they stay in the cache."""
_PART_BYTES = 24 * MIB
_THREADS = 2
_TYPES = {
    "VARCHAR": pa.string(),
    "JSON": pa.string(),
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "TIMESTAMP": pa.timestamp("us"),
    "VARCHAR[]": pa.list_(pa.string()),
}


class _Buffer:
    """One table's rows: first as dicts, then as Arrow batches until they fill a part."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.rows: list[Row] = []
        self.record_ids: list[str] = []
        self.batches: list[Any] = []
        self.size = 0
        columns = [column for column in table.columns if column.name != "record_id"]
        self._type = pa.struct([(column.name, _TYPES[column.type]) for column in columns])

    def convert(self) -> None:
        if not self.rows:
            return
        batch = pa.RecordBatch.from_struct_array(pa.array(self.rows, self._type, from_pandas=False))
        if self.record_ids:
            batch = batch.append_column("record_id", pa.array(self.record_ids, pa.string()))
        self.batches.append(batch)
        self.size += batch.get_total_buffer_size()
        self.rows, self.record_ids = [], []


class Writer:
    def __init__(self, transaction: Transaction, pool: ThreadPoolExecutor) -> None:
        self._transaction = transaction
        self._pool = pool
        self._buffers = {table.name: _Buffer(table) for table in STORED_TABLES}
        self._held = 0
        self._writing: deque[tuple[Table, Future[Part]]] = deque()

    def add(self, table: Table, row: Row) -> None:
        self._buffers[table.name].rows.append(row)
        self._count(200)

    def add_record(self, record_id: str, rows: Mapping[str, list[Row]], size: int) -> None:
        """Add rows, by table name, that belong to one record of about this size."""
        for name, added in rows.items():
            buffer = self._buffers[name]
            buffer.rows += added
            buffer.record_ids += [record_id] * len(added)
        self._count(size + 200)

    def finish(self) -> None:
        self._flush(least=1)
        self._collect(in_flight=0)

    def _count(self, size: int) -> None:
        self._held += size
        if self._held > _BATCH_BYTES:
            self._flush(least=_PART_BYTES)

    def _flush(self, least: int) -> None:
        self._held = 0
        for buffer in self._buffers.values():
            buffer.convert()
            if buffer.size >= least:
                self._collect(in_flight=_THREADS)
                part = self._pool.submit(self._write, buffer.table, buffer.batches)
                self._writing.append((buffer.table, part))
                buffer.batches, buffer.size = [], 0

    def _write(self, table: Table, batches: list[Any]) -> Part:
        frame = pl.DataFrame(pa.Table.from_batches(batches))
        return write_part(self._transaction.parts_dir, table, frame)

    def _collect(self, in_flight: int) -> None:
        while len(self._writing) > in_flight:
            table, part = self._writing.popleft()
            self._transaction.add_parts(table, [part.result()])


@contextmanager
def writing(transaction: Transaction) -> Iterator[Writer]:
    """The rows added in the block are in the transaction after it."""
    with ThreadPoolExecutor(_THREADS, "robustreviews-load") as pool:
        writer = Writer(transaction, pool)
        yield writer
        writer.finish()
