"""What runs inside a Dask worker.

The driver holds one small task, the lease, on each worker that it uses. When the driver or the
scheduler goes away, however abruptly, Dask drops the lease, and the worker ends the run's
processes and deletes its files.
"""

from __future__ import annotations

import shutil
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from distributed import get_worker
from distributed.core import Status
from distributed.worker import thread_state

from robustreviews._compute import machine
from robustreviews._compute.jobs import Job, Report
from robustreviews._compute.supervisor import Supervisor
from robustreviews._compute.versions import WORKER_DIGEST
from robustreviews.falsify import Data
from robustreviews.falsify._code import code_digest

_ENDED = (Status.closing, Status.closed, Status.failed)
_LEASE_POLL_SECONDS = 0.2


class _Session:
    """One run's processes and files on this worker."""

    def __init__(self, lease: str, slots: int, share_mb: int) -> None:
        self._lease = lease
        self._worker = get_worker()
        self.supervisor = Supervisor(slots, share_mb)
        self.folder = Path(tempfile.mkdtemp(prefix="trials-", dir=self._worker.local_directory))
        self.paths: dict[str, Path] = {}
        threading.Thread(target=self._end_with_lease, daemon=True).start()

    def path(self, digest: str) -> Path:
        if digest not in self.paths:  # The worker was restarted under its old address.
            raise LeaseEnded
        return self.paths[digest]

    def wanted(self, key: Any) -> bool:
        """Whether a client still waits for this task. Dask itself never stops a running one."""
        task = self._worker.state.tasks.get(key)
        dropped = task is None or task.state in ("cancelled", "released", "forgotten")
        return not dropped and self._worker.status not in _ENDED

    def _end_with_lease(self) -> None:
        while self.wanted(self._lease):
            time.sleep(_LEASE_POLL_SECONDS)
        self.supervisor.close()
        shutil.rmtree(self.folder, ignore_errors=True)
        del _sessions[self._lease]


_sessions: dict[str, _Session] = {}


class LeaseEnded(Exception):
    """The worker is closing, or the run has let go of it."""


def _session(lease: str) -> _Session:
    try:
        return _sessions[lease]
    except KeyError:
        raise LeaseEnded from None


def describe() -> dict[str, Any]:
    """Called before the code is known to match, so it takes nothing and returns plain values."""
    return {
        "digest": WORKER_DIGEST,
        "memory_mb": machine.memory_mb(),
        "gpus": machine.gpus(),
        "hardware": machine.hardware(),
    }


def take_lease(lease: str, slots: int, share_mb: int) -> None:
    _sessions[lease] = _Session(lease, slots, share_mb)


def find(lease: str, digest: str, path: Path, is_code: bool) -> bool:
    """Use the driver's path if it holds the same content here, as on a shared file system."""
    try:
        found = (code_digest(path) if is_code else Data(path)._sha256) == digest
    except OSError:
        found = False
    session = _session(lease)
    session.paths[digest] = path if found else session.folder / digest / path.name
    return found


def write(lease: str, digest: str, pieces: list[tuple[str, bytes]], is_folder: bool) -> None:
    """Append to the files of something that `find` did not find."""
    root = _session(lease).path(digest)
    (root if is_folder else root.parent).mkdir(parents=True, exist_ok=True)
    for name, content in pieces:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with (root / name).open("ab") as file:
            file.write(content)


def run(lease: str, job: Job) -> Report:
    session, key = _session(lease), thread_state.key
    code = replace(job.code, path=session.path(job.code.digest)) if job.code.shipped else job.code
    job = replace(job, code=code, data={digest: session.path(digest) for digest in job.data})
    return session.supervisor.run(job, lambda: not session.wanted(key))
