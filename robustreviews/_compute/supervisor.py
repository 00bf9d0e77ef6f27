"""Runs jobs in child processes, and stops a trial at its time or memory limit."""

from __future__ import annotations

import os
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from robustreviews._compute.jobs import Job, Report
from robustreviews._compute.processes import Helper

_WATCH_SECONDS = 0.05
_FAMILY_SECONDS = 1.0
_IMPORT_SECONDS = 300
_THREAD_VARIABLES = (
    "BLIS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def _environment(gpus: tuple[str, ...]) -> dict[str, str]:
    """One thread and one hash seed everywhere, since either can change the order of a sum."""
    environment = {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, "1"), "PYTHONHASHSEED": "0"}
    # Dask's nanny sets this, and it makes every large array cost fresh pages.
    environment.pop("MALLOC_TRIM_THRESHOLD_", None)
    environment["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
    return environment


class _TrialProcess(Helper):
    """One child process, which keeps its imports and compiled kernels from job to job."""

    def __init__(self, gpus: tuple[str, ...]) -> None:
        super().__init__("robustreviews._compute.child", _environment(gpus))
        self.gpus = gpus
        self.fresh_mb = float("inf")
        self._family = [psutil.Process(self.process.pid)]
        self._family_listed = time.monotonic()
        self._readable = select.poll()
        self._readable.register(self.connection, select.POLLIN)

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def memory_mb(self) -> float:
        """Resident memory, with that of the processes that its trials started."""
        if time.monotonic() - self._family_listed > _FAMILY_SECONDS:
            self._family_listed = time.monotonic()
            with suppress(psutil.Error):
                self._family[1:] = self._family[0].children(recursive=True)
        total = 0
        for process in self._family:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total / 2**20

    def run(self, job: Job, cancelled: Callable[[], bool]) -> Report:
        report = Report(f"{socket.gethostname()}:{self.process.pid}")
        try:
            self.connection.send(job)
            self._follow(job, report, cancelled)
        except (EOFError, OSError):
            report.crash = self.cause_of_death()
        return report

    def _follow(self, job: Job, report: Report, cancelled: Callable[[], bool]) -> None:
        """Collect results. What the imports and earlier jobs took counts against no trial."""
        loaded, ceiling = False, float("inf")
        watched = began = time.monotonic()
        while True:
            if self._readable.poll(1000 * _WATCH_SECONDS):
                message = self.connection.recv()
                began = time.monotonic()
                if isinstance(message, tuple):
                    report.finished.append(message)
                elif isinstance(message, float):
                    loaded, ceiling = True, message + job.memory_mb
                    self.fresh_mb = min(self.fresh_mb, message)
                else:
                    report.error = message
                    return
            elif not self.alive:
                raise EOFError
            now = time.monotonic()
            if now - watched < _WATCH_SECONDS or len(report.finished) == len(job.trials):
                continue
            watched = now
            if not loaded and now - began > _IMPORT_SECONDS:
                report.error = f"importing {job.function} took more than {_IMPORT_SECONDS} s"
            elif loaded and now - began > job.time_limit and not self._readable.poll(0):
                report.error = f"stopped at its time limit of {job.time_limit:g} s"
            elif self.memory_mb() > ceiling:
                if report.finished:
                    # Earlier trials may have left it. This one goes on as the first of a new job.
                    self.kill()
                    return
                # With a result waiting, the sample may hold what the next trial took.
                if not self._readable.poll(0):
                    report.error = f"stopped at its memory limit of {job.memory_mb} MB"
            if report.error or cancelled():
                self.kill()
                return


class SupervisorClosed(Exception):
    """A job came after the run had ended."""


class Supervisor:
    """The trial processes of one worker. `run` may be called from `slots` threads at once."""

    def __init__(self, slots: int, share_mb: int) -> None:
        self._slots = slots
        self._share_mb = share_mb
        self._idle: list[_TrialProcess] = []
        self._busy = 0
        self._closed = False
        self._changed = threading.Condition()

    def run(self, job: Job, cancelled: Callable[[], bool]) -> Report:
        with self._changed:
            process = self._take(job.gpus)
            self._busy += 1
        try:
            report = process.run(job, lambda: self._closed or cancelled())
            if process.alive and process.memory_mb() - process.fresh_mb > self._share_mb:
                process.kill()  # Its trials leak.
        except BaseException:
            process.kill()
            raise
        finally:
            with self._changed:
                self._idle.append(process)
                self._busy -= 1
                self._changed.notify_all()
        return report

    def close(self) -> None:
        """Stop the running jobs, and end every process."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._busy)
            while self._idle:
                self._idle.pop().kill()

    def _take(self, gpus: tuple[str, ...]) -> _TrialProcess:
        """The process used last, whose imports are the likeliest to serve, or else a new one."""
        if self._closed:
            raise SupervisorClosed
        for process in self._idle[::-1]:
            if not process.alive:
                self._idle.remove(process)
                process.kill()
            elif process.gpus == gpus:
                self._idle.remove(process)
                return process
        if self._idle and len(self._idle) + self._busy >= self._slots:
            self._idle.pop(0).kill()
        return _TrialProcess(gpus)
