"""Reads files into Parquet parts. It needs no transaction, so any process can run it."""

import gc
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO

import msgspec

from robustreviews._config.tables import TableMapping
from robustreviews._load.writer import Parts, Writer, writing
from robustreviews._schema.loading import RAW_RECORDS, RECORD_FILES
from robustreviews._schema.staged import STAGED_UNKNOWNS
from robustreviews._sources import problems, staging
from robustreviews._sources.problems import BadRecord, Rejected, Skipped
from robustreviews._sources.reading import Found, read_file
from robustreviews._sources.streams import CHUNK
from robustreviews._sources.unpacking import is_never_records

_RECORDS_PER_FILE = 10**9
"""Sequence numbers go by the file's number first, so they do not depend on who reads it."""


class Task(msgspec.Struct, array_like=True):
    """One file to read."""

    number: int
    name: str
    path: bytes
    size: int
    named: bool
    sha256: str | None
    """As it was last read. If it is still the same, nothing is done."""
    linked: set[str]
    """The records that it gave before."""


class Reading(msgspec.Struct, array_like=True):
    """What one file gave."""

    name: str
    sha256: str | None = None
    is_same: bool = False
    loaded: int = 0
    new: list[str] = []
    """The records that were staged from it."""
    sources: set[str] = set()
    rejected: list[Rejected] = []
    skipped: list[Skipped] = []

    @property
    def is_skipped(self) -> bool:
        return bool(self.skipped) and not self.loaded and not self.rejected

    def reject(self, file: str, position: int | None, line: int | None, reason: str) -> None:
        self.rejected.append(Rejected(file, position, line, _storable(reason)))


class Job(msgspec.Struct):
    parts_dir: bytes
    mappings: tuple[TableMapping, ...]
    staged: set[str]
    """The records that the store has."""
    batches: list[list[Task]]


class Result(msgspec.Struct):
    readings: list[Reading]
    parts: Parts
    unknown: dict[str, int]
    """How many of the new records have each unknown field or word."""


def take_in(job: Job, tasks: Iterable[Task], tick: Callable[[Task, int], None]) -> Result:
    """`tick` is called for each record, with its file and its count there."""
    with _fewer_collections(), writing(Path(os.fsdecode(job.parts_dir))) as writer:
        intake = _Intake(job, writer, tick)
        readings = [intake.read(task) for task in tasks]
    return Result(readings, writer.parts, dict(intake.unknown))


class _Intake:
    def __init__(self, job: Job, writer: Writer, tick: Callable[[Task, int], None]) -> None:
        self.unknown = Counter[str]()
        self._mappings = job.mappings
        self._staged = set(job.staged)
        self._writer = writer
        self._tick = tick

    def read(self, task: Task) -> Reading:
        reading = Reading(task.name)
        if is_never_records(task.name) and not task.named:
            reading.skipped.append(Skipped(task.name))
            return reading
        with ExitStack() as stack:
            try:
                handle = stack.enter_context(open(task.path, "rb", buffering=0))  # noqa: PTH123
                content, reading.sha256 = _hashed(handle, task.size)
            except OSError as error:
                reading.reject(task.name, None, None, f"cannot be read: {error.strerror}")
                return reading
            reading.is_same = reading.sha256 == task.sha256
            if not reading.is_same:
                self._take_all(task, content, reading)
        if task.named and reading.is_skipped and reading.skipped[0].file == task.name:
            reading.reject(task.name, None, None, reading.skipped.pop().reason)
        return reading

    def _take_all(self, task: Task, content: IO[bytes], reading: Reading) -> None:
        linked, rejected_before = set(task.linked), 0
        with closing(read_file(task.name, content, task.size, self._mappings)) as events:
            for event in events:
                if isinstance(event, Found):
                    try:
                        self._take(event, task, linked, reading)
                        rejected_before = len(reading.rejected)
                    except BadRecord as fault:
                        reading.reject(event.file, event.position, event.line, str(fault))
                elif isinstance(event, Rejected):
                    reading.reject(*event)
                else:
                    reading.skipped.append(Skipped(event.file, _storable(event.reason)))
                if len(reading.rejected) - rejected_before >= problems.MAX_REJECTIONS_IN_A_ROW:
                    cause = f"{problems.MAX_REJECTIONS_IN_A_ROW:,} unusable records in a row"
                    return reading.reject(task.name, None, None, f"given up after {cause}")
        return None

    def _take(self, found: Found, task: Task, linked: set[str], reading: Reading) -> None:
        record = found.record
        record_id, context, raw = staging.to_raw(record)
        rows = {}
        if record_id not in self._staged:
            sequence = task.number * _RECORDS_PER_FILE + reading.loaded
            rows = staging.stage(record, sequence, self._mappings)
            rows[RAW_RECORDS.name] = [
                {"source": record.source, "sequence": sequence, "context": context, "raw": raw}
            ]
            self._staged.add(record_id)
            reading.new.append(record_id)
            for row in rows.get(STAGED_UNKNOWNS.name, ()):
                self.unknown[" ".join(filter(None, (row["field"], row.get("value"))))] += 1
        if record_id not in linked:
            linked.add(record_id)
            link = {"on_disk": task.name, "file": found.file, "position": found.position}
            rows[RECORD_FILES.name] = [link]
        self._writer.add(record_id, rows, len(raw))
        reading.loaded += 1
        reading.sources.add(record.source)
        self._tick(task, reading.loaded)


def _hashed(handle: IO[bytes], size: int) -> tuple[IO[bytes], str]:
    """The content and its SHA-256. A small file is read only once."""
    if size < CHUNK:
        data = handle.read()
        return BytesIO(data), hashlib.sha256(data).hexdigest()
    sha256 = hashlib.file_digest(handle, "sha256").hexdigest()  # type: ignore[call-overload]
    handle.seek(0)
    return handle, sha256


def _storable(text: str) -> str:
    """A reason may quote the broken character that it is about."""
    return text.encode(errors="replace").decode()


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Rows are many, short-lived and free of cycles: searching them for garbage finds none."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
