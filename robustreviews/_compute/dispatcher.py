"""The pool: cuts batches into jobs, longest trials first, and runs again what a death took."""

from __future__ import annotations

import queue
from collections.abc import Hashable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from robustreviews._compute.backlog import Backlog, likeness
from robustreviews._compute.jobs import Backend, Job, Report, WorkerLost
from robustreviews._compute.roster import Roster, Seat
from robustreviews._compute.tasks import Batch, Done, Failed, Task
from robustreviews._config.compute import ComputeSettings
from robustreviews._errors import UserError
from robustreviews.falsify import Needs

_WAIT_SECONDS = 0.25
_JOBS_PER_SECOND = 100
"""Jobs grow with the number of workers, so that the driver handles no more than this many."""


@dataclass(frozen=True)
class _Flight:
    backlog: Backlog
    tasks: list[Task]
    seat: Seat


class Dispatcher:
    """A `Pool` over any back end. It works in the caller's thread, while `results` is read.

    Each slot of a worker has at most one job, which bounds the work in flight.
    """

    def __init__(self, backend: Backend, settings: ComputeSettings) -> None:
        self._backend = backend
        self._settings = settings
        self._ended: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self._roster = Roster(backend, settings.memory_limit_mb, wake=self._ended.put)
        self._kinds: dict[Hashable, Backlog] = {}
        self._backlogs: dict[Backlog, None] = {}
        """Those of `_kinds` that may have trials waiting, as an ordered set."""
        self._flights: dict[Future[Report], _Flight] = {}
        self._results: list[Done | Failed] = []
        self._hardware: list[dict[str, Any]] = []
        self._note_hardware()

    @property
    def workers(self) -> int:
        return max(self._roster.slots, 1)

    def hardware(self) -> list[dict[str, Any]]:
        return list(self._hardware)

    def submit(self, batch: Batch) -> None:
        backlog = self._kinds.setdefault(likeness(batch), Backlog(batch))
        backlog.add(batch)
        self._backlogs[backlog] = None
        self._roster.check(batch.code)

    def cancel(self, group: str) -> None:
        self._kinds = {kind: b for kind, b in self._kinds.items() if b.batch.group != group}
        self._backlogs = {b: None for b in self._backlogs if b.batch.group != group}
        self._results = [result for result in self._results if result.group != group]
        for future, flight in list(self._flights.items()):
            if flight.backlog.batch.group == group:
                future.cancel()
                self._roster.release(self._flights.pop(future).seat)

    def results(self) -> Iterator[list[Done | Failed]]:
        while self._backlogs or self._flights or self._results:
            self._dispatch()
            try:
                if not self._results and (self._backlogs or self._flights):
                    self._collect()
                    if not any(isinstance(result, Failed) for result in self._results):
                        self._dispatch()  # The workers go on while the caller stores the results.
            except UserError:
                yield self._results  # What finished before the back end failed is kept.
                raise
            results, self._results = self._results, []
            yield results

    def _dispatch(self) -> None:
        if self._roster.update():
            self._note_hardware()
            for future, flight in list(self._flights.items()):
                if flight.seat.worker not in self._roster and future.cancel():
                    self._lose(self._flights.pop(future))
        if self._roster.checking:
            return
        slots = self.workers
        job_seconds = max(self._backend.job_seconds, slots / _JOBS_PER_SECOND)
        # Towards the end jobs shrink, so that all workers finish together.
        share = sum(backlog.waiting * backlog.trial_seconds for backlog in self._backlogs) / slots
        for backlog in sorted(self._backlogs, key=lambda backlog: -backlog.trial_seconds):
            while backlog in self._backlogs and (seat := self._roster.reserve(backlog.batch)):
                if tasks := backlog.take(min(job_seconds, share)):
                    self._launch(_Flight(backlog, tasks, seat), job_seconds)
                else:
                    self._roster.release(seat)
                    del self._backlogs[backlog]
            if backlog in self._backlogs and (reason := self._roster.obstacle(backlog.batch)):
                del self._backlogs[backlog]
                self._kinds.pop(likeness(backlog.batch), None)
                self._results += [Failed(backlog.batch.group, t, reason) for t in backlog.take(0)]

    def _launch(self, flight: _Flight, job_seconds: float) -> None:
        batch = flight.backlog.batch
        job = Job(
            code=batch.code,
            function=batch.function,
            data={sha256: data.path for sha256, data in batch.data.items()},
            trials=[(task.params, task.seed) for task in flight.tasks],
            seconds=2 * job_seconds,
            time_limit=self._time_limit(batch.needs),
            memory_mb=flight.seat.memory_mb,
            gpus=flight.seat.gpus,
        )
        future = self._backend.run(flight.seat.worker, job, batch.data)
        self._flights[future] = flight
        future.add_done_callback(self._ended.put)

    def _time_limit(self, needs: Needs) -> float:
        return needs.time_limit or self._settings.time_limit or max(600, 20 * needs.seconds)

    def _collect(self) -> None:
        """Wait a little for a job to end, and take in all that have."""
        with suppress(queue.Empty):
            future = self._ended.get(timeout=_WAIT_SECONDS)
            while True:
                if flight := self._flights.pop(future, None):
                    self._roster.release(flight.seat)
                    try:
                        self._land(flight, future.result())
                    except (WorkerLost, CancelledError):
                        self._lose(flight)
                future = self._ended.get_nowait()

    def _land(self, flight: _Flight, report: Report) -> None:
        group = flight.backlog.batch.group
        self._results += [
            Done(group, task.key, metrics, seconds, report.worker)
            for task, (metrics, seconds) in zip(flight.tasks, report.finished, strict=False)
        ]
        flight.backlog.measure([seconds for _, seconds in report.finished])
        rest = flight.tasks[len(report.finished) :]
        if rest and report.error:
            self._results.append(Failed(group, rest.pop(0), report.error))
        elif rest and report.crash:
            rest[:1] = self._survivors(flight.backlog, rest[:1], report.crash)
        self._put_back(flight.backlog, rest)

    def _lose(self, flight: _Flight) -> None:
        cause = f"{flight.seat.worker.name} was lost"
        self._put_back(flight.backlog, self._survivors(flight.backlog, flight.tasks, cause))

    def _survivors(self, backlog: Backlog, suspects: list[Task], cause: str) -> list[Task]:
        """Those of the trials present at a death that get another try. The others fail."""
        survivors = []
        for task in suspects:
            deaths = backlog.count_death(task)
            if deaths <= self._settings.retries:
                survivors.append(task)
            else:
                times = f"{deaths} times" if deaths > 1 else "once"
                reason = f"its worker died {times} while running it ({cause})"
                self._results.append(Failed(backlog.batch.group, task, reason))
        return survivors

    def _put_back(self, backlog: Backlog, tasks: list[Task]) -> None:
        if tasks:
            backlog.put_back(tasks)
            self._backlogs[backlog] = None

    def _note_hardware(self) -> None:
        for worker in self._roster.workers:
            if worker.hardware not in self._hardware:
                self._hardware.append(dict(worker.hardware))
