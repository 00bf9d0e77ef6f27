"""What the dispatcher and a back end say to each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from robustreviews.falsify import Data
from robustreviews.falsify._code import Code


@dataclass(frozen=True, eq=False)
class Worker:
    """A machine, or a Dask worker's part of one. One that is lost and returns is a new worker."""

    name: str
    slots: int
    memory_mb: int
    gpus: tuple[str, ...]
    shares_gpus: bool
    hardware: Mapping[str, Any]

    @property
    def share_mb(self) -> int:
        """The memory of one slot."""
        return self.memory_mb // self.slots


@dataclass(frozen=True)
class Job:
    """Trials to run one after another in one process."""

    code: Code
    function: str
    data: Mapping[str, Path]
    trials: Sequence[tuple[str, int]]
    """Parameters and seeds."""
    seconds: float
    """After this long no further trial is begun, which mends a guess that was too low."""
    time_limit: float
    memory_mb: int
    gpus: tuple[str, ...]


@dataclass
class Report:
    """How far a job came. `error` and `crash` concern the trial after the finished ones."""

    worker: str
    finished: list[tuple[str, float]] = field(default_factory=list)
    """Metrics and seconds."""
    error: str | None = None
    """The trial raised or passed a limit, as it would again."""
    crash: str | None = None
    """The trial's process died, which may not be the trial's fault."""


class WorkerLost(Exception):
    """A worker went away, and what it was asked to do with it."""


class Backend(Protocol):
    """Somewhere to run jobs. Cancelling a future stops its job.

    The future of a lost worker's job raises `WorkerLost`, is cancelled, or never ends.
    """

    job_seconds: float
    """How long a job must last for the cost of sending it not to matter."""

    def workers(self) -> tuple[Worker, ...]:
        """The workers now. Raises `UserError` once the back end has failed."""

    def differences(self, worker: Worker, code: Code) -> Future[list[str]]:
        """What the worker has that is not as `code` requires."""

    def run(self, worker: Worker, job: Job, data: Mapping[str, Data]) -> Future[Report]:
        """Begin a job, once its code and data are on the worker."""
