"""The warehouse and the compute resource, each open for a whole run."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import dagster as dg
from pydantic import Field, PrivateAttr

from robustreviews import _derive, _report
from robustreviews._config import Settings, load_settings
from robustreviews._config.compute import ComputeSettings
from robustreviews._defs import liveness
from robustreviews._errors import UserError
from robustreviews._runner import plugins
from robustreviews._runner.falsifying import update_evidence
from robustreviews._runner.journal import folding
from robustreviews._warehouse import Store, Transaction, files

REPORT = dg.AssetKey("report")
log = logging.getLogger(__name__)


class Run:
    """What the steps of one run share: one transaction, from the first write to the publish."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings.data_dir)
        self.plugins = plugins.discover(settings.falsify.plugins)
        self._open = ExitStack()
        self._transaction: Transaction | None = None
        self._worth_publishing = self._report_is_behind = False
        self._problems: list[str] = []

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """The run's transaction. If the block fails, only its own changes are undone."""
        if self._transaction is None:
            self._transaction = self._open.enter_context(folding(self.store))
            _derive.declare_all(self._transaction)
        with files.explaining_disk_errors(self.store.layout.root), self._transaction.savepoint():
            yield self._transaction
        self._worth_publishing = True

    def publish(self) -> None:
        """End the transaction, and release the store's lock."""
        with self.writing() as transaction:
            update_evidence(transaction, self.settings, self.plugins)
        self._transaction, self._worth_publishing = None, False
        self._open.close()
        self.published()

    def published(self) -> None:
        self._report_is_behind = True

    def write_report(self) -> None:
        layout = self.store.require().layout
        self._report_is_behind = False
        with (
            files.explaining_disk_errors(layout.report),
            files.exclusive(layout.report_lock),
            self.store.read() as snapshot,
        ):
            _report.write_report(snapshot, layout.report)
        layout.report_lock.touch()

    def problem(self, message: str) -> None:
        """Note something that must fail the run, but only once all else is done."""
        self._problems.append(message)

    def fail_if_last(self, context: dg.AssetExecutionContext) -> None:
        report_follows = REPORT in context.job_def.asset_layer.selected_asset_keys
        if self._problems and (REPORT in context.selected_asset_keys or not report_follows):
            problems, self._problems = self._problems, []
            raise UserError("\n".join(problems))

    def finish(self) -> None:
        """Leave a consistent snapshot and report, whichever steps ran or failed."""
        try:
            if self._worth_publishing:
                self.publish()
        finally:
            abandoned = UserError("abandoned")
            self._open.__exit__(UserError, abandoned, None)
        if self._report_is_behind:
            self.write_report()


class Warehouse(dg.ConfigurableResource[Any]):
    """The data folder: ROBUSTREVIEWS_DATA_DIR, else robustreviews.toml, else ./data."""

    clusters: int | None = Field(
        default=None, description="The number of keyword clusters. Default: chosen from the data."
    )
    _run: Run = PrivateAttr()

    @property
    def run(self) -> Run:
        return self._run

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        if context.instance and context.run:
            liveness.claim(context.instance, context.run.run_id)
        with _forwarding_logs(context.log):
            self._run = Run(load_settings({"clusters": self.clusters}))
            try:
                yield self
            finally:
                self._run.finish()


class Compute(dg.ConfigurableResource[Any]):
    """Where trials run. What is left unset comes from robustreviews.toml."""

    backend: str | None = Field(
        default=None,
        description="local, dask, tcp://HOST:PORT, tls://HOST:PORT, or a Dask cluster class.",
    )
    workers: int | None = Field(default=None, description="The number of workers.")

    def settings(self) -> ComputeSettings:
        flags = {"compute.backend": self.backend, "compute.workers": self.workers}
        return load_settings(flags).compute


class _Forwarder(logging.Handler):
    """Copies the package's log to the run's, with a progress line at most every 10 s."""

    def __init__(self, target: logging.Logger) -> None:
        super().__init__(logging.INFO)
        self._target, self._last_progress = target, float("-inf")

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "transient", False):
            if time.monotonic() - self._last_progress < 10:
                return
            self._last_progress = time.monotonic()
        self._target.log(record.levelno, record.getMessage())


@contextmanager
def _forwarding_logs(target: logging.Logger | None) -> Iterator[None]:
    logger = logging.getLogger("robustreviews")
    handler = _Forwarder(target) if target else logging.NullHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
