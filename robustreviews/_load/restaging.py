"""Reads stored records again: after the readers or the mappings changed, or to drop copies."""

from collections.abc import Callable, Iterator, Sequence, Set
from typing import Any

import polars as pl

from robustreviews._config import Settings
from robustreviews._load import ledger
from robustreviews._load.writer import BATCH_BYTES, add_parts, weight, writing
from robustreviews._schema.loading import RAW_RECORDS, REJECTED_RECORDS
from robustreviews._schema.staged import STAGED_TABLES
from robustreviews._sources.formats import papercopilot, plain_table
from robustreviews._sources.raw import from_raw
from robustreviews._sources.records import Entry
from robustreviews._sources.staging import StagedBatch
from robustreviews._warehouse import Part, Transaction

MAPPED_SOURCES = (plain_table.NAME, papercopilot.NAME)
_NO_LONGER = "no longer usable: "


def restage(
    transaction: Transaction,
    settings: Settings,
    progress: Callable[[str], None],
    *,
    only_mapped: bool,
) -> int:
    """Replace the staged rows. A record that no longer reads stays stored, and is reported."""
    where = f"source IN {MAPPED_SOURCES}" if only_mapped else "true"
    chosen = dict(transaction.rows(f"SELECT record_id, sequence FROM raw_records WHERE {where}"))
    if not chosen:
        return 0
    progress(f"Reading {len(chosen):,} stored records again")
    for table in STAGED_TABLES:
        if only_mapped:
            ledger.delete(transaction, table, "record_id", chosen)
        else:
            transaction.replace(table, table.frame())
    stored = _stored(transaction, _raw_parts(transaction), set(chosen.items()))
    _report(transaction, where, _stage(transaction, settings, stored, with_raw=False))
    return len(chosen)


def deduplicate(transaction: Transaction, settings: Settings, record_ids: Set[str]) -> None:
    """Keep only the first copy of records that several processes stored at once."""
    firsts = transaction.rows(
        "SELECT record_id, min(sequence) FROM raw_records WHERE record_id IN (FROM twice) "
        "GROUP BY ALL",
        twice=ledger.names(record_ids),
    )
    stored = _stored(transaction, _raw_parts(transaction), set(firsts))
    for table in (RAW_RECORDS, *STAGED_TABLES):
        ledger.delete(transaction, table, "record_id", record_ids)
    _stage(transaction, settings, stored, with_raw=True)


def _raw_parts(transaction: Transaction) -> Sequence[Part]:
    return transaction.manifest.tables[RAW_RECORDS.name].parts


def _stored(
    transaction: Transaction, parts: Sequence[Part], wanted: Set[tuple[str, int]]
) -> Iterator[dict[str, Any]]:
    """The raw rows with these ids and sequence numbers, one part at a time."""
    for part in parts:
        scan = pl.scan_parquet(transaction.parts_dir / part.file, glob=False)
        if not wanted.isdisjoint(scan.select("record_id", "sequence").collect().iter_rows()):
            rows = scan.collect().iter_rows(named=True)
            yield from (row for row in rows if (row["record_id"], row["sequence"]) in wanted)


def _stage(
    transaction: Transaction,
    settings: Settings,
    stored: Iterator[dict[str, Any]],
    *,
    with_raw: bool,
) -> dict[str, str]:
    """Gives the faults, by record."""
    faults: dict[str, str] = {}
    with writing(transaction.parts_dir) as writer:
        for rows in _batched(stored):
            staged = StagedBatch(settings.tables)
            for row in rows:
                record = from_raw(row["source"], row["context"], row["raw"])
                staged.add(Entry(row["record_id"], row["sequence"], record))
            frames, found = staged.finish()
            faults |= {record_id: _NO_LONGER + fault for record_id, fault in found.items()}
            for table, frame in frames:
                writer.add(table, frame)
            if with_raw:
                writer.add(RAW_RECORDS, RAW_RECORDS.frame(rows))
    add_parts(transaction, writer.parts)
    return faults


def _batched(stored: Iterator[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    rows, size = [], 0
    for row in stored:
        rows.append(row)
        size += weight(row["raw"])
        if size > BATCH_BYTES:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows


def _report(transaction: Transaction, where: str, faults: dict[str, str]) -> None:
    files = transaction.frame(
        "SELECT DISTINCT on_disk FROM record_files JOIN raw_records USING (record_id) "
        f"WHERE {where}"
    )
    earlier = "starts_with(reason, ?) AND on_disk IN (FROM files)"
    transaction.delete(REJECTED_RECORDS, earlier, [_NO_LONGER], files=files)
    links = transaction.rows(
        "SELECT record_id, file, position, on_disk FROM record_files "
        "WHERE record_id IN (FROM faulty) ORDER BY file, position",
        faulty=ledger.names(faults),
    )
    rows = [(file, at, None, faults[record], on_disk) for record, file, at, on_disk in links]
    transaction.append(REJECTED_RECORDS, REJECTED_RECORDS.frame(rows))
