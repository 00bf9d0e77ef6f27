"""The Dask back end: reaches a scheduler, and keeps track of its workers."""

from __future__ import annotations

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable, Coroutine, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from distributed import Client, Security

from robustreviews._compute.cluster import start_cluster
from robustreviews._compute.dask_access import client_security, why_unreachable
from robustreviews._compute.dask_link import Link
from robustreviews._compute.jobs import Backend, Job, Report, Worker, WorkerLost
from robustreviews._config.compute import ComputeSettings
from robustreviews._errors import UserError, first_line
from robustreviews.falsify import Data
from robustreviews.falsify._code import Code

_T = TypeVar("_T")
_log = logging.getLogger(__name__)
_CLOSE_SECONDS = 2
_PARALLEL_COPIES = 8
_NOISY_LOGGERS = ("asyncio", "distributed", "distributed.client", "tornado", "tornado.application")
_HANDSHAKE_SECONDS = 3
_REJOIN_SECONDS = 1


@dataclass
class _Member:
    """A worker that the scheduler lists."""

    heartbeat: float
    """The time of its last heartbeat, on the scheduler's clock."""
    heard: float
    """When that time was seen to change, on this machine's clock."""
    link: Link | None = None
    joining: asyncio.Task[None] | None = None
    worker: Worker | None = None
    unfit: UserError | None = None
    missed: float | None = None
    """When it last could not be reached to join."""

    @property
    def is_joining(self) -> bool:
        """Only a first try counts, or one that cannot be reached would be awaited for ever."""
        return bool(self.joining and not self.joining.done() and self.missed is None)

    def leave(self) -> None:
        if self.link and self.joining:
            self.joining.cancel()
            self.link.close()
        self.link = self.joining = self.worker = None


