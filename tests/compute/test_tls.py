"""The TLS set-up of `docs/compute.md`."""

import re
import subprocess

import pytest
from distributed import Security

from robustreviews._compute import open_pool
from robustreviews._config.compute import ComputeSettings
from robustreviews._errors import UsageError, UserError
from tests.compute.batches import batch, run, values
from tests.compute.clusters import Cluster
from tests.support import ROOT


def issue(folder):
    """An authority and one certificate from it, made by the manual's commands, as settings."""
    folder.mkdir()
    manual = (ROOT / "docs/compute.md").read_text().replace("\\\n", "")
    commands = re.findall(r"^openssl .*", manual, re.MULTILINE)
    subprocess.run(["sh", "-ec", "\n".join(commands)], cwd=folder, check=True, capture_output=True)
    return {f"tls_{name}": str(folder / f"{name}.pem") for name in ("ca", "cert", "key")}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    files = issue(folder / "ours")
    ca, cert, key = files.values()
    security = Security(tls_ca_file=ca, tls_client_cert=cert, tls_client_key=key)
    options = ["--protocol", "tls", "--tls-ca-file", ca, "--tls-cert", cert, "--tls-key", key]
    with Cluster(folder, *options, security=security) as cluster:
        cluster.add_workers()
        yield cluster, files


def test_trials_run_over_tls_with_files_named_beside_the_settings(secured, monkeypatch):
    cluster, files = secured
    monkeypatch.setenv("ROBUSTREVIEWS_CONFIG", str(cluster.folder / "robustreviews.toml"))
    with open_pool(cluster.settings(**{name: f"ours/{name[4:]}.pem" for name in files})) as pool:
        results = run(pool, batch("draw"))
    assert len(values(results)) == 1
    assert results[0].worker.startswith("tls://")


def test_a_driver_with_the_wrong_files_gets_one_line(secured, tmp_path):
    cluster, ours = secured
    foreign = issue(tmp_path / "foreign")
    attempts = [
        ({}, "tls_ca"),
        (foreign, "its certificate is not trusted"),
        ({**foreign, "tls_ca": ours["tls_ca"]}, "check the TLS files"),
        ({"backend": cluster.address.replace("tls", "tcp")}, "no Dask scheduler at tcp://"),
    ]
    for changes, words in attempts:
        with pytest.raises(UserError, match=words) as raised:
            open_pool(cluster.settings(wait_seconds=1, **changes)).__enter__()
        assert "\n" not in str(raised.value)


def test_a_missing_or_broken_file_is_named(tmp_path):
    file = tmp_path / "cert.pem"
    settings = ComputeSettings(backend="tls://127.0.0.1:1", tls_ca=str(file), tls_cert=str(file))
    with pytest.raises(UsageError, match=r"cert\.pem: no such file"):
        open_pool(settings).__enter__()
    file.write_text("not a certificate")
    with pytest.raises(UsageError, match=r"cert\.pem: not a usable set"):
        open_pool(settings).__enter__()
