"""Which workers may run a batch, and which have room for it now."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from robustreviews._compute.jobs import Backend, Worker, WorkerLost
from robustreviews._compute.tasks import Batch
from robustreviews.falsify import Needs
from robustreviews.falsify._code import Code

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Seat:
    """The part of a worker that one job holds."""

    worker: Worker
    memory_mb: int
    gpus: tuple[str, ...]


class _CodeCheck:
    """Asks each worker, now and as it joins, whether it can run one plug-in.

    A difference found before the first trial stops the plug-in, since the cluster is then set
    up wrongly. A worker that joins later and differs is left out, and the run goes on.
    """

    def __init__(self, code: Code) -> None:
        self.code = code
        self.asked: set[Worker] = set()
        self.pending: dict[Worker, Future[list[str]]] = {}
        self.matching: set[Worker] = set()
        self.differing: dict[Worker, str] = {}
        self.passed = False

    def collect(self, present: set[Worker]) -> None:
        for worker, future in list(self.pending.items()):
            if worker not in present:
                self.pending.pop(worker).cancel()
            elif future.done():
                del self.pending[worker]
                self._note(worker, future)
        self.passed |= bool(self.matching) and not self.pending and not self.differing

    def _note(self, worker: Worker, future: Future[list[str]]) -> None:
        try:
            differences = future.result()
        except WorkerLost:
            return
        if not differences:
            self.matching.add(worker)
            return
        self.differing[worker] = f"worker {worker.name} differs: {'; '.join(differences)}"
        if self.passed:
            _log.warning("Leaving a worker out, because %s", self.differing[worker])


class Roster:
    """The back end's workers, and what is in use on each."""

    def __init__(self, backend: Backend, default_mb: int | None, wake: Callable[..., None]) -> None:
        self._backend = backend
        self._default_mb = default_mb
        self._wake = wake
        self._checks: dict[str, _CodeCheck] = {}
        self._seats: dict[Worker, list[Seat]] = {}
        self._free: dict[Worker, None] = {}
        self.workers: tuple[Worker, ...] = ()
        self._present: set[Worker] = set()
        self.slots = 0
        self.update()

    def __contains__(self, worker: Worker) -> bool:
        return worker in self._present

    @property
    def checking(self) -> bool:
        """Whether a plug-in, whose trials may be the longest, awaits its first answers."""
        return any(c.pending and not (c.passed or c.differing) for c in self._checks.values())

    def update(self) -> bool:
        """Catch up with the back end, and say whether its workers have changed."""
        workers = self._backend.workers()
        changed = workers != self.workers
        if changed:
            self.workers, self._present = workers, set(workers)
            self.slots = sum(worker.slots for worker in workers)
            self._seats = {worker: self._seats.get(worker, []) for worker in workers}
            self._free = {w: None for w in workers if len(self._seats[w]) < w.slots}
        for check in self._checks.values():
            if changed:
                self._ask(check)
            check.collect(self._present)
        return changed

    def obstacle(self, batch: Batch) -> str | None:
        """Why none of the workers will ever run the batch, if that is certain."""
        check = self.check(batch.code)
        if check.pending or not self.workers:
            return None
        usable = (worker for worker in self.workers if worker in check.matching)
        if check.passed and any(self._suffices(worker, batch.needs) for worker in usable):
            return None
        if differing := list(check.differing.values()):
            more = f" ({len(differing)} workers differ)" if len(differing) > 1 else ""
            if not check.passed or not check.matching & self._present:
                return f"{differing[0]}{more}"
        matching = check.matching & self._present
        if not matching:
            return None
        needs = batch.needs
        memory = needs.memory_mb or self._default_mb
        asked = [f"{memory} MB of memory"] * bool(memory) + [_gpus(needs.gpus)] * bool(needs.gpus)
        best = max(matching, key=lambda w: (min(len(w.gpus), needs.gpus), w.memory_mb))
        return (
            f"it needs {' and '.join(asked)}, which no worker has: "
            f"{best.name} offers {best.memory_mb} MB and {_gpus(len(best.gpus))}"
        )

    def reserve(self, batch: Batch) -> Seat | None:
        """Room for one job of the batch, if there is any now."""
        check = self.check(batch.code)
        for worker in self._free if check.passed else ():
            if worker in check.matching and (seat := self._seat(worker, batch.needs)):
                self._seats[worker].append(seat)
                del self._free[worker]
                if len(self._seats[worker]) < worker.slots:
                    self._free[worker] = None
                return seat
        return None

    def release(self, seat: Seat) -> None:
        if seat.worker in self:
            self._seats[seat.worker].remove(seat)
            self._free[seat.worker] = None

    def check(self, code: Code) -> _CodeCheck:
        """Ask the workers about this code, unless that has been done."""
        key = f"{code.module} {code.digest} {code.libraries}"
        if key not in self._checks:
            self._checks[key] = _CodeCheck(code)
            self._ask(self._checks[key])
        return self._checks[key]

    def _ask(self, check: _CodeCheck) -> None:
        for worker in self.workers:
            if worker not in check.asked:
                check.asked.add(worker)
                check.pending[worker] = self._backend.differences(worker, check.code)
                check.pending[worker].add_done_callback(self._wake)

    def _memory_mb(self, worker: Worker, needs: Needs) -> int:
        return needs.memory_mb or self._default_mb or worker.share_mb

    def _suffices(self, worker: Worker, needs: Needs) -> bool:
        return self._memory_mb(worker, needs) <= worker.memory_mb and needs.gpus <= len(worker.gpus)

    def _seat(self, worker: Worker, needs: Needs) -> Seat | None:
        seats = self._seats[worker]
        memory_mb = self._memory_mb(worker, needs)
        users = Counter(gpu for seat in seats for gpu in seat.gpus)
        free = [gpu for gpu in worker.gpus if worker.shares_gpus or not users[gpu]]
        taken_mb = sum(seat.memory_mb for seat in seats)
        if len(free) < needs.gpus or taken_mb + memory_mb > worker.memory_mb:
            return None
        return Seat(worker, memory_mb, tuple(sorted(free, key=users.__getitem__)[: needs.gpus]))


def _gpus(count: int) -> str:
    return f"{count or 'no'} GPU{'s' * (count > 1)}"
