"""Set-ups that need root and system packages. They run only with `REAL_CLUSTERS=1`."""

import ctypes
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from robustreviews._compute import open_pool
from robustreviews._config.compute import ComputeSettings
from robustreviews._errors import UserError
from robustreviews.falsify import Data
from tests.compute.batches import (
    PLUGIN,
    batch,
    code_at,
    disturbed,
    run,
    undisturbed,
    values,
)
from tests.compute.clusters import Cluster, kill_tree
from tests.support import ROOT, wait_until

pytestmark = pytest.mark.skipif(
    not os.environ.get("REAL_CLUSTERS"),
    reason="needs root and Slurm; set REAL_CLUSTERS=1",
)


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


@contextmanager
def namespace(role):
    """A host of its own, which has no route to anywhere."""
    name = f"robustreviews-{os.getpid()}-{role}"
    ip(f"netns add {name}")
    try:
        ip(f"-n {name} link set lo up")
        yield name
    finally:
        ip(f"netns delete {name}")


@pytest.fixture
def head():
    """A namespace that the test, and whatever it starts, is in."""
    setns = ctypes.CDLL(None).setns
    with (
        namespace("head") as name,
        Path("/proc/self/ns/net").open() as home,
        Path("/run/netns", name).open() as there,
    ):
        assert setns(there.fileno(), 0) == 0
        try:
            yield name
        finally:
            setns(home.fileno(), 0)


def test_across_hosts_with_a_link_cut(head, tmp_path, caplog):
    private = tmp_path / "private"
    private.mkdir()
    code = code_at(Path(shutil.copy(PLUGIN, private)))
    (private / "data").write_bytes(b"\5")
    data = Data(private / "data")
    hide = ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', private]
    expected = undisturbed()

    ip("link add switch type bridge")
    ip("addr add 10.77.0.1/24 dev switch")
    ip("link set switch up")
    with ExitStack() as stack:
        hosts = {n: stack.enter_context(namespace(f"worker{n}")) for n in (2, 3)}
        cluster = stack.enter_context(Cluster(tmp_path / "cluster", host="10.77.0.1"))
        for n, host in hosts.items():
            ip(f"link add port{n} type veth peer name eth0 netns {host}")
            ip(f"link set port{n} master switch up")
            ip(f"-n {host} addr add 10.77.0.{n}/24 dev eth0")
            ip(f"-n {host} link set eth0 up")
            cluster.add_workers(host=f"10.77.0.{n}", prefix=["ip", "netns", "exec", host, *hide])
        pool = stack.enter_context(open_pool(cluster.settings()))

        cases = [{"data": {"$data": data._sha256}}] * 2
        reads = values(run(pool, batch("read", cases, code=code, data=[data], seconds=9)))
        assert [read["files"] for read in reads] == [{".": 5}] * 2
        assert len({read["path"] for read in reads} - {str(data.path)}) == 2

        # Off the bridge, its packets vanish and neither side is told.
        assert disturbed(pool, lambda: ip("link set port3 nomaster")) == expected
        assert "10.77.0.3" in caplog.text
        assert pool.workers == 1


SLURM = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=main Nodes={host} Default=YES State=UP
"""


def slurm_says(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


@pytest.fixture
def slurm(head, tmp_path, monkeypatch):
    """One node, in a namespace that has only loopback. Gives the cluster class's options."""
    # Slurm resolves no address on a host whose only one is 127.0.0.1.
    ip("addr add 127.0.0.2/8 dev lo")
    host = socket.gethostname().partition(".")[0]
    (tmp_path / "slurm.conf").write_text(SLURM.format(host=host, folder=tmp_path))
    (tmp_path / "munge.key").write_bytes(os.urandom(128))
    monkeypatch.setenv("SLURM_CONF", str(tmp_path / "slurm.conf"))
    files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    munged = ["munged", "-Ff", *(f"--{flag}={tmp_path}/munge.{end}" for flag, end in files.items())]
    with ExitStack() as stack:
        for command in (munged, ["slurmctld", "-D"], ["slurmd", "-D"]):
            stack.callback(kill_tree, psutil.Popen(command, cwd=tmp_path))
            wait_until((tmp_path / "munge.socket").exists)
        wait_until(lambda: slurm_says("sinfo", "--noheader", "--format=%T") == "idle")
        stack.callback(wait_until, lambda: not slurm_says("squeue", "--noheader"))
        stack.callback(slurm_says, "scancel", "--partition=main")
        yield {
            "cores": 1,
            "memory": "1GiB",
            "walltime": "00:05:00",
            "interface": "lo",
            "security": True,
            "shared_temp_directory": str(tmp_path),
            "log_directory": str(tmp_path / "logs"),
        }


def test_slurm(slurm):
    settings = {"backend": "dask_jobqueue.SLURMCluster", "workers": 2, "options": slurm}
    expected = undisturbed()
    with open_pool(ComputeSettings(**settings)) as pool:
        wait_until(lambda: values(run(pool, batch("draw"))) and pool.workers == 2)
        job = slurm_says("squeue", "--noheader", "--format=%i").split()[0]
        assert disturbed(pool, lambda: slurm_says("scancel", job)) == expected
    wait_until(lambda: not slurm_says("squeue", "--noheader"))

    wrong = ComputeSettings(**settings | {"options": slurm | {"queue": "absent"}})
    with pytest.raises(UserError, match="nvalid partition"):
        open_pool(wrong).__enter__()

    program = f"""
import os
from tests.compute.batches import ComputeSettings, open_pool
with open_pool(ComputeSettings(**{settings!r})):
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=False).returncode == -9
    wait_until(lambda: not slurm_says("squeue", "--noheader"), seconds=40)
