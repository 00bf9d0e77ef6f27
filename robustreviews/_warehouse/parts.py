"""Writes Parquet parts. A part is never changed, and counts only once a manifest lists it."""

from __future__ import annotations

import hashlib
import io
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from robustreviews._schema import Table
from robustreviews._warehouse import files
from robustreviews._warehouse.manifest import Part
from robustreviews._warehouse.sql import literal

if TYPE_CHECKING:
    import polars as pl
    from duckdb import DuckDBPyConnection


def write_part(parts_dir: Path, table: Table, frame: pl.DataFrame) -> Part:
    """Store a frame's declared columns. Safe in any thread or process, under the store's lock."""
    buffer = io.BytesIO()
    typed = frame.select(table.column_names).cast(table.polars_schema())
    typed.write_parquet(buffer, compression="zstd", compression_level=1)
    content = buffer.getbuffer()
    path = _new_path(parts_dir, table.name)
    path.write_bytes(content)
    files.sync(path)
    return Part(path.name, frame.height, len(content), hashlib.sha256(content).hexdigest())


def copy_part(connection: DuckDBPyConnection, parts_dir: Path, name: str, query: str) -> Part:
    """Store a query's result, streaming."""
    path = _new_path(parts_dir, name)
    options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1"
    [(rows,)] = connection.execute(f"COPY ({query}) TO {literal(path)} ({options})").fetchall()
    files.sync(path)
    return Part(path.name, rows, path.stat().st_size, files.sha256(path))


def _new_path(parts_dir: Path, name: str) -> Path:
    return parts_dir / f"{name}-{uuid.uuid4().hex[:20]}.parquet"
