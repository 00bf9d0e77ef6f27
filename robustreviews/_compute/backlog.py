"""The trials of like batches that no worker has at present."""

from __future__ import annotations

import heapq
import math
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice

from robustreviews._compute.tasks import Batch, Task

_MAX_JOB_TRIALS = 2000
_MIN_TRIAL_SECONDS = 1e-5


def likeness(batch: Batch) -> Hashable:
    """Equal for batches whose trials can share a job, so that many small batches cost little."""
    needs = batch.needs
    length = round(math.log2(max(needs.seconds, _MIN_TRIAL_SECONDS)))
    code = batch.code.digest, tuple(batch.code.libraries.items()), batch.function
    limits = needs.memory_mb, needs.gpus, needs.time_limit
    return batch.group, code, frozenset(batch.data), limits, length


class Backlog:
    """Reads its batches only as far as the workers need, so their size costs no memory."""

    def __init__(self, batch: Batch) -> None:
        self.batch = replace(batch, tasks=(), count=0)
        """What the batches have in common."""
        self.trial_seconds = max(batch.needs.seconds, _MIN_TRIAL_SECONDS)
        self.waiting = 0
        self._unread: list[tuple[float, int, Iterator[Task]]] = []
        self._arrivals = count()
        self._returned: deque[Task] = deque()
        self._deaths: dict[str, int] = {}

    def add(self, batch: Batch) -> None:
        self.waiting += batch.count
        if batch.needs.seconds > self.batch.needs.seconds:
            self.batch = replace(self.batch, needs=batch.needs)  # It sets the default time limit.
        entry = -batch.needs.seconds, next(self._arrivals), iter(batch.tasks)
        heapq.heappush(self._unread, entry)

    def take(self, seconds: float) -> list[Task]:
        """About `seconds` of work, and at least one trial unless none is left."""
        size = min(max(math.floor(seconds / self.trial_seconds + 0.5), 1), _MAX_JOB_TRIALS)
        tasks: list[Task] = []
        while self._returned and len(tasks) < size:
            if self._deaths.get(self._returned[0].key, 0) > 1:
                # A trial that saw two deaths runs alone, so that the blame falls on the right one.
                tasks = tasks or [self._returned.popleft()]
                size = len(tasks)
            else:
                tasks.append(self._returned.popleft())
        while self._unread and len(tasks) < size:
            tasks.extend(islice(self._unread[0][2], size - len(tasks)))
            if len(tasks) < size:
                heapq.heappop(self._unread)
        self.waiting = max(self.waiting - len(tasks), 0)
        return tasks

    def put_back(self, tasks: Sequence[Task]) -> None:
        self._returned.extendleft(reversed(tasks))
        self.waiting += len(tasks)

    def measure(self, seconds: Sequence[float]) -> None:
        """Replace the guess by the latest times, which forgets a first trial's compiling."""
        if seconds:
            self.trial_seconds = max(sum(seconds) / len(seconds), _MIN_TRIAL_SECONDS)

    def count_death(self, task: Task) -> int:
        """Note that a process or worker died with this trial, and say how often that was."""
        self._deaths[task.key] = self._deaths.get(task.key, 0) + 1
        return self._deaths[task.key]
