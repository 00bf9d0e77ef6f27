"""The driver's dealings with one Dask worker. It all runs on the client's event loop."""

from __future__ import annotations

import asyncio
import pickle
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from distributed import Client, KilledWorker
from distributed.client import FutureCancelledError
from distributed.comm import CommClosedError

from robustreviews._compute import dask_worker
from robustreviews._compute.jobs import Job, Report, Worker, WorkerLost
from robustreviews._compute.supervisor import SupervisorClosed
from robustreviews._compute.versions import WORKER_DIGEST, code_differences
from robustreviews._errors import UserError, first_line
from robustreviews.falsify import Data
from robustreviews.falsify._code import Code, source_files

_PIECE_BYTES = 4 * 2**20

# The scheduler unpickles each task. Sent as this expression and opaque bytes, a call needs
# nothing of this package there, and a worker without the package says so in plain words.
_CALL = """(lambda pickle, resolve: pickle.dumps(resolve(function)(*pickle.loads(arguments))))(
    __import__("pickle"), __import__("pkgutil").resolve_name
)"""


def _call(function: Any, *arguments: Any) -> tuple[Any, ...]:
    name = f"{function.__module__}:{function.__name__}"
    return eval, _CALL, {"function": name, "arguments": pickle.dumps(arguments)}


class Link:
    """Pins tasks to one worker, since only checked workers with the right files may have them."""

    def __init__(self, client: Client, address: str, sending: asyncio.Semaphore) -> None:
        """`sending` is shared by all links, and bounds the pieces of files in memory."""
        self._sending = sending
        self._client = client
        self.address = address
        self._lease_key = f"robustreviews-lease-{uuid.uuid4().hex}"
        self._lease: Any = None
        self._sent: dict[str, asyncio.Task[None]] = {}

    async def describe(self, info: Mapping[str, Any], shares_gpus: bool, turn: int) -> Worker:
        """What the worker offers, given the scheduler's `info`. `UserError` if it is unfit."""
        try:
            about = await self._ask(dask_worker.describe)
        except WorkerLost:
            raise
        except Exception as error:
            raise UserError(
                f"worker {self.address} cannot import robustreviews ({first_line(error)}); "
                "install the driver's version there"
            ) from None
        if about["digest"] != WORKER_DIGEST:
            raise UserError(
                f"worker {self.address} has other robustreviews code than the driver; "
                "install the driver's version there and restart the worker"
            )
        # Workers that see the same GPUs each begin with another one.
        gpus = about["gpus"]
        first = turn % len(gpus) if gpus else 0
        declared = info.get("resources", {}).get("GPU", len(gpus))
        self._worker = Worker(
            name=self.address,
            slots=info["nthreads"],
            memory_mb=(info["memory_limit"] or 0) // 2**20 or about["memory_mb"],
            gpus=(gpus[first:] + gpus[:first])[: int(declared)],
            shares_gpus=shares_gpus,
            hardware=about["hardware"],
        )
        return self._worker

    async def differences(self, code: Code) -> list[str]:
        return list(await self._ask(code_differences, code))

    async def run(self, job: Job, data: Mapping[str, Data]) -> Report:
        if self._lease is None:
            sizes = self._worker.slots, self._worker.share_mb
            lease = self._lease_key
            self._lease = self._submit(lease, dask_worker.take_lease, lease, *sizes)
        await self._outcome(self._lease)
        parcels: dict[str, Code | Data] = {job.code.digest: job.code} if job.code.shipped else {}
        for digest, parcel in (parcels | dict(data)).items():
            if digest not in self._sent:
                self._sent[digest] = asyncio.create_task(self._send(digest, parcel))
            try:
                await asyncio.shield(self._sent[digest])
            except OSError as error:
                reason = f"cannot copy {parcel.path} to worker {self.address}: {first_line(error)}"
                return Report(self.address, error=reason)
        report: Report = await self._task(dask_worker.run, job)
        report.worker = f"{self.address}/{report.worker.rpartition(':')[2]}"
        return report

    def close(self) -> None:
        for sending in self._sent.values():
            sending.cancel()
        if self._lease is not None:
            self._lease.release()

    async def _send(self, digest: str, parcel: Code | Data) -> None:
        path = parcel.path
        if await self._task(dask_worker.find, digest, path, isinstance(parcel, Code)):
            return
        parts = _parts(parcel)
        async with self._sending:
            while (pieces := await asyncio.to_thread(next, parts, None)) is not None:
                await self._task(dask_worker.write, digest, pieces, path.is_dir())

    async def _ask(self, function: Any, *arguments: Any) -> Any:
        """Call a quick function at once, even while all the worker's threads are busy."""
        try:
            answers = await self._client.run(*_call(function, *arguments), workers=[self.address])
        except (OSError, KeyError) as error:
            raise WorkerLost from error
        return pickle.loads(answers[self.address])

    async def _task(self, function: Any, *arguments: Any) -> Any:
        key = f"robustreviews-{function.__name__}-{uuid.uuid4().hex}"
        future = self._submit(key, function, self._lease_key, *arguments)
        try:
            return pickle.loads(await self._outcome(future))
        finally:
            future.release()

    def _submit(self, key: str, function: Any, *arguments: Any) -> Any:
        if self._client.status != "running":
            raise WorkerLost
        return self._client.submit(*_call(function, *arguments), key=key, workers=[self.address])

    async def _outcome(self, future: Any) -> Any:
        try:
            return await future
        except (KilledWorker, CommClosedError, dask_worker.LeaseEnded, SupervisorClosed) as error:
            raise WorkerLost from error
        except (asyncio.CancelledError, FutureCancelledError) as error:
            if future.status == "cancelled":  # By Dask, when the scheduler has gone.
                raise WorkerLost from error
            raise


def _parts(parcel: Code | Data) -> Iterator[list[tuple[str, bytes]]]:
    """The content as lists of file names and pieces, each list a few megabytes in all."""
    if isinstance(parcel, Code):
        yield list(source_files(parcel.path).items())
        return
    pieces: list[tuple[str, bytes]] = []
    room = _PIECE_BYTES
    for name, path in parcel._files().items():
        with path.open("rb") as file:
            while True:
                pieces.append((name, file.read(room)))
                room -= len(pieces[-1][1])
                if room:
                    break
                yield pieces
                pieces, room = [], _PIECE_BYTES
    yield pieces
