import subprocess
import sys

import pytest

from robustreviews._compute import open_pool
from robustreviews._config import load_settings
from robustreviews._config.compute import ComputeSettings
from robustreviews._errors import UsageError, UserError


@pytest.mark.parametrize(
    ("backend", "kind"),
    [
        ("local", "local"),
        ("dask", "dask"),
        ("tcp://127.0.0.1:8786", "scheduler"),
        ("tls://[::1]:8786", "scheduler"),
        ("dask_jobqueue.SLURMCluster", "cluster"),
        ("dask_kubernetes.operator:KubeCluster", "cluster"),
    ],
)
def test_kinds_of_back_end(backend, kind):
    assert ComputeSettings(backend=backend).kind == kind


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('backend = "slurm"', "unknown compute back end 'slurm'"),
        ('backend = "tcp://localhost"', "tcp://HOST:PORT"),
        ('backend = "tcp://localhost:99999"', "tcp://HOST:PORT"),
        ('backend = "http://localhost:80"', "tcp://HOST:PORT"),
        ('backend = "127.0.0.1:8786"', "tcp://HOST:PORT"),
        ("workers = 0", "workers must be a positive number"),
        ("time_limit = nan", "time_limit must be a positive number"),
        ("retries = -1", "retries must be 0 or more"),
        ('tls_key = "key.pem"', "TLS needs both"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, monkeypatch, line, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "robustreviews.toml").write_text(f"[compute]\n{line}\n")
    with pytest.raises(UsageError, match=words):
        load_settings()


def test_without_dask_the_command_that_mends_it_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with (
        pytest.raises(UserError, match=r'pip install "\.\[dask\]"'),
        open_pool(ComputeSettings(backend="dask")),
    ):
        pass


def test_the_local_pool_imports_nothing_heavy():
    program = """
import sys
from robustreviews._compute import inline, open_pool
from robustreviews._config.compute import ComputeSettings
with open_pool(ComputeSettings()):
    print(*{"dask", "distributed", "duckdb", "polars", "dagster"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"
