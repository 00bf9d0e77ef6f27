"""The trials of one batch that no worker has at present."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from itertools import islice

from robustreviews._compute.tasks import Batch, Task

_MAX_JOB_TRIALS = 2000
_MIN_TRIAL_SECONDS = 1e-5


class Backlog:
    """Reads its batch only as far as the workers need, so a batch of any size costs no memory."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.trial_seconds = max(batch.needs.seconds, _MIN_TRIAL_SECONDS)
        self.waiting = batch.count
        self._unread = iter(batch.tasks)
        self._returned: deque[Task] = deque()
        self._deaths: dict[str, int] = {}

    def take(self, seconds: float) -> list[Task]:
        """About `seconds` of work, and at least one trial unless none is left."""
        size = min(max(math.floor(seconds / self.trial_seconds + 0.5), 1), _MAX_JOB_TRIALS)
        tasks: list[Task] = []
        while self._returned and len(tasks) < size:
            if self._deaths.get(self._returned[0].key, 0) > 1:
                # A trial that saw two deaths runs alone, so that the blame falls on the right one.
                tasks = tasks or [self._returned.popleft()]
                break
            tasks.append(self._returned.popleft())
        else:
            tasks.extend(islice(self._unread, size - len(tasks)))
        self.waiting = max(self.waiting - len(tasks), 1) if tasks else 0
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
