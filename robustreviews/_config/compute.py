"""Settings for the compute resource."""

import re
from typing import Any, Literal

from msgspec import field

from robustreviews._config.section import Section

_ADDRESS = re.compile(r"(tcp|tls)://(\[[0-9a-fA-F:.]+\]|[\w.-]+):(?P<port>\d{1,5})")
_IMPORT_PATH = re.compile(r"([A-Za-z_]\w*\.)*[A-Za-z_]\w*[.:][A-Za-z_]\w*")
_POSITIVE = ("workers", "time_limit", "memory_limit_mb", "wait_seconds", "silence_seconds")


class ComputeSettings(Section, frozen=True, kw_only=True):
    """The `[compute]` table. `docs/compute.md` explains the defaults that `None` stands for."""

    backend: str = "local"
    """`local`, `dask`, a scheduler's address, or the import path of a Dask cluster class."""
    workers: int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for a cluster class."""
    time_limit: float | None = None
    """Seconds for a trial that states no limit of its own."""
    memory_limit_mb: int | None = None
    """Memory for a trial that states no need of its own."""
    retries: int = 3
    """How often a trial runs again after its process or worker died."""
    wait_seconds: float | None = None
    """How long to wait for a scheduler, and for a first worker."""
    silence_seconds: float = 30
    """How long a worker or scheduler may stay silent before it counts as lost."""
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None

    def __post_init__(self) -> None:
        address = _ADDRESS.fullmatch(self.backend)
        valid = 0 < int(address["port"]) < 2**16 if address else self.kind != "scheduler"
        if not valid or (self.kind == "cluster" and not _IMPORT_PATH.fullmatch(self.backend)):
            raise ValueError(
                f"unknown compute back end {self.backend!r}; use local, dask, tcp://HOST:PORT, "
                "tls://HOST:PORT or a cluster class such as dask_jobqueue.SLURMCluster"
            )
        for name in _POSITIVE:
            value = getattr(self, name)
            if value is not None and not 0 < value < float("inf"):
                raise ValueError(f"{name} must be a positive number, not {value}")
        if self.retries < 0:
            raise ValueError(f"retries must be 0 or more, not {self.retries}")
        if bool(self.tls_ca) != bool(self.tls_cert) or (self.tls_key and not self.tls_cert):
            raise ValueError("TLS needs both tls_ca and tls_cert")

    @property
    def kind(self) -> Literal["local", "dask", "scheduler", "cluster"]:
        if self.backend == "local":
            return "local"
        if self.backend == "dask":
            return "dask"
        return "scheduler" if "://" in self.backend else "cluster"

    @property
    def patience(self) -> float:
        """`wait_seconds`, or its default: short for an address, long where jobs may queue."""
        return self.wait_seconds or {"dask": 60, "cluster": 600}.get(self.kind, 5)
