"""A pool that runs its trials in this process, where a debugger can follow them."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import redirect_stdout

from threadpoolctl import threadpool_limits

from robustreviews._compute import trial
from robustreviews._compute.dispatcher import Dispatcher
from robustreviews._compute.jobs import Job, Report, Worker
from robustreviews._compute.local import ThisMachine
from robustreviews._config.compute import ComputeSettings
from robustreviews.falsify import Data


class _InlineBackend(ThisMachine):
    def run(self, worker: Worker, job: Job, data: Mapping[str, Data]) -> Future[Report]:
        report = Report("inline")
        try:
            with redirect_stdout(sys.stderr):
                function = trial.load(job)
                with threadpool_limits(1):
                    report.finished.extend(trial.run(function, job))
        except trial.TrialError as error:
            report.error = str(error)
        future: Future[Report] = Future()
        future.set_result(report)
        return future


class InlinePool(Dispatcher):
    """One worker, nothing to close, and no time or memory limits."""

    def __init__(self) -> None:
        super().__init__(_InlineBackend(slots=1), ComputeSettings())