class _DaskBackend:
    """The client runs on an event loop of its own, so no call here waits on the network."""

    job_seconds = 0.5

    def __init__(self, address: str, settings: ComputeSettings) -> None:
        self._address = address
        self._settings = settings
        self._members: dict[str, _Member] = {}
        self._links: dict[Worker, Link] = {}
        self._client: Client | None = None
        self._failure: Exception | None = None
        self._ready = threading.Event()
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._sending = asyncio.Semaphore(_PARALLEL_COPIES)

    @contextmanager
    def connected(self, security: Security | None) -> Iterator[None]:
        """Entered once there are workers, and all of them have been checked."""

        def serve() -> None:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve(security))

        thread = threading.Thread(target=serve, name="dask-client", daemon=True)
        thread.start()
        try:
            self._ready.wait()
            self.workers()
            yield
        finally:
            self._loop.call_soon_threadsafe(self._closing.set)
            thread.join(2 * _CLOSE_SECONDS)

    def workers(self) -> tuple[Worker, ...]:
        if self._failure:
            raise self._failure
        return tuple(self._links)

    def differences(self, worker: Worker, code: Code) -> Future[list[str]]:
        return self._call(worker, lambda link: link.differences(code))

    def run(self, worker: Worker, job: Job, data: Mapping[str, Data]) -> Future[Report]:
        return self._call(worker, lambda link: link.run(job, data))

    def _call(self, worker: Worker, call: Callable[[Link], Coroutine[Any, Any, _T]]) -> Future[_T]:
        async def attempt() -> _T:
            try:
                if link := self._links.get(worker):
                    return await call(link)
            except WorkerLost:
                pass
            except Exception as error:
                raise UserError(f"worker {worker.name} failed: {first_line(error)}") from error
            # A worker that fails a call joins afresh, if the scheduler goes on listing it.
            member = self._members.get(worker.name)
            if member and member.worker is worker:
                member.leave()
                self._publish()
            raise WorkerLost

        return asyncio.run_coroutine_threadsafe(attempt(), self._loop)

    async def _serve(self, security: Security | None) -> None:
        watching = asyncio.create_task(self._watch(security))
        await self._closing.wait()
        watching.cancel()
        if self._client is not None:
            with suppress(Exception):
                await asyncio.wait_for(self._client.close(), _CLOSE_SECONDS)

    async def _watch(self, security: Security | None) -> None:
        """However this ends, the driver learns of it."""
        try:
            await self._follow(await self._connect(security))
        except Exception as error:
            self._failure = error
        finally:
            self._failure = self._failure or self._lost()
            self._ready.set()

    def _lost(self, cause: str = "the connection closed") -> UserError:
        return UserError(f"lost the Dask scheduler at {self._address}: {cause}")

    async def _connect(self, security: Security | None) -> Client:
        try:
            client = self._client = Client(
                self._address,
                security=security,
                timeout=self._settings.patience,
                name="robustreviews",
                asynchronous=True,
                set_as_default=False,
            )
            await asyncio.wait_for(client, self._settings.patience + _HANDSHAKE_SECONDS)
        except Exception as error:
            cause = await why_unreachable(self._address, error)
            raise UserError(f"no Dask scheduler at {self._address}: {cause}") from None
        return client

    async def _follow(self, client: Client) -> None:
        manned = time.monotonic()
        while True:
            self._update(client, await self._listed(client))
            joining = any(m.is_joining for m in self._members.values())
            if not self._ready.is_set() and not joining:
                for member in self._members.values():
                    if member.unfit:
                        raise member.unfit
                if self._links:
                    self._ready.set()
            if self._links or (joining and not self._ready.is_set()):
                manned = time.monotonic()
            # In mid-run a nanny may be restarting the only worker, which takes a while.
            patience = self._settings.patience * (2 if self._ready.is_set() else 1)
            if time.monotonic() - manned > patience and not joining:
                raise UserError(
                    f"the Dask scheduler at {self._address} has had no workers for "
                    f"{patience:g} s; start some, or raise compute.wait_seconds"
                )
            await asyncio.sleep(max(0.5, len(self._members) / 200) if self._ready.is_set() else 0.1)

    async def _listed(self, client: Client) -> Mapping[str, Mapping[str, Any]]:
        if client.scheduler is None:
            raise self._lost()
        asking = asyncio.ensure_future(client.scheduler.identity(n_workers=-1))
        deadline = time.monotonic() + self._settings.silence_seconds
        try:
            while client.status == "running":
                if (await asyncio.wait([asking], timeout=0.2))[0]:
                    return dict(asking.result()["workers"])
                if time.monotonic() > deadline:
                    raise self._lost(f"silent for {self._settings.silence_seconds:g} s")
        except OSError:
            pass
        finally:
            asking.cancel()
        raise self._lost()

    def _update(self, client: Client, listed: Mapping[str, Mapping[str, Any]]) -> None:
        """A silent worker is given up long before the scheduler would, after five minutes."""
        now = time.monotonic()
        for address in self._members.keys() - listed.keys():
            if self._members[address].worker:
                _log.warning("Worker %s has gone; its trials will run again", address)
            self._members.pop(address).leave()
        for turn, (address, info) in enumerate(listed.items()):
            member = self._members.setdefault(address, _Member(info["last_seen"], now))
            # One that is paused or retiring starts no task, so it is as good as silent.
            if member.heartbeat != info["last_seen"] and info["status"] == "running":
                member.heartbeat, member.heard = info["last_seen"], now
            if now - member.heard > self._settings.silence_seconds:
                if member.worker:
                    _log.warning("Worker %s is silent; its trials will run elsewhere", address)
                member.leave()
            elif member.link is None and now - (member.missed or -math.inf) > _REJOIN_SECONDS:
                member.link = Link(client, address, self._sending)
                member.joining = asyncio.create_task(self._join(member, member.link, info, turn))
        self._publish()

    async def _join(self, member: _Member, link: Link, info: Mapping[str, Any], turn: int) -> None:
        try:
            member.worker = await link.describe(info, self._settings.kind == "dask", turn)
            member.missed = None
        except WorkerLost:
            if member.missed is None:
                _log.warning(
                    "Not using worker %s while the scheduler cannot reach it", link.address
                )
            link.close()
            member.link, member.missed = None, time.monotonic()
        except UserError as error:
            member.unfit = error
            if self._ready.is_set():
                _log.warning("Not using a new worker: %s", error)

    def _publish(self) -> None:
        self._links = {m.worker: m.link for m in self._members.values() if m.worker and m.link}


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs a traceback for each broken connection, which is reported here in one line."""
    with ExitStack() as restore:
        for logger in map(logging.getLogger, _NOISY_LOGGERS):
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield


@contextmanager
def open_backend(settings: ComputeSettings) -> Iterator[Backend]:
    with ExitStack() as stack:
        stack.enter_context(_quiet_dask())
        if settings.kind == "scheduler":
            address, security = settings.backend, client_security(settings)
        else:
            address, security = stack.enter_context(start_cluster(settings))
        backend = _DaskBackend(address, settings)
        stack.enter_context(backend.connected(security))
        yield backend
