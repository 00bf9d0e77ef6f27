"""Reads new and changed files into the store."""

import hashlib
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from typing import IO

from robustreviews._config import Settings
from robustreviews._load import ledger
from robustreviews._load.sources import File
from robustreviews._load.summaries import LoadSummary, next_refresh_id
from robustreviews._load.writer import Writer, writing
from robustreviews._schema import loading as tables
from robustreviews._schema.staged import STAGED_PAPERS
from robustreviews._sources import problems, staging
from robustreviews._sources.problems import BadRecord, Rejected, Skipped
from robustreviews._sources.reading import Found, read_file
from robustreviews._sources.streams import CHUNK
from robustreviews._sources.unpacking import is_never_records
from robustreviews._warehouse import Transaction

_PROGRESS_SECONDS = 2


@dataclass
class _Reading:
    """What one file gave."""

    sha256: str | None = None
    loaded: int = 0
    duplicates: int = 0
    sources: set[str] = field(default_factory=set)
    rejected: list[Rejected] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def is_skipped(self) -> bool:
        return bool(self.skipped) and not self.loaded and not self.rejected


class Intake:
    def __init__(
        self,
        transaction: Transaction,
        settings: Settings,
        summary: LoadSummary,
        progress: Callable[[str], None],
    ) -> None:
        self._transaction = transaction
        self._mappings = settings.tables
        self._summary = summary
        self._progress = progress
        self._next_report = time.monotonic() + _PROGRESS_SECONDS
        self._sequence: int = transaction.state.get("sequence", 0)
        self._refresh_id = next_refresh_id(transaction)
        self._files = 0
        self._staged: set[str] = set()
        self._links: dict[str, set[str]] = {}

    def read(self, files: Mapping[str, File], digests: Mapping[str, str | None]) -> list[str]:
        """Read the files whose hash is not in `digests`. Gives those that cannot be opened."""
        self._files = len(files)
        self._recall(files)
        readings = {}
        with writing(self._transaction) as writer:
            unopened = []
            for name in sorted(files):
                reading = self._read(name, files[name], digests.get(name), writer)
                if reading and reading.rejected and reading.sha256 is None:
                    unopened.append(name)
                    reading = None if digests.get(name, "") is None else reading
                if reading:
                    readings[name] = reading
                    self._tally(reading)
                else:
                    self._summary.files_unchanged += 1
            ledger.drop_readings(self._transaction, readings)
            for name, reading in readings.items():
                self._enter(name, files[name], reading, writer)
        self._transaction.state["sequence"] = self._sequence
        return unopened

    def _recall(self, files: Collection[str]) -> None:
        if not self._transaction.count(tables.RAW_RECORDS):
            return
        staged = self._transaction.frame(f"SELECT record_id FROM {STAGED_PAPERS.sql_name}")
        self._staged = set(staged["record_id"])
        links = "SELECT on_disk, list(record_id) FROM record_files WHERE on_disk IN (FROM files)"
        rows = self._transaction.rows(f"{links} GROUP BY ALL", files=ledger.names(files))
        self._links = {file: set(records) for file, records in rows}

    def _read(self, name: str, file: File, digest: str | None, writer: Writer) -> _Reading | None:
        if is_never_records(name) and not file.named:
            return _Reading(skipped=[Skipped(name)])
        try:
            handle = open(file.path, "rb", buffering=0)  # noqa: SIM115, PTH123
        except OSError as error:
            return _Reading(
                rejected=[Rejected(name, None, None, f"cannot be read: {error.strerror}")]
            )
        with handle, _hashed(handle, file.stat.size) as (content, sha256):
            if sha256 == digest:
                return None
            reading = _Reading(sha256)
            self._take_all(name, content, file.stat.size, reading, writer)
        if file.named and reading.is_skipped and reading.skipped[0].file == name:
            reading.rejected.append(Rejected(name, None, None, reading.skipped.pop().reason))
        return reading

    def _take_all(
        self, name: str, content: IO[bytes], size: int, reading: _Reading, writer: Writer
    ) -> None:
        linked = self._links.pop(name, None) or set()
        in_a_row = 0
        with closing(read_file(name, content, size, self._mappings)) as events:
            for event in events:
                if isinstance(event, Skipped):
                    reading.skipped.append(event)
                    continue
                fault = event if isinstance(event, Rejected) else None
                if isinstance(event, Found):
                    try:
                        self._take(event, name, linked, reading, writer)
                    except BadRecord as error:
                        fault = Rejected(event.file, event.position, event.line, str(error))
                in_a_row = in_a_row + 1 if fault else 0
                if fault:
                    reading.rejected.append(fault)
                if in_a_row >= problems.MAX_REJECTIONS_IN_A_ROW:
                    cause = f"given up after {in_a_row:,} unusable records in a row"
                    reading.rejected.append(Rejected(name, None, None, cause))
                    return

    def _take(
        self, found: Found, on_disk: str, linked: set[str], reading: _Reading, writer: Writer
    ) -> None:
        record = found.record
        record_id, context, raw = staging.to_raw(record)
        rows = {}
        if record_id in self._staged:
            reading.duplicates += 1
        else:
            rows = staging.stage(record, self._sequence + 1, self._mappings)
            self._sequence += 1
            self._staged.add(record_id)
            stored = {"source": record.source, "sequence": self._sequence}
            rows[tables.RAW_RECORDS.name] = [stored | {"context": context, "raw": raw}]
        if record_id not in linked:
            linked.add(record_id)
            link = {"on_disk": on_disk, "file": found.file, "position": found.position}
            rows[tables.RECORD_FILES.name] = [link]
        writer.add_record(record_id, rows, len(raw))
        reading.loaded += 1
        reading.sources.add(record.source)
        if time.monotonic() > self._next_report:
            self._report(reading)

    def _report(self, reading: _Reading) -> None:
        self._next_report = time.monotonic() + _PROGRESS_SECONDS
        done = self._summary
        records = done.records_new + done.records_duplicate + reading.loaded
        self._progress(
            f"Read {records:,} records, in file {done.files_read + 1:,} of {self._files:,}"
        )

    def _tally(self, reading: _Reading) -> None:
        summary = self._summary
        summary.files_read += not reading.is_skipped
        summary.files_skipped += len(reading.skipped)
        summary.records_new += reading.loaded - reading.duplicates
        summary.records_duplicate += reading.duplicates
        summary.records_rejected += len(reading.rejected)

    def _enter(self, name: str, file: File, reading: _Reading, writer: Writer) -> None:
        for table, events in (
            (tables.REJECTED_RECORDS, reading.rejected),
            (tables.SKIPPED_FILES, reading.skipped),
        ):
            for event in events:
                reason = event.reason.encode(errors="replace").decode()
                writer.add(table, event._asdict() | {"on_disk": name, "reason": reason})
        if not reading.is_skipped:
            row = {"file": name, "sha256": reading.sha256, "bytes": max(0, file.stat.size)}
            row |= {"loaded": reading.loaded, "duplicates": reading.duplicates}
            row |= {"rejected": len(reading.rejected), "refresh_id": self._refresh_id}
            writer.add(tables.LOADS, {**row, "sources": sorted(reading.sources)})


@contextmanager
def _hashed(handle: IO[bytes], size: int) -> Iterator[tuple[IO[bytes], str]]:
    """The content and its SHA-256. A small file is read only once."""
    if size < CHUNK:
        data = handle.read()
        yield BytesIO(data), hashlib.sha256(data).hexdigest()
    else:
        sha256 = hashlib.file_digest(handle, "sha256").hexdigest()  # type: ignore[call-overload]
        handle.seek(0)
        yield handle, sha256
