"""A Dask scheduler and workers on loopback, started as their owner would start them."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil
from distributed import Client

from robustreviews._config.compute import ComputeSettings
from tests.support import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for child in process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
    with suppress(psutil.NoSuchProcess):
        process.kill()
    process.wait()


class Cluster(ExitStack):
    """`options` go to every program, and `prefix` is a command under which the scheduler runs."""

    def __init__(self, folder, *options, security=None, host="127.0.0.1", prefix=()):
        super().__init__()
        self.folder, self._options, self._security = folder, options, security
        self.workers = []
        folder.mkdir(exist_ok=True)
        file = folder / "scheduler.json"
        arguments = ["--host", host, "--port", "0", "--scheduler-file", file]
        self.scheduler = self._start("scheduler", arguments, prefix=prefix)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, count=1, *options, host="127.0.0.1", **how):
        """Start workers of one thread, and wait until the scheduler has them."""
        names = [f"worker-{len(self.workers) + n}" for n in range(count)]
        for name in names:
            arguments = [self.address, "--name", name, "--host", host, "--no-nanny"]
            arguments += ["--nthreads", "1", "--local-directory", self.folder / name, *options]
            self.workers.append(self._start("worker", arguments, **how))
        with self.client() as client:
            wait_until(lambda: set(names) <= self._names(client))
        return self.workers[-count:]

    def client(self):
        return Client(self.address, security=self._security, set_as_default=False)

    def settings(self, **changes):
        return ComputeSettings(**{"backend": self.address, "wait_seconds": 30, **changes})

    def _names(self, client):
        return {worker["name"] for worker in client.scheduler_info(-1)["workers"].values()}

    def _start(self, program, arguments, env=None, prelude="", prefix=()):
        code = f"{prelude}\nfrom distributed.cli.dask_{program} import main; main()"
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [*prefix, sys.executable, "-c", code, *arguments, *quiet, *self._options]
        with (self.folder / "log").open("a") as log:
            process = psutil.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env={**os.environ, **(env or {})},
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        self.callback(kill_tree, process)
        return process
