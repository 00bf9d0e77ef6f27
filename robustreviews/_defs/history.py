"""One history of runs per data folder, however the runs and the UI were started."""

import socket
from pathlib import Path
from typing import Any

import dagster as dg
import psutil
import yaml
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage

from robustreviews._config import load_settings
from robustreviews._packaged_files import DAGSTER_YAML
from robustreviews._warehouse import Store, files

_PROCESS_TAG = ".robustreviews/process"


class DataFolderStorage(DagsterSqliteStorage):
    """Named in `dagster_home/dagster.yaml`: keeps that home's history in the data folder."""

    @classmethod
    def config_type(cls) -> Any:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> DagsterSqliteStorage:
        home = prepare_home(Store(load_settings().data_dir))
        return DagsterSqliteStorage.from_local(str(home), inst_data)


def prepare_home(store: Store) -> Path:
    """Create the data folder's Dagster home, unless it exists. Its settings are then the user's."""
    home = store.layout.dagster
    with files.explaining_disk_errors(home):
        home.mkdir(parents=True, exist_ok=True)
        # Under a lock, since two processes that create Dagster's databases at once break them.
        with files.exclusive(home / "lock"):
            if not (home / "dagster.yaml").exists():
                settings = yaml.safe_load(DAGSTER_YAML.read_text(encoding="utf-8"))
                del settings["storage"]
                DagsterSqliteStorage.from_local(str(home)).dispose()
                (home / "dagster.new").write_text(yaml.safe_dump(settings), encoding="utf-8")
                (home / "dagster.new").replace(home / "dagster.yaml")
    return home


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
