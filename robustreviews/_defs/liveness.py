"""Ends the runs whose process was killed."""

import socket

import dagster as dg
import psutil

_PROCESS_TAG = ".dagster/robustreviews_process"
"""The prefix hides it in the UI."""


def claim(instance: dg.DagsterInstance, run_id: str) -> None:
    """Note this process as the run's, and end the runs whose process is gone."""
    me = psutil.Process()
    instance.add_run_tags(
        run_id, {_PROCESS_TAG: f"{socket.gethostname()} {me.pid} {me.create_time()}"}
    )
    end_dead_runs(instance)


def end_dead_runs(instance: dg.DagsterInstance) -> None:
    """Dagster would show a killed run as running for ever, and count it against its limit."""
    unfinished = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished)):
        host, _, process = run.tags.get(_PROCESS_TAG, "").partition(" ")
        if host == socket.gethostname() and not _is_alive(*process.split()):
            instance.report_run_failed(run, "The run's process was killed.")


def _is_alive(pid: str, created: str) -> bool:
    try:
        process = psutil.Process(int(pid))
        same = abs(process.create_time() - float(created)) < 60
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
