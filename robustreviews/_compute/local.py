"""The back end of processes on this machine."""

from __future__ import annotations

import socket
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

from robustreviews._compute import machine
from robustreviews._compute.jobs import Backend, Job, Report, Worker
from robustreviews._compute.supervisor import Supervisor
from robustreviews._compute.versions import code_differences
from robustreviews._config.compute import ComputeSettings
from robustreviews._errors import UserError
from robustreviews.falsify import Data
from robustreviews.falsify._code import Code


class ThisMachine:
    """The part of a back end whose only worker is this machine. Files are read in place."""

    job_seconds = 0.2

    def __init__(self, slots: int) -> None:
        self.worker = Worker(
            name=socket.gethostname(),
            slots=slots,
            memory_mb=machine.memory_mb(),
            gpus=machine.gpus(),
            shares_gpus=True,
            hardware=machine.hardware(),
        )

    def workers(self) -> tuple[Worker, ...]:
        return (self.worker,)

    def differences(self, worker: Worker, code: Code) -> Future[list[str]]:
        future: Future[list[str]] = Future()
        future.set_result(code_differences(code))
        return future


class _LocalBackend(ThisMachine):
    def __init__(self, slots: int) -> None:
        super().__init__(slots)
        self._supervisor = Supervisor(slots, self.worker.share_mb)
        self._threads = ThreadPoolExecutor(slots, "trial-supervisor")

    def run(self, worker: Worker, job: Job, data: Mapping[str, Data]) -> Future[Report]:
        # The executor's own future could not be cancelled once its job had begun.
        future: Future[Report] = Future()
        self._threads.submit(self._supervise, job, future)
        return future

    def _supervise(self, job: Job, future: Future[Report]) -> None:
        with suppress(InvalidStateError):
            try:
                future.set_result(self._supervisor.run(job, future.cancelled))
            except OSError as error:
                future.set_exception(UserError(f"cannot start a worker process: {error}"))
            except Exception as error:
                future.set_exception(error)

    def close(self) -> None:
        self._supervisor.close()
        self._threads.shutdown(cancel_futures=True)


@contextmanager
def open_backend(settings: ComputeSettings) -> Iterator[Backend]:
    with closing(_LocalBackend(settings.workers or machine.cores())) as backend:
        yield backend
