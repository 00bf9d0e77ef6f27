"""Reads the stored records again, after the readers or the user's mappings have changed."""

from collections.abc import Callable, Iterator
from typing import Any

from pyarrow import parquet

from robustreviews._config import Settings
from robustreviews._load import ledger
from robustreviews._load.writer import writing
from robustreviews._schema.loading import RAW_RECORDS, REJECTED_RECORDS
from robustreviews._schema.staged import STAGED_TABLES
from robustreviews._sources import staging
from robustreviews._sources.formats import papercopilot, plain_table
from robustreviews._sources.problems import BadRecord
from robustreviews._warehouse import Transaction

_MAPPED = (plain_table.NAME, papercopilot.NAME)
_NO_LONGER = "no longer usable: "


def restage(
    transaction: Transaction,
    settings: Settings,
    progress: Callable[[str], None],
    *,
    only_mapped: bool,
) -> int:
    """Replace the staged rows. A record that no longer reads stays stored, and is reported."""
    chosen = "SELECT record_id FROM raw_records" + (
        f" WHERE source IN {_MAPPED}" if only_mapped else ""
    )
    record_ids = set(transaction.frame(chosen)["record_id"])
    if not record_ids:
        return 0
    progress(f"Reading {len(record_ids):,} stored records again")
    for table in STAGED_TABLES:
        if only_mapped:
            ledger.delete(transaction, table, "record_id", record_ids)
        else:
            transaction.replace(table, table.frame())
    faults = {}
    with writing(transaction) as writer:
        for row in _stored(transaction, record_ids):
            record = staging.from_raw(row["source"], row["context"], row["raw"])
            try:
                rows = staging.stage(record, row["sequence"], settings.tables)
            except BadRecord as fault:
                faults[row["record_id"]] = _NO_LONGER + str(fault)
            else:
                writer.add_record(row["record_id"], rows, len(row["raw"]))
    _report(transaction, chosen, faults)
    return len(record_ids)


def _stored(transaction: Transaction, record_ids: set[str]) -> Iterator[dict[str, Any]]:
    for part in transaction.manifest.tables[RAW_RECORDS.name].parts:
        with parquet.ParquetFile(transaction.parts_dir / part.file) as file:
            if not record_ids.isdisjoint(file.read(["record_id"])["record_id"].to_pylist()):
                for batch in file.iter_batches(256):
                    yield from (row for row in batch.to_pylist() if row["record_id"] in record_ids)


def _report(transaction: Transaction, chosen: str, faults: dict[str, str]) -> None:
    files = transaction.frame(f"SELECT on_disk FROM record_files WHERE record_id IN ({chosen})")
    earlier = "starts_with(reason, ?) AND on_disk IN (FROM files)"
    transaction.delete(REJECTED_RECORDS, earlier, [_NO_LONGER], files=files.unique())
    links = transaction.rows(
        "SELECT record_id, file, position, on_disk FROM record_files "
        "WHERE record_id IN (FROM faulty) ORDER BY file, position",
        faulty=ledger.names(faults),
    )
    rows = [(file, at, None, faults[record], on_disk) for record, file, at, on_disk in links]
    transaction.append(REJECTED_RECORDS, REJECTED_RECORDS.frame(rows))
